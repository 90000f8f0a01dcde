"""The commands ask, batch and context."""

import sys
from pathlib import Path

import click
from pydantic import BaseModel, ConfigDict, ValidationError

from mapchat.chat import conversation
from mapchat.chat.conversation import Question, build_request, checked_question
from mapchat.cli.options import (
    crs_option,
    json_option,
    map_options,
    print_json,
    print_text,
    session_option,
    sources_argument,
)
from mapchat.conversation.answer import Answer
from mapchat.crash_log import record
from mapchat.errors import MapChatError
from mapchat.geo.view import View
from mapchat.memory.sessions import SessionStore
from mapchat.project.file import open_sample
from mapchat.project.opening import open_sources, posed
from mapchat.project.project import Project
from mapchat.settings import load_settings
from mapchat.storage import first_problem


class Line(BaseModel):
    """One line of a batch, or the options of `ask`."""

    model_config = ConfigDict(strict=True, extra="forbid")

    question: str
    bbox: list[float] | None = None
    session: str | None = None
    select: dict[str, list[int]] | None = None
    hide: list[str] | None = None


def _open(sources: tuple[Path, ...], crs: str | None) -> tuple[Project, SessionStore]:
    store = SessionStore(load_settings())
    project = open_sources(sources, crs) if sources else open_sample()
    for layer in project.snapshot.layers:
        if layer.problem:
            print_text(f"mapchat: {layer.problem}", err=True)
    return project, store


def _report_notices(store: SessionStore) -> list[str]:
    notices = store.take_notices()
    for notice in notices:
        print_text(f"mapchat: {notice}", err=True)
    return notices


def _answer(line: Line, project: Project, store: SessionStore) -> Answer:
    try:
        snapshot = posed(
            project.snapshot, None if line.bbox is None else View.checked(line.bbox), line.select or {}, line.hide or ()
        )
        text = checked_question(line.question)
        session = None if line.session is None else store.begin(line.session)
        reply = conversation.ask(Question(text, snapshot, session), store)
        if store.settings.debug_context and reply.request:
            click.echo(reply.request.model_dump_json(indent=2), err=True)
        return reply.full_answer(snapshot)
    except MapChatError as error:
        return Answer(status="error", text=str(error))
    except Exception as error:  # one question must not end a batch
        return Answer(status="error", text=record(error))
    finally:
        _report_notices(store)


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
    project, store = _open(sources, crs)
    if store.folder.exists():
        store.sessions()
    line = Line.model_construct(
        question=question, bbox=bbox and list(bbox), session=session, select=select, hide=list(hide)
    )
    answer = _answer(line, project, store)
    if as_json:
        print_json(answer.model_dump(mode="json"))
    if answer.status == "error":
        raise MapChatError(answer.text)
    if not as_json:
        print_text("\n".join([answer.text, *(f"  Try: {choice.question}" for choice in answer.choices)]))


@click.command()
@sources_argument(required=True)
@crs_option
def batch(sources: tuple[Path, ...], crs: str | None) -> None:
    """Answer one JSON question a line from standard input."""
    project, store = _open(sources, crs)
    if store.folder.exists():
        store.sessions()
    for text in sys.stdin.buffer:
        if not text.strip():
            continue
        try:
            answer = _answer(Line.model_validate_json(text.removeprefix(b"\xef\xbb\xbf")), project, store)
        except ValidationError as error:
            answer = Answer(
                status="error",
                text=f'Bad line: {first_problem(error)}. A line is a JSON object such as {{"question": "..."}}.',
            )
        print_json(answer.model_dump(mode="json"), indent=None)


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
    project, store = _open(sources, crs)
    stored = store.load(session) if session is not None and store.folder.exists() else None
    asked = Question(question and checked_question(question), posed(project.snapshot, bbox, select, hide), stored)
    request = build_request(asked, store.settings).model_copy(update={"session_id": session})
    _report_notices(store)
    print_json(request.model_dump(mode="json"))
