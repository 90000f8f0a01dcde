"""A condition as a test of one layer's features."""

from collections.abc import Iterator
from dataclasses import replace
from functools import singledispatch

from mapchat.geo.column import Column
from mapchat.geo.text import fold, name_words
from mapchat.language import meaning as m
from mapchat.language.binding import measures, sets
from mapchat.language.binding.values import Test, Value, chosen, of_column
from mapchat.language.binding.ways import ways
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.schema_words import is_listed, unit_in
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Features, Option, cheapest, combined, features, note, option
from mapchat.language.trees import call, equated, joined, negated, number, one_of, tables_in
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.units import UNITS
from mapchat.project.map_layer import MapLayer

NEAR = "near"  # the feature of a reading that does not say how near
_DIRECTIONS = ("north_of", "south_of", "east_of", "west_of")


def bound(scene: Scene, condition: m.Condition, layer: MapLayer) -> list[Option[Test]]:
    return scene.remembered(("condition", condition, layer), lambda: cheapest(_bound(condition, scene, layer)))


def narrowed(scene: Scene, things: m.Things, condition: m.Condition) -> list[Option[m.Things]]:
    """The things that meet the condition. Of "anything", only the layers that can meet it are kept."""
    if things.layer is None:
        return []
    options = [bound(scene, condition, part.layer) for part in things.parts if part.layer]
    parts = [part for part, found in zip(things.parts, options, strict=True) if found or not things.is_implied]
    found = combined(each for each in options if each or not things.is_implied) if parts else []
    made = []
    for tests, own in found:
        first, *others = (with_test(part, test) for part, test in zip(parts, tests, strict=True))
        size = first.size if things.rank or not things.is_referent else None
        whole = replace(
            first, others=tuple(others), rank=things.rank, size=size, reach=things.reach, is_implied=things.is_implied
        )
        spoken = {scene.layer_of(table) for step in things.steps for table in tables_in(step)}
        is_astray = (Feature("bind.lift") in own or isinstance(condition, m.Via)) and any(
            scene.layer_of(table) in spoken for table in tables_in(tests[0].expression)
        )
        made.append(
            option(
                whole,
                tuple(each._replace(amount=each.amount / len(tests)) for each in own),
                "attach.astray" * is_astray,
            )
        )
    return made


def with_test(things: m.Things, test: Test) -> m.Things:
    """One condition to a step, so that a follow-up can change each alone."""

    def plus(own: m.Things, expression: n.Expression) -> m.Things:
        steps = (*test.steps, *map(n.Filter, n.conjuncts(expression)))
        return replace(own, steps=(*own.steps, *(step for step in steps if step not in own.steps)), each=())

    each = [plus(own, test.expression) for own in things.each] or [plus(things, expression) for expression in test.each]
    sides = equated(test.expression)
    key = things.layer.columns.get(sides[0].name) if things.layer and sides and isinstance(sides[0], n.Name) else None
    if key and sides and len(sides[1]) == 1 and key.is_identifier and key.distinct == len(key):
        things = replace(things, size=1)
    return replace(plus(things, test.expression), each=tuple(each), is_compared=things.is_compared or test.is_compared)


@singledispatch
def _bound(condition: object, scene: Scene, layer: MapLayer) -> Iterator[Option[Test]]:
    raise TypeError(condition)


def _lifted(scene: Scene, condition: m.Condition, layer: MapLayer, role: m.Links = ()) -> Iterator[Option[Test]]:
    """A condition on another layer's fields, by the key that joins the two or by what a polygon holds."""
    for other in measures.layers_of(condition)[:3]:
        found = (
            [
                way
                for way in ways(scene, layer, other, "any", role)
                if way.value.kind in ("matching", "inside", "containing")
            ]
            if other is not layer
            else []
        )
        for things in narrowed(scene, m.Things(other), condition) if found else ():
            for test in _relation(m.Relation("any", things.value, role=role), scene, layer):
                is_spatial = found[0].value.kind != "matching"
                yield test.giving(test.value, things.features, "bind.lift" * (not role), "rule.rare" * is_spatial)


