"""Adds, changes or drops one condition of an earlier plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mapchat.language import meaning as m
from mapchat.language import names
from mapchat.language.binding import conditions, measures
from mapchat.language.binding.values import Sort, Test, Value, chosen, of_column
from mapchat.language.clause import Clause
from mapchat.language.editing import reports, subjects
from mapchat.language.editing.steps import all_tables, inserted, picks_end, rows_end, swapped
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Option, option
from mapchat.language.trees import call, equated, fields_in, negated, replaced, tables_in
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import before_summary
from mapchat.plan.units import UNITS
from mapchat.project.map_layer import MapLayer

Plans = list[Option[n.Pipeline]]
_ORDERINGS = (">", ">=", "<", "<=")


def positive(condition: n.Expression) -> n.Expression:
    return negated(condition) if is_call(condition, "not", "!=") else condition


def _place_of(condition: n.Expression) -> n.Related | None:
    found = related_of(is_call(positive(condition), "any"))
    return found if found and found.kind in ("containing", "wholly containing") else None


def _is_same_topic(scene: Scene, old: n.Expression, new: n.Expression) -> bool:
    """Whether two conditions test the same thing, so that the new one may take the old one's place."""
    if _is_a_place(old) and _is_a_place(new):
        tables = [place.table for place in map(_place_of, (old, new)) if place]
        return len(tables) < 2 or len({*map(scene.layer_of, tables)}) == 1 or all(map(subjects.is_named, tables))
    if tables_in(old) or tables_in(new):
        return tables_in(old) == tables_in(new) and _is_distance(old) == _is_distance(new)
    read = fields_in(old), fields_in(new)
    are_kinds = all(own and all(is_listed(name, "noun_fields") for name in own) for own in read)
    sides = [getattr(positive(each), "arguments", (None,))[0] for each in (old, new)]
    return are_kinds or (read[0] == read[1] and (sides[0] == sides[1] or is_call(old, "or") is not None))


def _is_a_place(condition: n.Expression) -> bool:
    sides = equated(positive(condition))
    return bool(
        _place_of(condition) or (sides and isinstance(sides[0], n.Name) and is_listed(sides[0].name, "place_fields"))
    )


def _is_distance(condition: n.Node) -> bool:
    return any(
        (isinstance(node, n.Related) and node.distance) or is_call(node, "distance")
        for node in n.walk(condition, into_tables=False)
    )


def with_condition(scene: Scene, clause: Clause, condition: m.Condition, plan: n.Pipeline) -> Plans:
    found: Plans = []
    if (
        isinstance(condition, m.Relation)
        and condition.things
        and condition.kind in ("any", "in")
        and not condition.role
    ):
        found += subjects.with_target(scene, clause, condition.things, plan, is_sure=True)  # "and from the library?"
    is_bare = (isinstance(condition, m.Compare) and not condition.limit.operator) or (
        isinstance(condition, m.Relation) and condition.distance is not None and not condition.distance.operator
    )
    for table in all_tables(plan):
        layer = scene.layer_of(table)
        if (
            layer is None
            or (table is not plan and subjects.is_named(table))
            or any(getattr(step, "whole", None) == table for step in plan.steps)
        ):
            continue
        for test in conditions.bound(scene, condition, layer):
            changed = with_test(scene, clause, table, test.value, keeps_comparison=is_bare)
            is_main = table is plan
            found += [
                test.giving(
                    each.value if is_main else replaced(plan, table, each.value),
                    each.features,
                    "edit.target" * (not is_main),
                )
                for each in changed
            ]
    return found


def with_test(scene: Scene, clause: Clause, table: n.Pipeline, test: Test, *, keeps_comparison: bool = False) -> Plans:
    found = [Option(table)]
    for part in n.conjuncts(test.expression):
        found = [
            old.giving(new.value, new.features)
            for old in found
            for new in _with_filter(scene, clause, old.value, part, test.steps, keeps_comparison)
        ]
    return found


