"""Checks that a number, a year or a condition is applied to what the sentence says it of."""

from functools import partial

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.checks.candidate import Candidate
from mapchat.language.linking.lattice import links_of, positions
from mapchat.language.linking.schema_words import holds_times, is_listed, words_in_name, year_in
from mapchat.language.search import require
from mapchat.language.trees import all_tables, conditions_of, fields_in, positive, relation_in, statistic, tables_in
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import side_plans

_OF_SIZE = frozenset({"over", "under", "above", "below", "exceeding"})  # which compare no times
_CHANGES = frozenset({"decrease", "increase", "drop", "rise", "grow", "shrink", "decline"})
_VERBS = frozenset({"is", "are", "was", "were", "have", "has"})
_RELATIVES = frozenset({"that", "which", "who", "whose", "where"})
_COMPARISONS = ("<", "<=", ">", ">=", "=")


def check(it: Candidate) -> None:
    require(not any(test(it) for test in _TESTS))


def _word(it: Candidate, at: int) -> str:
    return " ".join(it.lattice.tokens[at].words) if 0 <= at < len(it.lattice.tokens) else ""


def _ranks_after_the_predicate(it: Candidate) -> bool:
    """Whether "is the oldest clerk new?" looks for the oldest of the new clerks."""
    clause, steps = it.clause, it.plan.steps
    if not (clause.is_of_the_ranked and conditions_of(steps)) or it.is_edit or "nearest" in clause.said:
        return False
    if clause.opens("is", "do") and _word(it, 1) == "the" and "superlative" in clause.said and not clause.contrasts:
        is_ranked = it.has_step(n.Take) or any(is_call(part, "min", "max") for part in it.parts)
        return is_ranked and not isinstance(steps[-1], n.Filter) and clause.said.isdisjoint(("or", "versus", "than"))
    for edge in (each for each in it.run if _is_ranked(each.value)):
        words = [_word(it, at) for at in range(edge.start + 1, edge.stop)]
        verb = next((at for at, word in enumerate(words) if word in _VERBS), None)
        if verb is not None and _RELATIVES.isdisjoint(words[:verb]):
            return True
    return False


def _is_ranked(meaning: object) -> bool:
    things = meaning if isinstance(meaning, m.Things) else getattr(meaning, "things", None)
    return isinstance(things, m.Things) and things.rank is not None


def _unnamed_times(it: Candidate) -> set[str]:
    """The fields of dates or years that the plan reads, though no word names them."""
    columns = (each for layer in it.scene.vocabularies for each in layer.columns.values() if each.name in it.fields)
    return {each.name for each in columns if holds_times(each) and each not in it.scene.mentioned}


def _takes_a_size_for_a_time(it: Candidate) -> bool:
    """Whether "over 1000" is taken for after that year."""
    amounts = {
        f"{edge.value:g}"
        for edge in it.lattice.edges
        if edge.category == "number" and _word(it, edge.start - 1) in _OF_SIZE and not it.is_edit
    }
    tests = (found for part in it.parts if amounts and (found := is_call(part, *_COMPARISONS[:4])))
    return any(
        str(getattr(each.arguments[1], "value", "")) in amounts and fields_in(each) & _unnamed_times(it)
        for each in tests
    )


def _dates_a_yearly_figure(it: Candidate) -> bool:
    """Whether the year of "sales in 2022" picks by some date, though there is a field of sales for each year."""
    stored = {name for layer in it.scene.vocabularies for name in it.fields & layer.columns.keys()}
    if not any(map(year_in, stored)) or it.is_edit or not (times := _unnamed_times(it)):
        return False
    named = {link.layer for edge in it.lattice.sure(0.75) for link in links_of(edge)[:1]}
    for table in all_tables(it.plan):
        used = times & {
            name for step in table.steps if isinstance(step, n.Filter | n.Group) for name in fields_in(step)
        }
        layer = it.scene.layer_of(table)
        is_birth = layer and any(year_in(name) for name in it.fields if name in layer.columns)
        if used and (layer not in named or is_birth):
            return True
    return False


def _counts_to_a_fraction(it: Candidate) -> bool:
    tests = (found for part in it.parts if (found := is_call(part, *_COMPARISONS)))
    limits = (getattr(each.arguments[1], "value", 0) for each in tests if is_call(each.arguments[0], "count"))
    return any(isinstance(each, float) and 0 < each < 1 for each in limits)


def _takes_a_count_for_an_age(it: Candidate) -> bool:
    """Whether "more than 10 clerks" are those over the age of 10, or with some other figure that no word names."""
    nouns = {edge.start for edge in it.lattice.sure(0.84, "layer", "value", "field")}
    periods = {edge.start for edge in it.lattice.edges if edge.category == "period"}  # "55 years old"
    counts = {edge.value for edge in it.lattice.edges if edge.category == "number" and edge.stop in nouns - periods}
    if not counts or it.is_edit:
        return False
    tests = (found.arguments for part in it.parts if (found := is_call(part, *_COMPARISONS[:4])))
    names = (getattr(each[0], "name", "") for each in tests if getattr(each[1], "value", None) in counts)
    said = {each.name for each in it.scene.mentioned}
    return any(name not in said and words_in_name(name) & {"age", "amount"} for name in names)


def _takes_a_percentage_for_a_count(it: Candidate) -> bool:
    """As "the top 10%" is not the top 10."""
    tops = (edge.stop for edge in it.lattice.edges if edge.category == "top")
    return it.has_step(n.Take) and any(_word(it, at + 1) in ("%", "percent") for at in tops)


