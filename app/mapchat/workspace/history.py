"""Undo and Redo. A step keeps the project as it was, which is cheap, since layers never change and are shared."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from mapchat.geo.layer import Layer
from mapchat.geo.text import and_list
from mapchat.project.map_layer import MapLayer
from mapchat.project.privacy import Privacy
from mapchat.project.project import Preferences, Project
from mapchat.project.snapshot import Snapshot
from mapchat.project.style import Style
from mapchat.workspace.change_names import name_of_change
from mapchat.workspace.commands import Command, PreviewStyle, SetStyle
from mapchat.workspace.results import TakeResult

MOST_STEPS = 200
MOST_BYTES = 512 * 1024**2  # of rows that only the history still holds
Direction = Literal["undo", "redo"]


@dataclass(frozen=True, eq=False)
class _Content:
    """What a step restores. The view, the selection and the pin are not part of it."""

    layers: tuple[MapLayer, ...]
    preferences: Preferences
    modified: bool

    def is_like(self, other: "_Content") -> bool:
        return (
            self.preferences == other.preferences
            and len(self.layers) == len(other.layers)
            and all(map(_alike, self.layers, other.layers))
        )


@dataclass(frozen=True)
class _Step:
    name: str
    content: _Content  # on its far side: before it for Undo, and after it for Redo
    action: object = None


class History:
    """A project's undo and redo steps. It works from what a command changed, so a command needs no inverse."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._steps: dict[Direction, list[_Step]] = {"undo": [], "redo": []}  # the nearest last
        self._under_preview: dict[str, Style] = {}  # the real styles, by layer id

    def name(self, direction: Direction) -> str | None:
        """The name of the change that would be undone or redone, such as "Hide parks"; None if there is none."""
        steps = self._steps[direction]
        return steps[-1].name if steps else None

    def exposed_by(self, direction: Direction) -> list[str]:
        """What is private now, and would not be after the step: layers' names, or fields in a layer."""
        if not (steps := self._steps[direction]):
            return []
        return list(_exposed(self._project, self._restored(steps[-1].content)))

    @contextmanager
    def recording(self, command: Command[object], action: object) -> Iterator[None]:
        """Around a command. Commands in a row that have one `action`, which is not None, make one step."""
        layers, preferences = self._project.snapshot.layers, self._project.preferences
        before = _Content(layers, preferences, self._project.modified)
        try:
            yield
        finally:
            if isinstance(command, PreviewStyle):
                self._note_preview(Snapshot(layers).find(command.layer), command.style)
            elif not isinstance(command, TakeResult) and not (
                layers is self._project.snapshot.layers and preferences == self._project.preferences
            ):
                self._record(before, command, action)

    def travel(self, direction: Direction) -> None:
        """Undo or redo the nearest step, of which there must be one."""
        project, step = self._project, self._steps[direction].pop()
        self._steps["redo" if direction == "undo" else "undo"].append(_Step(step.name, self._kept(self._content())))
        self._under_preview.clear()
        restored = self._restored(step.content)
        same_rows = [
            layer.id
            for layer in restored.layers
            if (now := project.snapshot.find(layer.id)) and now.data.fingerprint == layer.data.fingerprint
        ]
        selection = project.snapshot.selection
        if not set(selection.layers) <= set(same_rows):
            selection = selection.only(*same_rows)
        if not set(project.highlight.layers) <= set(same_rows):
            project.highlight = project.highlight.only(*same_rows)
        project.snapshot = replace(project.snapshot, layers=restored.layers, selection=selection)
        project.preferences, project.modified = restored.preferences, restored.modified
        self._trim()

    def note_saved(self) -> None:
        """Every other state now differs from the file."""
        for steps in self._steps.values():
            steps[:] = [replace(step, content=replace(step.content, modified=True)) for step in steps]

    def _content(self) -> _Content:
        return _Content(self._project.snapshot.layers, self._project.preferences, self._project.modified)

    def _kept(self, content: _Content) -> _Content:
        """The content to keep for a step: with no style that is only being tried, and no caches for drawing."""
        real = self._under_preview
        layers = (each.changed(style=real[each.id]) if each.id in real else replace(each) for each in content.layers)
        return replace(content, layers=tuple(layers))

    def _note_preview(self, layer: MapLayer | None, tried: Style) -> None:
        if layer and self._under_preview.setdefault(layer.id, layer.entry.style) == tried:
            del self._under_preview[layer.id]

    def _record(self, shown: _Content, command: Command[object], action: object) -> None:
        before, was, now = self._kept(shown), Snapshot(shown.layers), self._project.snapshot
        for layer_id in list(self._under_preview):
            old, new = was.find(layer_id), now.find(layer_id)
            is_set = isinstance(command, SetStyle) and command.layer == layer_id
            if is_set or not (old and new and old.entry.style == new.entry.style):
                del self._under_preview[layer_id]
        after, done = self._kept(self._content()), self._steps["undo"]
        if before.is_like(after):
            self._project.modified = before.modified
            return
        if action is not None and done and done[-1].action is action:
            before = done.pop().content
        name = name_of_change(before.layers, after.layers, before.preferences, after.preferences)
        done.append(_Step(name, before, action))
        self._steps["redo"].clear()
        self._trim()

    def _restored(self, content: _Content) -> _Content:
        """Earlier turns may quote any private layer that was ever here, so the list of those only grows."""
        project, present = self._project, {layer.id for layer in content.layers}
        leaving = (layer for layer in project.privacy.fields if layer not in present)
        listed = content.preferences.removed_private
        more = [each for each in dict.fromkeys((*project.preferences.removed_private, *leaving)) if each not in listed]
        layers = (
            now if (now := project.snapshot.find(layer.id)) and _alike(now, layer) else replace(layer)
            for layer in content.layers
        )
        return _Content(
            tuple(layers),
            content.preferences.model_copy(update={"removed_private": (*listed, *more)}),
            content.modified or not present.issuperset(more),
        )

    def _trim(self) -> None:
        """Forget the farthest steps. The nearest stays whatever its size, since that was in use a moment ago."""
        for steps in self._steps.values():
            del steps[:-MOST_STEPS]
            seen, held = {id(data) for data in _data_in(self._project.snapshot.layers)}, 0
            if not steps or seen.issuperset(map(id, _data_in(steps[-1].content.layers))):
                continue  # no rows have just left the map
            for distance, step in enumerate(reversed(steps)):
                for data in _data_in(step.content.layers):
                    held += 0 if id(data) in seen else _bytes_of(data)
                    seen.add(id(data))
                if distance and held > MOST_BYTES:
                    del steps[:-distance]
                    break


