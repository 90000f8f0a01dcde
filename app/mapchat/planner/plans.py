"""What the planner returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from mapchat.conversation.answer import Choice, Status
from mapchat.plan.v1 import Query


@dataclass(frozen=True)
class Plan:
    """A query, a map command, or another intent."""

    intent: Literal[
        "query", "zoom", "select", "clear_selection", "show", "hide", "zoom_in", "zoom_out",
        "summary", "selection_summary", "layers", "fields", "recall", "history", "help",
    ] = "query"  # fmt: skip
    query: Query | None = None
    text: str = ""  # in the place of a query: an earlier plan, to run again
    layers: tuple[str, ...] = ()
    yes_or_no: bool = False
    notes: tuple[str, ...] = ()  # assumptions to tell the user of


@dataclass
class Decline(Exception):
    """Raised wherever a question turns out to be unanswerable."""

    status: Status
    text: str
    choices: list[Choice] = field(default_factory=list)


def not_understood(text: str, choices: Iterable[Choice] = ()) -> Decline:
    return Decline("not_understood", text, list(choices))


def missing(text: str, choices: Iterable[Choice] = ()) -> Decline:
    return Decline("missing_data", text, list(choices))


def unclear(text: str, choices: Iterable[Choice] = ()) -> Decline:
    return Decline("needs_clarification", text, list(choices)[:8])


def several_layers(what: str) -> Decline:
    return unclear(f"Those features are in several layers. Which layer is {what}?")
