"""MapChat's side of the benchmark: `measures.py NAME ARGUMENT...` prints one measure as JSON.

Imports are inside the functions, since some measures time them.
"""

import itertools
import json
import math
import os
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

CENTER = (-96.82, 33.15)
VIEW_WIDTHS_M = {"region": 280_000, "city": 24_000, "street": 2_400}


def ms_of(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def median_ms(work, runs=5):
    return statistics.median(ms_of(work) for _ in range(runs))


def serve(**jobs):
    """Each line in is a job's name and arguments, as JSON. Each line out has its times and its result."""
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        start, spent = time.perf_counter(), time.process_time()
        result = jobs[name](*arguments)
        ms, cpu_ms = 1000 * (time.perf_counter() - start), 1000 * (time.process_time() - spent)
        print(json.dumps({"ms": ms, "cpu_ms": cpu_ms, "result": result}), flush=True)


def peak_mb():
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def viewport(name, center=CENTER):
    from mapchat.geo.view import mercator_y
    from mapchat.render.viewport import Viewport

    return Viewport(
        center[0], float(mercator_y(center[1])), 1600 / math.degrees(VIEW_WIDTHS_M[name] / 6378137), 1600, 1000
    )


def frame(snapshot, port):
    """By a new renderer, so that nothing is cached."""
    from mapchat.render.renderer import Picture, Renderer

    return Renderer().frame(Picture(snapshot, port, backdrop=False))


def opened(*paths):
    from mapchat.project.opening import open_sources
    from mapchat.render.headless import ensure_application
    from mapchat.render.renderer import warm_up

    ensure_application()
    snapshot = open_sources(paths, stacked=True).snapshot
    warm_up(snapshot)
    return replace(snapshot, view=viewport("region").view)


def asker(snapshot, session="bench"):
    """Each question is a whole stored turn, in a view that has moved by a hair so that no count is reused."""
    from mapchat.assistant import conversation
    from mapchat.assistant.question import Question
    from mapchat.memory.sessions import SessionStore
    from mapchat.settings import load_settings

    store, moves = SessionStore(load_settings()), iter(range(10**6))

    def ask(text):
        moved = replace(snapshot, view=snapshot.view._replace(west=snapshot.view.west + next(moves) * 1e-12))
        answer = conversation.ask(Question(text, moved, store.settings, store.begin(session)), store).answer
        assert answer.status == "answered", answer.text
        return answer

    return ask


def layer(path):
    """Serves the jobs that qgis_baseline.py does."""
    import numpy as np

    from mapchat.formats.reading import formats
    from mapchat.project.features import FeatureSet
    from mapchat.project.style import categorised

    formats()  # QGIS's figure has no start-up in it either
    path = Path(path)
    snapshot = opened(path)
    views = {view: replace(snapshot, view=viewport(view).view) for view in VIEW_WIDTHS_M}
    askers, sessions = {view: asker(views[view], view) for view in views}, map(str, itertools.count())
    for ask, _ in itertools.product(askers.values(), range(20)):  # each session is full
        ask("how many are in view?")
    only = snapshot.layers[0]
    styled = snapshot.with_layer(only.changed(style=categorised(only.entry.style, only.columns["kind"])))
    styled = replace(styled, selection=FeatureSet({only.id: np.arange(0, len(only.data), 2)}))
    serve(
        open=lambda: frame(opened(path), viewport("region")).width(),
        frame=lambda view: frame(snapshot, viewport(view)).width(),
        save=lambda view, folder: frame(snapshot, viewport(view)).save(f"{folder}/mapchat_{path.stem}_{view}.png"),
        count=lambda view: askers[view]("how many are in view?").count,
        first=lambda view: asker(views[view], next(sessions))("how many are in view?").count,
        styled=lambda: frame(styled, viewport("region")).width(),
    )


def questions(folder):
    ask = asker(opened(*(Path(folder, name) for name in ("points.gpkg", "cities.geojson", "hospitals.geojson"))))
    found = {
        "First answer, with its word lists and indexes": (ms_of(lambda: ask("how many points are in view?")), None)
    }
    for name, text, limit in (
        ("Filter", "cafes with capacity over 400 built after 2000", 200),
        ("Group", "average capacity of the points by kind", 200),
        ("Nearest", "5 nearest points to 33.15, -96.82", 200),
        ("Count per city", "count the points per city", 1000),
        ("Within 1 km of a hospital", "how many points are within 1 km of a hospital", 1000),
        ("A feature by its name", "capacity of Site 777", None),
    ):
        ask(text)
        found[f"{name}, on the points"] = (median_ms(lambda text=text: ask(text), 3), limit)
    ask = asker(opened(Path(folder, "points.gpkg"), Path(folder, "lines.gpkg")))
    return found | {
        "Points within 20 m of any line": (ms_of(lambda: ask("how many points are within 20 m of the lines")), None)
    }


def shapes(folder):
    import geopandas
    import numpy as np
    import shapely

    from mapchat.render.viewport import Viewport

    count = len(geopandas.read_file(Path(folder, "points.gpkg"), columns=[], ignore_geometry=True, fid_as_index=True))
    scratch, turn = Path(os.environ["MAP_CHAT_DATA_DIR"]), np.linspace(0, 2 * np.pi, count, endpoint=False)
    radius = (
        1 + 0.05 * np.sin(40 * turn) + 0.002 * np.sin(3000 * turn) + np.random.default_rng(1).normal(0, 2e-5, count)
    )
    coast = shapely.Polygon(np.c_[CENTER[0] - 1 + radius * np.cos(turn), CENTER[1] + radius * np.sin(turn)])
    geopandas.GeoDataFrame(geometry=[coast], crs=4326).to_file(scratch / "coasts.gpkg")
    rng, rows = np.random.default_rng(2), count // 20
    columns = {
        f"field_{n}": rng.integers(0, 99, rows) if n % 2 else rng.choice(["aa", "bb", "cc"], rows) for n in range(300)
    }
    geopandas.GeoDataFrame(columns, geometry=shapely.points(rng.normal(CENTER, 0.1, (rows, 2))), crs=4326).to_file(
        scratch / "sites.gpkg"
    )
    found = {}
    for name, path, port in (
        ("150 labelled cities", Path(folder, "cities.geojson"), None),
        (f"Coastline of {count:,} vertices, street view", scratch / "coasts.gpkg", viewport("street")),
        (f"300 columns of {rows:,} rows", scratch / "sites.gpkg", viewport("city")),
    ):
        found[f"{name}: open"] = ms_of(lambda path=path: opened(path))
        snapshot = opened(path)
        port = port or Viewport.fitting(snapshot.extent(), 1600, 1000)
        ask = asker(replace(snapshot, view=port.view))
        found[f"{name}: frame"] = median_ms(lambda snapshot=snapshot, port=port: frame(snapshot, port))
        found[f"{name}: count turn"] = median_ms(lambda ask=ask, path=path: ask(f"how many {path.stem} are in view?"))
    return found


def growth(folder):
    from mapchat.formats.reading import formats

    formats()
    asker(opened())("help")
    empty, held = peak_mb(), []
    found = {"open": ms_of(lambda: held.append(opened(*sorted(Path(folder).glob("*.gpkg")))))}
    ask = asker(held[0])
    found |= {
        "frame": median_ms(lambda: frame(held[0], viewport("region"))),
        "turn": median_ms(lambda: ask("how many points are in view?")),
    }
    return found | {"memory": peak_mb() - empty}


def _window():
    from mapchat.settings import load_settings
    from mapchat.ui.shell.application import create_application
    from mapchat.ui.shell.window import MainWindow
    from mapchat.workspace.workspace import Workspace

    application = create_application()
    main = MainWindow(Workspace(load_settings()))
    main.resize(1600, 1000)
    main.show()
    application.processEvents()
    return main


def _longest_stall(steps, done):
    """The longest gap between ticks of a 1 ms timer, while a step is taken whenever `done` holds."""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    loop, timer, ticks, steps = (
        QEventLoop(),
        QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer),
        [time.perf_counter()],
        list(steps),
    )

    def tick():
        ticks.append(time.perf_counter())
        if len(ticks) % 8 == 2 and done():
            steps.pop(0)() if steps else loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return max(after - before for before, after in itertools.pairwise(ticks)) * 1000


