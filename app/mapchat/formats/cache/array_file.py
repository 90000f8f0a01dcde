"""A file of raw buffers, with a JSON description after them. Every byte that is used is under a checksum."""

import json
import mmap
import os
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from mapchat.geo.parallel import in_parallel
from mapchat.progress import in_batches
from mapchat.storage import replacing

_FOOTER = struct.Struct("<QI")  # the length of the description, and its checksum
_ALIGNMENT = 64  # as Arrow prefers
_BLOCK_BYTES = 4 * 1024**2
_PAGE_BYTES = 4096


class Buffers:
    """The buffers of a file to be written. Equal ones are stored once: a point's x is also its west and its east."""

    def __init__(self) -> None:
        self._contents: list[memoryview] = []
        self._checksums: list[list[int]] = []
        self._numbers: dict[tuple[int, ...], int] = {}  # of the first buffer with those checksums

    def add(self, content: memoryview) -> int:
        """Returns its number."""
        checksums = [_checksum(content[part]) for part in in_batches(len(content), _BLOCK_BYTES)]
        number = self._numbers.setdefault(tuple(checksums), len(self._contents))
        if number < len(self._contents) and _are_equal(self._contents[number], content):
            return number
        self._contents.append(content)
        self._checksums.append(checksums)
        return len(self._contents) - 1

    @property
    def size(self) -> int:
        return sum(map(len, self._contents))

    def write(self, path: Path, key: str, description: object) -> None:
        """Writes a file that only its owner can read. It is not synced: the checksums show what a power cut undid."""
        with replacing(path, private=True) as draft, open(draft, "xb", opener=_private) as file:
            places = []
            for content, checksums in zip(self._contents, self._checksums, strict=True):
                file.write(bytes(-file.tell() % _ALIGNMENT))
                places.append((file.tell(), len(content), checksums))
                for part in in_batches(len(content), _BLOCK_BYTES):
                    file.write(content[part])
            text = json.dumps({"key": key, "buffers": places, "description": description}).encode()
            file.write(text + _FOOTER.pack(len(text), zlib.crc32(text)))


def mapped(path: Path, key: str) -> tuple[Any, list[memoryview]]:
    """The description and the buffers. Raises ValueError if the file is damaged, or was written under another key."""
    with path.open("rb") as file:
        # Copy on write, because some compiled code refuses an array that is read-only.
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    if len(whole) < _FOOTER.size:
        raise ValueError("cut short")
    length, checksum = _FOOTER.unpack(whole[-_FOOTER.size :])
    text = whole[: -_FOOTER.size][-length:]
    if len(text) != length or zlib.crc32(text) != checksum:
        raise ValueError("damaged description")
    head = json.loads(bytes(text))
    if head["key"] != key:
        raise ValueError("out of date")
    buffers = [whole[start : start + size] for start, size, _ in head["buffers"]]
    blocks = [buffer[at : at + _BLOCK_BYTES] for buffer in buffers for at in range(0, len(buffer), _BLOCK_BYTES)]
    if in_parallel(_checksum, blocks) != [checksum for *_, checksums in head["buffers"] for checksum in checksums]:
        raise ValueError("damaged buffer")
    return head["description"], buffers


def _checksum(block: memoryview) -> int:
    """A CRC of the sums along each page and across the pages. A CRC of every byte would be most of a reopen."""
    whole = len(block) - len(block) % _PAGE_BYTES
    words = np.frombuffer(block[:whole], np.uint64).reshape(-1, _PAGE_BYTES // 8)
    return zlib.crc32(b"".join([words.sum(axis=0).data, words.sum(axis=1).data, block[whole:]]))


def _are_equal(one: memoryview, other: memoryview) -> bool:
    parts = in_batches(len(one), _BLOCK_BYTES)
    return len(one) == len(other) and all(np.array_equal(one[part], other[part]) for part in parts)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
