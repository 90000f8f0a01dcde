"""Finds the words that can be passed over because they narrow nothing. The answer says that they were."""

from collections.abc import Iterator

from mapchat.geo.text import name_words
from mapchat.language.chart import Edge, Skip
from mapchat.language.lexicon import Adjective, lexicon
from mapchat.language.linking.lattice import GRAMMAR_WORDS, Lattice, links_of, positions, words_in
from mapchat.language.linking.schema_words import is_money, words_in_name, year_in
from mapchat.language.scoring import Feature, Features, features, note
from mapchat.language.words import singulars

_LIMITING = {"cmp", "superlative", "most", "nearest", "count", "each", "by", "its", "sort", "selected", "share", "unit"}
_LONGEST = 12  # tokens


def add_asides(lattice: Lattice) -> None:
    for start, stop, needs in (
        *_remarks(lattice),
        *_defined_words(lattice),
        *_participants(lattice),
        *_topics(lattice),
        *_collections(lattice),
        *_spans_of_time(lattice),
        *_periods_of_prices(lattice),
    ):
        said = note(f"“{' '.join(words_in(lattice.tokens[start:stop]))}” was taken to add no condition.")
        between, within = (features(name, said, needs) for name in ("skip.aside", "skip.aside.within"))
        lattice.skips.append(Skip(start, stop, between, within))


def _remarks(lattice: Lattice) -> Iterator[tuple[int, int, Features]]:
    """A phrase that is set apart, and only widens ("including…") or says where the figures are ("going by…").

    Each comes with the features that make the plan use the data that it names.
    """
    breaks = [edge.start for edge in lattice.edges if edge.category in ("comma", "stop")]
    for opening in (edge for edge in lattice.edges if edge.category in ("widening", "sourcing", "keeping")):
        start, stop = opening.start, min((at for at in breaks if at >= opening.stop), default=len(lattice.tokens))
        start -= (is_joined := "and" in lattice.categories(start - 1))
        is_apart = (
            start - 1 in breaks
            or (is_joined and opening.category == "keeping")
            or (start == 0 and stop < lattice.end_of_words)
        )
        inner = lattice.between(opening.stop, stop)
        outside = [edge for edge in lattice.edges if edge.stop <= start or edge.start >= stop]
        if not (is_apart and 0 < len(inner.tokens) <= _LONGEST and any(map(links_of, outside))):
            continue
        said = {edge.value if edge.category == "mark" else edge.category for edge in inner.edges}
        known = {words_in(lattice.tokens[edge.start : edge.stop]) for edge in outside}
        picking = [*inner.sure(0.84, "value", "name"), *(edge for edge in inner.edges if edge.category == "number")]
        is_new = any(words_in(inner.tokens[it.start : it.stop]) not in known | {("zero",)} for it in picking)
        tested = {links_of(edge)[0].column for edge in outside if edge.category == "field"}
        is_of_blanks = any(lexicon().tags(*singulars(it.words)).get("blank") for it in inner.tokens) or (
            "without" in said
            and any(
                (column := links_of(it)[0].column) in tested and not column.present.all()
                for it in inner.sure(0.9, "field")
            )
        )
        is_picked = any(edge.category in ("cmp", "not") for edge in outside)
        if is_new or (is_of_blanks and is_picked) or said & {*_LIMITING, "only", "view", "all"}:
            continue
        is_kept = (
            opening.category == "keeping" and not picking and any(it.value in ("drop", "instead") for it in outside)
        )
        if (is_kept or opening.category == "sourcing") and not (inner.unknown() or said & {"not", "without"}):
            yield start, stop, tuple(Feature("skip.piece", 1, links_of(edge)[:1]) for edge in _longest(inner))
        elif opening.category == "widening" and (
            opening.value == "any" or not inner.sure(0.95, "field") or said & {"without", "none"}
        ):
            yield start, stop, ()


def _longest(words: Lattice) -> list[Edge]:
    """Of the layers and fields that it surely names, one for each run of words."""
    found: list[Edge] = []
    for edge in sorted(words.sure(0.75, "layer", "field"), key=lambda each: each.start - each.stop):
        found += [edge] * positions(found).isdisjoint(positions([edge]))
    return found


