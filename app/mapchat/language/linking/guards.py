"""Takes out of a lattice what a word cannot be where it stands, and settles which words can be passed over."""

from collections.abc import Iterator
from itertools import product

from mapchat.language.chart import Edge, Skip
from mapchat.language.linking.lattice import Lattice, links_of, positions, sureness, words_in
from mapchat.language.linking.senses import is_misplaced
from mapchat.language.scoring import Feature, features
from mapchat.language.words import singulars

_UNSPLIT = {"cmp", "instead_of", "soft", "change", "not", "without", "relative_to", "capita", "ordinal", "denies"}
_UNSPLIT |= {"this_year", "adjacent_month"}
_PIECES = ("most", "top", "stat", "superlative", "count", "mark")  # which a word of such an operator is not


def guard(lattice: Lattice) -> None:
    """An operator of several words is not split, and a word that the data has a sure use for is dear to skip."""
    operators = [
        edge
        for edge in lattice.edges
        if edge.stop - edge.start > 1 and (edge.category in _UNSPLIT or edge.value in ("instead", "only"))
    ]
    operators += [edge for edge in lattice.edges if edge.category == "versus" and edge.stop - edge.start > 2]
    operators += [edge for edge in lattice.edges if edge.value == "sum" and edge.start == 0 and edge.stop > 1]
    _take_out_senses(lattice, operators)
    used, negating = (
        _surely_used(lattice, operators),
        positions(it for it in operators if it.category in ("not", "without")),
    )
    skips, extra = [], features("skip.linked")
    for skip in lattice.skips:
        is_soft = "soft" in lattice.categories(*skip[:2])
        if _is_needed(lattice, skip, skip[:2] in used) or (
            _splits(operators, skip) and (not is_soft or skip.start in negating)
        ):
            continue
        if "with" in lattice.categories(*skip[:2]) and "shape" in lattice.categories(skip.stop):
            skip = skip._replace(within=None)  # "lakes with area" are no "lake areas"
        is_dear = skip[:2] in used and not (skip.start == 0 and is_soft)
        skips.append(
            skip._replace(between=skip.between + extra, within=features(skip.within or (), extra)) if is_dear else skip
        )
    lattice.skips = [*skips, *_repeats(lattice), *_compounds(lattice)]


def _splits(operators: list[Edge], span: Edge | Skip) -> bool:
    return any(
        each.start <= span.start and span.stop <= each.stop and span[:2] != each[:2]
        for each in operators
        if each.value != "instead"
    )


def _take_out_senses(lattice: Lattice, operators: list[Edge]) -> None:
    misplaced = [edge for edge in lattice.edges if is_misplaced(lattice, edge)]
    # Such a word has another meaning here, so it cannot be passed over as this one.
    barred = {
        (*it[:2], f"skip.{it.category}") for it in misplaced if it.category in ("with", "relative", "verb", "gap")
    }
    lattice.skips = [skip for skip in lattice.skips if (*skip[:2], skip.between[-1].name) not in barred]
    lattice.edges = [
        edge
        for edge in lattice.edges
        if edge not in misplaced
        and not (edge.category in _PIECES and _splits(operators, edge))
        and not (edge.category in ("verb", "gap") and "weighted" in lattice.categories(edge.start, edge.start + 2))
    ]


def _surely_used(lattice: Lattice, operators: list[Edge]) -> set[tuple[int, int]]:
    """The spans that have a likely use."""
    nouns = {edge.start for edge in lattice.sure(0, "layer")}
    pointing = (it for it in lattice.edges if it.category == "there" or (it.category == "pronoun" and it.stop in nouns))
    soft = (edge for edge in lattice.sure(0.84, "field") if "soft" in lattice.categories(edge.start))
    spans = {edge[:2] for edge in (*lattice.sure(0.84, "layer"), *lattice.sure(0.95, "field", "value"), *pointing)}
    return spans | {(edge.start, edge.start + 1) for edge in (*soft, *operators)}


