"""Finds the cells of a sheet whose number format changes what they mean. Calamine gives values alone."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from mapchat.progress import checkpoint

Formats = dict[int, dict[int, str]]  # by row and column, from 0: "%", or a mask such as "00000"

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_MASK = re.compile(r"\(?00[0() /-]*(\.0+)?")
_REFERENCE = re.compile(rb'\sr="([A-Z]+)(\d+)"')
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_ALWAYS_ALLOWED_CELLS = 1_000_000
_BYTES_AT_ONCE = 4 * 1024**2
_MOST_REPEATS = 100_000


def plain_format(code: str) -> str:
    """A cell's number format reduced to "%" for a percentage, to its mask if it pads with zeros, or else to ""."""
    if "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", code).partition(";")[0]:
        return "%"
    mask = re.sub(r'["\\]|\[[^\]]*\]', "", code).partition(";")[0]
    return mask if _MASK.fullmatch(mask) else ""


def is_mostly_empty(path: Path, sheet: str) -> bool:
    """Whether an xlsx sheet spans far more cells than it holds, as one stray cell can make it."""
    with zipfile.ZipFile(path) as archive:
        member = _member_of(archive, sheet)
        with archive.open(member) as file:
            corners = _DIMENSION.findall(file.read(4096))
        size = archive.getinfo(member).file_size
        if not corners or size < _BYTES_AT_ONCE:  # the stated size may be wrong, and looking costs little
            corners = [corner for piece in _pieces(archive, member) for corner in _REFERENCE.findall(piece)]
    columns = max(map(_column_number, {letters for letters, _ in corners}), default=0) + 1
    return columns * max((int(row) for _, row in corners), default=0) > max(_ALWAYS_ALLOWED_CELLS, size)


def xlsx_formats(path: Path, sheet: str) -> Formats:
    found: Formats = defaultdict(dict)
    with zipfile.ZipFile(path) as archive:
        if not (styles := _telling_styles(archive)):
            return found
        cell = re.compile(rb'<(?:\w+:)?c(?=\s)[^>]*?\ss="(' + b"|".join(styles) + rb')"[^>]*(?<!/)>')
        for match in (
            match for piece in _pieces(archive, _member_of(archive, sheet)) for match in cell.finditer(piece)
        ):
            if place := _REFERENCE.search(match[0]):
                found[int(place[2]) - 1][_column_number(place[1])] = styles[match[1]]
    return found


def _telling_styles(archive: zipfile.ZipFile) -> dict[bytes, str]:
    """The plain format of each style that has one, by the number that a cell gives for its style."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    own = {each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    codes = ({**_BUILT_IN, **own}.get(each.get("numFmtId", ""), "") for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % number: plain for number, code in enumerate(codes) if (plain := plain_format(code))}


def _member_of(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    ids = {each.get("name"): next((v for key, v in each.items() if key.endswith("}id")), "") for each in sheets}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {link.get("Id"): link.get("Target", "") for link in links}[ids[sheet]]
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _pieces(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """The member's XML in pieces, each of which ends before a tag."""
    with archive.open(member) as file:
        rest = b""
        while piece := file.read(_BYTES_AT_ONCE):
            checkpoint()
            whole, mark, rest = (rest + piece).rpartition(b"<")
            rest = mark + rest
            yield whole


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def ods_formats(path: Path, sheet: str) -> Formats:
    """An OpenDocument cell says that it is a percentage, and holds the text that it shows."""
    found: Formats = defaultdict(dict)
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if not re.search(rb'"percentage"|>0\d', content):
        return found
    tables = ElementTree.fromstring(content).iterfind(".//{*}spreadsheet/{*}table")
    top = 0
    for row in (
        row for table in tables if _attribute(table, "name") == sheet for row in table.iterfind(".//{*}table-row")
    ):
        left, height = 0, int(_attribute(row, "number-rows-repeated") or 1)
        for cell in row:
            width, kind = int(_attribute(cell, "number-columns-repeated") or 1), _attribute(cell, "value-type")
            shown = "".join(cell.itertext()).strip()
            is_padded = kind == "float" and re.match(r"0\d", shown)
            plain = "%" if kind == "percentage" else plain_format(re.sub(r"\d", "0", shown)) if is_padded else ""
            for down, across in (divmod(n, width) for n in range(min(height * width, _MOST_REPEATS) * bool(plain))):
                found[top + down][left + across] = plain
            left += width
        top += height
    return found


def _attribute(element: ElementTree.Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")
