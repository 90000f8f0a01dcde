"""Ties a question's words to the word lists and to the loaded data, and cuts it into items."""

from dataclasses import replace

from mapchat.geo.text import fold, singular
from mapchat.planner.items import Item, Link
from mapchat.planner.lexicon import lexicon
from mapchat.planner.linking.meanings import GRAMMAR, Span, Tags, quality, words_in
from mapchat.planner.linking.spelling import spelled_out, word_meant
from mapchat.planner.linking.tokens import Token, tokenize
from mapchat.planner.linking.vocabulary import PARTIAL, Vocabulary
from mapchat.planner.words import Words, commonness, stem
from mapchat.project.snapshot import Snapshot

_LONGEST_SPAN = 12
_RARE = 500  # a word that is commoner in English is not, alone and in lower case, a part of a name
Meanings = dict[tuple[int, int], Tags]  # by the span's first token, and the one after its last


class Linker:
    def __init__(self, snapshot: Snapshot) -> None:
        self.vocabularies = {layer.id: Vocabulary(layer) for layer in snapshot.layers}
        self.corrections: list[str] = []

    def fields(self, words: Words) -> list[Link]:
        return [link for vocabulary in self.vocabularies.values() for link in vocabulary.as_field(words)]

    def link(self, question: str) -> list[Item]:
        self.corrections = []
        tokens = [self._corrected(spelled_out(token)) for token in tokenize(question)]
        meanings = self._meanings(tokens)
        texts = {(a, b): question[tokens[a].start : tokens[b - 1].end] for a, b in meanings}
        self._add_unindexed(texts, meanings)
        self._add_partial_names(tokens, meanings)
        _add_verb_forms(tokens, meanings)
        return [
            Item(
                texts[a, b], tokens[a].start, tokens[b - 1].end, words_in(tokens[a:b]), meanings[a, b], tokens[a].pause
            )
            for a, b in _best_cut(len(tokens), meanings)
        ]

    def _corrected(self, token: Token) -> Token:
        if meant := word_meant(token, self.vocabularies.values()):
            self.corrections.append(f"“{token.text}” was read as “{meant}”.")
            return replace(token, words=(meant,))
        return token

    def _meanings(self, tokens: list[Token]) -> Meanings:
        vocabularies = self.vocabularies.values()
        singles = [Span([token], []).tags(vocabularies) for token in tokens]
        meanings = {(at, at + 1): tags for at, tags in enumerate(singles)}
        for a in range(len(tokens)):
            for b in range(a + 2, min(a + _LONGEST_SPAN, len(tokens)) + 1):
                meanings[a, b] = Span(tokens[a:b], singles[a:b]).tags(vocabularies)
                if b < len(tokens) and tokens[b].tags.keys() & {"number", "date"}:
                    meanings[a, b].pop("or_more", None)  # "and over 200" starts a comparison; "200 and over" ends one
        return meanings

    def _add_unindexed(self, texts: dict[tuple[int, int], str], meanings: Meanings) -> None:
        large = [vocabulary for vocabulary in self.vocabularies.values() if vocabulary.index.unindexed]
        if not large:
            return
        bare = {span: fold(text.strip("\"“”'")) for span, text in texts.items()}
        for vocabulary in large:
            found = vocabulary.scan(list(bare.values()))
            for span, text in bare.items():
                for tag, link in found.get(text, ()):
                    meanings[span].setdefault(tag, []).append(link)

    def _add_partial_names(self, tokens: list[Token], meanings: Meanings) -> None:
        """A part of a name counts only if it explains a word or a final number that nothing else does."""
        explained = {at for (a, b), tags in meanings.items() if quality(tags) > PARTIAL for at in range(a, b)}
        for (a, b), tags in meanings.items():
            novel = not explained.issuperset(range(a, b))
            if "name" in tags or not _could_be_part_of_a_name(tokens, a, b, meanings, novel=novel):
                continue
            words = words_in(tokens[a:b])
            links = [link for vocabulary in self.vocabularies.values() for link in vocabulary.as_part_of_name(words)]
            if links and (novel or len({link.label.lower() for link in links}) <= 2):
                tags["name"] = links


def _could_be_part_of_a_name(tokens: list[Token], a: int, b: int, meanings: Meanings, *, novel: bool) -> bool:
    span, words = tokens[a:b], words_in(tokens[a:b])
    edges = (meanings[a, a + 1] | meanings[b - 1, b]).keys()
    if not words or GRAMMAR & edges or any(token.pause == "stop" for token in span[1:]):
        return False
    proper = a > 0 and all(token.text[0].isupper() or not token.text[0].isalpha() for token in span)
    if len(span) == 1:
        return novel and (proper or commonness(words[0]) < _RARE)
    is_quantity = "number" in span[0].tags or meanings.get((b, b + 1), {}).keys() & {"unit", "field", "plain_unit"}
    # A capitalised "X Hospital" is one thing; "X hospitals" are several.
    titled = proper and singular(words[-1]) == words[-1] and not meanings[a, b] and span[0].text[0].isalpha()
    return novel or titled or (span[-1].text.isdigit() and not is_quantity)


def _add_verb_forms(tokens: list[Token], meanings: Meanings) -> None:
    """Another form of a listed verb: "counted", "highlighting"."""
    for at, token in enumerate(tokens):
        if not meanings[at, at + 1] and len(token.words) == 1 and token.words[0].endswith(("ed", "ing", "s")):
            meanings[at, at + 1] |= lexicon().phrases.get((lexicon().by_stem.get(stem(token.words[0]), ""),), {})


def _best_cut(length: int, meanings: Meanings) -> list[tuple[int, int]]:
    """Prefers few, long and well-matched spans, and leaves as few words unexplained as it can."""
    cuts: list[tuple[float, list[tuple[int, int]]]] = [(0, [])]
    for stop in range(1, length + 1):
        options = []
        for start in range(max(0, stop - _LONGEST_SPAN), stop):
            tags, size = meanings[start, stop], stop - start
            if tags or size == 1:
                worth = (
                    size * (1 + 0.3 * quality(tags)) + (size - 1) * (0.16 if "name" in tags else 0.11) if tags else 0
                )
                # A courtesy must not swallow half of a phrase that means something.
                worth -= 0.06 * (size - 1) * (tags.keys() <= {"filler", "article", "soft"})
                options.append((cuts[start][0] + worth, [*cuts[start][1], (start, stop)]))
        cuts.append(max(options, key=lambda option: option[0]))
    return cuts[-1][1]
