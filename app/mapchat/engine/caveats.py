"""What a run left out, or how its figures were taken. The answer's words state each."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from mapchat.project.features import FeatureSet


class Unmatched(NamedTuple):
    """How well the keys of a join matched."""

    left: str  # the tables' names
    right: str
    keys: str
    left_rows: int  # with no match
    right_rows: int


@dataclass(frozen=True)
class Trip:
    """How some trips were measured."""

    streets: str  # the layer's name
    mode: str
    assumptions: str
    looks_unsplit: bool
    unreachable: int = 0  # rows from which no trip is possible
    stranded: int = 0  # features that were measured to, and are far from any street


@dataclass
class Caveats:
    unusable: Counter[str] = field(default_factory=Counter)  # rows left out, by the title of the value that they lack
    undecided: FeatureSet = field(default_factory=FeatureSet)  # would match but for a missing value
    joins: list[Unmatched] = field(default_factory=list)
    trips: dict[tuple[str, str, bool], Trip] = field(default_factory=dict)  # by layer id, mode, and whether timed
    on_borders: int = 0  # points that were counted for just one of the polygons that they lie between
    ungrouped: int = 0  # features in none of the polygons
    clipped: bool = False
    uncounted: bool = False  # rows of a large table on a server that lack a value were left out, but not counted
    service_areas: bool = False  # a polygon was drawn around the streets that a trip reaches
    estimated: bool = False  # a figure was apportioned by area or length

    def leave_out(self, title: str, count: int) -> None:
        if count:
            self.unusable[title] += count

    def keep_most(self, title: str, count: int) -> None:
        """For several statistics of one field, which leave out the same rows."""
        self.unusable |= Counter({title: count})
