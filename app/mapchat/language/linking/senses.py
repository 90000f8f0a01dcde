"""What a word cannot mean beside its neighbours. Each test is declared for the categories that it can rule out."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from mapchat import wordnet
from mapchat.geo.text import name_words
from mapchat.language.chart import Edge
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.lattice import DATA, Lattice, links_of, positions, sureness, words_in
from mapchat.language.linking.schema_words import holds_times, is_listed, is_money, is_unit, words_in_name
from mapchat.language.linking.verbs import is_a_condition
from mapchat.language.words import singulars

_BEFORE_STATES = ("still", "is", "are", "was", "were")
_SPANNING = ("in", "over", "during", "within", "for", "from")


class _Use(NamedTuple):
    """One meaning of some words, with the categories of the words on each side."""

    lattice: Lattice
    edge: Edge
    text: str
    before: set[str]
    after: set[str]

    def word(self, at: int) -> str:
        return " ".join(words_in(self.lattice.tokens[max(at, 0) : at + 1]))

    @property
    def is_before_a_rate(self) -> bool:
        return any(self.word(at) == "per" for at in range(self.edge.stop, len(self.lattice.tokens)))


_Test = Callable[[_Use], object]
_TESTS: dict[str, list[_Test]] = defaultdict(list)


def is_misplaced(lattice: Lattice, edge: Edge) -> bool:
    if edge.category not in _TESTS:
        return False
    text = " ".join(words_in(lattice.tokens[edge.start : edge.stop]))
    use = _Use(lattice, edge, text, lattice.categories(edge.start - 1), lattice.categories(edge.stop))
    return any(test(use) for test in _TESTS[edge.category])


def _rules_out(*categories: str) -> Callable[[_Test], _Test]:
    def declare(test: _Test) -> _Test:
        for category in categories:
            _TESTS[category].append(test)
        return test

    return declare


@_rules_out("verb", "gap")
def _is_a_condition(it: _Use) -> object:
    return is_a_condition(it.lattice, it.edge)


@_rules_out("there")
def _only_says_that_something_exists(it: _Use) -> object:
    """As in "are there"."""
    return it.text == "there" and (it.before | it.after) & {"is", "have"}


@_rules_out("with")
def _asks_when_or_where(it: _Use) -> object:
    is_asking = it.after & {"is", "do", "filler", "in"} or it.edge.stop == it.lattice.end_of_words
    return is_asking and (it.text == "when" or (it.text, it.edge.start) == ("where", 0))


@_rules_out("relative")
def _points_at_a_feature(it: _Use) -> object:
    """As in "of that school" and "which is that?"."""
    return it.text == "that" and (
        it.edge.stop + bool(it.after & {"in", "at", "from"}) >= it.lattice.end_of_words
        or ("is" in it.before and it.after.isdisjoint(("is", "verb")))
        or (it.before & {"of", "in", "at", "to", "from", "for", "with", "do", "is"} and it.after & {"layer", "value"})
    )


@_rules_out("pronoun", "earlier")
def _is_of_the_list_before(it: _Use) -> object:
    """The list that one goes back to is not the last one."""
    return any(each.category == "list_before" and each.start <= it.edge.start < each.stop for each in it.lattice.edges)


@_rules_out("superlative")
def _counts_for_a_rate(it: _Use) -> object:
    """As "most" does in "most unsafe trees per head"."""
    is_unlisted = it.text.startswith("most ") and it.text[5:] not in lexicon().adjectives
    is_counted = any(each.start == it.edge.stop for each in it.lattice.sure(0.8, "layer", "field"))
    return is_unlisted and is_counted and it.is_before_a_rate and "by" not in it.lattice.categories(it.edge.stop + 1)


@_rules_out("count", "stat")
def _is_a_fields_name(it: _Use) -> object:
    """A word of it has a capital in mid-sentence, and is a field's name letter for letter: Count, TOTAL."""
    tokens = it.lattice.tokens
    written = {each.text for each in tokens[max(it.edge.start, 1) : it.edge.stop] if not each.text.islower()}
    fields = (link.field for each in it.lattice.sure(0, "field") for link in links_of(each))
    return written and any(each.text.islower() for each in tokens) and not written.isdisjoint(fields)


