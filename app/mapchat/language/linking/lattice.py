"""Everything that each span of a question could be. Nothing is chosen here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from mapchat.geo.text import fold, singular
from mapchat.language import wordnet
from mapchat.language.chart import Edge, Skip
from mapchat.language.lexicon import Adjective, lexicon
from mapchat.language.linking.schema_words import holds_times
from mapchat.language.linking.spelling import spelled_out, word_meant
from mapchat.language.linking.tokens import Token
from mapchat.language.linking.vocabulary import PARTIAL, Link, Vocabulary
from mapchat.language.scoring import Feature, Features, cost_of, features, note, weights
from mapchat.language.words import Words, commonness, singulars, words_of

_LONGEST_SPAN, _LONGEST_SCHEMA_SPAN = 12, 6
_RARE = 1500  # in English text; a commoner word is not taken for part of a name unless it has a capital
# Words of these categories are grammar wherever they stand, whatever the data calls its fields or values.
_GRAMMAR = frozenset(
    words_of(
        "article filler is do have with of for at to from wh relative and or not without in by pronoun there ones each"
    )
)
_OPEN = frozenset({"soft", "thing", "kind", "live", "month", "plain_unit", "scale", "radius", "present", "place_word"})
_BEFORE_NOUNS = frozenset({"count", "article", "most", "each", "per", "of", "in", "by", "number"})
_BEFORE_VERBS = frozenset({"relative", "not", "do", "pronoun", "and", "to", "name", "value"})
DATA = ("layer", "field", "value", "name")


@dataclass
class Lattice:
    tokens: list[Token]
    edges: list[Edge] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)

    def add(self, start: int, stop: int, category: str, value: Any, own: Features = ()) -> None:
        own += tuple(each for token in self.tokens[start:stop] for each in token.tags.get("mended", ()))
        self.edges.append(Edge(start, stop, category, value, own, cost_of(own)))
        name = f"skip.{value if category == 'mark' else category}"
        if f"{name}.within" in weights():
            self.skips.append(
                Skip(start, stop, (*own, Feature(name, 1, start)), (*own, Feature(f"{name}.within", 1, start)))
            )

    def categories(self, start: int, stop: int | None = None) -> set[str]:
        return {edge.category for edge in self.edges if edge.start == start and edge.stop == (stop or start + 1)}

    @property
    def end_of_words(self) -> int:
        """The position after the last token that is not punctuation."""
        return max((at + 1 for at, token in enumerate(self.tokens) if token.words), default=0)

    def unknown(self) -> list[int]:
        """The tokens that neither the grammar nor the data knows."""
        known = {at for skip in self.skips for at in range(skip.start, skip.stop)}
        known |= {
            at
            for edge in self.edges
            if edge.category not in ("verb", "gap", "word", "code", "quoted")
            for at in range(edge.start, edge.stop)
        }
        return [at for at in range(len(self.tokens)) if at not in known]

    def between(self, start: int, stop: int) -> "Lattice":
        edges = [
            each._replace(start=each.start - start, stop=each.stop - start)
            for each in self.edges
            if start <= each.start and each.stop <= stop
        ]
        skips = [
            each._replace(start=each.start - start, stop=each.stop - start)
            for each in self.skips
            if start <= each.start and each.stop <= stop
        ]
        return Lattice(self.tokens[start:stop], edges, skips)


def words_in(tokens: Sequence[Token]) -> Words:
    return tuple(word for token in tokens for word in token.words)


def linked(tokens: list[Token], vocabularies: Sequence[Vocabulary], terms: frozenset[str] = frozenset()) -> Lattice:
    """`terms` are words that the analyst has defined, and that are therefore no slips."""
    lattice = Lattice(
        [token if terms.intersection(token.words) else _mended(spelled_out(token), vocabularies) for token in tokens]
    )
    spans = [(a, b) for a in range(len(tokens)) for b in range(a + 1, min(a + _LONGEST_SPAN, len(tokens)) + 1)]
    for a, b in spans:
        for category, meaning in _listed(lattice.tokens[a:b]):
            if a or category != "with" or lattice.tokens[0].words != ("where",):
                lattice.add(a, b, category, meaning)
    if len(tokens) > 2 and tokens[0].words == ("no",) and tokens[1].text in ",.-":
        lattice.add(0, 2, "mark", "instead")
    if tokens and tokens[0].words == ("or",):
        lattice.skips.append(Skip(0, 1, features("skip.and"), features("skip.and.within")))
    singles = [lattice.categories(at) for at in range(len(tokens))]
    scanned = _scanned(lattice.tokens, spans, vocabularies)
    for a, b in spans:
        for category, links in _Span(lattice.tokens[a:b], singles[a:b]).links(vocabularies, scanned).items():
            _add_links(lattice, a, b, category, links)
    _add_parts_of_names(lattice, spans, singles, vocabularies)
    _add_open_words(lattice, singles, vocabularies)
    _guard_skips(lattice)
    return lattice


def _mended(token: Token, vocabularies: Sequence[Vocabulary]) -> Token:
    meant = word_meant(token, vocabularies) if len(token.words) == 1 else None
    if meant is None:
        return token
    return replace(
        token,
        words=(meant,),
        tags={"mended": features("link.spelling", note(f"“{token.text}” was read as “{meant}”."))},
    )


def _listed(tokens: list[Token]) -> Iterator[tuple[str, Any]]:
    """What the span is by its form, or in the word lists."""
    forms = [token.tags.keys() - {"mended"} for token in tokens]
    if len(tokens) == 1:
        yield from ((category, tokens[0].tags[category]) for category in forms[0])
    if any(forms):
        return
    words = words_in(tokens)
    yield from lexicon().phrases.get(words, ())
    if len(words) == 1 and words[0][:-2].isdigit():
        yield "nth", int(words[0][:-2])
    if len(words) <= 3:
        yield from _degrees(words)


def _degrees(words: Words) -> Iterator[tuple[str, Adjective]]:
    """An adjective, with whether it is plain, comparative or superlative."""
    category, flipped, rest = "adjective", words[0] in ("less", "least"), " ".join(words)
    if len(words) > 1 and words[0] in ("more", "less", "most", "least"):
        category, rest = "comparative" if words[0] in ("more", "less") else "superlative", " ".join(words[1:])
    elif rest.endswith(("er", "est")) and (plain := wordnet.base(rest, "a") or rest) != rest:
        category, rest = "comparative" if rest.endswith("er") else "superlative", plain
    if known := lexicon().adjectives.get(rest):
        yield category, known._replace(more=known.more != (flipped and len(words) > 1))
    elif (
        category != "adjective"
        and "a" in wordnet.entry(rest).parts
        and not wordnet.entry(words[0]).parts.startswith("n")  # a guest is not the most of anything
        and words not in lexicon().phrases
        and not lexicon().tags(rest).keys() - _OPEN
    ):
        yield category, Adjective(wordnet.entry(rest).degree_of, not flipped, " ".join(words))


def _scanned(
    tokens: list[Token], spans: list[tuple[int, int]], vocabularies: Sequence[Vocabulary]
) -> dict[str, list[tuple[str, Link]]]:
    texts = [_text_of(tokens[a:b]) for a, b in spans] if any(each.index.unindexed for each in vocabularies) else []
    found: dict[str, list[tuple[str, Link]]] = {}
    for vocabulary in vocabularies if texts else ():
        for text, links in vocabulary.scan(texts).items():
            found.setdefault(text, []).extend(links)
    return found


def _text_of(tokens: list[Token]) -> str:
    gaps = ["", *(" " * (after.start > before.end) for before, after in pairwise(tokens))]
    return fold("".join(gap + token.tags.get("quoted", token.text) for gap, token in zip(gaps, tokens, strict=True)))


class _Span:
    """`singles` has the categories of each of its tokens alone."""

    def __init__(self, tokens: list[Token], singles: list[set[str]]) -> None:
        self._tokens, self._singles, self._words = tokens, singles, words_in(tokens)
        self._is_unbroken = all(token.words for token in tokens)

    def links(
        self, vocabularies: Sequence[Vocabulary], scanned: dict[str, list[tuple[str, Link]]]
    ) -> dict[str, list[Link]]:
        found: dict[str, list[Link]] = {category: [] for category in DATA}
        if not self._could_be_data():
            return found
        for vocabulary in vocabularies:
            found["name"] += self._trimmed(vocabulary.as_name(self._words))
            found["value"] += self._values(vocabulary)
            if self._could_be_schema():
                found["layer"] += vocabulary.as_layer(self._words)
                found["field"] += vocabulary.as_field(self._words)
            elif self._is_unbroken and len(self._words) <= 3:  # IN_SERVICE, ORGANIZED_BY
                found["field"] += [
                    link
                    for link in vocabulary.as_field(self._words)
                    if link.score > 0.95 and len(self._words) > 1 and self._is_whole(link)
                ]
        for category, link in scanned.get(_text_of(self._tokens), ()) if scanned else ():
            found[category].append(link)
        if self._words[-1].endswith("ed") and any(
            link.score > 0.75 and holds_times(link.column) for link in found["field"]
        ):
            found["value"] = [
                link for link in found["value"] if link.score == 1
            ]  # "opened" is when, and not the status Open
        if len(self._tokens) == 1 and self._is_everyday(found):
            found["name"] = []
        return found

    def _is_whole(self, link: Link) -> bool:
        own = words_of(link.field.replace("_", " "))
        return self._words[0] in own and self._words[-1] in own

    def _could_be_data(self) -> bool:
        tokens, singles = self._tokens, self._singles
        if not (tokens[0].words and tokens[-1].words) or (
            len(tokens) > 1 and any("quoted" in each for each in singles)
        ):
            return False
        if "quoted" in singles[0]:
            return True
        if len(tokens) > 1:
            is_code = tokens[0].text.isupper() and tokens[1].text.isdigit() and tokens[0].text != "I"  # W-117
            return is_code or not all(each & (_GRAMMAR | {"number", "comma"}) for each in singles)
        token = tokens[0]
        if singles[0] & {"number", "point"} or (len(token.text) == 1 and token.text.isascii()):
            return len(token.text) == 1 and token.text.isupper() and token.text != "I" and token.start > 0
        is_shouted = token.text.isupper() and self._words[0] not in ("and", "or", "not", "in", "is") and token.start > 0
        return is_shouted or not singles[0] & _GRAMMAR

    def _could_be_schema(self) -> bool:
        if len(self._tokens) == 1 and self._tokens[0].text.isupper() and len(self._words[0]) > 1:
            return True  # a field that is called DO or IN
        edges = self._singles[0] | self._singles[-1]
        dangles = edges & (_GRAMMAR - {"without", "not"}) or self._words[:2] == ("how", "many") or "quoted" in edges
        return (
            self._is_unbroken
            and len(self._words) <= _LONGEST_SCHEMA_SPAN
            and (not dangles or (len(self._words) > 1 and singulars(self._words) in lexicon().attributes))
        )

    def _trimmed(self, links: list[Link]) -> list[Link]:
        """Names are matched without their small words, so one at the span's edge must really be part of the name."""
        ends = {0: self._singles[0], -1: self._singles[-1]}
        checked = [at for at, categories in ends.items() if categories & {"and", "article", "hash"}]
        return [link for link in links if all(words_of(link.values[0])[at] == self._words[at] for at in checked)]

    def _values(self, vocabulary: Vocabulary) -> list[Link]:
        links = self._trimmed(vocabulary.as_value(self._words) or vocabulary.as_street(self._words))
        if len(self._tokens) > 1 and ((self._singles[0] | self._singles[-1]) & _GRAMMAR or not self._is_unbroken):
            return [link for link in links if link.score >= 0.85 and (link.score == 1 or self._is_unbroken)]
        if len(self._tokens) == 1 and not self._tokens[0].text.isupper():  # a short code is no ordinary word
            links = [
                link
                for link in links
                if len(link.values[0]) > 3
                or not link.values[0].isupper()
                or (fold(link.values[0]) == self._words[0] and not self._singles[0])
                or link.score < 1
            ]
        is_place_word = len(self._words) == 1 and lexicon().has("place_fields", singular(self._words[0]))
        is_listed = is_place_word or (self._words in lexicon().phrases and lexicon().tags(*self._words).keys() - _OPEN)
        return [link for link in links if link.score > PARTIAL] if is_listed else links

    def _is_everyday(self, found: dict[str, list[Link]]) -> bool:
        """Whether a word that is some feature's name more likely has its ordinary meaning here."""
        token = self._tokens[0]
        if "quoted" in token.tags or (
            token.text[0].isupper() and token.start and not any(link.score > 0.95 for link in found["layer"])
        ):
            return False
        return (
            bool(self._singles[0] or any(link.score > 0.8 for link in found["layer"]))
            or singulars(token.words) in lexicon().things
        )


