"""What one layer can be asked about: its name, its fields, their values and its features' names."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

from mapchat import wordnet
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Column
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold, name_words, singular
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.schema import WEAKEST, Schema, schema_of
from mapchat.language.linking.schema_words import (
    NEAR,
    SYNONYM,
    forms_of,
    is_key,
    is_listed,
    is_unit,
    is_years,
    rewordings,
    spelled_for,
    words_in_name,
    year_in,
)
from mapchat.language.linking.value_index import ValueIndex, name_key, stems_of, value_key
from mapchat.language.words import Words, is_english, singulars, stem
from mapchat.project.map_layer import MapLayer

PARTIAL = 0.6
_OTHER_NAME = 0.97  # for a name in a field that is not the label
_MOST_NAMES_OFFERED = 12
_MOST_ADDRESSES = 250
_GLUE = {"soft", "than", "more", "cmp", "with", "from", "have", "wh", "relative"}  # no abbreviation has their initials
_SEXES = (("female",), ("male",))  # which a field may hold as initials
_BOUNDS = frozenset({"min", "max", "minimum", "maximum"})
_indexes: WeakKeyDictionary[Layer, ValueIndex] = WeakKeyDictionary()
_schemas: WeakKeyDictionary[MapLayer, Schema] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Link:
    """What a span could be in the data: a layer, a field, some values of a field, or named rows."""

    layer: MapLayer
    score: float  # 1 for the very words; less for a synonym or a part
    field: str = ""
    values: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    label: str = ""
    span: tuple[int, int] = (0, 0)  # in the question's characters
    said: Words = ()
    before: Words = ()  # the last few words ahead of it
    is_unsure: bool = False  # only a near meaning, which the user is asked about

    @property
    def column(self) -> Column:
        return self.layer.columns[self.field]

    @property
    def is_plural(self) -> bool:
        """Whether it was named in the plural, though a field's own name may be so."""
        return singulars(self.said[-1:]) != self.said[-1:] and self.said[-1] not in name_words(self.field)

    @property
    def is_an_amount(self) -> bool:
        """Whether a layer's noun names a figure, as "budget" does. An order only has one."""
        return bool(self.namesake) or lexicon().has("money", self.said[-1])

    @cached_property
    def namesake(self) -> str | None:
        """The figure of a table that the same words name, as they do INCOME in median_income.csv."""
        figures = self.layer.figures if self.layer.data.is_table and singulars(self.said) == self.said else ()
        said = {stem(word) for word in self.said}
        words = {it.name: {stem(w) for w in name_words(it.name) if not is_unit(w)} for it in figures if not is_key(it)}
        return next((name for name, own in words.items() if own and own <= said), None)


