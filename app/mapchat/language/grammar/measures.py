"""Measures: fields, sizes, distances and statistics; and the groups that they are taken in."""

import re
from dataclasses import replace

from mapchat import wordnet
from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import conditions
from mapchat.language.binding.measures import shape_in, unit_of
from mapchat.language.binding.paths import is_unique
from mapchat.language.binding.values import field_links, kind_of, narrowed_to
from mapchat.language.field_units import is_in, name_of
from mapchat.language.grammar.rules import rule, simple
from mapchat.language.lexicon import Adjective, PlainUnit
from mapchat.language.linking.schema_words import figure_beside, holds_times, is_flag, is_listed, names_people, year_in
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.search import charge, given, pick, require
from mapchat.plan import nodes as n

simple("Measure <- field", m.Field)
simple("Measure <- shape", m.Shape)
simple("Measure <- unit", shape_in)
simple("Measure <- -how adjective", m.Quality)
simple("Measure <- quality", m.Quality)
simple("Measure <- -how field", lambda links: m.Field(links) if "a" in wordnet.entry(links[0].said[0]).parts else None)
simple("Measure <- -size_word", lambda: m.Quality(Adjective(("size",), more=True)))
simple("Measure <- -when", lambda: m.TIME)
simple("Measure <- period", m.Period)
simple("Measure <- -how_far", m.Distance)
simple("Measure <- -count unit -how_far", lambda unit: m.Distance(unit=unit))
simple("Measure <- -how_far -to|from -there", m.Distance)
simple("Measure <- -how_far to|from Set", lambda word, things: m.Distance(things, word == "to"))


@rule("Of <- -count Set -holds", "link.joined")
def how_many_it_holds(scene: Scene, things: m.Things) -> m.Of:
    links = narrowed_to(field_links(scene, "capacity"), lambda link: link.layer is things.layer)
    return m.Of(m.Field(links, is_counted=True), things) if things.is_single else given(None)


@rule("Measure <- -kind", "rule.loose")
def kind(scene: Scene) -> m.Field | None:
    """Whatever field says what kind of thing a feature is."""
    found = [(layer, each) for layer in scene.vocabularies for each in layer.columns.values() if each.is_category]
    found = [each for each in found if is_listed(each[1].name, "kind_fields") or is_listed(each[1].name, "noun_fields")]
    found.sort(key=lambda each: -float(each[1].present.mean()))
    links = tuple(Link(layer, 0.9 - 0.04 * at, column.name) for at, (layer, column) in enumerate(found))
    return m.Field(links) if links else None


@rule("Measure <- -who", "rule.rare")
def who(scene: Scene) -> m.Field | None:
    """Whatever field names a person."""
    texts = ((layer, it) for layer in scene.vocabularies for it in layer.columns.values() if it.type == "text")
    found = (
        Link(layer, 0.9, it.name) for layer, it in texts if it is not layer.data.label_column and not it.is_identifier
    )
    links = tuple(link for link in found if names_people(link.field) and not is_flag(link.column))
    return m.Field(links) if links else None


@rule("Measure <- Measure -kind", "rule.loose")
@rule("Measure <- -kind -of Measure", "rule.loose")
def owner_category(measure: m.Field) -> m.Field | None:
    return None if m.is_numeric(measure) else measure


@rule("Measure <- Year Measure")
def of_a_year(year: int, measure: m.Measure) -> m.Measure:
    """The one of several fields that has the year in its name."""
    if isinstance(measure, m.Formula):
        left, right = (
            any(year_in(k.field) == year for k in m.links_in(side)) for side in (measure.left, measure.right)
        )
        require(left or right)
        measure = replace(measure, left=of_a_year(year, given(measure.left))) if left else measure
        return replace(measure, right=of_a_year(year, given(measure.right))) if right else measure
    links = measure.links if isinstance(measure, m.Field) else ()
    return m.Field(narrowed_to(links, lambda link: year_in(link.field) == year))


simple("Measure <- Measure -in|for|of? Year", lambda measure, year: of_a_year(year, measure))


