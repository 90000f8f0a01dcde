"""The parts of a condition that a form can change: its comparison, and its numbers, units and names."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mapchat.errors import QueryError
from mapchat.plan import nodes as n
from mapchat.plan.faults import quoted
from mapchat.plan.functions import COMPARISONS, is_call, related_of
from mapchat.plan.parsing import parse
from mapchat.plan.printing import expression_text, step_text
from mapchat.plan.rewriting import rewritten
from mapchat.plan.units import UNITS

_MOST_BLANKS = 5
_FOR_NUMBERS = {">": "is over", ">=": "is at least", "<": "is under", "<=": "is at most", "=": "is", "!=": "is not"}
_FOR_DATES = _FOR_NUMBERS | {">": "is after", ">=": "is from", "<": "is before", "<=": "is up to"}
_FOR_TEXT = {"=": "is", "!=": "is not", "contains": "contains", "starts with": "starts with", "ends with": "ends with"}
_OPPOSITES = {
    "within": ("within", "more than"),
    "inside": ("in", "outside"),
    "wholly_inside": ("wholly in", "not wholly in"),
    "crosses": ("crossing", "not crossing"),
    "borders": ("bordering", "not bordering"),
    "between": ("is between", "is not between"),
    "in": ("is one of", "is none of"),
    "is null": ("has no value", "has a value"),
    "any": ("has some", "has none"),
}
_NUMBER = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Blank:
    """A value in a condition."""

    label: str
    node: n.Literal | n.Quantity | n.Named | n.Take
    field: str = ""  # that it is compared with

    @property
    def text(self) -> str:
        match self.node:
            case n.Named(name) | n.Literal(str() as name):
                return name
            case n.Quantity(number) | n.Take(number) | n.Literal(number):
                return expression_text(n.Literal(number))

    @property
    def unit(self) -> str:
        return self.node.unit if isinstance(self.node, n.Quantity) else ""

    @property
    def units(self) -> list[str]:
        """The units that the value could be given in."""
        return [name for name, unit in UNITS.items() if self.unit and unit.base == UNITS[self.unit].base]

    def filled(self, text: str, unit: str) -> n.Node:
        """Raises QueryError for text that cannot stand there."""
        match self.node:
            case n.Named():
                return n.Named(text.strip())
            case n.Literal(str()):
                return n.Literal(text if text == self.text else text.strip())
            case n.Quantity() as quantity:
                return replace(quantity, amount=_number(text), unit=unit)
            case n.Take() as take:
                if (count := _number(text)) != int(count) or count < 1:
                    raise QueryError(f"{quoted(text)} is not a whole number of 1 or more.")
                return replace(take, count=int(count))
        return n.Literal(_number(text))


def _number(text: str) -> float:
    text = text.strip()
    if _NUMBER.fullmatch(text) and re.match(r"[-+.]*\d", text) and math.isfinite(float(text.replace(",", ""))):
        plain = text.replace(",", "")
        return int(plain) if plain.lstrip("+-").isdigit() else float(plain)
    raise QueryError(f"{quoted(text)} is not a number. Write one such as 1.5 or 20,000.")


@dataclass(frozen=True)
class ConditionForm:
    step: n.Step

    @property
    def text(self) -> str:
        """The condition as a plan's text."""
        return expression_text(self.step.condition) if isinstance(self.step, n.Filter) else step_text(self.step)

    def written_as(self, text: str) -> n.Step:
        """Raises QueryError unless the text is one condition, or one step of the same kind."""
        plan = parse(f"from view | {'filter ' * isinstance(self.step, n.Filter)}{text}")
        if [type(step) for step in plan.main.steps] != [type(self.step)]:
            raise QueryError("Write one condition here. To add or change other steps, use Edit Plan.")
        return plan.main.steps[0]

    @property
    def blanks(self) -> list[Blank]:
        """None if there are too many for a form."""
        found = [blank for node in n.walk(self.step) for blank in _blanks(node)]
        return found if len(found) <= _MOST_BLANKS else []

    @property
    def comparisons(self) -> dict[str, n.Step]:
        """The condition with each comparison that it could have, by that comparison's words. One of them is itself."""
        if not isinstance(self.step, n.Filter):
            return {}
        negation = is_call(self.step.condition, "not")
        call = negation.arguments[0] if negation else self.step.condition
        if not isinstance(call, n.Call):
            return {}
        related = related_of(is_call(call, "any"))
        if words := _OPPOSITES.get("within" if related and related.distance else call.function):
            return dict(zip(words, (n.Filter(call), n.Filter(n.Call("not", (call,)))), strict=True))
        value = call.arguments[-1] if call.arguments else None
        text = value.value if isinstance(value, n.Literal) and isinstance(value.value, str) else None
        verbs = _FOR_NUMBERS if text is None else _FOR_DATES if re.match(r"\d{4}(-\d\d|$)", text) else _FOR_TEXT
        if negation or call.function not in verbs:
            return {}
        return {verb: n.Filter(replace(call, function=function)) for function, verb in verbs.items()}

    def filled(self, comparison: str, values: Sequence[tuple[str, str]]) -> n.Step:
        """The step with this comparison, and a text and a unit in each blank. Raises QueryError."""
        changes = {id(blank.node): blank.filled(*value) for blank, value in zip(self.blanks, values, strict=True)}
        return rewritten(self.comparisons.get(comparison, self.step), lambda node: changes.get(id(node)))


def _blanks(node: n.Node) -> Iterator[Blank]:
    match node:
        case n.Named():
            yield Blank("Name", node)
        case n.Take(count) if count:
            yield Blank("How many", node)
        case (
            n.Related(distance=n.Quantity() as distance)
            | n.Buffer(n.Quantity() as distance)
            | n.Call("within", (_, n.Quantity() as distance))
        ):
            yield Blank("Time" if UNITS[distance.unit].base == "s" else "Distance", distance)
        case n.Call(function, (subject, *values)) if function in (*COMPARISONS, *_FOR_TEXT):
            name = subject.name if isinstance(subject, n.Name) else ""
            label = name or (subject.function.replace("_", " ").capitalize() if isinstance(subject, n.Call) else "")
            for at, value in enumerate(values):
                is_plain = isinstance(value, n.Literal) and not isinstance(value.value, bool | None)
                if isinstance(value, n.Literal | n.Quantity) and (is_plain or isinstance(value, n.Quantity)):
                    own = ("and" if function == "between" else "or") if at else label if label[1:] or name else "Value"
                    yield Blank(own, value, name)
