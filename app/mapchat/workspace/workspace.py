"""A window's project and its conversation, and what each lifecycle event does to them."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mapchat.assistant.question import Question, checked_question
from mapchat.conversation.turn import Turn
from mapchat.errors import NewerFormatError, StorageError
from mapchat.memory.holds import SessionHold
from mapchat.memory.sessions import Clock, Session, utc_now
from mapchat.memory.stores import Stores
from mapchat.project.file import Position, open_project, open_sample, save_project, write_project
from mapchat.project.project import Project
from mapchat.settings import Settings
from mapchat.storage import Document, read_document, write_document
from mapchat.workspace.events import Events, Notice

_RECENT_PROJECTS = 8


class WindowState(Document):
    """What was open at the last quit."""

    FORMAT = "state"

    project: Path | None = None  # None for the untitled project in the data dir
    position: Position = Position()
    recent: tuple[Path, ...] = ()
    layout: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)


class Workspace:
    """Used from the GUI thread only. Reading a project is left to the caller, so that it can be done on a worker."""

    def __init__(self, settings: Settings, clock: Clock = utc_now, project: Project | None = None) -> None:
        self.stores = Stores(settings, clock)
        self.store = self.stores.sessions
        self.events = Events()
        self.project = self.stores.open_project = project or Project()
        self.on_project_change: Callable[[], None] = lambda: None
        self.on_conversation_change: Callable[[], None] = lambda: None
        self.session_id = _new_id()
        self._has_session = False
        self._hold = SessionHold()
        self._notices: list[str] = []
        self._state_file = settings.folders.data / "state.json"
        self._untitled_file = settings.folders.data / "untitled.mapchat"
        self._state_is_ours = True

    @property
    def settings(self) -> Settings:
        return self.store.settings

    @property
    def has_unseen_instructions(self) -> bool:
        """Whether the project has instructions for the model that the user has yet to approve."""
        instructions = self.project.preferences.instructions
        return self.settings.provider != "builtin" and not self.stores.approvals.covers(instructions)

    def report_notices(self) -> None:
        self.events.publish(*map(Notice, self.take_notices()))

    def take_notices(self) -> list[str]:
        notices, self._notices = [*self.store.take_notices(), *self._notices], []
        return notices

    def turns(self) -> tuple[Turn, ...]:
        """What the store holds now. If the session has expired or was cleared from elsewhere, a new one begins."""
        try:
            session = self.store.load(self.session_id)
        except StorageError as error:
            self._notices.append(str(error))
            session = None
        if session is None and self._has_session:
            if self.store.has_expired(self.session_id):
                self._notices.append(self.store.expiry_notice)
            self._begin_anew()
        return session.turns if session else ()

    def question(self, text: str) -> Question:
        text = checked_question(text)
        self.turns()
        if not self._has_session:
            self._hold.take(self.store.path(self.session_id))
        session = self.store.begin(self.session_id, self.project.key, project_saved=self.project.path is not None)
        self._has_session = True
        return Question.in_project(text, self.project, self.stores, session)

    def read_last_project(self) -> Project:
        """What was open at the last quit, or the sample on the first start. Safe on a worker."""
        if self.state.project:
            project = open_project(self.state.project)
            project.snapshot = (
                self.state.position.applied_to(project.snapshot) if self.state.position.view else project.snapshot
            )
            return project
        if not self._untitled_file.exists():
            return open_sample()
        project = open_project(self._untitled_file)
        project.path = project.file_stamp = None
        project.modified = any(layer.entry.credit == "" for layer in project.snapshot.layers)
        return project

    def start_with(self, project: Project) -> None:
        """Show a project, and take up its conversation unless another window has it."""
        self.project.on_change = lambda: None
        self.project = self.stores.open_project = project
        project.on_change = lambda: self.on_project_change()
        self._begin_anew()
        for session in self.stores.prune():
            if session.project == project.key and not session.named and self._hold.take(self.store.path(session.id)):
                self.session_id, self._has_session = session.id, True
                break
        self._note_recent()
        self.on_project_change()
        self.on_conversation_change()

    def switch_to(self, project: Project) -> None:
        """New Project, Close Project and Open: the conversation ends with the project."""
        self._end_conversation()
        self.start_with(project)
        self.remember()

    def new_conversation(self) -> None:
        self._end_conversation()
        self.on_conversation_change()

    def clear_memory(self) -> None:
        """Leaves nothing on this project, but for a conversation that another window is holding."""
        self._delete_session()
        self.store.delete_damaged()
        try:
            for session in self.store.sessions():
                if session.project == self.project.key and (
                    session.named or self._hold.take(self.store.path(session.id))
                ):
                    self.store.delete(session.id)
            self._hold.release()
            self.stores.notes.clear(self.project.key)
        except StorageError as error:
            self._notices.append(str(error))
        self.on_conversation_change()

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Under a new path, the conversation moves to the new project."""
        key = self.project.key
        save_project(self.project, path, overwrite=overwrite)
        if self.project.key != key:
            self.store.move(self.session_id, self.project.key)
        self._note_recent()
        self.remember()
        self.on_project_change()

    def mark_private(self, layer_id: str, marks: frozenset[str]) -> None:
        """The notes on disk forget what used those fields."""
        self.project.mark_private(layer_id, marks)
        self.stores.notes.forget_private(self.project.key, self.project.privacy)

    def prune(self) -> None:
        """Expire idle sessions, this window's included."""
        self.stores.prune()
        self.on_conversation_change()

    def remember(self, layout: dict[str, str] | None = None) -> bool:
        """Note what is open, for the next start, and say whether that worked. An untitled project is saved too."""
        project = self.project
        changes = {
            "project": project.path,
            "position": Position.of(project.snapshot),
            "layout": layout or self.state.layout,
        }
        self.state = self.state.model_copy(update=changes)
        try:
            if project.path is None:
                write_project(project, self._untitled_file, project.id, shared=False)
            if self._state_is_ours:
                write_document(self._state_file, self.state)
        except StorageError as error:
            self._notices.append(f"What is open could not be noted for the next start. {error}")
            return False
        return True

    def close(self) -> None:
        self._hold.release()
        self.on_project_change = self.on_conversation_change = lambda: None

    def _end_conversation(self) -> None:
        if ended := self._delete_session():
            self.stores.keep_note(ended)

    def _delete_session(self) -> Session | None:
        ended = None
        with suppress(StorageError):  # a file from a later release is left as it is
            ended = self.store.delete(self.session_id)
        self._begin_anew()
        return ended

    def _begin_anew(self) -> None:
        self._hold.release()
        self.session_id, self._has_session = _new_id(), False

    def _note_recent(self) -> None:
        if self.project.path:
            recent = tuple(dict.fromkeys([self.project.path, *self.state.recent]))[:_RECENT_PROJECTS]
            self.state = self.state.model_copy(update={"recent": recent})

    @cached_property
    def state(self) -> WindowState:
        try:
            return read_document(self._state_file, WindowState) or WindowState()
        except StorageError as error:
            self._state_is_ours = not isinstance(error, NewerFormatError)
            self._notices.append(str(error))
            return WindowState()


def _new_id() -> str:
    return uuid.uuid4().hex