@rule("Of <- Year field", "rule.loose")
def in_that_year(scene: Scene, year: int, links: m.Links) -> m.Of:
    """An amount in a table of dated rows: "2024 visits"."""
    own = narrowed_to(links, lambda link: link.layer.data.is_table and kind_of(link.column) == "number")
    rows = conditions.narrowed(scene, m.Things(own[0].layer), m.Compare(None, m.Limit("=", (m.Number(year),))))
    return m.Of(m.Field(own, is_counted=True), rows)


@rule("Cond <- Cond -in|for Year", "link.joined")
def compared_in_a_year(test: m.Compare, year: int) -> m.Compare:
    return replace(test, measure=of_a_year(year, given(test.measure)))


@rule("Measure <- Year", "rule.loose")
def named_by_a_year(scene: Scene, year: int) -> m.Field | None:
    """In a table that has a field for each year, and calls it nothing else."""
    fields = ((layer, each.name) for layer in scene.vocabularies for each in layer.figures)
    links = tuple(Link(layer, 1, name) for layer, name in fields if re.fullmatch(rf"\w?{year}", name))
    return m.Field(links) if links else None


@rule("Measure <- Noun -in|for|of? Year")
def table_in_a_year(scene: Scene, things: m.Things, year: int) -> m.Field | None:
    """Such a table is named after what its fields hold."""
    links = given(named_by_a_year(scene, year) if things.is_bare else None).links
    return m.Field(narrowed_to(links, lambda link: link.layer is things.layer))


@rule("Measure <- Measure -in plain_unit")
def load_in_tons(measure: m.Field, unit: PlainUnit) -> m.Field:
    """Only where the field's name gives no other unit."""
    links = narrowed_to(measure.links, lambda link: link.column.numbers is not None)
    return m.Field(narrowed_to(links, lambda link: is_in(link.field, name_of(unit))))


@rule("Measure <- recent Measure", "rule.loose")
def last_inspected(which: str, measure: m.Field) -> m.Field | None:
    return measure if which == "last" and any(holds_times(link.column) for link in measure.links) else None


@rule("Figure <- ordinal field", "rule.loose")
def last_visited(ordinal: str, links: m.Links) -> m.Figure | None:
    """Of the many dates that a table has for each feature."""
    dates = m.Field(narrowed_to(links, lambda link: link.column.dates is not None and link.layer.data.is_table))
    return m.Figure(m.Stat("max" if ordinal == "-1" else "min"), dates) if ordinal in ("1", "-1") else None


@rule("Measure <- period -of? Measure")
def period_of(function: str, measure: m.Measure) -> m.Period | None:
    is_date = isinstance(measure, m.Field) and any(link.column.dates is not None for link in measure.links)
    return m.Period(function, measure) if is_date else None


simple("Measure <- Measure period", lambda measure, function: period_of(function, measure))


@rule("Measure <- Measure -is|of field")
def figure_of_a_field(scene: Scene, measure: m.Field | m.Quality, named: m.Links) -> m.Field:
    """A text field names a thing, and one that starts with the same word measures it: OWNER_NAME and OWNER_AGE."""
    nouns = measure.links[0].said[-1:] if isinstance(measure, m.Field) else measure.adjective.nouns[:1]
    figures = {link.column for noun in nouns for link in field_links(scene, noun)}
    found = [(link, figure_beside(link.column, figures & {*link.layer.figures})) for link in named]
    return m.Field(given(tuple(replace(link, field=figure.name) for link, figure in found if figure) or None))


@rule("Of <- Measure -of|in|at|for Set")
def of_things(measure: m.Measure, things: m.Things) -> m.Of | None:
    is_own = things.layer in m.layers_of(measure) or isinstance(measure, m.Shape | m.Quality)
    is_own |= isinstance(measure, m.Formula) and things.kind == Kind.POLYGON and things.is_single
    return m.Of(measure, things) if is_own and not things.reach else None


