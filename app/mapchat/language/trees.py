"""Builds and rewrites pieces of plan."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call

N = TypeVar("N", bound=n.Node)
VIEW = n.Origin("view")


def call(function: str, *arguments: n.Expression, where: n.Expression | None = None) -> n.Call:
    return n.Call(function, arguments, where)


SIZES = (call("area"), call("length"))


def is_total_size(figure: n.Expression) -> bool:
    total = is_call(figure, "sum")
    return total is not None and total.arguments[0] in SIZES


def number(amount: float) -> n.Literal:
    return n.Literal(int(amount) if amount == int(amount) and abs(amount) < 1e15 else amount)


def joined(operator: str, parts: Iterable[n.Expression]) -> n.Expression:
    """With "and" or "or", flat, and without repeats."""
    flat = [
        each
        for part in parts
        for each in (part.arguments if isinstance(part, n.Call) and part.function == operator else (part,))
    ]
    first, *rest = dict.fromkeys(flat)
    return call(operator, first, *rest) if rest else first


def negated(condition: n.Expression) -> n.Expression:
    if found := is_call(condition, "not"):
        return found.arguments[0]
    if found := is_call(condition, "=", "!="):
        return dataclasses.replace(found, function="=" if found.function == "!=" else "!=")
    return call("not", condition)


def one_of(subject: n.Expression, values: Iterable[n.Expression]) -> n.Call:
    first, *rest = dict.fromkeys(values)
    return call("in" if rest else "=", subject, first, *rest)


def equated(condition: n.Expression) -> tuple[n.Expression, tuple[n.Expression, ...]] | None:
    """The two sides of `x = a` or `x in (a, b)`, where those are literals."""
    found = is_call(condition, "=", "in")
    if found and all(isinstance(each, n.Literal) for each in found.arguments[1:]):
        return found.arguments[0], found.arguments[1:]
    return None


def rewritten(node: N, change: Callable[[n.Node], n.Node | None]) -> N:
    """With each part for which `change` returns something replaced by that. A replacement is not looked into."""
    if (new := change(node)) is not None:
        return new  # type: ignore[return-value]
    changes: dict[str, Any] = {}
    for part in dataclasses.fields(node):
        value = getattr(node, part.name) if part.compare else None
        if isinstance(value, n.Node):
            changes[part.name] = rewritten(value, change)
        elif isinstance(value, tuple) and any(isinstance(each, n.Node) for each in value):
            changes[part.name] = tuple(rewritten(each, change) for each in value)
    return dataclasses.replace(node, **changes) if changes else node


def replaced(node: N, old: n.Node, new: n.Node) -> N:
    """With every part that equals `old` replaced."""
    return rewritten(node, lambda part: new if part == old else None)


def fields_in(node: n.Node) -> set[str]:
    """The names that it reads of its own table."""
    return {part.name for part in n.walk(node, into_tables=False, into_related=False) if isinstance(part, n.Name)}


def tables_in(node: n.Node) -> list[n.Pipeline]:
    """The other tables that it refers to directly."""
    return [part for part in n.walk(node, into_tables=False) if isinstance(part, n.Pipeline) and part is not node]


def only_where(statistic: n.Expression, condition: n.Expression | None) -> n.Expression:
    return dataclasses.replace(statistic, where=condition) if isinstance(statistic, n.Call) else statistic


def taken_per(step: n.Step, keys: tuple[n.Expression, ...]) -> n.Step:
    return dataclasses.replace(step, per=keys) if isinstance(step, n.Take) else step
