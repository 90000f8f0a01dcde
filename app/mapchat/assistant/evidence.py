"""The figures and the features that a model was given, on which its prose may rest."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

from mapchat.assistant.figures import DIGITS, unit_among, words_after
from mapchat.assistant.query_tool import Computed
from mapchat.conversation.request import MapContext
from mapchat.conversation.turn import Turn
from mapchat.plan.units import base_unit
from mapchat.plan.v1 import RELATED, Query
from mapchat.project.snapshot import Snapshot
from mapchat.query.result import MAX_LISTED, Result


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
            measured = ("value", "groups") if "unit" in value else ()  # `add_result` takes these with their unit
            skipped = ("row", "turn", *measured)
            self.add_data([*value, *(part for key, part in value.items() if key not in skipped and key[:1] != "$")])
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

    def add_result(self, computed: Computed) -> None:
        query, result = computed.query, computed.result
        self._add_counts(query, result)
        values = [result.value, *(group.value for group in result.groups)]
        self.measures[result.unit or ""] |= {value for value in values if isinstance(value, int | float)}
        self.measures[base_unit(result.figure_field) or ""] |= set(result.figures or ())
        self.measures["m"] |= {test.metres for step in query.steps for test in step.spatial if test.metres is not None}
        self.features |= set(result.features.sliced(0, MAX_LISTED))

    def _add_counts(self, query: Query, result: Result) -> None:
        tallies = {(str(group.key), group.value or 0) for group in result.groups if query.statistic == "count"}
        shares = [result.part, result.whole] if query.field is None else []
        for layer in {*result.features.layers, query.subject.layer or ""}:
            self.tallies[layer] |= tallies
            count, outside = len(result.features.rows(layer)), result.outside_view or 0
            self.counts[layer] |= {
                n for n in (count, outside, count + outside, *shares, *result.unusable.values()) if n is not None
            }
        if query.per is not None:
            self.counts[query.steps[query.per].layer or ""] |= {len(result.groups), len(result.empty_groups)}
        if (order := query.subject.order) and order.by == RELATED:
            self.counts[query.steps[order.to or 0].layer or ""] |= set(result.figures or ())

    def add_turns(self, turns: Sequence[Turn], snapshot: Snapshot) -> None:
        """What the user said, and what was computed; never a model's own earlier prose."""
        for turn in turns:
            self.add_data(
                [turn.question, turn.answer.value, turn.answer.count, turn.answer.text * (turn.provider == "builtin")]
            )
            for part in (part for part in turn.result or () if part.applies_to(snapshot)):
                (self.counts if turn.view == snapshot.view else self.earlier_counts)[part.layer].add(part.count)
                self.features |= {(part.layer, row) for row in part.first}
