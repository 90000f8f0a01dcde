"""Superlatives, top N, and sorting."""

from dataclasses import replace

from mapchat.language import meaning as m
from mapchat.language.binding.sets import DURATIONS, is_reversed
from mapchat.language.binding.values import narrowed_to
from mapchat.language.grammar.formulas import change_between
from mapchat.language.grammar.rules import rule, simple
from mapchat.language.lexicon import EVENT, Adjective
from mapchat.language.linking.schema_words import (
    extreme_in,
    holds_times,
    is_listed,
    is_money,
    unit_called,
    words_in_name,
)
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.search import charge, expect, given, pick, require


def _vague(it: Adjective, *, sorts: bool = False) -> m.Rank:
    return m.Rank(m.Quality(it), it.more, sorts=sorts, is_vague=True, quality="".join(it.nouns[:1]))


simple("Rank <- superlative", _vague)
simple(
    "Rank <- superlative -figure_word",
    lambda it: m.Rank(None, it.more, is_vague=True) if it.nouns[:1] in (("height",), ("size",)) else None,
    "rule.loose",
)
simple("Rank <- -peak", lambda: m.Rank(None, descending=True, is_vague=True), "rule.loose")
simple("Rank <- utmost|top", lambda way: m.Rank(None, way == "desc", is_vague=True), "rule.loose")
simple(
    "Rank <- most Amount",
    lambda way, amount: m.Rank(
        replace(amount, is_counted=True) if isinstance(amount, m.Field) else amount, way == "desc"
    ),
)
simple(
    "Rank <- -relation? more Amount -any_other -layer|ones?", lambda operator, amount: m.Rank(amount, operator == ">")
)
simple("Rank <- compass", lambda side: m.Rank(m.Shape(side), side in ("north", "east")))
simple("Rank <- nearest", lambda way: m.Rank(m.Distance(), way == "desc", is_own=way == "own"))
simple("Rank <- nearest -to|from -there", lambda way: m.Rank(m.Distance(), way == "desc"), "link.joined")
simple(
    "Rank <- nearest -to|from -ones",  # of what was last measured to
    lambda scene, way: m.Rank(m.Distance(scene.things_of(pick(scene.measured_to[:1]))), way == "desc"),
    "link.joined",
)
simple("Rank <- -with|have Rank", lambda rank: None if rank.sorts or rank.is_own else rank)
simple("Rank <- -verb Rank", lambda rank: None if rank.sorts or rank.is_own else rank, "rule.loose")
simple(
    "Rank <- Rank -by|in|for|at Amount",
    lambda rank, key: m.measured_by(rank, key) if rank.is_vague else None,
)

simple(
    "Rank <- -have? -is? done most -times",
    lambda links, way: m.Rank(m.Figure(m.COUNT, None, m.Things(links[0].layer)), way == "desc"),
)
simple("Order <- direction", lambda way: m.Rank(None, way == "desc", sorts=True, is_vague=True))
simple("Order <- sort", lambda way: m.Rank(None, None, sorts=True, is_vague=True, is_ranking=way == "desc"))
simple(
    "Order <- direction? -alphabetical", lambda way: m.Rank(m.Shape("label"), way == "desc", sorts=True, is_vague=True)
)
simple(
    "Order <- direction? -chronological", lambda way: m.Rank(m.TIME, way and way == "desc", sorts=True, is_vague=True)
)
simple(
    "Rank <- -soft|is? done common",
    lambda links, way: m.Rank(m.Figure(m.COUNT, None, m.Things(links[0].layer)), way == "desc"),
    "link.joined",
)
simple("Rank <- common done", lambda way, links: m.Rank(m.amount_of(m.Things(links[0].layer)), way == "desc"))
simple(
    "Rank <- -verb|soft ordinal",
    lambda at: m.Rank(m.Quality(Adjective(EVENT, more=True)), at == "-1", is_vague=True) if at in ("1", "-1") else None,
    "rule.verb",
)
simple("Order <- adjective -first", lambda it: _vague(it, sorts=True))
simple(
    "Order <- -from? adjective -to adjective",
    lambda a, b: _vague(a, sorts=True) if b == a._replace(more=not a.more) else None,
)
simple(
    "Order <- -then -by? Measure direction?",
    lambda key, way: m.Rank(None, None, sorts=True, is_vague=True, then=((key, way == "desc"),)),
    "link.joined",
)
simple("By <- -by Amount|Measure")
simple("By <- Amount -wise")


@rule("Order <- Rank -first")
@rule("Order <- -starting Rank")
def biggest_first(rank: m.Rank) -> m.Rank | None:
    return None if rank.count else replace(rank, sorts=True)


