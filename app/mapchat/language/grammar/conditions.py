"""Conditions on fields, on time and on position."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding.conditions import narrowed
from mapchat.language.binding.measures import field_links
from mapchat.language.grammar.measures import is_numeric, narrowed_to, of_a_year
from mapchat.language.grammar.rules import rule
from mapchat.language.lexicon import Adjective
from mapchat.language.linking.schema_words import holds_times, is_flag
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Features, Option, option
from mapchat.language.words import words_of

_FEW_VALUES = 12

# A Trait is a condition that can stand before its noun: a value, a flag or a year.


@rule("Trait <- value")
def value(links: m.Links) -> Option[m.Equals]:
    return option(m.Equals(links), "rule.implied_field" * (not any(link.column.is_category for link in links)))


@rule("Trait <- field")
@rule("Trait <- field -is? -allowed")
def flag(links: m.Links) -> Option[m.Has] | None:
    found = narrowed_to(links, [is_flag(link.column) for link in links])
    return found.giving(m.Has(found.value)) if found else None


def _confirmed(fields: m.Links) -> Features:
    """A field that holds the value beside it is less doubtful than its name made it."""
    return (Feature("link.doubt", (fields[0].score - 1) / 2),)


@rule("Trait <- field -is|of|to? value|name")
def field_is(fields: m.Links, values: m.Links) -> Option[m.Equals] | None:
    scores = {(link.layer, link.field): link for link in reversed(fields)}
    found = narrowed_to(values, [(link.layer, link.field) in scores for link in values])
    if found is None:
        return None
    doubt = narrowed_to(fields, [link is scores[found.value[0].layer, found.value[0].field] for link in fields])
    return found.giving(m.Equals(found.value), doubt.features if doubt else (), _confirmed(fields))


@rule("Trait <- value -is|in|at? field")
def is_the_field(values: m.Links, fields: m.Links) -> Option[m.Equals] | None:
    return field_is(fields, values)


@rule("Trait <- field -is? word|code|quoted|yes_no")
def field_is_word(scene: Scene, fields: m.Links, text: str) -> Option[m.Equals] | None:
    """A value that looks like grammar alone: route A, wheelchair = no."""
    links = [
        link for each in fields[:3] for link in scene.vocabularies[each.layer].in_field(each.field, words_of(text))
    ]
    return option(m.Equals(tuple(links)), "rule.loose") if links else None


@rule("Trait <- field -is quoted", "rule.literal")
def field_is_text(fields: m.Links, text: str) -> m.Matches:
    return m.Matches("=", m.Field(fields), text)


@rule("Trait <- Number|word|code field", "rule.loose")
def code_before_field(scene: Scene, code: m.Number | str, fields: m.Links) -> Option[m.Equals] | None:
    text = f"{code.amount:g}" if isinstance(code, m.Number) else code
    is_code = isinstance(code, str) or code.is_whole
    links = [
        link
        for each in fields[:3]
        if is_code
        for link in scene.vocabularies[each.layer].in_field(each.field, words_of(text))
    ]
    return option(m.Equals(tuple(links)), _confirmed(fields)) if links else None


@rule("Trait <- When", "attach.before")
def dated(limit: m.Limit) -> m.Compare | None:
    return None if limit.operator == "between" and isinstance(limit.operands[0], m.Moment) else m.Compare(None, limit)


@rule("Trait <- -not Trait")
def not_trait(condition: m.Condition) -> m.Not | None:
    return negation(condition)


@rule("Trait <- unnamed")
def unnamed(_word: str) -> m.Blank:
    return m.Blank(None)


@rule("Trait <- negative_flag")
@rule("Trait <- -out_of|denies field")
def unlit(links: m.Links) -> Option[m.Not] | None:
    found = flag(links)
    return found.giving(m.Not(found.value)) if found else None


@rule("Trait <- Trait or|and|versus|comma Trait")
@rule("Cond <- Cond or|and|versus Cond", "rule.loose")
def joined(first: m.Condition, word: str, second: m.Condition) -> m.Joined | None:
    """Commas take their meaning from the word that ends the list. A list grows to the right, so it has one parse."""
    operator = word if word in ("or", "and", "versus") else second.operator if isinstance(second, m.Joined) else ""
    if not operator or (isinstance(first, m.Joined) and first.operator == operator) or first == second:
        return None
    rest = second.conditions if isinstance(second, m.Joined) and second.operator == operator else (second,)
    return m.Joined(operator, (first, *rest))


@rule("Cond <- Cond or|and|versus Number|value|Set")
def or_another(first: m.Condition, word: str, other: object) -> m.Joined | None:
    """The first condition again with another number or value: "ward 4 or 7"."""
    last = first.conditions[-1] if isinstance(first, m.Joined) and first.operator == word else first
    if isinstance(last, m.Compare) and isinstance(other, m.Number) and last.limit.operator in ("", "="):
        second = replace(last, limit=m.Limit("=", (other,)))
        return m.Joined(
            word, (*(first.conditions if last is not first and isinstance(first, m.Joined) else (first,)), second)
        )
    return None


@rule("Cond <- Trait")
def trait(condition: m.Condition) -> m.Condition:
    return condition


@rule("Cond <- When")
def when(limit: m.Limit) -> m.Compare:
    return m.Compare(None, limit)


@rule("Cond <- -with|have|at|for|of|from|by|named Trait")
def with_trait(condition: m.Condition) -> m.Condition | None:
    inner = condition.conditions[0] if isinstance(condition, m.Joined) else condition
    return None if isinstance(inner, m.Compare) else condition


@rule("Cond <- -verb -by|with|to|in|at? Trait", "rule.verb")
@rule("Cond <- -do|have Trait -verb", "rule.verb")
def verb_with_trait(condition: m.Condition) -> Option[m.Condition] | None:
    is_free_text = isinstance(condition, m.Equals) and condition.links[0].column.distinct > _FEW_VALUES
    return option(condition, "rule.rare" * is_free_text) if with_trait(condition) else None


@rule("Cond <- -verb -by|with|to|in|at? Cond", "rule.verb")
def served_by(condition: m.Condition) -> m.Condition | None:
    """The verb adds nothing to a condition that names its own field."""
    return condition if isinstance(condition, m.Compare) and isinstance(condition.measure, m.Field) else None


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
def outside_a_place(condition: m.Condition) -> m.Not | None:
    return m.Not(replace(condition, is_place=True)) if isinstance(condition, m.Equals) else None


@rule("Cond <- -with|have field -present?", "rule.loose")
def with_field(links: m.Links) -> m.Has:
    return m.Has(links)


@rule("Cond <- -with|have -any field", "link.joined")
def with_any(links: m.Links) -> m.Has:
    return m.Has(links)


@rule("Cond <- -with|have? -without field")
def without_field(links: m.Links) -> m.Not:
    return m.Not(m.Has(links))


@rule("Cond <- -with|have? -without Trait", "rule.loose")
def without_trait(condition: m.Condition) -> m.Not | None:
    return m.Not(condition) if isinstance(condition, m.Equals | m.Joined) else None


@rule("Cond <- -with|have? Measure -is? -blank")
@rule("Cond <- -with|have? -blank Measure")
@rule("Cond <- -with|have? -without Measure -present")
def blank(measure: m.Measure) -> m.Blank | None:
    return m.Blank(measure) if isinstance(measure, m.Field) else None


@rule("Cond <- -not -have? Cond")
def negation(condition: m.Condition) -> m.Not | None:
    """It takes one condition, or a choice of them."""
    is_list = (
        isinstance(condition, m.Joined)
        and condition.operator == "and"
        and not all(isinstance(each, m.Equals) for each in condition.conditions)
    )
    return None if isinstance(condition, m.Not) or is_list else m.Not(condition)


@rule("Cond <- -with|have? Measure|Figure|Of -is|of? Limit")
@rule("Cond <- -with|have? Measure -is? When")
def compared(measure: m.Measure, limit: m.Limit) -> m.Compare | None:
    if isinstance(measure, m.Field) and not any(link.column.holds_figures for link in measure.links):
        return None
    return None if isinstance(measure, m.Distance) and measure.to is None else m.Compare(measure, limit)


@rule("Cond <- -with|have? Measure -is|of|hash? Number")
def equal_to(measure: m.Measure, amount: m.Number) -> m.Compare | None:
    return m.Compare(measure, m.Limit("", (amount,))) if isinstance(measure, m.Field | m.Period | m.Formula) else None


@rule("Cond <- -with|have? Limit -in|of? Amount")
@rule("Cond <- -verb|do Limit -in|of? Amount", "rule.loose")
def over_a_hundred_beds(limit: m.Limit, amount: m.Measure) -> m.Compare | None:
    return m.Compare(amount, limit) if isinstance(limit.operands[0], m.Number | m.Stat) else None


@rule("Cond <- -with|have? Number Amount or_more?")
def eight_floors(count: m.Number, amount: m.Measure, operator: str | None) -> Option[m.Compare] | None:
    if isinstance(amount, m.Shape | m.Period | m.Distance):
        return None
    is_things = isinstance(amount, m.Figure)
    return option(
        m.Compare(amount, m.Limit(operator or "", (count,))),
        "rule.loose" * (not operator),
        "rule.rare" * (is_things and not operator),
    )


@rule("Cond <- -with|have? Limit", "rule.loose")
def over_two_acres(limit: m.Limit) -> m.Compare | None:
    first = limit.operands[0]
    return m.Compare(None, limit) if isinstance(first, m.Number) and (first.unit or first.plain_unit) else None


@rule("Cond <- -verb? comparative -than Number", "rule.loose")
def longer_than_ten_minutes(adjective: Adjective, amount: m.Number) -> m.Compare | None:
    return m.Compare(None, m.Limit(_operator(adjective), (amount,))) if amount.plain_unit else None


@rule("Cond <- field Limit field")
def split_field(first: m.Links, limit: m.Limit, second: m.Links) -> Option[m.Compare] | None:
    """A field's name on both sides of its limit: "affected over 100 customers"."""
    both = [link for link in second if any((link.layer, link.field) == (other.layer, other.field) for other in first)]
    return (
        option(m.Compare(m.Field(tuple(both)), limit), (Feature("link.doubt", first[0].score + second[0].score - 2),))
        if both
        else None
    )


