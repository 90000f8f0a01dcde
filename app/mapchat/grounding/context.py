"""Builds the MapContext within its caps. Counts are always exact; what is left out is stated."""

import json
from collections import Counter
from itertools import combinations
from typing import Any

import numpy as np

from mapchat.conversation.request import ContextFeature, ContextLayer, MapContext
from mapchat.conversation.tokens import estimate_tokens
from mapchat.geo.arrays import NO_ROWS
from mapchat.geo.column import Cell, Column
from mapchat.geo.text import name_words
from mapchat.geo.view import View
from mapchat.grounding.rows import choose_rows
from mapchat.grounding.summaries import MAX_VALUE_CHARACTERS, compact, field_summary, ranked_columns, summariser
from mapchat.project.keys import likely_keys
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

MAX_ATTRIBUTES = 12
MAX_FIELDS_SUMMARISED = 60
_FIELDS_SHARE = 0.45  # of the budget; rows get the rest
_KEYS_SHARE = 0.1
_MOST_PAIRS_TRIED = 24
_OMITTED_TOKENS = 110  # kept for the sentences on what was left out


def build_context(snapshot: Snapshot, question: str, *, max_features: int, max_tokens: int) -> MapContext:
    """Each layer's name and counts are there whatever the budget; fields and rows share what remains."""
    asked = frozenset(word for typed in name_words(question) for word in (typed, typed.removesuffix("s")))
    columns = {layer.id: ranked_columns(layer, asked) for layer in snapshot.layers}
    context = _counts_only(snapshot)
    budget = _Budget(max_tokens - _tokens(context.model_dump(mode="json")) - _OMITTED_TOKENS)
    keys = budget.take(_keys(snapshot), _KEYS_SHARE)
    fields = _summaries(snapshot, columns, asked, budget)
    shown = snapshot.visible_layers
    selected = [(layer, int(row)) for layer in shown for row in snapshot.selection.rows(layer.id)[:max_features]]
    in_view = choose_rows(snapshot, shown, question, max_features)
    cells = _Cells(selected[:max_features] + in_view, columns)
    selected_features = budget.take(cells.features(selected[:max_features]), share=0.5)
    features = budget.take(cells.features(in_view))
    listed = Counter(feature["layer"] for feature in features)
    in_view_count = sum(entry.in_extent_count for entry in context.layers if entry.visible)
    fields_left = sum(len(layer.columns) - len(fields[layer.id]) for layer in snapshot.layers)
    rows_left, selected_left = in_view_count - len(features), len(snapshot.selection) - len(selected_features)
    losses = {
        f"{rows_left} features in view are not listed": rows_left,
        f"{selected_left} selected features are not listed": selected_left,
        f"{fields_left} fields are not described": fields_left,
        f"rows show at most {MAX_ATTRIBUTES} fields, and no blanks": cells.dropped_fields,
        f"values ending in … were shortened to {MAX_VALUE_CHARACTERS} characters": cells.shortened,
    }
    return context.model_copy(
        update={
            "layers": [
                entry.model_copy(update={"fields": fields[layer.id], "listed_count": listed[layer.name]})
                for entry, layer in zip(context.layers, snapshot.layers, strict=True)
            ],
            "features_in_extent": [ContextFeature.model_construct(**feature) for feature in features],
            "selected_features": [ContextFeature.model_construct(**feature) for feature in selected_features],
            "keys": keys,
            "truncated": bool(rows_left or selected_left),
            "omitted": [loss for loss, happened in losses.items() if happened],
        }
    )


def _counts_only(snapshot: Snapshot) -> MapContext:
    view = snapshot.view
    return MapContext(
        bounds=View(*(round(edge, 7) for edge in view)),
        center=(round(view.center[0], 6), round(view.center[1], 6)),
        zoom=round(view.zoom(snapshot.pixels_wide), 1),
        pin=snapshot.pin and (round(snapshot.pin[0], 6), round(snapshot.pin[1], 6)),
        layers=[
            ContextLayer(
                name=layer.name,
                visible=layer.visible,
                geometry_type=layer.data.geometry_type,
                total_count=len(layer.data),
                in_extent_count=layer.data.count_in(view),
                selected_count=len(snapshot.selection.rows(layer.id)),
            )
            for layer in snapshot.layers
        ],
    )


