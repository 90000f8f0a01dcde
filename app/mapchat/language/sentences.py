"""Reads a question as one sentence, and as several: each in the light of those before, or as background."""

from dataclasses import replace
from typing import NamedTuple

from mapchat.language import meaning as m
from mapchat.language.candidates import Reading, chart_of, ranked, sentence_readings
from mapchat.language.checks.tables import check_tables
from mapchat.language.linking.lattice import DATA, Lattice, positions, sureness
from mapchat.language.queries.recovering import query_of
from mapchat.language.queries.writing import plan_of, side_by_side
from mapchat.language.scene import Earlier, Scene
from mapchat.language.scoring import Features, features, note, weights
from mapchat.language.search import explore, given
from mapchat.language.trees import conditions_of, fields_in
from mapchat.plan import nodes as n
from mapchat.plan.subject import is_count, summaries, uses_an_answer

_MOST_SENTENCES = 6
_MOST_CUTS_TRIED = 2  # in looking for two whole questions
_SHORTEST_QUESTION = 4  # in tokens; a shorter start, as "how many cafes and", shares what follows
_LEANING = {
    "both",
    "ones",
    "instead",
    "only",
    "rest",
    "same",
    "same_area",
    "percent",
    "versus",
    "each_of_them",
    "there",
}
_CONSTRAINTS = {"number", "cmp", "not", "without", "superlative", "most", "date", "versus", "compare", "decade", "each"}
_CONSTRAINTS |= {"than", "per", "capita", "relative_to", "periodic", "quarter"}
_ORDERS = ("show", "list", "find", "give", "tell", "count", "compare", "add", "i")
_PERSONAL = ("i", "im", "we", "my", "our", "for", "if")


def readings(scene: Scene, lattice: Lattice) -> list[Reading]:
    """The likeliest first, and each plan once."""
    if both := two_questions(scene, lattice):
        return ranked([*filter(None, (_together(scene, *both),))])
    found, cuts = _as_one(scene, lattice), _cuts(lattice)[-_MOST_SENTENCES:]
    return ranked(found + _of_sentences(scene, lattice, cuts)) if cuts else found


def _as_one(scene: Scene, words: Lattice) -> list[Reading]:
    key = ("sentence", *words.tokens, len(words.edges), len(words.skips))
    return scene.remembered(key, lambda: sentence_readings(scene, words))


class Part(NamedTuple):
    words: Lattice
    reading: Reading


def two_questions(scene: Scene, lattice: Lattice) -> tuple[Part, Part] | None:
    """If each half is plainly a whole question, so that neither is background or a condition of the other."""
    cuts = _cuts(lattice)
    for cut in cuts if len(cuts) <= _MOST_CUTS_TRIED else ():
        first, second = lattice.between(0, cut), lattice.between(cut, len(lattice.tokens))
        if not _could_stand_alone(first) or _leans_back(second):
            continue
        if not ((later := _whole_question(scene, second)) and (earlier := _whole_question(scene, first))):
            continue
        # "Who is behind? Show the owners' names." only says what to show.
        shown = (n.Select, n.Distinct, *[n.Aggregate, n.Derive] * (second.tokens[0].text.lower() in _ORDERS))
        only_shows = all(isinstance(step, shown) for step in given(later.plan).steps)
        is_asked = given(earlier.plan).steps or first.opening & {"wh", "soft"}
        if is_asked and earlier.plan != later.plan and (not only_shows or "and" in lattice.categories(cut - 1)):
            return Part(first, earlier), Part(second, later)
    return None


def _could_stand_alone(words: Lattice) -> bool:
    """A heading cannot, nor a remark about the asker, nor the short start of "how many cafes and how many bars"."""
    first, last, size = words.tokens[0].text.lower(), words.tokens[-1].text.strip(), len(words.tokens)
    is_asked = bool(words.opening & {"wh", "count", "how_far"})
    if (
        not words.sure(0.8)
        or last in ":-"
        or (last == "," and not is_asked)
        or (first in _PERSONAL and last == ".")
        or first == "for"
    ):
        return False
    is_joined = "and" in words.categories(size - 1) and "comma" not in words.categories(size - 2)
    return size > _SHORTEST_QUESTION or not is_joined


