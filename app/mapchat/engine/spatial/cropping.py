"""Cuts geometries down to what an overlay needs of them, and its results down to one dimension."""

import numpy as np
import shapely

from mapchat.geo.arrays import Floats, Geometries, Ints
from mapchat.geo.shapes import Kind, simple_parts
from mapchat.progress import checkpoint

DETAILED_VERTICES = 500
_FEW_BOXES = 8
HAIR_DEGREES = 1e-11  # about a micrometre: rounding leaves nothing wider


def repeats(geometries: Geometries) -> tuple[Ints, Ints]:
    """Where each distinct object first appears, and which of them each geometry is."""
    return np.unique(np.fromiter(map(id, geometries), np.uintp), return_index=True, return_inverse=True)[1:]


def cropped(geometries: Geometries, bounds: Floats) -> Geometries:
    """Geometries that equal the given ones within the bounds beside them.

    A detailed polygon that repeats is halved again and again, so that no overlay pays for all its vertices.
    """
    found, (firsts, which) = geometries.copy(), repeats(geometries)
    worth = (np.bincount(which) > _FEW_BOXES) & (shapely.get_dimensions(geometries[firsts]) == Kind.POLYGON)
    worth &= shapely.get_num_coordinates(geometries[firsts]) > DETAILED_VERTICES
    worth &= shapely.get_type_id(geometries[firsts]) != shapely.GeometryType.GEOMETRYCOLLECTION
    waiting = [(geometries[firsts[each]], np.flatnonzero(which == each)) for each in np.flatnonzero(worth)]
    while waiting:
        checkpoint()
        polygon, at = waiting.pop()
        low, high = bounds[at, :2].min(axis=0), bounds[at, 2:].max(axis=0)
        margin = 0.01 * (high - low).max() + 1e-6
        piece = shapely.intersection([polygon], shapely.box(*(low - margin), *(high + margin)))
        # GEOS cannot overlay a collection with an empty shape, so a polygon is never cropped to nothing.
        polygon = of_kinds(piece, np.array([Kind.POLYGON]))[0] or polygon
        if len(at) <= _FEW_BOXES or shapely.get_num_coordinates(polygon) <= DETAILED_VERTICES:
            found[at] = polygon
        else:
            at = at[np.argsort(bounds[at, np.argmax(high - low)])]
            waiting += [(polygon, half) for half in np.array_split(at, 2)]
    return found


def of_kinds(geometries: Geometries, kinds: Ints) -> Geometries:
    """Each geometry's parts of the kind beside it; None if it has none."""
    found = geometries.copy()
    found[shapely.get_dimensions(geometries) != kinds] = None
    mixed = np.flatnonzero(shapely.get_type_id(geometries) == shapely.GeometryType.GEOMETRYCOLLECTION)
    found[mixed] = collected(*simple_parts(geometries[mixed]), kinds[mixed])
    return found


def without_hairs(geometries: Geometries, kinds: Ints) -> Geometries:
    """As `of_kinds`, less the polygons with no width and the lines with no length that an overlay's rounding leaves."""
    found = of_kinds(geometries, kinds)
    parts, owners = simple_parts(found)
    lengths, is_polygon = shapely.length(parts), kinds[owners] == Kind.POLYGON
    hairs = np.where(is_polygon, shapely.area(parts) < HAIR_DEGREES * lengths, lengths < HAIR_DEGREES)
    hairs &= kinds[owners] != Kind.POINT
    if hairs.any():
        rest = np.isin(owners, owners[hairs]) & ~hairs
        found[owners[hairs]] = collected(parts[rest], owners[rest], kinds)[owners[hairs]]
    return found


def collected(parts: Geometries, owners: Ints, kinds: Ints) -> Geometries:
    """One geometry for each of `kinds`, from its parts of that kind; None if it has none. `owners` ascend."""
    kept = shapely.get_dimensions(parts) == kinds[owners]
    parts, owners = parts[kept], owners[kept]
    found = np.full(len(kinds), None, object)
    alone = np.bincount(owners)[owners] == 1
    found[owners[alone]] = parts[alone]
    for kind, collect in enumerate((shapely.multipoints, shapely.multilinestrings, shapely.multipolygons)):
        if (several := ~alone & (kinds[owners] == kind)).any():
            collect(parts[several], indices=owners[several], out=found)
    return found
