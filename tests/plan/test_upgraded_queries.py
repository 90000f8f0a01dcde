"""Version 1 queries, upgraded and run, against plain loops, at several latitudes and across the antimeridian."""

import operator
import statistics

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from mapchat.errors import MissingDataError
from mapchat.geo.view import View, wrapped
from mapchat.plan.v1 import Condition, Order, Query, Spatial, Step
from mapchat.project.snapshot import Snapshot
from support import reference
from support.data import map_layer
from support.plans import run_query

OPERATORS = {"eq": operator.eq, "gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}
STATISTICS = {"sum": sum, "mean": statistics.mean, "median": statistics.median, "min": min, "max": max}
RELATIONS = {
    "inside": lambda shape, zone: shape.intersects(zone),
    "wholly_inside": lambda shape, zone: zone.covers(shape),
    "crosses": lambda shape, zone: shape.intersects(zone),
}


class World:
    def __init__(self, seed, place, kind, count=25):
        rng = np.random.default_rng(seed)
        self.shapes = reference.random_shapes(rng, place, kind, count)
        self.zones = reference.random_shapes(rng, place, "polygon", 3, spread=0.3)
        self.sites = reference.random_shapes(rng, place, "point", 2)
        self.sizes = [None if rng.random() < 0.2 else int(rng.integers(0, 6)) for _ in self.shapes]
        self.kinds = [str(kind) for kind in rng.choice(["a", "b", "A", "N/A"], count)]
        stored = [("-999" if row % 2 else None) if size is None else str(size) for row, size in enumerate(self.sizes)]
        x, y = place
        view = View(wrapped(x - 0.12), y - 0.1, wrapped(x + 0.1), y + 0.15)
        self.window = reference.view_shape(view)
        self.in_view = [row for row, shape in enumerate(self.shapes) if shape.intersects(self.window)]
        things = map_layer("things", self.shapes, size=stored, kind=self.kinds)
        self.snapshot = Snapshot(
            (things, map_layer("zones", self.zones, name=["p", "q", "r"]), map_layer("sites", self.sites)), view
        )

    def run(self, step, other="zones", **report):
        return run_query(
            Query(steps=(Step(layer=other, scope="layer"), Step(layer="things", **step)), **report), self.snapshot
        )


def worlds(*kinds, count=25):
    return st.builds(
        World,
        st.integers(0, 10_000),
        st.sampled_from(reference.PLACES),
        st.sampled_from(kinds or ("point", "line", "polygon")),
        st.just(count),
    )


conditions = st.builds(
    Condition,
    field=st.just("size"),
    op=st.sampled_from(list(OPERATORS)),
    value=st.integers(0, 5),
    negate=st.booleans(),
    group=st.sampled_from([None, 1]),
)


def rows(result):
    return result.features.rows("things").tolist()


@given(worlds(), st.lists(conditions, max_size=3))
def test_conditions_and_what_lies_outside_the_view(world, where):
    def matches(size):
        verdicts = [
            (test.group, size is not None and OPERATORS[test.op](size, test.value) != test.negate) for test in where
        ]
        either = [holds for group, holds in verdicts if group]
        return all(holds for group, holds in verdicts if not group) and (any(either) or not either)

    everywhere = [row for row, size in enumerate(world.sizes) if matches(size)]
    result = world.run({"where": where})
    assert rows(result) == [row for row in everywhere if row in world.in_view]
    assert result.outside_view == len(everywhere) - len(rows(result))


@given(worlds(), st.sampled_from(list(RELATIONS)), st.booleans(), st.integers(1, 2))
def test_relations(world, relation, negate, at_least):
    result = world.run(
        {"scope": "layer", "spatial": [Spatial(relation=relation, to=0, negate=negate, at_least=at_least)]}
    )
    related = [sum(RELATIONS[relation](shape, zone) for zone in world.zones) for shape in world.shapes]
    grazing = {
        row
        for row, shape in enumerate(world.shapes)
        for zone in world.zones
        if 0 < shape.intersection(zone).area < 1e-6
    }
    assert (
        set(rows(result)) - grazing
        == {row for row, count in enumerate(related) if (count >= at_least) != negate} - grazing
    )


@given(worlds(count=6), st.floats(500, 20_000), st.booleans())
def test_within_beyond_and_nearest(world, metres, negate):
    distances = np.array([min(reference.distance(shape, site) for site in world.sites) for shape in world.shapes])
    near = world.run(
        {"scope": "layer", "spatial": [Spatial(relation="near", to=0, metres=metres, negate=negate)]}, "sites"
    )
    assert sorted(rows(near)) == np.flatnonzero((distances <= metres) != negate).tolist()
    assert near.distances == pytest.approx(distances[rows(near)], rel=1e-4, abs=0.5)
    assert negate or near.distances == sorted(near.distances)
    ranked = world.run({"scope": "layer", "order": Order(by="$distance", to=0, descending=negate), "limit": 3}, "sites")
    assert ranked.distances == pytest.approx(sorted(distances, reverse=negate)[:3], rel=1e-4, abs=0.5)


@given(worlds(), st.sampled_from(list(STATISTICS)))
def test_statistics_and_groups_leave_out_missing_values(world, statistic):
    usable = [row for row in world.in_view if world.sizes[row] is not None]
    if world.in_view and not usable:
        with pytest.raises(MissingDataError):
            world.run({}, report="statistic", statistic=statistic, field="size")
    elif usable:
        result = world.run({}, report="statistic", statistic=statistic, field="size")
        assert result.value == pytest.approx(STATISTICS[statistic]([world.sizes[row] for row in usable]))
        assert result.caveats.unusable["size"] == len(world.in_view) - len(usable)
    members = {kind: [world.sizes[row] for row in usable if world.kinds[row].lower() == kind] for kind in "ab"}
    groups = world.run({}, report="groups", group_by="kind", statistic=statistic, field="size").groups
    assert {key.lower(): value for key, value in groups} == pytest.approx(
        {kind: STATISTICS[statistic](sizes) for kind, sizes in members.items() if sizes}
    )


@given(worlds("line", "polygon"))
def test_totals_are_clipped_to_the_view_and_to_each_polygon(world):
    field, measure = ("$area", reference.area) if world.shapes[0].area else ("$length", reference.length)

    def total(region):
        return sum(measure(shape.intersection(shapely.segmentize(region, 0.01))) for shape in world.shapes)

    assert world.run({}, report="statistic", statistic="sum", field=field).value == pytest.approx(
        total(world.window), rel=5e-3
    )
    groups = dict(world.run({}, report="groups", per=0, statistic="sum", field=field).groups)
    for name, zone in zip("pqr", world.zones, strict=True):
        assert groups.get(name, 0) == pytest.approx(
            total(zone.intersection(world.window)), rel=2e-2, abs=total(world.window) * 1e-3
        )


@given(worlds("point"))
def test_counts_per_polygon_and_shares(world):
    counts = {
        name: sum(world.shapes[row].intersects(zone) for row in world.in_view)
        for name, zone in zip("pqr", world.zones, strict=True)
    }
    assert dict(world.run({}, report="groups", per=0).groups) == {name: n for name, n in counts.items() if n}
    known = [size for size in world.sizes if size is not None]
    share = world.run(
        {"scope": "layer", "where": [Condition(field="size", op="gt", value=2)]}, "things", report="share", to=0
    )
    assert share.value == pytest.approx(100 * sum(size > 2 for size in known) / len(known))
