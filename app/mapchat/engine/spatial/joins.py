"""Which subjects are related to which targets. Pairs pass through in batches, and are kept only if asked for."""

import threading
from collections.abc import Callable, Iterator

import numpy as np

from mapchat.engine.spatial.batches import stoppable
from mapchat.engine.spatial.boxes import Boxes, near_each_other
from mapchat.engine.spatial.grid import Candidates
from mapchat.engine.spatial.planar import may_meet
from mapchat.engine.spatial.sides import Relation, Side
from mapchat.engine.spatial.topology import BORDER_GAP_M, Test, converse, holds
from mapchat.errors import QueryError
from mapchat.geo.arrays import NO_ROWS, Ints, Mask
from mapchat.geo.parallel import in_parallel, side_by_side

_CROWDED = 16  # candidates for each row, beyond which a few targets are tried before the rest
_FEW_ROWS = 50_000
_WAVES = 3
_FEWEST_IN_WAVES = 500


class TooManyPairsError(QueryError):
    """A join with more pairs than its caller can hold."""

    def __init__(self, most: int) -> None:
        super().__init__(f"The join gives more than {most:,} pairs. Filter one side first, or use a shorter distance.")


@stoppable
def any_related(subjects: Side, targets: Side, relation: Relation) -> Mask:
    """Whether each subject is related to some target."""
    found = np.zeros(len(subjects), bool)

    def take(subject: Ints, _: Ints) -> None:
        found[subject] = True

    for join in in_rounds(subjects, targets, relation, lambda: np.flatnonzero(~found), shuffled=True):
        join.run(take, lambda subject, _: ~found[subject])
    return found


def first_related(subjects: Side, targets: Side, relation: Relation) -> Ints:
    """The position of the earliest target that each subject is related to, or -1."""
    first = np.full(len(subjects), len(targets))
    for join in in_rounds(subjects, targets, relation, lambda: np.flatnonzero(first == len(targets))):
        join.run(lambda *pairs: np.minimum.at(first, *pairs), lambda subject, target: target < first[subject])
    first[first == len(targets)] = -1
    return first


@stoppable
def count_related(subjects: Side, targets: Side, relation: Relation) -> Ints:
    """How many of the targets' rows each subject is related to."""
    counts = np.zeros(len(subjects), np.int64)
    Join(subjects, targets, relation).run(lambda subject, _: np.add.at(counts, subject, 1))
    return counts


@stoppable
def related_pairs(subjects: Side, targets: Side, relation: Test | float, *, most: int) -> tuple[Ints, Ints]:
    """The positions of each related subject and target. Raises TooManyPairsError as soon as `most` is passed."""
    found, total = [(NO_ROWS, NO_ROWS)], 0

    def take(subject: Ints, target: Ints) -> None:
        nonlocal total
        total += len(subject)
        if total > most:
            raise TooManyPairsError(most)
        found.append((subject, target))

    Join(subjects, targets, relation).run(take)
    return np.concatenate([left for left, _ in found]), np.concatenate([right for _, right in found])


