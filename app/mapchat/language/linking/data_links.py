"""Links spans to the layers, fields, values and names that they could be."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise, product

from mapchat import wordnet
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold, name_words, singular
from mapchat.language.chart import Skip
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.lattice import DATA, GRAMMAR_WORDS, OPEN, Lattice, links_of, positions, sureness, words_in
from mapchat.language.linking.schema_words import (
    NEAR,
    divisors_of,
    holds_times,
    is_key,
    is_listed,
    period_or_unit,
    rewordings,
)
from mapchat.language.linking.tokens import Token
from mapchat.language.linking.vocabulary import PARTIAL, Link, Vocabulary
from mapchat.language.scoring import Feature, features
from mapchat.language.words import Words, commonness, singulars, words_of
from mapchat.project.map_layer import MapLayer

_LONGEST_SCHEMA_SPAN = 5
_SPELLED_OUT = ("and", "&", "#", "no", "number")  # which a name or a field may leave out
_FARTHEST_APART = 6  # tokens between two pieces of a field's name
_RARE = 1500  # in English text; a commoner word is not taken for part of a name unless it has a capital


def add_data(
    lattice: Lattice, spans: list[tuple[int, int]], singles: list[set[str]], vocabularies: Sequence[Vocabulary]
) -> None:
    """`singles` has the categories of each token alone."""
    scanned = _scanned(lattice.tokens, spans, singles, vocabularies)
    words = {word for token in lattice.tokens for word in token.words}
    small = {word for word in words if lexicon().has("small", word) or word in _SPELLED_OUT}
    known = {each: small.union(filter(each.knows, words)) for each in vocabularies}
    anywhere = {word for word in words if singular(word) in lexicon().synonym_words}.union(*known.values())
    for a, b in spans:
        own = words_in(lattice.tokens[a:b])
        is_possible = own and (len(own) <= _LONGEST_SCHEMA_SPAN or anywhere.issuperset(own[:-1]))
        if not ((is_possible or scanned) and (span := _Span(lattice.tokens[a:b], singles[a:b])).could_be_data()):
            continue
        likely = [it for it in vocabularies if _is_within_reach(own, it, known[it])] if is_possible else []
        if likely or scanned:
            for category, links in span.links(likely, scanned).items():
                if links:
                    add_links(lattice, a, b, category, links)
    _add_parts_of_names(lattice, spans, singles, vocabularies)
    _add_split_fields(lattice, {each.layer: each for each in vocabularies})
    _add_divisors_of_fields(lattice, vocabularies)


def _is_within_reach(words: Words, vocabulary: Vocabulary, known: set[str]) -> bool:
    """A quick test that spares the full one: the layer knows each word of some wording of the span, or its initials."""
    if len(words) < 2 or known.issuperset(words[:-1]):  # a last word such as "rate" may add nothing
        return True
    strange = [singular(word) for word in words if word not in known]
    if len(words) <= 3 or lexicon().synonym_words.issuperset(strange):
        wordings = (each for each, _ in rewordings(words, True)[1:])
        if any(all(word in known or (word not in words and vocabulary.knows(word)) for word in it) for it in wordings):
            return True
    return "".join([word[0] for word in words]).upper() in vocabulary.schema.initialled


def _scanned(
    tokens: list[Token], spans: list[tuple[int, int]], singles: list[set[str]], vocabularies: Sequence[Vocabulary]
) -> dict[str, list[tuple[str, Link]]]:
    texts = [_text_of(tokens[a:b]) for a, b in spans] if any(each.index.unindexed for each in vocabularies) else []
    found: dict[str, list[tuple[str, Link]]] = {}
    for vocabulary in vocabularies if texts else ():
        wanted = texts
        if vocabulary.layer.data.is_sampled:  # its server takes seconds to look
            likely = (_may_name(tokens[a:b], singles[a:b], vocabulary, vocabularies) for a, b in spans)
            wanted = [*compress(texts, likely)]
        for text, links in vocabulary.scan(wanted).items():
            found.setdefault(text, []).extend(links)
    return found


def _may_name(tokens: list[Token], singles: list[set[str]], of: Vocabulary, every: Sequence[Vocabulary]) -> bool:
    """Whether a span is quoted, has a word that nothing else explains, or is written like the layer's own names."""
    if "quoted" in singles[0] or (singles[0] | singles[-1]) & GRAMMAR_WORDS - {"number"} or not tokens[-1].words:
        return "quoted" in singles[0] and len(tokens) == 1
    is_like_names = all(map(of.index.may_hold, _text_of(tokens).split()))
    is_capitalised = all(token.text[0].isupper() for token in tokens) and tokens[0].start > 0
    if len(tokens) > 1 and (is_like_names or is_capitalised) and "number" not in singles[0]:
        return True
    words = (word for token, tags in zip(tokens, singles, strict=True) if not tags for word in token.words)
    unknown = [word for word in words if not any(each.knows(word) for each in every)]
    return bool(unknown) and (is_like_names or is_capitalised or not all(map(wordnet.is_word, unknown)))


