"""Settles most pairs of small shapes straight from their coordinates, and says which it could not.

A small shape is one point, line or ring with few vertices. Shapes with as many vertices are handled together,
as a matrix with a column for each.
"""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from mapchat.engine.spatial.boxes import Boxes
from mapchat.engine.spatial.distance import EDGE_DEGREES
from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask
from mapchat.geo.measures import ECCENTRICITY_SQUARED, SEMI_MAJOR_M
from mapchat.geo.parallel import slices
from mapchat.geo.shapes import Kind

_MOST_VERTICES = 48
_MATRIX_SIZE = 65_536  # stays in the processor's cache
_ON_EDGE_DEGREES = 1e-12  # more than rounding can move a vertex across an edge
_LEAST_RADIUS_M = 6.3e6


class Contact(IntEnum):
    """How a left shape meets a right one."""

    UNSURE = 0
    APART = 1
    HOLDS = 2  # the right one is in the interior of the left one's polygons
    HELD = 3
    CROSSES = 4  # their lines or outlines do
    NEAR = 5


class _Runs:
    """One run of vertices for each of some small shapes of one kind."""

    def __init__(self, side: Side, kind: int) -> None:
        self.side, self.kind = side, kind
        if side.shapes.single_points:  # their bounds are fewer look-ups away
            self._x, self._y, self._starts = side.shapes.west, side.shapes.south, side.rows
            return
        paths = (side.shapes.points, side.shapes.lines, side.shapes.rings)[kind]
        self._x, self._y, runs = paths.x, paths.y, paths.row_starts[side.rows]
        self._starts = paths.run_starts[runs].astype(np.intp)
        self._sizes = paths.run_starts[runs + 1] - self._starts

    def first_vertices(self, positions: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        return self._x[self._starts[positions]], self._y[self._starts[positions]]

    def matrices(self, positions: Ints | slice = slice(None)) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Places among `positions`, with the x and y of the lines or rings there: a row for each vertex."""
        starts, sizes = self._starts[positions], self._sizes[positions]
        for size in np.flatnonzero(np.bincount(sizes)).tolist():
            alike = np.flatnonzero(sizes == size)
            for part in slices(len(alike), _MATRIX_SIZE // size):
                vertices = starts[alike[part]] + np.arange(size)[:, None]
                yield alike[part], self._x.take(vertices), self._y.take(vertices)


def _small_kinds(side: Side) -> Ints:
    """The kind of each small shape, and NONE for the others. Every row must have a position."""
    if side.shapes.single_points:
        return np.full(len(side), Kind.POINT, np.int8)
    return np.where(side.shapes.single_run_sizes[side.rows] <= _MOST_VERTICES, side.kinds, np.int8(Kind.NONE))


def _by_kinds(left: Side, right: Side) -> Iterator[tuple[Ints, _Runs, _Runs]]:
    """Groups of pairs of small shapes: their positions, and each side's runs."""
    codes = (_small_kinds(left) + 1) * 4 + _small_kinds(right) + 1
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        if code // 4 and code % 4:
            at = np.flatnonzero(codes == code)
            yield at, _Runs(left.at(at), code // 4 - 1), _Runs(right.at(at), code % 4 - 1)


def contacts(left: Side, right: Side) -> Ints:
    """The Contact of each pair of two aligned sides."""
    found = np.zeros(len(left), np.int8)
    for at, first, second in _by_kinds(left, right):
        first_boxes, second_boxes = Boxes.of(first.side), Boxes.of(second.side)
        if first.kind and second.kind:
            contact = _crossings(first, second, second_boxes)
        elif first.kind == Kind.POLYGON or second.kind == Kind.POLYGON:
            contact = np.full(len(at), Contact.APART, np.int8)
        else:
            continue
        for outer, inner, fits, inside in (
            (first, second, first_boxes.hold(second_boxes), Contact.HOLDS),
            (second, first, second_boxes.hold(first_boxes), Contact.HELD),
        ):
            if outer.kind == Kind.POLYGON:  # with no crossing, one vertex is where the whole shape is
                open_ = np.flatnonzero(fits & (contact == Contact.APART))
                within, unsure = _in_rings(outer, open_, *inner.first_vertices(open_))
                contact[open_[within]] = inside
                contact[open_[unsure]] = Contact.UNSURE
        found[at] = contact
    if len(left.shapes.rings.x) and len(at := np.flatnonzero(found == Contact.UNSURE)):
        found[at[_in_rectangles(left.at(at), right.at(at))]] = Contact.HOLDS
    return found


def _in_rectangles(left: Side, right: Side) -> Ints:
    """The pairs in which a rectangle, such as the view, is clear around the other shape, however detailed that is."""
    at = np.flatnonzero((left.shapes.single_run_sizes[left.rows] == 5) & (left.kinds == Kind.POLYGON))
    at = at[Boxes.of(left.at(at)).hold(Boxes.of(right.at(at)).padded(_ON_EDGE_DEGREES))]
    upright = np.zeros(len(at), bool)
    for alike, x, y in _Runs(left.at(at), Kind.POLYGON).matrices():
        upright[alike] = ((x[1:] == x[:-1]) | (y[1:] == y[:-1])).all(axis=0)
    return at[upright]


def _in_rings(rings: _Runs, positions: Ints, x: Floats, y: Floats) -> tuple[Mask, Mask]:
    """Whether each point is in its ring, by the crossings of a ray, and whether it is too near an edge to say."""
    inside, unsure = np.zeros((2, len(positions)), bool)
    for at, ring_x, ring_y in rings.matrices(positions):
        ring_x -= x[at]
        ring_y -= y[at]
        first, second = ring_x[:-1] * ring_y[1:], ring_x[1:] * ring_y[:-1]
        above = ring_y > 0
        inside[at] = np.logical_xor.reduce((above[:-1] != above[1:]) & ((first > second) == above[1:]))
        unsure[at] = (np.abs(first - second) <= 1e-14 * np.abs(first)).any(axis=0)
    return inside, unsure


def _crossings(first: _Runs, second: _Runs, boxes: Boxes) -> Ints:
    """CROSSES, APART or UNSURE for the edges of each pair of runs. `boxes` are those of the second ones."""
    pairs, ends = [NO_ROWS], [np.empty((4, 0))]
    for at, x, y in first.matrices():
        beyond = x < boxes.west[at], x > boxes.east[at], y < boxes.south[at], y > boxes.north[at]
        missed = np.logical_or.reduce([out[:-1] & out[1:] for out in beyond])
        edge = np.flatnonzero(~missed)
        pairs.append(at[edge % len(at)])
        ends.append(np.stack([x.take(edge), y.take(edge), x.take(edge + len(at)), y.take(edge + len(at))]))
    pair, (x1, y1, x2, y2) = np.concatenate(pairs), np.concatenate(ends, axis=1)
    crosses, unsure = np.zeros((2, len(boxes)), bool)
    for at, x, y in second.matrices(pair):
        x -= x1[at]
        y -= y1[at]
        across, up = x2[at] - x1[at], y2[at] - y1[at]
        sides = _signs(across * y - up * x, across, up)
        sides = sides[:-1] * sides[1:]
        edge = np.flatnonzero(sides <= 0)  # the second run's edges that reach the line through the first's
        column = edge % len(at)
        start_x, start_y = x.take(edge), y.take(edge)
        other_across, other_up = x.take(edge + len(at)) - start_x, y.take(edge + len(at)) - start_y
        turn = other_up * start_x - other_across * start_y
        other_sides = _signs(turn, other_across, other_up)
        other_sides *= _signs(turn + other_across * up[column] - other_up * across[column], other_across, other_up)
        crosses[pair[at[column[(other_sides < 0) & (sides.take(edge) < 0)]]]] = True
        unsure[pair[at[column[other_sides <= 0]]]] = True
    return np.select([crosses, unsure], [Contact.CROSSES, Contact.UNSURE], Contact.APART).astype(np.int8)


def _signs(turns: Floats, across: Floats, up: Floats) -> Ints:
    """Which side of an edge each cross product stands for: 1, -1, or 0 if rounding could decide it."""
    margin = (np.abs(across) + np.abs(up)) * _ON_EDGE_DEGREES
    return np.asarray((turns > margin).view(np.int8) - (turns < -margin).view(np.int8))


def may_meet(side: Side, positions: Ints, boxes: Boxes, metres: float) -> Mask:
    """False where a box is surely more than `metres` from the small line at its position, which repeats in runs.

    A line lies in a strip along its chord. If the line is slanted, that is far narrower than its bounds.
    """
    heads = np.flatnonzero(np.diff(positions, prepend=-1))
    distinct, counts = side.at(positions[heads]), np.diff(heads, append=len(positions))
    strips = np.zeros((4, len(heads)))  # a normal's two parts, then the strip's middle and half width along it
    at = np.flatnonzero(_small_kinds(distinct) == Kind.LINE)
    own = Boxes.of(distinct.at(at))
    reach = own.grown(metres)
    pad_x, pad_y = np.where(reach.east - reach.west < 360, reach.east - own.east, 360), reach.north - own.north
    for alike, x, y in _Runs(distinct.at(at), Kind.LINE).matrices():
        east, north = y[0] - y[-1], x[-1] - x[0]
        offsets = x * east + y * north
        low, high = offsets.min(axis=0), offsets.max(axis=0)
        pad = np.abs(east) * pad_x[alike] + np.abs(north) * pad_y[alike]  # a millimetre at least, so more than rounding
        strips[:, at[alike]] = east, north, (low + high) / 2, (high - low) / 2 + pad
    east, north, middle, half = np.repeat(strips, counts, axis=1)
    if boxes.are_points:
        return np.asarray(np.abs(boxes.west * east + boxes.south * north - middle) <= half)
    half = 2 * half + (boxes.east - boxes.west) * np.abs(east) + (boxes.north - boxes.south) * np.abs(north)
    away = (boxes.west + boxes.east) * east + (boxes.south + boxes.north) * north - 2 * middle
    return np.asarray(np.abs(away) <= half)


def nearness(left: Side, right: Side, metres: float) -> Ints:
    """NEAR, APART or UNSURE for each pair, by whether a vertex is within that distance of the other's outline."""
    if left.shapes.single_points and right.shapes.single_points:
        here, there = Boxes.of(left), Boxes.of(right)
        plane = _LocalPlanes(here.west, here.south, metres)
        east, north = (there.west - here.west) * plane.across, (there.south - here.south) * plane.up
        return plane.contacts(east * east + north * north)
    found = np.zeros(len(left), np.int8)
    for at, first, second in _by_kinds(left, right):
        if (first.kind == Kind.POINT) != (second.kind == Kind.POINT):
            points, paths = (second, first) if first.kind else (first, second)
            found[at] = _near_paths(*points.first_vertices(), paths, slice(None), metres)
        elif first.kind:
            found[at] = _paths_near_paths(first, second, metres)
    return found


def _paths_near_paths(first: _Runs, second: _Runs, metres: float) -> Ints:
    boxes = Boxes.of(first.side), Boxes.of(second.side)
    near = _near_paths(*second.first_vertices(), first, slice(None), metres) == Contact.NEAR
    unsure = np.minimum(boxes[0].sizes(), boxes[1].sizes()) > EDGE_DEGREES  # two long edges can be nearest midway
    for runs, others, other_boxes in ((second, first, boxes[0]), (first, second, boxes[1])):
        open_ = np.flatnonzero(~near)
        reach = other_boxes.at(open_).grown(metres)
        for at, x, y in runs.matrices(open_):
            vertex = np.flatnonzero(Boxes(x, y, x, y).touch(reach.at(at)))
            pair = open_[at[vertex % len(at)]]
            contact = _near_paths(x.take(vertex), y.take(vertex), others, pair, metres)
            near[pair[contact == Contact.NEAR]] = True
            unsure[pair[contact == Contact.UNSURE]] = True
    return np.select([near, unsure], [Contact.NEAR, Contact.UNSURE], Contact.APART)


def _near_paths(point_x: Floats, point_y: Floats, paths: _Runs, positions: Ints | slice, metres: float) -> Ints:
    plane, squared = _LocalPlanes(point_x, point_y, metres), np.empty(len(point_x))
    for at, x, y in paths.matrices(positions):
        x -= point_x[at]
        x *= plane.across[at]
        y -= point_y[at]
        y *= plane.up[at]
        across, up = x[:-1] - x[1:], y[:-1] - y[1:]
        share = x[:-1] * across
        share += y[:-1] * up
        share /= across * across + up * up + 1e-30
        share.clip(0, 1, out=share)
        across *= share
        across -= x[:-1]
        up *= share
        up -= y[:-1]
        across *= across
        up *= up
        across += up
        squared[at] = across.min(axis=0)
    return plane.contacts(squared)


class _LocalPlanes:
    """Degrees scaled to metres at each of some points, and how wrong that can be within a distance of them."""

    def __init__(self, x: Floats, y: Floats, metres: float) -> None:
        metres = min(metres, 4 * SEMI_MAJOR_M)  # farther than any two places, and safe to square
        cosine = np.cos(np.radians(y.astype(np.float32)))  # single precision is quick, and within the error below
        flattening = 1 - ECCENTRICITY_SQUARED * (1 - cosine * cosine)
        degree = SEMI_MAJOR_M * np.pi / 180 / np.sqrt(flattening)
        self.across, self.up = degree * cosine, degree * (1 - ECCENTRICITY_SQUARED) / flattening
        # Over an angle, either scale changes by less than the angle over the least cosine of the latitude.
        angle = min(metres / _LEAST_RADIUS_M, 1) + 1e-6
        error = 1.1 * angle / np.maximum(cosine - angle, 1e-9)
        self._near = np.maximum(metres * (1 - error) - 1e-5, 0) ** 2
        self._apart = (metres / np.maximum(1 - error, 0.5) + 1e-5) ** 2
        self._apart[(error > 0.5) | ((180 - np.abs(x)) * self.across <= 2 * metres + 1e-3)] = np.inf

    def contacts(self, squared: Floats) -> Ints:
        near, apart = (squared < self._near).view(np.int8), (squared > self._apart).view(np.int8)
        return np.asarray(near * np.int8(Contact.NEAR) + apart * np.int8(Contact.APART))