@rule("Of <- Set -possessive? Measure")
def hospital_beds(things: m.Things, measure: m.Measure) -> m.Of | None:
    is_own = things.layer in m.layers_of(measure) or isinstance(measure, m.Shape)
    return (
        m.Of(measure, things)
        if is_own and not (things.is_open or things.rank or (things.is_described and not things.is_placed))
        else None
    )


simple(
    "Of <- Measure -live? Span",
    lambda field, limit: (
        m.Of(field, m.Things(field.links[0].layer, reach=m.Relation("near", distance=limit)))
        if isinstance(field, m.Field)
        else None
    ),
    "rule.loose",
)
simple(
    "Of <- Set",
    lambda things: m.Of(m.Field((things.amount,), is_counted=True), things) if things.amount else None,
    "link.joined",
)
simple("Stat <- stat", m.Stat)
simple("count <- how_often", lambda _: "count", "rule.loose")
simple("Stats <- -range", lambda: (m.Stat("min"), m.Stat("max")), "rule.loose")
simple("Stats <- Stat|superlative -and|comma Stat|superlative", lambda *each: _with_extremes(*each))
simple("Stats <- superlative -comma Stats", lambda first, rest: _with_extremes(first, *rest))
simple(
    "Average <- -novel|place_word|mark? Stat -for|of|among? -layer?",
    lambda stat: stat if stat.function in ("mean", "median") else None,
    "rule.loose",
)
simple(
    "Average <- Stat -of|for|among -every Set",
    lambda stat, things: m.Figure(stat, None, things) if _typical(stat, things) else None,
    "link.joined",
)
simple(
    "Figure <- -are_there Limit Set",  # the count says whether there are
    lambda limit, things: m.Figure(m.COUNT, None, things) if _is_a_tally(limit) and not things.name else None,
    "link.joined",
)
simple("Average <- Stat Set", lambda stat, things: _typical(stat, things))
simple("Figure <- -count Set", lambda things: None if things.name else m.Figure(m.COUNT, None, things))
simple("Figure <- Set -count", lambda things: None if things.name else m.Figure(m.COUNT, None, things), "rule.loose")
simple("Figure <- -count -distinct Measure", lambda measure: m.Figure(m.Stat("count_distinct"), measure))
simple("Figure <- -count -distinct Of", lambda of: m.Figure(m.Stat("count_distinct"), of.measure, of.things))
simple("Figure <- -count field", lambda links: _kinds_of(m.Field(links)) if links[0].is_plural else None, "rule.loose")
simple("Figure <- -count? unit -of Set", lambda unit, things: m.Figure(m.SUM, shape_in(unit), things))


def _is_a_tally(limit: m.Limit) -> bool:
    return all(isinstance(each, m.Number) and each.is_whole and not each.is_likely_a_year for each in limit.operands)


def _kinds_of(measure: m.Measure) -> m.Figure | None:
    return None if m.is_numeric(measure) else m.Figure(m.Stat("count_distinct"), measure)


def _typical(stat: m.Stat, things: m.Things) -> m.Stat | m.Figure | None:
    """As in "the average chain shop". Its measure is whatever is being compared."""
    is_plain = stat.function in ("mean", "median") and not (things.is_single or things.rank or things.reach)
    return None if not is_plain else stat if things.is_bare else m.Figure(stat, None, things)


def _with_extremes(*words: m.Stat | Adjective) -> tuple[m.Stat, ...] | None:
    """A list of statistics, in which a superlative stands for the most or the least. The newest has no fixed end."""
    adjectives = [each for each in words if isinstance(each, Adjective)]
    found = tuple(m.Stat("max" if each.more else "min") if isinstance(each, Adjective) else each for each in words)
    is_timed = any(each.nouns == ("time",) for each in adjectives) and len(adjectives) < 2
    return found if adjectives and len({*found}) == len(found) and not is_timed else None


@rule("Stat <- nth|Number|ordinal -percentile")
def percentile(rank: int | str | m.Number) -> m.Stat:
    amount = rank.amount if isinstance(rank, m.Number) else int(rank)
    return given(m.Stat("percentile", amount) if 0 <= amount <= 100 else None)


simple(
    "Stats <- nth -and|comma Stat", lambda rank, other: (percentile(rank), other) if other.rank is not None else None
)


