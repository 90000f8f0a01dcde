"""Where the engine turns to a server. Each function does as well without, if its table is held here."""

import math

from mapchat.engine import relations
from mapchat.engine.context import Context
from mapchat.engine.frame import Frame
from mapchat.plan import nodes as n
from mapchat.project.map_layer import MapLayer


def served_layer(table: n.Pipeline) -> MapLayer | None:
    """The layer that the table starts from, if that is one layer and stays on its server."""
    layers = table.source.schema.layers
    return layers[0] if len(layers) == 1 and layers[0].data.on_server else None


def near(table: n.Pipeline, frame: Frame, context: Context, metres: float = 0) -> Frame:
    """Another table, or at least those of its rows that are within that distance of one of the frame's."""
    if served_layer(table) and math.isfinite(metres):
        from mapchat.engine.postgis import narrowing

        if found := narrowing.near(table, frame, context, metres):
            return found
    return context.table(table)


def nearest(table: n.Pipeline, frame: Frame, context: Context, by: n.Travel | None, count: int = 1) -> Frame:
    """Another table, or at least those of its rows that are among the `count` nearest to one of the frame's."""
    if served_layer(table) and by is None:
        from mapchat.engine.postgis import narrowing

        if found := narrowing.nearest(table, frame, context, count):
            return found
    return context.table(table)


def related(relation: n.Related, frame: Frame, context: Context) -> Frame:
    """The relation's table, or at least those of its rows that can stand in it to one of the frame's."""
    if relation.kind == "matching" or (relation.distance and relation.distance.by):
        return context.table(relation.table)
    return near(relation.table, frame, context, relations.metres(relation.distance) if relation.distance else 0)
