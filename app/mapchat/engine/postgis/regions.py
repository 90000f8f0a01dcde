"""Relates a server's rows to shapes of ours.

For each shape there is a test that surely holds and one that may. The server settles nearly all rows with those, and
the few between them are fetched and settled by our own kernels, so that both back ends draw the line in one place.
"""

from typing import NamedTuple

import numpy as np
import shapely

from mapchat.engine import spatial
from mapchat.engine.spatial import Relation, Side
from mapchat.engine.spatial.boxes import Boxes
from mapchat.geo.arrays import Floats, Geometries
from mapchat.geo.shapes import Kind, Shapes, simple_parts
from mapchat.services.postgis.geometry import Geometry
from mapchat.services.postgis.statements import Parameters
from mapchat.services.postgis.values import NotOnServerError

MOST_SHAPES = 50_000  # that are sent in one statement
_MOST_VERTICES = 3_000_000
_MOST_VERTICES_MERGED = 300_000  # a condition repeats its shape, and the server copies each for its parallel workers
_BUFFER_VERTICES = 100
_FARTHEST_M = 500_000
_BAND, _LEAST_BAND_M = 0.003, 0.5  # on each side of a distance, which is more than a buffer can be out by
_BORDER_DEGREES, _BORDER_M = 1e-5, 2  # more than the gap across which shapes still border
_MOST_BOXES = 64
_MOST_POINTS_LISTED = 200  # that each row is compared with in turn


class Tests(NamedTuple):
    """SQL. `near` is for the index, and holds wherever `maybe` does, which holds wherever `sure` does."""

    near: str
    maybe: str
    sure: str

    @property
    def is_exact(self) -> bool:
        return self.maybe == self.sure


def check_size(side: Side, relation: Relation = 0) -> None:
    is_far = not isinstance(relation, str) and not 0 <= relation <= _FARTHEST_M
    if is_far or len(side) > MOST_SHAPES or side.vertex_counts().sum() > _MOST_VERTICES:
        raise NotOnServerError


def boxes_around(side: Side, metres: float | Floats) -> Floats:
    """Rows of W, S, E, N. One that meets the antimeridian goes right round."""
    boxes = Boxes.of(side).grown(metres)
    return np.column_stack([boxes.west, boxes.south.clip(-90), boxes.east, boxes.north.clip(max=90)])


def near_any(geometry: Geometry, side: Side, metres: float, parameters: Parameters) -> str:
    """For the index: it holds for every row within that distance of one of the shapes, which all have a position."""
    boxes = boxes_around(side, metres)
    if len(boxes) > _MOST_BOXES:  # each is tested again for each row that one of them finds
        groups = np.array_split(boxes[np.argsort(boxes[:, 0])], int(_MOST_BOXES**0.5))
        tiles = [tile for each in groups for tile in np.array_split(each[np.argsort(each[:, 1])], len(groups))]
        boxes = np.array([[*tile[:, :2].min(axis=0), *tile[:, 2:].max(axis=0)] for tile in tiles if len(tile)])
    return geometry.near(boxes, parameters)


def to_any(geometry: Geometry, targets: Side, relation: Relation, parameters: Parameters) -> Tests:
    """Whether a row stands in the relation to any of the targets, which all have a position."""
    check_size(targets, relation)
    if (
        targets.vertex_counts().sum() + _BUFFER_VERTICES * len(targets) * (not isinstance(relation, str))
        > _MOST_VERTICES_MERGED
    ):
        raise NotOnServerError
    row, near = geometry.degrees, near_any(geometry, targets, reach(relation), parameters)

    def test(template: str, side: Side) -> str:
        parts = [parameters.shape(part) for part in _merged(side)]
        return f"({' or '.join(template.format(part, row) for part in parts) or 'false'})"

    if not isinstance(relation, str):
        if geometry.single_points and targets.shapes.single_points and len(targets) <= _MOST_POINTS_LISTED:
            pairs = zip(boxes_around(targets, reach(relation)), targets.geometries(), strict=True)
            template = "{2} and " + _within(relation, parameters)
            each = (
                template.format(parameters.shape(point), row, geometry.near([box], parameters)) for box, point in pairs
            )
            within = f"({' or '.join(each) or 'false'})"
            return _unless_wrapped(geometry, near, within, within)
        inner, outer = (Side.whole(each) for each in _bands(targets, relation))
        return _unless_wrapped(geometry, near, test(_INTERSECTS, outer), test(_INTERSECTS, inner))
    maybe, polygons = test(_maybe(relation), targets), targets.at(targets.kinds == Kind.POLYGON)
    if relation in ("overlaps", "covered_by") and geometry.single_points and len(polygons) == len(targets):
        return _unless_wrapped(geometry, near, maybe, maybe)
    is_settled_inside = relation == "overlaps" or (relation == "covered_by" and len(polygons) == 1)
    return _unless_wrapped(geometry, near, maybe, test(_HOLDS, polygons) if is_settled_inside else "false")


