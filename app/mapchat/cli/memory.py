"""The memory command: what is stored, and how to be rid of it."""

import json
from pathlib import Path
from typing import Any

import click
import humanize

from mapchat.cli.options import Command, json_option, print_json, print_text, session_option
from mapchat.conversation.turn import history_of
from mapchat.errors import InputError
from mapchat.geo.text import counted
from mapchat.memory.sessions import Session, named_session_id
from mapchat.memory.stores import Stores
from mapchat.project.file import project_key_of
from mapchat.settings import load_settings
from mapchat.storage import replacing


def _picking(command: Command) -> Command:
    project = click.argument("project", required=False, type=click.Path(path_type=Path, readable=False))
    return project(session_option(json_option(command)))


class _Memory:
    """What the options pick: the sessions of one name, one project's memory or, with neither, all of it."""

    def __init__(self, project: Path | None, session: str | None) -> None:
        self.stores = Stores(load_settings())
        key = project_key_of(project) if project else None
        if session is not None:
            self.stores.sessions.load(named_session_id(session, key))  # refuses a file from a later release by name
        self.sessions = [s for s in self.stores.prune() if session in (None, s.name) and key in (None, s.project)]
        self.projects = [] if session is not None else [key] if key else self.stores.notes.projects()
        self.notes = [(each, note) for each in self.projects for note in self.stores.notes.notes(each)]
        for notice in self.stores.sessions.take_notices():
            print_text(f"mapchat: {notice}", err=True)

    def content(self, *, whole: bool) -> dict[str, Any]:
        notes = [
            {"id": note.id, "project": project, "endedAt": note.ended_at.isoformat(), "summary": note.summary_text}
            | {"facts": [fact.text for fact in note.facts], "topics": [topic.text for topic in note.topics]}
            for project, note in self.notes
        ]
        return {"sessions": [_described(session, whole=whole) for session in self.sessions], "notes": notes}


def _described(session: Session, *, whole: bool) -> dict[str, Any]:
    summary = {
        "sessionId": session.name,
        "project": session.project,
        "updatedAt": session.updated_at.isoformat(),
        "turnCount": len(session.turns),
    }
    return summary | {"history": [message.model_dump() for message in history_of(session.turns)]} if whole else summary


def _heading(session: Session) -> str:
    return (
        f"Session {session.name}: {counted(len(session.turns), 'turn')}, last used "
        f"{humanize.naturaltime(session.updated_at)}"
    )


@click.group()
def memory() -> None:
    """List, show, clear or export sessions and recall notes."""


@memory.command("list")
@_picking
def list_(project: Path | None, session: str | None, as_json: bool) -> None:
    """List what is remembered."""
    found = _Memory(project, session)
    if as_json:
        print_json(found.content(whole=False))
    else:
        print_text(
            "\n".join([*map(_heading, found.sessions), *(f"Note: {note.summary_text}" for _, note in found.notes)])
            or "Nothing is remembered."
        )


@memory.command()
@_picking
def show(project: Path | None, session: str | None, as_json: bool) -> None:
    """Print the questions and answers."""
    found = _Memory(project, session)
    if as_json:
        print_json(found.content(whole=True))
        return
    lines = [
        line
        for each in found.sessions
        for line in (_heading(each), *(f"  {message.role}: {message.content}" for message in history_of(each.turns)))
    ]
    print_text(
        "\n".join([*lines, *(f"Note of {note.as_text()}" for _, note in found.notes)]) or "Nothing is remembered."
    )


@memory.command()
@_picking
@click.option("-o", "--output", type=click.Path(path_type=Path, dir_okay=False), help="Write to this file.")
def export(project: Path | None, session: str | None, as_json: bool, output: Path | None) -> None:
    """Print everything as JSON, with each turn's view, query and answer."""
    found = _Memory(project, session)
    content = found.content(whole=True)
    for entry, each in zip(content["sessions"], found.sessions, strict=True):
        entry["turns"] = [
            turn.model_dump(mode="json", include={"asked_at", "question", "view", "answer"}) for turn in each.turns
        ]
    if output is None:
        print_json(content)
        return
    with replacing(output) as draft:
        draft.touch(0o600)
        draft.write_text(json.dumps(content, ensure_ascii=False, indent=2), encoding="utf-8")


@memory.command()
@_picking
@click.option("--all", "everything", is_flag=True, help="Every session and every note.")
def clear(project: Path | None, session: str | None, as_json: bool, everything: bool) -> None:
    """Delete a session, a project's memory or, with --all, everything."""
    if not everything and project is None and session is None:
        raise click.UsageError("Say what to clear: --session NAME, a project file, or --all.")
    found = _Memory(project, session)
    for each in found.sessions:
        found.stores.sessions.delete(each.id)
    found.stores.sessions.delete_damaged()
    for key in found.projects:
        found.stores.notes.clear(key)
    if problems := found.stores.sessions.take_notices():
        raise InputError(" ".join(problems))
    if as_json:
        print_json({"sessionsDeleted": len(found.sessions), "notesDeleted": len(found.notes)})
    else:
        print_text(f"Deleted {counted(len(found.sessions), 'session')} and {counted(len(found.notes), 'note')}.")
