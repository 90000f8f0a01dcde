"""Words as the parser compares them."""

import re
import threading
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import snowballstemmer

from mapchat import wordnet
from mapchat.geo.text import fold, singular

if TYPE_CHECKING:
    from spellchecker import SpellChecker

Words = tuple[str, ...]

_WORD = re.compile(r"\d+(?:st|nd|rd|th)\b|\d+|[^\W\d_]+|[<>!=]=|<>|[<>=#%+&]")
_stemmer = snowballstemmer.stemmer("english")
_stemmer_lock = threading.Lock()


def words_of(text: str) -> Words:
    return tuple(_WORD.findall(fold(text)))


@lru_cache(maxsize=50_000)
def singulars(words: Words) -> Words:
    """For kinds of thing, where a stemmer goes too far: parking is not a park."""
    return tuple(singular(word) for at, word in enumerate(words) if word != "s" or not at or len(words[at - 1]) == 1)


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    with _stemmer_lock:  # the stemmer keeps its state in itself
        return str(_stemmer.stemWord(singular(word)))


@cache
def _speller() -> "SpellChecker":
    from spellchecker import SpellChecker

    return SpellChecker(distance=1)


def corrected(word: str) -> str | None:
    """The commonest English word that is one slip away."""
    return _speller().correction(word)


def is_english(word: str) -> bool:
    """The list is American, and WordNet has the other spellings."""
    return word in _speller().word_frequency.dictionary or (len(word) > 5 and bool(wordnet.entry(word).parts))


def commonness(word: str) -> int:
    return int(_speller().word_frequency.dictionary.get(word, 0))