class Vocabulary:
    def __init__(self, layer: MapLayer) -> None:
        self.layer = layer

    @cached_property
    def index(self) -> ValueIndex:
        if self.layer.data not in _indexes:
            _indexes[self.layer.data] = ValueIndex(self.layer.data)
        return _indexes[self.layer.data]

    @cached_property
    def schema(self) -> Schema:
        if self.layer not in _schemas:
            columns = self.layer.columns
            titles = [*((name, name) for name in columns), *self.layer.aliases.items()]
            fields = tuple(each for each in titles if each[0] in columns and not columns[each[0]].has_parts)
            nouns = (f"{self.layer.name} {noun}" for noun in self.index.common_nouns if noun not in self.own_words)
            _schemas[self.layer] = schema_of((self.layer.name, *_other_titles(self.layer), *nouns), fields)
        return _schemas[self.layer]

    @property
    def own_words(self) -> frozenset[str]:
        """Those of the layer's name."""
        return words_in_name(self.layer.name)

    def as_layer(self, words: Words) -> list[Link]:
        score = self.schema.layer_score(words)
        if words[1:] in (("network",), ("system",)) and self.layer.shapes.kind == Kind.LINE:  # of sewer mains
            score = max(score, SYNONYM * (singular(words[0]) in self.own_words))
        return [Link(self.layer, score, is_unsure=score <= NEAR)] if score >= WEAKEST else []

    def as_field(self, words: Words) -> list[Link]:
        scores: dict[str, float] = {}
        ending = singular(words[-1])
        for field, whole, short in self.schema.field_scores(words):
            column = self.layer.columns[field]
            is_apt = ending in ("level", "rating") or column.holds_figures != (ending in ("status", "flag", "source"))
            score = short if short > max(whole, 0.7) and is_apt else whole
            if score >= (0.8 if column.is_identifier else 0.6 if _is_numbering(column) else WEAKEST):
                # Of two fields that fit as well, one with data beats an empty one or a code.
                penalty = 0.03 * column.empty + 0.03 * column.is_identifier
                scores[field] = max(scores.get(field, 0), score - penalty)
        scores |= dict.fromkeys(self.schema.spelled.get("".join(words), ()), 1)
        initials = self.schema.initialled.get("".join(word[0] for word in words).upper())
        if initials and all(len(word) > 3 and not lexicon().tags(word).keys() & _GLUE for word in words):
            scores = dict.fromkeys(initials, 0.8) | scores
        label = self.layer.data.label_column
        if label and singulars(words) == ("name",):
            scores[label.name] = 0.7 if label.is_identifier else 1
        links = [Link(self.layer, score, field, is_unsure=score <= NEAR) for field, score in scores.items()]
        if len(links) < 2:
            return links
        links = _latest_first(links)
        links = links if _BOUNDS.intersection(words) else _bounds_alike(links)
        return links if "year" in singulars(words) else _figures_before_their_years(links)

    def as_value(self, words: Words) -> list[Link]:
        found: dict[str, Link] = {}
        if self.index.first_words.isdisjoint(_first_words(words)):
            return []
        for key, weight in (keys := _value_keys(words)):
            for field, values in self.index.values.get(key, {}).items():
                found.setdefault(field, Link(self.layer, weight, field, tuple(values)))
        for (sex,) in (key for key, _ in keys if key in _SEXES):
            for field, values in self.index.values.get((sex[0],), {}).items():
                found |= {field: Link(self.layer, 0.95, field, tuple(values))} if is_listed(field, "initialled") else {}
        for key, weight in _stem_keys(words):
            for field, values in self.index.stems.get(key, {}).items():
                found.setdefault(field, Link(self.layer, weight, field, tuple(values)))
        for key, weight in keys:
            for field, values in self.index.parts.get(key, {}).items() if self.own_words.isdisjoint(key) else ():
                found.setdefault(field, Link(self.layer, PARTIAL * weight, field, tuple(values)))
        return list(found.values())

    def knows(self, word: str) -> bool:
        """Whether it is in the layer's name, a field's name or an indexed value."""
        return self.schema.knows(word) or self._is_in_a_value(word)

    def _is_in_a_value(self, word: str) -> bool:
        return word.isdigit() or any(map(self.index.words.issuperset, _keys_of_word(word)))

    def as_street(self, words: Words) -> list[Link]:
        """ "Main Street", as the addresses that are on it."""
        key = value_key(words)
        if len(key) < 2 or not lexicon().has("street_types", key[-1]) or key[0].isdigit():
            return []
        found: dict[str, list[str]] = defaultdict(list)
        fields = {link.field for link in self.as_field(("address",))}
        for address in (*self.index.values, *self.index.names) if fields and key[0] in self.index.words else ():
            if any(singulars(address[at : at + len(key)]) == key for at in range(1, len(address))):
                for field in fields & self.index.values.get(address, {}).keys():
                    found[field] += self.index.values[address][field]
                for field, code in (each for each in self.index.names.get(address, ()) if each[0] in fields):
                    found[field].append(self.layer.columns[field].texts[code].as_py())
        return [
            Link(self.layer, SYNONYM, field, tuple(values))
            for field, values in found.items()
            if len(values) <= _MOST_ADDRESSES
        ]

    def as_name(self, words: Words) -> list[Link]:
        """With or without the apostrophe of a possessive."""
        if name_key(words) in self.index.names:
            return self._name_links(name_key(words), 1)
        is_possessive = words[-1].endswith("s") and len(words[-1]) > 4 and not is_english(words[-1][:-1])
        return self._name_links(name_key((*words[:-1], words[-1][:-1])), 0.95) if is_possessive else []

    def as_part_of_name(self, words: Words) -> list[Link]:
        """Names that have all the words, in order. The fewer words they have besides, the higher the score."""
        key = name_key(words)
        rarest = min((self.index.names_with.get(word, []) for word in key), key=len, default=[])
        names = sorted((name for name in rarest if _in_order(key, name)), key=len)[:_MOST_NAMES_OFFERED]
        return [link for name in names for link in self._name_links(name, PARTIAL + 0.2 * len(key) / len(name))]

    def _name_links(self, key: Words, score: float) -> list[Link]:
        entries = self.index.names.get(key, [])
        label = self.layer.data.label_column
        entries = [entry for entry in entries if label and entry[0] == label.name] or entries
        if not entries or not key:
            return []
        column = self.layer.columns[entries[0][0]]
        codes = [code for field, code in entries if field == column.name]
        text, rows = column.texts[codes[0]].as_py(), self.layer.data.rows_coded(column, codes)
        return [self._named(column, text, rows, score * (1 if column is label else _OTHER_NAME))] if len(rows) else []

    def _named(self, column: Column, text: str, rows: Ints, score: float) -> Link:
        text = " ".join(text.split())
        is_numbered = column is self.layer.data.label_column and column.numbers is not None
        label = f"{self.layer.title(column.name)} {text}" if is_numbered else text
        return Link(self.layer, score, column.name, (text,), tuple(rows.tolist()), label[:200])

    def in_field(self, field: str, words: Words) -> list[Link]:
        """The words as a value of one field, even if they look like grammar: route A, wheelchair = no."""
        column = self.layer.columns[field]
        found = [link for link in self.as_value(words) if link.field == field]
        if not found and column.yes_no and words in (("yes",), ("true",), ("no",), ("false",)):
            values = column.yes_no[words[0] in ("no", "false")]
            return [Link(self.layer, SYNONYM, field, tuple(values) or words)]
        return found

    def scan(self, texts: list[str]) -> dict[str, list[tuple[str, Link]]]:
        """Look for folded texts as whole values in the fields that are too large to index."""
        found: dict[str, list[tuple[str, Link]]] = defaultdict(list)
        for column, text, rows in self.layer.data.find_texts(self.index.unindexed, texts):
            is_label, is_name = column is self.layer.data.label_column, column.name in self.index.searched_names
            link = self._named(column, text, rows, _OTHER_NAME if is_name and not is_label else 1)
            found[fold(text)].append(("name" if is_label or is_name else "value", link))
        return found


