"""Geodesic distances between the nearest points of shapes.

Shapes are cut into short pieces and placed in Earth-centred space, which has no antimeridian and no
poles. A k-d tree finds the pairs of pieces that could be nearest; only those are measured on the ellipsoid.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mapchat.engine.spatial.topology import related_pairs
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask, ranges
from mapchat.geo.measures import ECCENTRICITY_SQUARED, SEMI_MAJOR_M, metres_between
from mapchat.geo.shapes import Shapes
from mapchat.progress import checkpoint, in_batches

_SHORTEST_DEGREE_M = 110_574
_PIECE_RANGE_M = (10, 20_000)
_MOST_EXTRA_PIECES = 300_000
_PAIRS_AT_ONCE = 400_000
_SOURCE_VERTICES_AT_ONCE = 100_000


@dataclass(frozen=True)
class _Pieces:
    """Short edges, straight in degrees. A point is an edge of no length."""

    start: Floats  # longitude and latitude, one row for each piece
    end: Floats
    owners: Ints

    @cached_property
    def start_xyz(self) -> Floats:
        return _earth_centred(self.start)

    @cached_property
    def end_xyz(self) -> Floats:
        return self.start_xyz if self.end is self.start else _earth_centred(self.end)

    @cached_property
    def middle(self) -> Floats:
        return self.start_xyz if self.end is self.start else _earth_centred((self.start + self.end) / 2)

    @cached_property
    def reach(self) -> Floats:
        """How far a piece extends from its middle."""
        if self.end is self.start:
            return np.zeros(len(self.owners))
        return np.maximum(_norm(self.start_xyz - self.middle), _norm(self.end_xyz - self.middle))


class Targets:
    """Shapes to measure to. `ids` tell which feature each row is, so that none is measured to itself."""

    def __init__(self, shapes: Shapes, rows: Ints, ids: Ints | None = None) -> None:
        from scipy.spatial import cKDTree  # slow to import, and most questions need no distance

        self.shapes, self.rows, self.ids = shapes, rows, ids
        self.extent = shapes.extent_of(rows)
        self._pieces = _cut(shapes, rows)
        self._reach = float(self._pieces.reach.max(initial=0))
        self._tree = cKDTree(self._pieces.middle, balanced_tree=False)

    def distances(self, shapes: Shapes, rows: Ints, *, ids: Ints | None = None, limit: float = math.inf) -> Floats:
        """Metres from each row to the nearest target; infinite beyond `limit` or with no position."""
        return self._measure(shapes, rows, ids, limit, certain=0)

    def within(self, shapes: Shapes, rows: Ints, metres: float, *, ids: Ints | None = None) -> Mask:
        return self._measure(shapes, rows, ids, metres, certain=_chord_surely_within(metres)) <= metres

    def _measure(self, shapes: Shapes, rows: Ints, ids: Ints | None, limit: float, certain: float) -> Floats:
        """A row found nearer than `certain` gets that first estimate, which spares measuring it."""
        metres = np.full(len(rows), np.inf)
        candidates = np.flatnonzero(self._near_extent(shapes, limit)[rows])
        if not (shapes.single_points and self.shapes.single_points):
            source, target = related_pairs(shapes, rows[candidates], self.shapes, self.rows, "intersects")
            if ids is not None and self.ids is not None:
                source = source[ids[candidates[source]] != self.ids[target]]
            metres[candidates[source]] = 0
            candidates = candidates[metres[candidates] > 0]
        vertices = len(shapes.points.x) + len(shapes.lines.x) + len(shapes.rings.x)
        for part in in_batches(len(candidates), max(1, _SOURCE_VERTICES_AT_ONCE * len(shapes) // max(vertices, 1))):
            batch = candidates[part]
            metres[batch] = self._nearest(
                _cut(shapes, rows[batch]), len(batch), None if ids is None else ids[batch], limit, certain
            )
        metres[metres > limit] = np.inf
        return metres

    def _near_extent(self, shapes: Shapes, metres: float) -> Mask:
        near = np.zeros(len(shapes), bool)
        if self.extent is not None:
            up = min(metres / _SHORTEST_DEGREE_M, 180)
            highest = min(max(abs(self.extent.south), abs(self.extent.north)) + up, 90)
            for box in self.extent.grown(up / max(math.cos(math.radians(highest)), 1e-9), up).boxes:
                near |= shapes.bounds_touch(box)
        return near

    def _nearest(self, sources: _Pieces, count: int, ids: Ints | None, limit: float, certain: float) -> Floats:
        bound = np.full(count, np.inf)  # the shortest chord between middles so far, for each feature
        metres = np.full(count, np.inf)
        pending, asked = np.arange(len(sources.owners)), 2
        farthest = limit + self._reach + float(sources.reach.max(initial=0)) + 1
        while len(pending):
            unfinished = [NO_ROWS]
            for start in range(0, len(pending), max(1, _PAIRS_AT_ONCE // asked)):
                checkpoint()
                batch = pending[start : start + max(1, _PAIRS_AT_ONCE // asked)]
                chords, found = self._tree.query(sources.middle[batch], asked, distance_upper_bound=farthest)
                hit = np.isfinite(chords[:, 0])
                batch, chords, found = batch[hit], chords[hit], np.minimum(found[hit], self._tree.n - 1)
                owners, last = sources.owners[batch], chords[:, -1].copy()
                if ids is not None and self.ids is not None:
                    chords[ids[owners, None] == self.ids[self._pieces.owners[found]]] = np.inf
                np.minimum.at(bound, owners, chords.min(axis=1))
                radius = _with_slack(np.minimum(bound[owners], limit)) + sources.reach[batch]
                radius[bound[owners] < certain] = -np.inf
                more = np.isfinite(last) & (last <= radius + self._reach)
                unfinished.append(batch[more])
                source, column = np.nonzero(
                    ~more[:, None] & np.isfinite(chords) & (chords <= radius[:, None] + self._pieces.reach[found])
                )
                gaps = _gaps(sources, batch[source], self._pieces, found[source, column])
                np.minimum.at(metres, owners[source], gaps)
            pending, asked = np.concatenate(unfinished), asked * 4
        return np.where(bound < certain, bound, metres)


def _with_slack(chords: Floats) -> Floats:
    """The ellipsoid's curvature varies, so a slightly longer chord can belong to a shorter geodesic."""
    return np.asarray(chords * (1 + 0.004 * np.minimum(chords / SEMI_MAJOR_M, 2) ** 2) + 1e-3)


