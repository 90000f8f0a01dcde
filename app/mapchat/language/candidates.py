"""Every reading of one sentence that has a use for all its words."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from mapchat.language import meaning as m
from mapchat.language.binding.measures import unit_of
from mapchat.language.chart import Chart, Edge
from mapchat.language.checks import check_reading
from mapchat.language.checks.candidate import Candidate
from mapchat.language.checks.tables import check_tables
from mapchat.language.clause import OPENING_PARTS, PARTS, Clause
from mapchat.language.cues import cues
from mapchat.language.editing.edits import edited
from mapchat.language.field_units import converted, own_unit
from mapchat.language.grammar import GRAMMAR
from mapchat.language.intents import intent_of
from mapchat.language.linking.lattice import Lattice, links_of, repeated_in, words_in
from mapchat.language.linking.verbs import main_verb
from mapchat.language.planning.questions import fresh
from mapchat.language.queries.query import Query
from mapchat.language.queries.writing import plan_of, side_by_side, with_difference
from mapchat.language.scene import Earlier, Scene
from mapchat.language.scoring import Feature, Features, cost_of, features, liberty, network, weights
from mapchat.language.search import charge, explore, maybe, pick, require, require_affordable, searched, was_charged
from mapchat.language.trees import all_tables, conditions_of, equated
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import before_summary, is_count, side_plans, summaries
from mapchat.plan.units import UNITS

_MOST_CLAUSES = 30
_WINDOW = 1.8  # in cost beyond the best reading, where the search stops; some features are a gain
_DEAREST = 3.0  # in cost beyond the best reading, where a rival is given up
DOUBTS = ("link.unsure", "bind.guess", "doubt.near", "doubt.direction", "doubt.unfit", "refer.empty")
_ONLY_OF_EDITS = ("drop", "any", "rest", "clause_word", "same_time", "against", "restore", "undo")
_NOT_ANY = ("all", "every", "each", "both", "most", "no", "none", "only")
_CONTINUING = ("instead", "also", "only", "now", "that", "those", *_ONLY_OF_EDITS)


@dataclass(frozen=True)
class Reading:
    plan: n.Pipeline | None
    features: Features = ()
    intent: str = "query"
    layers: tuple[str, ...] = ()
    unit: str = ""
    is_edit: bool = False
    is_fragment: bool = False  # it leans on an earlier question, and has no pronoun to say which
    asks_whether: bool = False

    @cached_property
    def cost(self) -> float:
        return cost_of(self.features)

    @cached_property
    def strain(self) -> float:
        """How unlikely it is to be right. The cheapest reading is not strained just for being of a rare kind."""
        learned = network().strain(each[:2] for each in self.features)
        if any(each.name == "whole.dearer" and each.amount > 0.01 for each in self.features):
            return learned
        liberties = sum(max(0, liberty(name) * amount) for name, amount, _ in self.features)
        return min(learned, weights()["limit.plain"] + liberties / 2)

    @property
    def odds(self) -> float:
        """That it is right, against that no reading is."""
        return math.exp(min(weights()["limit.strain"] - self.strain, 30))

    @property
    def is_strained(self) -> bool:
        """Whether it takes so many liberties that it is only a guess, even if its doubts are settled."""
        return self.strain - cost_of(tuple(self.doubts)) > weights()["limit.strain"]

    @property
    def doubts(self) -> list[Feature]:
        """The features that have to be asked about."""
        is_unsettled = sum(each.amount for each in self.features if each.name == "name.several") > 0
        return [
            each for each in self.features if each.amount > 0 and each.name in (*DOUBTS, "name.several" * is_unsettled)
        ]

    @property
    def meaning(self) -> object:
        return self.plan, self.intent, self.layers

    def has(self, feature: str) -> bool:
        return any(each.name == feature for each in self.features)

    def beside(self, cheapest: "Reading") -> "Reading":
        own = tuple(each for each in self.features if each.name != "whole.dearer")
        return replace(self, features=(*own, Feature("whole.dearer", self.cost - cheapest.cost)))

    def plus(self, *more: Features | str) -> "Reading":
        return replace(self, features=features(self.features, *more))


def chart_of(scene: Scene, lattice: Lattice) -> Chart:
    fields = (edge for edge in lattice.sure(0.65, "field") if "period" not in lattice.categories(*edge[:2]))
    scene.mentioned.update(links_of(edge)[0].column for edge in fields)
    return Chart(GRAMMAR, scene, len(lattice.tokens), lattice.edges, lattice.skips, main_verb(lattice))


def sentence_readings(scene: Scene, lattice: Lattice) -> list[Reading]:
    opening, said = lattice.opening, frozenset(edge.category for edge in lattice.edges)
    has_no_noun = lattice.categories(1) & {"verb", "soft", "have"} and not any(
        it.start == 1 for it in lattice.sure(0.7)
    )
    opening |= {"elided"} if has_no_noun and lattice.tokens[0].words == ("which",) else set()
    cheapest: dict[object, tuple[Reading, Clause]] = {}
    least = math.inf
    parts = PARTS if scene.previous else OPENING_PARTS
    for run, own, cost in islice(chart_of(scene, lattice).covers(parts), _MOST_CLAUSES):
        if cost > least + _WINDOW:
            break
        clause = Clause.of(run, opening, said)
        is_echo = clause.order == ("Set",) and lattice.tokens[-1].text == "?" and run[0].start == 0
        if is_echo and not (clause.sets[0].is_described or clause.is_opened):  # just a noun and a question mark
            clause = replace(clause, opening=opening | {"echo"})
        for found, more, _ in explore(_reading, scene, lattice, run, own, clause, ceiling=least + _DEAREST - cost):
            reading = found.plus(_once(own + more))
            if reading.meaning not in cheapest or reading.cost < cheapest[reading.meaning][0].cost:
                cheapest[reading.meaning], least = (reading, clause), min(least, reading.cost)
    return ranked(
        [
            each.plus(cues(scene, lattice, clause, each.features, each.plan, each.is_edit) if each.plan else ())
            for each, clause in cheapest.values()
        ]
    )


def ranked(readings: list[Reading]) -> list[Reading]:
    """The likeliest first, and each meaning once. One with no plan counts only if it is the cheapest."""
    cheapest = min(readings, key=lambda each: each.cost, default=None)
    if cheapest and cheapest.plan is None:
        return [cheapest]
    found: dict[object, Reading] = {}
    compared = (each.beside(cheapest) for each in readings if each.plan and cheapest)
    for reading in sorted(compared, key=lambda each: each.strain):
        found.setdefault(reading.meaning, reading)
    return [*found.values()]


def chance_of(likely: list[Reading], every: list[Reading]) -> float:
    """That one of some readings is right, against the others and against that none is."""
    return sum(each.odds for each in likely) / (1 + sum(each.odds for each in every))


def _once(found: Features) -> Features:
    """It is no stranger to take two fields from another layer than to take one."""
    return tuple(
        each for at, each in enumerate(found) if not (each.name == "bind.lift" and each.about and each in found[:at])
    )


def _reading(scene: Scene, lattice: Lattice, run: list[Edge], own: Features, clause: Clause) -> Reading:
    if intent := intent_of(scene, clause):
        require(not repeated_in(own))
        require(intent[0] != "help" or clause.command or not lattice.sure(0.8))  # a question about data is no greeting
        return Reading(None, features("rule.rare" * (intent[0] == "help" and not clause.command)), *intent)
    require(clause.command in ("zoom", "select") or not (clause.command or clause.opens("command")))
    is_edit = maybe(scene.previous and "anew" not in clause.said and _could_be_an_edit(clause))
    last = scene.previous.plan if is_edit and scene.previous else None
    if last and len(side_plans(last)) == 2 and _asks_only_for_the_change(clause):
        charge("edit.asked")
        return Reading(with_difference(last.upto(1)), is_edit=True, is_fragment=True)
    if last and clause.says("undo") and clause.is_empty:
        charge("edit.asked")
        return Reading(pick([each.plan for each in scene.earlier if each.plan][1:2]), is_edit=True, is_fragment=True)
    queries = edited(scene, clause) if is_edit else _afresh(scene, clause)
    require_affordable()
    plans = [_written(scene, query, "both" in clause.said) for query in queries]
    plan = side_by_side(plans) if len(plans) > 1 else plans[0]
    if clause.asks_a_difference or (last and side_plans(last) and n.Derive in map(type, last.steps)):
        plan = with_difference(plan)
    check_reading(Candidate(scene, lattice, run, own, clause, plan, is_edit))
    if is_edit:
        is_noun = any(not (each.is_implied or each.name) for each in clause.sets) or (
            clause.opens("wh") and not clause.reports
        )
        charge("edit.unmarked", is_noun and not (_is_marked(clause) or clause.opens("relative", "for", "among", "at")))
        leans = not ("pronoun" in clause.said or (clause.is_empty and clause.says("now")))
    else:
        is_marked = (
            clause.says("instead", "also") or (clause.says("only") and not clause.reports) or clause.opens("and", "or")
        )
        leans = is_marked and not (clause.is_opened or any(each.is_referent for each in clause.named_sets))
        is_phrase = not (clause.is_opened or clause.measures or clause.command) and all(it.name for it in clause.sets)
        is_elided = any(  # "how many are open?"
            edge.category == "count" and edge.start < 2 and lattice.categories(edge.stop) & {"is", "have"}
            for edge in lattice.edges
        )
        is_phrase = is_phrase or (clause.order in (("Set",), ("Grouping",)) and clause.opens("by", "in", "for", "with"))
        is_phrase = (
            is_phrase or (clause.opens("not", "among", "at") and "pronoun" not in clause.said) or clause.says("that")
        )
        is_phrase = is_phrase or (
            clause.opens("which") and lattice.end_of_words == 2 and all(it.is_bare for it in clause.sets)
        )
        leans = leans or is_phrase or (is_elided and not scene.earlier) or was_charged("refer.unsaid", "refer.number")
    unit = clause.unit or next(filter(None, map(unit_of, clause.measures)), "")
    if unit and converted(plan, unit) == plan:
        require(_has_the_unit(plan, unit))
    whether = len(plans) == 1 and _asks_whether_any(lattice, clause)
    return Reading(plan, (), clause.command or "query", (), unit, is_edit, leans, whether)


def _asks_whether_any(lattice: Lattice, clause: Clause) -> bool:
    """Whether finding some features is a yes. It is not after "do all", "are there no" or "is X the largest"."""
    words = words_in(lattice.tokens)
    is_quantified = not {*words[:4]}.isdisjoint(_NOT_ANY) or (
        not {*words}.isdisjoint(("both", "all")) and "there" not in words
    )
    is_quantified |= any(each.size not in (None, 1) and not each.is_referent for each in clause.sets)
    is_ranked = clause.ranks or (any(each.rank for each in clause.sets) and not clause.conditions)
    is_plain = not (clause.reports or clause.said & {"wh", "or"} or is_quantified or is_ranked)
    return clause.opens("is", "do") and is_plain


def _has_the_unit(plan: n.Pipeline, unit: str) -> bool:
    """Whether something in the plan could be given in it: a size, a time that passed, or a field that states it."""
    base = UNITS[unit].base if unit in UNITS else ""
    fields = (part.name for part in n.walk(plan) if isinstance(part, n.Name))
    is_a_duration = base == "s" and any(is_call(part, "-", "distance") for part in n.walk(plan))
    return base in ("m", "m2") or is_a_duration or any(own_unit(each, unit) for each in fields)


@searched
def _written(scene: Scene, query: Query, is_both: bool) -> n.Pipeline:
    """Many clauses come to the same query."""
    check_tables(scene, plan := plan_of(scene, query), is_both)
    return plan


def _asks_only_for_the_change(clause: Clause) -> bool:
    asked = [replace(each, in_percent=False) if isinstance(each, m.Change) else each for each in clause.measures]
    return asked == [m.Change()] and {*clause.order} <= {"Measure", "mark"}


def _is_marked(clause: Clause) -> bool:
    return bool(clause.says(*_CONTINUING) or clause.replaced or clause.opens("and", "or", "not", "echo"))


def _has_figures(earlier: Earlier) -> bool:
    return any(isinstance(step, n.Summary | n.Derive) for step in (earlier.plan.steps if earlier.plan else ()))


def _has_its_features(clause: Clause) -> bool:
    """Whether a grouping names the layer of its fields: "the mean number of stands per rack"."""
    layers = {layer for each in clause.measures for layer in m.layers_of(each)[:1]}
    counted = [it for each in clause.measures for it in m.things_in(each) if not it.is_referent]
    is_whole = bool(counted) and not _is_marked(clause)  # or the measure names its own: "shops per head, by town"
    return any(isinstance(each, m.Things) and (is_whole or each.layer in layers) for each in clause.groupings)


def _is_about_anything(clause: Clause) -> bool:
    """ "What is near X?" starts anew, where "which are near X?" goes on."""
    is_spatial = bool(clause.conditions) and all(isinstance(each, m.Relation) for each in clause.conditions)
    return is_spatial and clause.opens("wh") and not (clause.opens("relative") or clause.reports)


def _says_whom_to_count(clause: Clause) -> bool:
    """ "How many residents of X live far from Y" is whole, though it has no noun for its features."""
    refers = any(things.is_referent for each in clause.conditions for things in m.things_in(each))
    return clause.opens("count") and bool(clause.measures) and (refers or len(clause.conditions) > 1)


def _could_be_an_edit(clause: Clause) -> bool:
    """A clause with a subject of its own is one only by its marks, or if it is just a name or a value."""
    sets = clause.named_sets
    if (
        not sets
        or clause.says("instead", "drop", "any", "that", "rest", "restore")
        or clause.replaced
        or clause.amounts
    ):
        return _is_marked(clause) or not _is_about_anything(clause)
    if any(getattr(each.rank and each.rank.measure, "to", None) for each in sets):
        return False
    if clause.ranks and len(sets) == 1 and sets[0].is_bare and all(each.is_vague for each in clause.ranks):
        return True
    is_short = [each for each in clause.order if each != "mark"] == ["Set"] and (
        not clause.is_opened or clause.opens("which")
    )
    is_whole = (
        (clause.is_opened and not (clause.says("only") and not clause.reports and not clause.opens("wh")))
        or (clause.reports and clause.sets)
        or any(each.is_open or (each.rank and not each.is_nearest) for each in sets)
    )
    return is_short or ((_is_marked(clause) or clause.opens("for", "among", "at")) and not is_whole)


def _starts_over(scene: Scene, clause: Clause, query: Query) -> bool:
    """Whether it would make no sense of the last answer's features alone.

    It says one of that answer's conditions again, groups by what those fixed, or names their layer as its groups.
    """
    previous = scene.previous
    if previous is None or previous.plan is None:
        return False
    tests = conditions_of(before_summary(previous.plan).steps)
    fixed = {sides[0] for test in tests if (sides := equated(test)) and len(sides[1]) == 1}
    is_named = any(
        isinstance(each, m.Things) and each.is_bare and each.layer is previous.things.layer for each in clause.groupings
    )
    return is_named or not fixed.isdisjoint(query.keys) or not {*tests}.isdisjoint(conditions_of(query.rows.steps))


def _afresh(scene: Scene, clause: Clause) -> list[Query]:
    """A new question. If it names no subject, that may be the features last shown."""
    require(not clause.says(*_ONLY_OF_EDITS))
    previous, sets = scene.previous, clause.named_sets
    is_cut = (
        previous
        and previous.plan
        and any(isinstance(step, n.Clip | n.Erase) and step.region.steps for step in previous.plan.steps)
    )
    charge(
        "fresh.figure",
        2
        * bool(
            is_cut
            and clause.reports
            and (not sets or any(each.is_referent for each in sets))
            and not clause.says("count")
        ),
    )
    is_compared = previous and previous.plan and any(is_call(part, "percent_change") for part in n.walk(previous.plan))
    charge(
        "fresh.figure", 2 * bool(is_compared and clause.measures and (clause.opens("and") or clause.says("instead")))
    )
    is_of_an_amount = previous and previous.plan and summaries(previous.plan) and not is_count(previous.plan)
    charge(
        "fresh.figure",
        2
        * bool(
            is_of_an_amount
            and any(getattr(each, "ends", ()) and not m.links_in(each) + m.things_in(each) for each in clause.measures)
        ),
    )
    is_asked = (clause.reports and {*clause.order} != {"Stat"}) or clause.ranks or clause.is_opened or clause.command
    if maybe(
        is_asked and "anew" not in clause.said and not clause.sets and (not clause.is_empty or clause.says("details"))
    ):
        charge("refer.unsaid")
        charge("refer.fragment", not clause.is_opened)
        charge(
            "fresh.joined", clause.says("also", "instead", "now") or (clause.says("that", "those") and clause.groupings)
        )
        charge("plan.second_set", bool(sets))
        is_anew = _is_about_anything(clause) or (
            clause.opens("wh") and clause.conditions and not (clause.opens("which") or clause.reports)
        )
        charge("plan.anything", 2 * bool(is_anew))
        require(scene.earlier or not clause.says("those"))
        subject = scene.referent(several=True) if scene.earlier else pick(filter(None, [scene.selection]))
        charge("refer.selection", not scene.earlier)
        if maybe(subject.size != 1 and len(scene.earlier) > 1):
            require((subject := scene.referent(several=False)).is_single)
        queries = fresh(scene, replace(clause, sets=(subject,), order=("Set", *clause.order)))
        charge("plan.anything", 3 * (not clause.says("that", "those") and _starts_over(scene, clause, queries[0])))
        return queries
    is_idle = clause.rates and sets and not scene.earlier  # "taking all towns together, how many is that per head?"
    require(not clause.says("those") and (is_idle or not clause.says("that")))
    charge("part.unused", previous is None and clause.says("instead"))
    refers = any(things.is_referent or any(things == each.things for each in scene.said) for things in sets)
    has_figure = previous and previous.plan and summaries(previous.plan)
    if previous and refers:
        charge(
            "fresh.fragment",
            has_figure
            and previous.plan
            and not (is_count(previous.plan) or clause.measures or clause.is_opened or clause.ranks),
        )
    elif previous:
        is_short = clause.order == ("Set",) and (sets[0].is_implied or sets[0].name) and not clause.is_opened
        is_same = (
            previous.things.is_single
            and sets
            and all(each.is_bare and each.layer is previous.things.layer and len(each.own.data) > 1 for each in sets)
        )
        charge(
            "refer.number",
            is_same
            and clause.measures
            and not any(link.is_plural for each in clause.measures for link in m.links_in(each))
            and all(isinstance(each, m.Of | m.Field) for each in clause.measures)
            and {*clause.order} <= {"Of", "Measure"},
        )
        charge("fresh.marked", clause.opens("relative") and not clause.said & {"wh"})  # "that are open"
        is_part = {*clause.order} <= {"Set", "Cond"} and not clause.is_opened and _has_figures(previous)
        inner = {scene.layer_of(each) for each in all_tables(previous.plan)[1:]} if previous.plan else set()
        is_inner = any(each.layer in inner and each.steps and not each.name for each in sets)
        charge(
            "fresh.marked", is_inner and clause.says("only") and not clause.opens("wh")
        )  # "count only the open stops"
        charge(
            "fresh.marked", is_part and not is_short and clause.opens("for", "with", "among", "at")
        )  # "for night calls"
        charge("fresh.marked", is_short and (clause.opens("in", "for", "at", "with") or (has_figure and sets[0].name)))
        charge("fresh.marked", clause.says("instead") or (clause.says("only", "also", "now") and not clause.is_opened))
        charge("fresh.joined", clause.opens("echo", "and", "or", "not") and not clause.reports)
        charge("fresh.marked", clause.opens("elided") and not clause.groupings)  # "which went to Paris?"
        has_subject = (
            sets
            or _has_its_features(clause)
            or scene.is_phrase
            or _is_about_anything(clause)
            or _says_whom_to_count(clause)
        )
        charge(
            "fresh.fragment", is_short or (has_figure and clause.opens("and") and not clause.reports) or not has_subject
        )
    return fresh(scene, clause)
