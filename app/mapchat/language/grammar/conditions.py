"""Conditions on fields and on time. A Trait is one that can stand before its noun: a value, a flag or a year."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding.limits import REVERSED, is_time
from mapchat.language.binding.values import field_links, narrowed_to
from mapchat.language.grammar.measures import statistic_of
from mapchat.language.grammar.rules import rule, simple
from mapchat.language.grammar.times import ago, month_of_year
from mapchat.language.lexicon import Adjective, lexicon
from mapchat.language.linking.schema_words import holds_times, is_flag, is_key, is_listed, is_money
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.search import charge, expect, given, maybe, require
from mapchat.language.words import words_of
from mapchat.plan import nodes as n

_FEW_VALUES = 12

simple("Trait <- field -is quoted", lambda fields, text: m.Matches("=", m.Field(fields), text), "rule.literal")
simple(
    "Cond <- -verb Limit",
    lambda limit: m.Compare(None, limit) if getattr(limit.operands[0], "plain_unit", None) else None,
    "rule.verb",
)
simple("Cond <- -costs Limit", lambda limit: m.Compare(None, limit) if _is_a_price(limit) else None, "rule.loose")
simple("Cond <- -verb When", lambda limit: m.Compare(None, replace(limit, is_unexplained=True)), "rule.verb")
simple("Cond <- -related When", lambda limit: m.Compare(None, limit), "rule.loose")
simple(
    "Trait <- Number field",
    lambda count, links: (
        m.Compare(m.Field(links), m.Limit("", (count,))) if count.is_whole and not links[0].is_plural else None
    ),
    "rule.loose",
)
simple("Trait <- -single field", lambda links: m.Compare(m.Field(links), m.Limit("=", (m.Number(1),))))
simple(
    "Cond <- -with|have Number -clause_word?",  # "with a 20 mph limit"
    lambda amount: m.Compare(None, m.Limit("", (amount,))) if amount.plain_unit else None,
    "rule.loose",
)
simple("Trait <- Number", lambda it: m.Compare(None, m.Limit("", (it,))) if it.plain_unit else None, "rule.rare")
simple("Trait <- -unnamed", lambda: m.Blank(None))
simple(
    "Trait <- -both Trait", lambda listed: replace(listed, operator="both") if isinstance(listed, m.Joined) else None
)
simple("Trait <- Trait -is? -related", lambda trait: trait, "rule.loose")
simple("Cond <- -comparative Cond -than Cond", lambda first, second: m.Joined("versus", (first, second)))
simple("Cond <- Trait")
simple("Cond <- Trait -generic", lambda trait: trait, "rule.loose")  # "unsolved cases"
simple("Cond <- -not|without -pronoun|ones Cond", m.Not, "rule.loose")  # "leave out those with a pool"
simple("Cond <- When", lambda limit: m.Compare(None, limit))
simple("Cond <- -with|have field -present?", m.Has, "rule.loose")
simple(
    "Cond <- -relative|someone|and -is? field", lambda links: m.Has(narrowed_to(links, _counts_from_none)), "rule.loose"
)
simple("Cond <- -with|have -any field", m.Has, "link.joined")
simple("Cond <- -with|have? -without field -is? -related?", lambda links: m.Not(m.Has(links)))
simple("Cond <- -not -verb|at field", lambda links: m.Not(m.Has(narrowed_to(links, _counts_from_none))), "rule.verb")
simple("Cond <- -in field", lambda links: m.Has(narrowed_to(links, _counts_from_none)), "rule.loose")  # "in stock"
simple("Cond <- field -nothing", lambda links: m.Not(m.Has(narrowed_to(links, _counts_from_none))))
simple("Cond <- -not -soft field", lambda links: m.Not(m.Has(links)), "rule.loose")  # "did not get a rating"


def _is_a_price(limit: m.Limit) -> bool:
    return getattr(getattr(limit.operands[0], "amount", None), "is_money", False)


def _counts_from_none(link: Link) -> bool:
    return bool(link.column.value_range and link.column.value_range[0] == 0)


@rule("Trait <- value")
def value(links: m.Links) -> m.Equals:
    charge("rule.implied_field", not any(link.column.is_category for link in links))
    return m.Equals(links)


@rule("Trait <- field")
@rule("Trait <- field -is? -allowed")
def flag(links: m.Links) -> m.Has:
    return m.Has(narrowed_to(links, lambda link: is_flag(link.column)))


simple("Trait <- cmp field", lambda way, links: flag(links) if way == "<" else None, "rule.loose")  # "under warranty"


simple("Trait <- -out_of|denies field", lambda links: m.Not(flag(links)))
simple(
    "Trait <- -out_of field", lambda links: m.Not(m.Has(narrowed_to(links, lambda link: link.column.type == "integer")))
)


simple("Trait <- negative_flag", lambda links: m.Not(flag(links)))


@rule("Trait <- field -is|of|to? value|name")
def field_is(fields: m.Links, values: m.Links) -> m.Equals:
    """A field that holds the value beside it is less doubtful than its name made it."""
    found = narrowed_to(values, lambda link: any(link.column is each.column for each in fields))
    charge("link.doubt", (narrowed_to(fields, lambda link: link.column is found[0].column)[0].score - 1) / 2)
    return m.Equals(found)


simple("Trait <- value -is|in|at? field", lambda values, fields: field_is(fields, values))


simple("Trait <- field -is -not value|name", lambda fields, values: m.Not(field_is(fields, values)))
simple("Trait <- -any field -but value|name", lambda fields, values: m.Not(field_is(fields, values)), "link.joined")


@rule("Trait <- field -is? word|code|quoted|yes_no", "rule.loose")
def field_is_word(scene: Scene, fields: m.Links, text: str) -> m.Equals | None:
    """A value that looks like grammar alone: route A, wheelchair = no."""
    links = [
        link for each in fields[:3] for link in scene.vocabularies[each.layer].in_field(each.field, words_of(text))
    ]
    return m.Equals(tuple(links)) if links else None


@rule("Trait <- Number|word|code field", "rule.loose")
def code_before_field(scene: Scene, code: m.Number | str, fields: m.Links) -> m.Equals | None:
    require(isinstance(code, str) or code.is_whole)
    charge("link.doubt", (fields[0].score - 1) / 2)
    return field_is_word(scene, fields, code if isinstance(code, str) else f"{code.amount:g}")


@rule("Trait <- When", "attach.before")
def dated(limit: m.Limit) -> m.Compare | None:
    is_a_span = limit.operator == "between" and getattr(limit.operands[0], "period", "weekday") != "weekday"
    return None if is_a_span else m.Compare(None, limit)


@rule("Trait <- Trait or|and|versus|comma Trait")
@rule("Cond <- Cond or|and|versus Cond", "rule.loose")
def joined(first: m.Condition, word: str, second: m.Condition) -> m.Joined:
    """Commas take their meaning from the word that ends the list. A list grows to the right, so it has one parse."""
    operator = (
        word if word in ("or", "and", "versus") else getattr(second, "operator", "") * isinstance(second, m.Joined)
    )
    require(operator and first != second and not (isinstance(first, m.Joined) and first.operator == operator))
    if isinstance(first, m.Not) and isinstance(first.condition, m.Equals) and isinstance(second, m.Equals):
        require(operator != "or")  # "not A or B" denies both
    if isinstance(first, m.Not) and operator == "or" and isinstance(first.condition, m.Compare):
        require(not (isinstance(second, m.Compare) and second.measure is None))  # as does "not in March or April"
    rest = second.conditions if isinstance(second, m.Joined) and second.operator == operator else (second,)
    return m.Joined(operator, (first, *rest))


@rule("Cond <- Cond or|and|versus Number")
@rule("Cond <- Cond or|and Limit")
def or_another(first: m.Compare | m.Joined, word: str, other: m.Number | m.Limit) -> m.Joined | None:
    """The first condition again with another number or limit: "ward 4 or 7"."""
    *before, last = first.conditions if isinstance(first, m.Joined) and first.operator == word else (first,)
    last = expect(last, m.Compare)
    require(not (isinstance(other, m.Limit) and not isinstance(other.operands[0], m.Number | m.Moment)))
    require(last.measure if isinstance(other, m.Limit) else last.limit.operator in ("", "="))
    return m.Joined(
        word, (*before, last, m.Compare(last.measure, other if isinstance(other, m.Limit) else m.Limit("=", (other,))))
    )


@rule("Cond <- -with|have|at|for|of|from|by|named Trait")
def with_trait(condition: m.Condition) -> m.Condition | None:
    return None if any(isinstance(part, m.Compare) for part in m.walk(condition)) else condition


@rule("Cond <- -verb -by|with|to|in|at|of|from? Trait", "rule.verb")
@rule("Cond <- -do|have Trait -verb", "rule.verb")
def verb_with_trait(condition: m.Condition) -> m.Condition | None:
    charge("rule.rare", isinstance(condition, m.Equals) and condition.links[0].column.distinct > _FEW_VALUES)
    return with_trait(condition)


simple(
    "Cond <- Trait -verb",
    lambda trait: verb_with_trait(trait) if isinstance(trait, m.Equals) else None,
    "rule.verb",
    "rule.loose",
)


@rule("Cond <- -verb -by|with|to|in|at|from? Cond", "rule.verb")
def served_by(condition: m.Compare | m.Relation) -> m.Condition | None:
    """The verb adds nothing to a condition that names its own field, or a distance."""
    return (
        condition
        if isinstance(getattr(condition, "measure", None), m.Field) or getattr(condition, "distance", None)
        else None
    )


@rule("Cond <- Cond -or Text")
def or_another_text(first: m.Matches, text: str) -> m.Joined:
    return m.Joined("or", (first, replace(first, text=text)))


@rule("Cond <- -verb|field? cmp -pronoun", "rule.loose")
def more_than_that(scene: Scene, operator: str) -> m.Compare | None:
    """Than the statistic that was just given, of a whole layer."""
    plan = given(given(scene.previous).plan)
    match plan.steps:
        case (n.Aggregate((n.Item(n.Call(function, (n.Name(field),), None)),)),):
            return m.Compare(m.Field((Link(scene.own(plan), 1, field),)), m.Limit(operator, (m.Stat(function),)))
    return None


@rule("Cond <- -in Trait -place_word?")
def in_a_place(condition: m.Condition) -> m.Condition | None:
    if isinstance(condition, m.Joined):
        return replace(condition, conditions=tuple(in_a_place(part) or part for part in condition.conditions))
    return (
        replace(condition, is_place=True)
        if isinstance(condition, m.Equals)
        else condition
        if isinstance(condition, m.Has)
        else None
    )


@rule("Cond <- -outside Trait")
def outside_a_place(condition: m.Equals) -> m.Not:
    return m.Not(replace(condition, is_place=True))


@rule("Cond <- -with|have? -without Trait", "rule.loose")
def without_trait(condition: m.Equals | m.Joined) -> m.Not:
    return m.Not(condition)


@rule("Cond <- -with|have? Measure -is? -blank")
@rule("Cond <- -with|have? -blank Measure")
@rule("Cond <- -with|have? -without Measure -present")
def blank(measure: m.Field) -> m.Blank:
    return m.Blank(measure)


@rule("Cond <- -not -is? field")
def never_inspected(links: m.Links) -> m.Blank:
    """A verb that names a date."""
    return m.Blank(m.Field(narrowed_to(links, lambda link: holds_times(link.column) and link.said[-1].endswith("ed"))))


simple(
    "Cond <- -with|have? Amount Stat Limit",
    lambda of, stat, limit: m.Compare(statistic_of(stat, of), limit) if stat == m.SUM else None,
)


@rule("Cond <- Cond Stat", "link.joined")
def over_ten_in_total(condition: m.Compare, stat: m.Stat) -> m.Compare | None:
    is_plain = isinstance(condition.measure, m.Field | m.Quality) and stat.function in ("sum", "mean")
    return replace(condition, measure=m.Figure(stat, condition.measure)) if is_plain else None


@rule("Trait <- -not Trait")
@rule("Cond <- -not -have|is? Cond")
def negation(condition: m.Condition) -> m.Condition:
    """It takes one condition, or a choice of them."""
    parts = condition.conditions if isinstance(condition, m.Joined) and condition.operator == "and" else ()
    require(all(isinstance(each, m.Equals) for each in parts))
    charge("rule.loose", isinstance(condition, m.Not))
    return condition.condition if isinstance(condition, m.Not) else m.Not(condition)


@rule("Cond <- -with|have? Measure -verb Limit", "rule.verb")
@rule("Cond <- -with|have? Measure|Figure|Of -is|of? Limit")
@rule("Cond <- -with|have? Measure -is? When")
def compared(measure: m.Measure, limit: m.Limit) -> m.Compare | None:
    is_text = isinstance(measure, m.Field) and not any(link.column.holds_figures for link in measure.links)
    fields = [part.links[0] for part in m.walk(measure) if isinstance(part, m.Field)]
    last, amount = next(reversed(fields), None), getattr(limit.operands[0], "amount", 999)
    is_age = (
        last
        and amount < 110
        and (
            f"{amount:g}" in last.field
            or ((last.is_plural or last.said == ("people",)) and "people" in lexicon().tags(*last.said))
        )
    )
    is_its_key = last and is_key(last.column) and not is_listed(" ".join(last.said), "ids") and len(last.said) == 1
    return None if is_text or is_age or is_its_key or measure == m.Distance() else m.Compare(measure, limit)


@rule("Cond <- -with|have? Amount -is|soft|verb? Limit -of -pronoun? Amount", "link.joined")
def over_a_fifth_of(part: m.Measure, limit: m.Limit, whole: m.Measure) -> m.Compare | None:
    unit = getattr(limit.operands[-1], "plain_unit", None)
    return m.Compare(m.Formula("percent", part, whole), limit) if unit and unit.measures == "percent" else None


@rule("Cond <- -with|have? Measure -is|of|hash? Number")
def equal_to(measure: m.Field | m.Period, amount: m.Number) -> m.Compare:
    return m.Compare(measure, m.Limit("", (amount,)))


@rule("Cond <- -with Measure -is Measure", "rule.loose")
def equal_fields(first: m.Field, second: m.Field) -> m.Compare | None:
    return m.Compare(first, m.Limit("=", (second,))) if m.is_numeric(first) and m.is_numeric(second) else None


@rule("Cond <- -with|have? Limit -in|of|for? Amount")
@rule("Cond <- -verb|do Limit -in|of? Amount", "rule.loose")
@rule("Cond <- -with|have? Limit -per Measure", "rule.loose")
def over_a_hundred_beds(limit: m.Limit, amount: m.Measure) -> m.Compare | None:
    return m.Compare(amount, limit) if isinstance(limit.operands[0], m.Number | m.Stat) else None


simple(
    "Trait <- Limit field",
    lambda limit, links: None if links[0].is_plural else over_a_hundred_beds(limit, m.Field(links)),
    "rule.rare",
)


@rule("Cond <- -verb Number Amount or_more", "rule.verb")
@rule("Cond <- -with|have? Number Amount or_more?")
def eight_floors(count: m.Number, amount: m.Field | m.Figure | m.Of | m.Formula, operator: str | None) -> m.Compare:
    charge("rule.loose", not operator)
    charge("rule.rare", isinstance(amount, m.Figure) and not operator)
    return m.Compare(amount, m.Limit(operator or "", (count,)))


@rule("Cond <- -with|have? Limit", "rule.loose")
def over_two_acres(limit: m.Limit) -> m.Compare | None:
    first = limit.operands[0]
    charge("rule.loose", getattr(first, "is_bare", False))  # an age
    return m.Compare(None, limit) if isinstance(first, m.Number | m.Field) and not is_time(limit) else None


@rule("Cond <- -have|is? field Limit -times")
def broken_twice(links: m.Links, limit: m.Limit) -> m.Compare | None:
    return (
        m.Compare(m.Field(links), limit) if links[0].column.type == "integer" and not is_key(links[0].column) else None
    )


@rule("Cond <- field Limit field")
def split_field(first: m.Links, limit: m.Limit, second: m.Links) -> m.Compare:
    """A field's name on both sides of its limit: "affected over 100 customers"."""
    both = tuple(link for link in second if any(link.column is other.column for other in first))
    require(both)
    charge("link.doubt", first[0].score + second[0].score - 2)
    return m.Compare(m.Field(both), limit)


