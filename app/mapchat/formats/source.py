"""Where a layer comes from, and the limits on what is read."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, PlainSerializer

from mapchat.errors import SourceError
from mapchat.formats.sniffing import is_mapinfo_table
from mapchat.geo.field_values import FieldFormat
from mapchat.geo.view import View
from mapchat.storage import Value

MAX_FILE_BYTES = 4 * 1024**3
MAX_FEATURES = 20_000_000
MAX_VERTICES = 200_000_000
MAX_FIELDS = 5000
NO_POSITIONS = ""  # as a layout's `geometry`: read a plain table, whatever its columns are called
_PARTS = {".shp": (".dbf", ".prj"), ".tab": (".dat", ".dbf", ".map", ".id"), ".mif": (".mid",)}
_HASHED_BLOCKS = 64
_BLOCK_BYTES = 64 * 1024


class TableLayout(Value):
    """How to read a CSV file or a sheet. What is None is guessed."""

    encoding: str | None = None
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    header_row: Annotated[int, Field(ge=0)] | None = None  # from 1; 0 means that there is no header
    decimal_comma: bool | None = None
    x: str | None = None
    y: str | None = None
    geometry: str | None = None  # a column of WKT, or of "latitude, longitude"; or NO_POSITIONS


class Contents(NamedTuple):
    """The names of a file's layers. None stands for the only one, in a format that holds just one."""

    main: Sequence[str | None]
    extra: Sequence[str | None] = ()  # tables with no positions, which have no bearing on what the others are called


class Remote(Value):
    """Where a copy on disk was fetched from."""

    address: str  # with no token or password
    area: View | None = None  # if only the features that touch this box were fetched
    key_tag: str = ""  # of the secret in a file's address, which may be all that says which file is meant
    # These three are not stored, and are not in the repr, from which the cache of large files makes its key.
    fetched: datetime | None = Field(None, exclude=True, repr=False)  # None if this machine has no copy
    failure: str = Field("", exclude=True, repr=False)  # why an earlier copy stands in for a new one
    on_server: bool = Field(False, exclude=True, repr=False)  # a table that has no copy, since it is too large

    @property
    def identity(self) -> str:
        """The same for layers that share a copy."""
        return f"{self.address}\0{self.area and [float(edge) for edge in self.area]}\0{self.key_tag}"

    @property
    def age(self) -> str:
        """When the copy was made, such as "fetched on 2025-03-09 at 14:05"."""
        return f"fetched on {self.fetched.astimezone():%Y-%m-%d at %H:%M}" if self.fetched else "not yet fetched"

    @property
    def area_text(self) -> str:
        if self.area is None:
            return ""
        west, east = (f"{abs(x):.4f}°{'W' if x < 0 else 'E'}" for x in (self.area.west, self.area.east))
        south, north = (f"{abs(y):.4f}°{'S' if y < 0 else 'N'}" for y in (self.area.south, self.area.north))
        return f"the area from {west} to {east} and {south} to {north}"


class Source(Value):
    path: Annotated[Path, PlainSerializer(Path.as_posix)]  # forward slashes open on every system
    layer: str | None = None  # which one, in a file that can hold several
    crs: str | None = None  # used if the file declares none
    table: TableLayout = TableLayout()
    fields: dict[str, FieldFormat] = Field(default_factory=dict)  # as the analyst set them
    remote: Remote | None = None  # for a layer from a server, whose copy is at `path`

    def fingerprint(self) -> str:
        """A digest of the content and the import options, so that a copy of the same file has the same one."""
        digest = hashlib.blake2b(self.model_dump_json(exclude={"path", "fields", "remote"}).encode(), digest_size=8)
        for file in self.files():
            status = file.stat()
            step = max(_BLOCK_BYTES, status.st_size // _HASHED_BLOCKS)
            # A large file is only sampled, so its time of change has to vouch for the rest.
            digest.update(f"{status.st_size} {status.st_mtime_ns if step > _BLOCK_BYTES else ''}".encode())
            with file.open("rb") as content:
                for offset in range(0, status.st_size, step):
                    content.seek(offset)
                    digest.update(content.read(_BLOCK_BYTES))
        return digest.hexdigest()

    def stamp(self) -> tuple[tuple[int, int], ...] | None:
        """Each file's size and time of change, which are quick to compare; None if there is no file."""
        if not self.path.name:
            return None
        try:
            return tuple((status.st_size, status.st_mtime_ns) for status in map(Path.stat, self.files()))
        except OSError:
            return None

    def files(self) -> list[Path]:
        if self.path.is_dir():
            return sorted(file for file in self.path.iterdir() if file.is_file() and file.suffix != ".lock")
        is_text = has_suffix(self.path, ".tab") and not is_mapinfo_table(self.path)
        beside = [sidecar(self.path, suffix) for suffix in _PARTS.get(self.path.suffix.lower(), ()) if not is_text]
        journal = self.path.with_name(self.path.name + "-wal")
        return [self.path, *filter(None, beside), *([journal] if journal.is_file() and journal.stat().st_size else [])]


def has_suffix(path: Path, *suffixes: str) -> bool:
    return path.suffix.lower() in suffixes


def sidecar(path: Path, suffix: str) -> Path | None:
    return next((file for file in map(path.with_suffix, (suffix, suffix.upper())) if file.is_file()), None)


def check_limit(name: str, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise SourceError(
            f"{name} has more than {limit:,} {things}, which is MapChat's limit. Split it, or export a part of it."
        )
