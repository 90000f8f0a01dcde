"""Matches a question's words to the names of layers and fields, however those are abbreviated."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, product

import numpy as np

from mapchat import wordnet
from mapchat.geo.column import Column
from mapchat.geo.text import name_words, singular
from mapchat.language.lexicon import Adjective, PlainUnit, lexicon
from mapchat.language.words import Words, commonness, is_english, singulars, stem
from mapchat.plan import nodes as n

SYNONYM = 0.85
NEAR = 0.55  # a match that is asked about
_RELATED = {"form": 0.88, "synonym": 0.82, "near": NEAR}
_CLIPPED = 0.3  # a word that is also the start of another, as in PROD_TYPE; it counts only beside a sure one
_DATES_SAMPLED = 5_000
_MOST_FORMS = 24
_COMMON = 300  # how often a word must occur in English to be taken for part of a compound
_DBF_NAME_LENGTH = 10
_IMPLIED_BY_UNITS = ("volume", "weight", "cost", "speed", "power", "pressure", "voltage")  # QTY_GAL is a volume
_INTENSIVE_UNITS = ("speed", "concentration", "temperature", "pressure", "voltage")
_YEAR_WORDS = ("year", "built", "date", "installed", "opened", "founded")


@lru_cache(maxsize=10_000)
def forms_of(name: str) -> list[Words]:
    """The ways to spell a name out: BORONAME is "boroname" and "borough name"."""
    words = name_words(name)
    options = [
        [(word,)] if word == "no" and 0 < at < len(words) - 1 else _spellings(word) for at, word in enumerate(words)
    ]
    return [sum(choice, ()) for choice in islice(product(*options), _MOST_FORMS)] if options else []


@lru_cache(maxsize=10_000)
def _spellings(word: str) -> list[Words]:
    known = lexicon().abbreviations
    if word in known:
        return [*known[word], (word,)]
    if (unit := unit_called(word)) and unit.measures in _IMPLIED_BY_UNITS:
        return [(word,), (unit.measures,)]
    if word.isdigit() or len(word) < 5 or commonness(word) > _COMMON or commonness(singular(word)) > _COMMON:
        return [(word,)]

    known = {} if wordnet.is_word(word) else known  # "centres" hides no abbreviation

    def weight(part: str) -> int:
        if part in known or singular(part) in lexicon().known_words:
            return 10**6 if len(part) > 2 else 10**3 * (part in known)
        return commonness(part) if len(part) > 3 and commonness(part) > _COMMON else 0

    cuts = [(word[:at], word[at:]) for at in range(1, len(word) - 1)]
    head, tail = max(cuts, key=lambda cut: min(map(weight, cut)))
    if not min(weight(head), weight(tail)):
        return [(word,)]
    return [
        (word,),
        *(a + b for a in (known.get(head, []) * (head != "no") or [(head,)]) for b in known.get(tail, [(tail,)])),
    ]


def spelled_for(layer: str, field: str) -> str:
    """RES_NAME is a reserve's name in a layer of reserves, whatever else RES can stand for."""
    first, *rest = name_words(field) or [""]
    if first in lexicon().abbreviations and rest and all(lexicon().has("id_words", word) for word in rest):
        for noun in map(singular, name_words(layer)):
            letters = iter(noun)
            if noun[0] == first[0] and all(letter in letters for letter in first):
                return " ".join([noun, *rest])
    return field


@lru_cache(maxsize=200_000)
def likeness(said: str, written: str, cut_short: bool, exact: bool) -> float:
    """How surely a question's word means a word of a name. `exact` names are not stemmed: parking is not a park."""
    if (
        said[0] != written[0]
        and singular(written) not in wordnet.relatives(said)
        and not (exact and singular(said) in written)
    ):
        return 0
    if singular(said) == singular(written):
        return 1
    if not exact and said[:2] == written[:2] and stem(said) == stem(written):
        return 0.97 if not written.endswith("ing") or said.endswith(("ed", "ing", "s")) else 0.7  # a rate is no rating
    if (unit := unit_called(said)) and unit == unit_called(written):
        return 1
    if len(singular(said)) > 3 and written.startswith(singular(said)) and not is_english(singular(said)):
        return 0.9  # the question's own abbreviation
    return max(_abbreviates(said, written, cut_short), _related(said, written, exact))