@rule("Cond <- Limit adjective")
def five_metres_tall(limit: m.Limit, adjective: Adjective) -> m.Compare:
    """ "An hour late" is of a field of durations, and not of a date."""
    is_a_duration = adjective.nouns == ("time",) and getattr(limit.operands[0], "plain_unit", None)
    return m.Compare(None if is_a_duration and adjective.more else m.Quality(adjective), limit)


@rule("Cond <- -verb more Amount -than Set|Of|Stat|Average|Amount", "rule.verb")
@rule("Cond <- -with|have? more Amount -than Number|Set|Of|Stat|Average|Amount")
def more_beds_than(operator: str, amount: m.Measure | None, operand: m.Operand) -> m.Compare | None:
    return m.Compare(amount, m.Limit(operator, (operand,))) if getattr(operand, "is_single", True) else None


simple(
    "Cond <- Amount more -per? -period? -than Set|Average",
    lambda amount, way, other: more_beds_than(way, amount, other),
)


@rule("Cond <- -with|have? Limit -and Limit Amount", "link.joined")
def two_limits(first: m.Limit, second: m.Limit, amount: m.Measure) -> m.Joined:
    return m.Joined("and", tuple(given(over_a_hundred_beds(limit, amount)) for limit in (first, second)))


@rule("Cond <- -with|have? Measure -is? comparative -than Number|Set|Of|Stat|Average|Figure|Measure")
def height_greater_than(measure: m.Measure | None, adjective: Adjective, operand: m.Operand) -> m.Compare | None:
    return more_beds_than(">" if adjective.more else "<", measure, operand)


