"""Makes the lattice of a question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from mapchat import wordnet
from mapchat.language.lexicon import Adjective, lexicon
from mapchat.language.linking.asides import add_asides
from mapchat.language.linking.data_links import add_data, add_links
from mapchat.language.linking.guards import guard
from mapchat.language.linking.lattice import GRAMMAR_WORDS, OPEN, Lattice, links_of, positions, words_in
from mapchat.language.linking.schema_words import is_key
from mapchat.language.linking.spelling import spelled_out, word_meant
from mapchat.language.linking.tokens import Token
from mapchat.language.linking.vocabulary import Link, Vocabulary
from mapchat.language.linking.word_order import add_by_position
from mapchat.language.scoring import features, note
from mapchat.language.words import Words

_LONGEST_SPAN = 12
_BEFORE_NOUNS = frozenset({"count", "article", "most", "each", "per", "of", "in", "by", "number"})
_GRADES, _GRADED = ("best", "worst", "highest", "lowest"), ("covered", "rated")
_LINKING = "“{}” was read as a linking word, and adds no condition."
_BEFORE_VERBS = frozenset({"relative", "not", "do", "pronoun", "and", "to", "name", "value"})


def linked(tokens: list[Token], vocabularies: Sequence[Vocabulary], terms: frozenset[str] = frozenset()) -> Lattice:
    """`terms` are words that the analyst has defined, and that are therefore no slips."""
    tokens = [
        token if terms.intersection(token.words) else _mended(spelled_out(token, vocabularies), vocabularies)
        for token in tokens
    ]
    lattice = Lattice(tokens)
    spans = [(a, b) for a in range(len(tokens)) for b in range(a + 1, min(a + _LONGEST_SPAN, len(tokens)) + 1)]
    for a, b in spans:
        for category, meaning in _listed(tokens[a:b]):
            lattice.add(a, b, category, meaning)
    singles = [lattice.categories(at) for at in range(len(tokens))]
    add_data(lattice, spans, singles, vocabularies)
    _add_open_words(lattice, singles, vocabularies)
    add_by_position(lattice)
    guard(lattice)
    add_asides(lattice)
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
    category, flipped, rest = "adjective", words[0] in ("less", "least", "worst", "lowest"), " ".join(words)
    is_graded = words[0] in _GRADES and " ".join(words[1:]) in _GRADED  # "best covered"
    if len(words) > 1 and (is_graded or words[0] in ("more", "less", "most", "least")):
        category, rest = "comparative" if words[0] in ("more", "less") else "superlative", " ".join(words[1:])
    elif rest.endswith(("er", "est", "worse", "worst")) and (plain := _plain_form(rest)) != rest:
        category, rest = "comparative" if rest.endswith(("er", "worse")) else "superlative", plain
    if category == "adjective" and rest in ("good", "well", "bad", *_GRADED):  # only their degrees measure anything
        return
    if known := lexicon().adjectives.get(rest):
        yield category, known._replace(more=known.more != (flipped and len(words) > 1))
    elif (
        category != "adjective"
        and "a" in wordnet.entry(rest).parts
        and not wordnet.entry(words[0]).parts.startswith("n")  # a guest is not the most of anything
        and words not in lexicon().phrases
        and not lexicon().tags(rest).keys() - OPEN
    ):
        yield category, Adjective(wordnet.entry(rest).degree_of, not flipped, " ".join(words))


def _plain_form(word: str) -> str:
    listed = (each for each in (re.sub("i(er|est)$", "ey", word),) if each in lexicon().adjectives)  # pricey
    return next(listed, None) or wordnet.base(word, "a") or word


def _add_open_words(lattice: Lattice, singles: list[set[str]], vocabularies: Sequence[Vocabulary]) -> None:
    """Any word can be text to look for, a verb can name a relation, and a prefix can deny a flag."""
    linked, nouns = positions(lattice.sure(0.56)), positions(lattice.sure(0.86, "layer"))
    for at, token in enumerate(lattice.tokens):
        before, after = {edge.category for edge in lattice.edges if edge.stop == at}, lattice.categories(at + 1)
        is_linked, is_asked = at in linked, any("do" in each for each in singles[: max(at - 1, 0)])  # "does each teach"
        if token.words and (not singles[at] & (GRAMMAR_WORDS | {"quoted"}) or token.text == "A"):
            is_grammar = singles[at] - OPEN - {"number"} and not token.text[0].isupper()
            lattice.add(at, at + 1, "code" if is_grammar else "word", token.text)
        if singles[at] == {"sort"} and token.text.endswith("ed") and not after & {"by", "in", "direction", "from"}:
            orders = [
                link for each in vocabularies for link in each.as_layer((token.words[0][:-2],)) if link.score == 1
            ]
            add_links(lattice, at, at + 1, "done", orders)
        if len(token.words) != 1 or singles[at] - OPEN:
            continue
        (word,), is_verb = token.words, wordnet.is_verb(token.words[0])
        is_verb &= not before & _BEFORE_NOUNS or (is_asked and at + 1 == lattice.end_of_words and "number" in before)
        if not (is_linked or singles[at]):
            lattice.add(at, at + 1, "novel", word)
        is_verb &= not (at == 1 and "which" in before and not wordnet.is_surely_verb(word))  # "which school"
        is_verb &= token.words not in lexicon().unable and (at not in nouns or word.endswith(("ed", "ing")))
        if is_verb and (
            wordnet.is_surely_verb(word)
            or (is_asked and not is_linked)
            or before & _BEFORE_VERBS
            or ("layer" in before and not after & {"and", "in"})
        ):
            own = features("skip.linked") if is_linked else () if singles[at] else note(_LINKING.format(token.text))
            lattice.add(at, at + 1, "verb", word, own)
            if at and "have" in singles[at - 1] and wordnet.base(word, "v") != word:  # "have played"
                lattice.add(at - 1, at + 1, "verb", word, own)
            if after & {"cmp", "at", "to"} and "by" in lattice.categories(at + 2):  # "looked after by"
                lattice.add(at, at + 2, "verb", word, own)
            is_before_groups = any(each.category == "each" and each.start == at + 1 for each in lattice.edges)
            if singles[at] <= {"holds"} and (
                (at + 1 == lattice.end_of_words and (is_asked or any("each" in each for each in singles[:at])))
                or after & {"there", "pronoun"}
                or is_before_groups
                or lattice.tokens[at - 1].words in (("it",), ("they",))
            ):
                lattice.add(at, at + 1, "gap", word, own)
        if (
            before & {"who", "not"}
            or (is_asked and wordnet.is_surely_verb(word) and at not in nouns)
            or (
                (verb := wordnet.base(word, "v"))
                and not word.startswith(verb + "s")
                and verb != word
                and not word.endswith("ing")
            )
        ):
            links = _layers_done(word, vocabularies)
            fields = (
                link for edge in lattice.sure(0.75, "field") if edge[:2] == (at, at + 1) for link in links_of(edge)
            )
            events = (
                it for it in fields if it.layer.data.is_table and (it.column.dates is not None or is_key(it.column))
            )
            links += [Link(link.layer, 0.85) for link in events if not links]  # "emptied", where a table has EMPTIED_AT
            add_links(lattice, at, at + 1, "done", links)
        if word.startswith(("un", "non", "in")) and not is_linked:
            stem = (word[3 if word.startswith("non") else 2 :],)
            add_links(lattice, at, at + 1, "undone", _layers_done(stem[0], vocabularies) * word.endswith("ed"))
            add_links(
                lattice, at, at + 1, "negative_flag", [link for each in vocabularies for link in each.as_field(stem)]
            )


def _layers_done(verb: str, vocabularies: Sequence[Vocabulary]) -> list[Link]:
    """Those that are named by a noun of the verb, as "inspections" is by one of "inspected"."""
    forms = [noun for noun, kind in wordnet.relatives(verb).items() if kind == "form"]
    forms.append(f"{verb.removesuffix('e')}ing")
    nouns = [(noun,) for form in forms for noun in (form, *wordnet.entry(form).synonyms * form.endswith("ing"))]
    return [link for noun in nouns for each in vocabularies for link in each.as_layer(noun) if not link.is_unsure]
