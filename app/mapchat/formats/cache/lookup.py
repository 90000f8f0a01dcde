"""Takes what was read from a large file out of the cache, or else reads it and has it kept."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from mapchat.errors import MapChatError
from mapchat.formats.cache.array_file import Buffers, mapped
from mapchat.formats.cache.folder import CacheFolder
from mapchat.formats.cache.packing import packed, unpacked
from mapchat.formats.cache.validity import entry_key, entry_name
from mapchat.formats.cache.writer import WRITER
from mapchat.formats.source import Source, has_suffix
from mapchat.settings import load_settings
from mapchat.storage import scratch_folder

T = TypeVar("T")
LEAST_SOURCE_BYTES = 8 * 10**6


def cached(source: Source, kind: type[T], read: Callable[[], T]) -> T:
    """The same as `read()`, which must depend on nothing but the source."""
    with WRITER.held_back():
        try:
            folder = _folder() if _is_large(source) else None
            key = entry_key(source, kind.__name__) if folder else ""
        except OSError:  # which `read` explains
            folder = None
        if folder is None:
            return read()
        file = folder.file(entry_name(source, kind.__name__))
        if isinstance(found := _load(file, key), kind):
            return found
        if scratch_folder():
            return read()
        start = time.monotonic()
        value = read()
        WRITER.submit(partial(_store, folder, file, source, key, value), time.monotonic() - start)
        return value


def _is_large(source: Source) -> bool:
    is_dataset = source.path.is_file() or has_suffix(source.path, ".gdb")
    return is_dataset and sum(file.stat().st_size for file in source.files()) >= LEAST_SOURCE_BYTES


def _folder() -> CacheFolder | None:
    """None if the cache is off, or may be: settings that cannot be read could say so."""
    try:
        folder = CacheFolder.of(load_settings())
    except MapChatError:
        return None
    return folder if folder.most_bytes else None


def _load(file: Path, key: str) -> object:
    try:
        value = unpacked(*mapped(file, key))
    except OSError:
        return None
    except (ValueError, TypeError, LookupError):
        with suppress(OSError):
            if not scratch_folder():
                file.unlink()
        return None
    with suppress(OSError):
        os.utime(file)  # marks it as recently used
    return value


def _store(folder: CacheFolder, file: Path, source: Source, key: str, value: object) -> None:
    if entry_key(source, type(value).__name__) != key:  # it has changed since the reading began
        return
    buffers = Buffers()
    description = packed(value, buffers)
    if folder.make_room(buffers.size):
        buffers.write(file, key, description)
        folder.trim()  # another process may have written meanwhile