@rule("Cond <- comparative -than Number|Moment|Set|Of|Stat|Average|Figure")
def taller_than(adjective: Adjective, operand: m.Operand) -> m.Compare | None:
    return height_greater_than(
        operand.measure if isinstance(operand, m.Of) else m.Quality(adjective), adjective, operand
    )


@rule("Cond <- -with|have? Measure cmp every Set")
def above_every(measure: m.Measure, operator: str, quantifier: str, things: m.Things) -> m.Compare:
    stat = m.Stat("max" if (quantifier == "all") == operator.startswith(">") else "min")
    return m.Compare(measure, m.Limit(operator, (m.Figure(stat, measure, things),)))


simple("Cond <- -with|have? more Amount -than every Set", lambda way, amount, *rest: above_every(amount, way, *rest))


@rule("Cond <- comparative -than every Set")
def taller_than_every(adjective: Adjective, quantifier: str, things: m.Things) -> m.Compare:
    return above_every(m.Quality(adjective), ">" if adjective.more else "<", quantifier, things)


@rule("Cond <- -with|have? cmp? Times -as_many Amount -is Amount")
def twice_as_many(operator: str | None, times: float, amount: m.Measure, other: m.Measure) -> m.Compare:
    return m.Compare(amount, m.Limit(operator or ">=", (other,), times))