simple("Stat <- -percentile Number", lambda rank: percentile(rank))


@rule("Measure <- -count Measure")
@rule("Measure <- Measure -count")
@rule("Of <- -count Of")
def number_of_beds(measure: m.Field | m.Of | m.Formula | m.Shape) -> m.Measure | None:
    """A count of what a field counts is that field."""
    if isinstance(measure, m.Of) and isinstance(inner := measure.measure, m.Field | m.Formula | m.Shape):
        return replace(measure, measure=given(number_of_beds(inner)))
    if isinstance(measure, m.Field):
        return replace(measure, is_counted=True) if m.is_numeric(measure) else None
    return measure if isinstance(measure, m.Formula) or unit_of(measure) else None


@rule("Figure <- Stat -of? Measure|Of|Figure")
def statistic_of(stat: m.Stat, measure: m.Measure) -> m.Figure | None:
    if isinstance(measure, m.Of):
        return None if measure.things.is_single else m.Figure(stat, measure.measure, measure.things)
    if isinstance(measure, m.Figure) and stat == m.SUM:
        return measure if measure.stat in (m.COUNT, m.SUM) else None
    return None if isinstance(measure, m.Figure) and not m.is_count(measure) else m.Figure(stat, measure)


@rule("Figure <- Stat -how_far -from|of Set -to|from Set", "link.joined")
def mean_distance(stat: m.Stat, things: m.Things, target: m.Things) -> m.Figure | None:
    """It is taken over the first set, each to the nearest of the second."""
    return None if things.is_single else m.Figure(stat, m.Distance(target), things)


# An Amount is how much there is, in a rate, a ranking or a comparison: a count, a total, or a field.
simple("Amount <- Measure|Figure", lambda measure: measure if m.is_numeric(measure) else None)
simple("Amount <- Amount -each_of_them")
simple("Amount <- -distinct Measure", _kinds_of)
simple("Amount <- Of", lambda measure: measure if m.is_numeric(measure) and not measure.things.is_single else None)


@rule("Amount <- Set")
def amount_of_things(things: m.Things) -> m.Figure:
    require(not (things.is_single or things.rank or things.is_referent or things.size))
    return m.amount_of(things)


simple("Grouping <- periodic", m.Period)
simple(
    "Grouping <- -each_one",
    lambda scene: it if (it := scene.referent(several=True)).size != 1 else None,
    "refer.implied",
)
simple("Grouping <- Measure -by|each period", lambda measure, function: period_of(function, measure))
simple("Grouping <- Set -by Set", lambda first, second: first if first == second else None)


@rule("Grouping <- -by|each Of")
def by_a_field_of(of: m.Of) -> m.Of | m.Things | None:
    """Each feature's name is each feature, and so keeps those that have none of what is counted."""
    if not (isinstance(of.measure, m.Field) and of.things.is_bare):
        return None
    return of.things if any(link.layer is of.things.layer and _names_each(link) for link in of.measure.links) else of


@rule("Grouping <- Measure -wise")
@rule("Grouping <- -by|each Measure")
def by_field(measure: m.Field | m.Period) -> m.Measure | m.Things:
    link = next(iter(m.links_in(measure)), None)
    is_name = isinstance(measure, m.Field) and link and len(link.said) > 1 and _names_each(link)
    return m.Things(link.layer) if link and is_name else measure


def _names_each(link: Link) -> bool:
    return link.column is link.layer.data.label_column and is_unique(link.column) and link.score > 0.9


@rule("Grouping <- -by|each Set")
@rule("Grouping <- -each_of Set")
@rule("Grouping <- -to|at? Noun -wise")
def by_polygon(things: m.Things) -> m.Things | None:
    return None if things.name or things.reach or things.is_nearest or (things.is_implied and things.others) else things


@rule("Grouping <- -by|each nearest Noun")
@rule("Grouping <- nearest -to|from? -each Noun")
@rule("Grouping <- -verb|soft -to nearest Noun")
def closest_to_each(way: str, things: m.Things) -> m.Things | None:
    """Each feature counts towards the one that is nearest to it."""
    return replace(things, rank=m.Rank(m.Distance(), False)) if way != "desc" else None


