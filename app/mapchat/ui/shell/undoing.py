"""Edit › Undo and Redo: they ask before anything stops being private, and the basemap follows them."""

from urllib.parse import urlsplit

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from mapchat.geo.text import and_list
from mapchat.ui import prompts
from mapchat.ui.map.basemap import Basemap
from mapchat.workspace.history import Direction
from mapchat.workspace.workspace import Workspace


class Undoing(QObject):
    done = Signal(str)

    def __init__(self, window: QWidget, workspace: Workspace, basemap: Basemap) -> None:
        super().__init__(window)
        self._window, self._workspace, self._basemap = window, workspace, basemap
        self._turned_on: set[str] = set()  # the basemaps that the user has let this window fetch
        basemap.changed.connect(self._note_basemap)

    def undo(self) -> None:
        self._travel("undo")

    def redo(self) -> None:
        self._travel("redo")

    def _travel(self, direction: Direction) -> None:
        workspace = self._workspace
        name = workspace.history.name(direction)
        if name is None or not self._is_confirmed(direction, name):
            return
        before = workspace.project.preferences
        (workspace.undo if direction == "undo" else workspace.redo)()
        now = workspace.project.preferences
        if (now.basemap, now.basemap_credit) != (before.basemap, before.basemap_credit):
            template = now.basemap if now.basemap in self._turned_on else ""
            self._basemap.show(template, template and (now.basemap_credit or urlsplit(template).netloc))
        self.done.emit(f"{direction.capitalize()}ne: {name}.")

    def _is_confirmed(self, direction: Direction, name: str) -> bool:
        """False too if another change was made while the question was open."""
        history, verb = self._workspace.history, direction.capitalize()
        if not (exposed := history.exposed_by(direction)):
            return True
        text = f"{verb} “{name}”? Then {and_list(exposed)} will not be private, and can be sent to a language model."
        return bool(prompts.choose(self._window, verb, text, verb)) and history.name(direction) == name

    def _note_basemap(self) -> None:
        self._turned_on.add(self._basemap.template)
