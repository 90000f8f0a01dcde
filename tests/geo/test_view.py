import pytest
from shapely import LineString, MultiPolygon, Point, box

from mapchat.errors import InputError
from mapchat.geo.shapes import Shapes
from mapchat.geo.view import View


def test_real_geometry_is_tested_and_not_its_box():
    around = LineString([(0, 0), (0, 10), (10, 10)])
    holed = box(0, 0, 10, 10).difference(box(2, 2, 8, 8))
    shapes = Shapes.of([around, holed, box(0, 0, 10, 10), Point(5, 5), None, Point(6, 6)])
    assert shapes.in_view(View(4, 4, 6, 6)).tolist() == [2, 3, 5]


def test_a_view_across_the_antimeridian():
    islands = MultiPolygon([box(177, -1, 180, 1), box(-180, -1, -178, 1)])
    shapes = Shapes.of([Point(179, 0), Point(-179, 0), Point(0, 0), islands])
    assert shapes.in_view(View(170, -5, -170, 5)).tolist() == [0, 1, 3]
    assert shapes.in_view(View(-10, -5, 10, 5)).tolist() == [2]
    assert Shapes.of([islands]).extent == (177, -1, -178, 1)
    assert View(170, -5, -160, 5).center == (-175, 0)


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ((0, 5, 1, 4), "south"),
        ((0, 0, 1, 91), "latitude"),
        ((0, 0, 181, 1), "longitude"),
        ((1, 0, 1, 1), "width"),
        ((0, 0, 1, float("nan")), "four numbers"),
    ],
)
def test_an_impossible_box_names_its_fault(numbers, cause):
    with pytest.raises(InputError, match=cause):
        View.checked(numbers)
