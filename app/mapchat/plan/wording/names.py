"""A field's, a layer's or a kind's name as plain words. One that is not plain English stays as it is written."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mapchat import wordnet
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words, singular
from mapchat.plan.nouns import plural_noun
from mapchat.project.map_layer import MapLayer


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SHORTENED = dict(
    pair.split("=")
    for pair in word_set(
        "addr=address amt=amount avg=average cat=category cnt=count dt=date dttm=date hh=household hwy=highway "
        "inc=income med=median no=no num=number pct=percent pop=population qty=quantity tot=total typ=type yr=year"
    )
)
_UNITS = {"usd": "USD", "gbp": "GBP", "eur": "EUR", **{each: each for each in word_set("m km ft mi ha kg mph")}}
_JOINING = word_set("to of in on at by per and or with without for from since")
_TOTALS = word_set("total number count of est")
_STATISTICS = word_set("average mean median percent max min")
_PEOPLE = word_set("population residents inhabitants people persons")
_NO_AMOUNTS = word_set("hours status series species news earnings means")
_MAP_KEYS = word_set("amenity tourism leisure historic highway railway aeroway waterway building")  # OpenStreetMap's
_KINDS = word_set("type kind category class")
_OWN_KIND = word_set("facility feature")  # before "type"
_QUALITIES = word_set("status sector owner ownership severity level")
_MATERIALS = word_set("surface material")
_VAGUE_NOUNS = word_set("poi place point feature amenity facility")
_VAGUE_VALUES = word_set("other unknown none yes no true false all various")
_UNCOUNTED = word_set("food water fuel information police waste cream worship wash recycling art glass")
_PLACES = word_set(
    "city town village county state province country continent region borough district neighborhood neighbourhood "
    "ward municipality parish township community zip zipcode postcode"
)
_SETTLED = word_set("census block tract population populated settlement household")
_TIMES = word_set("date time datetime timestamp d year occurred occur at on incident event received recvd reported")
_LONGEST_KIND = 3  # words


class Term(NamedTuple):
    """Words for a value. `counts` says that they are a plural that can follow a number, as "beds" can."""

    words: str
    counts: bool = False

    @property
    def quantity(self) -> str:
        """The term as it reads after "the" or "average", such as "number of beds"."""
        if self.is_people:
            return self.words.replace("residents", "population")
        return f"number of {self.words}" if self.counts else self.words

    @property
    def is_people(self) -> bool:
        return self.counts and re.fullmatch(r"residents( in \d{4})?", self.words) is not None


class Noun(NamedTuple):
    one: str
    many: str

    @property
    def short(self) -> str:
        """The noun for a second mention: "district" for "city council district"."""
        *others, last = self.one.split()
        return last if len(others) > 1 and last in _PLACES else self.one

    def after(self, modifier: str) -> "Noun":
        return Noun(f"{modifier} {self.one}", f"{modifier} {self.many}")


def _spelled_out(name: str) -> list[str]:
    return [_SHORTENED.get(word, word) for word in name_words(name)]


def _is_english(word: str) -> bool:
    is_known = len(word) > 2 and any(len(wordnet.base(word, part) or "") > 2 for part in "nva")
    return is_known or word in _JOINING or word == "no"


def _is_plural(word: str) -> bool:
    return singular(word) != word and word not in _NO_AMOUNTS and "n" in wordnet.entry(singular(word)).parts


def is_plain(title: str) -> bool:
    """Whether it is made of English words, and of no codes."""
    return all(map(_is_english, field_term(title).words.lower().partition(" in ")[0].partition(" (")[0].split()))


def is_initial(alias: str) -> bool:
    """Whether a plan's name for a table is only a letter or two, which would tell a reader nothing."""
    return len(alias.rstrip("0123456789_")) <= 2


