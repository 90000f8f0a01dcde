"""Tells the user, in the chat dock, what needs their attention about the project's files, and what it remembers."""

from functools import partial

from PySide6.QtCore import QObject, Qt

from mapchat.memory.notes import Note
from mapchat.memory.recall import analyses_in
from mapchat.project.map_layer import MapLayer
from mapchat.ui import theme
from mapchat.ui.chat.rich_text import anchor
from mapchat.ui.chat.transcript import Transcript
from mapchat.ui.layers.layer_actions import LayerActions
from mapchat.ui.map.basemap import Basemap
from mapchat.workspace.servers import by_copy
from mapchat.workspace.workspace import Workspace


class ProjectNotices(QObject):
    def __init__(self, transcript: Transcript, workspace: Workspace, layers: LayerActions, basemap: Basemap) -> None:
        super().__init__(transcript)
        self._transcript, self._workspace, self._layers, self._basemap = transcript, workspace, layers, basemap

    def on_added(self, layers: list[MapLayer]) -> None:
        lines = [f"{layer.name}: {' '.join(layer.data.warnings)}" for layer in layers if layer.data.warnings]
        lines += [
            f"{layer.name} stays on its server, which works out the answers."
            for layer in layers
            if layer.data.on_server
        ]
        if lines := lines + [layer.coverage for layer in layers if layer.coverage]:
            self._transcript.add_notice("\n".join(lines))
        for remote, entries in by_copy(layers):
            if remote.failure:
                self._transcript.add_offer(f"Retry {entries[0].name}", partial(self._layers.reload, entries[0].id))

    def on_opened(self) -> None:
        for layer in self._workspace.snapshot.layers:
            if layer.problem and not layer.is_live and not layer.lacks_copy:
                self._transcript.add_notice(f"{layer.name} has no data. {layer.problem}")
                self._offer_to_locate(layer)
        copies = by_copy(
            [layer for layer in self._workspace.snapshot.layers if not (layer.problem or layer.data.on_server)]
        )
        if lines := [f"{entries[0].name} is the copy {remote.age}." for remote, entries in copies]:
            self._transcript.add_notice("\n".join([*lines, "Layer › Refresh from Server gets a new one."]))
        if host := self._basemap.waiting_host:
            self._transcript.add_notice(f"This project's basemap comes from {host}. Opening a project fetches nothing.")
            self._transcript.add_offer("Turn the basemap on", self._turn_basemap_on)
        project = self._workspace.project
        if project.path and self._workspace.settings.recall:
            self._workspace.chat.read_notes(partial(self._offer_analyses, project.key))

    def _offer_analyses(self, key: str, notes: list[Note]) -> None:
        """Offers earlier analyses at the start of a conversation, as links: a button would cut a sentence short."""
        project, chat = self._workspace.project, self._workspace.chat
        analyses = analyses_in(notes, project.privacy)
        if not analyses or project.key != key or chat.turns or chat.is_asking:
            return
        links = "".join(
            f'<p style="margin:6px 0 0">{anchor(str(at), each.text)}</p>' for at, each in enumerate(analyses)
        )
        offer = theme.plain_label(name="recalled")
        offer.setTextFormat(Qt.TextFormat.RichText)
        offer.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        offer.setMinimumWidth(40)  # a long word must not widen the dock
        offer.setText(f"<b>Earlier in this project.</b> Click one to run it on today's data:{links}")
        offer.linkActivated.connect(lambda at: self._transcript.asked.emit(analyses[int(at)].as_question))
        self._transcript.add_passing(offer)

    def on_outdated(self, layer_id: str, exists: bool) -> None:
        layer = self._workspace.snapshot.layer(layer_id)
        what = "has changed" if exists else "is gone"
        self._transcript.add_notice(
            f"{layer.entry.source.path.name} {what}. The map and the answers still use {layer.name} as it was read."
        )
        if exists:
            self._transcript.add_offer(f"Reload {layer.name}", partial(self._layers.reload, layer.id))
        else:
            self._offer_to_locate(layer)

    def _offer_to_locate(self, layer: MapLayer) -> None:
        if layer.entry.source.remote:
            self._transcript.add_offer(f"Refresh {layer.name}", partial(self._layers.reload, layer.id))
        else:
            self._transcript.add_offer(
                f"Locate {layer.entry.source.path.name}…", partial(self._layers.locate, layer.id)
            )

    def _turn_basemap_on(self) -> None:
        if self._basemap.waiting_host:
            self._basemap.toggle()
