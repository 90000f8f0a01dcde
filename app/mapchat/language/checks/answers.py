"""Checks that the answer is of the kind that was asked for."""

import re

from mapchat import wordnet
from mapchat.geo.text import singular
from mapchat.language import meaning as m
from mapchat.language.binding.limits import is_plain_time
from mapchat.language.checks.candidate import Candidate
from mapchat.language.linking.lattice import positions
from mapchat.language.linking.schema_words import holds_times, is_listed, is_money
from mapchat.language.search import charge, require
from mapchat.language.trees import all_tables, conditions_of, fields_in, relation_in
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import Subject, summaries

_FISCAL = re.compile(r"(?i)\b(?:fy ?\d|fiscal\b)")
_NOT_WHEN = ("what", "how", "why", "where")
_SHARES = ("percent", "share", "share_of", "coverage", "percent_change")


def check(it: Candidate) -> None:
    _check_amounts(it)
    _check_statistics(it)
    _check_lists(it)
    is_one_figure = any(isinstance(step, n.Aggregate) and len(step.figures) == 1 for step in it.plan.steps)
    if it.clause.says("compare"):
        require(not (is_one_figure or (it.only_lists and Subject.of(it.plan).name)))
    if it.clause.says("breakdown") and not it.clause.groupings:
        charge("part.unused", is_one_figure or not ((it.clause.measures or it.clause.stats) and summaries(it.plan)))
    if m.TIME in it.clause.asked and it.skipped("gap", "verb"):  # BIRTH_YEAR does not say when one moved
        require(
            all(is_plain_time(it.scene.own(it.plan), name) for step in it.plan.steps[-1:] for name in fields_in(step))
        )
    if _FISCAL.search(it.scene.question) and _reads_dates(it):
        charge("note", about="The fiscal year was taken to be the calendar year.")
    charge("rule.rare", 2 * _dates_by_birth(it))
    require(not (_says_when_unasked(it) or _has_one_extreme_of_two(it)))


def _reads_dates(it: Candidate) -> bool:
    return any(
        each.dates is not None and name in it.fields
        for layer in it.scene.vocabularies
        for name, each in layer.columns.items()
    )


def _has_call(it: Candidate, *functions: str) -> bool:
    return any(is_call(part, *functions) for part in it.parts)


def _check_amounts(it: Candidate) -> None:
    """A count, an amount, a percentage or a sum of money is given where one is asked for."""
    clause = it.clause
    if clause.opens("count"):
        require(clause.reports or clause.contrasts or clause.command or clause.ranks)
        is_limit = clause.order[:2] == ("count", "Cond") and isinstance(clause.conditions[0], m.Compare)
        require(not (is_limit and clause.sets))
    is_part = clause.says("count", "percent") or clause.wholes or clause.rates or "change" in clause.said
    if clause.says("how_much") and not is_part:
        require(not _has_call(it, "count") or _has_call(it, "/", "percent", "share_of"))
    if clause.says("percent"):
        is_share = _has_call(it, *_SHARES) or n.Share in map(type, it.parts)
        require(is_share or any(is_listed(name, "intensive") for name in it.fields))
    if clause.says("money"):
        figures = (column for layer in it.scene.vocabularies for column in layer.figures)
        require(any(is_money(column) and column.name in it.fields for column in figures))


def _check_statistics(it: Candidate) -> None:
    """None is taken of a day's name or of other means, and none lacks the groups that it runs over."""
    measured = [found.arguments[-1] for part in it.parts if (found := is_call(part, "mean", "median", "sum"))]
    require(not any(is_call(each, "day", "month", "weekday", "mean", "median") for each in measured))
    require(not (_has_call(it, "share") and it.has_step(n.Aggregate)))
    keys = [key.value for step in it.plan.steps if isinstance(step, n.Group) for key in step.keys]
    counted = (each for each in it.clause.measures if isinstance(each, m.Field) and each.is_counted)
    require(not any(n.Name(each.links[0].field) in keys for each in counted))
    require(not _has_call(it, "previous", "running_sum") or any(isinstance(each, n.Call) for each in keys))


def _check_lists(it: Candidate) -> None:
    """A list has the length that was asked for, and says more than the question did."""
    sizes = {each.size for each in it.clause.sets if each.rank and not each.is_referent} - {None}
    require(sizes <= {getattr(part, "count", None) for part in it.parts})
    if not it.only_lists:
        return
    is_related = any((found := relation_in(test)) and not found.table.steps for test in conditions_of(it.plan.steps))
    require(not (it.has_step(n.Named) and is_related) or it.clause.opens("is", "do", "have"))
    require(not (it.first_word == "whose" and it.has_step(n.Named)))
    require(not (it.first_word == "where" and it.layer and it.layer.data.is_table))


def _dates_by_birth(it: Candidate) -> bool:
    """Whether a bare year is taken for when the features began, though their figures come from dated rows."""
    tested = {name for test in conditions_of(it.plan.steps) for name in fields_in(test)}
    own = [it.layer.columns[name] for name in tested & it.layer.columns.keys()] if it.layer else []
    if not any(
        holds_times(each) and each not in it.scene.mentioned and is_listed(each.name, "beginnings") for each in own
    ):
        return False
    others = {it.scene.layer_of(table) for table in all_tables(it.plan)} - {it.layer}
    return any(
        holds_times(column) for each in others if each and each.data.is_table for column in each.columns.values()
    )


def _says_when_unasked(it: Candidate) -> bool:
    """Whether it answers "how was it reported?" with the date of the report."""
    asked, is_timed = it.clause.asked, it.clause.said & {"when", "period", "elapsed", "adjective"}
    if len(asked) != 1 or not isinstance(asked[0], m.Field | m.Of) or is_timed or it.first_word not in _NOT_WHEN:
        return False
    links = [link for link in m.links_in(asked[0])[:1] if holds_times(link.column) and len(link.said) == 1]
    return any(wordnet.base(link.said[0], "v") not in (None, link.said[0], singular(link.said[0])) for link in links)


def _has_one_extreme_of_two(it: Candidate) -> bool:
    """As a ranking has, for "the steepest slope and the highest start"."""
    lattice = it.lattice
    starts = {edge.start for edge in lattice.edges if edge.category in ("superlative", "stat")} - positions(
        lattice.sure(0.9)
    )
    is_joined = len(starts) > 1 and "and" in lattice.categories(
        max(starts) - 1 - ("article" in lattice.categories(max(starts) - 1))
    )
    extremes = sum(isinstance(part, n.Sort) or bool(is_call(part, "min", "max")) for part in it.parts)
    is_two = len(starts & {edge.start for edge in lattice.edges if edge.category == "superlative"}) > 1
    return is_joined and extremes == 1 and (is_two or (it.has_step(n.Sort) and it.has_step(n.Aggregate)))
