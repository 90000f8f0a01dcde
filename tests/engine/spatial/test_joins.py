from functools import cache
from itertools import product

import numpy as np
import pytest
import shapely

from mapchat.engine.spatial import Side, TooManyPairsError, any_related, count_related, related_pairs
from support.geodesy import GEOD, KINDS, PLACES, matrix, measured_scenes, scene, side_of, unit_m

pytestmark = pytest.mark.usefixtures("either_method")


def overlaps(first, second):
    lesser, greater = sorted(shapely.get_dimensions([first, second]))
    if lesser == 2:
        return (first & second).area > 1e-4 * min(first.area, second.area)
    if (lesser, greater) == (1, 2):
        return not first.touches(second) and (first & second).length > 1e-11
    return first.intersects(second)


def borders(first, second):
    if first.distance(second) > 2e-6 or first.contains_properly(second) or second.contains_properly(first):
        return False
    return not (first.area and second.area) or (first & second).area <= 0.01 * min(first.area, second.area)


PREDICATES = {
    "intersects": shapely.intersects,
    "covers": shapely.covers,
    "covered_by": shapely.covered_by,
    "overlaps": overlaps,
    "borders": borders,
}


@cache
def judged_scenes(place, subject_kind, target_kind, predicate, seed):
    """Subjects, targets, and whether shapely finds each pair related."""
    subjects, targets = scene(place, subject_kind, seed), scene(place, target_kind, seed + 1, 24)
    return subjects, targets, matrix(PREDICATES[predicate], subjects, targets, False)


def assert_related(subjects, targets, relation, expected):
    pairs = related_pairs(subjects, targets, relation, most=expected.size)
    assert sorted(zip(*pairs, strict=True)) == list(zip(*np.nonzero(expected), strict=True))
    assert count_related(subjects, targets, relation).tolist() == expected.sum(axis=1).tolist()
    assert any_related(subjects, targets, relation).tolist() == expected.any(axis=1).tolist()


@pytest.mark.parametrize("predicate", PREDICATES)
@pytest.mark.parametrize("place", ["town", "antimeridian", "pole"])
def test_predicates_agree_with_shapely(place, predicate, seed=0):
    for subject_kind, target_kind in product(KINDS, KINDS):
        subjects, targets, expected = judged_scenes(place, subject_kind, target_kind, predicate, seed)
        assert_related(side_of(subjects), side_of(targets), predicate, expected)


@pytest.mark.parametrize("kinds", [("points", "points"), ("points", "lines"), ("polygons", "points"), ("mixed",) * 2])
@pytest.mark.parametrize("place", PLACES)
def test_within_a_distance_agrees_with_pyproj_to_a_millimetre(place, kinds, seed=0):
    subjects, targets, metres = measured_scenes(place, *kinds, seed)
    apart = np.sort(metres[np.isfinite(metres) & (metres > 0.01)])
    for limit in (apart[0] - 0.001, apart[0] + 0.001, apart[len(apart) // 3] - 0.001, apart[len(apart) // 3] + 0.001):
        assert_related(side_of(subjects), side_of(targets), limit, metres <= limit)


@pytest.mark.parametrize("metres", [20, 500, 80_000, 3_000_000])
@pytest.mark.parametrize("centre", [(-96.8, 33), (179.9999, 65), (0, 0), (40, 89.999), (-120, -78)])
def test_a_ring_of_points_is_parted_at_the_threshold(centre, metres):
    bearings, beyond = np.arange(0, 360, 5.0), np.arange(72) % 2 == 1
    x, y, _ = GEOD.fwd(*np.tile(centre, (72, 1)).T, bearings, metres + np.where(beyond, 1e-4, -1e-4))
    assert_related(side_of(shapely.points(x, y)), side_of([shapely.Point(centre)]), metres, ~beyond[:, None])


@pytest.mark.parametrize("relation", ["intersects", "covers", 0.0, unit_m("town") / 3])
def test_a_feature_is_not_related_to_itself_but_is_to_its_twin(relation):
    shapes = scene("town", "mixed", 3)
    anonymous, named = side_of(shapes), side_of(shapes, np.arange(len(shapes)))
    expected = np.zeros((len(shapes),) * 2, bool)
    expected[related_pairs(anonymous, anonymous, relation, most=expected.size)] = True
    assert expected[-1, -1]
    assert expected[-1, :-1].any()
    assert_related(named, named, relation, expected & ~np.eye(len(shapes), dtype=bool))


def test_rows_may_repeat_and_come_in_any_order():
    subjects, targets = scene("town", "polygons", 0), scene("town", "mixed", 1)
    left, right = np.random.default_rng(0).integers(0, len(subjects), (2, 30))
    expected = matrix(shapely.intersects, subjects[left], targets[right], False)
    assert_related(Side(side_of(subjects).shapes, left), Side(side_of(targets).shapes, right), "intersects", expected)


@pytest.mark.parametrize("relation", [*PREDICATES, 100.0])
@pytest.mark.parametrize("nothing", [[], [None, shapely.Point()]])
def test_nothing_is_related_to_nothing(nothing, relation):
    some, none = side_of(scene("town", "mixed", 0)), side_of(nothing)
    assert_related(some, none, relation, np.zeros((len(some), len(none)), bool))
    assert_related(none, some, relation, np.zeros((len(none), len(some)), bool))


@pytest.mark.parametrize(("metres", "related"), [(-1.0, False), (np.nan, False), (2.1e7, True), (np.inf, True)])
def test_distances_out_of_range(metres, related):
    subjects = side_of(shapely.from_wkt(["POINT (0 0)", "LINESTRING (10 80, 11 81)"]))
    targets = side_of(shapely.from_wkt(["POINT (180 0)", "POINT (0 0)"]))
    assert_related(subjects, targets, metres, np.full((2, 2), related))


def test_many_points_against_a_detailed_polygon_with_a_hole():
    angles = np.linspace(0, 2 * np.pi, 900, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles)] * (0.07 + 0.01 * np.sin(angles * 30))[:, None]
    polygon = shapely.Polygon(ring, [ring / 3])
    points = shapely.points(np.vstack([np.random.default_rng(0).uniform(-0.09, 0.09, (3000, 2)), ring[::9]]))
    expected = shapely.intersects(polygon, points)
    assert any_related(side_of(points), side_of([polygon]), "intersects").tolist() == expected.tolist()


def test_a_rectangle_holds_a_detailed_shape_that_a_triangle_with_its_bounds_does_not():
    triangle = shapely.Polygon([(0, 0), (9, 0), (9, 0), (0, 9)])
    circle = side_of([shapely.Point(7, 7).buffer(1)])
    assert_related(side_of([triangle.envelope, triangle]), circle, "covers", np.array([[True], [False]]))


def test_a_sliver_along_a_border_is_bordering_and_not_overlapping():
    subjects = side_of([shapely.box(0, 0, 1, 1)])
    targets = side_of([shapely.box(1 - 1e-6, 0, 2, 1), shapely.box(1 + 1e-6, 0, 2, 1), shapely.box(0.9, 0, 2, 1)])
    assert_related(subjects, targets, "borders", np.array([[True, True, False]]))
    assert_related(subjects, targets, "overlaps", np.array([[False, False, True]]))


def test_a_runaway_join_is_refused():
    stack = side_of(shapely.points(np.zeros((30, 2))))
    with pytest.raises(TooManyPairsError, match="899 pairs"):
        related_pairs(stack, stack, 1.0, most=899)
