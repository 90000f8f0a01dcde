"""How a line layer is read as streets: which fields say what, the speeds, and who may go where."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold, name_words, singular
from mapchat.geo.view import Box, View
from mapchat.project.street_words import Direction, directions, fields_called, of_classes, road_kinds, speeds, words
from mapchat.storage import Value

if TYPE_CHECKING:
    from mapchat.project.map_layer import MapLayer

Travel: TypeAlias = Literal["walking", "driving", "along"]  # "along" is every line, both ways
SpeedUnit: TypeAlias = Literal["km/h", "mph"]
Likeness: TypeAlias = Literal["plainly", "maybe", "never"]
Kmh: TypeAlias = Annotated[float, Field(gt=0, le=500)]

_MOST_ROWS = 0.6  # the share of a field's values that must be understood
_GREAT_BRITAIN: Box = (-6, 49.9, 1.7, 59)


class StreetSettings(Value):
    """Speeds are in km/h, whatever the unit of the speed field. Classes are the class field's folded values."""

    oneway_field: str | None = None
    speed_field: str | None = None
    speed_unit: SpeedUnit = "km/h"  # of the values that name none
    class_field: str | None = None
    class_speeds: dict[str, Kmh] = Field(default_factory=dict)  # where the speed field has no value
    default_speed: Kmh = 40  # where there is no class either
    closed_to_walkers: tuple[str, ...] = ()
    closed_to_cars: tuple[str, ...] = ()
    walking_speed: Kmh = 5
    split_at_crossings: bool = False
    longest_hop_m: Annotated[float, Field(gt=0, le=100_000)] = 500  # a place farther from a street is unreachable


def settings_of(layer: "MapLayer") -> StreetSettings:
    """The analyst's settings, fitted to the fields and classes that the layer has now; else what is recognised."""
    return fitted(layer.entry.streets, layer) if layer.entry.streets else recognised(layer)


def recognised(layer: "MapLayer") -> StreetSettings:
    oneway = next(filter(_holds_directions, fields_called(layer.columns, "oneway")), None)
    speed = next(filter(_holds_speeds, fields_called(layer.columns, "speed")), None)
    classes = _class_field(layer.columns)
    found = StreetSettings(
        oneway_field=oneway.name if oneway else None,
        speed_field=speed.name if speed else None,
        speed_unit=speed_unit(speed, layer) if speed else "km/h",
        class_field=classes.name if classes else None,
    )
    return fitted(found, layer)


def fitted(settings: StreetSettings, layer: "MapLayer") -> StreetSettings:
    """The settings without the fields and classes that the layer lacks, and with defaults for new classes."""
    lost = [
        name for name in ("oneway_field", "speed_field", "class_field") if getattr(settings, name) not in layer.columns
    ]
    column = layer.columns.get(settings.class_field or "")
    class_speeds, no_walkers, no_cars = {}, [], []
    for value, kind in (road_kinds(column) if column else {}).items():
        known = value in settings.class_speeds
        class_speeds[value] = settings.class_speeds.get(value, kind.kmh if kind else settings.default_speed)
        if value in settings.closed_to_walkers or (not known and kind and not kind.walkers):
            no_walkers.append(value)
        if value in settings.closed_to_cars or (not known and kind and not kind.cars):
            no_cars.append(value)
    classes = {"class_speeds": class_speeds, "closed_to_walkers": tuple(no_walkers), "closed_to_cars": tuple(no_cars)}
    return settings.model_copy(update=dict.fromkeys(lost) | classes)


def speed_unit(column: Column, layer: "MapLayer") -> SpeedUnit:
    """A speed field's unit, from its name or else its values: limits of 25 and 35 are posted in miles."""
    name = fold(column.name)
    if any(mark in name for mark in ("mph", "kph", "kmh", "maxspeed")):  # OpenStreetMap writes "mph" in the value
        return "mph" if "mph" in name else "km/h"
    numbers, _ = speeds(column)
    numbers = numbers[numbers > 10]
    if not len(numbers) or np.mean(numbers > 85) > 0.01:
        return "km/h"
    if layer.data.on_server:
        in_britain = bool(layer.shapes.extent and View(*_GREAT_BRITAIN).holds(layer.shapes.extent))
    else:
        in_britain = layer.shapes.bounds_inside(_GREAT_BRITAIN).mean() > _MOST_ROWS
    return "mph" if in_britain or np.mean(numbers % 10 == 5) > 0.2 else "km/h"


def _holds_directions(column: Column) -> bool:
    read = directions(column)
    said = read[read != Direction.UNSAID]
    has_oneway = np.isin(said, (Direction.FORWARD, Direction.BACKWARD)).any()  # "N" alone may be a compass point
    return bool(len(said) and np.mean(said != Direction.UNKNOWN) >= (_MOST_ROWS if has_oneway else 1))


def _holds_speeds(column: Column) -> bool:
    return bool(np.isfinite(speeds(column)[0]).any())


def _class_field(columns: Mapping[str, Column]) -> Column | None:
    """The first whose values are mostly kinds of road; else one that is called a road class, to be filled in."""
    named = [column for column in fields_called(columns, "road_class", "functional_class") if not column.empty]
    return next(filter(_holds_classes, [*named, *fields_called(columns, "any_class")]), next(iter(named), None))


def _holds_classes(column: Column) -> bool:
    understood = of_classes(column, [value for value, kind in road_kinds(column).items() if kind])
    return bool(understood.any() and understood.sum() >= _MOST_ROWS * column.present.sum())


def fields_used(layer: "MapLayer", mode: Travel) -> tuple[str, ...]:
    """Every field that can change a trip."""
    settings = settings_of(layer)
    lists = {"walking": ["walking_access"], "driving": ["driving_access", "junction"], "along": []}[mode]
    chosen = [settings.oneway_field, settings.speed_field] if mode == "driving" else []
    if mode != "along" or settings.split_at_crossings:
        chosen.append(settings.class_field)
    if settings.split_at_crossings:
        lists += ["bridge", "tunnel", "level"]
    return tuple(dict.fromkeys([*filter(None, chosen), *(each.name for each in fields_called(layer.columns, *lists))]))


def street_likeness(layer: "MapLayer") -> Likeness:
    """Whether it is plainly streets, or plainly something else, such as rivers, railways, pipes or no lines at all."""
    if layer.shapes.kind != Kind.LINE:
        return "never"
    named = {form for word in name_words(layer.name) for form in (word, singular(word))}
    if named & set(words()["names"]["other_lines"]):
        return "never"
    if layer.entry.streets:
        return "plainly"
    if layer.entry.recipe:  # a route, or the streets reached, is seldom the network that is meant
        return "maybe"
    if named & set(words()["names"]["streets"]):
        return "plainly"
    found = recognised(layer)
    classes = layer.columns.get(found.class_field or "")
    kinds = {kind.kmh for kind in road_kinds(classes).values() if kind and kind.cars} if classes else set()
    signs = [found.oneway_field, found.speed_field, any(fields_called(layer.columns, "of_streets"))]
    score = sum(map(bool, signs)) + min(len(kinds), 2)
    others = any(column.present.mean() > _MOST_ROWS for column in fields_called(layer.columns, "of_other_lines"))
    if others:
        return "maybe" if len(kinds) > 1 else "never"
    return "plainly" if score > 1 else "maybe"
