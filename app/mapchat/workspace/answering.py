"""The way into the assistant. It is imported on first use, so that the window shows without waiting for it."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from mapchat.assistant.question import Question
from mapchat.errors import InputError
from mapchat.formats.export import check_suffix, export_features
from mapchat.memory.sessions import SessionStore
from mapchat.project.snapshot import Snapshot

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply


def reply_to(question: Question, store: SessionStore, on_text: Callable[[str], None] = lambda text: None) -> "Reply":
    """Answer the question and store its turn. `on_text` gets a model's reply so far."""
    from mapchat.assistant.conversation import ask

    return ask(question, store, on_text)


def check_export_path(path: Path, snapshot: Snapshot) -> None:
    """Raises InputError for a name that no format has, or that is an open layer's file."""
    check_suffix(path)
    if any(path.resolve() == layer.entry.source.path.resolve() for layer in snapshot.layers):
        raise InputError(
            f"{path.name} is the source of an open layer, and MapChat never writes to those. Choose another name."
        )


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


def warm_up() -> None:
    """Does now what the first answer would otherwise wait for. It takes about half a second."""
    import_module("mapchat.assistant.conversation")
    import_module("mapchat.engine.running").warm_up()
