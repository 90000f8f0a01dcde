"""Measures: fields, sizes, distances, statistics and rates."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words
from mapchat.language import meaning as m
from mapchat.language.binding.measures import extreme_in, field_links, figure_beside, layers_of, shape_in, year_in
from mapchat.language.binding.values import of_column
from mapchat.language.grammar.rules import rule
from mapchat.language.lexicon import Adjective
from mapchat.language.linking.schema_words import holds_times, is_listed
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Option, option

SUM = m.Stat("sum")


def narrowed_to(links: m.Links, kept: list[bool]) -> Option[m.Links] | None:
    """Some of a span's links, with the cost of passing over any better one."""
    found = tuple(link for link, keep in zip(links, kept, strict=True) if keep)
    return Option(found, (Feature("link.doubt", links[0].score - found[0].score),)) if found else None


def is_numeric(measure: m.Measure) -> bool:
    if isinstance(measure, m.Of):
        return is_numeric(measure.measure)
    return not isinstance(measure, m.Field) or any(link.column.numbers is not None for link in measure.links)


@rule("Measure <- field")
def field(links: m.Links) -> m.Field:
    return m.Field(links)


@rule("Measure <- kind", "rule.loose")
def kind(scene: Scene, _word: str) -> m.Field | None:
    """Whatever field says what kind of thing a feature is."""
    columns = (
        (layer, column) for layer in scene.vocabularies for column in layer.columns.values() if column.is_category
    )
    found = [
        (layer, column)
        for layer, column in columns
        if is_listed(column.name, "kind_fields") or is_listed(column.name, "noun_fields")
    ]
    ranked = sorted(found, key=lambda each: -int(each[1].present.sum()) / len(each[1]))
    return (
        m.Field(tuple(Link(layer, 0.9 - 0.04 * at, column.name) for at, (layer, column) in enumerate(ranked)))
        if found
        else None
    )


@rule("Measure <- Measure -kind", "rule.loose")
def owner_category(measure: m.Measure) -> m.Measure | None:
    return measure if isinstance(measure, m.Field) and not is_numeric(measure) else None


@rule("Measure <- -kind -of Measure", "rule.loose")
def kinds_of_cuisine(measure: m.Measure) -> m.Measure | None:
    return owner_category(measure)


@rule("Measure <- Year Measure")
def of_a_year(year: int, measure: m.Measure) -> Option[m.Measure] | None:
    """The one of several fields that has the year in its name."""
    if isinstance(measure, m.Formula):
        left, right = (side and of_a_year(year, side) for side in (measure.left, measure.right))
        dated = replace(
            measure, left=left.value if left else measure.left, right=right.value if right else measure.right
        )
        return Option(dated) if left or right else None
    found = (
        narrowed_to(measure.links, [year_in(link.field) == year for link in measure.links])
        if isinstance(measure, m.Field)
        else None
    )
    return found.giving(m.Field(found.value)) if found else None


@rule("Measure <- Measure -in|for|of? Year")
def in_a_year(measure: m.Measure, year: int) -> Option[m.Measure] | None:
    return of_a_year(year, measure)


@rule("Measure <- Measure -in plain_unit")
def load_in_tons(measure: m.Measure, unit: tuple[str, frozenset[str], str]) -> Option[m.Field] | None:
    """Only where the field's name gives no other unit."""
    links = measure.links if isinstance(measure, m.Field) else ()
    found = narrowed_to(
        links, [link.column.numbers is not None and unit[1].isdisjoint(name_words(link.field)) for link in links]
    )
    return found.giving(m.Field(found.value)) if found else None


@rule("Measure <- recent Measure", "rule.loose")
def last_inspected(which: str, measure: m.Measure) -> m.Measure | None:
    is_date = isinstance(measure, m.Field) and any(holds_times(link.column) for link in measure.links)
    return measure if which == "last" and is_date else None


@rule("Measure <- shape")
def shape(function: str) -> m.Shape:
    return m.Shape(function)


@rule("Measure <- unit")
def acreage(unit: str) -> m.Shape:
    return shape_in(unit)


@rule("Measure <- -how adjective")
def how_big(adjective: Adjective) -> m.Quality:
    return m.Quality(adjective)


@rule("Measure <- size_word")
def size(_word: str) -> m.Quality:
    return m.Quality(Adjective(("size",), more=True))


@rule("Measure <- when")
def when(_word: str) -> m.Quality:
    return m.Quality(Adjective(("time",), more=True))


