"""An image being drawn on, in device pixels, and the symbols to draw with."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PySide6.QtGui import QColor, QImage, QPainter

from mapchat.geo.arrays import Floats, Ints
from mapchat.geo.shapes import Kind
from mapchat.project.style import OTHER_COLOR, SIZE_STEPS, Style
from mapchat.render.qt_arrays import pixels_of
from mapchat.render.viewport import Viewport

_BELOW_ZERO, _BELOW_ZERO_ON_RED = "#B2182B", "#2166AC"
_SMALLEST_CIRCLE_PX, _THINNEST_LINE_PX = 3, 0.8


@dataclass(frozen=True)
class Symbol:
    color: str
    outline: str
    size: float  # of a marker, or a line's or an outline's width, in logical pixels
    fill_opacity: float = 1
    marker_size: float | None = None  # where lines and points are to differ
    is_dashed: bool = False
    is_sized: bool = False  # its size stands for a number, so crowding must not change it

    @classmethod
    def all_of(cls, style: Style, kind: Kind) -> list[Self]:
        """The symbol for features in no class, then one for each class."""
        if style.kind == "proportional":
            return cls._sized(style, kind)
        looks = [(style.color, style.size), *((entry.color, entry.size or style.size) for entry in style.classes)]
        darker = 100 if style.fill_opacity < 0.4 else 150
        return [
            cls(color, style.outline or QColor(color).darker(darker).name(), size, style.fill_opacity)
            for color, size in looks
        ]

    @classmethod
    def _sized(cls, style: Style, kind: Kind) -> list[Self]:
        """A line's width, and a circle's area, is in proportion to its number."""
        shares = [step / SIZE_STEPS for step in range(1, SIZE_STEPS + 1)]
        if kind == Kind.LINE:
            sizes = [max(share**2 * style.largest_size / 3, _THINNEST_LINE_PX) for share in shares]
        else:
            sizes = [max(share * style.largest_size, _SMALLEST_CIRCLE_PX) for share in shares]
        own = QColor(style.color)
        negative = _BELOW_ZERO_ON_RED if own.red() > max(own.green(), own.blue()) else _BELOW_ZERO
        if kind == Kind.POLYGON:
            unsized = cls(style.color, style.color, min(style.size, 1), min(style.fill_opacity, 0.08))
        else:
            unsized = cls(OTHER_COLOR, "#FFFFFF", _THINNEST_LINE_PX if kind == Kind.LINE else 5, is_sized=True)
        sized = (cls(color, "#FFFFFF", size, 0.7, is_sized=True) for color in (style.color, negative) for size in sizes)
        return [unsized, *sized]


class Surface:
    def __init__(self, viewport: Viewport, background: QColor | QImage) -> None:
        self.viewport = viewport
        if isinstance(background, QImage):
            self.image = background.copy()
        else:
            size = (max(1, round(length * viewport.ratio)) for length in (viewport.width, viewport.height))
            self.image = QImage(next(size), next(size), QImage.Format.Format_ARGB32_Premultiplied)
            self.image.fill(background)
        self.image.setDevicePixelRatio(1)
        self.pixels = pixels_of(self.image)
        self.painter = QPainter(self.image)
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.scale = viewport.scale * viewport.ratio

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.painter.end()
        self.image.setDevicePixelRatio(self.viewport.ratio)

    def project(self, x: Floats, mercator: Floats, left: float) -> tuple[Floats, Floats]:
        """Overwrites its arguments, which callers have just gathered."""
        x -= left
        x *= self.scale
        mercator -= self.viewport.top
        mercator *= -self.scale
        return x, mercator

    def scatter(self, x: Floats, y: Floats, colors: list[str], classes: Ints | None, across: int = 1) -> None:
        """Set a dot, `across` pixels wide, at each position: the way to draw more than Qt can."""
        height, width = self.pixels.shape
        x, y = x - (across - 1) / 2, y - (across - 1) / 2
        shown = (x > -across) & (x < width) & (y > -across) & (y < height)
        if not shown.all():
            x, y, classes = x[shown], y[shown], None if classes is None else classes[shown]
        at = y.astype(np.int32).clip(0, max(height - across, 0)) * np.int32(width)
        at += x.astype(np.int32).clip(0, max(width - across, 0))
        palette = np.array([QColor(color).rgba() for color in colors], np.uint32)
        flat = self.pixels.reshape(-1)
        if len(at) * across**2 > flat.size:  # fewer pixels than dots: keep the last dot on each
            grid = np.zeros(flat.size, np.uint8)
            grid[at] = 1 if classes is None else classes + 1
            at = np.flatnonzero(grid)
            classes = None if classes is None else grid[at] - 1
        values = palette[0] if classes is None else palette[classes]
        for down in range(min(across, height)):
            for right in range(min(across, width)):
                if across < 4 or down not in (0, across - 1) or right not in (0, across - 1):
                    flat[at + (down * width + right)] = values


def mixed(base: QColor, other: QColor, share: float) -> QColor:
    """`base` with a share of `other` in it."""
    channels = ((base.red(), other.red()), (base.green(), other.green()), (base.blue(), other.blue()))
    red, green, blue = (round(low + (high - low) * share) for low, high in channels)
    return QColor(red, green, blue)