def _is_numbering(column: Column) -> bool:
    """Whether its name ends as ORDER_NO does."""
    return any(lexicon().has("id_words", word) for word in name_words(column.name)[1:][-1:])


def _other_titles(layer: MapLayer) -> list[str]:
    """Features also go by the field that names them: BoroName makes them boroughs."""
    label, (*first, last) = layer.data.label_column, name_words(layer.name) or [""]
    if " (" in layer.name:  # as a result's name says how it was made
        return [layer.name.partition(" (")[0]]
    if first and last.endswith("ing") and (verb := wordnet.base(last, "v")):  # a fly-tip is a case of fly-tipping
        return [" ".join([*first, verb])]
    is_polygon = layer.shapes.kind == Kind.POLYGON
    is_named = label and "name" in words_in_name(label.name) and not layer.data.is_table
    if label is None or label.is_identifier or not (is_named or is_polygon):
        return []
    forms = forms_of(
        "_".join(it for it in name_words(spelled_for(layer.name, label.name)) if not lexicon().has("id_words", it))
    )
    forms = [form for form in forms if is_polygon or all(map(is_english, form))]
    nouns = dict.fromkeys(" ".join(word for word in form if not lexicon().has("neutral", word)) for form in forms)
    return [f"{layer.name} {noun}" for noun in nouns if noun]


@lru_cache(maxsize=10_000)
def _keys_of_word(word: str) -> set[Words]:
    """As a value, and as part of a name with or without the s of a possessive."""
    return {value_key((word,)), name_key((word,)), name_key((word.removesuffix("s"),)), (f"{word}s",)}


@lru_cache(maxsize=10_000)
def _value_keys(words: Words) -> list[tuple[Words, float]]:
    return [(value_key(wording), weight) for wording, weight in rewordings(words)]


@lru_cache(maxsize=10_000)
def _stem_keys(words: Words) -> list[tuple[Words, float]]:
    """Its own stems, and those of the words that it is formed from: "refusal" and "Polish"."""
    text = " ".join(words)
    forms = [other for other, kind in wordnet.relatives(text).items() if kind == "form"]
    forms += [text.removesuffix("ly")] * ("a" in wordnet.entry(text.removesuffix("ly")).parts)
    is_derived = singular(text).endswith(("ly", "ure", "al")) or "a" in wordnet.entry(singular(text)).parts
    return [(stems_of(words), 0.95), *((stems_of((form,)), 0.9) for form in forms * is_derived)]


def _bounds_alike(links: list[Link]) -> list[Link]:
    """Of DEPTH_MIN and DEPTH_MAX neither is more the depth, though "min" could pass for a unit."""

    def figure(link: Link) -> list[str] | None:
        words = name_words(link.field)
        return [word for word in words if word not in _BOUNDS] if _BOUNDS.intersection(words) else None

    return [
        replace(link, score=max(other.score for other in links if figure(other) == figure(link)))
        if figure(link)
        else link
        for link in links
    ]


def _latest_first(links: list[Link]) -> list[Link]:
    """Of POP_2010 and POP_2020, the population is the later."""

    def is_outdated(link: Link) -> bool:
        year = year_in(link.field)
        return year is not None and any(
            later > year and other.field == link.field.replace(str(year), str(later)) and other.score == link.score
            for other in links
            if (later := year_in(other.field))
        )

    return [replace(link, score=link.score - 0.04) if is_outdated(link) else link for link in links]


def _figures_before_their_years(links: list[Link]) -> list[Link]:
    """SALES_YEAR says when the sales were counted, so "sales" is sooner SALES_EST, though that fits less well."""
    dating = [link for link in links if name_words(link.field)[-1:] in (["year"], ["yr"]) and is_years(link.column)]
    figures = [link.score for link in links if link not in dating and link.column.numbers is not None]
    if not dating or not figures:
        return links
    return [replace(link, score=min(link.score, max(figures) - 0.1)) if link in dating else link for link in links]


def _in_order(key: Words, name: Words) -> bool:
    remaining = iter(name)
    return len(key) < len(name) and all(word in remaining for word in key)


@lru_cache(maxsize=10_000)
def _first_words(words: Words) -> set[Words]:
    """Of all the keys that a value is looked for by."""
    keys = [key for key, _ in (*_value_keys(words), *_stem_keys(words))]
    return {key[:1] for key in keys} | {(key[0][0],) for key in keys if key in _SEXES}
