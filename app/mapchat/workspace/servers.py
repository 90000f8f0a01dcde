"""Which servers may be contacted, and fetching a project's layers from them again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mapchat.errors import SourceError
from mapchat.formats.source import Remote
from mapchat.memory.approvals import Approvals
from mapchat.project.map_layer import LayerEntry, MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.services.addresses import server_of


def is_approved(approvals: Approvals, address: str) -> bool:
    """Raises SourceError for an address that is not valid."""
    return approvals.covers(_approval(address))


def approve(approvals: Approvals, sources: Sequence[Path | str]) -> None:
    """The servers of the addresses among them, for later runs too."""
    for source in sources:
        with suppress(SourceError):
            if isinstance(source, str) and not is_approved(approvals, source):
                approvals.give(_approval(source))


def _approval(address: str) -> str:
    return f"\0server {server_of(address)}"


def by_copy(layers: Sequence[MapLayer]) -> list[tuple[Remote, list[LayerEntry]]]:
    """The layers that are from servers, in groups that share a copy."""
    groups: dict[str, tuple[Remote, list[LayerEntry]]] = {}
    for layer in layers:
        if remote := layer.entry.source.remote:
            groups.setdefault(remote.identity, (remote, []))[1].append(layer.entry)
    return list(groups.values())


def refreshed(remote: Remote, entries: Sequence[LayerEntry]) -> list[MapLayer]:
    """Layers that share a copy, as their server has them now. Raises MapChatError, and then the copy is as it was."""
    from mapchat.services.fetching import refresh

    pairs = zip(entries, refresh(remote, [entry.source for entry in entries]), strict=True)
    return [MapLayer.read_or_keep(entry.model_copy(update={"source": source})) for entry, source in pairs]


def with_missing_copies(snapshot: Snapshot, approvals: Approvals) -> Snapshot:
    """Fetch the layers that have no copy here, from approved servers alone. One that fails says why."""
    for remote, entries in by_copy([layer for layer in snapshot.layers if layer.lacks_copy]):
        try:
            if not is_approved(approvals, remote.address):
                raise SourceError(
                    f"{entries[0].name} comes from {server_of(remote.address)}, which is not contacted until you "
                    "approve it. Open the project in the window, or give the layer's address to a command once."
                )
            layers = refreshed(remote, entries)
        except SourceError as error:
            layers = [replace(snapshot.layer(entry.id), problem=str(error)) for entry in entries]
        for layer in layers:
            snapshot = snapshot.with_layer(layer)
    return snapshot
