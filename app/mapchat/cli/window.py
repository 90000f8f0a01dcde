"""The command that opens the window."""

import sys
from pathlib import Path

import click

from mapchat.cli.options import bbox_option, crs_option
from mapchat.geo.view import View


@click.command("mapchat")
@click.argument("sources", nargs=-1, type=click.Path(path_type=Path))
@bbox_option
@crs_option
def window(sources: tuple[Path, ...], bbox: View | None, crs: str | None) -> None:
    """Open the window on data files or one project; with none, on what was open last."""
    from mapchat.ui.shell.application import run

    sys.exit(run(sources, view=bbox, crs=crs))
