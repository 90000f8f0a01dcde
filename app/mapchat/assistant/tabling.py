"""A Result's features and table, as an Answer gives them."""

from collections.abc import Sequence

import numpy as np

from mapchat.conversation.answer import Feature, Table, TableColumn
from mapchat.engine.result import Result
from mapchat.project.features import MAX_LISTED, FeatureSet
from mapchat.project.snapshot import Snapshot


def table_of(result: Result) -> Table | None:
    """None for a single figure, which `value` holds."""
    columns = result.columns
    if not columns or (
        not result.lists_features and not result.plan.schema.keys and len(columns) == result.frame.size == 1
    ):
        return None
    return Table.model_construct(
        columns=[TableColumn(name=column.title, unit=column.type.unit) for column in columns],
        rows=[list(row) for row in zip(*(column.cells() for column in columns), strict=True)],
        row_count=result.frame.total,
    )


def table_features(result: Result) -> list[int] | None:
    """For each of the table's rows, the place of its feature among the result's features."""
    if result.frame.features is None:
        return None
    places: dict[int, int] = {}
    return [places.setdefault(number, len(places)) for number in result.frame.features.numbers[:MAX_LISTED].tolist()]


def listed_features(
    features: FeatureSet, snapshot: Snapshot, *, properties: bool = True, distances: Sequence[float] = ()
) -> list[Feature]:
    """The first MAX_LISTED, in order."""
    first, found = features.sliced(0, MAX_LISTED), {}
    for layer_id, rows in first.items():
        layer = snapshot.layer(layer_id)
        cells = layer.data.properties(rows) if properties else [{} for _ in rows]
        for row, label, own in zip(rows.tolist(), layer.labels(rows), cells, strict=True):
            found[layer_id, row] = {"layer": layer.name, "row": row, "label": label, "properties": own}
    metres = [round(each, 2) if np.isfinite(each) else None for each in distances] + [None] * (
        len(first) - len(distances)
    )
    return [
        Feature.model_construct(None, **found[each], distance_m=own) for each, own in zip(first, metres, strict=True)
    ]
