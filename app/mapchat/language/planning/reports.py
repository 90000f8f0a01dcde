"""Binds what is asked of a subject, and settles whether that is a list, figures or groups."""

from dataclasses import replace
from functools import partial

from mapchat import wordnet
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures, sets
from mapchat.language.binding.paths import is_unique
from mapchat.language.binding.values import statistic_of, value_of
from mapchat.language.clause import merged_rank
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.schema_words import is_flag, is_listed, is_money
from mapchat.language.linking.vocabulary import Link
from mapchat.language.planning.subjects import Request, merged
from mapchat.language.queries.query import Query
from mapchat.language.queries.writing import cut_to_ground, ground
from mapchat.language.scene import Scene
from mapchat.language.search import charge, expect, explore, given, maybe, require, was_charged
from mapchat.language.trees import (
    COUNT,
    SIZES,
    Through,
    are_same_rows,
    call,
    conditions_of,
    equated,
    is_figure,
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
from mapchat.project.map_layer import MapLayer


def query_of(scene: Scene, request: Request) -> Query:
    request, having = _narrowed(scene, _with_distances(scene, request))
    clause, subject, rank = request.clause, request.subject, request.rank
    if subject.layer is None:
        require(subject.is_referent and not (request.asked or rank or request.groupings))
        return sets.query(scene, subject)
    require(not clause.keys or subject.rank or clause.ranks or (subject.size and not subject.is_referent))
    asked = _defaults(request)
    if maybe(request.groupings and any(m.is_count(getattr(each, "measure", None)) for each in asked)):
        return _over_groups(scene, request)
    require(not (any(isinstance(each, m.Share) for each in asked) and any(isinstance(each, m.Shape) for each in asked)))
    columns = [_column(scene, each, subject) for each in asked]
    keys = [
        *dict.fromkeys(key_of(scene, each, subject.own) for each in request.groupings if not isinstance(each, n.Bins))
    ]
    keys = [key for key in keys if not any(key in n.children(other) for other in keys)]  # "monthly, by start date"
    fields = [each for each in (*asked, *request.groupings) if isinstance(each, m.Field) and not each.is_counted]
    charge(
        "plan.verb_column", sum(_is_a_participle(each.links[0].said) for each in fields) * (len(asked) + len(keys) > 1)
    )
    columns = [
        _column(scene, m.Figure(m.SUM, each), subject)
        if _is_a_total(request, each, value) and value not in keys
        else value
        for each, value in zip(asked, columns, strict=True)
    ]
    if (rank or subject.rank) is None and len(asked) == 1 and not (subject.is_single or request.is_for_each):
        extreme = measures.is_extreme(asked[0])  # "the tallest tree" of many parks
        rank = m.Rank(asked[0], extreme.more) if extreme and not m.links_in(asked[0])[0].is_plural else None
    require(not (rank and subject.name))
    is_bare = not (clause.is_opened or "pronoun" in clause.said)
    charge("rule.rare", rank and is_bare and subject.is_referent and subject.size == 1)  # one is no list to rank
    require(not subject.size or rank or subject.rank or subject.is_referent or subject.is_single or subject.steps)
    bins = next((each for each in request.groupings if isinstance(each, n.Bins)), None)
    is_open = rank or (subject.rank and (subject.rank.measure is None or (keys and not any(map(is_figure, columns)))))
    query = replace(sets.query(scene, replace(subject, rank=None) if is_open else subject), bins=bins)
    query = replace(query, columns=tuple(dict.fromkeys(columns)), keys=tuple(keys), having=having)
    if is_open:
        query = _ranked(scene, request, query, merged_rank(subject.rank, rank) if rank else given(subject.rank))
    is_top_of_each = query.order and (query.order.per or (query.columns and is_figure(query.order.key)))
    charge("rule.rare", len(keys) == 1 and isinstance(request.groupings[0], m.Things) and not is_top_of_each)
    if query.order and _ranks_totals(scene, request, query):
        query = replace(query, order=replace(query.order, key=total(query.order.key)))
    charge("bind.lift", -0.6 * (request.is_for_each and was_charged("bind.lift")))
    query = settled(
        scene,
        _with_conditions_inside(request, query),
        is_of_groups=clause.says("common") or _starts_with_a_field(request),
    )
    return _of_groups(scene, request, query) if query.has_figures else _of_features(scene, request, query)


def _over_groups(scene: Scene, request: Request) -> Query:
    """A statistic of the groups' counts: "the average number of fires per year"."""
    match request.asked, request.groupings:
        case (m.Figure(stat, m.Figure(m.COUNT, None, things)),), (m.Period() | m.Field(),) if not request.rank:
            subject = given(merged(request.subject, things) if things else request.subject)
            counts = query_of(scene, replace(request, subject=subject, asked=(m.Figure(m.COUNT),), conditions=()))
            charge("note", about="Groups that have none are left out.")
            figure = statistic_of(stat, value_of(scene, n.Name("count"), None))
            return replace(counts, tail=(n.Aggregate((n.Item(figure),)),))
    return given(None)


def _ranks_totals(scene: Scene, request: Request, query: Query) -> bool:
    """Whether a field's values are ranked by what they add up to: "which owner has the most units?"."""
    if query.has_figures or not (query.columns and _starts_with_a_field(request)):
        return False
    measure, column = (
        request.rank and request.rank.measure,
        value_of(scene, query.columns[0], request.subject.layer).column,
    )
    is_counted = isinstance(measure, m.Field) and (measure.is_counted or measures.said_with(measure) == m.SUM)
    is_kind = len(query.columns) == 1 and column is not None and not (column.holds_figures or is_unique(column))
    is_amount = is_counted or related_of(given(query.order).key) is not None
    return m.SUM in request.clause.stats or (is_kind and is_amount and request.subject.is_implied)


def _is_a_participle(said: tuple[str, ...]) -> bool:
    return (
        len(said) == 1
        and (said[0].endswith("ed") or wordnet.base(said[0], "v") not in (None, said[0], said[0][:-1]))
        and wordnet.is_surely_verb(said[0])
    )


def _with_conditions_inside(request: Request, query: Query) -> Query:
    """A condition on the rows that each feature's figure is taken over picks those rows, and not the features."""
    for test in conditions_of(query.rows.steps):
        related = relation_in(test, "matching", "inside")
        is_idle = related and not related.table.steps and request.is_for_each and "done" in request.clause.said
        if is_idle and related and any(are_same_rows(it, related) for it in map(related_of, query.columns) if it):
            query = replace(
                query, rows=replace(query.rows, steps=tuple(it for it in query.rows.steps if it != n.Filter(test)))
            )
        if related and related.table.steps and was_charged("bind.lift"):
            steps = tuple(each for each in query.rows.steps if each != n.Filter(test))
            rest = replace(query, rows=replace(query.rows, steps=steps))
            if (changed := rewritten(rest, partial(_narrowed_as, related))) != rest:
                query = changed
                charge("bind.lift", -0.6)
                charge("rule.rare", -(related.kind == "inside" and was_charged("rule.rare")))
    return query


def _narrowed_as(picked: n.Related, node: n.Node) -> n.Node | None:
    found = None if is_call(node, "any") else related_of(node)
    if not (found and isinstance(node, n.Call) and are_same_rows(found, picked)):
        return None
    table = replace(found.table, steps=tuple(dict.fromkeys((*picked.table.steps, *found.table.steps))))
    return replace(node, arguments=(replace(found, table=table), *node.arguments[1:]))


def _starts_with_a_field(request: Request) -> bool:
    return (
        request.subject.is_implied
        or request.clause.order[:1] != ("Set",)
        or request.clause.order[:2] == ("Set", "Measure")
    )


def _narrowed(scene: Scene, request: Request) -> tuple[Request, tuple[n.Expression, ...]]:
    """With its conditions on the subject, and then those that are on groups."""
    subject, having = request.subject, []
    tests = [*request.conditions, *([subject.reach] if subject.reach else [])]  # "cafes within 100 m", of the pin
    require(not subject.reach or subject.reach.kind == "near")
    for condition in tests:
        charge("attach.named", subject.is_single and not subject.rank and bool(request.asked))
        if maybe(
            not subject.others
            and any(is_figure(each.value) for each in explore(conditions.bound, scene, condition, subject.own))
        ):
            having.append(conditions.bound(scene, condition, subject.own))
            require(is_figure(having[-1]))
        else:
            subject = conditions.narrowed(scene, replace(subject, reach=None), condition)
    return replace(request, subject=subject), tuple(having)


def _with_distances(scene: Scene, request: Request) -> Request:
    """Finds the two ends of "how far", which may be named in either order, joined by "and", or not named at all."""
    subject, asked = request.subject, request.asked
    far = asked[0] if len(asked) == 1 and isinstance(asked[0], m.Distance) else None
    if far is None:
        return request
    end = far.to
    if end is None and len(sides := conditions.listed_sets(subject, "each")) == 2:
        subject, end = sides
    elif end is None and subject.size == 2 and subject.is_referent and maybe():
        charge("rule.rare", bool(scene.measured_to) and "selected" not in request.clause.said)
        return replace(request, asked=(m.Figure(m.Stat("separation")),))
    elif end is None:
        charge("refer.implied", bool(scene.measured_to))
        end = scene.things_of(scene.measured_to[0]) if scene.measured_to else scene.anchor()
    subject, end = (end, subject) if subject.layer is None and not subject.is_referent else (subject, end)
    if subject.name and end.name and far.is_destination:
        subject, end = end, subject  # so that a follow-up can tell which end is which
    require(subject != end)
    if subject.is_nearest:  # "how far is the nearest school from X"
        require(end.is_single or end.size or not given(subject.rank).is_own)
        subject = replace(subject, rank=replace(given(subject.rank), measure=m.Distance(end)))
    distance = m.Figure(m.Stat("min"), m.Distance(end)) if subject.is_single else m.Distance(end)
    return replace(request, subject=subject, asked=(distance,))


def _defaults(request: Request) -> tuple[m.Measure, ...]:
    """What "how much", "in acres" or "in total" asks for when it names nothing."""
    clause, subject = request.clause, request.subject
    is_near = any(getattr(part, "distance", None) for step in subject.steps for part in n.walk(step))
    prices = [Link(subject.own, 1, each.name) for each in subject.own.figures if is_money(each)]
    is_open = all(each == m.Figure(getattr(each, "stat", m.COUNT)) != m.Figure(m.COUNT) for each in request.asked)
    is_of_money = clause.says("how_much") or "costs" in clause.said or (request.asked and "do" in clause.said)
    if maybe(len(prices) == 1 and is_open and is_of_money):  # "how much did they come to?"
        charge("rule.implied_field")
        price = m.Field((prices[0],), is_counted=True)
        return tuple(replace(expect(each, m.Figure), measure=price) for each in request.asked) or (price,)
    if not request.asked and clause.says("how_much"):
        require("do" not in clause.said or "shape" in clause.said)  # "how much did it spend?" is no size
        return (m.Figure(m.SUM, m.Shape("length" if subject.kind == Kind.LINE else "area")),)
    if not request.asked and clause.unit and subject.kind > Kind.POINT and not (subject.rank or is_near):
        return (measures.shape_in(clause.unit),)
    charge("rule.loose", m.Figure(m.SUM) in request.asked)
    found = [m.Figure(m.COUNT) if each == m.Figure(m.SUM) else each for each in request.asked]
    rates = [each for each in found if isinstance(each, m.Formula) and isinstance(each.right, m.Shape)]
    return tuple(rates[1:] if len(rates) == len(found) == 2 else found)  # "density, in people per acre"


def _column(scene: Scene, measure: m.Measure, subject: m.Things) -> n.Expression:
    """It has to be the same for each of the subject's layers."""
    if measure == m.Figure(m.Stat("separation")):
        return call("separation")
    found = measures.bound(scene, measure, subject.own)
    for other in subject.others:
        require(any(each.value == found for each in explore(measures.bound, scene, measure, other.own)))
    return found


def key_of(scene: Scene, grouping: m.Measure | m.Things, layer: MapLayer) -> n.Expression:
    charge("plan.by_groups", isinstance(grouping, m.Things))
    key = value_of(
        scene, measures.bound(scene, m.Of(None, grouping) if isinstance(grouping, m.Things) else grouping, layer), layer
    )
    column = key.column
    require(column is not None or isinstance(grouping, m.Period | m.Things))
    if column is not None and key.kind == "number" and not is_listed(column.name, "place_fields"):
        charge("rule.rare", column.distinct > max(30, len(column) // 4) or (len(column) > 4 and is_unique(column)))
    elif column is not None and key.kind == "number" and column in layer.columns.values():
        charge("rule.rare", is_unique(column))  # groups of one, and known by a number: the features are meant
    owner = scene.layer_of(key.expression.table) if isinstance(key.expression, Through) else layer
    is_name = column is not None and owner and column is owner.data.label_column and not isinstance(grouping, m.Things)
    charge("rule.rare", is_name and is_unique(given(column)))
    charge("rule.rare", column is not None and column.is_identifier)
    return key.expression


def _is_a_total(request: Request, measure: m.Measure, value: n.Expression) -> bool:
    """Whether a measure of several features asks for their total: "how many beds", "road length"."""
    clause, subject = request.clause, request.subject
    is_length = isinstance(measure, m.Quality | m.Shape) and subject.kind == Kind.LINE
    if subject.is_single:  # a named line is all its segments, and a place in a condition cuts a shape
        is_cut = value in (call("area"), call("length")) and any(map(tables_in, subject.steps))
        return bool(subject.name) and (is_length or is_cut)
    is_each = (
        request.is_for_each
        or subject.rank
        or request.rank
        or ("each_of_them" in clause.said and not getattr(measure, "is_counted", False))
    )
    if is_each or request.groupings or measures.is_extreme(measure) or is_figure(value):
        return False
    if isinstance(measure, m.Shape):
        return measure.function in ("area", "length") and len(request.asked) == 1 and "shapes" not in clause.said
    if isinstance(measure, m.Change | m.Formula):
        return isinstance(measure, m.Change) or (subject.is_implied and len(request.asked) == 1)
    if not isinstance(measure, m.Field) or not m.is_numeric(measure) or len(request.asked) > 1:
        return False
    is_implied = subject.is_implied and not measure.links[0].is_plural
    is_said = (
        measure.is_counted
        or clause.says("how_much")
        or clause.said & {"live", "takes"}
        or ("costs" in clause.said and "do" in clause.said)
        or measures.said_with(measure)
    )
    return bool(is_said or is_implied)


def _ranked(scene: Scene, request: Request, query: Query, rank: m.Rank) -> Query:
    """A vague ranking is by the figure that is asked for. With groups and no figure, it picks the top of each."""
    subject = request.subject
    rank = replace(rank, count=rank.count or (None if subject.is_referent else subject.size))
    charge("rule.rare", rank.sorts and query.keys and not any(map(is_figure, query.columns)))  # "sort by" has no groups
    figures = [
        each for each in query.columns if is_figure(each) or related_of(each) or is_call(each, "/", "*", "percent")
    ]
    is_top_of_each = (
        query.keys
        and not rank.sorts
        and not any(map(is_figure, query.columns))
        and (rank.measure and not m.is_count(rank.measure))
    )
    key = None
    if (
        (rank.is_vague or rank.measure is None)
        and not is_top_of_each
        and (figures or query.keys or rank.measure is None)
    ):
        amounts = [each for each in query.columns if value_of(scene, each, subject.layer).is_amount]
        key = next(reversed(figures or amounts or ([COUNT] if query.keys else [*query.columns])), None)
    ranked = replace(subject, rank=rank) if isinstance(rank.measure, m.Distance) else subject
    order = sets.order_of(scene, rank, subject.own, key)
    query = replace(query, rows=sets.query(scene, ranked).rows if ranked is not subject else query.rows, order=order)
    charge("rule.rare", any(map(is_figure, query.columns)) and not (subject.rank or is_figure(order.key)))
    if is_top_of_each:
        charge("rule.loose", not subject.rank)
        if query.columns == (order.key,) and (order.count, order.skip) == (1, 0):  # only the figure is asked for
            return replace(query, columns=(call("max" if order.descending else "min", order.key),), order=None)
        shown = [each for each in query.keys if not isinstance(each, Through) or isinstance(each.step, n.Join)]
        return replace(query, order=replace(order, per=query.keys), keys=(), columns=(*shown, *query.columns))
    return query


def settled(scene: Scene, query: Query, *, is_of_groups: bool = False) -> Query:
    """Beside a figure, an amount is totalled and any other column is a key. Groups with no figure are counted.

    `is_of_groups` if a field's values could be the subject, as in "which type has the most beds".
    """
    layer, order = scene.layer_of(query.rows), query.order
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


def _of_groups(scene: Scene, request: Request, query: Query) -> Query:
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
    is_near = _is_near(
        *conditions_of(query.rows.steps),
        *(each.where for each in query.columns if isinstance(each, n.Call) and each.where),
    )
    if is_near and subject.kind == Kind.POLYGON and ("live" in clause.said or subject.is_implied) and not query.keys:
        query = replace(query, columns=tuple(map(apportioned, query.columns)))
    if query.having and query.columns == (COUNT,) and clause.opens("count"):
        return replace(query, columns=(), form="number of groups")
    changes = [each for each in request.clause.measures if isinstance(each, m.Change)]
    return with_percentages(query) if clause.says("percent") and query.keys and not changes else query


def _is_near(*tests: n.Expression) -> bool:
    return any((found := relation_in(positive(test))) and found.distance for test in tests)


def _living_in(scene: Scene, figure: n.Expression) -> n.Expression:
    """People within a distance, for each polygon that they live in."""
    match figure:
        case n.Call("sum", (n.Related(table, kind, distance), n.Name() as field)) if (
            m.shape_of(scene.layer_of(table)) == Kind.POLYGON
        ):
            if distance or _is_near(*conditions_of(table.steps)):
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


def _of_features(scene: Scene, request: Request, query: Query) -> Query:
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
        is_plural = any(link.is_plural for each in request.asked for link in m.links_in(each))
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
