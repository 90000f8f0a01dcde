"""Dispatches to a command, or to the window if the first word is none."""

import io
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from mapchat import __version__, alert
from mapchat.errors import MapChatError

# Imported when called for, so that the window does not wait for what only the commands need.
_COMMANDS = {
    "ask": "asking",
    "run": "asking",
    "batch": "asking",
    "mcp": "serving",
    "context": "asking",
    "info": "inspecting",
    "render": "inspecting",
    "memory": "memory",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _COMMANDS.get(cmd_name)
        return getattr(import_module(f"mapchat.cli.{module}"), cmd_name) if module else None


@click.group("mapchat", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def commands() -> None:
    """A desktop GIS that answers questions about what is on the map.

    With no command, `mapchat [SOURCE...]` opens the window. SOURCE is one or more data files or addresses of
    servers' layers, or one .mapchat project.
    """


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    word = arguments[0] if arguments else ""
    # A bare word that is no file is a mistyped command, which the group reports.
    is_command = word in (*_COMMANDS, "-h", "--help", "--version") or (word.isalpha() and not Path(word).exists())
    try:
        if is_command:
            commands.main(arguments, prog_name="mapchat")
        else:
            _open_window(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        message = _message_of(error)
        click.echo(f"mapchat: {message}", err=True)
        if not is_command:
            _show_if_unread(message)
        sys.exit(1)


def _open_window(arguments: list[str]) -> None:
    from mapchat.cli.window import window

    try:
        sys.exit(window.main(arguments, prog_name="mapchat", standalone_mode=False))
    except click.Abort:
        sys.exit(1)
    except click.ClickException as error:
        error.show()
        _show_if_unread(error.format_message())
        sys.exit(error.exit_code)


def _message_of(error: Exception) -> str:
    if isinstance(error, MapChatError):
        return str(error)
    try:
        from mapchat.crash_log import record
    except ImportError:
        return f"A part of MapChat cannot be loaded: {error}. Install MapChat again."
    return record(error)


def _show_if_unread(message: str) -> None:
    """Started from a menu or an icon, the window has no console for its last words."""
    if alert.has_console() or not alert.has_display():
        return
    try:
        from mapchat.ui.shell.qt_application import show_failure
    except ImportError:
        alert.show(message)
    else:
        show_failure(message)
