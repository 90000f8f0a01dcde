"""Finds where to go for a coordinate or a feature's name."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.errors import InputError
from mapchat.formats.angles import read_pair
from mapchat.geo.text import fold
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

MOST_MATCHES = 12
_TWO_NUMBERS = re.compile(r"([+-]?\d+\.?\d*)[,\s]+([+-]?\d+\.?\d*)")


class Match(NamedTuple):
    title: str
    features: FeatureSet


def position_in(text: str) -> tuple[float, float] | None:
    """Longitude and latitude, from a text that gives latitude first."""
    plain = _TWO_NUMBERS.fullmatch(text.strip())
    latitude, longitude = map(float, plain.groups()) if plain else read_pair(text.strip())
    if np.isnan(latitude + longitude):
        return None
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise InputError(
            f"Latitude {latitude:g}, longitude {longitude:g} is not a place on Earth. Give the latitude first."
        )
    return longitude, latitude


def features_named(snapshot: Snapshot, text: str) -> list[Match]:
    """Those with exactly that name or, failing any, those whose names contain it."""
    for test in (pc.equal, pc.match_substring):
        if found := [match for layer in snapshot.visible_layers for match in _matches(layer, test, fold(text))]:
            return found[:MOST_MATCHES]
    return []


def _matches(layer: MapLayer, test: Callable[[pa.Array, str], pa.Array], text: str) -> Iterator[Match]:
    if (names := layer.data.label_column) is None or layer.data.is_table:
        return
    for code in pc.indices_nonzero(test(names.folded, text))[:MOST_MATCHES].to_pylist():
        rows = np.flatnonzero(names.codes == code)
        yield Match(f"{layer.labels(rows[:1])[0]} ({layer.name})", FeatureSet({layer.id: rows}))