@rule("Cond <- Limit adjective")
def feet_deep(limit: m.Limit, adjective: Adjective) -> m.Compare:
    return m.Compare(m.Quality(adjective), limit)


def _operator(adjective: Adjective) -> str:
    return ">" if adjective.more else "<"


@rule("Cond <- comparative -than Number|Moment|Set|Of|Stat|Figure")
def taller_than(adjective: Adjective, operand: m.Operand) -> m.Compare | None:
    if isinstance(operand, m.Things) and not operand.is_single:
        return None
    measure = operand.measure if isinstance(operand, m.Of) else m.Quality(adjective)
    return m.Compare(measure, m.Limit(_operator(adjective), (operand,)))


@rule("Cond <- -with|have? Measure -is? comparative -than Number|Set|Of|Stat|Figure|Measure")
def height_greater_than(measure: m.Measure, adjective: Adjective, operand: m.Operand) -> m.Compare | None:
    if isinstance(operand, m.Things) and not operand.is_single:
        return None
    return m.Compare(measure, m.Limit(_operator(adjective), (operand,)))


@rule("Cond <- -with|have? more Amount -than Set|Of|Stat|Amount")
def more_beds_than(operator: str, amount: m.Measure, operand: m.Operand) -> m.Compare | None:
    return (
        None
        if isinstance(operand, m.Things) and not operand.is_single
        else m.Compare(amount, m.Limit(operator, (operand,)))
    )


