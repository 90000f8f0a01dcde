"""Every reading of a question that has a use for all its words, the cheapest first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from mapchat.language import meaning as m
from mapchat.language.binding import measures
from mapchat.language.chart import Chart, Edge
from mapchat.language.checks import faults_of
from mapchat.language.clause import CONTINUING, PARTS, Clause
from mapchat.language.editing import edited
from mapchat.language.grammar import GRAMMAR
from mapchat.language.intents import intent_of
from mapchat.language.linking.lattice import DATA, Lattice
from mapchat.language.planning import fresh
from mapchat.language.planning.comparisons import side_by_side
from mapchat.language.scene import Earlier, Scene
from mapchat.language.scoring import Feature, Features, Option, cost_of, features, note, weights
from mapchat.language.trees import tables_in
from mapchat.plan import nodes as n
from mapchat.plan.subject import is_count, summaries

_MOST_CLAUSES = 120
_WINDOW = 1.6  # in cost beyond the best reading, where the search stops; some features are a gain
_MOST_SENTENCES = 6
_ORDINARY = (
    "link.span",
    "part.any",
    "part.mark",
    "part.condition",
    "fresh.background",
    "fresh.sentence",
    *(
        f"skip.{name}"
        for name in ("article", "filler", "comma", "stop", "is", "do", "wh", "there", "and", "relative", "soft")
    ),
)
_DOUBTS = ("link.unsure", "bind.guess", "near", "unfit", "refer.empty")
_CONSTRAINTS = frozenset(
    {"number", "cmp", "not", "without", "superlative", "most", "date", "versus", "compare", "decade"}
)


@dataclass(frozen=True)
class Reading:
    plan: n.Pipeline | None
    features: Features
    intent: str = "query"
    layers: tuple[str, ...] = ()
    unit: str = ""
    is_edit: bool = False
    is_fragment: bool = False  # it leans on an earlier question, and has no pronoun to say which
    asks_whether: bool = False

    @property
    def cost(self) -> float:
        return cost_of(self.features)

    @property
    def is_strained(self) -> bool:
        """Whether it takes so many liberties that it is only a guess."""
        return self.strain > weights()["strain.most"]

    @property
    def strain(self) -> float:
        """What its liberties cost. Skipped words count more where no word has narrowed or measured anything."""
        own = cost_of(tuple(each for each in self.features if not each.name.startswith(_ORDINARY)))
        skipped = cost_of(
            tuple(
                each for each in self.features if each.name.startswith("skip.") and not each.name.startswith(_ORDINARY)
            )
        )
        return own + 2 * skipped * bool(self.plan and not self.plan.steps)

    @property
    def doubts(self) -> list[Feature]:
        """The features that have to be asked about."""
        is_unsettled = sum(each.amount for each in self.features if each.name == "name.several") > 0
        return [
            each
            for each in self.features
            if each.amount > 0 and (each.name in _DOUBTS or (each.name == "name.several" and is_unsettled))
        ]

    @property
    def is_sure(self) -> bool:
        return not (self.is_strained or self.doubts)

    def has(self, feature: str) -> bool:
        return any(each.name == feature for each in self.features)

    def plus(self, *more: Features | str) -> "Reading":
        return replace(self, features=features(self.features, *more))


def readings(scene: Scene, lattice: Lattice) -> list[Reading]:
    """Of the whole as one sentence, and of its sentences in turn, each read in the light of those before."""
    found = _of_sentence(scene, lattice)
    cuts = _cuts(lattice)[-_MOST_SENTENCES:]
    if cuts:
        found += _of_sentences(scene, lattice, cuts)
    best: dict[object, Reading] = {}
    for reading in sorted(found, key=lambda each: each.cost):
        best.setdefault((reading.plan, reading.intent, reading.layers), reading)
    return [*best.values()]


def _cuts(lattice: Lattice) -> list[int]:
    """Where a sentence or a second question starts."""
    size = len(lattice.tokens)
    asks = {
        edge.start
        for edge in lattice.edges
        if edge.category in ("wh", "how", "how_far") or (edge.category == "count" and edge.stop - edge.start > 1)
    }
    stops = [
        at + 1
        for at in range(1, size - 1)
        if "stop" in lattice.categories(at) and "stop" not in lattice.categories(at + 1)
    ]
    joins = [at + 1 for at in range(1, size - 1) if lattice.categories(at) & {"and", "comma"} and at + 1 in asks]
    colons = [at + 1 for at in range(1, size - 1) if lattice.tokens[at].text == ":"]
    purposes = [
        at
        for at in range(2, size - 1)
        if lattice.tokens[0].words == ("for",)
        and (lattice.tokens[at - 1].text == "," or lattice.tokens[at].words in (("i",), ("we",)))
    ]
    wishes = [
        at
        for at in range(3, size - 1)
        if lattice.tokens[0].words in (("i",), ("we",))
        and lattice.tokens[at - 1].words in (("and",), ("so",))
        and lattice.tokens[at].words in (("need",), ("want",), ("just",), ("i",), ("we",))
    ]
    remarks = [
        at + 1
        for at in range(3, min(size - 1, 7))
        if lattice.tokens[at].text == ","
        and "pronoun" in lattice.categories(0)
        and lattice.tokens[1].words in (("s",), ("is",))
    ]
    return sorted({*remarks[:1], *wishes[:1], *stops, *joins, *colons, *purposes[:1]})


def _of_sentences(scene: Scene, lattice: Lattice, cuts: list[int]) -> list[Reading]:
    found: list[Reading] = []
    passed: Features = ()
    for start, stop in zip([0, *cuts], [*cuts, len(lattice.tokens)], strict=True):
        part, is_last = lattice.between(start, stop), stop == len(lattice.tokens)
        own = sorted(
            (each for each in _of_sentence(scene, part) if is_last or not each.is_strained), key=lambda each: each.cost
        )[:4]
        before = found[0] if found else None
        if _says_nothing(part) and not (is_last and passed and not found and own and _ends_in_mention(scene)):
            continue
        if not own or (not is_last and (own[0].intent != "query" or _is_an_aside(part))):
            if (
                is_last
                or _constrains(part)
                or before
                or "wh" in _opening(part)
                or "count" in _opening(part)
                or (part.categories(0) & {"of", "among", "in"})
                or _is_a_heading(part)
            ):
                return []
            said = scene.question[part.tokens[0].start : part.tokens[-1].end].strip(" .!?:;,")
            passed += features("fresh.background", note(f"“{said[:80]}” was taken as background."))
            scene = _with_mentions(scene, part)
            continue
        found = (
            [joined for each in own if (joined := _after(before, each, part))]
            if before
            else [each.plus(passed) for each in own]
        )
        if not found:
            return []
        if found[0].plan and not is_last:
            scene = scene.after(Earlier(found[0].plan, scene.things_of(found[0].plan), scene.snapshot.view))
    return found


def _after(first: Reading, second: Reading, words: Lattice) -> Reading | None:
    """Two figures are both given. Otherwise the later sentence has to build on the earlier one."""
    both = side_by_side([first.plan, second.plan]) if first.plan and second.plan and summaries(first.plan) else None
    second = replace(second, unit=second.unit or first.unit, is_edit=first.is_edit, is_fragment=first.is_fragment).plus(
        first.features, "fresh.sentence"
    )
    if both and "instead" not in {edge.value for edge in words.edges if edge.category == "mark"}:
        return replace(second, plan=both)
    parts = {*n.walk(second.plan)} if second.plan else set()
    keeps_steps = first.plan and all(
        step in parts for step in first.plan.steps if isinstance(step, n.Filter | n.Named | n.Rows)
    )
    return second if keeps_steps and first.plan and first.plan.source.origin in parts else None


def _is_a_heading(words: Lattice) -> bool:
    """Whether it names some data before a colon or a comma."""
    return (
        words.tokens[-1].text in ":,"
        and words.tokens[0].words[:1] not in (("for",), ("if",), ("i",), ("im",), ("we",))
        and any(edge.category in ("name", "value", "layer") and edge.cost < 1 for edge in words.edges)
    )


def _is_an_aside(words: Lattice) -> bool:
    """Whether it tells of someone else, or of the asker and names no layer."""
    if words.tokens[0].words in (("a",), ("an",)) and words.tokens[-1].text == ".":
        return not _constrains(words)
    is_personal = words.tokens[0].words in (("i",), ("we",), ("my",), ("our",), ("for",))
    return (
        is_personal
        and words.tokens[-1].text != "?"
        and not _constrains(words)
        and not any(edge.category in ("layer", "name") for edge in words.edges)
    )


def _ends_in_mention(scene: Scene) -> bool:
    return bool(scene.said) and scene.said[0].is_complete


def _says_nothing(words: Lattice) -> bool:
    """Whether it is only a courtesy, or asks to be shown what was asked for: "Thanks.", "Which ones?" """
    covered = {at for skip in words.skips for at in range(skip.start, skip.stop)}
    return len(covered) == len(words.tokens) and not any(
        edge.category in ("layer", "mark", "count") and edge.value not in ("that", "drop", "any")
        for edge in words.edges
    )


def _constrains(words: Lattice) -> bool:
    named = {at for edge in words.edges if edge.category == "name" for at in range(edge.start, edge.stop)}
    is_about_data = any(edge.category in ("layer", "field", "unit", "versus") for edge in words.edges)
    return any(edge.category == "mark" and edge.value in ("all", "same_area") for edge in words.edges) or any(
        edge.category in _CONSTRAINTS and edge.start not in named and (is_about_data or edge.category == "number")
        for edge in words.edges
    )


def _with_mentions(scene: Scene, words: Lattice) -> Scene:
    """A sentence that only gives background may still bring in what the next one calls "it" or "which ones"."""
    chart = Chart(GRAMMAR, scene, len(words.tokens), words.edges, words.skips)
    found = [
        edge
        for edge in chart.edges
        if edge.category == "Set"
        and isinstance(edge.value, m.Things)
        and edge.value.layer
        and (edge.value.name or edge.value.steps)
        and not edge.value.is_referent
        and edge.cost < 4 + edge.stop - edge.start
        and not (edge.value.name and edge.cost > 2)
    ]
    for is_named in (True, False):
        own = (
            edge
            for edge in found
            if isinstance(edge.value, m.Things)
            and bool(edge.value.name) == is_named
            and (is_named or not edge.value.is_placed or not scene.said)
        )
        best = max(own, key=lambda edge: 2 * (edge.stop - edge.start) - edge.cost, default=None)
        if best and isinstance(best.value, m.Things):
            scene = scene.after(
                Earlier(None, best.value, scene.snapshot.view, is_complete=best.stop >= len(words.tokens) - 1)
            )
    return scene


def _of_sentence(scene: Scene, lattice: Lattice) -> list[Reading]:
    chart = Chart(GRAMMAR, scene, len(lattice.tokens), lattice.edges, lattice.skips)
    opening, said = _opening(lattice), frozenset(edge.category for edge in lattice.edges)
    found: list[Reading] = []
    least = float("inf")
    for run, own, cost in islice(chart.covers(PARTS), _MOST_CLAUSES):
        if cost > least + _WINDOW:
            break
        if _splits_a_name(run):
            continue
        clause = Clause.of(run, opening, said)
        clause.is_echo = (
            clause.order == ["Set"]
            and lattice.tokens[-1].text == "?"
            and run[0].start == 0
            and not clause.sets[0].is_described
            and not clause.is_opened
        )
        for reading in _of_clause(scene, clause):
            has_gap = any(each.name.startswith("skip.gap") for each in own)  # a verb is passed over only for a relation
            if reading.plan is None or not (
                any(faults_of(scene, clause, reading.plan)) or (has_gap and not tables_in(reading.plan))
            ):
                found.append(reading.plus(own, _looseness(scene, lattice, run, clause, reading)))
                least = min(least, found[-1].cost)
    return found


def _splits_a_name(run: list[Edge]) -> bool:
    """Whether the subject's noun comes straight after the far end of a relation, whose name it would continue."""
    is_open = False
    for a, b in pairwise(run):
        is_open = a.stop == b.start and a.category == "Cond" and (is_open or isinstance(a.value, m.Relation))
        if is_open and b.category == "Set":
            return True
    return False


