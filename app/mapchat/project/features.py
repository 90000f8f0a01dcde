"""Sets of features, which can span layers."""

import base64
import zlib
from collections.abc import Iterator, Mapping

import numpy as np

from mapchat.geo.arrays import NO_ROWS, Ints, mask_of

_MAX_BITMAP_BYTES = 16 * 1024**2


class FeatureSet:
    """Immutable rows by layer id. Their order is the order in which they are shown."""

    def __init__(self, rows: Mapping[str, Ints] | None = None) -> None:
        self._rows = {layer: np.asarray(found, np.int64) for layer, found in (rows or {}).items() if len(found)}

    @classmethod
    def one(cls, layer: str, row: int) -> "FeatureSet":
        return cls({layer: np.array([row])})

    def __len__(self) -> int:
        return sum(map(len, self._rows.values()))

    def __iter__(self) -> Iterator[tuple[str, int]]:
        return ((layer, int(row)) for layer, rows in self._rows.items() for row in rows)

    def __or__(self, other: "FeatureSet") -> "FeatureSet":
        added = {
            layer: np.concatenate([self.rows(layer), rows[~np.isin(rows, self.rows(layer))]])
            for layer, rows in other.items()
        }
        return FeatureSet(self._rows | added)

    def __sub__(self, other: "FeatureSet") -> "FeatureSet":
        return FeatureSet({layer: rows[~np.isin(rows, other.rows(layer))] for layer, rows in self.items()})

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
        """With the others added or, if they are all here already, removed."""
        return self | other if len(other - self) else self - other

    def only(self, *layers: str) -> "FeatureSet":
        return FeatureSet({layer: rows for layer, rows in self.items() if layer in layers})

    def sliced(self, start: int, stop: int) -> "FeatureSet":
        kept = {}
        for layer, rows in self.items():
            kept[layer] = rows[max(start, 0) : max(stop, 0)]
            start, stop = start - len(rows), stop - len(rows)
        return FeatureSet(kept)


def pack_rows(rows: Ints) -> str:
    """The rows, without their order, as a compressed bitmap in base64."""
    bits = np.packbits(mask_of(rows, int(rows.max(initial=-1)) + 1))
    return base64.b64encode(zlib.compress(bits.tobytes(), 1)).decode()


def unpack_rows(packed: str) -> Ints:
    """Raises ValueError if the text is not from `pack_rows`."""
    try:
        bits = zlib.decompressobj().decompress(base64.b64decode(packed, validate=True), _MAX_BITMAP_BYTES)
    except zlib.error as error:
        raise ValueError("not a compressed bitmap") from error
    return np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8)))