@_bound.register
def _equals(condition: m.Equals, scene: Scene, layer: MapLayer) -> Iterator[Option[Test]]:
    own = [link for link in condition.links if link.layer is layer]
    best = [link for link in own if link.score == own[0].score]
    kinds = [link for link in best if is_listed(link.field, "noun_fields")]
    if len(kinds) > 1:  # a kind of thing that several tags have
        tests = (one_of(n.Name(link.field), map(n.Literal, link.values)) for link in kinds)
        yield Option(Test(joined("or", tests)), chosen(condition.links, kinds[0]))
    for link in own if len(kinds) < 2 else ():
        is_place = is_listed(link.field, "place_fields")
        is_apt = (
            is_place
            if condition.is_place
            else is_listed(link.field, "kind_fields") or is_listed(link.field, "noun_fields")
        )
        # Of several fields that have the value, the first is meant unless another is more apt.
        rank = Feature("bind.other_field", (not is_apt) * (1 + min(own.index(link), 3)) * (len(own) > 1))
        test = Test(one_of(n.Name(link.field), map(n.Literal, link.values)))
        yield option(test, chosen(condition.links, link), (rank,), "bind.place_field" * is_place)
    if not own:
        yield from _lifted(scene, condition, layer)


@_bound.register
def _has(condition: m.Has, scene: Scene, layer: MapLayer) -> Iterator[Option[Test]]:
    for link in (link for link in condition.links if link.layer is layer):
        column, name, own = link.column, n.Name(link.field), chosen(condition.links, link)
        if column.type == "boolean":
            yield Option(Test(call("=", name, n.Literal(True))), own)
        elif column.yes_no:
            yield Option(Test(one_of(name, map(n.Literal, column.yes_no[0] or ["yes"]))), own)
        elif column.value_range and column.value_range[0] == 0:
            yield option(Test(call(">", name, number(0))), own, "rule.rare")
        elif not column.present.all():
            yield option(Test(negated(call("is null", name))), own, "bind.presence")


def _measure_or_name(
    scene: Scene, measure: m.Measure | None, layer: MapLayer, implied: str = ""
) -> list[Option[Value]]:
    """With no measure, the field that names the features, at the cost of the feature `implied`."""
    if measure:
        return measures.bound(scene, measure, layer)
    label = layer.data.label_column
    return [option(of_column(label), implied)] if label else []


@_bound.register
def _blank(condition: m.Blank, scene: Scene, layer: MapLayer) -> Iterator[Option[Test]]:
    values = _measure_or_name(scene, condition.measure, layer)
    yield from (each.giving(Test(call("is null", each.value.expression), each.value.steps)) for each in values)


@_bound.register
def _matches(condition: m.Matches, scene: Scene, layer: MapLayer) -> Iterator[Option[Test]]:
    values = _measure_or_name(scene, condition.measure, layer, "rule.implied_field")
    for each in (
        each
        for each in values
        if each.value.column is not None and (each.value.kind == "text" or condition.operator == "starts with")
    ):
        yield each.giving(
            Test(call(condition.operator, each.value.expression, n.Literal(condition.text)), each.value.steps)
        )


@_bound.register
def _not(condition: m.Not, scene: Scene, layer: MapLayer) -> Iterator[Option[Test]]:
    inner = condition.condition
    if isinstance(inner, m.Has):
        for link in (link for link in inner.links if link.layer is layer):
            yield Option(Test(_lacks(link.column)), chosen(inner.links, link))
        return
    for each in bound(scene, inner, layer):
        yield each.giving(Test(negated(each.value.expression), each.value.steps))


def _lacks(column: Column) -> n.Expression:
    """A no, a count of none, or else no value."""
    name = n.Name(column.name)
    if column.type == "boolean":
        return call("=", name, n.Literal(False))
    if column.yes_no and column.yes_no[1]:
        return one_of(name, map(n.Literal, column.yes_no[1]))
    return call("=", name, number(0)) if column.value_range and column.value_range[0] == 0 else call("is null", name)


