"""SQL that reads a table's cells as `geo.field_values` and `geo.text` read a file's."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from mapchat.geo import no_data
from mapchat.geo.column import Column
from mapchat.geo.text import PLAIN_LETTERS, fold
from mapchat.services.postgis.catalogue import Table
from mapchat.services.postgis.statements import Parameters

_MOST_KNOWN_TEXTS = 1000
_LONGEST_KNOWN_TEXT = 200
_ONE_SPACE = ("strpos({0}, '  ') = 0", *(f"strpos({{0}}, chr({code})) = 0" for code in (9, 10, 13)))
_PLAIN_NUMBER = r"'^\s*-?[0-9]{1,15}([.][0-9]+)?\s*$'"
_GROUPED_NUMBER = r"'^\s*-?([0-9]{1,15}|[1-9][0-9]{0,2}(,[0-9]{3}){1,4})([.][0-9]+)?\s*$'"
_WHOLE_NUMBER = r"'^\s*-?[0-9]{1,15}\s*$'"
_ISO_TIME = r"'^\s*[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?\s*$'"


class NotOnServerError(Exception):
    """Something that the server cannot work out exactly as we would."""


def _failure(text: str) -> str:
    """SQL that fails when it is reached, for a value that only we can read."""
    return f"({text} || 'x')::float8"


@dataclass(frozen=True)
class Values:
    """Each method takes a field of the layer, and gives SQL that is null where a row has no usable value."""

    table: Table
    has_unicode: bool  # whether the server can normalise text, and lower the case of any letter
    parameters: Parameters
    parses_text: bool = True  # whether to try figures that are stored as text, which can fail a statement

    def folded(self, text: str) -> str:
        """As `geo.text.fold`."""
        unusual = f"{_failure(text)}::text"
        if self.has_unicode:
            bare = rf"regexp_replace(normalize({text}, nfkd), '[\u0300-\u036f]', '', 'g')"
            unusual = f'lower({bare} collate "und-x-icu") collate "C"'
            for letter, plain in PLAIN_LETTERS.items():
                unusual = f"replace({unusual}, {self._text(letter)}, {self._text(plain)})"
            unusual = rf"btrim(regexp_replace({unusual}, '[ \t\r\n\f]+', ' ', 'g'))"
        is_plain = " and ".join([f"octet_length({text}) = length({text})", *(each.format(text) for each in _ONE_SPACE)])
        return f'(case when {is_plain} then lower(btrim({text}) collate "C") else {unusual} collate "C" end)'

    def key(self, column: Column) -> str:
        """Text without case or accents."""
        if column.type in ("integer", "boolean"):
            return f"(case when {self.present(column)} then {self.stored(column)}::text end)"
        text = self._stored_text(column)
        folded = self.folded(text)
        key = f"case when {folded} <> all({self._blanks(column)}) then {folded} else '' end"
        if column.numbers is not None and (codes := column.values.no_data_codes):
            numbers = (
                f"case when {text} ~ {_PLAIN_NUMBER} then {text}::float8 = any({self.parameters.numbers(codes)}) end"
            )
            key = f"case when {numbers} then '' else {key} end"
        if len(column.texts) <= _MOST_KNOWN_TEXTS:  # looking a value up is far quicker than folding it
            pairs = zip(column.texts.to_pylist(), column.folded.to_pylist(), column.usable_texts, strict=True)
            known = {cell: key if usable else "" for cell, key, usable in pairs if len(cell) <= _LONGEST_KNOWN_TEXT}
            key = f"coalesce({self.parameters.value(json.dumps(known), 'jsonb')} ->> {text}, {key})"
        return f"nullif({key}, '')"

    def is_one_of(self, column: Column, texts: Sequence[str]) -> str:
        """Whether its `key` is one of the texts, folded. A long text field is searched more quickly so."""
        wanted = self.parameters.texts(folded := [*map(fold, texts)])
        exact = f"{self.key(column)} = any({wanted})"
        if column.type != "text" or len(column.texts) <= _MOST_KNOWN_TEXTS:
            return exact
        text = self._stored_text(column)
        words = {max(each.split(), key=lambda word: (word.isdigit(), len(word)), default="") for each in folded}
        tests = (f'strpos(lower({text} collate "C"), {self._text(word)}) > 0' for word in words if "\0" not in word)
        return f"(case when {' or '.join([*tests, f'octet_length({text}) <> length({text})'])} then {exact} end)"

    def text(self, column: Column) -> str:
        """As it is written, without outer spaces."""
        if column.type != "text":
            return self.key(column)
        return rf"(case when {self.present(column)} then btrim({self._stored_text(column)}, E' \t\r\n\f\u00a0') end)"

    def join_key(self, column: Column) -> str:
        """As `project.keys.column_keys`."""
        if column.type == "number":
            number = self.number(column)
            whole = f"{number} = trunc({number}) and abs({number}) < 1e18"
            return f"(case when {whole} then {number}::int8::text else {number}::numeric::text end)"
        return self.key(column) if column.type != "text" else self.as_join_key(self.key(column))

    @staticmethod
    def as_join_key(key: str) -> str:
        return rf"regexp_replace(regexp_replace({key}, '^0+([0-9])', '\1'), '^(-?[0-9]+)[.]0+$', '\1')"

    def present(self, column: Column) -> str:
        """Never null."""
        if column.type == "text":
            return f"({self.key(column)} is not null)"
        return f"({self.stored(column) if column.type == 'boolean' else self.number(column)} is not null)"

    def number(self, column: Column) -> str:
        """A date is seconds since 1970."""
        if column.dates is not None:
            return self._seconds(column)
        return "null::float8" if column.numbers is None else self._figure(column)

    def stored(self, column: Column) -> str:
        return self.table.fields[column.name].selected

    def _stored_text(self, column: Column) -> str:
        kind = self.table.fields[column.name].arrow_type
        if column.type != "text" or not (pa.types.is_string(kind) or pa.types.is_integer(kind)):
            raise NotOnServerError
        return f"{self.stored(column)}::text"

    def _text(self, text: str) -> str:
        return self.parameters.value(text, "text")

    def _blanks(self, column: Column) -> str:
        blanks = (*no_data.NO_DATA_TEXTS, *(column.format.no_data or ()))
        return self.parameters.texts([*map(str.lower, blanks), *no_data.NO_FIGURE_TEXTS * column.holds_figures])

    def _parsed(self, column: Column, pattern: str, sql_type: str) -> str:
        """Text that is written plainly. Any other makes the statement fail, so that the rows are read here."""
        if not self.parses_text:
            raise NotOnServerError
        text = self._stored_text(column)
        unread = f"{_failure(text)}::text::{sql_type}"
        plain = f"replace({text}, ',', '')::{sql_type}"
        return f"case when {text} ~ {pattern} then {plain} when {self.present(column)} then {unread} end"

    def _figure(self, column: Column) -> str:
        if column.type == "text":
            pattern = _WHOLE_NUMBER if column.values.settled_format.decimal_comma else _GROUPED_NUMBER
            number = f"({self._parsed(column, pattern, 'float8')})"
        else:
            number = f"{self.stored(column)}::float8"
        is_guessed = column.format.no_data is None
        codes = self.parameters.numbers([*column.values.no_data_codes, *no_data.CERTAIN_CODES * is_guessed])
        most = self.parameters.number(no_data.LARGEST_VALUE if is_guessed else float("inf"))
        return f"(case when abs({number}) < {most} and {number} <> all({codes}) then {number} end)"

    def _seconds(self, column: Column) -> str:
        coding = column.values.coding
        if column.format.no_data is not None or (coding and coding.digits):
            raise NotOnServerError
        if coding:
            number, (low, high, size) = (
                self._figure(column),
                map(self.parameters.number, (coding.low, coding.high, coding.seconds)),
            )
            origin = f"date_part('epoch', {self._text(coding.origin)}::timestamp)"
            fits = f"{number} between {low} and {high} and {number} <> 0"
            return f"(case when {fits} then floor({number} * {size} + 1e-3) + {origin} end)"
        if column.type == "text":
            moment, fits = f"({self._parsed(column, _ISO_TIME, 'timestamp')})", ""
        else:
            cell = self.table.fields[column.name].sql
            moment, fits = f"{cell}::timestamp", f"{cell} between '0001-01-01' and '9999-12-31' and "
        unknown = f"{self.parameters.texts(no_data.NO_DATA_DATES)}::timestamp[]"
        return f"(case when {fits}{moment} <> all({unknown}) then trunc(date_part('epoch', {moment})) end)"
