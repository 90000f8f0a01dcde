"""What a plan gave."""

from dataclasses import dataclass, field

from mapchat.engine.caveats import Caveats
from mapchat.engine.columns import ResultColumn
from mapchat.engine.context import Context
from mapchat.engine.frame import Frame
from mapchat.geo.column import Cell
from mapchat.plan import nodes as n
from mapchat.plan.subject import wanted_units
from mapchat.plan.units import UNITS
from mapchat.project.features import FeatureSet


@dataclass(eq=False)
class Result:
    plan: n.Pipeline  # checked
    context: Context
    features: FeatureSet  # the rows of a list, or those that a summary was taken over
    frame: Frame  # the whole table: for a plain count, the features that were counted
    columns: list[ResultColumn] = field(default_factory=list)  # of the table's first MAX_LISTED rows
    count: int | None = None  # of the features; None if the rows never were any
    distances: list[float] = field(default_factory=list)  # of the first features, if they were measured
    value: Cell = None
    unit: str | None = None
    groups: list[tuple[Cell, int | float | None]] = field(default_factory=list)
    empty_groups: list[Cell] = field(default_factory=list)
    outside_view: int | None = None
    outside_uncounted: bool = False  # since a large table on a server would have to be read through
    everywhere: list[ResultColumn] = field(default_factory=list)  # the same figures, where the view cuts a place
    mostly_outside: int = 0  # polygons that count as in a place, though most of them is not
    blanks: dict[str, int] = field(default_factory=dict)  # rows with no value in a column that was asked for

    @property
    def caveats(self) -> Caveats:
        return self.context.caveats

    @property
    def units(self) -> list[str]:
        """For the answer's words: those that the plan names, and then the user's usual ones."""
        named = wanted_units(self.plan)
        is_imperial = self.context.catalogue.snapshot.units == "imperial" or "mi" in named
        usual = ["mi", "ft", "mi2", "acre"] if is_imperial else []
        return [*named, *(unit for unit in usual if UNITS[unit].base not in {UNITS[each].base for each in named})]

    @property
    def lists_features(self) -> bool:
        """Whether the table's rows are features."""
        return self.frame.features is not None