def _add_links(lattice: Lattice, a: int, b: int, category: str, links: list[Link]) -> None:
    """The edge bears the best link's cost. A worse one pays the difference when it is chosen."""
    if links:
        span = lattice.tokens[a].start, lattice.tokens[b - 1].end
        ranked = tuple(replace(link, span=span) for link in sorted(links, key=lambda link: -link.score))
        is_statistic = category == "field" and "stat" in lattice.categories(a, b)
        is_layer = category == "field" and any(
            edge.category == "layer" and edge[:2] == (a, b) and edge.cost < 2.2 for edge in lattice.edges
        )
        is_joined = category == "field" and b - a > 1 and "stat" in lattice.categories(a) and ranked[0].score > 0.95
        own = (Feature("link.span"), Feature("link.doubt", 1 - ranked[0].score))
        lattice.add(
            a,
            b,
            category,
            ranked,
            features(
                own,
                "link.grammar" * is_statistic,
                "link.layer" * is_layer,
                "link.key" * (is_layer and ranked[0].column.is_identifier),
                "link.joined" * is_joined,
            ),
        )


def _add_parts_of_names(
    lattice: Lattice, spans: list[tuple[int, int]], singles: list[set[str]], vocabularies: Sequence[Vocabulary]
) -> None:
    """Some words of a name stand for it, if one of them has no sure meaning otherwise or they are written as a name."""
    sure = [edge for edge in lattice.edges if edge.category not in DATA or edge.value[0].score > 0.8]  # type: ignore[index]
    explained = {at for edge in sure for at in range(edge.start, edge.stop)}
    named = {(edge.start, edge.stop) for edge in lattice.edges if edge.category == "name"}
    for a, b in spans:
        tokens, is_novel = lattice.tokens[a:b], not explained.issuperset(range(a, b))
        words = words_in(tokens)
        if (a, b) in named or (singles[a] | singles[b - 1]) & (_GRAMMAR | {"stop", "comma"}) or not words:
            continue
        is_proper = a > 0 and all(token.text[0].isupper() or not token.text[0].isalpha() for token in tokens)
        if len(tokens) == 1:
            is_likely = is_novel and (is_proper or commonness(words[0]) < _RARE)
        else:  # a capitalised "X Hospital" is one thing; "X hospitals" are several
            is_titled = is_proper and singular(words[-1]) == words[-1] and tokens[0].text[0].isalpha()
            is_likely = is_novel or is_titled or (tokens[-1].text.isdigit() and "number" not in singles[a])
        if is_likely:
            _add_links(lattice, a, b, "name", [link for each in vocabularies for link in each.as_part_of_name(words)])


