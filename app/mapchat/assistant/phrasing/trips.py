"""What an answer says of trips along streets."""

from collections.abc import Iterator

from mapchat.engine.caveats import Caveats
from mapchat.geo.shapes import Kind
from mapchat.geo.text import counted
from mapchat.plan import nodes as n
from mapchat.plan.parsing import parse
from mapchat.plan.travel import trip_words
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot


def on_trips(caveats: Caveats) -> Iterator[str]:
    trips = caveats.trips.values()
    if unreachable := max((trip.unreachable for trip in trips), default=0):
        yield f"{counted(unreachable, 'feature')} cannot be reached: far from any street, or cut off from the rest."
    if stranded := max((trip.stranded for trip in trips), default=0):
        yield f"At the other end, {counted(stranded, 'feature')} cannot be reached: far from any street."
    yield from dict.fromkeys(f"Measured along {trip.streets}." for trip in trips)
    yield from dict.fromkeys(trip.assumptions for trip in trips)
    if caveats.service_areas:
        yield "The area is drawn around the streets reached, so its edge between them is an estimate."
    for name in dict.fromkeys(trip.streets for trip in trips if trip.looks_unsplit):
        yield f"The lines of {name} cross without meeting, so trips may be too long or not be found."


def on_service_areas(plan: n.Pipeline, snapshot: Snapshot) -> Iterator[str]:
    """Warns that being in a service area, whether the plan draws it or a layer holds it, is not the trip itself."""
    tables = [node for node in n.walk(plan) if isinstance(node, n.Pipeline) and node is not plan]
    limits = [limit for table in tables for limit in _trip_limits(table)]
    if tables:  # with no other table, nothing is tested against the area
        layers = {layer.id: layer for table in (plan, *tables) for layer in table.source.schema.layers}
        limits += [limit for layer in layers.values() for limit in _drawn_for(layer, snapshot)]
    for limit in limits[:1]:
        yield (
            "This goes by the area as it is drawn, so places near its edge may be on the wrong side. "
            f"To measure each one's own trip, ask which are within {trip_words(limit)}."
        )


def _drawn_for(layer: MapLayer, snapshot: Snapshot) -> Iterator[n.Quantity]:
    """The trips whose service areas the layer's polygons were made from."""
    if layer.entry.recipe and layer.shapes.kind == Kind.POLYGON:
        lineage = snapshot.lineage_of(layer)
        for each in snapshot.layers:
            if each.id in lineage and (recipe := each.entry.recipe) and recipe.plan:
                yield from _trip_limits(parse(recipe.plan).main)


def _trip_limits(table: n.Pipeline) -> Iterator[n.Quantity]:
    for step in table.steps:
        if isinstance(step, n.Buffer) and isinstance(step.distance, n.Quantity) and step.distance.by:
            yield step.distance
