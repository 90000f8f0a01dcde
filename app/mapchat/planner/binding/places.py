"""Reads a name as where to look: a polygon, or else an attribute with that value."""

import numpy as np
import pyarrow.compute as pc

from mapchat.geo.text import fold
from mapchat.plan.v1 import Condition, Spatial
from mapchat.planner.binding import attributes
from mapchat.planner.binding.names import named
from mapchat.planner.binding.predicates import Tests, negated
from mapchat.planner.items import Item, first, places_in
from mapchat.planner.plans import missing
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer


def place_tests(item: Item, layer: MapLayer | None, scene: Scene, *, negate: bool) -> Tests:
    places, is_value = places_in(item), bool(layer and item.links("value", layer))
    # If another layer has a polygon X, "neighbourhoods in X" cannot mean a neighbourhood of that name.
    foreign = [link for link in places if link.layer is not layer]
    if foreign or (places and not is_value):
        place = named(item.retagged(name=foreign or places), scene)
        return Tests([(Spatial(relation="inside", to=0, negate=negate), place)])
    if layer and is_value:
        return negated(attributes.value_conditions(attributes.value_link(item, layer, scene)), negate)
    if layer and (street := _in_address(item, layer, scene)):
        return Tests([street.model_copy(update={"negate": negate})])
    subject = layer.name if layer else "those features"
    choices = [scene.reworded(item, f"within {d} of {item.text}", f"within {d}") for d in ("50 m", "500 m")]
    raise missing(
        f"No polygon is called “{item.text}”, and no field of {subject} has that value.",
        choices if "name" in item else [],
    )


def listed_places(items: list[Item], layer: MapLayer | None, scene: Scene, *, negate: bool) -> Tests | None:
    """ "in X or Y". None unless they are all bare names and values."""
    words = [item for item in items if not _only_joins(item)]
    listed = first(items, "and", "or") or all(item.pause for item in words[1:])
    if not (words and listed and all(_could_be_a_place(item, layer) for item in words)):
        return None
    tests = [test for item in words for test in place_tests(item, layer, scene, negate=negate).tests]
    return Tests(tests, either=not negate)


def _only_joins(item: Item) -> bool:
    return item.any_of("and", "or") or (item.any_of("thing", "field") and not item.any_of("name", "value"))


def _could_be_a_place(item: Item, layer: MapLayer | None) -> bool:
    if places_in(item):
        return True
    if "layer" in item:
        return False
    if "value" in item:
        return bool(item.links("value", layer)) and (layer is not None or "name" in item)
    return "name" in item


def _in_address(item: Item, layer: MapLayer, scene: Scene) -> Condition | None:
    for link in scene.vocabulary(layer).as_field(("address",)):
        column = link.column
        if column.type == "text" and np.any(pc.match_substring(column.folded, fold(item.text))):
            return Condition(field=link.field, op="contains", value=item.text)
    return None
