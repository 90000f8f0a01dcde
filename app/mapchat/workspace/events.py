"""What a workspace tells those who watch it. An event names what changed; the workspace holds the new state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from mapchat.assistant.question import Question
from mapchat.conversation.turn import Turn
from mapchat.project.project import Project

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply


@dataclass(frozen=True)
class Event:
    """Subscribe to this class to get every event."""


class ProjectSwitched(Event):
    """Another project is open. An event for each of its parts follows."""


class LayersChanged(Event):
    """The layers, their order, or anything about one of them."""


class ViewChanged(Event):
    """The part of the world that the map shows."""


class SelectionChanged(Event):
    """The selected features."""


class HighlightChanged(Event):
    """The features that an answer or a search points out."""


class PinChanged(Event):
    """The pin was dropped, moved or removed."""


class PreferencesChanged(Event):
    """The project's instructions or its basemap."""


class SaveStateChanged(Event):
    """The project's path, or whether it has unsaved changes."""


class SettingsChanged(Event):
    """Other settings are in force."""


class DestinationChanged(Event):
    """Where questions go, in `Chat.destination`."""


class ConversationChanged(Event):
    """The turns in `Chat.turns`."""


class ConversationReset(Event):
    """A new conversation has begun: by a command, with another project, or because the last one expired."""


@dataclass(frozen=True)
class Notice(Event):
    """Something to tell the user, such as a turn that could not be saved."""

    text: str


@dataclass(frozen=True)
class QuestionAsked(Event):
    text: str


@dataclass(frozen=True)
class AnswerProgressed(Event):
    done: float  # from 0 to 1


@dataclass(frozen=True)
class AnswerPreviewed(Event):
    """The built-in answer, to show while a model works. It is not stored."""

    turn: Turn


@dataclass(frozen=True)
class RetryAwaited(Event):
    """The model's service failed, and will be asked again."""

    seconds: float


@dataclass(frozen=True)
class QuestionFailed(Event):
    """The question has no answer."""

    text: str
    reason: str
    stopped: bool  # by the user


@dataclass(frozen=True)
class Answered(Event):
    question: Question
    reply: "Reply"


def changes_between(before: Project | None, after: Project) -> list[Event]:
    """An event for each part of the project that differs, or for every part if there is no `before`."""
    old = _parts(before) if before else {}
    return [kind() for kind, part in _parts(after).items() if old.get(kind) != part]


def _parts(project: Project) -> dict[type[Event], tuple[object, ...]]:
    """Layers and sets of features are immutable and compare by identity, so this is cheap at any size."""
    snapshot = project.snapshot
    return {
        LayersChanged: snapshot.layers,
        SelectionChanged: (snapshot.selection,),
        HighlightChanged: (project.highlight,),
        PinChanged: (snapshot.pin,),
        ViewChanged: (snapshot.view, snapshot.pixels_wide),
        PreferencesChanged: (project.preferences,),
        SaveStateChanged: (project.path, project.modified),
    }


E = TypeVar("E", bound=Event)


class Events:
    """Calls listeners in the order in which they subscribed, on the thread that owns the workspace."""

    def __init__(self) -> None:
        self._listeners: list[tuple[tuple[type[Event], ...], Callable[[Any], object]]] = []

    def subscribe(self, kind: type[E], listener: Callable[[E], object]) -> None:
        """Pass each event of this kind to `listener`."""
        self._listeners.append(((kind,), listener))

    def watch(self, refresh: Callable[[], object], *kinds: type[Event]) -> None:
        """Call `refresh` after each event of these kinds."""
        self._listeners.append((kinds, lambda event: refresh()))

    def clear(self) -> None:
        self._listeners.clear()

    def publish(self, *events: Event) -> None:
        for event in events:
            for kinds, listener in tuple(self._listeners):
                if isinstance(event, kinds):
                    listener(event)
