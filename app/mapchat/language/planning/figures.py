"""Plans that end in figures about all of the subject: counts, statistics and shares."""

from collections.abc import Iterator
from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures, sets
from mapchat.language.binding.values import Test, Value
from mapchat.language.planning import groups, lists
from mapchat.language.planning.request import Request
from mapchat.language.scene import Scene
from mapchat.language.scoring import Option, cheapest, combined, option
from mapchat.language.trees import SIZES, call, is_total_size, joined
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of

Plans = Iterator[Option[n.Pipeline]]


def bound_figure(scene: Scene, figure: m.Figure, subject: m.Things) -> list[Option[Value]]:
    """A statistic over the subject's own features."""
    assert subject.layer
    if figure.things:
        inner = (
            measures.bound(scene, m.Figure(m.COUNT, None, figure.things), subject.layer)
            if figure.measure is None and figure.stat != m.COUNT
            else []
        )
        return [each.giving(found) for each in inner if (found := measures.statistic_of(figure.stat, each.value))]
    if isinstance(figure.measure, m.Formula) and figure.stat.function == "sum":
        return ratio_of_totals(scene, figure.measure, subject)
    figure = m.Figure(*measures.tallied(scene, figure, subject.layer))
    if (
        figure.stat.function == "sum"
        and isinstance(figure.measure, m.Field)
        and measures.is_an_average(scene, figure.measure)
    ):
        figure = replace(figure, stat=m.Stat("mean"))  # the field's name took the word
    values = measures.bound(scene, figure.measure, subject.layer) if figure.measure else [Option(None)]
    made = ((each, measures.statistic_of(figure.stat, each.value)) for each in values)
    return [
        each.giving(value, "plan.unnamed" * (figure.stat.function == "sum" and not (each.value and each.value.adds_up)))
        for each, value in made
        if value
    ]


def ratio_of_totals(scene: Scene, formula: m.Formula, subject: m.Things) -> list[Option[Value]]:
    """A rate over several features."""
    if formula.left is None or formula.right is None:
        return []
    sides = [
        side
        if isinstance(side, m.Figure) and side.things and side.things.layer is subject.layer
        else m.Figure(m.Stat("sum"), side)
        for side in (formula.left, formula.right)
    ]
    options = combined(
        bound_figure(scene, replace(side, things=None), subject)
        for side in sides
        if not side.things or side.things.is_bare
    )
    return [
        each.giving(value)
        for each in options
        if len(each.value) == 2 and (value := measures.computed(formula, *each.value))
    ]


def items_of(values: tuple[Value, ...]) -> tuple[n.Item, ...]:
    return tuple(dict.fromkeys(n.Item(value.expression, value.title or None) for value in values))


def statistics(scene: Scene, request: Request) -> Plans:
    subject = request.subject
    assert subject and subject.layer
    figures = [*request.figures]
    if request.columns:  # "the total of the beds and the staff"
        shown = [each for each in request.columns if not measures.is_name(each, subject.layer)]
        if (
            shown
            and figures[-1].measure is None
            and not all(isinstance(each, m.Field) and each.is_counted for each in shown)
            and not any(each.things for each in figures)
        ):
            return
        stat = figures[-1].stat if figures[-1].measure else m.Stat("sum")
        figures += [m.Figure(stat, each) for each in shown if not any(figure.things for figure in figures)]
    is_related = any(figure.things and (figure.measure or figure.stat == m.COUNT) for figure in figures)
    if is_related or (
        request.is_for_each
        and not all(measures.bound(scene, each.measure, subject.layer) for each in figures if each.measure)
    ):
        yield from _for_each(scene, request, (*request.columns, *request.figures))
        return
    if request.is_for_each and any(
        subject.layer not in measures.layers_of(each) for each in figures if isinstance(each.measure, m.Field)
    ):
        yield from _for_each(scene, request, (*request.columns, *request.figures))
        return
    if subject.is_single and subject.kind != Kind.LINE and figures[0].stat.function != "sum" and figures[0].measure:
        yield from (each.giving(each.value, "rule.rare") for each in _for_each(scene, request, request.figures))
        return
    for values, own in combined(bound_figure(scene, figure, subject) for figure in figures):
        for table in sets.tables(scene, subject, viewed=True):
            rows, values_ = prepared(scene, request, table.value, values)
            is_idle = (
                bool(subject.name)
                and "pronoun" not in request.clause.said
                and figures == [m.Figure(m.COUNT)]
                and subject.all_named not in subject.steps
                and subject.kind != Kind.LINE
            )
            yield option(rows.then(n.Aggregate(items_of(values_))), own, table.features, "plan.unnamed" * is_idle)


def _for_each(scene: Scene, request: Request, columns: tuple[m.Measure, ...]) -> Plans:
    """Figures of another layer's features, for each of the subject's."""
    yield from (
        each.giving(each.value, "plan.second_set")
        for each in lists.listed(scene, replace(request, figures=(), columns=columns, is_for_each=True))
    )


