"""Gives a bound query its form: a list, distinct values, one figure or groups."""

from dataclasses import replace

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import sets
from mapchat.language.binding.paths import is_unique
from mapchat.language.binding.values import value_of
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.schema_words import is_flag
from mapchat.language.planning.subjects import Request
from mapchat.language.queries.query import Query
from mapchat.language.queries.writing import cut_to_ground, ground
from mapchat.language.scene import Scene
from mapchat.language.search import charge, given, maybe, require
from mapchat.language.trees import (
    COUNT,
    SIZES,
    Through,
    call,
    conditions_of,
    equated,
    is_figure,
    negated,
    number,
    own_parts,
    positive,
    relation_in,
    statistic,
    tables_in,
    total,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.rewriting import rewritten


def settled(scene: Scene, query: Query, *, is_of_groups: bool = False) -> Query:
    """Beside a figure, an amount is totalled and any other column is a key. Groups with no figure are counted.

    `is_of_groups` if a field's values could be the subject, as in "which type has the most beds".
    """
    layer, order = scene.layer_of(query.rows), query.order
    compared = {part for each in query.columns if is_call(each, "change", "percent_change") for part in n.walk(each)}
    periods = [key for key in query.keys if (found := is_call(key, "year")) and found.arguments[0] in compared]
    query = replace(query, keys=tuple(key for key in query.keys if key not in periods))  # a change has its own years
    values = {
        each: value_of(scene, each, layer) for each in query.columns if not is_figure(each) and each not in query.keys
    }
    if is_of_groups and order and order.count and len(values) == len(query.columns) == 1 and not query.keys:
        (value,) = values.values()
        if not (value.is_amount or is_figure(order.key) or order.per) and maybe(
            value_of(scene, order.key, layer).adds_up
        ):
            order = replace(order, key=total(order.key))
    ranks_groups = order is not None and is_figure(order.key)
    if not (query.has_figures or query.having or ranks_groups):
        return query
    label = layer and layer.data.label_column
    keys = [
        each for each, value in values.items() if not value.is_amount or (not query.has_figures and len(values) == 1)
    ]
    stats = [found.function for each in query.columns if (found := statistic(each)) and found.arguments]
    stat = stats[-1] if stats and stats[-1] in ("mean", "median", "min", "max") else "sum"
    if is_top_of_each := order and ranks_groups and order.count and keys and query.keys:  # the commonest type in each
        order = replace(order, per=query.keys)
    for each in keys:
        column = values[each].column
        charge("plan.by_groups", 1 + 2 * bool(query.keys or any(map(is_figure, query.columns))) * (not is_top_of_each))
        require(not (query.keys and column is not None and column is label) and not related_of(each))
        charge("rule.rare", column is not None and (is_unique(column) or (column is label and not _repeats(column))))
    charge(
        "plan.unnamed",
        any(
            not values[each].adds_up and not is_call(each, "/", "*", "percent", "change", "percent_change")
            for each in values
            if each not in keys and stat == "sum"
        ),
    )
    figures = [
        each if is_figure(each) else total(each) if stat == "sum" else call(stat, each)
        for each in query.columns
        if each not in (*keys, *query.keys)
    ]
    require((keys or query.keys or query.bins) or not (query.having or ranks_groups))
    if order and not ranks_groups and (query.keys or keys) and order.key in (*query.keys, *keys, *values):
        order = (
            replace(order, key=total(order.key))
            if order.key in values and order.key not in keys
            else None
            if not order.descending
            else given(None)
        )
    is_bare = not (figures or query.having or (order and is_figure(order.key)))
    return replace(query, columns=tuple(figures or [COUNT] * is_bare), keys=(*query.keys, *keys), order=order)


def _repeats(column: Column) -> bool:
    return 2 * column.distinct <= len(column)


def of_groups(scene: Scene, request: Request, query: Query) -> Query:
    clause, subject = request.clause, request.subject
    parts = [part for each in (*query.columns, query.order and query.order.key) if each for part in own_parts(each)]
    charge("rule.rare", any(key in parts for key in query.keys))
    charge("rule.rare", query.keys and subject.is_single and subject.kind != Kind.LINE)
    charge(
        "plan.idle_each",
        request.is_for_each
        and not query.keys
        and not all(is_call(each, "mean", "median", "min", "max") for each in query.columns),
    )
    charge("plan.second_set", request.is_for_each and not query.keys)
    is_one = subject.is_single and subject.kind != Kind.LINE
    charge("rule.rare", is_one and any(is_call(each, "mean", "median", "max") for each in query.columns))
    is_named = subject.name and subject.all_named not in subject.steps and "pronoun" not in clause.said
    charge("plan.unnamed", is_one and is_named and query.columns == (COUNT,))
    are_near = is_near(
        *conditions_of(query.rows.steps),
        *(each.where for each in query.columns if isinstance(each, n.Call) and each.where),
    )
    if are_near and subject.kind == Kind.POLYGON and ("live" in clause.said or subject.is_implied) and not query.keys:
        query = replace(query, columns=tuple(map(apportioned, query.columns)))
    if query.having and query.columns == (COUNT,) and clause.opens("count"):
        return replace(query, columns=(), form="number of groups")
    changes = [each for each in request.clause.measures if isinstance(each, m.Change)]
    return with_percentages(query) if clause.says("percent") and query.keys and not changes else query


def is_near(*tests: n.Expression) -> bool:
    return any((found := relation_in(positive(test))) and found.distance for test in tests)


def _living_in(scene: Scene, figure: n.Expression) -> n.Expression:
    """People within a distance, for each polygon that they live in."""
    match figure:
        case n.Call("sum", (n.Related(table, kind, distance), n.Name() as field)) if (
            m.shape_of(scene.layer_of(table)) == Kind.POLYGON
        ):
            if distance or is_near(*conditions_of(table.steps)):
                return call(
                    "sum",
                    n.Related(cut_to_ground(scene, table), kind, distance, clipped=True),
                    call("apportioned", field),
                )
    return figure


def apportioned(figure: n.Expression) -> n.Expression:
    """People within a distance are a share of each polygon's."""
    match figure:
        case n.Call("sum" | "share_of", (n.Name() | Through() as field,)):
            return replace(figure, arguments=(call("apportioned", field),))
    return figure


def with_percentages(query: Query) -> Query:
    """A change in percent, or each group's share of the total."""
    changed = rewritten(
        query, lambda part: (found := is_call(part, "change")) and replace(found, function="percent_change")
    )
    if changed != query or any(is_call(each, "percent", "share", "share_of") for each in query.columns):
        return changed
    require(query.columns and not query.order)
    if not (query.keys or query.form == "inside"):  # of what there was before the one condition
        figure, tests = given(is_call(query.columns[0], "count", "sum")), conditions_of(query.rows.steps)
        require(len(tests) == len(query.columns) == 1 and not figure.where)
        whole = replace(query.rows, steps=tuple(step for step in query.rows.steps if step != n.Filter(tests[0])))
        return Query(whole, (call("share_of", *figure.arguments, where=tests[0]),))
    return replace(query, columns=(call("share", query.columns[0]),))


def _is_referred_to(scene: Scene, rows: n.Pipeline) -> bool:
    """Whether it picks the one row that a particular feature has the key of, as a team has its league's."""
    related = (
        relation_in(tests[0], "matching") if len(tests := conditions_of(rows.steps)) == len(rows.steps) == 1 else None
    )
    if not (related and related.keys and is_unique(scene.own(rows).columns[related.keys[0].left.name])):
        return False
    return scene.things_of(related.table).is_single or _is_referred_to(scene, related.table)


def _in_common(query: Query) -> Query | None:
    """The values of its one column that each of the listed sets has."""
    (key,), (*steps, last) = query.columns, query.rows.steps or [None]
    rows = replace(query.rows, steps=tuple(filter(None, steps)))
    if isinstance(last, n.Union):
        return Query(
            rows.then(n.Filter(call("in", key, last.table.then(n.Select((n.Item(key),)))))), (key,), form="distinct"
        )
    listing = is_call(getattr(last, "condition", None), "each")
    having = tuple(call(">", call("count", where=each), number(0)) for each in getattr(listing, "arguments", ()))
    return Query(rows, keys=(key,), having=having) if having else None


def _never(request: Request, query: Query) -> Query | None:
    """ "Which types are not found in X?" asks for those with no row there, and not those with a row elsewhere."""
    clause, (key,), (*steps, last) = request.clause, query.columns, query.rows.steps or [None]
    test = last.condition if isinstance(last, n.Filter) and clause.opens("which") and not clause.sets else None
    if test is None or not isinstance(key, n.Name) or key in n.walk(test):
        return None
    is_denied, is_placed = positive(test) != test, relation_in(positive(test), "containing")
    if not ("never" in clause.said if not is_placed else is_denied or clause.says("only")):
        return None
    having = call("=", call("count", where=negated(test)), number(0))
    return Query(replace(query.rows, steps=tuple(filter(None, steps))), keys=(key,), having=(having,))


def of_features(scene: Scene, request: Request, query: Query) -> Query:
    clause, subject, columns = request.clause, request.subject, query.columns
    values = [value_of(scene, each, subject.layer) for each in columns]
    label = subject.own.data.label_column
    is_lookup = (subject.is_single or subject.is_implied) and not (subject.name or query.order)
    is_lookup |= bool(
        label
        and (
            ("distinct" in clause.said and not is_unique(label))
            or (
                subject.steps
                and not any(link.is_plural for each in request.asked for link in m.links_in(each)[:1])
                and any(map(sets.is_named, tables_in(query.rows)))
            )
        )
    )
    is_winner = query.order and query.order.count == 1 and not query.order.per  # its name is the value asked for
    if label and columns == (n.Name(label.name),) and not (is_lookup or is_winner):
        columns, values = (), []
    if clause.says("details"):
        return replace(query, form=given("details" if not columns else None))
    is_picked = query.order and query.order.count and not request.clause.keys and "top" not in clause.said
    require(not (request.is_for_each and is_picked and clause.sets and clause.groupings and not given(query.order).per))
    charge(
        "plan.idle_each",
        request.is_for_each and (is_picked or not request.asked) and not getattr(query.order, "per", ()),
    )
    if not columns:
        is_lookup = sets.is_looked_up(subject.steps) and subject.kind == Kind.POLYGON and not query.order
        is_lookup |= clause.order == ("Set",) and not query.order and _is_referred_to(scene, query.rows)
        return replace(query, columns=(call("label"),) * is_lookup)
    if len(columns) == 1 and not query.order and clause.said & {"both", "shared"} and (found := _in_common(query)):
        return found
    if len(columns) == 1 and not query.order and (found := _never(request, query)):
        return found
    fixed = {sides[0] for test in conditions_of(subject.steps) if (sides := equated(test)) and len(sides[1]) == 1}
    charge("rule.rare", not fixed.isdisjoint(columns))
    column = values[0].column if len(columns) == 1 and not request.is_for_each else None
    charge(
        "plan.flag_column", column and is_flag(column) and (not subject.is_single or clause.opens("relative", "among"))
    )
    is_tested = column and column.value_range and column.value_range[0] == 0 and not subject.is_single
    before = [word for each in request.asked for link in m.links_in(each)[:1] for word in link.before if word != "a"]
    is_listed_with_tests = before[-1:] == ["and"] and subject.steps and "its" not in clause.said
    charge(
        "plan.flag_column", is_tested and before and (is_listed_with_tests or lexicon().has("before_tests", before[-1]))
    )
    if column and not subject.is_single and not (query.order and not query.order.count):
        is_kinds = column.is_category and not (
            subject.is_referent
            or query.order
            or (clause.order[0] == "Set" and "with" in clause.said)
            or clause.said & {"each_of_them", "own"}
            or (scene.said and "pronoun" in clause.said)
        )
        is_which = (
            column.is_category and clause.opens("relative") and not (query.order or scene.said or "each" in clause.said)
        )
        links = [link for each in request.asked for link in m.links_in(each)]
        is_plural = any(link.is_plural and link.before[-1:] != ("who",) for link in links)  # "who owns"
        is_one = "wh" in clause.said and subject.steps and not is_plural
        is_distinct = bool("distinct" in clause.said or ((is_kinds or is_which) and not is_one))
        if maybe(column.is_category and not query.order and "distinct" not in clause.said):
            charge("plan.kinds")
            is_distinct = not is_distinct
        if is_distinct:
            return replace(query, form="distinct")
        charge("plan.repeated", subject.is_implied and not (query.order or subject.steps))
    query = (
        replace(query, columns=tuple(_living_in(scene, each) for each in columns))
        if clause.said & {"live", "people"}
        else query
    )
    charge(
        "plan.second_set",
        not (request.is_for_each or subject.is_single) and len(columns) == 1 and m.SUM in clause.stats,
    )
    is_one_figure = (clause.opens("count") or clause.order[0] != "Set") and all(map(related_of, columns))
    is_each = request.is_for_each or subject.is_single or query.order or clause.said & {"each", "each_of_them"}
    charge("plan.idle_each", is_one_figure and not is_each)
    *picks, last = query.rows.steps or [n.Filter(COUNT)]
    if (
        request.is_for_each
        and len(columns) == 1
        and columns[0] in SIZES
        and isinstance(last, n.Filter)
        and relation_in(last.condition, "within")
    ):
        part = call(
            "*", columns[0], call("/", call("coverage", given(ground(scene, last.condition)).region), number(100))
        )
        return replace(
            query, rows=replace(query.rows, steps=tuple(picks)), columns=(part,)
        )  # the part of each that is within
    is_plain = request.is_for_each and bool(clause.groupings) and query.columns == columns
    query = replace(query, form="inside" if is_plain else "")
    return with_percentages(query) if clause.says("percent") and is_plain else query
