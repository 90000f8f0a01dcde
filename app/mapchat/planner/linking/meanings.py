"""Everything that a run of tokens could mean, by the word lists and in the loaded data."""

from collections.abc import Collection
from typing import Any

from mapchat.planner.items import DATA_TAGS, Link
from mapchat.planner.lexicon import lexicon
from mapchat.planner.linking.tokens import Token
from mapchat.planner.linking.vocabulary import PARTIAL, Vocabulary
from mapchat.planner.words import Words, singulars, words_of

Tags = dict[str, Any]

_LONGEST_SCHEMA_SPAN = 6
# Words with these tags are grammar wherever they stand, whatever the data calls its fields or values.
GRAMMAR = frozenset(
    words_of(
        "article filler is have of for on to from wh relative and or not without in by pronoun there ones only now"
    )
)
# Tags that say little, so that the data's use of the same words comes first.
_WEAK = frozenset(
    {"soft", "state", "thing", "kind", "month", "adjective", "plain_unit", "scale", "radius", "measure_verb"}
)
_AROUND_NUMBERS = ((), ("#",), ("the",), ("no",), ("number",), ("and",))


def words_in(tokens: list[Token]) -> Words:
    return tuple(word for token in tokens for word in token.words)


def quality(tags: Tags) -> float:
    scores = [link.score for tag in DATA_TAGS for link in tags.get(tag, ())]
    keywords = tags.keys() - {*DATA_TAGS, "implied_stat"}
    return max([*scores, 0.9 if keywords and keywords <= _WEAK else bool(keywords)])


class Span:
    """`singles` is what each of several tokens means alone."""

    def __init__(self, tokens: list[Token], singles: list[Tags]) -> None:
        self._tokens, self._singles, self._words = tokens, singles, words_in(tokens)
        self._alone = len(tokens) == 1
        self._unbroken = not any(token.pause for token in tokens[1:])
        self._opening, self._closing = (singles[0], singles[-1]) if singles else ({}, {})

    def tags(self, vocabularies: Collection[Vocabulary]) -> Tags:
        tokens = self._tokens
        tags: Tags = dict(tokens[0].tags) if self._alone else {}
        if not (tokens[0].words and tokens[-1].words) or (not self._alone and any("quoted" in t.tags for t in tokens)):
            return tags
        if self._unbroken and not any(token.tags for token in tokens):
            tags |= lexicon().phrases.get(self._words, {})
        if self._is_only_figures(tags) or self._is_only_grammar(tags):
            return tags
        for vocabulary in vocabularies:
            for tag, links in (self._values_and_names(vocabulary) | self._layers_and_fields(vocabulary)).items():
                if links:
                    tags.setdefault(tag, []).extend(links)
        return self._settled(tags)

    def _is_only_figures(self, tags: Tags) -> bool:
        return bool(tags.keys() & {"number", "point"}) or all(
            "number" in token.tags or token.words in _AROUND_NUMBERS for token in self._tokens
        )

    def _is_only_grammar(self, tags: Tags) -> bool:
        if not self._alone:
            return all(GRAMMAR & single.keys() and single.keys().isdisjoint(DATA_TAGS) for single in self._singles)
        token = self._tokens[0]
        if len(token.text) == 1 and token.text.isascii() and "unit" not in tags:
            return True  # a lone letter is a value only beside its field, which a rule sees to
        shouted = (
            len(token.text) > 1 and token.text.isupper() and self._words[0] not in ("and", "or", "not", "in", "is")
        )
        return bool(GRAMMAR & tags.keys()) and not (shouted and token.start)

    def _values_and_names(self, vocabulary: Vocabulary) -> dict[str, list[Link]]:
        """Names are matched without their small words, so one at the span's edge must really be part of the name."""
        words = self._words
        names, values = vocabulary.as_name(words), vocabulary.as_value(words) or vocabulary.as_street(words)
        if "and" in self._opening or self._closing.keys() & {"and", "article"}:
            names, values = ([link for link in links if self._ends_alike(link)] for links in (names, values))
        if GRAMMAR & (self._opening | self._closing).keys() or not self._unbroken or words[0] == "the":
            values = [link for link in values if link.score == 1 and words_of(link.values[0])[0] == words[0]]
        return {"name": names, "value": values}

    def _ends_alike(self, link: Link) -> bool:
        words = self._words
        return "and" not in (words[0], words[-1]) and words_of(link.values[0])[-1:] == words[-1:]

    def _layers_and_fields(self, vocabulary: Vocabulary) -> dict[str, list[Link]]:
        words, edges = self._words, (self._opening | self._closing).keys()
        counts = "count" in self._opening or words[:2] == ("number", "of")
        dangles = edges & {"of", "article", "is", "have", "in"}
        if self._unbroken and len(words) <= _LONGEST_SCHEMA_SPAN and not counts and not dangles:
            return {"layer": vocabulary.as_layer(words), "field": vocabulary.as_field(words)}
        if words[0] == "in" and len(words) > 1:  # IN_SERVICE
            return {"field": [link for link in vocabulary.as_field(words) if link.score > 0.95]}
        return {}

    def _settled(self, tags: Tags) -> Tags:
        if "value" in tags and tags.keys() - _WEAK - {*DATA_TAGS, "quoted"}:  # grammar outranks a mere part of a value
            tags["value"] = [link for link in tags["value"] if link.score > PARTIAL]
            if not tags["value"]:
                del tags["value"]
        if "name" in tags and self._alone and _is_everyday(self._tokens[0], tags):
            del tags["name"]
        if "field" in tags and "stat" in self._opening:  # "total population" can be one field's name
            tags["implied_stat"] = self._opening["stat"]
        return tags


def _is_everyday(token: Token, tags: Tags) -> bool:
    """Whether a word that is some feature's name more likely has its ordinary meaning here."""
    if "quoted" in tags or (token.text[0].isupper() and token.start and "layer" not in tags):
        return False
    return bool(tags.keys() - {"name", "value", "field"}) or singulars(token.words) in lexicon().things
