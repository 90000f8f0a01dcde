"""The commands ask, batch and context."""

import sys
from pathlib import Path

import click

from mapchat.cli.options import (
    crs_option,
    json_option,
    map_options,
    print_json,
    print_notice,
    print_text,
    session_option,
    sources_argument,
)
from mapchat.errors import MapChatError
from mapchat.geo.view import View
from mapchat.workspace import scripting
from mapchat.workspace.events import Answered
from mapchat.workspace.scripting import Inquiry
from mapchat.workspace.workspace import Workspace


def _open(sources: tuple[Path, ...], crs: str | None) -> Workspace:
    workspace = scripting.open_for_questions(sources, crs, print_notice)
    if workspace.settings.debug_context:
        workspace.events.subscribe(Answered, lambda answered: print_text(answered.reply.debug_text(), err=True))
    return workspace


@click.command()
@click.argument("question")
@sources_argument(required=False)
@map_options
@session_option
@json_option
def ask(
    question: str,
    sources: tuple[Path, ...],
    bbox: View | None,
    select: dict[str, list[int]],
    hide: tuple[str, ...],
    crs: str | None,
    session: str | None,
    as_json: bool,
) -> None:
    """Answer one question. With no source, about the sample map."""
    inquiry = Inquiry(
        question=question, bbox=list(bbox) if bbox else None, session=session, select=select, hide=list(hide)
    )
    answer = scripting.answer(_open(sources, crs), inquiry)
    if as_json:
        print_json(answer.model_dump(mode="json"))
    if answer.status == "error":
        raise MapChatError(answer.text)
    if not as_json:
        doubts = [f"  Unverified: {doubt}" for doubt in answer.unverified]
        offers = [f"  Try: {choice.question}" for choice in answer.choices]
        print_text("\n".join([answer.text, *doubts, *offers]))


@click.command()
@sources_argument(required=True)
@crs_option
def batch(sources: tuple[Path, ...], crs: str | None) -> None:
    """Answer one JSON question a line from standard input."""
    workspace = _open(sources, crs)
    for line in filter(bytes.strip, sys.stdin.buffer):
        print_json(scripting.answer_json(workspace, line).model_dump(mode="json"), indent=None)


@click.command()
@sources_argument(required=True)
@click.option("--question", default="", help="Rows that it names are listed first.")
@map_options
@session_option
def context(
    sources: tuple[Path, ...],
    question: str,
    bbox: View | None,
    select: dict[str, list[int]],
    hide: tuple[str, ...],
    crs: str | None,
    session: str | None,
) -> None:
    """Print the Request that a question would carry. Sends and stores nothing."""
    workspace = scripting.open_for_questions(sources, crs, print_notice, prune=False)
    inquiry = Inquiry(
        question=question, bbox=list(bbox) if bbox else None, session=session, select=select, hide=list(hide)
    )
    print_json(scripting.request(workspace, inquiry).model_dump(mode="json"))
