"""Changes what an earlier plan reports: its figures, its groups or its ranking."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures, sets
from mapchat.language.binding.values import Value, of_column
from mapchat.language.clause import Clause
from mapchat.language.editing import subjects
from mapchat.language.editing.steps import inserted, picks_end, rows_end, swapped
from mapchat.language.linking.schema_words import is_flag
from mapchat.language.planning import figures, groups
from mapchat.language.planning.request import merged_rank, request_of
from mapchat.language.scene import Scene
from mapchat.language.scoring import Option, combined, option
from mapchat.language.trees import call, is_total_size, number, replaced, rewritten, taken_per
from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS, is_call
from mapchat.plan.subject import before_summary, summaries

Plans = list[Option[n.Pipeline]]
_MAGNITUDES = ("height", "size")  # whose adjectives can speak of any figure: "which is highest?"


def _summary(plan: n.Pipeline) -> n.Aggregate | n.Group | n.GroupInside | None:
    found = summaries(plan)
    return found[0] if len(found) == 1 and isinstance(found[0], n.Aggregate | n.Group | n.GroupInside) else None


def _computed(plan: n.Pipeline) -> tuple[n.Derive | n.Select, n.Item] | None:
    """The last column that a list of features shows."""
    steps = [
        step for step in plan.steps if isinstance(step, n.Derive | n.Select) and step.items and not summaries(plan)
    ]
    return (steps[-1], steps[-1].items[-1]) if steps and steps[-1].items[-1].value != call("label") else None


def with_figures(scene: Scene, clause: Clause, plan: n.Pipeline) -> Plans:
    """A new statistic keeps the old measure, and a new measure the old statistic."""
    request, summary, layer = (
        request_of(replace(clause, replaced=[], ranks=[], orders=[], keys=[], rates=[])),
        _summary(plan),
        scene.layer_of(plan),
    )
    if request is None or layer is None:
        return []
    adds = "also" in clause.marks
    if summary is None:
        return _of_a_list(scene, clause, plan)
    old = summary.figures[-1].value
    is_statistic = _is_statistic(old)
    asked = [
        *request.figures,
        *(
            m.Figure(m.Stat(old.function if is_statistic and isinstance(old, n.Call) else "sum"), each)
            for each in request.columns
        ),
    ]
    if (
        request.columns
        and not is_statistic
        and not (adds or "instead" in clause.marks or isinstance(summary, n.Group | n.GroupInside))
    ):
        return []
    if (
        len(asked) == 1
        and (other := _things_of(asked[0]))
        and other.layer is not layer
        and not other.reach
        and not adds
    ):
        inner = asked[0].measure
        figure = m.Figure(asked[0].stat, inner.measure if isinstance(inner, m.Of) else inner)
        counted = swapped(plan, summary, [replace(summary, figures=(n.Item(call("count"), summary.figures[0].name),))])
        asks = replace(
            clause,
            measures=[figure],
            stats=[],
            marks=clause.marks | {"count"} if figure.measure is None else clause.marks,
        )
        moved = subjects.with_subject(scene, clause, other, counted)
        return [
            old.giving(new.value, new.features) for old in moved for new in with_figures(scene, asks, old.value)
        ] + _in_figures(scene, clause, plan, summary, asked)
    return _in_figures(scene, clause, plan, summary, asked)


def _things_of(figure: m.Figure) -> m.Things | None:
    return figure.things or (figure.measure.things if isinstance(figure.measure, m.Of) else None)


def _is_statistic(value: n.Expression) -> bool:
    return (
        isinstance(value, n.Call)
        and bool(value.arguments)
        and value.function in FUNCTIONS
        and FUNCTIONS[value.function].role == "statistic"
    )


def _in_figures(
    scene: Scene,
    clause: Clause,
    plan: n.Pipeline,
    summary: n.Aggregate | n.Group | n.GroupInside,
    asked: list[m.Figure],
) -> Plans:
    layer, old, adds = scene.layer_of(plan), summary.figures[-1].value, "also" in clause.marks
    is_statistic = _is_statistic(old)
    options: list[list[Option[Value]]] = []
    for figure in asked:
        if figure.measure is None and "count" not in clause.marks and is_statistic and isinstance(old, n.Call):
            stat = clause.stats[min(len(options), len(clause.stats) - 1)] if clause.stats else figure.stat
            options.append(
                [Option(found) for found in [measures.statistic_of(stat, Value(old.arguments[0], "number"))] if found]
            )
        else:
            inner = figure.measure
            things = _things_of(figure)
            is_own = things is None or (things.layer is layer and things.is_bare)
            options.append(
                figures.bound_figure(
                    scene, m.Figure(figure.stat, inner.measure if isinstance(inner, m.Of) else inner), m.Things(layer)
                )
                if is_own
                else []
            )
    found = []
    for values, own in combined(options):
        items = figures.items_of(values)
        items = (
            (*summary.figures, *items)
            if adds
            else (replace(items[0], name=items[0].name or summary.figures[0].name), *items[1:])
        )
        new = replace(summary, figures=tuple(dict.fromkeys(items)))
        later = any(
            isinstance(node, n.Name) and node.name == "count"
            for step in plan.steps[plan.steps.index(summary) + 1 :]
            for node in n.walk(step)
        )
        new = (
            replace(new, figures=(replace(new.figures[0], name="count"), *new.figures[1:]))
            if later and not adds
            else new
        )
        found.append(
            option(
                swapped(plan, summary, [*(step for value in values for step in value.steps), new]), own, "edit.report"
            )
        )
    return found


def _of_a_list(scene: Scene, clause: Clause, plan: n.Pipeline) -> Plans:
    layer, computed = scene.layer_of(plan), _computed(plan)
    assert layer
    if not clause.measures:
        rows = plan.upto(rows_end(plan))
        if not clause.stats:
            return [option(rows.then(n.Aggregate((n.Item(call("count")),))), "edit.report")] * (not summaries(plan))
        shown = (
            Value(n.Name(computed[1].name) if computed[1].name else computed[1].value, "number") if computed else None
        )
        made = [measures.statistic_of(stat, shown) for stat in clause.stats]
        return [
            option(
                rows.then(n.Aggregate(figures.items_of(tuple(filter(None, made))))),
                "edit.report",
                "edit.unlike" * ("relative" in clause.opening),
            )
        ] * all(made)
    sort = next((step for step in plan.steps if isinstance(step, n.Sort)), None)
    if clause.stats or not ({"instead", "also"} & clause.marks or (computed and not clause.is_opened)):
        return []
    if sort and not computed and len(clause.measures) == 1 and "instead" in clause.marks:
        return with_ranking(scene, replace(clause, keys=clause.measures, measures=[]), plan)
    found = []
    for values, own in combined(measures.bound(scene, each, layer) for each in clause.measures):
        items, needed = (
            tuple(n.Item(value.expression, value.title or None) for value in values),
            [step for value in values for step in value.steps],
        )
        if computed is None:
            is_flagged = any(value.column is not None and is_flag(value.column) for value in values)
            found += [
                option(plan.then(*needed, n.Derive(items)), own, "edit.report", "plan.flag_column" * is_flagged)
            ] * ("also" in clause.marks)
            continue
        step, old = computed
        kept = step.items if "also" in clause.marks else step.items[:-1]
        items = items if "also" in clause.marks or not old.name else (replace(items[0], name=old.name), *items[1:])
        found.append(option(swapped(plan, step, [*needed, replace(step, items=(*kept, *items))]), own, "edit.report"))
    return found


def with_percentile(rank: int, plan: n.Pipeline) -> Plans:
    old = next((found for node in n.walk(plan) if (found := is_call(node, "percentile"))), None)
    return (
        [option(replaced(plan, old, replace(old, arguments=(*old.arguments[:-1], number(rank)))), "edit.report")]
        if old and rank <= 100
        else []
    )


def per_polygon(plan: n.Pipeline) -> n.Pipeline:
    """A figure for each polygon, with the polygons as the subject."""
    summary = _summary(plan)
    if not (
        isinstance(summary, n.GroupInside)
        and len(summary.figures) == 1
        and isinstance(figure := summary.figures[0].value, n.Call)
    ):
        return plan
    rows = n.Pipeline(replace(plan.source, scopes=()), before_summary(plan).steps)
    total = replace(figure, arguments=(n.Related(rows, "inside", clipped=summary.clipped), *figure.arguments))
    return replace(summary.polygons, source=replace(summary.polygons.source, scopes=plan.source.scopes)).then(
        n.Derive((n.Item(total),))
    )


def with_rate(scene: Scene, rate: m.Formula, plan: n.Pipeline) -> Plans:
    """ "Per 10,000 residents", of the figure that each feature has."""
    plan = per_polygon(plan)
    layer = scene.layer_of(plan)
    computed = _computed(plan)
    if computed is None or layer is None or rate.right is None:
        return []
    step, item = computed
    top = item.value
    while found := is_call(top, "*", "/"):
        top = found.arguments[0]
    size = top.arguments[-1] if isinstance(top, n.Call) and top.arguments else top
    left = Value(top, "m" if size == call("length") else "m2" if size == call("area") else "number")
    values = [
        each.giving(made)
        for each in measures.bound(scene, rate.right, layer)
        if (made := measures.computed(rate, left, each.value))
    ]
    return [
        each.giving(
            swapped(
                plan,
                step,
                [*each.value.steps, n.Derive((*step.items[:-1], n.Item(each.value.expression, item.name or "rate")))],
            ),
            "edit.report",
        )
        for each in values
    ]


def with_groupings(scene: Scene, clause: Clause, plan: n.Pipeline) -> Plans:
    summary, layer = _summary(plan), scene.layer_of(plan)
    distinct = next((step for step in plan.steps if isinstance(step, n.Distinct)), None)
    if (
        layer is None
        or (summary is None and summaries(plan) and not distinct)
        or (
            summary is None
            and not distinct
            and any(isinstance(step, n.Sort) for step in plan.steps)
            and "breakdown" not in clause.marks
        )
    ):
        return []
    items = summary.figures if summary else (n.Item(call("count")),)
    first = clause.groupings[0]
    steps: list[Option[list[n.Step]]] = []
    if isinstance(first, m.Things):
        is_cut = all(is_total_size(item.value) for item in items)
        is_place = first.layer is not layer and first.kind == Kind.POLYGON and len(clause.groupings) == 1
        steps = [
            each.giving([n.GroupInside(each.value, items, is_cut)]) for each in sets.tables(scene, first) if is_place
        ]
    else:
        kept = (
            summary.keys
            if isinstance(summary, n.Group)
            and ("also" in clause.marks or "that" in clause.marks)
            and "instead" not in clause.marks
            else ()
        )
        for keys, own in combined(groups.keys_of(scene, each, layer) for each in clause.groupings):
            group = n.Group(tuple(dict.fromkeys((*kept, *(n.Item(key.expression) for key in keys)))), items)
            steps.append(Option([*(step for key in keys for step in key.steps), group], own))
    old = summary or distinct
    return [
        each.giving(
            swapped(plan, old, each.value) if old else plan.upto(rows_end(plan)).then(*each.value), "edit.report"
        )
        for each in steps
    ]


def as_percentages(plan: n.Pipeline) -> Plans:
    if isinstance(plan.steps[-1] if plan.steps else None, n.Group | n.GroupInside):
        named, name = groups.figure_name(plan)
        return [option(named.then(n.Derive((n.Item(call("share", name), "percent"),))), "edit.report")]
    changed = rewritten(
        plan,
        lambda node: (
            replace(node, value=call("percent_change", *node.value.arguments[::-1]))
            if isinstance(node, n.Item)
            and node.name == "change"
            and isinstance(node.value, n.Call)
            and node.value.function == "-"
            else None
        ),
    )
    return [option(changed, "edit.report")] * (changed != plan)


def with_figure_limited(scene: Scene, limit: m.Limit, plan: n.Pipeline) -> Plans:
    """ "Just those over 15%", of the figure that was shown for each."""
    layer, computed, summary = scene.layer_of(plan), _computed(plan), _summary(plan)
    nearest = next((step for step in plan.steps if isinstance(step, n.Nearest)), None)
    if layer is None or not limit.operator:
        return []
    if isinstance(summary, n.Group | n.GroupInside) and plan.steps[-1] is summary:
        plan, shown = groups.figure_name(plan)
        figure, at = summary.figures[0].value, len(plan.steps)
    elif computed:
        figure, at = computed[1].value, plan.steps.index(computed[0]) + isinstance(computed[0], n.Derive)
        shown = n.Name(computed[1].name) if computed[1].name and isinstance(computed[0], n.Derive) else figure
    elif nearest:
        figure, shown, at = call("distance"), n.Name(f"{nearest.alias}.distance"), plan.steps.index(nearest) + 1
    else:
        return []
    size = figure.arguments[-1] if isinstance(figure, n.Call) and figure.function in ("sum", "mean") else figure
    kind = "m" if is_call(size, "distance", "length") else "m2" if is_call(size, "area") else "number"
    column = layer.columns.get(figure.name) if isinstance(figure, n.Name) else None
    value = of_column(column) if column else Value(shown, kind)  # type: ignore[arg-type]
    return [
        each.giving(inserted(plan, at, [n.Filter(each.value)]), "edit.add")
        for each in conditions.compared(scene, value, limit, layer)
    ]


def with_ranking(scene: Scene, clause: Clause, plan: n.Pipeline) -> Plans:
    """What the words leave unsaid, of its measure, direction and count, stays as it was."""
    rank: m.Rank | None = None
    for each in (*clause.ranks, *clause.orders, *(m.Rank(key, None) for key in clause.keys)):
        if (rank := merged_rank(rank, each)) is None:
            return []
    layer, summary, computed = scene.layer_of(plan), _summary(plan), _computed(plan)
    sort = next((step for step in reversed(plan.steps) if isinstance(step, n.Sort)), None)
    take = (
        next((step for step in plan.steps[plan.steps.index(sort) :] if isinstance(step, n.Take)), None)
        if sort
        else None
    )
    if rank is None or layer is None or (clause.keys and sort is None and not (clause.ranks or clause.orders)):
        return []
    if "percent" in clause.marks and isinstance(rank.measure, m.Change):
        rank = replace(rank, measure=replace(rank.measure, in_percent=True))
    keeps_count = (
        take
        and not rank.count
        and not rank.skip
        and (rank.descending is None or rank.sorts or ("instead" in clause.marks and not clause.is_opened))
    )
    count = take.count if take and keeps_count else rank.count or (None if rank.sorts else 1)
    is_same_measure = rank.measure is None or (
        rank.is_vague and isinstance(rank.measure, m.Quality) and rank.measure.adjective.nouns[0] in _MAGNITUDES
    )
    is_distance = (
        sort is not None and rank.measure == m.Distance() and is_call(sort.keys[0].value, "distance") is not None
    )
    descending = sort.keys[0].descending if sort and rank.descending is None else rank.descending is not False
    new_take = n.Take(count, rank.skip, count == 1, take.per if take else ())
    is_size = (
        isinstance(rank.measure, m.Quality)
        and rank.measure.adjective.nouns[0] == "size"
        and layer.shapes.kind > Kind.POINT
        and not summary
    )
    narrows = take and (take.count or 0) > 1 and ("only" in clause.marks or clause.is_opened) and not rank.count
    if sort and take and ((is_same_measure and not is_size) or is_distance) and not narrows:
        turned = swapped(plan, sort, [n.Sort((replace(sort.keys[0], descending=descending),))])
        return [option(swapped(turned, take, [new_take]), "edit.report")]
    if isinstance(summary, n.Group | n.GroupInside):
        return [option(groups.ranked(plan, rank), "edit.report")] * (plan.steps[-1] is summary and is_same_measure)
    if is_same_measure and computed and not is_size and not narrows:
        key = n.Name(computed[1].name) if computed[1].name else computed[1].value
        at = plan.steps.index(computed[0]) + isinstance(computed[0], n.Derive)
        return [option(inserted(plan, at, [n.Sort((n.SortKey(key, descending),)), new_take]), "edit.report")] * (
            sort is None
        )
    if narrows or (summary and clause.is_opened):
        return []
    rows = plan
    for step in filter(None, (sort, take)):
        rows = swapped(rows, step, [])
    if sort and isinstance(key_name := sort.keys[0].value, n.Name):  # its figure was only there to rank by
        rows = n.Pipeline(
            rows.source,
            tuple(
                step
                for step in rows.steps
                if not (isinstance(step, n.Derive) and [item.name for item in step.items] == [key_name.name])
            ),
        )
    wanted = replace(
        rank,
        count=count,
        descending=descending if rank.descending is None and sort else rank.descending,
        sorts=count is None,
    )
    found = sets.ranking(scene, m.Things(layer), wanted, rows)
    at = max(picks_end(rows), rows_end(rows))
    return [
        each.giving(
            inserted(rows, at, [*each.value[:-1], taken_per(each.value[-1], new_take.per)]),
            "edit.report",
            "edit.unlike" * (sort is None),
        )
        for each in found
    ]