def _defined_words(lattice: Lattice) -> Iterator[tuple[int, int, Features]]:
    """A vague word whose limit is then given: "big, over 500 seats", "overnight, from 10pm to 5am"."""
    linked = positions(lattice.sure(0.75))
    for edge in (each for each in lattice.edges if each.start not in linked):
        later = [each for each in lattice.edges if each.start >= edge.stop]
        if edge.category == "daypart" and sum(each.category in ("clock", "hour") for each in later) > 1:
            yield edge.start, edge.stop, ()
        elif edge.category == "adjective" and isinstance(edge.value, Adjective) and edge.value.nouns == ("size",):
            limits = [str(each.value) for each in later if each.category == "cmp" and each.start < edge.stop + 4]
            if limits and limits[0][0] == (">" if edge.value.more else "<"):
                yield edge.start, edge.stop, ()


def _participants(lattice: Lattice) -> Iterator[tuple[int, int, Features]]:
    """Whoever or whatever each record is about, as the subject of a clause: "where the crew arrived"."""
    for at in (edge.start for edge in lattice.edges if edge.category == "novel" and edge.start > 1):
        opens = lattice.categories(at - 2) & {"with", "do"} and lattice.tokens[at - 1].words == ("the",)
        if (
            opens
            and lattice.tokens[at].text.islower()
            and lattice.categories(at + 1) & {"is", "verb", "value", "filler"}
            and not any(edge.start == at + 1 for edge in lattice.sure(0.8, "layer"))
        ):
            yield at, at + 1, ()


def _topics(lattice: Lattice) -> Iterator[tuple[int, int, Features]]:
    """What a whole layer is about, if its file or its folder says so: the "ski" of ski/resorts.csv."""
    values = positions(lattice.sure(0.56, "value", "name"))
    for edge in (each for each in lattice.sure(0.8, "layer") if each.start and each.start - 1 not in values):
        path, word = links_of(edge)[0].layer.entry.source.path, lattice.tokens[edge.start - 1].words
        topics = singulars((*name_words(path.parent.name), *name_words(path.stem)))
        is_open = not lattice.categories(edge.start - 1) & GRAMMAR_WORDS and len(word) == 1 and len(word[0]) > 2
        if (
            is_open
            and singulars(word)[0] in topics
            and singulars(word)[0] not in words_in_name(links_of(edge)[0].layer.name)
        ):
            yield edge.start - 1, edge.start, ()


def _collections(lattice: Lattice) -> Iterator[tuple[int, int, Features]]:
    """All that the asker has, by a collective noun that the data lacks: "in the fleet", "on our register"."""
    for at in (edge.start for edge in lattice.edges if edge.category == "novel" and edge.start > 1):
        is_placed = lattice.categories(at - 2) & {"in", "at", "of"} and lattice.tokens[at - 1].text in ("the", "our")
        if is_placed and lexicon().has("collections", lattice.tokens[at].text):
            yield at - 2, at + 1, ()


def _spans_of_time(lattice: Lattice) -> Iterator[tuple[int, int, Features]]:
    """All the years that there are, "year on year" where two are named, and the "new" of "new members per year"."""
    years = sum(bool(year_in(token.text)) for token in lattice.tokens)
    is_by_period = any(
        it.category == "periodic" or (it.category == "period" and "each" in lattice.categories(it.start - 1))
        for it in lattice.edges
    )
    nouns = {edge.start for edge in lattice.sure(0.8, "layer")} - {edge.stop for edge in lattice.sure(0.6)}
    yield from ((at - 1, at, ()) for at in nouns if is_by_period and at and lattice.tokens[at - 1].words == ("new",))
    for edge in lattice.edges:
        if edge.category == "all_years" or (edge.category == "year_on_year" and years == 2):
            yield edge.start, edge.stop, ()


def _periods_of_prices(lattice: Lattice) -> Iterator[tuple[int, int, Features]]:
    """The "a year" of "under £50 a year", where no price says what period it is for."""
    layers = {link.layer for edge in lattice.sure(0.8) for link in links_of(edge)}
    words = {word for layer in layers for each in layer.figures if is_money(each) for word in words_in_name(each.name)}
    for at, token in enumerate(lattice.tokens[:-2]):
        joint, period = (each.text for each in lattice.tokens[at + 1 : at + 3])
        is_priced = getattr(token.tags.get("number"), "is_money", False) and joint in ("a", "an", "per")
        if is_priced and period in lexicon().periods and words.isdisjoint(lexicon().periods):
            yield at + 1, at + 3, ()