def to_each(geometry: Geometry, subjects: Side, relation: Relation, parameters: Parameters) -> tuple[str, Tests]:
    """A FROM item `u`, with a row for each subject and its position as `u.at`; and whether it is related to a row.

    The subjects all have a position.
    """
    check_size(subjects, relation)
    row, shapes = geometry.degrees, subjects.geometries()
    columns = {"shape": shapes}
    if isinstance(relation, str):
        maybe = _maybe(relation).format("u.shape", row)
        is_settled_inside = relation in ("overlaps", "covers") and (subjects.kinds == Kind.POLYGON).all()
        holds = "st_contains({0}, {1})" if geometry.single_points else _HOLDS  # the same for a point, and quicker
        sure = holds.format("u.shape", row) if is_settled_inside else "false"
    elif geometry.single_points and subjects.shapes.single_points:
        maybe = sure = _within(relation, parameters).format("u.shape", row)
    else:
        inner, outer = (Side.whole(each).geometries() for each in _bands(subjects, relation))
        columns = {"shape": outer, "core": inner}
        maybe, sure = _INTERSECTS.format("u.shape", row), f"coalesce({_INTERSECTS.format('u.core', row)}, false)"
    source, near = each_box(geometry, boxes_around(subjects, reach(relation)), columns, parameters)
    return source, _unless_wrapped(geometry, near, maybe, sure)


def each_box(
    geometry: Geometry, boxes: Floats, shapes: dict[str, Geometries], parameters: Parameters
) -> tuple[str, str]:
    """A FROM item `u` with `u.at` and those columns of shapes, and a test for the index of each row's box."""
    outlines = geometry.outlines(boxes)
    columns = shapes if outlines is None else shapes | {"outline": outlines}
    arrays = [parameters.keys(np.arange(len(boxes))), *map(parameters.shapes, columns.values())]
    source = f"unnest({', '.join(arrays)}) as given({', '.join(['at', *columns])})"
    if outlines is None:
        return f"(select * from {source}) as u", "true"
    return (
        f"(select *, {geometry.native_box('outline')} as box from {source} offset 0) as u",
        f"{geometry.column.sql} && u.box",
    )


_INTERSECTS, _HOLDS = "st_intersects({0}, {1})", "st_containsproperly({0}, {1})"


def _maybe(relation: str) -> str:
    return f"st_dwithin({{0}}, {{1}}, {_BORDER_DEGREES})" if relation == "borders" else _INTERSECTS


def _within(metres: float, parameters: Parameters) -> str:
    """Between two points, where PostGIS measures as we do. Our distances are rounded to a micrometre."""
    return f"st_dwithin({{0}}::geography, {{1}}::geography, {parameters.number(metres + 5e-7)})"


def reach(relation: Relation) -> float:
    """Metres beyond which two shapes cannot stand in it."""
    return _BORDER_M if isinstance(relation, str) else relation * (1 + _BAND) + _LEAST_BAND_M


def _bands(side: Side, metres: float) -> tuple[Shapes, Shapes]:
    """Ground that is surely within the distance of each row, and ground that holds all that is."""
    inner = metres * (1 - _BAND) - _LEAST_BAND_M
    outer = spatial.buffered(side, np.full(len(side), reach(metres)))
    return spatial.buffered(side, np.full(len(side), inner)) if inner > 0 else Shapes.none(len(side)), outer


def _merged(side: Side) -> list[shapely.Geometry]:
    """At most one shape of each kind, which the server prepares once for all its rows."""
    side = side.at(side.placed())
    parts, _ = simple_parts(side.geometries())
    kinds = shapely.get_dimensions(parts)
    points, lines, polygons = (parts[kinds == kind] for kind in (Kind.POINT, Kind.LINE, Kind.POLYGON))
    if len(side) > 1 and len(polygons):
        union = spatial.dissolved(Side.whole(Shapes.of(polygons)), np.zeros(len(polygons), np.int64), 1)
        polygons = simple_parts(Side.whole(union).geometries())[0]
    collectors = ((points, shapely.multipoints), (lines, shapely.multilinestrings), (polygons, shapely.multipolygons))
    return [each[0] if len(each) == 1 else collect(each) for each, collect in collectors if len(each)]


def _unless_wrapped(geometry: Geometry, near: str, maybe: str, sure: str) -> Tests:
    if not geometry.has_wrapping:
        return Tests(near, maybe, sure)
    wraps = geometry.wraps
    return Tests(
        near, f"(case when {wraps} then true else {maybe} end)", f"(case when {wraps} then false else {sure} end)"
    )