def _text_of(tokens: list[Token]) -> str:
    gaps = ["", *(" " * (after.start > before.end) for before, after in pairwise(tokens))]
    return fold("".join(gap + token.tags.get("quoted", token.text) for gap, token in zip(gaps, tokens, strict=True)))


class _Span:
    """`singles` has the categories of each of its tokens alone."""

    def __init__(self, tokens: list[Token], singles: list[set[str]]) -> None:
        self._tokens, self._singles, self._words = tokens, singles, words_in(tokens)
        self._is_unbroken = all(token.words for token in tokens)
        word = self._words[0] if len(self._words) == 1 else ""
        self._is_a_verb = bool(word and wordnet.base(word, "v") and wordnet.is_surely_verb(word))

    def links(
        self, vocabularies: Sequence[Vocabulary], scanned: dict[str, list[tuple[str, Link]]]
    ) -> dict[str, list[Link]]:
        found: dict[str, list[Link]] = {category: [] for category in DATA}
        could_be_schema = self._could_be_schema()
        for vocabulary in vocabularies:
            found["name"] += self._trimmed(vocabulary.as_name(self._words))
            found["value"] += self._values(vocabulary)
            if could_be_schema:
                found["layer"] += vocabulary.as_layer(self._words)
                found["field"] += vocabulary.as_field(self._words)
            elif quoted := len(self._tokens) == 1 and self._tokens[0].tags.get("quoted"):
                layer = vocabulary.layer  # answers put a layer's name in quotes, and the analyst may copy it
                found["layer"] += [Link(layer, 1)] * (layer.name == quoted)
                found["field"] += [Link(layer, 1, quoted)] if quoted in layer.columns else []
            elif self._is_unbroken and len(self._words) <= 3:  # IN_SERVICE, ORGANIZED_BY
                found["field"] += [
                    link
                    for link in vocabulary.as_field(self._words)
                    if link.score > 0.95 and len(self._words) > 1 and self._is_whole(link)
                ]
        for category, link in scanned.get(_text_of(self._tokens), ()) if scanned else ():
            found[category].append(link)
        if not any(found.values()):
            return found
        if wordnet.is_verb(self._words[-1]) and any(
            link.score > 0.65 and holds_times(link.column) for link in found["field"]
        ):
            found["value"] = [
                link for link in found["value"] if link.score == 1
            ]  # "opened" is when, and not the status Open
        if len(self._words) == 1 and lexicon().has("dwellers", self._words[0]):
            found["field"] = _of_dwellers(found["field"])
        if len(self._singles) == 1 and "how_far" in self._singles[0]:  # DIST_NAME holds no distance
            found["field"] = [link for link in found["field"] if link.column.holds_figures and not is_key(link.column)]
            found["layer"] = [link for link in found["layer"] if link.score == 1]
        if self._singles[-1] & {"live"}:  # nor is "living" the floor area
            found["field"] = [link for link in found["field"] if link.score > 0.95]
        if len(self._words) == 1 and self._singles[0] & {"share", "stat", "count"}:  # any rate is not "the percentage"
            found["field"] = [link for link in found["field"] if link.score > 0.75]
        if self._words[-1].endswith(("ed", "ing")):  # a verb names no id
            found["field"] = [link for link in found["field"] if not is_listed(link.field, "ids")]
        if self._is_a_verb or self._singles[0] & {"periodic"}:  # whose rarer senses name no data
            least = 0.9 if "periodic" in self._singles[0] and len(self._words) == 1 else NEAR * self._is_a_verb
            found |= {kind: [link for link in found[kind] if link.score > least] for kind in ("layer", "field")}
        if found["name"] and len(self._tokens) == 1 and self._is_everyday(found):
            found["name"] = []
        return found

    def _is_whole(self, link: Link) -> bool:
        own = words_of(link.field.replace("_", " "))
        return self._words[0] in own and self._words[-1] in own

    def could_be_data(self) -> bool:
        tokens, singles = self._tokens, self._singles
        if not (tokens[0].words and tokens[-1].words) or (
            len(tokens) > 1 and any("quoted" in each for each in singles)
        ):
            return False
        if "quoted" in singles[0]:
            return True
        if len(tokens) > 1:
            is_code = tokens[0].text.isupper() and tokens[1].text.isdigit() and tokens[0].text != "I"  # W-117
            is_code |= len(tokens) == 3 and tokens[1].text in "/-" and tokens[0].end + 1 == tokens[2].start
            return is_code or not all(each & (GRAMMAR_WORDS | {"number", "comma"}) for each in singles)
        token = tokens[0]
        if singles[0] & {"number", "point"} or (len(token.text) == 1 and token.text.isascii()):
            return len(token.text) == 1 and token.text.isupper() and token.text != "I" and token.start > 0
        is_shouted = token.text.isupper() and self._words[0] not in ("and", "or", "not", "in", "is") and token.start > 0
        return is_shouted or not singles[0] & GRAMMAR_WORDS

    def _could_be_schema(self) -> bool:
        if len(self._tokens) == 1 and self._tokens[0].text.isupper() and len(self._words[0]) > 1:
            return True  # a field that is called DO or IN
        edges = self._singles[0] | self._singles[-1]
        dangles = (
            (edges & (GRAMMAR_WORDS - {"without", "not"})) - ({"and"} if self._words[-1] == "+" else set())
            or self._words[:2] == ("how", "many")
            or "quoted" in edges
        )
        return (
            self._is_unbroken
            and len(self._words) <= _LONGEST_SCHEMA_SPAN
            and (not dangles or (len(self._words) > 1 and singulars(self._words) in lexicon().attributes))
        )

    def _trimmed(self, links: list[Link]) -> list[Link]:
        """Names are matched without their small words, so one at the span's edge must really be part of the name."""
        checked = [at for at in (0, -1) if links and self._singles[at] & {"and", "article", "hash"}]
        return [link for link in links if all(words_of(link.values[0])[at] == self._words[at] for at in checked)]

    def _values(self, vocabulary: Vocabulary) -> list[Link]:
        links = self._trimmed(vocabulary.as_value(self._words) or vocabulary.as_street(self._words))
        if not links or singulars(self._words) == singulars(words_of(vocabulary.layer.name)):  # "parks" are all of it
            return []
        if len(self._tokens) > 1 and ((self._singles[0] | self._singles[-1]) & GRAMMAR_WORDS or not self._is_unbroken):
            return [link for link in links if link.score >= 0.85 and (link.score == 1 or self._is_unbroken)]
        if (
            len(self._tokens) == 1 and not self._tokens[0].text.removesuffix("s").isupper()
        ):  # a short code is no ordinary word
            links = [
                link
                for link in links
                if len(link.values[0]) > 3
                or not link.values[0].isupper()
                or (fold(link.values[0]) == "".join(self._words) and not self._singles[0])
                or link.score < 1
            ]
        is_place_word = len(self._words) == 1 and lexicon().has("place_fields", singular(self._words[0]))
        is_listed = is_place_word or (self._words in lexicon().phrases and lexicon().tags(*self._words).keys() - OPEN)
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


