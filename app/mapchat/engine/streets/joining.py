"""Joins lines that nearly meet, and finds and splits those that cross with no shared vertex."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from mapchat.engine.spatial.boxes import Boxes
from mapchat.engine.spatial.distance import earth_centred
from mapchat.engine.spatial.grid import Candidates
from mapchat.engine.spatial.ranking import ranks
from mapchat.engine.streets.segments import SegmentIndex, Segments
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask
from mapchat.progress import checkpoint

TOLERANCE_M = 0.5  # in detailed data, ends farther apart than this often have a wall or a kerb between them
_SAMPLE = 4000
_FEWEST_CROSSINGS = 4
_CROSSINGS_PER_JUNCTION = 0.5
_SHARE_SLACK = 1e-7


class Crossings(NamedTuple):
    """Each array has two rows, for the two segments that cross."""

    segments: Ints
    shares: Floats


def with_gaps_closed(segments: Segments) -> Segments:
    """With a short segment between ends within the tolerance, and from a loose end to a line that it nearly meets."""
    tails, heads = segments.nodes
    broken = (heads[:-1] != tails[1:]) | (segments.rows[:-1] != segments.rows[1:])
    is_end = np.array([np.append(True, broken), np.append(broken, True)])
    nodes, first = np.unique(segments.nodes[is_end], return_index=True)
    own, x, y = np.nonzero(is_end)[1][first], segments.x[is_end][first], segments.y[is_end][first]
    places = earth_centred(x, y)
    one, other = cKDTree(places.T, balanced_tree=False).query_pairs(TOLERANCE_M, output_type="ndarray").T
    loose = np.bincount(segments.nodes.ravel())[nodes] == 1
    loose[one] = loose[other] = False
    end, met, share = _nearly_met(segments, places[:, loose], own[loose])
    end = np.flatnonzero(loose)[end]
    met_x, met_y = segments.points(met, share)
    starts = np.concatenate([one, end])
    gap_x, gap_y = np.array([x[starts], [*x[other], *met_x]]), np.array([y[starts], [*y[other], *met_y]])
    gap_x[1] += 360 * np.round((gap_x[0] - gap_x[1]) / 360)
    paces = np.tile(segments.paces[:, own[starts]].min(axis=0), (2, 1))
    gaps = Segments(gap_x, gap_y, paces, segments.rows[own[starts]])
    return segments.cut(met, share, met_x, met_y).followed_by(gaps) if len(gaps) else segments


def _nearly_met(segments: Segments, places: Floats, own: Ints) -> tuple[Ints, Ints, Floats]:
    """The loose ends that are within the tolerance of another row's line, and the nearest segment and share of it."""
    if not len(own):
        return NO_ROWS, NO_ROWS, np.empty(0)
    feet = SegmentIndex.of(segments, np.arange(len(segments))).within(places, TOLERANCE_M)
    # A line can end on itself, as a turning loop does, but the segments just before its end do not count.
    along = np.cumsum(segments.metres)
    first, last = np.minimum(feet.segment, own[feet.place]), np.maximum(feet.segment, own[feet.place])
    between = along[last] - segments.metres[last] - along[first]
    others = np.flatnonzero((segments.rows[first] != segments.rows[last]) | (between > 2 * TOLERANCE_M))
    others = others[np.lexsort((feet.chord[others], feet.place[others]))]
    best = others[ranks(feet.place[others]) == 0]
    return feet.place[best], feet.segment[best], feet.share[best]


def split_at_crossings(segments: Segments, grade_separated: Mask) -> Segments:
    level = np.flatnonzero(~grade_separated[segments.rows])
    which, shares = _crossings(segments, level, level)
    once = which[0] < which[1]
    which, shares = which[:, once], shares[:, once]
    # Where one segment's vertex lies on the other, that very vertex is the junction.
    by = (shares[1] % 1 == 0).astype(np.intp), np.arange(which.shape[1])
    x, y = segments.points(which[by], shares[by])
    return segments.cut(which.ravel(), shares.ravel(), np.tile(x, 2), np.tile(y, 2))


def looks_unsplit(segments: Segments, grade_separated: Mask) -> bool:
    """Whether lines cross without meeting about as often as they meet. Unmarked bridges are far rarer than that."""
    level = np.flatnonzero(~grade_separated[segments.rows])
    sample = level if len(level) <= _SAMPLE else np.random.default_rng(0).choice(level, _SAMPLE, replace=False)
    crossings = _crossings(segments, sample, level).segments.shape[1] / 2 * len(level) / max(len(sample), 1)
    junctions = np.count_nonzero(np.bincount(segments.nodes.ravel()) > 2)
    return bool(crossings >= max(_FEWEST_CROSSINGS, _CROSSINGS_PER_JUNCTION * junctions))


def _crossings(segments: Segments, some: Ints, among: Ints) -> Crossings:
    """Where `some` segments meet those `among` with which they share no vertex."""
    found = [Crossings(np.empty((2, 0), np.intp), np.empty((2, 0)))]
    boxes = Boxes.between(segments.x[0], segments.y[0], segments.x[1], segments.y[1])
    candidates = Candidates(boxes.at(some), boxes.at(among))
    for start in candidates.batches:
        checkpoint(start / candidates.most)
        one, other = candidates.batch(start)
        pairs = np.array([some[one], among[other]])
        pairs = pairs[:, (segments.nodes[:, None, pairs[0]] != segments.nodes[None, :, pairs[1]]).all(axis=(0, 1))]
        tails, heads = segments.x[:, pairs] + 1j * segments.y[:, pairs]
        steps, apart = heads - tails, tails[1] - tails[0]
        with np.errstate(divide="ignore", invalid="ignore"):  # parallel segments
            shares = (apart.conj() * steps[::-1]).imag / (steps[0].conj() * steps[1]).imag
            shares = np.where(np.abs(shares - shares.round()) < _SHARE_SLACK, shares.round(), shares)
        meet = ((shares >= 0) & (shares <= 1)).all(axis=0)
        found.append(Crossings(pairs[:, meet], shares[:, meet]))
    return Crossings(*map(np.hstack, zip(*found, strict=True)))