@_bound.register
def _joined(condition: m.Joined, scene: Scene, layer: MapLayer) -> Iterator[Option[Test]]:
    for tests, own in combined(bound(scene, part, layer) for part in condition.conditions):
        expressions = [test.expression for test in tests]
        steps = tuple(dict.fromkeys(step for test in tests for step in test.steps))
        merged = either(expressions)
        if condition.operator == "or":
            yield Option(Test(merged, steps), own)
        elif condition.operator == "versus" or equated(merged) or _exclusive(expressions):
            yield Option(Test(merged, steps, tuple(expressions), condition.operator == "versus"), own)
        else:
            yield Option(Test(joined("and", expressions), steps), own)


def either(expressions: list[n.Expression]) -> n.Expression:
    """With the values of one field gathered."""
    sides = [equated(expression) for expression in expressions]
    if sides[0] and all(side and side[0] == sides[0][0] for side in sides):
        return one_of(sides[0][0], (value for side in sides if side for value in side[1]))
    return joined("or", expressions)


def _exclusive(expressions: list[n.Expression]) -> bool:
    """Whether no feature could meet both: two places of one layer, or bounds that leave no room."""
    places = [related_of(is_call(expression, "any")) for expression in expressions]
    if (
        all(
            place and place.kind == "containing" and place.table.source == places[0].table.source
            for place in places
            if places[0]
        )
        and places[0]
    ):
        return True
    low, high = (
        next((found for each in expressions if (found := is_call(each, *operators))), None)
        for operators in ((">", ">="), ("<", "<="))
    )
    if not (low and high and low.arguments[0] == high.arguments[0]):
        return False
    ends = [getattr(each.arguments[1], "value", None) for each in (low, high)]
    return isinstance(ends[0], int | float) and isinstance(ends[1], int | float) and ends[0] > ends[1]


@_bound.register
def _via(condition: m.Via, scene: Scene, layer: MapLayer) -> Iterator[Option[Test]]:
    yield from _lifted(scene, condition.condition, layer, condition.role)


def fixed_distance(limit: m.Limit) -> n.Quantity | None:
    """For a limit that says "within"."""
    (first, *rest) = limit.operands
    is_within = limit.operator in ("<", "<=", "") and not rest and isinstance(first, m.Number) and first.unit
    return n.Quantity(first.amount, first.unit) if is_within and isinstance(first, m.Number) else None


@_bound.register
def _relation(relation: m.Relation, scene: Scene, layer: MapLayer) -> Iterator[Option[Test]]:
    anchors = [Option(relation.things)] if relation.things else scene.anchors() if relation.kind == "near" else []
    for things, own in anchors:
        if things.is_compared or (things.each and relation.kind == "in"):
            options = [[*_related(scene, relation, each, layer)] for each in (things, *things.each)]
            yield from (
                option(Test(tests[0], each=tests[1:], is_compared=things.is_compared), own, options[0][0].features)
                for tests, _ in combined(each[:1] for each in options)
            )
            continue
        # "With a park and a school" needs each; "in Ash and Birch" takes either.
        wanted = things.each if things.each and relation.kind != "is" else (things,)
        for tests, more in combined([*_related(scene, relation, each, layer)] for each in wanted):
            yield Option(Test(joined("and", tests)), own + more)


def _related(scene: Scene, relation: m.Relation, things: m.Things, layer: MapLayer) -> Iterator[Option[n.Expression]]:
    kind = relation.kind
    if kind == "is":
        yield from (
            each.giving(sets.is_among(each.value))
            for each in sets.tables(scene, things)
            if things.layer is layer and not things.reach
        )
    elif kind == "near" or kind in _DIRECTIONS:
        for each in measures.bound(scene, m.Distance(things), layer):
            yield from (
                test.giving(test.value, each.features)
                for test in by_distance(relation, each.value.expression)
                if kind == "near" or things.is_single
            )
    elif things.others and not things.reach and len({part.kind for part in things.parts}) > 1:
        for tests, own in combined([*_related(scene, relation, part, layer)] for part in things.parts):
            yield Option(joined("or", tests), own)
    elif things.reach is None or kind in ("has", "any"):
        reach = things.reach or m.Relation(kind, role=relation.role)
        for (way, distance, table), own in measures.related(scene, replace(things, reach=reach), layer):
            yield Option(call("any", way.to(table, distance)), own)


