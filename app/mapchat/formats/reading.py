"""Opens any supported file: lists its layers, and reads one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mapchat.errors import SourceError
from mapchat.formats.archives import unpack
from mapchat.formats.source import MAX_FILE_BYTES, Source, check_limit, has_suffix, sidecar
from mapchat.formats.table_rows import TABLE_SUFFIXES
from mapchat.geo.layer import Layer

_MEMBER_MARK = "::"  # in a zip file, a layer is named "path/in/archive::layer"
_SHAPEFILE_SIDECARS = (".dbf", ".shx", ".prj", ".cpg")


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    layer_names: Callable[[Path], list[str | None]]
    read: Callable[[Path, Source], Layer]


@cache
def formats() -> tuple[Format, ...]:
    # Imported on first use: GDAL and pandas take longer to load than the window takes to appear.
    from mapchat.formats import gdal, geoparquet, tables

    return (
        Format(gdal.SUFFIXES, gdal.layer_names, gdal.read),
        Format(TABLE_SUFFIXES, tables.layer_names, tables.read),
        Format(geoparquet.SUFFIXES, lambda _: [None], geoparquet.read),
        Format((".zip",), _archive_layer_names, _read_archive),
    )


def main_file(path: Path) -> Path:
    """The .shp for one of its sidecars; otherwise the path itself, made absolute."""
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 (resolving would rename a linked file's layer)
    if has_suffix(path.parent, ".gdb"):  # a file chooser cannot pick the folder itself
        return path.parent
    return (has_suffix(path, *_SHAPEFILE_SIDECARS) and sidecar(path, ".shp")) or path


def is_table(source: Source) -> bool:
    return has_suffix(source.path, *TABLE_SUFFIXES)


def list_layers(path: Path, crs: str | None = None) -> dict[str, Source]:
    """Each layer of the file by its name: the file's stem or, if there are several, its own."""
    path = main_file(path)
    with _explained(path):
        layers = _format(path).layer_names(path)
    if not layers:
        raise SourceError(f"{path.name} holds no layer with geometry. Open a file that has positions.")
    named: dict[str, Source] = {}
    for layer in layers:
        member, _, inner = (layer or "").rpartition(_MEMBER_MARK)
        name = (inner or Path(member).stem) if len(layers) > 1 else path.stem.removesuffix(".gdb")
        named[name if name not in named else str(layer)] = Source(path=path, layer=layer, crs=crs)
    return named


def read_layer(source: Source) -> Layer:
    with _explained(source.path):
        reader = _format(source.path)
        stamp, fingerprint = source.stamp(), source.fingerprint()
        return replace(reader.read(source.path, source), fingerprint=fingerprint, stamp=stamp)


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
            "Shapefile, GeoPackage, File Geodatabase, FlatGeobuf, GeoParquet, KML, GPX, CSV, xlsx and zip."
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


def _archive_layer_names(path: Path) -> list[str | None]:
    readable = [suffix for option in formats() for suffix in option.suffixes if suffix not in (".zip", ".txt")]
    with _unpacked(path) as folder:
        members = sorted(file for file in folder.rglob("*") if has_suffix(file, *readable))
        # Beside real layers, a table is usually their data dictionary.
        members = [file for file in members if not has_suffix(file, *TABLE_SUFFIXES)] or members
        return [
            f"{member.relative_to(folder).as_posix()}{_MEMBER_MARK}{layer or ''}"
            for member in members
            for layer in _format(member).layer_names(member)
        ]


def _read_archive(path: Path, source: Source) -> Layer:
    name, _, layer = (source.layer or "").rpartition(_MEMBER_MARK)
    with _unpacked(path) as folder:
        member = next((file for file in folder.rglob("*") if file.relative_to(folder).as_posix() == name), None)
        if member is None or has_suffix(member, ".zip"):
            raise SourceError(f"{path.name} no longer holds {name}. Add the file again.")
        return _format(member).read(member, source.model_copy(update={"layer": layer or None}))
