"""Whether a relation holds for each pair of two aligned sides.

Each stage takes the pairs that the one before left open: a raster of a shape that repeats, the coordinates of
small shapes, and last GEOS or the ellipsoid.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import shapely

from mapchat.engine.spatial import planar, raster
from mapchat.engine.spatial.batches import paced
from mapchat.engine.spatial.boxes import Boxes
from mapchat.engine.spatial.cropping import DETAILED_VERTICES, HAIR_DEGREES, cropped, repeats
from mapchat.engine.spatial.distance import outlines_within
from mapchat.engine.spatial.planar import Contact
from mapchat.engine.spatial.sides import Predicate, Side
from mapchat.geo.arrays import Floats, Geometries, Ints, Mask
from mapchat.geo.parallel import in_parallel, slices
from mapchat.geo.shapes import Kind

# "touches" is for a point on a polygon's boundary.
Test: TypeAlias = Predicate | Literal["touches"]

# Borders that were digitised or projected separately overlap by slivers. As shares of the smaller polygon:
_SLIVER = 1e-4  # less than this is not "in"
_BORDER_OVERLAP = 1e-2  # more than this is not "bordering"
_BORDER_GAP = 2e-6  # degrees, about 20 cm: projecting a shared border can part it by a hair
BORDER_GAP_M = 0.25
_PAIRS_AT_ONCE = 4096

_TRUE_FOR: dict[Test, list[Contact]] = {
    "intersects": [Contact.HOLDS, Contact.HELD, Contact.CROSSES],
    "overlaps": [Contact.HOLDS, Contact.HELD, Contact.CROSSES],
    "covers": [Contact.HOLDS],
    "covered_by": [Contact.HELD],
    "borders": [],
    "touches": [],
}

_intersects = partial(paced, shapely.intersects)
_contains_properly = partial(paced, shapely.contains_properly)
_touches = partial(paced, shapely.touches)


def converse(relation: Test | float) -> Test | float:
    """The same relation, with its sides exchanged."""
    return "covers" if relation == "covered_by" else "covered_by" if relation == "covers" else relation


def holds(left: Side, right: Side, relation: Test | float) -> Mask:
    """Every row must have a position. It is quickest when the larger shapes are on the left, in order."""
    if not isinstance(relation, str):
        return _within(left, right, relation)
    if left.shapes.single_points and right.shapes.single_points and relation not in ("borders", "touches"):
        return Boxes.of(left).touch(Boxes.of(right))
    contact = raster.contacts(left, right, BORDER_GAP_M if relation == "borders" else None)
    if relation != "borders" and len(at := _unsure(contact)):
        contact[at] = planar.contacts(left.at(at), right.at(at))
    if relation == "overlaps" and len(at := np.flatnonzero(contact == Contact.CROSSES)):
        contact[at[np.minimum(left.at(at).kinds, right.at(at).kinds) == Kind.POLYGON]] = Contact.UNSURE  # a sliver?
    found = np.array([each in _TRUE_FOR[relation] for each in Contact])[contact]
    if len(at := _unsure(contact)):
        found[at] = _by_geos(left.at(at), right.at(at), relation)
    return np.asarray(found)


def _unsure(contacts: Ints) -> Ints:
    return np.flatnonzero(contacts == np.int8(Contact.UNSURE))


def _within(left: Side, right: Side, metres: float) -> Mask:
    contact = raster.contacts(left, right, metres)
    if not contact.any():
        return _measured(left, right, metres)
    found, at = contact == np.int8(Contact.HOLDS), _unsure(contact)
    found[at] = _measured(left.at(at), right.at(at), metres)
    return np.asarray(found)


def _measured(left: Side, right: Side, metres: float) -> Mask:
    contact = planar.nearness(left, right, metres)
    found = contact == np.int8(Contact.NEAR)
    if len(at := _unsure(contact)):
        found[at] = outlines_within(left.at(at), right.at(at), metres) <= metres
    if _may_meet_between_vertices(left, right):
        at = np.flatnonzero(~found)
        at = at[Boxes.of(left.at(at)).touch(Boxes.of(right.at(at)))]
        found[at] = holds(left.at(at), right.at(at), "intersects")
    return np.asarray(found)


def _may_meet_between_vertices(left: Side, right: Side) -> bool:
    """Whether two shapes can intersect with no vertex on the other's outline: by crossing, or one inside."""
    first, second = left.shapes, right.shapes
    return bool(len(first.rings.x) or len(second.rings.x) or (len(first.lines.x) and len(second.lines.x)))


