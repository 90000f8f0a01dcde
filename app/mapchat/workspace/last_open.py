"""What was open at the last quit, and the recent projects."""

from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from pathlib import Path

from mapchat.errors import NewerFormatError, StorageError
from mapchat.project.file import Position, open_project, open_sample, write_project
from mapchat.project.project import Project
from mapchat.storage import Document, read_document, write_document

_RECENT_PROJECTS = 8


class WindowState(Document):
    FORMAT = "state"

    project: Path | None = None  # None for the untitled project in the data dir
    position: Position = Position()
    recent: tuple[Path, ...] = ()
    layout: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)


class LastOpen:
    """What was open last. Its files have no lock, and are read on first use, so a script never touches them."""

    def __init__(self, data_dir: Path, notify: Callable[[str], None]) -> None:
        self._state_file, self._untitled_file = data_dir / "state.json", data_dir / "untitled.mapchat"
        self._notify = notify
        self._state_is_ours = True

    @cached_property
    def state(self) -> WindowState:
        try:
            return read_document(self._state_file, WindowState) or WindowState()
        except StorageError as error:
            self._state_is_ours = not isinstance(error, NewerFormatError)
            self._notify(str(error))
            return WindowState()

    def read_project(self) -> Project:
        """What was open at the last quit, or the sample on the first start. Safe on a worker."""
        state = self.state
        if state.project:
            project = open_project(state.project)
            project.snapshot = state.position.applied_to(project.snapshot) if state.position.view else project.snapshot
            return project
        if not self._untitled_file.exists():
            return open_sample()
        project = open_project(self._untitled_file)
        project.path = project.file_stamp = None
        project.modified = any(layer.entry.credit == "" for layer in project.snapshot.layers)
        return project

    def note_recent(self, project: Project) -> None:
        if project.path:
            recent = tuple(dict.fromkeys([project.path, *self.state.recent]))[:_RECENT_PROJECTS]
            self.state = self.state.model_copy(update={"recent": recent})

    def note_open(self, project: Project, layout: dict[str, str] | None = None) -> Callable[[], None]:
        """Returns the work of writing it down, for any thread. An untitled project is saved with it."""
        position, layout = Position.of(project.snapshot), layout or self.state.layout
        self.state = self.state.model_copy(update={"project": project.path, "position": position, "layout": layout})
        return partial(self._write, copy(project), self.state)

    def _write(self, project: Project, state: WindowState) -> None:
        try:
            if project.path is None:
                write_project(project, self._untitled_file, project.id, shared=False)
            if self._state_is_ours:
                write_document(self._state_file, state)
        except StorageError as error:
            raise StorageError(f"What is open could not be noted for the next start. {error}") from error