def _with_filter(
    scene: Scene,
    clause: Clause,
    table: n.Pipeline,
    new: n.Expression,
    needed: tuple[n.Step, ...],
    keeps_comparison: bool,
) -> Plans:
    filters = [step for step in before_summary(table).steps if isinstance(step, n.Filter)]
    old = next((step for step in reversed(filters) if _is_same_topic(scene, step.condition, new)), None)
    if (
        old is not None
        and old.condition != new
        and (changed := _in_place_of(clause, old.condition, new, keeps_comparison))
    ):
        return [option(swapped(table, old, [*needed, n.Filter(changed)]), "edit.change")]
    if old is None and "instead" in clause.marks and _is_distance(new):  # "what about within 1 km of a school?"
        others = [step for step in filters if _is_distance(step)]
        if len(others) == 1:
            return [option(swapped(table, others[0], [n.Filter(new)]), "edit.change", "edit.unlike")]
    if "or" in clause.opening and filters:
        return [
            option(
                swapped(table, filters[-1], [n.Filter(conditions.either([filters[-1].condition, new]))]), "edit.change"
            )
        ]
    is_of_those = clause.said & {"ones", "pronoun"} and any(
        isinstance(step, n.Take) and (step.count or 0) > 1 for step in before_summary(table).steps
    )
    at, steps = rows_end(table) if is_of_those else picks_end(table), [*needed, n.Filter(new)]
    share = next((step for step in table.steps if isinstance(step, n.Share)), None)
    if share and not (_is_a_place(new) or clause.marks & {"only"} or "among" in clause.said):
        return []  # it could be meant for the part or for the whole
    added = inserted(table, at, steps)
    if share:
        added = replaced(added, share, replace(share, whole=inserted(share.whole, picks_end(share.whole), steps)))
    return [option(added, "edit.add", "edit.unlike" * (old is not None and old.condition == new))]


def _in_place_of(clause: Clause, old: n.Expression, new: n.Expression, keeps_comparison: bool) -> n.Expression | None:
    """What the old condition becomes. None if the new one goes beside it."""
    adds = bool(clause.marks & {"also", "only"} or clause.opening & {"and"})
    if keeps_comparison and len(amounts := _amounts_in(new)) == len(own := _amounts_in(old)) == 1:
        return replaced(old, own[0], amounts[0])
    is_negative = positive(old) != old, positive(new) != new
    is_choice = not _is_distance(new) and (equated(positive(new)) or _place_of(new) or is_call(new, "or"))
    if is_choice and not any(is_negative):
        return conditions.either([old, new]) if "also" in clause.marks or "or" in clause.opening else new
    if is_choice:
        return new if "instead" in clause.marks or positive(old) == positive(new) else None
    directions = [getattr(positive(each), "function", "")[:1] for each in (old, new)]
    is_other_end = (directions[0] != directions[1] or is_negative[0] != is_negative[1]) and _amounts_in(
        old
    ) != _amounts_in(new)
    return None if adds and is_other_end and "instead" not in clause.marks else new


def _amounts_in(node: n.Node) -> list[n.Expression]:
    """The numbers that a step compares with or measures by, and its years."""
    found: list[n.Expression] = []
    for part in n.walk(node, into_tables=False):
        if isinstance(part, n.Related | n.Buffer | n.Nearest):
            found += [each for each in n.children(part) if isinstance(each, n.Quantity)]
        elif comparison := is_call(part, *_ORDERINGS, "=", "!=", "between"):
            values = [each for each in comparison.arguments[1:] if isinstance(each, n.Literal | n.Quantity)]
            found += [
                each
                for each in values
                if isinstance(each, n.Quantity)
                or (not isinstance(each.value, bool) and str(each.value).replace(".", "").replace("-", "").isdigit())
            ]
    return found


