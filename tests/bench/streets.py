"""Time the nearest facility along streets in MapChat, NetworkX and pgRouting. docs/performance.md has the method.

python3 packaging/bootstrap.py python tests/bench/streets.py [--pgrouting] [--check] [--scale 1]

pgRouting needs Debian's postgresql-pgrouting. `--check` compares trips on the sample with it, and times nothing.
"""

import argparse
import json
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import geopandas
import numpy as np
import shapely
from joins import peak_mb
from run import SAMPLE, output_of, with_other_load
from street_peers import pgrouting_costs, timed, with_networkx, with_pgrouting

SEGMENTS, POINTS, FACILITIES = 200_000, 100_000, 500
BLOCK_M = 100
RUNS = 3
CHECKED_PLACES = 100


def plane(x, y):
    """Its metres are true to a few parts in a million across a city."""
    return f"+proj=tmerc +lon_0={x} +lat_0={y} +ellps=WGS84"


def write_city(folder, scale):
    """A warped grid with a tenth of its streets missing. Each segment runs between junctions, and has two bends."""
    random, count = np.random.default_rng(15), round(SEGMENTS * scale)
    size = math.ceil(math.sqrt(count / 1.8)) + 1
    grid = (np.stack(np.mgrid[:size, :size], axis=2) - size / 2) * BLOCK_M
    grid += 150 * np.sin(grid[..., ::-1] / 900) + random.uniform(-25, 25, grid.shape)
    ends = np.concatenate(
        [np.stack(pair, axis=2).reshape(-1, 2, 2) for pair in ((grid[:-1], grid[1:]), (grid[:, :-1], grid[:, 1:]))]
    )
    tails, heads = ends[random.permutation(len(ends))[:count]].transpose(1, 0, 2)
    bends = [tails + (heads - tails) * share + random.uniform(-4, 4, tails.shape) for share in (1 / 3, 2 / 3)]
    half = (size / 2 - 2) * BLOCK_M
    layers = {
        "streets": shapely.linestrings(np.stack([tails, *bends, heads], axis=1)),
        "points": shapely.points(random.uniform(-half, half, (round(POINTS * scale), 2))),
        "facilities": shapely.points(random.uniform(-half, half, (FACILITIES, 2))),
    }
    for name, geometries in layers.items():
        geopandas.GeoDataFrame(geometry=geometries, crs=plane(-96.8, 33.1)).to_file(folder / f"{name}.gpkg")


def with_mapchat(folder):
    from mapchat.engine.spatial import Side
    from mapchat.engine.streets import network_of
    from mapchat.project.opening import open_sources

    snapshot = open_sources(sorted(folder.glob("*.gpkg"))).snapshot
    network, built = timed(lambda: network_of(snapshot.layer("streets"), "walking"))
    sides = [Side.whole(snapshot.layer(name).shapes) for name in ("points", "facilities")]
    (_, _, metres), took = timed(lambda: network.nearest(*sides, cost="length"))
    return {"name": "MapChat", "build": built, "nearest": took, "metres": metres.tolist()}


SIDES = {"mapchat": with_mapchat, "networkx": with_networkx, "pgrouting": with_pgrouting}


def race(sides, scale):
    """Each run of each side is a process of its own. The sides take turns, so that other load falls on them alike."""
    with TemporaryDirectory() as folder:
        write_city(Path(folder), scale)
        commands = [[sys.executable, __file__, "--side", side, folder] for side in sides]
        rounds, load = with_other_load(lambda: [list(map(output_of, commands)) for _ in range(RUNS)])
    print(f"| | Build | Nearest | Its search alone | Mean distance | Largest difference | Peak memory |\n{'|---' * 7}|")
    for side, runs in zip(sides, zip(*rounds, strict=True), strict=True):
        times = [
            f"{min(run[key] for run in runs):.2f} s" if key in runs[0] else "" for key in ("build", "nearest", "search")
        ]
        metres = np.array(runs[0]["metres"])
        difference = "" if side == "mapchat" else f"{np.abs(metres - rounds[0][0]['metres']).max():.2f} m"
        memory = "" if side == "pgrouting" else f"{max(run['mb'] for run in runs):,.0f} MB"
        print(f"| {' | '.join([runs[0]['name'], *times, f'{metres.mean():,.2f} m', difference, memory])} |")
    print(f"\nOther processes{', and the database server,' * ('pgrouting' in sides)} used {load:.2f} cores meanwhile.")


