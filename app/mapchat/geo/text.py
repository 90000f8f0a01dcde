"""Text as it is compared: without case or accents, and split into words."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo.arrays import Mask

# Letters that Unicode does not decompose into a base letter and an accent.
PLAIN_LETTERS = {"ß": "ss", "ø": "o", "æ": "ae", "œ": "oe", "đ": "d", "ł": "l", "ς": "σ", "’": "'"}  # noqa: RUF001
_PLAIN_TABLE = str.maketrans(PLAIN_LETTERS)
_IRREGULAR_PLURALS = {
    "people": "person",
    "feet": "foot",
    "children": "child",
    "buses": "bus",
    "pois": "poi",
    "movies": "movie",
    **{f"{word}es": word for word in ("volcano", "tornado", "cargo", "hero", "potato", "tomato", "mosquito")},
    **{f"{word}es": word for word in ("campus", "census", "status", "virus", "gas")},
    **{f"{word[:-1]}ves": word for word in ("wharf", "shelf", "leaf", "calf", "wolf", "half")},
}
_ACCENTS = "[\u0300-\u036f]"
_NAME_WORD = re.compile(
    r"(?:[A-Z]{2,}s|(?<![^\W_])(?:k[VW]h?|[km]L|pH|dB)|[A-Z]+)(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+"
)


def fold(text: str) -> str:
    plain = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text))
    return " ".join(plain.lower().translate(_PLAIN_TABLE).split())


def fold_all(texts: pa.Array) -> pa.Array:
    """`fold` for an Arrow array."""
    if pc.all(pc.string_is_ascii(texts)).as_py() is False:
        texts = pc.utf8_lower(pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), _ACCENTS, ""))
        for letter, plain in PLAIN_LETTERS.items():
            texts = pc.replace_substring(texts, letter, plain)
    else:
        texts = pc.ascii_lower(texts)
    if pc.any(pc.match_substring_regex(texts, r"  |[\t\r\n]")).as_py():
        texts = pc.replace_substring_regex(texts, r"\s+", " ")
    return pc.utf8_trim_whitespace(texts)


def matching(texts: pa.Array, pattern: str) -> Mask:
    """Which of the texts have a match for the regular expression. A null has none."""
    if not len(texts):  # compiling the pattern would be all the work, for each of thousands of fields
        return np.zeros(0, bool)
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def name_words(name: str) -> list[str]:
    """The words of a field's or a layer's name: `BoroName2` is boro, name, 2."""
    return [*_name_words(name)]


@lru_cache(maxsize=20_000)
def _name_words(name: str) -> tuple[str, ...]:
    return tuple(fold(word) for word in _NAME_WORD.findall(fold(name) if name.isupper() else name))


def unused_name(name: str, taken: Iterable[str]) -> str:
    """The name itself or, if that is taken, the name with a number."""
    used = set(taken)
    return next(option for n in range(1, len(used) + 2) if (option := name if n == 1 else f"{name} {n}") not in used)


def one_line(text: object, most: int | None = None) -> str:
    """The text with each run of white space as one space, and cut after `most` characters."""
    return " ".join(str(text)[:most].split())


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def and_list(words: Sequence[str]) -> str:
    """The words joined as "a, b and c"."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


@lru_cache(maxsize=100_000)
def singular(word: str) -> str:
    if word in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[word]
    if len(word) <= 3 or word.endswith(("ss", "us", "is")):
        return word
    return re.sub(r"ies$|(?<=ch|sh|ss|.x)es$|s$", lambda match: "y" * (match[0] == "ies"), word)
