"""Unpacks a zip file or a compressed file into a scratch folder, within limits."""

import bz2
import gzip
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mapchat.errors import SourceError
from mapchat.formats.sniffing import head
from mapchat.formats.source import MAX_FILE_BYTES, check_limit
from mapchat.progress import checkpoint

COMPRESSED_SUFFIXES = (".gz", ".bz2")
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError)  # what unzipping raises
MAX_MEMBERS = 10_000
MAX_EXPANSION = 500  # times the archive's own size
_ALWAYS_ALLOWED_BYTES = 256 * 1024**2
_BLOCK_BYTES = 4 * 1024**2
_GZIP_WITH_NAME = b"\x1f\x8b\x08\x08"


def check_archive(path: Path) -> None:
    """Refuse an archive that would expand beyond the limits. KMZ and xlsx files are archives too."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile as error:
        raise SourceError(
            f"{path.name} is damaged or cut short: it is not a whole zip archive. Get a new copy."
        ) from error
    check_limit(path.name, len(members), MAX_MEMBERS, "files")
    _check_expansion(path, sum(member.file_size for member in members))


def _check_expansion(path: Path, size: int) -> None:
    allowed = min(MAX_FILE_BYTES, max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * path.stat().st_size))
    check_limit(path.name, size, allowed, "bytes once unpacked")


def unpack(path: Path, folder: Path, is_wanted: Callable[[str], bool] = bool) -> None:
    """`is_wanted` picks members by their paths in the archive."""
    check_archive(path)
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                checkpoint()
                hidden = any(part.startswith((".", "__MACOSX")) and part != "." for part in member.filename.split("/"))
                if not hidden and is_wanted(member.filename):
                    archive.extract(member, folder)
    except DAMAGE as error:
        raise SourceError(f"Cannot unpack {path.name}: {error}. Unzip it yourself and open its files.") from error


def inner_name(path: Path) -> str:
    """What a compressed file is called once unpacked. One named only data.gz may have recorded its suffix."""
    start = head(path, 300)
    if Path(path.stem).suffix or not start.startswith(_GZIP_WITH_NAME):
        return path.stem
    suffix = start[10:].partition(b"\0")[0].rpartition(b".")[2]
    return f"{path.stem}.{suffix.decode()}" if suffix.isalnum() else path.stem


def decompress(path: Path, folder: Path) -> Path:
    """The file that it holds. A browser may have unpacked it already, and kept the name."""
    openers: dict[bytes, Callable[[Path, str], Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open}
    inner = folder / inner_name(path)
    with openers.get(head(path, 3), open)(path, "rb") as packed, inner.open("wb") as unpacked:
        while True:
            checkpoint()
            try:
                block = packed.read(_BLOCK_BYTES)
            except (OSError, EOFError, zlib.error) as error:
                raise SourceError(f"Cannot unpack {path.name}: it is damaged or cut short. Get a new copy.") from error
            if not block:
                return inner
            _check_expansion(path, unpacked.tell() + len(block))
            unpacked.write(block)
