"""The nearest targets of each subject."""

import math

import numpy as np

from mapchat.engine.spatial.distance import Targets
from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import NO_ROWS, Floats, Ints
from mapchat.progress import in_batches


def distances(subjects: Side, targets: Side, *, limit: float = math.inf) -> Floats:
    ruler = Targets(targets.shapes, targets.rows, targets.ids)
    return ruler.distances(subjects.shapes, subjects.rows, ids=subjects.ids, limit=limit)


def nearest(subjects: Side, targets: Side, count: int = 1, *, limit: float = math.inf) -> tuple[Ints, Ints, Floats]:
    table = np.full((len(subjects), len(targets)), np.inf)
    for part in in_batches(len(targets), 1):
        table[:, part.start] = distances(subjects, targets.at(part), limit=limit)
    ids = np.arange(len(targets)) if targets.ids is None else targets.ids
    left, right = [NO_ROWS], [NO_ROWS]
    for subject, metres in enumerate(table):
        order = np.argsort(metres, kind="stable")[: np.isfinite(metres).sum()]
        right.append(order[np.sort(np.unique(ids[order], return_index=True)[1])][:count])
        left.append(np.full(len(right[-1]), subject))
    pairs = np.concatenate(left), np.concatenate(right)
    return *pairs, table[pairs]
