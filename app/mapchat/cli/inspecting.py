"""The commands info and render."""

import re
import time
from pathlib import Path

import click

from mapchat.cli.options import (
    crs_option,
    json_option,
    map_options,
    print_json,
    print_notice,
    print_text,
    sources_argument,
)
from mapchat.geo.text import counted
from mapchat.geo.view import View
from mapchat.workspace.scripting import MAX_IMAGE_SIDE, Pose, describe_layers, open_workspace


@click.command()
@sources_argument(required=True)
@crs_option
@json_option
def info(sources: tuple[Path | str, ...], crs: str | None, as_json: bool) -> None:
    """Describe each layer, with whatever was guessed or repaired."""
    layers = describe_layers(open_workspace(sources, crs))
    if as_json:
        print_json({"layers": layers})
        return
    for layer in layers:
        content = f"{counted(layer['count'], 'feature')}, {layer['geometryType']}, {layer['crs']}"
        if layer["geometryType"] is None:
            content = f"{counted(layer['count'], 'row')}, a table with no positions"
        lines = [
            f"{layer['name']}: {content}",
            f"  bounds: {','.join(f'{edge:.6f}' for edge in layer['bounds'] or ()) or 'none'}",
            "  fields: " + (", ".join(f"{field['name']} ({field['type']})" for field in layer["fields"]) or "none"),
            *([f"  from: {layer['address']}, fetched {layer['fetched'] or 'never'}"] if "address" in layer else []),
            *(f"  warning: {warning}" for warning in layer["warnings"]),
        ]
        print_text("\n".join(lines))


def _size(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,5})[x×](\d{1,5})", text.lower())
    if not match or not all(0 < int(side) <= MAX_IMAGE_SIDE for side in match.groups()):
        raise click.BadParameter(f"{text!r} is not WIDTHxHEIGHT with sides from 1 to {MAX_IMAGE_SIDE}.")
    return int(match[1]), int(match[2])


@click.command()
@sources_argument(required=True)
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path, dir_okay=False), help="The PNG file to write."
)
@click.option("--size", default="1600x1000", show_default=True, callback=_size, help="In pixels.")
@click.option("--no-backdrop", is_flag=True, help="Leave out the backdrop.")
@click.option("--no-labels", is_flag=True, help="Leave out labels.")
@click.option("--legend", is_flag=True, help="Add the legend, the scale bar, the north arrow and credits.")
@click.option("--title", default="", help="Add this title, and all that --legend adds.")
@map_options
@json_option
def render(
    sources: tuple[Path | str, ...],
    output: Path,
    size: tuple[int, int],
    no_backdrop: bool,
    no_labels: bool,
    legend: bool,
    title: str,
    bbox: View | None,
    select: dict[str, list[int]],
    hide: tuple[str, ...],
    crs: str | None,
    as_json: bool,
) -> None:
    """Draw the view with the window's renderer."""
    from mapchat.workspace.rendering import render_png

    started = time.perf_counter()
    project = open_workspace(sources, crs, print_notice, stacked=True, view=bbox).project
    snapshot = Pose(bbox=list(bbox) if bbox else None, select=select, hide=list(hide)).applied_to(project.snapshot)
    loaded, drawn = render_png(
        snapshot, output, size, backdrop=not no_backdrop, labels=not no_labels, legend=legend, title=title
    )
    if as_json:
        print_json({"loadMs": round((loaded - started) * 1000, 1), "frameMs": round((drawn - loaded) * 1000, 1)})
