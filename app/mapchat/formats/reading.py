"""Opens any supported file: lists its layers, and reads one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mapchat.errors import SourceError
from mapchat.formats.archives import COMPRESSED_SUFFIXES, decompress, inner_name, unpack
from mapchat.formats.cache.lookup import cached
from mapchat.formats.field_types import typed_layer
from mapchat.formats.raw import RawLayer
from mapchat.formats.sniffing import is_mapinfo_table
from mapchat.formats.source import MAX_FILE_BYTES, Contents, Source, check_limit, has_suffix, sidecar
from mapchat.formats.table_rows import TABLE_SUFFIXES
from mapchat.geo.layer import Layer
from mapchat.geo.text import unused_name

_MEMBER_MARK = "::"  # in a zip file, a layer is named "path/in/archive::layer"
_MAIN_FILES = {
    **dict.fromkeys((".dbf", ".shx", ".prj", ".cpg"), (".shp", ".dbf")),
    **dict.fromkeys((".dat", ".map", ".id", ".ind"), (".tab",)),
    ".mid": (".mif",),
}
_WRAPPERS = (".zip", *COMPRESSED_SUFFIXES)


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    contents: Callable[[Path], Contents]
    read: Callable[[Path, Source], RawLayer]
    recognises: Callable[[Path], bool] = bool  # by its content, where formats share a suffix


@cache
def formats() -> tuple[Format, ...]:
    """A file has the first that fits it."""
    # Imported on first use: GDAL and pandas take longer to load than the window takes to appear.
    from mapchat.formats import gdal, gdal_datasets, geoparquet, json_files, osm_files, tables, xml_files

    return (
        Format(json_files.SUFFIXES, json_files.contents, json_files.read),
        Format(gdal_datasets.SUFFIXES, gdal.contents, gdal.read),
        Format((".tab",), gdal.contents, gdal.read, is_mapinfo_table),
        Format((".xml",), gdal.contents, gdal.read, xml_files.is_gml),
        Format((".xml",), osm_files.contents, osm_files.read, xml_files.is_osm),
        Format(osm_files.SUFFIXES, osm_files.contents, osm_files.read),
        Format(TABLE_SUFFIXES, tables.contents, tables.read),
        Format(geoparquet.SUFFIXES, lambda _: Contents([None]), geoparquet.read),
        Format((".zip",), _archive_contents, _read_archive),
        Format(COMPRESSED_SUFFIXES, _compressed_contents, _read_compressed),
    )


def main_file(path: Path) -> Path:
    """The .shp (or else the .dbf), .tab or .mif for one of its sidecars; otherwise the path itself, made absolute."""
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 (resolving would rename a linked file's layer)
    if has_suffix(path.parent, ".gdb"):  # a file chooser cannot pick the folder itself
        return path.parent
    return next(filter(None, (sidecar(path, suffix) for suffix in _MAIN_FILES.get(path.suffix.lower(), ()))), path)


def has_layout(source: Source) -> bool:
    """Whether it is a CSV file or a sheet, which is read according to `source.table`."""
    return has_suffix(source.path, *TABLE_SUFFIXES) and not is_mapinfo_table(source.path)


def list_layers(path: Path, crs: str | None = None) -> dict[str, Source]:
    """Each layer of the file by its name: the file's stem or, if there are several, its own.

    A layer that has only plain tables beside it is still named after the file.
    """
    from mapchat.formats.osm import SHAPE_LAYERS

    path = main_file(path)
    with _explained(path):
        main, extra = cached(Source(path=path), Contents, lambda: _format(path).contents(path))
    if not main and not extra:
        raise SourceError(f"{path.name} holds no layer and no table. Open a file that has data.")
    named: dict[str, Source] = {}
    for layer in (*main, *extra):
        member, _, inner = (layer or "").rpartition(_MEMBER_MARK)
        stem = _stem(Path(member) if member else path)
        own = f"{stem} {SHAPE_LAYERS[inner]}" if inner in SHAPE_LAYERS else inner or stem
        name = _stem(path) if [layer] == list(main or extra) else own
        named[unused_name(name if name not in named else str(layer), named)] = Source(path=path, layer=layer, crs=crs)
    return named


def _stem(path: Path) -> str:
    path = Path(path.stem) if has_suffix(path, *COMPRESSED_SUFFIXES) else path
    return path.stem.removesuffix(".osm" if has_suffix(path, ".pbf", ".xml") else ".gdb")


def read_layer(source: Source) -> Layer:
    return cached(source, Layer, lambda: _read_file(source))


def _read_file(source: Source) -> Layer:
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
    if path.is_file() and not path.stat().st_size:
        raise SourceError(f"{path.name} is empty. Get a new copy.")
    if (found := _known_format(path)) is None:
        raise SourceError(
            f"{path.name} is not a kind of file that MapChat reads. It reads GeoJSON, Esri JSON, TopoJSON, "
            "JSON records, Shapefile, GeoPackage, File Geodatabase, FlatGeobuf, Parquet, KML, GPX, GML, MapInfo, DXF, "
            "OpenStreetMap, GTFS, CSV, xlsx, dbf, zip and gz."
        )
    check_limit(path.name, path.stat().st_size, MAX_FILE_BYTES, "bytes")
    return found


def _known_format(path: Path) -> Format | None:
    if not (path.is_dir() if has_suffix(path, ".gdb") else path.is_file()):
        return None
    return next((kind for kind in formats() if has_suffix(path, *kind.suffixes) and kind.recognises(path)), None)


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="mapchat-") as folder:
        yield Path(folder)


def _decompressed(path: Path, folder: Path) -> Path:
    if has_suffix(Path(inner_name(path)), ".tar", *COMPRESSED_SUFFIXES):
        raise SourceError(f"{path.name} is an archive that MapChat does not unpack. Unpack it and open its files.")
    return decompress(path, folder)


def _compressed_contents(path: Path) -> Contents:
    with _scratch() as folder:
        inner = _decompressed(path, folder)
        return _format(inner).contents(inner)


def _read_compressed(path: Path, source: Source) -> RawLayer:
    with _scratch() as folder:
        inner = _decompressed(path, folder)
        return _format(inner).read(inner, source)


def _is_member(file: Path) -> bool:
    """An archive inside an archive is not opened."""
    nested = has_suffix(file, ".zip") or (
        has_suffix(file, *_WRAPPERS) and has_suffix(Path(inner_name(file)), *_WRAPPERS)
    )
    return not nested and _known_format(file) is not None


def _archive_contents(path: Path) -> Contents:
    from mapchat.formats.archive_members import layers_of

    with _scratch() as folder:
        unpack(path, folder)
        members = sorted(file for file in folder.rglob("*") if _is_member(file))
        found = layers_of(members, lambda file: _format(file).contents(file), _read_member)
        main, extra = (
            [f"{file.relative_to(folder).as_posix()}{_MEMBER_MARK}{layer or ''}" for file, layer in group]
            for group in found
        )
        return Contents(main, extra)


def _read_member(file: Path, layer: str | None) -> RawLayer:
    return _format(file).read(file, Source(path=file, layer=layer))


def _read_archive(path: Path, source: Source) -> RawLayer:
    from mapchat.formats import gtfs

    name, _, layer = (source.layer or "").rpartition(_MEMBER_MARK)
    needed = (Path(name).stem, *(gtfs.ROUTE_FILES if gtfs.is_route_shapes(Path(name), layer) else ()))
    with _scratch() as folder:
        unpack(path, folder, lambda member: any(part in member for part in needed))
        member = next((file for file in folder.rglob("*") if file.relative_to(folder).as_posix() == name), None)
        if member is None or not _is_member(member):
            raise SourceError(f"{path.name} no longer holds {name}. Add the file again.")
        if gtfs.is_route_shapes(member, layer):
            return gtfs.read_route_shapes(member)
        return _format(member).read(member, source.model_copy(update={"layer": layer or None}))