def _misses_head(scene: Scene, lattice: Lattice, reading: Reading) -> bool:
    """Whether "which" asks for one layer's features, and the plan gives another's."""
    asks = {edge.stop for edge in lattice.edges if edge.category == "which" and edge.start < 2}
    heads = [edge for edge in lattice.edges if edge.start in asks and edge.category in DATA]
    head = max(
        heads,
        key=lambda edge: (edge.stop, 0.7 * (edge.category == "field" and edge.cost < 1.5) - edge.cost),
        default=None,
    )
    if (
        reading.plan is None
        or reading.is_edit
        or head is None
        or head.category != "layer"
        or head.cost > 2.2
        or not isinstance(head.value, tuple)
    ):
        return False
    is_followed = any(
        edge.start == head.stop and edge.category in (*DATA, "kind")
        for edge in lattice.edges
        if "verb" not in lattice.categories(head.stop)
    )
    if not is_followed and any(isinstance(step, n.Aggregate) for step in reading.plan.steps):
        return True
    return not is_followed and not {link.layer for link in head.value} & {
        scene.layer_of(each)
        for each in (reading.plan, *(step.polygons for step in reading.plan.steps if isinstance(step, n.GroupInside)))
    }


def _looseness(scene: Scene, lattice: Lattice, run: list[Edge], clause: Clause, reading: Reading) -> Features:
    """The features of parts that stand together for no reason."""
    gaps = [range(a.stop, b.start) for a, b in pairwise(run) if {a.category, b.category} <= {"Measure", "Of"}]
    unjoined = sum(
        not any(lattice.categories(at) & {"and", "comma", "with", "stop", "in"} for at in gap) for gap in gaps
    )
    runs_on = any(token.text in ".?!" for token in lattice.tokens[run[0].stop : run[-1].start]) if run else False
    first = next((edge for edge in run if edge.category in ("Set", "Cond")), None)
    is_inverted = bool(
        first and first.category == "Cond" and clause.sets and "comma" not in lattice.categories(first.stop)
    )
    is_inverted |= (
        "count" in clause.order[1:-1]
        and clause.order[0] == "Set"
        and clause.order[-1] == "Cond"
        and "comma" not in clause.said
        and "stop" not in lattice.categories(run[0].stop)
    )
    is_unused = (
        "breakdown" in clause.marks and reading.plan and not (clause.groupings or clause.measures or clause.stats)
    )
    return features(
        "part.unjoined" * bool(unjoined),
        "part.unused" * bool(is_unused),
        "part.run_on" * runs_on,
        "part.inverted" * is_inverted,
        "part.other_head" * _misses_head(scene, lattice, reading),
    )


