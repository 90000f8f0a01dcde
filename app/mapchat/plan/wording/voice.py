"""The reading's words with plain names in them, for whatever has no rule of its own."""

import re
from abc import abstractmethod
from collections import Counter
from datetime import date

from mapchat.plan import nodes as n
from mapchat.plan.reading import Reader
from mapchat.plan.schema import Schema
from mapchat.plan.units import UNITS, figure_text, spelled_out
from mapchat.plan.wording.names import Term, field_term, is_initial, layer_noun
from mapchat.plan.wording.things import Clause, Things
from mapchat.project.map_layer import MapLayer


class Voice(Reader):
    is_brief = False  # for a title, which need not name the table that a joined figure is from

    def __init__(self, plan: n.Pipeline, today: date | None = None, visible: frozenset[str] = frozenset()) -> None:
        super().__init__(today, visible)
        self.fields = [node.field for node in n.walk(plan) if isinstance(node, n.Name)]  # that the plan names
        titles = {field.title for field in self.fields if field.stored}
        tables = [node for node in n.walk(plan) if isinstance(node, n.Pipeline)]
        self._joined = {name for table in tables for layer in table.source.schema.layers for name in _joined_in(layer)}
        self._initials = {
            str(step.alias): "nearest " * isinstance(step, n.Nearest) + layer_noun(step.table.schema.layers[0]).one
            for step in plan.steps
            if isinstance(step, n.Nearest | n.Locate | n.Intersect)
            if is_initial(str(step.alias)) and len(step.table.schema.layers) == 1
        }
        uses = Counter(map(self._plain, titles))
        self._confusable = {title for title in titles if uses[self._plain(title)] > 1}

    @abstractmethod
    def things(self, table: n.Pipeline) -> Things | None:
        """None if some step of it has no plain words."""

    @abstractmethod
    def clause_of(self, condition: n.Expression, rows: Schema) -> Clause: ...

    def term(self, title: str) -> Term:
        return Term(title) if title in self._confusable else self._plain(title)

    def _plain(self, title: str) -> Term:
        """The title's term, without the names that a plan gave to the tables that it paired."""
        initial, _, rest = title.partition(" ")
        if noun := self._initials.get(initial):
            return Term(f"{field_term(rest).quantity} of the {noun}" if rest else noun)
        table, dot, own = title.partition(".")
        title = own if dot and table in self._joined else title
        return Term(f"value in {title}") if re.fullmatch(r"(19|20)\d\d", title) else field_term(title)

    def value(self, node: n.Expression, rows: Schema | None = None) -> str:
        match node:
            case n.Name():
                return self.term(node.field.title).quantity.removeprefix("number of ")
            case n.Quantity(amount, unit, by=None):
                return spelled_out(figure_text(amount * UNITS[unit].size, UNITS[unit].base, [unit]))
        return super().value(node, rows)

    def target(self, table: n.Pipeline) -> str:
        things = self.things(table)
        return things.the() if things else super().target(table)

    def any_of(self, table: n.Pipeline) -> str:
        """Words for any one of the table's features: "a school", "Frisco" or "the selected wells"."""
        things = self.things(table)
        return things.any_one if things and not points_at_some(table) else self.target(table)


def _joined_in(layer: MapLayer) -> list[str]:
    """The names that may stand before a dot in the fields of a result layer."""
    recipe = layer.entry.recipe
    return [*recipe.sources, *re.findall(r" as (\w+)", recipe.plan)] if recipe else []


def points_at_some(table: n.Pipeline) -> bool:
    """Whether it means particular features, and not any of a kind."""
    places = {table.source.origin.name, *(scope.name for scope in table.source.scopes)}
    is_picked = any(isinstance(step, n.Named | n.Rows | n.Take) for step in table.steps)
    layers = table.source.schema.layers
    is_one_result = len(layers) == 1 and len(layers[0].data) == 1 and layers[0].entry.recipe is not None
    return is_picked or is_one_result or bool(places & {"answer", "selection", "pin", "point"})