def _related(said: str, written: str, exact: bool) -> float:
    kind = wordnet.relatives(said).get(singular(written), "") * (len(written) > 2)
    if not kind and not exact and (verb := wordnet.base(written, "v")):  # "organizer" for ORGANIZED_BY
        kind = "form" * (wordnet.relatives(said).get(verb) == "form")
    is_measure = said == f"{singular(written)}age"  # as wattage is of watts
    if not kind and not exact and (is_measure or _does(written, said) or _does(singular(said), written)):
        kind = "form"
    noun = singular(said)
    if (
        exact
        and len(noun) > 3
        and singular(written).endswith(noun)
        and commonness(singular(written).removesuffix(noun)) > _COMMON
        and len(written) > len(noun) + 3
    ):
        return SYNONYM  # the head of a compound: a wildfire is a fire
    return 0 if exact and kind == "form" else _RELATED.get(kind, 0)


def _does(agent: str, verb: str) -> bool:
    """As a conductor conducts, and a setter sets."""
    root = (wordnet.base(verb, "v") or "").removesuffix("e")
    return len(root) > 2 and agent in (f"{root}er", f"{root}or", f"{root}ee", f"{root}{root[-1]}er")


def _abbreviates(said: str, written: str, cut_short: bool) -> float:
    if len(written) < 2 or said[0] != written[0] or not said.isalpha() or not is_english(said):
        return 0
    if len(written) == 2:  # RM, for "room"
        return _CLIPPED * (written[1] == singular(said)[-1] and len(said) > 3 and written[1] not in "aeiou")
    if written in lexicon().abbreviations and singular(said).endswith("or"):  # INSP is no inspector
        return 0
    abbreviated = commonness(written) < _COMMON
    if said.startswith(written) and (
        abbreviated or (cut_short and len(written) > 3 and not wordnet.is_word(said.removeprefix(written)[:5]))
    ):
        return 0.9 if len(written) > 3 else 0.87
    if written.endswith("s") and singular(said) != said and len(written) > 4 and said.startswith(written[:-1]):
        return 0.87 * (len(said) > len(written) + 3)  # PROPS, for "properties"
    letters = iter(singular(said) + "s")
    if said.startswith(written) and len(said) > len(written) + 1:
        return _CLIPPED
    skeleton = not set(written[1:]) & set("aeiou") and 2 * len(written) + 1 >= len(singular(said))
    skeleton |= len(written) > 3 and not set(written[1:]) & set("aeiou") and written[-1] == singular(said)[-1]  # MGMT
    skeleton |= len(written) > 5 and len(written) + 2 >= len(singular(said))  # a letter or two left out
    skeleton |= len(written) > 3 and 2 * len(written) >= len(said) and not is_english(written)
    is_open = abbreviated and (written not in lexicon().abbreviations or len(written) > 3)
    return 0.88 if is_open and skeleton and all(letter in letters for letter in written) else 0


@lru_cache(maxsize=10_000)
def rewordings(words: Words, of_attributes: bool = False) -> list[tuple[Words, float]]:
    """The words themselves, then with the whole or one part swapped for a synonym. The surest come first."""
    lists = [lexicon().things, *[lexicon().attributes] * of_attributes]
    found = {
        wording: weight
        for synonyms in lists
        for wording, weight in sorted(_reworded(words, synonyms), key=lambda each: each[1])
    }
    return sorted(found.items(), key=lambda each: -each[1])


def _reworded(words: Words, synonyms: dict[Words, list[Words]]) -> Iterator[tuple[Words, float]]:
    yield words, 1
    if 1 < len(words) <= 3:
        yield ("".join(words),), 1
    for at in range(len(words) - 1) if len(words) > 2 else ():  # "clean up cost", of CLEANUP_COST
        if wordnet.is_word(joined := words[at] + words[at + 1]):
            yield (*words[:at], joined, *words[at + 2 :]), 1
    plain = singulars(words)
    for synonym in wordnet.entry(" ".join(plain)).synonyms if len(words) < 3 else ():
        yield tuple(synonym.split()), _RELATED["synonym"]
    if len(words) == 1 and wordnet.is_surely_verb(words[0]):  # those who work are staff
        nouns = [singulars((noun,)) for noun, kind in wordnet.relatives(words[0]).items() if kind == "form"]
        is_base = (wordnet.base(words[0], "v"),).__eq__
        yield from ((other, 0.75 if is_base(noun) else 0.8) for noun in nouns for other in synonyms.get(noun, ()))
    for start in range(len(plain)):
        for stop in range(start + 1, len(plain) + 1):
            for other in synonyms.get(plain[start:stop], ()):
                yield plain[:start] + other + plain[stop:], SYNONYM


