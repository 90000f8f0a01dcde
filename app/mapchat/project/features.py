"""Sets of features, which can span layers."""

import base64
import zlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mapchat.geo.arrays import NO_ROWS, Ints, Mask, mask_of, rows_where

MAX_LISTED = 1000  # features, or rows of a table, in an Answer
_MAX_BITMAP_BYTES = 16 * 1024**2


class FeatureSet:
    """Immutable rows by layer id. Their order is the order in which they are shown."""

    def __init__(self, rows: Mapping[str, Ints] | None = None, turns: Ints | None = None) -> None:
        """If layers alternate, `turns` has the position of each one's layer for the first features."""
        self._rows = {layer: np.asarray(found, np.int64) for layer, found in (rows or {}).items() if len(found)}
        self.turns = turns

    @classmethod
    def in_order(cls, layers: Sequence[str], owners: Ints, rows: Ints) -> "FeatureSet":
        """A set from each feature's position in `layers` and its row, in that order."""
        leaders = owners[np.sort(np.unique(owners, return_index=True)[1])]
        features = cls({layers[owner]: rows[owners == owner] for owner in leaders})
        if np.count_nonzero(np.diff(owners)) >= len(leaders) > 0:
            features.turns = np.argsort(leaders)[np.searchsorted(np.sort(leaders), owners)]
        return features

    def ordered(self) -> tuple[Ints, Ints]:
        """Each feature's position in `layers`, and its row, in the order shown."""
        owners = np.repeat(np.arange(len(self._rows)), [len(rows) for rows in self._rows.values()])
        rows = np.concatenate([NO_ROWS, *self._rows.values()])
        if self.turns is None:
            return owners, rows
        left = np.bincount(owners) - np.bincount(self.turns, minlength=len(self._rows))
        owners = np.concatenate([self.turns, np.repeat(np.arange(len(left)), left)])
        return owners, rows[np.argsort(np.argsort(owners, kind="stable"))]

    @classmethod
    def one(cls, layer: str, row: int) -> "FeatureSet":
        return cls({layer: np.array([row])})

    def __len__(self) -> int:
        return sum(map(len, self._rows.values()))

    def __iter__(self) -> Iterator[tuple[str, int]]:
        layers = self.layers
        return ((layers[owner], int(row)) for owner, row in zip(*self.ordered(), strict=True))

    def __or__(self, other: "FeatureSet") -> "FeatureSet":
        added = {
            layer: np.concatenate([self.rows(layer), _without(rows, self.rows(layer))]) for layer, rows in other.items()
        }
        return FeatureSet(self._rows | added)

    def __sub__(self, other: "FeatureSet") -> "FeatureSet":
        return FeatureSet({layer: _without(rows, other.rows(layer)) for layer, rows in self.items()})

    def __repr__(self) -> str:
        return f"FeatureSet({self._rows})"

    @property
    def layers(self) -> list[str]:
        return list(self._rows)

    def items(self) -> Iterator[tuple[str, Ints]]:
        return iter(self._rows.items())

    def rows(self, layer: str) -> Ints:
        return self._rows.get(layer, NO_ROWS)

    def toggled(self, other: "FeatureSet") -> "FeatureSet":
        """The set with the others added or, if they are all here already, removed."""
        return self | other if len(other - self) else self - other

    def only(self, *layers: str) -> "FeatureSet":
        return FeatureSet({layer: rows for layer, rows in self.items() if layer in layers})

    def sliced(self, start: int, stop: int) -> "FeatureSet":
        if self.turns is not None:
            return FeatureSet.in_order(self.layers, *(part[max(start, 0) : max(stop, 0)] for part in self.ordered()))
        kept = {}
        for layer, rows in self.items():
            kept[layer] = rows[max(start, 0) : max(stop, 0)]
            start, stop = start - len(rows), stop - len(rows)
        return FeatureSet(kept)


def _without(rows: Ints, others: Ints) -> Ints:
    return rows_where(rows, ~mask_of(others, int(others.max(initial=0)) + 2))


def bitmap_of(rows: Ints) -> bytes:
    """A bit for each row up to the highest, so the same rows in any order give the same bytes."""
    return np.packbits(mask_of(rows, int(rows.max(initial=-1)) + 1)).tobytes()


def pack_rows(rows: Ints) -> str:
    """The rows, without their order, as a compressed bitmap in base64."""
    return base64.b64encode(zlib.compress(bitmap_of(rows), 1)).decode()


def unpack_rows(packed: str) -> Ints:
    """Raises ValueError if the text is not from `pack_rows`."""
    return np.flatnonzero(unpack_mask(packed))


def unpack_mask(packed: str) -> Mask:
    """As `unpack_rows`. It ends soon after the last row."""
    try:
        bits = zlib.decompressobj().decompress(base64.b64decode(packed, validate=True), _MAX_BITMAP_BYTES)
    except zlib.error as error:
        raise ValueError("not a compressed bitmap") from error
    return np.unpackbits(np.frombuffer(bits, np.uint8)).view(bool)
