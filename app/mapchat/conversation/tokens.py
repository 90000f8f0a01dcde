"""Estimates tokens offline, erring high."""

import math

_BYTES_PER_TOKEN = 3  # English prose runs at about 4; JSON, digits and other scripts at less


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)
