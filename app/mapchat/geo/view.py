"""The visible extent, and Web Mercator."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from mapchat.errors import InputError
from mapchat.geo.arrays import Floats

MAX_MERCATOR_LATITUDE = 85.0511287798066
TILE_PIXELS = 256
Box = tuple[float, float, float, float]


def mercator_y(latitude: ArrayLike) -> Floats:
    """Web Mercator northing, scaled so that the world is 360 units tall as well as wide."""
    clipped = np.clip(latitude, -MAX_MERCATOR_LATITUDE, MAX_MERCATOR_LATITUDE)
    return np.asarray(np.degrees(np.arcsinh(np.tan(np.radians(clipped)))))


def latitude_of(y: float) -> float:
    return math.degrees(math.atan(math.sinh(math.radians(max(-180, min(180, y))))))


def wrapped(longitude: float) -> float:
    return longitude if -180 <= longitude <= 180 else (longitude + 180) % 360 - 180


class View(NamedTuple):
    """A box in degrees. `west > east` means that it crosses the antimeridian."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def checked(cls, numbers: Sequence[float]) -> Self:
        shown = ",".join(f"{number:g}" for number in numbers)
        if len(numbers) != 4 or not all(map(math.isfinite, numbers)):
            raise InputError(f"The box {shown} is not four numbers. Give it as W,S,E,N in degrees.")
        west, south, east, north = map(float, numbers)
        if max(abs(south), abs(north)) > 90:
            raise InputError(f"The box {shown} has a latitude beyond 90°. Give it as W,S,E,N in degrees.")
        if max(abs(west), abs(east)) > 180:
            raise InputError(f"The box {shown} has a longitude beyond 180°. Give it as W,S,E,N in degrees.")
        if south >= north:
            raise InputError(f"The box {shown} has its south edge at or above its north. Give it as W,S,E,N.")
        if west == east or (west, east) == (180, -180):
            raise InputError(f"The box {shown} has no width. Give it as W,S,E,N in degrees.")
        return cls(west, south, east, north)

    @classmethod
    def around(cls, views: Iterable["View | None"]) -> "View | None":
        """The narrowest view that holds all the given ones, or None if there is none."""
        boxes = np.array([box for view in views if view for box in view.boxes]).reshape(-1, 4)
        return cls.around_boxes(*boxes.T)

    @classmethod
    def around_boxes(cls, west: Floats, south: Floats, east: Floats, north: Floats) -> "View | None":
        if not len(west):
            return None
        left, right = west.min(), east.max()
        if right - left > 180:
            # Leave out the widest empty band of longitude, which need not be the one at the antimeridian.
            order = np.argsort(west)
            starts, reach = west[order], np.maximum.accumulate(east[order])
            gaps = starts[1:] - reach[:-1]
            if len(gaps) and gaps.max() > max(360 - (right - left), 120):
                left, right = starts[gaps.argmax() + 1], reach[gaps.argmax()]
        return cls(float(left), float(south.min()), float(right), float(north.max()))

    @property
    def boxes(self) -> list[Box]:
        """One box, or two across the antimeridian."""
        if self.west <= self.east:
            return [(self.west, self.south, self.east, self.north)]
        return [(self.west, self.south, 180, self.north), (-180, self.south, self.east, self.north)]

    @property
    def width(self) -> float:
        return self.east - self.west + (360 if self.west > self.east else 0)

    @property
    def center(self) -> tuple[float, float]:
        return wrapped(self.west + self.width / 2), (self.south + self.north) / 2

    def holds(self, other: "View") -> bool:
        return all(
            any(a[0] <= b[0] and a[1] <= b[1] and b[2] <= a[2] and b[3] <= a[3] for a in self.boxes)
            for b in other.boxes
        )

    def touches(self, other: "View") -> bool:
        pairs = ((one, two) for one in self.boxes for two in other.boxes)
        return any(a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3] for a, b in pairs)

    def zoom(self, pixels_wide: int) -> float:
        """The web map zoom level at which the view is this many pixels wide."""
        return math.log2(360 * pixels_wide / (TILE_PIXELS * max(self.width, 1e-9)))

    def padded(self, share: float = 0.06, least: float = 0.002) -> "View":
        """The view with a margin, so that a single point has an extent too."""
        height = self.north - self.south
        margin = least if max(self.width, height) < least / 10 else 0
        return self.grown(max(self.width * share, margin, 1e-6), max(height * share, margin / 2, 1e-6))

    def grown(self, across: float, up: float) -> "View":
        south, north = max(self.south - up, -90), min(self.north + up, 90)
        if self.width + 2 * across >= 360:
            return View(-180, south, 180, north)
        return View(wrapped(self.west - across), south, wrapped(self.east + across), north)


WORLD = View(-180, -90, 180, 90)


def is_resized(before: View, now: View) -> bool:
    """Whether they have one middle on the map but differ in shape, as when a dock has taken some of its room."""
    (low, high), (new_low, new_high) = (mercator_y([each.south, each.north]).tolist() for each in (before, now))
    shift = math.hypot(now.center[0] - before.center[0], (new_low + new_high - low - high) / 2)
    is_same_shape = math.isclose(before.width * (new_high - new_low), now.width * (high - low), rel_tol=1e-3)
    return shift <= before.width / 100 and not is_same_shape
