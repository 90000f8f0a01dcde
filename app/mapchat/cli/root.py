"""Dispatches to a command, or to the window if the first word is none."""

import io
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from mapchat import __version__
from mapchat.cli.options import bbox_option, crs_option
from mapchat.errors import MapChatError
from mapchat.geo.view import View

# Imported when called for, so that the window does not wait for what only the commands need.
_COMMANDS = {
    "ask": "asking",
    "run": "asking",
    "batch": "asking",
    "context": "asking",
    "info": "inspecting",
    "render": "inspecting",
    "memory": "memory",
}


@click.command("mapchat")
@click.argument("sources", nargs=-1, type=click.Path(path_type=Path))
@bbox_option
@crs_option
def window(sources: tuple[Path, ...], bbox: View | None, crs: str | None) -> None:
    """Open the window on data files or one project; with none, on what was open last."""
    from mapchat.ui.shell.application import run

    sys.exit(run(sources, view=bbox, crs=crs))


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

    With no command, `mapchat [SOURCE...]` opens the window. SOURCE is one or more data files, or one .mapchat project.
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
        (commands if is_command else window).main(arguments, prog_name="mapchat")
    except MapChatError as error:
        click.echo(f"mapchat: {error}", err=True)
        sys.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        from mapchat.crash_log import record

        click.echo(f"mapchat: {record(error)}", err=True)
        sys.exit(1)
