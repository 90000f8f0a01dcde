"""Writes an answer to a file, and keeps exports off the open layers' files."""

from pathlib import Path
from typing import TYPE_CHECKING

from mapchat.errors import InputError
from mapchat.formats.export import check_suffix, export_features
from mapchat.project.snapshot import Snapshot

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply


def refusal_to_replace(path: Path, snapshot: Snapshot) -> str | None:
    """Why the file must not be written, if it is an open layer's."""
    if any(path.resolve() == layer.entry.source.path.resolve() for layer in snapshot.layers):
        return f"{path.name} is the source of an open layer, and MapChat never writes to those. Choose another name."
    return None


def check_export_path(path: Path, snapshot: Snapshot) -> None:
    """Raises InputError for a name that no format has, or that is an open layer's file."""
    check_suffix(path)
    if refusal := refusal_to_replace(path, snapshot):
        raise InputError(refusal)


def export_reply(reply: "Reply", snapshot: Snapshot, path: Path) -> None:
    """Writes every row of its result, with the columns that were computed."""
    from mapchat.engine.export import export_result

    if reply.computed:
        export_result(reply.computed.result, path)
    elif reply.features:
        export_features(
            {snapshot.layer(layer).name: (snapshot.layer(layer).data, rows) for layer, rows in reply.features.items()},
            path,
        )
    else:
        raise InputError(f"That answer has no features or table, so {path.name} was not written.")
