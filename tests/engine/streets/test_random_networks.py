"""The kernel against NetworkX."""

import numpy as np
import pytest
from scipy.spatial import Delaunay

from mapchat.engine.spatial import Side
from mapchat.engine.streets import network_of
from mapchat.geo.measures import lengths
from mapchat.geo.shapes import Shapes
from support.streets import places, reference_costs, streets

POINTS = 40


def town(random):
    """Bent lines between scattered junctions. Some are one-way, some footways, and some are there twice."""
    junctions = np.array([(x, y) for x in range(7) for y in range(7)]) * 150 + random.uniform(-45, 45, (49, 2))
    sides = {tuple(sorted(pair)) for each in Delaunay(junctions).simplices for pair in (each[:2], each[1:], each[::2])}
    lines = []
    for pair in sorted(sides):
        tail, head = junctions[random.permutation(pair)]
        if np.hypot(*(head - tail)) < 260 and random.random() < 0.85:
            lines.append([tail, *[(tail + head) / 2 + random.uniform(-8, 8, 2)] * random.integers(2), head])
    lines += [line[::-1] for line in lines[:5]]
    choices = {
        "oneway": ["yes", "-1", "no", None, None],
        "maxspeed": [20, 50, 80],
        "highway": ["footway", *["primary"] * 9],
    }
    return lines, {
        name: [values[at] for at in random.integers(len(values), size=len(lines))] for name, values in choices.items()
    }


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("travel", "cost"), [("walking", "length"), ("driving", "length"), ("driving", "time")])
def test_costs_agree_with_networkx(seed, travel, cost, monkeypatch):
    if seed % 2:
        for name, size in {"_NEIGHBOURS": 4, "_CELLS_AT_ONCE": 100, "_PAIRS_AT_ONCE": 10}.items():
            monkeypatch.setattr(f"mapchat.engine.streets.searches.{name}", size)
    random = np.random.default_rng(seed)
    lines, fields = town(random)
    points = np.vstack([random.uniform(-80, 980, (POINTS - 10, 2)), random.uniform(400, 440, (10, 2))])
    rates = [(1, 1)] * len(lines)
    if travel == "driving":
        rates = [
            [
                None if kind == "footway" or way == against else 3.6 / kmh if cost == "time" else 1
                for against in ("-1", "yes")
            ]
            for way, kmh, kind in zip(*fields.values(), strict=True)
        ]
    table = reference_costs(lines, rates, points, 3.6 / 20 if cost == "time" else 1)
    np.fill_diagonal(table, np.inf)
    network, everyone = (
        network_of(streets(*lines, **fields), travel),
        places(*map(tuple, points), ids=np.arange(POINTS)),
    )
    limit = np.median(table)
    for inbound, (left, right) in zip(
        (False, True, True),
        ((slice(30), slice(22, None)), (slice(30, 35), slice(None)), (slice(None),) * 2),
        strict=True,
    ):
        subjects, targets, expected = (
            everyone.at(left),
            everyone.at(right),
            (table.T if inbound else table)[left, right],
        )
        options = {"cost": cost, "inbound": inbound}
        for count, most in ((1, np.inf), (3, np.inf), (2, limit / 2)):
            subject, target, costs = network.nearest(subjects, targets, count, limit=most, **options)
            best = np.sort(expected)[:, :count]
            assert subject.tolist() == np.nonzero(best <= most)[0].tolist()
            assert costs == pytest.approx(best[best <= most], abs=0.02)
            assert costs == pytest.approx(expected[subject, target], abs=0.02)
        near = expected <= limit + 0.05
        assert np.array_equal(
            network.pairs_within(subjects, targets, limit + 0.05, most=10**6, **options), np.nonzero(near)
        )
        assert network.count_within(subjects, targets, limit + 0.05, **options).tolist() == near.sum(axis=1).tolist()
    if cost == "length":
        one, other = random.integers(20, size=15), random.integers(20, 23 if seed % 2 else POINTS, size=15)
        routes = network.routes(Side(everyone.shapes, one), Side(everyone.shapes, other), cost=cost, inbound=seed > 1)
        assert lengths(Shapes.of(routes), np.arange(15)) == pytest.approx(
            (table.T if seed > 1 else table)[one, other], abs=0.02
        )