@rule("Grouping <- -by|each Number cell")
def by_hexagon(width: m.Number, shape: str) -> n.Bins | None:
    is_length = width.unit and shape_in(width.unit).function == "length"
    return (
        n.Bins("square" if shape == "square" else "hexagon", n.Quantity(width.amount, width.unit))
        if is_length
        else None
    )


@rule("Groupings <- Grouping -and|comma -by? Measure|Noun")
def by_two_fields(first: object, second: m.Field | m.Period | m.Things) -> tuple[object, ...] | None:
    is_key = not m.is_numeric(second) if isinstance(second, m.Field) else getattr(second, "is_bare", True)
    return (first, second) if is_key else None


simple("Old <- -instead_of -by? Set|Measure|Number|Trait|Stat|Grouping|count|widening|cmp")
simple("Old <- -article Number -to", lambda scene, old: old if _was_said(scene, old) else None, "link.joined")
simple(  # "in acres, not hectares"; "not those with..." leaves out
    "Old <- -comma? -and_not Set|Measure|Number|Trait|Stat|cmp",
    lambda old: None if getattr(old, "is_referent", False) else old,
    "rule.loose",
)
simple("Key <- -join -at|by? field -to|with|and|is field", lambda first, second: (first, second))
simple("Key <- -join -at|by field field?", lambda first, second: tuple(filter(None, (first, second))))
simple(
    "Key <- -join Measure|Of", lambda measure: (tuple(found),) if (found := m.links_in(measure)) else None, "rule.loose"
)
simple("mark <- -in|at|from|for|of|over mark", lambda mark: mark if mark in ("view", "all", "same_area") else None)
simple("clause_word <- ordinal clause_word", lambda at, word: word if at == "-1" else None)
simple("mark <- -in plain_unit", lambda unit: "money" if unit.measures == "cost" else None)  # "in dollars"
simple("mark <- -moved -Name|elsewhere", lambda: "now")
simple("Measure <- Measure done", lambda field, links: field if links[0].layer in m.layers_of(field) else None)
simple("Measure <- Measure -verb|related", lambda field: field if isinstance(field, m.Field) else None, "rule.verb")


@rule("Measure <- -people -is|related? field", "link.joined")
def people_injured(links: m.Links) -> m.Field:
    """A field that counts people."""
    found = narrowed_to(links, lambda link: link.column.numbers is not None and not link.column.is_identifier)
    is_age = any(word.isdigit() for word in found[0].said)
    require(is_age or (wordnet.is_verb(found[0].said[0]) and wordnet.is_surely_verb(found[0].said[0])))
    charge("link.doubt", (found[0].score - 1) / 2)
    return m.Field(found)


def _was_said(scene: Scene, amount: m.Number) -> bool:
    parts = n.walk(given(given(scene.previous).plan))
    return any(amount.amount in (getattr(part, "amount", None), getattr(part, "value", None)) for part in parts)


@rule("mark <- mark -of? Noun")
def rest_of_the_subject(scene: Scene, mark: str, kind: m.Things) -> str | None:
    """As in "the rest of the stations"."""
    is_subject = kind.is_bare and kind.layer is scene.layer_of(given(given(scene.previous).plan))
    return mark if mark == "rest" and is_subject else None


@rule("Measure <- Measure -is|of? -stat? shape", "link.joined")
def size_of_the_area(size: m.Quality, shape: str) -> m.Shape | None:
    return m.Shape(shape) if size.adjective.nouns == ("size",) and shape == "area" else None


@rule("Of <- -where -do|is Set -live|soft", "link.joined")
def where_they_live(things: m.Things) -> m.Of:
    """A table has no positions, but may have a field of places."""
    layer = given(things.layer if things.kind == Kind.NONE else None)
    field = pick(name for name, it in layer.columns.items() if is_listed(name, "place_fields") and not it.holds_figures)
    return m.Of(m.Field((Link(layer, 1, field),)), things)
