"""What a question carries."""

from typing import Any, Literal

from pydantic import Field

from mapchat.geo.column import Cell
from mapchat.geo.view import View
from mapchat.storage import Value


class Message(Value):
    role: Literal["user", "assistant"]
    content: str


class ContextFeature(Value):
    layer: str
    row: int
    properties: dict[str, Cell]


class ContextLayer(Value):
    name: str
    visible: bool
    geometry_type: str | None  # None for a table
    total_count: int
    in_extent_count: int
    listed_count: int = 0
    selected_count: int = 0
    fields: list[dict[str, Any]] = Field(default_factory=list)


class MapContext(Value):
    bounds: View
    center: tuple[float, float]
    zoom: float
    pin: tuple[float, float] | None = None
    layers: list[ContextLayer]
    features_in_extent: list[ContextFeature] = Field(default_factory=list)
    selected_features: list[ContextFeature] = Field(default_factory=list)
    keys: list[dict[str, Any]] = Field(default_factory=list)  # likely joins of the tables that have no positions
    truncated: bool = False
    omitted: list[str] = Field(default_factory=list)  # what was left out, in words


class Request(Value):
    session_id: str | None
    history: list[Message]
    question: str
    map_context: MapContext
