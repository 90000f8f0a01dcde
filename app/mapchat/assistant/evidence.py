"""The figures and the features that a model was given, on which its prose may rest."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

from mapchat.assistant.figures import DIGITS, unit_among, words_after
from mapchat.conversation.request import MapContext
from mapchat.conversation.turn import Turn
from mapchat.engine.columns import ResultColumn
from mapchat.engine.result import Result
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import summaries
from mapchat.plan.units import UNITS
from mapchat.project.features import MAX_LISTED
from mapchat.project.snapshot import Snapshot

# A result's own figures. `add_result` takes them with their units, so that metres cannot pass for miles.
_MEASURED = ("value", "rows", "plan")
_WITH_UNIT = re.compile(r" \((m|m2|s|%)\)$")


@dataclass
class Evidence:
    numbers: set[float] = field(default_factory=set)
    measures: dict[str, set[float]] = field(default_factory=lambda: defaultdict(set))  # by base unit
    counts: dict[str, set[float]] = field(default_factory=lambda: defaultdict(set))  # by layer id
    earlier_counts: dict[str, set[float]] = field(default_factory=lambda: defaultdict(set))
    tallies: dict[str, set[tuple[str, float]]] = field(default_factory=lambda: defaultdict(set))  # counts by value
    features: set[tuple[str, int]] = field(default_factory=set)

    @property
    def shares(self) -> set[float]:
        """Each count of a layer as a percentage of a larger one."""
        pairs = (pair for counts in self.counts.values() for pair in product(counts, counts))
        return {100 * part / whole for part, whole in pairs if 0 < part <= whole}

    def add_data(self, value: object) -> None:
        """Every number in some JSON, those within its strings too. Row numbers are no figures."""
        if isinstance(value, dict):
            skipped = ("row", "answer", "lastPlan", *_MEASURED * ("text" in value))
            self.add_data(
                [*value, *(part for key, part in value.items() if key not in skipped and not _WITH_UNIT.search(key))]
            )
        elif isinstance(value, list | tuple):
            for part in value:
                self.add_data(part)
        elif isinstance(value, str):
            self._add_text(value)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            self.numbers.add(abs(value))

    def _add_text(self, text: str) -> None:
        for match in re.finditer(DIGITS, text):
            number = float(match[0].replace(",", ""))
            if unit := unit_among(words_after(match)):
                self.measures[unit[0].base].add(number * unit[0].size)
            else:
                self.numbers.add(number)

    def add_context(self, context: MapContext, snapshot: Snapshot) -> None:
        self.add_data(context.model_dump(mode="json"))
        for entry in context.layers:
            self.tallies[snapshot.layer(entry.name).id] |= {
                top for about in entry.fields for top in about.get("top", {}).items()
            }
            totals = (
                entry.total_count,
                entry.in_extent_count,
                entry.total_count - entry.in_extent_count,
                entry.selected_count,
            )
            self.counts[snapshot.layer(entry.name).id] |= set(totals)
        listed = (*context.features_in_extent, *context.selected_features)
        self.features |= {(snapshot.layer(feature.layer).id, feature.row) for feature in listed}

    def add_result(self, result: Result) -> None:
        columns = [*result.columns, *result.everywhere]
        for column in columns:
            unit, cells = column.type.unit, column.cells()
            figures = {abs(cell) for cell in cells if isinstance(cell, int | float)}
            self.measures[unit or ""] |= figures
            if unit not in (None, "m", "m2", "s", "%"):  # a rate
                self.numbers |= figures
            elif not result.lists_features and unit is None and not _counted_layers(column, result):
                self.add_data(cells)
        for quantity in (node for node in n.walk(result.plan) if isinstance(node, n.Quantity)):
            self.measures[UNITS[quantity.unit].base].add(quantity.amount * UNITS[quantity.unit].size)
        if isinstance(result.value, int | float):
            self.measures[result.unit or ""].add(abs(result.value))
        self._add_counts(result, columns)
        self.features |= set(result.features.sliced(0, MAX_LISTED))

    def _add_counts(self, result: Result, columns: list[ResultColumn]) -> None:
        for layer in {*result.features.layers, *(layer.id for layer in result.plan.source.schema.layers)}:
            count, outside = len(result.features.rows(layer)), result.outside_view or 0
            self.counts[layer] |= {count, outside, count + outside, *result.caveats.unusable.values()}
        keys = [column.cells() for column in columns if column.role == "key"]
        for column in columns:
            figures = [cell if isinstance(cell, int | float) else 0 for cell in column.cells()]
            for layer in _counted_layers(column, result):
                self.tallies[layer] |= {
                    (str(key), figure) for own in keys for key, figure in zip(own, figures, strict=True)
                }
                self.counts[layer] |= set() if keys else set(figures)
        for step in (step for step in result.plan.steps if isinstance(step, n.GroupInside)):
            for polygons in step.polygons.schema.layers:
                self.counts[polygons.id] |= {len(result.groups), len(result.empty_groups), result.frame.size}

    def add_turns(self, turns: Sequence[Turn], snapshot: Snapshot) -> None:
        """What the user said, and what was computed; never a model's own earlier prose."""
        for turn in turns:
            self.add_data(
                [turn.question, turn.answer.value, turn.answer.count, turn.answer.text * (turn.provider == "builtin")]
            )
            for part in (part for part in turn.result or () if part.applies_to(snapshot)):
                (self.counts if turn.view == snapshot.view else self.earlier_counts)[part.layer].add(part.count)
                self.features |= {(part.layer, row) for row in part.first}


def _counted_layers(column: ResultColumn, result: Result) -> list[str]:
    """The ids of the layers whose features the column counts, if it is a count."""
    is_share = (
        any(isinstance(step, n.Share) and not step.by for step in summaries(result.plan)) and not column.type.unit
    )
    if not (is_share or is_call(column.value, "count")):
        return []
    related = related_of(column.value)
    return [layer.id for layer in (related.table.schema if related else result.plan.source.schema).layers]
