"""The nearest targets of each subject.

Those that a subject intersects come from a join, and the rest from an index of their outlines.
"""

import math

import numpy as np

from mapchat.engine.spatial.batches import stoppable, weighted_slices
from mapchat.engine.spatial.boxes import SHORTEST_DEGREE_M, Boxes, near_each_other, neighbours_together
from mapchat.engine.spatial.distance import between_points, outlines_within
from mapchat.engine.spatial.grid import Candidates
from mapchat.engine.spatial.joins import any_related, first_related, in_rounds
from mapchat.engine.spatial.ranking import NOTHING, Found, ranks
from mapchat.engine.spatial.sides import Side
from mapchat.engine.spatial.stretches import StretchIndex
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask
from mapchat.geo.parallel import in_parallel, slices

_VERTICES_AT_ONCE = 131_072
_PAIRS_AT_ONCE = 262_144
_FEW_ROWS = 20_000
_FEW_PAIRS = 20_000
_VERTICES_OF_A_PAIR = 8
_LOPSIDED = 100  # with this many targets for each subject, a widening search beats an index of them all
_HALF_WAY_ROUND_M = 20_100_000


@stoppable
def distances(subjects: Side, targets: Side, *, limit: float = math.inf) -> Floats:
    """Metres from each subject to the nearest target; infinite if there is none within `limit`."""
    found = _search(subjects, targets, 1, limit, which=False)
    metres = np.full(len(subjects), np.inf)
    metres[found.subject] = found.metres
    return metres


@stoppable
def nearest(subjects: Side, targets: Side, count: int = 1, *, limit: float = math.inf) -> tuple[Ints, Ints, Floats]:
    """The subject, target and metres of each subject's `count` nearest within `limit`, by subject and distance.

    A tie goes to the earlier target, and targets that share an id count once.
    """
    found = _search(subjects, targets, min(count, len(targets)), limit, which=True)
    return found.at(np.argsort(found.subject, kind="stable"))


