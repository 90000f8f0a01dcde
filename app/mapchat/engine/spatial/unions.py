"""Unions of many shapes."""

import numpy as np
import shapely

from mapchat.engine.spatial.batches import in_parallel, weighted_slices
from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import Geometries, Ints, offsets_of
from mapchat.geo.shapes import Kind, Shapes, simple_parts
from mapchat.progress import checkpoint

_VERTICES_AT_ONCE = 20_000


def dissolved(side: Side, groups: Ints, group_count: int) -> Shapes:
    """The union of each group's shapes. `groups` is aligned with the rows; a row in group -1 is left out."""
    members = np.flatnonzero((side.kinds != Kind.NONE) & (groups >= 0))
    members = members[np.argsort(groups[members], kind="stable")]
    sizes = np.bincount(groups[members], minlength=group_count)
    starts = offsets_of(sizes)
    vertices = np.diff(offsets_of(side.at(members).vertex_counts())[starts])

    def dissolve(part: slice) -> Shapes:
        geometries = side.at(members[starts[part.start] : starts[part.stop]]).geometries()
        each = np.split(geometries, starts[part.start + 1 : part.stop] - starts[part.start])
        return Shapes.of([union(group) for group in each])

    return Shapes.joined(in_parallel(dissolve, weighted_slices(vertices + 1, _VERTICES_AT_ONCE), slow=True))


def union(geometries: Geometries) -> shapely.Geometry | None:
    checkpoint()
    return shapely.union_all(simple_parts(geometries)[0])
