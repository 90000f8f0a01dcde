"""Adds the meanings that some words have only where they stand."""

from itertools import product

from mapchat import wordnet
from mapchat.geo.text import name_words, singular
from mapchat.language.lexicon import EVENT, Adjective, lexicon
from mapchat.language.linking.amount_words import add_amounts
from mapchat.language.linking.lattice import DATA, Lattice, links_of, positions
from mapchat.language.linking.qualifiers import add_qualifiers
from mapchat.language.linking.senses import is_misplaced
from mapchat.language.scoring import features, note


def add_by_position(lattice: Lattice) -> None:
    """What some words are only where they stand."""
    words, end = [" ".join(token.words) or token.text for token in lattice.tokens], lattice.end_of_words
    sure = positions(lattice.sure(0.89, *DATA, "number", "selected"))
    if words[:1] == ["no"] and "".join(words[1:2]) in (",", ".", "-"):
        lattice.edges = [each for each in lattice.edges if each.start or "article" not in lattice.categories(2)]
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
    if words[end - 1 : end] == ["without"] and words[0] == "and":
        lattice.add(end - 1, end, "mark", "rest")
    if words[end - 3 : end] == [",", "that", "is"]:
        lattice.clear(end - 2, end)
        lattice.add(end - 2, end, "mark", "instead")
    add_amounts(lattice, words)
    add_qualifiers(lattice, words)
    _join_particle(lattice, words)
    _add_parts_of_the_view(lattice, words)
    _add_longest_ago(lattice, words)
    _add_sides(lattice, words)
    _add_assignment(lattice)
    _add_number_said(lattice)
    counted = {edge.start for edge in lattice.sure(0.84, "layer")}
    for edge in [each for each in lattice.edges if each.category == "most" and each.stop not in counted]:
        lattice.add(edge.start, edge.stop, "utmost", edge.value)  # of whatever is being measured
    for edge in [each for each in lattice.edges if each.category == "mark" and is_misplaced(lattice, each)]:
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
    if words[:1] == ["whose"]:
        lattice.add(0, 1, "who", "who")
    if words[:2] == ["and", "also"]:
        lattice.edges = [each for each in lattice.edges if each[:2] != (0, 2)]
        lattice.skips = [each for each in lattice.skips if each[:2] != (0, 2)]
    if words[:1] == ["including"]:
        lattice.clear(0, 1)
        lattice.add(0, 1, "mark", "also")
        lattice.add(0, 1, "widens", "widens")
    for at in (1, 2) if words[:1] in (["also"], ["plus"], ["add"], ["include"]) else ():  # "also those in Ash"
        if words[at : at + 1] == ["those"] and "among" not in lattice.categories(at - 1) and words[at - 1] != "of":
            lattice.clear(1, at + 1)
            lattice.add(1, at + 1, "ones", "ones")
            lattice.add(0, 1, "widens", "widens")
    if words[:1] == ["or"]:
        lattice.edges = [each for each in lattice.edges if each.start or each.category not in ("or_more", "or_older")]
        lattice.add(0, 1, "either", "either")
    if lattice.categories(end - 1) & {"at", "to", "from", "of"}:
        lattice.add(end - 1, end, "stranded", "stranded")
    if (
        words[end - 1 : end] in (["in"], ["at"])
        and "verb" in lattice.categories(end - 2)
        and "which" in lattice.opening
        and end - 2 not in positions(lattice.sure(0.8, "field", "value"))
    ):
        lattice.add(end - 2, end, "stranded", "stranded", features("rule.verb"))  # "which town was it built in?"
    for edge in [each for each in lattice.edges if each.category in ("its", "it")]:
        nouns = [
            each
            for each in lattice.sure(0.8, "layer", *["value"] * (edge.category == "its"))
            if each.stop <= edge.start
        ]
        is_one = words[edge.start] not in ("their", "they", "them")
        is_subject = lattice.categories(edge.start - 1) & {"do", "is", "have"}  # of a question about something else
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
        for edge in (each for each in degrees if words[each.stop : each.stop + 1] != ["ones"]):
            most = "desc" if edge.value == ">" else "asc"
            meaning = ("most", most) if edge.category == "more" else ("superlative", edge.value)
            lattice.add(*edge[:2], *meaning, features("rule.rare"))
    for at, word in enumerate(words):
        for edge in lattice.sure(0.75, "field") if word == "off" else ():
            if edge.start == at + 1 and name_words(links_of(edge)[0].field)[0] == "on":  # off the grid, of ON_GRID
                lattice.clear(at, at + 1)
                lattice.add(at, at + 1, "not", "not")
        if word == "every" and words[at + 2 : at + 3] in (["combined"], ["together"]):
            lattice.add(at, at + 1, "mark", "any")
        if word == "too" and "adjective" in lattice.categories(at + 1):  # "that is too wide, 100 m"
            lattice.add(at - 2 * (words[max(at - 2, 0) : at - 1] == ["that"]), at + 2, "mark", "instead")
        is_particle = word in ("out", "back") and lattice.categories(at - 1) & {"verb", "soft"}  # "handed out"
        if (
            is_particle
            or (word == "typical" and "median" in words)
            or (word == "over" and lattice.categories(at + 1) & {"in", "at"})
        ):
            lattice.add(at, at + 1, "filler", "filler")
        if (
            word == "last"
            and any(it.category == "do" and it.stop < at for it in lattice.edges)
            and not lattice.categories(at - 1) & {"article", "its", "in"}
        ):
            lattice.add(at, at + 1, "gap", word)  # "how many days did it last?"
        if words[0] in ("put", "set") and (word in ("against", "beside") or words[at : at + 2] == ["next", "to"]):
            lattice.clear(at, stop := at + 1 + (word == "next"))
            lattice.add(at, stop, "versus", "versus")
            lattice.add(0, 1, "filler", "filler")
        if (
            word == "and"
            and lattice.categories(at + 1) & {"in", "for", "at"}
            and words[at + 1] in words[max(at - 4, 0) : at]
        ):
            lattice.add(at, at + 1, "apart", "apart")  # "for men and for women"
        if word == "how" and "do" in lattice.categories(at + 1) and _says_how_figures_stand(lattice, at):
            lattice.add(at, at + 2, "filler", "filler")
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