def _leans_back(words: Lattice) -> bool:
    """Whether it has a word for something that came before it, has no noun, or is just one more figure to show."""
    said = {edge.value if edge.category == "mark" else edge.category for edge in words.edges}
    nouns = words.sure(0.8, "layer", "name", "value")
    own = positions(
        it for it in words.edges if it.category in ("own", "relative") and any(noun.stop <= it.start for noun in nouns)
    )
    pronouns = (edge for edge in words.edges if edge.category == "pronoun" and edge.start not in own)
    return not nouns or bool(said & _LEANING) or words.tokens[0].words == ("number",) or any(pronouns)


def _whole_question(scene: Scene, words: Lattice) -> Reading | None:
    key = ("whole", words.tokens[0].start, words.tokens[-1].end)
    found = scene.remembered(key, lambda: readings(scene, words))[:3]
    if words.tokens[0].words == ("what",) and any(
        edge.value in ("min", "max") for edge in words.edges if edge.start < 4
    ):
        found = [each for each in found if each.plan and summaries(each.plan)]  # the figure, and not who has it
    best = next(iter(found), None)
    is_whole = best and best.plan and not (best.is_edit or best.doubts or best.has("fresh.background"))
    return best if best and is_whole and best.strain < weights()["limit.whole"] else None


def _together(scene: Scene, earlier: Part, later: Part) -> Reading | None:
    """One plan that gives both answers: their figures side by side, or the columns of both."""
    first, second = earlier.reading, later.reading
    assert first.plan and second.plan
    is_and = "and" in earlier.words.categories(len(earlier.words.tokens) - 1)
    plans = [first.plan, _sharing_the_place(first.plan, second.plan, later.words) if is_and else second.plan]
    both = explore(side_by_side, plans) or explore(_with_columns_of, scene, *plans)
    joined = replace(first, plan=both[0].value, unit=second.unit or first.unit, asks_whether=False) if both else None
    return joined and replace(
        joined, features=max(first, second, key=lambda each: each.strain).features + _notes(first, second)
    )


def _notes(*found: Reading) -> Features:
    return tuple(feature for each in found for feature in each.features if feature.name == "note")


def _sharing_the_place(first: n.Pipeline, second: n.Pipeline, words: Lattice) -> n.Pipeline:
    """In "how many A are in X, and how many B?", the B are in X too."""
    is_elliptical = {edge.category for edge in words.edges}.isdisjoint(("is", "have", "do", "there", "mark"))
    if not is_elliptical or conditions_of(second.steps) or uses_an_answer(second):
        return second
    shared = [step for step in first.steps if isinstance(step, n.Filter) and not fields_in(step)]
    return n.Pipeline(second.source, (*shared, *second.steps))


