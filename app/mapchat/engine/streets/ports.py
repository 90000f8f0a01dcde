"""Where the ends of trips join the streets.

A point has one port. A line or a polygon has one every few metres of its outline, and a trip uses the best of them.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely

from mapchat.engine.spatial.batches import weighted_slices
from mapchat.engine.spatial.distance import between_points, earth_centred
from mapchat.engine.spatial.outlines import Outline
from mapchat.engine.spatial.sides import Side
from mapchat.engine.streets.links import Links
from mapchat.engine.streets.segments import SegmentIndex, Segments
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask, mask_of, ranges
from mapchat.geo.parallel import in_parallel
from mapchat.geo.shapes import Kind

_SPACING_M = 10
_MOST_PORTS = 2000  # of one outline; a longer one has them farther apart
_VERTICES_AT_ONCE = 20_000


class Ports(NamedTuple):
    """In the order of their owners."""

    owner: Ints  # a position in the side
    measure: Floats  # of the nearest point on the streets
    hop: Floats  # the metres to that point
    x: Floats  # of the port itself
    y: Floats

    @classmethod
    def joined(cls, pieces: Iterable["Ports"]) -> "Ports":
        ports = cls(*map(np.concatenate, zip(cls(NO_ROWS, *np.empty((4, 0))), *pieces, strict=True)))
        return ports.at(np.argsort(ports.owner, kind="stable"))

    def at(self, positions: Ints | Mask | slice) -> "Ports":
        return Ports(self.owner[positions], *(each[positions] for each in self[1:]))

    def of(self, owners: Ints) -> "Ports":
        """Those of some owners, which must ascend."""
        first = np.searchsorted(self.owner, owners)
        return self.at(ranges(first, np.searchsorted(self.owner, owners, side="right") - first))

    def firsts(self) -> Ints:
        """Where each owner's ports begin."""
        return np.flatnonzero(np.diff(self.owner, prepend=-1))

    def owners(self) -> Ints:
        return self.owner[self.firsts()]


class Snapper:
    """Finds the nearest point of a sizeable piece of the network."""

    def __init__(self, segments: Segments, links: Links, longest_hop_m: float) -> None:
        self._links, self._longest_hop_m = links, longest_hop_m
        self._index = SegmentIndex.of(segments, np.flatnonzero(links.sizeable[links.segment_links]))

    def ports(self, side: Side) -> Ports:
        """None for a row that has no position, or is too far from the streets."""

        def snap(part: slice) -> Ports:
            owner, x, y = _samples(side.at(part))
            return self._snapped(owner + part.start, x, y)

        weights = side.vertex_counts() * np.where(side.kinds > Kind.POINT, 4, 1)
        ports = Ports.joined(in_parallel(snap, weighted_slices(weights, _VERTICES_AT_ONCE)))
        # The outline of a large area can be far from all the streets that are inside it.
        areas = np.flatnonzero((side.kinds == Kind.POLYGON) & ~mask_of(ports.owner, len(side)))
        if len(areas):
            x, y = shapely.get_coordinates(shapely.point_on_surface(side.at(areas).geometries())).T
            ports = Ports.joined([ports, self._snapped(areas, x, y)])
        return ports

    def _snapped(self, owner: Ints, x: Floats, y: Floats) -> Ports:
        feet = self._index.nearest(earth_centred(x, y), self._longest_hop_m)
        if not len(feet.place):
            return Ports.joined([])
        x, y, measure = x[feet.place], y[feet.place], self._links.measure_of(feet.segment, feet.share)
        return Ports(owner[feet.place], measure, between_points(x, y, *self._links.points(measure).T), x, y)


def _samples(side: Side) -> tuple[Ints, Floats, Floats]:
    """Each row's points, and points along its lines and rings."""

    def owners_and_metres(outline: Outline) -> tuple[Ints, Floats]:
        across, up = outline.steps()
        metres = between_points(outline.x, outline.y, outline.x + across, outline.y + up)
        return np.repeat(np.arange(len(side)), np.diff(outline.row_starts)), metres

    outline = Outline.of(side)
    if not outline.joined.any():
        return np.repeat(np.arange(len(side)), np.diff(outline.row_starts)), outline.x, outline.y
    owner, metres = owners_and_metres(outline)
    spacing = np.maximum(np.bincount(owner, metres, len(side)) / _MOST_PORTS, _SPACING_M)
    outline = outline.divided(metres / spacing[owner])
    owner, metres = owners_and_metres(outline)
    # Of vertices that crowd together one is enough. Each row is counted from its own start, whatever comes before it.
    along = np.cumsum(metres) - metres
    kept = np.diff((along - along[outline.row_starts[owner]]) // (spacing[owner] / 4), prepend=-1) != 0
    kept |= ~outline.joined | ~np.roll(outline.joined, 1)
    return owner[kept], outline.x[kept], outline.y[kept]
