"""The workspace for scripts: open sources, then ask about them. Each call returns when its work is done.

workspace = open_for_questions([Path("hospitals.geojson")])
answer(workspace, Inquiry(question="How many hospitals?", bbox=[-97, 33, -96, 34])).count
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from mapchat.assistant.question import Question, checked_question
from mapchat.conversation.answer import Answer
from mapchat.conversation.request import Request
from mapchat.crash_log import record
from mapchat.errors import InputError, MapChatError
from mapchat.formats.source import Remote, Source
from mapchat.geo.layer import Layer
from mapchat.geo.view import WORLD, View
from mapchat.memory.approvals import Approvals
from mapchat.memory.sessions import SessionStore, named_session_id
from mapchat.project.file import open_sample
from mapchat.project.opening import open_sources, posed
from mapchat.project.snapshot import Snapshot
from mapchat.settings import load_settings
from mapchat.storage import first_problem
from mapchat.workspace.answering import reply_to
from mapchat.workspace.events import Answered, Notice
from mapchat.workspace.exporting import check_export_path, export_reply
from mapchat.workspace.servers import approve, by_copy, with_missing_copies
from mapchat.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply

MAX_SESSION_NAME = 10_000
MAX_IMAGE_SIDE = 16_000
OnNotice = Callable[[str], object]
ReadLayer = tuple[str, Source, Layer]  # by its name


class Pose(BaseModel):
    """A view, a selection and layers to hide, for one call. The project itself is left as it is."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    bbox: list[float] | None = Field(None, description="The view, as west, south, east and north in degrees.")
    select: dict[str, list[int]] | None = Field(None, description="The selection, as row numbers by layer name.")
    hide: list[str] | None = Field(None, description="The names of layers to hide.")

    def applied_to(self, snapshot: Snapshot) -> Snapshot:
        view = None if self.bbox is None else View.checked(self.bbox)
        return posed(snapshot, view, self.select or {}, self.hide or ())


class Inquiry(Pose):
    """One line of a batch, or the options of `ask`. Without a session it has no history, and nothing is stored."""

    question: str | None = Field(None, description="In plain English.")
    plan: str | None = Field(None, description="A plan's text, in the place of a question.")
    session: str | None = Field(None, description="Any name. Questions with the same one are a conversation.")

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if (self.question is None) == (self.plan is None):
            raise ValueError("give either a question or a plan")
        return self


def open_workspace(
    sources: Sequence[Path | str],
    crs: str | None = None,
    on_notice: OnNotice | None = None,
    *,
    stacked: bool = False,
    view: View | None = None,
    in_memory: Sequence[ReadLayer] = (),
) -> Workspace:
    """On data files and addresses, one project file or, with no source, the sample map.

    `stacked` puts points above polygons. A server's layer that is too large to fetch is fetched for the `view`.
    The layers `in_memory` go after those of the sources.
    """
    settings = load_settings()
    approvals = Approvals(settings.folders.data)
    approve(approvals, sources)
    project = open_sources(sources, crs, stacked=stacked, view=view) if sources or in_memory else open_sample()
    if project.add_sources(in_memory, stacked=stacked):
        project.set_view((project.snapshot.extent() or WORLD).padded(share=0.02))
    project.snapshot = with_missing_copies(project.snapshot, approvals)
    workspace = Workspace(settings, project=project)
    if on_notice:
        workspace.events.subscribe(Notice, lambda notice: on_notice(notice.text))
    problems = dict.fromkeys(each.problem for each in workspace.snapshot.layers if each.problem and not each.is_live)
    for remote, entries in by_copy(workspace.snapshot.layers):
        if remote.failure:
            problems[f"{remote.failure} {entries[0].name} is the copy {remote.age}."] = None
    workspace.events.publish(*map(Notice, problems))
    workspace.run_results()
    return workspace


def open_for_questions(
    sources: Sequence[Path | str],
    crs: str | None = None,
    on_notice: OnNotice | None = None,
    *,
    prune: bool = True,
    view: View | None = None,
    in_memory: Sequence[ReadLayer] = (),
) -> Workspace:
    """Also deletes the sessions that have expired, and gives notice of instructions that will not be used."""
    workspace = open_workspace(sources, crs, on_notice, view=view, in_memory=in_memory)
    if workspace.has_unseen_instructions:
        unused = "The project's instructions are not used until you approve them in the window"
        workspace.events.publish(Notice(f"{unused}: {workspace.project.preferences.instructions}"))
    if prune:
        workspace.stores.prune()
        workspace.report_notices()
    return workspace