simple(
    "Limit <- comparative -than Number",
    lambda it, amount: (
        m.Limit(">" if it.more else "<", (amount,)) if amount.plain_unit and it.nouns[:1] == ("length",) else None
    ),
)


@rule("Cond <- -verb|ordinal? comparative -than Number", "rule.loose")
def longer_than_ten_minutes(adjective: Adjective, amount: m.Number) -> m.Compare | None:
    return height_greater_than(None, adjective, amount) if amount.plain_unit else None


@rule("Cond <- -with|have|verb? more Amount -verb|soft|field? -in Year|Moment -than -in? Year|Moment")
def more_than_in(operator: str, amount: m.Measure, *times: int | m.Moment) -> m.Compare:
    """As a change from the second time to the first or, with years, from the earlier to the later."""
    is_turned = isinstance(times[0], int) and isinstance(times[1], int) and times[0] < times[1]
    ends = tuple(m.Number(each) if isinstance(each, int) else each for each in times[:: 1 if is_turned else -1])
    return m.Compare(m.Change(amount, ends, is_fall=is_turned), m.Limit(operator, (m.Number(0),)))


simple(
    "Cond <- -with|have? Amount -is? more -in Year|Moment -than -in? Year|Moment",
    lambda of, way, *times: more_than_in(way, of, *times),
)