def _opening(lattice: Lattice) -> frozenset[str]:
    """The categories of its first word, once courtesies are passed."""
    at, found = 0, set[str]()
    while at < len(lattice.tokens):
        edges = [edge for edge in lattice.edges if edge.start == at]
        courtesy = max((edge.stop for edge in edges if edge.category in ("filler", "comma", "stop")), default=0)
        longest = max((edge.stop for edge in edges), default=0)
        if not courtesy or longest > courtesy:
            return frozenset(found | {edge.category for edge in edges if edge.stop == longest})
        found |= {"soft"} if courtesy - at > 1 and lattice.tokens[at].words[:1] != ("thank",) else set()  # "show me"
        at = courtesy
    return frozenset(found)


def _of_clause(scene: Scene, clause: Clause) -> Iterator[Reading]:
    if intent := intent_of(scene, clause):
        yield Reading(None, (), *intent)
        return
    unit = clause.unit or next(filter(None, (measures.unit_of(each) for each in clause.measures)), "")
    command = clause.command if clause.command in ("zoom", "select") else "query"
    if clause.command not in ("", command):
        return
    whether = bool(clause.opening & {"is", "do"}) and not clause.reports and not clause.said & {"wh", "or"}
    made = Reading(None, (), command, unit=unit, asks_whether=whether)
    for plan, own in _afresh(scene, clause):
        leans = (
            not clause.is_opened
            and not any(things.is_referent for things in _named_sets(clause))
            and bool(
                clause.marks & {"instead", "also"}
                or ("only" in clause.marks and not clause.reports)
                or clause.opening & {"and", "or"}
            )
        )
        yield replace(
            made,
            plan=plan,
            features=own,
            is_fragment=leans or any(each.name in ("refer.unsaid", "refer.number") for each in own),
        )
    for plan, own in edited(scene, clause) if _could_be_an_edit(clause) else ():
        yield replace(
            made,
            plan=plan,
            features=features(own, "edit.unmarked" * _is_unmarked(clause)),
            is_edit=True,
            is_fragment=not (clause.said & {"pronoun"} or (clause.is_empty and "now" in clause.marks)),
        )