def by_distance(relation: m.Relation, distance: n.Expression) -> Iterator[Option[n.Expression]]:
    (table,) = (part for part in n.children(distance) if isinstance(part, n.Pipeline))
    limit = relation.distance
    if relation.kind != "near":
        yield Option(call(relation.kind, table))
    elif limit is None:
        yield Option(call("any", n.Related(table, "within", n.Quantity(1, "km"))), (Feature(NEAR),))
    else:
        ends = [n.Quantity(each.amount, each.unit) for each in limit.operands if isinstance(each, m.Number)]
        test = call("any", n.Related(table, "within", ends[0]))
        if limit.operator == "between":
            yield Option(call("between", distance, *ends))
        elif limit.operator != "=":
            yield Option(negated(test) if limit.operator in (">", ">=") else test)


@_bound.register
def _compare(condition: m.Compare, scene: Scene, layer: MapLayer) -> Iterator[Option[Test]]:
    values = (
        measures.bound(scene, condition.measure, layer)
        if condition.measure
        else _implied(scene, condition.limit, layer)
    )
    for each in values:
        for value in filter(None, [measures.figure_beside(each.value, layer) or each.value]):
            for test in compared(scene, value, condition.limit, layer, condition.measure):
                yield each.giving(Test(test.value, value.steps), test.features)
    if not values and condition.measure is None and isinstance(condition.limit.operands[0], m.Moment):
        for other in (each for each in scene.vocabularies if each is not layer and each.data.is_table):
            for things in narrowed(scene, m.Things(other), condition):
                yield from (
                    test.giving(test.value, "bind.lift")
                    for test in _relation(m.Relation("any", things.value), scene, layer)
                )


def _implied(scene: Scene, limit: m.Limit, layer: MapLayer) -> list[Option[Value]]:
    """What a limit with no field beside it is about, by its unit or because it is a time."""
    first = limit.operands[0]
    if isinstance(first, m.Moment) or (isinstance(first, m.Number) and first.could_be_a_year):
        return [
            each.giving(each.value, "rule.implied_field")
            for each in measures.bound(scene, measures.TIME, layer)
            if not each.value.is_inverse
        ]
    if not isinstance(first, m.Number) or not (first.unit or first.plain_unit):
        return []
    shapes = (
        measures.bound(scene, m.Shape({"m": "length", "m2": "area"}[UNITS[first.unit].base]), layer)
        if first.unit
        else []
    )
    figures = [column for column in layer.columns.values() if column.numbers is not None]
    named = [
        column
        for column in figures
        if (unit_in(column) == first.unit if first.unit else _plain_unit_in(column) == first.plain_unit)
    ]
    named = named or [
        link.column
        for noun in _nouns_of(first)
        for link in measures.field_links(scene, noun)
        if link.layer is layer and link.column in figures and not link.is_unsure
    ]
    return [
        each.giving(each.value, "rule.implied_field")
        for each in shapes or [Option(of_column(column)) for column in named]
    ]


def _nouns_of(amount: m.Number) -> list[str]:
    return [amount.plain_unit[2]] if amount.plain_unit else []


def _plain_unit_in(column: Column) -> object:
    return next(
        (unit for word in name_words(column.name)[::-1] if (unit := lexicon().tags(word).get("plain_unit"))), None
    )


