"""Finds the place in an earlier question for a new number. A bare one keeps its comparison."""

from dataclasses import replace

from mapchat.language import meaning as m
from mapchat.language import names
from mapchat.language.binding import conditions, limits
from mapchat.language.binding.values import Value, value_of
from mapchat.language.clause import Clause
from mapchat.language.editing.filters import amounts_in, in_place_of, is_distance, sites, speaks_of, swapped
from mapchat.language.field_units import in_own_unit, unit_said_for
from mapchat.language.queries.query import Order, Query
from mapchat.language.scene import Scene
from mapchat.language.search import charge, expect, explore, given, maybe, pick, require
from mapchat.language.trees import (
    Through,
    all_tables,
    call,
    equated,
    is_figure,
    joined,
    negated,
    number,
    positive,
    relation_in,
    replaced,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.units import UNITS
from mapchat.project.map_layer import MapLayer

_Site = tuple[n.Node, MapLayer | None, bool]


def with_amount(scene: Scene, clause: Clause, mention: object, query: Query) -> Query:
    amount = clause.amounts[0]
    if isinstance(amount, int):  # "and the 25th?"
        old = pick(each for node in n.walk(query) if amount <= 100 and (each := is_call(node, "percentile")))
        charge("edit.report")
        return replaced(query, old, replace(old, arguments=(*old.arguments[:-1], number(amount))))
    if isinstance(amount, str):
        require(mention is None and (clause.says("instead") or clause.replaced or amount == "elsewhere"))
        return _turned_round(scene, amount, query)
    limit = amount if isinstance(amount, m.Limit) else m.Limit("", (amount,))
    layer = scene.layer_of(query.rows)
    if "Step" in clause.order:
        charge("edit.change")
        return _stepped(scene, mention, limit, query)
    if layer and isinstance(mention, m.Field) and any(n.Name(link.field) in query.keys for link in mention.links):
        mention = None  # "only the cities with 5 or more"
    if (
        isinstance(mention, m.Things)
        and mention.is_bare
        and mention.layer is layer
        and query.columns
        and limit.operator
        and not query.keys
    ):
        mention = None  # "only the schools with 2 or more"
    olds = {each.amount for each in clause.replaced if isinstance(each, m.Number)}
    found = [site for site in _sites(scene, query) if explore(_changed, scene, clause, mention, site, limit, query)]
    found = [
        site
        for site in found
        if not olds
        or olds & {getattr(each, "amount", None) or getattr(each, "value", None) for each in amounts_in(site[0])}
    ]
    if mention is None and (not found or maybe(clause.says("only") or clause.opens("wh", "relative"))):
        return _with_figure_limited(scene, limit, query)
    site = pick(found)
    charge("edit.older", found.index(site) * (mention is None))
    charge("edit.change")
    charge("edit.unlike", site[2])
    return _changed(scene, clause, mention, site, limit, query)


def _stepped(scene: Scene, mention: object, step: m.Limit, query: Query) -> Query:
    """ "Another 200 m", "double it" and "the next 3"."""
    amount = expect(step.operands[0], m.Number)
    found = [(node, layer) for node, layer, _ in _sites(scene, query) if explore(_moved, scene, node, layer, step)]
    node, layer = pick(each for each in found if mention is None or speaks_of(scene, mention, *each))
    charge("edit.unlike", isinstance(node, Order) and step.operator != "next" and amount.is_bare and len(found) > 1)
    return replaced(query, node, _moved(scene, node, layer, step))


def _moved(scene: Scene, node: n.Node, layer: MapLayer | None, step: m.Limit) -> n.Node:
    by, way = expect(step.operands[0], m.Number), step.operator
    if isinstance(node, Order):
        count, more = given(node.count), int(by.amount)
        require(way in ("next", "+") and by.is_bare and count + more > 0)
        return replace(node, count=more, skip=node.skip + count) if way == "next" else replace(node, count=count + more)
    require(way != "next" and len(amounts := amounts_in(node)) == 1)
    if isinstance(old := amounts[0], n.Quantity):
        unit = UNITS[by.unit or old.unit]
        require(way != "years" and unit.base == UNITS[old.unit].base and not by.plain_unit)
        new = old.amount * by.amount if way == "*" else old.amount + by.amount * unit.size / UNITS[old.unit].size
        return replaced(node, old, n.Quantity(given(round(new, 6) if new > 0 else None), old.unit))
    value, held = (
        value_of(scene, expect(positive(expect(node, n.Call)), n.Call).arguments[0], layer),
        expect(old, n.Literal).value,
    )
    if value.kind in ("year", "date"):
        require(way in ("years", "+") and by.is_bare and str(held).isdigit())
        year = int(str(held)) + int(by.amount)
        return replaced(node, old, n.Literal(str(year) if isinstance(held, str) else year))
    require(way != "years" and value.is_ordered)
    step = _in_the_same_unit(scene, step, value, old)
    size = float(str(expect(limits.amount_of(value, expect(step.operands[0], m.Number)), n.Literal).value))
    return replaced(
        node, old, number(round(float(str(held)) * by.amount if way == "*" else float(str(held)) + size, 8))
    )


def _turned_round(scene: Scene, way: str, query: Query) -> Query:
    """ "No, below" and "no, inside", of the last condition that went the other way."""
    charge("edit.change")
    tests = [test for test, *_ in sites(scene, query)]
    if way in limits.REVERSED:
        old = pick(each for test in tests if (each := is_call(test, *limits.REVERSED)) and each.function[0] != way[0])
        return swapped(query, old, [replace(old, function=way)])
    place = pick(
        each
        for each in tests
        if relation_in(positive(each), "containing") and (positive(each) == each) != (way == "in")
    )
    return swapped(query, place, [negated(place)])


def _sites(scene: Scene, query: Query) -> list[_Site]:
    """Its conditions, and then all else that has a number."""
    layer = scene.layer_of(query.rows)
    steps = [(step, scene.layer_of(table), False) for table in all_tables(query) for step in table.steps]
    figures = [part for each in (*query.columns, query.order) if each for part in n.walk(each, into_tables=False)]
    others = [part for part in (*figures, query.bins) if isinstance(part, n.Related | n.Nearest | n.Bins | Order)]
    named = [each for each in steps if isinstance(each[0], n.Buffer | n.Named | n.Rows)]
    return [*((each, layer, False) for each in dict.fromkeys(others)), *sites(scene, query), *named]


def _changed(scene: Scene, clause: Clause, mention: object, site: _Site, limit: m.Limit, query: Query) -> Query:
    (node, layer, _), first = site, limit.operands[0]
    require(
        mention is None
        or speaks_of(scene, mention, node, layer)
        or (getattr(mention, "layer", 0) is layer and isinstance(node, n.Named | n.Rows))
    )
    is_of_a_distance = clause.says("clause_word") and "radius" in clause.said  # "widen the buffer to 500"
    require(not is_of_a_distance or is_distance(node) or isinstance(node, n.Buffer))
    if isinstance(first, m.Number) and first.is_whole and not (limit.operator or first.could_be_a_year):
        if isinstance(node, Order | n.Nearest):
            require(node.count and first.amount)
            charge("edit.unlike")
            return replaced(query, node, replace(node, count=int(first.amount)))
        if isinstance(node, n.Named | n.Rows):
            require((getattr(node, "name", "") or getattr(node, "title", "") or "x").split()[-1].isdigit())
            return replaced(query, node, names.numbered(scene, given(layer), first).steps[0])
    require(
        limit.operator or not (clause.says("only") and getattr(first, "is_likely_a_year", False))
    )  # that year alone
    amounts = amounts_in(node) * (not isinstance(node, Order))
    distances = [each for each in amounts if isinstance(each, n.Quantity)]
    if isinstance(first, m.Number) and distances and not first.unit:
        require(first.is_bare and not first.is_likely_a_year)
        limit = replace(
            limit, operands=tuple(replace(expect(each, m.Number), unit=distances[0].unit) for each in limit.operands)
        )
    if (
        len(distances) == 1
        and (is_distance(node) or isinstance(node, n.Buffer | n.Bins))
        and (not getattr(first, "is_bare", True) or len(amounts) == 1)
    ):
        charge("edit.unlike", not getattr(first, "unit", ""))
        size, related = (
            expect(limit.operands[0], m.Number),
            relation_in(positive(node)) if isinstance(node, n.Call) else None,
        )
        require(size.unit and UNITS[size.unit].base in ("m", "s"))
        if not limit.operator or (related is None and limit.operator in ("<", "<=")):
            return replaced(query, node, replaced(node, distances[0], n.Quantity(size.amount, size.unit)))
        new = conditions.by_distance(limit, given(related).table)
    else:
        comparison = given(
            is_call(positive(expect(node, n.Call)), ">", ">=", "<", "<=", "=", "between") if amounts else None
        )
        require(limit.operator or comparison.function != "between")
        require(
            limit.operator in ("", "=") or not any(is_call(each, "change", "percent_change") for each in query.columns)
        )
        value = value_of(scene, comparison.arguments[0], layer)
        limit = _in_the_same_unit(scene, limit, value, comparison.arguments[1])
        new = limits.compared(
            scene, value, replace(limit, operator=limit.operator or comparison.function), given(layer)
        )
        if comparison.function == "between" and limit.operator in (">=", "<=") and clause.says("instead"):  # one end
            subject, low, high = comparison.arguments
            end = expect(new, n.Call).arguments[1]
            new = call("between", subject, *((end, high) if limit.operator == ">=" else (low, end)))
        new = negated(new) if node != comparison and not limit.operator else new
    old = expect(node, n.Call)
    if clause.opens("or") and _is_another_choice(old, new):
        return swapped(query, old, [joined("or", [old, new])])
    return swapped(query, old, [changed] if (changed := in_place_of(clause, old, new)) else [old, new])


def _is_another_choice(old: n.Call, new: n.Expression) -> bool:
    """ "Or under 200" adds to "over 500", and "or 4" to "5". "Or 600" only tries another limit."""
    return bool(equated(old) and equated(new)) or {old.function[0], getattr(new, "function", " ")[0]} == {"<", ">"}


def _in_the_same_unit(scene: Scene, limit: m.Limit, value: Value, old: n.Expression) -> m.Limit:
    """The plan holds a limit in its field's unit, which need not be the one that was said."""
    amounts = [each.amount for each in limit.operands if isinstance(each, m.Number) and each.is_bare]
    if not (value.column and len(amounts) == len(limit.operands) and isinstance(old, n.Literal)):
        return limit
    field, asked = value.column.name, [each.turn.question for each in scene.earlier if each.turn]
    if not (isinstance(old.value, int | float) and (unit := unit_said_for(field, old.value, asked))):
        return limit
    return replace(limit, operands=tuple(m.Number(in_own_unit(field, each, unit)) for each in amounts))


def _with_figure_limited(scene: Scene, limit: m.Limit, query: Query) -> Query:
    """ "Just those over 15%", of the figure that was shown for each."""
    worked_out = [each for each in query.columns if not isinstance(each, n.Name)]
    shown = pick(
        [*(worked_out or query.columns)[-1:], *([query.order.key] if query.order and not query.columns else [])]
    )
    shown = (
        replace(shown, value=call("distance"))
        if isinstance(shown, Through) and isinstance(shown.step, n.Nearest)
        else shown
    )
    require(limit.operator and (query.keys or not is_figure(shown)) and not query.tail)
    test = limits.compared(scene, value_of(scene, shown, scene.layer_of(query.rows)), limit, scene.own(query.rows))
    charge("edit.add")
    return (
        replace(query, having=(*query.having, test))
        if query.keys
        else replace(query, rows=query.rows.then(n.Filter(test)), form="")
    )
