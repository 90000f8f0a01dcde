import numpy as np
import pytest
from shapely import Point, box

from mapchat.engine.spatial import Side, any_related, distances
from mapchat.geo.measures import areas, lengths
from mapchat.geo.shapes import Shapes
from support import reference


@pytest.mark.parametrize("place", reference.PLACES)
def test_lengths_and_areas_agree_with_pyproj(place):
    rng = np.random.default_rng(1)
    lines, polygons = (reference.random_shapes(rng, place, kind, 20) for kind in ("line", "polygon"))
    assert lengths(Shapes.of(lines), np.arange(20)) == pytest.approx([*map(reference.length, lines)], rel=1e-9)
    assert areas(Shapes.of(polygons), np.arange(20)) == pytest.approx([*map(reference.area, polygons)], rel=1e-5)


def test_a_hole_is_no_part_of_an_area():
    whole, hole = box(0, 0, 1, 1), box(0.2, 0.2, 0.4, 0.4)
    assert areas(Shapes.of([whole.difference(hole)]), np.arange(1)) == pytest.approx(
        reference.area(whole) - reference.area(hole), rel=1e-5
    )


@pytest.mark.parametrize("place", reference.PLACES)
@pytest.mark.parametrize(
    "kinds", [("point", "point"), ("point", "line"), ("line", "polygon"), ("polygon", "point"), ("line", "line")]
)
def test_distances_agree_with_a_search_along_the_outlines(place, kinds):
    rng = np.random.default_rng(2)
    sources, targets = (
        reference.random_shapes(rng, place, kind, count) for kind, count in zip(kinds, (5, 3), strict=True)
    )
    expected = np.array([min(reference.distance(source, target) for target in targets) for source in sources])
    sides = Side.whole(Shapes.of(sources)), Side.whole(Shapes.of(targets))
    assert distances(*sides) == pytest.approx(expected, rel=1e-4, abs=0.5)
    limit = expected.mean() + 1
    assert any_related(*sides, float(limit)).tolist() == (expected <= limit).tolist()


def test_the_nearest_across_an_ocean_and_over_the_pole():
    rng = np.random.default_rng(3)
    points = [Point(xy) for xy in rng.uniform((-180, -90), (180, 90), (80, 2))]
    expected = [min(reference.GEOD.inv(a.x, a.y, b.x, b.y)[2] for b in points[70:]) for a in points[:70]]
    shapes = Shapes.of(points)
    assert distances(Side(shapes, np.arange(70)), Side(shapes, np.arange(70, 80))) == pytest.approx(expected, rel=1e-9)