@_rules_out("stat")
def _is_i_mean(it: _Use) -> object:
    return it.text == "mean" and it.word(it.edge.start - 1) == "i"


@_rules_out("sort")
def _is_no_order(it: _Use) -> object:
    """As in "of some sort", or "ordered" beside a table of orders."""
    is_a_kind = it.text == "sort" and it.before & {"any", "which", "pronoun"} and it.word(it.edge.start - 1) != "and"
    return is_a_kind or "done" in it.lattice.categories(it.edge.start)


@_rules_out("change")
def _is_no_change(it: _Use) -> object:
    """It is a field's name, or something falls in a place or a period."""
    if it.text not in ("fall", "fell") or it.after.isdisjoint(("in", "outside", "between")):
        return any(each[:2] == it.edge[:2] for each in it.lattice.sure(0.95, "field"))
    if "between" in it.after:
        return "count" in it.lattice.opening and "layer" in it.before
    return it.lattice.categories(it.edge.stop + 1).isdisjoint(("number", "field"))


@_rules_out("cmp")
def _sets_no_limit(it: _Use) -> object:
    """As in "the top 3" and "bump it up to 140"."""
    if it.text == "top":
        return it.edge.start == 0 or it.before & {"article", "mark"}
    orders = (each for each in it.lattice.edges if each.value == "instead" and each.stop == each.start + 1)
    return it.text == "up to" and any(
        each.stop <= it.edge.start and wordnet.base(it.word(each.start), "v") for each in orders
    )


@_rules_out("mark")
def _is_no_mark(it: _Use) -> object:
    """ "For each town" is a grouping, and an order such as "keep" comes before what it is about."""
    if it.edge.value == "each":
        return it.after & {"field", "layer", "period"}
    is_an_order = it.edge.value in ("instead", "only") and wordnet.base(it.text, "v") == it.text
    is_asked_how = it.word(0) == "how" and "do" in it.lattice.categories(1) and it.text == "change"
    return is_asked_how or (is_an_order and any(each.stop == it.edge.start for each in it.lattice.sure(0)))


@_rules_out("selected")
def _is_picked_up(it: _Use) -> object:
    return it.text in ("picked", "chosen") and it.word(it.edge.stop) in ("up", "by")


@_rules_out("command")
def _is_a_question(it: _Use) -> object:
    """As in "where can I go to swim?"."""
    return it.edge.value == "zoom" and "wh" in it.lattice.opening


@_rules_out(*DATA)
def _is_inside_a_phrase(it: _Use) -> object:
    """As in "most common" and "the area that I have on screen"."""
    phrases = (
        each
        for each in it.lattice.edges
        if each.category == "common" or (each.value == "view" and each.stop > it.edge.stop + 1)
    )
    return sureness(it.edge) <= 0.9 and any(each.start < it.edge.start < each.stop for each in phrases)


@_rules_out("layer")
def _hides_a_value(it: _Use) -> object:
    """A "nursing home" is any of the care homes, unless only some of them are of the type Nursing."""
    edge, layer = it.edge, links_of(it.edge)[0].layer
    if edge.stop - edge.start == 1 or sureness(edge) >= 0.9:
        return False
    values = (each for each in it.lattice.sure(0.95, "value") if each.start == edge.start and each.stop < edge.stop)
    nouns = {
        each.start
        for each in it.lattice.sure(0.8, "layer")
        if each.stop == edge.stop and links_of(each)[0].layer is layer
    }
    return any(each.stop in nouns and links_of(each)[0].layer is layer for each in values)


@_rules_out("field")
def _is_no_field(it: _Use) -> object:
    """As in "income rows", which are the table's, "no permit", which is not PERMIT_NO, and "theft rate per head"."""
    links = links_of(it.edge)
    if it.after & {"thing", "layer_word"}:
        return all(link.field == link.namesake for link in links)
    is_a_number = it.text.startswith("no ") and all(is_listed(name_words(link.field)[-1], "id_words") for link in links)
    return links[0].score < 0.95 and (is_a_number or (it.text.endswith("rate") and it.is_before_a_rate))


