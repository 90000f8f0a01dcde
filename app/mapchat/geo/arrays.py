"""Names for the array types in use, and the index arithmetic of ragged arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mapchat.geo.parallel import over_rows

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Geometries: TypeAlias = NDArray[np.object_]

NO_ROWS: Ints = np.empty(0, np.int64)


def offsets_of(sizes: Ints) -> Ints:
    """Where each group starts, then where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """range(start, start + size) for each pair, end to end."""
    offsets = offsets_of(sizes)
    indices: Ints = np.arange(offsets[-1])
    indices += np.repeat(starts - offsets[:-1], sizes)
    return indices


def mask_of(rows: Ints, size: int) -> Mask:
    mask = np.zeros(size, bool)
    over_rows(lambda part: mask.__setitem__(rows[part], True), len(rows))
    return mask


def rows_where(rows: Ints, mask: Mask) -> Ints:
    """The rows that are set in the mask, in their order. The mask's last place stands for all higher rows."""
    return np.concatenate(
        [rows[:0], *over_rows(lambda part: rows[part][mask.take(rows[part], mode="clip")], len(rows))]
    )


def places_among(ordered: Ints, wanted: Ints) -> Ints:
    """The position of each wanted number among the ordered ones, or -1."""
    places = np.searchsorted(ordered, wanted)
    return (
        np.where(ordered.take(places, mode="clip") == wanted, places, -1) if len(ordered) else np.full(len(wanted), -1)
    )


def smallest(keys: Floats, count: int) -> Ints:
    """Positions of the `count` smallest keys, smallest first; equal keys keep their order."""
    if count <= 0:
        return NO_ROWS
    if count >= len(keys):
        return np.argsort(keys, kind="stable")
    kept = np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
    return kept[np.argsort(keys[kept], kind="stable")[:count]]