def _keys(snapshot: Snapshot) -> list[dict[str, Any]]:
    """How each table with no positions is likely to join the other layers."""
    layers = sorted(snapshot.visible_layers, key=lambda layer: layer.data.is_table)
    pairs = [(left, right) for left, right in combinations(layers, 2) if right.data.is_table][:_MOST_PAIRS_TRIED]
    return [
        {"layer": left.name, "field": key.left, "table": right.name, "tableField": key.right}
        for left, right in pairs
        for key in likely_keys(left.data, right.data)[:2]
    ]


def _tokens(value: object) -> int:
    return estimate_tokens(json.dumps(value, ensure_ascii=False)) + 1


class _Budget:
    def __init__(self, tokens: int) -> None:
        self.tokens = tokens

    def take(self, entries: list[dict[str, Any]], share: float = 1) -> list[dict[str, Any]]:
        """As many of the first entries as fit in that share of what is left."""
        floor = self.tokens * (1 - share)
        for count, entry in enumerate(entries):
            if self.tokens - (cost := _tokens(entry)) < floor:
                return entries[:count]
            self.tokens -= cost
        return entries


def _summaries(
    snapshot: Snapshot, columns: dict[str, list[Column]], asked: frozenset[str], budget: _Budget
) -> dict[str, list[dict[str, Any]]]:
    """Layers take turns. Every field is named before any gets its figures, since a model must know what exists."""
    turns = [
        (layer, columns[layer.id][rank])
        for rank in range(MAX_FIELDS_SUMMARISED)
        for layer in snapshot.layers
        if rank < len(columns[layer.id])
    ]
    summarisers = {
        layer.id: summariser(
            layer, None if layer.data.is_table else snapshot.view, columns[layer.id][:MAX_FIELDS_SUMMARISED], asked
        )
        for layer in snapshot.visible_layers
    }
    start = budget.tokens
    entries = budget.take([field_summary(layer, column, NO_ROWS) for layer, column in turns], _FIELDS_SHARE * 0.7)
    fields: dict[str, list[dict[str, Any]]] = {layer.id: [] for layer in snapshot.layers}
    spare = start * _FIELDS_SHARE - (start - budget.tokens)
    for (layer, column), entry in zip(turns, entries, strict=False):
        if layer.visible and spare > 0:
            full = summarisers[layer.id](column)
            extra = _tokens(full) - _tokens(entry)
            if (spare := spare - extra) >= 0:
                entry, budget.tokens = full, budget.tokens - extra
        fields[layer.id].append(entry)
    return fields


class _Cells:
    """Compact properties for the chosen rows, read a column at a time."""

    def __init__(self, chosen: list[tuple[MapLayer, int]], columns: dict[str, list[Column]]) -> None:
        self.dropped_fields = self.shortened = False
        self._properties: dict[tuple[str, int], dict[str, Cell]] = {(layer.id, row): {} for layer, row in chosen}
        for layer in dict.fromkeys(layer for layer, _ in chosen):
            rows = np.array([row for layer_id, row in self._properties if layer_id == layer.id])
            usable = [column for column in columns[layer.id] if not column.empty]
            self.dropped_fields |= len(usable) > MAX_ATTRIBUTES
            for column in usable[:MAX_ATTRIBUTES]:
                held, places = layer.data.column_at(column.name, rows)
                present = held.present[places]
                for row, cell in zip(rows[present].tolist(), held.cells(places[present]), strict=True):
                    self.shortened |= isinstance(cell, str) and len(cell.strip()) > MAX_VALUE_CHARACTERS
                    self._properties[layer.id, row][column.name] = compact(cell)

    def features(self, chosen: list[tuple[MapLayer, int]]) -> list[dict[str, Any]]:
        return [
            {"layer": layer.name, "row": row, "properties": self._properties[layer.id, row]} for layer, row in chosen
        ]