@rule("Rank <- superlative Amount|Measure")
def highest_population(adjective: Adjective, amount: m.Measure) -> m.Rank:
    require(not (m.is_count(amount) or adjective.word))  # "the largest city" counts no cities
    if isinstance(amount, m.Figure) and amount.stat == m.SUM and amount.things and _is_of_one_row(amount.things.amount):
        amount = replace(amount, stat=m.Stat("max" if adjective.more else "min"))  # "has the largest order"
    if isinstance(amount, m.Field):
        own = tuple(link for link in amount.links if extreme_in(link.field) == adjective)
        charge("link.doubt", own and amount.links[0].score - min(own[0].score + 0.2, 1))  # its name has the superlative
        amount = replace(amount, links=own) if own else amount
        if adjective.nouns[:1] == ("rating",):  # the best reviewed is not the most reviewed
            amount = m.Field(
                narrowed_to(amount.links, lambda link: not words_in_name(link.field) & {"number", "count"})
            )
        require(own or any(link.column.holds_figures for link in amount.links))
        require(amount.links[0].column.dates is None or adjective.nouns[0] in ("time", "length", "height", "size"))
    if adjective.nouns == ("speed",) and isinstance(amount, m.Field):
        amount = m.Field(narrowed_to(amount.links, lambda link: _is_of_speed(link.field)))
    return replace(_vague(adjective), measure=amount, is_vague=False)


def _is_of_one_row(amount: Link | None) -> bool:
    is_next = amount and amount.before[-1:] and amount.before[-1].endswith("est")
    return bool(amount and is_next and not amount.is_an_amount)


def _is_of_speed(field: str) -> bool:
    units = {getattr(unit_called(word), "measures", "") for word in words_in_name(field)}
    return "speed" in units or not words_in_name(field).isdisjoint(("speed", *DURATIONS))


@rule("Figure <- superlative|top Measure", "rule.rare")
def newest_year(way: Adjective | str, field: m.Field) -> m.Figure:
    """The figure itself, and not the feature that has it."""
    rank = highest_population(way, field) if isinstance(way, Adjective) else m.Rank(field, way == "desc")
    column = m.links_in(rank)[0].column
    is_highest = rank.descending != is_reversed(rank, words_in_name(column.name), holds_times(column))
    return m.Figure(m.Stat("max" if is_highest else "min"), rank.measure)


@rule("Rank <- Amount -soft|is superlative -share -of -pronoun? Amount", "link.joined")
def largest_share_of(part: m.Measure, adjective: Adjective, whole: m.Measure) -> m.Rank:
    return m.Rank(m.Formula("percent", part, whole), adjective.more)


@rule("Rank <- -with Set -is superlative Stat", "link.joined")
def oldest_on_average(things: m.Things, adjective: Adjective, stat: m.Stat) -> m.Rank | None:
    is_middle = stat.function in ("mean", "median")
    return m.Rank(m.Figure(stat, m.Quality(adjective), things), adjective.more) if is_middle else None


@rule("Rank <- Measure|Figure|Of -is? superlative", "rule.loose")
def opened_most_recently(field: m.Field | m.Figure | m.Of | m.Formula, adjective: Adjective) -> m.Rank:
    return highest_population(adjective, field)


@rule("Rank <- Measure superlative")
def grew_fastest(change: m.Change, adjective: Adjective) -> m.Rank | None:
    return m.Rank(replace(change, in_percent=True), adjective.more) if adjective.nouns == ("speed",) else None


simple("By <- -per field", lambda links: m.Field(links) if m.is_numeric(m.Field(links)) else None, "rule.loose")


@rule("Rank <- Measure ordinal")
def opened_first(measure: m.Field, ordinal: str) -> m.Rank | None:
    return m.Rank(measure, ordinal == "-1") if holds_times(measure.links[0].column) and ordinal in ("1", "-1") else None


simple("Rank <- ordinal -to Measure", lambda at, field: opened_first(expect(field, m.Field), at))


@rule("Rank <- Measure most -people|times?")
def grew_the_most(measure: m.Change | m.Field, direction: str) -> m.Rank | None:
    charge("rule.loose", isinstance(measure, m.Field))
    return m.Rank(measure, direction == "desc") if m.is_numeric(measure) else None


@rule("Rank <- change|loses most Amount", "link.joined")
def lost_the_most(sense: str, direction: str, amount: m.Measure) -> m.Rank:
    return m.Rank(m.Change(amount, is_fall=sense != "up"), direction == "desc")


