"""Makes the lattice of a question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from mapchat import wordnet
from mapchat.geo.text import singular
from mapchat.language.chart import Edge, Skip
from mapchat.language.lexicon import Adjective, lexicon
from mapchat.language.linking.asides import add_asides
from mapchat.language.linking.data_links import add_data, add_links
from mapchat.language.linking.lattice import DATA, GRAMMAR_WORDS, OPEN, Lattice, links_of, positions, sureness, words_in
from mapchat.language.linking.schema_words import holds_times
from mapchat.language.linking.spelling import spelled_out, word_meant
from mapchat.language.linking.tokens import Token
from mapchat.language.linking.vocabulary import Vocabulary
from mapchat.language.scoring import Feature, features, note
from mapchat.language.words import Words, singulars

_LONGEST_SPAN = 12
_BEFORE_NOUNS = frozenset({"count", "article", "most", "each", "per", "of", "in", "by", "number"})
_UNSPLIT = ("cmp", "instead_of", "soft", "change", "not", "without", "relative_to", "capita", "ordinal")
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
    _add_by_position(lattice)
    _guard(lattice)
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
    category, flipped, rest = "adjective", words[0] in ("less", "least"), " ".join(words)
    if len(words) > 1 and words[0] in ("more", "less", "most", "least"):
        category, rest = "comparative" if words[0] in ("more", "less") else "superlative", " ".join(words[1:])
    elif rest.endswith(("er", "est", "worse", "worst")) and (plain := _plain_form(rest)) != rest:
        category, rest = "comparative" if rest.endswith(("er", "worse")) else "superlative", plain
    if category == "adjective" and rest in ("good", "well", "bad"):  # only their degrees measure anything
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
        if token.words and not singles[at] & (GRAMMAR_WORDS | {"quoted"}):
            is_grammar = singles[at] - OPEN - {"number"} and not token.text[0].isupper()
            lattice.add(at, at + 1, "code" if is_grammar else "word", token.text)
        if singles[at] == {"sort"} and token.text.endswith("ed") and not after & {"by", "in", "direction", "from"}:
            orders = [
                link for each in vocabularies for link in each.as_layer((token.words[0][:-2],)) if link.score == 1
            ]
            add_links(lattice, at, at + 1, "done", orders)
        if len(token.words) != 1 or singles[at] - OPEN:
            continue
        (word,), is_verb = token.words, wordnet.is_verb(token.words[0]) and not before & _BEFORE_NOUNS
        if not (is_linked or singles[at]):
            lattice.add(at, at + 1, "novel", word)
        is_verb &= not (at == 1 and "which" in before and not wordnet.is_surely_verb(word))  # "which school"
        is_verb &= token.words not in lexicon().unable and (at not in nouns or word.endswith(("ed", "ing")))
        if is_verb and (
            wordnet.is_surely_verb(word) or before & _BEFORE_VERBS or ("layer" in before and not after & {"and", "in"})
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
            forms = [noun for noun, kind in wordnet.relatives(word).items() if kind == "form"]
            named = [
                (noun,)
                for form in (*forms, f"{word.removesuffix('e')}ing")
                for noun in (form, *wordnet.entry(form).synonyms * form.endswith("ing"))
            ]
            links = [
                link for noun in named for each in vocabularies for link in each.as_layer(noun) if not link.is_unsure
            ]
            add_links(lattice, at, at + 1, "done", links)
        if word.startswith(("un", "non", "in")) and not is_linked:
            stem = (word[3 if word.startswith("non") else 2 :],)
            add_links(
                lattice, at, at + 1, "negative_flag", [link for each in vocabularies for link in each.as_field(stem)]
            )


def _add_by_position(lattice: Lattice) -> None:
    """What some words are only where they stand."""
    words, end = [" ".join(token.words) or token.text for token in lattice.tokens], lattice.end_of_words
    sure = positions(lattice.sure(0.89, *DATA, "number", "selected"))
    if words[:1] == ["no"] and "".join(words[1:2]) in (",", ".", "-"):
        lattice.add(0, 2, "mark", "instead")
    if "not" in lattice.categories(end - 1) and lattice.categories(end - 2) & {
        "do",
        "is",
        "have",
    }:  # "and how many do not?"
        start = min(
            (each.start for each in lattice.edges if each.category == "count" and each.stop == end - 2), default=end - 2
        )
        lattice.clear(start, end - 2)  # it asks for the same figure, which may be of people and not of features
        lattice.add(start, end, "mark", "rest")
    _join_particle(lattice, words)
    counted = {edge.start for edge in lattice.sure(0.84, "layer")}
    for edge in [each for each in lattice.edges if each.category == "most" and each.stop not in counted]:
        lattice.add(edge.start, edge.stop, "utmost", edge.value)  # of whatever is being measured
    for edge in [each for each in lattice.edges if each.category == "mark" and _is_misplaced(lattice, each)]:
        lattice.add(edge.start, edge.stop, "verb", lattice.tokens[edge.start].words[0])
    for edge in [each for each in lattice.edges if each.category == "versus" and sure.isdisjoint(range(each.start))]:
        lattice.add(edge.start, edge.stop, "mark", "against")  # "and compared with 2023?"
    for at in [each.start for each in lattice.edges if each.category == "remark"]:
        is_apart = lattice.categories(at + 1) & {"comma", "stop"} and at + 1 < end
        is_opening = at == 0 or lattice.categories(at - 1) & {"filler", "comma", "stop"}
        if is_opening and (is_apart or at not in sure):
            lattice.add(at, at + 1, "filler", "filler")
    for edge in [
        each for each in lattice.edges if each.category == "comparative" and words[: each.start] == ["how", "much"]
    ]:
        lattice.add(0, edge.stop, "quality", edge.value)  # "how much taller"
        lattice.add(0, edge.stop, "excess", "excess")
    for edge in [each for each in lattice.edges if each.category == "excess" and "than" in words[each.stop :]]:
        lattice.clear(edge.stop - 1, edge.stop)  # "how many more" asks for both figures and their difference
        lattice.add(*edge[:2], "count", "count")
        than = words.index("than", edge.stop)
        lattice.add(than - bool(lattice.categories(than - 1) & {"have", "soft"}), than + 1, "versus", "versus")
    if any(edge.value == "only" and edge.category == "mark" for edge in lattice.edges) and "count" in words:
        lattice.add(words.index("count"), words.index("count") + 1, "filler", "filler")  # "only open ones should count"
    if words[:1] == ["do"] and lattice.categories(1) & {"name", "value", "layer"} and end < 5:
        lattice.clear(0, 1)
        lattice.add(0, 1, "mark", "instead")  # "do libraries"
    if words[:1] == ["or"]:
        lattice.add(0, 1, "either", "either")
    if lattice.categories(end - 1) & {"at", "to", "from", "of"}:
        lattice.add(end - 1, end, "stranded", "stranded")
    if (
        words[end - 1 : end] in (["in"], ["at"])
        and "verb" in lattice.categories(end - 2)
        and "which" in lattice.opening
    ):
        lattice.add(end - 2, end, "stranded", "stranded", features("rule.verb"))  # "which town was it built in?"
    for edge in [each for each in lattice.edges if each.category in ("its", "it")]:
        nouns = [each for each in lattice.sure(0.8, "layer") if each.stop <= edge.start]
        is_one = words[edge.start] not in ("their", "they", "them")
        is_subject = lattice.categories(edge.start - 1) & {"do", "is"}  # of a question about something else
        if any(
            edge.category == "its"
            or (not is_subject and is_one == (singular(words[each.stop - 1]) == words[each.stop - 1]))
            for each in nouns
        ):
            lattice.add(edge.start, edge.stop, "own", "own")
    for edge in [
        each
        for each in lattice.edges
        if each.category == "asks" and 0 < each.start < 5 and sure.isdisjoint(range(each.start))
    ]:
        lattice.add(0, edge.stop, "purpose", "purpose")
    degrees = [edge for edge in lattice.edges if edge.category in ("more", "comparative")]
    if degrees and "or" in words and "than" not in words and _offers_a_choice(lattice):
        first = degrees[0]  # "is it longer in A or in B?", "which has more schools, A or B?"
        if lattice.opening & {"is", "do"}:
            lattice.add(first.start, first.stop, "filler", "filler")
        for edge in (each for each in degrees if words[each.start] == words[first.start]):
            lattice.add(*edge[:2], *(("count", "count") if edge.category == "more" else ("quality", edge.value)))
        lattice.edges = [
            edge._replace(category="versus", value="versus") if edge.category == "or" else edge
            for edge in lattice.edges
        ]
    elif "or" not in words and "than" not in words:  # "which of the two is taller?"
        for edge in degrees:
            most = "desc" if edge.value == ">" else "asc"
            meaning = ("most", most) if edge.category == "more" else ("superlative", edge.value)
            lattice.add(*edge[:2], *meaning, features("rule.rare"))
    for at, word in enumerate(words):
        if word == "out" and "verb" in lattice.categories(at - 1):  # "handed out"
            lattice.add(at, at + 1, "filler", "filler")
        if word in ("with", "to", "and") and any(
            edge.category in ("compare", "difference") and edge.stop <= at for edge in lattice.edges
        ):
            lattice.add(at, at + 1, "versus", "versus")
        for stop in (
            range(at + 3, min(at + 6, len(words) + 1))
            if word == "for" and words[at + 1 : at + 2] in (["the"], ["a"], ["our"], ["my"])
            else ()
        ):
            if (
                "c" in wordnet.entry(singular(words[stop - 1])).parts
                and sure.isdisjoint(range(at, stop))
                and all(map(str.isalpha, words[at:stop]))
            ):
                lattice.add(
                    at, stop, "purpose", "purpose", note(f"“{' '.join(words[at:stop])}” was taken as background.")
                )


def _offers_a_choice(lattice: Lattice) -> bool:
    is_limit = any(edge.category in ("or_more", "or_older") for edge in lattice.edges)
    asks = lattice.opening & {"is", "do"} or any(edge.category in ("wh", "relative") for edge in lattice.edges)
    return bool(asks) and not is_limit


def _join_particle(lattice: Lattice, words: list[str]) -> None:
    """A command whose last words come after its object: "turn the roads off"."""
    end = lattice.end_of_words
    for verb, start in product(range(min(3, end)), range(max(end - 2, 2), end)):
        command = lexicon().tags(words[verb], *words[start:end]).get("command") if verb + 1 < start else None
        if command in ("hide", "show"):
            lattice.clear(start, end)
            lattice.add(verb, verb + 1, "command", command)
            lattice.add(start, end, "filler", "filler")
            return


def _is_misplaced(lattice: Lattice, edge: Edge) -> bool:
    """Whether its words cannot have that meaning beside their neighbours."""
    before, after = lattice.categories(edge.start - 1), lattice.categories(edge.stop)
    word = " ".join(words_in(lattice.tokens[edge.start : edge.stop]))
    if edge.category == "there":  # "are there" speaks of no place
        return word == "there" and bool((before | after) & {"is", "have"})
    if edge.category == "field" and after & {"thing", "layer_word"}:  # "income rows" are the table's
        return all(link.field == link.namesake for link in links_of(edge))
    if edge.category in ("count", "stat") and _holds_a_field(lattice, edge):
        return True
    if edge.category == "sort" and "done" in lattice.categories(edge.start):
        return True
    if edge.category in DATA and sureness(edge) < 0.9:  # no park is in "most common"
        return any(each.category == "common" and each.start < edge.start < each.stop for each in lattice.edges)
    if edge.category == "change" and word in ("fall", "fell") and after & {"in", "outside", "between"}:
        is_into = "between" not in after or ("count" in lattice.opening and "layer" in before)  # a place or a period
        return is_into and ("between" in after or not lattice.categories(edge.stop + 1) & {"number", "field"})
    if edge.category == "mark" and edge.value == "each":  # "for each town" is a grouping
        return bool(after & {"field", "layer", "period"})
    if edge.category == "cmp" and word == "up to":  # "bump it up to 140" sets no ceiling
        return any(
            it.value == "instead" and wordnet.base(lattice.tokens[it.start].text.lower(), "v")
            for it in lattice.edges
            if it.stop <= edge.start and it.stop - it.start == 1
        )
    if edge.category == "cmp" and word == "top":
        return edge.start == 0 or bool(before & {"article", "mark"})
    if edge.category == "change":
        return any(each[:2] == edge[:2] for each in lattice.sure(0.95, "field"))
    if edge.category == "relative" and word == "that":  # "of that school" and "which is that?" point at one
        is_last = edge.stop + bool(after & {"in", "at", "from"}) >= lattice.end_of_words
        return is_last or bool(
            before & {"of", "in", "at", "to", "from", "for", "with", "do", "is"} and "layer" in after
        )
    if edge.category == "value" and word.endswith("ed") and after & {"in", "between", "cmp", "at", "during"}:
        is_dated = any(it[:2] == edge[:2] and holds_times(links_of(it)[0].column) for it in lattice.sure(0.8, "field"))
        return is_dated and bool(lattice.categories(edge.stop + 1) & {"number", "month", "date"})  # and no status
    if edge.category == "command" and edge.value == "zoom":  # "where can I go to swim?"
        return "wh" in lattice.opening
    if edge.category == "stat" and word == "mean":
        return lattice.tokens[edge.start - 1].words == ("i",)
    if edge.value in ("instead", "only") and wordnet.base(word, "v") == word:  # an order comes first
        return any(each.stop == edge.start and each.category in DATA for each in lattice.edges)
    is_asking = after & {"is", "do", "filler", "in"} or edge.stop == lattice.end_of_words
    return edge.category == "with" and (word == "when" or (word, edge.start) == ("where", 0)) and bool(is_asking)


def _holds_a_field(lattice: Lattice, edge: Edge) -> bool:
    """Whether a word of it has a capital in mid-sentence, and is a field's name letter for letter: Count, TOTAL."""
    written = {each.text for each in lattice.tokens[max(edge.start, 1) : edge.stop] if not each.text.islower()}
    fields = (link.field for each in lattice.edges if each.category == "field" for link in links_of(each))
    return any(each.text.islower() for each in lattice.tokens) and not written.isdisjoint(fields)