def compared(
    scene: Scene, value: Value, limit: m.Limit, layer: MapLayer, measure: m.Measure | None = None
) -> Iterator[Option[n.Expression]]:
    operator, subject, first = limit.operator or "=", value.expression, limit.operands[0]
    if value.is_inverse:
        operator = {">": "<", "<": ">", ">=": "<=", "<=": ">="}.get(operator, operator)
    if isinstance(first, m.Moment) and first.period:
        if value.kind != "date":
            return
        subject = call(first.period, subject)
    for operands, own in combined([*_operands(scene, value, each, layer, measure)] for each in limit.operands):
        if limit.times != 1:
            operands = tuple(call("*", number(limit.times), each) for each in operands)
        if operator == "=" and (value.column is None or _could_hold(value.column, operands[0])):
            yield Option(call("=", subject, *operands), own)
        elif operator == "=":
            yield option(
                call("=", subject, *operands),
                own,
                "rule.rare" * (value.kind == "number"),
                "rule.literal" * (value.kind == "text"),
            )
        elif value.is_figure:
            yield Option(call(operator, subject, *operands), own)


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


def _operands(
    scene: Scene, value: Value, operand: m.Operand, layer: MapLayer, measure: m.Measure | None
) -> Iterator[Option[n.Expression]]:
    match operand:
        case m.Number():
            yield from _amounts(value, operand)
        case m.Moment(moment):
            text = getattr(moment, "value", "")
            if value.kind == "date" and operand.day is None:
                yield Option(moment)
            elif value.kind == "year" and isinstance(text, str) and text.isdigit():
                yield Option(number(int(text)))
        case m.Stat():
            yield from (Option(found.expression) for found in [measures.statistic_of(operand, value)] if found)
        case m.Figure(stat, inner, None) if inner is None or any(
            each.value == value for each in measures.bound(scene, inner, layer)
        ):
            yield from _operands(scene, value, stat, layer, measure)
        case m.Things():
            yield from _operands(scene, value, m.Of(measure, operand), layer, None) if measure else ()
        case m.Of(inner, things) | m.Figure(_, inner, m.Things() as things) if (
            things.is_single or things.layer is layer
        ):
            stat = (
                operand.stat if isinstance(operand, m.Figure) else m.Stat("sum" if value.kind in ("m", "m2") else "max")
            )
            for each in (
                measures.rank_keys(scene, inner, things)
                if inner and things.layer and (things.is_single or isinstance(operand, m.Figure))
                else ()
            ):
                figure = measures.statistic_of(stat, each.value)
                if figure is None or figure.kind != value.kind:
                    continue
                for table in sets.tables(scene, things):
                    yield each.giving(
                        table.value.then(*figure.steps, n.Aggregate((n.Item(figure.expression),))),
                        table.features,
                        "rule.loose" * (each.value != value),
                    )
        case _:
            for each in measures.bound(scene, operand, layer):
                if each.value.kind == value.kind and each.value != value and not each.value.steps:
                    yield each.giving(each.value.expression)


def _amounts(value: Value, amount: m.Number) -> Iterator[Option[n.Expression]]:
    """The number in the value's own unit."""
    column, plain = value.column, number(amount.amount)
    if value.kind in ("m", "m2"):
        if amount.unit and UNITS[amount.unit].base == value.kind:
            yield Option(n.Quantity(amount.amount, amount.unit))
    elif value.kind in ("date", "year"):
        if amount.could_be_a_year:
            yield Option(n.Literal(f"{amount.amount:.0f}") if value.kind == "date" else plain)
    elif amount.unit and column is not None and value.kind == "number":
        own = unit_in(column)
        if not own and is_listed(column.name, "extents"):
            yield Option(plain, _assumed(column, UNITS[amount.unit].symbol))
        elif own and UNITS[own].base == UNITS[amount.unit].base:
            yield Option(number(float(f"{amount.amount * UNITS[amount.unit].size / UNITS[own].size:.10g}")))
    elif amount.plain_unit and column is not None:
        if value.kind == "number" and amount.plain_unit[1].isdisjoint(name_words(column.name)):
            yield Option(plain)
    elif not amount.unit and value.kind != "flag":
        is_astray = (
            amount.could_be_a_year and column is not None and value.kind == "number" and not _could_hold(column, plain)
        )
        yield option(plain, "bind.identifier" * (value.kind == "text" or is_astray))


def _assumed(column: Column, unit: str) -> Features:
    return features("rule.implied_field", note(f"{column.name} states no unit, and was taken to be in {unit}."))
