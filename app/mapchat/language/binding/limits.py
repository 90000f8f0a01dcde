"""A comparison with a number, a time or another value."""

from dataclasses import replace

import pyarrow.compute as pc

from mapchat.geo.column import Column
from mapchat.geo.text import fold, name_words, singular
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures, sets
from mapchat.language.binding.values import Value, field_links, statistic_of, value_of
from mapchat.language.field_units import in_own_unit, is_in, name_of, own_unit
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.schema_words import (
    forms_of,
    has_hours,
    holds_times,
    is_listed,
    is_money,
    is_unit,
    likeness,
    unit_called,
    unit_in,
    words_in_name,
)
from mapchat.language.linking.tokens import Digits, as_typed
from mapchat.language.queries.query import Query
from mapchat.language.queries.writing import plan_of
from mapchat.language.scene import Scene
from mapchat.language.search import charge, explore, given, maybe, pick, require
from mapchat.language.trees import call, is_figure, number
from mapchat.language.words import singulars
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.units import UNITS
from mapchat.project.map_layer import MapLayer

REVERSED = {">": "<", "<": ">", ">=": "<=", "<=": ">="}


def bound(scene: Scene, condition: m.Compare, layer: MapLayer) -> n.Expression:
    measure, limit = condition.measure, condition.limit
    if measure is None and (
        not explore(_implied, scene, limit, layer) or maybe(is_time(limit) and _has_events(scene, layer))
    ):
        require(is_time(limit))
        return conditions.lifted(scene, condition, layer)
    left = measures.compared_by(scene, measure, layer) if measure else _implied(scene, limit, layer)
    related = related_of(is_call(left, "sum")) if isinstance(measure, m.Field) else None
    if related and related.keys and isinstance(measure, m.Field):  # it could be meant of the total, or of any one row
        is_noun = not scene.vocabularies[scene.own(related.table)].own_words.isdisjoint(
            singulars(measure.links[0].said)
        )
        charge("bind.lift", 0.3 * (not is_noun))
        if maybe(not is_noun):
            test = compared(
                scene, value_of(scene, given(is_call(left, "sum")).arguments[1], scene.own(related.table)), limit, layer
            )
            return call("any", replace(related, table=related.table.then(n.Filter(test))))
    return compared(scene, value_of(scene, left, layer), limit, layer, measure)


def _has_events(scene: Scene, layer: MapLayer) -> bool:
    """Whether a time may be that of a table's rows, since the layer has none that was spoken of."""
    is_said = any(holds_times(each) for each in layer.columns.values() if each in scene.mentioned)
    return not is_said and not any(
        each.dates is not None and not is_listed(each.name, "beginnings") for each in layer.columns.values()
    )


def is_time(limit: m.Limit) -> bool:
    first = limit.operands[0]
    return isinstance(first, m.Moment) or (isinstance(first, m.Number) and first.could_be_a_year)


def _implied(scene: Scene, limit: m.Limit, layer: MapLayer) -> n.Expression:
    """What a limit with no field beside it is about: a time, what has its unit, or else an age."""
    first = limit.operands[0]
    charge("rule.implied_field", not isinstance(first, m.Moment) or first.value == call("today"))
    if is_time(limit):
        found = measures.time_of(scene, layer)
        is_recurring = getattr(first, "period", "") in ("hour", "weekday") and _is_only_time(layer, found.name)
        require(not limit.is_unexplained or is_recurring or is_plain_time(layer, found.name))
        return found
    if isinstance(first, m.Field):  # "below their list price" is of another price
        own = pick(link.column for link in first.links[:1] if link.layer is layer)
        nouns = {word for word in words_in_name(own.name) if not (is_unit(word) or lexicon().has("neutral", word))}
        return n.Name(pick(it for it in layer.figures if it is not own and nouns & words_in_name(it.name)).name)
    amount = given(first if isinstance(first, m.Number) else None)
    if amount.unit and explore(measures.bound, scene, shape := m.Shape(measures.shape_in(amount.unit).function), layer):
        return measures.bound(scene, shape, layer)
    plain = amount.plain_unit
    named = [
        each for each in layer.figures if (plain and _has_unit(each, plain)) or unit_in(each) == (amount.unit or None)
    ]
    if plain and plain.size and not named:  # "a week", of a field in days
        named = [each for each in layer.figures if own_unit(each.name, name_of(plain))]
    noun = plain.measures if plain else "cost" if getattr(amount.amount, "is_money", False) else "age"
    links = field_links(scene, noun) if not amount.unit else ()
    named += [each for each in layer.figures if noun == "cost" and not (plain and named) and is_money(each)]
    if amount.is_bare and layer.data.is_table and noun == "age":  # "an order over 400"
        named = [each for each in layer.figures if words_in_name(each.name) & {"amount"}]
    named = named or [
        link.column for link in links if link.column in layer.figures and link.score > (0.75 if noun == "age" else 0.55)
    ]
    return n.Name(pick(named).name)