def _chord_surely_within(metres: float) -> float:
    radius = SEMI_MAJOR_M * (1 - ECCENTRICITY_SQUARED)  # the tightest curvature, along a meridian at the equator
    return 2 * radius * math.sin(min(metres / (2 * radius), 1.0)) - 1e-3


def _norm(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def _earth_centred(degrees: Floats) -> Floats:
    longitude, latitude = np.radians(degrees.T)
    sine = np.sin(latitude)
    normal = SEMI_MAJOR_M / np.sqrt(1 - ECCENTRICITY_SQUARED * sine**2)
    across = normal * np.cos(latitude)
    return np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), normal * (1 - ECCENTRICITY_SQUARED) * sine]
    )


def _cut(shapes: Shapes, rows: Ints) -> _Pieces:
    vertices, _, point_owners = shapes.points.runs(rows)
    points = np.column_stack([shapes.points.x[vertices], shapes.points.y[vertices]])
    starts, ends, owners = [points], [points], [point_owners]
    for paths in (shapes.lines, shapes.rings):
        first, edge_owners = paths.edges(rows)
        starts.append(np.column_stack([paths.x[first], paths.y[first]]))
        ends.append(np.column_stack([paths.x[first + 1], paths.y[first + 1]]))
        owners.append(edge_owners)
    start, end, owner = np.concatenate(starts), np.concatenate(ends), np.concatenate(owners)
    if len(start) == len(points):
        return _Pieces(points, points, point_owners)
    span = end - start
    nearest_equator = np.radians(np.minimum(np.abs(start[:, 1]), np.abs(end[:, 1])))
    length = np.hypot(span[:, 0] * np.cos(nearest_equator), span[:, 1]) * _SHORTEST_DEGREE_M
    piece = np.clip(max(np.median(length[len(points) :]), length.sum() / _MOST_EXTRA_PIECES), *_PIECE_RANGE_M)
    # Near a pole a short edge can still bend through many degrees of longitude.
    parts = np.ceil(np.maximum(length / (1.5 * piece), np.abs(span[:, 0]) / 0.1)).clip(min=1).astype(np.int64)
    edge = np.repeat(np.arange(len(parts)), parts)
    step = (span / parts[:, None])[edge]
    start = start[edge] + step * ranges(np.zeros_like(parts), parts)[:, None]
    return _Pieces(start, start + step, owner[edge])


def _gaps(first: _Pieces, at_first: Ints, second: _Pieces, at_second: Ints) -> Floats:
    """Metres between pairs of pieces that do not cross, whose nearest points so include an end of one."""
    options = []
    for ends, at_ends, edges, at_edges in ((first, at_first, second, at_second), (second, at_second, first, at_first)):
        origin = edges.start_xyz[at_edges]
        along = edges.end_xyz[at_edges] - origin
        squared = np.maximum(np.einsum("ij,ij->i", along, along), 1e-12)
        for degrees, xyz in ((ends.start, ends.start_xyz), (ends.end, ends.end_xyz)):
            offset = xyz[at_ends] - origin
            share = np.clip(np.einsum("ij,ij->i", offset, along) / squared, 0, 1)[:, None]
            foot = edges.start[at_edges] + share * (edges.end[at_edges] - edges.start[at_edges])
            options.append(np.column_stack([_norm(offset - share * along), degrees[at_ends], foot]))
            if ends.end is ends.start:
                break
        if ends.end is ends.start:
            break
    stacked = np.stack(options)
    best = stacked[stacked[:, :, 0].argmin(axis=0), np.arange(len(at_first))]
    return metres_between(best[:, 1], best[:, 2].clip(-90, 90), best[:, 3], best[:, 4].clip(-90, 90))