def speaks_of(scene: Scene, mention: object, step: n.Step, layer: MapLayer | None) -> list[Option[None]]:
    """One option if the step is about what was mentioned, with the features of reading it so; else none."""
    tables = [table for own in tables_in(step) for table in all_tables(own)]
    if isinstance(mention, m.Things):
        steps = {*mention.steps}
        is_target = any(
            scene.layer_of(table) is mention.layer and (steps <= {*table.steps} or _shares_values(mention, table))
            for table in tables
        )
        is_own = (
            mention.layer is layer
            and isinstance(step, n.Filter)
            and (step in steps or (bool(steps) and _shares_values(mention, n.table("").then(step))))
        )
        return [Option(None)] * (is_target or is_own)
    if isinstance(mention, m.Relation | m.Not):
        inner = mention.things if isinstance(mention, m.Relation) else mention.condition
        return speaks_of(scene, inner, step, layer) if inner else [Option(None)] * _is_distance(step)
    if isinstance(mention, m.Distance):
        return [Option(None)] * _is_distance(step) if mention.to is None else speaks_of(scene, mention.to, step, layer)
    if isinstance(mention, m.Of | m.Figure | m.Compare) and (
        held := mention.measure or getattr(mention, "things", None)
    ):
        return speaks_of(scene, held, step, layer) or (
            speaks_of(scene, mention.things, step, layer)
            if isinstance(mention, m.Of) and isinstance(held, m.Distance)
            else []
        )
    if links := getattr(mention, "links", None):
        read = {node.name.rpartition(".")[2] for node in n.walk(step) if isinstance(node, n.Name)}
        texts = {node.value for node in n.walk(step) if isinstance(node, n.Literal)}
        return [
            Option(None, chosen(links, link))
            for link in links
            if link.field in read and (not link.values or texts & {*link.values})
        ][:1]
    values = (
        measures.bound(scene, mention, layer) if layer and isinstance(mention, m.Shape | m.Quality | m.Period) else []
    )
    parts = [*n.walk(step)]
    return [
        each.giving(None)
        for each in values
        if each.value.expression in parts
        or (isinstance(mention, m.Period) and fields_in(each.value.expression) & fields_in(step))
    ][:1]


def _shares_values(things: m.Things, table: n.Pipeline) -> bool:
    said, had = (
        {node.value for step in steps for node in n.walk(step) if isinstance(node, n.Literal)}
        for steps in (things.steps, table.steps)
    )
    return bool(said & had)


def _sites(scene: Scene, plan: n.Pipeline) -> Iterator[tuple[n.Step, MapLayer | None, int]]:
    """Each step with its layer and its depth, the latest first."""
    seen = set()
    for table in all_tables(plan):
        for step in reversed(table.steps):
            if step not in seen:
                seen.add(step)
                yield step, scene.layer_of(table), table is not plan


def dropped(scene: Scene, mention: object, plan: n.Pipeline) -> Plans:
    """With no mention, the last condition goes."""
    sites = [(step, layer, depth) for step, layer, depth in _sites(scene, plan) if isinstance(step, n.Filter)]
    if mention is None:
        return [option(swapped(plan, step, []), "edit.change") for step, _, _ in sites[:1]]
    found = [(step, each, depth) for step, layer, depth in sites for each in speaks_of(scene, mention, step, layer)]
    for step, _, _ in (own := [each for each in found if not each[2]] or found):
        plan = swapped(plan, step, [])
    return [option(plan, own[0][1].features, "edit.change", "edit.drop")] if own else []


def without_places(plan: n.Pipeline) -> Plans:
    for step in [step for step in plan.steps if isinstance(step, n.Filter) and _is_a_place(step.condition)]:
        plan = swapped(plan, step, [])
    return [option(plan, "edit.change")]


def the_rest(plan: n.Pipeline) -> Plans:
    """The subject's features that failed the last condition, or that the ranking left out."""
    rows = before_summary(plan).steps
    last = next((step for step in reversed(rows) if isinstance(step, n.Filter | n.Take)), None)
    if isinstance(last, n.Take) and last.count:
        return [option(swapped(plan, last, [n.Take(None, last.skip + last.count)]), "edit.add")]
    return (
        [option(swapped(plan, last, [n.Filter(negated(last.condition))]), "edit.add")]
        if isinstance(last, n.Filter)
        else []
    )


def with_amount(
    scene: Scene, clause: Clause, amount: m.Number | m.Limit | int, mention: object, plan: n.Pipeline
) -> Plans:
    """A new number for the step that it fits. A bare one keeps its comparison."""
    if isinstance(amount, int):
        return reports.with_percentile(amount, plan)
    limit = amount if isinstance(amount, m.Limit) else m.Limit("", (amount,))
    olds = [each for each in clause.replaced if isinstance(each, m.Number)]
    found: Plans = []
    for step, layer, depth in _sites(scene, plan):
        spoken = speaks_of(scene, mention, step, layer) if mention else [Option(None)]
        if olds and not any(
            olds[0].amount == getattr(each, "amount", getattr(each, "value", None)) for each in _amounts_in(step)
        ):
            continue
        for said, changed in (
            (said, changed) for said in spoken for changed in _with_limit(scene, clause, step, limit, layer)
        ):
            later = Feature("edit.older", len(found) * (mention is None))
            found.append(
                option(
                    swapped(plan, step, changed.value),
                    said.features,
                    changed.features,
                    (later,),
                    "edit.change",
                    "edit.unlike" * bool(depth and not isinstance(step, n.Buffer | n.Rows | n.Named)),
                )
            )
    if mention is None and (not found or "only" in clause.marks):
        found += reports.with_figure_limited(scene, limit, plan)
    return found