def add_links(lattice: Lattice, a: int, b: int, category: str, links: list[Link]) -> None:
    """The edge bears the best link's cost. A worse one pays the difference when it is chosen."""
    if category == "layer" and any(link.score == 1 for link in links):  # not another whose name has that one in it
        links = [link for link in links if link.score == 1 or not link.layer.data.is_table]
    is_noun = any(edge[:2] == (a, b) for edge in lattice.sure(0.75, "layer"))
    if category == "field" and not is_noun and any(link.score == 1 for link in links):  # a contractor is no CONTRACT_NO
        links = [link for link in links if link.score > 0.9 or not is_key(link.column)]
    if category == "field" and lattice.categories(a - 1) & {"number", "count", "most"}:  # COST_PER_REAM counts no reams
        noun = singulars(lattice.tokens[a].words)
        links = [link for link in links if singulars(tuple(name_words(link.field)))[-2:] != ("per", *noun)]
    if links:
        span = lattice.tokens[a].start, lattice.tokens[b - 1].end
        said, before = words_in(lattice.tokens[a:b]), words_in(lattice.tokens[:a])[-4:]
        ranked = tuple(
            replace(link, span=span, said=said, before=before) for link in sorted(links, key=lambda link: -link.score)
        )
        is_statistic = category == "field" and "stat" in lattice.categories(a, b)
        is_layer = category != "layer" and any(
            edge[:2] == (a, b) for edge in lattice.sure(max(0.8, ranked[0].score - 0.11), "layer")
        )
        is_field, is_loose_value = category == "field", category == "value" and ranked[0].score < 1
        is_joined = category == "field" and b - a > 1 and "stat" in lattice.categories(a) and ranked[0].score > 0.95
        own = (Feature("link.span"), Feature("link.doubt", 1 - ranked[0].score))
        extra = [
            "link.grammar" * is_statistic,
            "link.layer" * (is_layer and category != "name"),
            "link.joined" * is_joined,
        ]
        extra += ["link.key" * (is_layer and (is_loose_value or (is_field and is_key(ranked[0].column))))]
        lattice.add(a, b, category, ranked, features(own, *extra, *_cues(category, ranked)))