def built(side: Side) -> Geometries:
    """A geometry for each row, with one object for a row that repeats."""
    rows, positions = np.unique(side.rows, return_inverse=True)
    return side.shapes.geometries(rows)[positions]


def _by_geos(left: Side, right: Side, test: Test) -> Mask:
    if test == "covered_by":
        left, right, test = right, left, "covers"
    left_sizes, right_sizes = left.vertex_counts(), right.vertex_counts()

    def decide(part: slice) -> Mask:
        # Each batch builds its own geometries, since a prepared one cannot be shared between threads.
        first, second = built(left.at(part)), built(right.at(part))
        if test != "covers":  # the others are symmetric, and only the first argument's preparation is used
            swap = left_sizes[part] < right_sizes[part]
            first, second = np.where(swap, second, first), np.where(swap, first, second)
        shapely.prepare(first)
        return _GEOS_TESTS[test](first, second)

    slow = max(left_sizes.max(initial=0), right_sizes.max(initial=0)) > 10 * DETAILED_VERTICES
    return np.concatenate([np.empty(0, bool), *in_parallel(decide, slices(len(left), _PAIRS_AT_ONCE), slow=slow)])


def _overlap(first: Geometries, second: Geometries) -> Mask:
    """Intersects, and not only along a border. A point on a border is inside."""
    found: Mask = _intersects(first, second)
    lesser, greater = np.sort([shapely.get_dimensions(first), shapely.get_dimensions(second)], axis=0)
    at = np.flatnonzero(found & (lesser == Kind.LINE) & (greater == Kind.POLYGON))
    at = at[~_contains_properly(first[at], second[at])]
    found[at] = ~_touches(first[at], second[at])
    at = at[found[at]]
    shared = paced(shapely.intersection, cropped(first[at], shapely.bounds(second[at])), second[at])
    found[at] = shapely.length(shared) > HAIR_DEGREES  # a line that was cut at the border may end a hair inside
    at = np.flatnonzero(found & (lesser == Kind.POLYGON))
    found[at] = _share_more(first[at], second[at], _SLIVER)
    return found


def _border(first: Geometries, second: Geometries) -> Mask:
    """They meet or nearly do, neither is in the other's interior, and two polygons share little ground."""
    found: Mask = paced(partial(shapely.dwithin, distance=_BORDER_GAP), first, second)
    found[found] = ~_contains_properly(first[found], second[found])
    found[found] = ~_contains_properly(second[found], first[found])
    at = np.flatnonzero(found & (np.minimum(*map(shapely.get_dimensions, (first, second))) == Kind.POLYGON))
    found[at] = ~_share_more(first[at], second[at], _BORDER_OVERLAP)
    return found


def _touch(first: Geometries, second: Geometries) -> Mask:
    found: Mask = _intersects(first, second)
    found[found] = ~_contains_properly(first[found], second[found])  # far quicker than what follows
    found[found] = _touches(first[found], second[found])
    return found


_GEOS_TESTS: dict[Test, Callable[[Geometries, Geometries], Mask]] = {
    "intersects": _intersects,
    "covers": partial(paced, shapely.covers),
    "overlaps": _overlap,
    "borders": _border,
    "touches": _touch,
}


def _share_more(first: Geometries, second: Geometries, share: float) -> Mask:
    """Whether two polygons have more than that share of the smaller one's area in common."""
    least = share * np.minimum(_areas(first), _areas(second))
    first_bounds, second_bounds = shapely.bounds(first), shapely.bounds(second)
    low, high = np.maximum(first_bounds, second_bounds)[:, :2], np.minimum(first_bounds, second_bounds)[:, 2:]
    at = np.flatnonzero((high - low).clip(min=0).prod(axis=1) > least)
    # An overlay is slow. A large enough square in both polygons, where their bounds overlap, spares it.
    middle, half = (low[at] + high[at]) / 2, 0.51 * np.sqrt(least[at])[:, None]
    squares = shapely.box(*(middle - half).T, *(middle + half).T)
    shapely.prepare(second[at])
    found = np.zeros(len(first), bool)
    found[at] = _contains_properly(first[at], squares) & _contains_properly(second[at], squares)
    at = at[~found[at]]
    found[at] = shapely.area(paced(shapely.intersection, cropped(first[at], second_bounds[at]), second[at])) > least[at]
    return found


def _areas(polygons: Geometries) -> Floats:
    """In square degrees. A polygon that repeats is measured once."""
    firsts, positions = repeats(polygons)
    return np.asarray(shapely.area(polygons[firsts])[positions])