def field_term(title: str) -> Term:
    """A field's title in plain words: "beds" for NUM_BEDS, "cost (USD)" for cost_usd. FT_TEACHER stays as it is."""
    words = _spelled_out(title) if re.fullmatch(r"[A-Za-z][A-Za-z\d_: ]*", title) else []
    year = f" in {words.pop()}" if len(words) > 1 and re.fullmatch(r"(19|20)\d\d", words[-1]) else ""
    unit = f" ({_UNITS[words.pop()]})" if len(words) > 1 and words[-1] in _UNITS else ""
    words = words[:-1] if len(words) == 2 and words[0].endswith("ed") and words[1] in ("at", "on") else words
    if not words or not all(map(_is_english, words)) or words[-1] in (*_JOINING, "no"):
        return Term(title)
    if len(words) == 2 and _is_plural(words[0]) and words[1] in ("year", "month", "week", "day"):
        return Term(title)  # visits a year, or the year of the visits
    counted = [word for word in words if word not in _TOTALS]
    if len(counted) == 1 and counted[0] in _PEOPLE and not unit:
        return Term(f"residents{year}", counts=True)
    if words[0] == "number" and len(words) == 2 and not unit and (many := plural_of(words[1])):
        return Term(many + year, counts=True)
    is_count = counted and _is_plural(counted[-1]) and not unit and not {*counted} & {*_JOINING, *_STATISTICS}
    if is_count:
        return Term(" ".join(counted).replace("no ", "no-", counted[0] == "no") + year, counts=True)
    return Term(" ".join(words) + year + unit)


def layer_noun(layer: MapLayer) -> Noun:
    """The noun for a layer's features: "fire stations" for Fire_Stations, and "EMS stations" for ems_stations."""

    def plain(word: str) -> str:
        if word.lower() == "pois":
            return "places"
        if _is_english(word.lower()):
            return word.lower()
        return word.upper() if len(word) <= 3 and word.isalpha() else word

    def in_full(word: str) -> str:
        """An abbreviation spelled out from the label field's name, such as "community" for Comm."""
        label = name_words(layer.data.label_column.name) if layer.data.label_column else []
        return next((each for each in label if each.startswith(word) and len(word) > 2 and _is_english(each)), word)

    name = plural_noun(layer)
    if re.fullmatch(r"([A-Z][a-z]+){2,}", name):
        *starts, end = name_words(name)
        name = " ".join([*map(in_full, starts), end])
    if re.search(r"[^a-zA-Z ]", name) or _JOINING & {*name.split()} or len(name.split()) > 4:
        return Noun(f"feature of “{layer.name}”", f"features of “{layer.name}”")  # a title, not a noun
    *others, last = map(plain, name.split())
    return Noun(" ".join([*others, singular(last)]), " ".join([*others, last]))


def kind_noun(layer: MapLayer, noun: Noun, title: str, values: Sequence[str]) -> Noun | None:
    """What to call the features whose field has one of the values, if there is a sure word: "cafes", "open wells"."""
    *qualifiers, key = _spelled_out(title) or [""]
    kinds = [value.lower().replace("_", " ").strip() for value in values]
    if len(kinds) > _LONGEST_KIND or not all(map(_is_plain_kind, kinds)):
        return None
    if not _are_about([word for word in qualifiers if _is_english(word) and word not in _OWN_KIND], layer):
        return None
    lasts, head = [kind.split()[-1] for kind in kinds], layer_noun(layer).one.split()[-1]
    if key == "shop" and head in _VAGUE_NOUNS and noun == layer_noun(layer):
        if all(kind.endswith(("market", "store", "shop")) for kind in kinds):
            return Noun(" or ".join(kinds), " or ".join(map(_many_of, kinds)))
        return Noun("shop", "shops").after(" or ".join(kinds))
    is_kind = key in _KINDS or key in _MAP_KEYS
    stands_alone = head in _VAGUE_NOUNS or (key in _MAP_KEYS and layer.shapes.kind == Kind.POINT)
    if is_kind and all(
        singular(last) == head or last.endswith("way") or _is_countable(last) * stands_alone for last in lasts
    ):
        own = layer_noun(layer)
        if noun.many.endswith(own.many):
            one, many = " or ".join(map(_one_of, kinds)), " or ".join(map(_many_of, kinds))
            return Noun(noun.one.removesuffix(own.one) + one, noun.many.removesuffix(own.many) + many)
    are_adjectives = all(kind.startswith("non-") or "a" in wordnet.entry(kind).parts for kind in kinds)
    is_degree = key != "level" and {*kinds} & {"high", "medium", "low"}
    if (is_kind or key in _MATERIALS or (key in _QUALITIES and are_adjectives and not is_degree)) and not any(
        map(_is_plural, lasts)
    ):
        return noun.after(" or ".join(kinds)) if key != "level" or head == "school" else None
    return None


