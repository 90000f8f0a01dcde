"""Reads the attributes that exporters write into a KML placemark's description, as a table or as lines."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from mapchat.formats.raw import RawField
from mapchat.progress import checkpoint

_KML_FIELDS = ("name", "description", "id", "timestamp", "begin", "end", "snippet")
_UNSEEN = re.compile(r"(?is)<(script|style|head)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)")
_ROW = re.compile(r"(?i)</?(?:tr|table)\b[^<>]*>")
_CELL = re.compile(r"(?i)<(t[dh])\b[^<>]*>")
_BREAK = re.compile(r"(?i)</?(?:br|p|div|li|h\d|tr|hr|dt)\b[^<>]*>")
_TERM_END = re.compile(r"(?i):?\s*</dt\s*>\s*")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_LABELLED = re.compile(r"(?P<key>[^\W\d][^:=,!?]{0,49}?)\s*(?:=|\uff1a|:(?!//)(?!(?<=\d:)\d))\s*(?P<value>.*)")
_HEADINGS = re.compile(r"(?i)(field|attribute|property|key|column)s?( ?name)?\|(field |attribute )?values?|name\|value")
_NULLS = ("", "<null>", "null")
_LONGEST_KEY = 80
_LEAST_SHARE = 0.2  # of the descriptions, which must have a label for it to be more than a turn of phrase
_MOST_FIELDS = 500


def described_fields(fields: Sequence[RawField]) -> list[RawField]:
    """The fields that the descriptions hold, less those that the file also has as its own."""
    own = {field.name.lower(): field for field in reversed(fields)}
    description = own.get("description")
    if description is None or not pa.types.is_string(description.cells.type):
        return []
    distinct = pc.unique(description.cells).drop_null()
    places = pc.index_in(description.cells, distinct)
    records = _records(distinct.to_pylist())
    common = dict(Counter(key for record in records for key in record if not key.isdecimal()).most_common(_MOST_FIELDS))
    found = []
    for key in dict.fromkeys(key for record in records for key in record if key in common):
        cells = pc.take(pa.array([record.get(key) for record in records], pa.string()), places)
        twin = own.get(key.lower()) or own.get(key.lower().replace(" ", "_"))
        if twin is None or (key.lower() in _KML_FIELDS and twin.cells.to_pylist() != cells.to_pylist()):
            found.append(RawField(key, cells, part_of=description.name, untyped=True, iso_dates=True))
    return [field for field in found if field.cells.null_count < len(field.cells)]


def _records(descriptions: list[str]) -> list[dict[str, str | None]]:
    tables, lines = [], []
    for description in descriptions:
        checkpoint()
        escaped = "<" not in description and "&lt;" in description
        text = _UNSEEN.sub("", html.unescape(description) if escaped else description)
        tables.append(dict(_table_pairs(text)))
        lines.append({} if tables[-1] else dict(_line_pairs(text)))
    labels = Counter(key for pairs in lines for key in pairs)
    least = max(2, _LEAST_SHARE * len(descriptions)) if len(descriptions) > 1 or len(labels) < 2 else 1
    return [
        {
            key: None if value.lower() in _NULLS else value
            for key, value in pairs.items()
            if table or labels[key] >= least
        }
        for table, labelled in zip(tables, lines, strict=True)
        for pairs in [table or labelled]
    ]


def _table_pairs(text: str) -> Iterator[tuple[str, str]]:
    """Names and values from an HTML table with one pair to a row, or a row of names over a row of values."""
    split = [parts for row in _ROW.split(text) if len(parts := _CELL.split(row)) > 3]
    rows = [list(map(_plain, parts[2::2])) for parts in split]
    headed = [all(tag.lower() == "th" for tag in parts[1::2]) for parts in split]
    rows = [[cell for cell in row if cell not in (":", "=")] for row in rows]
    across = len(rows) == 2 and len(rows[0]) == len(rows[1]) and (headed == [True, False] or len(rows[0]) > 2)
    if across and not _HEADINGS.fullmatch("|".join(rows[0])):
        pairs = list(zip(*rows, strict=True))
    else:
        rows = rows[1:] if headed[:2] == [True, False] else rows
        pairs = [(row[0], row[1]) for row in rows if len(row) == 2 and not _HEADINGS.fullmatch("|".join(row))]
    return ((name, value) for key, value in pairs if 0 < len(name := key.rstrip(":= ")) <= _LONGEST_KEY)


def _line_pairs(text: str) -> Iterator[tuple[str, str]]:
    """Names and values from lines such as "Depth: 120" and "<b>Depth</b> = 120"."""
    text = _TERM_END.sub(": ", text)
    for line in _BREAK.split(text) if _BREAK.search(text) else text.splitlines():
        if found := _LABELLED.fullmatch(_plain(line)):
            yield found["key"], found["value"]


def _plain(markup: str) -> str:
    if "<" in markup:
        markup = _TAG.sub("", _BREAK.sub(" ", markup))
    return " ".join(html.unescape(markup).split())
