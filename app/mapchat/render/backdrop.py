"""The offline backdrop: Natural Earth's countries and lakes."""

from functools import cache

from PySide6.QtGui import QColor

from mapchat.bundled import RESOURCES
from mapchat.formats.source import Source
from mapchat.geo.shapes import Shapes
from mapchat.render.shapes import draw_shapes
from mapchat.render.surface import Surface, Symbol, mixed
from mapchat.render.viewport import Viewport

CREDIT = "Natural Earth"
LAND = QColor("#F4F2ED")
_WATER = QColor("#CFE1EC")
_BORDER = QColor("#C9C4BA")
# Its coasts are good to a few kilometres, so it fades to plain land before they could put a town in the sea.
_FADE_ZOOMS = (7.5, 9.5)


def strength(viewport: Viewport) -> float:
    start, end = _FADE_ZOOMS
    return min(max((end - viewport.zoom) / (end - start), 0), 1)


def sea_color(viewport: Viewport) -> QColor:
    return _faded(_WATER, viewport)


def draw_backdrop(surface: Surface) -> None:
    """Onto an image that is filled with `sea_color`."""
    viewport = surface.viewport
    if strength(viewport):
        water = sea_color(viewport).name()
        draw_shapes(surface, _shapes("countries"), [Symbol(LAND.name(), _faded(_BORDER, viewport).name(), 0.8)])
        draw_shapes(surface, _shapes("lakes"), [Symbol(water, water, 0.5)])


def _faded(color: QColor, viewport: Viewport) -> QColor:
    return mixed(LAND, color, strength(viewport))


@cache
def _shapes(name: str) -> Shapes:
    from mapchat.formats import geoparquet

    path = RESOURCES / "backdrop" / f"{name}.parquet"
    return geoparquet.read(path, Source(path=path)).shapes
