"""Makes a JSON source safe and readable for GDAL."""

import json
import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mapchat.errors import SourceError
from mapchat.formats.encodings import encoding_of_text_file
from mapchat.progress import checkpoint

# "crs", in any case and however its letters are escaped
_CRS_MEMBER = re.compile(
    rb'"(?:c|\\u00[46]3)(?:r|\\u00[57]2)(?:s|\\u00[57]3)(?:\\u0000[^",]*)?"\s*:\s*(?=\{)', re.IGNORECASE
)
_GEOMETRY_MEMBER = re.compile(rb'"geometry"\s*:\s*(?:\{|null)')
_QUOTED_COORDINATES = re.compile(rb'("coordinates"\s*:\s*)(\[[\s\[]*"[-+\d][-+\d.eE"\s,\[\]]*\])')
_WAS_CUT_OFF = re.compile(rb'"exceededTransferLimit"\s*:\s*true')
_EPSG_LINK = re.compile(r"epsg\D{1,4}(\d{4,6})", re.IGNORECASE)
_STRING = re.compile(rb'"[^"\\]*+(?:\\.?[^"\\]*+)*+"?', re.DOTALL)
_SAMPLE_BYTES = 8 * 1024**2
_MAX_NESTING = 1024  # GDAL's own limit, past which it says only that the file cannot be read


class PreparedJson(NamedTuple):
    name: str  # as GDAL is to open it
    warnings: list[str]
    crs: str | None  # what a link stood for; "" if that cannot be told
    geometries: int  # about how many features the text has, since GDAL skips a malformed one without a word


def prepare_json(original: Path, scratch: Path) -> PreparedJson:
    """What has to be mended is mended in a copy."""
    path, head = original, _head(original)
    encoding, warnings = encoding_of_text_file(head)
    if not encoding.startswith("utf-8"):
        path = _copy(scratch, path.read_bytes().decode(encoding, "replace").encode())
        head = _head(path)
    # Brackets within strings rarely matter, and taking the strings out is slow.
    if _depth(head) > _MAX_NESTING and _depth(_STRING.sub(b"", head)) > _MAX_NESTING:
        raise SourceError(f"{original.name} is nested more than {_MAX_NESTING:,} levels deep. Export it again.")
    if _QUOTED_COORDINATES.search(head):
        path = _copy(scratch, _QUOTED_COORDINATES.sub(_unquoted, path.read_bytes()))
        warnings.append("Coordinates were written as text, and read as numbers.")
    linked_crs = None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        geometries = sum(1 for _ in _matches(_GEOMETRY_MEMBER, content))
        if _WAS_CUT_OFF.search(content[:4096] + content[-4096:]):
            warnings.append("The server that made this file had more features than it sent.")
        if unlinked := _without_crs_links(content):
            path, linked_crs = _copy(scratch, unlinked[0]), unlinked[1]
            warnings.append("The file gives its coordinate system as a link, which was not followed.")
    return PreparedJson(f"{_driver(original, head)}:{path}", warnings, linked_crs, geometries)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_SAMPLE_BYTES)


def _unquoted(coordinates: re.Match[bytes]) -> bytes:
    return coordinates[1] + coordinates[2].replace(b'"', b"")


def _without_crs_links(content: mmap.mmap) -> tuple[bytearray, str] | None:
    """GDAL would fetch a link, so its member gets a name that GDAL does not know. With the code that it gave."""
    links = [match for match in _matches(_CRS_MEMBER, content) if _is_link(content[match.end() : match.end() + 4096])]
    if not links:
        return None
    code = _EPSG_LINK.search(content[links[0].end() : links[0].end() + 400].decode(errors="replace"))
    cleaned = bytearray(content)
    for match in links:
        cleaned[match.start() : match.end()] = b'"_":'.ljust(match.end() - match.start())
    return cleaned, f"EPSG:{code[1]}" if code else ""


def _matches(pattern: re.Pattern[bytes], content: mmap.mmap) -> Iterator[re.Match[bytes]]:
    """A piece at a time, since a search holds the GIL. Pieces end at a comma, which neither pattern spans."""
    start = 0
    while start < len(content):
        checkpoint()
        stop = content.find(b",", start + _SAMPLE_BYTES) + 1 or len(content)
        yield from pattern.finditer(content, start, stop)
        start = stop


def _depth(text: bytes) -> int:
    characters = np.frombuffer(text, np.uint8)
    opens, closes = (np.isin(characters, list(brackets)) for brackets in (b"[{", b"]}"))
    return int(np.where(opens[opens | closes], 1, -1).cumsum().max(initial=0))


def _copy(scratch: Path, content: bytes | bytearray) -> Path:
    copy = scratch / f"{len(list(scratch.iterdir()))}.json"
    copy.write_bytes(content)
    return copy


def _is_link(following: bytes) -> bool:
    try:
        member, _ = json.JSONDecoder().raw_decode(following.decode(errors="replace"))
    except (ValueError, RecursionError):
        return True
    kinds = [str(value).lower() for key, value in member.items() if key.lower().startswith("type")]
    return any(kind.startswith(("link", "url")) for kind in kinds)


def _driver(path: Path, head: bytes) -> str:
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not start.startswith((b"{", b"\x1e")):
        raise SourceError(f"{path.name} is not GeoJSON, Esri JSON or TopoJSON. Export it again as one of those.")
    if start.startswith(b"\x1e") or re.match(rb"\{[^\n]*\}\s*\n\s*\{", start):
        return "GeoJSONSeq"
    if re.search(rb'"type"\s*:\s*"Topology"', start):
        return "TopoJSON"
    esri = re.search(rb'"esriGeometry|"attributes"\s*:', start) and not re.search(rb'"coordinates"\s*:', start)
    return "ESRIJSON" if esri else "GeoJSON"
