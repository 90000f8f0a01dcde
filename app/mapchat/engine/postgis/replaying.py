"""Gives some of a server's rows the columns and shapes that it worked out for them, and did not send."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from mapchat.engine.caveats import Caveats
from mapchat.engine.context import Context
from mapchat.engine.frame import Frame, Geometry
from mapchat.engine.vectors import Face, Store, Vector
from mapchat.geo.arrays import Ints, places_among
from mapchat.geo.column import Cell
from mapchat.geo.shapes import Shapes
from mapchat.plan import nodes as n


def after_steps(frame: Frame, steps: Sequence[n.Step], source: n.Source, context: Context) -> Frame:
    """The frame's features, in its order, after steps that repeat no row. What they would note is noted already."""
    if not steps or frame.features is None:
        return frame
    keys, whole = frame.features.numbers, replace(source, origin=n.Origin(frame.features.layers[0].id), scopes=())
    rows = n.Rows(tuple(keys.tolist()), schema=source.schema)
    found = context.run(n.Pipeline(whole, (rows, *steps)), replace(context, caveats=Caveats()))
    assert found.features
    places = places_among(found.features.numbers, keys)
    return found.take(places[places >= 0])


def deferred(frame: Frame, steps: Sequence[n.Step], source: n.Source, context: Context) -> Frame:
    """As `after_steps`, but each row is worked out only when it is read."""
    if not steps or frame.features is None:
        return frame
    keys, latest = frame.features.numbers, list[Frame]()

    def places(wanted: Ints) -> Ints:
        assert latest[0].features
        return places_among(latest[0].features.numbers, wanted)

    def of_keys(wanted: Ints) -> Frame:
        if not latest or places(wanted).min(initial=0) < 0:
            rows = Frame.of_layer(source.schema.layers[0], np.unique(wanted), source.schema)
            latest[:] = [after_steps(rows, steps, source, context)]
        return latest[0].take(places(wanted))

    def shapes_at(wanted: Ints) -> tuple[Shapes, Ints]:
        side = of_keys(wanted).side
        return side.shapes, side.rows

    made = {str(item.name) for step in steps for item in n.children(step) if isinstance(item, n.Item)}
    columns = {
        name: frame.columns[name] if name in frame.columns.keys() - made else Vector(_Deferred(of_keys, name), keys)
        for name in frame.schema.fields
    }
    frame = replace(frame, columns=columns)
    if context.caveats.clipped and any(isinstance(step, n.Clip) for step in steps):
        return replace(frame, geometry=Geometry(shapes_at, keys), uncut=frame.geometry, reshaped=True)
    return frame


@dataclass(frozen=True, eq=False)
class _Deferred(Store):
    of_keys: Callable[[Ints], Frame]
    name: str

    def read(self, face: Face, rows: Ints) -> pa.Array:
        return self.of_keys(rows).columns[self.name].read(face)

    def cells(self, rows: Ints) -> list[Cell]:
        return self.of_keys(rows).columns[self.name].cells()
