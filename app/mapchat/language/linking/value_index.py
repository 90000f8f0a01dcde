"""The names and the values of a layer's text fields, by their words."""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import combinations, islice

from mapchat.geo.column import MAX_CATEGORIES, Column
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Kind
from mapchat.geo.values import LIST_SEPARATORS
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.schema_words import names_people
from mapchat.language.words import Words, singulars, words_of
from mapchat.wordnet import base, is_word

# Indexing takes about 10 µs a value. Larger fields are scanned instead, for whole values only.
_INDEXED_VALUES = 40_000
_MOST_PARTIAL_CATEGORIES = 60
_NAMES_SAMPLED = 200
_DIGITS = re.compile(r"\d+")


@lru_cache(maxsize=50_000)
def name_key(words: Words) -> Words:
    """A name as it is compared: "St. Mary's Ave" and "Saint Marys Avenue" are one."""
    spellings, key = lexicon().spellings, list[str]()
    for at, word in enumerate(words):
        if word == "s" and key and at and not key[-1].isdigit() and len(key[-1]) > 1:
            key[-1] += "s"
        elif word not in ("the", "and", "&", "#", "/") and not (
            word in ("no", "number") and "".join(words[at + 1 : at + 2]).isdigit()
        ):
            key.append(word.lstrip("0") or "0" if word.isdigit() else spellings.get(word, word))
    return tuple(key)


@lru_cache(maxsize=50_000)
def value_key(words: Words) -> Words:
    return singulars(name_key(words))


@lru_cache(maxsize=50_000)
def stems_of(words: Words) -> Words:
    """With verbs in their base form, so that "failed" finds Fail. An "-ing" stays: parking is not a park."""
    return tuple(word if word.endswith("ing") else base(word, "v") or word for word in value_key(words))


class ValueIndex:
    """Belongs to a layer's data, so it outlives changes of name and style."""

    def __init__(self, data: Layer) -> None:
        self.values: dict[Words, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.parts: dict[Words, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.stems: dict[Words, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.names: dict[Words, list[tuple[str, int]]] = defaultdict(list)  # the field and the value's code
        self.names_with: dict[str, list[Words]] = defaultdict(list)
        self.unindexed: list[str] = []
        self.searched_names: list[str] = []  # those of them that hold names, and that a server searches
        label, room = data.label_column, _INDEXED_VALUES
        texts = [column for column in data.columns.values() if column.type == "text" and not column.has_parts]
        for column in sorted(texts, key=lambda column: (column is not label, len(column.texts))):
            holds_names = (column is label and not _is_shared(data, column)) or _holds_other_names(column)
            is_partial = data.is_sampled and len(column.texts) > MAX_CATEGORIES
            if len(column.texts) > room or is_partial:
                self.unindexed.append(column.name)
            if is_partial and holds_names:
                self.searched_names.append(column.name)
            if len(column.texts) > room or (is_partial and holds_names):
                continue
            if column is label or (not column.holds_figures and not column.is_machine_text):
                room -= len(column.texts)
                (self._add_names if holds_names else self._add_values)(column)
        sampled = (text for name in self.unindexed if data.is_sampled for text in data.columns[name].folded.to_pylist())
        self._sampled_words = {word for text in sampled for word in _DIGITS.sub("9", text).split()}
        for key in self.names:
            for word in set(key):
                self.names_with[word].append(key)
        self.words = {word for keys in (self.values, self.names) for key in keys for word in key if not word.isdigit()}
        self.first_words = {key[:1] for keys in (self.values, self.parts, self.stems) for key in keys}
        # Features also go by a noun that ends most of their names, as Library may those of "branches".
        endings = Counter(name[-1] for name in islice(self.names, _NAMES_SAMPLED) if len(name) > 1)
        least = max(0.6 * min(len(self.names), _NAMES_SAMPLED), 3)
        nouns = (noun for noun, count in endings.items() if count >= least and (noun,) not in self.values)
        self.common_nouns = [noun for noun in nouns if len(noun) > 3 and is_word(noun)]

    def may_hold(self, word: str) -> bool:
        """Whether a folded word, but for its digits, is in the sample of the fields that are searched on a server."""
        return _DIGITS.sub("9", word) in self._sampled_words

    def _add_names(self, column: Column) -> None:
        for code, text in enumerate(column.texts.to_pylist()):
            if column.usable_texts[code]:
                self.names[name_key(words_of(text))].append((column.name, code))

    def _add_values(self, column: Column) -> None:
        wholes = [text.strip() for text in column.texts.filter(column.usable_texts).to_pylist()]
        items = _listed_items(column, wholes)
        for value in dict.fromkeys([*wholes, *items]):
            self.values[value_key(words_of(value))][column.name].append(value)
        categories = list(dict.fromkeys(items or (wholes if column.is_category else ())))
        if len(categories) <= _MOST_PARTIAL_CATEGORIES:
            for value in categories:
                self.stems[stems_of(words_of(value))][column.name].append(value)
            self._add_parts(column, categories)

    def _add_parts(self, column: Column, categories: list[str]) -> None:
        parts: dict[Words, list[str]] = defaultdict(list)
        for value in categories:
            key = value_key(words_of(value))
            for part in {key[start:stop] for start, stop in combinations(range(len(key) + 1), 2)} - {key}:
                parts[part].append(value)
        for part, values in parts.items():
            if len(values) < len(categories):  # what every value says picks none out
                self.parts[part][column.name] = values


def _is_shared(data: Layer, label: Column) -> bool:
    """Whether it names a feature's kind or its owner, and so several features. A line comes in pieces anyway."""
    is_place = data.shapes.kind == Kind.LINE or (data.shapes.kind == Kind.POLYGON and not names_people(label.name))
    return not (is_place or data.is_table or data.is_sampled) and 3 * label.distinct <= len(label)


def _holds_other_names(column: Column) -> bool:
    return "name" in column.name.lower() and not column.is_category and column.distinct > 0.7 * column.present.sum()


def _listed_items(column: Column, texts: list[str]) -> list[str]:
    """The items of cells such as "pizza;italian", if they repeat as categories do."""
    items = [item.strip() for text in texts for item in re.split(LIST_SEPARATORS, text)] if column.has_lists else []
    return items if column.is_category or len(set(items)) <= min(MAX_CATEGORIES, len(items) * 0.7) else []
