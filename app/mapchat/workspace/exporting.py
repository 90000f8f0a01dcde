"""Writes an answer to a file, and keeps exports off the open layers' files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mapchat.assistant.question import Question
from mapchat.conversation.standalone import standalone_plan
from mapchat.conversation.turn import Turn
from mapchat.errors import InputError
from mapchat.formats.export import Parts, check_suffix, export_features
from mapchat.formats.source import has_suffix
from mapchat.plan import nodes as n
from mapchat.plan.parsing import parse
from mapchat.project.snapshot import Snapshot

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply
    from mapchat.engine.result import Result


def refusal_to_replace(path: Path, snapshot: Snapshot) -> str | None:
    """Why the file must not be written, if it is an open layer's."""
    if any(path.resolve() == layer.entry.source.path.resolve() for layer in snapshot.layers):
        return f"{path.name} is the source of an open layer, and MapChat never writes to those. Choose another name."
    return None


def check_export_path(path: Path, snapshot: Snapshot) -> None:
    """Raises InputError for a name that no format has, or that is an open layer's file."""
    if not has_suffix(path, ".pdf"):
        check_suffix(path, ".pdf")
    if refusal := refusal_to_replace(path, snapshot):
        raise InputError(refusal)


def export_reply(reply: "Reply", question: Question, path: Path) -> None:
    """Writes every row of its result, with the columns that were computed; or, to a PDF, a report."""
    if has_suffix(path, ".pdf"):
        from mapchat.workspace.reporting import report_reply

        report_reply(reply, question, path)
    elif parts := rows_of(reply, question.snapshot, path.stem):
        export_features(parts, path)
    else:
        raise InputError(f"That answer has no features or table, so {path.name} was not written.")


def rows_of(reply: "Reply", snapshot: Snapshot, name: str) -> Parts:
    """The layers that it made, or its whole result under that name, or its features; else nothing."""
    from mapchat.engine.export import result_layer

    whole = {layer.name: layer.data for layer in reply.layers}
    if reply.computed and not whole:
        whole = {name: result_layer(reply.computed.result)}
    if whole or not reply.features:
        return {title: (data, np.arange(len(data))) for title, data in whole.items()}
    return {
        snapshot.layer(layer).name: (snapshot.layer(layer).data, rows)
        for layer, rows in reply.features.in_full().items()
    }


def export_turn(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot, path: Path) -> None:
    """A stored turn holds only its first rows, so its plan is run again, on the view that it was asked in."""
    from mapchat.engine.export import export_result

    export_result(result_of(turn, turns, snapshot), path)


def result_of(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot) -> "Result":
    """What the turn's plan gives now, on its own view and whatever is hidden. Raises QueryError."""
    from mapchat.assistant.computing import compute

    text = turn.answer.plan or ""
    is_picked = any(isinstance(node, n.Origin) and node.name == "selection" for node in n.walk(parse(text)))
    shown = replace(snapshot, view=turn.view, layers=tuple(layer.changed(visible=True) for layer in snapshot.layers))
    return compute(parse(standalone_plan(turn, turns, snapshot) if is_picked else text), shown, turns).result
