"""Which XYZ tiles a viewport needs, and how they are drawn. Fetching them is the window's job."""

import math
from typing import NamedTuple
from urllib.parse import urlsplit

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QImage, QPainter

from mapchat.errors import InputError
from mapchat.render.surface import Surface
from mapchat.render.viewport import Viewport

OPENSTREETMAP = ("https://tile.openstreetmap.org/{z}/{x}/{y}.png", "© OpenStreetMap contributors")
_DEEPEST_ZOOM = 19


class Tile(NamedTuple):
    z: int
    x: int  # beyond the world's width in a repeated world
    y: int

    @property
    def wrapped(self) -> "Tile":
        return Tile(self.z, self.x % 2**self.z, self.y)

    @property
    def parent(self) -> "Tile":
        return Tile(self.z - 1, self.x // 2, self.y // 2)

    def address(self, template: str) -> str:
        z, x, y = self.wrapped
        for name, value in {"z": z, "x": x, "y": y, "-y": 2**z - 1 - y, "s": "a", "r": ""}.items():
            template = template.replace(f"{{{name}}}", str(value))
        return template


def checked_template(template: str) -> str:
    try:
        parts = urlsplit(template)
    except ValueError:
        parts = urlsplit("")
    if (
        parts.scheme not in ("http", "https")
        or not parts.netloc
        or not all(name in template for name in ("{z}", "{x}", "y}"))
    ):
        raise InputError("A tile address starts with http:// or https:// and has {z}, {x} and {y} in it.")
    return template


def tiles_for(viewport: Viewport) -> list[Tile]:
    """The nearest to the centre first."""
    z = min(max(round(viewport.zoom + math.log2(viewport.ratio) / 2), 0), _DEEPEST_ZOOM)
    size = 360 / 2**z
    left, top = (viewport.left + 180) / size, (180 - viewport.top) / size
    across, down = viewport.width / viewport.scale / size, viewport.height / viewport.scale / size
    rows = range(max(math.floor(top), 0), min(math.ceil(top + down), 2**z))
    tiles = [Tile(z, x, y) for x in range(math.floor(left), math.ceil(left + across)) for y in rows]
    return sorted(tiles, key=lambda tile: math.hypot(tile.x + 0.5 - left - across / 2, tile.y + 0.5 - top - down / 2))


def draw_tiles(surface: Surface, tiles: tuple[tuple[Tile, QImage], ...]) -> None:
    viewport = surface.viewport
    surface.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    for tile, image in tiles:
        size = 360 / 2**tile.z
        # Whole pixels, shared with the neighbours, leave no seams.
        left, right = (round((x * size - 180 - viewport.left) * surface.scale) for x in (tile.x, tile.x + 1))
        top, bottom = (round((viewport.top - 180 + y * size) * surface.scale) for y in (tile.y, tile.y + 1))
        # Only the part in sight: a coarse tile can be millions of pixels wide, which Qt does not draw.
        x, y = max(left, 0), max(top, 0)
        seen = QRect(x, y, min(right, surface.image.width()) - x, min(bottom, surface.image.height()) - y)
        if not seen.isEmpty():
            across, down = image.width() / (right - left), image.height() / (bottom - top)
            part = QRectF((x - left) * across, (y - top) * down, seen.width() * across, seen.height() * down)
            surface.painter.drawImage(QRectF(seen), image, part)