def _add_open_words(lattice: Lattice, singles: list[set[str]], vocabularies: Sequence[Vocabulary]) -> None:
    """Any word can be text to look for, a verb can name a relation, and a prefix can deny a flag."""
    for at, token in enumerate(lattice.tokens):
        before = {edge.category for edge in lattice.edges if edge.stop == at}
        after = singles[at + 1] if at + 1 < len(singles) else set()
        if token.words and not singles[at] & (_GRAMMAR | {"quoted"}):
            is_grammar = bool(singles[at] - _OPEN - {"number"}) and not token.text[0].isupper()
            lattice.add(at, at + 1, "code" if is_grammar else "word", token.text)
        if len(token.words) != 1 or singles[at] - _OPEN:
            continue
        word, is_linked = (
            token.words[0],
            any(edge.category in DATA and edge.start <= at < edge.stop and edge.cost < 5 for edge in lattice.edges),
        )
        is_noun = any(
            edge.category == "layer" and edge.start <= at < edge.stop and edge.cost < 2 for edge in lattice.edges
        ) and not word.endswith(("ed", "ing"))
        if (
            token.words not in lexicon().unable
            and wordnet.is_verb(word)
            and not before & _BEFORE_NOUNS
            and not is_noun
            and (wordnet.is_surely_verb(word) or before & _BEFORE_VERBS or ("layer" in before and "and" not in after))
        ):
            lattice.add(at, at + 1, "verb", word, features("skip.linked" * is_linked))
            if after & {"there", "pronoun"} or (at and lattice.tokens[at - 1].words in (("it",), ("they",))):
                lattice.add(at, at + 1, "gap", word)
        if word.endswith("ed"):
            nouns = [(noun,) for noun, kind in wordnet.relatives(word).items() if kind == "form"]
            _add_links(
                lattice,
                at,
                at + 1,
                "done",
                [link for noun in nouns for each in vocabularies for link in each.as_layer(noun) if not link.is_unsure],
            )
        if word.startswith(("un", "non", "in")) and not is_linked:
            stem = (word[3 if word.startswith("non") else 2 :],)
            _add_links(
                lattice, at, at + 1, "negative_flag", [link for each in vocabularies for link in each.as_field(stem)]
            )


