"""Binds what is asked of a subject, and settles whether that is a list, figures or groups."""

from dataclasses import replace
from functools import partial

from mapchat import wordnet
from mapchat.geo.shapes import Kind
from mapchat.geo.text import singular
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures, sets
from mapchat.language.binding.paths import Path, is_unique, path
from mapchat.language.binding.values import statistic_of, value_of
from mapchat.language.clause import merged_rank
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.schema_words import is_key, is_listed, is_money, names_people
from mapchat.language.linking.vocabulary import Link
from mapchat.language.planning.shaping import is_near, of_features, of_groups, settled
from mapchat.language.planning.subjects import Request, merged
from mapchat.language.queries.query import Query
from mapchat.language.queries.writing import rows_of
from mapchat.language.scene import Scene
from mapchat.language.search import charge, expect, explore, given, maybe, pick, require, was_charged
from mapchat.language.trees import (
    COUNT,
    Through,
    are_same_rows,
    call,
    conditions_of,
    equated,
    is_figure,
    relation_in,
    tables_in,
    total,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.rewriting import rewritten
from mapchat.plan.units import UNITS
from mapchat.project.map_layer import MapLayer


def query_of(scene: Scene, request: Request) -> Query:
    request, having = _narrowed(scene, _with_distances(scene, request))
    clause, subject, rank = request.clause, request.subject, request.rank
    if subject.layer is None:
        require(subject.is_referent and not (request.asked or rank or request.groupings))
        return sets.query(scene, subject)
    is_one = subject.is_single or any(getattr(step, "count", 0) == 1 for step in subject.steps)
    if clause.opens("is") and "or" in clause.said and is_one and not (request.asked or rank):
        return _which_of_them(scene, subject)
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
    return of_groups(scene, request, query) if query.has_figures else of_features(scene, request, query)


def _which_of_them(scene: Scene, subject: m.Things) -> Query:
    """ "Is it steel or iron?" asks for the field."""
    field, values = given(equated(pick(conditions_of(subject.steps[-1:]))))
    require(len(values) > 1)
    return replace(sets.query(scene, subject), columns=(field,))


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
    if tests and subject.rank and not subject.is_nearest and request.clause.is_of_the_ranked:
        subject = scene.things_of(rows_of(sets.query(scene, subject)))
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


def _is_of_a_shape(unit: str) -> bool:
    return unit in UNITS and UNITS[unit].base != "s"


def _defaults(request: Request) -> tuple[m.Measure, ...]:
    """What "how much", "in acres" or "in total" asks for when it names nothing."""
    clause, subject = request.clause, request.subject
    is_limited = any(getattr(part, "distance", None) for step in subject.steps for part in n.walk(step))
    is_open = all(each == m.Figure(getattr(each, "stat", m.COUNT)) != m.Figure(m.COUNT) for each in request.asked)
    is_of_money = clause.says("how_much", "money") or "costs" in clause.said or (request.asked and "do" in clause.said)
    prices = [Link(subject.own, 1, it.name) for it in subject.own.figures if is_open and is_of_money and is_money(it)]
    if maybe(len(prices) == 1):  # "how much did they come to?"
        charge("rule.implied_field")
        price = m.Field((prices[0],), is_counted=True)
        return tuple(replace(expect(each, m.Figure), measure=price) for each in request.asked) or (price,)
    if request.asked in ((), (m.Figure(m.SUM),)) and clause.says("how_much"):
        require("do" not in clause.said or "shape" in clause.said or clause.unit)  # "how much did it spend?" is no size
        return (m.Figure(m.SUM, m.Shape("length" if subject.kind == Kind.LINE else "area")),)
    if (
        not request.asked
        and _is_of_a_shape(clause.unit)
        and subject.kind > Kind.POINT
        and not (subject.rank or is_limited)
    ):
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
    return found if subject.others else _followed(scene, measure, found, subject.own)


def _followed(scene: Scene, measure: m.Measure, value: n.Expression, layer: MapLayer) -> n.Expression:
    """A key that is asked for by what it refers to gives that thing's name: the home port, and not its id."""
    links = [link for link in m.links_in(measure) if isinstance(measure, m.Field) and n.Name(link.field) == value]
    is_a_key = links and (is_key(links[0].column) or names_people(links[0].field.partition("_")[0]))
    if not is_a_key or any(lexicon().has("id_words", singular(it)) for it in links[0].said):
        return value
    role = m.Relation("keyed", role=(links[0],))
    ways = [(other, way.value) for other in scene.vocabularies for way in explore(path, scene, layer, other, role)]
    named = [each for each in ways if _has_another_name(*each)]
    if not named or maybe():
        charge("rule.rare", bool(named))
        return value
    return named[0][1].through(scene, n.Pipeline(scene.source(named[0][0])), None)


def _has_another_name(layer: MapLayer, way: Path) -> bool:
    label = layer.data.label_column
    return label is not None and not is_key(label) and way.keys[0].right != n.Name(label.name)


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
        are_near = "live" in clause.said and isinstance(measure, m.Field) and is_near(*conditions_of(subject.steps))
        return bool(subject.name and (is_length or is_cut or are_near))
    is_each = (
        request.is_for_each
        or subject.rank
        or request.rank
        or ("each_of_them" in clause.said and not getattr(measure, "is_counted", False))
    )
    if is_each or request.groupings or measures.is_extreme(measure) or is_figure(value):
        return False
    if isinstance(measure, m.Shape):
        is_listed_with = clause.order[-2:] == ("Set", "Measure") and clause.said & {"with", "its"}
        is_of_each = "shapes" in clause.said or is_listed_with
        return measure.function in ("area", "length") and len(request.asked) == 1 and not is_of_each
    if isinstance(measure, m.Change | m.Formula):
        return isinstance(measure, m.Change) or (subject.is_implied and len(request.asked) == 1)
    are_counted = all(getattr(each, "is_counted", False) for each in request.asked)
    if not isinstance(measure, m.Field) or not m.is_numeric(measure) or (len(request.asked) > 1 and not are_counted):
        return False
    is_implied = subject.is_implied and not measure.links[0].is_plural
    is_said = (
        measure.is_counted
        or clause.says("how_much")
        or "live" in clause.said
        or (clause.said & {"costs", "earns"} and clause.said & {"do", "it", "have"})
        or "across" in clause.said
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
        is_of_groups = query.keys or (
            query.columns and rank.measure is None and not rank.sorts and "utmost" in request.clause.said
        )
        key = next(reversed(figures or amounts or ([COUNT] if is_of_groups else [*query.columns])), None)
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
