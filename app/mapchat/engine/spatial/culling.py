"""Finds the few edges that can be nearest to each of many places, when the edges are not many more.

Neighbouring places are grouped, and each group hands its candidates down to its parts. A vertex is dropped once it is
farther than the group's nearest from every place in the group: the filtering algorithm of Kanungo and others. That
stays sharp at any distance, where a k-d tree has to look at ever more of an outline.
"""

from collections.abc import Iterator

import numpy as np

from mapchat.engine.spatial.batches import weighted_slices
from mapchat.engine.spatial.distance import Curves, dot, norm, with_slack
from mapchat.geo.arrays import Floats, Ints, offsets_of, ranges
from mapchat.progress import checkpoint

_FAN = 4
_PAIRS_AT_ONCE = 65_536
_BITS = 16


def candidate_spans(places: Floats, radii: Floats, curves: Curves) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Batches of a place with the start and stop of a span of the curves. A place is a ball in Earth-centred space.

    Between them, a place's spans hold the nearest point of the curves to every point in the ball.
    """
    order = _z_order(places)
    levels = _levels(places.take(order, axis=1), radii[order])
    # An edge has an end whose squared distance exceeds its own by at most a quarter of its squared length.
    lengths = np.diff(curves.travel) * curves.joined
    leeways, bends = (np.maximum(each, np.roll(each, 1)) for each in (lengths * lengths / 4, curves.bends))
    waiting: list[tuple[int, Ints, Ints, Ints]] = [
        (len(levels) - 1, np.zeros(1, np.intp), np.array([len(curves.x)]), np.arange(len(curves.x)))
    ]
    while waiting:
        checkpoint()
        level, groups, counts, vertices = waiting.pop()
        centres, reaches = (each[..., groups] for each in levels[level])
        starts = offsets_of(counts)[:-1]
        offsets = curves.xyz.take(vertices, axis=1) - np.repeat(centres, counts, axis=1)
        squared = dot(offsets, offsets)
        least = np.minimum.reduceat(squared, starts)
        excess = squared - np.repeat(least, counts)
        if reaches.any():
            winners = np.flatnonzero(excess == 0)
            offsets -= np.repeat(offsets.take(winners[np.searchsorted(winners, starts)], axis=1), counts, axis=1)
            excess -= np.repeat(2 * reaches, counts) * norm(offsets)
        farthest = np.sqrt(least) + reaches
        error = np.repeat(with_slack(farthest) - farthest, counts) + bends[vertices]
        kept = excess <= leeways[vertices] + error * (np.repeat(2 * farthest, counts) + error)
        counts, vertices = np.add.reduceat(kept, starts, dtype=np.intp), vertices[kept]
        if level:
            waiting += _handed_down(level - 1, len(levels[level - 1][1]), groups, counts, vertices)
        else:
            yield _spans(np.repeat(order[groups], counts), vertices, curves)


def _z_order(places: Floats) -> Ints:
    """An order in which most places are near the one before."""
    low, spread = places.min(axis=1), np.ptp(places, axis=1)
    keys = np.zeros(places.shape[1], np.int64)
    for axis in range(3):
        bits = ((places[axis] - low[axis]) * ((2**_BITS - 1) / max(spread.max(), 1e-6))).astype(np.int64)
        for shift, mask in ((16, 0xFF0000FF), (8, 0xF00F00F00F), (4, 0xC30C30C30C3), (2, 0x249249249249)):
            bits = (bits | bits << shift) & mask
        keys |= bits << axis
    return np.argsort(keys)


def _levels(places: Floats, radii: Floats) -> list[tuple[Floats, Floats]]:
    """The centres and radii of the places, then of ever larger groups of them, up to one."""
    levels, low, high = [(places, radii)], places - radii, places + radii
    while low.shape[1] > 1:
        starts = np.arange(0, low.shape[1], _FAN)
        low, high = np.minimum.reduceat(low, starts, axis=1), np.maximum.reduceat(high, starts, axis=1)
        levels.append(((low + high) / 2, norm(high - low) / 2))
    return levels


def _handed_down(
    level: int, size: int, groups: Ints, counts: Ints, vertices: Ints
) -> Iterator[tuple[int, Ints, Ints, Ints]]:
    """Batches of the groups' parts, of which the level has `size`, each with its group's candidates."""
    parts = (groups[:, None] * _FAN + np.arange(_FAN)).ravel()
    parts = parts[parts < size]
    starts, counts = (np.repeat(each, _FAN)[: len(parts)] for each in (offsets_of(counts)[:-1], counts))
    for batch in weighted_slices(counts, _PAIRS_AT_ONCE):
        yield level, parts[batch], counts[batch], vertices[ranges(starts[batch], counts[batch])]


def _spans(places: Ints, vertices: Ints, curves: Curves) -> tuple[Ints, Ints, Ints]:
    """Each run of a place's vertices along one path, with the edge that leads into it."""
    led_into = curves.joined[vertices - 1]
    continued = np.r_[False, (np.diff(vertices) == 1) & (np.diff(places) == 0)] & led_into
    firsts = np.flatnonzero(~continued)
    return places[firsts], vertices[firsts] - led_into[firsts], vertices[np.r_[firsts[1:], len(vertices)] - 1] + 1
