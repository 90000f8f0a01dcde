"""Keeps the small words that change what a condition means, where they could pass for words that add nothing."""

from mapchat.language.linking.lattice import DATA, Lattice
from mapchat.language.linking.schema_words import year_in
from mapchat.language.scoring import note

_MODALS = ("should", "might", "may")
_LODGING = (("stay", "in"), ("stays", "in"))
_TIMES = {"month", "date", "quarter", "days", "hour"}


def add_qualifiers(lattice: Lattice, words: list[str]) -> None:
    for at, word in enumerate(words):
        before, after = lattice.categories(at - 1), {each.category for each in lattice.edges if each.start == at + 1}
        previous = words[at - 1] if at else ""
        if word == "but" and _makes_an_exception(lattice, words, at):
            _only(lattice, at, "not")
        elif word == "or" and after & {"is", "have", "do"} and any("not" in lattice.categories(it) for it in range(at)):
            _only(lattice, at, "or_else")  # "are not A or are B" denies only A
        elif (
            word in ("all", "every", "most")
            and at > 1
            and previous in ("where", "whose", "which")
            and _has_a_verb(lattice, at)
        ) or _is_a_later_quantifier(lattice, words, at):
            _silence(lattice, at)
            lattice.add(at, at + 1, "quantifier", word)
        elif word == "every" and previous == "of" and _is_after_a_limit_of_distance(lattice, at - 1):
            if not any(each.category in ("count", "stat") for each in lattice.edges):  # or a figure for each is meant
                _only(lattice, at, "quantifier", word)
        elif word == "all" and previous == "of" and _is_after_a_limit_of_distance(lattice, at - 1):
            _remark(lattice, at - 1, "“All” was taken to mean at least one. For each of them, say “every”.")
        elif "edge" in lattice.categories(at) and _is_measured_to(lattice, at):
            _remark(lattice, at, "Distances are to the whole shape, so what lies inside it counts too.")
        elif "deadline" in lattice.categories(at) and _is_a_time(lattice, at + 1) and not _ends_a_range(lattice, at):
            lattice.skips = [skip for skip in lattice.skips if skip[:2] != (at, at + 1)]
            lattice.add(at, at + 1, "cmp", "<=")
        elif word in ("pre", "post") and _is_a_time(lattice, at + 1):
            _only(lattice, at, "cmp", "<" if word == "pre" else ">")
        elif word == "or" and _parts_two_groups(lattice, words, at):
            _only(lattice, at, "or_else")
        elif word == "since" and "days" in after:
            _only(lattice, at, "since")
        elif word in ("from", "since") and _is_a_change_from_one_time(lattice, words, at):
            lattice.clear(0, at + 1)
            lattice.add(0, at + 1, "mark", "against")
            lattice.add(0, at + 1, "excess", "excess")
        elif (at, word) == (1, "there") and "is" in before and _is_before_a_number(lattice, at + 1):
            lattice.add(0, 1, "are_there", "are_there")
        elif word == "mostly" and after & {"in", "outside"}:
            _only(lattice, at, "mostly")
        elif word == "only" and "partly" in after:
            lattice.clear(at, at + 2)
            lattice.add(at, at + 2, "only_partly", "only_partly")
        elif word == "away" and "from" in after and _is_vaguely_far(lattice, at):
            lattice.clear(at, at + 2)
        elif word in ("partly", "partially", "extend", "extends") and "outside" in after:
            lattice.clear(at, at + 2)
            lattice.add(at, at + 2, "partly_outside", "partly_outside")
        elif word in ("leave", "leaves") and "relative" in before and "name" in after:
            _only(lattice, at, "leaves")
        elif word in ("stay", "stays", "contained") and "within" in after and (word, words[at + 1]) not in _LODGING:
            _only(lattice, at, "wholly")
        elif word == "outside" and "unit" in before and "within" in lattice.categories(at - 3):
            _only(lattice, at, "just_outside")
        elif word in ("nearest", "closest") and _is_whose_nearest(lattice, words, at):
            _only(lattice, at, "whose_nearest")
        elif word == "with" and words[at + 1 : at + 3] in (
            ["and", "without"],
            ["versus", "without"],
            ["vs", "without"],
        ):
            lattice.clear(at, at + 3)
            lattice.add(at, at + 3, "both_ways", "both_ways")
        elif word == "else" and previous in ("everywhere", "anywhere"):
            lattice.clear(at - 1, at + 1)
            lattice.add(at - 1, at + 1, "other_places", "other_places")
        elif (
            (word in _MODALS and "relative" in before and words[at + 1 : at + 2] == ["be"])
            or (word == "used" and words[at + 1 : at + 3] in (["to", "be"], ["to", "have"]))
            or (word in ("entire", "whole") and previous in ("a", "an") and "layer" in after)
            or (word == "across" and "from" in after)
            or (word == "just" and "outside" in after and before & {*DATA, "is"})
        ):
            _silence(lattice, at)  # no condition of ours says that


def _only(lattice: Lattice, at: int, category: str, value: str = "") -> None:
    lattice.clear(at, at + 1)
    lattice.add(at, at + 1, category, value or category)


def _silence(lattice: Lattice, at: int) -> None:
    """Leaves the word with no meaning, alone or as the start of a phrase."""
    lattice.edges = [each for each in lattice.edges if each.start != at]
    lattice.skips = [each for each in lattice.skips if each.start != at]


