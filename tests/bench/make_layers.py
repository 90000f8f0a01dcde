"""Write seeded, city-shaped synthetic layers for benchmarks.

    python make_layers.py OUT_DIR [--scale 1.0]

At scale 1: 1,000,000 points, 500,000 building-sized polygons and 200,000 lines,
clustered around 40 towns, as EPSG:4326 GeoPackages. At any scale: 150 cities and 150 hospitals, as GeoJSON.
"""

import argparse
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

KINDS = ["school", "cafe", "restaurant", "fire_station", "pharmacy", "bank", "park", "clinic"]
KIND_SHARES = [0.08, 0.2, 0.4, 0.02, 0.05, 0.1, 0.1, 0.05]
CITIES = HOSPITALS = 150


def positions(rng: np.random.Generator, count: int) -> np.ndarray:
    """The first town is at (-96.82, 33.15); the others are spread around it."""
    towns = np.random.default_rng(1).uniform((-97.6, 32.5), (-96.2, 33.6), (40, 2))
    towns[0] = (-96.82, 33.15)
    return towns[rng.integers(0, 40, count)] + rng.normal(0, 0.035, (count, 2))


def points(rng: np.random.Generator, count: int) -> np.ndarray:
    return shapely.points(positions(rng, count))


def polygons(rng: np.random.Generator, count: int) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False) + rng.uniform(0, 1, (count, 1))
    radii = rng.uniform(0.6, 1, (count, 8)) * rng.uniform(0.00008, 0.00025, (count, 1))
    rings = np.stack([np.cos(angles) * radii, np.sin(angles) * radii], axis=-1)
    return shapely.polygons(rings + positions(rng, count)[:, None])


def lines(rng: np.random.Generator, count: int) -> np.ndarray:
    steps = rng.normal(0, 0.00025, (count, 1, 2)) + rng.normal(0, 0.00006, (count, 12, 2))
    return shapely.linestrings(steps.cumsum(axis=1) + positions(rng, count)[:, None])


def cities(rng: np.random.Generator, count: int) -> np.ndarray:
    """Ragged outlines of about 1,000 vertices, which do not overlap, with some land between them."""
    seeds = shapely.multipoints(positions(rng, count))
    land = shapely.buffer(shapely.get_parts(seeds), 0.1)
    cells = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds, ordered=True)), land)
    outlines = []
    for cell in cells:
        ring = shapely.get_coordinates(cell.exterior.interpolate(np.arange(1000) / 1000, normalized=True))
        centre, shrunk = shapely.get_coordinates(cell.centroid), rng.uniform(0.9, 1, (100, 1)).repeat(10, axis=0)
        outlines.append(shapely.Polygon(centre + (ring - centre) * shrunk))
    return np.array(outlines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name, noun, make, count in (("cities", "Town", cities, CITIES), ("hospitals", "Ward", points, HOSPITALS)):
        shapes = make(np.random.default_rng(3), count)
        frame = gpd.GeoDataFrame({"name": [f"{noun} {i}" for i in range(count)]}, geometry=shapes, crs=4326)
        frame.to_file(args.out / f"{name}.geojson")
    for make, full_count in ((points, 1_000_000), (polygons, 500_000), (lines, 200_000)):
        rng = np.random.default_rng(7)
        count = round(full_count * args.scale)
        columns = {
            "name": [f"Site {i}" for i in range(count)],
            "kind": rng.choice(KINDS, count, p=KIND_SHARES),
            "capacity": rng.integers(1, 500, count),
            "year_built": rng.integers(1900, 2026, count),
        }
        frame = gpd.GeoDataFrame(columns, geometry=make(rng, count), crs=4326)
        frame.to_file(args.out / f"{make.__name__}.gpkg")


if __name__ == "__main__":
    main()