simple(
    "Rank <- Rank Limit",
    lambda rank, limit: replace(rank, measure=given(change_between(expect(rank.measure, m.Change), limit))),
    "link.joined",
)


@rule("Rank <- Rank mark", "link.joined")
def grew_the_most_in_percent(rank: m.Rank, mark: str) -> m.Rank | None:
    return (
        replace(rank, measure=replace(expect(rank.measure, m.Change), in_percent=True)) if mark == "percent" else None
    )


@rule("Rank <- stat Amount", "rule.loose")
def maximum_points(function: str, amount: m.Measure) -> m.Rank | None:
    return m.Rank(amount, function == "max") if function in ("min", "max") and not m.is_count(amount) else None


@rule("Rank <- Rel most Set")
def borders_the_most(link: m.Relation, direction: str, things: m.Things) -> m.Rank:
    require(not (things.is_single or things.reach))
    charge("rule.rare", things.is_described)
    return m.Rank(m.Figure(m.COUNT, None, replace(things, reach=link)), direction == "desc")


@rule("Rank <- nearest -to|from Set")
def nearest_to(direction: str, things: m.Things) -> m.Rank | None:
    return None if direction == "own" else m.Rank(m.Distance(things), direction == "desc")


simple("Rank <- -reaches Set nearest", lambda things, direction: nearest_to(direction, things))


@rule("Rank <- nearest Set", "rule.loose")
def nearest_that(direction: str, things: m.Things) -> m.Rank | None:
    return nearest_to(direction, things) if things.name or things.is_referent or things.layer is None else None


@rule("Rank <- Number Rank")
def three_biggest(count: m.Number, rank: m.Rank) -> m.Rank:
    require(count.is_whole and count.amount and not (count.could_be_a_year or rank.count or rank.skip or rank.sorts))
    return replace(rank, count=int(count.amount))


simple("Rank <- Number common", lambda count, way: three_biggest(count, m.Rank(m.Figure(m.COUNT), way == "desc")))
simple(
    "Rank <- Rank Number",
    lambda rank, count: three_biggest(count, rank) if rank.is_vague or rank.measure == m.Distance() else None,
)


@rule("Rank <- top Number Amount|Rank")
def top_three_by(direction: str, count: m.Number, key: m.Measure | m.Rank) -> m.Rank:
    require(not m.is_count(key))
    return three_biggest(count, key if isinstance(key, m.Rank) else m.Rank(key, direction == "desc"))


@rule("Rank <- ordinal|next Rank")
def second_biggest(ordinal: str, rank: m.Rank) -> m.Rank | None:
    place = 2 if ordinal == "next" else int(ordinal)
    return replace(rank, skip=place - 1, count=1) if place > 1 and not (rank.count or rank.skip or rank.sorts) else None


@rule("Order <- -from? Rank -to superlative|most", "link.joined")
def oldest_to_newest(first: m.Rank, last: Adjective | str) -> m.Rank | None:
    is_most = last.more if isinstance(last, Adjective) else last == "desc"
    return replace(first, sorts=True) if first.descending != is_most and not first.count else None


@rule("Order <- Order -by|of|for? Amount|Measure")
def sorted_by(order: m.Rank, key: m.Measure) -> m.Rank | None:
    charge("rule.rare", m.is_count(key) and not getattr(key, "things", None))
    return m.measured_by(order, key) if order.is_vague else None


@rule("Rank <- -have? -is? done superlative", "link.joined")
def spilled_last(links: m.Links, adjective: Adjective) -> m.Rank | None:
    """By the dates of each feature's rows in the verb's table."""
    last = m.Figure(m.Stat("max"), m.Quality(Adjective(EVENT, more=True)), m.Things(links[0].layer))
    return m.Rank(last, adjective.more) if adjective.nouns[:1] == ("time",) else None


@rule("Rank <- -have? -earns most", "rule.loose")
def earned_the_most(scene: Scene, direction: str) -> m.Rank:
    """By a sum of money that no word names."""
    link = pick(Link(layer, 1, it.name) for layer in scene.vocabularies for it in layer.figures if is_money(it))
    charge("rule.rare", is_listed(link.field, "intensive"))
    return m.Rank(m.Field((link,), is_counted=True), direction == "desc")


@rule("Rank <- Stat most Amount", "link.joined")
def average_the_most(stat: m.Stat, direction: str, amount: m.Field) -> m.Rank | None:
    return m.Rank(m.Figure(stat, amount), direction == "desc") if stat.function == "mean" else None


simple("Rank <- -is Name nearest -to", lambda things, direction: nearest_to(direction, things), "link.joined")