def _says_how_figures_stand(lattice: Lattice, at: int) -> bool:
    """As in "how do they compare?" and "how does it break down?"."""
    later = (edge for edge in lattice.edges if edge.start > at + 1)
    return any(
        it.category == "versus"
        or it.value in ("compare", "breakdown", "sum")
        or (it.category == "by" and it.stop - it.start > 1)
        for it in later
    )


def _add_number_said(lattice: Lattice) -> None:
    """In "My truck weighs 18 tons. Which bridges have a limit below that?", "that" is 18 tons."""
    numbers = [edge for edge in lattice.edges if edge.category == "number"]
    stops = [edge.start for edge in lattice.edges if edge.category == "stop"]
    at = lattice.end_of_words - 1
    if len(numbers) == 1 and stops and numbers[0].start < stops[0] < at and lattice.tokens[at].words == ("that",):
        units = {edge.category: edge.value for edge in lattice.edges if edge.start == numbers[0].stop}
        if any(edge.stop == at and edge.category in ("cmp", "than") for edge in lattice.edges):
            lattice.clear(at, at + 1)
            lattice.add(at, at + 1, "said", (numbers[0].value, units.get("unit", ""), units.get("plain_unit")))
            said = note(f"“That” was taken to be {lattice.tokens[numbers[0].start].text}.")
            lattice.add(0, stops[0] + 1, "purpose", "purpose", said)


def _offers_a_choice(lattice: Lattice) -> bool:
    limits = (edge for edge in lattice.edges if edge.category in ("or_more", "or_older"))
    is_limit = any(lattice.categories(edge.start - 1).isdisjoint(("value", "layer")) for edge in limits)
    asks = lattice.opening & {"is", "do"} or any(edge.category in ("wh", "relative") for edge in lattice.edges)
    return bool(asks) and not is_limit


