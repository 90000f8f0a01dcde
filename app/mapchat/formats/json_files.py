"""Makes a JSON source safe and readable for GDAL."""

import json
import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mapchat.errors import SourceError
from mapchat.formats.encodings import detect_encoding, wide_encoding
from mapchat.progress import checkpoint

# "crs", in any case and however its letters are escaped
_CRS_MEMBER = re.compile(
    rb'"(?:c|\\u00[46]3)(?:r|\\u00[57]2)(?:s|\\u00[57]3)(?:\\u0000[^",]*)?"\s*:\s*(?=\{)', re.IGNORECASE
)
_GEOMETRY_MEMBER = re.compile(rb'"geometry"\s*:\s*(?:\{|null)')
_QUOTED_COORDINATES = re.compile(rb'("coordinates"\s*:\s*)(\[[\s\[]*"[-+\d][-+\d.eE"\s,\[\]]*\])')
_EPSG_LINK = re.compile(r"epsg\D{1,4}(\d{4,6})", re.IGNORECASE)
_STRING = re.compile(rb'"[^"\\]*+(?:\\.?[^"\\]*+)*+"?', re.DOTALL)
_SAMPLE_BYTES = 8 * 1024**2
_MAX_NESTING = 1024  # GDAL's own limit, past which it says only that the file cannot be read


class PreparedJson(NamedTuple):
    name: str  # as GDAL is to open it
    warnings: list[str]
    crs: str | None  # what a link stood for; "" if that cannot be told
    geometries: int  # about how many features the text has, since GDAL skips a malformed one without a word


def prepare_json(path: Path, scratch: Path) -> PreparedJson:
    original, warnings = path, []
    with path.open("rb") as file:
        head = file.read(_SAMPLE_BYTES)
    wide = wide_encoding(head[:200])
    encoding, guessed = (wide, False) if wide else detect_encoding(head)
    if not encoding.startswith("utf-8"):
        head = path.read_bytes().decode(encoding, "replace").encode()
        path = _copy(scratch, head)
        warnings += [f"The text is not UTF-8; read as {encoding}."] * guessed
    if _depth(head) > _MAX_NESTING and _depth(_STRING.sub(b"", head)) > _MAX_NESTING:
        raise SourceError(f"{original.name} is nested more than {_MAX_NESTING:,} levels deep. Export it again.")
    if _QUOTED_COORDINATES.search(head):
        path = _copy(
            scratch, _QUOTED_COORDINATES.sub(lambda match: match[1] + match[2].replace(b'"', b""), path.read_bytes())
        )
        warnings.append("Coordinates were written as text, and read as numbers.")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        links = [
            match for match in _matches(_CRS_MEMBER, content) if _is_link(content[match.end() : match.end() + 4096])
        ]
        geometries = sum(1 for _ in _matches(_GEOMETRY_MEMBER, content))
        if re.search(rb'"exceededTransferLimit"\s*:\s*true', content[:4096] + content[-4096:]):
            warnings.append("The server that made this file had more features than it sent.")
        linked_crs = None
        if links:  # GDAL would fetch the address, so the member gets a name that it does not know
            code = _EPSG_LINK.search(content[links[0].end() : links[0].end() + 400].decode(errors="replace"))
            linked_crs = f"EPSG:{code[1]}" if code else ""
            cleaned = bytearray(content)
            for match in links:
                cleaned[match.start() : match.end()] = b'"_":'.ljust(match.end() - match.start())
            path = _copy(scratch, cleaned)
            warnings.append("The file gives its coordinate system as a link, which was not followed.")
    return PreparedJson(f"{_driver(original, head)}:{path}", warnings, linked_crs, geometries)


def _matches(pattern: re.Pattern[bytes], content: mmap.mmap) -> Iterator[re.Match[bytes]]:
    """A piece at a time, since a search holds the GIL. Pieces end at a comma, which neither pattern spans."""
    start = 0
    while start < len(content):
        checkpoint()
        stop = content.find(b",", start + _SAMPLE_BYTES) + 1 or len(content)
        yield from pattern.finditer(content, start, stop)
        start = stop


def _depth(text: bytes) -> int:
    characters = np.frombuffer(text[:_SAMPLE_BYTES], np.uint8)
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
