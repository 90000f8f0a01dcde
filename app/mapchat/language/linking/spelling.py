"""Mends slips of the fingers. A word that is in the data, or is common in English, is never taken for one."""

from collections.abc import Collection
from dataclasses import replace

from rapidfuzz import process
from rapidfuzz.distance import OSA

from mapchat import wordnet
from mapchat.geo.text import singular
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.tokens import Token
from mapchat.language.linking.vocabulary import Vocabulary
from mapchat.language.words import commonness, corrected, is_english

_RARE = 150  # in English text; a rarer word may be a slip for one that the data has


def spelled_out(token: Token, vocabularies: Collection[Vocabulary]) -> Token:
    """With chat shorthand, such as "btwn", written in full, unless a field has that name."""
    meant = lexicon().shorthand.get(token.words[0]) if len(token.words) == 1 and not token.text.isupper() else None
    is_field = meant and any(name.casefold() == token.words[0] for each in vocabularies for name in each.layer.columns)
    return replace(token, words=(meant,)) if meant and not is_field else token


def word_meant(token: Token, vocabularies: Collection[Vocabulary]) -> str | None:
    """None if the token is no slip, or nothing is near enough."""
    word = " ".join(token.words)
    is_acronym = token.text.removesuffix("s").isupper() and len(word) < 6
    if token.tags or not word.isalpha() or len(word) < 3 or is_acronym:
        return None
    is_word = bool(is_english(word) or wordnet.entry(word).parts)
    if word.endswith("est") and wordnet.base(word, "a"):
        return None
    if word.startswith(("un", "non")) and is_english(word.removeprefix("un").removeprefix("non")):
        return None  # mending it could lose the negation
    if (is_word and (commonness(singular(word)) > _RARE or len(word) < 6)) or word in lexicon().spellings:
        return None
    grammar = lexicon().known_words.union(*(vocabulary.schema.words for vocabulary in vocabularies))
    data = [vocabulary.index.words for vocabulary in vocabularies]
    forms = {word, singular(word)}
    if any(forms & pool for pool in (grammar, *data)):
        return None
    most = 2 if len(word) >= 9 and not is_word else 1
    found = {
        (distance, pool is not grammar, -commonness(other), other)
        for pool in (*[grammar] * (not is_word), *data)
        for typed in forms
        for other, distance, _ in process.extract(typed, list(pool), scorer=OSA.distance, score_cutoff=most, limit=None)
        if _is_likely_slip(typed, other)
    }
    if found:
        return _in_number_of(word, min(found)[-1])
    english = corrected(word) if token.text.islower() and not is_word else None
    return english if english and _is_likely_slip(word, english) else None


def _is_likely_slip(typed: str, word: str) -> bool:
    """Swapped letters always are. Other slips keep the first letter, and a short word has too many neighbours."""
    if sorted(word) == sorted(typed):
        return True
    return word[0] == typed[0] and (len(typed) > 4 or len(word) > len(typed) > 3)


def _in_number_of(typed: str, word: str) -> str:
    lost_its_plural = singular(typed) != typed and singular(word) == word and not word.endswith("s")
    return f"{word}s" if lost_its_plural and is_english(f"{word}s") else word
