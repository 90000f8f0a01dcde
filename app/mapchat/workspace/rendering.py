"""Draws a map to a file with the window's renderer. Importing this loads Qt, which the rest of the package does not."""

import math
import time
from dataclasses import replace
from pathlib import Path

from mapchat.project.snapshot import Snapshot
from mapchat.render.furniture import furnished, refitted, title_height
from mapchat.render.headless import ensure_application
from mapchat.render.renderer import Picture, Renderer, save_png, warm_up
from mapchat.render.viewport import Viewport


def render_png(
    snapshot: Snapshot,
    path: Path,
    size: tuple[int, int],
    *,
    backdrop: bool = True,
    labels: bool = True,
    legend: bool = False,
    title: str = "",
) -> tuple[float, float]:
    """Write the view as a PNG. Returns the `perf_counter` times at which the frame was begun and finished."""
    ensure_application()
    picture = Picture(
        snapshot,
        Viewport.fitting(snapshot.view, size[0], max(size[1] - title_height(title), 1)),
        backdrop=backdrop,
        labels=labels,
    )
    warm_up(snapshot)
    Renderer().frame(replace(picture, snapshot=replace(snapshot, layers=())))  # reads the backdrop, if it shows
    begun = time.perf_counter()
    frame = Renderer().frame(picture)
    finished = time.perf_counter()
    save_png(furnished(frame, picture, title) if legend or title else frame, path)
    return begun, finished


def export_image(picture: Picture, title: str, size: tuple[int, int], path: Path) -> None:
    """The window's map with its furniture, at that many pixels. Symbols and text grow with the image."""
    viewport = picture.viewport
    ratio = max(min(size[0] / viewport.width, size[1] / (viewport.height + title_height(title))), 1)
    sides = math.ceil(size[0] / ratio), max(math.ceil(size[1] / ratio) - title_height(title), 1)
    picture = refitted(picture, *sides, ratio)
    save_png(furnished(Renderer().frame(picture), picture, title).copy(0, 0, *size), path)
