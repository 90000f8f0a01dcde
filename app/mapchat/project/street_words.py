"""Reads the fields of a street layer by the word lists of `resources/streets.toml`."""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.bundled import RESOURCES
from mapchat.geo.arrays import Floats, Ints, Mask
from mapchat.geo.column import Column, as_mask
from mapchat.geo.text import fold

KMH_PER_MPH = 1.609344
_MOST_CLASSES = 250
_SPEED = r"^(?P<number>\d+(?:\.\d+)?) ?(?P<unit>mph|km/?h|kph)?"
_FASTEST = 200  # a higher speed is a code for "unknown"
_MOST_CLOSED = 0.3  # where more rows than this say "N", it means "not one-way" and not "no traffic"


class Direction(IntEnum):
    BOTH = 0
    FORWARD = 1  # as the line was drawn
    BACKWARD = 2
    CLOSED = 3
    UNSAID = 4
    UNKNOWN = 5


@dataclass(frozen=True)
class RoadKind:
    kmh: float
    values: Collection[str]
    codes: Collection[str] = ()
    walkers: bool = True
    cars: bool = True
    grade_separated: bool = False  # it meets other roads only where the data says so


@cache
def words() -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "streets.toml").read_text(encoding="utf-8"))


def fields_called(columns: Mapping[str, Column], *lists: str) -> Iterator[Column]:
    """The fields that have a name in those lists or one made of the same words, the likeliest first."""
    by_key = {_key(name): column for name, column in reversed(list(columns.items()))}
    listed = (by_key[name] for each in lists for name in words()["fields"][each] if name in by_key)
    patterns = [words()["field_patterns"][each] for each in lists if each in words()["field_patterns"]]
    alike = (column for key, column in by_key.items() if any(re.fullmatch(pattern, key) for pattern in patterns))
    return iter(dict.fromkeys([*listed, *alike]))


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


def says(column: Column, kind: str) -> Mask:
    """Which rows have one of the `values` of that kind."""
    return column.per_row(_among(column, words()["values"][kind]))


def _among(column: Column, texts: list[str]) -> Mask:
    return as_mask(pc.is_in(column.folded, pa.array(texts, column.folded.type)))


def directions(column: Column) -> Ints:
    """Each row's `Direction`, by the coding that explains the most rows."""
    readings = []
    for coding in words()["oneway"]:
        reading = np.where(_among(column, words()["values"]["blank"]), Direction.UNSAID, Direction.UNKNOWN)
        for name, texts in coding.items():
            reading[_among(column, texts)] = Direction[name.upper()]
        readings.append(reading)
    best = min(readings, key=lambda reading: int(column.counts[reading == Direction.UNKNOWN].sum()))
    if column.counts[best == Direction.CLOSED].sum() > _MOST_CLOSED * len(column):
        best[best == Direction.CLOSED] = Direction.BOTH
    return np.asarray(np.append(best, Direction.UNSAID)[column.codes])


def speeds(column: Column) -> tuple[Floats, Floats]:
    """Each row's speed as written, and the km/h in one of its unit. Either is NaN if the row does not say."""
    found = [each or {} for each in pc.extract_regex(column.folded, _SPEED).to_pylist()] + [{}]
    numbers = np.array([float(each.get("number", "nan")) for each in found])
    units = np.array([{"": np.nan, "mph": KMH_PER_MPH}.get(each.get("unit", ""), 1) for each in found])
    numbers[(numbers <= 0) | (numbers > _FASTEST)] = np.nan
    return numbers[column.codes], units[column.codes]


def road_kinds(column: Column) -> dict[str, RoadKind | None]:
    """What each folded value of a class field is, the commonest first. None for one that is not recognised."""
    coded = _key(column.name) in words()["fields"]["functional_class"]
    return {value: _road_kind(value, coded) for value in class_counts(column)}


def class_counts(column: Column) -> Counter[str]:
    """The rows that have each of the commonest folded values."""
    commonest, counts = np.argsort(-column.counts, kind="stable")[:_MOST_CLASSES], Counter[str]()
    for value, count in zip(column.folded.take(commonest).to_pylist(), column.counts[commonest].tolist(), strict=True):
        if value:
            counts[value] += count
    return counts


@cache
def _all_kinds() -> list[RoadKind]:
    return [RoadKind(**kind) for kind in words()["classes"]]


def _road_kind(value: str, coded: bool) -> RoadKind | None:
    phrase = " ".join(re.findall(r"[^\W_]+", value.split(";")[0]))
    whole = (kind for kind in _all_kinds() if phrase in kind.values or (coded and phrase.lstrip("0") in kind.codes))
    partly = (kind for kind in _all_kinds() if any(f" {words} " in f" {phrase} " for words in kind.values))
    return next(whole, None) or next(partly, None)


def of_classes(column: Column, values: Collection[str]) -> Mask:
    """Which rows have one of those folded values."""
    return column.per_row(_among(column, list(values)))