class Join:
    """The candidate pairs of two sides, or of the positions `among` them, ready to be tested."""

    def __init__(self, subjects: Side, targets: Side, relation: Test | float, among: tuple[Ints, Ints] | None = None):
        reach = (BORDER_GAP_M if relation == "borders" else None) if isinstance(relation, str) else float(relation)
        if reach is not None and not reach >= 0:
            among, reach = (NO_ROWS, NO_ROWS), 0
        sides = [subjects, targets] if among is None else [subjects.at(among[0]), targets.at(among[1])]
        near = near_each_other(sides[0], sides[1], reach or 0)
        positions = near if among is None else (among[0][near[0]], among[1][near[1]])
        sides, worth = [subjects, targets], min(map(len, near)) > _FEW_ROWS

        def boxes_of(which: int) -> Boxes:
            return Boxes.of(Side(sides[which].shapes, sides[which].rows[positions[which]]))

        def in_order(which: int) -> tuple[Ints, Side]:
            at = positions[which][orders[which]]
            return at, sides[which].at(at)

        # The side with the larger shapes, or else the fewer, asks an index of the other.
        boxes = side_by_side(boxes_of, (0, 1), worth=worth)
        ranks = [(0 if each.are_points or not len(each) else each.sizes().mean(), -len(each)) for each in boxes]
        self._order = slice(None, None, 1 if ranks[0] >= ranks[1] else -1)
        self._relation = relation if ranks[0] >= ranks[1] else converse(relation)
        self._reach, (queries, items) = reach or 0, boxes[self._order]
        self.candidates = Candidates(queries if reach is None else queries.grown(reach), items)
        orders = [self.candidates.query_order, self.candidates.item_order][self._order]
        self._positions, (left, right) = zip(*side_by_side(in_order, (0, 1), worth=worth), strict=True)
        self._ids = None if left.ids is None or right.ids is None else (left.ids, right.ids)
        self._sides = [Side(side.shapes, side.rows) for side in (left, right)][self._order]

    def run(self, take: Callable[[Ints, Ints], None], wanted: Callable[[Ints, Ints], Mask] | None = None) -> None:
        """Call `take` with batches of related subjects and targets, on one thread at a time.

        `wanted` says which pairs are still worth testing, given what was taken so far.
        """
        lock = threading.Lock()

        def test(pairs: Ints) -> int:
            left, right = (side.at(at) for side, at in zip(self._sides, pairs[self._order], strict=True))
            related = self._placed(pairs.compress(holds(left, right, self._relation), axis=1))
            with lock:
                take(*related)
            return len(related[0])

        def work(start: int) -> None:
            pairs = np.stack(self.candidates.ordered_batch(start))
            if pairs.shape[1] >= _FEWEST_IN_WAVES and len(self._sides[0].shapes.lines.x):
                boxes = self.candidates.items.at(pairs[1])
                pairs = pairs.compress(may_meet(self._sides[0], pairs[0], boxes, self._reach), axis=1)
            pairs = pairs[self._order]
            if self._ids:
                pairs = pairs.compress(self._ids[0][pairs[0]] != self._ids[1][pairs[1]], axis=1)
            if wanted:
                pairs = self._after_waves(pairs, test, wanted)
            if pairs.size:
                test(pairs)

        in_parallel(work, self.candidates.batches)

    def _placed(self, pairs: Ints) -> tuple[Ints, Ints]:
        return self._positions[0][pairs[0]], self._positions[1][pairs[1]]

    def _after_waves(self, pairs: Ints, test: Callable[[Ints], int], wanted: Callable[[Ints, Ints], Mask]) -> Ints:
        """Test one pair of each subject, for as long as that settles many. Returns the pairs that are left."""
        pairs = pairs.compress(wanted(*self._placed(pairs)), axis=1)
        for _ in range(_WAVES):
            if pairs.shape[1] < _FEWEST_IN_WAVES:
                break
            # Subjects that share a slot only wait for a later wave.
            size = 1 << pairs.shape[1].bit_length()
            every, slots, table = np.arange(pairs.shape[1]), pairs[0] & (size - 1), np.empty(size, np.intp)
            table[slots] = every
            chosen = table[slots] == every
            tried = np.count_nonzero(chosen)
            if 2 * tried > len(every):
                break
            related = test(pairs.compress(chosen, axis=1))
            pairs = pairs.compress(~chosen & wanted(*self._placed(pairs)), axis=1)
            if 8 * related < tried:
                break
        return pairs


def in_rounds(
    subjects: Side, targets: Side, relation: Relation, unsettled: Callable[[], Ints], *, shuffled: bool = False
) -> Iterator[Join]:
    """One join; or, if that has very many candidates, joins of the unsettled subjects to ever more targets."""
    join, enough = Join(subjects, targets, relation), _CROWDED * (len(subjects) + len(targets))
    if join.candidates.most <= enough:
        yield join
        return
    order = np.random.default_rng(0).permutation(len(targets)) if shuffled else np.arange(len(targets))
    start, size = 0, max(1, len(targets) * enough // (4 * join.candidates.most))
    while start < len(targets) and len(waiting := unsettled()):
        yield Join(subjects, targets, relation, (waiting, order[start : start + size]))
        start, size = start + size, 3 * size
