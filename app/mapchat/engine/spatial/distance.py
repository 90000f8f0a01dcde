"""Geodesic distances between the nearest points of outlines.

Outlines are placed in Earth-centred space, which has no antimeridian and no poles. A pair of them is split into
ever shorter spans, and only the pairs of spans that could be nearest are kept. Distances are rounded to a
micrometre, so that two ways to one shared vertex tie.
"""

from typing import NamedTuple

import numpy as np

from mapchat.engine.spatial.batches import weighted_slices
from mapchat.engine.spatial.outlines import Outline
from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import Floats, Ints, ranges
from mapchat.geo.measures import ECCENTRICITY_SQUARED, SEMI_MAJOR_M, metres_between
from mapchat.geo.parallel import in_parallel, slices
from mapchat.progress import checkpoint

EDGE_DEGREES = 0.02  # longer edges are divided
_MOST_ADDED_VERTICES = 1_000_000
_AT_ONCE = 32_768
_VERTICES_AT_ONCE = 500_000
_FEW_VERTICES = 12
_STRAIGHT_M = 1e-6
_LONGEST_CHORD_M = 100_000  # up to here, a chord gives the geodesic to a micrometre


class Curves:
    """An outline in Earth-centred metres, with a row of `xyz` for each axis."""

    def __init__(self, side: Side, edge_degrees: float = EDGE_DEGREES) -> None:
        outline = Outline.of(side)
        self.has_edges = bool(outline.joined.any())
        if self.has_edges:
            degrees = np.maximum(*map(np.abs, outline.steps()))
            outline = outline.divided(degrees / max(edge_degrees, degrees.sum() / _MOST_ADDED_VERTICES))
        self.x, self.y, self.joined, self.row_starts = outline.x, outline.y, outline.joined, outline.row_starts
        self.xyz = np.empty((3, len(self.x)))
        self.bends = np.zeros(len(self.x))  # how far each edge, straight in degrees, can stray from its chord
        self.travel = np.zeros(len(self.x) + 1)  # at least the way from vertex to vertex of a row, summed
        in_parallel(self._place, slices(len(self.x), 4 * _AT_ONCE))
        self.travel[self.row_starts] = 0
        np.cumsum(self.travel, out=self.travel)

    def _place(self, part: slice) -> None:
        x, y = self.x[part.start : part.stop + 1], self.y[part.start : part.stop + 1]
        xyz, edges = earth_centred(x, y), slice(part.start, part.start + len(x) - 1)
        self.xyz[:, part] = xyz[:, : part.stop - part.start]
        if len(self.x) >= len(self.row_starts):  # some row has several vertices
            chords = norm(np.diff(xyz))
            turns = np.radians(np.abs(np.diff(x)) + np.abs(np.diff(y))) * self.joined[edges]
            self.bends[edges] = chords * turns / 2
            self.travel[edges.start + 1 : edges.stop + 1] = chords + self.bends[edges]

    def balls(self, starts: Ints, stops: Ints) -> tuple[Floats, Floats]:
        """For spans of vertices: the middle one, and how far from it the edges that start in the span can be."""
        middles, lasts = (starts + stops) >> 1, stops - 1
        there = self.travel[middles]
        radii = np.maximum(there - self.travel[starts], self.travel[lasts + self.joined[lasts]] - there)
        return self.xyz.take(middles, axis=1), radii


class Spans(NamedTuple):
    """Pairs of spans of vertices, one on each of two Curves."""

    pair: Ints
    left_start: Ints
    left_stop: Ints
    right_start: Ints
    right_stop: Ints

    def at(self, positions: Ints | slice) -> "Spans":
        return Spans(*(column[positions] for column in self))

    def swapped(self) -> "Spans":
        return Spans(self.pair, self.right_start, self.right_stop, self.left_start, self.left_stop)

    def split_left(self) -> "Spans":
        sizes = self.left_stop - self.left_start
        counts = np.where(sizes <= _FEW_VERTICES, sizes, 4)
        parent, part = np.repeat(np.arange(len(counts)), counts), ranges(np.zeros_like(counts), counts)
        start, size, count = self.left_start[parent], sizes[parent], counts[parent]
        first, stop = start + size * part // count, start + size * (part + 1) // count
        return Spans(self.pair[parent], first, stop, self.right_start[parent], self.right_stop[parent])


