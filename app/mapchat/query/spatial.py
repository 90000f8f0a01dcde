"""Spatial conditions and distances between sets of features. No feature relates to itself."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import shapely

from mapchat.errors import QueryError
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask, mask_of
from mapchat.geo.distance import Targets
from mapchat.geo.shapes import Kind
from mapchat.geo.topology import Predicate, related_pairs
from mapchat.plan.v1 import Spatial
from mapchat.progress import checkpoint
from mapchat.project.map_layer import MapLayer

_PREDICATES: Mapping[str, Predicate] = {
    "inside": "overlaps",
    "wholly_inside": "covered_by",
    "contains": "overlaps",
    "crosses": "overlaps",
    "borders": "borders",
}
_FIRST_SEARCH_M = 250.0
_HALF_WAY_ROUND_M = 20_100_000


@dataclass(frozen=True)
class Part:
    """Some rows of one layer."""

    layer: MapLayer
    rows: Ints

    def at(self, positions: Ints | Mask) -> "Part":
        return Part(self.layer, self.rows[positions])

    def identities(self) -> Ints:
        """Rows with one number are one feature: segments of a line that share a name."""
        names = self.layer.data.label_column
        if self.layer.shapes.kind != Kind.LINE or names is None:
            return self.rows
        return np.where(names.present[self.rows], -1 - names.codes[self.rows], self.rows)


class Ruler:
    """Measures from one layer's rows to a fixed set of targets."""

    def __init__(self, layer: MapLayer, targets: list[Part]) -> None:
        self._layer = layer
        self._targets = [
            Targets(part.layer.shapes, part.rows, part.identities() if part.layer is layer else None)
            for part in targets
        ]

    def _ids(self, rows: Ints, targets: Targets) -> Ints | None:
        return None if targets.ids is None else Part(self._layer, rows).identities()

    def distances(self, rows: Ints, limit: float = math.inf) -> Floats:
        found = [t.distances(self._layer.shapes, rows, ids=self._ids(rows, t), limit=limit) for t in self._targets]
        return np.asarray(np.min([*found, np.full(len(rows), np.inf)], axis=0))

    def within(self, rows: Ints, metres: float) -> Mask:
        near = np.zeros(len(rows), bool)
        for targets in self._targets:
            near |= targets.within(self._layer.shapes, rows, metres, ids=self._ids(rows, targets))
        return near

    def nearest(self, rows: Ints, count: int) -> Floats:
        """Distances for at least the `count` nearest rows, and infinity for the rest, by a widening search."""
        radius = _FIRST_SEARCH_M if len(rows) > 50 * count else math.inf
        while True:
            metres = self.distances(rows, radius)
            if np.isfinite(metres).sum() >= count or radius > _HALF_WAY_ROUND_M:
                return metres
            radius *= 4


def passes(subject: Part, test: Spatial, targets: list[Part]) -> Mask:
    """A row with no position passes neither a test nor its negation."""
    if test.relation.endswith("_of"):
        holds = _in_direction(subject, test.relation.removesuffix("_of"), targets)
    elif test.relation == "near" and test.at_least == 1:
        holds = Ruler(subject.layer, targets).within(subject.rows, test.metres or 0)
    else:
        found = [NO_ROWS, *(pairs(subject, target, test.relation, test.metres)[0] for target in targets)]
        holds = np.bincount(np.concatenate(found), minlength=len(subject.rows)) >= test.at_least
    passed: Mask = (holds != test.negate) & (subject.layer.shapes.kinds[subject.rows] != Kind.NONE)
    if test.negate:  # nor is a named feature far from, or outside, itself
        for target in targets:
            if target.layer is subject.layer and len(named := np.unique(target.identities())) == 1:
                passed &= subject.identities() != named[0]
    return passed


def pairs(subject: Part, target: Part, relation: str, metres: float | None = None) -> tuple[Ints, Ints]:
    """Positions in the subject and in the target of each related pair."""
    if metres is not None:
        found = [(NO_ROWS, NO_ROWS), *_pairs_within(subject, target, metres)]
        return np.concatenate([left for left, _ in found]), np.concatenate([right for _, right in found])
    left, right = related_pairs(
        subject.layer.shapes, subject.rows, target.layer.shapes, target.rows, _PREDICATES[relation]
    )
    if subject.layer is target.layer:
        different = subject.identities()[left] != target.identities()[right]
        return left[different], right[different]
    return left, right


def _pairs_within(subject: Part, target: Part, metres: float) -> Iterator[tuple[Ints, Ints]]:
    if len(subject.rows) < len(target.rows):
        yield from (pair[::-1] for pair in _pairs_within(target, subject, metres))
        return
    for position in range(len(target.rows)):
        checkpoint(position / len(target.rows))
        near = np.flatnonzero(Ruler(subject.layer, [target.at(np.array([position]))]).within(subject.rows, metres))
        yield near, np.full(len(near), position)


def _in_direction(subject: Part, direction: str, targets: list[Part]) -> Mask:
    """By middles; against a line, by the point of it that is nearest. What is in the target is on no side."""
    if len(targets) != 1 or (len(np.unique(targets[0].identities())) != 1 and len(targets[0].rows) > 1):
        raise QueryError(f"“{direction.capitalize()} of” needs one feature or point to compare with.")
    target = targets[0]
    x, y = subject.layer.shapes.centers(subject.rows)
    if target.layer.shapes.kind == Kind.LINE:
        line = shapely.union_all(target.layer.shapes.geometries(target.rows))
        links = shapely.shortest_line(line, shapely.points(np.nan_to_num(x), np.nan_to_num(y)))
        target_x, target_y = shapely.get_coordinates(links)[::2].T
    else:
        target_x, target_y = target.layer.shapes.centers(target.rows)
    east = (x - target_x + 180) % 360 - 180
    ahead = {"north": y - target_y, "south": target_y - y, "east": east, "west": -east}[direction] > 0
    if target.layer.shapes.kind == Kind.POLYGON:
        ahead &= ~mask_of(pairs(subject, target, "inside")[0], len(subject.rows))
    return np.asarray(ahead)
