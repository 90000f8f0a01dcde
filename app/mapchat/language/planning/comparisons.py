"""Plans with several figures side by side: two sets, two periods, or two questions in one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mapchat.geo.text import name_words, unused_name
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures, sets
from mapchat.language.planning import figures, lists, questions
from mapchat.language.planning.request import Request
from mapchat.language.scene import Scene
from mapchat.language.scoring import Option, cheapest, combined, option
from mapchat.language.trees import call, joined, only_where
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import before_summary

Plans = Iterator[Option[n.Pipeline]]
SUM = m.Stat("sum")


def side_by_side(plans: Sequence[n.Pipeline]) -> n.Pipeline | None:
    """One plan with the figure of each. None unless each of them gives figures."""
    parts = [part for plan in plans for part in _figures_of(plan)]
    if not parts or not all(_figures_of(plan) for plan in plans):
        return None
    rows = {before_summary(part) for part in parts}
    if len(rows) == 1 and all(isinstance(part.steps[-1], n.Aggregate) for part in parts):
        return rows.pop().then(
            n.Aggregate(
                tuple(
                    dict.fromkeys(
                        item for part in parts for item in n.children(part.steps[-1]) if isinstance(item, n.Item)
                    )
                )
            )
        )
    names: list[str] = []
    for part in parts:
        names.append(unused_name(_title(part, parts), names).replace(" ", "_"))
    return n.table("view").then(n.Select(tuple(n.Item(part, name) for part, name in zip(parts, names, strict=True))))


def _figures_of(plan: n.Pipeline) -> list[n.Pipeline]:
    """A plan for each of its figures."""
    plan = n.Pipeline(plan.source, tuple(step for step in plan.steps if not isinstance(step, n.Show)))
    last = plan.steps[-1] if plan.steps else None
    if isinstance(last, n.Select) and plan.source.origin.name == "view":
        return [item.value for item in last.items if isinstance(item.value, n.Pipeline)]
    is_one = any(
        isinstance(step, n.Named | n.Rows) or (isinstance(step, n.Take) and step.count == 1) for step in plan.steps
    )
    if isinstance(last, n.Aggregate):
        return [plan.upto(len(plan.steps) - 1).then(n.Aggregate((item,))) for item in last.figures]
    if isinstance(last, n.Select | n.Derive) and last.items and is_one:
        return [plan.upto(len(plan.steps) - 1).then(n.Select((item,))) for item in last.items]
    return [plan] if isinstance(last, n.Share) else []


def _texts(node: n.Node) -> list[str]:
    """What it names, by which it can be told from another."""
    found = (
        getattr(each, "value", None)
        if isinstance(each, n.Literal)
        else getattr(each, "name", None)
        if not isinstance(each, n.Item)
        else None
        for each in n.walk(node)
    )
    return [
        f"{each:g}" if isinstance(each, int | float) else each for each in found if each is not None and each != "view"
    ]


def _title(node: n.Node, all_of: Sequence[n.Node]) -> str:
    own = [text for text in _texts(node) if not all(text in _texts(other) for other in all_of)]
    words = name_words(own[-1] if own else "value")[:4] or ["value"]
    return "_".join(["in", *words] if words[0].isdigit() else words)


def several_figures(scene: Scene, request: Request) -> Plans:
    """ "How many schools and how many parks": each figure is a question of its own, under the same conditions."""
    asked = [*request.figures, *request.columns]
    owners = {getattr(each, "things", None) for each in asked}
    if request.subject or request.groupings or request.rank or len(owners - {None}) < 2 or request.clause.shares:
        return
    parts = [
        replace(request.clause, measures=[each], stats=[], order=["Figure"], marks=request.clause.marks - {"count"})
        for each in asked
    ]
    for plans, own in combined(cheapest(questions.fresh(scene, part)) for part in parts):
        if both := side_by_side(plans):
            yield Option(both, own)


def contrasts(scene: Scene, request: Request) -> Plans:
    """ "Do X have more beds than Y?", "are there more X than Y?": both figures."""
    if (
        len(request.clause.contrasts) != 1
        or request.figures
        or request.columns
        or request.groupings
        or request.rank
        or request.others
    ):
        return
    amount, stat, other = request.clause.contrasts[0]
    if request.subject is None:
        sides = [amount, m.Figure(m.COUNT, None, other)] if isinstance(amount, m.Figure) and stat is None else []
        clauses = [replace(request.clause, contrasts=[], measures=[each]) for each in sides]
    else:
        is_own = isinstance(amount, m.Figure) or (request.subject.is_single and stat is None)
        figure = amount if is_own else m.Figure(stat or SUM, amount)
        is_asked = "wh" not in request.clause.opening and other.layer is request.subject.layer
        clauses = [
            replace(request.clause, contrasts=[], sets=[each], measures=[figure])
            for each in (request.subject, other)
            if is_asked
        ]
    for plans, own in combined(cheapest(questions.fresh(scene, each)) for each in clauses) if clauses else ():
        if both := side_by_side(plans):
            yield Option(both, own)


def asks_change(request: Request) -> bool:
    changes = [
        each
        for each in (*request.columns, *(figure.measure for figure in request.figures))
        if isinstance(each, m.Change)
    ]
    return bool(changes) and not (request.is_for_each or (request.subject and request.subject.rank))


def compared(scene: Scene, request: Request) -> Plans:
    """One figure for each side, and for a change their difference too."""
    subject = request.subject
    assert subject and subject.layer
    change = next(
        (
            each
            for each in (*request.columns, *(each.measure for each in request.figures))
            if isinstance(each, m.Change)
        ),
        None,
    )
    columns = [each for each in request.columns if each is not change]
    asked = [
        *(each for each in request.figures if each.measure is not change or change is None),
        *(m.Figure(SUM, each) for each in columns),
    ]
    if change:
        yield from _of_yearly_fields(scene, request, change, asked)
        yield from _of_periods(scene, request, change, asked)
    elif (
        all(each.name for each in subject.each)
        and not subject.others
        and (
            columns
            or any(each.things or (each.measure and subject.layer not in measures.layers_of(each)) for each in asked)
        )
    ):
        yield from lists.listed(
            scene, replace(request, figures=(), columns=(*request.columns, *request.figures), is_for_each=True)
        )
    else:
        parts = [
            replace(
                request,
                subject=replace(each, is_whole=subject.is_whole and request.says("all")),
                figures=tuple(asked) or (m.Figure(m.COUNT),),
                columns=(),
            )
            for each in subject.each
        ]
        for plans, own in combined(cheapest(figures.statistics(scene, part)) for part in parts):
            yield from (Option(both, own) for both in [side_by_side(plans)] if both)


def _with_change(earlier: n.Expression, later: n.Expression, names: tuple[str, str], in_percent: bool) -> n.Aggregate:
    first, second = map(n.Name, names)
    rest = [n.Item(call("percent_change", first, second), "percent"), n.Item(call("-", second, first), "change")]
    return n.Aggregate((n.Item(earlier, names[0]), n.Item(later, names[1]), *(rest[::-1] if in_percent else rest)))


def _of_yearly_fields(scene: Scene, request: Request, change: m.Change, asked: list[m.Figure]) -> Plans:
    subject = request.subject
    assert subject and subject.layer
    stat = asked[0].stat if asked else request.figures[0].stat if request.figures else SUM
    if len(asked) > 1 or (asked and (change.measure or not asked[0].measure)):
        return
    for pair in measures.yearly_pairs(
        scene, replace(change, measure=change.measure or (asked[0].measure if asked else None)), subject.layer
    ):
        sides = [call(stat.function, n.Name(column.name)) for column in pair.value]
        names = tuple(f"in_{measures.year_in(column.name)}" for column in pair.value)
        step = _with_change(sides[0], sides[1], (names[0], names[1]), change.in_percent)
        yield from (
            pair.giving(table.value.then(step), table.features) for table in sets.tables(scene, subject, viewed=True)
        )


def _of_periods(scene: Scene, request: Request, change: m.Change, asked: list[m.Figure]) -> Plans:
    """The two ends of a range of time, or the two sides that were named."""
    subject = request.subject
    assert subject and subject.layer
    if change.measure or len(asked) > 1:
        return
    sides: list[Option[tuple[n.Expression, ...]]] = []
    last = subject.steps[-1].condition if subject.steps and isinstance(subject.steps[-1], n.Filter) else None
    if change.years:
        tests = combined(
            conditions.bound(scene, m.Compare(None, m.Limit("=", (m.Number(year),))), subject.layer)
            for year in change.years
        )
        sides = [each.giving(tuple(test.expression for test in each.value)) for each in tests]
    elif (span := is_call(last, "between")) or len(subject.each) == 2:
        ends = (
            [call("=", span.arguments[0], end) for end in span.arguments[1:]]
            if span
            else [each.steps[-1].condition for each in subject.each if isinstance(each.steps[-1], n.Filter)]
        )
        sides, subject = [Option(tuple(ends))] * (len(ends) == 2), replace(subject, steps=subject.steps[:-1], each=())
    for (first, second), own in sides:
        rows = replace(subject, steps=(*subject.steps, n.Filter(joined("or", [first, second]))))
        for value in figures.bound_figure(scene, asked[0] if asked else m.Figure(m.COUNT), subject):
            names = _title(first, [first, second]), _title(second, [first, second])
            step = _with_change(
                only_where(value.value.expression, first),
                only_where(value.value.expression, second),
                names,
                change.in_percent,
            )
            yield from (
                option(table.value.then(step), own, value.features, table.features)
                for table in sets.tables(scene, rows, viewed=True)
            )
