"""What the engine computed."""

from collections import Counter
from dataclasses import dataclass, field

from mapchat.geo.column import Cell
from mapchat.project.features import FeatureSet
from mapchat.storage import Value

MAX_LISTED = 1000


class Group(Value):
    key: Cell
    value: int | float | None


@dataclass
class Result:
    features: FeatureSet
    outside_view: int | None = None
    figures: list[float] | None = None  # what the first MAX_LISTED features were ranked or measured by
    figure_field: str | None = None
    value: Cell = None
    unit: str | None = None
    groups: list[Group] = field(default_factory=list)
    empty_groups: list[Cell] = field(default_factory=list)
    ungrouped: int = 0  # features in none of the polygons
    whole: float | None = None  # what a share is a share of
    part: float | None = None
    clipped: bool = False
    mostly_outside: int = 0  # polygons that count as in a place, though most of them is not
    unusable: Counter[str] = field(default_factory=Counter)  # features left out, by the field that they lack

    def leave_out(self, field: str | None, count: int) -> None:
        self.unusable += Counter({field or "": count})
