"""The Query: declarative, serialisable and without recursion. Its descriptions double as the tool schema."""

from collections.abc import Iterable
from typing import Literal, Self, TypeVar

from pydantic import ConfigDict, Field, model_validator

from mapchat.storage import Value

MAX_STEPS = 16

# Computed fields
AREA, LENGTH, LATITUDE, LONGITUDE = "$area", "$length", "$latitude", "$longitude"
DISTANCE, RELATED = "$distance", "$related"
COMPUTED_TITLES = {
    AREA: "area",
    LENGTH: "length",
    LATITUDE: "latitude",
    LONGITUDE: "longitude",
    DISTANCE: "distance",
}

Op = Literal["eq", "gt", "ge", "lt", "le", "between", "contains", "starts_with", "ends_with", "missing"]
Relation = Literal[
    "inside", "wholly_inside", "contains", "crosses", "borders", "near", "north_of", "south_of", "east_of", "west_of"
]
Scope = Literal["view", "layer", "selection", "turn", "step", "point", "pin"]
Statistic = Literal["count", "sum", "mean", "median", "min", "max"]
Report = Literal["list", "count", "statistic", "share", "groups", "distinct", "field", "details", "locate", "distance"]


def base_unit(field: str | None) -> str | None:
    return {AREA: "m2", LENGTH: "m", DISTANCE: "m"}.get(field or "")


class _Part(Value):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Condition(_Part):
    field: str = Field(description="A field's name, or $area (m2), $length (m), $latitude, $longitude")
    op: Op = "eq"
    value: str | float | None = Field(None, description="A date is YYYY, YYYY-MM or YYYY-MM-DD")
    upper: str | float | None = Field(None, description="The other end, for between")
    group: int | None = Field(None, description="Tests with one group number are joined by OR; all else by AND")
    negate: bool = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.value is None and self.op != "missing") or (self.upper is None and self.op == "between"):
            raise ValueError(f"{self.op} needs a value" + " and an upper" * (self.op == "between"))
        return self


class Spatial(_Part):
    relation: Relation
    to: int = Field(ge=0, description="An earlier step, from 0")
    metres: float | None = Field(None, ge=0, description="For near")
    at_least: int = Field(1, ge=1, description="How many of that step's features it must relate to")
    group: int | None = None
    negate: bool = Field(False, description="Outside, beyond, or has none")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.relation == "near") != (self.metres is not None):
            raise ValueError("metres goes with near, and only with near")
        return self


Test = TypeVar("Test", bound=Condition | Spatial)


def alternatives(tests: Iterable[Test]) -> list[list[Test]]:
    """The tests by group: a feature must pass one test of every list."""
    groups: dict[object, list[Test]] = {}
    for position, test in enumerate(tests):
        groups.setdefault(("alone", position) if test.group is None else test.group, []).append(test)
    return list(groups.values())


class Order(_Part):
    by: str = Field(
        description="A field, $distance (from step `to`), or $related (step `to`'s features in or near each)"
    )
    descending: bool = False
    to: int | None = Field(None, ge=0)
    statistic: Statistic = Field("count", description="For $related")
    field: str | None = Field(None, description="For $related: a field of step `to`")
    metres: float | None = Field(None, ge=0, description="For $related: within this distance, not inside")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.by in (DISTANCE, RELATED)) != (self.to is not None):
            raise ValueError("`to` goes with $distance and $related, and only with them")
        if self.statistic != "count" and self.field is None:
            raise ValueError(f"{self.statistic} needs a field")
        return self


class Step(_Part):
    layer: str | None = Field(None, description="Needed for the scopes view and layer")
    scope: Scope = Field(
        "view",
        description="view: on screen. layer: all of it; use for places, named features and what is measured to. "
        "turn, step: the result numbered `ref`. point: `coordinates`. pin: the user's pin",
    )
    ref: int | None = Field(None, ge=0)
    coordinates: tuple[float, ...] | None = Field(None, description="point: [lon, lat]. view: another [W, S, E, N]")
    rows: tuple[int, ...] | None = Field(None, description="Only these rows")
    name: str | None = Field(None, description="What `rows` are called")
    in_view: bool = Field(False, description="For the scopes selection, turn and step: only what is on screen")
    where: tuple[Condition, ...] = Field((), max_length=300)
    spatial: tuple[Spatial, ...] = Field((), max_length=MAX_STEPS)
    plus: tuple[int, ...] = Field((), description="Earlier steps whose features are added")
    order: Order | None = None
    skip: int = Field(0, ge=0)
    limit: int | None = Field(None, ge=1, description="1 keeps all that tie for first")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.layer is None and (self.scope in ("view", "layer") or self.rows is not None):
            raise ValueError("this step needs a layer")
        if (self.scope in ("turn", "step")) != (self.ref is not None):
            raise ValueError("ref goes with the scopes turn and step, and only with them")
        size = len(self.coordinates or ())
        if size not in {"point": (2,), "view": (0, 4)}.get(self.scope, (0,)):
            raise ValueError("coordinates are [lon, lat] for a point, or [W, S, E, N] for a view")
        return self

    @property
    def references(self) -> list[int]:
        linked = [self.ref if self.scope == "step" else None, self.order.to if self.order else None]
        return [*(step for step in linked if step is not None), *(test.to for test in self.spatial), *self.plus]


class Query(_Part):
    """Steps that each yield a set of features, and what to report of the last one."""

    steps: tuple[Step, ...] = Field(min_length=1, max_length=MAX_STEPS)
    report: Report = Field(
        "list",
        description="statistic: of `field`. share: of step `to`. groups: by `groupBy`, or per polygon of step `per`. "
        "distinct, field: the values of `field`. locate: the polygons' names. distance: to step `to`",
    )
    field: str | None = Field(None, description="A field's name, or $area, $length, $distance (to step `to`)")
    more_fields: tuple[str, ...] = Field((), description="Other fields to show")
    statistic: Statistic = "count"
    group_by: str | None = None
    period: Literal["year", "month"] | None = Field(None, description="For groupBy on dates")
    per: int | None = Field(None, ge=0)
    top: int | None = Field(None, ge=1, description="Keep this many groups")
    ascending: bool = Field(False, description="Smallest groups first")
    to: int | None = Field(None, ge=0)
    unit: str | None = Field(None, description="For the text: m, km, ft, mi, m2, km2, ha, acre, mi2, ft2")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for position, step in enumerate(self.steps):
            if any(earlier >= position for earlier in step.references):
                raise ValueError(f"step {position} can refer only to earlier steps, counted from 0")
        if any(step is not None and step >= len(self.steps) - 1 for step in (self.to, self.per)):
            raise ValueError("`to` and `per` must be earlier steps than the last, counted from 0")
        needs_field = self.report in ("field", "distinct") or self.statistic != "count"
        if needs_field and self.field is None:
            raise ValueError("this report needs a field")
        if self.report == "statistic" and self.statistic == "count":
            raise ValueError("choose a statistic, or the report count")
        if self.report == "groups" and (self.group_by is None) == (self.per is None):
            raise ValueError("groups needs either groupBy or per")
        if self.to is None and (self.report == "share" or self.field == DISTANCE):
            raise ValueError("this report needs `to`")
        return self

    @property
    def subject(self) -> Step:
        return self.steps[-1]
