"""The commands ask, run, batch and context."""

import sys
from pathlib import Path
from typing import Any

import click

from mapchat.cli.options import (
    Command,
    crs_option,
    json_option,
    map_options,
    print_json,
    print_notice,
    print_text,
    session_option,
    sources_argument,
)
from mapchat.errors import InputError, MapChatError
from mapchat.geo.view import View
from mapchat.plan.limits import MAX_CHARACTERS
from mapchat.workspace import scripting
from mapchat.workspace.answering import warm_up
from mapchat.workspace.events import Answered
from mapchat.workspace.scripting import Inquiry
from mapchat.workspace.workspace import Workspace


def _open(sources: tuple[Path | str, ...], crs: str | None, view: View | None = None) -> Workspace:
    workspace = scripting.open_for_questions(sources, crs, print_notice, view=view)
    if workspace.settings.debug_context:
        workspace.events.subscribe(Answered, lambda answered: print_text(answered.reply.debug_text(), err=True))
    return workspace


def _answer_options(command: Command) -> Command:
    output = click.option(
        "-o",
        "--output",
        type=click.Path(path_type=Path, dir_okay=False),
        help="Write the whole result to this .gpkg, .geojson, .csv or .xlsx file, or a report to this .pdf.",
    )
    return sources_argument(required=False)(map_options(session_option(json_option(output(command)))))


@click.command()
@click.argument("question")
@_answer_options
def ask(question: str, **options: Any) -> None:
    """Answer one question. With no source, about the sample map."""
    _answer({"question": question}, **options)


@click.command()
@click.argument("plan")
@_answer_options
def run(plan: str, **options: Any) -> None:
    """Run a plan, given as text or as @FILE. With no source, on the sample map."""
    _answer({"plan": _plan_in(Path(plan[1:])) if plan.startswith("@") else plan}, **options)


def _plan_in(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"Cannot read the plan {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path.name} is not a plan: it is not UTF-8 text.") from error
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path.name} has more than the {MAX_CHARACTERS:,} characters that a plan may have.")
    return text


def _answer(
    asked: dict[str, Any],
    sources: tuple[Path | str, ...],
    bbox: View | None,
    select: dict[str, list[int]],
    hide: tuple[str, ...],
    crs: str | None,
    session: str | None,
    as_json: bool,
    output: Path | None,
) -> None:
    inquiry = Inquiry(**asked, bbox=list(bbox) if bbox else None, session=session, select=select, hide=list(hide))
    answer = scripting.answer(_open(sources, crs, bbox), inquiry, output)
    if as_json:
        print_json(answer)
    if answer.status == "error":
        raise MapChatError(answer.text)
    if not as_json:
        doubts = [f"  Unverified: {doubt}" for doubt in answer.unverified]
        offers = [f"  Try: {choice.question}" for choice in answer.choices]
        print_text("\n".join([answer.text, *doubts, *offers]))
    if output and answer.status != "answered":
        print_notice(f"There is no result, so {output.name} was not written.")


@click.command()
@sources_argument(required=True)
@crs_option
def batch(sources: tuple[Path | str, ...], crs: str | None) -> None:
    """Answer one JSON question or plan a line from standard input."""
    workspace = _open(sources, crs)
    warm_up()
    for line in filter(bytes.strip, sys.stdin.buffer):
        print_json(scripting.answer_json(workspace, line).model_dump(mode="json"), indent=None)


@click.command()
@sources_argument(required=True)
@click.option("--question", default="", help="Rows that it names are listed first.")
@map_options
@session_option
def context(
    sources: tuple[Path | str, ...],
    question: str,
    bbox: View | None,
    select: dict[str, list[int]],
    hide: tuple[str, ...],
    crs: str | None,
    session: str | None,
) -> None:
    """Print the Request that a question would carry. Sends and stores nothing."""
    workspace = scripting.open_for_questions(sources, crs, print_notice, prune=False, view=bbox)
    inquiry = Inquiry(
        question=question, bbox=list(bbox) if bbox else None, session=session, select=select, hide=list(hide)
    )
    print_json(scripting.request(workspace, inquiry).model_dump(mode="json"))