class SchemaName:
    """A field's or a layer's name."""

    def __init__(self, name: str, neutral: frozenset[str], *, exact: bool = False) -> None:
        self.forms = forms_of(name)
        self._neutral, self._exact = neutral, exact
        self._cut_short = len(name) == _DBF_NAME_LENGTH
        self.words = {
            (word, self._cut_short and at == len(form) - 1) for form in self.forms for at, word in enumerate(form)
        }
        self._known: dict[str, bool] = {}

    def has(self, said: str) -> bool:
        """Whether the word could be any of the name's."""
        if said not in self._known:
            self._known[said] = any(likeness(said, word, is_cut, self._exact) for word, is_cut in self.words)
        return self._known[said]

    def matches(self, words: Words) -> Iterator[tuple[Words, set[int], float]]:
        """Each form that has a word for every one of `words`, with those words' positions and the least likeness."""
        if not all(map(self.has, words)):
            return
        for form in self.forms:
            used: set[int] = set()
            scores = []
            for word in words:
                score, position = max(
                    (
                        likeness(word, written, self._cut_short and at == len(form) - 1, self._exact)
                        * (at not in used),
                        at,
                    )
                    for at, written in enumerate(form)
                )
                scores.append(score)
                used.add(position)
            is_sure = max(scores) > 0.85 or (words[-1].endswith("ed") and form[-1] in ("year", "date"))  # PUB_YEAR
            least = min(0.88 * is_sure if each == _CLIPPED else each for each in scores)
            if least:
                yield form, used, least

    def is_neutral(self, word: str) -> bool:
        return singular(word) in self._neutral or (word.isdigit() and len(word) == 4)

    def score(self, words: Words) -> float:
        """1 for the whole name; less for each word of it that went unsaid; 0 for no match."""
        scores = [0.0]
        for form, used, least in self.matches(words):
            unsaid = [word for at, word in enumerate(form) if at not in used]
            is_head = singulars(words) in lexicon().lists["heads"]
            is_vague = all(self.is_neutral(form[at]) or form[at].isdigit() for at in used) and words != ("amount",)
            if is_vague and not all(is_unit(word) or (is_head and self.is_neutral(word)) for word in unsaid):
                continue
            if len(words) == 1 and unit_called(words[0]) and unit_called(form[max(used)]):
                scores.append(0.8 * least)  # an amount can go by its unit
            scores.append(least - sum(self._cost_of_omitting(word, unsaid, words) for word in unsaid))
        return max(scores)

    def _cost_of_omitting(self, word: str, unsaid: list[str], said: Words) -> float:
        if self.is_neutral(word) or is_unit(word) or (len(word) == 1 and any(map(is_unit, unsaid))):
            return 0.02
        if lexicon().has("qualifiers", word) and (
            word not in ("year", "date") or said[-1].endswith(("ed", "lt", "rn"))
        ):
            return 0.1
        is_young = "under" in unsaid and "people" in lexicon().tags(*said[-1:]) and said[-1] in ("kids", "children")
        if (is_young or sum(map(str.isdigit, unsaid)) == 2) and (word.isdigit() or word in ("to", "under")):  # ages
            return 0.07
        if word == "no":  # HOUSEHOLDS_NO_CAR counts no cars
            return 0.45
        if lexicon().has("properties", word):  # HOUSEHOLD_INCOME counts no households
            return 0.35 if singular(said[-1]) == said[-1] else 0.42
        return 0.2


def unit_called(word: str) -> PlainUnit | None:
    found: PlainUnit | None = lexicon().tags(word).get("plain_unit")
    return found


def period_or_unit(word: str) -> object:
    """The same for each way of saying one."""
    return lexicon().periods.get(word) or lexicon().tags(word).get("unit") or unit_called(word)


def divisors_of(column: Column) -> set[object]:
    """What its name says that it is per: any period, or a unit that follows "per", a price or another unit."""
    words = name_words(column.name)
    is_a_rate = is_money(column) or "per" in words or sum(map(is_unit, words)) > 1
    found = {lexicon().periods.get(word) for word in words_in_name(column.name) if not holds_times(column)}
    return found | ({period_or_unit(words[-1])} if is_a_rate else set())