def _cues(category: str, links: tuple[Link, ...]) -> list[str]:
    """How sure the best link is, whether another comes close, and what else its last word could be."""
    link, word = links[0], links[0].said[-1]
    is_verb = wordnet.base(word, "v") and wordnet.is_surely_verb(word)
    kind = "verb" if is_verb else "grammar word" if word in lexicon().grammar_words else "noun"
    sureness = next(least for least in (1, 0.95, 0.86, 0.81, 0.7, 0) if link.score >= least)
    is_rivalled = any(other.score > link.score - 0.15 for other in links[1:])
    found = [f"{category} from {sureness}", f"{category} by a {kind}{', loosely' * (link.score < 0.95)}"]
    return found + [f"{category} from {sureness} by a {kind}, {'rivalled' if is_rivalled else 'alone'}"] * (
        sureness < 1
    )


def _add_split_fields(lattice: Lattice, vocabularies: dict[MapLayer, Vocabulary]) -> None:
    """A field's words may lie apart: "days" and "to close". Each piece then names it, and the other is passed over."""
    fields = [edge for edge in lattice.edges if edge.category == "field"]
    pieces: dict[tuple[int, int, Column], Link] = {}
    for first, second in product(fields, fields):
        if not (0 < second.start - first.stop <= _FARTHEST_APART and min(map(sureness, (first, second))) < 0.95):
            continue
        for a, b in product(links_of(first)[:3], links_of(second)[:3]):
            both = vocabularies[a.layer].as_field(a.said + b.said) if a.column is b.column else []
            for link in (it for it in both if it.column is a.column and it.score > max(a.score, b.score, 0.7) + 0.05):
                pieces |= {(*edge[:2], a.column): link for edge in (first, second)}
    for (start, stop, _), link in pieces.items():
        add_links(lattice, start, stop, "field", [link])
    counted = [links_of(it)[0] for it in fields if sureness(it) > 0.65 and _counts_by_a_verb(links_of(it)[0])]
    people = [
        edge for edge in lattice.edges if edge.category == "anyone" and "people" in lattice.categories(edge.start)
    ]
    pieces |= {(*edge[:2], link.column): link for edge in people for link in counted}  # "employ 40 people"
    for (start, stop, _), link in pieces.items():
        own = (Feature("skip.piece", 1, (link,)),)
        lattice.skips.append(Skip(start, stop, own, own))


