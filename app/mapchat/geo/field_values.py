"""Decides what a field's cells mean, from the whole field, its name and its file. Every format goes through this."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo import dates as calendar
from mapchat.geo import no_data
from mapchat.geo.arrays import Floats, Ints, Mask
from mapchat.geo.dates import NO_DATE, DateCoding, DateOrder, Dates, WrittenDates
from mapchat.geo.numbers import WrittenNumbers, parse_numbers
from mapchat.geo.text import and_list, matching, name_words, shortened
from mapchat.storage import Value

SET_IN_FIELDS = "Layer › Fields and Privacy"
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

_SAMPLE = 300
_MOSTLY = 0.75  # a text field holds numbers or dates when this share of its values do
_CODE = r"^\s*(0\d[\d.]*|\d{16,}|\+\d{7,}|\d+[eE]\d+)\s*$"  # postcodes, long ids and phone numbers
_CODE_NAME = re.compile(r"\w*(code|tract)|id|geoid|fips|no|nr|ref|section|version|parcel|lot|block")
_WORD = "[A-Za-z]{4}"  # longer than a currency's code, so no number has one
_PLAIN_ISO_DATE = r"^\d{4}-\d\d-\d\d"


class FieldFormat(Value):
    """How the analyst says that a field is to be read. What is None is worked out."""

    type: Literal["text", "number", "date"] | None = None
    decimal_comma: bool | None = None
    date_order: DateOrder | None = None
    no_data: tuple[str, ...] | None = None  # in place of the numbers that would be taken for codes


class Habits(NamedTuple):
    """How a file writes numbers and dates, as far as its fields leave no doubt."""

    decimal_comma: bool | None = None
    date_order: DateOrder | None = None
    leans_to_comma: bool = False  # a hint and no more: its cells are separated by semicolons


def codes_of(coded: pa.DictionaryArray) -> Ints:
    """For each row, its value's position in the dictionary; a null has the position after the last."""
    return np.asarray(coded.indices.fill_null(len(coded.dictionary)))


def filled_codes(coded: pa.DictionaryArray) -> tuple[Ints | slice, Ints]:
    """The rows that are not null, and their codes. Unlike `codes_of`, it costs little for a sparse field."""
    if not coded.null_count:
        return slice(None), np.asarray(coded.indices)
    rows = pc.indices_nonzero(coded.is_valid())
    return np.asarray(rows), np.asarray(coded.indices.take(rows))


