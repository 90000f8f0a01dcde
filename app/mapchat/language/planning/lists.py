"""Plans whose rows are the subject's features: lists, lookups and distances."""

from collections.abc import Iterator
from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import measures, sets
from mapchat.language.binding.values import Value
from mapchat.language.linking.schema_words import is_flag
from mapchat.language.planning import figures, questions
from mapchat.language.planning.request import Request
from mapchat.language.scene import Scene
from mapchat.language.scoring import Option, combined, features, option
from mapchat.language.trees import call, equated
from mapchat.plan import nodes as n
from mapchat.plan.functions import related_of

Plans = Iterator[Option[n.Pipeline]]


def listed(scene: Scene, request: Request) -> Plans:
    subject, columns = request.subject, request.columns
    assert subject and subject.layer
    if request.says("how_much") and not columns:
        size = m.Shape("length" if subject.kind == Kind.LINE else "area")
        yield from figures.statistics(scene, replace(request, figures=(m.Figure(m.Stat("sum"), size),)))
        return
    if len(columns) == 1 and _is_a_total(scene, request, columns[0]):
        totals = [
            *figures.statistics(scene, replace(request, figures=(m.Figure(m.Stat("sum"), columns[0]),), columns=()))
        ]
        yield from totals
        if totals:
            return
    if (
        not columns
        and request.clause.unit
        and not subject.rank
        and subject.kind > Kind.POINT
        and not any(map(_has_distance, subject.steps))
    ):
        yield from listed(scene, replace(request, columns=(measures.shape_in(request.clause.unit),)))
        return
    layers = [part.layer for part in subject.parts if part.layer]
    for values, own in combined(measures.bound(scene, column, layers[0]) for column in columns):
        if all(
            any(each.value.expression == value.expression for each in measures.bound(scene, column, layer))
            for layer in layers[1:]
            for column, value in zip(columns, values, strict=True)
        ):
            yield from (option(plan.value, own, plan.features) for plan in _with_columns(scene, request, values))


def _has_distance(step: n.Step) -> bool:
    return any(isinstance(node, n.Related) and node.distance for node in n.walk(step))


def _is_a_total(scene: Scene, request: Request, column: m.Measure) -> bool:
    """Whether a measure of several features asks for their total: "how many beds", "road length"."""
    subject = request.subject
    assert subject
    is_length = isinstance(column, m.Quality | m.Shape) and subject.kind == Kind.LINE
    if subject.is_single:  # a named line is all its segments, and a place in a condition cuts a shape
        return (is_length and bool(subject.name)) or (
            isinstance(column, m.Shape) and any(map(_is_spatial_or_keyed, subject.steps)) and bool(subject.name)
        )
    is_extreme = isinstance(column, m.Field) and measures.extreme_in(column.links[0].field)
    if request.is_for_each or subject.rank or is_extreme or "each_of_them" in request.clause.said:
        return False
    if isinstance(column, m.Shape):
        return column.function in ("area", "length") and not {"areas", "lengths"} & {*scene.question.lower().split()}
    is_implied = subject.is_implied and not measures.is_plural(scene, column)
    return isinstance(column, m.Field) and (
        column.is_counted
        or request.says("how_much")
        or is_implied
        or measures.is_an_average(scene, column)
        or "live" in request.clause.said
    )


def _is_spatial_or_keyed(step: n.Step) -> bool:
    return isinstance(step, n.Filter) and any(isinstance(node, n.Related) for node in n.walk(step))


def _with_columns(scene: Scene, request: Request, values: tuple[Value, ...]) -> Plans:
    subject = request.subject
    assert subject and subject.layer
    label, values = subject.layer.data.label_column, tuple(dict.fromkeys(values))
    extreme = next(
        (each for value in values if value.column and (each := measures.extreme_in(value.column.name))), None
    )
    if (
        extreme
        and len(values) == 1
        and not (
            subject.is_single or subject.rank or request.is_for_each or measures.is_plural(scene, request.columns[0])
        )
    ):
        subject = replace(subject, rank=m.Rank(request.columns[0], extreme.more))  # "the tallest tree" of many parks
    is_named = [value.column is label and label is not None for value in values]
    if all(is_named) and not (
        values and (subject.is_single or subject.is_implied) and not subject.name and not subject.rank
    ):
        values = ()
    fixed = {
        sides[0]
        for step in subject.steps
        if isinstance(step, n.Filter) and (sides := equated(step.condition)) and len(sides[1]) == 1
    }
    is_flagged = (
        len(values) == 1
        and values[0].column is not None
        and is_flag(values[0].column)
        and not ((subject.is_single and not request.clause.opening & {"relative", "among"}) or request.is_for_each)
    )
    own = features("plan.flag_column" * is_flagged, "rule.rare" * any(value.expression in fixed for value in values))
    for table in sets.tables(scene, subject, viewed=True):
        rows = table.value.then(*(step for value in values for step in value.steps if step not in table.value.steps))
        if request.says("details"):
            yield from [table.giving(rows.then(n.Select(())))] if not values else ()
        elif not values:
            is_lookup = sets.is_looked_up(subject) and subject.kind == Kind.POLYGON and not subject.rank
            yield table.giving(rows.then(*[n.Select((n.Item(call("label")),))] * is_lookup))
        elif _asks_which_values(replace(request, subject=subject), values):
            is_of_both = bool(subject.each) and "both" in request.clause.said
            yield table.giving(rows.then(n.Distinct(n.Item(values[0].expression))), own, "part.unused" * is_of_both)
        else:
            yield table.giving(
                with_columns(rows, values),
                own,
                "plan.repeated"
                * (
                    subject.is_implied
                    and not subject.is_single
                    and len(values) == 1
                    and not subject.rank
                    and not request.conditions
                    and not subject.steps
                ),
            )