def ask(workspace: Workspace, inquiry: Inquiry, sessions: SessionStore | None = None) -> tuple[Question, "Reply"]:
    """The question as it was asked, and the reply with its whole result. Raises MapChatError for a failure.

    `sessions` has the inquiry's session, if that is not one of the workspace's stored ones.
    """
    project, stores = workspace.project, workspace.stores
    sessions = sessions or stores.sessions
    try:
        snapshot, session = inquiry.applied_to(project.snapshot), None
        text = (
            checked_question(inquiry.question or "")
            if inquiry.plan is None
            else inquiry.plan.encode(errors="replace").decode()
        )
        if inquiry.session is not None:
            key = project.saved_key
            session = sessions.begin(_session_id(inquiry.session, key), key, project_saved=bool(key), named=True)
        question = Question.in_project(text, project, stores, session, snapshot)
        question = question if inquiry.plan is None else replace(question, is_plan=True)
        reply = reply_to(question, sessions)
        workspace.events.publish(Answered(question, reply))
        return question, reply
    finally:
        workspace.report_notices()


def answer(workspace: Workspace, inquiry: Inquiry, output: Path | None = None) -> Answer:
    """Any failure is an Answer with the status `error`, so that one question cannot end a batch.

    The whole result is written to `output`, unless the question is declined.
    """
    try:
        if output:
            check_export_path(output, workspace.project.snapshot)
        question, reply = ask(workspace, inquiry)
        if output and reply.answer.status == "answered":
            export_reply(reply, question, output)
        return answer_of(question, reply)
    except Exception as error:
        return failure(error)


def answer_of(question: Question, reply: "Reply") -> Answer:
    """With its features, and with the reason if it stands in for a model's."""
    found = reply.full_answer(question.snapshot)
    return found.model_copy(update={"text": f"{found.text}\n{found.fallback_note}"}) if found.model_error else found


def failure(error: Exception) -> Answer:
    """An Answer with the status `error`. An unexpected error is logged."""
    return Answer(status="error", text=str(error) if isinstance(error, MapChatError) else record(error))


def answer_json(workspace: Workspace, line: bytes) -> Answer:
    """For an Inquiry written as JSON, with or without a byte order mark."""
    try:
        inquiry = Inquiry.model_validate_json(line.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        text = f'Bad line: {first_problem(error)}. A line is a JSON object such as {{"question": "..."}}.'
        return Answer(status="error", text=text)
    return answer(workspace, inquiry)


def request(workspace: Workspace, inquiry: Inquiry) -> Request:
    """What the question, which may be empty, would carry. Sends and stores nothing."""
    project, stores, session = workspace.project, workspace.stores, None
    if inquiry.session is not None and stores.sessions.folder.exists():
        session = stores.sessions.load(_session_id(inquiry.session, project.saved_key))
    text = checked_question(inquiry.question) if inquiry.question else ""
    question = Question.in_project(text, project, stores, session, inquiry.applied_to(project.snapshot))
    workspace.report_notices()
    return question.request().model_copy(update={"session_id": inquiry.session})


def describe_layers(workspace: Workspace) -> list[dict[str, Any]]:
    """Each layer as `mapchat info --json` prints it."""
    return [
        {
            "name": layer.name,
            "count": len(layer.data),
            "geometryType": layer.data.geometry_type,
            "crs": layer.data.crs,
            "bounds": layer.shapes.extent,
            "fields": [{"name": column.name, "type": column.type} for column in layer.columns.values()],
            "warnings": layer.remarks,
        }
        | _server_keys(layer.entry.source.remote)
        for layer in workspace.project.snapshot.layers
    ]


def _server_keys(remote: Remote | None) -> dict[str, Any]:
    if remote is None:
        return {}
    fetched = remote.fetched.isoformat(timespec="seconds") if remote.fetched else None
    return {"address": remote.address, "fetched": fetched, "area": remote.area, "onServer": remote.on_server}


def _session_id(name: str, project: str | None) -> str:
    if len(name) > MAX_SESSION_NAME:
        raise InputError(f"A session's name can have at most {MAX_SESSION_NAME:,} characters.")
    return named_session_id(name.encode(errors="backslashreplace").decode(), project)