def _is_needed(lattice: Lattice, skip: Skip, is_used: bool) -> bool:
    """Whether words that often add nothing do add something here."""
    own, before, after = (
        lattice.categories(*skip[:2]),
        lattice.categories(skip.start - 1),
        lattice.categories(skip.stop),
    )
    text, last = (
        lattice.tokens[skip.start].text,
        "".join(singulars(words_in(lattice.tokens[skip.start : skip.stop]))[-1:]),
    )
    nouns = lattice.sure(0, "layer")
    if last in ("value", "amount") and any(edge.stop == skip.start for edge in nouns):  # "the permit value"
        return True
    if "filler" in own and any(each[:2] == skip[:2] and each.value == "drop" for each in lattice.edges):
        return skip.stop < lattice.end_of_words and after.isdisjoint(("comma", "stop"))  # "never mind the size"
    if "related" in own and any(it.start == skip.start and it.stop > skip.stop for it in lattice.sure(0.65, "field")):
        return True  # "made of"
    if "soft" in own and any(
        it.start == skip.start and _dates_what_follows(lattice, it) for it in lattice.sure(0.7, "field")
    ):
        return True
    if (
        "change" in own
        and "soft" in own
        and any(it.category == "most" and 0 <= it.start - skip.stop < 2 for it in lattice.edges)
    ):
        return True  # "fell the most"
    if "locale" in own:
        return any(each.stop == skip.stop for each in lattice.sure(0.84))
    if last == "each":
        named = {edge.start for edge in lattice.sure(0.56, "layer", "field", "value", "period")}
        if skip.stop in named or ("word" in after and skip.stop + 1 in named):
            return True
    is_before_a_noun = any(edge.start == skip.stop for edge in nouns)
    return bool(
        (is_before_a_noun and (own & {"present", "live"} or ("ones" in own and "cmp" in before)))  # "listed buildings"
        or (is_used and (before & {"by", "each"} or ("value" in own and text.isupper())))  # "by type", "in OR"
        or (text == "A" and before & {"article", "from", "between"})  # "an A road"
        or (own & {"unit", "scale"} and "number" in before)  # the "m" of "100 m" is not that of "I'm"
        or (last == "other" and "other" in own and "ones" in after and before.isdisjoint(("which", "nearest")))
        or ("ones" in own and "have" in before)  # "have one"
    )


def _dates_what_follows(lattice: Lattice, field: Edge) -> bool:
    """As "ended" does in "started in 2020 and ended in 2022"."""
    column, layer = links_of(field)[0].column, links_of(field)[0].layer
    has_others = sum(each.dates is not None for each in layer.columns.values()) > 1
    return (
        column.dates is not None
        and has_others
        and bool(lattice.categories(field.stop + 1) & {"number", "month", "date"})
    )


def _repeats(lattice: Lattice) -> Iterator[Skip]:
    """A layer or a field can be passed over if other words name it too. A check sees that the plan has it."""
    data, is_timed = lattice.sure(0.65), any(edge.category in ("period", "periodic") for edge in lattice.edges)
    for edge in (each for each in lattice.sure(0.75, "layer", "field") if each.start):
        own = links_of(edge)[0]
        others = (link for it in data if it.stop <= edge.start or it.start >= edge.stop for link in links_of(it)[:2])
        is_repeated = any(link.layer is own.layer and own.field in ("", link.field) for link in others)
        if is_repeated or (is_timed and own.field and own.column.dates is not None):
            yield Skip(edge.start, edge.stop, (Feature("skip.again", 1, (own,)),), None)


def _compounds(lattice: Lattice) -> Iterator[Skip]:
    """A word beside a field's name may only say what the field's layer is about: "ticket price", "SNAP sales"."""
    loose = [edge for edge in lattice.sure(0.6, "layer", "field") if edge.category == "layer" or sureness(edge) < 0.85]
    values = positions(lattice.sure(0.7, "value", "name"))
    for edge, field in product(loose, lattice.sure(0.75, "field")):
        own, link = links_of(edge)[0], links_of(field)[0]
        is_beside = edge.stop == field.start or (field.stop == edge.start and edge.category == "layer")
        both = (min(edge.start, field.start), max(edge.stop, field.stop))
        is_beside &= not any(each[:2] == both for each in lattice.sure(0.7, "field"))  # together they name another
        if is_beside and own.layer is link.layer and edge.stop == edge.start + 1 and edge.start not in values:
            needs = features((Feature("skip.piece", 1, (link,)),), "skip.compound")
            yield Skip(edge.start, edge.stop, needs, needs)