@rule("Measure <- period")
def period(function: str) -> m.Period:
    return m.Period(function)


@rule("Measure <- period -of? Measure")
def period_of(function: str, measure: m.Measure) -> m.Period | None:
    is_date = isinstance(measure, m.Field) and any(link.column.dates is not None for link in measure.links)
    return m.Period(function, measure) if is_date else None


@rule("Measure <- Measure period")
def opening_year(measure: m.Measure, function: str) -> m.Period | None:
    return period_of(function, measure)


@rule("Measure <- how_far")
def distance(_word: str) -> m.Distance:
    return m.Distance()


@rule("Measure <- -how_far -to|from Set")
def distance_to(things: m.Things) -> m.Distance:
    return m.Distance(things)


@rule("Of <- Measure -of|in|at|for Set")
def of_things(scene: Scene, measure: m.Measure, things: m.Things) -> m.Of | None:
    is_own = things.layer in layers_of(measure) or isinstance(measure, m.Shape | m.Quality)
    return m.Of(measure, things) if is_own and not things.reach else None


@rule("Of <- Set Measure")
def hospital_beds(things: m.Things, measure: m.Measure) -> m.Of | None:
    is_own = things.layer in layers_of(measure) or isinstance(measure, m.Shape)
    return m.Of(measure, things) if is_own and not (things.is_open or things.rank) else None


@rule("Stat <- stat")
def statistic(function: str) -> m.Stat:
    return m.Stat(function)


@rule("Stat <- nth|Number|ordinal -percentile")
def percentile(rank: int | str | m.Number) -> m.Stat | None:
    amount = rank.amount if isinstance(rank, m.Number) else int(rank)
    return m.Stat("percentile", amount) if 0 <= amount <= 100 else None


@rule("Stat <- -percentile Number")
def percentile_first(rank: m.Number) -> m.Stat | None:
    return percentile(rank)


@rule("Measure <- -count Measure")
@rule("Of <- -count Of")
def number_of_beds(measure: m.Measure) -> m.Measure | None:
    """A count of what a field counts is that field."""
    if isinstance(measure, m.Of):
        return replace(measure, measure=inner) if (inner := number_of_beds(measure.measure)) else None
    if isinstance(measure, m.Field):
        return replace(measure, is_counted=True) if is_numeric(measure) else None
    return measure if isinstance(measure, m.Formula) or (isinstance(measure, m.Shape) and measure.unit) else None


@rule("Measure <- Measure -count")
def bed_count(measure: m.Measure) -> m.Measure | None:
    return number_of_beds(measure)


@rule("Figure <- Stat -of? Measure|Of")
def statistic_of(stat: m.Stat, measure: m.Measure) -> m.Figure | None:
    if isinstance(measure, m.Of):
        return None if measure.things.is_single else m.Figure(stat, measure.measure, measure.things)
    return m.Figure(stat, measure)


@rule("Figure <- Stat -how_far -from|of Set -to|from Set", "link.joined")
def mean_distance(stat: m.Stat, things: m.Things, target: m.Things) -> m.Figure | None:
    """It is taken over the first set, each to the nearest of the second."""
    return None if things.is_single else m.Figure(stat, m.Distance(target), things)


@rule("Figure <- -count Set")
def number_of(things: m.Things) -> m.Figure | None:
    return None if things.name else m.Figure(m.COUNT, None, things)


@rule("Figure <- Set -count", "rule.loose")
def station_count(things: m.Things) -> m.Figure | None:
    return number_of(things)


@rule("Figure <- -count -distinct Measure")
def number_of_distinct(measure: m.Measure) -> m.Figure:
    return m.Figure(m.Stat("count_distinct"), measure)


@rule("Figure <- -count? unit -of Set")
def miles_of(unit: str, things: m.Things) -> m.Figure:
    return m.Figure(SUM, acreage(unit), things)


@rule("Amount <- Set")
def amount_of_things(things: m.Things) -> m.Figure | None:
    """How much there is, in a rate, a ranking or a comparison: a count, a total, or a field."""
    return (
        None
        if things.is_single or things.rank or things.is_referent or things.size
        else m.Figure(m.COUNT, None, things)
    )


@rule("Amount <- Measure|Figure")
def amount(measure: m.Measure) -> m.Measure | None:
    return measure if is_numeric(measure) else None


