"""Ties a question's words to the word lists and to the loaded data, and cuts it into items."""

from dataclasses import replace
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import OSA

from mapchat.geo.text import fold
from mapchat.planner.items import DATA_TAGS, Item, Link
from mapchat.planner.lexicon import lexicon
from mapchat.planner.tokens import Token, tokenize
from mapchat.planner.vocabulary import PARTIAL, Vocabulary
from mapchat.planner.words import Words, commonness, is_english, singular, singulars, stem, words_of
from mapchat.project.snapshot import Snapshot

_LONGEST_SPAN = 12
_LONGEST_SCHEMA_SPAN = 6
# Words with these tags are grammar wherever they stand, whatever the data calls its fields or values.
_GRAMMAR = frozenset(
    "article filler is have of for on to from wh relative and or not without in by pronoun there ones only now".split()  # noqa: SIM905
)
# Tags that say little, so that the data's use of the same words comes first.
_WEAK = frozenset(
    {"soft", "state", "thing", "kind", "month", "adjective", "plain_unit", "scale", "radius", "measure_verb"}
)


class Linker:
    def __init__(self, snapshot: Snapshot) -> None:
        self.vocabularies = {layer.id: Vocabulary(layer) for layer in snapshot.layers}
        self.corrections: list[str] = []

    def fields(self, words: Words) -> list[Link]:
        return [link for vocabulary in self.vocabularies.values() for link in vocabulary.as_field(words)]

    def link(self, question: str) -> list[Item]:
        self.corrections = []
        tokens = tokenize(question)
        spans = [(a, b) for a in range(len(tokens)) for b in range(a + 1, min(a + _LONGEST_SPAN, len(tokens)) + 1)]
        texts = {(a, b): question[tokens[a].start : tokens[b - 1].end] for a, b in spans}
        scanned = [
            v.scan([text.strip("\"“”'") for text in texts.values()])
            for v in self.vocabularies.values()
            if v.index.unindexed
        ]
        tokens = [self._corrected(token) for token in tokens]
        singles = [self._tags([token], []) for token in tokens]
        meanings = {(a, b): singles[a] if b == a + 1 else self._tags(tokens[a:b], singles[a:b]) for a, b in spans}
        for span, text in texts.items():
            for tag, link in (hit for found in scanned for hit in found.get(fold(text.strip("\"“”'")), ())):
                meanings[span].setdefault(tag, []).append(link)
        for (a, b), tags in meanings.items():  # "and over 200" starts a comparison; "200 and over" ends one
            if b - a > 1 and b < len(tokens) and tokens[b].tags.keys() & {"number", "date"}:
                tags.pop("or_more", None)
        self._add_partial_names(tokens, meanings)
        for at, token in enumerate(tokens):  # another form of a listed verb: "counted", "highlighting"
            if not meanings[at, at + 1] and len(token.words) == 1 and token.words[0].endswith(("ed", "ing", "s")):
                meanings[at, at + 1] |= lexicon().phrases.get((lexicon().by_stem.get(stem(token.words[0]), ""),), {})
        return [
            Item(texts[a, b], tokens[a].start, tokens[b - 1].end, _words(tokens[a:b]), meanings[a, b], tokens[a].pause)
            for a, b in _best_cut(len(tokens), meanings)
        ]

    def _tags(self, tokens: list[Token], singles: list[dict[str, Any]]) -> dict[str, Any]:
        words, alone = _words(tokens), len(tokens) == 1
        tags: dict[str, Any] = dict(tokens[0].tags) if alone else {}
        if (
            not words
            or not tokens[0].words
            or not tokens[-1].words
            or (not alone and any("quoted" in t.tags for t in tokens))
        ):
            return tags
        unbroken = not any(token.pause for token in tokens[1:])
        if unbroken and not any(token.tags for token in tokens):
            tags |= lexicon().phrases.get(words, {})
        if "number" in tags or "point" in tags:
            return tags
        shouted = (
            len(tokens[0].text) > 1 and tokens[0].text.isupper() and words[0] not in ("and", "or", "not", "in", "is")
        )
        if alone and _GRAMMAR & tags.keys() and not (shouted and tokens[0].start):
            return tags
        only_grammar = bool(singles) and all(
            single and not (single.keys() - _WEAK) & set(DATA_TAGS) and _GRAMMAR & single.keys() for single in singles
        )
        only_numbers = all(
            "number" in t.tags or t.words in ((), ("#",), ("the",), ("no",), ("number",), ("and",)) for t in tokens
        )
        # A lone letter is a value only beside its field, which a rule sees to.
        if (
            only_grammar
            or only_numbers
            or (alone and len(tokens[0].text) == 1 and tokens[0].text.isascii() and "unit" not in tags)
        ):
            return tags
        edges = [singles[0], singles[-1]] if singles else []
        schema = (
            unbroken
            and len(words) <= _LONGEST_SCHEMA_SPAN
            and not any("count" in s or ("article" in s) for s in edges[:1])
        )
        schema &= words[:2] != ("number", "of") and not any(
            {"of", "article", "is", "have", "in"} & s.keys() for s in edges
        )
        for vocabulary in self.vocabularies.values():
            found = {
                "name": vocabulary.as_name(words),
                "value": vocabulary.as_value(words) or vocabulary.as_street(words),
            }
            if any({"and", "article"} & edge.keys() for edge in edges[1:]) or any("and" in edge for edge in edges[:1]):
                found = {
                    tag: [
                        link
                        for link in links
                        if words_of(link.values[0])[-1:] == words[-1:] != ("and",) and words[0] != "and"
                    ]
                    for tag, links in found.items()
                }
            if any(_GRAMMAR & edge.keys() for edge in edges) or not unbroken or words[0] == "the":
                found["value"] = [
                    link for link in found["value"] if link.score == 1 and words_of(link.values[0])[0] == words[0]
                ]
            if words[0] == "in" and len(words) > 1:  # IN_SERVICE
                found["field"] = [link for link in vocabulary.as_field(words) if link.score > 0.95]
            if schema:
                found |= {"layer": vocabulary.as_layer(words), "field": vocabulary.as_field(words)}
            for tag, links in found.items():
                if links:
                    tags.setdefault(tag, []).extend(links)
        if tags.keys() - _WEAK - {*DATA_TAGS, "quoted"} and "value" in tags:  # grammar outranks a mere part of a value
            tags["value"] = [link for link in tags["value"] if link.score > PARTIAL]
            tags = {tag: meaning for tag, meaning in tags.items() if meaning != []}
        if "name" in tags and alone and _is_everyday(tokens[0], tags):
            del tags["name"]
        if "field" in tags and singles and "stat" in singles[0]:  # "total population" can be one field's name
            tags["implied_stat"] = singles[0]["stat"]
        return tags

    def _add_partial_names(self, tokens: list[Token], meanings: dict[tuple[int, int], dict[str, Any]]) -> None:
        """A part of a name counts only if it explains a word or a final number that nothing else does."""
        explained = {at for (a, b), tags in meanings.items() if _quality(tags) > PARTIAL for at in range(a, b)}
        for (a, b), tags in meanings.items():
            span, words = tokens[a:b], _words(tokens[a:b])
            edges = (meanings[a, a + 1], meanings[b - 1, b])
            if (
                "name" in tags
                or any(_GRAMMAR & edge.keys() for edge in edges)
                or any(t.pause == "stop" for t in span[1:])
            ):
                continue
            numbered = b - a > 1 and span[-1].text.isdigit() and "number" not in span[0].tags
            numbered &= not {"unit", "field", "plain_unit"} & meanings.get((b, b + 1), {}).keys()
            proper = all(token.text[0].isupper() or not token.text[0].isalpha() for token in span) and a > 0
            novel = [at for at in range(a, b) if at not in explained]
            if b - a == 1 and not (novel and (proper or commonness(words[0]) < 500)):
                continue
            # A capitalised "X Hospital" is one thing; "X hospitals" are several.
            titled = (
                proper and b - a > 1 and singular(words[-1]) == words[-1] and not tags and span[0].text[0].isalpha()
            )
            if novel or numbered or titled:
                links = [
                    link for vocabulary in self.vocabularies.values() for link in vocabulary.as_part_of_name(words)
                ]
                if links and (novel or len({link.label.lower() for link in links}) <= 2):
                    tags["name"] = links

    def _corrected(self, token: Token) -> Token:
        """Only a word that is neither English nor in the data is taken for a slip of the fingers."""
        if len(token.words) == 1 and not token.text.isupper() and (meant := lexicon().shorthand.get(token.words[0])):
            return replace(token, words=(meant,))
        if token.tags or len(token.words) != 1 or not token.words[0].isalpha() or len(word := token.words[0]) < 3:
            return token
        vocabularies = self.vocabularies.values()
        pools = [lexicon().known_words, *(v.schema_words for v in vocabularies), *(v.index.words for v in vocabularies)]
        if is_english(word) or word in lexicon().spellings or any({word, singular(word)} & pool for pool in pools):
            return token
        most = 2 if len(word) >= 9 else 1
        found = {
            (distance, rank > len(vocabularies), -commonness(other), other)
            for rank, pool in enumerate(pools)
            for typed in {word, singular(word)}
            for other, distance, _ in process.extract(typed, list(pool), scorer=OSA.distance, score_cutoff=most)
            if (other[0] == word[0] or sorted(other) == sorted(typed))
            and (len(typed) > 4 or len(other) > len(typed) > 3 or sorted(other) == sorted(typed))
        }
        if not found or (token.text.isupper() and len(word) < 6):
            return token
        meant = min(found)[-1]
        meant += "s" * (
            singular(word) != word and singular(meant) == meant and not meant.endswith("s") and is_english(meant + "s")
        )
        self.corrections.append(f"“{token.text}” was read as “{meant}”.")
        return replace(token, words=(meant,))


