"""The memory command: what is stored, and how to be rid of it."""

from pathlib import Path

import click
import humanize

from mapchat.cli.options import Command, json_option, print_json, print_notice, print_text, session_option
from mapchat.conversation.turn import history_of
from mapchat.geo.text import counted
from mapchat.memory.sessions import Session
from mapchat.workspace.remembered import Remembered


def _picking(command: Command) -> Command:
    project = click.argument("project", required=False, type=click.Path(path_type=Path, readable=False))
    return project(session_option(json_option(command)))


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
    found = Remembered(project, session, print_notice)
    if as_json:
        print_json(found.content())
    else:
        print_text(
            "\n".join([*map(_heading, found.sessions), *(f"Note: {note.summary_text}" for _, note in found.notes)])
            or "Nothing is remembered."
        )


@memory.command()
@_picking
def show(project: Path | None, session: str | None, as_json: bool) -> None:
    """Print the questions and answers."""
    found = Remembered(project, session, print_notice)
    if as_json:
        print_json(found.content(history=True))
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
    found = Remembered(project, session, print_notice)
    if output is None:
        print_json(found.content(history=True, turns=True))
    else:
        found.export(output)


@memory.command()
@_picking
@click.option("--all", "everything", is_flag=True, help="Every session and every note.")
def clear(project: Path | None, session: str | None, as_json: bool, everything: bool) -> None:
    """Delete a session, a project's memory or, with --all, everything."""
    if not everything and project is None and session is None:
        raise click.UsageError("Say what to clear: --session NAME, a project file, or --all.")
    found = Remembered(project, session, print_notice)
    found.clear()
    if as_json:
        print_json({"sessionsDeleted": len(found.sessions), "notesDeleted": len(found.notes)})
    else:
        print_text(f"Deleted {counted(len(found.sessions), 'session')} and {counted(len(found.notes), 'note')}.")