@rule("Amount <- Of")
def amount_of(measure: m.Of) -> m.Measure | None:
    return measure if is_numeric(measure) and not measure.things.is_single else None


@rule("Per <- -per Number|scale? Amount")
def per(times: m.Number | float | None, divisor: m.Measure) -> m.Formula | None:
    if isinstance(times, m.Number) and (times.unit or times.plain_unit):
        return None
    is_count = isinstance(divisor, m.Figure) and divisor.stat == m.COUNT
    if isinstance(divisor, m.Period | m.Distance) or (
        isinstance(divisor, m.Field)
        and not any(not link.column.is_identifier and link.column.numbers is not None for link in divisor.links)
    ):
        return None
    if (
        isinstance(divisor, m.Figure)
        and divisor.things
        and divisor.things.kind == Kind.POLYGON
        and is_count
        and not times
    ):
        return None  # "per district" is a grouping
    found = m.Formula("/", None, divisor, times.amount if isinstance(times, m.Number) else times or 1)
    return option(found, "rule.rare") if is_count and not times else found  # type: ignore[return-value]


@rule("Per <- -per Number")
def per_hundred_km(amount: m.Number) -> m.Formula | None:
    return m.Formula("/", None, acreage(amount.unit), amount.amount) if amount.unit else None


@rule("Per <- capita")
def per_capita(scene: Scene, _words: str) -> m.Formula | None:
    return m.Formula("/", None, m.Field(tuple(links))) if (links := field_links(scene, "population")) else None


@rule("Measure <- Amount -ratio|density? Per")
def rate(top: m.Measure, divisor: m.Formula) -> m.Formula | None:
    if isinstance(top, m.Figure) and top.stat.function not in ("count", "sum"):
        return None
    return None if isinstance(top, m.Formula | m.Period) else replace(divisor, left=top)


@rule("Measure <- Amount -divided Amount")
@rule("Measure <- -ratio -of Amount -to Amount")
@rule("Measure <- Amount -to Amount -ratio")
@rule("Measure <- Amount Amount -ratio")
def ratio(top: m.Measure, bottom: m.Measure) -> m.Formula:
    return m.Formula("/", top, bottom)


@rule("Measure <- -ratio -of Measure")
def rate_of(measure: m.Measure) -> m.Measure | None:
    return measure if isinstance(measure, m.Formula) else None


@rule("Measure <- Amount -density", "rule.loose")
@rule("Measure <- -density -of Amount", "rule.loose")
def density(top: m.Measure) -> m.Formula | None:
    return None if isinstance(top, m.Formula) else m.Formula("/", top, m.Shape("area"))


@rule("Measure <- Amount field")
def population_density(top: m.Measure, links: m.Links) -> Option[m.Measure] | None:
    """A field that is called just DENSITY is of people."""
    is_people = isinstance(top, m.Field) and any("pop" in link.field.lower() for link in top.links)
    found = narrowed_to(links, [link.field.lower() == "density" for link in links])
    return found.giving(m.Field(found.value), "link.joined") if found and is_people else None


@rule("Measure <- Amount -minus Amount")
@rule("Measure <- -change -between Amount -and Amount")
def difference(left: m.Measure, right: m.Measure) -> m.Formula:
    return m.Formula("-", left, right)


@rule("Measure <- -share -of? Measure", "rule.loose")
def share_of(part: m.Measure) -> m.Formula | None:
    return m.Formula("percent", part, None) if isinstance(part, m.Field) and is_numeric(part) else None


@rule("Measure <- Amount -is? -share -of Amount")
def as_a_share_of(part: m.Measure, whole: m.Measure) -> m.Formula:
    return m.Formula("percent", part, whole)


@rule("Measure <- -share -of Amount -relative|is|with|have? Measure")
def share_that_are(whole: m.Measure, part: m.Measure) -> m.Formula | None:
    return (
        m.Formula("percent", part, whole)
        if isinstance(whole, m.Field) and isinstance(part, m.Field) and is_numeric(part)
        else None
    )


@rule("Measure <- -share -of? -pronoun? shape? -relative|is? Cond")
def coverage(size: str | None, condition: m.Condition) -> m.Coverage | None:
    inner = condition.condition if isinstance(condition, m.Not) else condition
    return (
        m.Coverage(condition)
        if isinstance(inner, m.Relation) and inner.kind != "any" and size in ("area", "length", None)
        else None
    )


