"""Makes up for a shapefile's missing or lying sidecars."""

import codecs
import re
import shutil
import struct
from pathlib import Path

from mapchat.errors import SourceError
from mapchat.formats.encodings import detect_encoding
from mapchat.formats.source import sidecar

_HEADER_BYTES = 100
_TABLE_HEADER_BYTES = 32
_SAMPLE_BYTES = 32 * 1024**2
# dBASE language driver ids. 0x57, "ANSI", is what most writers put whatever the text is.
_LANGUAGES = {
    0x01: "cp437",
    0x02: "cp850",
    0x03: "cp1252",
    0x13: "cp932",
    0x4D: "gbk",
    0x4E: "cp949",
    0x4F: "cp950",
    0x64: "cp852",
    0x65: "cp866",
    0xC8: "cp1250",
    0xC9: "cp1251",
    0xCA: "cp1254",
    0xCB: "cp1253",
}


def prepare_shapefile(path: Path, scratch: Path) -> tuple[Path, list[str], str | None]:
    """A path that GDAL can open, warnings, and the encoding of the attributes."""
    warnings: list[str] = []
    with path.open("rb") as file:
        declared_bytes = 2 * int.from_bytes(file.read(28)[24:], "big")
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
    with table.open("rb") as file:
        content = file.read(_SAMPLE_BYTES)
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
    page = sidecar(table, ".cpg")
    name = re.sub(r"^(ansi|oem)\s*", "", page.read_text("ascii", "ignore").strip().lower()) if page else ""
    name = re.sub(r"^8859-?", "iso8859-", name)
    try:
        return codecs.lookup(f"cp{name}" if name.isdigit() else name).name
    except (LookupError, ValueError):
        return None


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
