"""Time five spatial joins in MapChat, GeoPandas and SedonaDB, and print one table. docs/performance.md has the method.

python3 packaging/bootstrap.py python tests/bench/joins.py --peers PYTHON_WITH_THE_PEERS [--layers FOLDER]

It reads processor time and memory from /proc, so it needs Linux.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from run import HERE, LAYERS, TICKS_A_SECOND, layers_at, output_of, times, with_other_load

PEERS = {"geopandas": "GeoPandas", "sedonadb": "SedonaDB"}
# In the baseline's order: a name, and a plan for a question that the built-in parser does not read.
JOINS = (
    ("Points within 20 m of a line", None),
    ("Polygons that contain a point", None),
    ("Lines that cross a polygon", None),
    ("Mean distance, polygon to nearest station", None),
    (
        "Most points within 500 m of a station",
        "from points in view | filter kind = 'fire_station' | derive n = count(points within 500 m) | sort -n | take 1",
    ),
)
# These load the word lists, the grammar and DuckDB, as the peers' imports do. They build no spatial index.
WARM_UP = ({"question": "how many lines are there?"}, {"plan": "from lines | aggregate (count())"})


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / TICKS_A_SECOND


def peak_mb(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def first_turn(folder, line):
    """One join as a whole turn, in a `mapchat batch` of its own that has all three layers open."""
    command = [sys.executable, "-m", "mapchat", "batch", *(folder / f"{layer}.gpkg" for layer in LAYERS)]
    with TemporaryDirectory() as user:
        environment = os.environ | {"MAP_CHAT_DATA_DIR": user, "MAP_CHAT_PROVIDER": "builtin"}
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as batch:
            for each in (*WARM_UP, line):
                start, spent = time.perf_counter(), processor_seconds(batch.pid)
                batch.stdin.write(json.dumps(each).encode() + b"\n")
                batch.stdin.flush()
                answer = json.loads(batch.stdout.readline())
                if answer["status"] != "answered":
                    raise SystemExit(f"{each} was not answered: {answer['text']}")
            return {
                "ms": 1000 * (time.perf_counter() - start),
                "cpu_ms": 1000 * (processor_seconds(batch.pid) - spent),
                "result": answer["value"],
                "mb": peak_mb(batch.pid),
            }


def result(side):
    return f"{side['result']:,.3f}".removesuffix(".000")


def print_table(ours, baseline):
    peers = " | ".join(f"{name} {baseline['versions'][peer]}" for peer, name in PEERS.items())
    print("Times are in ms, with processor time in brackets.\n")
    print(f"| Join | MapChat | {peers} | Ratio | Our result | Peers' result | Our peak memory |\n{'|---' * 8}|")
    for (name, _), own, row in zip(JOINS, ours, baseline["rows"], strict=True):
        theirs = [row[peer] for peer in PEERS]
        ratio = min(side["ms"] for side in theirs) / own["ms"]
        results = " and ".join(dict.fromkeys(map(result, theirs)))
        cells = [name, *map(times, (own, *theirs)), f"{ratio:.1f}×", result(own), results, f"{own['mb']:,.0f} MB"]
        print(f"| {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the command of a Python that has GeoPandas and SedonaDB")
    parser.add_argument("--layers", type=Path, help="keep the generated layers in this folder")
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = options.layers or Path(scratch)
        if not (folder / "lines.gpkg").exists():
            folder = layers_at(options.scale, folder)
        script = [HERE / "analysis_baseline.py", folder]
        baseline, their_load = with_other_load(lambda: output_of([*shlex.split(options.peers), "-B", *script]))
        lines = [
            {"plan": plan} if plan else {"question": row["question"]}
            for (_, plan), row in zip(JOINS, baseline["rows"], strict=True)
        ]
        ours, our_load = with_other_load(lambda: [first_turn(folder, line) for line in lines])
    print_table(ours, baseline)
    print(f"\nOther processes used {their_load:.2f} cores during the peers' runs, and {our_load:.2f} during ours.")


if __name__ == "__main__":
    main()