def _cuts(lattice: Lattice) -> list[int]:
    """Where a sentence or a second question starts, or a lead-in ends."""
    words = [" ".join(token.words) or token.text for token in lattice.tokens]
    asks = {
        e.start
        for e in lattice.edges
        if e.category in ("wh", "how", "how_far") or (e.category == "count" and e.stop - e.start > 1)
    }
    orders = {
        e.start
        for e in lattice.edges
        if e.category in ("soft", "count", "stat", "compare", "filler") and words[e.start] in _ORDERS
    }
    asks |= orders | {at - 1 for at in asks if lattice.categories(at - 1) & {"in", "at", "for"}}
    droppings = [edge.start for edge in lattice.edges if edge.value == "drop" or edge[1:4] == (1, "mark", "any")]
    cuts, leads, unknown = [], [], lattice.unknown()
    for at in range(2, len(words)):
        before = lattice.categories(at - 1)
        if (
            ("stop" in before and "stop" not in lattice.categories(at))
            or words[at - 1] == ":"
            or (before & {"and", "comma"} and at in asks)
            or ("comma" in before and words[at] in ("but", "and") and any(each < at for each in droppings))
        ):
            cuts.append(at)
        is_wish = (
            words[0] in _PERSONAL
            and words[at - 1] in ("and", "so")
            and words[at] in ("need", "want", "just", "i", "we")
        )
        is_remark = words[at - 1] == "," and (
            words[0] == "for"
            or (
                unknown
                and unknown[0] < at
                and (words[at] in ("so", "i") or lattice.categories(at) & {"wh", "mark"} or at in asks)
            )
            or ("pronoun" in lattice.categories(0) and words[1] in ("s", "is"))
        )
        leads += [at] * bool(is_wish or is_remark or (words[0] == "for" and words[at] in ("i", "we")))
    return sorted({*cuts, *leads[:1]})


def _of_sentences(scene: Scene, lattice: Lattice, cuts: list[int]) -> list[Reading]:
    found: list[Reading] = []
    passed: Features = ()
    is_placed = False  # by a sentence of background
    for start, stop in zip([0, *cuts], [*cuts, len(lattice.tokens)], strict=True):
        part, is_last = lattice.between(start, stop), stop == len(lattice.tokens)
        own = [each for each in _as_one(scene, part) if is_last or not each.is_strained][:4]
        if _says_nothing(part) and not (is_last and own and not found and scene.said and scene.said[0].is_complete):
            continue
        is_shown = found and found[0].plan and any(isinstance(step, n.Sort) for step in found[0].plan.steps)
        if is_shown and _asks_only_how_many(part):  # a ranking gives its figure
            continue
        if not own or (not is_last and (own[0].intent != "query" or _is_an_aside(part))):
            is_reason = (
                start == 0
                and part.unknown()
                and any(edge.value == "instead" for edge in lattice.edges if edge.start >= stop)
                and any(edge.category in (*DATA, "number") for edge in lattice.edges if edge.start >= stop)
            )
            if not (
                (is_reason and _has_no_new_number(scene, part))
                or (start == 0 and _is_said_again(part, lattice.between(stop, len(lattice.tokens))))
                or _could_be_background(part, is_first=not found and not is_last)
            ):
                return []
            said = scene.question[part.tokens[0].start : part.tokens[-1].end].strip(" .!?:;,")
            background = features("fresh.background", note(f"“{said[:80]}” was taken as background."))
            is_placed |= bool(part.sure(0.95, "name"))
            found, passed, scene = (
                [each.plus(background) for each in found],
                passed + background,
                _with_mentions(scene, part),
            )
            continue
        found = (
            [
                joined
                for each in own
                if (joined := _after(scene, found[0], each, part, "and" in lattice.categories(start - 1)))
            ]
            if found
            else [each.plus(passed) for each in own]
        )
        if not found:
            return []
        if found[0].plan and not is_last:
            scene = scene.after(Earlier(found[0].plan, scene.things_of(found[0].plan), scene.snapshot.view))
    return [each for each in found if not (is_placed and each.plan and _takes_a_whole_layer(each.plan))]


def _takes_a_whole_layer(plan: n.Pipeline) -> bool:
    return not uses_an_answer(plan) and all(isinstance(step, n.Select | n.Distinct) for step in plan.steps)


