"""The ways in which a clause can be a whole question. Each gives a Query, or several to put side by side."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures
from mapchat.language.clause import Clause
from mapchat.language.names import is_several
from mapchat.language.planning.reports import query_of
from mapchat.language.planning.subjects import request_of
from mapchat.language.queries.query import Query
from mapchat.language.queries.writing import ground, plan_of
from mapchat.language.scene import Scene
from mapchat.language.search import charge, expect, given, maybe, pick, require
from mapchat.language.trees import COUNT, call, conditions_of, joined, number, sides_of, statistic, unlisted
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call


def fresh(scene: Scene, clause: Clause) -> list[Query]:
    if clause.contrasts:
        return [query for side in _contrasted(scene, clause) for query in fresh(scene, side)]
    owners = {each.things for each in clause.measures if isinstance(each, m.Figure | m.Of)} - {None}
    if maybe(len(owners) > 1 and not (clause.sets or clause.groupings or clause.ranks or clause.wholes)):
        # "How many schools and how many parks": each figure is a question of its own, under the same conditions.
        sides = (
            replace(clause, measures=(each,), stats=(), order=("Figure",), marks=clause.marks - {"count"})
            for each in clause.asked
        )
        return [query for side in sides for query in fresh(scene, side)]
    sizes = [each.measure if getattr(each, "stat", None) == m.SUM else each for each in clause.measures]  # type: ignore[union-attr]
    if maybe(
        clause.conditions and not clause.named_sets and [getattr(each, "function", "") for each in sizes] == ["area"]
    ):
        return [_ground(scene, clause)]
    rate = clause.asked[0] if len(clause.asked) == 1 and not (clause.sets or clause.groupings or clause.ranks) else None
    if isinstance(rate, m.Formula) and maybe(rate.operator == "/" and not (clause.conditions or clause.wholes)):
        return [_rate_of_totals(scene, clause, rate)]
    charge("plan.second_set", len(owners) > 1 and not (clause.sets or clause.groupings))
    request = request_of(scene, clause)
    is_listed = request.asked and any(is_call(part, "each") for step in request.subject.steps for part in n.walk(step))
    is_said = clause.says("compare") or bool(request.asked and "apart" in clause.said)
    is_split = is_said or maybe(is_listed and not (request.groupings or is_several(request.subject)))
    charge("plan.sides", is_split and not is_said)
    subject, joints = request.subject, ("versus", *["each"] * is_split)
    parts = [*subject.parts] * (subject.joint in joints)
    if parts := parts or conditions.listed_sets(subject, "versus") * (clause.asks_a_difference and is_several(subject)):
        asked = request.asked or ((subject.rank and subject.rank.measure) or m.Figure(m.COUNT),)
        return [query_of(scene, replace(request, subject=each, asked=asked)) for each in parts]
    if is_several(subject) and request.asked and (clause.says("compare") or conditions.listed_sets(subject, "versus")):
        return [
            query_of(
                scene,
                replace(request, is_for_each=True, subject=replace(subject, steps=tuple(map(unlisted, subject.steps)))),
            )
        ]
    if is_several(subject) and clause.says("compare") and not (request.asked or request.groupings):
        # With nothing to compare them by, named features are shown side by side, and not counted.
        together = replace(subject, steps=tuple(map(unlisted, subject.steps)))
        return [replace(query_of(scene, replace(request, subject=together)), form="details")]
    return compared(query_of(scene, request), *joints)


def compared(query: Query, *joints: str) -> list[Query]:
    """One for each side, with the number of its features if it has no other figure."""
    return beside_each_other(sides_of(query, *joints))


def beside_each_other(sides: list[Query]) -> list[Query]:
    if len(sides) > 1 and len({side.rows for side in sides}) == 1 and not sides[0].has_figures:  # of each feature
        require(sides[0].columns and not sides[0].order)
        return [Query(sides[0].rows, tuple(each for side in sides for each in side.columns))]
    if len(sides) > 1 and sides[0].keys:
        return [_in_columns(sides)]
    return [replace(each, columns=each.columns or (COUNT,)) for each in sides] if len(sides) > 1 else sides


def _in_columns(sides: list[Query]) -> Query:
    """Groups with a figure for each side. Months of different years are set beside each other by name."""
    first = sides[0]
    require(len(first.columns) == 1 and not (first.order or first.having))
    figure = expect(first.columns[0], n.Call)
    shared = tuple(step for step in first.rows.steps if all(step in side.rows.steps for side in sides))
    tests = [
        joined("and", given(conditions_of([s for s in side.rows.steps if s not in shared]) or None)) for side in sides
    ]
    require(figure.where is None and statistic(figure))
    dated = {field for test in tests for field in n.walk(test) if isinstance(field, n.Name)}
    keys = [
        replace(key, function="month_name")
        if (found := is_call(key, "month")) and isinstance(key, n.Call) and found.arguments[0] in dated
        else key
        for key in first.keys
    ]
    require(not any(is_call(key, "quarter", "day", "year") and dated.intersection(n.children(key)) for key in keys))
    rows = replace(first.rows, steps=(*shared, n.Filter(joined("or", tests))))
    return replace(first, rows=rows, keys=tuple(keys), columns=tuple(replace(figure, where=test) for test in tests))


def _contrasted(scene: Scene, clause: Clause) -> list[Clause]:
    """ "Do X have more beds than Y?" and "are there more X than Y?" give both figures."""
    require(len(clause.contrasts) == 1 and len(clause.sets) < 2 and not (clause.reports or clause.ranks))
    (amount, stat, other), plain = clause.contrasts[0], replace(clause, contrasts=())
    if not clause.sets:
        require(isinstance(amount, m.Figure) and stat is None and not clause.opens("wh"))
        return [replace(plain, measures=(each,)) for each in (amount, m.Figure(m.COUNT, None, expect(other, m.Things)))]
    other = conditions.other_side(scene, clause.sets[0], other)
    require(not clause.opens("wh") and other.layer is clause.sets[0].layer)
    stat = stat or (m.Stat("mean") if isinstance(amount, m.Quality) and not clause.sets[0].is_single else None)
    is_own = isinstance(amount, m.Figure) or (clause.sets[0].is_single and stat is None)
    figure = amount if is_own else m.Figure(stat or m.SUM, amount)
    return [replace(plain, sets=(each,), measures=(figure,)) for each in (clause.sets[0], other)]


def _ground(scene: Scene, clause: Clause) -> Query:
    """With no noun, an area is that of the ground itself: "how many hectares are within 150 m of a school?"."""
    require(not (clause.groupings or clause.ranks or clause.wholes))
    layer = pick([each for each in scene.vocabularies if not each.data.is_table][:1])
    first, *rest = (given(ground(scene, conditions.bound(scene, each, layer))) for each in clause.conditions)
    require(isinstance(first, n.Clip))
    view = [n.Clip(n.table("view"))] * (clause.says("view") or not (clause.says("all") or first.region.source.scopes))
    return Query(first.region.then(*rest, *view), (call("sum", call("area")),))


def _rate_of_totals(scene: Scene, clause: Clause, rate: m.Formula) -> Query:
    """One layer's total over another's, where neither lies in the other: "potholes per mile of road"."""
    sides = []
    for side in map(given, (rate.left, rate.right)):
        total = (
            side
            if isinstance(side, m.Figure)
            else m.Figure(m.SUM, *((side.measure, side.things) if isinstance(side, m.Of) else (side,)))
        )
        query, *others = fresh(
            scene,
            replace(clause, measures=(total,), rates=(), stats=(), order=("Figure",), marks=clause.marks - {"count"}),
        )
        require(
            query.has_figures and not (others or query.keys) and m.shape_of(scene.layer_of(query.rows)) != Kind.POLYGON
        )
        plan, unit = plan_of(scene, query), measures.unit_of(side)
        sides.append((query.rows.source, call("/", plan, n.Quantity(1, unit)) if unit else plan))
    require(sides[0][0].origin != sides[1][0].origin)
    charge("plan.merged")
    value = call("/", sides[0][1], sides[1][1])
    value = value if rate.times == 1 else call("*", value, number(rate.times))
    return Query(n.table("view"), tail=(n.Select((n.Item(value, "rate"),)),))