def _search(subjects: Side, targets: Side, count: int, limit: float, *, which: bool) -> Found:
    """Unless it matters `which` target is nearest, any that a subject intersects will do."""
    if count < 1 or not limit >= 0 or not len(targets):
        return NOTHING
    if len(targets) < max(_LOPSIDED * len(subjects) * count, _FEW_ROWS):
        return _within(subjects, targets, count, limit, which)
    found, waiting = [], subjects.placed()
    sample = Boxes.of(targets.at(slice(None, None, len(targets) // 1000 + 1)))
    spread = float(np.nan_to_num(sample.extent().sizes()[0])) * SHORTEST_DEGREE_M
    radius = max(spread * math.sqrt(count / len(targets)), 10)
    while len(waiting) and 2 * radius < min(limit, _HALF_WAY_ROUND_M):
        near = _within(subjects.at(waiting), targets, count, radius, which)
        done = np.bincount(near.subject, minlength=len(waiting)) == count
        found.append(near.at(done[near.subject]).among(waiting))
        waiting, radius = waiting[~done], 6 * radius
    return Found.joined([*found, _within(subjects.at(waiting), targets, count, limit, which).among(waiting)])


def _within(subjects: Side, targets: Side, count: int, limit: float, which: bool) -> Found:
    near, reachable = near_each_other(subjects, targets, limit)
    if not len(near) or not len(reachable):
        return NOTHING
    reachable = reachable[_unstacked(targets.at(reachable), count + 1)]
    subjects, targets = subjects.at(near), targets.at(reachable)
    only_points = subjects.shapes.single_points and targets.shapes.single_points
    if only_points and len(targets) == 1:
        return _to_point(subjects, targets, limit).among(near, reachable)
    met = NOTHING if only_points else _intersected(subjects, targets, count, which)
    full = np.bincount(met.subject, minlength=len(subjects)) == count
    found = [met.at(full[met.subject])]
    waiting, short = np.flatnonzero(~full), met.at(~full[met.subject])
    if (apart := _if_few_pairs(subjects.at(waiting), targets, limit)) is not None:
        found.append(Found.joined([short, apart.among(waiting)]).best(count, targets.ids))
    else:
        index = StretchIndex(targets)
        waiting = waiting[neighbours_together(Boxes.of(subjects.at(waiting)))]

        def measure(part: slice) -> Found:
            at = waiting[part]
            apart = index.nearest(subjects.at(at), count, limit)
            if count == 1:
                return apart.best(count, targets.ids).among(at)
            return Found.joined([short.at(np.isin(short.subject, at)), apart.among(at)]).best(count, targets.ids)

        weights = subjects.at(waiting).vertex_counts() + 2 * count
        found += in_parallel(measure, weighted_slices(weights, _VERTICES_AT_ONCE))
    return Found.joined(found).among(near, reachable)


def _if_few_pairs(subjects: Side, targets: Side, limit: float) -> Found | None:
    """Every pair within the limit, if measuring them all is less work than an index of the targets."""
    if not len(subjects):
        return NOTHING
    if len(subjects) > _FEW_PAIRS or limit == math.inf:
        return None
    candidates = Candidates(Boxes.of(subjects).grown(limit), Boxes.of(targets))
    if candidates.most > 8 * _FEW_PAIRS:
        return None
    subject, target = np.hstack([[NO_ROWS, NO_ROWS], *map(candidates.batch, candidates.batches)])
    if subjects.ids is not None and targets.ids is not None:
        others = subjects.ids[subject] != targets.ids[target]
        subject, target = subject[others], target[others]
    left, right = subjects.at(subject), targets.at(target)
    if (left.vertex_counts() + right.vertex_counts()).sum() > _FEW_PAIRS * _VERTICES_OF_A_PAIR:
        return None
    metres = outlines_within(left, right, limit, least=True)
    return Found(subject, target, metres).at(np.isfinite(metres) & (metres <= limit))


def _to_point(points: Side, target: Side, limit: float) -> Found:
    there = Boxes.of(target)

    def measure(part: slice) -> Floats:
        here = Boxes.of(points.at(part))
        return between_points(here.west, here.south, there.west, there.south)

    metres = np.concatenate(in_parallel(measure, slices(len(points), _VERTICES_AT_ONCE // 4)))
    kept = metres <= limit
    if points.ids is not None and target.ids is not None:
        kept &= points.ids != target.ids
    return Found(np.flatnonzero(kept), np.zeros(np.count_nonzero(kept), np.intp), metres[kept])


def _unstacked(targets: Side, most: int) -> Mask:
    """Of targets with the very same shape, only the earliest `most` features. The others can win no tie."""
    kept, boxes = np.ones(len(targets), bool), Boxes.of(targets)
    keys = boxes.west + math.pi * boxes.north
    ordered = np.sort(keys)
    stacked = ordered[most + 8 :][ordered[most + 8 :] == ordered[: -most - 8]]
    if len(stacked):
        at = np.flatnonzero(np.isin(keys, stacked))
        shapes = targets.shapes.wkb.take(targets.rows[at]).dictionary_encode().indices.to_numpy()
        kept[at] = False
        kept[Found(shapes, at, np.zeros(len(at))).best(most, targets.ids).target] = True
    return kept


def _intersected(subjects: Side, targets: Side, count: int, which: bool) -> Found:
    """The earliest `count` targets that each subject intersects."""
    if count == 1:
        first = (
            first_related(subjects, targets, "intersects")
            if which
            else any_related(subjects, targets, "intersects") - 1
        )
        subject = np.flatnonzero(first >= 0)
        return Found(subject, first[subject], np.zeros(len(subject)))
    found, last = [NOTHING], np.full(len(subjects), len(targets))

    def settle() -> None:
        found[:] = [best := Found.joined(found).best(count, targets.ids)]
        final = best.at(ranks(best.subject) == count - 1)
        last[final.subject] = final.target

    def take(subject: Ints, target: Ints) -> None:
        found.append(Found(subject, target, np.zeros(len(subject))))
        if sum(len(each.subject) for each in found[1:]) > len(found[0].subject) + _PAIRS_AT_ONCE:
            settle()

    for join in in_rounds(subjects, targets, "intersects", lambda: np.flatnonzero(last == len(targets))):
        join.run(take, lambda subject, target: target < last[subject])
        settle()
    return found[0]
