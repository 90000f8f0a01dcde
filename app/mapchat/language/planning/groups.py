"""Plans with a figure for each value of a field, or for each feature of another layer."""

from collections.abc import Iterator
from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures, sets
from mapchat.language.binding.values import Value
from mapchat.language.binding.ways import ways
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.planning import figures, lists, questions
from mapchat.language.planning.request import Request, merged_rank
from mapchat.language.scene import Scene
from mapchat.language.scoring import Option, cheapest, combined, features, option
from mapchat.language.trees import call, is_total_size, joined, negated, number, only_where, rewritten, taken_per
from mapchat.plan import nodes as n
from mapchat.project.map_layer import MapLayer

Plans = Iterator[Option[n.Pipeline]]
SUM = m.Stat("sum")


def keys_of(scene: Scene, grouping: m.Measure | m.Things, layer: MapLayer) -> list[Option[Value]]:
    if isinstance(grouping, m.Things):
        return []
    found = measures.bound(scene, grouping, layer)
    return [
        each.giving(each.value, "rule.rare" * _is_continuous(each.value))
        for each in found
        if each.value.column is not None or isinstance(grouping, m.Period)
    ]


def _is_continuous(key: Value) -> bool:
    column = key.column
    return (
        column is not None
        and key.kind == "number"
        and column.distinct > max(30, len(column) // 4)
        and not is_listed(column.name, "place_fields")
    )


def _asked(request: Request, keys: tuple[m.Measure | m.Things, ...]) -> list[m.Figure]:
    """The figures of each group. A measure with no statistic is totalled, and with neither the features are counted."""
    named = {(link.layer, link.field) for key in keys for link in getattr(key, "links", ())}
    columns = [
        each
        for each in request.columns
        if not any((link.layer, link.field) in named for link in getattr(each, "links", ()))
        and not isinstance(each, m.Change)
    ]
    stat = request.figures[-1].stat if request.figures and request.figures[-1].measure else SUM
    return [*request.figures, *(m.Figure(stat, each) for each in columns)] or [m.Figure(m.COUNT)]


def by_fields(scene: Scene, request: Request) -> Plans:
    subject = request.subject
    assert subject
    if subject.is_single and subject.kind != Kind.LINE:
        return
    for values, own in combined(
        figures.bound_figure(scene, each, subject) for each in _asked(request, request.groupings)
    ):
        for plan in grouped(scene, request, values):
            is_idle = bool(request.rank and request.rank.sorts and not request.figures)  # "sort by beds" has no groups
            yield from (
                option(each, own, plan.features, "rule.rare" * is_idle) for each in _finished(request, plan.value)
            )


def grouped(scene: Scene, request: Request, values: tuple[Value, ...]) -> list[Option[n.Pipeline]]:
    subject = request.subject
    assert subject and subject.layer
    polygons = request.groupings[0] if isinstance(request.groupings[0], m.Things) else None
    found = []
    for table in sets.tables(scene, subject, viewed=True):
        rows, made = figures.prepared(scene, request, table.value, values)
        items = figures.items_of(made)
        if polygons is None:
            for keys, own in combined(keys_of(scene, each, subject.layer) for each in request.groupings):
                steps = [step for key in keys for step in key.steps if step not in rows.steps]
                found.append(
                    table.giving(rows.then(*steps, n.Group(tuple(n.Item(key.expression) for key in keys), items)), own)
                )
        elif len(request.groupings) == 1 and any(
            way.value.kind == "containing" for way in ways(scene, subject.layer, polygons.layer, "in")
        ):
            is_cut = all(is_total_size(item.value) for item in items)
            found += [
                table.giving(rows.then(n.GroupInside(each.value, items, is_cut)), each.features)
                for each in sets.tables(scene, polygons)
            ]
    return cheapest(found)


def figure_name(plan: n.Pipeline) -> tuple[n.Pipeline, n.Expression]:
    """The plan with a name on its last group's first figure, and that name."""
    *before, step = plan.steps
    assert isinstance(step, n.Group | n.GroupInside)
    first, *rest = step.figures
    name = first.name or ("count" if first.value == call("count") else None)
    return (
        (plan, n.Name(name))
        if name
        else (
            n.Pipeline(plan.source, (*before, replace(step, figures=(replace(first, name="value"), *rest)))),
            n.Name("value"),
        )
    )


def ranked(plan: n.Pipeline, rank: m.Rank) -> n.Pipeline:
    plan, name = figure_name(plan)
    count = rank.count or (None if rank.sorts else 1)
    return plan.then(
        n.Sort((n.SortKey(name, rank.descending is not False),)), *[n.Take(count, rank.skip, count == 1)] * bool(count)
    )


def _finished(request: Request, plan: n.Pipeline) -> list[n.Pipeline]:
    """With what else was asked of the groups: an order, their shares, or the change from one to the next."""
    rank, change = request.rank, next((each for each in request.columns if isinstance(each, m.Change)), None)
    if not isinstance(plan.steps[-1], n.Group | n.GroupInside):
        return []
    if change:
        plan, name = figure_name(plan)
        earlier = call("previous", name)
        is_timed = any(isinstance(each, m.Period) for each in request.groupings)
        return [
            plan.then(
                n.Derive(
                    (
                        n.Item(
                            call("percent_change", earlier, name) if change.in_percent else call("-", name, earlier),
                            "change",
                        ),
                    )
                )
            )
        ] * is_timed
    if request.says("percent"):
        plan, name = figure_name(plan)
        return [plan.then(n.Derive((n.Item(call("share", name), "percent"),)))] * (rank is None)
    is_of_figure = rank and (
        rank.is_vague or rank.measure is None or rank.measure in (*request.figures, *request.columns)
    )
    return [ranked(plan, rank)] if rank and is_of_figure else [] if rank else [plan]


def top_in_each(scene: Scene, request: Request) -> Plans:
    subject, (grouping, *more) = request.subject, request.groupings
    assert subject
    if subject.rank and not more and not isinstance(grouping, m.Things) and not subject.rank.sorts:
        top = replace(subject, rank=replace(subject.rank, per=grouping))
        yield from lists.listed(
            scene, replace(request, subject=top, groupings=(), columns=(grouping, *request.columns), is_for_each=True)
        )


def per_feature(scene: Scene, request: Request) -> Plans:
    """For each feature of one layer, something of another's: a figure, the nearest, or the one that it lies in."""
    subject = request.subject
    assert subject and subject.layer
    each_of = [each for each in request.groupings if isinstance(each, m.Things)]
    if len(each_of) + len(request.others) != 1:
        return
    owners, things = (each_of[0], subject) if each_of else (subject, request.others[0])
    found = [Option(owners)]
    for condition in request.conditions:
        found = [
            old.giving(new.value, new.features)
            for old in found
            for new in conditions.narrowed(scene, old.value, condition)
        ]
    for start in found if owners.layer and things.layer else ():
        inner = replace(request, conditions=(), others=())
        plans = [*_beside(scene, inner, start.value, things)]
        if each_of and not plans:
            plans = [
                *_totals(
                    scene,
                    replace(
                        inner, groupings=tuple(start.value if each is owners else each for each in request.groupings)
                    ),
                    start.value,
                    things,
                )
            ]
        yield from (start.giving(plan.value, plan.features, "plan.second_set" * (not each_of)) for plan in plans)


def _beside(scene: Scene, request: Request, owners: m.Things, things: m.Things) -> Plans:
    assert owners.layer and things.layer
    rank, extra = things.rank, [each for each in request.columns if not isinstance(each, m.Distance)]
    if request.figures or things.reach or len(request.groupings) > 1 or request.rank:
        return
    if owners.is_single and rank and rank.measure == m.Distance():
        nearest = replace(things, rank=replace(rank, measure=m.Distance(owners)))
        yield from lists.listed(scene, replace(request, subject=nearest, groupings=(), columns=tuple(extra)))
        return
    alias = measures.free_alias(things.layer, owners.layer, "nearest_" * (rank is not None))
    steps: list[Option[n.Step]] = []
    for table in sets.tables(scene, replace(things, rank=None, size=None)):
        if rank and rank == m.Rank(m.Distance(), False, rank.count):
            steps.append(table.giving(n.Nearest(table.value, rank.count or things.size or 1, alias=alias)))
        for way, own in (
            ways(scene, owners.layer, things.layer, "any")
            if rank is None and not things.is_single and len(extra) == len(request.columns)
            else ()
        ):
            if way.kind == "containing":
                steps.append(table.giving(n.Locate(table.value, alias), own))
            elif way.is_to_one:
                steps.append(table.giving(n.Join(way.to(table.value), alias), own))
    for step in steps:
        theirs = [
            [
                *measures.bound(scene, each, owners.layer),
                *(_through(alias, value) for value in measures.bound(scene, each, things.layer) if value.value.column),
            ]
            for each in extra
        ]
        label = things.layer.data.label_column
        named = [Value(n.Name(f"{alias}.{label.name}"), "text")] if isinstance(step.value, n.Join) and label else []
        for (values, own), rows in (
            (each, rows)
            for each in combined(map(cheapest, theirs))
            for rows in sets.tables(scene, replace(owners, is_whole=request.says("all")), viewed=True)
        ):
            items = tuple(n.Item(value.expression) for value in dict.fromkeys((*named, *values)) if not value.steps)
            yield option(
                rows.value.then(step.value, *[n.Derive(items)] * bool(items)), step.features, own, rows.features
            )


def _through(alias: str, value: Option[Value]) -> Option[Value]:
    assert value.value.column
    return value.giving(replace(value.value, expression=n.Name(f"{alias}.{value.value.column.name}")))


def _totals(scene: Scene, request: Request, owners: m.Things, things: m.Things) -> Plans:
    """A plain count or total for each polygon covers the view. Any other figure is of the whole of each."""
    assert owners.layer and things.layer
    if things.rank or (request.rank and not request.rank.sorts and not request.figures):
        yield from _top_in_each_polygon(scene, request, owners, things)
        return
    own_columns = [
        each
        for each in request.columns
        if (owners.layer in measures.layers_of(each) and things.layer not in measures.layers_of(each))
        or measures.is_name(each, owners.layer)
    ]
    asked = _asked(replace(request, columns=tuple(each for each in request.columns if each not in own_columns)), ())
    is_rate = any(isinstance(each.measure, m.Formula) or each.things for each in asked)
    if not (things.reach or own_columns or is_rate):
        plans = [
            option(plan, own, found.features)
            for values, own in combined(figures.bound_figure(scene, each, things) for each in asked)
            for found in grouped(scene, request, values)
            for plan in _finished(request, found.value)
        ]
        yield from plans
        if plans:
            return
    if len(request.groupings) == 1:
        columns = (
            *own_columns,
            *(
                each
                if each.things
                else replace(each, things=replace(things, scopes=things.scopes * things.is_referent, is_whole=False))
                for each in asked
            ),
        )
        rank = request.rank and replace(
            request.rank,
            measure=columns[-1] if request.rank.is_vague or not request.rank.measure else request.rank.measure,
        )
        subject = replace(owners, rank=owners.rank or rank, is_whole=request.says("all"))
        yield from lists.listed(
            scene,
            replace(request, subject=subject, figures=(), columns=columns, groupings=(), rank=None, is_for_each=True),
        )


def _top_in_each_polygon(scene: Scene, request: Request, owners: m.Things, things: m.Things) -> Plans:
    assert owners.layer and things.layer
    rank = merged_rank(things.rank, request.rank) if request.rank else things.rank
    if (
        rank
        and not request.figures
        and any(way.value.kind == "containing" for way in ways(scene, things.layer, owners.layer, "in"))
    ):
        alias = measures.free_alias(owners.layer, things.layer)
        for polygons in sets.tables(scene, owners):
            for table in sets.tables(
                scene, replace(things, rank=rank, steps=(*things.steps, n.Locate(polygons.value, alias))), viewed=True
            ):
                *steps, take = table.value.steps
                yield table.giving(
                    n.Pipeline(table.value.source, (*steps, taken_per(take, (n.Name(alias),)))), polygons.features
                )


def about_groups(scene: Scene, request: Request) -> Plans:
    """A field's values are the subject: "which type has the most beds", "cities with more than two schools"."""
    rank, (key, *more) = request.rank, request.columns or (None,)
    things = key.things if isinstance(key, m.Of) else request.subject
    key = key.measure if isinstance(key, m.Of) else key
    is_common = request.says("common")
    if (
        not isinstance(key, m.Field | m.Period)
        or more
        or getattr(key, "is_counted", False)
        or (request.says("count") and isinstance(key, m.Field) and key.links[0].column.numbers is not None)
        or request.groupings
        or request.others
        or request.clause.shares
        or (rank and rank.sorts)
    ):
        return
    if things and (
        things.rank
        or things.is_single
        or (
            request.subject
            and not is_common
            and request.clause.order[:2] != ["Set", "Measure"]
            and not (rank and isinstance(rank.measure, m.Figure))
        )
    ):
        return
    amounts = [
        getattr(each, "things", None) or getattr(getattr(each, "measure", None), "things", None)
        for part in (rank, *request.conditions)
        for each in _leaves(part)
    ]
    layers = [things.layer] if things else [*(each.layer for each in amounts if each), *measures.layers_of(key)]
    for layer in [*dict.fromkeys(filter(None, layers))][:4]:
        rows = things or m.Things(layer)
        yield from _ranked_groups(scene, replace(request, subject=rows, groupings=(key,), columns=()), rows)


def _leaves(part: object) -> list[object]:
    inner = [*getattr(part, "conditions", ()), *filter(None, [getattr(part, "condition", None)])]
    return [leaf for each in inner for leaf in _leaves(each)] or [part]


def _ranked_groups(scene: Scene, request: Request, rows: m.Things) -> Plans:
    assert rows.layer
    rank = request.rank
    tests = [(each, _group_test(scene, each, rows.layer)) for each in request.conditions]
    on_rows, on_groups = [each for each, found in tests if not found], [found for _, found in tests if found]
    if not (on_groups or rank) or (
        rank
        and rank.is_vague
        and not request.figures
        and rank.measure
        and not isinstance(request.groupings[0], m.Period)
    ):
        return
    for start in questions.with_subject(scene, replace(request, conditions=tuple(on_rows))):
        measure = rank.measure if rank and not rank.is_vague else None
        amounts = group_figure(scene, measure or next(iter(request.figures), m.Figure(m.COUNT)), rows.layer)
        for (having, own), amount in ((each, amount) for each in combined(on_groups) for amount in amounts):
            values = [*[amount.value] * bool(rank), *(value for _, values in having for value in values)]
            values = list(dict.fromkeys(values))
            named = tuple(
                replace(
                    value, title="count" if value.expression == call("count") else f"value_{at + 1}".removesuffix("_1")
                )
                for at, value in enumerate(values)
            )
            for plan in grouped(scene, start.value, named):
                key = plan.value.steps[-1].keys[0].value  # type: ignore[attr-defined]
                names = dict(zip(values, (n.Name(value.title) for value in named), strict=True))
                filters = [n.Filter(_with_names(test, names)) for test, _ in having]
                count = (rank and rank.count) or 1
                ranking = (
                    [
                        n.Sort((n.SortKey(names[amount.value], bool(rank.descending)),)),
                        n.Take(count, rank.skip, count == 1),
                    ]
                    if rank
                    else []
                )
                is_unique = (
                    isinstance(key, n.Name)
                    and (column := rows.layer.columns.get(key.name)) is not None
                    and column.distinct == len(column)
                )
                own_ = features(
                    start.features,
                    own,
                    amount.features,
                    plan.features,
                    "plan.by_groups",
                    "rule.rare" * (is_unique or any(key in n.walk(value.expression) for value in values)),
                )
                listing = [n.Distinct(n.Item(key))] * (len(values) > 1 and not rank and isinstance(key, n.Name))
                counting = [n.Aggregate((n.Item(call("count")),))] * (request.says("count") and not rank)
                yield Option(plan.value.then(*filters, *ranking, *(counting or listing)), own_)


def _with_names(test: n.Expression, names: dict[Value, n.Name]) -> n.Expression:
    by_expression: dict[n.Node, n.Name] = {value.expression: name for value, name in names.items()}
    return rewritten(test, by_expression.get)


def group_figure(scene: Scene, amount: m.Measure, layer: MapLayer) -> list[Option[Value]]:
    """How much a group has: its count, or a statistic of its features. Those may have conditions of their own."""
    figure = (
        amount
        if isinstance(amount, m.Figure)
        else m.Figure(SUM, amount.measure, amount.things)
        if isinstance(amount, m.Of)
        else m.Figure(SUM, amount)
    )
    things = figure.things or m.Things(layer)
    if things.layer is not layer and figure.stat.function in ("count", "sum"):
        return [
            each.giving(Value(call("sum", each.value.expression), each.value.kind), "rule.loose")
            for each in measures.bound(scene, figure, layer)
        ]
    if (
        things.layer is not layer
        or things.rank
        or things.others
        or things.scopes
        or not all(isinstance(step, n.Filter) for step in things.steps)
    ):
        return []
    where = (
        joined("and", (step.condition for step in things.steps if isinstance(step, n.Filter))) if things.steps else None
    )
    found = figures.bound_figure(scene, replace(figure, things=None), things)
    return [
        each.giving(replace(each.value, expression=only_where(each.value.expression, where)))
        for each in found
        if not where or not each.value.title
    ]


def _group_test(
    scene: Scene, condition: m.Condition, layer: MapLayer
) -> list[Option[tuple[n.Expression, tuple[Value, ...]]]]:
    """A condition on groups, with the figures that it tests."""
    match condition:
        case m.Compare(m.Figure() as figure, limit):
            return [
                value.giving((test.value, (value.value,)), test.features)
                for value in group_figure(scene, figure, layer)
                for test in conditions.compared(scene, value.value, limit, layer)
            ]
        case m.Relation("has", m.Things() as things) if things.steps and not things.is_implied:
            counts = combined(
                group_figure(scene, m.Figure(m.COUNT, None, each), layer) for each in things.each or (things,)
            )
            return [
                each.giving(
                    (joined("and", (call(">", value.expression, number(0)) for value in each.value)), each.value)
                )
                for each in counts
            ]
        case m.Not(inner):
            return [each.giving((negated(each.value[0]), each.value[1])) for each in _group_test(scene, inner, layer)]
        case m.Joined("and" | "or" as operator, parts):
            found = combined(_group_test(scene, part, layer) for part in parts)
            return [
                each.giving(
                    (
                        joined(operator, (test for test, _ in each.value)),
                        tuple(value for _, values in each.value for value in values),
                    )
                )
                for each in found
            ]
    return []
