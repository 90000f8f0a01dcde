import numpy as np
import pytest
import shapely
from pyproj import Proj

from mapchat.engine.spatial import Side, binned, buffered, centres
from mapchat.errors import QueryError
from support.geodesy import GEOD, PLACES, area_m2, metres_apart, parts_of, present, scene, side_of, unit_m


def buffer_of(geometry, metres):
    return Side.whole(buffered(side_of([geometry]), np.array([metres], float))).geometries()[0]


@pytest.mark.parametrize("metres", [5, 2000, 900_000])
@pytest.mark.parametrize("centre", [(-96.8, 33), (180, -17), (-179.99999, 65), (40, 89.99), (0, -90)])
def test_a_buffered_point_is_a_geodesic_circle(centre, metres):
    circle, starts = buffer_of(shapely.Point(centre), metres), (*np.tile(centre, (72, 1)).T, np.arange(1, 360, 5.0))
    inner, outer = (shapely.points(*GEOD.fwd(*starts, np.full(72, metres * share))[:2]) for share in (0.999, 1.001))
    assert circle.is_valid
    assert shapely.intersects(circle, inner).all()
    assert not shapely.intersects(circle, outer).any()


@pytest.mark.parametrize("place", ["town", "antimeridian", "arctic", "continent"])
def test_a_buffers_outline_is_at_its_distance(place, seed=0):
    shapes, metres = scene(place, "mixed", seed, 8), unit_m(place)
    buffers = Side.whole(buffered(side_of(shapes), np.full(len(shapes), metres))).geometries()
    assert present(buffers).tolist() == present(shapes).tolist()
    for shape, buffer in zip(shapes[present(shapes)], buffers[present(shapes)], strict=True):
        outline = shapely.get_coordinates(buffer)
        outline = outline[(np.abs(outline) < (180, 90)).all(axis=1)]
        away = [metres_apart(shape, point) for point in shapely.points(outline[:: len(outline) // 6])]
        assert buffer.is_valid
        assert buffer.covers(shape)
        assert away == pytest.approx([metres] * len(away), rel=2e-3)


def test_a_negative_distance_shrinks_polygons_and_leaves_nothing_of_the_rest():
    square = shapely.box(0, 0, 0.01, 0.01)
    width, height = GEOD.inv(0, 0, 0.01, 0)[2], GEOD.inv(0, 0, 0, 0.01)[2]
    assert area_m2(buffer_of(square, -100)) == pytest.approx((width - 200) * (height - 200), rel=1e-4)
    assert buffer_of(square, 0).equals(square)
    assert [buffer_of(square, -600), buffer_of(square, np.nan), buffer_of(square.exterior, -1)] == [None] * 3


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("place", ["town", "antimeridian", "arctic"])
def test_centres_agree_with_centroids_on_a_local_projection(place, seed=0):
    shapes, (west, south, across, up) = scene(place, "mixed", seed, 30), PLACES[place]
    plane = Proj(proj="laea", lon_0=west + 8 * across, lat_0=south + 8 * up, ellps="WGS84")
    found = centres(side_of(shapes))
    assert (found.kinds == 0).tolist() == present(shapes).tolist()
    for row in np.flatnonzero(present(shapes)):
        dense = shapely.GeometryCollection(list(shapely.segmentize(parts_of(shapes[row]), across / 20)))
        centroid = shapely.transform(dense, plane, interleaved=False).centroid
        assert centroid.distance(shapely.Point(plane(found.west[row], found.south[row]))) < unit_m(place) / 1000


@pytest.mark.parametrize(("shape", "area"), [("hexagon", 3**0.5 / 2), ("square", 1)])
@pytest.mark.parametrize("place", ["town", "antimeridian", "arctic", "continent"])
def test_bins_have_equal_areas_and_hold_their_points(place, shape, area, seed=0):
    points, width = scene(place, "points", seed, 60), 3 * unit_m(place)
    shapes, cell_of = binned(side_of(points), width, shape, most=1000)
    cells, placed = Side.whole(shapes).geometries(), present(points)
    assert (cell_of >= 0).tolist() == placed.tolist()
    assert set(cell_of[placed]) == set(range(len(cells)))
    twins = np.array([points[placed], shapely.transform(points[placed], lambda xy: xy - (360, 0))])  # 180° is -180°
    assert shapely.dwithin(cells[cell_of[placed]], twins, PLACES[place][2] / 1000).any(axis=0).all()
    assert [area_m2(cell) for cell in cells] == pytest.approx([area * width**2] * len(cells), rel=1e-3)
    assert shapely.union_all(cells).area == pytest.approx(shapely.area(cells).sum())


def test_bins_cover_points_all_over_the_world():
    points = shapely.points(np.random.default_rng(0).uniform((-180, -90), (180, 90), (200, 2)))
    shapes, cell_of = binned(side_of(points), 1_500_000, "hexagon", most=1000)
    assert shapely.dwithin(shapes.geometries(cell_of), points, 0.01).all()


@pytest.mark.parametrize(("metres", "message"), [(0, "cannot be 0 m wide"), (1, "the limit is 5")])
def test_too_fine_a_grid_is_refused(metres, message):
    with pytest.raises(QueryError, match=message):
        binned(side_of(scene("town", "points", 0)), metres, "square", most=5)
