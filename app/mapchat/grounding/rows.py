"""Chooses which features in view are listed, the same way every time."""

import math
import re
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo.arrays import NO_ROWS, Floats, Ints, smallest
from mapchat.geo.column import as_mask
from mapchat.geo.text import fold
from mapchat.geo.view import View
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

_LONGEST_NAME_WORDS = 8
_MOST_WORDS = 200
_MOST_FETCHED = 2000


def choose_rows(snapshot: Snapshot, layers: list[MapLayer], question: str, most: int) -> list[tuple[MapLayer, int]]:
    """The selection first, then rows that the question names, then the nearest to the centre.

    Within each of those, layers take turns.
    """
    phrases = _phrases(question)
    tiers: list[list[list[tuple[MapLayer, int]]]] = [[], [], []]
    for layer in layers:
        held, selected, keys = layer, np.sort(snapshot.selection.rows(layer.id)), None
        if layer.data.on_server:
            keys = _candidates(layer, snapshot.view, selected[:_MOST_FETCHED], phrases, most)
            held, selected = replace(layer, data=layer.data.take(keys)), np.flatnonzero(np.isin(keys, selected))
        rows = held.shapes.in_view(snapshot.view)
        found = (selected[np.isin(selected, rows)] if len(selected) else NO_ROWS, _named(held, rows, phrases), rows)
        for tier, candidates in zip(tiers, found, strict=True):
            nearest = _nearest(held, candidates, snapshot.view.center, most)
            tier.append([(layer, int(row)) for row in (nearest if keys is None else keys[nearest])])
    ordered = (entry for tier in tiers for turn in zip_longest(*tier) for entry in turn if entry)
    return list(dict.fromkeys(ordered))[:most]


def _candidates(layer: MapLayer, view: View, selected: Ints, phrases: list[str], most: int) -> Ints:
    """The keys of a server's rows from which to choose, in order."""
    from mapchat.services.postgis.layer import ServerLayer

    data = layer.data
    assert isinstance(data, ServerLayer)
    named = data.known_by_name(phrases)[:_MOST_FETCHED]
    return np.unique(np.concatenate([selected, named, data.rows_at(view, 4 * most)]))


def _phrases(question: str) -> list[str]:
    words = re.findall(r"[\w'&.-]*\w", fold(question))[:_MOST_WORDS]
    return [" ".join(words[n : n + size]) for n in range(len(words)) for size in range(1, _LONGEST_NAME_WORDS + 1)]


def _named(layer: MapLayer, rows: Ints, phrases: list[str]) -> Ints:
    column = layer.data.label_column
    if column is None or column.type != "text" or not phrases or not len(rows):
        return NO_ROWS
    # Hashing a million names would cost more than the rest of the turn; few phrases begin like any of them.
    phrases = [phrase for phrase in phrases if phrase[:3] in column.beginnings]
    if not phrases:
        return NO_ROWS
    named = as_mask(pc.is_in(column.folded, pa.array(phrases, column.folded.type)))
    return rows[column.per_row(named)[rows]] if named.any() else NO_ROWS


def _nearest(layer: MapLayer, rows: Ints, center: tuple[float, float], most: int) -> Ints:
    shapes, (x, y) = layer.shapes, center
    if len(rows) > 100 * most:  # what lies in a small box around the centre is nearer than all else
        for half in (0.004, 0.016, 0.064, 0.25):
            wide = half / max(math.cos(math.radians(y)), 0.01)
            near = np.flatnonzero(shapes.bounds_touch((x - wide, y - half, x + wide, y + half)))
            near = near[rows[np.searchsorted(rows, near).clip(max=len(rows) - 1)] == near]
            if abs(x) + wide < 180 and np.count_nonzero(_offsets(layer, near, center) <= half) >= most:
                rows = near
                break
    return rows[smallest(_offsets(layer, rows, center), most)]


def _offsets(layer: MapLayer, rows: Ints, center: tuple[float, float]) -> Floats:
    """The distance from the centre to each row's bounds, in degrees of latitude."""
    shapes, (x, y) = layer.shapes, center
    west, east = shapes.west[rows], shapes.east[rows]
    across = np.maximum(np.abs(((west + east) / 2 - x + 180) % 360 - 180) - (east - west) / 2, 0)
    up = np.maximum(np.maximum(shapes.south[rows] - y, y - shapes.north[rows]), 0)
    return np.asarray(np.hypot(across * math.cos(math.radians(y)), up))
