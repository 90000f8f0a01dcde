"""Superlatives, top N, and sorting."""

from dataclasses import replace

from mapchat.language import meaning as m
from mapchat.language.binding.measures import extreme_in
from mapchat.language.grammar.measures import narrowed_to
from mapchat.language.grammar.rules import rule
from mapchat.language.lexicon import Adjective
from mapchat.language.linking.schema_words import holds_times, words_in_name
from mapchat.language.scoring import Option, option

_EDGES = {"north": ("north", True), "south": ("south", False), "east": ("east", True), "west": ("west", False)}


@rule("Rank <- superlative")
def biggest(adjective: Adjective) -> m.Rank:
    return m.Rank(m.Quality(adjective), adjective.more, is_vague=True)


@rule("Rank <- most|top", "rule.loose")
def the_most(direction: str) -> m.Rank:
    return m.Rank(None, direction == "desc", is_vague=True)


@rule("Rank <- superlative Amount")
def highest_population(adjective: Adjective, amount: m.Measure) -> m.Rank | None:
    is_count = isinstance(amount, m.Figure) and amount.stat == m.COUNT  # "the largest city" counts no cities
    is_age = (
        adjective.nouns == ("time",) and isinstance(amount, m.Field) and "age" in words_in_name(amount.links[0].field)
    )
    return None if is_count or adjective.word else m.Rank(amount, adjective.more != is_age)


@rule("Rank <- superlative Measure")
def oldest_inspection(adjective: Adjective, measure: m.Measure) -> m.Rank | None:
    is_date = isinstance(measure, m.Field) and any(link.column.dates is not None for link in measure.links)
    return m.Rank(measure, adjective.more) if is_date and not adjective.word else None


@rule("Rank <- Measure superlative", "rule.loose")
def opened_most_recently(measure: m.Measure, adjective: Adjective) -> m.Rank | None:
    return (
        m.Rank(measure, adjective.more)
        if isinstance(measure, m.Field)
        and not adjective.word
        and any(link.column.holds_figures for link in measure.links)
        else None
    )


@rule("Rank <- Measure ordinal")
def opened_first(measure: m.Measure, ordinal: str) -> m.Rank | None:
    is_time = isinstance(measure, m.Field) and holds_times(measure.links[0].column)
    return m.Rank(measure, ordinal == "-1") if is_time and ordinal in ("1", "-1") else None


@rule("Rank <- most Amount")
def most_beds(direction: str, amount: m.Measure) -> m.Rank:
    return m.Rank(amount, direction == "desc")


@rule("Rank <- Measure most")
def grew_the_most(measure: m.Measure, direction: str) -> m.Rank | None:
    return m.Rank(measure, direction == "desc") if isinstance(measure, m.Change) else None


@rule("Rank <- stat Amount", "rule.loose")
def maximum_points(function: str, amount: m.Measure) -> m.Rank | None:
    is_count = isinstance(amount, m.Figure) and amount.stat == m.COUNT
    return m.Rank(amount, function == "max") if function in ("min", "max") and not is_count else None


@rule("Rank <- more Amount -any_other -layer|ones?")
def more_than_any_other(operator: str, amount: m.Measure) -> m.Rank:
    return m.Rank(amount, operator == ">")


@rule("Rank <- Rel most Set")
def borders_the_most(link: m.Relation, direction: str, things: m.Things) -> m.Rank | None:
    return (
        None
        if things.is_single or things.reach
        else m.Rank(m.Figure(m.COUNT, None, replace(things, reach=link)), direction == "desc")
    )


@rule("Rank <- field", "rule.loose")
def highest_point(links: m.Links) -> Option[m.Rank] | None:
    """A field whose name is a superlative."""
    found = narrowed_to(links, [bool(extreme_in(link.field)) and link.score > 0.95 for link in links])
    adjective = extreme_in(found.value[0].field) if found else None
    return found.giving(m.Rank(m.Field(found.value), adjective.more)) if found and adjective else None


@rule("Rank <- compass")
def northernmost(side: str) -> m.Rank:
    return m.Rank(m.Shape(_EDGES[side][0]), _EDGES[side][1])


@rule("Rank <- nearest")
def nearest(direction: str) -> m.Rank:
    return m.Rank(m.Distance(), direction == "desc")


@rule("Rank <- nearest -to|from Set")
def nearest_to(direction: str, things: m.Things) -> m.Rank:
    return m.Rank(m.Distance(things), direction == "desc")


@rule("Rank <- nearest Set", "rule.loose")
def nearest_that(direction: str, things: m.Things) -> m.Rank | None:
    return nearest_to(direction, things) if things.name or things.is_referent or things.layer is None else None


@rule("Rank <- Number Rank")
def three_biggest(count: m.Number, rank: m.Rank) -> m.Rank | None:
    return (
        replace(rank, count=int(count.amount))
        if count.is_whole and count.amount and not (rank.count or rank.skip or rank.sorts)
        else None
    )


@rule("Rank <- Rank Number")
def top_three(rank: m.Rank, count: m.Number) -> m.Rank | None:
    return three_biggest(count, rank) if rank.is_vague or rank.measure == m.Distance() else None


@rule("Rank <- top Number Amount|Rank")
def top_three_by(direction: str, count: m.Number, key: m.Measure | m.Rank) -> m.Rank | None:
    is_count = isinstance(key, m.Figure) and key.stat == m.COUNT
    return (
        None if is_count else three_biggest(count, key if isinstance(key, m.Rank) else m.Rank(key, direction == "desc"))
    )


@rule("Rank <- ordinal|next Rank")
def second_biggest(ordinal: str, rank: m.Rank) -> m.Rank | None:
    place = 2 if ordinal == "next" else int(ordinal)
    return replace(rank, skip=place - 1, count=1) if place > 1 and not (rank.count or rank.skip or rank.sorts) else None


@rule("Rank <- -with|have Rank")
@rule("Rank <- -verb Rank", "rule.loose")
def with_the_most(rank: m.Rank) -> m.Rank | None:
    return None if rank.sorts else rank


@rule("Rank <- Rank -by|in Amount")
def largest_by(rank: m.Rank, key: m.Measure) -> m.Rank | None:
    return replace(rank, measure=key, is_vague=False) if rank.is_vague else None


@rule("Order <- direction")
def descending(direction: str) -> m.Rank:
    return m.Rank(None, direction == "desc", sorts=True, is_vague=True)


@rule("Order <- Rank -first")
def biggest_first(rank: m.Rank) -> m.Rank | None:
    return None if rank.count else replace(rank, sorts=True)


@rule("Order <- sort")
def sorted_somehow(direction: str) -> m.Rank:
    """A ranking starts with the highest, unless another word says otherwise."""
    return m.Rank(None, None, sorts=True, is_vague=True, is_ranking=direction == "desc")


@rule("Order <- direction? alphabetical")
def alphabetical(direction: str | None, _word: str) -> m.Rank:
    return m.Rank(m.Shape("label"), direction == "desc", sorts=True, is_vague=True)


@rule("Order <- Order -by|of|for? Amount|Measure")
def sorted_by(order: m.Rank, key: m.Measure) -> Option[m.Rank] | None:
    is_count = isinstance(key, m.Figure) and key.stat == m.COUNT
    return option(replace(order, measure=key, is_vague=False), "rule.rare" * is_count) if order.is_vague else None


@rule("By <- -by Amount|Measure")
def by_key(key: m.Measure) -> m.Measure:
    return key
