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
    phrases: dict[Words, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))  # tags and meanings
    things: dict[Words, list[Words]] = field(default_factory=dict)  # synonyms, by singular words
    attributes: dict[Words, list[Words]] = field(default_factory=dict)
    abbreviations: dict[str, list[Words]] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    shorthand: dict[str, str] = field(default_factory=dict)
    by_stem: dict[str, str] = field(default_factory=dict)  # the listed form of a verb
    lists: dict[str, list[Words]] = field(default_factory=dict)
    purposes: list[Words] = field(default_factory=list)
    known_words: set[str] = field(default_factory=set)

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
    found = Lexicon()

    def add(phrases: str, tag: str, meaning: object) -> None:
        for phrase in expand(phrases):
            found.phrases[phrase][tag] = meaning

    grammar, quantities, synonyms = _read("grammar"), _read("quantities"), _read("synonyms")
    found.purposes = expand(grammar.pop("purpose"))
    for key, phrases in grammar.items():
        tag, _, meaning = key.partition(":")
        add(phrases, tag, meaning or True)
    for number, names in enumerate(quantities["months"].split(","), 1):
        add(",".join(names.split()), "month", number)
    for table, tag in (("numbers", "number"), ("scales", "scale")):
        for phrases, value in quantities[table].items():
            add(phrases, tag, float(value))
    for unit, phrases in quantities["units"].items():
        add(phrases, "unit", unit)
    for rivals in quantities["plain_units"].values():
        for phrases in rivals:
            others = {words[0] for other in rivals if other != phrases for words in expand(other) if len(words) == 1}
            add(phrases, "plain_unit", frozenset(others))
    for concept, forms in quantities["adjectives"].items():
        for sense, phrases in forms.items():
            for phrase in expand(phrases):
                adjective = Adjective(concept, sense == "more")
                if phrase[-1].endswith("est") or phrase[0] in ("most", "least"):
                    found.phrases[phrase]["superlative"] = adjective
                elif phrase[-1].endswith("er") or phrase[0] == "more":
                    found.phrases[(*phrase, "than")]["comparative"] = adjective
                else:
                    found.phrases[("how", *phrase)]["how"] = found.phrases[phrase]["adjective"] = adjective
    found.phrases = dict(found.phrases)
    found.things, found.attributes = _synonyms(synonyms.pop("things")), _synonyms(synonyms.pop("attributes"))
    found.abbreviations = {short: expand(long) for short, long in synonyms.pop("abbreviations").items()}
    found.spellings, found.shorthand = synonyms.pop("spellings"), synonyms.pop("shorthand")
    verbs = (words[0] for words, tags in found.phrases.items() if len(words) == 1 and tags.keys() & _VERB_TAGS)
    found.by_stem = {stem(verb): verb for verb in sorted(verbs, key=len, reverse=True)}
    found.lists = {name: expand(phrases) for name, phrases in synonyms.items()}
    found.known_words = {
        word for phrases in (found.phrases, found.things, found.attributes) for p in phrases for word in p
    }
    return found
