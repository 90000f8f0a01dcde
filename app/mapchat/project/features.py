"""Sets of features, which can span layers."""

import base64
import zlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from mapchat.errors import TooManyRowsError
from mapchat.geo.arrays import NO_ROWS, Ints, mask_of, rows_where

MAX_LISTED = 1000  # features, or rows of a table, in an Answer
_MAX_BITMAP_BYTES = 16 * 1024**2
_SMALL_MASK = 4_000_000
_STEPS = "steps:"


class FeatureSet:
    """Immutable rows by layer id. Their order is the order in which they are shown."""

    def __init__(self, rows: Mapping[str, Ints] | None = None, turns: Ints | None = None, unlisted: int = 0) -> None:
        """If layers alternate, `turns` has the position of each one's layer for the first features.

        `unlisted` more belong to the set, but are on a server and too many to keep.
        """
        self._rows = {layer: np.asarray(found, np.int64) for layer, found in (rows or {}).items() if len(found)}
        self.turns, self.unlisted = turns, unlisted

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

    @property
    def total(self) -> int:
        return len(self) + self.unlisted

    def in_full(self) -> "FeatureSet":
        """Itself. Raises TooManyRowsError if it lists only some of its features."""
        if self.unlisted:
            raise too_many_to_keep(self.total)
        return self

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


def too_many_to_keep(count: int) -> TooManyRowsError:
    return TooManyRowsError(
        f"Those {count:,} features are too many to bring from their server. Zoom in or add a condition, and ask again."
    )


def _without(rows: Ints, others: Ints) -> Ints:
    if _are_sparse(others):
        return rows[~np.isin(rows, others)]
    return rows_where(rows, ~mask_of(others, int(others.max(initial=0)) + 2))


def _are_sparse(rows: Ints) -> bool:
    """Whether a mask of them would be mostly empty, as one of a server's keys can be."""
    return bool(rows.max(initial=0) > min(max(_SMALL_MASK, 32 * len(rows)), 8 * _MAX_BITMAP_BYTES - 1))


def row_bytes(rows: Ints) -> bytes:
    """The same for the same rows in any order: a bit for each row or, if they are sparse, the steps between them."""
    if _are_sparse(rows):
        steps = np.diff(np.sort(rows), prepend=0).astype("<i8")
        return steps.view(np.uint8).reshape(-1, 8).T.tobytes()  # the high bytes lie together, and so compress well
    return np.packbits(mask_of(rows, int(rows.max(initial=-1)) + 1)).tobytes()


def pack_rows(rows: Ints) -> str:
    """The rows, without their order, compressed and in base64."""
    return _STEPS * _are_sparse(rows) + base64.b64encode(zlib.compress(row_bytes(rows), 1)).decode()


def unpack_rows(packed: str) -> Ints:
    """In order. Raises ValueError if the text is not from `pack_rows`."""
    if not packed.startswith(_STEPS):
        return np.flatnonzero(np.unpackbits(_unpacked(packed)))
    steps = np.ascontiguousarray(_unpacked(packed.removeprefix(_STEPS)).reshape(8, -1).T)
    return np.cumsum(steps.view("<i8").ravel())


def _unpacked(packed: str) -> NDArray[np.uint8]:
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(packed, validate=True), _MAX_BITMAP_BYTES)
    except zlib.error as error:
        raise ValueError("not compressed rows") from error
    return np.frombuffer(content, np.uint8)
