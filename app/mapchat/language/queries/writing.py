"""Writes a Query out as the steps of a plan."""

from collections.abc import Sequence
from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words, unused_name
from mapchat.language.linking.schema_words import years_in
from mapchat.language.meaning import shape_of
from mapchat.language.queries.query import Order, Query
from mapchat.language.scene import Scene
from mapchat.language.search import expect, given, require
from mapchat.language.trees import (
    COUNT,
    SIZES,
    N,
    Through,
    call,
    conditions_of,
    is_figure,
    own_parts,
    positive,
    relation_in,
    replaced,
    statistic,
    unlisted,
    with_own_parts,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.rewriting import rewritten, with_parts
from mapchat.plan.subject import is_count, side_plans, summaries
from mapchat.plan.travel import turned

_TITLES = {
    **dict.fromkeys(("/", "*"), "rate"),
    **dict.fromkeys(("percent", "percent_change", "share", "share_of", "coverage"), "percent"),
    "-": "difference",
    "change": "change",
    "running_sum": "running_total",
}
_TESTS = ("<", "<=", ">", ">=", "=", "!=", "between")
WINDOWS = ("share", "previous", "running_sum")


def hoisted(node: N) -> tuple[list[n.Step], N]:
    """The joins that it needs first, and itself with their columns in the place of each Through."""
    steps: list[n.Step] = []

    def change(part: n.Node) -> n.Node | None:
        if not isinstance(part, Through):
            return None
        step, value = part.step, part.value
        if value and not isinstance(value, n.Name) and value != call("distance"):
            inner, made = hoisted(n.Derive((n.Item(value, "value"),)))
            step, value = replaced(step, part.table, part.table.then(*inner, made)), n.Name("value")
        steps.append(step)
        return n.Name(f"{step.alias}.{getattr(value, 'name', 'distance')}" if value else str(step.alias))

    return steps, with_own_parts(node, change)


class _Steps:
    """Steps in the making, with the names of the values that they have made."""

    def __init__(self, source: n.Source, steps: Sequence[n.Step]) -> None:
        self.plan = n.Pipeline(source)
        self.names: dict[n.Node, n.Name] = {}
        self.add(*steps)

    def add(self, *steps: n.Step) -> None:
        for step in steps:
            joins, step = hoisted(step)
            self.plan = self.plan.then(*(each for each in dict.fromkeys(joins) if each not in self.plan.steps), step)

    def named(self, node: N) -> N:
        return with_own_parts(node, self.names.get)

    def items(self, values: Sequence[n.Expression], *, named: bool = False) -> tuple[n.Item, ...]:
        """A change gives both its ends, their difference and its percentage. The one that was asked for is last."""
        found = []
        for value in values:
            parts = [(value, _TITLES.get(getattr(value, "function", "")) or "value" * named)]
            if (change := is_call(value, "change", "percent_change")) and not is_call(change.arguments[0], "previous"):
                other = call("change" if change.function != "change" else "percent_change", *change.arguments)
                ends = [(end, title_of(end, change.arguments)) for end in change.arguments]
                parts = [*ends, (other, _TITLES[other.function]), *parts]
            for part, title in (each for each in parts if each[0] not in self.names):
                taken = [name.name.replace("_", " ") for name in self.names.values()]
                name = (
                    unused_name(("count" if part == COUNT and named else title).replace("_", " "), taken)
                    if title
                    else ""
                )
                found.append(n.Item(self.named(part), name.replace(" ", "_") or None))
                self.names |= {part: n.Name(name.replace(" ", "_"))} if name else {}
        return tuple(dict.fromkeys(found))

    def order(self, order: Order) -> None:
        if getattr(order.key, "function", "") in _TITLES and (items := self.items([order.key])):
            self.add(n.Derive(items))
        self.add(n.Sort((n.SortKey(self.named(order.key), order.descending), *order.then)))
        self.add(n.Take(order.count, order.skip, order.count == 1, order.per))


def rows_of(query: Query) -> n.Pipeline:
    made = _Steps(query.rows.source, query.rows.steps)
    if query.order:
        made.order(query.order)
    return made.plan


def plan_of(scene: Scene, query: Query, *, cuts: bool = True) -> n.Pipeline:
    query, polygons = as_groups(rewritten(unlisted(query), _with_joins))
    order, made = query.order, _Steps(query.rows.source, query.rows.steps)
    of_groups = order if order and is_figure(order.key) else None
    if order and not of_groups:
        made.order(order)
    rows = made.plan if order and not of_groups else query.rows
    if not (query.has_figures or polygons):
        _add_columns(made, query)
        return made.plan.then(*query.tail)
    tested = [side for test in query.having for side in _first_arguments(test, *_TESTS) if is_figure(side)]
    wanted = [*query.columns, *([of_groups.key] if of_groups else []), *tested]
    later = [each for each in wanted if any(is_call(part, *WINDOWS) for part in own_parts(each))]
    figures = [each for each in wanted if each not in later]
    figures += [figure for each in later for figure in _first_arguments(each, *WINDOWS)]
    sums = [found for each in figures for part in own_parts(each) if (found := statistic(part))]
    is_cut = cuts and bool(sums) and all(_is_of_ground(each) for each in sums) and not (order and not of_groups)
    if is_cut and not (_is_referent(made.plan.source) and not conditions_of(made.plan.steps)):
        made.plan = cut_to_ground(scene, made.plan, with_view=not is_call(sums[0].arguments[0], "apportioned"))
    if len(figures) == 1 and (share := is_call(figures[0], "share_of")) and not (query.keys or polygons):
        joins, by = hoisted(replace(share, where=None))
        part = _Steps(query.rows.source, (*rows.steps, *map(n.Filter, n.conjuncts(given(share.where))))).plan
        part, made.plan = (each.then(*(it for it in joins if it not in each.steps)) for each in (part, made.plan))
        return (cut_to_ground(scene, part, with_view=share.arguments[0] in SIZES) if is_cut else part).then(
            n.Share(made.plan, *by.arguments)
        )
    items = made.items(figures, named=bool(later or query.having or of_groups or query.tail))
    if polygons:
        made.add(n.GroupInside(polygons, items, is_cut))
    elif query.bins:
        made.add(replace(query.bins, figures=items))
    else:
        made.add(n.Group(tuple(map(n.Item, query.keys)), items) if query.keys else n.Aggregate(items))
    made.add(*[n.Derive(made.items(later))] * bool(later), *(n.Filter(made.named(test)) for test in query.having))
    if of_groups:
        made.order(of_groups)
    if query.form == "number of groups":
        made.add(n.Aggregate((n.Item(COUNT),)))
    elif query.having and len(items) > 1 and not (query.columns or order) and isinstance(query.keys[0], n.Name):
        made.add(n.Distinct(n.Item(query.keys[0])))
    return made.plan.then(*query.tail)


def _with_joins(part: n.Node) -> n.Node | None:
    """For a table that an edit has put a Through into."""
    is_open = isinstance(part, n.Pipeline) and any(
        isinstance(each, Through) for step in part.steps for each in own_parts(step)
    )
    return with_parts(rows_of(Query(part)), _with_joins) if is_open and isinstance(part, n.Pipeline) else None


def _first_arguments(node: n.Node, *functions: str) -> list[n.Expression]:
    return [found.arguments[0] for part in own_parts(node) if (found := is_call(part, *functions))]


def _is_referent(source: n.Source) -> bool:
    return any(scope.name in ("answer", "selection") for scope in source.scopes)


def _is_of_ground(figure: n.Node) -> bool:
    """Whether it is a total that counts only the part of each shape that is in the view and meets the conditions."""
    found = is_call(figure, "sum", "share_of")
    return bool(
        found and found.arguments and (found.arguments[0] in SIZES or is_call(found.arguments[0], "apportioned"))
    )


def _add_columns(made: _Steps, query: Query) -> None:
    """Stored fields and sizes are selected. Anything computed is derived, so that a follow-up can use the rest."""
    if query.form in ("details", "distinct"):
        made.add(n.Distinct(n.Item(query.columns[0])) if query.form == "distinct" else n.Select(()))
        return
    shown = [each for each in query.columns if isinstance(each, Through) and not isinstance(each.step, n.Join)]
    made.add(*(step for step in dict.fromkeys(hoisted(each)[0][0] for each in shown) if step not in made.plan.steps))
    items = made.items(
        [each for each in query.columns if not (each in shown and each.value in (None, call("distance")))]
    )
    is_plain = not (
        query.form == "beside"
        or made.names
        or shown
        or any(map(related_of, query.columns))
        or (query.columns[:1] and is_call(query.columns[0], "distance"))
    )
    made.add(*[n.Select(items) if is_plain else n.Derive(items)] * bool(items))


def as_groups(query: Query) -> tuple[Query, n.Pipeline | None]:
    """Plain figures of what each polygon holds, with those features as the subject, and the polygons."""
    values = [*query.columns, *([query.order.key] if query.order else [])]
    found = [related_of(next(iter(_first_arguments(each, "share")), each)) for each in values]
    tables = {each.table if each and each.kind == "inside" else None for each in found}
    if query.form != "inside" or len(tables) != 1 or not (table := tables.pop()) or (query.order and query.order.count):
        return query, None

    def own(part: n.Node) -> n.Node | None:
        return replace(part, arguments=part.arguments[1:]) if isinstance(part, n.Call) and related_of(part) else None

    scopes = query.rows.source.scopes
    rows = replace(
        table,
        source=replace(table.source, scopes=table.source.scopes or scopes * (not _is_referent(query.rows.source))),
    )
    polygons = replace(query.rows, source=replace(query.rows.source, scopes=scopes * _is_referent(query.rows.source)))
    flipped = with_own_parts(replace(query, rows=n.table("")), own)
    return replace(flipped, rows=rows), polygons


def ground(scene: Scene, condition: n.Expression) -> n.Clip | n.Erase | None:
    """The step that keeps just the part of a shape where a spatial condition holds."""
    found = relation_in(positive(condition))
    if found is None or found.kind in ("matching", "bordering"):
        return None
    if not found.distance and shape_of(scene.layer_of(found.table)) != Kind.POLYGON:
        return None
    region = found.table.then(n.Buffer(turned(found.distance)), n.Dissolve()) if found.distance else found.table
    return n.Clip(region) if positive(condition) == condition else n.Erase(region)


def cut_to_ground(scene: Scene, table: n.Pipeline, *, with_view: bool = True) -> n.Pipeline:
    """Keeps only the parts of the shapes that are in the view, and where each spatial condition holds."""
    cuts = {n.Filter(test): cut for test in conditions_of(table.steps) if (cut := ground(scene, test))}
    kept = (step for step in table.steps if not (isinstance(step, n.Filter) and isinstance(cuts.get(step), n.Erase)))
    view = [n.Clip(n.Pipeline(n.Source(table.source.viewed)))] if table.source.viewed and with_view else []
    return n.Pipeline(table.source, (*kept, *view, *cuts.values()))


def side_by_side(plans: Sequence[n.Pipeline]) -> n.Pipeline:
    """One plan with the figures of each, which have to give figures."""
    parts = list(dict.fromkeys(part for plan in plans for part in _figures_of(plan)))
    if len({part.upto(len(part.steps) - 1) for part in parts}) == 1 and isinstance(parts[0].steps[-1], n.Aggregate):
        items = tuple(item for part in parts for item in getattr(part.steps[-1], "figures", ()))
        return parts[0].upto(len(parts[0].steps) - 1).then(n.Aggregate(items))
    names: list[str] = []
    for part in parts:
        names.append(unused_name(title_of(part, parts).replace("_", " "), names))
    return n.table("view").then(
        n.Select(tuple(n.Item(p, name.replace(" ", "_")) for p, name in zip(parts, names, strict=True)))
    )


def with_difference(plan: n.Pipeline) -> n.Pipeline:
    """Of the two figures that it sets side by side. Between periods it is a change, and has its percentage too."""
    require(len(sides := side_plans(plan)) == 2)
    require(not all(is_count(side) and [*map(type, side.steps)] == [n.Named, n.Aggregate] for side in sides))
    names = [n.Name(given(item.name)) for item in expect(plan.steps[0], n.Select).items]
    first, second = (max(years_in(side), default=0) for side in sides)
    if first == second:
        return plan.then(n.Derive((n.Item(call("abs", call("-", *names)), "difference"),)))
    earlier, later = names[:: 1 if first < second else -1]
    change = n.Item(call("-", later, earlier), "difference"), n.Item(call("percent_change", earlier, later), "percent")
    return plan.then(n.Derive(change))


def _figures_of(plan: n.Pipeline) -> list[n.Pipeline]:
    *steps, last = [step for step in plan.steps if not isinstance(step, n.Show)] or [plan.source]
    rows = n.Pipeline(plan.source, tuple(steps))
    if sides := side_plans(plan):
        return sides
    if isinstance(last, n.Aggregate):
        return [rows.then(n.Aggregate((item,))) for item in last.figures]
    if isinstance(last, n.Select | n.Derive) and last.items:
        require(any(isinstance(step, n.Named | n.Rows) or getattr(step, "count", 0) == 1 for step in steps))
        return [rows.then(n.Select((item,))) for item in last.items]
    if isinstance(last, n.Take) and last.count == 1 and not (last.per or summaries(rows)):  # a winner, by its name
        return [rows.then(last, n.Select((n.Item(call("label")),)))]
    return given([rows.then(last)] if isinstance(last, n.Share) else None)


def title_of(node: n.Node, all_of: Sequence[n.Node]) -> str:
    """A name for it, from what tells it from the others."""

    def texts(tree: n.Node) -> list[str]:
        found = (each.value if isinstance(each, n.Literal) else getattr(each, "name", None) for each in n.walk(tree))
        return [f"{each:g}" if isinstance(each, float) else str(each) for each in found if each not in (None, "view")]

    own = [text for text in texts(node) if not all(text in texts(other) for other in all_of)]
    words = name_words(own[-1] if own else "value")[-4:] or ["value"]
    return "_".join(["in", *words] if words[0].isdigit() or isinstance(node, n.Name) else words)
