"""A map for someone else's model: without its private parts, with the built-in parser alone, and storing nothing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mapchat.assistant.plan_tool import WITHHELD
from mapchat.assistant.question import Question, checked_question
from mapchat.conversation.answer import Answer
from mapchat.crash_log import record
from mapchat.errors import InputError, MapChatError, SourceError
from mapchat.formats.source import Source
from mapchat.geo.view import View
from mapchat.memory.transient import TransientSessions
from mapchat.plan import nodes as n
from mapchat.project.map_layer import MapLayer
from mapchat.project.opening import project_among
from mapchat.project.privacy import Privacy
from mapchat.project.project import Preferences, Project
from mapchat.project.snapshot import Snapshot
from mapchat.project.style import single
from mapchat.storage import storing_nothing
from mapchat.workspace import scripting
from mapchat.workspace.scripting import Inquiry, Pose
from mapchat.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply

MOST_PNG_BYTES = 700_000  # under a megabyte in base 64, which some assistants take at most
_SHRINK = 0.75
_MOST_DRAWABLE = 8  # sessions whose last whole result is held
_MOST_CONTEXT_TOKENS = 7000
_NO_FILES = "This server writes no file. render_map draws the map, and MapChat's window writes a PDF report."
_UNCHANGED = " That is only reported: later calls see the map as it was. render_map with the same session draws it."


class PublicMap:
    """For one thread at a time. The private parts are dropped on opening, so that no later step can tell of them.

    Each call first reads the sources again if their files have changed, so a new mark of privacy holds at once.
    """

    def __init__(self, sources: Sequence[Path | str], crs: str | None = None, view: View | None = None) -> None:
        """Raises MapChatError if the sources cannot be opened."""
        self._sources, self._crs, self._view = sources, crs, view
        self._workspace: Workspace
        self._privacy = Privacy()
        self._last: dict[str, tuple[Question, Reply]] = {}
        self._open()
        self._sessions = TransientSessions(self._workspace.settings)

    @property
    def problems(self) -> list[str]:
        """Why any of its layers has no data."""
        return [*dict.fromkeys(layer.problem for layer in self._workspace.snapshot.layers if layer.problem)]

    def describe(self, pose: Pose, question: str = "") -> dict[str, Any]:
        """The `mapContext` that a provider would get for the question, and the project's approved instructions."""
        self._refresh()
        settings, text = self._workspace.settings, checked_question(question) if question.strip() else ""
        asked = Question(text, pose.applied_to(self._workspace.snapshot), settings)
        context = asked.request(min(settings.max_context_tokens, _MOST_CONTEXT_TOKENS)).map_context
        omitted = [*context.omitted, *self._withheld, *self.problems]
        return context.model_dump(mode="json") | {"omitted": omitted, "instructions": self._instructions}

    def answer(self, inquiry: Inquiry) -> Answer:
        """Any failure is an Answer with the status `error`."""
        try:
            self._refresh()
            question, reply = self._ask(inquiry)
            answer = scripting.answer_of(question, reply)
            answer = answer.model_copy(update={"text": self._text(reply)})
        except Exception as error:
            with storing_nothing():
                answer = scripting.failure(error)
        if answer.status != "answered" and self._privacy.fields:
            return answer.model_copy(update={"text": answer.text + WITHHELD})
        return answer

    def draw(self, pose: Pose, session: str | None, size: tuple[int, int], title: str) -> bytes:
        """A PNG, smaller than `size` if it would pass MOST_PNG_BYTES. With a `session`, of its last answer."""
        from mapchat.workspace.rendering import picture_after, picture_of, png_of

        self._refresh()
        if session is not None and session not in self._last:
            raise InputError("That session has no answer to draw. Ask in it first, or leave the session out.")
        picture = picture_of(self._workspace.snapshot) if session is None else picture_after(*self._last[session])
        stack = project_among(self._sources) is None
        while len(png := png_of(picture, pose, size, stack=stack, legend=True, title=title)) > MOST_PNG_BYTES:
            size = round(size[0] * _SHRINK), round(size[1] * _SHRINK)
        return png

    def _ask(self, inquiry: Inquiry) -> tuple[Question, "Reply"]:
        question, reply = scripting.ask(self._workspace, inquiry, self._sessions)
        if inquiry.session is not None and (reply.features is not None or reply.answer.actions) and not _prints(reply):
            self._last.pop(inquiry.session, None)
            self._last = dict([*self._last.items(), (inquiry.session, (question, reply))][-_MOST_DRAWABLE:])
        return question, reply

    def _text(self, reply: "Reply") -> str:
        """The reply's words, with what is otherwise here than in the window."""
        if _prints(reply):
            return _NO_FILES
        plan = n.walk(reply.computed.result.plan) if reply.computed else ()
        read = (layer for node in plan if isinstance(node, n.Source) for layer in node.schema.layers)
        unplaced = dict.fromkeys(layer.name for layer in read if layer.id in self._privacy.positions)
        notes = [f" The positions of {name} are withheld, so the view does not limit it." for name in unplaced]
        return "".join([reply.answer.text, *notes, _UNCHANGED * bool(reply.answer.actions)])

    def _open(self) -> None:
        # Taken first, so that a project saved during the reading is read again.
        project_file = project_among(self._sources)
        watched = [Source(path=project_file.expanduser())] if project_file else []
        stamps = [source.stamp() for source in watched]
        with storing_nothing():
            whole = scripting.open_workspace(self._sources, self._crs, view=self._view)
        project, privacy = whole.project, whole.project.privacy
        snapshot = replace(project.snapshot, view=self._view or project.snapshot.view)
        if privacy != self._privacy:  # earlier turns may quote what is private now
            self._sessions, self._last = TransientSessions(whole.settings), {}
        # A term's meaning can quote a private value.
        preferences = Preferences(glossary={} if privacy.fields else project.preferences.glossary)
        settings = whole.settings.model_copy(update={"provider": "builtin"})
        self._workspace = Workspace(settings, project=Project(_public(snapshot, privacy), preferences))
        instructions = project.preferences.instructions
        self._instructions = instructions if whole.stores.approvals.covers(instructions) else ""
        self._withheld = ["private layers and fields are withheld"] * any(map(snapshot.find, privacy.fields))
        if privacy.stated_view(snapshot):
            self._withheld.append("the project's bounds are rounded outwards, and the pin is withheld")
        files = [layer.entry.source for layer in snapshot.layers if not layer.entry.source.remote]
        self._privacy, self._watched = privacy, [*watched, *files]
        self._stamps = [*stamps, *(source.stamp() for source in files)]

    def _refresh(self) -> None:
        """Raises MapChatError for as long as changed sources cannot be opened, since their marks are then unknown."""
        if [source.stamp() for source in self._watched] == self._stamps:
            return
        try:
            self._open()
        except MapChatError:
            raise
        except Exception as error:  # a library's words may quote a private value
            with storing_nothing():
                record(error)
            raise SourceError(
                "The sources have changed, and cannot be read. The cause is on standard error."
            ) from error


