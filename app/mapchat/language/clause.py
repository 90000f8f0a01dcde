"""A sentence as the parts that the chart found in it, in any order."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mapchat.language import meaning as m
from mapchat.language.chart import Edge
from mapchat.language.linking.schema_words import holds_times, is_key
from mapchat.language.scoring import Features, features
from mapchat.language.search import expect, require
from mapchat.plan import nodes as n

_SLOTS = {
    "Set": "sets",
    "Cond": "conditions",
    "Rank": "ranks",
    "Order": "ranks",
    "By": "keys",
    "Per": "rates",
    "Whole": "wholes",
    "Contrast": "contrasts",
    "Old": "replaced",
    "Key": "join_keys",
    "Stat": "stats",
    "Stats": "stats",
    "Grouping": "groupings",
    "Groupings": "groupings",
    **dict.fromkeys(("Measure", "Figure", "Of"), "measures"),
    **dict.fromkeys(("Number", "Limit", "Span", "nth", "Turn", "Step"), "amounts"),
}
_MARKS = ("count", "distinct", "clause_word", "there", "share", "common", "difference")
# What a clause may be made of, and the features of each piece.
PARTS: dict[str, Features] = {
    **dict.fromkeys((*_SLOTS, *_MARKS, "Unit", "command"), features("part.any")),
    "Cond": features("part.any", "part.condition"),
    "mark": features("part.mark"),
}
# Only an edit has a use for a bare amount, or for what is replaced.
OPENING_PARTS = {part: own for part, own in PARTS.items() if _SLOTS.get(part) not in ("amounts", "replaced")}


@dataclass(frozen=True)
class Clause:
    opening: frozenset[str]  # the categories of its first word
    said: frozenset[str]  # of all its words
    order: tuple[str, ...]  # the categories of its parts
    marks: frozenset[str]
    sets: tuple[m.Things, ...] = ()
    conditions: tuple[m.Condition, ...] = ()
    ranks: tuple[m.Rank, ...] = ()
    keys: tuple[m.Measure, ...] = ()  # "by X", for a ranking
    measures: tuple[m.Measure, ...] = ()
    stats: tuple[m.Stat, ...] = ()
    groupings: tuple[m.Measure | m.Things | n.Bins, ...] = ()
    rates: tuple[m.Formula, ...] = ()
    wholes: tuple[m.Measure | m.Things, ...] = ()  # that a share is of
    contrasts: tuple[tuple[m.Measure, m.Stat | None, m.Things | m.Condition | str], ...] = ()
    amounts: tuple[m.Number | m.Limit | int | str, ...] = ()  # with nothing beside them
    replaced: tuple[object, ...] = ()  # "instead of X"
    join_keys: tuple[tuple[m.Links, ...], ...] = ()
    unit: str = ""
    command: str = ""

    @classmethod
    def of(cls, run: list[Edge], opening: frozenset[str], said: frozenset[str]) -> "Clause":
        slots: dict[str, Any] = defaultdict(tuple)
        for edge in run:
            value: Any = m.Rank(m.Figure(m.COUNT), edge.value == "desc") if edge.category == "common" else edge.value
            if edge.category in ("Unit", "command"):
                slots[edge.category.lower()] = value
            elif slot := (_SLOTS | {"common": "ranks"}).get(edge.category):
                slots[slot] += value if edge.category in ("Stats", "Groupings") else (value,)
        marks = (
            str(edge.value) if edge.category == "mark" else edge.category
            for edge in run
            if edge.category in ("mark", *_MARKS)
        )
        return cls(opening, said, tuple(edge.category for edge in run), frozenset(marks), **slots)

    def says(self, *marks: str) -> bool:
        return not self.marks.isdisjoint(marks)

    def opens(self, *categories: str) -> bool:
        return not self.opening.isdisjoint(categories)

    @property
    def is_opened(self) -> bool:
        """Whether it starts as a whole question or order does. "Do the parks too" does not."""
        is_addition = self.says("also") and {*self.order} == {"Set", "mark"} and not self.opens("wh")
        return self.opens("wh", "soft", "count", "is", "do", "when", "how_far", "command") and not is_addition

    @property
    def reports(self) -> bool:
        """Whether it says what to tell of some features."""
        return bool(
            self.measures or self.stats or self.groupings or self.wholes or self.says("count", "details", "how_much")
        )

    @property
    def asks_a_difference(self) -> bool:
        return self.says("difference") or "excess" in self.said

    @property
    def is_of_the_ranked(self) -> bool:
        """Whether its conditions are asked of the winners: "is the oldest one open?", "how many of the top 5 are?"."""
        return self.opens("is", "do", "count", "among", "of") and "there" not in self.said and not self.groupings

    @property
    def is_empty(self) -> bool:
        return {*self.order} <= {"mark", "Unit", "there", "command"}

    @property
    def named_sets(self) -> list[m.Things]:
        """Its sets, and those that its figures are of."""
        held = (
            getattr(each.measure if isinstance(each, m.Share) else each, "things", None)
            for each in (*self.measures, *self.wholes)
        )
        return [*self.sets, *filter(None, held)]

    @property
    def rank(self) -> m.Rank | None:
        found = None
        for each in (*self.ranks, *(m.Rank(key, None) for key in self.keys)):
            found = merged_rank(found, each)
        if found and found.measure and self.rates and not self.measures:  # "relative to population, the most crashes"
            found = replace(found, measure=replace(self.rates[0], left=found.measure))
        return found and replace(found, measure=found.measure and self._in_percent(found.measure))

    @cached_property
    def asked(self) -> list[m.Measure]:
        """Its measures. A statistic that stands alone goes with each: "the least and the mean height"."""
        measures = [self._in_percent(each) for each in self.measures]
        if any(holds_times(link.column) for each in measures for link in m.links_in(each)[:1]):
            measures = [each for each in measures if each != m.TIME]  # which "when" then asks for
        for rate in self.rates if measures else ():  # "per 10,000 residents", apart from what it divides
            top = measures[0]
            is_density = getattr(top, "right", None) == m.Shape("area") and isinstance(rate.right, m.Shape)
            require(len(measures) == 1 and (is_density or not isinstance(top, m.Formula)))
            measures = [replace(rate, left=top.left if isinstance(top, m.Formula) else top)]
        if (
            self.opens("count")
            and "and" in self.said
            and all(map(_is_a_tally, measures))
            and len(measures) > 1
            and getattr(measures[0], "is_counted", False)
        ):
            measures = [
                replace(expect(each, m.Field), is_counted=True) for each in measures
            ]  # "how many beds and cots"
        figures = [each for each in measures if isinstance(each, m.Figure)]
        counts = [m.Figure(m.COUNT)] * (
            self.says("count") and not any(each.stat.function.startswith("count") for each in figures)
        )
        if (
            counts
            and len(measures) == 1
            and isinstance(measures[0], m.Field)
            and m.is_numeric(measures[0])
            and not self.said & {"and", "comma"}
        ):
            counts, measures = [], [replace(measures[0], is_counted=True)]  # "how many Ash residents"
        is_ranked = self.rank and self.rank.measure and not self.rank.is_vague  # "the most units in total"
        stats = [
            each for each in self.stats if each != m.SUM or not (is_ranked or counts or any(map(m.is_count, figures)))
        ]
        if stats and figures and m.is_count(figures[0]):
            return [m.Figure(stat, figures[0]) for stat in stats] + [each for each in measures if each != figures[0]]
        if figures:
            return [*dict.fromkeys([*counts, *(replace(figures[0], stat=stat) for stat in stats), *measures])]
        found = [_figure(stat, each) for stat in stats for each in measures if m.is_numeric(each) or len(measures) == 1]
        rest = [each for each in measures if not (found and (m.is_numeric(each) or len(measures) == 1))]
        return [*counts, *rest, *(found or [m.Figure(stat) for stat in stats])]

    def _in_percent(self, measure: m.Measure) -> m.Measure:
        return replace(measure, in_percent=True) if isinstance(measure, m.Change) and self.says("percent") else measure


def _is_a_tally(measure: m.Measure) -> bool:
    return (
        isinstance(measure, m.Field)
        and measure.links[0].column.type == "integer"
        and not is_key(measure.links[0].column)
    )


def _figure(stat: m.Stat, measure: m.Measure) -> m.Figure:
    return m.Figure(stat, measure.measure, measure.things) if isinstance(measure, m.Of) else m.Figure(stat, measure)


def merged_rank(old: m.Rank | None, new: m.Rank) -> m.Rank:
    """One ranking that is said in pieces, which have to agree: "top 3", "by beds", "biggest first"."""
    if old is None:
        return new
    require(
        not (old.measure and new.measure) or old.is_vague or new.is_vague or new.measure in (old.measure, m.Distance())
    )
    is_open = None in (old.descending, new.descending) or old.sorts
    require(is_open or (old.descending == new.descending and (new.sorts or old.is_vague)))
    sure = new if new.measure and (old.measure is None or (old.is_vague and not new.is_vague)) else old
    descending = new.descending if old.descending is None else old.descending
    descending = new.descending if new.count and old.sorts else descending
    sorts = old.sorts and (new.sorts or new.descending is None)
    found = replace(sure, descending=descending, count=old.count or new.count, quality=old.quality or new.quality)
    return replace(found, skip=old.skip, sorts=sorts, is_ranking=old.is_ranking, then=old.then + new.then)