def _words(tokens: list[Token]) -> Words:
    return tuple(word for token in tokens for word in token.words)


def _is_everyday(token: Token, tags: dict[str, Any]) -> bool:
    """Whether a word that is some feature's name more likely has its ordinary meaning here."""
    if "quoted" in tags or (token.text[0].isupper() and token.start and "layer" not in tags):
        return False
    return bool(tags.keys() - {"name", "value", "field"}) or singulars(token.words) in lexicon().things


def _quality(tags: dict[str, Any]) -> float:
    scores = [link.score for tag in DATA_TAGS for link in tags.get(tag, ())]
    keywords = tags.keys() - {*DATA_TAGS, "implied_stat"}
    return max([*scores, 0.9 if keywords and keywords <= _WEAK else bool(keywords)])


def _best_cut(length: int, meanings: dict[tuple[int, int], dict[str, Any]]) -> list[tuple[int, int]]:
    """Prefers few, long and well-matched spans, and leaves as few words unexplained as it can."""
    cuts: list[tuple[float, list[tuple[int, int]]]] = [(0, [])]
    for stop in range(1, length + 1):
        options = []
        for start in range(max(0, stop - _LONGEST_SPAN), stop):
            tags, size = meanings[start, stop], stop - start
            if tags or size == 1:
                quality = _quality(tags)
                worth = size * (1 + 0.3 * quality) + (size - 1) * (0.16 if "name" in tags else 0.11) if tags else 0
                # A courtesy must not swallow half of a phrase that means something.
                worth -= 0.06 * (size - 1) * (tags.keys() <= {"filler", "article", "soft"})
                options.append((cuts[start][0] + worth, [*cuts[start][1], (start, stop)]))
        cuts.append(max(options, key=lambda option: option[0]))
    return cuts[-1][1]