def _prints(reply: "Reply") -> bool:
    return any(action.type == "print" for action in reply.answer.actions)


def _public(snapshot: Snapshot, privacy: Privacy) -> Snapshot:
    """What a provider's plan runs on, less what the parser or the renderer could still tell from it."""
    public = privacy.public(snapshot)
    if view := privacy.stated_view(snapshot):
        public = replace(public, view=view, pin=None)
    layers = (_unmarked(layer) if layer.id in privacy.fields else layer for layer in public.layers)
    return replace(public, layers=tuple(_with_stated_area(layer, snapshot, privacy) for layer in layers))


def _unmarked(layer: MapLayer) -> MapLayer:
    """A layer that has lost its private fields, without the marks, aliases, classes and labels that name them."""
    style = layer.entry.style
    style = single(style) if style.field and style.field not in layer.columns else style
    style = style if style.label_field in layer.columns else style.model_copy(update={"label_field": None})
    aliases = {name: alias for name, alias in layer.entry.aliases.items() if name in layer.columns}
    layer = layer.with_marks(frozenset()).changed(style=style, aliases=aliases)
    return replace(layer, problem=layer.problem and f"The source of {layer.name} cannot be read.")


def _with_stated_area(layer: MapLayer, snapshot: Snapshot, privacy: Privacy) -> MapLayer:
    """Answers name the area that a layer was fetched for, which may be centred on a private position."""
    source = layer.entry.source
    if not (source.remote and source.remote.area):
        return layer
    area = privacy.stated_view(replace(snapshot, view=source.remote.area, pin=None)) or source.remote.area
    return layer.changed(source=source.model_copy(update={"remote": source.remote.model_copy(update={"area": area})}))