def _is_only_time(layer: MapLayer, field: str) -> bool:
    return not any(each.dates is not None for each in layer.columns.values() if each.name != field)


def is_plain_time(layer: MapLayer, field: str) -> bool:
    """Whether its name says no more than that it is when each feature happened, as SALE_DATE of sales does."""
    nouns = words_in_name(layer.name)
    return any(
        all(
            lexicon().has("plain_times", word) or any(likeness(noun, word, False, True) for noun in nouns)
            for word in form
        )
        for form in forms_of(field)
    )


def _has_unit(column: Column, unit: object) -> bool:
    return any(unit_called(word) == unit for word in name_words(column.name))


def compared(
    scene: Scene, value: Value, limit: m.Limit, layer: MapLayer, measure: m.Measure | None = None
) -> n.Expression:
    operator, subject, first = limit.operator or "=", value.expression, limit.operands[0]
    if inverse := is_call(subject, "inverse"):
        operator, subject = REVERSED.get(operator, operator), inverse.arguments[0]
    if getattr(getattr(first, "plain_unit", None), "measures", "") == "percent" and value.column is None:
        if change := is_call(subject, "change"):
            subject = replace(change, function="percent_change")
        require(change or value.kind == "%" or is_call(subject, "*", "mean", "median", "min", "max", "-"))
    if isinstance(first, m.Moment) and first.period:
        require(value.kind == "date" and (first.period != "hour" or value.column is None or has_hours(value.column)))
        subject = call(first.period, subject)
        if first.period == "hour":
            operator = {">": ">=", "<=": "<"}.get(operator, operator)  # 10:15 is after 10
            require((operator, first.value) != ("<", number(0)))
    if operator == "=" and isinstance(first, m.Things):
        theirs = measures.bound(scene, given(measure), first.own)
        return call("in", subject, plan_of(scene, Query(sets.table(scene, first), (theirs,))))
    operands = [_operand(scene, value, each, layer, measure) for each in limit.operands]
    if operator == "=" and value.column and isinstance(first, m.Number) and _is_code(value.column, first):
        return call("=", subject, n.Literal(as_typed(first.amount)))
    if limit.times != 1:
        operands = [call("*", number(limit.times), each) for each in operands]
    if (
        is_call(subject, "change", "percent_change")
        and (size := getattr(operands[0], "value", 0))
        and len(operands) == 1
    ):
        require(not getattr(first, "is_likely_a_year", False) or operator != "=")
        return _changed_by(subject, limit.operator or "=", float(size), is_fall=bool(inverse))
    require(value.is_ordered or operator == "=")
    if operator == "=" and value.column and not _could_hold(value.column, operands[0]):
        charge("rule.literal" if value.kind == "text" else "rule.rare", value.kind in ("text", "number"))
    is_measured = value.column and value.column.type == "number" and value.column.distinct > 0.7 * len(value.column)
    charge("rule.rare", is_measured and not limit.operator)  # "a depth of 4 m" is seldom exactly that
    span, end = value.column and value.column.value_range, getattr(operands[0], "value", None)
    if span and isinstance(end, int | float) and operator[0] in "<>":
        charge("bind.never", end > span[1] if operator[0] == ">" else end < span[0])
    if (counted := related_of(is_call(subject, "count"))) and isinstance(end, int | float) and operator[0] == ">":
        charge("bind.never", 4 * (end > max(len(scene.own(counted.table).data), 20)))
    return call(operator, subject, *operands)


def _changed_by(change: n.Expression, operator: str, size: float, *, is_fall: bool) -> n.Expression:
    """A fall of more than 10 is a change of less than -10, and what fell by less than 10 did fall."""
    test = call(REVERSED.get(operator, operator) if is_fall else operator, change, number(-size if is_fall else size))
    is_slight = operator[0] == "<" and is_fall
    return call("and", test, call("<", change, number(0))) if is_slight else test


def _is_code(column: Column, amount: m.Number) -> bool:
    """Whether the digits say more than the number would, in a field that can tell."""
    typed = as_typed(amount.amount)
    can_tell = len(typed) > 15 or (column.type == "text" and pc.index(column.folded, typed).as_py() >= 0)
    return amount.is_bare and typed != f"{amount.amount:.15g}" and can_tell


def _could_hold(column: Column, literal: n.Expression) -> bool:
    """Whether a number is within the field's range, or among its texts."""
    amount = getattr(literal, "value", None)
    if not isinstance(amount, int | float) or column.dates is not None:
        return True
    if column.value_range is None:
        return any(
            fold(f"{amount:g}") in text.replace(";", ",").split(",") for text in column.folded[:2000].to_pylist()
        )
    return column.value_range[0] <= amount <= column.value_range[1]


