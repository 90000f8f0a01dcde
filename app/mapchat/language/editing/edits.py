"""Applies each part of a fragment to the previous plan, in turn."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from mapchat.language import meaning as m
from mapchat.language.clause import Clause
from mapchat.language.editing import filters, reports, subjects
from mapchat.language.editing.steps import in_current_view, is_side_by_side, unfolded, with_cuts, without_cuts
from mapchat.language.planning.comparisons import side_by_side
from mapchat.language.scene import Scene
from mapchat.language.scoring import Option, cheapest, combined, option
from mapchat.language.trees import VIEW, rewritten
from mapchat.language.words import words_of
from mapchat.plan import nodes as n
from mapchat.project.map_layer import MapLayer

Plans = list[Option[n.Pipeline]]
Edit = Callable[[n.Pipeline], Plans]


def edited(scene: Scene, clause: Clause) -> Iterator[Option[n.Pipeline]]:
    previous = scene.previous
    if (
        previous is None
        or previous.plan is None
        or clause.command
        or clause.shares
        or clause.contrasts
        or "same_area" in clause.marks
    ):
        return
    if any(things.is_referent and not things.is_single for things in clause.sets) and "instead" not in clause.marks:
        return
    if not all(filters.is_used(scene, [each]) for each in clause.replaced if isinstance(each, m.Field | m.Equals)):
        return
    if (
        "that" in clause.marks
        and clause.is_opened
        and {"those", "them"} & {*words_of(scene.question)}
        and not clause.groupings
    ):
        return  # a question about "those" is about exactly those
    old = scene.remembered("unfolded", lambda: unfolded(scene, previous))
    edits = _edits(scene, clause)
    if edits is None:
        return
    if is_side_by_side(old):
        sides = [
            item.value
            for step in old.steps
            if isinstance(step, n.Select)
            for item in step.items
            if isinstance(item.value, n.Pipeline)
        ]
        found = [
            each.giving(both)
            for each in combined(_applied(scene, clause, side, edits) for side in sides)
            if (both := side_by_side(each.value)) and len(set(each.value)) > 1
        ]
    else:
        found = _applied(scene, clause, old, edits)
    is_idle = bool(edits) and not clause.marks
    yield from (each.giving(each.value, "edit.any") for each in found if not (is_idle and each.value == old))


def _applied(scene: Scene, clause: Clause, old: n.Pipeline, edits: list[Edit]) -> Plans:
    found = [Option(without_cuts(scene, old))]
    for edit in edits:
        found = cheapest(
            (before.giving(after.value, after.features) for before in found for after in edit(before.value)), 4
        )
    return [each.giving(with_cuts(scene, _scoped(clause, each), old)) for each in found]


def _scoped(clause: Clause, plan: Option[n.Pipeline]) -> n.Pipeline:
    """A narrowing or a new report stays with the view that was asked about. Any other change takes today's."""
    names = {feature.name for feature in plan.features}
    keeps_view = (names & {"edit.add", "edit.report"} or (clause.is_empty and clause.unit)) and not names & {
        "edit.subject",
        "edit.target",
        "edit.change",
    }
    value = plan.value if keeps_view and clause.marks.isdisjoint({"now", "view"}) else in_current_view(plan.value)
    if "all" in clause.marks:
        return rewritten(
            value,
            lambda node: (
                replace(node, scopes=tuple(each for each in node.scopes if each.name not in ("view", "box")))
                if isinstance(node, n.Source)
                else None
            ),
        )
    is_whole = not value.source.scopes and value.source.origin.name not in n.BUILT_IN_TABLES
    if "view" in clause.marks and is_whole and not any(isinstance(step, n.Named | n.Rows) for step in value.steps):
        return replace(value, source=replace(value.source, scopes=(VIEW,)))
    return value


def _edits(scene: Scene, clause: Clause) -> list[Edit] | None:
    """None if some part of the clause is no change to a plan."""
    marks, mentions = clause.marks, [*clause.sets, *clause.measures, *clause.conditions]
    if "rest" in marks:
        return [filters.the_rest, *_changes(scene, replace(clause, marks=marks - {"rest"}))]
    if "any" in marks:  # "any surface", "all types together"
        fields = [each.measure if isinstance(each, m.Of) else each for each in clause.measures]
        is_only_that = (
            fields
            and len(fields) == len(mentions)
            and all(each.function == "sum" for each in clause.stats)
            and not (clause.amounts or clause.ranks or clause.groupings or clause.is_opened)
        )
        return [partial(filters.dropped, scene, each) for each in fields] if is_only_that else None
    if "drop" in marks:
        is_only_that = not (clause.amounts or clause.ranks or clause.orders or clause.groupings or clause.stats)
        return (
            [partial(filters.dropped, scene, each) for each in (*mentions, *[None] * (not mentions))]
            if is_only_that and (mentions or "clause_word" in marks or "that" in marks)
            else None
        )
    if clause.amounts:
        if len(clause.amounts) > 1 or len(mentions) > 1 or clause.ranks or clause.orders or clause.groupings:
            return None
        return [partial(filters.with_amount, scene, clause, clause.amounts[0], next(iter(mentions), None))]
    if "clause_word" in marks:
        return None
    if (
        marks == {"instead"}
        and "use" in scene.question.lower().split()
        and mentions
        and not (clause.ranks or clause.groupings or clause.stats)
        and filters.is_used(scene, mentions)
    ):
        return []
    edits = _changes(scene, clause)
    if "all" in marks and "wide" in scene.question.lower():  # "and citywide?" leaves the place as well as the view
        edits.append(filters.without_places)
    is_again = bool(marks & {"now", "view", "all", "instead"} or clause.unit or "percent" in marks)
    return edits if edits or is_again else None


def _counted_in(scene: Scene) -> MapLayer | None:
    steps = scene.previous.plan.steps if scene.previous and scene.previous.plan else ()
    return scene.layer_of(steps[-1].polygons) if steps and isinstance(steps[-1], n.GroupInside) else None


def _changes(scene: Scene, clause: Clause) -> list[Edit]:
    sets, measures, marks = [*clause.sets], [*clause.measures], clause.marks
    if (
        len(sets) == 1 and sets[0].is_bare and sets[0].layer is _counted_in(scene) and clause.ranks
    ):  # "which district has the most?"
        return [
            lambda plan: [option(reports.per_polygon(plan), "edit.asked")],
            partial(reports.with_ranking, scene, clause),
        ]
    edits: list[Edit] = [partial(subjects.with_things, scene, clause, things) for things in sets]
    edits += [partial(filters.with_condition, scene, clause, condition) for condition in clause.conditions]
    if measures or clause.stats or "count" in marks:
        edits.append(partial(reports.with_figures, scene, clause))
    edits += [partial(reports.with_rate, scene, rate) for rate in clause.rates]
    if clause.groupings:
        edits.append(partial(reports.with_groupings, scene, clause))
    if clause.ranks or clause.orders or clause.keys:
        edits.append(partial(reports.with_ranking, scene, clause))
    if marks & {"percent", "share"}:
        edits.append(reports.as_percentages)
    if marks & {"details", "how_much", "distinct", "common", "there"}:
        edits.append(lambda plan: [])
    return edits
