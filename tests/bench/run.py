"""Benchmark MapChat beside QGIS, and print both sides with their ratios. docs/performance.md gives the method.

python3 packaging/bootstrap.py python tests/bench/run.py --qgis "PYTHON_WITH_QGIS" [--scale 1] [--growth]
"""

import argparse
import compileall
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[2] / "shared"
LAYERS = ("points", "polygons", "lines")
FRAME_TARGETS = {"region": 20, "city": 2, "street": 1}  # times as fast as QGIS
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


def layers_at(scale, folder):
    folder /= f"scale-{scale:g}"
    if not (folder / "lines.gpkg").exists():
        subprocess.run(
            [sys.executable, "-B", SHARED / "bench" / "make_layers.py", folder, "--scale", str(scale)], check=True
        )
    return folder


def row(name, ours, target="", holds=None, theirs=None, unit="ms"):
    other = f"{theirs:,.0f} {unit} | {theirs / ours:.1f}×" if theirs else " | "
    print(
        f"| {name} | {ours:,.0f} {unit} | {other} | {target} | {'' if holds is None else 'yes' if holds else 'NO'} |",
        flush=True,
    )


def against(name, ours, theirs, factor, same=True):
    row(name, ours, f"{factor}×", theirs and theirs / ours >= factor and same, theirs)


def under(name, ours, limit, unit="ms"):
    row(name, ours, f"{limit:,} {unit}", ours <= limit, unit=unit)


def beside_qgis(folder, qgis, pictures):
    theirs = {(entry["layer"], entry["view"]): entry for entry in qgis.get("rows", ())}
    for layer in LAYERS:
        ours = measure("layer", folder / f"{layer}.gpkg", pictures or "")
        for view, factor in FRAME_TARGETS.items():
            against(f"Frame, {layer}, {view}", ours[view], theirs.get((layer, view), {}).get("frame_ms"), factor)
        region = theirs.get((layer, "region"), {})
        same = region.get("count", ours["count"]) == ours["count"]
        against(
            f"Turn, {layer}: {ours['count']:,} in view{'' if same else ' (QGIS DIFFERS)'}",
            ours["turn"],
            region.get("count_ms"),
            10,
            same,
        )
        against(f"Open to first frame, {layer}", ours["open"], qgis.get("open_ms", {}).get(layer), 1)
        row(f"Frame, {layer}, region, categorised and half selected", ours["styled"])


def on_our_own(folder):
    for name, (ms, limit) in measure("questions", folder, SHARED / "data" / "texas").items():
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
    for name, ms in measure("shapes", SHARED / "data", folder).items():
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
    parser.add_argument(
        "--qgis", help="the command of a Python that has QGIS, or a JSON file that qgis_baseline.py printed"
    )
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--layers", type=Path, help="keep the generated layers in this folder")
    parser.add_argument("--png", type=Path, help="save both sides' frames in this folder")
    parser.add_argument("--growth", action="store_true", help="only show growth from scale 0.3 to 3")
    parser.add_argument("--soak", action="store_true", help="only show memory and threads over 2,000 turns")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if options.growth:
            return growth(options.layers or Path(scratch))
        folder, qgis = layers_at(options.scale, options.layers or Path(scratch)), {}
        if options.soak:
            marks = measure("soak", folder).items()
            return print(
                "\n".join(f"After {turns} turns: {mb} MB, {threads} threads" for turns, (mb, threads) in marks)
            )
        if options.qgis and options.qgis.endswith(".json"):
            qgis = json.loads(Path(options.qgis).read_text().splitlines()[-1])
        elif options.qgis:
            pictures = ["--png", options.png] if options.png else []
            qgis = output_of(
                [*shlex.split(options.qgis), "-B", SHARED / "bench" / "qgis_baseline.py", folder, *pictures]
            )
        print(
            f"| Measure | MapChat | QGIS {qgis.get('qgis', '')} | Ratio | Target | Holds |\n|---|---|---|---|---|---|"
        )
        beside_qgis(folder, qgis, options.png)
        return on_our_own(folder)


if __name__ == "__main__":
    main()
