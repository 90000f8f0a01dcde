"""Options that several commands share."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic_core import PydanticSerializationError

from mapchat.geo.view import View
from mapchat.services.addresses import path_or_address

# Not pydantic's BaseModel, which loads only half of pydantic: the rest then fails under Qt's import hook.
from mapchat.storage import Value

Command = TypeVar("Command", bound=Callable[..., Any])
# Some readers of lines also split at these.
_OTHER_LINE_BREAKS = "\x85\u2028\u2029"


def _view(_context: click.Context, _option: click.Parameter, text: str | None) -> View | None:
    if text is None:
        return None
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != 4:
        raise click.BadParameter(f"{text!r} is not four numbers. Give the box as W,S,E,N in degrees.")
    return View.checked(numbers)


def _crs(_context: click.Context, _option: click.Parameter, code: str | None) -> str | None:
    if code is not None:
        from mapchat.formats.crs import parse_crs

        parse_crs(code)
    return code


def _selection(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[int]]:
    selection: dict[str, list[int]] = {}
    for text in texts:
        layer, _, rows = text.rpartition(":")
        try:
            selection.setdefault(layer, []).extend(int(row) for row in rows.split(","))
        except ValueError:
            layer = ""
        if not layer:
            raise click.BadParameter(f"{text!r} is not LAYER:ROW,ROW, as in hospitals:3,17.")
    return selection


bbox_option = click.option(
    "--bbox", metavar="W,S,E,N", callback=_view, help="The view, in degrees. W > E crosses the antimeridian."
)
crs_option = click.option(
    "--crs", metavar="CODE", callback=_crs, help="For sources that declare none, such as EPSG:2276."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
session_option = click.option("--session", metavar="NAME", help="The conversation to use.")


def _sources(_context: click.Context, _argument: click.Parameter, texts: tuple[str, ...]) -> tuple[Path | str, ...]:
    return tuple(map(path_or_address, texts))


def sources_argument(*, required: bool) -> Callable[[Command], Command]:
    return click.argument("sources", nargs=-1, required=required, callback=_sources)


def map_options(command: Command) -> Command:
    select = click.option(
        "--select", multiple=True, metavar="LAYER:ROW,ROW", callback=_selection, help="Select these rows."
    )
    hide = click.option("--hide", multiple=True, metavar="LAYER", help="Hide this layer.")
    return bbox_option(select(hide(crs_option(command))))


def print_json(value: object, *, indent: int | None = 2) -> None:
    """`value` may be a Value, whose own encoder is many times faster than the standard one."""
    text = ""
    if isinstance(value, Value) and indent:
        with suppress(PydanticSerializationError):  # half of a surrogate pair
            text = value.model_dump_json(indent=indent)
    if not text:
        plain = value.model_dump(mode="json") if isinstance(value, Value) else value
        text = json.dumps(plain, ensure_ascii=False, indent=indent)
    for character in _OTHER_LINE_BREAKS:
        text = text.replace(character, f"\\u{ord(character):04x}")
    click.echo(text)


def print_text(text: str, *, err: bool = False) -> None:
    """Prints the text without control characters, by which a file's values could drive the terminal."""
    click.echo(
        "".join(character if character.isprintable() or character in "\n\t" else " " for character in text), err=err
    )


def print_notice(text: str) -> None:
    print_text(f"mapchat: {text}", err=True)