@rule("Cond <- -with|have? more Measure -in Year -than -in? Year")
def more_than_in(operator: str, measure: m.Measure, year: int, other: int) -> m.Compare | None:
    first, second = of_a_year(year, measure), of_a_year(other, measure)
    return m.Compare(first.value, m.Limit(operator, (second.value,))) if first and second else None


@rule("Cond <- Limit period adjective")
def years_old(scene: Scene, limit: m.Limit, period: str, adjective: Adjective) -> m.Compare | None:
    ages = tuple(field_links(scene, "age")) if period == "year" and adjective.nouns == ("time",) else ()
    return m.Compare(m.Field(ages), limit) if ages else None


@rule("Cond <- comparative -than Number period -adjective?")
def older_than_years(scene: Scene, adjective: Adjective, amount: m.Number, period: str) -> m.Compare | None:
    return years_old(scene, m.Limit("<" if adjective.more else ">", (amount,)), period, adjective)


@rule("Cond <- -have? -is? done", "rule.loose")
def inspected(links: m.Links) -> m.Relation:
    """A verb whose noun is another layer's name: it has a row there."""
    return m.Relation("has", m.Things(links[0].layer))


@rule("Text <- -word_word? quoted")
def quoted(text: str) -> str:
    return text


@rule("Text <- -word_word? word", "rule.rare")
def one_word(text: str) -> str:
    return text


@rule("Text <- -word_word? word word", "rule.rare", "rule.rare")
def two_words(first: str, second: str) -> str:
    return f"{first} {second}"


@rule("Cond <- -with|have? Measure -relative? text Text")
def name_contains(measure: m.Measure, operator: str, text: str) -> m.Matches | None:
    return m.Matches(operator, measure, text) if isinstance(measure, m.Field) else None


@rule("Cond <- text Text")
def starting_with(operator: str, text: str) -> Option[m.Matches]:
    return option(m.Matches(operator, None, text), "rule.rare" * (operator == "contains"))


@rule("Cond <- -with|have Text -in -pronoun? Measure")
@rule("Cond <- -with|have quoted Measure", "rule.loose")
def in_the_name(text: str, measure: m.Measure) -> m.Matches | None:
    return m.Matches("contains", measure, text) if isinstance(measure, m.Field) and not is_numeric(measure) else None


@rule("Cond <- -with|have word Measure", "rule.rare")
def with_word_in_field(text: str, measure: m.Measure) -> m.Matches | None:
    return in_the_name(text, measure) if text[0].isupper() else None


