"""A clause in the one form that reports are made from: a subject, and what is asked of it."""

from dataclasses import dataclass, replace

from mapchat.language import meaning as m
from mapchat.language.clause import Clause


@dataclass(frozen=True)
class Request:
    clause: Clause
    subject: m.Things | None
    others: tuple[m.Things, ...] = ()  # further sets that were named
    conditions: tuple[m.Condition, ...] = ()
    figures: tuple[m.Figure, ...] = ()
    columns: tuple[m.Measure, ...] = ()
    groupings: tuple[m.Measure | m.Things, ...] = ()
    rank: m.Rank | None = None
    is_for_each: bool = False

    def says(self, *marks: str) -> bool:
        return not self.clause.marks.isdisjoint(marks)


def request_of(clause: Clause) -> Request | None:
    """None if its parts do not make a question."""
    ranks, measures = [*clause.ranks], [*clause.measures]
    if clause.amounts or clause.replaced or len(clause.shares) > 1 or len(clause.groupings) > 3:
        return None
    for rate in clause.rates:  # "per 10,000 residents", apart from what it divides
        if len(measures) != 1 or isinstance(measures[0], m.Formula):
            return None
        measures = [replace(rate, left=measures[0])]
    rates = [each.measure if isinstance(each, m.Of) else each for each in measures]
    areas = [each.right if isinstance(each, m.Formula) and isinstance(each.right, m.Shape) else None for each in rates]
    if (
        len(areas) == 2 and areas[0] and areas[1] and areas[1].unit and not areas[0].unit
    ):  # "density, in people per acre"
        measures = [replace(measures[0], measure=measures[1]) if isinstance(measures[0], m.Of) else measures[1]]
    if "percent" in clause.marks:
        measures = [replace(each, in_percent=True) if isinstance(each, m.Change) else each for each in measures]
        ranks = [
            replace(each, measure=replace(each.measure, in_percent=True))
            if isinstance(each.measure, m.Change)
            else each
            for each in ranks
        ]
    rank: m.Rank | None = None
    for each in (*ranks, *clause.orders, *(m.Rank(key, None) for key in clause.keys)):
        if (rank := merged_rank(rank, each)) is None:
            return None
    if rank and rank.measure and not rank.is_vague:  # "the most units in total"
        clause = replace(clause, stats=[each for each in clause.stats if each.function != "sum"])
    figures = _figures(clause, measures)
    if figures is None:
        return None
    columns = () if clause.stats and not any(isinstance(each, m.Figure) for each in measures) else measures
    return Request(
        clause,
        next(iter(clause.sets), None),
        tuple(clause.sets[1:]),
        tuple(clause.conditions),
        tuple(figures),
        tuple(each for each in columns if not isinstance(each, m.Figure)),
        tuple(clause.groupings),
        rank,
    )


def merged_rank(old: m.Rank | None, new: m.Rank) -> m.Rank | None:
    """One ranking that is said in pieces: "top 3", "by beds", "biggest first". None if they disagree."""
    if old is None:
        return new
    if (
        old.measure
        and new.measure
        and not (old.is_vague or new.is_vague or old.measure == new.measure or new.measure == m.Distance())
    ):
        return None
    if not (old.sorts or new.sorts or new.descending is None or old.descending is None or old.is_vague):
        return None
    sure = new if new.measure and (old.measure is None or (old.is_vague and not new.is_vague)) else old
    if None not in (old.descending, new.descending) and old.descending != new.descending and not old.sorts:
        return None
    descending = new.descending if old.descending is None else old.descending
    is_key = new.descending is None and not new.sorts
    return replace(
        old,
        measure=sure.measure,
        is_vague=sure.is_vague,
        descending=descending,
        count=old.count or new.count,
        sorts=old.sorts and (new.sorts or is_key),
    )


def _figures(clause: Clause, measures: list[m.Measure]) -> list[m.Figure] | None:
    """A statistic that stands alone goes with each measure: "the least and the mean height"."""
    given = [each for each in measures if isinstance(each, m.Figure)]
    plain = [each for each in measures if not isinstance(each, m.Figure)]
    figures = [m.Figure(m.COUNT)] * ("count" in clause.marks and not any(each.stat == m.COUNT for each in given))
    for stat in clause.stats:
        if not given:
            things = [
                m.Figure(stat, each.measure, each.things) if isinstance(each, m.Of) else m.Figure(stat, each)
                for each in plain
            ]
            figures += things or [m.Figure(m.COUNT if stat.function == "sum" else stat)] * (
                not figures or stat.function != "sum"
            )
        elif given[0].stat == m.COUNT and stat.function != "sum":
            return [replace(given[0], stat=stat)] if len(given) == len(clause.stats) == 1 and not plain else None
        elif given[0].stat != m.COUNT and all(each.stat != stat for each in given):
            figures.append(replace(given[0], stat=stat))
    return list(dict.fromkeys([*figures, *given]))
