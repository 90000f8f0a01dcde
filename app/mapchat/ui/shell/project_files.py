"""New, Open, Save, Save As and Close Project, asking before unsaved changes are lost."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from mapchat.errors import MapChatError, StorageError
from mapchat.project.file import SUFFIX, ChangedOnDiskError, open_project, open_sample
from mapchat.project.project import Project
from mapchat.render.renderer import warm_up
from mapchat.ui import prompts
from mapchat.ui.workers import Worker
from mapchat.workspace.workspace import Workspace


class ProjectFiles(QObject):
    started = Signal(str)
    opened = Signal()
    saved = Signal(str)

    def __init__(self, window: QWidget, workspace: Workspace, worker: Worker) -> None:
        super().__init__(window)
        self._window, self._workspace, self._worker = window, workspace, worker

    def resume(self, path: Path | None) -> None:
        """Opens the given project at start, or else what was open last. No conversation ends."""
        read = partial(open_project, path) if path else self._workspace.last_open.read_project
        self._load(read, self._workspace.start_with, self._start_empty)

    def _start_empty(self, error: MapChatError) -> None:
        self._workspace.start_with(Project())
        prompts.tell(self._window, str(error), "Cannot Open Project")

    def new(self) -> None:
        """New Project and Close Project alike leave an empty map."""
        if self.settle():
            self._worker.cancel()
            self._workspace.switch_to(Project())

    def choose_and_open(self) -> None:
        for path in prompts.files_to_open(self._window, "Open Project", f"MapChat projects (*{SUFFIX})")[:1]:
            self.open(path)

    def open(self, path: Path) -> None:
        if self.settle():
            self._load(partial(open_project, path), self._workspace.switch_to, self._refuse)

    def open_sample(self) -> None:
        if self.settle():
            self._load(open_sample, self._workspace.switch_to, self._refuse)

    def _refuse(self, error: MapChatError) -> None:
        prompts.tell(self._window, str(error), "Cannot Open Project")

    def _load(
        self, read: Callable[[], Project], show: Callable[[Project], None], on_error: Callable[[MapChatError], None]
    ) -> None:
        def work() -> Project:
            project = read()
            warm_up(project.snapshot)
            return project

        def done(project: Project) -> None:
            show(project)
            self.opened.emit()

        self._worker.cancel()
        self.started.emit("Opening the project")
        self._worker.submit(work, done, on_error)

    def settle(self) -> bool:
        """Offer to save unsaved changes. False if the user would rather not go on."""
        project = self._workspace.project
        if not project.modified or not (project.path or project.snapshot.layers):
            return True
        choice = prompts.choose(
            self._window, "Unsaved Changes", f"Save the changes to {project.title}?", "Save", "Don't Save"
        )
        return self.save() if choice == "Save" else choice is not None

    def save(self) -> bool:
        path = self._workspace.project.path
        return self._save(path) if path else self.save_as()

    def save_as(self) -> bool:
        project = self._workspace.project
        path = prompts.file_to_save(
            self._window,
            "Save Project As",
            project.path or project.folder / f"Untitled{SUFFIX}",
            {SUFFIX: "MapChat project"},
        )
        return bool(path and self._save(path, overwrite=True))

    def _save(self, path: Path, *, overwrite: bool = False) -> bool:
        try:
            self._workspace.save(path, overwrite=overwrite)
        except ChangedOnDiskError as error:
            choice = prompts.choose(
                self._window, "Project Changed on Disk", f"{error} Keep both, or replace it?", "Save As…", "Replace"
            )
            return self._save(path, overwrite=True) if choice == "Replace" else bool(choice and self.save_as())
        except StorageError as error:
            prompts.tell(self._window, f"{error} The project is still open; try Save As.", "Cannot Save")
            return False
        self.saved.emit(f"Saved {path}.")
        return True
