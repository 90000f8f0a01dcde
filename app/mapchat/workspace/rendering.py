"""Draws a map to a file with the window's renderer. Importing this loads Qt, which the rest of the package does not."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mapchat.assistant.question import Question
from mapchat.project.project import Project
from mapchat.project.snapshot import Snapshot
from mapchat.render.furniture import furnished, refitted, title_height
from mapchat.render.headless import ensure_application as ensure_application
from mapchat.render.illustration import NO_ILLUSTRATION
from mapchat.render.renderer import Picture, Renderer, png_bytes, save_png, warm_up
from mapchat.render.served import with_extracts
from mapchat.render.viewport import Viewport
from mapchat.workspace.answer_commands import ApplyAnswer
from mapchat.workspace.scripting import Pose

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply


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
    picture = Picture(snapshot, _below_title(snapshot, size, title), backdrop=backdrop, labels=labels)
    warm_up(snapshot)
    Renderer().frame(replace(picture, snapshot=replace(snapshot, layers=())))  # reads the backdrop, if it shows
    begun = time.perf_counter()
    picture = with_extracts(picture)
    frame = Renderer().frame(picture)
    finished = time.perf_counter()
    save_png(furnished(frame, picture, title) if legend or title else frame, path)
    return begun, finished


def picture_after(question: Question, reply: "Reply") -> Picture:
    """The map as the window would show it after that answer. Its viewport is nominal."""
    from mapchat.render.illustrating import illustration_of  # loads the engine, which a plain map does not need

    project = Project(question.snapshot)
    ApplyAnswer(question.snapshot, reply.features, reply.answer.actions, layers=reply.layers).apply(project)
    illustration = illustration_of(reply.computed.result) if reply.computed else NO_ILLUSTRATION
    return replace(picture_of(project.snapshot), highlight=project.highlight, illustration=illustration)


def picture_of(snapshot: Snapshot) -> Picture:
    """The map with no answer on it. Its viewport is nominal."""
    return Picture(snapshot, Viewport.fitting(snapshot.view, snapshot.pixels_wide, snapshot.pixels_wide))


def restacked(snapshot: Snapshot) -> Snapshot:
    """With points above lines, and those above polygons."""
    return replace(snapshot, layers=tuple(sorted(snapshot.layers, key=lambda layer: layer.shapes.kind)))


def png_of(picture: Picture, pose: Pose, size: tuple[int, int], *, stack: bool, legend: bool, title: str) -> bytes:
    """The picture in that pose, at that many pixels. `stack` is for layers whose order nobody has chosen."""
    ensure_application()
    snapshot = pose.applied_to(restacked(picture.snapshot) if stack else picture.snapshot)
    picture = with_extracts(replace(picture, snapshot=snapshot, viewport=_below_title(snapshot, size, title)))
    frame = Renderer().frame(picture)
    return png_bytes(furnished(frame, picture, title) if legend or title else frame)


def _below_title(snapshot: Snapshot, size: tuple[int, int], title: str) -> Viewport:
    return Viewport.fitting(snapshot.view, size[0], max(size[1] - title_height(title), 1))


def export_image(picture: Picture, title: str, size: tuple[int, int], path: Path) -> None:
    """The window's map with its furniture, at that many pixels. Symbols and text grow with the image."""
    viewport = picture.viewport
    ratio = max(min(size[0] / viewport.width, size[1] / (viewport.height + title_height(title))), 1)
    sides = math.ceil(size[0] / ratio), max(math.ceil(size[1] / ratio) - title_height(title), 1)
    picture = with_extracts(refitted(picture, *sides, ratio))
    save_png(furnished(Renderer().frame(picture), picture, title).copy(0, 0, *size), path)
