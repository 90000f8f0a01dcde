"""Checks that values suit the function that takes them, and each other."""

from dataclasses import replace

from mapchat.plan import nodes as n
from mapchat.plan.faults import fault, quoted
from mapchat.plan.functions import FUNCTIONS, Parameter
from mapchat.plan.literals import as_number, as_period, as_span, as_text
from mapchat.plan.printing import expression_text, name_text
from mapchat.plan.schema import DATE, NUMBER, TEXT, Type, common_type
from mapchat.plan.units import UNITS

_WANTED = {
    "number": "a number",
    "plain": "a plain number",
    "length": "a length, such as 500 m",
    "figure": "a number or a date",
    "date": "a date",
    "boolean": "a condition",
}
_EXAMPLES = {(1, 0): "500 m", (2, 0): "2 km2", (0, 1): "30 days"}


def quantity_type(quantity: n.Quantity) -> Type:
    metres, seconds = {"m": (1, 0), "m2": (2, 0), "s": (0, 1)}[UNITS[quantity.unit].base]
    return Type("number", metres, seconds)


def shown(node: n.Expression) -> str:
    return quoted(expression_text(node)) if not isinstance(node, n.Name) else node.name


def fitted(value: n.Expression, wanted: Parameter, user: str) -> n.Expression:
    """The checked value, with a literal read as the type wanted. `user` is the step or function, for a message."""
    found = value.type
    is_figure = isinstance(value, n.Call) and FUNCTIONS[value.function].role == "statistic"  # even of unknown values
    if wanted in ("any", "text", "key") or (found.base == "null" and not (is_figure and wanted == "boolean")):
        return value
    if (
        isinstance(value, n.Literal)
        and found.base != "boolean"
        and (wanted == "date" or (wanted == "figure" and found == TEXT and as_span(value.value)))
    ):
        return _as_date(value)
    fits = {
        "number": found.base == "number",
        "plain": found.base == "number" and not any(found.dimension),
        "length": found.base == "number" and found.dimension == (1, 0),
        "figure": found.base in ("number", "date"),
        "date": found.base == "date",
        "boolean": found.base == "boolean",
    }
    if fits[wanted]:
        return value
    if found.base == "text" and wanted != "boolean" and isinstance(value, n.Name):
        if reason := next(filter(None, (column.values.unread_dates for column in value.field.stored)), None):
            raise fault(value, reason)
        offer = f" It can be grouped by, or counted with count({name_text(value.name)})." * bool(value.line)
        raise fault(value, f"{value.name} holds text, not numbers or dates that can be compared or added up.{offer}")
    offer = f" Compare it with a value, as in {expression_text(value)[:60]} = …" * (wanted == "boolean")
    raise fault(value, f"{user} needs {_WANTED[wanted]}, and {shown(value)} is {found.description}.{offer}")


def comparable(call: n.Call, values: list[n.Expression]) -> list[n.Expression]:
    """The checked sides of a comparison, with each literal read as the type of what it is compared with."""
    lead = next((value for value in values if not isinstance(value, n.Literal)), values[0])
    is_equality = call.function in ("=", "!=", "in")
    if not is_equality and not lead.type.period:
        lead = fitted(lead, "figure", "a comparison")
    sides = [_beside(value, lead, is_equality) if isinstance(value, n.Literal) else value for value in values]
    for side in sides:
        if isinstance(side, n.Literal) and side.value is None:
            raise fault(call, "Nothing equals null. Write: x is null, or x is not null.")
        are_texts = (
            is_equality
            and "text" in (lead.type.base, side.type.base)
            and "date" not in (lead.type.base, side.type.base)
        )
        if not are_texts and common_type([lead.type, side.type]) is None:
            raise mismatch(call, lead, side)
        if not is_equality and side.type.base == "text" and side.type != lead.type:
            example = FUNCTIONS[lead.type.period].about if lead.type.period else "5"
            raise fault(
                call, f"{shown(lead)} and {shown(side)} have no order. Compare it with a value such as {example}."
            )
    return sides


def _beside(literal: n.Literal, lead: n.Expression, is_equality: bool) -> n.Expression:
    kind = lead.type
    if literal.value is None or isinstance(literal.value, bool):
        return literal
    if kind.base == "null" and not is_equality:  # a field of an empty selection, which could be of any type
        return replace(literal, type=kind)
    if kind.base == "date":
        return _as_date(literal)
    if kind.base == "text" and kind.period:
        if (period := as_period(literal.value, kind.period)) is None:
            raise fault(
                literal, f"{kind.period}() gives values such as {FUNCTIONS[kind.period].about}, never {shown(literal)}."
            )
        return replace(literal, value=period, type=kind)
    if kind.base != "number":
        return replace(literal, type=TEXT) if is_equality else literal
    if is_equality and isinstance(lead, n.Name) and lead.field.is_code(as_text(literal.value)):
        return replace(literal, type=TEXT)
    number = as_number(literal.value)
    is_code = isinstance(literal.value, str) and literal.value[:1] == "0" and literal.value[1:2].isdigit()
    stored_as_text = isinstance(lead, n.Name) and lead.field.is_stored_as_text
    if is_equality and (number is None or (is_code and stored_as_text)):
        return literal
    if number is None:
        raise fault(literal, f"{shown(literal)} is not a number. Write it in digits, as in 1500.")
    return replace(literal, type=kind if number == 0 else NUMBER)  # zero is zero in any unit


def _as_date(literal: n.Literal) -> n.Literal:
    if as_span(literal.value) is None:
        raise fault(literal, f"{shown(literal)} is not a date. Write it as 'YYYY', 'YYYY-MM' or 'YYYY-MM-DD'.")
    return replace(literal, type=DATE)


def mismatch(call: n.Call, first: n.Expression, second: n.Expression) -> Exception:
    """The error for two values whose types or units do not go together."""
    example = _EXAMPLES.get(first.type.dimension) or _EXAMPLES.get(second.type.dimension)
    if "date" in (first.type.base, second.type.base):
        offer = " Write a date as '2024-03-09' and a duration as 30 days; year(d) gives a number."
    elif example and NUMBER in (first.type, second.type):
        unit = example.split()[1]
        offer = f" Give a number its unit, as in {example}, or a field, as in FIELD * 1 {unit}."
    else:
        offer = (
            " Make both text with text(x)."
            if TEXT in (first.type, second.type)
            else " Both have to be of the same kind."
        )
    return fault(
        call,
        f"{shown(first)} is {first.type.description} and {shown(second)} is {second.type.description}, so "
        f"{quoted(call.function)} cannot take both.{offer}",
    )
