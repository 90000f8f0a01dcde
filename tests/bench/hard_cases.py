"""Small inputs that are costly when handled naively, each run under a cap on time and memory.

    python hard_cases.py [--command mapchat]

It needs Linux. Each case is one `mapchat ask`, start and loading included, and must
give its count within 10 seconds of processor time and 1 GB.
"""

import argparse
import json
import os
import resource
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
import openpyxl
import shapely

SECONDS, MEGABYTES = 10, 1024
CENTRE = np.array([-96.8, 33.0])
rng = np.random.default_rng(1)


def scattered(count: int) -> np.ndarray:
    return shapely.points(rng.uniform(-0.1, 0.1, (count, 2)) + CENTRE)


def layer(folder: Path, noun: str, shapes: np.ndarray) -> Path:
    path = Path(tempfile.mkdtemp(dir=folder)) / f"{noun}s.gpkg"
    names = [f"{noun.title()} {i}" for i in range(len(shapes))]
    gpd.GeoDataFrame({"name": names}, geometry=shapes, crs=4326).to_file(path)
    return path


def cases(folder: Path) -> Iterator[tuple[str, str, list[Path], int]]:
    zones = layer(folder, "zone", shapely.buffer(scattered(2000), 0.1))
    yield (
        "overlapping zones",
        "how many homes are in a zone?",
        [zones, layer(folder, "home", scattered(200_000))],
        200_000,
    )

    zones = layer(folder, "zone", shapely.buffer(scattered(1000), 0.05))
    yield "zones on zones", "how many zones overlap another zone?", [zones], 1000

    angles = np.linspace(0, 2 * np.pi, 100_000, endpoint=False)
    radii = 0.07 + 0.01 * np.sin(angles * 60)
    flood = shapely.Polygon(np.c_[np.cos(angles) * radii, np.sin(angles) * radii] + CENTRE)
    x, y = (np.mgrid[-85:85, -85:85].reshape(2, -1).T * 0.001 + CENTRE).T
    parcels = shapely.box(x, y, x + 0.001, y + 0.001)
    shapely.prepare(flood)
    touched = shapely.intersects(flood, parcels)
    clear = ~touched | shapely.intersects(flood, shapely.buffer(parcels, -0.00005))  # no slivers to argue over
    files = [layer(folder, "parcel", parcels[clear]), layer(folder, "floodplain", np.array([flood]))]
    yield "one detailed polygon", "how many parcels are in a floodplain?", files, int((touched & clear).sum())

    stack = shapely.points(np.tile(CENTRE, (20_000, 1)))
    files = [layer(folder, "home", stack), layer(folder, "shop", stack)]
    yield "points in one spot", "average distance from the homes to the nearest shop", files, 20_000

    sparse = folder / "shops.geojson"
    features = [
        {
            "type": "Feature",
            "properties": {"name": f"Shop {i}"} | {f"tag{key}": "yes" for key in rng.choice(1500, 4)},
            "geometry": point.__geo_interface__,
        }
        for i, point in enumerate(scattered(30_000))
    ]
    sparse.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    yield "1,500 sparse keys", "how many shops are there?", [sparse], 30_000

    for cell in ("Z1048576", "XFD3000"):
        book = openpyxl.Workbook()
        for row in (["name", "lat", "lon"], ["Alder", 42.3, -71.1], ["Birch", 42.4, -71.2]):
            book.active.append(row)
        book.active[cell] = " "
        book.save(path := Path(tempfile.mkdtemp(dir=folder)) / "kiosks.xlsx")
        yield f"a stray space in {cell}", "how many kiosks are there?", [path], 2


def capped() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (2 * SECONDS, 2 * SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (8 * 2**30, 8 * 2**30))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="mapchat")
    command = shlex.split(parser.parse_args().command)
    held = []
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"MAP_CHAT_DATA_DIR": f"{folder}/store", "MAP_CHAT_PROVIDER": "builtin"}
        for name, question, files, want in cases(Path(folder)):
            call = [*command, "ask", question, *files, "--json"]
            child = subprocess.Popen(
                call, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=capped
            )
            output = child.stdout.read()
            usage = os.wait4(child.pid, 0)[2]
            seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
            got = json.loads(output)["count"] if output else None
            held.append(got == want and seconds <= SECONDS and megabytes <= MEGABYTES)
            print(
                f"{'holds' if held[-1] else 'FAILS'} {name}: count {got} of {want}, {seconds:.1f} s, {megabytes:.0f} MB"
            )
    print(f"{sum(held)} of {len(held)} hard cases hold")
    raise SystemExit(not all(held))


if __name__ == "__main__":
    main()