@rule("Cond <- -with|have|in|at|from|of? -same Measure -is Set", "link.joined")
def same_as(measure: m.Field | m.Period, things: m.Things) -> m.Compare | None:
    return m.Compare(measure, m.Limit("=", (things,))) if things.is_single else None


@rule("Cond <- -with|have? Measure", "rule.loose")
def that_grew(change: m.Change) -> m.Compare:
    return m.Compare(change, m.Limit(">", (m.Number(0),)))


@rule("Cond <- -with Set Stat Limit")
def add_up_to(scene: Scene, things: m.Things, stat: m.Stat, limit: m.Limit) -> m.Compare | None:
    """As in "whose sales add up to over 1,000", which is of money."""
    links = tuple(
        link for noun in ("amount", "cost") for link in field_links(scene, noun) if link.layer is things.layer
    )
    return m.Compare(m.Figure(stat, m.Field(links), things), limit) if links and stat == m.SUM else None


@rule("Trait <- -free", "rule.loose")
def free_of_charge(scene: Scene) -> m.Compare | None:
    prices = ((layer, it) for layer in scene.vocabularies for it in layer.figures if is_money(it))
    links = tuple(Link(layer, 1, it.name) for layer, it in prices if it.value_range and it.value_range[0] == 0)
    return m.Compare(m.Field(links), m.Limit("=", (m.Number(0),))) if links else None


