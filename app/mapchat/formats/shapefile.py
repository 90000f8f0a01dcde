"""Makes up for a shapefile's missing or lying sidecars."""

import re
import shutil
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.errors import SourceError
from mapchat.formats.encodings import detect_encoding, known_encoding
from mapchat.formats.raw import RawField
from mapchat.formats.sniffing import head
from mapchat.formats.source import sidecar

_HEADER_BYTES = 100
_TABLE_HEADER_BYTES = 32
_SAMPLE_BYTES = 32 * 1024**2
_EXACT_IN_A_FLOAT = 2**53
# dBASE language driver ids. 0x57, "ANSI", is what most writers put whatever the text is.
_LANGUAGE_IDS = {
    "cp437": "01 09 0B 0D 0F 11 15 18 19 1B",
    "cp737": "6A 86",
    "cp850": "02 0A 0E 10 12 14 16 1A 1D 25 37",
    "cp852": "1F 22 23 40 64 87",
    "cp857": "6B 88",
    "cp860": "24",
    "cp861": "67",
    "cp863": "1C 6C",
    "cp865": "08 17 66",
    "cp866": "26 65",
    "cp874": "50 7C",
    "cp932": "13 7B",
    "cp949": "4E 79",
    "cp950": "4F 78",
    "cp1250": "C8",
    "cp1251": "C9",
    "cp1252": "03 58 59",
    "cp1253": "CB",
    "cp1254": "CA",
    "cp1255": "7D",
    "cp1256": "7E",
    "cp1257": "CC",
    "gbk": "4D 7A",
    "mac-cyrillic": "96",
    "mac-greek": "98",
    "mac-latin2": "97",
    "mac-roman": "04",
}
_LANGUAGES = {number: encoding for encoding, numbers in _LANGUAGE_IDS.items() for number in bytes.fromhex(numbers)}


def prepare_shapefile(path: Path, scratch: Path) -> tuple[Path, list[str], str | None]:
    """A path that GDAL can open, warnings, and the encoding of the attributes."""
    warnings: list[str] = []
    declared_bytes = 2 * int.from_bytes(head(path, 28)[24:], "big")
    _check_size(path, max(declared_bytes, _HEADER_BYTES))
    encoding = None
    if table := sidecar(path, ".dbf"):
        encoding, warning = _encoding(table)
        warnings += filter(None, [warning])
    else:
        warnings.append("The .dbf file is missing, so the layer has no attributes.")
    if not sidecar(path, ".shx"):
        path = _copy_with_index(path, scratch)
        warnings.append("The .shx file is missing; the index was rebuilt from the shapes.")
    return path, warnings, encoding


def prepare_dbf(path: Path) -> tuple[list[str], str]:
    """Warnings and the encoding, for a table that has no .shp."""
    encoding, warning = _encoding(path)
    warnings = [warning] if warning else []
    if sidecar(path, ".shx") or sidecar(path, ".prj"):
        warnings.append(
            "The .shp file is missing, so this opened as a table with no positions. Put it beside the .dbf."
        )
    return warnings, encoding


def _check_size(path: Path, declared_bytes: int) -> None:
    if path.stat().st_size < declared_bytes:
        raise SourceError(f"{path.name} is cut short: it is smaller than its header says. Get a new copy.")


def _encoding(table: Path) -> tuple[str, str | None]:
    content = head(table, _SAMPLE_BYTES)
    _check_size(table, _TABLE_HEADER_BYTES)
    records, header_end, record_bytes = struct.unpack_from("<IHH", content, 4)
    _check_size(table, header_end + records * record_bytes)
    names = b" ".join(content[at : at + 11].partition(b"\0")[0] for at in range(32, header_end - 1, 32))
    declared = _declared_encoding(table) or _LANGUAGES.get(content[29])
    encoding, guessed = detect_encoding(names + b" " + content[header_end:], declared)
    if declared and encoding != declared:
        return encoding, f"The file says that its text is {declared}, but it is not; read as {encoding}."
    return encoding, f"The file does not name its text encoding; read as {encoding}." if guessed else None


def _declared_encoding(table: Path) -> str | None:
    page = sidecar(table, ".cpg") or sidecar(table, ".cst")  # GeoServer writes the second
    name = head(page, 200).replace(b"\0", b"").decode("ascii", "ignore").strip() if page else ""
    if language := re.fullmatch(r"(?i)ldid/(\d+)", name):
        return _LANGUAGES.get(int(language[1]))
    encoding = known_encoding(name)
    return encoding if encoding and b"name".decode(encoding, "replace") == "name" else None


def with_long_integers(path: Path, fields: list[RawField]) -> list[RawField]:
    """GDAL reads a dBASE number of over 18 digits as a float. Whole ones that lose digits that way become text."""
    table = sidecar(path, ".dbf")
    for position, field in enumerate(fields):
        is_float = pa.types.is_float64(field.cells.type)
        if table and is_float and (pc.max(pc.abs(field.cells)).as_py() or 0) >= _EXACT_IN_A_FLOAT:
            texts = _written_numbers(table, position)
            if len(texts) == len(field.cells) and pc.all(pc.match_substring_regex(texts, r"^-?\d+$")).as_py():
                fields[position] = replace(field, cells=texts)
    return fields


def _written_numbers(table: Path, position: int) -> pa.Array:
    """The cells of a field of numbers as they are written, less any fraction of zeros, in rows not deleted."""
    records, header_end, record_bytes = struct.unpack_from("<IHH", head(table, _TABLE_HEADER_BYTES), 4)
    widths = head(table, header_end)[_TABLE_HEADER_BYTES + 16 :: 32]
    start, width = 1 + sum(widths[:position]), widths[position]
    rows = np.memmap(table, np.uint8, "r", header_end, (records, record_bytes))
    cells = np.ascontiguousarray(rows[rows[:, 0] != ord("*"), start : start + width]).view(f"S{width}").ravel()
    texts = pc.replace_substring_regex(pa.array(np.strings.decode(cells, "latin1")), r"[ *]|\.0*\s*$", "")
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _copy_with_index(path: Path, scratch: Path) -> Path:
    copy = scratch / "indexed.shp"
    for suffix in (".shp", ".dbf", ".prj"):
        if part := sidecar(path, suffix):
            shutil.copyfile(part, copy.with_suffix(suffix))
    entries = bytearray()
    with path.open("rb") as shapes:
        header = bytearray(shapes.read(_HEADER_BYTES))
        while len(record := shapes.read(8)) == 8:
            entries += struct.pack(">I", (shapes.tell() - 8) // 2) + record[4:]
            shapes.seek(2 * int.from_bytes(record[4:], "big"), 1)
    header[24:28] = struct.pack(">I", (_HEADER_BYTES + len(entries)) // 2)
    copy.with_suffix(".shx").write_bytes(header + entries)
    return copy
