"""Unpacks a zip file into a scratch folder, within limits."""

import zipfile
import zlib
from pathlib import Path

from mapchat.errors import SourceError
from mapchat.formats.source import MAX_FILE_BYTES, check_limit
from mapchat.progress import checkpoint

MAX_MEMBERS = 10_000
MAX_EXPANSION = 500  # times the archive's own size
_ALWAYS_ALLOWED_BYTES = 256 * 1024**2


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
    allowed = min(MAX_FILE_BYTES, max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * path.stat().st_size))
    check_limit(path.name, sum(member.file_size for member in members), allowed, "bytes once unpacked")


def unpack(path: Path, folder: Path) -> None:
    check_archive(path)
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                checkpoint()
                if not any(part.startswith((".", "__MACOSX")) and part != "." for part in member.filename.split("/")):
                    archive.extract(member, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
        raise SourceError(f"Cannot unpack {path.name}: {error}. Unzip it yourself and open its files.") from error
