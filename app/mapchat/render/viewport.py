"""The map as seen through a rectangle of pixels, in Web Mercator."""

import math
from dataclasses import dataclass, replace
from typing import Self

from mapchat.geo.measures import SEMI_MAJOR_M
from mapchat.geo.view import Box, View, latitude_of, mercator_y, wrapped

_LARGEST_SCALE = 256 * 2**22 / 360  # zoom level 22


@dataclass(frozen=True)
class Viewport:
    x: float  # of the centre; the world runs from -180 to 180 in both x and y
    y: float
    scale: float  # logical pixels per unit
    width: int
    height: int
    ratio: float = 1  # device pixels per logical pixel

    @classmethod
    def fitting(cls, view: View, width: int, height: int, ratio: float = 1) -> Self:
        """Shows all of the view, and more along one axis unless their shapes agree."""
        bottom, top = mercator_y([view.south, view.north]).tolist()
        scale = min(width / max(view.width, 1e-9), height / max(top - bottom, 1e-9))
        return cls(view.center[0], (bottom + top) / 2, scale, width, height, ratio).limited()

    def limited(self) -> Self:
        scale = min(max(self.scale, min(self.width, self.height) / 360), _LARGEST_SCALE)
        slack = max(180 - self.height / scale / 2, 0)
        return replace(self, x=wrapped(self.x), y=min(max(self.y, -slack), slack), scale=scale)

    @property
    def left(self) -> float:
        return self.x - self.width / self.scale / 2

    @property
    def top(self) -> float:
        return self.y + self.height / self.scale / 2

    @property
    def zoom(self) -> float:
        return math.log2(self.scale * 360 / 256)

    @property
    def view(self) -> View:
        return self.view_of(0, 0, self.width, self.height)

    def view_of(self, left: float, top: float, right: float, bottom: float) -> View:
        """The view of a rectangle of pixels. One that reaches the top of the map reaches the pole."""
        west, east = self.left + left / self.scale, self.left + right / self.scale
        low, high = self.top - bottom / self.scale, self.top - top / self.scale
        south = -90 if low <= -179.999999 else latitude_of(low)
        north = 90 if high >= 179.999999 else latitude_of(high)
        return (
            View(-180, south, 180, north)
            if east - west >= 359.999999
            else View(wrapped(west), south, wrapped(east), north)
        )

    def position(self, px: float, py: float) -> tuple[float, float]:
        """Longitude and latitude at a pixel."""
        return wrapped(self.left + px / self.scale), latitude_of(self.top - py / self.scale)

    def pixel(self, longitude: float, latitude: float) -> tuple[float, float]:
        east = (longitude - self.x + 180) % 360 - 180
        return self.width / 2 + east * self.scale, (self.top - float(mercator_y(latitude))) * self.scale

    def panned(self, right: float, down: float) -> Self:
        """The viewport after the map is dragged by so many pixels."""
        return replace(self, x=self.x - right / self.scale, y=self.y + down / self.scale).limited()

    def zoomed(self, factor: float, px: float, py: float) -> Self:
        """What is at the pixel stays there."""
        scale = replace(self, scale=self.scale * factor).limited().scale
        shift = 1 / self.scale - 1 / scale
        return replace(
            self, x=self.x + (px - self.width / 2) * shift, y=self.y - (py - self.height / 2) * shift, scale=scale
        ).limited()

    def worlds(self, margin: float = 0) -> list[tuple[float, Box]]:
        """Each copy of the world on screen: the longitude at pixel 0, and the box that shows, `margin` pixels wider."""
        spare = margin / self.scale
        west, east = self.left - spare, self.left + self.width / self.scale + spare
        _, south, _, north = self.view_of(0, -margin, 1, self.height + margin)
        turns = range(math.floor((west + 180) / 360), math.floor((east + 180) / 360) + 1)
        return [(self.left - 360 * turn, (west - 360 * turn, south, east - 360 * turn, north)) for turn in turns]

    @property
    def metres_per_pixel(self) -> float:
        """Along the parallel through the centre."""
        return math.radians(1 / self.scale) * SEMI_MAJOR_M * math.cos(math.radians(latitude_of(self.y)))
