"""Numbers, amounts with units, and limits on them."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding.limits import REVERSED
from mapchat.language.field_units import name_of
from mapchat.language.grammar.rules import rule, simple
from mapchat.language.linking.tokens import scaled
from mapchat.plan.units import UNITS

simple("Number <- number", m.Number)
simple("Number <- said", lambda parts: m.Number(*parts))
simple("Number <- -article scale", m.Number)
simple(
    "Number <- Number scale", lambda amount, scale: m.Number(scaled(amount.amount, scale)) if amount.is_bare else None
)
simple("Number <- Number unit", lambda amount, unit: replace(amount, unit=unit) if amount.is_bare else None)
simple("Number <- Number plain_unit", lambda amount, unit: replace(amount, plain_unit=unit) if amount.is_bare else None)
simple("Number <- -article plain_unit", lambda unit: m.Number(1, plain_unit=unit), "rule.rare")
simple("Number <- -article unit", lambda unit: m.Number(1, unit), "rule.loose")
simple("Number <- Number -and_half", lambda it: replace(it, amount=it.amount + 0.5) if it.amount % 1 == 0 else None)
simple("Turn <- cmp", lambda operator: operator if operator != "=" else None, "rule.rare")  # "no, above"
simple("Turn <- in|outside", lambda word: word, "rule.rare")
simple("Unit <- -in|comma unit")
simple("Unit <- -in plain_unit", lambda unit: name_of(unit) if unit.size else None)

simple("Limit <- cmp Number|Moment", lambda operator, operand: m.Limit(operator, (operand,)))
simple("Limit <- Number|Moment or_more", lambda operand, operator: m.Limit(operator, (operand,)))
simple("Limit <- Number or_more unit", lambda amount, operator, unit: m.Limit(operator, (replace(amount, unit=unit),)))
simple("Limit <- cmp? Times Stat|Figure|Measure", lambda operator, times, of: m.Limit(operator or ">=", (of,), times))
simple("Limit <- cmp Times", lambda operator, times: m.Limit(operator, (m.Number(times),)), "rule.loose")
simple("Limit <- -from Number|Moment -stranded", lambda start: m.Limit(">=", (start,)))  # "from 2023 on"
simple("Limit <- cmp -each Number", lambda way, gap: _as_often_as(way, gap))
simple("Limit <- -each Number or_more", lambda gap, way: _as_often_as(way, gap))
simple("Limit <- -none", lambda: m.Limit("=", (m.Number(0),)))
simple("Times <- Number -times -pronoun?", lambda amount: amount.amount if amount.is_bare else None)
simple("Times <- times_word -pronoun?", float)


def _as_often_as(operator: str, gap: m.Number) -> m.Limit | None:
    """ "At least every 15 minutes" is a gap of 15 at most."""
    is_a_gap = gap.plain_unit and gap.plain_unit.measures == "time" and operator in REVERSED
    return m.Limit(REVERSED[operator], (gap,)) if is_a_gap else None


@rule("Limit <- Number or_older")
def or_older(amount: m.Number, operator: str) -> m.Limit:
    """More of an age, but less of a year."""
    return m.Limit(REVERSED[operator] if amount.could_be_a_year else operator, (amount,))


@rule("Limit <- -from? Number -to Number scale", "link.joined")
@rule("Limit <- -between Number -and|to Number scale", "link.joined")
def between_thousands(low: m.Number, high: m.Number, scale: float) -> m.Limit | None:
    return between(*(replace(each, amount=each.amount * scale) for each in (low, high)))


@rule("Limit <- -between Number -and|to Number")
@rule("Limit <- -from? Number -to Number")
def between(low: m.Number, high: m.Number) -> m.Limit | None:
    """The first end shares the second's unit."""
    low = replace(high, amount=low.amount) if low.is_bare else low
    return (
        None
        if low.amount >= high.amount and replace(low, amount=high.amount) == high
        else m.Limit("between", (low, high))
    )


simple("Cond <- Cond -comma? -inclusive", lambda test: test if _is_a_range(test) else None)


def _is_a_range(test: m.Condition) -> bool:
    return isinstance(test, m.Compare) and test.limit.operator in ("between", ">=", "<=")


@rule("Limit <- cmp Stat|Figure|Measure|Of")
@rule("Limit <- cmp -pronoun Measure")
@rule("Limit <- cmp Average")
def compared_with_a_figure(operator: str, operand: m.Stat | m.Measure) -> m.Limit | None:
    return m.Limit(operator, (operand,)) if operator != "=" and operand != m.SUM else None


@rule("Span <- Limit -away?")
def span(limit: m.Limit) -> m.Limit | None:
    """A limit on a distance, or on the time of a trip."""
    units = [UNITS.get(getattr(each, "unit", "")) for each in limit.operands if isinstance(each, m.Number)]
    return limit if units and all(unit and unit.base in ("m", "s") for unit in units) else None


simple("Span <- -within Number -radius?", lambda amount: span(m.Limit("<=", (amount,))))
simple("Span <- -within -radius -of Number", lambda amount: span(m.Limit("<=", (amount,))))
simple("Span <- -outside Number -radius?", lambda amount: span(m.Limit(">", (amount,))))
simple("Span <- farther Number", lambda operator, amount: span(m.Limit(operator, (amount,))))
simple("Span <- Number -radius|away?", lambda amount: span(m.Limit("", (amount,))), "rule.loose")
simple("Reach <- -in Number", lambda amount: span(m.Limit("<=", (amount,))))
simple("Reach <- -in? Span")


# A Step changes the last question's amount: it is added, or is a factor, or moves on down a ranking.
simple("Step <- step Number", lambda way, amount: _step(amount, way))
simple("Step <- step Lapse", lambda way, lapse: _years(lapse, way))
simple("Step <- Number onward", lambda amount, way: _step(amount, way))
simple("Step <- Lapse onward", lambda lapse, way: _years(lapse, way))
simple("Step <- factor -clause_word?", lambda factor: m.Limit("*", (m.Number(float(factor)),)))
simple(
    "Step <- -next Number -ones?", lambda count: m.Limit("next", (count,)) if count.is_whole else None, "link.joined"
)
simple("Step <- -next -superlative|nearest? -ones?", lambda: m.Limit("next", (m.Number(1),)))


def _step(amount: m.Number, way: str) -> m.Limit:
    return m.Limit("+", (replace(amount, amount=amount.amount * (1 if way == "+" else -1)),))


def _years(lapse: tuple[float, str], way: str) -> m.Limit | None:
    return replace(_step(m.Number(lapse[0]), way), operator="years") if lapse[1] == "year" else None


simple("Turn <- -other_places", lambda: "elsewhere")
simple("Turn <- -in -other Noun", lambda things: "elsewhere" if things.kind == Kind.POLYGON else None, "link.joined")