def _join_particle(lattice: Lattice, words: list[str]) -> None:
    """A verb whose last words come after its object: "turn the roads off", "leave the closed ones out of it"."""
    end = lattice.end_of_words
    if words[end - 2 : end - 1] == ["of"] and "pronoun" in lattice.categories(end - 1):
        end -= 2
    for verb, start in product(range(end - 2), range(max(end - 2, 2), end)):
        tags = lexicon().tags(words[verb], *words[start:end]) if verb + 1 < start else {}
        meanings = [("command", tags["command"])] if tags.get("command") in ("hide", "show") and verb < 3 else []
        meanings += [("not", "not"), ("mark", "drop")] if "not" in tags or tags.get("mark") == "drop" else []
        meanings += [("mark", "restore")] * (
            words[verb] in ("put", "add") and words[start] == "back" and verb + 1 < start
        )
        if meanings:
            lattice.clear(start, lattice.end_of_words)
            lattice.clear(verb, verb + 1)
            lattice.add(start, lattice.end_of_words, "filler", "filler")
            for meaning in meanings:
                lattice.add(verb, verb + 1, *meaning)
            return


def _add_parts_of_the_view(lattice: Lattice, words: list[str]) -> None:
    """ "This side of the valley" is the view, whatever the map is of."""
    for edge in [each for each in lattice.edges if each.value == "view" and words[each.start] == "this"]:
        if words[edge.stop : edge.stop + 2] == ["of", "the"] and edge.stop + 2 < len(words):
            named = positions(lattice.sure(0.95, "layer", "name"))
            if edge.stop + 2 not in named:
                lattice.add(edge.start, edge.stop + 3, "mark", "view")


def _add_longest_ago(lattice: Lattice, words: list[str]) -> None:
    """What has "been here longest", or "gone longest since" some date, has the earliest date."""
    for at in (at for at, word in enumerate(words) if word == "longest"):
        after = "".join(words[at + 1 : at + 2])
        is_since = after in ("since", "without") and any(edge.start > at for edge in lattice.sure(0.7, "field"))
        if (is_ago := is_since or after == "ago") or "been" in words[:at]:
            start = next((each for each in (at - 1, at - 2) if words[each : each + 1] == ["gone"]), at)
            lattice.clear(at, at + 1 + is_ago)
            lattice.add(start, at + 1 + is_ago, "superlative", Adjective(EVENT, more=False))


def _add_sides(lattice: Lattice, words: list[str]) -> None:
    """In "Is A dearer than B? Compare the mean fee", the second sentence says what the first one compares."""
    end = next((each.start for each in lattice.edges if each.category == "stop"), len(words))
    than = words.index("than") if "than" in words[:end] else 0
    degrees = [it for it in lattice.edges if it.category in ("comparative", "more") and 1 < it.start < than]
    if not (
        lattice.opening & {"is", "do"} and degrees and any(it.start > end for it in lattice.sure(0.7, "field", "layer"))
    ):
        return
    start = degrees[0].start
    start -= "article" in lattice.categories(start - 1)
    start -= bool(lattice.categories(start - 1) & {"verb", "have", "soft", "costs"})
    if not any(
        start <= each.start <= than + (each.category == "number")
        for each in lattice.sure(0.84, "value", "name", "number")
    ):
        lattice.clear(start, than + 1)
        lattice.add(start, than + 1, "versus", "versus")
        lattice.add(end, end + 1, "comma", ",")
        for edge in [each for each in lattice.edges if each.start == end + 1 and each.category in ("use", "compare")]:
            lattice.add(*edge[:2], "filler", "filler")


def _add_assignment(lattice: Lattice) -> None:
    """ "If each call goes to its nearest station, how many does each station get?" counts calls by nearest station."""
    nearest = next((it for it in lattice.edges if it.value == "own" and "to" in lattice.categories(it.start - 1)), None)
    each = [edge.start for edge in lattice.edges if edge.category == "each" and edge.stop == edge.start + 1]
    if not (nearest and len(each) == 2 and each[0] < 2 and each[1] >= lattice.end_of_words - 3):
        return
    if any(it.category == "count" and nearest.start < it.start < each[1] for it in lattice.edges):
        for start, stop in ((0, each[0] + 1), (each[1], lattice.end_of_words)):
            lattice.clear(start, stop)
            lattice.add(start, stop, *(("filler", "filler") if start else ("every", "all")))
