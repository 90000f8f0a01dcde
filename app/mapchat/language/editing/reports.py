"""Changes what an earlier question reports: its figures, its groups or its ranking."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures, sets
from mapchat.language.binding.paths import Path, is_unique
from mapchat.language.binding.values import statistic_of, value_of
from mapchat.language.clause import Clause
from mapchat.language.editing import filters, subjects
from mapchat.language.linking.schema_words import is_flag, is_money
from mapchat.language.planning.reports import key_of
from mapchat.language.planning.shaping import apportioned, settled
from mapchat.language.queries.query import Query
from mapchat.language.queries.writing import as_groups
from mapchat.language.scene import Scene
from mapchat.language.search import charge, expect, explore, given, maybe, pick, require
from mapchat.language.trees import (
    COUNT,
    Through,
    call,
    conditions_of,
    equated,
    is_figure,
    relation_in,
    restricted,
    statistic,
    total,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.project.map_layer import MapLayer

_MAGNITUDES = ("height", "size")  # whose adjectives can speak of any figure: "which is highest?"
_OF_FIGURES = ("rating", "traffic", "coverage", "density")  # and of any that was worked out: "which is worst?"


def with_report(scene: Scene, clause: Clause, query: Query) -> Query:
    if any(isinstance(each, m.Figure) and each.stat not in (m.COUNT, m.SUM) for each in clause.asked):
        query = _of_the_rows(scene, query)
    if found := _mean_of_the_totals(scene, clause, query) or _count_behind(clause, query):
        charge("edit.asked")
        return found
    old, layer = query, scene.own(query.rows)
    are_keys = [
        each
        for each in clause.measures
        if any(found.value in query.keys for found in explore(measures.bound, scene, each, layer))
    ]
    if are_keys and clause.ranks:  # "which type has the most?"
        charge("edit.asked")
        clause = replace(clause, measures=tuple(each for each in clause.measures if each not in are_keys))
    if query.order and clause.says("instead") and len(clause.measures) == 1 and not (query.columns or clause.stats):
        key = _in_place_of(scene, clause.measures[0], query.order.key, query)
        require(value_of(scene, key, layer).is_ordered)
        query, clause = replace(query, order=replace(query.order, key=key)), replace(clause, measures=())
    if clause.asked:
        query = _with_measures(scene, clause, query)
    for rate in clause.rates if not (clause.measures or any(each.measure for each in clause.ranks)) else ():
        query = _with_rate(scene, rate, query)
    if old.order and old.columns and query.columns and old.order.key == old.columns[-1] and not clause.says("also"):
        query = replace(query, order=replace(old.order, key=query.columns[-1]))
    if clause.groupings:
        query = _with_groupings(scene, clause, query)
    if rank := clause.rank:
        query = _with_ranking(scene, clause, rank, query)
    return settled(scene, query)


def _mean_of_the_totals(scene: Scene, clause: Clause, query: Query) -> Query | None:
    """ "The average per year" of a total is that of each year's total."""
    is_of_a_total = len(query.columns) == 1 and is_call(query.columns[0], "sum") and not (query.keys or query.order)
    is_per_period = clause.said & {"per", "periodic"} and [type(each) for each in clause.groupings] == [m.Period]
    if not (is_of_a_total and is_per_period and clause.asked == [m.Figure(m.Stat("mean"))]):
        return None
    charge("note", about="Periods that have none are left out.")
    key = key_of(scene, expect(clause.groupings[0], m.Period), scene.own(query.rows))
    return replace(query, keys=(key,), tail=(n.Aggregate((n.Item(call("mean", n.Name("value"))),)),))


def _count_behind(clause: Clause, query: Query) -> Query | None:
    """ "How many is that?" and "counts instead", after a winner or a rate that came from counting."""
    if (
        clause.asked != [m.Figure(m.COUNT)]
        or clause.groupings
        or clause.ranks
        or clause.conditions
        or query.has_figures
    ):
        return None
    shown = (*query.columns, *([query.order.key] if query.order else []))
    counts = {
        part
        for each in shown
        for part in n.walk(each, into_tables=False)
        if is_call(part, "count") and related_of(part)
    }
    is_one = sets.is_named(query.rows) or (query.order and query.order.count == 1)
    if len(counts) != 1 or not (is_one or clause.says("instead", "only")):
        return None
    return replace(query, columns=(expect(counts.pop(), n.Call),), form="")


