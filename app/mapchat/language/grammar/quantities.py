"""Numbers, amounts with units, and limits on them."""

from dataclasses import replace

from mapchat.language import meaning as m
from mapchat.language.grammar.rules import rule
from mapchat.plan.units import UNITS


@rule("Number <- number")
def digits(amount: float) -> m.Number:
    return m.Number(amount)


@rule("Number <- Number scale")
def scaled(amount: m.Number, scale: float) -> m.Number | None:
    return None if amount.unit or amount.plain_unit else m.Number(amount.amount * scale)


@rule("Number <- -article scale")
def a_thousand(scale: float) -> m.Number:
    return m.Number(scale)


@rule("Number <- Number unit")
def with_unit(amount: m.Number, unit: str) -> m.Number | None:
    return None if amount.unit or amount.plain_unit else replace(amount, unit=unit)


@rule("Number <- -article unit", "rule.loose")
def a_mile(unit: str) -> m.Number:
    return m.Number(1, unit)


@rule("Number <- Number plain_unit")
def with_plain_unit(amount: m.Number, unit: tuple[str, frozenset[str], str]) -> m.Number | None:
    return None if amount.unit or amount.plain_unit else replace(amount, plain_unit=unit)


@rule("Limit <- cmp Number|Moment")
def compared(operator: str, operand: m.Number | m.Moment) -> m.Limit:
    return m.Limit(operator, (operand,))


@rule("Limit <- Number|Moment or_more")
def or_more(operand: m.Number | m.Moment, operator: str) -> m.Limit:
    return m.Limit(operator, (operand,))


@rule("Limit <- Number or_more unit")
def or_more_miles(amount: m.Number, operator: str, unit: str) -> m.Limit:
    return m.Limit(operator, (replace(amount, unit=unit),))


@rule("Limit <- -between Number -and|to Number")
@rule("Limit <- -from? Number -to Number")
def between(low: m.Number, high: m.Number) -> m.Limit | None:
    """The first end shares the second's unit."""
    if low.amount >= high.amount and low.unit in ("", high.unit):
        return None
    return m.Limit("between", (low if low.unit else replace(high, amount=low.amount), high))


@rule("Limit <- cmp Stat|Figure|Measure|Of")
@rule("Limit <- cmp -pronoun Measure")
def compared_with_a_figure(operator: str, operand: m.Stat | m.Measure) -> m.Limit | None:
    return m.Limit(operator, (operand,)) if operator != "=" and operand != m.Stat("sum") else None


@rule("Limit <- cmp? Times Stat|Figure|Measure")
def times_as_much(operator: str | None, times: float, operand: m.Stat | m.Measure) -> m.Limit:
    return m.Limit(operator or ">=", (operand,), times)


@rule("Times <- Number -times -pronoun?")
def times(amount: m.Number) -> float | None:
    return None if amount.unit else amount.amount


@rule("Times <- times_word -pronoun?")
def twice(amount: str) -> float:
    return float(amount)


def is_length(limit: m.Limit) -> bool:
    return all(isinstance(each, m.Number) and each.unit and UNITS[each.unit].base == "m" for each in limit.operands)


@rule("Span <- -within Number -radius?")
@rule("Span <- -within -radius -of Number")
def within(amount: m.Number) -> m.Limit | None:
    return span(m.Limit("<=", (amount,)))


@rule("Span <- farther Number")
def farther(operator: str, amount: m.Number) -> m.Limit | None:
    return span(m.Limit(operator, (amount,)))


@rule("Span <- Limit -away?")
def span(limit: m.Limit) -> m.Limit | None:
    """A limit on a distance."""
    return limit if is_length(limit) else None


@rule("Span <- Number -radius|away?", "rule.loose")
def bare_distance(amount: m.Number) -> m.Limit | None:
    return span(m.Limit("", (amount,)))


@rule("Unit <- -in unit")
def in_unit(unit: str) -> str:
    return unit
