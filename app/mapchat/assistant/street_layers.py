"""Carries out the map commands about streets: a service area, and splitting a layer at its crossings."""

from dataclasses import replace

from mapchat.assistant.reply import Reply
from mapchat.assistant.result_layers import layer_of_plan
from mapchat.conversation.answer import ON_THE_MAP, Action, Answer
from mapchat.errors import MissingDataError
from mapchat.geo.shapes import Kind
from mapchat.language.map_commands.reading import MapCommand
from mapchat.plan import nodes as n
from mapchat.plan.printing import plan_text
from mapchat.plan.units import UNITS, number_text
from mapchat.project.map_layer import ALL_FIELDS, MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.project.streets import settings_of


def service_area(command: MapCommand, snapshot: Snapshot, question: str) -> Reply:
    """Two layers: the area, and the streets reached. Raises QueryError."""
    assert command.plan
    *picks, buffer, dissolve, _ = command.plan.steps
    assert isinstance(buffer, n.Buffer)
    assert isinstance(buffer.distance, n.Quantity)
    assert buffer.distance.by
    way = buffer.distance.by.mode.replace("along", "street")
    limit = f"({number_text(buffer.distance.amount)} {UNITS[buffer.distance.unit].symbol})"
    name, plans = command.frame.name, [(*picks, step, dissolve) for step in (buffer, n.Reach(buffer.distance))]
    area, streets = (
        _existing_or_new(n.Plan(replace(command.plan, steps=steps)), title, snapshot, question)
        for steps, title in zip(plans, (name or f"{way} zone {limit}", f"reached streets {limit}"), strict=True)
    )
    if area.shapes.kind == Kind.NONE:
        raise MissingDataError("No street can be reached from there in that time or distance, so no layer was made.")
    color = area.entry.style.color
    area = area.changed(style=area.entry.style.model_copy(update={"fill_opacity": 0.14, "size": 1.4}))
    streets = streets.changed(style=streets.entry.style.model_copy(update={"color": color, "size": 1.6}))
    answer = Answer(
        status="answered",
        text=f"{ON_THE_MAP} the layers “{area.name}” and “{streets.name}”.",
        actions=[Action(type="add_layer", layer=layer.name) for layer in (area, streets)],
    )
    return Reply(answer, uses={each: [ALL_FIELDS] for each in snapshot.lineage_of(area)}, layers=[area, streets])


def _existing_or_new(plan: n.Plan, name: str, snapshot: Snapshot, question: str) -> MapLayer:
    live = (layer for layer in snapshot.layers if layer.is_live and not layer.problem)
    same = (layer for layer in live if layer.entry.recipe and layer.entry.recipe.plan == plan_text(plan))
    return next(same, None) or layer_of_plan(plan, name, snapshot, question)


def split_at_crossings(layer: MapLayer) -> Reply:
    if layer.data.is_table or layer.shapes.kind != Kind.LINE:
        raise MissingDataError(f"{layer.name} has no lines to split.")
    text = f"Trips along {layer.name} can now turn wherever its lines cross, except at marked bridges and tunnels."
    settings = settings_of(layer).model_copy(update={"split_at_crossings": True})
    answer = Answer(status="answered", text=text, actions=[Action(type="split", layer=layer.name)])
    return Reply(answer, uses={layer.id: []}, layers=[layer.changed(streets=settings)])