def _is_marked(clause: Clause) -> bool:
    return bool(clause.is_echo or clause.marks & CONTINUING or clause.replaced or clause.opening & {"and", "or", "not"})


def _named_sets(clause: Clause) -> list[m.Things]:
    held = (getattr(each, "things", None) for each in (*clause.measures, *clause.shares))
    return [*clause.sets, *filter(None, held)]


def _could_be_an_edit(clause: Clause) -> bool:
    """A clause with a subject of its own is one only by its marks, or if it is just a name or a value."""
    sets = _named_sets(clause)
    if not sets:
        return _is_marked(clause) or not _is_about_anything(clause)
    if clause.marks & {"instead", "drop", "any"} or clause.replaced or clause.amounts:
        return True
    if any(each.rank and getattr(each.rank.measure, "to", None) for each in sets):
        return False
    if (
        clause.ranks
        and len(sets) == 1
        and sets[0].is_bare
        and not any(each.measure and not each.is_vague for each in clause.ranks)
    ):
        return True
    is_short = [each for each in clause.order if each != "mark"] == ["Set"] and (
        not clause.is_opened or "which" in clause.opening
    )
    return is_short or (
        _is_marked(clause)
        and not clause.is_opened
        and not (clause.reports and clause.sets)
        and not any(each.is_open or each.rank for each in sets)
    )