def _with_limit(
    scene: Scene, clause: Clause, step: n.Step, limit: m.Limit, layer: MapLayer | None
) -> list[Option[list[n.Step]]]:
    first = limit.operands[0]
    if isinstance(first, m.Number) and first.is_whole and not limit.operator and not first.could_be_a_year:
        if isinstance(step, n.Take | n.Nearest) and step.count and first.amount:
            step = replace(step, count=int(first.amount))
            return [option([replace(step, ties=step.count == 1) if isinstance(step, n.Take) else step], "edit.unlike")]
        if (
            isinstance(step, n.Named | n.Rows)
            and layer
            and (title := getattr(step, "name", None) or getattr(step, "title", "") or "")
            and title.split()[-1].isdigit()
        ):
            return [each.giving([*each.value.steps]) for each in names.numbered(scene, m.Things(layer), first)] or [
                option([n.Named(f"{first.amount:g}")], "rule.rare")
            ]
    amounts = _amounts_in(step)
    distances = [each for each in amounts if isinstance(each, n.Quantity)]
    if (
        isinstance(first, m.Number)
        and len(distances) == 1
        and _is_distance(step) | isinstance(step, n.Buffer)
        and (first.unit or len(amounts) == 1)
    ):
        return _with_distance(clause, step, distances[0], limit)
    comparison = (
        is_call(positive(step.condition), *_ORDERINGS, "=", "between")
        if isinstance(step, n.Filter) and amounts
        else None
    )
    if comparison is None or layer is None or not isinstance(step, n.Filter):
        return []
    left = comparison.arguments[0]
    column = layer.columns.get(left.name) if isinstance(left, n.Name) else None
    kind: Sort = "year" if is_call(left, "year") else "number"
    if distances:
        kind = "m2" if UNITS[distances[0].unit].base == "m2" else "m"
    value = of_column(column) if column else Value(left, kind)
    if isinstance(first, m.Number) and distances and not first.unit:
        limit = replace(limit, operands=(replace(first, unit=distances[0].unit),))
    if not limit.operator and comparison.function == "between":
        return []
    is_bare = not limit.operator
    tests = conditions.compared(scene, value, replace(limit, operator=comparison.function) if is_bare else limit, layer)
    made = [
        each.giving(negated(each.value) if is_bare and step.condition != comparison else each.value) for each in tests
    ]
    return [
        each.giving(
            [n.Filter(new)]
            if (new := _in_place_of(clause, step.condition, each.value, False))
            else [step, n.Filter(each.value)]
        )
        for each in made
    ]


def _with_distance(clause: Clause, step: n.Step, old: n.Quantity, limit: m.Limit) -> list[Option[list[n.Step]]]:
    first = limit.operands[0]
    assert isinstance(first, m.Number)
    if first.plain_unit or (first.unit and UNITS[first.unit].base != "m"):
        return []
    limit = replace(
        limit,
        operands=tuple(
            replace(each, unit=each.unit or old.unit) for each in limit.operands if isinstance(each, m.Number)
        ),
    )
    own = "edit.unlike" * (not first.unit)
    test = related_of(is_call(positive(step.condition), "any")) if isinstance(step, n.Filter) else None
    if not limit.operator or (test is None and limit.operator in ("<", "<=")):
        return [option([replaced(step, old, n.Quantity(first.amount, first.unit or old.unit))], own)]
    if test is None or not isinstance(step, n.Filter):
        return []
    found = conditions.by_distance(m.Relation("near", distance=limit), call("distance", test.table))
    return [
        each.giving(
            [n.Filter(new)]
            if (new := _in_place_of(clause, step.condition, each.value, False))
            else [step, n.Filter(each.value)],
            own,
        )
        for each in found
    ]


def is_used(scene: Scene, mentions: Sequence[object]) -> bool:
    """Whether the previous plan already uses each layer and field."""
    plan = scene.previous.plan if scene.previous else None
    sites = [*_sites(scene, plan)] if plan else []
    return all(
        any(speaks_of(scene, each, step, layer) for step, layer, _ in sites) and not getattr(each, "steps", ())
        for each in mentions
    )
