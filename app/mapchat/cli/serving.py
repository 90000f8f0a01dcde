"""The command mcp."""

from pathlib import Path

import click

from mapchat.cli.options import bbox_option, crs_option, print_notice, sources_argument
from mapchat.errors import MapChatError
from mapchat.geo.view import View
from mapchat.storage import storing_nothing
from mapchat.workspace.scripting import failure


@click.command()
@sources_argument(required=True)
@bbox_option
@crs_option
def mcp(sources: tuple[Path | str, ...], bbox: View | None, crs: str | None) -> None:
    """Serve the map to another assistant over MCP, on standard input and output."""
    with storing_nothing():  # not even the log of an unexpected error
        try:
            from mapchat.mcp.server import serve  # the SDK takes a second to load, which --help must not
            from mapchat.workspace.public_map import PublicMap

            served = PublicMap(sources, crs, bbox)
            for problem in served.problems:
                print_notice(problem)
            serve(served)
        except Exception as error:
            raise MapChatError(failure(error).text) from error