def _with_measures(scene: Scene, clause: Clause, query: Query) -> Query:
    """A new statistic keeps the old measure, and a new measure the old statistic."""
    asked, adds = clause.asked, clause.says("also") and not clause.replaced
    kinds = [each for each in query.columns if not value_of(scene, each, scene.layer_of(query.rows)).is_amount]
    if maybe(asked == [m.Figure(m.COUNT)] and len(kinds) == len(query.columns) == 1 and not query.has_figures):
        charge("edit.asked" if clause.said & {"each", "each_of_them"} else "edit.unlike")  # "and how many of each?"
        return replace(query, columns=(COUNT,), keys=query.columns, form="")
    things = next((each for measure in asked[:1] for each in m.things_in(measure)), None)
    if (
        things
        and len(asked) == 1
        and query.has_figures
        and not (adds or things.reach)
        and maybe(not things.is_bare or things.layer is not scene.layer_of(query.rows))
    ):
        query = subjects.with_things(
            scene,
            clause,
            things,
            replace(query, columns=(COUNT,) if query.columns[-1:] == (COUNT,) else (call("count", n.Literal(1)),)),
        )
        asked = [
            replace(asked[0], things=None)
            if isinstance(asked[0], m.Figure)
            else given(getattr(asked[0], "measure", None))
        ]
    shown = [each for each in query.columns if each != call("label") and query.form != "distinct"]
    old = shown[-1] if shown else query.order.key if query.keys and query.order else None
    is_list = not (query.has_figures or query.form == "inside")
    if clause.measures and not any(isinstance(each, m.Figure) for each in asked):
        is_marked = adds or clause.says("instead") or query.keys or query.form == "inside"
        require(is_marked or (old and old != COUNT and (not clause.is_opened or not is_list)))
        require(old or adds)
    else:
        require(not (is_list and clause.measures) or any(map(related_of, shown)))
    is_turned = query.order and not clause.measures and {each.function for each in clause.stats} <= {"min", "max"}
    new = [_in_place_of(scene, each, old, query) for each in asked]
    charge("edit.unlike", clause.stats and (clause.opens("relative") or is_turned))
    layer = scene.layer_of(query.rows)
    charge("plan.flag_column", any((column := value_of(scene, each, layer).column) and is_flag(column) for each in new))
    kept = shown if adds else shown[:-1] if is_list and not any(map(is_figure, new)) else []
    if query.keys and query.order and is_figure(query.order.key) and not (query.columns or adds):
        require(not (query.order.count == 1 and clause.opens("count") and new[0] != query.order.key))  # of the winner
        query = replace(query, order=replace(query.order, key=new[0]))
    return replace(query, columns=tuple(dict.fromkeys((*kept, *new))), form="inside" if query.form == "inside" else "")


def _in_place_of(scene: Scene, measure: m.Measure, old: n.Expression | None, query: Query) -> n.Expression:
    layer, inner = scene.own(query.rows), statistic(old)
    if (change := is_call(old, "change", "percent_change")) and all(map(_is_of_a_period, change.arguments)):
        return replace(change, arguments=tuple(_of_the_period(scene, measure, end, layer) for end in change.arguments))
    related = related_of(inner)
    if related and (query.form == "inside" or maybe()):  # it is of the same related rows
        charge("edit.asked", query.form != "inside")
        own = Query(related.table, (replace(given(inner), arguments=given(inner).arguments[1:]),))
        found = _in_place_of(scene, measure, own.columns[0], own)
        return Path(related.kind, related.keys, distance=related.distance).over(scene, related.table, total(found))
    if inner and not related and isinstance(measure, m.Change) and measure.ends and not measure.measure:
        ends = (conditions.bound(scene, m.Compare(None, m.Limit("=", (end,))), layer) for end in measure.ends)
        charge("edit.asked")
        return call("percent_change" if measure.in_percent else "change", *(restricted(inner, end) for end in ends))
    values = inner.arguments[:1] if inner and not related else (old,) if old and not is_figure(old) else ()
    is_subtotal = inner and values and is_call(values[0], "sum")
    require(not (is_subtotal and isinstance(measure, m.Figure) and measure.stat not in (m.COUNT, m.SUM)))
    if isinstance(measure, m.Figure) and measure.measure is None and measure.stat != m.COUNT:
        value = pick(values)
        value = replace(value, value=call("distance")) if isinstance(value, Through) and value.value is None else value
        return statistic_of(measure.stat, value_of(scene, value, layer))
    new = measures.bound(scene, measure, layer)
    if is_call(next(iter(values), None), "apportioned"):
        return apportioned(total(new))
    if (
        inner
        and values
        and not (related or is_figure(new))
        and inner.function != "share_of"
        and value_of(scene, new, layer).is_ordered
        and values != (n.Literal(1),)
    ):
        return total(new) if inner.function == "sum" else replace(inner, arguments=(new, *inner.arguments[1:]))
    require(is_figure(new) or not query.has_figures or value_of(scene, new, layer).is_amount)
    return new


