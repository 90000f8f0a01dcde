"""Opens any supported file: lists its layers, and reads one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mapchat.errors import SourceError
from mapchat.formats.archives import unpack
from mapchat.formats.field_types import typed_layer
from mapchat.formats.raw import RawLayer
from mapchat.formats.source import MAX_FILE_BYTES, Contents, Source, check_limit, has_suffix, sidecar
from mapchat.formats.table_rows import TABLE_SUFFIXES
from mapchat.geo.layer import Layer
from mapchat.geo.text import unused_name

_MEMBER_MARK = "::"  # in a zip file, a layer is named "path/in/archive::layer"
_SHAPEFILE_SIDECARS = (".dbf", ".shx", ".prj", ".cpg")


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    contents: Callable[[Path], Contents]
    read: Callable[[Path, Source], RawLayer]


@cache
def formats() -> tuple[Format, ...]:
    # Imported on first use: GDAL and pandas take longer to load than the window takes to appear.
    from mapchat.formats import gdal, geoparquet, tables

    return (
        Format(gdal.SUFFIXES, gdal.contents, gdal.read),
        Format(TABLE_SUFFIXES, tables.contents, tables.read),
        Format(geoparquet.SUFFIXES, lambda _: Contents([None]), geoparquet.read),
        Format((".zip",), _archive_contents, _read_archive),
    )


def main_file(path: Path) -> Path:
    """The .shp (or else the .dbf) for one of its sidecars; otherwise the path itself, made absolute."""
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 (resolving would rename a linked file's layer)
    if has_suffix(path.parent, ".gdb"):  # a file chooser cannot pick the folder itself
        return path.parent
    return (has_suffix(path, *_SHAPEFILE_SIDECARS) and (sidecar(path, ".shp") or sidecar(path, ".dbf"))) or path


def has_layout(source: Source) -> bool:
    """Whether it is a CSV file or a sheet, which is read according to `source.table`."""
    return has_suffix(source.path, *TABLE_SUFFIXES)


def list_layers(path: Path, crs: str | None = None) -> dict[str, Source]:
    """Each layer of the file by its name: the file's stem or, if there are several, its own.

    A layer that has only plain tables beside it is still named after the file.
    """
    path = main_file(path)
    with _explained(path):
        main, extra = _format(path).contents(path)
    if not main and not extra:
        raise SourceError(f"{path.name} holds no layer and no table. Open a file that has data.")
    named: dict[str, Source] = {}
    for layer in (*main, *extra):
        member, _, inner = (layer or "").rpartition(_MEMBER_MARK)
        alone = [layer] == list(main or extra)
        name = path.stem.removesuffix(".gdb") if alone else inner or Path(member).stem
        named[unused_name(name if name not in named else str(layer), named)] = Source(path=path, layer=layer, crs=crs)
    return named


def read_layer(source: Source) -> Layer:
    with _explained(source.path):
        reader = _format(source.path)
        stamp, fingerprint = source.stamp(), source.fingerprint()
        return typed_layer(reader.read(source.path, source), source).with_fingerprint(fingerprint, stamp)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SourceError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise SourceError(f"{path.name} does not fit in memory. Split it, or export a part of it.") from error


def _format(path: Path) -> Format:
    if not path.exists():
        raise SourceError(f"There is no file {path}. Check the name and the folder.")
    found = next((option for option in formats() if has_suffix(path, *option.suffixes)), None)
    if found is None or not (path.is_dir() if has_suffix(path, ".gdb") else path.is_file()):
        raise SourceError(
            f"{path.name} is not a kind of file that MapChat reads. It reads GeoJSON, Esri JSON, TopoJSON, "
            "Shapefile, GeoPackage, File Geodatabase, FlatGeobuf, Parquet, KML, GPX, CSV, xlsx, dbf and zip."
        )
    if path.is_file() and not path.stat().st_size:
        raise SourceError(f"{path.name} is empty. Get a new copy.")
    check_limit(path.name, path.stat().st_size, MAX_FILE_BYTES, "bytes")
    return found


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix="mapchat-") as scratch:
        unpack(path, Path(scratch))
        yield Path(scratch)


def _archive_contents(path: Path) -> Contents:
    readable = [suffix for option in formats() for suffix in option.suffixes if suffix not in (".zip", ".txt")]
    with _unpacked(path) as folder:
        members = sorted(file for file in folder.rglob("*") if has_suffix(file, *readable))
        members = [file for file in members if not (has_suffix(file, ".dbf") and sidecar(file, ".shp"))]
        layers = [file for file in members if not has_suffix(file, ".dbf", *TABLE_SUFFIXES)]
        leading = layers or [file for file in members if not has_suffix(file, ".dbf")] or members
        main: list[str] = []
        extra: list[str] = []
        for member in members:
            found = _format(member).contents(member) if member in leading else Contents([], _plain_tables(member))
            prefix = f"{member.relative_to(folder).as_posix()}{_MEMBER_MARK}"
            main += [prefix + (layer or "") for layer in found.main]
            extra += [prefix + (layer or "") for layer in found.extra]
        return Contents(main, extra)


def _plain_tables(member: Path) -> list[str | None]:
    """Of a file beside an archive's layers. One with positions is usually their copy; a bad one must not stop them."""
    try:
        reader = _format(member)
        main, extra = reader.contents(member)
        return [name for name in (*main, *extra) if reader.read(member, Source(path=member, layer=name)).crs is None]
    except SourceError:
        return []


def _read_archive(path: Path, source: Source) -> RawLayer:
    name, _, layer = (source.layer or "").rpartition(_MEMBER_MARK)
    with _unpacked(path) as folder:
        member = next((file for file in folder.rglob("*") if file.relative_to(folder).as_posix() == name), None)
        if member is None or has_suffix(member, ".zip"):
            raise SourceError(f"{path.name} no longer holds {name}. Add the file again.")
        return _format(member).read(member, source.model_copy(update={"layer": layer or None}))
