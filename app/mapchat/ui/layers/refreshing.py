"""Fetches a project's layers from their servers again, once the user has approved each server."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from mapchat.errors import MapChatError, SignInError, SourceError
from mapchat.formats.source import Remote
from mapchat.geo.text import and_list
from mapchat.project.map_layer import LayerEntry, MapLayer
from mapchat.services.addresses import server_of
from mapchat.services.credentials import remember
from mapchat.ui import prompts
from mapchat.ui.layers.server_dialog import SignInDialog
from mapchat.ui.workers import Worker
from mapchat.workspace.commands import ReplaceData
from mapchat.workspace.servers import approve, by_copy, is_approved, refreshed
from mapchat.workspace.workspace import Workspace


class Refresher(QObject):
    started = Signal(str)
    done = Signal(str)
    noticed = Signal(str)
    offered = Signal(str, object)  # a button's label, and what it does

    def __init__(self, window: QWidget, workspace: Workspace, worker: Worker) -> None:
        super().__init__(window)
        self._window, self._workspace, self._worker = window, workspace, worker

    def fetch_missing(self) -> None:
        """For a project that has just opened: fetch what has no copy from approved servers, and offer the rest."""
        waiting: dict[str, list[MapLayer]] = {}
        for layer in self._workspace.snapshot.layers:
            if layer.lacks_copy and (remote := layer.entry.source.remote):
                try:
                    waiting.setdefault(server_of(remote.address), []).append(layer)
                except SourceError as error:
                    self.noticed.emit(f"{layer.name} has no data. {error}")
        for server, layers in waiting.items():
            ids = [layer.id for layer in layers]
            if is_approved(self._workspace.stores.approvals, server):
                self.refresh(ids)
            else:
                names = and_list([layer.name for layer in layers])
                self.noticed.emit(f"This project gets {names} from {server}, which is not contacted until you agree.")
                self.offered.emit(f"Connect to {server}", partial(self._approve_and_refresh, server, ids))

    def refresh(self, layer_ids: Sequence[str], action: object = None) -> None:
        """Fetches the layers, and all that share a copy with one. It is undone with the rest of the `action`."""
        action = action or object()
        for remote, entries in by_copy(self._workspace.snapshot.layers):
            if any(entry.id in layer_ids for entry in entries) and self._may_contact(remote.address):
                self.started.emit(f"Fetching {entries[0].name}")
                self._worker.submit(
                    partial(_prepared, remote, entries),
                    partial(self._take, action),
                    partial(self._fail, remote, entries[0]),
                )

    def _approve_and_refresh(self, server: str, layer_ids: list[str]) -> None:
        approve(self._workspace.stores.approvals, [server])
        self.refresh(layer_ids)

    def _may_contact(self, address: str) -> bool:
        approvals = self._workspace.stores.approvals
        if not is_approved(approvals, address):
            question = f"Connect to {server_of(address)}? The project names this server. You are asked only once."
            if not prompts.choose(self._window, "Connect to a Server", question, "Connect"):
                return False
            approve(approvals, [address])
        return True

    def _take(self, action: object, layers: list[MapLayer]) -> None:
        for layer in layers:
            self._workspace.do(ReplaceData(layer), action)
            if layer.problem:
                self.noticed.emit(f"{layer.name} has no data. {layer.problem}")
        self.done.emit(f"Fetched {layers[0].name}.")

    def _fail(self, remote: Remote, entry: LayerEntry, error: MapChatError) -> None:
        layer = self._workspace.snapshot.find(entry.id)
        has_copy = layer and not (layer.problem or layer.data.on_server)
        kept = f" The map and the answers still use the copy {remote.age}." if has_copy else ""
        if isinstance(error, SignInError):
            self.noticed.emit(f"{entry.name} was not fetched. {error.cause}{kept}")
            self.offered.emit("Sign in…", partial(self._sign_in, remote, entry.id))
        else:
            self.noticed.emit(f"{entry.name} was not fetched. {error}{kept}")
            self.offered.emit(f"Retry {entry.name}", partial(self.refresh, [entry.id]))

    def _sign_in(self, remote: Remote, layer_id: str) -> None:
        dialog = SignInDialog(self._window, remote.address)
        if dialog.run():
            self.refresh([layer_id])
            if dialog.remember.isChecked():
                keep = partial(remember, server_of(remote.address))
                self._worker.submit(keep, lambda _: None, lambda error: self.noticed.emit(str(error)))


def _prepared(remote: Remote, entries: list[LayerEntry]) -> list[MapLayer]:
    layers = refreshed(remote, entries)
    for layer in layers:
        layer.data.prepare()
    return layers
