import numpy as np
import pytest
import shapely

from mapchat.engine.spatial import Side, any_related, buffered, clipped, dissolved, erased, intersections
from mapchat.errors import QueryError
from support.geodesy import KINDS, PLACES, parts_of, present, scene, side_of

pytestmark = pytest.mark.usefixtures("either_method")
SOME_PLACES = ["town", "antimeridian", "continent"]


def size(geometry, dimension):
    """The number of points, or the length or area in degrees, of the parts of that dimension."""
    return sum((1, part.length, part.area)[dimension] for part in parts_of(geometry, dimension))


def assert_same_ground(shapes, expected, dimensions, place):
    found = Side.whole(shapes).geometries()
    assert shapely.is_valid(found[present(found)]).all()
    for ours, theirs, dimension in zip(found, expected, dimensions, strict=True):
        hair = 1e-7 * PLACES[place][3] ** max(dimension, 1)
        assert size(ours, dimension) == pytest.approx(size(theirs, dimension), rel=1e-7, abs=hair)
        if size(theirs, dimension) > hair:
            assert shapely.get_dimensions(ours) == dimension
            assert theirs.buffer(1e-9).covers(ours)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("place", SOME_PLACES)
def test_clip_and_erase_agree_with_shapely(place, kind, seed=0):
    shapes, region = scene(place, kind, seed, 30), scene(place, "polygons", seed + 1, 8)
    ground, dimensions = shapely.union_all(region), shapely.get_dimensions(shapes)
    for ours, theirs in ((clipped, shapely.intersection), (erased, shapely.difference)):
        assert_same_ground(ours(side_of(shapes), side_of(region)), theirs(shapes, ground), dimensions, place)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("place", SOME_PLACES)
def test_intersections_agree_with_shapely(place, kind, seed=0):
    first, second = scene(place, kind, seed), scene(place, "polygons", seed + 1, 8)
    left, right = np.indices((len(first), len(second))).reshape(2, -1)
    sides = [side_of(first).at(left), side_of(second).at(right)]
    expected = shapely.intersection(first[left], np.where(present(second), second, None)[right])
    dimensions = np.minimum(shapely.get_dimensions(first[left]), shapely.get_dimensions(second[right]))
    assert_same_ground(intersections(*sides), expected, dimensions, place)
    assert_same_ground(intersections(*sides[::-1]), expected, dimensions, place)


@pytest.mark.parametrize("kind", KINDS[:3])
@pytest.mark.parametrize("place", SOME_PLACES)
def test_dissolve_agrees_with_shapely(place, kind, seed=0):
    shapes, groups = scene(place, kind, seed, 60), np.random.default_rng(seed).choice([-1, 0, 0, 0, 2], 60)
    expected = [shapely.union_all(shapes[groups == group]) for group in range(4)]
    assert_same_ground(dissolved(side_of(shapes), groups, 4), expected, [KINDS.index(kind)] * 4, place)


def test_dissolving_a_grid_leaves_no_inner_borders():
    x, y = np.indices((12, 12)).reshape(2, -1)
    whole = dissolved(side_of(shapely.box(x, y, x + 1, y + 1)), np.zeros(144, int), 1).geometries(np.arange(1))[0]
    assert whole.geom_type == "Polygon"
    assert whole.equals(shapely.box(0, 0, 12, 12))


def test_too_many_new_vertices_are_refused(monkeypatch):
    monkeypatch.setattr("mapchat.engine.spatial.allowance.MOST_VERTICES", 20)
    squares, corner = side_of([shapely.box(0, 0, 1, 1)] * 5), side_of([shapely.box(0.5, 0.5, 2, 2)])
    for make in (
        lambda: clipped(squares, corner),
        lambda: intersections(squares, squares),
        lambda: buffered(squares, np.ones(5)),
    ):
        with pytest.raises(QueryError, match="more than 20 vertices"):
            make()


@pytest.mark.parametrize("nothing", [[], [None], [shapely.Point(0, 0)]])
def test_a_region_with_no_polygon_holds_nothing(nothing):
    shapes = side_of([shapely.Point(0, 0), shapely.box(-1, -1, 1, 1), None])
    assert clipped(shapes, side_of(nothing)).kinds.tolist() == [-1, -1, -1]
    assert erased(shapes, side_of(nothing)).wkb.equals(shapes.shapes.wkb)
    assert len(clipped(side_of([]), shapes)) == 0


_CORNER = np.array([-96.8, 33.1])


def _slanted(seed):
    corners = np.random.default_rng(seed).uniform(0, 0.3, (6, 5, 2)) + _CORNER
    return side_of(shapely.convex_hull(shapely.multipoints(corners)))


@pytest.mark.parametrize("seed", range(5))
def test_polygons_erased_by_themselves_leave_no_hairline(seed):
    zones = _slanted(seed)
    assert shapely.is_missing(erased(zones, zones).geometries(np.arange(len(zones)))).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_line_cut_at_a_border_is_not_inside_it(seed):
    zone = _slanted(seed).at(np.array([0]))
    roads = side_of(shapely.linestrings(np.random.default_rng(seed).uniform(0, 0.3, (200, 2, 2)) + _CORNER))
    rest = erased(roads, zone)
    outside = Side(rest, np.flatnonzero(~shapely.is_missing(rest.geometries(np.arange(len(roads))))))
    assert len(outside) and not any_related(outside, zone, "overlaps").any()
