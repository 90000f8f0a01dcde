"""Turns a checked expression into a sqlglot tree."""

from collections.abc import Callable, Sequence
from functools import cache, reduce

import sqlglot
from sqlglot import exp

from mapchat.engine.vectors import Face, face_of
from mapchat.geo.text import fold
from mapchat.geo.values import LIST_SEPARATORS, NO_TEXTS, YES_TEXTS
from mapchat.plan import nodes as n
from mapchat.plan.functions import COMPARISONS, FUNCTIONS, Function
from mapchat.plan.literals import as_number, as_span, as_text
from mapchat.plan.schema import LARGEST_EXACT, Type
from mapchat.plan.units import UNITS

_FLIPPED = {">": "<", "<": ">", ">=": "<=", "<=": ">="}
_SQL_TYPES = {"number": "double", "boolean": "boolean", "present": "boolean"}
_LAST_SECOND = 86_399
_CYCLES = ("hour", "weekday", "month_name")


@cache
def _parsed(template: str, dialect: str) -> exp.Expr:
    return sqlglot.parse_one(template, read=dialect)


def filled(template: str, *arguments: exp.Expr, dialect: str = "duckdb") -> exp.Expr:
    """One of our own templates, with the arguments in the place of `a`, `b` and `c`."""
    by_name = {
        name: exp.paren(value, copy=False) if isinstance(value, exp.Binary | exp.Unary | exp.Predicate) else value
        for name, value in zip("abc", arguments, strict=False)
    }
    tree = exp.paren(_parsed(template, dialect))
    for column in list(tree.find_all(exp.Column)):
        if (value := by_name.get(column.name)) is not None:
            column.replace(value.copy() if value.parent else value)
    found: exp.Expr = tree.this.pop()
    return found


def ordinal(value: exp.Expr, kind: Type) -> exp.Expr:
    """Numbers the values of a period in time order."""
    return filled(FUNCTIONS[kind.period].ordinal, value)


class Compiler:
    """`column` stands in for a node that the engine evaluates apart, and `is_apart` says which those are."""

    def __init__(
        self,
        column: Callable[[n.Expression, Face], exp.Expr],
        parameter: Callable[[object, str], exp.Expr],
        is_apart: Callable[[n.Expression], bool],
    ) -> None:
        self._column, self._parameter, self._is_apart = column, parameter, is_apart

    def compile(self, node: n.Expression, face: Face) -> exp.Expr:
        if isinstance(node, n.Literal | n.Quantity):
            return self._parameter(_constant(node, face), _SQL_TYPES.get(face, "text"))
        if not isinstance(node, n.Call) or self._is_apart(node) or face != face_of(node.type):
            return self._column(node, face)
        if node.type.base == "date":  # as a column, one that is off the calendar is null
            return self._column(node, face)
        return self.call(node)

    def call(self, call: n.Call) -> exp.Expr:
        if call.function in COMPARISONS:
            # A comparison can use a side several times, so one within it is a column, or the SQL would keep doubling.
            within = type(self)(
                self._column, self._parameter, lambda node: _is_comparison(node) or self._is_apart(node)
            )
            return within._comparison(call.function, call.arguments)
        if call.function == "is null":
            return exp.not_(self.compile(call.arguments[0], "present"), copy=False)
        function = FUNCTIONS[call.function]
        kinds = [*function.parameters.values()]
        kinds += kinds[-1:] * (len(call.arguments) - len(kinds))
        faces: dict[str, Face] = {"any": face_of(call.type), "text": "text", "key": "key", "boolean": "boolean"}
        arguments = [
            self.compile(node, faces.get(kind, "number")) for node, kind in zip(call.arguments, kinds, strict=True)
        ]
        return self.applied(function, arguments)

    def applied(self, function: Function, arguments: list[exp.Expr]) -> exp.Expr:
        return _folded(function.sql, arguments) if function.repeats else filled(function.sql, *arguments)

    def _comparison(self, operator: str, sides: Sequence[n.Expression]) -> exp.Expr:
        lead, *others = sides
        if operator not in ("between", "in") and _looseness(lead) > _looseness(others[0]):
            lead, others, operator = others[0], [lead], _FLIPPED.get(operator, operator)
        if operator in ("=", "!=", "in"):
            equal = self._equality(lead, others)
            return exp.not_(equal, copy=False) if operator == "!=" else equal
        if operator != "between":
            return filled(
                FUNCTIONS[operator].sql, self._ordered(lead), self._ordered(others[0], last=operator in (">", "<="))
            )
        if lead.type.period in _CYCLES:  # from 22 to 4 runs through midnight
            ends = (self._ordered(side) for side in sides)
            return filled("case when b <= c then a between b and c else a >= b or a <= c end", *ends)
        return self._between(lead, *(reversed(others) if _is_backwards(*others) else others))

    def _between(self, value: n.Expression, low: n.Expression, high: n.Expression) -> exp.Expr:
        return filled("a between b and c", self._ordered(value), self._ordered(low), self._ordered(high, last=True))

    def _ordered(self, node: n.Expression, *, last: bool = False) -> exp.Expr:
        """As a number. With `last`, a year, month or day stands for its last second."""
        if node.type.base == "text":
            return ordinal(self.compile(node, "text"), node.type)
        if last and isinstance(node, n.Literal) and node.type.base == "date" and (span := as_span(node.value)):
            return self._parameter(span[1], "double")
        if _is_a_day(node):
            return filled(f"a + {_LAST_SECOND * last}", self._column(node, "number"))
        value = self.compile(node, "number")
        # After an overflow it can be NaN, which DuckDB holds to be above every number.
        return filled("nullif(a, cast('NaN' as double))", value) if isinstance(node, n.Call) else value

    def _equality(self, lead: n.Expression, options: list[n.Expression]) -> exp.Expr:
        """Text ignores case and accents, and a cell that lists items equals each of them."""
        field = lead.field if isinstance(lead, n.Name) else None
        is_mixed = bool(field and field.is_stored_as_text and lead.type.base == "number")  # "4,5,6" among numbers
        literals = [each for each in options if isinstance(each, n.Literal) and lead.type.base != "date"]
        is_exact = bool(field and field.stored and all(column.type != "number" for column in field.stored))

        def is_text(literal: n.Literal) -> bool:
            return "text" in (lead.type.base, literal.type.base) or (is_exact and _is_long_identifier(literal))

        texts = [each for each in literals if is_mixed or is_text(each)]
        figures = [each for each in literals if not is_text(each)]
        tests = [self._equal(lead, each) for each in options if not any(each is literal for literal in literals)]
        if figures:
            face = face_of(lead.type)
            among = exp.In(
                this=exp.paren(self.compile(lead, face), copy=False),
                expressions=[self.compile(each, face) for each in figures],
            )
            tests.append(filled("coalesce(a, false)", among) if is_mixed else among)
        if texts:
            keys = [_key(each.value, lead.type) for each in texts]
            tests.append(
                exp.In(this=self.compile(lead, "key"), expressions=[self._parameter(key, "text") for key in keys])
            )
            if field and field.has_lists:
                listed = self.lists_any(self.compile(lead, "key"), self._parameter(keys, "text[]"))
                if is_mixed:  # 1,200 is one number
                    listed = filled("a and b is null", listed, self.compile(lead, "number"))
                tests.append(listed)
        return _folded("a or b", tests)

    def lists_any(self, cell: exp.Expr, items: exp.Expr) -> exp.Expr:
        return filled(f"list_has_any(regexp_split_to_array(a, ' ?{LIST_SEPARATORS} ?'), b)", cell, items)

    def _equal(self, lead: n.Expression, other: n.Expression) -> exp.Expr:
        if lead.type.base == "date":
            return (
                self._between(lead, other, other)
                if _looseness(other)
                else filled("a = b", self._ordered(lead), self._ordered(other))
            )
        face: Face = "key" if "text" in (lead.type.base, other.type.base) else face_of(lead.type)
        return filled("a = b", self.compile(lead, face), self.compile(other, face))