def _has_one_first_of_all(it: Candidate) -> bool:
    """Whether "their first order" is the one first order of all."""
    ranking = (edge.start for edge in it.lattice.edges if edge.category == "ordinal")
    if not any(_word(it, at - 1) == "their" for at in ranking):
        return False
    return any(isinstance(step, n.Take) and not step.per for table in tables_in(it.plan) for step in table.steps)


def _tests_each_of_a_group(it: Candidate) -> bool:
    """Whether "how many regions have no clerks?" counts the regions of the shops that have none."""
    if (
        it.is_edit
        or it.clause.sets
        or not any(is_call(part, "count_distinct") for part in n.walk(it.plan, into_tables=False))
    ):
        return False
    tests = conditions_of(it.plan.steps)
    is_counted = any(statistic(part) and related_of(part) for test in tests for part in n.walk(test, into_tables=False))
    is_lacking = any(positive(test) != test and relation_in(positive(test), "matching") for test in tests)
    return (is_counted or is_lacking) and not any(each.layer is it.layer for each in it.clause.named_sets)


def _has_one_figure_of_two(it: Candidate) -> bool:
    """Whether "how many are A, and how many are B?" is taken for one question."""
    starts = [at for at in range(len(it.lattice.tokens)) if _word(it, at) in ("how", "what")]
    asking = [at for at in starts if _word(it, at + 1) == "many" or "share" in it.lattice.categories(at + 1)]
    if len(asking) < 2 or "and" not in it.lattice.categories(asking[1] - 1) or side_plans(it.plan):
        return False
    last = next(reversed(it.plan.steps), None)
    return isinstance(last, n.Share) or (isinstance(last, n.Aggregate) and len(last.figures) == 1)


def _drops_a_change(it: Candidate) -> bool:
    """Whether "did orders drop in 2024?" is answered with no comparison."""
    named = positions(it.lattice.sure(0.65))
    words = (edge.start for edge in it.lattice.edges if edge.category == "change" and edge.start not in named)
    is_asked = any(at > 1 and _word(it, at) in _CHANGES for at in words) and it.clause.opens("is", "do", "wh")
    is_compared = side_plans(it.plan) or any(is_call(part, "change", "percent_change", "-") for part in it.parts)
    return is_asked and not (it.is_edit or is_compared or any(map(_is_by_period, it.plan.steps)))


def _is_by_period(step: n.Step) -> bool:
    return isinstance(step, n.Group) and any(
        isinstance(key.value, n.Call) or is_listed(getattr(key.value, "name", ""), "plain_times") for key in step.keys
    )


def _changes_a_count_for_a_share(it: Candidate) -> bool:
    """Whether "how did the share of late orders change?" gives the change in their number."""
    shares = (edge.stop for edge in it.lattice.edges if edge.category == "share" and edge.stop == edge.start + 1)
    if not any(_word(it, at) == "of" and "change" not in it.lattice.categories(at + 1) for at in shares):
        return False
    kinds = {getattr(part, "function", "") for part in it.parts}
    return {"percent_change", "count"} <= kinds and kinds.isdisjoint(("percent", "share_of", "/"))


def _has_one_end_of_two(it: Candidate) -> bool:
    """Whether "the top 5 and the bottom 5" are given as one of those."""
    ends = [edge for edge in it.lattice.edges if edge.category in ("top", "most") and edge.stop == edge.start + 1]
    if len({edge.value for edge in ends}) < 2 or "and" not in map(
        partial(_word, it), range(ends[0].stop, ends[-1].start)
    ):
        return False
    return sum(isinstance(part, n.Sort) or bool(is_call(part, "min", "max")) for part in it.parts) == 1


def _drops_a_second_key(it: Candidate) -> bool:
    """Whether "by cost, then by name" is sorted by one of those."""
    thens = (at for at in range(3, len(it.lattice.tokens)) if _word(it, at) == "then" and _word(it, at - 1) != "and")
    keys = {edge.start - (_word(it, edge.start - 1) == "by") for edge in it.lattice.sure(0.7, "field")}
    is_said = "sort" in it.clause.said and any(at + 1 in keys for at in thens)
    return is_said and not any(isinstance(step, n.Sort) and len(step.keys) > 1 for step in it.plan.steps)


def _takes_open_then_for_open_now(it: Candidate) -> bool:
    """Whether what was "open on 1 March" is what was opened that day and is open today."""
    tests = conditions_of(it.plan.steps)
    is_open = "ongoing" in it.clause.said and any(is_call(test, "is null") for test in tests)
    return (
        is_open
        and any(is_call(test, "=") and fields_in(test) & _unnamed_times(it) for test in tests)
        and bool(it.clause.said & {"month", "date"})
        and "is" in it.clause.said
    )


def _takes_both_for_either(it: Candidate) -> bool:
    """Whether the shapes that are "in both" of two places are those in either."""
    is_said = any((_word(it, at - 1), _word(it, at)) == ("in", "both") for at in range(1, len(it.lattice.tokens)))
    if not is_said or it.layer is None or m.shape_of(it.layer) <= Kind.POINT:
        return False
    choices = (found for test in conditions_of(it.plan.steps) if (found := is_call(test, "or")))
    return it.only_lists and any(relation_in(each.arguments[0], "containing") for each in choices)


_TESTS = (
    _ranks_after_the_predicate,
    _takes_a_size_for_a_time,
    _dates_a_yearly_figure,
    _counts_to_a_fraction,
    _takes_a_count_for_an_age,
    _takes_a_percentage_for_a_count,
    _has_one_first_of_all,
    _tests_each_of_a_group,
    _has_one_figure_of_two,
    _drops_a_change,
    _takes_open_then_for_open_now,
    _has_one_end_of_two,
    _drops_a_second_key,
    _changes_a_count_for_a_share,
    _takes_both_for_either,
)
