"""The rows of a CSV file, as text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from mapchat.errors import SourceError
from mapchat.formats.encodings import encoding_of_text_file
from mapchat.formats.source import MAX_FEATURES, TableLayout, check_limit
from mapchat.progress import checkpoint

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".psv")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".xlsm", ".xls", ".ods")
SEPARATORS = (",", ";", "\t", "|")
_SAMPLE_BYTES = 64 * 1024**2
_BYTES_AT_ONCE = 8 * 1024**2
_SAMPLE_ROWS = 100
_MAX_CELL_CHARACTERS = 2**30  # one cell of WKT can hold a whole coastline
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*')


def check_row_count(path: Path, layout: TableLayout) -> None:
    """Refuse a file of too many rows before parsing any. Line breaks in quotes, and empty lines, are not counted."""
    if path.stat().st_size < 2 * MAX_FEATURES or "utf-16" in str(layout.encoding) or "utf-32" in str(layout.encoding):
        return
    lines = quotes = 0
    with path.open("rb") as file:
        while piece := file.read(_BYTES_AT_ONCE):
            checkpoint()
            characters = np.frombuffer(piece.replace(b"\r", b""), np.uint8)
            breaks, marks = (np.flatnonzero(characters == ord(character)) for character in '\n"')
            breaks = breaks[np.diff(breaks, prepend=-2) > 1]
            lines += int(np.count_nonzero((np.searchsorted(marks, breaks) + quotes) % 2 == 0))
            quotes += len(marks)
            check_limit(path.name, lines - (layout.header_row or 1), MAX_FEATURES, "rows")


def guess_text_layout(path: Path, layout: TableLayout) -> tuple[TableLayout, list[str]]:
    """Fill in the encoding and the separator."""
    encoding, warnings = layout.encoding, list[str]()
    if encoding is None:
        with path.open("rb") as file:
            encoding, warnings = encoding_of_text_file(file.read(_SAMPLE_BYTES))
    layout = layout.model_copy(update={"encoding": encoding})
    separator = layout.separator or max(SEPARATORS, key=lambda option: _regularity(path, layout, option))
    return layout.model_copy(update={"separator": separator}), warnings


def rival_separator(path: Path, layout: TableLayout) -> str | None:
    """One that splits as many rows as the comma does. Commas also occur in text and numbers, so it is likelier."""
    rows = {option: _regularity(path, layout, option)[0] for option in SEPARATORS}
    return next((option for option in SEPARATORS if option != "," and rows[option] >= max(rows[","], 2)), None)


def _regularity(path: Path, layout: TableLayout, separator: str) -> tuple[int, int]:
    """How many of the first rows the separator splits alike, header included, and into how many cells."""
    widths: Counter[int] = Counter()
    with suppress(SourceError):  # if this is the right separator, reading the file will say what is wrong
        for row in islice(text_rows(path, layout.model_copy(update={"separator": separator})), _SAMPLE_ROWS):
            widths[len(row)] += len(row) > 1
    return max(((count, width) for width, count in widths.items() if count), default=(0, 0))


def text_rows(path: Path, layout: TableLayout) -> Iterator[list[str]]:
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    try:
        with path.open(encoding=layout.encoding, errors="replace", newline="") as file:
            # Spreadsheets may write a first line that only names the separator.
            lines = (
                "\n" if n == 0 and _SEPARATOR_HINT.fullmatch(line) else line.rstrip("\x1a")
                for n, line in enumerate(file)
            )
            reader = csv.reader(lines, delimiter=layout.separator or ",", skipinitialspace=True)
            start = 1
            for row in reader:
                if reader.line_num - start > 1 and _swallows_rows(row, layout.separator or ","):
                    raise SourceError(
                        f"{path.name} has a quote on line {start} that is never closed. Close or remove it."
                    )
                start = reader.line_num + 1
                yield row
    except (csv.Error, LookupError, UnicodeError) as error:
        raise SourceError(f"Cannot read {path.name} as a table: {error}. Save it again as UTF-8 CSV.") from error


def _swallows_rows(row: list[str], separator: str) -> bool:
    """An open quote runs on to the end of the file, and takes the last line break with it."""
    last = row[-1] if row else ""
    return last.endswith("\n") and all(separator in line for line in last.splitlines()[1:] if line)
