"""The commands ask, batch and context."""

import sys
from pathlib import Path

import click
from pydantic import BaseModel, ConfigDict, ValidationError

from mapchat.assistant import conversation
from mapchat.assistant.question import Question, checked_question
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
from mapchat.errors import InputError, MapChatError
from mapchat.geo.view import View
from mapchat.memory.sessions import named_session_id
from mapchat.memory.stores import Stores
from mapchat.project.file import open_sample
from mapchat.project.opening import open_sources, posed
from mapchat.project.project import Project
from mapchat.settings import load_settings
from mapchat.storage import first_problem

MAX_SESSION_NAME = 10_000


class Line(BaseModel):
    """One line of a batch, or the options of `ask`."""

    model_config = ConfigDict(strict=True, extra="forbid")

    question: str
    bbox: list[float] | None = None
    session: str | None = None
    select: dict[str, list[int]] | None = None
    hide: list[str] | None = None


def _open(sources: tuple[Path, ...], crs: str | None) -> tuple[Project, Stores]:
    stores = Stores(load_settings())
    project = stores.open_project = open_sources(sources, crs) if sources else open_sample()
    for problem in filter(None, (layer.problem for layer in project.snapshot.layers)):
        stores.sessions.notify(problem)
    if stores.settings.provider != "builtin" and not stores.approvals.covers(project.preferences.instructions):
        stores.sessions.notify(
            f"The project's instructions are not used until you approve them in the window: "
            f"{project.preferences.instructions}"
        )
    return project, stores


def _report_notices(stores: Stores) -> None:
    for notice in stores.sessions.take_notices():
        print_text(f"mapchat: {notice}", err=True)


def _answer(line: Line, project: Project, stores: Stores) -> Answer:
    try:
        view = None if line.bbox is None else View.checked(line.bbox)
        snapshot = posed(project.snapshot, view, line.select or {}, line.hide or ())
        text, key, session = checked_question(line.question), project.saved_key, None
        if line.session is not None:
            session = stores.sessions.begin(
                named_session_id(checked_name(line.session), key), key, project_saved=bool(key), named=True
            )
        reply = conversation.ask(Question.in_project(text, project, stores, session, snapshot), stores.sessions)
        if stores.settings.debug_context:
            print_text(reply.debug_text(), err=True)
        return reply.full_answer(snapshot)
    except MapChatError as error:
        return Answer(status="error", text=str(error))
    except Exception as error:  # one question must not end a batch
        return Answer(status="error", text=record(error))
    finally:
        _report_notices(stores)


def checked_name(name: str) -> str:
    if len(name) > MAX_SESSION_NAME:
        raise InputError(f"A session's name can have at most {MAX_SESSION_NAME:,} characters.")
    return name.encode(errors="backslashreplace").decode()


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
    project, stores = _open(sources, crs)
    stores.prune()
    line = Line.model_construct(
        question=question, bbox=bbox and list(bbox), session=session, select=select, hide=list(hide)
    )
    answer = _answer(line, project, stores)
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
    project, stores = _open(sources, crs)
    stores.prune()
    for text in sys.stdin.buffer:
        if not text.strip():
            continue
        try:
            answer = _answer(Line.model_validate_json(text.removeprefix(b"\xef\xbb\xbf")), project, stores)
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
    project, stores = _open(sources, crs)
    stored = None
    if session is not None and stores.sessions.folder.exists():
        stored = stores.sessions.load(named_session_id(checked_name(session), project.saved_key))
    snapshot = posed(project.snapshot, bbox, select, hide)
    asked = Question.in_project(question and checked_question(question), project, stores, stored, snapshot)
    _report_notices(stores)
    print_json(asked.request().model_copy(update={"session_id": session}).model_dump(mode="json"))