def _folded(template: str, arguments: list[exp.Expr]) -> exp.Expr:
    """An associative template of two, over many. The tree is balanced, so a long list makes no deep one."""
    if len(arguments) <= 2:
        return reduce(lambda left, right: filled(template, left, right), arguments)
    middle = len(arguments) // 2
    return filled(template, _folded(template, arguments[:middle]), _folded(template, arguments[middle:]))


def _is_comparison(node: n.Expression) -> bool:
    return isinstance(node, n.Call) and node.function in COMPARISONS


def _is_long_identifier(literal: n.Literal) -> bool:
    digits = as_text(literal.value)
    return digits.isdecimal() and float(digits) >= LARGEST_EXACT


def _looseness(node: n.Expression) -> int:
    """The side of a comparison that stands for a span of time, or is a literal, goes on the right."""
    return 2 if isinstance(node, n.Literal) else int(_is_a_day(node))


def _is_a_day(node: n.Expression) -> bool:
    return node.type.period == "day" and not isinstance(node, n.Literal)


def _is_backwards(low: n.Expression, high: n.Expression) -> bool:
    """Whether the ends of a range are constants, and the first lies wholly above the second."""
    first, last = (_extent(end) for end in (low, high))
    return bool(first and last and first[0] > last[1])  # type: ignore[operator]


def _extent(node: n.Expression) -> tuple[float, float] | tuple[str, str] | None:
    """The least and the most that a constant stands for. A quarter or a month sorts as it is written."""
    if isinstance(node, n.Literal) and node.type.base != "number":
        return as_span(node.value) if node.type.base == "date" else (as_text(node.value), as_text(node.value))
    number = _constant(node, "number")
    return (number, number) if isinstance(number, float) else None


def _key(value: object, beside: Type) -> str:
    key = fold(as_text(value))
    if beside.base == "boolean":
        return "true" if key in YES_TEXTS else "false" if key in NO_TEXTS else key
    return key


def _constant(node: n.Expression, face: Face) -> object:
    value = node.amount * UNITS[node.unit].size if isinstance(node, n.Quantity) else getattr(node, "value", None)
    if face == "present":
        return value is not None
    if value is None or face == "boolean":
        return value
    if face != "number":
        return as_text(value) if face == "text" else fold(as_text(value))
    return span[0] if node.type.base == "date" and (span := as_span(value)) else as_number(value)
