"""All that a prepared layer depends on. If any of it changes, the source is read again."""

import hashlib
import sys
from contextlib import suppress
from datetime import date
from functools import cache
from importlib import metadata
from pathlib import Path

from mapchat import __version__
from mapchat.formats.source import Source, sidecar

# More than `Source.files` has: these can change how a file is read, although not the order of its rows.
_DBASE = (".cpg", ".cst", ".dbt", ".fpt", ".prj", ".shx")
_SIDECARS = {
    ".shp": _DBASE,
    ".dbf": _DBASE,
    ".tab": (*_DBASE, ".ind"),
    ".gml": (".xsd", ".gfs"),
    ".xml": (".xsd", ".gfs"),
}
_PACKAGE = Path(__file__).parents[2]
_PREPARING_PACKAGES = ("formats", "geo")
_LIBRARIES = ("charset-normalizer", "numpy", "openpyxl", "pyarrow", "pyogrio", "pyproj", "python-calamine", "shapely")


def entry_name(source: Source, kind: str) -> str:
    """A digest of the path and every option. A file that has changed keeps its name, so its old copy is replaced."""
    return _digest(kind, source)


def entry_key(source: Source, kind: str) -> str:
    beside = filter(None, (sidecar(source.path, suffix) for suffix in _SIDECARS.get(source.path.suffix.lower(), ())))
    states = [_state(file) for file in (*source.files(), *beside)]
    # Two-digit years, and numbers that may be dates, are read by the present year.
    return _digest(kind, source, source.fingerprint(), states, code_version(), date.today().year)


@cache
def code_version() -> str:
    """A bundle has no source files or package records, so its program stands for both."""
    if getattr(sys, "frozen", False):
        return _digest(__version__, _state(Path(sys.executable).with_stem("mapchat")))
    code = [file.read_bytes() for name in _PREPARING_PACKAGES for file in sorted((_PACKAGE / name).rglob("*.py"))]
    versions = []
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(metadata.version(library))
    return _digest(__version__, sys.version, sys.byteorder, versions, hashlib.blake2b(b"".join(code)).digest())


def _state(file: Path) -> object:
    """The inode and its time of change show an edit even if the file's own time was put back."""
    status = file.stat()
    return file.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