def _guard(lattice: Lattice) -> None:
    """An operator of several words is not split, and a word that the data has a sure use for is dear to skip."""
    whole = [
        e for e in lattice.edges if e.stop - e.start > 1 and (e.category in _UNSPLIT or e.value in ("instead", "only"))
    ]

    def is_split(start: int, stop: int) -> bool:
        return any(
            e.start <= start
            and stop <= e.stop
            and stop - start < e.stop - e.start
            and (e.category != "mark" or e.value == "only")
            for e in whole
        )

    is_there = {edge[:2] for edge in lattice.edges if edge.category == "there" and not _is_misplaced(lattice, edge)}
    meant = [e for e in lattice.edges if e.category in ("with", "relative") and _is_misplaced(lattice, e)]
    barred = {(e.start, e.stop, f"skip.{e.category}") for e in meant}  # "when" and "that" then cannot be passed over
    lattice.skips = [skip for skip in lattice.skips if (*skip[:2], skip.between[-1].name) not in barred]
    lattice.edges = [
        e
        for e in lattice.edges
        if not (
            _is_misplaced(lattice, e)
            or (e.category in ("most", "top", "stat", "superlative", "count", "mark") and is_split(*e[:2]))
            or (e.category in ("verb", "gap") and "weighted" in lattice.categories(e.start, e.start + 2))
        )
    ]
    starts = {edge.start for edge in lattice.sure(0, "layer")}
    named = {edge.start for edge in lattice.sure(0.56, "layer", "field", "value", "period")}
    stops = {edge.stop for edge in lattice.edges if edge.category == "layer"}
    sure = {edge[:2] for edge in (*lattice.sure(0.84, "layer"), *lattice.sure(0.95, "field", "value"))}
    sure |= {(e.start, e.start + 1) for e in lattice.sure(0.84, "field") if "soft" in lattice.categories(e.start)}
    sure |= is_there | {(edge.start, edge.start + 1) for edge in whole}
    sure |= {edge[:2] for edge in lattice.edges if edge.category == "pronoun" and edge.stop in starts}
    negating = positions(edge for edge in whole if edge.category in ("not", "without"))
    skips, extra = [], features("skip.linked")
    for skip in lattice.skips:
        last, categories = (
            singulars(words_in(lattice.tokens[skip.start : skip.stop]))[-1:],
            lattice.categories(*skip[:2]),
        )
        qualifies = (
            last == ("each",) and skip.stop in named | {at - 1 for at in named if "word" in lattice.categories(at - 1)}
        ) or (
            skip.stop in starts
            and ("present" in categories or ("ones" in categories and "cmp" in lattice.categories(skip.start - 1)))
        )
        qualifies = qualifies or bool(
            skip[:2] in sure and lattice.categories(skip.start - 1) & {"by", "each"}
        )  # "by type"
        qualifies = qualifies or (
            lattice.tokens[skip.start].text == "A" and "article" in lattice.categories(skip.start - 1)
        )  # "an A road"
        # The "m" of "100 m" is not that of "I'm".
        qualifies = qualifies or (
            bool({"unit", "scale"} & categories) and "number" in lattice.categories(skip.start - 1)
        )
        qualifies = qualifies or (
            skip[:2] in sure and "value" in categories and lattice.tokens[skip.start].text.isupper()
        )
        qualifies = qualifies or (
            "other" in categories
            and "ones" in lattice.categories(skip.stop)
            and last == ("other",)
            and not {"which", "nearest"} & lattice.categories(skip.start - 1)
        )
        if "locale" in categories:
            qualifies = any(each.stop == skip.stop for each in lattice.sure(0.84, "layer", "field", "name"))
        if "filler" in categories and any(each[:2] == skip[:2] and each.value == "drop" for each in lattice.edges):
            qualifies = skip.stop < lattice.end_of_words and not lattice.categories(skip.stop) & {"comma", "stop"}
        if not (
            qualifies
            or (is_split(*skip[:2]) and ("soft" not in categories or skip.start in negating))
            or (skip.start in stops and last in (("value",), ("amount",)))
        ):
            is_dear = skip[:2] in sure and not (skip.start == 0 and "soft" in categories)
            skips.append(
                skip._replace(between=skip.between + extra, within=features(skip.within or (), extra))
                if is_dear
                else skip
            )
    lattice.skips = [*skips, *_repeats(lattice)]


def _repeats(lattice: Lattice) -> Iterator[Skip]:
    """A layer or a field can be passed over if other words name it too. A check sees that the plan has it."""
    data, is_timed = lattice.sure(0.65), any(edge.category in ("period", "periodic") for edge in lattice.edges)
    for edge in (each for each in lattice.sure(0.75, "layer", "field") if each.start):
        own = links_of(edge)[0]
        others = (link for it in data if it.stop <= edge.start or it.start >= edge.stop for link in links_of(it)[:2])
        is_repeated = any(link.layer is own.layer and own.field in ("", link.field) for link in others)
        if is_repeated or (is_timed and own.field and own.column.dates is not None):
            yield Skip(edge.start, edge.stop, (Feature("skip.again", 1, own),), None)
