"""The word lists in `resources/words`, loaded once."""

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

from mapchat.bundled import RESOURCES
from mapchat.planner.words import Words, singulars, stem, words_of

_VERB_TAGS = {"soft", "count", "sort", "breakdown", "relation", "stat"}


@dataclass(frozen=True)
class Adjective:
    concept: str
    more: bool


@dataclass
class Lexicon:
    phrases: dict[Words, dict[str, Any]] = field(default_factory=dict)  # tags and meanings
    things: dict[Words, list[Words]] = field(default_factory=dict)  # synonyms, by singular words
    attributes: dict[Words, list[Words]] = field(default_factory=dict)
    abbreviations: dict[str, list[Words]] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    shorthand: dict[str, str] = field(default_factory=dict)
    by_stem: dict[str, str] = field(default_factory=dict)  # the listed form of a verb
    lists: dict[str, list[Words]] = field(default_factory=dict)
    advice: dict[Words, str] = field(default_factory=dict)  # on an order that the chat does not carry out
    purposes: list[Words] = field(default_factory=list)
    known_words: set[str] = field(default_factory=set)

    def add(self, phrases: str, tag: str, meaning: object) -> None:
        for phrase in expand(phrases):
            self.phrases.setdefault(phrase, {})[tag] = meaning

    def has(self, list_name: str, word: str) -> bool:
        return (word,) in self.lists[list_name]


def expand(text: str) -> list[Words]:
    """Each phrase of a comma-separated list, with its {a|b} choices written out."""
    found = []
    for phrase in text.split(","):
        options = [part.split("|") for part in re.split(r"[{}]", phrase)]
        found += [words for choice in product(*options) if (words := words_of(" ".join(choice)))]
    return list(dict.fromkeys(found))


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "words" / f"{name}.toml").read_text(encoding="utf-8"))


def _synonyms(lines: str) -> dict[Words, list[Words]]:
    synonyms: dict[Words, list[Words]] = defaultdict(list)
    for line in lines.strip().splitlines():
        said, _, meant = line.partition(">")
        for phrase in map(singulars, expand(said)):
            synonyms[phrase] += [other for other in map(singulars, expand(meant or said)) if other != phrase]
    return dict(synonyms)


@cache
def lexicon() -> Lexicon:
    found, grammar = Lexicon(), _read("grammar")
    found.purposes = expand(grammar.pop("purpose"))
    found.advice = {verb: text for verbs, text in grammar.pop("advice").items() for verb in expand(verbs)}
    for key, phrases in grammar.items():
        tag, _, meaning = key.partition(":")
        found.add(phrases, tag, meaning or True)
    _add_quantities(found, _read("quantities"))
    _add_synonyms(found, _read("synonyms"))
    verbs = (words[0] for words, tags in found.phrases.items() if len(words) == 1 and tags.keys() & _VERB_TAGS)
    found.by_stem = {stem(verb): verb for verb in sorted(verbs, key=len, reverse=True)}
    found.known_words = {word for phrase in (*found.phrases, *found.things, *found.attributes) for word in phrase}
    return found


def _add_quantities(found: Lexicon, quantities: dict[str, Any]) -> None:
    for number, names in enumerate(quantities["months"].split(","), 1):
        found.add(",".join(names.split()), "month", number)
    for table, tag in (("numbers", "number"), ("scales", "scale")):
        for phrases, value in quantities[table].items():
            found.add(phrases, tag, float(value))
    for unit, phrases in quantities["units"].items():
        found.add(phrases, "unit", unit)
    for rivals in quantities["plain_units"].values():
        for phrases in rivals:
            others = {words[0] for other in rivals if other != phrases for words in expand(other) if len(words) == 1}
            found.add(phrases, "plain_unit", frozenset(others))
    for concept, forms in quantities["adjectives"].items():
        for sense, phrases in forms.items():
            _add_adjectives(found, phrases, Adjective(concept, sense == "more"))


def _add_adjectives(found: Lexicon, phrases: str, adjective: Adjective) -> None:
    for words in expand(phrases):
        phrase = " ".join(words)
        if phrase.endswith("est") or words[0] in ("most", "least"):
            found.add(phrase, "superlative", adjective)
        elif phrase.endswith("er") or words[0] == "more":
            found.add(f"{phrase} than", "comparative", adjective)
        else:
            found.add(f"how {phrase}", "how", adjective)
            found.add(phrase, "adjective", adjective)


def _add_synonyms(found: Lexicon, synonyms: dict[str, Any]) -> None:
    found.things, found.attributes = _synonyms(synonyms.pop("things")), _synonyms(synonyms.pop("attributes"))
    found.abbreviations = {short: expand(long) for short, long in synonyms.pop("abbreviations").items()}
    found.spellings, found.shorthand = synonyms.pop("spellings"), synonyms.pop("shorthand")
    found.lists = {name: expand(phrases) for name, phrases in synonyms.items()}
