"""Finds the Query that an earlier plan stands for."""

from dataclasses import replace
from functools import partial

from mapchat.language.queries.query import Order, Query
from mapchat.language.queries.writing import ground, rows_of
from mapchat.language.scene import Earlier, Scene
from mapchat.language.trees import (
    COUNT,
    VIEW,
    Through,
    call,
    conditions_of,
    joined,
    negated,
    own_parts,
    replaced,
    statistic,
    with_own_parts,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import is_view, side_plans
from mapchat.plan.travel import turned

_PICKS = (n.Filter, n.Named, n.Rows, n.Union)


def queries_of(scene: Scene, earlier: Earlier) -> list[Query]:
    """One for each side. They have the view that it had, and "those" written out as the steps that found them."""
    assert earlier.plan
    sides = side_plans(earlier.plan) or [earlier.plan]
    return [replaced(_unfolded(scene, query_of(scene, side)), VIEW, scene.view_of(earlier)) for side in sides]


def _unfolded(scene: Scene, query: Query) -> Query:
    scopes, steps = query.rows.source.scopes, query.rows.steps
    older = next((each for each in scene.earlier if each.turn and scopes and each.things.scopes == scopes), None)
    if not (older and older.plan) or older.things.others or (steps and isinstance(steps[0], n.Take)):
        return query  # "the second one" is by the order shown
    found = queries_of(scene, older)[0]
    if found.tail or found.form == "inside" or found.having or n.Origin("selection") in found.rows.source.scopes:
        return query
    shares = [
        test for each in found.columns if not found.keys and (test := getattr(is_call(each, "share_of"), "where", None))
    ]
    order = found.order if found.order and found.order.count and not found.keys else None
    rows = rows_of(Query(found.rows.then(*map(n.Filter, shares)), order=order))
    return replace(query, rows=rows.then(*steps)) if scene.layer_of(rows) is scene.layer_of(query.rows) else query


def query_of(scene: Scene, plan: n.Pipeline) -> Query:
    query, known = Query(n.Pipeline(plan.source)), dict[str, n.Expression]()
    for written in (step for step in plan.steps if not isinstance(step, n.Show)):
        step = with_own_parts(written, partial(_meaning, known))
        found = _with_step(scene, query, step, known)
        if found is None:
            picks = next((at for at, each in enumerate(plan.steps) if not isinstance(each, _PICKS)), 0)
            return Query(plan.upto(picks), tail=plan.steps[picks:])
        query = found
    order = query.order
    used = [
        part for each in (*query.rows.steps, *query.keys, *(order.per if order else ())) for part in own_parts(each)
    ]
    used += [order.key] if order and order.count else []
    helpers = [each for each in used if not isinstance(each, n.Name)]  # made for a step; a stored field was asked for
    helpers += [each for test in query.having for each in own_parts(test)] * bool(len(query.columns) > 1)
    return replace(
        query, columns=tuple(each for each in query.columns if each not in helpers or query.form == "distinct")
    )


def _meaning(known: dict[str, n.Expression], name: n.Node) -> n.Expression | None:
    if not isinstance(name, n.Name):
        return None
    alias, _, field = name.name.partition(".")
    if field and isinstance(through := known.get(alias), Through):
        is_distance = isinstance(through.step, n.Nearest) and field == "distance"
        return replace(through, value=call("distance") if is_distance else n.Name(field))
    return known.get(name.name)


def _values(
    items: tuple[n.Item, ...], known: dict[str, n.Expression], old: tuple[n.Expression, ...] = ()
) -> tuple[n.Expression, ...]:
    """Without those that only lead to a later one."""
    found = [*old]
    for item in items:
        value = with_own_parts(item.value, partial(_meaning, known))
        if item.name == "change" and (difference := is_call(value, "-")):
            value = call("change", *difference.arguments[::-1])
        match value:
            case n.Call("percent", (n.Call("count" | "sum", amount, part), n.Call(where=n.Call("or")))) if part:
                value = call("share_of", *amount, where=part)
        known |= {item.name: value} if item.name else {"count": value} if value == COUNT else {}
        if change := is_call(value, "change", "percent_change", "share"):
            found = [
                each
                for each in found
                if change.arguments != getattr(each, "arguments", 0) and each not in n.walk(change)
            ]
        found.append(value)
    return tuple(found)


def _with_step(scene: Scene, query: Query, step: n.Step, known: dict[str, n.Expression]) -> Query | None:
    """None for a step that a Query has no place for."""
    is_grouped = query.has_figures or query.form == "inside"
    match step:
        case n.Filter(test) if query.has_figures:
            return replace(query, having=(*query.having, test))
        case n.Filter() | n.Named() | n.Rows() | n.Union() if not query.has_figures:
            return replace(query, rows=rows_of(query).then(step) if query.order else query.rows.then(step), order=None)
        case n.Join(alias=str(alias), each=False) | n.Locate(alias=str(alias)) | n.Nearest(alias=str(alias)) if (
            not is_grouped
        ):
            known[alias] = Through(step)
            return query if isinstance(step, n.Join) else replace(query, columns=(*query.columns, known[alias]))
        case n.Clip(region) if is_view(region) or step in (
            ground(scene, test) for test in conditions_of(query.rows.steps)
        ):
            return query
        case n.Erase(n.Pipeline(source, (*steps, n.Buffer(n.Quantity() as distance), n.Dissolve()))):
            near = call("any", n.Related(n.Pipeline(source, tuple(steps)), "within", turned(distance)))
            return replace(query, rows=query.rows.then(n.Filter(negated(near))))
        case n.Derive(items) | n.Select(items) if not (is_grouped and isinstance(step, n.Select)):
            query = replace(
                query, columns=_values(items, known, query.columns), form=query.form if items else "details"
            )
            return replace(query, form="beside") if isinstance(step, n.Derive) and not is_grouped else query
        case n.Sort((key, *then)) if not (query.order and is_grouped):
            return replace(
                query,
                rows=rows_of(query) if query.order else query.rows,
                order=Order(key.value, key.descending, then=tuple(then)),
            )
        case n.Take(count, skip, _, per) if query.order and not query.order.count:
            return replace(query, order=replace(query.order, count=count, skip=skip, per=per))
        case n.Take() if not (is_grouped or query.order):
            return replace(query, rows=query.rows.then(step))
        case n.Aggregate((n.Item(value),)) if query.keys and value == COUNT:
            return replace(query, form="number of groups")
        case n.Distinct(key) if query.keys == (key.value,):
            return replace(query, columns=())
    return None if is_grouped else _with_summary(scene, query, step, known)


def _with_summary(scene: Scene, query: Query, step: n.Step, known: dict[str, n.Expression]) -> Query | None:
    figures = _values(getattr(step, "figures", ()) or (n.Item(COUNT),), known)
    match step:
        case n.Aggregate():
            return replace(query, columns=figures)
        case n.Group(keys):
            return replace(query, columns=figures, keys=tuple(key.value for key in keys))
        case n.Bins():
            return replace(query, columns=figures, bins=replace(step, figures=()))
        case n.Distinct(key):
            return replace(query, columns=(key.value,), form="distinct")
        case n.Share(whole, by):
            rows = query_of(scene, whole).rows
            part = [test for test in conditions_of(query.rows.steps) if n.Filter(test) not in rows.steps]
            is_part = part and rows.source == query.rows.source
            return Query(rows, (call("share_of", *filter(None, [by]), where=joined("and", part)),)) if is_part else None
        case n.GroupInside(polygons, _, clipped) if not query.order:
            source, viewed = query.rows.source, tuple(filter(None, [query.rows.source.viewed]))
            rows = n.Pipeline(replace(source, scopes=source.scopes * (not viewed)), query.rows.steps)
            inside = n.Related(rows_of(Query(rows)), "inside", clipped=clipped)

            def each(part: n.Node) -> n.Node | None:
                return (found := statistic(part)) and replace(found, arguments=(inside, *found.arguments))

            known |= {name: with_own_parts(value, each) for name, value in known.items()}
            polygons = replace(polygons, source=replace(polygons.source, scopes=polygons.source.scopes or viewed))
            return Query(polygons, tuple(with_own_parts(figure, each) for figure in figures), form="inside")
    return None