def _of_the_rows(scene: Scene, query: Query) -> Query:
    """A total of each feature's subtotal, with the rows that were added up as the subject. Only they have a mean."""
    match query.columns:
        case (n.Call("sum", (n.Call("sum", (n.Related(table, "matching" | "inside", _, keys), value), None),), None),):
            turned = tuple(n.KeyMatch(key.right, key.left) for key in keys)
            way = Path("matching" if keys else "containing", turned, is_to_one=True)
            owners = n.Pipeline(replace(query.rows.source, scopes=()))
            ids = (given(scene.own(owners).columns.get(key.right.name)) for key in turned)
            require(all(map(is_unique, ids)) and not query.order)
            rows = table.then(n.Filter(call("any", way.to(query.rows)))) if query.rows != owners else table
            return Query(rows, (call("sum", value),), tuple(way.through(scene, owners, key) for key in query.keys))
    return query


def _is_of_a_period(end: n.Expression) -> bool:
    return bool((found := statistic(end)) and found.where)


def _of_the_period(scene: Scene, measure: m.Measure, end: n.Expression, layer: MapLayer) -> n.Expression:
    """The new measure at one end of a change, over the same rows."""
    old, related = expect(end, n.Call), related_of(end)
    owner = scene.own(related.table) if related else layer
    charge("edit.asked", 0.5)
    if isinstance(measure, m.Figure) and measure.things == m.Things(owner):
        measure = replace(measure, things=None)
    own = call(old.function, *old.arguments[bool(related) :])
    new = _in_place_of(scene, measure, own, Query(n.Pipeline(scene.source(owner))))
    figure = given(statistic(total(new)))
    return replace(figure, arguments=(*filter(None, [related]), *figure.arguments), where=old.where)


def _per_polygon(scene: Scene, query: Query) -> Query:
    """A figure of the features in a place, with the place as the subject."""
    test = pick(each for each in conditions_of(query.rows.steps) if relation_in(each, "containing"))
    rows = n.Pipeline(
        replace(query.rows.source, scopes=()), tuple(step for step in query.rows.steps if step != n.Filter(test))
    )
    columns = tuple(Path("inside").over(scene, rows, each) for each in query.columns or (COUNT,))
    return Query(given(relation_in(test)).table, columns)


def _with_rate(scene: Scene, rate: m.Formula, query: Query) -> Query:
    """ "Per 10,000 residents", of the figure that was shown or ranked by."""
    if maybe(not (query.keys or query.order) and any(map(relation_in, conditions_of(query.rows.steps)))):
        query = _per_polygon(scene, query)
    top = pick([*query.columns[-1:]] or [query.order.key] * bool(query.order) if query.order else [*query.columns[-1:]])
    while found := is_call(top, "*", "/"):
        top = found.arguments[0]
    new = measures.formula(scene, rate, top, scene.own(query.rows))
    if query.order and not query.columns:
        return replace(query, order=replace(query.order, key=new))
    return replace(query, columns=(*query.columns[:-1], new), form="")


def _with_groupings(scene: Scene, clause: Clause, query: Query) -> Query:
    require(not (query.order and query.order.per))
    require(query.has_figures or query.form or query.columns or not query.order or clause.says("breakdown"))
    charge("rule.rare", 2 * ("sort" in clause.said and not query.has_figures))  # "sort by" has no groups
    keeps = clause.says("also", "that") and not (clause.says("instead") or clause.replaced)
    require(not (keeps and query.keys and query.order and query.order.count == 1))  # "it" is the group that won
    if query.form == "inside" and (flipped := as_groups(query))[1] and pick((True, False)):
        query = flipped[0]
        query = (
            replace(query, keys=(key_of(scene, m.Things(scene.layer_of(flipped[1])), scene.own(query.rows)),) * keeps)
            if keeps
            else query
        )
    else:
        charge("edit.unlike", query.form == "inside")
    layer, first = scene.own(query.rows), clause.groupings[0]
    amounts = [
        each
        for each in query.columns
        if query.form != "distinct" and (is_figure(each) or (isinstance(each, n.Call) and each != call("label")))
    ]
    figures = tuple(total(each) for each in amounts if not is_call(each, "distance")) or (COUNT,)
    order = query.order if query.order and (query.keys or query.order.count) else None
    if isinstance(first, m.Things) and len(clause.groupings) == 1 and not (keeps and query.keys) and not order:
        way, _ = measures.related(scene, m.Things(layer), first.own)
        polygons, viewed = sets.query(scene, first).rows, query.rows.source.viewed
        rows = replace(query.rows, source=replace(query.rows.source, scopes=query.rows.source.scopes * (not viewed)))
        polygons = replace(
            polygons, source=replace(polygons.source, scopes=(viewed,) if viewed and first.kind != Kind.NONE else ())
        )
        require(way.kind != "containing")
        return Query(polygons, tuple(way.over(scene, rows, each) for each in figures), form="inside")
    keys = [key_of(scene, each, layer) for each in clause.groupings if not isinstance(each, n.Bins)]
    require(not any((column := value_of(scene, key, layer).column) and is_money(column) for key in keys))
    for test in conditions_of(query.rows.steps):
        if (sides := equated(test)) and len(sides[1]) == 1 and sides[0] in keys:
            require("each" in clause.said and query.has_figures)  # "do that for every make"
            charge("edit.change")
            query = filters.swapped(query, test, [])
    bins = first if isinstance(first, n.Bins) else None
    return replace(
        query, columns=figures, keys=tuple(dict.fromkeys((*query.keys * keeps, *keys))), bins=bins, form="", order=order
    )


