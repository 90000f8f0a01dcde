"""How answers, maps and pictures show in a notebook. All text is escaped, since it comes from the data."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from mapchat.geo.text import shortened
from mapchat.plan.units import with_unit

_MOST_ROWS = 20
_MOST_COLUMNS = 12
_LONGEST_CELL = 200
_FLOAT_DIGITS = 7


class Png(bytes):
    """Shows as the picture."""

    def __repr__(self) -> str:
        return f"<PNG of {len(self):,} bytes>"

    __str__ = __repr__

    def _repr_png_(self) -> bytes:
        return bytes(self)


def answer_html(answer: Mapping[str, Any]) -> str:
    """The text, the start of the table, how the question was read, and what to ask next."""
    parts = [f'<p style="white-space: pre-wrap">{escape(answer["text"])}</p>']
    if (table := answer["table"]) and table["rows"]:
        headings = [with_unit(column["name"], column["unit"]) for column in table["columns"]]
        parts.append(_table(headings[:_MOST_COLUMNS], [row[:_MOST_COLUMNS] for row in table["rows"][:_MOST_ROWS]]))
        cuts = [f"{_MOST_ROWS} of {table['rowCount']:,} rows"] * (table["rowCount"] > _MOST_ROWS)
        cuts += [f"{_MOST_COLUMNS} of {len(headings):,} columns"] * (len(headings) > _MOST_COLUMNS)
        parts += [_remark(f"The first {' and '.join(cuts)}; to_dataframe() has them all.")] * bool(cuts)
    parts += [_remark(f"Read as: {answer['reading']}")] * bool(answer["reading"])
    parts += [_remark(f"Unverified: {doubt}") for doubt in answer["unverified"]]
    parts += [_remark(f"Try: {choice['question']}") for choice in answer["choices"]]
    return _plain("".join(parts))


def layers_html(layers: Sequence[Mapping[str, Any]]) -> str:
    """A table of the layers, and what was guessed or repaired in each."""
    rows = [
        [each["name"], each["count"], each["geometryType"] or "table", ", ".join(f["name"] for f in each["fields"])]
        for each in layers
    ]
    remarks = [_remark(f"{layer['name']}: {warning}") for layer in layers for warning in layer["warnings"]]
    return _plain("".join([_table(["layer", "rows", "geometry", "fields"], rows), *remarks]))


def _plain(html: str) -> str:
    """The classes keep a notebook from setting the text between two dollar signs as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _remark(text: str) -> str:
    return f'<p style="opacity: 0.7; font-size: 90%">{escape(text)}</p>'


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"<td>{value:.0f}</td>" if abs(value) >= 10**_FLOAT_DIGITS else f"<td>{value:.{_FLOAT_DIGITS}g}</td>"
    return f"<td>{'' if value is None else escape(shortened(str(value), _LONGEST_CELL))}</td>"
