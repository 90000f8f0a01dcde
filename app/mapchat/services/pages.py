"""Writes a service's pages of features into one JSON file, each feature once, and checks that none is missing."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from mapchat.errors import ServerError
from mapchat.progress import checkpoint


class Pages:
    """An area that crosses the antimeridian takes two queries, which may share features."""

    def __init__(self, file: IO[str], name: str) -> None:
        self._file, self._name = file, name
        self.about: dict[str, Any] = {}  # the members that follow the features
        self.expected = 0  # in all queries, for the progress bar
        self._written: set[bytes] = set()
        self.begin_query()

    def __len__(self) -> int:
        return len(self._written)

    def begin_query(self) -> None:
        self._got: set[bytes] = set()
        self._twins: Counter[bytes] = Counter()
        self._pages: set[bytes] = set()

    @property
    def got(self) -> int:
        """How many features this query has given."""
        return len(self._got)

    def add(self, features: Sequence[Mapping[str, Any]], *, have_ids: bool) -> int:
        """Returns how many were new to this query. Without ids, equal features are distinct unless a page repeats."""
        texts = [json.dumps(feature, separators=(",", ":")) for feature in features]
        keys, before = [_digest(text.encode()) for text in texts], self.got
        if (page := _digest(b"".join(keys))) in self._pages:
            return 0
        self._pages.add(page)
        for key, text in zip(keys, texts, strict=True):
            if not have_ids:
                self._twins[key] += 1
                key += b"%d" % self._twins[key]
            self._got.add(key)
            if key not in self._written:
                self._file.write(",\n" * bool(self._written) + text)
                self._written.add(key)
        checkpoint(min(len(self) / self.expected, 1) if self.expected else None)
        return self.got - before

    def check_total(self, total: int) -> None:
        if self.got != total:
            raise ServerError(
                f"The server counts {total:,} features in {self._name} but sent {self.got:,}, so none was kept. "
                "It may have been edited meanwhile; try again."
            )


@contextmanager
def feature_file(path: Path, name: str) -> Iterator[Pages]:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write('{"features": [\n')
        pages = Pages(file, name)
        yield pages
        members = (f",\n{json.dumps(key)}: {json.dumps(value)}" for key, value in pages.about.items() if value)
        file.write(f"\n]{''.join(members)}}}\n")


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()
