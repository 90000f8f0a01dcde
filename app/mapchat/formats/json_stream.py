"""Reads JSON text a value at a time, so that a large file is never in memory whole."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from mapchat.progress import checkpoint

Json = Any

_CHUNK_CHARACTERS = 1024**2
_LONGEST_TOKEN = 16  # a fault further than this from the end of the buffer is not due to where the buffer ends
_NOT_SPACE = re.compile(r"[^\s\x1e\ufeff]")
_NEXT_RECORD = re.compile(r"[\n\r\x1e]\{")
_TWO_LINES = re.compile(r"\{[^\n]*\}[ \t]*\n[\s\x1e]*\{")
_SLIPS = re.compile(r'("[^"\\]*+(?:\\.[^"\\]*+)*+")|//[^\n]*|/\*.*?\*/|,(?=\s*[\]}])', re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)


class JsonStream:
    """Each method raises ValueError where the text is not JSON."""

    def __init__(self, file: TextIO, size: int) -> None:
        self.skipped = 0  # records that `sequence` could not read
        self._file, self._size = file, max(size, 1)
        self._text, self._at, self._read = "", 0, 0

    def peek(self) -> str:
        """The next character that is not a space; "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            if not self._fill():
                return ""
        self._at = found.start()
        return found[0]

    def has_a_value_on_each_line(self) -> bool:
        return bool(self.peek() and _TWO_LINES.match(self._text, self._at))

    def value(self) -> Json:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or len(self._text) - error.pos < _LONGEST_TOKEN
                if not (cut and self._fill()):
                    raise
            else:
                if len(self._text) - end >= _LONGEST_TOKEN or not self._fill():  # a number may go on
                    self._at = end
                    return value

    def items(self) -> Iterator[Json]:
        """Yields the items of the array that comes next."""
        for _ in self._entries("[", "]"):
            yield self.value()

    def keys(self) -> Iterator[str]:
        """Yields the keys of the object that comes next. The caller reads each one's value."""
        for _ in self._entries("{", "}"):
            key = self.value()
            self._take(":")
            yield str(key)

    def sequence(self) -> Iterator[Json]:
        """The values from here to the end. A bad one costs only itself."""
        while self.peek():
            try:
                yield self.value()
            except ValueError:
                self.skipped += 1
                while not (found := _NEXT_RECORD.search(self._text, self._at)):
                    if not self._fill():
                        return
                self._at = found.start()

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._at += 1

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise ValueError(f"Expecting {mark}")
        self._at += 1

    def _fill(self) -> bool:
        checkpoint(min(self._read / self._size, 1))
        # A value that outgrows the buffer is parsed again from its start, so the buffer grows fast.
        more = self._file.read(max(_CHUNK_CHARACTERS, 7 * (len(self._text) - self._at)))
        if more:
            self._text, self._at, self._read = self._text[self._at :] + more, 0, self._read + len(more)
        return bool(more)


def without_slips(text: str) -> str:
    """The JSON text without comments or commas before a closing bracket, which files edited by hand have."""
    return _SLIPS.sub(r"\1", text)


def member(value: Json, *keys: str) -> Json:
    """What lies under those keys, in whatever case they are written; None if nothing does."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value[key] if key in value else next((v for k, v in value.items() if k.lower() == key.lower()), None)
    return value


def objects(value: Json) -> list[dict[str, Json]]:
    """The objects in what should be an array of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