def _asks_which_values(request: Request, values: tuple[Value, ...]) -> bool:
    subject, column = request.subject, values[0].column
    assert subject
    if len(values) > 1 or subject.is_single or request.is_for_each or (subject.rank and subject.rank.sorts):
        return False
    is_kinds = (
        column is not None
        and column.is_category
        and not (subject.is_referent or subject.rank)
        and "each_of_them" not in request.clause.said
    )
    return request.says("distinct") or "distinct" in request.clause.said or is_kinds


def with_columns(rows: n.Pipeline, values: tuple[Value, ...]) -> n.Pipeline:
    """Stored fields and sizes are selected. Anything computed is derived, so that a follow-up can use the rest."""
    known = {item.value: item.name for step in rows.steps if isinstance(step, n.Derive) for item in step.items}
    new = [value for value in values if value.expression not in known]
    titles = [
        value.title + (f"_{at + 1}" * (sum(other.title == value.title for other in new) > 1)) if value.title else None
        for at, value in enumerate(new)
    ]
    items = tuple(n.Item(value.expression, title) for value, title in zip(new, titles, strict=True))
    is_plain = not known and not any(value.title or related_of(value.expression) for value in values)
    return rows.then(n.Select(items) if is_plain else n.Derive(items)) if items else rows


def distances(scene: Scene, request: Request) -> Plans:
    """How far one set is from another. They may be named in either order, or joined by "and"."""
    columns = [each.measure if isinstance(each, m.Of) else each for each in request.columns]
    ends = [
        *filter(None, [request.subject]),
        *request.others,
        *(each.things for each in request.columns if isinstance(each, m.Of)),
    ]
    ends = [*(each for each in request.groupings if isinstance(each, m.Things)), *ends]
    unit = request.clause.unit or (measures.unit_of(columns[0]) if len(columns) == 1 else "")
    is_length = (
        bool(unit)
        and measures.shape_in(unit).function == "length"
        and all(isinstance(each, m.Shape) for each in columns)
    )
    asked = [each for each in columns if isinstance(each, m.Distance)]
    if (
        not (asked or is_length)
        or len(asked) > 1
        or request.figures
        or request.clause.shares
        or len(request.groupings) > (ends[:1] == [*request.groupings[:1]])
    ):
        return
    if (
        not all(isinstance(each, m.Distance) or (isinstance(each, m.Shape) and each.unit) for each in columns)
        or request.rank
        or request.conditions
    ):
        return
    if len(ends) == 1 and len(ends[0].each) == 2 and not (asked and asked[0].to):
        ends = [*ends[0].each]
    ends += [asked[0].to] if asked and asked[0].to else []
    if len(ends) == 1 and asked:
        if (ends[0].size == 2 and ends[0].is_referent and not scene.measured_to()) or (
            ends[0].size == 2 and "selected" in request.clause.said
        ):
            yield from (
                each.giving(each.value.then(n.Aggregate((n.Item(call("separation")),))))
                for each in sets.tables(scene, ends[0])
            )
        targets = [
            option(scene.things_of(table), "refer.implied") for table in scene.measured_to()[:1]
        ] or scene.anchors()
        for target in (each for each in targets if each.value != ends[0]):
            yield from (
                target.giving(plan.value, plan.features) for plan in _between(scene, request, ends[0], target.value)
            )
    elif len(ends) == 2 and (asked or all(each.is_single for each in ends)):
        if (
            request.groupings
            and ends[1].rank
            and ends[1].rank.measure == m.Distance()
            and request.subject is ends[1]
            and not asked[0].to
        ):
            return  # the nearest one is asked for too
        yield from _between(scene, request, *ends)


def _between(scene: Scene, request: Request, start: m.Things, end: m.Things) -> Plans:
    if start.layer is None and not start.is_referent:
        start, end = end, start
    if start.rank and start.rank.measure == m.Distance():  # "how far is the nearest school from X"
        start = replace(start, rank=replace(start.rank, measure=m.Distance(end)))
    layer = start.layer or next((part.layer for each in scene.earlier[:1] for part in each.things.parts), None)
    for subject in questions.scoped(scene, request, start) if layer and not start.reach else ():
        for value in measures.bound(scene, m.Distance(end), layer):  # type: ignore[arg-type]
            item = n.Item(value.value.expression)
            step = n.Aggregate((n.Item(call("min", item.value)),)) if start.is_single else n.Derive((item,))
            yield from (
                option(each.value.then(step), each.features, value.features)
                for each in sets.tables(scene, subject.value, viewed=True)
            )
