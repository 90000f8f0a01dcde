"""The texts that say yes, no or "a list", and how a figure is written out."""

import numpy as np

LIST_SEPARATORS = "[,;|]"
YES_TEXTS = frozenset({"y", "yes", "true", "t", "1"})
NO_TEXTS = frozenset({"n", "no", "false", "f", "0"})


def date_text(seconds: float) -> str:
    return str(np.datetime64(round(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")


def plain_number(number: float) -> int | float | None:
    """The number as JSON should show it: whole without decimals, and without the noise of summing floats."""
    if not np.isfinite(number):
        return None
    return int(number) if float(number).is_integer() and abs(number) < 2**53 else float(f"{number:.12g}")
