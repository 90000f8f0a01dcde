"""Draws a map to a file with the window's renderer. Importing this loads Qt, which the rest of the package does not."""

import time
from dataclasses import replace
from pathlib import Path

from mapchat.project.snapshot import Snapshot
from mapchat.render.headless import ensure_application
from mapchat.render.renderer import Picture, Renderer, save_png, warm_up, with_decorations
from mapchat.render.viewport import Viewport


def render_png(
    snapshot: Snapshot,
    path: Path,
    size: tuple[int, int],
    *,
    backdrop: bool = True,
    labels: bool = True,
    legend: bool = False,
) -> tuple[float, float]:
    """Write the view as a PNG. Returns the `perf_counter` times at which the frame was begun and finished."""
    ensure_application()
    picture = Picture(snapshot, Viewport.fitting(snapshot.view, *size), backdrop=backdrop, labels=labels)
    warm_up(snapshot)
    Renderer().frame(replace(picture, snapshot=replace(snapshot, layers=())))  # reads the backdrop, if it shows
    begun = time.perf_counter()
    frame = Renderer().frame(picture)
    finished = time.perf_counter()
    save_png(with_decorations(frame, picture) if legend else frame, path)
    return begun, finished
