"""Finds where to go for a coordinate or a feature's name."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from mapchat.errors import InputError, ServerError
from mapchat.formats.angles import read_pair
from mapchat.geo.column import Column, as_mask
from mapchat.geo.text import fold
from mapchat.progress import checkpoint
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot

MOST_MATCHES = 12
_TWO_NUMBERS = re.compile(r"([+-]?\d+\.?\d*)[,\s]+([+-]?\d+\.?\d*)")


class Match(NamedTuple):
    name: str
    layer_name: str
    features: FeatureSet
    is_exact: bool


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
    """The best of the visible names that have all the text's words, or parts of words. Call it on a worker.

    Names that start with the text come first, then those with a word that does, and the shorter of two alike.
    """
    if not (text := fold(text)):
        return []
    named = [
        (layer, names)
        for layer in snapshot.visible_layers
        if not layer.data.is_table and (names := layer.data.label_column)
    ]
    found = [
        (rank, layer, names, code)
        for layer, names in named
        if not layer.data.is_sampled
        for rank, code in _best_names(names, text)
    ]
    matches = []
    for _, layer, names, code in sorted(found, key=lambda each: each[0])[:MOST_MATCHES]:
        with suppress(ServerError):
            rows, is_exact = layer.data.rows_coded(names, [code]), names.folded[code].as_py() == text
            matches.append(Match(layer.labels(rows[:1])[0], layer.name, FeatureSet({layer.id: rows}), is_exact))
    for layer, names in named if not any(match.is_exact for match in matches) else ():
        with suppress(ServerError):  # a large table is searched by its server, for whole names only
            if layer.data.is_sampled and len(rows := layer.data.look_up(names, (text,))):
                matches.insert(0, Match(layer.labels(rows[:1])[0], layer.name, FeatureSet({layer.id: rows}), True))
    return matches[:MOST_MATCHES]


def _best_names(names: Column, text: str) -> list[tuple[int, int]]:
    """The rank and the code of each."""
    texts, codes, usable = names.folded, np.arange(len(names.folded)), names.usable_texts
    for word in sorted(set(text.split()), key=len, reverse=True):
        checkpoint()
        has_it = as_mask(pc.match_substring(texts, word)) & usable[codes]
        texts, codes = texts.filter(has_it), codes[has_it]
    starts = as_mask(pc.starts_with(texts, text))
    fit = 2 - 2 * starts
    if starts.sum() < MOST_MATCHES:
        fit -= as_mask(pc.match_substring(texts, f" {text}")) & ~starts
    ranks = (fit << 32) + np.asarray(pc.binary_length(texts))
    limit = np.partition(ranks, MOST_MATCHES)[MOST_MATCHES] if len(ranks) > MOST_MATCHES else np.inf
    best = np.concatenate([np.flatnonzero(ranks < limit), np.flatnonzero(ranks == limit)])[:MOST_MATCHES]
    return list(zip(ranks[best].tolist(), codes[best].tolist(), strict=True))