def _alike(one: MapLayer, other: MapLayer) -> bool:
    return one.data is other.data and (one.entry, one.problem, one.inputs) == (other.entry, other.problem, other.inputs)


def _data_in(layers: tuple[MapLayer, ...]) -> Iterator[Layer]:
    return (data for layer in layers for data in (layer.data, *(layer.inputs or ())) if isinstance(data, Layer))


def _bytes_of(data: Layer) -> int:
    """Roughly: each vertex is there as WKB, in degrees and projected, and each row has its bounds and offsets."""
    return int(
        3 * data.shapes.wkb.nbytes + 64 * len(data.shapes) + sum(each.array.nbytes for each in data.columns.values())
    )


def _exposed(project: Project, content: _Content) -> Iterator[str]:
    now, then = project.privacy, Privacy.of(Snapshot(content.layers), content.preferences.removed_private)
    for layer in content.layers:
        if layer.id not in now.fields or then.hides_layer(layer.id):
            continue
        if now.hides_layer(layer.id):
            # One that was removed is hidden whole meanwhile. Coming back with its marks, it is as private as ever.
            if project.snapshot.find(layer.id) or layer.id not in then.fields:
                yield layer.name
            continue
        freed = [name for name in then.allowed.get(layer.id, layer.columns) if name not in now.allowed[layer.id]]
        parts = [
            *sorted(f"“{layer.title(name)}”" for name in freed),
            *["the positions"] * (layer.id in now.positions - then.positions),
        ]
        if parts:
            yield f"{and_list(parts)} in {layer.name}"
