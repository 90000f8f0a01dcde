"""Finds the header and the data rows of a table that has no coordinate columns to go by."""

import re
from collections import Counter
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo.column import as_mask
from mapchat.geo.no_data import NO_DATA_TEXTS, NO_FIGURE_TEXTS
from mapchat.geo.numbers import parse_numbers
from mapchat.geo.text import counted, matching

Rows = list[list[str]]

TOTAL_WORDS = r"(grand )?(totals?|sum|summe|gesamt|insgesamt|totaal|totale)"
_FIGURES = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([T ].*)?"),
    "number": re.compile(r"[-+−(]?[$€£]?\d[\d.,'\s]*[%€)]?"),
}
_NOTE = re.compile(r"(?i)(sources?|notes?|quelle|fuente|bron)\b.*|[*†©#].*|[-=_`]{3,}|(\S+ ){5,}.*")
_UNIT = re.compile(r"(?i)[(\[].*[)\]]|[%$€£]|k?m[2²]?|ha|kg|usd|eur|gbp|count|number|persons|percent")
_MOST_NOTES = 20
_MOST_LABELS = 3  # the columns at the left in which a total may be named
_SAMPLE_ROWS = 200


def filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def header_row(rows: Rows) -> int:
    """The header's number among a table's first rows, from 1; 0 if the table begins with data."""
    fullest = max(map(filled, rows), default=0)
    full = [n for n, row in enumerate(rows) if filled(row) >= max(1, fullest * 0.6)]
    if not full:
        return 0
    body = [rows[n] for n in full[len(full) // 2 :]]
    kinds = _figure_columns(body)
    if not kinds or len(full) == 1:
        return 1 + next((n for n in full if not "".join(rows[n][:1]).strip().endswith(":")), full[0])
    usual = median(map(filled, body))
    first_data = next((n for n in full if filled(rows[n]) >= usual and not _names_columns(rows[n], kinds)), full[-1])
    headers = [n for n in full if n < first_data and _names_columns(rows[n], kinds)]
    if not headers:  # a header may leave many columns unnamed
        headers = [n for n in range(first_data) if filled(rows[n]) > 1 and _names_columns(rows[n], kinds)]
    if not headers:
        return 0 if full[0] == 0 else full[0] + 1
    # Of two that are as full, the first has units under it, unless a blank row sets it apart as a title.
    return 1 + max(headers, key=lambda n: (filled(rows[n]), sum(not filled(row) for row in rows[:n]), -n))


def _kind(cell: str) -> str | None:
    if cell.strip().lower() in NO_DATA_TEXTS:
        return None
    return next((kind for kind, pattern in _FIGURES.items() if pattern.fullmatch(cell.strip())), "text")


def _figure_columns(body: Rows) -> dict[int, str]:
    """The columns that mostly hold years, dates or other numbers, with which of those."""
    kinds = {}
    for position in range(max(map(len, body))):
        found = Counter(filter(None, (_kind(row[position]) for row in body if position < len(row))))
        if found and found["text"] <= 0.3 * found.total():
            kinds[position] = "number" if found["number"] else found.most_common(1)[0][0]
    return kinds


def _names_columns(row: list[str], kinds: dict[int, str]) -> bool:
    """Whether the row's cells differ in kind from the figures below them. Years and 1, 2, 3 can be names too."""
    cells = [(row[n].strip(), kind) for n, kind in kinds.items() if n < len(row) and _kind(row[n])]
    numbers = [cell for cell, _ in cells if _kind(cell) == "number"]
    if len(numbers) > 2 and numbers in ([str(start + n) for n in range(len(numbers))] for start in (0, 1)):
        return True
    return 2 * sum(_kind(cell) != kind for cell, kind in cells) >= len(cells)


def data_rows(columns: list[pa.Array], decimal_comma: bool) -> tuple[slice, list[str]]:
    """The rows that are left without units, totals and footnotes, and warnings that say what was left out."""
    start, stop, warnings = 0, len(columns[0]), list[str]()
    if has_second_header(columns, decimal_comma):
        start = 1
        warnings.append("Skipped a row of units or descriptions under the header.")
    notes = footnotes(columns)
    if notes:
        stop -= notes
        warnings.append(f"Skipped {counted(notes, 'row')} of notes at the foot.")
    if _is_total(columns, stop - 1, slice(start, stop - 1), decimal_comma):
        stop -= 1
        warnings.append("Skipped the last row, which holds totals.")
    elif _is_total(columns, start, slice(start + 1, stop), decimal_comma):
        start += 1
        warnings.append("Skipped the first row, which holds totals.")
    named = np.zeros(stop - start, bool)
    for texts in columns[:2]:
        named |= as_mask(pc.match_substring_regex(texts[start:stop], rf"(?i)^(sub-? ?)?{TOTAL_WORDS}:?$"))
    if named.any():
        warnings.append(f"Kept {counted(int(named.sum()), 'row')} named as a total, which a sum would include.")
    return slice(start, stop), warnings


def _numbers(texts: pa.Array, decimal_comma: bool) -> pa.Array | None:
    """None unless there are some, and every other cell is blank. Codes such as 007 are not numbers."""
    numbers = parse_numbers(texts, decimal_comma=decimal_comma)
    blank = as_mask(pc.is_in(pc.utf8_lower(texts), pa.array([*NO_DATA_TEXTS, *NO_FIGURE_TEXTS], texts.type)))
    if blank.all() or (np.isnan(numbers) & ~blank).any() or matching(texts, r"^0\d").any():
        return None
    return pa.array(numbers, from_pandas=True)


def labels_in(row: list[str]) -> list[str]:
    """A second header row as readable names, or none if it has units or tags. The Census writes "Estimate!!Total:"."""
    if all(not cell or _UNIT.fullmatch(cell) or cell[0] in "#-=_" for cell in row[1:]):
        return [""] * len(row)
    labels = [" ".join(re.sub(r"^Estimate!!|:(?=!!|$)", "", cell).split("!!")) for cell in row]
    return [label if labels.count(label) == 1 and not _UNIT.fullmatch(label) else "" for label in labels]


def names_figures(columns: list[pa.Array], decimal_comma: bool) -> bool:
    """Whether the first row has different words over every column of numbers, as a second header does."""
    over = [texts[0].as_py() for texts in columns if _numbers(texts[1:_SAMPLE_ROWS], decimal_comma) is not None]
    return len(set(over)) == len(over) and all(_kind(cell) == "text" for cell in over)


def has_second_header(columns: list[pa.Array], decimal_comma: bool) -> bool:
    """Whether the first row is only dashes, or has words over every column of numbers."""
    if len(columns[0]) <= 2:
        return False
    if all(re.fullmatch(r"[-=_: ]*", texts[0].as_py()) for texts in columns):
        return True
    over = [texts[0].as_py() for texts in columns if _numbers(texts[1:_SAMPLE_ROWS], decimal_comma) is not None]
    words = [cell for cell in over if _kind(cell)]
    if not words or any(_kind(cell) != "text" for cell in words):
        return False
    described = len(set(words)) == len(over) > 1 and not any(len(cell) < 4 or cell[0] in "<>" for cell in words)
    return described or all(map(_UNIT.fullmatch, words))


def footnotes(columns: list[pa.Array]) -> int:
    """How many of the last rows are a remark in the first cell alone, under rows that fill other cells."""
    rows = [list(row) for row in zip(*(texts[-_MOST_NOTES:].to_pylist() for texts in columns), strict=True)]
    alone = next((n for n, row in enumerate(reversed(rows)) if filled(row[1:])), 0)
    tail = [row[0] for row in rows[len(rows) - alone :]]
    return next((alone - n for n, cell in enumerate(tail) if _NOTE.fullmatch(cell)), 0)


def _is_total(columns: list[pa.Array], row: int, others: slice, decimal_comma: bool) -> bool:
    """Whether the row is named as a total, or has no name at all, and adds up a column of the other rows."""
    count = others.stop - others.start
    if count < 2:
        return False
    cells = [texts[row].as_py() for texts in columns]
    named = any(re.search(rf"(?i)\b{TOTAL_WORDS}\b|^all\b", cell) for cell in cells[:_MOST_LABELS])
    if not named and (count < 3 or cells[0] or any(_kind(cell) == "text" for cell in cells)):
        return False
    for texts in columns:
        own = _numbers(texts[row : row + 1], decimal_comma)
        rest = None if own is None else _numbers(texts[others], decimal_comma)
        total = 0 if own is None or rest is None else own[0].as_py()
        # A published total may be the sum of figures that were rounded afterwards.
        if total and total != pc.max(rest).as_py() and np.isclose(total, pc.sum(rest).as_py(), rtol=2e-3 * named):
            return True
    return False


def is_prose(rows: Rows) -> bool:
    """Whether lines of text fail to split into the same few cells, or begin with a sentence where names should be."""
    rows = [row for row in rows if filled(row)]
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if width < 2 or count < max(2, 0.75 * len(rows)):
        return True
    first = next(row for row in rows if len(row) == width)
    return len(" ".join(first).split()) > 4 * width or bool(re.search(r"\w{4}[.!]$", first[-1]))


def is_other_format(rows: Rows) -> bool:
    """Whether the rows are a web page, XML, JSON, a MapInfo header or binary data under a table's name."""
    text = "\n".join(",".join(row) for row in rows).lstrip()[:4000]
    unprintable = len(re.findall(r"[\x00-\x08\x0e-\x1f]", text))
    return unprintable > 0.01 * len(text) or bool(
        re.match(r'(?i)<[!?]|<html|!table|%PDF|\[?\s*\{\s*["\w]+"?\s*:', text)
    )
