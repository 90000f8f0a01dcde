"""Subjects, targets and the metres between them, and the choice of each subject's nearest."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask


class Found(NamedTuple):
    subject: Ints
    target: Ints
    metres: Floats

    @classmethod
    def joined(cls, pieces: Iterable["Found"]) -> "Found":
        return cls(*map(np.concatenate, zip(NOTHING, *pieces, strict=True)))

    def at(self, positions: Ints | Mask) -> "Found":
        return Found(self.subject[positions], self.target[positions], self.metres[positions])

    def among(self, subjects: Ints, targets: Ints | None = None) -> "Found":
        """With positions in the sides that these subjects and targets were taken from."""
        return Found(subjects[self.subject], self.target if targets is None else targets[self.target], self.metres)

    def best(self, count: int, ids: Ints | None) -> "Found":
        """Each subject's nearest, in order, with one target of each id."""
        if count == 1 and len(self.subject):
            slots = self.subject - self.subject.min()
            least, first = np.full(slots.max() + 1, np.inf), np.full(slots.max() + 1, self.target.max() + 1)
            np.minimum.at(least, slots, self.metres)
            tied = np.flatnonzero(self.metres == least[slots])
            np.minimum.at(first, slots[tied], self.target[tied])
            present = np.flatnonzero(first <= self.target.max())
            return Found(present + self.subject.min(), first[present], least[present])
        found = self.at(np.lexsort((self.target, self.metres, self.subject)))
        features = found.target if ids is None else ids[found.target]
        order = np.lexsort((features, found.subject))
        found = found.at(np.sort(order[ranks(found.subject[order], features[order]) == 0]))
        return found.at(ranks(found.subject) < count)


NOTHING = Found(NO_ROWS, NO_ROWS, np.empty(0))


def ranks(*keys: Ints) -> Ints:
    """How many equal keys come just before each."""
    every = np.arange(len(keys[0]))
    starts = every.copy()
    starts[1:] *= np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.asarray(every - np.maximum.accumulate(starts))
