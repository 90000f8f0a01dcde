"""Who may use each row of a street layer, which way and how fast, and the same in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from mapchat.geo.arrays import Floats, Ints, Mask
from mapchat.geo.column import Column
from mapchat.geo.text import and_list, counted, matching
from mapchat.project import street_words
from mapchat.project.street_words import KMH_PER_MPH, Direction, fields_called, of_classes, says
from mapchat.project.streets import StreetSettings, Travel

_HOP_KMH = 20  # of a car between a place and the street
_CLASSES_NAMED = 3


@dataclass(frozen=True, eq=False)
class Rules:
    paces: Floats  # seconds per metre on each row: forward, then backward. Infinite where that way is closed.
    hop_pace: float
    grade_separated: Mask  # bridges, tunnels and motorways, which do not meet the lines that they cross
    access_words: str
    speed_words: str

    @classmethod
    def of(cls, columns: Mapping[str, Column], count: int, settings: StreetSettings, travel: Travel) -> Self:
        classes = columns.get(settings.class_field or "")
        separated = _grade_separated(columns, count, classes)
        walking_pace = _pace(settings.walking_speed)
        walking = f"Walking is at {settings.walking_speed:.3g} km/h"
        if travel == "along":
            return cls(
                np.full((2, count), walking_pace),
                walking_pace,
                separated,
                "Every line is used, both ways.",
                walking + ".",
            )
        barred = settings.closed_to_walkers if travel == "walking" else settings.closed_to_cars
        closed = of_classes(classes, barred) if classes else np.zeros(count, bool)
        avoided = [*barred[:_CLASSES_NAMED], *["the like"] * (len(barred) > _CLASSES_NAMED)]
        by_class, closed = closed, _with_access(closed, columns, travel)
        avoided += ["ways marked as closed"] * bool((closed & ~by_class).any())
        avoiding = f"keeps off {and_list(avoided).replace('_', ' ')}" if avoided else "may use every line"
        if travel == "walking":
            paces = np.tile(np.where(closed, np.inf, walking_pace), (2, 1))
            return cls(paces, walking_pace, separated, f"The walk {avoiding}, in either direction.", walking + ".")
        ways = _directions(columns, count, settings)
        closed |= ways == Direction.CLOSED
        kmh, speed_words = _driving_speeds(columns, settings, ~closed)
        paces = np.where(
            [closed | (ways == Direction.BACKWARD), closed | (ways == Direction.FORWARD)], np.inf, 3.6 / kmh
        )
        oneway = int(np.sum(np.isinf(paces).any(axis=0) & ~closed))
        heeding = f"obeys {counted(oneway, 'one-way line')}" if oneway else "takes every street as two-way"
        if settings.oneway_field:
            heeding += f" (by {settings.oneway_field})"
        elif not oneway:
            heeding += ", since no field says otherwise"
        return cls(paces, _pace(_HOP_KMH), separated, f"The drive {avoiding}, and {heeding}.", speed_words)


def _pace(kmh: float) -> float:
    return 3.6 / kmh


def _with_access(closed: Mask, columns: Mapping[str, Column], travel: Travel) -> Mask:
    """A field for this way of travelling overrides the class. The general one can only close."""
    for column in fields_called(columns, f"{travel}_access"):
        closed = closed | says(column, "barred")
        if column.name.casefold() != "access":
            closed &= ~says(column, "allowed")
    return closed


def _directions(columns: Mapping[str, Column], count: int, settings: StreetSettings) -> Ints:
    column = columns.get(settings.oneway_field or "")
    ways = street_words.directions(column) if column else np.full(count, Direction.UNSAID)
    for junction in fields_called(columns, "junction"):
        ways[says(junction, "roundabout") & (ways == Direction.UNSAID)] = Direction.FORWARD
    return ways


def _driving_speeds(columns: Mapping[str, Column], settings: StreetSettings, usable: Mask) -> tuple[Floats, str]:
    kmh, posted = np.full(len(usable), settings.default_speed, float), np.zeros(len(usable), bool)
    per_unit = KMH_PER_MPH if settings.speed_unit == "mph" else 1
    if classes := columns.get(settings.class_field or ""):
        by_value = [settings.class_speeds.get(value, settings.default_speed) for value in classes.folded.to_pylist()]
        kmh = np.array([*by_value, settings.default_speed], float)[classes.codes]
    sources = []
    if column := columns.get(settings.speed_field or ""):
        numbers, units = street_words.speeds(column)
        posted = np.isfinite(numbers)
        kmh[posted] = (numbers * np.where(np.isnan(units), per_unit, units))[posted]
        sources.append(f"those in {column.name} ({settings.speed_unit})")
    if len(assumed := kmh[usable & ~posted] / per_unit):
        span = " to ".join(dict.fromkeys(f"{each:.0f}" for each in (assumed.min(), assumed.max())))
        elsewhere = f" for the {counted(len(assumed), 'line')} with none" if sources else ""
        sources.append(f"an assumed {span} {settings.speed_unit}{f' by {classes.name}' if classes else ''}{elsewhere}")
    return kmh, f"Speeds are {', and '.join(sources) or 'assumed'}, with no traffic or turn delay."


def _grade_separated(columns: Mapping[str, Column], count: int, classes: Column | None) -> Mask:
    separated = np.zeros(count, bool)
    for column in fields_called(columns, "bridge", "tunnel"):
        separated |= column.present & ~says(column, "at_grade") & ~says(column, "blank")
    for column in fields_called(columns, "level"):
        separated |= column.per_row(matching(column.folded, r"^-?[1-5]$"))
    if classes:
        kinds = street_words.road_kinds(classes)
        separated |= of_classes(classes, [value for value, kind in kinds.items() if kind and kind.grade_separated])
    return separated
