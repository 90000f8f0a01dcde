"""Words for a checked expression: a value, or a condition."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import date, timedelta
from functools import reduce

from mapchat.geo.shapes import Kind
from mapchat.plan import nodes as n
from mapchat.plan.functions import DIRECTIONS, FUNCTIONS, is_call, related_of
from mapchat.plan.literals import as_text
from mapchat.plan.schema import Schema
from mapchat.plan.travel import nearness_words, toward, trip_noun, trip_words
from mapchat.plan.units import UNITS, figure_text, number_text

_VALUES_NAMED = 5
_NEGATIONS = {
    "is at least": "is under",
    "is at most": "is over",
    "is not": "is",
    "is": "is not",
    "has no value": "has a value",
    "contains": "does not contain",
    "starts with": "does not start with",
    "ends with": "does not end with",
}
_FOR_DATES = {"is over": "is after", "is under": "is before", "is at least": "is from", "is at most": "is up to"}
_RELATIONS = {  # from the row's side: plain, negated
    "containing": ("in", "outside"),
    "wholly containing": ("wholly in", "not wholly in"),
    "inside": ("containing", "containing none of"),
    "wholly inside": ("wholly containing", "wholly containing none of"),
    "crossing": ("crossing", "not crossing"),
    "bordering": ("bordering", "not bordering"),
    "matching": ("with a row in", "with no row in"),
}
_REACH = {"inside": "in", "wholly inside": "wholly in"}  # from the related rows' side, where the words differ
_AMOUNTS = {">=": "at least", ">": "more than", "<": "fewer than", "<=": "at most", "=": "exactly"}


class ValueReader(ABC):
    def __init__(self, today: date | None = None) -> None:
        self._today = today

    @abstractmethod
    def target(self, table: n.Pipeline) -> str:
        """Words for a table that something is measured against."""

    @abstractmethod
    def figure(self, table: n.Pipeline) -> str:
        """Words for a plan that stands for a value."""

    def value(self, node: n.Expression, rows: Schema | None = None) -> str:
        """`rows` is the table that it is about, by which a polygon's length is its perimeter."""
        match node:
            case n.Literal(value):
                return _literal(value, is_date=node.type.base == "date")
            case n.Quantity(by=n.Travel()):
                return trip_words(node)
            case n.Call("distance", (n.Pipeline() as table,), by=n.Travel() as by):
                return f"{trip_noun(by)} {toward(by)} {self.target(table)}"
            case n.Quantity(amount, unit):
                return figure_text(amount * UNITS[unit].size, UNITS[unit].base, [unit])
            case n.Name():
                return node.field.title
            case n.Pipeline():
                return self.figure(node)
            case n.Call("length") if rows and rows.shape == Kind.POLYGON:
                return "perimeter"
            case n.Call() if node.type.base == "boolean" and node.function not in ("if", "coalesce", "previous"):
                return self.condition(node)
            case n.Call():
                return self._date_of(node) or self._call(node, rows)
        raise TypeError(node)

    def _date_of(self, call: n.Call) -> str | None:
        """A day that is counted from today, with its date."""
        if self._today is None or call.function not in ("today", "+", "-"):
            return None
        if call.function == "today":
            return f"today ({self._today})"
        start, span = call.arguments
        if not (is_call(start, "today") and isinstance(span, n.Quantity) and abs(span.amount) < 10_000):
            return None
        shift = timedelta(seconds=span.amount * UNITS[span.unit].size * (1 if call.function == "+" else -1))
        return f"{self.value(span)} {'from now' if call.function == '+' else 'ago'} ({self._today + shift})"

    def _call(self, call: n.Call, rows: Schema | None) -> str:
        function, related = FUNCTIONS[call.function], related_of(call)
        inner = related.table.schema if related else rows
        words = [self._argument(call, at, inner) for at in range(bool(related), len(call.arguments))]
        if function.repeats:
            text = reduce(function.words.format, words)
        else:
            text = function.words.format(*words) if words or not function.parameters else "number"
        if related:
            text = f"{text} of {self._related_rows(related, call.where)}"
        elif call.where:
            text = f"{text} {self.conditions([call.where])}"
        return text + (f" for each {' and '.join(map(self.value, call.per))}" if call.per else "")

    def _argument(self, call: n.Call, position: int, rows: Schema | None) -> str:
        node = call.arguments[position]
        if isinstance(node, n.Pipeline) and FUNCTIONS[call.function].role == "spatial":
            return self.target(node)
        inner = is_call(node, "+", "-", "*", "/")
        is_plain = inner is None or (
            position == 0 and call.function in "+-*/" and (inner.function in "*/" or call.function in "+-")
        )
        return self.value(node, rows) if is_plain else f"({self.value(node, rows)})"

    def _related_rows(self, related: n.Related, where: n.Expression | None) -> str:
        target = self._rows_of(related, where).removeprefix("the ")
        if related.kind == "matching":
            reach = "matched on " + " and ".join(key.left.field.title for key in related.keys)
        elif related.distance:
            reach = f"within {self.value(related.distance)} of each"
        else:
            reach = f"{_REACH.get(related.kind, related.kind)} each"
        return f"{target}{',' * (' where ' in target or target.endswith(' in view'))} {reach}"

    def _rows_of(self, related: n.Related, where: n.Expression | None) -> str:
        return self.target(related.table.then(n.Filter(where, schema=related.table.schema)) if where else related.table)

    def conditions(self, conditions: Sequence[n.Expression]) -> str:
        """The conditions in words. Tests of fields come first, lest they seem to be about a relation's other end."""
        parts = [part for condition in conditions for part in n.conjuncts(condition)]
        on_fields, on_places = ([part for part in parts if _is_relation(part) == kind] for kind in (False, True))
        fields = [self._among(part, len(on_fields)) for part in on_fields]
        phrases = ["where " + " and ".join(fields) if fields else "", " and ".join(map(self.condition, on_places))]
        return ", and ".join(filter(None, phrases))

    def _among(self, part: n.Expression, count: int) -> str:
        """One of `count` conditions in words, in brackets where "A and B or C" could be read either way."""
        text = self.condition(part)
        return f"({text})" if count > 1 and is_call(part, "and", "or") else text

    def condition(self, node: n.Expression, *, negated: bool = False) -> str:
        if not isinstance(node, n.Call) or node.function in ("if", "coalesce", "previous"):
            return f"{self.value(node)} is {'false' if negated else 'true'}"
        if node.function == "not":
            return self.condition(node.arguments[0], negated=not negated)
        if node.function in ("and", "or"):
            text = f" {node.function} ".join(self._among(part, 2) for part in node.arguments)
            return f"not ({text})" if negated else text
        if _is_relation(node):
            return self._relation(node, negated)
        subject, *others = node.arguments
        values = [
            self.target(each) if node.function == "in" and isinstance(each, n.Pipeline) else self.value(each)
            for each in others
        ]
        if node.function == "in":
            values[_VALUES_NAMED:] = [f"{len(values) - _VALUES_NAMED} more"] * (len(values) > _VALUES_NAMED)
            values = ["among " * isinstance(others[0], n.Pipeline) + " or ".join(values)]
        verb = FUNCTIONS[node.function].words.removeprefix("{0} ").partition(" {1}")[0]
        if negated:
            verb = _NEGATIONS.get(verb) or verb.replace("is ", "is not ")
        verb = _FOR_DATES.get(verb, verb) if subject.type.base == "date" else verb
        return f"{self.value(subject)} {verb} {' and '.join(values)}".strip()

    def _relation(self, call: n.Call, negated: bool) -> str:
        if call.function in DIRECTIONS:
            return "not " * negated + FUNCTIONS[call.function].words.format(self._argument(call, 0, None))
        counted = call if call.function == "any" else call.arguments[0]
        related = related_of(counted)
        assert related and isinstance(counted, n.Call)
        target = self._rows_of(related, counted.where)
        if counted is not call:
            target = f"{'not ' * negated}{_AMOUNTS[call.function]} {self.value(call.arguments[1])} of {target}"
            negated = False
        elif related.kind == "inside" and not negated and target.startswith("the ") and _is_a_kind(related.table):
            target = f"any of {target}"
        if related.distance:
            distance = self.value(related.distance)
            return nearness_words(distance, target, related.distance.by, negated=negated)
        return f"{'with' if counted is not call and related.keys else _RELATIONS[related.kind][negated]} {target}"


def _is_relation(node: n.Expression) -> bool:
    """Whether it reads as "in X" or "containing at least 2 of X", and not as "where FIELD is…"."""
    if not isinstance(node, n.Call):
        return False
    if node.function in ("not", "or"):
        return all(map(_is_relation, node.arguments))
    if node.function in _AMOUNTS:
        counted = is_call(node.arguments[0], "count")
        return bool(
            counted and related_of(counted) and len(counted.arguments) == 1 and isinstance(node.arguments[1], n.Literal)
        )
    return node.function in ("any", *DIRECTIONS)


def _is_a_kind(table: n.Pipeline) -> bool:
    """Whether it describes features, and does not point at particular ones."""
    points_at = table.source.scopes or table.source.origin.name in n.BUILT_IN_TABLES
    return not points_at and all(isinstance(step, n.Filter | n.Union) for step in table.steps)


def _literal(value: str | float | bool | None, *, is_date: bool) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, bool) or is_date:
        return as_text(value)
    if isinstance(value, str):
        return f"“{value}”"
    return number_text(value, grouped=False) if value == round(value) and abs(value) < 100_000 else f"{value:,.10g}"
