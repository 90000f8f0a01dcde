"""Finds the rows of a server's table that a spatial step can need, so that only those are fetched."""

from contextlib import suppress

import numpy as np
import shapely

from mapchat.engine import relations, spatial
from mapchat.engine.context import Context
from mapchat.engine.frame import Frame
from mapchat.engine.postgis import regions
from mapchat.engine.postgis.selection import Selection
from mapchat.geo.arrays import Floats, Ints
from mapchat.geo.shapes import Kind
from mapchat.plan import nodes as n
from mapchat.project.map_layer import MapLayer
from mapchat.services.postgis.layer import ServerLayer
from mapchat.services.postgis.statements import Parameters, packed_keys, unpacked_keys
from mapchat.services.postgis.values import NotOnServerError
from mapchat.services.postgres import StatementError

_SPARE_M = 2.0
_EDGE_DEGREES = 0.02  # PostGIS takes an edge for a great circle, and we for straight in degrees
_FAR_M = 20_000  # from which the corners of a box hold too many rows
_MOST_TRIED = 100_000  # for one subject, when its own segments are all that is near


def near(table: n.Pipeline, frame: Frame, context: Context, metres: float) -> Frame | None:
    """As `served.near`; None if the whole table is to be fetched."""
    with suppress(NotOnServerError, StatementError):
        selection = _selection(table, frame, context)
        subjects = frame.side.at(frame.side.placed())
        if not len(selection.own_rows(frame)):
            return selection.frame(_within(selection, subjects, np.full(len(subjects), metres)))
        # With one that is another feature, so that no row seems to be all that there is.
        others = nearest_keys(selection, frame, 1)
        return selection.frame(np.union1d(others, _within(selection, subjects, np.full(len(subjects), metres))))
    return None


def nearest(table: n.Pipeline, frame: Frame, context: Context, count: int) -> Frame | None:
    """As `served.nearest`; None if the whole table is to be fetched."""
    with suppress(NotOnServerError, StatementError):
        selection = _selection(table, frame, context)
        return selection.frame(nearest_keys(selection, frame, count))
    return None


def nearest_keys(selection: Selection, frame: Frame, count: int, *, as_features: bool = True) -> Ints:
    """Rows that include the `count` nearest to each of the frame's, and all that tie with those.

    The index gives some that are near in the table's own plane. The last of those, on the ellipsoid, says how far the
    true nearest can be. With `as_features`, segments that share a name count as one.
    """
    placed, tried = frame.side.placed(), count
    frame = frame.take(placed)
    regions.check_size(frame.side)
    reach, waiting = np.full(frame.size, np.inf), np.arange(frame.size)
    tried += bool(len(selection.own_rows(frame)))
    while len(waiting):
        keys, fewest = _nearest_in_plane(selection, frame.side.at(waiting), tried)
        subjects, targets = relations.sides(
            frame.take(waiting), selection.frame(keys), always_ids=as_features and count > 1
        )
        owners, _, metres = spatial.nearest(subjects, targets, count)
        is_done = np.bincount(owners, minlength=len(waiting)) == count
        reach[waiting[owners]] = metres  # the last of each is its farthest
        if fewest < tried:  # the table has no more
            return keys
        if (tried := 8 * tried) > _MOST_TRIED:
            raise NotOnServerError
        waiting = waiting[~is_done]
    return _within(selection, frame.side, reach)


def expected_near(layer: MapLayer, side: spatial.Side, metres: float) -> float:
    """How many rows the server expects to read for those within that distance of the shapes."""
    data, parameters = layer.data, Parameters()
    assert isinstance(data, ServerLayer)
    test = regions.near_any(data.geometry, side.at(side.placed()), metres, parameters) if data.geometry else "true"
    return data.database.estimate(f"select from {data.table.sql} where {test}", parameters)


def _selection(table: n.Pipeline, frame: Frame, context: Context) -> Selection:
    if len(table.source.schema.layers[0].data) < frame.size:
        raise NotOnServerError
    with context.aside() as aside:
        return Selection.of_all(table, aside)


def _nearest_in_plane(selection: Selection, subjects: spatial.Side, count: int) -> tuple[Ints, int]:
    """The keys of that many rows for each subject, and the fewest that any subject got."""
    data, parameters, geometry = selection.data, selection.parameters, selection.data.geometry
    if geometry is None or geometry.srid is None or selection.expressions.clipped:
        raise NotOnServerError
    spots = shapely.points(*subjects.shapes.centers(subjects.rows))
    spot = geometry.in_own_system("u.spot") + "::geography" * geometry.is_geography
    each = (
        f"select {data.key} as key from {data.table.sql} where {selection.kept} and not {geometry.unplaced} "
        f"order by {geometry.column.sql} <-> {spot} limit {count:d}"
    )
    rows = data.database.rows(
        f"select found.* from unnest({parameters.shapes(spots)}) as u(spot) cross join lateral "
        f"(select {packed_keys('key')}, count(*) from ({each}) as each) as found",
        parameters,
    )
    return np.unique(unpacked_keys(*(packed for packed, _ in rows))), min(size for _, size in rows)


def _within(selection: Selection, subjects: spatial.Side, metres: Floats) -> Ints:
    """The rows within each subject's distance of it, and a few more."""
    data, parameters, geometry = selection.data, selection.parameters, selection.data.geometry
    regions.check_size(subjects)
    if geometry is None:
        raise NotOnServerError
    metres = metres * 1.001 + _SPARE_M
    is_far = bool(metres.max(initial=0) > _FAR_M) and not geometry.has_wrapping
    shapes = {"shape": shapely.segmentize(subjects.geometries(), _EDGE_DEGREES)} if is_far else {}
    source, near = regions.each_box(geometry, regions.boxes_around(subjects, metres), shapes, parameters)
    if is_far:
        row = (
            geometry.degrees
            if max(geometry.kinds) == Kind.POINT
            else f"st_segmentize({geometry.degrees}, {_EDGE_DEGREES})"
        )
        near += (
            f" and st_dwithin({row}::geography, u.shape::geography, ({parameters.numbers(metres.tolist())})[u.at + 1])"
        )
    return data.keys_for_each(source, f"{selection.kept} and {near}", parameters)
