"""Benchmark MapChat beside QGIS, and print both sides with their ratios. docs/performance.md gives the method.

python3 packaging/bootstrap.py python tests/bench/run.py --qgis "PYTHON_WITH_QGIS" [--scale 1] [--growth]

It reads processor time from /proc, so it needs Linux.
"""

import argparse
import compileall
import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parents[1] / "resources" / "sample" / "helsinki.gpkg"
LAYERS = ("points", "polygons", "lines")
FRAME_TARGETS = {"region": 20, "city": 2, "street": 1}  # times as fast as QGIS
ROUNDS, OPEN_ROUNDS = 5, 3
TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
# Every open is a first one, here and in the benchmarks that import this. reopening.py alone turns the cache on.
os.environ["MAP_CHAT_LAYER_CACHE_GB"] = "0"


def output_of(command, **environment):
    done = subprocess.run(
        list(map(str, command)),
        env={"QT_QPA_PLATFORM": "offscreen"} | dict(os.environ) | environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def measure(what, *arguments):
    """Each measure has a process and a user directory of its own."""
    with TemporaryDirectory() as user:
        return output_of(
            [sys.executable, HERE / "measures.py", what, *arguments],
            MAP_CHAT_DATA_DIR=user,
            MAP_CHAT_PROVIDER="builtin",
        )


@contextmanager
def serving(command):
    """Yields a function that has the process do one job of its `measures.serve`, and returns the timing."""

    def job(*request):
        print(json.dumps(request), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    with TemporaryDirectory() as user:
        own = {"MAP_CHAT_DATA_DIR": user, "MAP_CHAT_PROVIDER": "builtin"}
        environment = {"QT_QPA_PLATFORM": "offscreen"} | dict(os.environ) | own
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
        ) as process:
            yield job


def others_seconds():
    """The machine's busy processor time, less that of this process and of its children that have ended."""
    user, nice, system, _idle, _waiting, *interrupts_and_stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + sum(interrupts_and_stolen)) / TICKS_A_SECOND - sum(os.times()[:4])


def with_other_load(work):
    """What `work` returns, and how many cores other processes used meanwhile."""
    start, before = time.perf_counter(), others_seconds()
    result = work()
    return result, max(others_seconds() - before, 0) / (time.perf_counter() - start)


def layers_at(scale, folder):
    folder /= f"scale-{scale:g}"
    if not (folder / "lines.gpkg").exists():
        subprocess.run([sys.executable, "-B", HERE / "make_layers.py", folder, "--scale", str(scale)], check=True)
    return folder


def in_turns(rounds, *jobs):
    """Each job's median times and last result. A job is a side and a request; one with no side gives None.

    The jobs take turns, so that other load falls on them alike.
    """
    timings = zip(*([side and side(*request) for side, *request in jobs] for _ in range(rounds)), strict=True)
    return [
        runs[-1] and runs[-1] | {key: statistics.median(run[key] for run in runs) for key in ("ms", "cpu_ms")}
        for runs in timings
    ]


def line(*cells):
    return f"| {' | '.join(cells)} |"


def heading(*cells):
    return f"\n{line(*cells)}\n{'|---' * len(cells)}|"


def times(timing):
    return f"{timing['ms']:,.0f} ({timing['cpu_ms']:,.0f})" if timing else ""


def against(name, factor, ours, *theirs):
    """A table's row. `factor` is the ratio's target.

    The ratio is to the fastest of theirs, in wall time or processor time, whichever is lower: other load lengthens a
    long job more surely than a short one.
    """
    ratio = all(theirs) and min(each[key] / ours[key] for each in theirs for key in ("ms", "cpu_ms"))
    verdict = f"{factor}×{', MISSED' * (0 < ratio < factor)}" if factor else ""
    return line(name, *map(times, (ours, *theirs)), f"{ratio:.{1 + (ratio < 1)}f}×" if ratio else "", verdict)