def _changes(value: n.Expression | None) -> bool:
    return is_call(value, "change", "percent_change") is not None


def _with_ranking(scene: Scene, clause: Clause, rank: m.Rank, query: Query) -> Query:
    """What the words leave unsaid, of its measure, direction and count, stays as it was."""
    old, layer = query.order, scene.own(query.rows)
    require(old or clause.ranks)
    keeps_count = rank.descending is None or rank.sorts or (clause.says("instead") and not clause.is_opened)
    if old and keeps_count and not (rank.count or rank.skip):
        rank = replace(rank, count=old.count, sorts=old.count is None)
    if old and rank.descending is None and not clause.ranks:
        rank = replace(rank, descending=old.descending)
    if (
        old and (old.count is None or _changes(old.key)) and rank.measure is None and "top" in clause.said
    ):  # of the list as it is sorted
        rank = replace(rank, descending=old.descending == rank.descending)
    noun = rank.measure.adjective.nouns[:1] if isinstance(rank.measure, m.Quality) and rank.is_vague else ()
    is_size = noun == ("size",) and layer.shapes.kind > Kind.POINT and not (query.has_figures or query.form == "inside")
    is_size = is_size and not (rank.sorts and any(is_call(each, "/", "*", "percent") for each in query.columns))
    is_size = is_size and not maybe(old)  # after "the biggest population", "the smallest" may be that or the area
    columns = sorted(
        (each for each in query.columns if each != call("label")), key=lambda it: is_call(it, "/", "*") is not None
    )
    shown = old.key if old else next(reversed(columns), None)
    shown = (
        replace(shown, value=call("distance"))
        if isinstance(shown, Through) and isinstance(shown.step, n.Nearest)
        else shown
    )
    is_far = (
        (rank.measure == m.Distance() or noun == ("length",))
        and shown
        and (is_call(shown, "distance") or isinstance(shown, Through))
    )
    is_general = noun and (noun[0] in _MAGNITUDES or (noun[0] in _OF_FIGURES and not isinstance(shown, n.Name)))
    is_same = bool(shown and (rank.measure is None or is_far or (is_general and not is_size)))
    is_same = is_same or (rank.measure == m.Figure(m.COUNT) and shown == COUNT)
    if isinstance(change := rank.measure, m.Change) and not (change.measure or change.ends) and _changes(shown):
        is_same, shown = True, call("inverse", given(shown)) if change.is_fall else shown
    if noun and shown and query.keys and not is_same:  # "which is cheapest?", of the mean prices
        value = measures.bound(scene, given(rank.measure), layer)
        inverse = is_call(value, "inverse")
        is_same = (inverse.arguments[0] if inverse else value) in n.walk(shown)
        shown = call("inverse", shown) if inverse else shown
    require(not (old and (old.count or 0) > 1 and (clause.says("only") or clause.is_opened) and not rank.count))
    is_same = is_same and (bool(query.keys) or not is_figure(given(shown)))
    require(is_same or not (query.has_figures and (clause.is_opened or clause.opens("relative"))))
    charge("edit.unlike", not (is_same or old))
    order = sets.order_of(scene, rank, layer, shown if is_same else None)
    require(
        not query.keys or order.key in query.keys or is_figure(order.key) or value_of(scene, order.key, layer).is_amount
    )
    order = replace(order, key=total(order.key)) if query.keys and order.key not in query.keys else order
    return replace(query, order=replace(order, per=old.per if old else ()))
