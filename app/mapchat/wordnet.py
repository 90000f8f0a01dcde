"""What WordNet says of a word. resources/english/build_wordnet.py describes the file."""

import gzip
from functools import cache, lru_cache
from typing import NamedTuple

from mapchat.bundled import RESOURCES

_ENDINGS = {
    "n": (("s", ""), ("es", ""), ("ies", "y"), ("men", "man")),
    "v": (("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ied", "y"), ("ing", ""), ("ing", "e")),
    "a": (("er", ""), ("er", "e"), ("est", ""), ("est", "e"), ("ier", "y"), ("iest", "y")),
}


class Entry(NamedTuple):
    parts: str = (
        ""  # of speech, as n, v, a and r, the likeliest first; then c, p or h for a message, a person or a harm
    )
    synonyms: tuple[str, ...] = ()
    forms: tuple[str, ...] = ()  # "manager" for "manage"
    near: tuple[str, ...] = ()  # synonyms in a rarer sense, and what it is a kind of
    degree_of: tuple[str, ...] = ()  # "height" for "tall"


@cache
def _lines() -> dict[str, str]:
    text = gzip.decompress((RESOURCES / "english" / "wordnet.tsv.gz").read_bytes()).decode()
    return dict(line.split("\t", 1) for line in text.split("\n"))


@lru_cache(maxsize=20_000)
def entry(word: str) -> Entry:
    """WordNet's entry for a base form; an empty one if it lacks the word."""
    parts, *lists = _lines().get(word, "").split("\t")
    return Entry(parts, *(tuple(filter(None, each.split(","))) for each in lists))


@lru_cache(maxsize=20_000)
def base(word: str, part: str) -> str | None:
    """The word's base form as that part of speech, or None if it is no such word."""
    stripped = [word.removesuffix(ending) + new for ending, new in _ENDINGS[part] if word.endswith(ending)]
    options = [_lines().get(f"={word}", ""), *sorted(stripped, key=len, reverse=True), word]
    return next((option for option in options if len(option) > 1 and part in entry(option).parts), None)


def is_word(word: str) -> bool:
    return word in _lines() or any(base(word, part) for part in "nv")


def is_verb(word: str) -> bool:
    """Whether it is likely to be a verb where it stands between two nouns."""
    verb = base(word, "v")
    return verb is not None and (
        word.endswith(("ed", "ing")) or verb != word.removesuffix("s") or "v" in entry(verb).parts[:2]
    )


def is_surely_verb(word: str) -> bool:
    """Whether it is one by its form, or is one more often than it is a noun."""
    verb = base(word, "v") or ""
    return (verb != word.removesuffix("s") and verb != word.removesuffix("es")) or entry(verb).parts[:1] == "v"


@lru_cache(maxsize=20_000)
def relatives(word: str) -> dict[str, str]:
    """Other words that it could stand for, each with its kind: "form", "synonym" or "near"."""
    entries = [entry(each) for each in dict.fromkeys(filter(None, [word, base(word, "n"), base(word, "v")]))]
    found = {other: "near" for each in entries for other in each.near}
    found |= {other: "synonym" for each in entries for other in each.synonyms}
    return found | {other: "form" for each in entries for other in (*each.forms, base(word, "v") or word)}
