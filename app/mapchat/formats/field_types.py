"""Gives a file's fields their types, by the same rules for every format."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.formats.nested import with_parts
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.source import MAX_FIELDS, Source, check_limit
from mapchat.geo.column import Column, plain_array
from mapchat.geo.dates import ISO_DATE, WrittenDates
from mapchat.geo.field_values import FieldFormat, Habits
from mapchat.geo.layer import Layer
from mapchat.geo.text import counted, matching, one_line, unused_name
from mapchat.progress import checkpoint

T = TypeVar("T")
_MOST_FIELD_WARNINGS = 12
_SHORT_INTEGER = r"^(-?(0|[1-9]\d{0,14}))?$"
_PLAIN_DECIMAL = r"^(-?(0|[1-9]\d{0,14})(\.\d+)?)?$"
_MANY_DECIMALS = r"\.\d{4}"
_LARGEST_EXACT = 1e15


def typed_layer(raw: RawLayer, source: Source) -> Layer:
    """`source.fields` has what the analyst set. The rest is decided from each field and from what the others show."""
    fields: dict[str, RawField] = {}
    own_names = {field.name for field in raw.fields}
    for field in with_parts(raw.fields):
        check_limit(source.path.name, len(fields) + 1, MAX_FIELDS, "fields")
        taken = field.name in fields or (field.name in own_names and field not in raw.fields)
        fields[unused_name(field.name, {*fields, *own_names}) if taken else field.name] = field
    wholes = {field.part_of for field in fields.values()}
    columns = {
        name: _column(name, field, source.fields.get(name, FieldFormat()), has_parts=name in wholes)
        for name, field in fields.items()
    }
    habits = _habits(raw, columns, fields)
    warnings = [warning for field in fields.values() for warning in _codes_without_words(field)]
    for name, column in columns.items():
        checkpoint()
        column = column.in_file(habits)
        warnings += column.values.warnings()
        columns[name] = _stored(column, fields[name])
    if more := len(warnings[_MOST_FIELD_WARNINGS:]):
        warnings[_MOST_FIELD_WARNINGS:] = [f"There {'is' if more == 1 else 'are'} {counted(more, 'more such remark')}."]
    return Layer(
        raw.shapes,
        columns,
        raw.crs,
        (*raw.warnings, *warnings),
        is_table=raw.crs is None,
        position_fields=raw.position_fields,
        former_rows=raw.former_rows,
    )


def column_like(known: Column, cells: pa.Array) -> Column:
    """Other cells of a field, which are read as its known ones are."""
    column = _column(known.name, RawField(known.name, cells), known.format, has_parts=False)
    vars(column)["values"] = known.values.of_others(column.array)
    return column


def _column(name: str, field: RawField, wanted: FieldFormat, *, has_parts: bool) -> Column:
    checkpoint()
    cells, domain = field.cells, field.domain if wanted.type != "number" else {}
    if field.untyped and not domain:
        cells = plain_array(cells)
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
        cells = _plain_numbers(cells) if wanted == FieldFormat() else cells
    column = Column(name, cells) if field.is_coded and pa.types.is_dictionary(cells.type) else Column.of(name, cells)
    if domain:
        words = [domain.get(code.strip(), code) for code in column.texts.to_pylist()]
        column = Column.of(name, pa.array([*words, None], pa.string()).take(column.codes))
    elif wanted.type == "text" and column.type != "text":
        column = Column.of(name, column.texts.take(pa.array(column.codes, mask=np.asarray(column.array.is_null()))))
    if wanted.decimal_comma is None:
        wanted = wanted.model_copy(update={"decimal_comma": field.decimal_comma})
    alias = one_line(field.alias, 200)
    return replace(
        column,
        format=wanted,
        alias=alias if alias.casefold() != name.casefold() else "",
        part_of=field.part_of,
        has_parts=has_parts,
        domain=domain,
    )


def _plain_numbers(texts: pa.Array) -> pa.Array:
    """A short cut for the commonest fields, whose numbers can be read in only one way; else the texts."""
    if texts.null_count == len(texts):
        return texts
    head = texts[:1000].drop_null()
    is_decimal = matching(head, _MANY_DECIMALS).any()
    pattern = _PLAIN_DECIMAL if is_decimal else _SHORT_INTEGER
    if matching(head, pattern).all() and pc.all(pc.match_substring_regex(texts, pattern)).as_py():
        return texts.cast(pa.float64() if is_decimal else pa.int64())
    return texts


def _codes_without_words(field: RawField) -> Iterable[str]:
    used = Column.of(field.name, field.cells).texts.to_pylist() if field.domain else []
    if unlisted := [code for code in used if code.strip() and code.strip() not in field.domain]:
        codes = counted(len(unlisted), "code")
        yield f"{field.name} has {codes} that its domain does not list, such as {unlisted[0][:40]}."


def _habits(raw: RawLayer, columns: Mapping[str, Column], fields: Mapping[str, RawField]) -> Habits:
    """How the file writes decimals and dates. Coordinates are often written by a program, so they count last."""
    shown = {name: column.values.shown_habits for name, column in columns.items()}
    were_text = (name for name, column in columns.items() if fields[name].untyped and column.type == "number")
    marks = {name: habits.decimal_comma for name, habits in shown.items()} | dict.fromkeys(were_text, False)
    options = (
        raw.decimal_comma,
        _agreed(mark for name, mark in marks.items() if name not in raw.position_fields),
        _agreed(field.decimal_comma for field in fields.values()),
        False if raw.separator == "," else None,
    )
    mark = next((option for option in options if option is not None), None)
    return Habits(mark, _agreed(habits.date_order for habits in shown.values()), raw.separator == ";")


def _agreed(votes: Iterable[T | None]) -> T | None:
    counts = Counter(vote for vote in votes if vote is not None)
    return next(iter(counts)) if len(counts) == 1 else None


def _stored(column: Column, field: RawField) -> Column:
    """A text column converted to numbers or dates, where the format had no way to store them so."""
    if column.type != "text" or column.format.type == "text":
        return column
    values = column.values
    if field.untyped and values.is_bare and (numbers := values.numbers_with_codes) is not None:
        array = pa.array(numbers, from_pandas=True)
        is_whole = not np.nansum(numbers % 1) and np.nanmax(np.abs(numbers), initial=0) < _LARGEST_EXACT
        has_decimals = matching(column.texts, r"[.,](\d\d?|\d{4,})$|[eE]").any()
        array = array.cast(pa.int64()) if is_whole and not has_decimals else array
        return replace(column, array=array, caveats_as_text=values.caveats)
    if (
        field.iso_dates
        and len(column.texts)
        and all(matching(part, ISO_DATE).all() for part in (column.texts[:50], column.texts))
    ):
        dates = WrittenDates(column.texts).values(None)
        if not np.isnat(dates).any():
            keeps_more = matching(column.texts, r"(Z|:\d\d[.+-][\d:+-]+)$").any()
            array = pa.array(np.append(dates, np.datetime64("NaT"))[column.codes], pa.timestamp("s"), from_pandas=True)
            return replace(column, array=array, written=column.array if keeps_more else None)
    return column
