"""The cache's folder, and the bound on its size. It needs no lock: a file is only ever replaced or deleted whole."""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mapchat.formats.cache.writer import WRITER
from mapchat.settings import Settings
from mapchat.storage import make_private_folder

_SUFFIX = ".arrays"
_ABANDONED_AFTER_S = 3600
_LEAST_FREE_BYTES = 10**9


@dataclass(frozen=True)
class CacheFolder:
    path: Path
    most_bytes: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.folders.cache / "layers", round(settings.layer_cache_gb * 10**9))

    def file(self, name: str) -> Path:
        return self.path / f"{name}{_SUFFIX}"

    def size(self) -> int:
        return sum(status.st_size for _, status in self._files())

    def clear(self) -> int:
        """Returns the bytes that are left. Open layers go on working; Windows keeps their files until they close."""
        WRITER.finish(0)
        for file, _ in self._files():
            _delete(file)
        return self.size()

    def trim(self, room: int = 0) -> None:
        """Delete the least recently used files until `room` more bytes fit, and the drafts that a crash left."""
        files = self._files()
        excess = sum(status.st_size for _, status in files) + room - self.most_bytes
        for file, status in files:
            is_abandoned = file.name.startswith(".") and time.time() - status.st_mtime > _ABANDONED_AFTER_S
            if (excess > 0 or is_abandoned) and _delete(file):
                excess -= status.st_size

    def make_room(self, size: int) -> bool:
        """Whether that many bytes can be written, within the bound and without filling the disk."""
        if size > self.most_bytes:
            return False
        make_private_folder(self.path)
        self.trim(size)
        return self.size() + size <= self.most_bytes and shutil.disk_usage(self.path).free - size >= _LEAST_FREE_BYTES

    def _files(self) -> list[tuple[Path, os.stat_result]]:
        """Drafts too. The least recently used comes first."""
        found = []
        with suppress(OSError):
            for file in self.path.glob(f"*{_SUFFIX}"):
                with suppress(OSError):
                    found.append((file, file.stat()))
        return sorted(found, key=lambda entry: entry[1].st_mtime_ns)


def _delete(file: Path) -> bool:
    try:
        file.unlink(missing_ok=True)
    except OSError:
        return False
    return True