@_rules_out("field")
def _counts_rows_and_not_money(it: _Use) -> object:
    """ "How many grants" and "per grant" are of the rows of a layer that has a field GRANT_GBP."""
    link = links_of(it.edge)[0]
    is_a_noun = any(
        each[:2] == it.edge[:2] and links_of(each)[0].layer is link.layer for each in it.lattice.sure(0.75, "layer")
    )
    if not (is_a_noun and is_money(link.column)):
        return False
    counts = (each.stop for each in it.lattice.edges if each.category in ("count", "most"))
    is_counted = any(0 <= it.edge.start - stop <= 1 for stop in counts) or it.after & {"per", "capita"}
    return "per" in it.before or "count" in it.after or (link.is_plural and is_counted)


@_rules_out("divided")
def _is_over_a_limit(it: _Use) -> object:
    """ "Schools over capacity" divides nothing."""
    return it.text == "over" and not any(each.stop == it.edge.start for each in it.lattice.sure(0.7, "field"))


@_rules_out("stat")
def _is_the_median(it: _Use) -> object:
    return it.text == "typical" and any(each.value == "median" for each in it.lattice.edges)


@_rules_out("value")
def _says_when(it: _Use) -> object:
    """ "Closed in 2020" is about a date, and not the status Closed."""
    if not (it.text.endswith("ed") and it.after & {"in", "between", "cmp", "at", "during"}):
        return False
    fields = (each for each in it.lattice.sure(0.8, "field") if each[:2] == it.edge[:2])
    is_dated = any(holds_times(links_of(each)[0].column) for each in fields)
    return is_dated and it.lattice.categories(it.edge.stop + 1) & {"number", "month", "date"}


@_rules_out("field")
def _is_a_period(it: _Use) -> object:
    """ "By month" is by the month of a date, even one that is called MONTH."""
    is_period = it.before & {"by", "each"} and it.text in ("year", "quarter", "month")
    return is_period and all(link.column.dates is not None for link in links_of(it.edge))


@_rules_out("is")
def _is_a_requirement(it: _Use) -> object:
    """ "Has to be" only joins a field to its limit."""
    return it.text.endswith("to be") and not any(each.stop == it.edge.start for each in it.lattice.sure(0.7, "field"))


@_rules_out("not", "mark")
def _has_a_subject(it: _Use) -> object:
    """ "Which of these drop more than 40 m?" gives no order to drop any."""
    is_an_order = it.edge.value in ("not", "drop") and wordnet.base(it.text, "v") == it.text
    return is_an_order and "wh" in it.lattice.opening and it.before & {"pronoun", "ones", "layer", "which"}


@_rules_out("value")
def _is_a_passive(it: _Use) -> object:
    """ "Fronted by" is a verb, and not the value Front."""
    return sureness(it.edge) < 1 and it.text.endswith("ed") and it.word(it.edge.stop) == "by"


@_rules_out("field")
def _gives_way_to_a_surer_link(it: _Use) -> object:
    """A loose match does, if one of its words is another field's name, or it is a value after "by"."""
    links, words = links_of(it.edge), singulars(tuple(it.text.split()))
    inner = [each for each in it.lattice.sure(0.97, "field", "value") if positions([each]) <= positions([it.edge])]
    if links[0].score < 0.75 and len(words) > 1:
        named = {links_of(each)[0].column for each in inner if each.category == "field"}
        return named and named.isdisjoint(link.column for link in links[:1])
    is_a_value = any(each.category == "value" and each[:2] == it.edge[:2] for each in inner)
    return (
        is_a_value and "by" in it.before and links[0].score < 0.85 and words_in_name(links[0].field).isdisjoint(words)
    )


@_rules_out("field")
def _counts_features(it: _Use) -> object:
    """ "A count of jobs" is no field of quantities, nor are "job counts" one of weights."""
    nouns = {each.start for each in it.lattice.sure(0.84, "layer")}
    is_weighed = all(any(map(is_unit, name_words(link.field)[1:])) for link in links_of(it.edge))
    if it.text in ("count", "counts") and is_weighed:
        return True
    return it.lattice.tokens[it.edge.start].text == "count" and "of" in it.after and it.edge.stop + 1 in nouns