def beside_qgis(folder, qgis, pictures):
    frames, counts, name = [], [], "QGIS"
    for layer in LAYERS:
        with ExitStack() as sides:
            path, theirs = folder / f"{layer}.gpkg", None
            ours = sides.enter_context(serving([sys.executable, HERE / "measures.py", "layer", path]))
            if qgis:
                theirs = sides.enter_context(serving([*shlex.split(qgis), "-B", HERE / "qgis_baseline.py", path]))
                name = f"QGIS {theirs('version')['result']}"
            for view, factor in FRAME_TARGETS.items():
                both = in_turns(ROUNDS, (ours, "frame", view), (theirs, "frame", view))
                frames.append(against(f"{layer.capitalize()}, {view}", factor, *both))
                jobs = (ours, "first", view), (ours, "count", view), (theirs, "count", view), (theirs, "select", view)
                first, *found, _ = in_turns(ROUNDS, *jobs, (theirs, "unselect"))
                if len(results := {each["result"] for each in (first, *found) if each}) > 1:
                    sys.exit(f"The counts of {layer} in the {view} differ: {results}")
                cells = f"{layer.capitalize()}, {view} | {results.pop():,} | {times(first)}"
                counts.append(against(cells, 10 if view == "region" else None, *found))
                for side in filter(None, (ours, theirs) if pictures else ()):
                    side("save", view, str(pictures))
            styled = in_turns(ROUNDS, (ours, "styled"), (None,))
            frames.append(against(f"{layer.capitalize()}, region, categorised and half selected", None, *styled))
            opens = in_turns(OPEN_ROUNDS, (ours, "open"), (theirs, "open"))
            frames.append(against(f"{layer.capitalize()}, open to first frame", 1, *opens))
    print("Times are in ms, with processor time in brackets.")
    print(heading("Frame", "MapChat", name, "Ratio", "Target"), *frames, sep="\n")
    turns = ("MapChat, first turn", "MapChat, later turn")
    print(heading("Count", "In view", *turns, "QGIS, loop", "QGIS, selection", "Ratio", "Target"), *counts, sep="\n")


def row(name, ours):
    print(line(name, f"{ours:,.0f} ms", ""), flush=True)


def under(name, ours, limit, unit="ms"):
    print(line(name, f"{ours:,.0f} {unit}", f"{limit:,} {unit}{', MISSED' * (ours > limit)}"), flush=True)


def on_our_own(folder):
    print(heading("Measure", "MapChat", "Target"))
    for name, (ms, limit) in measure("questions", folder).items():
        under(name, ms, limit) if limit else row(name, ms)
    window = measure("window", folder)
    under("Longest stall while loading", window["loading"], 250)
    for activity in ("panning and zooming", "answering", "using the table"):
        under(f"Longest stall while {activity}", window[activity], 50)
    under("Peak memory, all three layers", window["memory"], 1500, "MB")
    compileall.compile_dir(HERE.parents[1] / "app", quiet=1)  # as it is once installed
    start = min((measure("start") for _ in range(3)), key=lambda times: times["drawn"])
    under("Window on screen", start["shown"], 1000)
    under("Sample map drawn", start["drawn"], 2500)
    row("100 layers of 200 points, opened in the window", measure("many_layers"))
    for name, ms in measure("shapes", folder).items():
        row(name, ms)


def growth(folder):
    print("\n| Scale | Open all | Region frame | Count turn | Memory above an empty process |\n|---|---|---|---|---|")
    for scale in (0.3, 1, 3):
        found = measure("growth", layers_at(scale, folder))
        print(
            f"| {scale} | {found['open']:,.0f} ms | {found['frame']:,.0f} ms | {found['turn']:,.0f} ms | "
            f"{found['memory']:,.0f} MB |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qgis", help="the command of a Python that has QGIS")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--layers", type=Path, help="keep the generated layers in this folder")
    parser.add_argument("--png", type=Path, help="save both sides' frames in this folder")
    parser.add_argument("--growth", action="store_true", help="only show growth from scale 0.3 to 3")
    parser.add_argument("--soak", action="store_true", help="only show memory and threads over 2,000 turns")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if options.growth:
            return growth(options.layers or Path(scratch))
        folder = layers_at(options.scale, options.layers or Path(scratch))
        if options.soak:
            marks = measure("soak", folder).items()
            return print(
                "\n".join(f"After {turns} turns: {mb} MB, {threads} threads" for turns, (mb, threads) in marks)
            )
        _, beside = with_other_load(lambda: beside_qgis(folder, options.qgis, options.png))
        _, alone = with_other_load(lambda: on_our_own(folder))
        return print(f"\nOther processes used {beside:.2f} cores during the first two tables, and {alone:.2f} after.")


if __name__ == "__main__":
    main()
