"""Time large layers' first open, and their reopening from the cache. docs/performance.md gives the method.

python3 packaging/bootstrap.py python tests/bench/reopening.py [--layers FOLDER] [--points 10000000]
"""

import argparse
import compileall
import json
import statistics
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from run import HERE, LAYERS, layers_at, output_of, with_other_load

RUNS = 3


def many_points(count, folder):
    """Like the benchmark's points, but as GeoParquet, which is far quicker to write."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
    from make_layers import KIND_SHARES, KINDS, positions

    from mapchat.geo.shapes import Shapes

    path = folder / f"points-{count}" / "points.parquet"
    if path.exists():
        return path
    rng = np.random.default_rng(7)
    columns = {
        "name": pc.binary_join_element_wise("Site", pa.array(np.arange(count)).cast(pa.string()), " "),
        "kind": pa.array(KINDS).take(rng.choice(len(KINDS), count, p=KIND_SHARES)),
        "capacity": rng.integers(1, 500, count),
        "year_built": rng.integers(1900, 2026, count),
        "geometry": Shapes.of_points(*positions(rng, count).T).wkb,
    }
    geometry = {"encoding": "WKB", "geometry_types": ["Point"]}
    geo = {"version": "1.0.0", "primary_column": "geometry", "columns": {"geometry": geometry}}
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns, metadata={"geo": json.dumps(geo)}), path)
    return path


def runs_on(paths):
    """A first open and then some more, each in a new process, with one user directory."""
    with TemporaryDirectory() as user:
        measure = partial(output_of, MAP_CHAT_DATA_DIR=user, MAP_CHAT_PROVIDER="builtin", MAP_CHAT_LAYER_CACHE_GB="20")
        return [measure([sys.executable, HERE / "measures.py", "reopen", *paths]) for _ in range(1 + RUNS)]


def report(name, paths, targets):
    (first, *later), load = with_other_load(partial(runs_on, paths))
    if {run["count"] for run in later} != {first["count"]}:
        sys.exit(f"{name}: the count from the cache differs from the first.")
    print(f"\n{name}: {first['count']:,} points in view. Writing took {first['write']:,.0f} ms, for", end=" ")
    print(f"{first['cache_mb']:,.0f} MB. Other processes used {load:.2f} cores.\n")
    print(f"| Measure | First open | Reopened | Best | Target | Holds |\n{'|---' * 6}|")
    for key in ("Open to first frame", "From the process's start", "First answer", "Region frame", "Count turn"):
        times, target = [run[key] for run in later], targets.get(key)
        median = statistics.median(times)
        verdict = f"{target:,} ms | {'yes' if median <= target else 'NO'}" if target else " | "
        print(f"| {key} | {first[key]:,.0f} ms | {median:,.0f} ms | {min(times):,.0f} ms | {verdict} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=Path, help="keep the generated layers in this folder")
    parser.add_argument("--points", type=int, default=10_000_000, help="in the large layer; 0 leaves it out")
    options = parser.parse_args()
    compileall.compile_dir(HERE.parents[1] / "app", quiet=1)  # as it is once installed
    with TemporaryDirectory() as scratch:
        folder = options.layers or Path(scratch)
        three = [layers_at(1, folder) / f"{layer}.gpkg" for layer in LAYERS]
        report("The three layers", three, {"Open to first frame": 1500})
        if options.points:
            targets = {"Open to first frame": 3000, "Region frame": 100, "Count turn": 300}
            report(f"{options.points:,} points", [many_points(options.points, folder)], targets)


if __name__ == "__main__":
    main()
