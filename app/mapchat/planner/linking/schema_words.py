"""Matches a question's words to the names of layers and fields, however those are abbreviated."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product

from mapchat.geo.column import Column
from mapchat.geo.text import name_words, singular
from mapchat.planner.lexicon import lexicon
from mapchat.planner.words import Words, commonness, is_english, singulars, stem

SYNONYM = 0.85
_MOST_FORMS = 24
_COMMON = 300  # how often a word must occur in English to be taken for part of a compound
_DBF_NAME_LENGTH = 10
_YEAR_WORDS = ("year", "built", "date", "installed", "opened", "founded")


def forms_of(name: str) -> list[Words]:
    """The ways to spell a name out: BORONAME is "boroname" and "borough name"."""
    options = [_spellings(word) for word in name_words(name)]
    return [sum(choice, ()) for choice in islice(product(*options), _MOST_FORMS)] if options else []


@lru_cache(maxsize=10_000)
def _spellings(word: str) -> list[Words]:
    known = lexicon().abbreviations
    if word in known:
        return [*known[word], (word,)]
    if word.isdigit() or len(word) < 5 or commonness(word) > _COMMON or commonness(singular(word)) > _COMMON:
        return [(word,)]

    def weight(part: str) -> int:
        if part in known or singular(part) in lexicon().known_words:
            return 10**6 if len(part) > 2 else 10**3 * (part in known)
        return commonness(part) if len(part) > 3 and commonness(part) > _COMMON else 0

    cuts = [(word[:at], word[at:]) for at in range(1, len(word) - 1)]
    head, tail = max(cuts, key=lambda cut: min(map(weight, cut)))
    if not min(weight(head), weight(tail)):
        return [(word,)]
    return [(word,), *(a + b for a in known.get(head, [(head,)]) for b in known.get(tail, [(tail,)]))]


@lru_cache(maxsize=200_000)
def likeness(said: str, written: str, cut_short: bool, exact: bool) -> float:
    """How surely a question's word means a word of a name. `exact` names are not stemmed: parking is not a park."""
    if singular(said) == singular(written):
        return 1
    if not exact and stem(said) == stem(written):
        return 0.97
    if len(written) < 3 or said[0] != written[0] or not said.isalpha() or not is_english(said):
        return 0
    abbreviated = commonness(written) < _COMMON
    if said.startswith(written) and (abbreviated or (cut_short and len(written) > 3)):
        return 0.9
    letters = iter(said)
    skeleton = abbreviated and not set(written[1:]) & set("aeiou") and 2 * len(written) >= len(singular(said))
    return 0.88 if skeleton and all(letter in letters for letter in written) else 0


def rewordings(words: Words, synonyms: dict[Words, list[Words]]) -> Iterator[tuple[Words, float]]:
    """The words themselves, then with the whole or one part swapped for a synonym."""
    yield words, 1
    if 1 < len(words) <= 3:
        yield ("".join(words),), 1
    plain = singulars(words)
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
        self._initials = {word[0] for form in self.forms for word in form}

    def matches(self, words: Words) -> Iterator[tuple[Words, set[int], float]]:
        """Each form that has a word for every one of `words`, with those words' positions and the least likeness."""
        if not all(word[0] in self._initials or singular(word)[0] in self._initials for word in words):
            return
        for form in self.forms:
            used: set[int] = set()
            least = 1.0
            for word in words:
                score, position = max(
                    (
                        likeness(word, written, self._cut_short and at == len(form) - 1, self._exact)
                        * (at not in used),
                        at,
                    )
                    for at, written in enumerate(form)
                )
                least = min(least, score)
                used.add(position)
            if least:
                yield form, used, least

    def is_neutral(self, word: str) -> bool:
        return singular(word) in self._neutral or (word.isdigit() and len(word) == 4)

    def score(self, words: Words) -> float:
        """1 for the whole name; less for each word of it that went unsaid; 0 for no match."""
        scores = [0.0]
        for form, used, least in self.matches(words):
            unsaid = [word for at, word in enumerate(form) if at not in used]
            if unsaid and all(self.is_neutral(form[at]) or form[at].isdigit() for at in used):
                continue
            scores.append(least - sum(0.02 if self.is_neutral(word) or _is_unit(word) else 0.2 for word in unsaid))
        return max(scores)


def _is_unit(word: str) -> bool:
    return bool({"unit", "plain_unit"} & lexicon().phrases.get((word,), {}).keys())


def is_years(column: Column) -> bool:
    span = column.value_range
    if span is None or span[1] > 2200 or column.is_identifier:
        return False
    named = any(word in _YEAR_WORDS for form in forms_of(column.name) for word in form)
    return span[0] >= 1700 or (named and span[1] >= 1000)


def holds_times(column: Column) -> bool:
    return column.dates is not None or is_years(column)