@dataclass(frozen=True, eq=False)
class FieldValues:
    """Text comes dictionary-coded, and is read once for each distinct value."""

    name: str
    array: pa.Array
    format: FieldFormat
    habits: Habits

    def take(self, array: pa.Array, rows: Ints) -> Self:
        """The values of those rows, whose cells are `array`, read as the whole field was."""
        part = replace(self, array=array)
        for name, nothing in (("numbers", np.nan), ("dates", NO_DATE), ("present", False), ("bounds", False)):
            whole = getattr(self, name)
            is_padded = whole is not None and rows.min(initial=0) < 0
            vars(part)[name] = None if whole is None else (np.append(whole, nothing) if is_padded else whole)[rows]
        vars(part)["settled_format"] = self.settled_format
        vars(part).update(is_code=self.is_code, caveats=self.caveats, unread_dates=self.unread_dates)
        return part

    def of_others(self, array: pa.Array) -> Self:
        """For other cells of the same field. What was worked out from these is not worked out again."""
        kind = "number" if self.numbers is not None else "date" if self.dates is not None else "text"
        others = replace(self, array=array, format=self.format.model_copy(update={"type": kind}))
        decided = ("coding", "_decimal_comma", "_order", "is_code", "caveats", "unread_dates", "settled_format")
        vars(others).update({name: getattr(self, name) for name in decided})
        if self._is_text:
            vars(others)["_written_numbers"] = WrittenNumbers(array.dictionary) if kind == "number" else None
            vars(others)["_written_dates"] = WrittenDates(array.dictionary) if kind == "date" else None
        if (numbers := others.numbers_with_codes) is not None and self.format.no_data is None:
            vars(others)["no_data_codes"] = [*self.no_data_codes, *no_data.certain_codes(numbers)]
        return others

    @cached_property
    def settled_format(self) -> FieldFormat:
        """All that was worked out, so that some of the cells can be stored and read alone."""
        if self.dates is not None:
            return self.format.model_copy(update={"type": "date", "date_order": self._order})
        if self.numbers is None:
            return self.format.model_copy(update={"type": "text" if self._is_text else None})
        codes = self.format.no_data or tuple(f"{code:.17g}" for code in self.no_data_codes if np.isfinite(code))
        return FieldFormat(type=None if self.is_code else "number", decimal_comma=self._decimal_comma, no_data=codes)

    def in_file(self, habits: Habits) -> Self:
        """A copy that has its file's habits, and need not split its texts again."""
        settled = replace(self, habits=habits)
        vars(settled).update(_written_numbers=self._written_numbers, _written_dates=self._written_dates)
        return settled

    @cached_property
    def numbers(self) -> Floats | None:
        """Each row's number, NaN where it has none; None if this is not a field of numbers."""
        numbers = self.numbers_with_codes
        if numbers is None or not self.no_data_codes:
            return numbers
        return np.where(np.isin(numbers, self.no_data_codes), np.nan, numbers)

    @cached_property
    def dates(self) -> Dates | None:
        """Each row's date, NaT where it has none; None if this is not a field of dates."""
        if self.coding and self.numbers is not None:
            return self.coding.dates(self.numbers)
        if pa.types.is_timestamp(self.array.type):
            dates = np.asarray(self.array.to_numpy(zero_copy_only=False), "datetime64[s]")
        elif self._written_dates is None or self.unread_dates:
            return None
        else:
            parsed = np.where(self._blank, NO_DATE, self._written_dates.values(self._order))
            if not self._mostly(~np.isnat(parsed)) and self.format.type != "date":
                return None
            dates = np.append(parsed, NO_DATE)[self.codes]
        listed = WrittenDates(pa.array(self.format.no_data or (), pa.string())).values(self.format.date_order)
        usual = np.array(no_data.NO_DATA_DATES, "datetime64[s]")
        return np.where(np.isin(dates, usual if self.format.no_data is None else listed), NO_DATE, dates)

    @cached_property
    def present(self) -> Mask:
        """Which rows have a usable value, and not a blank or a no-data code."""
        if not self._is_text:
            if self.dates is not None:
                return ~np.isnat(self.dates)
            return np.asarray(self.array.is_valid()) if self.numbers is None else ~np.isnan(self.numbers)
        blank = self._blank
        if self.numbers is not None or self.dates is not None:
            blank = blank | self._is_among(no_data.NO_FIGURE_TEXTS)
        present = np.zeros(len(self.array), bool)
        rows, codes = filled_codes(self.array)
        present[rows] = ~blank[codes]
        if self.no_data_codes and self.numbers_with_codes is not None:
            present &= ~np.isin(self.numbers_with_codes, self.no_data_codes)
        return present

    @cached_property
    def bounds(self) -> Mask | None:
        """Which rows say only that the value is above or below a figure, if any does."""
        written = self._written_numbers
        if written is None or not written.bounds.any() or self.numbers is None:
            return None
        return np.asarray(np.append(written.bounds, False)[self.codes] & ~np.isnan(self.numbers))

    @cached_property
    def is_code(self) -> bool:
        """Whether the digits are more than their number: 01 is not 1, and tract 9501.10 is not 9501.1."""
        if self._written_numbers is None or self.format.type == "number":
            return False
        is_named_so = any(map(_CODE_NAME.fullmatch, name_words(self.name)[-1:]))
        return bool(matching(self._texts, _CODE + r"|^\d+\.\d*0$" * is_named_so).any())

    @cached_property
    def is_bare(self) -> bool:
        """Whether text could be stored as numbers with nothing lost."""
        written = self._written_numbers
        if written is None or self.is_code or self.numbers is None:
            return False
        read = written.bare & ~np.isnan(written.values(self._decimal_comma))
        return bool((read | self._blank | self._is_among(no_data.NO_FIGURE_TEXTS)).all())

    @cached_property
    def shown_habits(self) -> Habits:
        """What this field leaves no doubt about."""
        mark = self._written_numbers and self._written_numbers.mark
        orders = self._written_dates.orders if self._needs_order and self._written_dates else []
        return Habits(mark.is_comma if mark and mark.is_sure else None, orders[0] if len(orders) == 1 else None)

    @cached_property
    def caveats(self) -> tuple[str, ...]:
        """What an answer that uses the field has to say of how it was read."""
        return (*self._on_decimal_mark(), *self._on_amounts(), *self._on_dates())

    @cached_property
    def unread_dates(self) -> str | None:
        """Why the field is text although it looks like dates."""
        if self._needs_order and self._written_dates and not self._order:
            example = self._example(self._written_dates.in_either_order)
            problem = "could be" if self._written_dates.orders else "are a mix of"
            return (
                f"The dates in {self.name}, such as {example}, {problem} day first "
                f"{'or' if self._written_dates.orders else 'and'} month first, so they are read as text. "
                f"Set their order in {SET_IN_FIELDS}."
            )
        return None

    @cached_property
    def sorts_wrongly(self) -> bool:
        """Whether it is text that stands for times, and so has an order that the alphabet does not give."""
        if not self._is_text or self.dates is not None or self.numbers is not None or not len(self._sample):
            return False
        sample = WrittenDates(self._sample)
        is_dated = calendar.names_a_date(self.name) & matching(self._sample, r"\d") & ~matching(self._sample, r"^\d{4}")
        return bool(self.unread_dates or (is_dated | sample.name_months()).mean() > 0.5)

    @cached_property
    def could_be_dates(self) -> bool:
        """Whether it is not read as dates, although its values would suit."""
        if self.dates is not None or self.numbers is None:
            return self.sorts_wrongly
        return calendar.names_a_time(self.name) and bool(calendar.date_coding("date", self._sampled_numbers))

    def warnings(self) -> Iterator[str]:
        """What was guessed, for the layer's warnings."""
        yield from self.caveats
        if self.unread_dates:
            yield self.unread_dates
        if self._could_be_lists and self.numbers is None:
            yield f"{self.name} could hold lists or decimals, and is read as text. Set its type in {SET_IN_FIELDS}."
        if self.format.no_data is None and self.numbers is not None:
            if codes := [f"{code:.10g}" for code in self.no_data_codes if np.isfinite(code)]:
                yield f"In {self.name}, {and_list(codes)} {'is' if len(codes) == 1 else 'are'} read as no data."
            if code := no_data.suspected_code(self.numbers):
                yield f"In {self.name}, {code:.0f} is read as a value. If it means no data, say so in {SET_IN_FIELDS}."

    @cached_property
    def numbers_with_codes(self) -> Floats | None:
        """As `numbers`, before the no-data codes are taken out."""
        if pa.types.is_integer(self.array.type) or pa.types.is_floating(self.array.type):
            return np.asarray(self.array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
        if self._written_numbers is None:
            return None
        numbers = np.where(self._blank, np.nan, self._written_numbers.values(self._decimal_comma))
        is_figures = self.format.type or (self._mostly(~np.isnan(numbers)) and not self._are_lists)
        return np.append(numbers, np.nan)[self.codes] if is_figures else None

    @cached_property
    def no_data_codes(self) -> list[float]:
        if self.numbers_with_codes is None:
            return []
        if self.format.no_data is None:
            return no_data.no_data_codes(self.numbers_with_codes)
        listed = parse_numbers(pa.array(self.format.no_data, pa.string()))
        return [*listed[~np.isnan(listed)].tolist(), np.inf, -np.inf]

    @property
    def _is_text(self) -> bool:
        return bool(pa.types.is_dictionary(self.array.type))

    @cached_property
    def _texts(self) -> pa.Array:
        return self.array.dictionary

    @cached_property
    def codes(self) -> Ints:
        return codes_of(self.array)

    def _is_among(self, texts: tuple[str, ...], among: pa.Array | None = None) -> Mask:
        lowered = pc.utf8_lower(pc.utf8_trim_whitespace(self._texts if among is None else among))
        return np.asarray(pc.is_in(lowered, pa.array([text.lower() for text in texts], lowered.type)))

    @cached_property
    def _blank(self) -> Mask:
        return self._is_among((*no_data.NO_DATA_TEXTS, *(self.format.no_data or ())))

    @cached_property
    def _sample(self) -> pa.Array:
        """A sample of the distinct values, less those with no digit."""
        sample = self._texts.take(np.arange(0, len(self._texts), len(self._texts) // _SAMPLE + 1))
        return sample.filter(matching(sample, r"\p{Nd}"))

    def _mostly(self, of_texts: Mask) -> bool:
        counts = np.bincount(filled_codes(self.array)[1], minlength=len(self._texts))
        says_none = self._blank | self._is_among((*no_data.NO_FIGURE_TEXTS, *no_data.NO_FIGURE_WORDS))
        return bool(of_texts.any() and counts[of_texts].sum() >= _MOSTLY * counts[~says_none].sum())

    def _example(self, of_texts: Mask) -> str:
        return shortened(self._texts[int(of_texts.argmax())].as_py().strip(), 40)

    @cached_property
    def _written_numbers(self) -> WrittenNumbers | None:
        if not self._is_text or self.format.type == "text" or not len(self._sample):
            return None
        if self.format.type != "number" and matching(self._sample, _WORD).all():
            return None
        sample = WrittenNumbers(self._sample)
        read = ~np.isnan(sample.values(False)) | ~np.isnan(sample.values(True))
        return WrittenNumbers(self._texts) if read.mean() > 0.2 or self.format.type == "number" else None

    @property
    def _could_be_lists(self) -> bool:
        written = self._written_numbers
        return bool(written and written.mark == (True, False) and not written.either_way() and not self.format.type)

    @property
    def _are_lists(self) -> bool:
        """Where pairs such as 4,5 are few, the field is numbers that a few rows lack."""
        return self._could_be_lists and not self._decimal_comma and not self._mostly(~matching(self._texts, ","))

    @cached_property
    def _decimal_comma(self) -> bool:
        if self.format.decimal_comma is not None or self._written_numbers is None:
            return bool(self.format.decimal_comma)
        is_comma = self._written_numbers.mark.is_comma
        if is_comma is None or self._could_be_lists:
            return self.habits.leans_to_comma if self.habits.decimal_comma is None else self.habits.decimal_comma
        return is_comma

    def _on_decimal_mark(self) -> Iterator[str]:
        written = self._written_numbers
        if written is None or written.mark.is_sure or self.format.decimal_comma is not None or self.is_code:
            return
        example = written.either_way()
        is_usual = self._decimal_comma == self.habits.decimal_comma or (
            self.habits.decimal_comma is None and not self._decimal_comma and "," in (example or "")
        )
        if example and not is_usual and self.numbers is not None:
            number = parse_numbers(pa.array([example]), decimal_comma=self._decimal_comma)[0]
            other = parse_numbers(pa.array([example]), decimal_comma=not self._decimal_comma)[0]
            yield (
                f"In {self.name}, {example} is read as {number:g} and not as {other:g}. "
                f"The decimal mark can be set in {SET_IN_FIELDS}."
            )

    def _on_amounts(self) -> Iterator[str]:
        if (written := self._written_numbers) is None or self.numbers is None:
            return
        if self.bounds is not None:
            example = self._example(written.bounds)
            yield f"Some values of {self.name} are only bounds, such as {example}, and are taken at that figure."
        if len(written.currencies) > 1:
            yield f"{self.name} has amounts in {and_list(written.currencies)}, which are not converted."

    @cached_property
    def _written_dates(self) -> WrittenDates | None:
        if not self._is_text or self.format.type in ("text", "number") or not len(self._sample):
            return None
        sample = WrittenDates(self._sample)
        if self.format.type or self.format.date_order:
            return WrittenDates(self._texts) if sample.shaped.any() else None
        is_code = sample.could_be_codes and not calendar.names_a_time(self.name)
        return WrittenDates(self._texts) if sample.shaped.mean() > 0.5 and not is_code else None

    @property
    def _needs_order(self) -> bool:
        """The sample is asked first, so that a field of ISO dates is not split before a question needs it."""
        written = self._written_dates
        if written is None or matching(self._sample, _PLAIN_ISO_DATE).all():
            return False
        return bool(
            (written.in_either_order & ~np.isnat(np.fmax(written.values("dmy"), written.values("mdy")))).any()
        ) or (written.orders == ["ymd"])

    @cached_property
    def _order(self) -> DateOrder | None:
        if self.format.date_order or self._written_dates is None:
            return self.format.date_order
        orders = self._written_dates.orders
        # No country that writes a decimal comma puts the month first.
        habit = self.habits.date_order or ("dmy" if self.habits.decimal_comma else None)
        return orders[0] if len(orders) == 1 else habit if habit in orders else None

    @cached_property
    def coding(self) -> DateCoding | None:
        if self.numbers is None or self.format.type == "number":
            return None
        return calendar.date_coding(self.name, self._sampled_numbers, is_date=self.format.type == "date")

    @property
    def _sampled_numbers(self) -> Floats:
        known = np.empty(0) if self.numbers is None else self.numbers[~np.isnan(self.numbers)]
        return known[:: len(known) // (10 * _SAMPLE) + 1]

    def _on_dates(self) -> Iterator[str]:
        is_guess = self.coding is calendar.SERIAL_DAYS or not calendar.names_a_time(self.name)
        if self.coding and not self.format.type and (is_guess or self.coding is calendar.YEAR_MONTH):
            yield f"{self.name} is read as dates: its numbers fit {self.coding.name}."
        written = self._written_dates
        if written is None or matching(self._sample, _PLAIN_ISO_DATE).all() or self.dates is None:
            return
        if self._needs_order and not self.format.date_order and len(written.orders) > 1 and self._order:
            yield f"The dates in {self.name} are read {ORDER_NAMES[self._order]}, to suit the rest of the file."
        years = written.values(self._order)[written.short_years].astype("datetime64[Y]")
        if (
            len(years := years[~np.isnat(years)])
            and not np.datetime64("1970") <= years.min() <= years.max() <= np.datetime64("today", "Y") + 5
        ):
            yield f"The two-digit years in {self.name} are read as {years.min()} to {years.max()}."
