"""The texts, numbers and dates that stand for "no value"."""

import numpy as np

from mapchat.geo.arrays import Floats

NO_DATA_TEXTS = (
    *("", "-", "--", "?", "n/a", "n.a.", "nan", "null", "<null>", "(null)", "\\n", "k.a.", "k. a.", "(x)"),
    *("not available", "not applicable", "no data", "nodata"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"),
)
# Among words these may be values: NA is Namibia.
NO_FIGURE_TEXTS = (
    "na",
    "nd",
    "n.d.",
    "n/d",
    "s/d",
    "nr",
    "n",
    "(d)",
    "(s)",
    ".",
    "..",
    "...",
    ":",
    "*",
    "**",
    "***",
    "*****",
    "inf",
    "-inf",
    "infinity",
)
NO_FIGURE_WORDS = ("unknown", "none", "missing", "suppressed", "pending", "tbd")  # which can still be asked for
NO_DATA_DATES = ("0001-01-01", "1899-12-30", "9999-12-31")

_NINES = tuple(10**digits - 1 for digits in range(2, 11))
_USUAL_CODES = (*(-nines for nines in _NINES), -888, -8888, -999.9, -999.99, -9999.9, -9999.99, -32767, -32768)
# The Census Bureau's reasons for having no estimate, and the least of a 32-bit integer.
CERTAIN_CODES = (*(-111_111_111 * digit for digit in (2, 3, 5, 6, 8, 9)), -(2**31), 1 - 2**31)
LARGEST_VALUE = 1e38  # the ends of floating point are fill values
_FAR = 3  # times the size of every other value


def no_data_codes(numbers: Floats) -> list[float]:
    """The codes among a field's numbers. One such as -999 counts only where no other value is negative."""
    odd = numbers[(numbers < 0) | (numbers >= LARGEST_VALUE)]
    certain = certain_codes(odd)
    return list(np.unique(odd).tolist()) if np.isin(odd, [*certain, *_USUAL_CODES]).all() else certain


def certain_codes(numbers: Floats) -> list[float]:
    """Those that are codes whatever else the field holds."""
    return list(np.unique(numbers[np.isin(numbers, CERTAIN_CODES) | (np.abs(numbers) >= LARGEST_VALUE)]).tolist())


def suspected_code(numbers: Floats) -> float | None:
    """A value such as 9999, or -999 among other negatives, that is far from all the rest. It could be real."""
    sizes = np.abs(numbers)
    top = np.nanmax(sizes, initial=0)
    if top not in _NINES[1:]:
        return None
    others = sizes[sizes < top]
    return float(numbers[np.nanargmax(sizes)]) if len(others) > 1 and top > _FAR * others.max() else None
