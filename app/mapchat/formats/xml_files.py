"""Tells kinds of XML apart, and copies one into the encoding that GDAL's parser knows."""

import re
import shutil
import zipfile
from pathlib import Path
from xml.parsers import expat

from mapchat.errors import SourceError
from mapchat.formats.archives import DAMAGE, check_archive, unpack
from mapchat.formats.encodings import detect_encoding, encoding_of_text_file, known_encoding
from mapchat.formats.sniffing import head
from mapchat.formats.source import has_suffix
from mapchat.progress import checkpoint

_SAMPLE_BYTES = 8 * 1024**2
_DECLARATION = re.compile(r"^[\s\ufeff]*<\?xml[^>]*>")
_DECLARED_ENCODING = re.compile(rb"""^[^<]{0,20}<\?xml[^>]*encoding\s*=\s*["']([\w-]+)""")
_SCHEMA_LOCATION = re.compile(r"""\s[\w.-]+:(noNamespaceS|s)chemaLocation\s*=\s*("[^"]*"|'[^']*')""")
_SYSTEM = re.compile(rb"""(?i)srsName\s*=\s*["'][^"']*epsg[^"']*?(\d+)["']""")
_GML_MEMBERS = re.compile(rb"<([\w.-]+:)?(\w*FeatureCollection|\w*[mM]embers?)[\s>]")


def plain_head(path: Path) -> bytes:
    """The start of the file, in which the markup is ASCII even if the text is UTF-16."""
    return head(path).replace(b"\0", b"")


def is_gml(path: Path) -> bool:
    """Whether the file is GML with features. Metadata records use GML too, but have no members."""
    start = plain_head(path)
    return b"opengis.net/gml" in start and bool(_GML_MEMBERS.search(start))


def is_osm(path: Path) -> bool:
    return bool(re.search(rb"<osm[\s>]", plain_head(path)))


def encoding_of(start: bytes) -> tuple[str, list[str]]:
    """From the first bytes of an XML file: its encoding, and a warning if that is a guess."""
    named = _DECLARED_ENCODING.match(start)
    declared = known_encoding(named[1].decode()) if named else None
    if declared and not declared.startswith("utf") and detect_encoding(start, declared)[0] == declared:
        return declared, []
    return encoding_of_text_file(start)


def in_utf8(path: Path, folder: Path) -> tuple[Path, list[str]]:
    """The file itself if that is UTF-8 and says nothing else; otherwise a copy that is. With warnings."""
    return (path, []) if _is_utf8(head(path, _SAMPLE_BYTES)) else plain_copy(path, folder / "utf8" / path.name)


def _is_utf8(start: bytes) -> bool:
    named = _DECLARED_ENCODING.match(start)
    return encoding_of(start)[0].startswith("utf-8") and (not named or named[1].lower() == b"utf-8")


def plain_copy(path: Path, copy: Path) -> tuple[Path, list[str]]:
    """Writes a copy in UTF-8 that names no schema. Returns its path, and any warning about the encoding."""
    encoding, warnings = encoding_of(head(path, _SAMPLE_BYTES))
    copy.parent.mkdir(exist_ok=True)
    with path.open(encoding=encoding, errors="replace") as text, copy.open("w", encoding="utf-8") as out:
        start = _SCHEMA_LOCATION.sub("", _DECLARATION.sub("", text.read(_SAMPLE_BYTES)))
        out.write(f'<?xml version="1.0" encoding="UTF-8"?>{start}')
        shutil.copyfileobj(text, out)
    return copy, warnings


def prepare_gml(path: Path, folder: Path) -> tuple[Path, list[str], str | None]:
    """A copy, warnings, and the coordinate system if the file names just one.

    The copy is alone in its folder, since GDAL reads the schemas beside a GML file and those they name, and writes one.
    """
    copy, warnings = plain_copy(path, folder / "source.gml")
    try:  # GDAL stops at a fault without a word
        with copy.open("rb") as file:
            parser = expat.ParserCreate()
            while block := file.read(_SAMPLE_BYTES // 8):
                checkpoint()
                parser.Parse(block)
            parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise SourceError(
            f"Cannot read {path.name}: {error}. It may be damaged or cut short; get a new copy."
        ) from error
    codes = set(_SYSTEM.findall(head(copy, _SAMPLE_BYTES)))
    return copy, warnings, f"EPSG:{codes.pop().decode()}" if len(codes) == 1 else None


def kmz_in_utf8(path: Path, folder: Path) -> tuple[Path, list[str]]:
    """As `in_utf8`, for the KML files in a KMZ."""
    check_archive(path)
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if has_suffix(Path(name), ".kml")]
            if all(_is_utf8(archive.open(name).read(_SAMPLE_BYTES)) for name in names):
                return path, []
    except DAMAGE as error:
        raise SourceError(f"Cannot unpack {path.name}: {error}. Get a new copy.") from error
    unpack(path, folder / "kmz", names.__contains__)
    copy, warnings = folder / "utf8" / path.name, list[str]()
    copy.parent.mkdir()
    files = {
        file.relative_to(folder / "kmz").as_posix(): file for file in (folder / "kmz").rglob("*") if file.is_file()
    }
    with zipfile.ZipFile(copy, "w") as archive:
        for name in filter(files.__contains__, names):
            plain, warnings = plain_copy(files[name], folder / "utf8" / "part")
            archive.write(plain, name)
    return copy, warnings