def _operand(
    scene: Scene, value: Value, operand: m.Operand, layer: MapLayer, measure: m.Measure | None
) -> n.Expression:
    match operand:
        case m.Number():
            return amount_of(value, operand)
        case m.Moment(moment):
            text = str(getattr(moment, "value", ""))
            if value.kind == "year" and call("today") in n.walk(moment):
                days = sum(part.amount for part in n.walk(moment) if isinstance(part, n.Quantity))
                require(days == 0 or days >= 365)
                return number(scene.today.year - round(days / 365.25))
            require((value.kind == "date" and operand.day is None) or (value.kind == "year" and text.isdigit()))
            return moment if value.kind == "date" else number(int(text))
        case m.Stat():
            require(not is_figure(value.expression))
            return statistic_of(operand, value)
        case m.Figure(stat, None, m.Things()) if stat != m.COUNT:
            return _operand(scene, value, replace(operand, measure=given(measure)), layer, None)
        case m.Things():
            return _operand(scene, value, m.Of(given(measure), operand), layer, None)
        case m.Of(inner, things) | m.Figure(_, inner, m.Things() as things) if inner and (
            things.is_single or (things.layer is layer and isinstance(operand, m.Figure))
        ):
            theirs = value_of(scene, measures.compared_by(scene, inner, things.own), things.layer)
            require(theirs.kind == value.kind)
            charge("rule.loose", theirs != value)
            stat = (
                operand.stat if isinstance(operand, m.Figure) else m.Stat("sum" if value.kind in ("m", "m2") else "max")
            )
            if is_call(theirs.expression, "inverse") and stat.function in ("min", "max"):  # the newest has least age
                stat = m.Stat("min" if stat.function == "max" else "max")
            return plan_of(scene, Query(sets.table(scene, things), (statistic_of(stat, theirs),)), cuts=False)
    other = value_of(scene, measures.bound(scene, operand, layer), layer)
    require(other.kind == value.kind and other != value)
    return other.expression


def amount_of(value: Value, amount: m.Number) -> n.Expression:
    """The number in the value's own unit."""
    column = value.column
    is_fraction = amount.is_bare and 0 < amount.amount < 1 and not isinstance(amount.amount, Digits)  # "a fifth"
    is_percent = column and "percent" in words_in_name(column.name) and (column.value_range or (0, 0))[1] > 1
    if is_fraction and (is_percent or value.kind == "%"):
        return number(round(100 * amount.amount, 6))
    require(not (is_fraction and column and column.type == "integer"))
    is_priced = getattr(amount.amount, "is_money", False) and column and column.type == "integer"
    charge("rule.rare", is_priced and not is_money(given(column)) and not is_listed(given(column).name, "merits"))
    plain = number(amount.amount / _scale_of(column, amount.amount) if column else amount.amount)
    if value.kind in ("m", "m2"):
        bases = (
            (value.kind, "s") if any(is_call(part, "distance") for part in n.walk(value.expression)) else (value.kind,)
        )
        require(amount.unit and UNITS[amount.unit].base in bases)
        return n.Quantity(amount.amount, amount.unit)
    if value.kind == "s":
        require(given(amount.plain_unit).measures == "time")
        return n.Quantity(amount.amount, name_of(given(amount.plain_unit)))
    if value.kind in ("date", "year"):
        require(amount.could_be_a_year)
        return n.Literal(f"{amount.amount:.0f}") if value.kind == "date" else plain
    if amount.unit:
        column = given(column if value.kind == "number" else None)
        if own_unit(column.name, amount.unit):
            return number(in_own_unit(column.name, amount.amount, amount.unit))
        require(is_listed(column.name, "extents") and is_in(column.name, amount.unit))
        charge("rule.implied_field")
        charge("note", about=f"{column.name} states no unit, and was taken to be in {UNITS[amount.unit].symbol}.")
    elif amount.plain_unit and column is not None:
        most = 1000 if is_listed(column.name, "intensive") else 100
        require(amount.plain_unit.measures != "percent" or not column.value_range or column.value_range[1] <= most)
        require(value.kind == "number")
        if not is_in(column.name, unit := name_of(amount.plain_unit)):
            return number(in_own_unit(column.name, amount.amount, unit))
    else:
        require(value.kind != "flag")
        is_held = column is not None and _could_hold(column, plain)
        charge("bind.identifier", value.kind == "text" or (amount.could_be_a_year and column and not is_held))
        charge(
            "bind.year",
            amount.is_likely_a_year and not (is_held and (value.kind == "text" or given(column).is_identifier)),
        )
    return plain


def _scale_of(column: Column, amount: float) -> float:
    """A field that is in thousands or millions says so, as COST_MUSD does. It counts if the amount is too large."""
    words = [singular(word) for word in name_words(column.name)]
    words += [{"k": "k", "m": "million"}[word[0]] for word in words if word[0] in "km" and _is_currency(word[1:])]
    scale = next(filter(None, (lexicon().tags(word).get("scale") for word in words)), 1)
    if scale > 1 and column.value_range and amount > max(column.value_range[1], scale / 10):
        charge("note", about=f"{column.name} was taken to be in units of {scale:,.0f}.")
        return float(scale)
    return 1


def _is_currency(word: str) -> bool:
    return getattr(unit_called(word), "measures", "") == "cost"
