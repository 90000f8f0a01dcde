"""Makes a file safe and readable for GDAL: only by its own driver, with nothing fetched and nothing written."""

import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import pyarrow as pa
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from mapchat.errors import SourceError
from mapchat.formats import xml_files
from mapchat.formats.mapinfo import check_mapinfo
from mapchat.formats.shapefile import prepare_dbf, prepare_shapefile
from mapchat.formats.sniffing import head
from mapchat.formats.source import has_suffix

SUFFIXES = (".shp", ".dbf", ".gpkg", ".fgb", ".gdb", ".kml", ".kmz", ".gpx", ".gml", ".mif", ".dxf")
GDAL_ERRORS = (DataSourceError, DataLayerError)
# GDAL picks a driver by content, and some drivers follow addresses, so the content must be what the name says.
_BINARY_SIGNATURES = {
    ".shp": rb"\x00\x00\x27\x0a",
    ".dbf": rb"(?s)[\x02-\x05\x30-\x32\x43\x83\x8b\xcb\xf5].[\x00-\x1f]{2}.{3}[\x00\x01].{4}\x00\x00",
    ".gpkg": rb"SQLite format 3\x00",
    ".fgb": rb"fgb\x03",
    ".kmz": rb"PK\x03\x04",
    ".pbf": rb"(?s)\x00\x00\x00.\x0a\x09OSMHeader",
}
_TEXT_SIGNATURES = {
    ".kml": rb"<(\w+:)?kml[\s>]",
    ".gpx": rb"<gpx[\s>]",
    ".gml": rb"opengis\.net/gml",
    ".xml": rb"opengis\.net/gml",
    ".tab": rb"(?i)\A\W*!table",
    ".mif": rb"(?i)\A\W*(version|charset|delimiter|coordsys)\s",
    ".dxf": rb"\A(AutoCAD Binary DXF|\W*(999\s*[\r\n][^\r\n]*\s+)*0\s+SECTION)",
}
_OTHER_DRIVERS = re.compile(
    rb"<OGR[A-Z]|(?i:<ogr(vrt|wfs))|_Capabilities|gdal_streamed|Product_Observational|PDS_VERSION_ID"
)
_ADDRESS_LIKE = re.compile(r"[!?#;]")
_SETTINGS = {
    # Should anything still ask for an address, a proxy of no known kind fails before a socket is opened.
    "GDAL_HTTP_PROXY": "none://none",
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GML_DOWNLOAD_SCHEMA": "NO",
    "GML_SKIP_RESOLVE_ELEMS": "ALL",
    "GML_FIELDTYPES": "ALWAYS_STRING",  # its own guesses make 7 of 007
    "LIBKML_EXTERNAL_STYLE": "NO",
    "LIBKML_RESOLVE_STYLE": "NO",
}


@dataclass
class Dataset:
    name: str  # as GDAL is to open it
    scratch: Path
    warnings: list[str] = field(default_factory=list)
    encoding: str | None = None  # of a dBASE table
    crs: str | None = None  # should GDAL find none


@contextmanager
def opened(path: Path) -> Iterator[Dataset]:
    """What GDAL raises inside becomes a SourceError."""
    # Large OpenStreetMap files spill to disk, by default in the working folder.
    pyogrio.set_gdal_config_options(_SETTINGS | {"CPL_TMPDIR": gettempdir()})
    # GDAL's remarks on geometry repeat what the builder reports.
    warnings.filterwarnings("ignore", module=r"pyogrio|mapchat\.formats\.|contextlib")
    with TemporaryDirectory(prefix="mapchat-") as scratch:
        try:
            yield _prepared(path, Path(scratch))
        except (*GDAL_ERRORS, pa.ArrowException, NotImplementedError, UnicodeError) as error:
            cause = re.sub(rf"{re.escape(scratch)}[^\s'`]*", lambda _: path.name, str(error))
            cause = re.split(r"[;\n]", cause.replace(str(path), path.name))[0].rstrip(". ")
            raise SourceError(
                f"Cannot read {path.name}: {cause}. It may be damaged or cut short; get a new copy."
            ) from error


def _prepared(path: Path, scratch: Path) -> Dataset:
    if has_suffix(path, ".gdb"):
        folder = shutil.copytree(path, scratch / "source.gdb") if _ADDRESS_LIKE.search(str(path)) else path
        return Dataset(str(folder), scratch)
    _check_signature(path)
    notes = check_mapinfo(path) if has_suffix(path, ".tab", ".mif") else []
    encoding = None
    if has_suffix(path, ".gml", ".xml"):
        path, notes, crs = xml_files.prepare_gml(path, scratch)
        return Dataset(str(path), scratch, notes, crs=crs)
    path = _safely_placed(path, scratch)
    if has_suffix(path, ".shp"):
        path, notes, encoding = prepare_shapefile(path, scratch)
    elif has_suffix(path, ".dbf"):
        notes, encoding = prepare_dbf(path)
    elif has_suffix(path, ".kmz"):
        path, notes = xml_files.kmz_in_utf8(path, scratch)
    elif has_suffix(path, ".kml", ".gpx"):
        path, notes = xml_files.in_utf8(path, scratch)
    return Dataset(str(path), scratch, notes, encoding)


def _check_signature(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in _BINARY_SIGNATURES:
        fits = bool(re.match(_BINARY_SIGNATURES[suffix], head(path)))
    else:
        start = xml_files.plain_head(path)
        fits = bool(re.search(_TEXT_SIGNATURES[suffix], start)) and not _OTHER_DRIVERS.search(start)
    if not fits:
        kind = "an OpenStreetMap .pbf" if suffix == ".pbf" else f"a {path.suffix}"
        raise SourceError(f"{path.name} is not {kind} file, whatever its name says. Get a new copy.")


def _safely_placed(path: Path, scratch: Path) -> Path:
    """A copy, if pyogrio would take the path for an address, or SQLite would write a journal beside it."""
    journalled = has_suffix(path, ".gpkg") and head(path, 19)[18:] == b"\x02"
    if not journalled and not _ADDRESS_LIKE.search(str(path)):
        return path
    for part in path.parent.iterdir():
        if part.stem == path.stem and part.is_file():
            shutil.copyfile(part, scratch / f"source{part.suffix}")
    return scratch / f"source{path.suffix}"
