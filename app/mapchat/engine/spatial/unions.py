"""Unions of many shapes."""

import numpy as np
import shapely

from mapchat.engine.spatial.batches import in_parallel, weighted_slices
from mapchat.engine.spatial.cropping import collected
from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import Floats, Geometries, Ints, mask_of, offsets_of
from mapchat.geo.shapes import Kind, Shapes, simple_parts
from mapchat.progress import checkpoint

_VERTICES_AT_ONCE = 20_000


def dissolved(side: Side, groups: Ints, group_count: int) -> Shapes:
    """The union of each group's shapes. `groups` is aligned with the rows; a row in group -1 is left out."""
    members = np.flatnonzero((side.kinds != Kind.NONE) & (groups >= 0))
    members = members[np.argsort(groups[members], kind="stable")]
    sizes = np.bincount(groups[members], minlength=group_count)
    starts = offsets_of(sizes)
    if sizes.max(initial=0) <= 1:
        return side.shapes.take(np.where(sizes > 0, np.append(side.rows[members], -1)[starts[:-1]], -1))
    vertices = np.diff(offsets_of(side.at(members).vertex_counts())[starts])

    def dissolve(part: slice) -> Shapes:
        geometries = side.at(members[starts[part.start] : starts[part.stop]]).geometries()
        each = np.split(geometries, starts[part.start + 1 : part.stop] - starts[part.start])
        return Shapes.of([group[0] if len(group) == 1 else union(group) for group in each])

    return Shapes.joined(in_parallel(dissolve, weighted_slices(vertices + 1, _VERTICES_AT_ONCE), slow=True))


def union(geometries: Geometries) -> shapely.Geometry | None:
    """The union of valid geometries, or None if there is nothing in them. Neighbours are merged first."""
    checkpoint()
    parts = simple_parts(geometries)[0]
    if not len(parts):
        return None
    sizes = shapely.get_num_coordinates(parts)
    if sizes.sum() <= _VERTICES_AT_ONCE:
        return shapely.union_all(parts)
    tiles = _tiles(np.arange(len(parts)), shapely.bounds(parts)[:, :2], sizes)
    merged = in_parallel(lambda tile: _merged(parts[tile]), tiles)
    while len(merged) > 1:
        merged = in_parallel(_joined, [merged[at : at + 2] for at in range(0, len(merged), 2)])
    parts = merged[0]
    kinds = np.unique(shapely.get_dimensions(parts))
    if len(kinds) > 1:
        return shapely.geometrycollections(parts)
    return collected(parts, np.zeros(len(parts), np.intp), kinds)[0]


def _tiles(members: Ints, corners: Floats, sizes: Ints) -> list[Ints]:
    """Groups of few vertices, from halving the members by position, so that neighbours follow each other."""
    if len(members) == 1 or sizes[members].sum() <= _VERTICES_AT_ONCE:
        return [members]
    checkpoint()
    places = corners[members]
    middle = len(members) // 2
    members = members[np.argpartition(places[:, np.ptp(places, axis=0).argmax()], middle)]
    return _tiles(members[:middle], corners, sizes) + _tiles(members[middle:], corners, sizes)


def _merged(parts: Geometries) -> Geometries:
    return simple_parts(np.array([shapely.disjoint_subset_union_all(parts)]))[0]


def _joined(halves: list[Geometries]) -> Geometries:
    """The parts of the union of one or two sets of merged parts. Only those near the other set are touched."""
    if len(halves) == 1:
        return halves[0]
    meeting = shapely.STRtree(halves[1]).query(halves[0])
    near = np.concatenate([mask_of(at, len(half)) for at, half in zip(meeting, halves, strict=True)])
    parts = np.concatenate(halves)
    return np.concatenate([parts[~near], _merged(parts[near])])
