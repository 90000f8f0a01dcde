import numpy as np
import pytest
import shapely

from mapchat.engine.spatial import distances, nearest
from support.geodesy import GEOD, PLACES, measured_scenes, metres_apart, scene, side_of

pytestmark = pytest.mark.usefixtures("either_method")
PAIRINGS = [("points", "points"), ("points", "lines"), ("polygons", "points"), ("mixed", "mixed")]


def assert_nearest(subjects, targets, metres, count, limit=np.inf):
    subject, target, found = nearest(subjects, targets, count, limit=limit)
    least = np.sort(metres, axis=1)[:, :count]
    kept = np.isfinite(least) & (least <= limit)
    assert subject.tolist() == np.nonzero(kept)[0].tolist()
    assert found == pytest.approx(least[kept], abs=1e-3)
    assert found == pytest.approx(metres[subject, target], abs=1e-3)
    assert len(set(zip(subject, target, strict=True))) == len(subject)


@pytest.mark.parametrize("kinds", PAIRINGS)
@pytest.mark.parametrize("place", PLACES)
def test_distances_and_nearest_agree_with_pyproj_to_a_millimetre(place, kinds, seed=0):
    subjects, targets, metres = measured_scenes(place, *kinds, seed)
    subjects, targets, least = side_of(subjects), side_of(targets), metres.min(axis=1)
    limit = np.median(least[np.isfinite(least)]) + 0.01
    assert distances(subjects, targets) == pytest.approx(least, abs=1e-3)
    assert distances(targets, subjects) == pytest.approx(metres.min(axis=0), abs=1e-3)
    assert distances(subjects, targets, limit=limit) == pytest.approx(np.where(least > limit, np.inf, least), abs=1e-3)
    for count in (1, 3, 50):
        assert_nearest(subjects, targets, metres, count)
    assert_nearest(subjects, targets, metres, 2, limit)


@pytest.mark.parametrize("sizes", [(60, 60), (1, 400), (400, 1)])
def test_points_all_over_the_world(sizes):
    rng = np.random.default_rng(1)
    here, there = (np.c_[rng.uniform(-180, 180, n), np.degrees(np.arcsin(rng.uniform(-1, 1, n)))] for n in sizes)
    metres = GEOD.inv(*np.repeat(here, sizes[1], axis=0).T, *np.tile(there, (sizes[0], 1)).T)[2].reshape(sizes)
    for count in (1, 4):
        assert_nearest(side_of(shapely.points(here)), side_of(shapely.points(there)), metres, count)


@pytest.mark.parametrize("size", [0, 0.002])
def test_many_subjects_against_a_few_long_outlines(size):
    rng = np.random.default_rng(2)
    turns = rng.normal(0, 0.2, (3, 150)).cumsum(axis=1)
    roads = side_of(shapely.linestrings(np.dstack([np.cos(turns), np.sin(turns)]).cumsum(axis=1) / 500 + (20, 60)))
    x, y = rng.normal((20, 60), 0.2, (1100, 2)).T
    subjects = side_of(shapely.box(x, y, x + size, y + size) if size else shapely.points(x, y))
    _, target, metres = nearest(subjects, roads)
    for row in range(0, len(x), 100):
        each = [metres_apart(subjects.geometries()[row], road) for road in roads.geometries()]
        assert (metres[row], each[target[row]]) == pytest.approx((min(each), min(each)), abs=1e-3)
    assert metres == pytest.approx(nearest(subjects, roads, 2)[2][::2], abs=1e-5)


def test_a_tie_goes_to_the_earlier_target():
    targets = side_of(shapely.from_wkt(["POINT (0 5)", "LINESTRING (1 0, 2 0)", "POINT (-1 0)", "POINT (1 0)"]))
    subjects = side_of([shapely.Point(0, 0), shapely.box(-3, -3, 3, 3)])
    assert nearest(subjects, targets)[1].tolist() == [1, 1]
    assert nearest(subjects, targets, 2)[1].tolist() == [1, 2, 1, 2]


def test_points_in_one_spot_are_nearest_to_the_earliest_other():
    stack = side_of(shapely.points(np.full((40, 2), 7.0)), np.arange(40))
    _, target, metres = nearest(stack, stack, 2)
    assert target.tolist() == [1, 2, 0, 2, *[0, 1] * 38]
    assert not metres.any()


@pytest.mark.parametrize("kind", ["points", "mixed"])
def test_a_feature_is_not_nearest_to_itself(kind):
    shapes = scene("town", kind, 5)
    named = side_of(shapes, np.arange(len(shapes)))
    each = [distances(side_of(shapes[[row]]), side_of(np.delete(shapes, row)))[0] for row in range(len(shapes))]
    assert distances(named, named) == pytest.approx(each, abs=1e-5)
    assert distances(named.at(slice(1)), named.at(slice(1))).tolist() == [np.inf]


def test_segments_of_one_feature_count_once():
    segments = side_of([shapely.LineString([(x, 0), (x, 1)]) for x in (3, 1, 2, 4)], np.array([7, 7, 7, 8]))
    assert nearest(side_of([shapely.Point(0, 0)], np.array([0])), segments, 2)[1].tolist() == [1, 3]


def test_a_point_in_a_hole_is_measured_to_its_rim():
    frame = shapely.box(-2, -2, 2, 2) - shapely.box(-1, -1, 1, 1)
    found = distances(side_of(shapely.points([(0, 0), (1.5, 0)])), side_of([frame]))
    assert found == pytest.approx([GEOD.inv(0, 0, 0, 1)[2], 0], abs=1e-3)


@pytest.mark.parametrize("nothing", [[], [None, shapely.Point()]])
def test_nothing_has_no_nearest(nothing):
    some, none = side_of(scene("town", "mixed", 0)), side_of(nothing)
    assert distances(some, none).tolist() == [np.inf] * len(some)
    assert distances(none, some).tolist() == [np.inf] * len(none)
    assert [len(each) for each in (*nearest(some, none, 2), *nearest(none, some, 2))] == [0] * 6
