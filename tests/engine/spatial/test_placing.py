import numpy as np
import pytest
import shapely

from mapchat.engine.spatial import border_repeats, containing, in_direction
from support.geodesy import matrix, scene, side_of

pytestmark = pytest.mark.usefixtures("either_method")
WEST, EAST, BOTH = shapely.box(0, 0, 2, 2), shapely.box(2, 0, 3, 2), shapely.box(-1, -1, 9, 9)


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("POINT (1 1)", 1),
        ("POINT (2.5 1)", 3),
        ("POINT (2 1)", 1),
        ("POINT (5 5)", 0),
        ("POINT (20 20)", -1),
        ("POINT EMPTY", -1),
        ("LINESTRING (2.1 1, 2.9 1)", 3),
        ("LINESTRING (1 1, 2.9 1)", 0),
        ("LINESTRING (2.5 1, 20 1)", 0),
        ("POLYGON ((9 0, 10 0, 10 1, 9 1, 9 0))", -1),
    ],
)
def test_a_subject_lies_in_the_smallest_polygon_that_holds_most_of_it(subject, expected):
    polygons = side_of([BOTH, WEST, None, EAST, shapely.Point(20, 20)])
    assert containing(side_of([shapely.from_wkt(subject)]), polygons).tolist() == [expected]


def test_a_straddling_shape_lies_where_most_of_it_is():
    subjects = side_of([shapely.box(1.8, 0, 2.5, 1), shapely.LineString([(1, 1), (2.5, 1)])])
    assert containing(subjects, side_of([WEST, EAST])).tolist() == [1, 0]


def test_a_polygon_does_not_lie_in_itself():
    polygons = side_of([WEST, BOTH], np.arange(2))
    assert containing(polygons.at(slice(1)), polygons).tolist() == [1]


@pytest.mark.parametrize("count", [30, 600])
@pytest.mark.parametrize("place", ["town", "antimeridian"])
def test_a_point_on_several_boundaries_counts_for_the_earliest(place, count, seed=0):
    polygons, points = scene(place, "polygons", seed, 20), scene(place, "points", seed, count)
    touching = matrix(shapely.touches, polygons, points, False)
    later = touching & (touching.cumsum(axis=0) > 1)
    found = border_repeats(side_of(polygons), side_of(points))
    assert later.any()
    assert sorted(zip(*found, strict=True)) == list(zip(*np.nonzero(later), strict=True))


@pytest.mark.parametrize(
    ("target", "direction", "expected"),
    [
        ("POINT (0 0)", "north", [True, False, True, False, False]),
        ("POINT (179 0)", "east", [False, False, False, True, False]),
        ("POLYGON ((0 0, 4 0, 4 3, 0 3, 0 0))", "north", [False, False, True, False, False]),
        ("LINESTRING (0 0, 10 10)", "north", [True, False, False, False, False]),
        ("POINT EMPTY", "south", [False] * 5),
    ],
)
def test_directions(target, direction, expected):
    subjects = side_of([*shapely.points([(1, 2), (1, -2), (8, 6), (-179.5, 0)]), None])
    assert in_direction(subjects, side_of([shapely.from_wkt(target)]), direction).tolist() == expected