@rule("Measure <- share? change -in|of? Measure?")
def change_in(share: str | None, sense: str, measure: m.Measure | None) -> m.Change | None:
    is_yearly = isinstance(measure, m.Field) and any(year_in(link.field) for link in measure.links)
    return m.Change(measure, in_percent=bool(share), is_fall=sense == "down") if measure is None or is_yearly else None


@rule("Measure <- Measure share? change")
def growth_of(measure: m.Measure, share: str | None, sense: str) -> m.Change | None:
    return change_in(share, sense, measure)


@rule("Measure <- Measure Limit")
def change_between(change: m.Measure, limit: m.Limit) -> m.Change | None:
    years = tuple(int(each.amount) for each in limit.operands if isinstance(each, m.Number) and each.could_be_a_year)
    return (
        replace(change, years=years) if isinstance(change, m.Change) and len(years) == 2 and not change.years else None
    )


@rule("Grouping <- -by|each Measure")
def by_field(measure: m.Measure) -> m.Measure | None:
    return measure if isinstance(measure, m.Field | m.Period) else None


@rule("Grouping <- Measure -by|each period")
def opened_per_month(measure: m.Measure, function: str) -> m.Period | None:
    return period_of(function, measure)


@rule("Grouping <- -by|each Of")
def by_hospital_type(measure: m.Of) -> m.Measure | None:
    return measure if isinstance(measure.measure, m.Field) and measure.things.is_bare else None


@rule("Grouping <- -by|each Set")
def by_polygon(things: m.Things) -> m.Things | None:
    return None if things.name or things.reach or (things.is_implied and things.others) else things


@rule("Grouping <- Set -by Set")
def city_by_city(first: m.Things, second: m.Things) -> m.Things | None:
    return first if first == second else None


@rule("Grouping <- periodic")
def monthly(function: str) -> m.Period:
    return m.Period(function)


@rule("Groupings <- Grouping -and|comma -by? Measure")
def by_two_fields(first: m.Measure | m.Things, second: m.Measure) -> tuple[object, ...] | None:
    return (
        (first, second)
        if isinstance(second, m.Field | m.Period) and (isinstance(second, m.Period) or not is_numeric(second))
        else None
    )


@rule("Measure <- Measure -is|of Measure")
def height_of_the_highest(measure: m.Measure, extreme: m.Measure) -> m.Field | None:
    """Of a text field that is a superlative, the figure beside it."""
    links = [link for link in extreme.links if extreme_in(link.field)] if isinstance(extreme, m.Field) else []
    figures = [(link, figure_beside(of_column(link.column), link.layer)) for link in links if is_numeric(measure)]
    found = tuple(replace(link, field=figure.column.name) for link, figure in figures if figure and figure.column)
    return m.Field(found) if found and isinstance(measure, m.Field | m.Quality) else None


@rule("Share <- -share -of? Set")
def share_of_things(things: m.Things) -> m.Figure:
    return m.Figure(m.COUNT, None, things)


@rule("Share <- -share -of Amount")
def share_of_an_amount(amount: m.Measure) -> m.Measure | None:
    return None if isinstance(amount, m.Formula) or (isinstance(amount, m.Figure) and amount.stat != SUM) else amount


@rule("Contrast <- -have|with? -more Amount Stat? -than Set")
def more_than_those(amount: m.Measure, stat: m.Stat | None, things: m.Things) -> tuple[object, ...] | None:
    return amount, stat, things


@rule("Old <- -instead_of -by? Set|Measure|Number|Trait|Stat")
@rule("Old <- -comma -not Set|Measure|Number|Trait", "rule.loose")
def instead_of(old: object) -> object:
    return old


@rule("Key <- -join -at|by? field -to|with|and|is field")
@rule("Key <- -join -at|by field field?")
def join_key(first: m.Links, second: m.Links | None) -> tuple[m.Links, ...]:
    return tuple(filter(None, (first, second)))


@rule("Key <- -join Measure|Of", "rule.loose")
def using_a_field(measure: m.Measure) -> tuple[m.Links, ...] | None:
    field = measure.measure if isinstance(measure, m.Of) else measure
    return (field.links,) if isinstance(field, m.Field) else None


@rule("mark <- -in|at|from|for|of mark")
def in_the_view(mark: str) -> str | None:
    return mark if mark in ("view", "all", "same_area") else None


@rule("mark <- -moved Name|elsewhere")
def moved_the_map(_place: object) -> str:
    return "now"