def _after(scene: Scene, first: Reading, second: Reading, words: Lattice, is_and: bool) -> Reading | None:
    """Two figures are both given. Otherwise the later sentence has to build on the earlier one."""
    if not (first.plan and second.plan) or (second.plan == first.plan and "who" in words.opening):
        return None
    joined = replace(
        first, plan=second.plan, unit=second.unit or first.unit, intent=second.intent, asks_whether=second.asks_whether
    )
    joined = joined.plus(second.features, "fresh.sentence")
    later = _sharing_the_place(first.plan, second.plan, words) if is_and else second.plan
    later = (
        _beside(first.plan, later)
        if is_and and second.has("refer.unsaid") and "pronoun" not in {it.category for it in words.edges}
        else later
    )
    second = replace(second, plan=later)
    assert second.plan
    is_old = first.is_edit and any(
        each.turn and each.plan == first.plan for each in scene.earlier[: len(scene.said) + 1]
    )  # as after "wrong town, sorry"
    both = explore(side_by_side, [first.plan, second.plan]) if summaries(first.plan) and not is_old else []
    if any(edge.value == "percent" for edge in words.edges) and not words.sure(0.8):  # "As a percentage."
        return None
    if both and not any(edge.value == "instead" for edge in words.edges):
        return replace(joined, plan=both[0].value)
    if not any(edge.value == "instead" for edge in words.edges) and (
        both := explore(_with_columns_of, scene, first.plan, second.plan)
    ):
        return replace(joined, plan=both[0].value)
    if is_and and summaries(first.plan) and not summaries(second.plan):  # its figure would be lost
        joined = joined.plus("part.unused")
    if is_and and scene.layer_of(first.plan) is not scene.layer_of(second.plan):  # both were asked for
        joined = joined.plus("part.unused")
    parts = {*n.walk(second.plan)}
    shown = (n.Name(name) for step in first.plan.steps if isinstance(step, n.Select) for name in fields_in(step))
    if is_and and not parts.issuperset(shown):
        return None
    kept = (n.Filter, n.Named, n.Rows, *[n.Sort] * is_and)
    picks = [step for step in first.plan.steps if isinstance(step, kept)]
    return joined if parts.issuperset((*picks, first.plan.source.origin)) else None


def _beside(first: n.Pipeline, second: n.Pipeline) -> n.Pipeline:
    """In "how many are urgent, and how many are paid?", the paid ones need not be urgent."""
    old, new = conditions_of(first.steps), conditions_of(second.steps)
    if not (
        is_count(first) and is_count(second) and old and new[:-1] == old and fields_in(old[-1]) and fields_in(new[-1])
    ):
        return second
    return replace(second, steps=tuple(step for step in second.steps if step != n.Filter(old[-1])))


def _with_columns_of(scene: Scene, first: n.Pipeline, second: n.Pipeline) -> n.Pipeline | None:
    """Two lists of the same features, as one."""
    old, new = query_of(scene, first), query_of(scene, second)
    is_same = (old.rows, old.order) == (new.rows, new.order) and not (
        old.has_figures or new.has_figures or old.tail or new.tail
    )
    if not (is_same and old.columns):
        return None
    plan = plan_of(scene, replace(new, columns=(*dict.fromkeys(old.columns + new.columns),), form=""))
    check_tables(scene, plan, is_both=False)
    return plan


def _could_be_background(words: Lattice, *, is_first: bool) -> bool:
    """Before the question, all but what limits or asks. After it, only what names no data."""
    names_data = words.sure(0.95, "name", "value", "layer") or words.opening & {"superlative", "most"}
    is_heading = names_data and words.tokens[-1].text in ":,-" and words.tokens[0].text.lower() not in _PERSONAL
    if (
        _constrains(words)
        or words.opening & {"wh", "who", "how", "count", "of", "among", "in", "stat", "by", "per"}
        or is_heading
    ):
        return False
    if any(edge.start == 0 and edge.value in ("drop", "not") for edge in words.edges) and words.sure(
        0.95, "name", "value"
    ):
        return False  # "Forget Ash."
    is_timed = any(edge.category in ("days", "month") for edge in words.edges)
    if words.tokens[-1].text == "?" and words.opening & {"is", "have", "do"} and (words.sure(0.8, "layer") or is_timed):
        return False
    return is_first or not (words.tokens[-1].text == "?" or words.opening & {"soft", "and", "not"} or words.sure(0.81))


