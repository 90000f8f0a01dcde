"""Scores a span as the name of one layer, or of its fields."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from mapchat import wordnet
from mapchat.geo.text import name_words, singular
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.schema_words import SchemaName, likeness, rewordings, spelled_for
from mapchat.language.words import Words, singulars, words_of

WEAKEST = 0.4  # of the scores that make a link
_REMEMBERED = 5_000  # spans, for each layer


class Schema:
    """It holds names and no data, so it can be kept from one question to the next."""

    def __init__(self, titles: tuple[str, ...], fields: tuple[tuple[str, str], ...]) -> None:
        """`titles` start with the layer's own name. `fields` pair each field with its name or an alias."""
        self._titles = [SchemaName(title, frozenset(), exact=True) for title in titles]
        self.own_words = frozenset(singular(word) for form in self._titles[0].forms for word in form)
        neutral = self.own_words | {word for (word,) in lexicon().lists["neutral"]}
        self._fields = [(field, SchemaName(spelled_for(titles[0], title), neutral)) for field, title in fields]
        self.words = self.own_words | {word for _, name in self._fields for word, _ in name.words}
        # Each word of a field's name, with whether it may be cut short, and the fields that have it.
        self._by_initial: dict[str, dict[tuple[str, bool], set[int]]] = defaultdict(lambda: defaultdict(set))
        self._by_singular: dict[str, dict[tuple[str, bool], set[int]]] = defaultdict(lambda: defaultdict(set))
        for at, (_, name) in enumerate(self._fields):
            for word in name.words:
                self._by_initial[word[0][0]][word].add(at)
                self._by_singular[singular(word[0])][word].add(at)
        self.spelled: dict[str, list[str]] = defaultdict(list)  # fields, by the letters and digits of their names
        self.initialled: dict[str, list[str]] = defaultdict(list)  # and by each part that could be some initials
        for field in dict(fields):
            self.spelled["".join(words_of(field))].append(field)
            for part in (each for each in field.split("_") if len(each) > 1 and each != "ID"):
                self.initialled[part].append(field)
        self._fields_with = lru_cache(_REMEMBERED)(self._find_fields_with)
        self.layer_score = lru_cache(_REMEMBERED)(self._layer_score)
        self.field_scores = lru_cache(_REMEMBERED)(lambda words: [*self._field_scores(words)])

    def knows(self, word: str) -> bool:
        return bool(self._fields_with(word)) or singular(word) in self.own_words

    def _layer_score(self, words: Words) -> float:
        """The words must include the name's head ("stations") or, if that says little, the word before ("police")."""
        scores = [0.0]
        for wording, weight in rewordings(words):
            for title in (each for each in self._titles if each.has(wording[0])):
                for form, used, least in title.matches(wording):
                    head = max((at for at, word in enumerate(form) if not word.isdigit()), default=0)
                    if weight < 1 < len(used) and not likeness(wording[-1], form[max(used)], False, True):
                        continue  # a fire house is no house fire
                    vague_head = lexicon().has("containers", singular(form[head]))
                    if head in used or len(used) > 1 or (vague_head and head - 1 in used):
                        scores.append(weight * least * (1 if len(used) == len(form) else 0.9 if head in used else 0.8))
                    elif any(singular(word) != word for word in (*words, *(form[at] for at in used))):
                        scores.append(weight * least * 0.8)  # "parks" in park_list
                    elif _is_a_record(form[head]) or (len(form) == 2 and _is_a_deed(form[head])):
                        scores.append(weight * least * 0.76)  # "graffiti" in graffiti_reports
        return max(scores)

    def _find_fields_with(self, said: str) -> frozenset[int]:
        words = [*self._by_initial.get(said[0], {}).items()]
        words += [each for other in wordnet.relatives(said) for each in self._by_singular.get(other, {}).items()]
        return frozenset(at for word, fields in words if likeness(said, *word, False) for at in fields)

    def _field_scores(self, words: Words) -> Iterator[tuple[str, float, float]]:
        """Each field that could be meant, its score, and its score without a last word such as "date" or "rate"."""
        unknown = sum(not (self.knows(word) or lexicon().has("small", word)) for word in words)
        if unknown > 2 and singulars(words) not in lexicon().attributes:
            return
        if any(word == "with" and singular(before) in self.own_words for before, word in pairwise(words)):
            return  # "homes with vacancies" are homes
        meant = _without_small_words(words)
        meant = tuple(
            word for at, word in enumerate(meant) if at in (0, len(meant) - 1) or singular(word) not in self.own_words
        )
        wordings = {*rewordings(meant, True), *rewordings(words, True)}
        if words[1:2] == ("and",) and len(words) == 3:  # PARK_RIDE
            wordings.add((words[::2], 1))
        if len(meant) > 1 and singular(meant[0]) in self.own_words and self.layer_score(meant[:1]) < WEAKEST:
            wordings |= {(each, 0.97 * weight) for each, weight in rewordings(meant[1:], True)}  # "rental units"
        ending = singular(meant[-1]) if len(meant) > 1 else ""
        shortened = rewordings(meant[:-1], True) if lexicon().has("field_endings", ending) else []
        absent = {form for word in words if not self._fields_with(word) for form in (word, singular(word))}
        fitting: set[int] = set()
        for wording, _ in (*wordings, *shortened):
            if absent.isdisjoint(wording) and self._fields_with(wording[0]):
                fitting |= frozenset.intersection(*map(self._fields_with, wording))
        for field, name in (self._fields[at] for at in sorted(fitting)):
            last = "".join(name_words(field)[-1:])
            is_count = ending in ("size", "rate") and singular(last) != last  # which is neither
            short = max((0.98 * weight * name.score(each) for each, weight in shortened if not is_count), default=0)
            yield field, max(weight * name.score(each) for each, weight in wordings), short


schema_of = lru_cache(maxsize=100)(Schema)


def _without_small_words(words: Words) -> Words:
    keeps_the = not words[0].endswith("ed")
    return tuple(
        word
        for at, word in enumerate(words)
        if at == 0 or not lexicon().has("small", word) or ((at, word) == (1, "the") and keeps_the)
    )


def _is_a_record(noun: str) -> bool:
    """Whether it names a record of something, or an activity, and no thing of its own."""
    return "generic" in lexicon().tags(noun) or "c" in wordnet.entry(singular(noun)).parts or noun.endswith("ing")


def _is_a_deed(noun: str) -> bool:
    """Whether it is a verb as much as a noun, as a visit is."""
    return wordnet.entry(singular(noun)).parts.startswith("v")