def is_money(column: Column) -> bool:
    is_priced = any(getattr(unit_called(word), "measures", "") == "cost" for word in name_words(column.name))
    return column.numbers is not None and not is_key(column) and (is_priced or is_listed(column.name, "money"))


def is_key(column: Column) -> bool:
    return column.is_identifier or is_listed(column.name, "ids") or name_words(column.name)[1:][-1:] == ["no"]


def is_unit(word: str) -> bool:
    return bool({"unit", "plain_unit"} & lexicon().tags(word).keys())


def is_years(column: Column) -> bool:
    span = column.value_range
    if span is None or span[1] > 2200 or column.is_identifier:
        return False
    named = any(word in _YEAR_WORDS for form in forms_of(column.name) for word in form)
    return span[0] >= 1700 or (named and span[1] >= 1000)


def has_hours(column: Column) -> bool:
    """Whether its first dates have a time of day."""
    dates = np.asarray(column.dates)[:_DATES_SAMPLED]
    return bool((dates != dates.astype("datetime64[D]"))[~np.isnat(dates)].any())


def holds_times(column: Column) -> bool:
    return column.dates is not None or is_years(column)


@lru_cache(maxsize=10_000)
def words_in_name(name: str) -> frozenset[str]:
    """Of a field's or a layer's name, singular, and spelled out in every way."""
    return frozenset(singular(word) for form in forms_of(name) for word in form)


@lru_cache(maxsize=50_000)
def is_listed(name: str, list_name: str) -> bool:
    """Whether a word of the name is in one of the lexicon's lists."""
    return any(lexicon().has(list_name, word) for word in words_in_name(name))


def is_flag(column: Column) -> bool:
    """Whether it says yes or no. A field of nothing but zeros says neither."""
    return column.type == "boolean" or bool(column.yes_no and (column.yes_no[0] or column.numbers is None))


def unit_in(column: Column) -> str:
    """The unit of length or area that its name states."""
    words = name_words(column.name)
    endings = (
        lexicon().tags(*words[at : at + size]).get("unit") for size in (2, 1) for at in reversed(range(len(words)))
    )
    return next(filter(None, endings), "")


def year_in(name: str) -> int | None:
    return int(found[0]) if (found := re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", name)) else None


def years_in(node: n.Node) -> set[int]:
    """Those of the dates and the numbers in a piece of plan."""
    return {*filter(None, (year_in(str(part.value)) for part in n.walk(node) if isinstance(part, n.Literal)))}


def extreme_in(name: str) -> Adjective | None:
    """The superlative that a field's name starts with."""
    first, *rest = name_words(name) or [""]
    return lexicon().adjectives.get(wordnet.base(first, "a") or "") if rest and first.endswith("est") else None


def figure_beside(column: Column, columns: Iterable[Column]) -> Column | None:
    """The one numeric field that starts with the same word as this text field."""
    first = name_words(column.name)[:1] if not column.holds_figures else None
    found = [each for each in columns if each.numbers is not None and name_words(each.name)[:1] == first]
    return found[0] if len(found) == 1 else None


def names_people(name: str) -> bool:
    """Whether a layer or a field is called after a kind of person, as "riders" and MANAGER_NAME are."""
    words = [word for word in singulars(next(iter(forms_of(name)), ())) if not lexicon().has("neutral", word)]
    return any(map(_is_a_person, words[-1:])) and not is_listed(name, "place_fields")


def _is_a_person(noun: str) -> bool:
    """One that WordNet lacks is taken for a person if it is made from a verb, as "groomer" is."""
    parts = wordnet.entry(noun).parts
    is_an_agent = not parts and noun.endswith("er") and any(map(wordnet.is_verb, (noun[:-1], noun[:-2])))
    return "p" in parts or is_an_agent or lexicon().has("persons", noun)


@lru_cache(maxsize=10_000)
def is_intensive(name: str) -> bool:
    """Whether a total of the field means nothing, by its noun or its unit: a rate, a speed or a quality."""
    words = name_words(name)
    is_a_quality = any(word.endswith(("idity", "ility", "inity", "osity", "ness")) for word in words)
    units = {getattr(unit_called(word), "measures", "") for word in words[1:]}
    return is_listed(name, "intensive") or is_a_quality or not units.isdisjoint(_INTENSIVE_UNITS)
