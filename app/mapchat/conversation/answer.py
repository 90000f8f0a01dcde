"""What a question gets back."""

from typing import Any, Literal

from pydantic import Field

from mapchat.geo.column import Cell
from mapchat.geo.view import View
from mapchat.plan.units import with_unit
from mapchat.storage import Value

Status = Literal["answered", "missing_data", "needs_clarification", "not_understood", "error"]
ON_THE_MAP = "It is on the map as"  # starts the part of an answer that a report leaves out


class Feature(Value):
    layer: str
    row: int
    label: str
    properties: dict[str, Cell] = Field(default_factory=dict)
    distance_m: float | None = Field(default=None, exclude_if=lambda metres: metres is None)


class Group(Value):
    key: Cell
    value: int | float | None


class TableColumn(Value):
    name: str
    unit: str | None

    @property
    def heading(self) -> str:
        return with_unit(self.name, self.unit)


class Table(Value):
    columns: list[TableColumn]
    rows: list[list[Cell]]  # the first MAX_LISTED
    row_count: int


class Action(Value):
    """A map command. `zoom` has bounds; `select` takes the answer's features; `show` and `hide` have a layer."""

    type: Literal["zoom", "select", "clear_selection", "show", "hide", "style", "add_layer", "print", "split"]
    layer: str | None = None
    bounds: View | None = None


class Choice(Value):
    """A question to offer as a button."""

    label: str
    question: str


class Usage(Value):
    input_tokens: int
    output_tokens: int
    estimated: bool


class Answer(Value):
    status: Status
    text: str
    count: int | None = None
    features: list[Feature] = Field(default_factory=list)
    value: Cell = None
    unit: str | None = None
    groups: list[Group] = Field(default_factory=list)
    table: Table | None = None
    outside_view: int | None = None
    entered: list[Feature] | None = None
    left: list[Feature] | None = None
    actions: list[Action] = Field(default_factory=list)
    plan: str | None = None
    query: dict[str, Any] | None = None
    unverified: list[str] = Field(default_factory=list)
    usage: Usage | None = None
    reading: str | None = None
    choices: list[Choice] = Field(default_factory=list)
    empty_groups: list[Cell] = Field(default_factory=list)
    model_error: str | None = None  # why the built-in answer stands in for a model's

    @property
    def is_command(self) -> bool:
        """Whether it only acts on the map. An answer that was asked for as a map has a finding too."""
        return bool(self.actions) and not (
            self.plan and any(each.type in ("style", "add_layer") for each in self.actions)
        )

    @property
    def fallback_note(self) -> str:
        """Kept out of a stored `text`, which later goes to a model and into notes."""
        return f"This is the built-in answer, since the model gave none. {self.model_error}" if self.model_error else ""