def prepared(
    scene: Scene, request: Request, table: n.Pipeline, values: tuple[Value, ...]
) -> tuple[n.Pipeline, tuple[Value, ...]]:
    """With the steps that the figures need. A total of sizes is cut to its ground, and people are apportioned."""
    subject = request.subject
    assert subject
    table = table.then(*dict.fromkeys(step for value in values for step in value.steps if step not in table.steps))
    totals = [is_call(value.expression, "sum") for value in values]
    if all(is_total_size(value.expression) for value in values) and not (
        subject.rank or (subject.is_referent and not subject.steps)
    ):
        return cut_to_ground(scene, table), values
    is_near = any(
        (found := related_of(is_call(step.condition, "any"))) and found.distance
        for step in table.steps
        if isinstance(step, n.Filter)
    )
    lives = "live" in request.clause.said or subject.is_implied
    if (
        is_near
        and lives
        and subject.kind == Kind.POLYGON
        and all(total and isinstance(total.arguments[0], n.Name) for total in totals)
    ):
        shares = tuple(
            replace(value, expression=call("sum", call("apportioned", total.arguments[0])))
            for value, total in zip(values, totals, strict=True)
            if total
        )
        return cut_to_ground(scene, table, with_view=False), shares
    return table, values


def cut_to_ground(scene: Scene, table: n.Pipeline, *, with_view: bool = True) -> n.Pipeline:
    """Keeps only the parts of the shapes that are in the view, and where each spatial condition holds."""
    viewed = table.source.viewed
    cuts = {
        step: cut
        for step in table.steps
        if isinstance(step, n.Filter) and (cut := measures.ground(scene, step.condition))
    }
    kept = tuple(step for step in table.steps if not isinstance(cuts.get(step), n.Erase))  # type: ignore[call-overload]
    view = [n.Clip(n.Pipeline(n.Source(viewed)))] if viewed and with_view else []
    return n.Pipeline(table.source, (*kept, *view, *cuts.values()))


def shares(scene: Scene, request: Request) -> Plans:
    """What part of the subject meets the clause's conditions, by number, by a field or by ground."""
    subject, clause = request.subject, request.clause
    assert subject and subject.layer
    whole = clause.shares[0] if clause.shares else m.Figure(m.COUNT)
    by = whole.measure if isinstance(whole, m.Figure | m.Of) else whole
    if (
        request.figures
        or request.rank
        or subject.rank
        or len(request.columns) > (by is None)
        or len(request.others) > 1
    ):
        return
    by = by or next(iter(request.columns), None)
    tests = [
        *request.conditions,
        *(m.Relation("crosses" if subject.is_single else "is", each) for each in request.others),
    ]
    if subject.is_single or (request.is_for_each and subject.kind == Kind.POLYGON):
        if len(tests) == 1 and (by is None or isinstance(by, m.Shape)):
            yield from lists.listed(scene, replace(request, columns=(m.Coverage(tests[0]),), conditions=(), others=()))
        return
    amounts = (
        [each for each in measures.bound(scene, by, subject.layer) if each.value.adds_up and not each.value.steps]
        if by
        else [Option(None)]
    )
    for picked, own in combined(conditions.bound(scene, each, subject.layer) for each in tests):
        for amount in amounts:
            found = _share(scene, request, picked, amount.value)
            yield from (option(each.value, each.features, own, amount.features) for each in found)


def _share(scene: Scene, request: Request, tests: tuple[Test, ...], amount: Value | None) -> list[Option[n.Pipeline]]:
    subject = request.subject
    assert subject
    measured = [amount.expression] if amount else []
    function = "sum" if amount else "count"
    if request.groupings:
        if not tests:
            total = Value(call(function, *measured), "number", title="amount")
            column = n.Derive((n.Item(call("share", n.Name("amount")), "percent"),))
            return [each.giving(each.value.then(column)) for each in groups.grouped(scene, request, (total,))]
        test = joined("and", (each.expression for each in tests))
        known = joined("or", [test, call("not", test)])
        share = call("percent", call(function, *measured, where=test), call(function, *measured, where=known))
        return groups.grouped(
            scene,
            request,
            (Value(share, "%", steps=tuple(step for each in tests for step in each.steps), title="percent"),),
        )
    if not tests:  # "the percentage of general hospitals" is of all hospitals
        if not subject.steps or not isinstance(subject.steps[-1], n.Filter):
            return []
        return [
            each.giving(each.value, "rule.rare")
            for each in _share(
                scene,
                replace(request, subject=replace(subject, steps=subject.steps[:-1])),
                (Test(subject.steps[-1].condition),),
                amount,
            )
        ]
    part = subject
    for each in tests:
        part = conditions.with_test(part, each)
    found = []
    for (rows, whole), own in combined(sets.tables(scene, each, viewed=True) for each in (part, subject)):
        if amount and amount.expression in SIZES:
            rows, whole = cut_to_ground(scene, rows), cut_to_ground(scene, whole)
        found.append(Option(rows.then(n.Share(whole, amount.expression if amount else None)), own))
    return cheapest(found)


def area_within(scene: Scene, request: Request) -> Plans:
    """With no noun, an area is that of the ground itself: "how many hectares are within 150 m of a school?"."""
    sizes = [
        each.measure if isinstance(each, m.Figure) and each.stat.function == "sum" and not each.things else each
        for each in (*request.columns, *request.figures)
    ]
    is_area = len(sizes) == 1 and isinstance(sizes[0], m.Shape) and sizes[0].function == "area"
    layer = next((each for each in scene.vocabularies if not each.data.is_table), None)
    if not is_area or layer is None or request.subject or request.groupings or request.rank or not request.conditions:
        return
    for tests, own in combined(conditions.bound(scene, each, layer) for each in request.conditions):
        cuts = [measures.ground(scene, test.expression) for test in tests]
        if all(cuts) and isinstance(cuts[0], n.Clip):
            view = [n.Clip(n.table("view"))] * (not request.says("all"))
            yield Option(
                cuts[0].region.then(*filter(None, cuts[1:]), *view, n.Aggregate((n.Item(call("sum", call("area"))),))),
                own,
            )
