"""Small maps with messy values. Each cell is drawn as a pair: what the file holds, and what that means."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cache
from itertools import pairwise, product
from random import Random

import numpy as np
import pandas as pd
import shapely
from shapely.affinity import affine_transform, translate

from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Shapes
from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot
from support.data import map_layer, table_layer
from support.random_plans.ground import Ground
from support.random_plans.values import Moment, seconds

TODAY = date(2024, 3, 10)
# The south-west corner of a map 16 units square, and the degrees east and north in a unit, which is about 400 m.
# They are binary fractions, so that a point can lie exactly on a border.
PLACES = [
    (-96.75, 33, 2**-8, 2**-8),
    (-(2**-5), -(2**-5), 2**-8, 2**-8),
    (25, 76, 2**-6, 2**-8),
    (-60, -62, 2**-7, 2**-8),
    (180 - 7.5 * 2**-8, -17, 2**-8, 2**-8),
    (180 - 8.5 * 2**-7, 64, 2**-7, 2**-8),
]
SHAPES = {"sites": 0, "stops": 0, "roads": 1, "districts": 2, "zones": 2, "orders": None}  # the dimension of each
KINDS = ["Café", "CAFE", "cafe", "Depot", "depot", "École", "ecole", "O'Hare", "Old Mill", "100%"]
_BLANKS = [None, "", "  ", "N/A"]
_WORD_CODES = ["A1", "b2", "Ç3", "007", "D-4", "e 5", "F6", "g7", "H8", "x9"]
_NUMBER_CODES = ["01", "2", "003", "40", "500", "06", "7", "80", "9", "11"]
_MOMENTS = [
    datetime(2023, 12, 31, 23, 59, 59),
    datetime(2024, 1, 1),
    datetime(2024, 2, 29, 12),
    datetime(1969, 7, 20, 20),
]


@dataclass(frozen=True, eq=False)
class World:
    snapshot: Snapshot
    tables: dict[str, pd.DataFrame]  # what the values mean; longitudes run on past 180
    view: shapely.Polygon
    pin: shapely.Point
    ground: Ground


@cache
def world(seed):
    rng = Random(seed)
    west, south, across, up = PLACES[seed % len(PLACES)]

    def placed(shape):
        return shape and affine_transform(shape, [across, 0, 0, up, west, south])

    layers, tables = [], {}
    codes = rng.choice([_WORD_CODES, _NUMBER_CODES])
    for name, drawn in _shapes(rng, 110 if seed % 7 == 4 else 20).items():
        shapes = [placed(shape) for shape in drawn]
        cells = _cells(rng, name, len(shapes), codes)
        stored = {field: [held for held, _ in pairs] for field, pairs in cells.items()}
        wrapped = [_wrapped(shape) for shape in shapes]
        layers.append(map_layer(name, wrapped, **stored) if any(shapes) else table_layer(name, **stored))
        meant = {field: [value for _, value in pairs] for field, pairs in cells.items()}
        tables[name] = pd.DataFrame({**meant, "@shape": shapes}, dtype=object)
    view = placed(shapely.box(rng.uniform(-1, 4), rng.uniform(-1, 4), rng.uniform(10, 17), rng.uniform(10, 17)))
    left, bottom, right, top = view.bounds
    selection = FeatureSet({"sites": np.array(rng.sample(range(20), 12))})
    pin = placed(shapely.Point(rng.uniform(0, 16), rng.uniform(0, 16)))
    view_box = View(left, bottom, right - 360 * (right > 180), top)
    snapshot = Snapshot(tuple(layers), view_box, selection, _wrapped(pin).coords[0])
    return World(snapshot, tables, view, pin, Ground(west + 8 * across, south + 8 * up))


@cache
def odd_snapshot():
    """The same layers, but one is empty, one has no positions or names, and one mixes all kinds of shape."""
    usual = world(0)
    sites, stops, roads, districts, zones, orders = usual.snapshot.layers
    points, lines, polygons = ([*filter(None, usual.tables[name]["@shape"])] for name in ("stops", "roads", "zones"))
    mixed = [shapely.MultiPoint(points), lines[0], polygons[0], shapely.Polygon(), points[0], polygons[1] | lines[1]]
    unnamed = {name: column for name, column in roads.columns.items() if name in ("size", "kind", "seen", "open")}
    odd = (
        replace(stops, data=stops.data.take(np.arange(0))),
        replace(roads, data=Layer(Shapes.of([None] * len(roads.data)), unnamed)),
        replace(zones, data=Layer(Shapes.of(mixed), zones.columns)),
    )
    selection = FeatureSet({"sites": np.arange(3), "zones": np.arange(3), "orders": np.arange(2)})
    return replace(usual.snapshot, layers=(sites, districts, orders, *odd), selection=selection)


def _shapes(rng, count):
    """`count` is of the sites and the orders. The engine takes shortcuts when there are many."""
    xs, ys = ([0, rng.randint(9, 23) / 4, rng.randint(37, 47) / 4, 16] for _ in range(2))

    def spot(least=-1, most=17):
        return rng.uniform(least, most), rng.uniform(least, most)

    def around(middle, count, reach):
        return [(middle[0] + x, middle[1] + y) for x, y in (spot(-reach, reach) for _ in range(count))]

    on_borders = [(xs[1], rng.uniform(0, 16)), (rng.uniform(0, 16), ys[2]), (xs[2], ys[1])]
    sites = [shapely.Point(xy) for xy in (*on_borders, *(spot() for _ in range(count - 3)))]
    found = {
        "sites": [*sites, sites[-1], None, None],
        "stops": [shapely.Point(spot()) for _ in range(8)],
        "roads": [*(shapely.LineString(sorted(around(spot(2, 14), 3, 4))) for _ in range(8)), None],
        "districts": [shapely.box(x[0], y[0], x[1], y[1]) for x, y in product(pairwise(xs), pairwise(ys))],
        "zones": [*(shapely.MultiPoint(around(spot(3, 13), 6, 4)).convex_hull for _ in range(5)), None],
        "orders": [None] * count,
    }
    return {name: rng.sample(shapes, len(shapes)) for name, shapes in found.items()}


def _cells(rng, layer, count, codes):
    def column(draw, blanks):
        return [(rng.choice(blanks), None) if row > 3 and rng.random() < 0.2 else draw() for row in range(count)]

    def text(value):
        return rng.choice(["{}", "{}", " {} "]).format(value), value

    def number(value):
        return value, float(value)

    def written(value):
        return text(f"{value:,}")[0], float(value)

    def moment():
        drawn = datetime(2023, 9, 1) + timedelta(days=rng.randrange(200), minutes=rng.choice([0, rng.randrange(1440)]))
        value = rng.choice(_MOMENTS) if rng.random() < 0.2 else drawn
        return value.isoformat() if layer == "orders" else value, Moment(seconds(value))

    def code():
        value = rng.choice(codes)
        return text(rng.choice([value, value.upper(), value.lstrip("0"), "0" * value.isdigit() + value]))

    # Segments of a road share a name, and so do two districts.
    names = [f"{layer[:-1].title()} {row % 5 if layer == 'roads' else row or 1}" for row in range(count)]
    return {
        "name": [(name, name) for name in names],
        "kind": column(lambda: text(rng.choice(KINDS)), _BLANKS),
        "size": column(lambda: number(rng.randrange(8)), [None, -999]),
        "score": column(lambda: number(rng.randrange(-20, 40) / 4), [None, float("nan")]),
        "staff": column(lambda: written(rng.choice([0, 1, 2, 3, 9, 10, 25, 1200])), [*_BLANKS, "-999"]),
        "seen": column(moment, _BLANKS if layer == "orders" else [None]),
        "open": column(lambda: (rng.random() < 0.6,) * 2, [None]),
        "tags": column(lambda: text(";".join(rng.sample(["pizza", "Thé", "bar"], rng.randint(1, 2)))), _BLANKS),
        "code": [text(each) for each in codes[:count]] if layer == "districts" else column(code, _BLANKS),
    }


def _wrapped(shape):
    """As a file would hold it: cut at the antimeridian."""
    if shape is None or shape.bounds[2] <= 180:
        return shape
    earth = shapely.box(-180, -90, 180, 90)
    return shapely.union_all([shape & earth, translate(shape, -360) & earth])