@rule("Cond <- -with|have? field -in|to|from|at|of|is? Trait")
def through_a_key(role: m.Links, condition: m.Condition) -> m.Via | None:
    """The field is a key, and the condition is on what it refers to."""
    return (
        m.Via(role, condition)
        if isinstance(condition, m.Equals) and not any(holds_times(link.column) for link in role)
        else None
    )


# Relations to other features. A Rel is one that lacks its other end.


@rule("Rel <- relation")
def relation(kind: str) -> m.Relation:
    return m.Relation(kind)


@rule("Rel <- wholly? -in")
def inside(wholly: str | None) -> m.Relation:
    return m.Relation("wholly in" if wholly else "in")


@rule("Rel <- have|with")
def having(word: str) -> m.Relation:
    return m.Relation("has", is_finite=word == "have")


@rule("Rel <- of|for|at|from", "rule.loose")
@rule("Rel <- verb -by|in|at|to|for?", "rule.verb")
def somehow(_word: str) -> m.Relation:
    return m.Relation("any")


@rule("Rel <- field -in|to|from|at|of|by?", "rule.loose")
def by_role(role: m.Links) -> m.Relation:
    return m.Relation("any", role=role)


@rule("Rel <- Span -of|from|to|around")
def near(limit: m.Limit) -> m.Relation:
    return m.Relation("near", distance=limit)


@rule("Cond <- Rel Set -place_word?")
def related(link: m.Relation, things: m.Things) -> m.Relation | None:
    return (
        None if things.size and not (things.rank or things.is_referent or things.name) else replace(link, things=things)
    )


@rule("Cond <- -outside Set")
def outside(things: m.Things) -> m.Not:
    return m.Not(m.Relation("in", things))


@rule("Cond <- -with|have? -without Set")
def has_none(things: m.Things) -> m.Not:
    """ "No park or school" and "no park and no school" say the same."""
    return m.Not(m.Relation("has", things))


@rule("Cond <- -not Set")
def other_than(things: m.Things) -> m.Not | None:
    return m.Not(m.Relation("is", things)) if things.name or things.is_referent or things.steps else None


@rule("Cond <- Span -each_of_them?", "rule.loose")
def within_reach(limit: m.Limit) -> m.Relation | None:
    """Of whatever the conversation is measuring from."""
    return m.Relation("near", distance=limit) if limit.operator else None


@rule("Cond <- Rel Limit Set")
def borders_at_least(link: m.Relation, limit: m.Limit, things: m.Things) -> m.Compare | None:
    is_count = all(isinstance(each, m.Number) and each.is_whole for each in limit.operands)
    return (
        m.Compare(m.Figure(m.COUNT, None, replace(things, reach=link)), limit)
        if is_count and not things.reach
        else None
    )


_INVERSE = {
    "in": "has",
    "has": "in",
    "any": "any",
    "crosses": "crosses",
    "borders": "borders",
    "touches": "touches",
    "near": "near",
}


def inverse(link: m.Relation, things: m.Things) -> m.Relation | None:
    return m.Relation(_INVERSE[link.kind], things, link.distance, link.role) if link.kind in _INVERSE else None


@rule("Cond <- -relative|do|is Set -is? Rel", "rule.loose")
@rule("Cond <- Set -is? Rel", "rule.loose", "rule.loose")
def that_it_lies_in(things: m.Things, link: m.Relation) -> m.Relation | None:
    """A clause with a gap: "that the river runs through"."""
    return inverse(link, things)


@rule("Cond <- -relative Set -verb?", "rule.rare")
def where_there_are(things: m.Things) -> m.Relation | None:
    return None if things.is_bare or things.is_implied else m.Relation("any", things)


@rule("Cond <- Trait Set", "rule.loose")
def failed_an_inspection(scene: Scene, condition: m.Condition, things: m.Things) -> list[Option[m.Relation]]:
    found = narrowed(scene, things, condition) if things.layer and things.layer.data.is_table else []
    return [each.giving(m.Relation("has", each.value)) for each in found]


@rule("Cond <- Rel -which Set -verb|relation|is?")
def through_which(link: m.Relation, things: m.Things) -> m.Relation | None:
    return inverse(link, things)


@rule("Cond <- -relative|do? -without Set -have? Rel", "rule.loose")
def that_none_lies_in(things: m.Things, link: m.Relation) -> m.Not | None:
    found = inverse(link, things)
    return m.Not(found) if found else None


@rule("Cond <- -in all_of Set")
def in_all_of(_words: str, things: m.Things) -> m.Relation | None:
    return m.Relation("in", replace(things, is_whole=True)) if things.kind == Kind.POLYGON else None