def window(folder):
    main = _window()
    canvas, table = main.canvas, main.table

    def idle():
        return not main.busy and table.is_current

    def pan():
        canvas.set_viewport(canvas.viewport.panned(25, 10))

    found = {"loading": _longest_stall([lambda: main.start(sorted(Path(folder).glob("*.gpkg")))], idle)}
    moves = [*[pan] * 12, *[lambda: canvas.zoom_by(2)] * 9, *[pan] * 12, main.map.zoom_to_all]
    found["panning and zooming"] = max(
        _longest_stall(moves, idle), _longest_stall(moves, lambda: True), _longest_stall([], idle)
    )
    texts = [
        "how many points are in view?",
        "polygons by kind",
        "lines with capacity over 400",
        "select those",
        "nearest point to 33.15, -96.82",
    ]
    found["answering"] = _longest_stall([lambda text=text: main.chat.ask(text) for text in texts], idle)
    main.panel.set_current(main.workspace.project.snapshot.layer("points").id)
    bar, header = table.grid.verticalScrollBar(), table.grid.horizontalHeader()
    scrolls = [lambda share=share: bar.setValue(bar.maximum() * share // 9) for share in range(10)]
    uses = [
        main.show_table,
        *scrolls,
        lambda: header.setSortIndicator(0, header.sortIndicatorOrder()),
        *scrolls,
        lambda: table.search.setText("site 77"),
    ]
    found["using the table"] = _longest_stall(uses, idle)
    main.close()
    return found | {"memory": peak_mb()}


def many_layers():
    """100 small layers opened in the window, until they are drawn and the suggestions are ready."""
    import geopandas
    import numpy as np
    import shapely

    rng, folder = np.random.default_rng(3), Path(os.environ["MAP_CHAT_DATA_DIR"])
    paths = [folder / f"sites_{number}.geojson" for number in range(100)]
    for path in paths:
        columns = {"name": [f"{path.stem} {n}" for n in range(200)], "size": rng.integers(0, 99, 200)}
        points = shapely.points(rng.normal(CENTER, 0.1, (200, 2)))
        geopandas.GeoDataFrame(columns, geometry=points, crs=4326).to_file(path)
    main = _window()

    def idle():
        return not main.busy and (not main.workspace.snapshot.layers or main.canvas.is_current)

    took = ms_of(lambda: _longest_stall([lambda: main.start(paths)], idle))
    main.close()
    return took


def soak(folder):
    """Memory and threads after every 500 turns, with a pan before each."""
    main, marks = _window(), {}
    texts = ["how many points are in view?", "and now?", "those by kind", "nearest point to 33.15, -96.82", "gibberish"]

    def turn(number):
        main.canvas.set_viewport(main.canvas.viewport.panned(40 if number % 20 < 10 else -40, 0))
        main.chat.ask(texts[number % len(texts)])
        if number % 500 == 0:
            status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
            marks[number] = (int(status["VmRSS"].split()[0]) // 1024, int(status["Threads"]))

    steps = [
        lambda: main.start([Path(folder, "points.gpkg")]),
        *(lambda number=number: turn(number) for number in range(1, 2001)),
    ]
    _longest_stall(steps, lambda: not (main.workspace.busy or main.file_worker.busy))
    main.close()
    return marks


def age_ms():
    """From the process's start, as Linux recorded it."""
    started = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]) / os.sysconf("SC_CLK_TCK")
    return (time.clock_gettime(time.CLOCK_BOOTTIME) - started) * 1000


def reopen(*paths):
    """In the window, with whatever the cache holds."""
    from mapchat.formats.cache.folder import CacheFolder
    from mapchat.formats.cache.writer import WRITER

    main = _window()

    def drawn():
        return not main.file_worker.busy and (not main.workspace.snapshot.layers or main.canvas.is_current)

    took = ms_of(lambda: _longest_stall([lambda: main.start(list(map(Path, paths)))], drawn))
    found = {"Open to first frame": took, "From the process's start": age_ms(), "write": ms_of(WRITER.finish)}
    snapshot = replace(main.workspace.snapshot, view=viewport("region").view)
    assert len(snapshot.layers) == len(paths)
    _longest_stall([], lambda: not main.busy)
    ask, question = asker(snapshot), "how many points are in view?"
    found["First answer"] = ms_of(lambda: ask(question))
    found["count"] = [ask(question).count for _ in range(19)][-1]
    found["Count turn"] = median_ms(lambda: ask(question), 9)
    found["Region frame"] = median_ms(lambda: frame(snapshot, viewport("region")), 9)
    found["cache_mb"] = CacheFolder.of(main.workspace.settings).size() / 1e6
    main.close()
    return found


def start():
    import mapchat.cli  # noqa: F401 (the command imports it)

    main = _window()
    shown = age_ms()
    _longest_stall(
        [main.start],
        lambda: not main.file_worker.busy and (not main.workspace.project.snapshot.layers or main.canvas.is_current),
    )
    drawn = age_ms()
    main.close()
    return {"shown": shown, "drawn": drawn}


if __name__ == "__main__":
    if (measured := globals()[sys.argv[1]](*sys.argv[2:])) is not None:
        print(json.dumps(measured))
