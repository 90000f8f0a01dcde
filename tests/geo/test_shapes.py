import numpy as np
import pytest
import shapely

from mapchat.geo.shapes import Shapes

MIXED = shapely.from_wkt(
    [
        "POINT (1 2)",
        None,
        "MULTILINESTRING ((0 0, 1 1), (2 2, 3 3, 4 2))",
        "POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 8 4, 8 1, 5 1))",
        "GEOMETRYCOLLECTION (MULTIPOINT (7 7, 8 8), LINESTRING (0 1, 0 2))",
    ]
)


def assert_same(shapes, geometries):
    expected = Shapes.of(geometries)
    assert shapes.wkb.equals(expected.wkb)
    for name in ("kinds", "west", "south", "east", "north"):
        np.testing.assert_array_equal(getattr(shapes, name), getattr(expected, name))
    for paths in ("points", "lines", "rings"):
        for name in ("x", "y", "run_starts", "row_starts"):
            np.testing.assert_array_equal(*(getattr(getattr(each, paths), name) for each in (shapes, expected)))


@pytest.mark.parametrize("rows", [[], [-1], [4, 3, 3, -1, 1, 0, 2]])
def test_take_repeats_reorders_and_leaves_gaps(rows):
    assert_same(Shapes.of(MIXED).take(np.array(rows, int)), [None if row < 0 else MIXED[row] for row in rows])


def test_rows_with_no_position():
    assert_same(Shapes.none(3), [None] * 3)
    assert_same(Shapes.none(0).take(np.array([-1, -1])), [None] * 2)


def test_points_from_coordinates():
    shapes = Shapes.of_points(np.array([1.0, np.nan, 3.0, 5.0]), np.array([2.0, 0.0, np.inf, -6.0]))
    assert_same(shapes, [shapely.Point(1, 2), None, None, shapely.Point(5, -6)])
    assert_same(Shapes.of_points(np.empty(0), np.empty(0)), [])


@pytest.mark.parametrize(
    "whole",
    [
        "POINT (1 2)",
        "MULTIPOINT (7 7, 8 8)",
        "MULTILINESTRING ((0 0, 1 1), (2 2, 3 3, 4 2))",
        "MULTIPOLYGON (((0 0, 9 0, 9 9, 0 0), (5 1, 8 4, 8 1, 5 1)), ((-1 0, -2 0, -1 1, -1 0)))",
        "GEOMETRYCOLLECTION (LINESTRING (0 1, 0 2), POINT (7 7))",
        None,
    ],
)
def test_parts_become_one_row(whole):
    geometry = shapely.from_wkt(whole)
    assert_same(Shapes.of_many(shapely.get_parts(geometry)).as_one(), [geometry])
