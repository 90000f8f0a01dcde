"""Builds and rewrites pieces of plan.

Until a plan is written out, its expressions may also hold `Through`, and calls of these:
`each` and `versus` (conditions that were listed), `change(earlier, later)`, `share_of(amount where part)`, and
`inverse(x)` (as an age is of "newest").
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS, is_call, related_of
from mapchat.plan.rewriting import rewritten

N = TypeVar("N", bound=n.Node)
VIEW = n.Origin("view")


@dataclasses.dataclass(frozen=True)
class Through(n.Expression):
    """A value of the one row of another table that the step finds for each row. With no value, that row's name."""

    step: n.Join | n.Locate | n.Nearest
    value: n.Expression | None = None

    @property
    def table(self) -> n.Pipeline:
        return self.step.related.table if isinstance(self.step, n.Join) else self.step.table


def call(function: str, *arguments: n.Expression, where: n.Expression | None = None) -> n.Call:
    return n.Call(function, arguments, where)


COUNT, SIZES = call("count"), (call("area"), call("length"))
RATIOS = ("/", "*", "-", "percent", "change", "percent_change", "inverse")


def number(amount: float) -> n.Literal:
    return n.Literal(int(amount) if amount == int(amount) and abs(amount) < 1e15 else float(amount))


def joined(operator: str, parts: Iterable[n.Expression]) -> n.Expression:
    """Flat, and without repeats. With "or", the values of one field are gathered."""
    flat = [each for part in parts for each in getattr(is_call(part, operator), "arguments", (part,))]
    first, *rest = dict.fromkeys(flat)
    sides = [side for each in flat if (side := equated(each))]
    if operator == "or" and len(sides) == len(flat) and len({subject for subject, _ in sides}) == 1:
        return one_of(sides[0][0], (value for _, values in sides for value in values))
    return call(operator, first, *rest) if rest else first


def negated(condition: n.Expression) -> n.Expression:
    if found := is_call(condition, "=", "!="):
        return replace(found, function="=" if found.function == "!=" else "!=")
    return found.arguments[0] if (found := is_call(condition, "not")) else call("not", condition)


def positive(condition: n.Expression) -> n.Expression:
    return negated(condition) if is_call(condition, "not", "!=") else condition


def one_of(subject: n.Expression, values: Iterable[n.Expression]) -> n.Call:
    first, *rest = dict.fromkeys(values)
    return call("in" if rest else "=", subject, first, *rest)


def equated(condition: n.Node) -> tuple[n.Expression, tuple[n.Expression, ...]] | None:
    """The two sides of `x = a` or `x in (a, b)`, where those are literals."""
    found = is_call(condition, "=", "in")
    is_plain = found and all(isinstance(each, n.Literal) for each in found.arguments[1:])
    return (found.arguments[0], found.arguments[1:]) if found and is_plain else None


def relation_in(condition: n.Node, *kinds: str) -> n.Related | None:
    """The related rows of `any(…)`."""
    found = related_of(is_call(condition, "any"))
    return found if found and (not kinds or found.kind in kinds) else None


def are_same_rows(a: n.Related, b: n.Related) -> bool:
    """Whether they relate the same layer in the same way, whatever conditions each puts on it."""
    return (a.table.source, a.kind, a.distance, a.keys) == (b.table.source, b.kind, b.distance, b.keys)


def conditions_of(steps: Iterable[n.Step]) -> list[n.Expression]:
    return [step.condition for step in steps if isinstance(step, n.Filter)]


def replaced(node: N, old: n.Node, new: n.Node) -> N:
    return rewritten(node, lambda part: new if part == old else None)


def _is_foreign(node: n.Node) -> bool:
    return isinstance(node, n.Pipeline | Through) or related_of(node) is not None


def own_parts(node: n.Node) -> Iterator[n.Node]:
    """Its parts, without looking into those that are about another table."""
    yield node
    for child in () if _is_foreign(node) else n.children(node):
        yield from own_parts(child)


def with_own_parts(node: N, change: Callable[[n.Node], n.Node | None]) -> N:
    return rewritten(node, lambda part: change(part) or (part if _is_foreign(part) else None))


def fields_in(node: n.Node) -> set[str]:
    return {part.name for part in own_parts(node) if isinstance(part, n.Name)}


def tables_in(node: n.Node) -> list[n.Pipeline]:
    """The other tables that it refers to directly."""
    return [part for part in n.walk(node, into_tables=False) if isinstance(part, n.Pipeline) and part is not node]


def all_tables(node: n.Node) -> list[n.Pipeline]:
    return list(dict.fromkeys(part for part in n.walk(node) if isinstance(part, n.Pipeline)))


def statistic(node: object) -> n.Call | None:
    """The node, if it is a statistic of its own table's rows or of related ones."""
    name = node.function if isinstance(node, n.Call) else "any"
    is_one = name == "share_of" or (name != "any" and name in FUNCTIONS and FUNCTIONS[name].role == "statistic")
    return node if is_one and isinstance(node, n.Call) else None


def is_figure(node: n.Node) -> bool:
    """Whether it has one value for many rows. A comparison is as its left side."""
    if found := is_call(node, "<", "<=", ">", ">=", "=", "!=", "between"):
        return is_figure(found.arguments[0])
    return not _is_foreign(node) and (statistic(node) is not None or any(map(is_figure, n.children(node))))


def total(value: n.Expression) -> n.Expression:
    """A value of each row, as one of all the rows. A rate is the ratio of the totals."""
    if found := is_call(value, *RATIOS):
        return call(found.function, *map(total, found.arguments))
    return value if is_figure(value) or isinstance(value, n.Literal | n.Quantity) else call("sum", value)


def restricted(figure: n.Expression, condition: n.Expression) -> n.Expression:
    """With each of its own statistics taken only where the condition holds."""

    def change(part: n.Node) -> n.Node | None:
        found = None if related_of(part) else statistic(part)
        return found and replace(found, where=joined("and", filter(None, [found.where, condition])))

    return with_own_parts(figure, change)


def sides_of(node: N, *words: str) -> list[N]:
    """One copy for each of the conditions that it lists with such a word."""
    listing = next((found for part in n.walk(node) if (found := is_call(part, *words))), None)
    return [replaced(node, listing, each) for each in listing.arguments] if listing else [node]


def unlisted(node: N) -> N:
    """Conditions that were listed take either."""
    return rewritten(
        node, lambda it: (found := is_call(it, "each", "versus")) and joined("or", map(unlisted, found.arguments))
    )
