"""Gives a table's columns of text their types."""

import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo.values import NO_DATA_TEXTS

_SPACES = "[ '’\u00a0\u202f]"
_NOT_IN_NUMBERS = (*NO_DATA_TEXTS, "na")  # not an Arrow array yet: making one imports pandas
_CODE = r"^0\d+$|^\d{16,}$|^\+\d+$|^\d+[eE]\d+$"  # postcodes, long ids and phone numbers only look like numbers
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def _grouped(separator: str, decimal: str) -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+({decimal}\d+)?$"


def _only_decimal(mark: str) -> str:
    """Numbers in which the mark cannot be a thousands separator."""
    return rf"^[+-]?([\d.,]*\d{mark}(\d\d?|\d{{4,}})|(0|\d{{4,}}){mark}\d+)$"


def _matches(texts: pa.Array, pattern: str) -> int:
    return int(pc.sum(pc.match_substring_regex(texts, pattern)).as_py() or 0)


def decimal_comma_evidence(texts: pa.Array) -> int:
    """Above 0 if the column shows that the comma is its decimal mark, below 0 for the point."""
    sample = texts[:2000]
    if _matches(sample, r"^[+-]?\d+([.,]\d{3})*([.,]\d+)?$") < 0.5 * _matches(sample, r"\d"):
        return 0
    return _matches(sample, _only_decimal(",")) - _matches(sample, _only_decimal(r"\."))


def with_decimal_points(texts: pa.Array, decimal_comma: bool) -> pa.Array:
    """Numbers rewritten with a point and no thousands separators."""
    texts = pc.replace_substring(texts, "−", "-")
    thousands, decimal = (r"\.", ",") if decimal_comma else (",", r"\.")
    for separator in (thousands, _SPACES):
        grouped = pc.match_substring_regex(texts, _grouped(separator, decimal))
        if pc.any(grouped).as_py():
            texts = pc.if_else(grouped, pc.replace_substring_regex(texts, separator, ""), texts)
    return pc.replace_substring_regex(texts, r"^([+-]?\d*),(\d+([eE][+-]?\d+)?)$", r"\1.\2") if decimal_comma else texts


def typed(texts: pa.Array, decimal_comma: bool) -> pa.Array:
    """Numbers if every value is one; otherwise the text as it stands, with nulls for blanks."""
    as_text = pc.if_else(pc.equal(texts, ""), None, texts)
    usable = pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(_NOT_IN_NUMBERS)), None, texts)
    if _matches(usable[:200], r"[A-DF-Za-df-z]") or usable.null_count == len(usable) or _matches(usable, _CODE):
        return as_text
    # A column can disagree with its file about the point. Not about the comma: "4,5" is a list in English.
    plain = with_decimal_points(usable, decimal_comma and decimal_comma_evidence(texts) >= 0)
    if _matches(plain, _NUMBER) < len(plain) - plain.null_count:
        return as_text
    plain = pc.utf8_ltrim(plain, "+")
    whole = not _matches(plain, r"[.eE]|\d{16}")
    return plain.cast(pa.int64() if whole else pa.float64())
