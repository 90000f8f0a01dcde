"""Which subjects are related to which targets."""

from collections.abc import Iterator

import numpy as np

from mapchat.engine.spatial import topology
from mapchat.engine.spatial.distance import Targets
from mapchat.engine.spatial.sides import Relation, Side
from mapchat.errors import QueryError
from mapchat.geo.arrays import NO_ROWS, Ints, Mask
from mapchat.progress import in_batches


class TooManyPairsError(QueryError):
    """A join with more pairs than its caller can hold."""

    def __init__(self, most: int) -> None:
        super().__init__(f"The join gives more than {most:,} pairs. Filter one side first, or use a shorter distance.")


def any_related(subjects: Side, targets: Side, relation: Relation) -> Mask:
    if isinstance(relation, str):
        return count_related(subjects, targets, relation) > 0
    ruler = Targets(targets.shapes, targets.rows, targets.ids)
    return ruler.within(subjects.shapes, subjects.rows, relation, ids=subjects.ids)


def count_related(subjects: Side, targets: Side, relation: Relation) -> Ints:
    counts = np.zeros(len(subjects), np.int64)
    for subject, _ in _pairs(subjects, targets, relation):
        np.add.at(counts, subject, 1)
    return counts


def related_pairs(subjects: Side, targets: Side, relation: Relation, *, most: int) -> tuple[Ints, Ints]:
    found, total = [(NO_ROWS, NO_ROWS)], 0
    for pairs in _pairs(subjects, targets, relation):
        found.append(pairs)
        total += len(pairs[0])
        if total > most:
            raise TooManyPairsError(most)
    return np.concatenate([left for left, _ in found]), np.concatenate([right for _, right in found])


def _pairs(subjects: Side, targets: Side, relation: Relation) -> Iterator[tuple[Ints, Ints]]:
    if relation == "covers" or (not isinstance(relation, str) and len(subjects) < len(targets)):
        for right, left in _pairs(targets, subjects, "covered_by" if relation == "covers" else relation):
            yield left, right
    elif isinstance(relation, str):
        left, right = topology.related_pairs(subjects.shapes, subjects.rows, targets.shapes, targets.rows, relation)
        if subjects.ids is not None and targets.ids is not None:
            different = subjects.ids[left] != targets.ids[right]
            left, right = left[different], right[different]
        yield left, right
    else:
        for part in in_batches(len(targets), 1):
            near = np.flatnonzero(any_related(subjects, targets.at(part), relation))
            yield near, np.full(len(near), part.start)
