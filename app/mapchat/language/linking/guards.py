"""Takes out of a lattice what a word cannot be where it stands, and settles which words can be passed over."""

from collections.abc import Iterator

from mapchat import wordnet
from mapchat.language.chart import Edge, Skip
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.lattice import DATA, Lattice, links_of, positions, sureness, words_in
from mapchat.language.linking.schema_words import holds_times, is_key, is_listed
from mapchat.language.scoring import Feature, features
from mapchat.language.words import singulars

_UNSPLIT = ("cmp", "instead_of", "soft", "change", "not", "without", "relative_to", "capita", "ordinal")
_SUBJECTS = (*DATA, "pronoun", "ones", "have", "do", "not", "who", "and", "is")  # or what follows one


def guard(lattice: Lattice) -> None:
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

    is_there = {edge[:2] for edge in lattice.edges if edge.category == "there" and not is_misplaced(lattice, edge)}
    meant = [e for e in lattice.edges if e.category in ("with", "relative", "verb", "gap") and is_misplaced(lattice, e)]
    barred = {(e.start, e.stop, f"skip.{e.category}") for e in meant}  # such a word then cannot be passed over
    lattice.skips = [skip for skip in lattice.skips if (*skip[:2], skip.between[-1].name) not in barred]
    lattice.edges = [
        e
        for e in lattice.edges
        if not (
            is_misplaced(lattice, e)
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
            and (
                categories & {"present", "live"}
                or ("ones" in categories and "cmp" in lattice.categories(skip.start - 1))
            )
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
        qualifies = qualifies or ("ones" in categories and "have" in lattice.categories(skip.start - 1))  # "have one"
        if "locale" in categories:
            qualifies = any(each.stop == skip.stop for each in lattice.sure(0.84, "layer", "field", "name", "value"))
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


def is_misplaced(lattice: Lattice, edge: Edge) -> bool:
    """Whether its words cannot have that meaning beside their neighbours."""
    before, after = lattice.categories(edge.start - 1), lattice.categories(edge.stop)
    word = " ".join(words_in(lattice.tokens[edge.start : edge.stop]))
    if edge.category == "there":  # "are there" speaks of no place
        return word == "there" and bool((before | after) & {"is", "have"})
    if edge.category in ("verb", "gap"):
        return _is_a_condition(lattice, edge)
    if edge.category == "superlative" and word.startswith("most ") and word[5:] not in lexicon().adjectives:
        counted = (it for it in lattice.sure(0.8, "layer", "field") if it.start == edge.stop)
        is_rate = any(it.category in ("per", "capita") and it.start > edge.stop for it in lattice.edges)
        return (
            is_rate and any(counted) and "by" not in lattice.categories(edge.stop + 1)
        )  # "most unsafe trees per head"
    if edge.category in ("pronoun", "earlier"):  # the list that one goes back to is not the last one
        return any(it.category == "list_before" and it.start <= edge.start < it.stop for it in lattice.edges)
    if edge.category == "layer" and edge.stop - edge.start > 1 and sureness(edge) < 0.9:
        return _hides_a_value(lattice, edge)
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
    if edge.category == "sort" and word == "sort":  # "of some sort"
        return bool(before & {"any", "which", "pronoun"}) and lattice.tokens[edge.start - 1].words != ("and",)
    if edge.category == "selected" and word in ("picked", "chosen"):  # "picked up by"
        return edge.stop < len(lattice.tokens) and lattice.tokens[edge.stop].words in (("up",), ("by",))
    if edge.category == "field" and word == "rate" and sureness(edge) < 0.9:  # "the theft rate per head"
        return any(each.category in ("per", "capita") and each.start >= edge.stop for each in lattice.edges)
    if edge.category == "field" and word.startswith("no ") and sureness(edge) < 0.95:  # which is seldom "number of"
        return all(is_key(link.column) or is_listed(link.field, "id_words") for link in links_of(edge))
    if edge.category == "cmp" and word == "top":
        return edge.start == 0 or bool(before & {"article", "mark"})
    if edge.category == "change":
        return any(each[:2] == edge[:2] for each in lattice.sure(0.95, "field"))
    if edge.category == "relative" and word == "that":  # "of that school" and "which is that?" point at one
        is_last = edge.stop + bool(after & {"in", "at", "from"}) >= lattice.end_of_words
        return (
            is_last
            or ("is" in before and "is" not in after and "verb" not in after)
            or bool(before & {"of", "in", "at", "to", "from", "for", "with", "do", "is"} and "layer" in after)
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


def _is_a_condition(lattice: Lattice, verb: Edge) -> bool:
    """Whether a verb links no two things, and so says something itself: "flooded parks", "pipes that leak"."""

    def ending_at(stop: int) -> set[str]:
        return {each.category for each in lattice.edges if each.stop == stop and sureness(each) > 0.55}

    at, own = verb.stop - 1, lattice.categories(verb.stop - 1)
    if own & {"soft", "holds", "live", "related"}:
        return False
    if "outcome" in own:  # to win a race is more than to be in it
        return True
    start = at - bool(ending_at(at) & {"is", "have"})
    is_relative = "relative" in ending_at(start) and ending_at(start - 1) & {*DATA, "ones", "pronoun"}
    word, after = lattice.tokens[at].text.lower(), lattice.categories(verb.stop)
    is_last = verb.stop >= lattice.end_of_words or bool(after & {"comma", "stop"})
    if is_relative:
        is_followed = after & {"is", "have", "do", "relative", "soft", "each", "with"} or (
            "verb" in after and (after.isdisjoint(DATA) or lattice.tokens[verb.stop].text.endswith("ed"))
        )
        return bool(is_last or is_followed or "denies" in own)
    if is_last and start < at and "is" in ending_at(at) and ending_at(start) & {"pronoun", "ones"}:
        return True  # "how many of them are flooded?"
    if is_last and at > 1 and lattice.tokens[at - 2].words == ("if",):
        return True
    if ending_at(at) & {"at", "recent"} and wordnet.base(word, "v") == word and "n" in wordnet.entry(word).parts:
        return True  # "at risk" and "last summer" have nouns
    heads = {each.category for each in lattice.sure(0.75) if each.start == verb.stop}
    is_participle = wordnet.base(word, "v") != word and not word.endswith("s")
    is_before_a_noun = is_participle and ("layer" in heads if word.endswith("ing") else heads)
    is_ranked = word.endswith("ing") and ending_at(at) & {"superlative", "top"}  # "the highest-earning shops"
    while at and "filler" in ending_at(at):
        if lattice.tokens[at - 1].words[-1:] in (("i",), ("we",), ("you",), ("ve",)):
            return False
        at = min(each.start for each in lattice.edges if each.stop == at and each.category == "filler")
    return bool(is_before_a_noun and not is_ranked and (ending_at(at).isdisjoint(_SUBJECTS) or "stat" in ending_at(at)))


def _hides_a_value(lattice: Lattice, edge: Edge) -> bool:
    """A "nursing home" is any of the care homes, unless only some of them are of the type Nursing."""
    layer = links_of(edge)[0].layer
    values = (it for it in lattice.sure(0.95, "value") if it.start == edge.start and it.stop < edge.stop)
    nouns = {it.start for it in lattice.sure(0.8, "layer") if it.stop == edge.stop and links_of(it)[0].layer is layer}
    return any(it.stop in nouns and links_of(it)[0].layer is layer for it in values)


def _holds_a_field(lattice: Lattice, edge: Edge) -> bool:
    """Whether a word of it has a capital in mid-sentence, and is a field's name letter for letter: Count, TOTAL."""
    written = {each.text for each in lattice.tokens[max(edge.start, 1) : edge.stop] if not each.text.islower()}
    fields = (link.field for each in lattice.edges if each.category == "field" for link in links_of(each))
    return any(each.text.islower() for each in lattice.tokens) and not written.isdisjoint(fields)
