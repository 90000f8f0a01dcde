"""The rows that a pipeline starts from."""

from dataclasses import replace

import numpy as np
import shapely

from mapchat.engine.context import Context
from mapchat.engine.frame import Features, Frame, Geometry, stacked
from mapchat.geo.arrays import NO_ROWS, Ints, mask_of
from mapchat.geo.shapes import Kind, Shapes
from mapchat.plan import nodes as n
from mapchat.plan.checking.sources import features_of, view_of
from mapchat.plan.schema import Schema
from mapchat.project.map_layer import MapLayer


def source_frame(source: n.Source, context: Context) -> Frame:
    origin, schema = source.origin, source.schema
    if origin.name not in n.BUILT_IN_TABLES:
        return Frame.of_layer(schema.layers[0], _rows(schema.layers[0], None, source, context), schema)
    if origin.name not in ("selection", "answer"):
        shapes = Shapes.of([_place(origin, context)])
        return Frame(1, schema, geometry=Geometry.made_by(lambda: shapes, 1))
    features = features_of(origin, context.catalogue)
    parts = [
        Frame.of_layer(layer, _rows(layer, features.rows(layer.id), source, context), Schema.of(layer))
        for layer in schema.layers
    ]
    if not parts:
        return Frame(0, schema, features=Features((), NO_ROWS))
    frame = replace(parts[0], schema=schema) if len(parts) == 1 else replace(stacked(parts, schema), repeats=False)
    if features.turns is None or frame.features is None:
        return frame
    owners, rows = features.ordered()
    numbers = np.cumsum([0, *(layer.data.span for layer in schema.layers)])[owners] + rows
    order = np.argsort(numbers)
    return frame.take(np.argsort(order[np.searchsorted(numbers[order], frame.features.numbers)]))


def _rows(layer: MapLayer, rows: Ints | None, source: n.Source, context: Context) -> Ints:
    """Those of the rows, or of the whole layer, that are in all of the source's scopes."""
    if layer.data.on_server:
        from mapchat.engine.postgis.selection import scoped_keys

        return scoped_keys(layer, rows, source, context)
    for scope in source.scopes:
        if scope.name in ("selection", "answer"):
            found = features_of(scope, context.catalogue).rows(layer.id)
        elif layer.data.is_table or context.scope == "everywhere":
            continue
        else:
            found = layer.shapes.in_view(view_of(scope, context.catalogue))
            if context.scope == "outside":
                found = np.flatnonzero((layer.shapes.kinds != Kind.NONE) & ~mask_of(found, len(layer.data)))
        rows = found if rows is None else rows[mask_of(found, len(layer.data))[rows]]
    return np.arange(len(layer.data)) if rows is None else rows


def _place(origin: n.Origin, context: Context) -> shapely.Geometry:
    if origin.name in ("pin", "point"):
        return shapely.Point(origin.numbers or context.catalogue.snapshot.pin)
    return shapely.union_all([shapely.box(*box) for box in view_of(origin, context.catalogue).boxes])
