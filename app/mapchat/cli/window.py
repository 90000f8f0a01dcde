"""The command that opens the window."""

import sys
from pathlib import Path

import click

from mapchat.cli.options import bbox_option, crs_option, sources_argument
from mapchat.geo.view import View


@click.command("mapchat")
@sources_argument(required=False)
@bbox_option
@crs_option
def window(sources: tuple[Path | str, ...], bbox: View | None, crs: str | None) -> None:
    """Open the window on data files, addresses or one project; with none, on what was open last."""
    from mapchat.ui.shell.application import run

    sys.exit(run(sources, view=bbox, crs=crs))