def _remark(lattice: Lattice, at: int, text: str) -> None:
    """Whatever use a reading has for that word, its answer says this."""
    said = note(text)
    lattice.edges = [it._replace(features=it.features + said) if it.start == at else it for it in lattice.edges]
    lattice.skips = [
        it._replace(between=said + it.between, within=it.within and said + it.within) if it.start == at else it
        for it in lattice.skips
    ]


def _makes_an_exception(lattice: Lattice, words: list[str], at: int) -> bool:
    """As in "all the pipes but the clay ones"."""
    nouns = [edge.start for edge in lattice.sure(0.75, "layer") if edge.stop == at]
    is_of_all = any({"all", "every", "each"} & {*words[max(start - 3, 0) : start]} for start in nouns)
    after = {each.category for each in lattice.edges if each.start == at + 1}
    return is_of_all and bool(after & {"article", "value", "name", "pronoun"}) and "mark" not in after - {"pronoun"}


def _parts_two_groups(lattice: Lattice, words: list[str], at: int) -> bool:
    """As in "(A and B) or C" and "A, or B and C"."""
    is_set_off = (
        words[at - 1] == ")" or words[at + 1 : at + 2] == ["("] or (words[at - 1] == "," and words.count(",") == 1)
    )
    return at > 2 and is_set_off and "and" in words[1:] and any(each.stop < at for each in lattice.sure(0.75, "layer"))


def _is_a_change_from_one_time(lattice: Lattice, words: list[str], at: int) -> bool:
    """As in "what is the change from 2022?", which goes on from a figure of another year."""
    is_a_change = lattice.categories(at - 1) & {"change", "difference"} or words[at - 1 : at] in (["up"], ["down"])
    is_alone = not any(edge.start < at for edge in lattice.sure(0.75)) and lattice.end_of_words - at <= 3
    return bool(is_a_change) and is_alone and _is_a_time(lattice, at + 1) and "to" not in words[at:]


def _is_before_a_number(lattice: Lattice, at: int) -> bool:
    return any(
        it.start == at and it.category == "cmp" and "number" in lattice.categories(it.stop) for it in lattice.edges
    )


def _has_a_verb(lattice: Lattice, at: int) -> bool:
    """Whether a noun follows and then its verb, as in "where all wells are dry"."""
    nouns = (edge for edge in lattice.sure(0.75, "layer", "value") if at < edge.start <= at + 4)
    return any(lattice.categories(edge.stop) & {"is", "have"} for edge in nouns)


def _is_a_later_quantifier(lattice: Lattice, words: list[str], at: int) -> bool:
    """As in "shops with only late orders", "that have all their orders paid" and "whose staff are all new"."""
    if words[at] not in ("only", "all", "mostly") or not any(
        it.stop < at for it in lattice.sure(0.75, "layer", "field")
    ):
        return False
    before, after = lattice.categories(at - 1), {each.category for each in lattice.edges if each.start == at + 1}
    if "is" in before:
        return "whose" in words[:at] and bool(after & {"value", "in", "cmp"})
    is_of_rows = "its" in after or words[at + 1 : at + 3] == ["of", "their"] if words[at] == "all" else "value" in after
    return words[at - 1] in ("have", "has", "had", "with") and is_of_rows


def _is_whose_nearest(lattice: Lattice, words: list[str], at: int) -> bool:
    """As in "whose nearest station has a lift"."""
    is_owned = words[at - 1 : at] == ["whose"] or words[max(at - 2, 0) : at] == ["where", "the"]
    nouns = (edge for edge in lattice.sure(0.75, "layer", "value") if at < edge.start < at + 3)
    verbs = (it.stop for it in nouns if lattice.categories(it.stop) & {"is", "have"})
    is_of_a_distance = any(each.category in ("unit", "away") for each in lattice.edges)
    return at > 2 - (words[at - 1] == "whose") and is_owned and any(verbs) and not is_of_a_distance


def _is_measured_to(lattice: Lattice, at: int) -> bool:
    earlier = {each.category for each in lattice.edges if each.stop <= at}
    return bool(earlier & {"how_far", "nearest"}) or any(_is_after_a_limit_of_distance(lattice, it) for it in range(at))


def _is_after_a_limit_of_distance(lattice: Lattice, at: int) -> bool:
    """Whether it is the "of" of "within 500 m of"."""
    return (
        "of" in lattice.categories(at)
        and "unit" in lattice.categories(at - 1)
        and "within" in lattice.categories(at - 3)
    )


def _is_a_time(lattice: Lattice, at: int) -> bool:
    """Whether one starts there, and is no part of a field's name."""
    own = [edge for edge in lattice.edges if edge.start == at]
    is_a_year = at < len(lattice.tokens) and year_in(lattice.tokens[at].text) and len(lattice.tokens[at].text) == 4
    is_a_day = lattice.categories(at) & {"number", "nth"} and lattice.categories(at + 1) & {"month", "clock"}
    is_of_a_field = any(edge.start in (at, at + 1) for edge in lattice.sure(0.65, "field"))
    return bool(is_a_year or is_a_day or _TIMES & {edge.category for edge in own}) and not is_of_a_field


def _ends_a_range(lattice: Lattice, at: int) -> bool:
    return bool(lattice.categories(at - 1) & {*_TIMES, "number", "nth", "clock", "sort", "mark"})


def _is_vaguely_far(lattice: Lattice, at: int) -> bool:
    """Whether "away from" follows its subject, with no distance before it."""
    is_measured = any(it.category in ("how_far", "nearest", "farther", "unit", "number") for it in lattice.edges)
    return not is_measured and bool(lattice.categories(at - 1) & {*DATA, "is", "soft", "ones"})