def write_sample(folder):
    """The sample's roads and some of its places. It has no one-way field, so a random tenth become one-way."""
    random, paths = np.random.default_rng(15), [folder / "roads.gpkg", folder / "places.gpkg"]
    roads, places = (geopandas.read_file(SAMPLE, layer=path.stem) for path in paths)
    roads[["type", "geometry"]].assign(oneway=random.choice(["yes", "no"], len(roads), p=[0.1, 0.9])).to_file(paths[0])
    places.iloc[random.permutation(len(places))[:CHECKED_PLACES]].to_file(paths[1])
    return paths


def check(paths):
    """pgRouting is given the same speeds and closed classes, and works out the rest from the file."""
    from mapchat.engine.spatial import Side
    from mapchat.engine.streets import Network, joining
    from mapchat.engine.streets.rules import Rules
    from mapchat.project.opening import open_sources
    from mapchat.project.streets import settings_of

    snapshot = open_sources(paths).snapshot
    layer, stops = (snapshot.layer(path.stem) for path in paths)
    lines, places = (geopandas.read_file(path).to_crs(plane(24.94, 60.17)) for path in paths)
    rows, settings = np.arange(len(places)), settings_of(layer)
    side = Side(stops.shapes, rows, rows)
    walking = np.where(lines["type"].isin(settings.closed_to_walkers), -1, 1)
    driving = np.where(
        lines["type"].isin(settings.closed_to_cars),
        -1,
        3.6 / lines["type"].map(settings.class_speeds).fillna(settings.default_speed),
    )
    back = np.where(lines.oneway == "yes", -1, driving)
    print(
        f"| Trips | Gaps closed | With a route | On one side only | Within 0.01% | Largest difference |\n{'|---' * 6}|"
    )
    for travel, cost, rates, hop_rate in (
        ("walking", "length", (walking, walking), 1),
        ("driving", "time", (driving, back), 3.6 / 20),
    ):
        theirs = pgrouting_costs(lines.geometry.to_numpy(), rates, places.geometry.to_numpy(), hop_rate)
        for tolerance in (0, joining.TOLERANCE_M):
            with patch.object(joining, "TOLERANCE_M", tolerance):
                network = Network(layer.shapes.lines, Rules.of(layer.columns, len(lines), settings, travel), settings)
            ours = np.full_like(theirs, np.inf)
            start, end, costs = network.nearest(side, side, len(rows), cost=cost)
            ours[start, end] = costs
            both, lone = np.isfinite(ours) & np.isfinite(theirs), np.isfinite(ours) != np.isfinite(theirs)
            errors = np.abs(ours[both] / theirs[both] - 1)
            counts = " | ".join(f"{each.sum():,}" for each in (both, lone, errors < 1e-4))
            print(f"| {travel.capitalize()}, by {cost} | {tolerance} m | {counts} | {errors.max():.3%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pgrouting", action="store_true", help="time pgRouting too")
    parser.add_argument("--check", action="store_true", help="compare trips on the sample's streets with pgRouting's")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--side", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        print(json.dumps(SIDES[options.side[0]](Path(options.side[1])) | {"mb": peak_mb("self")}))
    elif options.check:
        with TemporaryDirectory() as folder:
            check(write_sample(Path(folder)))
    else:
        race([side for side in SIDES if options.pgrouting or side != "pgrouting"], options.scale)


if __name__ == "__main__":
    main()
