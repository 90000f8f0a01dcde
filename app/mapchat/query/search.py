"""Finds where to go for a coordinate or a feature's name."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from mapchat.errors import InputError
from mapchat.formats.table_positions import read_pair
from mapchat.geo.text import fold
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot

MOST_MATCHES = 12


class Match(NamedTuple):
    title: str
    features: FeatureSet


def position_in(text: str) -> tuple[float, float] | None:
    """Longitude and latitude, from a text that gives latitude first."""
    latitude, longitude = read_pair(text.strip())
    parts = text.replace(",", " ").split()
    if (
        np.isnan(latitude)
        and len(parts) == 2
        and all(part.lstrip("+-").replace(".", "", 1).isdecimal() for part in parts)
    ):
        latitude, longitude = map(float, parts)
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
        found = []
        for layer in snapshot.visible_layers:
            column = layer.data.label_column
            for code in (
                pc.indices_nonzero(test(column.folded, fold(text)))[:MOST_MATCHES].to_pylist()
                if column is not None
                else ()
            ):
                assert column is not None
                rows = np.flatnonzero(column.codes == code)
                found.append(Match(f"{layer.labels(rows[:1])[0]} ({layer.name})", FeatureSet({layer.id: rows})))
        if found:
            return found[:MOST_MATCHES]
    return []
