"""The online basemap. No tile is fetched until the user turns it on in this window."""

from urllib.parse import urlsplit

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from mapchat.errors import InputError
from mapchat.render.tiles import OPENSTREETMAP, Tile, checked_template, tiles_for
from mapchat.ui.dialog import Dialog
from mapchat.ui.map.basemap_offer import BasemapOffer
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.map.tile_fetcher import TileFetcher
from mapchat.workspace.commands import SetBasemap
from mapchat.workspace.events import ProjectSwitched
from mapchat.workspace.workspace import Workspace

_SETTLE_MS = 120
_PARENTS_TRIED = 4


class Basemap(QObject):
    changed = Signal()
    refused = Signal(str)  # what to tell the user; each text comes once for a basemap

    def __init__(self, canvas: MapCanvas, workspace: Workspace) -> None:
        super().__init__(canvas)
        self._canvas, self._workspace = canvas, workspace
        self._fetcher: TileFetcher | None = None
        self.template = ""
        self._told: set[str] = set()
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._refresh)
        canvas.viewport_changed.connect(self._refresh_soon)
        workspace.events.watch(self.show, ProjectSwitched)
        self.offer = BasemapOffer(canvas, workspace, self.toggle)

    @property
    def waiting_host(self) -> str | None:
        """The server of the project's basemap, if that has yet to be turned on."""
        try:
            return (
                None
                if self.template
                else urlsplit(checked_template(self._workspace.project.preferences.basemap)).netloc
            )
        except InputError:
            return None

    def toggle(self) -> None:
        preferences = self._workspace.project.preferences
        if self.template:
            self.use("", "")
        elif self.waiting_host:
            self.use(preferences.basemap, preferences.basemap_credit)
        else:
            self.use(*OPENSTREETMAP)

    def choose(self) -> None:
        preferences = self._workspace.project.preferences
        dialog = _AddressDialog(self._canvas, preferences.basemap, preferences.basemap_credit)
        if dialog.run():
            self.use(dialog.address.text().strip(), dialog.credit.text().strip())

    def use(self, template: str, credit: str) -> None:
        self._workspace.do(SetBasemap(template, credit))
        self.show(template, credit or urlsplit(template).netloc)

    def show(self, template: str = "", credit: str = "") -> None:
        self.template, self._told = template, set()
        if template and self._fetcher is None:
            self._fetcher = TileFetcher(self, self._workspace.settings.folders.cache / "tiles")
            self._fetcher.changed.connect(self._refresh_soon)
            self._fetcher.refused.connect(self._tell)
        if self._fetcher:
            self._fetcher.forget_failures()
            self._canvas.change(tile_credit=credit)
            self._refresh()
        self.changed.emit()

    def _refresh_soon(self) -> None:
        if self.template and not self._timer.isActive():
            self._timer.start()

    def _refresh(self) -> None:
        if self._fetcher is None:
            return
        in_view = tiles_for(self._canvas.viewport) if self.template else []
        wanted = [tile for tile in dict.fromkeys(self._deepest(tile, self._fetcher) for tile in in_view) if tile]
        if in_view and not wanted:
            self._tell("has no picture tiles for this view. Zoom in, or check the address in View › XYZ Basemap.")
        self._fetcher.want([tile.address(self.template) for tile in wanted])
        found: dict[Tile, QImage] = {}
        for tile in wanted:  # a coarser tile stands in for one that has not come
            for _ in range(min(_PARENTS_TRIED, tile.z) + 1):
                if image := self._fetcher.images.get(tile.address(self.template)):
                    found[tile] = image
                    break
                tile = tile.parent
        self._canvas.change(tiles=tuple(sorted(found.items(), key=lambda entry: entry[0])))

    def _deepest(self, tile: Tile, fetcher: TileFetcher) -> Tile | None:
        """The tile or, where the server does not go so deep, its nearest ancestor that may be there."""
        while fetcher.lacks(tile.address(self.template)):
            if tile.z == 0:
                return None
            tile = tile.parent
        return tile

    def _tell(self, reason: str) -> None:
        if reason not in self._told:
            self._told.add(reason)
            self.refused.emit(f"The basemap's server, {urlsplit(self.template).hostname}, {reason}")


class _AddressDialog(Dialog):
    def __init__(self, parent: QWidget, template: str, credit: str) -> None:
        super().__init__(parent, "XYZ Basemap")
        self.address, self.credit = QLineEdit(template), QLineEdit(credit)
        self.address.setPlaceholderText(OPENSTREETMAP[0])
        form = QFormLayout()
        form.addRow("&Address", self.address)
        form.addRow("A&ttribution", self.credit)
        self.body.addLayout(form)
        self.setMinimumWidth(560)

    def apply(self) -> None:
        checked_template(self.address.text().strip())