def _is_said_again(words: Lattice, rest: Lattice) -> bool:
    """Whether it is about the asker, and its numbers come again: "We can afford five. Which five are busiest?"."""
    own, later = ({edge.value for edge in each.edges if edge.category == "number"} for each in (words, rest))
    return (
        words.tokens[0].text.lower() in _PERSONAL
        and bool(own)
        and own <= later
        and not words.sure(0.84, "name", "value")
    )


def _has_no_new_number(scene: Scene, words: Lattice) -> bool:
    """As in "600 is too tight, use 900"."""
    parts = n.walk(scene.previous.plan) if scene.previous and scene.previous.plan else ()
    known = {
        getattr(part, "amount", None) or getattr(part, "value", None)
        for part in parts
        if isinstance(part, n.Quantity | n.Literal)
    }
    return known.issuperset(edge.value for edge in words.edges if edge.category == "number")


def _is_an_aside(words: Lattice) -> bool:
    """Whether it tells of someone else, or of the asker and names no layer."""
    first, last = words.tokens[0].text.lower(), words.tokens[-1].text
    is_personal = (
        first in _PERSONAL and last != "?" and not any(edge.category in ("layer", "name") for edge in words.edges)
    )
    return (is_personal or (first in ("a", "an") and last == ".")) and not _constrains(words)


def _asks_only_how_many(words: Lattice) -> bool:
    asking = positions(edge for edge in words.edges if edge.category == "count" or edge.value == "how_much")
    rest = words.idle | positions(edge for edge in words.edges if edge.category == "pronoun")
    return bool(asking) and len(asking | rest) == len(words.tokens) and not words.sure(0.81)


def _says_nothing(words: Lattice) -> bool:
    """Whether it is only a courtesy, or asks to be shown what was asked for: "Thanks.", "Which ones?" """
    meant = (edge for edge in words.edges if edge.value not in ("that", "those", "drop", "any"))
    is_said = any(
        edge.category in ("layer", "mark", "count")
        or (edge.category == "field" and sureness(edge) >= (0.7 if "its" in words.categories(edge.start - 1) else 0.81))
        or (edge.category == "gap" and "who" in words.opening)
        or (edge.category == "value" and sureness(edge) >= 0.95 and "soft" not in words.categories(edge.start))
        for edge in meant
    )
    return len(words.idle) == len(words.tokens) and not is_said


def _constrains(words: Lattice) -> bool:
    named = positions(words.sure(0, "name"))
    said = {
        str(edge.value) if edge.category == "mark" else edge.category
        for edge in words.edges
        if edge.start not in named and sureness(edge) >= 0.8
    }
    return bool(
        said & {"all", "same_area", "number"}
        or (said & _CONSTRAINTS and said & {"layer", "field", "unit", "versus", "than", "capita"})
    )


def _with_mentions(scene: Scene, words: Lattice) -> Scene:
    """A sentence that only gives background may still bring in what the next one calls "it" or "which ones"."""
    sets = [
        (edge, edge.value)
        for edge in chart_of(scene, words).edges
        if edge.category == "Set" and isinstance(edge.value, m.Things)
    ]
    sets = [
        (edge, each)
        for edge, each in sets
        if each.steps and not each.is_referent and edge.cost < (2 if each.name else 4 + edge.stop - edge.start)
    ]
    for is_named in (True, False):
        own = [
            (edge, each)
            for edge, each in sets
            if bool(each.name) == is_named and (is_named or not (each.is_placed and scene.said))
        ]
        if own:
            edge, things = max(own, key=lambda each: 2 * (each[0].stop - each[0].start) - each[0].cost)
            scene = scene.after(
                Earlier(None, things, scene.snapshot.view, is_complete=edge.stop >= len(words.tokens) - 1)
            )
    return scene