@rule("Cond <- -holds Limit -people?")
def holds_people(scene: Scene, limit: m.Limit) -> m.Compare | None:
    return m.Compare(m.Field(links), limit) if (links := field_links(scene, "capacity")) else None


@rule("Cond <- Limit period adjective")
def years_old(scene: Scene, limit: m.Limit, period: str, adjective: Adjective) -> m.Compare:
    """By a field of ages, or else by when a thing began."""
    require(period == "year" and adjective.nouns == ("time",))
    if maybe(ages := field_links(scene, "age")):
        return m.Compare(m.Field(ages), limit)
    charge("rule.loose", bool(ages))
    then = ago(scene, expect(limit.operands[0], m.Number).amount, period)
    return m.Compare(m.TIME, m.Limit(given(REVERSED.get(limit.operator)), (then,)))


@rule("Cond <- comparative -than Number period -adjective?")
def older_than_years(scene: Scene, adjective: Adjective, amount: m.Number, period: str) -> m.Compare | None:
    return years_old(scene, m.Limit("<" if adjective.more else ">", (amount,)), period, adjective)


simple("Text <- -word_word? quoted")
simple("Text <- -word_word word")
simple("Text <- word", lambda text: text, "rule.rare")


@rule("Cond <- -with|have|in? Measure -relative|have? text Text")
def name_contains(measure: m.Field, operator: str, text: str) -> m.Matches:
    return m.Matches(operator, measure, text)


@rule("Cond <- -with|have Text -or Text -in -pronoun? Measure")
def either_in_the_name(first: str, second: str, measure: m.Field) -> m.Joined:
    return or_another_text(m.Matches("contains", measure, first), second)


@rule("Cond <- text Text")
def starting_with(operator: str, text: str) -> m.Matches:
    charge("rule.rare", operator == "contains")
    return m.Matches(operator, None, text)


@rule("Cond <- -with|have Text -thing? -in -pronoun? Measure")
def in_the_name(text: str, measure: m.Measure) -> m.Matches | None:
    return m.Matches("contains", measure, text) if isinstance(measure, m.Field) else None


simple(
    "Cond <- -with|have word Measure",
    lambda text, field: in_the_name(text, field) if text[0].isupper() else None,
    "rule.rare",
)


