"""What a workspace tells those who watch it. An event names what changed; the workspace holds the new state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from mapchat.assistant.question import Question

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply


@dataclass(frozen=True)
class Event:
    """Subscribe to this class to get every event."""


@dataclass(frozen=True)
class Notice(Event):
    """Something to tell the user, such as a turn that could not be saved."""

    text: str


@dataclass(frozen=True)
class Answered(Event):
    question: Question
    reply: "Reply"


E = TypeVar("E", bound=Event)


class Events:
    """Calls listeners in the order in which they subscribed, on the thread that owns the workspace."""

    def __init__(self) -> None:
        self._listeners: list[tuple[tuple[type[Event], ...], Callable[[Any], object]]] = []

    def subscribe(self, kind: type[E], listener: Callable[[E], object]) -> None:
        """Pass each event of this kind to `listener`."""
        self._listeners.append(((kind,), listener))

    def publish(self, *events: Event) -> None:
        for event in events:
            for kinds, listener in tuple(self._listeners):
                if isinstance(event, kinds):
                    listener(event)