def _is_unmarked(clause: Clause) -> bool:
    """A layer's noun alone, with nothing to say that it continues."""
    is_noun = any(not (things.is_implied or things.name) for things in clause.sets) or (
        "wh" in clause.opening and not clause.reports
    )
    return not _is_marked(clause) and is_noun and "relative" not in clause.opening


def _afresh(scene: Scene, clause: Clause) -> Iterator[Option[n.Pipeline]]:
    previous, sets = scene.previous, _named_sets(clause)
    if clause.marks & {"drop", "any", "rest", "clause_word"}:
        return
    refers = any(things.is_referent or any(things == each.things for each in scene.said) for things in sets)
    is_marked = (
        previous
        and not refers
        and (clause.marks & {"instead", "that"} or (clause.marks & {"only", "also"} and not clause.is_opened))
    )
    is_fragment = (
        previous
        and not clause.is_opened
        and clause.order == ["Set"]
        and (clause.sets[0].is_implied or clause.sets[0].name)
        and not refers
    )
    keeps_figure = (
        refers
        and previous
        and previous.plan
        and summaries(previous.plan)
        and not is_count(previous.plan)
        and not clause.measures
        and not clause.is_opened
        and not clause.ranks
    )
    own = features(
        "fresh.marked" * bool(is_marked),
        "part.unused" * (previous is None and "instead" in clause.marks),
        "fresh.joined"
        * bool(
            previous and not refers and (clause.is_echo or clause.opening & {"and", "or", "not"}) and not clause.reports
        ),
        "fresh.fragment"
        * bool(
            is_fragment
            or keeps_figure
            or (
                previous
                and previous.plan
                and summaries(previous.plan)
                and "and" in clause.opening
                and not clause.reports
                and not refers
            )
            or (previous and not sets and not _is_about_anything(clause))
        ),
    )
    if "that" not in clause.marks:
        yield from (each.giving(each.value, own) for each in fresh(scene, clause))
    if (not clause.sets and not clause.is_empty) or ("details" in clause.marks and not clause.sets):
        is_asked = (
            (clause.reports and {*clause.order} != {"Stat"})
            or clause.ranks
            or clause.orders
            or clause.is_opened
            or clause.command
        )
        for things in (
            (scene.referents(several=True)[:1] + scene.referents(several=False)[1:2])
            if is_asked and (scene.earlier or scene.selection)
            else ()
        ):
            plans = fresh(scene, replace(clause, sets=[things.value], order=["Set", *clause.order]))
            kept = tuple(each for each in things.features if each.name != "refer.number")
            yield from (
                each.giving(
                    each.value,
                    kept,
                    "refer.unsaid",
                    "refer.fragment" * (not clause.is_opened),
                    "fresh.joined"
                    * bool(clause.marks & {"also", "instead", "now"} or ("that" in clause.marks and clause.groupings)),
                    "plan.second_set" * bool(sets),
                    *["plan.anything", "plan.unnamed"]
                    * (
                        _is_about_anything(clause)
                        or (
                            "wh" in clause.opening
                            and "which" not in clause.opening
                            and not clause.reports
                            and bool(clause.conditions)
                        )
                    ),
                )
                for each in plans
            )


def _is_about_anything(clause: Clause) -> bool:
    """ "What is near X?" starts anew, where "which are near X?" goes on."""
    return (
        "wh" in clause.opening
        and "relative" not in clause.opening
        and not clause.reports
        and all(isinstance(each, m.Relation) for each in clause.conditions)
        and bool(clause.conditions)
    )