def earth_centred(x: Floats, y: Floats) -> Floats:
    longitude, latitude = np.radians(x), np.radians(y)
    sine = np.sin(latitude)
    normal = SEMI_MAJOR_M / np.sqrt(1 - ECCENTRICITY_SQUARED * sine * sine)
    across = normal * np.cos(latitude)
    return np.stack(
        [across * np.cos(longitude), across * np.sin(longitude), normal * (1 - ECCENTRICITY_SQUARED) * sine]
    )


def norm(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(first[0] * second[0] + first[1] * second[1] + first[2] * second[2])


def with_slack(chords: Floats) -> Floats:
    """The ellipsoid's curvature varies, so a slightly longer chord can belong to a shorter geodesic."""
    return np.asarray(chords * (1 + 0.004 * np.minimum(chords / SEMI_MAJOR_M, 2) ** 2) + 1e-4)


def between_points(x1: Floats, y1: Floats, x2: Floats, y2: Floats) -> Floats:
    """Metres between points. Either end may be a single point."""
    return _geodesics(x1, y1, earth_centred(x1, y1), x2, y2, earth_centred(x2, y2))


def _geodesics(x1: Floats, y1: Floats, first: Floats, x2: Floats, y2: Floats, second: Floats) -> Floats:
    """A short geodesic is an arc over its chord, with the curvature that Euler's formula gives in its direction."""
    step, ratio = second - first, 1 / (1 - ECCENTRICITY_SQUARED)
    squared = dot(step, step)
    normal_squared = SEMI_MAJOR_M**2 + ECCENTRICITY_SQUARED * (ratio / 2 * (first[2] + second[2])) ** 2
    angle_squared = (squared + ECCENTRICITY_SQUARED * ratio * step[2] ** 2) ** 2 / (squared * normal_squared + 1e-30)
    metres = np.sqrt(squared) * (1 + angle_squared * (1 / 24 + 3 / 640 * angle_squared))
    if len(far := np.flatnonzero(squared > _LONGEST_CHORD_M**2)):
        metres[far] = metres_between(*(axis[far] for axis in np.broadcast_arrays(x1, y1, x2, y2)))
    return np.asarray(metres.round(6))


def outlines_within(left: Side, right: Side, metres: float, *, least: bool = False) -> Floats:
    """For each pair of two aligned sides, a distance between their outlines: at most `metres` if any is.

    It is the shortest one only if that `least` is asked for.
    """
    if left.shapes.single_points and right.shapes.single_points:
        (x1, y1), (x2, y2) = ((side.shapes.west[side.rows], side.shapes.south[side.rows]) for side in (left, right))
        return between_points(x1, y1, x2, y2)
    radius = SEMI_MAJOR_M * (1 - ECCENTRICITY_SQUARED)  # the tightest curvature, along a meridian at the equator
    surely = -1 if least else 2 * radius * np.sin(min(metres / (2 * radius), 1.0)) - 1e-3

    def measure(part: slice) -> Floats:
        (first, one), (second, other) = (_curves_of(side.at(part)) for side in (left, right))
        pairs = np.arange(len(one))
        starts, other_starts = first.row_starts, second.row_starts
        spans = Spans(pairs, starts[one], starts[one + 1], other_starts[other], other_starts[other + 1])
        bounds = np.full(len(pairs), metres, float)
        found = closest(first, second, spans, pairs, bounds, enough=surely)
        return np.where(bounds < surely, bounds, found)

    weights = sum(side.vertex_counts() * _firsts(side.rows) for side in (left, right))
    return np.concatenate([np.empty(0), *in_parallel(measure, weighted_slices(np.asarray(weights), _VERTICES_AT_ONCE))])


def _firsts(rows: Ints) -> Ints:
    """1 where a row first appears, else 0."""
    return np.bincount(np.unique(rows, return_index=True)[1], minlength=len(rows))


def _curves_of(side: Side) -> tuple[Curves, Ints]:
    rows, positions = np.unique(side.rows, return_inverse=True)
    return Curves(Side(side.shapes, rows)), positions


def closest(left: Curves, right: Curves, spans: Spans, groups: Ints, bounds: Floats, *, enough: float = -1) -> Floats:
    """Metres for each pair of spans, where that is the least of its group; else something larger, or infinity.

    `bounds` holds, for each group, a chord beyond which nothing matters, and is lowered in place. A group is
    given up once that is below `enough`. Edges that cross are not noticed.
    """
    metres = np.full(len(groups), np.inf)
    waiting = [spans]
    while waiting:
        checkpoint()
        spans = waiting.pop()
        if len(spans.pair) > _AT_ONCE:
            waiting += [spans.at(part) for part in slices(len(spans.pair), _AT_ONCE)]
            continue
        here, left_radii = left.balls(spans.left_start, spans.left_stop)
        there, right_radii = right.balls(spans.right_start, spans.right_stop)
        chords, group = norm(here - there), groups[spans.pair]
        np.minimum.at(bounds, group, chords)
        bound = bounds[group]
        kept = (chords - left_radii - right_radii <= with_slack(bound)) & (bound >= enough)
        left_long, right_long = spans.left_stop - spans.left_start > 1, spans.right_stop - spans.right_start > 1
        left_first = left_long & (~right_long | (left_radii >= right_radii))
        if len(at := np.flatnonzero(kept & left_first)):
            waiting.append(spans.at(at).split_left())
        if len(at := np.flatnonzero(kept & right_long & ~left_first)):
            waiting.append(spans.at(at).swapped().split_left().swapped())
        if len(at := np.flatnonzero(kept & ~left_long & ~right_long)):
            # The nearest points of two edges include an end of one, and every vertex starts an edge.
            ends = [(left, spans.left_start[at]), (right, spans.right_start[at])]
            for (points, vertices), (edges, starts) in (ends, ends[::-1]):
                if edges.has_edges or (edges is right and not left.has_edges):
                    near, found = _to_edges(points, vertices, edges, starts, group[at], bounds)
                    np.minimum.at(metres, spans.pair[at[near]], found)
    return metres


def _to_edges(
    points: Curves, vertices: Ints, edges: Curves, starts: Ints, groups: Ints, bounds: Floats
) -> tuple[Ints, Floats]:
    """The positions of the vertices that may be their group's nearest to an edge, and their metres from it."""
    ends, here = starts + edges.joined[starts], points.xyz.take(vertices, axis=1)
    origin = edges.xyz.take(starts, axis=1)
    along, offset = edges.xyz.take(ends, axis=1) - origin, here - origin
    share = (dot(offset, along) / (dot(along, along) + 1e-30)).clip(0, 1)
    chords, bends = norm(offset - share * along), edges.bends[starts]
    np.minimum.at(bounds, groups, chords + bends)
    near = np.flatnonzero(chords - bends <= with_slack(bounds[groups]))
    vertices, starts, ends, share, here = vertices[near], starts[near], ends[near], share[near], here[:, near]
    x, y = edges.x[starts], edges.y[starts]
    across, up = edges.x[ends] - x, edges.y[ends] - y
    # The bend moves the nearest point along the edge. That costs its square over the distance, so it seldom counts.
    drift = bends[near] * (1 + 4 * chords[near] / (norm(along[:, near]) + 1e-30))
    if len(bent := np.flatnonzero(drift * drift > _STRAIGHT_M * (chords[near] + drift))):
        share[bent] = _refined(here[:, bent], x[bent], y[bent], across[bent], up[bent], share[bent])
    x, y = x + share * across, (y + share * up).clip(-90, 90)
    return near, _geodesics(points.x[vertices], points.y[vertices], here, x, y, earth_centred(x, y))


def _refined(points: Floats, x: Floats, y: Floats, across: Floats, up: Floats, share: Floats) -> Floats:
    """How far along each edge is nearest its point, by ever shorter chords about a first estimate."""
    for reach in (1 / 8, 1 / 64):
        low, high = np.maximum(share - reach, 0), np.minimum(share + reach, 1)
        start, stop = (earth_centred(x + at * across, y + at * up) for at in (low, high))
        along = stop - start
        share = low + (high - low) * (dot(points - start, along) / (dot(along, along) + 1e-30)).clip(0, 1)
    return share