def _add_divisors_of_fields(lattice: Lattice, vocabularies: Sequence[Vocabulary]) -> None:
    """ "A week" and "weekly" are part of the name of RENT_PER_WEEK, wherever they stand, and "per kg" of PRICE_KG."""
    for at, token in enumerate(lattice.tokens):
        word, is_after_per = "".join(token.words), lattice.tokens[at - 1].text.lower() in ("a", "an", "per", "each")
        is_adjective = word in lexicon().periods and word != lexicon().periods[word] and word != "annum"
        is_after_per &= "cmp" not in lattice.categories(at - 2)  # "over a year" is an amount
        if (is_after_per or is_adjective) and (divisor := period_or_unit(word)):
            figures = ((each.layer, it) for each in vocabularies for it in each.layer.figures)
            links = tuple(Link(layer, 0.8, it.name) for layer, it in figures if divisor in divisors_of(it))
            own = (Feature("skip.piece", 1, links),)
            lattice.skips += [Skip(at - (not is_adjective), at + 1, own, own)] * bool(links)
            add_links(lattice, at - 1, at + 1, "field", [*links] * (not is_adjective))


def _counts_by_a_verb(link: Link) -> bool:
    is_verb = wordnet.base(link.said[0], "v") and (
        wordnet.is_surely_verb(link.said[0]) or link.before[-1:] == ("people",)
    )
    return bool(is_verb) and link.column.type == "integer" and not (is_key(link.column) or holds_times(link.column))


def _add_parts_of_names(
    lattice: Lattice, spans: list[tuple[int, int]], singles: list[set[str]], vocabularies: Sequence[Vocabulary]
) -> None:
    """Some words of a name stand for it, if one of them has no sure meaning otherwise or they are written as a name."""
    explained = positions(edge for edge in lattice.edges if sureness(edge) > 0.8)
    named = {(edge.start, edge.stop) for edge in lattice.edges if edge.category == "name"}
    for a, b in spans:
        tokens, is_novel = lattice.tokens[a:b], not explained.issuperset(range(a, b))
        words = words_in(tokens)
        if (a, b) in named or (singles[a] | singles[b - 1]) & (GRAMMAR_WORDS | {"stop", "comma"}) or not words:
            continue
        is_proper = (a > 0 or len(lattice.tokens) < 4) and all(
            token.text[0].isupper() or not token.text[0].isalpha() for token in tokens
        )
        if len(tokens) == 1:
            is_likely = is_novel and (is_proper or commonness(words[0]) < _RARE)
        else:  # a capitalised "X Hospital" is one thing; "X hospitals" are several
            is_titled = is_proper and singular(words[-1]) == words[-1] and tokens[0].text[0].isalpha()
            is_likely = is_novel or is_titled or (tokens[-1].text.isdigit() and "number" not in singles[a])
        if is_likely:
            add_links(lattice, a, b, "name", [link for each in vocabularies for link in each.as_part_of_name(words)])


def _of_dwellers(links: list[Link]) -> list[Link]:
    """Where a census counts the residents, a hospital's or a prison's population is less likely to be meant."""
    if not any(is_listed(link.layer.name, "census_units") for link in links):
        return links

    def is_facility(layer: MapLayer) -> bool:
        return layer.shapes.kind == Kind.POINT and not is_listed(layer.name, "census_units")

    return [replace(link, score=link.score - 0.25) if is_facility(link.layer) else link for link in links]