@rule("Cond <- -with|have? field -in|to|from|at|of|is? Trait")
def through_a_key(role: m.Links, condition: m.Equals) -> m.Via | None:
    """The field is a key, and the condition is on what it refers to."""
    return None if any(holds_times(link.column) for link in role) else m.Via(role, condition)


simple("Cond <- -with Measure -have Text -each_of_them", lambda field, text: in_the_name(text, field))


simple("Cond <- Measure -with Text -each_of_them", lambda field, text: in_the_name(text, field))
simple("Cond <- Trait|Cond -discounted", negation)


@rule("Cond <- -with|have? Limit -of -pronoun? Amount -is|have|relative? Amount", "link.joined")
def a_third_of_them_are(limit: m.Limit, whole: m.Field, part: m.Field) -> m.Compare | None:
    return over_a_fifth_of(part, limit, whole)


@rule("Cond <- -with|have? Amount -is|at? Limit Per", "link.joined")
def so_much_for_each(amount: m.Measure, limit: m.Limit, rate: m.Formula) -> m.Compare:
    return m.Compare(replace(rate, left=amount), limit)


simple("Trait <- field -free", lambda links: m.Not(m.Has(links)))


@rule("Trait <- ages", "rule.loose")
def the_over_forties(text: str) -> m.Compare:
    side, age = words_of(text.lower().removesuffix("s").replace("five", "5"))
    return m.Compare(None, m.Limit(">" if side == "over" else "<", (m.Number(float(age)),)))


@rule("Cond <- -with|have? Limit -in|of Set Stat?", "link.joined")
def so_much_in_grants(scene: Scene, limit: m.Limit, things: m.Things, stat: m.Stat | None) -> m.Compare | None:
    return add_up_to(scene, things, stat or m.SUM, limit) if _is_a_price(limit) and things.kind == Kind.NONE else None


@rule("Trait <- -ongoing", "rule.loose")
def still_open(scene: Scene) -> m.Blank | None:
    """It has no date of closing yet."""
    dates = ((layer, it) for layer in scene.vocabularies for it in layer.columns.values() if it.dates is not None)
    links = tuple(
        Link(layer, 1, it.name) for layer, it in dates if is_listed(it.name, "endings") and not it.present.all()
    )
    is_stated = any(each.as_value(("open",)) for each in scene.vocabularies.values())
    return m.Blank(m.Field(links)) if links and not is_stated else None


@rule("Cond <- -with|have field and|or field -is? -both? Limit", "link.joined")
def both_over(first: m.Links, word: str, second: m.Links, limit: m.Limit) -> m.Joined:
    return m.Joined(word, tuple(given(compared(m.Field(each), limit)) for each in (first, second)))


@rule("Cond <- -with|have field and|or field -is? -both? -blank", "link.joined")
def both_blank(first: m.Links, word: str, second: m.Links) -> m.Joined:
    return m.Joined(word, tuple(m.Blank(m.Field(each)) for each in (first, second)))


@rule("Cond <- -with field and|or field -is -both? yes_no", "link.joined")
def both_false(first: m.Links, word: str, second: m.Links, answer: str) -> m.Joined:
    return m.Joined(word, tuple(flag(each) if answer == "yes" else m.Not(flag(each)) for each in (first, second)))


@rule("Cond <- -with|have? more Measure -than -any Set", "link.joined")
def more_than_any(operator: str, measure: m.Field, things: m.Things) -> m.Compare | None:
    return above_every(measure, operator, "all", things) if things.steps else None


@rule("Cond <- -in|during month or|and month Year", "link.joined")
def months_of_a_year(first: int, word: str, second: int, year: int) -> m.Joined:
    return m.Joined(word, tuple(m.Compare(None, m.Limit("=", (month_of_year(it, year),))) for it in (first, second)))


simple(
    "Cond <- field -in month or|and month Year",
    lambda links, *months: _of_a_field(links, months_of_a_year(*months)),
    "link.joined",
)


def _of_a_field(links: m.Links, listed: m.Joined) -> m.Joined:
    tests = (replace(expect(each, m.Compare), measure=m.Field(links)) for each in listed.conditions)
    return replace(listed, conditions=tuple(tests))
