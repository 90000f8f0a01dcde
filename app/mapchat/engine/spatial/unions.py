"""Unions of many shapes. Neighbours are merged first, and a part that meets no other stays out of GEOS after that."""

import numpy as np
import shapely

from mapchat.engine.spatial.batches import stoppable, weighted_slices
from mapchat.engine.spatial.boxes import Boxes
from mapchat.engine.spatial.joins import Join
from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import Floats, Geometries, Ints, offsets_of
from mapchat.geo.parallel import in_parallel
from mapchat.geo.shapes import Kind, Shapes, simple_parts
from mapchat.progress import checkpoint

_VERTICES_AT_ONCE = 20_000
_ROW_WEIGHT = 4  # building a geometry takes as long as this many vertices


@stoppable
def dissolved(side: Side, groups: Ints, group_count: int) -> Shapes:
    """The union of each group's shapes. `groups` is aligned with the rows; a row in group -1 is left out."""
    members = np.flatnonzero((side.kinds != Kind.NONE) & (groups >= 0))
    members = members[np.argsort(groups[members], kind="stable")]
    sizes = np.bincount(groups[members], minlength=group_count)
    starts = offsets_of(sizes)
    if sizes.max(initial=0) <= 1:
        return side.shapes.take(np.where(sizes > 0, np.append(side.rows[members], -1)[starts[:-1]], -1))
    weights = np.diff(offsets_of(side.at(members).vertex_counts() + _ROW_WEIGHT)[starts])

    def dissolve(part: slice) -> Shapes:
        rows = side.at(members[starts[part.start] : starts[part.stop]])
        if weights[part.start] > _VERTICES_AT_ONCE:  # such a group is a batch of its own
            return union_parts(rows).as_one()
        each = np.split(rows.geometries(), starts[part.start + 1 : part.stop] - starts[part.start])
        return Shapes.of([group[0] if len(group) == 1 else shapely.disjoint_subset_union_all(group) for group in each])

    return Shapes.joined(in_parallel(dissolve, weighted_slices(weights + 1, _VERTICES_AT_ONCE), slow=True))


def union(geometries: Geometries) -> shapely.Geometry | None:
    """The union of valid geometries, or None if there is nothing in them."""
    return Side.whole(union_parts(Side.whole(Shapes.of(geometries))).as_one()).geometries()[0]


def union_parts(side: Side) -> Shapes:
    """The union of the rows, with a row for each of its points, lines and polygons."""
    side = side.at(side.placed())
    boxes, weights = Boxes.of(side), side.vertex_counts() + _ROW_WEIGHT
    tiles = _tiles(np.arange(len(side)), np.column_stack([boxes.west, boxes.south]), weights)
    merged = in_parallel(lambda tile: _merged(side.at(tile).geometries()), tiles, slow=len(side) > 1)
    while len(merged) > 1:
        merged = in_parallel(_joined, [merged[at : at + 2] for at in range(0, len(merged), 2)], slow=True)
    return merged[0]


def _tiles(members: Ints, corners: Floats, weights: Ints) -> list[Ints]:
    """Groups of few vertices, from halving the members by position, so that neighbours follow each other."""
    if len(members) <= 1 or weights[members].sum() <= _VERTICES_AT_ONCE:
        return [members]
    checkpoint()
    places = corners[members]
    middle = len(members) // 2
    members = members[np.argpartition(places[:, np.ptp(places, axis=0).argmax()], middle)]
    return _tiles(members[:middle], corners, weights) + _tiles(members[middle:], corners, weights)


def _merged(geometries: Geometries) -> Shapes:
    if len(geometries) > 1 or (shapely.get_type_id(geometries) == shapely.GeometryType.GEOMETRYCOLLECTION).any():
        geometries = np.array([shapely.disjoint_subset_union_all(simple_parts(geometries)[0])])
    return Shapes.of_many(simple_parts(geometries)[0])


def _joined(halves: list[Shapes]) -> Shapes:
    """The parts of the union of one or two sets of merged parts. Only those that meet the other set are rebuilt."""
    if len(halves) == 1:
        return halves[0]
    meeting = [np.zeros(len(half), bool) for half in halves]

    def mark(first: Ints, second: Ints) -> None:
        meeting[0][first] = meeting[1][second] = True

    Join(Side.whole(halves[0]), Side.whole(halves[1]), "intersects").run(mark)
    masks = list(zip(halves, meeting, strict=True))
    merged = _merged(np.concatenate([half.geometries(np.flatnonzero(met)) for half, met in masks]))
    return Shapes.joined([*(half.take(np.flatnonzero(~met)) for half, met in masks), merged])
