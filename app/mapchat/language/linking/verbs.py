"""Tells a verb that only links two things from one that says something of them."""

from mapchat import wordnet
from mapchat.geo.shapes import Kind
from mapchat.language.chart import Edge
from mapchat.language.linking.lattice import DATA, Lattice, links_of, positions, sureness
from mapchat.language.linking.schema_words import is_listed

_CLAUSE_WORDS = ("whose", "where", "when", "if", "than", "as")
_SUBJECTS = (*DATA, "pronoun", "ones", "have", "do", "not", "who", "and", "is")  # or what follows one


def is_a_condition(lattice: Lattice, verb: Edge) -> bool:
    """Whether a verb links no two things, and so says something itself: "flooded parks", "pipes that leak"."""

    def ending_at(stop: int) -> set[str]:
        return {each.category for each in lattice.edges if each.stop == stop and sureness(each) > 0.55}

    at, own = verb.stop - 1, lattice.categories(verb.stop - 1)
    if own & {"soft", "holds", "live", "related"}:
        return False
    if "shuns" in own:  # it says that there is no link
        return True
    if "outcome" in own:  # to win a race is more than to be in it, but to win a prize is to have one
        prizes = (link for each in lattice.sure(0.75) for link in links_of(each)[:1])
        return not any(is_listed(link.layer.name, "prizes") for link in prizes)
    start = at - bool(ending_at(at) & {"is", "have"})
    is_relative = "relative" in ending_at(start) and ending_at(start - 1) & {*DATA, "ones", "pronoun"}
    word, after = lattice.tokens[at].text.lower(), lattice.categories(verb.stop)
    is_last = verb.stop >= lattice.end_of_words or bool(after & {"comma", "stop"})
    if is_relative:
        is_followed = after & {"is", "have", "do", "relative", "soft", "each", "with"} or (
            "verb" in after and (after.isdisjoint(DATA) or lattice.tokens[verb.stop].text.endswith("ed"))
        )
        return bool(is_last or is_followed or "denies" in own) or _has_no_object(lattice, verb)
    if is_last and word.endswith("ing") and "have" in ending_at(at):  # "does it have parking?"
        return True
    if is_last and start < at and "is" in ending_at(at) and ending_at(start) & {"pronoun", "ones"}:
        return True  # "how many of them are flooded?"
    if (
        is_last
        and at > 1
        and (lattice.tokens[at - 2].words == ("if",) or lattice.tokens[at - 1].words in (("can",), ("still",)))
    ):
        return True
    if ending_at(at) & {"at", "recent"} and wordnet.base(word, "v") == word and "n" in wordnet.entry(word).parts:
        return True  # "at risk" and "last summer" have nouns
    heads = {each.category for each in lattice.sure(0.75) if each.start == verb.stop}
    is_participle = wordnet.base(word, "v") != word and not word.endswith("s")
    is_before_a_noun = is_participle and (heads & {"layer", "field" * (at == 0)} if word.endswith("ing") else heads)
    is_ranked = word.endswith("ing") and ending_at(at) & {"superlative", "top"}  # "the highest-earning shops"
    while at and "filler" in ending_at(at):
        if lattice.tokens[at - 1].words[-1:] in (("i",), ("we",), ("you",), ("ve",)):
            return False
        at = min(each.start for each in lattice.edges if each.stop == at and each.category == "filler")
    return bool(is_before_a_noun and not is_ranked and (ending_at(at).isdisjoint(_SUBJECTS) or "stat" in ending_at(at)))


def _has_no_object(lattice: Lattice, verb: Edge) -> bool:
    """Whether only a place or another condition follows it, as in "pipes that leak in Ward 3"."""
    after = {edge.category for edge in lattice.edges if edge.start == verb.stop}
    if verb[:2] in (edge[:2] for edge in lattice.sure(0.7)):  # the data has its own use for the word
        return False
    if after & {"without", "outside", "relation", "of"} and after.isdisjoint(DATA):
        return True
    start = verb.stop + 1 + ("article" in lattice.categories(verb.stop + 1))
    places = (links_of(edge)[0].layer for edge in lattice.sure(0.8, "name", "layer") if edge.start == start)
    is_a_distance = "number" in lattice.categories(start) and "unit" in lattice.categories(start + 1)
    return "in" in after and (is_a_distance or any(each.shapes.kind == Kind.POLYGON for each in places))


def main_verb(lattice: Lattice) -> range:
    """The words between a question's subject noun and its verb, as in "which shops in malls have a lift?".

    What follows the verb is said of the subject, and not of a noun among those words.
    """
    head = min(lattice.sure(0.75, "layer", "value"), key=lambda edge: (edge.start, -edge.stop), default=None)
    if head is None or head.start > 3 or not lattice.opening & {"which", "count"}:
        return range(0)
    named = positions(lattice.sure(0.75))
    start = next((at for at in range(head.stop, lattice.end_of_words) if at not in named), head.stop)
    for at in range(start, lattice.end_of_words):
        own, word = lattice.categories(at), " ".join(lattice.tokens[at].words)
        if own & {"relative", "comma", "stop", "and", "filler", "pronoun", "do"} or word in _CLAUSE_WORDS:
            break
        if word in ("is", "are", "was", "were", "has", "have", "had"):
            return range(start, at) if named.intersection(range(start, at)) else range(0)
    return range(0)
