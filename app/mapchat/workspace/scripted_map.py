"""A map that a Python script holds: its own conversation, and the commands that its answers give."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from mapchat.assistant.question import Question
from mapchat.conversation.answer import Answer
from mapchat.errors import InputError
from mapchat.formats.source import has_suffix
from mapchat.geo.text import unused_name
from mapchat.geo.view import View
from mapchat.memory.transient import TransientSessions
from mapchat.project.opening import project_among
from mapchat.services.addresses import path_or_address
from mapchat.storage import first_problem, replacing, storing_nothing
from mapchat.workspace import scripting
from mapchat.workspace.answer_commands import ApplyAnswer
from mapchat.workspace.commands import SetView
from mapchat.workspace.exporting import refusal_to_replace, rows_of
from mapchat.workspace.scripting import MAX_IMAGE_SIDE, Inquiry, Pose

if TYPE_CHECKING:
    import pandas as pd

    from mapchat.assistant.reply import Reply

P = TypeVar("P", bound=Pose)
_OWN_SESSION = "\0"  # no name that a script would choose


@dataclass(frozen=True, eq=False)
class Outcome:
    """A question and its reply, which has the whole result."""

    question: Question
    reply: "Reply"

    @property
    def answer(self) -> Answer:
        return scripting.answer_of(self.question, self.reply)

    def frame(self, *, with_shapes: bool) -> "pd.DataFrame":
        """Every row, as an export has it. Features of one layer are indexed by their rows there. Raises InputError."""
        from mapchat.formats.data_frames import frame_of

        reply = self.reply
        if not (parts := rows_of(reply, self.question.snapshot, "result")):
            raise InputError(f"That answer has no features or table. It says: {reply.answer.text}")
        if with_shapes and all(layer.is_table for layer, _ in parts.values()):
            raise InputError("The rows of that answer have no shapes. Use to_dataframe().")
        frame = frame_of(parts, with_shapes=with_shapes)
        features = reply.computed.result.frame.features if reply.computed else None
        if len(parts) == 1 and not reply.layers and (not reply.computed or (features and len(features.layers) == 1)):
            frame = frame.set_axis(features.numbers if features else next(iter(parts.values()))[1])
            frame.index.name = unused_name("row", frame.columns)
        return frame


class ScriptedMap:
    """For one thread at a time. Every method raises MapChatError for a failure.

    Unless `store` is set it adds nothing to the user's folders, and named sessions too are held in memory.
    """

    def __init__(
        self,
        sources: Sequence[object],
        named: Mapping[str, object],
        *,
        crs: str | None,
        bbox: Iterable[float] | None,
        store: bool,
        on_notice: Callable[[str], object],
    ) -> None:
        self._store = store
        places = [_place(source) for source in sources if isinstance(source, str | os.PathLike)]
        others = [("frame", source) for source in sources if not isinstance(source, str | os.PathLike)]
        frames = [*others, *named.items()]
        if frames and (project := project_among(places)):
            raise InputError(f"{project.name} is a project. Give one project file, or other sources, but not both.")
        view = None if bbox is None else View.checked(_numbers(bbox))
        if crs is not None:
            from mapchat.formats.crs import parse_crs

            parse_crs(crs := str(crs))
        layers = [_read(name, frame, crs) for name, frame in frames]
        with self._storing():
            self._workspace = scripting.open_for_questions(
                places, crs, on_notice, prune=store, view=view, in_memory=layers
            )
        if view:
            self._workspace.do(SetView(view))
        self._has_own_order = not (places or frames) or self._workspace.project.path is not None
        self._sessions = TransientSessions(self._workspace.settings)

    @property
    def layers(self) -> list[dict[str, Any]]:
        """Each as `mapchat info --json` prints it."""
        return [
            layer | {"bounds": layer["bounds"] and list(layer["bounds"])}
            for layer in scripting.describe_layers(self._workspace)
        ]

    def ask(self, session: str | None, **line: Any) -> Outcome:
        """`line` has the other keys of a batch line. A map command or a defined term holds for all later calls."""
        is_stored = self._store and session is not None
        inquiry = _validated(Inquiry, line | {"session": _OWN_SESSION if session is None else session})
        with self._storing():
            question, reply = scripting.ask(self._workspace, inquiry, None if is_stored else self._sessions)
            if (actions := reply.answer.actions) or reply.defined:
                self._workspace.do(
                    ApplyAnswer(question.snapshot, reply.features, actions, reply.defined, reply.uses, reply.layers)
                )
        return Outcome(question, reply)

    def draw(
        self, path: Path | None, outcome: Outcome | None, size: Sequence[int], legend: bool, title: str, **pose: Any
    ) -> bytes:
        """The map as a PNG, which is also written to `path`. With an `outcome`, as it was after that. Loads Qt."""
        if len(size) != 2 or not all(isinstance(side, int) and 0 < side <= MAX_IMAGE_SIDE for side in size):
            raise InputError(f"The size {size!r} is not a width and a height from 1 to {MAX_IMAGE_SIDE:,} pixels.")
        snapshot, posed = self._workspace.snapshot, _validated(Pose, pose)
        if path and not has_suffix(path, ".png"):
            raise InputError(f"Cannot draw to {path.name}. End the name in .png.")
        if path and (refusal := refusal_to_replace(path, snapshot)):
            raise InputError(refusal)
        from mapchat.workspace.rendering import picture_after, picture_of, png_of

        picture = picture_after(outcome.question, outcome.reply) if outcome else picture_of(snapshot)
        png = png_of(picture, posed, (size[0], size[1]), stack=not self._has_own_order, legend=legend, title=title)
        if path:
            with replacing(path) as draft:
                draft.write_bytes(png)
        return png

    def _storing(self) -> AbstractContextManager[None]:
        return nullcontext() if self._store else storing_nothing()


def _place(source: str | os.PathLike[str]) -> Path | str:
    return path_or_address(source) if isinstance(source, str) else Path(source)


def _read(name: str, frame: object, crs: str | None) -> scripting.ReadLayer:
    import pandas as pd

    from mapchat.formats.data_frames import read_frame

    if isinstance(frame, pd.Series) and frame.dtype == "geometry":
        frame = frame.to_frame()
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Cannot open a value of the type {type(frame).__name__}. Give paths and addresses one by one, and data "
            'frames by name, as in mapchat.open("roads.gpkg", parks=frame).'
        )
    return name, *read_frame(name, frame, crs)


def _numbers(bbox: Iterable[float]) -> list[float]:
    try:
        return [float(edge) for edge in bbox]
    except (TypeError, ValueError):
        raise InputError(f"The box {bbox!r} is not four numbers. Give it as (W, S, E, N) in degrees.") from None


def _validated(kind: type[P], given: dict[str, Any]) -> P:
    """Takes tuples and arrays where a batch line has lists."""
    if given.get("bbox") is not None:
        given["bbox"] = _numbers(given["bbox"])
    try:
        return kind.model_validate(given, strict=False)
    except ValidationError as error:
        raise InputError(f"A wrong argument, {first_problem(error)}.") from None
