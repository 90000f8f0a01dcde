"""`open`, and the map that it returns."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mapchat.api.answers import Answer
from mapchat.api.notebook import Png, layers_html
from mapchat.errors import InputError
from mapchat.workspace.scripted_map import ScriptedMap

if TYPE_CHECKING:
    import pandas as pd


class Map:
    """Layers to ask about, from `mapchat.open`. Use it from one thread at a time."""

    def __init__(self, scripted: ScriptedMap) -> None:
        self._map = scripted

    @property
    def layers(self) -> list[dict[str, Any]]:
        """Each layer's `name`, `count`, `geometryType`, `crs`, `bounds`, `fields` and `warnings`."""
        return self._map.layers

    def ask(
        self,
        question: str,
        *,
        bbox: Iterable[float] | None = None,
        select: Mapping[str, Iterable[int]] | None = None,
        hide: Iterable[str] | None = None,
        session: str | None = None,
    ) -> Answer:
        """Answer a question, which may follow up earlier ones. Raises MapChatError for a failure, not for a decline.

        For this call alone, `bbox` is the view as (W, S, E, N) in degrees, `select` has rows by layer name, and `hide`
        has layer names. `session` names a conversation other than the map's own.
        """
        return Answer(self._map.ask(session, question=question, bbox=bbox, select=select, hide=hide))

    def run(
        self,
        plan: str,
        *,
        bbox: Iterable[float] | None = None,
        select: Mapping[str, Iterable[int]] | None = None,
        hide: Iterable[str] | None = None,
        session: str | None = None,
    ) -> Answer:
        """Run a plan's text, with the options of `ask`. Raises MapChatError for a plan that is written wrongly."""
        return Answer(self._map.ask(session, plan=plan, bbox=bbox, select=select, hide=hide))

    def render(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        answer: Answer | None = None,
        bbox: Iterable[float] | None = None,
        size: tuple[int, int] = (1600, 1000),
        legend: bool = True,
        title: str = "",
    ) -> bytes:
        """Draw the map, with an `answer` on it if one is given. Returns a PNG, and also writes it to any `path`."""
        if not isinstance(path, str | os.PathLike | None) or not isinstance(answer, Answer | None):
            raise InputError('Give a file\'s name first and an answer by keyword, as in render("map.png", answer=a).')
        file = None if path is None else Path(path).expanduser()
        return Png(self._map.draw(file, None if answer is None else answer._outcome, size, legend, title, bbox=bbox))

    def __repr__(self) -> str:
        return f"<Map of {[layer['name'] for layer in self.layers]}>"

    def _repr_html_(self) -> str:
        return layers_html(self.layers)


def open(
    *sources: "str | os.PathLike[str] | pd.DataFrame",
    crs: str | None = None,
    bbox: Iterable[float] | None = None,
    store: bool = False,
    **frames: "pd.DataFrame",
) -> Map:
    """Open data files, addresses and GeoDataFrames, or one project file; with no source, the sample map.

    A frame is named by its keyword, or else "frame". `crs` is for sources that declare none, and `bbox` is the
    view. With `store`, named sessions, large files and servers' layers are kept on disk as the commands keep them.
    Raises MapChatError if a source cannot be opened.
    """
    return Map(ScriptedMap(sources, frames, crs=crs, bbox=bbox, store=store, on_notice=warnings.warn))
