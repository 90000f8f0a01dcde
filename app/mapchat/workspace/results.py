"""Keeps the layers that are results of plans up to date with their sources."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from mapchat.conversation.standalone import standalone, standalone_plan
from mapchat.conversation.turn import Turn
from mapchat.errors import InputError, MapChatError
from mapchat.geo.column import Column
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Shapes
from mapchat.plan.parsing import parse
from mapchat.project.map_layer import LayerEntry, MapLayer
from mapchat.project.project import Project
from mapchat.project.recipe import Recipe, frozen_text
from mapchat.project.snapshot import Snapshot
from mapchat.project.style import restyled
from mapchat.workspace.commands import Command
from mapchat.workspace.events import Events, Notice
from mapchat.workspace.jobs import JobQueue

DRAWN_AREA = "drawn area"


@dataclass(frozen=True)
class TakeResult(Command[None]):
    """A layer's plan has run again. It follows from another change, and is not one of its own to undo."""

    fresh: MapLayer

    def apply(self, project: Project) -> None:
        _take(project, self.fresh)


def _take(project: Project, fresh: MapLayer) -> None:
    """Classes are drawn up again if the figures have changed."""
    old = project.snapshot.find(fresh.id)
    project.replace_data(fresh)
    if old and old.entry.recipe and fresh.entry.recipe and old.entry.recipe.outcome != fresh.entry.recipe.outcome:
        style = old.entry.style
        with suppress(InputError):
            if style.classes and style.field in fresh.columns:
                project.preview_style(fresh.id, restyled(style, fresh.columns[style.field]))


@dataclass(frozen=True)
class ReplaceResult(Command[None]):
    """Gives a layer another plan or its frozen rows, and keeps its name and style."""

    fresh: MapLayer

    def apply(self, project: Project) -> None:
        _take(project, self.fresh)
        project.modified = True


@dataclass(frozen=True)
class SetDrawnArea(Command[MapLayer]):
    """Makes a polygon in degrees the layer that "this area" means. It replaces the last, unless that was renamed."""

    polygon: object

    def apply(self, project: Project) -> MapLayer:
        data = Layer(Shapes.of([self.polygon]), {"name": Column.of("name", pa.array([DRAWN_AREA.capitalize()]))})
        if (last := project.snapshot.drawn_area) and last.name == DRAWN_AREA:
            project.remove_layer(last.id)
        return project.add_layer(MapLayer.read(LayerEntry.of_recipe(DRAWN_AREA, Recipe(frozen=frozen_text(data)))))


class Results:
    """Runs one layer at a time, so that a layer made from another follows it."""

    def __init__(self, current: Callable[[], Snapshot], do: Callable[[Command[None]], None], events: Events) -> None:
        self._current, self._do, self._events = current, do, events
        self.running = JobQueue("results", self._tell_of)

    def refresh(self) -> None:
        snapshot = self._current()
        if not self.running.busy and (layer := _next_to_run(snapshot)):
            self.running.submit(
                partial(_run_again, layer, snapshot), partial(self._take, layer), partial(self._fail, layer, snapshot)
            )

    def _take(self, old: MapLayer, fresh: MapLayer) -> None:
        now = self._current().find(old.id)
        if now is None or now.entry.recipe is not old.entry.recipe:
            self.refresh()
            return
        before, after = (layer.entry.recipe and layer.entry.recipe.outcome for layer in (old, fresh))
        if fresh.problem and fresh.problem != old.problem:
            self._events.publish(Notice(fresh.problem))
        elif before and after and (change := before.change_to(after)):
            self._events.publish(Notice(f"{now.name} was worked out again: {change}."))
        self._do(TakeResult(fresh))

    def _fail(self, layer: MapLayer, snapshot: Snapshot, error: MapChatError) -> None:
        self._take(layer, MapLayer(layer.entry, problem=str(error), inputs=snapshot.inputs_of(layer)))

    def _tell_of(self, error: MapChatError) -> None:
        self._events.publish(Notice(str(error)))


def _next_to_run(snapshot: Snapshot) -> MapLayer | None:
    stale = [layer for layer in snapshot.layers if layer.is_live and layer.inputs != snapshot.inputs_of(layer)]
    ready = (layer for layer in stale if not any(each in stale for each in snapshot.sources_of(layer).values()))
    return next(ready, None)


def _run_again(layer: MapLayer, snapshot: Snapshot) -> MapLayer:
    from mapchat.assistant.result_layers import run_again

    return run_again(layer, snapshot)


def answer_layer(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot) -> MapLayer:
    """The turn's plan as a layer, with its computed columns. It runs the plan, so call it on a worker."""
    from mapchat.assistant.result_layers import layer_of_plan

    subject = " and ".join(part.layer_name for part in turn.result or ()) or "table"
    plan = parse(standalone_plan(turn, turns, snapshot))
    return layer_of_plan(plan, f"{subject} from answer {turn.number}", snapshot, turn.question)


def plan_layer(text: str, name: str, snapshot: Snapshot, turns: Sequence[Turn] = ()) -> MapLayer:
    """A layer from a plan's text, for the present view. Call it on a worker. Raises QueryError."""
    from mapchat.assistant.result_layers import layer_of_plan

    return layer_of_plan(standalone(parse(text), snapshot.view, turns, snapshot), name, snapshot)


def with_plan(layer: MapLayer, text: str, snapshot: Snapshot) -> MapLayer:
    """The layer with another plan, for `ReplaceResult`. Call it on a worker. Raises QueryError."""
    others = replace(
        snapshot, layers=tuple(each for each in snapshot.layers if layer.id not in snapshot.lineage_of(each))
    )
    fresh = plan_layer(text, layer.name, others)
    return replace(fresh, entry=layer.entry.model_copy(update={"recipe": fresh.entry.recipe}))


def frozen(layer: MapLayer) -> MapLayer:
    """The result layer with its rows fixed as they are now, for `ReplaceResult`. Call it on a worker."""
    if not (layer.entry.recipe and layer.is_live) or layer.problem:
        raise InputError(f"{layer.name} has no result to freeze.")
    return layer.changed(recipe=layer.entry.recipe.model_copy(update={"frozen": frozen_text(layer.data)}))