def _guard_skips(lattice: Lattice) -> None:
    """It costs more to pass over a word that the data has a sure use for, or that starts a follow-up."""
    sure = {
        (edge.start, edge.stop)
        for edge in lattice.edges
        if edge.cost < {"layer": 2.2, "field": 1}.get(edge.category, -9)
    }
    phrases = [
        edge
        for edge in lattice.edges
        if edge.category == "mark" and edge.value in ("instead", "also") and edge.stop - edge.start > 1
    ]
    sure |= {(edge.start, edge.start + 1) for edge in phrases}
    data = {edge.start for edge in lattice.edges if edge.category in ("layer", "field")}
    after_nouns = {edge.stop for edge in lattice.edges if edge.category == "layer"}
    lattice.skips = [
        skip
        for skip in lattice.skips
        if not (skip.stop in data and lattice.tokens[skip.stop - 1].words == ("each",))
        and not (skip.start in after_nouns and singulars(lattice.tokens[skip.start].words) in (("value",), ("amount",)))
    ]
    limits = {edge.start for edge in lattice.edges if edge.category == "cmp" and edge.stop - edge.start > 1}
    lattice.skips = [skip for skip in lattice.skips if skip.start not in limits]  # "at least" is no superlative
    lattice.edges = [
        edge
        for edge in lattice.edges
        if not (edge.start - 1 in limits and edge.category in ("most", "stat", "superlative"))
    ]
    sure |= {
        edge[:2] for edge in lattice.edges if edge.category == "value" and lattice.tokens[edge.start].text.isupper()
    }
    for edge in [each for each in lattice.edges if each.category == "there" and each.stop - each.start == 1]:
        if (lattice.categories(edge.start - 1) | lattice.categories(edge.stop)) & {"is", "have"}:
            lattice.edges.remove(edge)  # "are there" speaks of no place
        else:
            sure.add(edge[:2])
    nouns = {edge.start for edge in lattice.edges if edge.category == "layer"}
    sure |= {edge[:2] for edge in lattice.edges if edge.category == "pronoun" and edge.stop in nouns}
    lattice.skips = [
        skip
        for skip in lattice.skips
        if not (skip.stop in nouns and "present" in lattice.categories(skip.start, skip.stop))
    ]  # "listed buildings"
    end = lattice.end_of_words
    if lattice.categories(end - 1) & {"at", "to", "from", "of"}:
        lattice.skips.append(Skip(end - 1, end, features("skip.stranded"), features("skip.stranded.within")))
    extra = features("skip.linked")
    for at, skip in enumerate(lattice.skips):
        if (skip.start, skip.stop) in sure and not (skip.start == 0 and "soft" in lattice.categories(0)):
            lattice.skips[at] = skip._replace(between=skip.between + extra, within=skip.within + extra)
