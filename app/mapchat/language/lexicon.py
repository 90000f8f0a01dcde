"""The word lists in resources/english."""

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from mapchat.bundled import RESOURCES
from mapchat.language.words import Words, singulars, words_of
from mapchat.plan.functions import WEEKDAYS


class Adjective(NamedTuple):
    nouns: tuple[str, ...]  # that it is a degree of
    more: bool
    word: str = ""  # only for one that is not in our list, whose direction is unknown


EVENT = ("time", "date")  # the nouns of an adjective that is about when something happened, and never about an age


class PlainUnit(NamedTuple):
    """One that a plan has no type for."""

    name: str
    measures: str
    size: float  # beside the others that measure the same; 0 if that is not fixed


@dataclass
class Lexicon:
    phrases: dict[Words, list[tuple[str, Any]]] = field(default_factory=dict)  # categories and meanings
    adjectives: dict[str, Adjective] = field(default_factory=dict)
    things: dict[Words, list[Words]] = field(default_factory=dict)  # synonyms, by singular words
    attributes: dict[Words, list[Words]] = field(default_factory=dict)
    abbreviations: dict[str, list[Words]] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    field_units: dict[str, str] = field(default_factory=dict)  # "inches", of the end of DIAM_IN
    shorthand: dict[str, str] = field(default_factory=dict)
    periods: dict[str, str] = field(default_factory=dict)  # "year", of "annual"
    lists: dict[str, list[Words]] = field(default_factory=dict)
    unable: dict[Words, str] = field(default_factory=dict)  # what to say of something that MapChat cannot do
    grammar_words: set[str] = field(default_factory=set)
    synonym_words: set[str] = field(default_factory=set)
    known_words: set[str] = field(default_factory=set)  # both of those, and the adjectives

    def add(self, phrases: str, category: str, meaning: object) -> None:
        for phrase in expand(phrases):
            self.phrases.setdefault(phrase, []).append((category, meaning))

    def tags(self, *words: str) -> dict[str, Any]:
        return dict(self.phrases.get(words, ()))

    def has(self, list_name: str, word: str) -> bool:
        return (word,) in self.lists[list_name]


def expand(text: str) -> list[Words]:
    """Each phrase of a comma-separated list, with its {a|b} choices written out."""
    found = []
    for phrase in text.split(","):
        options = [part.split("|") for part in re.split(r"[{}]", phrase)]
        found += [words for choice in product(*options) if (words := words_of(" ".join(choice)))]
    return list(dict.fromkeys(found))


def read_words(name: str) -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "english" / f"{name}.toml").read_text(encoding="utf-8"))


def _synonyms(lines: str) -> dict[Words, list[Words]]:
    synonyms: dict[Words, list[Words]] = defaultdict(list)
    for line in lines.strip().splitlines():
        said, _, meant = line.partition(">")
        for phrase in map(singulars, expand(said)):
            synonyms[phrase] += [other for other in map(singulars, expand(meant or said)) if other != phrase]
    return dict(synonyms)


@cache
def lexicon() -> Lexicon:
    found, grammar = Lexicon(), read_words("grammar")
    found.unable = {words: text for phrases, text in grammar.pop("unable").items() for words in expand(phrases)}
    for key, phrases in grammar.items():
        category, _, meaning = key.partition(":")
        found.add(phrases, category, meaning or category)
    found.phrases["/",] = [("per", "per"), ("or", "or"), ("filler", "filler")]
    _add_quantities(found, read_words("quantities"))
    _add_synonyms(found, read_words("synonyms"))
    found.grammar_words = {word for phrase in found.phrases for word in phrase}
    found.synonym_words = set().union(*found.things, *found.attributes)
    found.known_words = found.grammar_words.union(found.synonym_words, *map(words_of, found.adjectives))
    return found


def _add_quantities(found: Lexicon, quantities: dict[str, Any]) -> None:
    for number, names in enumerate(quantities["months"].split(","), 1):
        found.add(",".join(names.split()), "month", number)
    for table, tag in (("numbers", "number"), ("scales", "scale")):
        for phrases, value in quantities[table].items():
            found.add(phrases, tag, float(value))
    for unit, phrases in quantities["units"].items():
        found.add(phrases, "unit", unit)
    for measured, sizes in quantities["plain_units"].items():
        for phrases, size in sizes.items():
            found.add(phrases, "plain_unit", PlainUnit(phrases.partition(",")[0], measured, size))
    found.field_units = quantities["field_units"]
    for day in WEEKDAYS:
        found.add(f"{day}, {day}s", "days", day)
    for nouns, senses in quantities["adjectives"].items():
        for sense, phrases in senses.items():
            found.adjectives |= {
                " ".join(words): Adjective(tuple(nouns.split(", ")), sense == "more") for words in expand(phrases)
            }


def _add_synonyms(found: Lexicon, synonyms: dict[str, Any]) -> None:
    found.things, found.attributes = _synonyms(synonyms.pop("things")), _synonyms(synonyms.pop("attributes"))
    found.abbreviations = {short: expand(long) for short, long in synonyms.pop("abbreviations").items()}
    found.spellings, found.shorthand = synonyms.pop("spellings"), synonyms.pop("shorthand")
    found.periods = {word: name for name, words in synonyms.pop("periods").items() for (word,) in expand(words)}
    found.lists = {name: expand(phrases) for name, phrases in synonyms.items()}
