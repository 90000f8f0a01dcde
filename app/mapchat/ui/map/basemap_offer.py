"""Offers the online basemap, the first time that the user's own data lies on a blank backdrop."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton

from mapchat.bundled import RESOURCES
from mapchat.render import backdrop
from mapchat.render.tiles import OPENSTREETMAP
from mapchat.storage import make_private_folder
from mapchat.ui import theme
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.workers import Worker
from mapchat.workspace.events import PreferencesChanged, ProjectSwitched
from mapchat.workspace.workspace import Workspace

_WIDEST_PX = 560
_ABOVE_SCALE_BAR_PX = 40


class BasemapOffer(QFrame):
    """A bar at the foot of the map. `accept` turns the basemap on; nothing is fetched before that."""

    def __init__(self, canvas: MapCanvas, workspace: Workspace, accept: Callable[[], None]) -> None:
        super().__init__(canvas)
        self._canvas, self._workspace, self._is_spent = canvas, workspace, False
        self._worker = Worker(self, "offer")
        self.setObjectName("basemapOffer")
        self.setAccessibleName("Offer of a basemap")
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setStyleSheet(
            "#basemapOffer { background: palette(base); border: 1px solid palette(mid); border-radius: 8px; }"
        )
        host = urlsplit(OPENSTREETMAP[0]).hostname
        self.accept_button, self.decline_button = QPushButton("Show Basemap"), QPushButton("No Thanks")
        row = QHBoxLayout(self)
        row.addWidget(theme.plain_label(f"Show streets under your data? {host} would see which area you view."), 1)
        for button in (self.accept_button, self.decline_button):
            button.clicked.connect(self.hide)
            row.addWidget(button)
        self.accept_button.clicked.connect(accept)
        self.hide()
        canvas.viewport_changed.connect(self._place)
        canvas.frame_shown.connect(self._consider)
        workspace.events.watch(self._withdraw, ProjectSwitched, PreferencesChanged)

    @property
    def _is_bare(self) -> bool:
        picture = self._canvas.picture
        has_own_data = any(
            not layer.entry.source.path.is_relative_to(RESOURCES)
            for layer in picture.snapshot.layers
            if not layer.entry.recipe and not layer.data.is_table
        )
        return (
            has_own_data and not backdrop.strength(picture.viewport) and not self._workspace.project.preferences.basemap
        )

    def _consider(self) -> None:
        if not self._is_spent and self._is_bare:
            self._is_spent = True
            marker = self._workspace.settings.folders.cache / "basemap-offered"
            self._worker.submit(partial(_is_first_offer, marker), self._offer)

    def _offer(self, is_first: bool) -> None:
        if is_first and self._is_bare:
            self.show()
            self._place()

    def _withdraw(self) -> None:
        if not self._is_bare:
            self.hide()

    def _place(self) -> None:
        if self.isHidden():
            return
        width = min(self._canvas.width() - 16, _WIDEST_PX)
        height = self.heightForWidth(width)
        top = self._canvas.height() - height - _ABOVE_SCALE_BAR_PX
        self.setGeometry((self._canvas.width() - width) // 2, top, width, height)


def _is_first_offer(marker: Path) -> bool:
    """Makes the marker file, and returns whether it is new. Where it cannot be written, no offer is made."""
    with suppress(OSError):
        make_private_folder(marker.parent)
        marker.touch(mode=0o600, exist_ok=False)
        return True
    return False
