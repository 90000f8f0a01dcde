"""The sentences after an answer that say what it left out, or what its figures do not mean."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import counted
from mapchat.plan.units import figure_text
from mapchat.plan.v1 import LENGTH, Query
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.query.describe import Describer
from mapchat.query.fields import numbers_of
from mapchat.query.result import Result

_FEATURES_CHECKED = 10


def remarks(query: Query, result: Result, snapshot: Snapshot) -> Iterator[str]:
    count, subject = len(result.features), query.subject
    if result.clipped:
        yield "Only the parts inside the view or the place are measured."
    if partly := result.mostly_outside:
        who = "It" if count == 1 else f"{partly:,} of them"
        yield f"{who} {_are(partly)} mostly outside that place; any overlap counts."
    if not subject.name and result.figure_field == LENGTH:
        yield from islice(_segment_lengths(result.features, snapshot, query.unit), 1)
    elif not subject.name and query.report == "count" and len(result.features.layers) == 1:
        yield from _segment_counts(result.features, snapshot)
    for field, lacking in result.unusable.items():
        yield f"{lacking:,} with no usable {Describer(query, snapshot).title(field)} {_are(lacking)} left out."
    if subject.scope != "view" and (away := _count_off_screen(result.features, snapshot)):
        is_one = count == 1 or (subject.name and away == count)
        yield "It is off screen." if is_one else f"{away:,} of them {_are(away)} off screen."


def outside_view_remark(result: Result) -> str:
    outside, more = result.outside_view or 0, " more" if len(result.features) else ""
    return f"{outside:,}{more} {_are(outside)} outside the view."


def _are(count: int) -> str:
    return "is" if count == 1 else "are"


def _line_names(layer: MapLayer) -> Column | None:
    return layer.data.label_column if layer.shapes.kind == Kind.LINE else None


def _segment_lengths(features: FeatureSet, snapshot: Snapshot, unit: str | None) -> Iterator[str]:
    """A segment's length beside its name would pass for the length of the whole road."""
    for layer_id, row in features.sliced(0, _FEATURES_CHECKED):
        layer = snapshot.layer(layer_id)
        names = _line_names(layer)
        if names is None or not names.present[row]:
            continue
        if len(segments := np.flatnonzero(names.codes == names.codes[row])) > 1:
            total = figure_text(float(np.nansum(numbers_of(layer, LENGTH, segments))), "m", unit)
            name = layer.labels(segments[:1])[0]
            yield f"Each segment is measured alone: {name} has {len(segments):,}, which total {total}."


def _segment_counts(features: FeatureSet, snapshot: Snapshot) -> Iterator[str]:
    for layer_id, rows in features.items():
        if (names := _line_names(snapshot.layer(layer_id))) is not None:
            codes = names.codes[rows[names.present[rows]]]
            if (distinct := int(np.count_nonzero(np.bincount(codes)))) < len(codes):
                yield f"They are segments, with {counted(distinct, 'name')} among them."


def _count_off_screen(features: FeatureSet, snapshot: Snapshot) -> int:
    away = 0
    for layer_id, rows in features.items():
        shapes = snapshot.layer(layer_id).shapes
        placed = rows[shapes.kinds[rows] != Kind.NONE]
        away += int(np.isin(placed, shapes.in_view(snapshot.view), invert=True, kind="table").sum())
    return away
