"""Reads numbers as people write them: 1,234.5, 1.234,5 €, ($500), 40% and 250,000+."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo.arrays import Floats, Mask
from mapchat.geo.text import matching

_SIGNS = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₱₴₦]"
_CODES = r"USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RON|[Kk]r\.?|zł|Kč|Fr\.|Rs\.?"
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$"
_WRITTEN = (
    rf"^(?P<bound>[<>≤≥]=?)? ?(?P<sign>[-+(]?) ?(?P<before>{_SIGNS}|(?:{_CODES}) )? ?(?P<inner>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][+-]?\d\d?)?)(?:[.,]-*)?(?P<tail>[-+)]?)"
    rf" ?(?P<after>{_SIGNS}|{_CODES}|%)?(?P<last>[-+)]?)$"
)
_LIST_ITEMS_BELOW = 100


class Mark(NamedTuple):
    """What a column's own values show of its decimal mark."""

    is_comma: bool | None
    is_sure: bool = False


@dataclass(frozen=True, eq=False)
class WrittenNumbers:
    """Some texts, each split into its digits and what stands around them."""

    texts: pa.Array

    @cached_property
    def _parts(self) -> dict[str, pa.Array]:
        texts = pc.utf8_trim_whitespace(self.texts).cast(pa.string())
        if not pc.all(pc.string_is_ascii(texts)).as_py():
            texts = pc.if_else(
                matching(texts, "[²³¹½¼¾]"), texts, pc.utf8_normalize(texts, "NFKC")
            )  # wide digits, thin spaces
            for pattern, plain in (("[−–]", "-"), ("’", "'")):
                texts = pc.replace_substring_regex(texts, pattern, plain)
        is_plain = pc.match_substring_regex(texts, _PLAIN)
        found = pc.extract_regex(pc.if_else(is_plain, None, texts), _WRITTEN)  # slow, so only where it is needed
        parts = {field.name: pc.struct_field(found, field.name).fill_null("") for field in found.type}
        return parts | {"digits": pc.if_else(is_plain, pc.utf8_ltrim(texts, "+"), parts["digits"]).fill_null("")}

    def _has(self, mark: str, *parts: str) -> Mask:
        return np.asarray(np.any([np.asarray(pc.starts_with(self._parts[part], mark)) for part in parts], axis=0))

    def values(self, decimal_comma: bool) -> Floats:
        """NaN for a text that is no number with that mark. A bound such as <5 lies just on its side of the figure."""
        numbers = self._unsigned(decimal_comma)
        opened, closed = self._has("(", "sign", "inner"), self._has(")", "tail", "last")
        trailing = self._has("-", "tail", "last") & ~self._bottom_coded
        numbers = np.where(self._has("-", "sign", "inner") | opened | trailing, -numbers, numbers)
        numbers[opened != closed] = np.nan
        for bound, side in (("<", -np.inf), (">", np.inf)):
            beyond = np.asarray(pc.equal(self._parts["bound"], bound))
            numbers[beyond] = np.nextafter(numbers[beyond], side)
        return numbers

    def _unsigned(self, decimal_comma: bool) -> Floats:
        digits = self._parts["digits"]
        thousands, decimal = (r"\.", ",") if decimal_comma else (",", r"\.")
        groups = "|".join(rf"({mark}\d\d)*({mark}\d{{3}})+" for mark in (thousands, " ", "'"))  # 1,20,000 in India
        grouped = pc.match_substring_regex(digits, rf"^-?[1-9]\d{{0,2}}({groups})({decimal}\d*)?$")
        if pc.any(grouped).as_py():
            digits = pc.if_else(grouped, pc.replace_substring_regex(digits, f"{thousands}|[ ']", ""), digits)
        if decimal_comma:
            digits = pc.replace_substring(digits, ",", ".")
        numbers = pc.if_else(pc.match_substring_regex(digits, _PLAIN), digits, None).cast(pa.float64())
        return np.array(numbers.to_numpy(zero_copy_only=False))

    @cached_property
    def _bottom_coded(self) -> Mask:
        """The Census writes "2,500-" for 2,500 or less. Ledgers write it for a debit, but not just for their least."""
        trailing = self._has("-", "tail", "last")
        if trailing.sum() != 1 or not matching(self._parts["digits"].filter(trailing), r"^[\d,]*0$").all():
            return np.zeros_like(trailing)
        numbers = self._unsigned(decimal_comma=False)
        return trailing & (numbers <= np.nanmin(numbers, initial=np.inf))

    @cached_property
    def bounds(self) -> Mask:
        """Which say only that the value is above or below a figure."""
        has_sign: Mask = np.asarray(pc.not_equal(self._parts["bound"], ""))
        return has_sign | self._has("+", "tail", "last") | self._bottom_coded

    @cached_property
    def bare(self) -> Mask:
        """Which lose nothing by being stored as numbers: they have no currency, percent sign or bound."""
        unadorned = [np.asarray(pc.equal(self._parts[part], "")) for part in ("before", "after", "tail", "last")]
        return np.asarray(np.all(unadorned, axis=0) & ~self.bounds)

    @cached_property
    def currencies(self) -> list[str]:
        signs = {sign.strip() for part in ("before", "after") for sign in pc.unique(self._parts[part]).to_pylist()}
        return sorted(signs - {"", "%"})

    @cached_property
    def mark(self) -> Mark:
        digits = self._parts["digits"]
        commas, points = (matching(digits, _only_decimal(*marks)) for marks in ((",", r"\."), (r"\.", ",")))
        if commas.sum() > points.sum():
            return Mark(True, is_sure=not self._could_be_lists(commas))
        if points.any():
            return Mark(False, is_sure=True)
        return Mark(True if self._groups_with_points() else None)

    def _could_be_lists(self, with_comma: Mask) -> bool:
        """Routes 4,5 and 2,3 look like decimals."""
        if matching(self._parts["digits"], r",\d\d?,\d\d?(,|$)").any():
            return True
        pairs = pc.extract_regex(self.texts.filter(with_comma), r"^(?P<first>[1-9]\d?),(?P<second>[1-9]\d?)$")
        return not pairs.null_count and all(
            int(pair["first"]) < int(pair["second"]) < _LIST_ITEMS_BELOW for pair in pairs.to_pylist()
        )

    def _groups_with_points(self) -> bool:
        """Whether 1.200 is likelier to be twelve hundred. Who keeps those zeros as decimals writes 950.000, not 950."""
        digits = self._parts["digits"]
        pointed = matching(digits, r"^-?[1-9]\d{0,2}\.\d{3}$")
        if not matching(digits.filter(pointed), "0$").any():
            return False
        numbers = np.abs(self._unsigned(decimal_comma=False))
        whole = numbers[matching(digits, r"^-?[1-9]\d*$")]
        if not len(whole):
            return bool(self.currencies) and "$" not in self.currencies
        return bool(whole.max() < 1000 and whole.max() > 10 * np.median(numbers[pointed]))

    def either_way(self) -> str | None:
        """A text that the two marks would read as different numbers."""
        differing = self.texts.filter(matching(self._parts["digits"], r"^-?[1-9]\d{0,2}[.,]\d{3}$"))
        return differing[0].as_py().strip() if len(differing) else None


def _only_decimal(mark: str, other: str) -> str:
    """Numbers that can be read only with that decimal mark."""
    decimals = rf"(\d*|\d{{1,3}}([{other}' ]\d{{3}})+){mark}(\d\d?|\d{{4,}})([eE].*)?|(0|\d{{4,}}){mark}\d+"
    return rf"^-?({decimals}|\d{{1,3}}([{other}' ]\d{{3}})+{mark}\d+|\d{{1,3}}({other}\d{{3}}){{2,}})$"


def parse_numbers(texts: pa.Array, *, decimal_comma: bool = False) -> Floats:
    """Each text as a number, or NaN."""
    if pc.all(pc.match_substring_regex(texts, r"^-?\d+$" if decimal_comma else r"^-?\d+(\.\d+)?$")).as_py():
        return np.array(texts.cast(pa.float64()).to_numpy(zero_copy_only=False))
    return WrittenNumbers(texts).values(decimal_comma)