@_rules_out("count")
def _is_each_ones_figure(it: _Use) -> object:
    """ "Depots and their headcount" asks for a field."""
    return "its" in it.before and any(each[:2] == it.edge[:2] for each in it.lattice.sure(0.84, "field"))


@_rules_out("each", "mark")
def _takes_them_together(it: _Use) -> object:
    """ "Every shop combined" has no groups."""
    is_together = it.word(it.edge.stop + 1) in ("combined", "together")
    return is_together and it.text.endswith("every") and it.edge.value == "each"


@_rules_out("field")
def _counts_occasions(it: _Use) -> object:
    """ "Ten times" is no duration."""
    return it.text == "times" and "number" in it.before and sureness(it.edge) < 0.9


@_rules_out("layer")
def _is_a_longer_fields_name(it: _Use) -> object:
    """ "Licensed dogs" is DOGS_LICENSED, and not the rows of dog_licences."""
    is_a_field = any(
        each[:2] == it.edge[:2] and links_of(each)[0].column.holds_figures for each in it.lattice.sure(0.97, "field")
    )
    return " " in it.text and sureness(it.edge) < 0.85 and is_a_field


@_rules_out("ordinal", "recent")
def _is_of_the_calendar(it: _Use) -> object:
    """ "Last March" and "on the 1st" rank nothing, and "the last month" runs up to today."""
    is_before_a_time, has_article = it.after & {"month", "days", "period", "lapse"}, it.word(it.edge.start - 1) == "the"
    if it.edge.category == "recent":
        is_adjacent = it.text == "previous" and is_before_a_time
        return has_article and (
            is_adjacent or (it.text == "last" and it.word(it.edge.start - 2) in _SPANNING and is_before_a_time)
        )
    is_a_day = (
        it.text[0].isdigit()
        and has_article
        and it.word(it.edge.start - 2) == "on"
        and "each" in it.lattice.categories(it.edge.stop + 1)
    )
    return is_a_day or (it.text == "last" and is_before_a_time and not has_article)


@_rules_out("period")
def _is_one_before_or_after(it: _Use) -> object:
    """As in "the day after 4 March"."""
    return it.word(it.edge.start - 1) == "the" and it.text == "day" and it.word(it.edge.stop) in ("before", "after")


@_rules_out("relation")
def _is_a_part_of_a_place(it: _Use) -> object:
    """ "In the north of X" is not north of it."""
    return str(it.edge.value).endswith("_of") and (it.word(it.edge.start - 2), it.word(it.edge.start - 1)) == (
        "in",
        "the",
    )


@_rules_out("and_not")
def _sets_the_other_end(it: _Use) -> object:
    """ "But not over 900" is a limit, and corrects nothing."""
    return "and" in it.before and any(
        each.start == it.edge.stop and each.category == "cmp" for each in it.lattice.edges
    )


@_rules_out("cmp")
def _is_a_correction(it: _Use) -> object:
    """As in "under, not over"."""
    return it.text.startswith("not ") and it.after.isdisjoint(("number",))


@_rules_out("field")
def _is_a_state(it: _Use) -> object:
    """ "Open tickets" and "still open" are not about when they were opened."""
    is_dated = all(holds_times(link.column) for link in links_of(it.edge))
    return it.text == "open" and is_dated and ("layer" in it.after or it.word(it.edge.start - 1) in _BEFORE_STATES)


@_rules_out("not")
def _does_not_matter(it: _Use) -> object:
    """As in "I do not care whether"."""
    return it.text == "not" and it.word(it.edge.stop) in ("care", "matter", "mind")


@_rules_out("mark")
def _is_a_change_to_rank_by(it: _Use) -> object:
    """As in "the biggest decrease"."""
    return "superlative" in it.before and "change" in it.lattice.categories(it.edge.start, it.edge.stop)


@_rules_out("past")
def _is_the_one_before_that(it: _Use) -> object:
    """ "The previous year" is counted from the one that was asked about."""
    return it.text == "the previous" and it.after & {"period", "lapse"}


@_rules_out("text")
def _opens_a_remark(it: _Use) -> object:
    """As in ", including blanks"."""
    return it.text == "including" and "comma" in it.before