def _is_plain_kind(kind: str) -> bool:
    words = kind.removeprefix("non-").split()
    is_english = all(word.isalpha() and (_is_english(word) or word.endswith("way")) for word in words)
    return (
        is_english and 0 < len(words) <= _LONGEST_KIND and len(kind) > 2 and not {*words} & (_VAGUE_VALUES | _JOINING)
    )


def _is_countable(word: str) -> bool:
    parts = wordnet.entry(singular(word)).parts
    return "n" in parts and parts[0] != "a" and not word.endswith("ing") and word not in _UNCOUNTED


def plural_of(words: str) -> str | None:
    """The plural of plain words that end in a countable noun, such as "victims" for "victim"; else None."""
    last = words.rpartition(" ")[2]
    is_noun = words.islower() and _is_plain_kind(words) and wordnet.entry(last).parts.startswith("n")
    return _many_of(words) if is_noun and _is_countable(last) and not last.endswith(("s", "ism", "ity")) else None


def _one_of(kind: str) -> str:
    *others, last = kind.split()
    return " ".join([*others, singular(last)])


def _many_of(kind: str) -> str:
    one = _one_of(kind)
    if re.search(r"[^aeiou]y$", one):
        return f"{one[:-1]}ies"
    return one + ("es" if one.endswith(("s", "x", "ch", "sh")) else "s")


def _are_about(words: Sequence[str], layer: MapLayer) -> bool:
    """Whether they only repeat the layer's name, as "site" does in SITE_TYPE and "lock" in lockType does not."""
    own = name_words(layer.name)
    return all(any(each.startswith(word) for each in own) for word in words)


def place_word(title: str) -> str | None:
    """The kind of place that a field's title names, such as "city" for CITY_NAME; else None."""
    words = [word for word in _spelled_out(title) if word not in ("name", "code")]
    return words[0] if len(words) == 1 and words[0] in _PLACES else None


def says_a_status(columns: Sequence[Column]) -> bool:
    """Whether a field called STATE holds codes or conditions, such as 2 or "Closed", and not places."""
    texts = [text for column in columns for text in column.folded.filter(column.usable_texts)[:20].to_pylist()]
    coded = [
        len(text) < 2 or text.isdigit() or any(wordnet.base(text, part) for part in "av")
        for text in texts
        if len(text) != 2 or text.isdigit()
    ]
    return 2 * sum(coded) > len(texts)


def is_own_time(title: str, layer: MapLayer) -> bool:
    """Whether the field says when the feature itself happened, and not when it is due, or was last seen."""
    return _are_about([word for word in _spelled_out(title) if word not in _TIMES], layer)


def is_settled(layer: MapLayer) -> bool:
    """Whether its population lives there, as a town's does and a school's does not."""
    words = {*map(singular, name_words(layer.name))}
    return layer.shapes.kind == Kind.POLYGON or bool(words & {*_PLACES, *_SETTLED})


def holds_years(column: Column) -> bool:
    low, high = column.value_range or (0, 0)
    is_named_so = "year" in _spelled_out(column.name)  # and may have 0 for none
    return not field_term(column.name).counts and 1000 <= (high if is_named_so else low) <= high <= 2200


def for_one(words: str) -> str:
    """The words with their first plural made singular: "park within 1 km" for "parks within 1 km"."""
    plural = next((word for word in words.split() if _is_plural(word.rstrip(","))), "").rstrip(",")
    return words.replace(plural, singular(plural), 1) if plural else words


def with_article(noun: str) -> str:
    is_vowel = re.match(r"[aeio]|u(?!ni|se|ti)|hour|[AEFHILMNORSX][A-Z]", noun)
    return f"{'an' if is_vowel else 'a'} {noun}"


def capital(text: str) -> str:
    """Unless its first word is a name from the data, such as cleanCost or cost_usd."""
    return text[0].upper() + text[1:] if re.match(r"[a-z-]+([ ,:]|$)", text) else text
