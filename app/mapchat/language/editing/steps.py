"""Finds the parts of an earlier plan, and puts steps into it."""

from collections.abc import Sequence
from dataclasses import replace

from mapchat.language.binding.measures import ground
from mapchat.language.planning.figures import cut_to_ground
from mapchat.language.scene import Earlier, Scene
from mapchat.language.trees import VIEW, rewritten
from mapchat.plan import nodes as n
from mapchat.plan.subject import before_summary, is_view

_PICKS = (n.Filter, n.Named, n.Rows, n.Union)


def unfolded(scene: Scene, earlier: Earlier) -> n.Pipeline:
    """Its plan, with the view that it had, and with "those" written out as the steps that found them."""
    plan = earlier.plan
    assert plan
    box = n.Origin("box", tuple(earlier.view)) if earlier.view != scene.snapshot.view else VIEW

    def unfold(node: n.Node) -> n.Node | None:
        if node == VIEW:
            return box
        if isinstance(node, n.Pipeline) and (
            node is plan or any(getattr(step, "whole", None) is node for step in plan.steps)
        ):
            older = _origin_of(scene, node)
            return older and older.then(*(rewritten(step, unfold) for step in node.steps))
        return None

    return rewritten(plan, unfold)


def _origin_of(scene: Scene, table: n.Pipeline) -> n.Pipeline | None:
    scopes, first = table.source.scopes, next(iter(table.steps), None)
    if (
        len(scopes) != 1 or scopes[0].name != "answer" or isinstance(first, n.Take)
    ):  # "the second one" is by the order shown
        return None
    older = next((each for each in scene.earlier if each.turn and each.turn.number == scopes[0].numbers[0]), None)
    if (
        older is None
        or older.plan is None
        or older.things.others
        or any(scope.name == "selection" for scope in older.plan.source.scopes)
    ):
        return None
    rows = before_summary(without_cuts(scene, unfolded(scene, older)))
    steps = [
        step
        for step in rows.steps
        if not isinstance(step, n.Select | n.Show) and not (isinstance(step, n.Take) and not step.count)
    ]
    if steps and isinstance(steps[-1], n.Sort):
        steps.pop()
    return n.Pipeline(rows.source, tuple(steps)) if scene.layer_of(rows) is scene.layer_of(table) else None


def in_current_view(plan: n.Pipeline) -> n.Pipeline:
    return rewritten(plan, lambda node: VIEW if isinstance(node, n.Origin) and node.name == "box" else None)


def without_cuts(scene: Scene, plan: n.Pipeline) -> n.Pipeline:
    """Without the steps that only cut shapes to the view and the conditions. `with_cuts` puts them back."""
    implied = [ground(scene, step.condition) for step in plan.steps if isinstance(step, n.Filter)]
    return n.Pipeline(
        plan.source,
        tuple(
            step for step in plan.steps if not (isinstance(step, n.Clip) and (is_view(step.region) or step in implied))
        ),
    )


def with_cuts(scene: Scene, plan: n.Pipeline, like: n.Pipeline) -> n.Pipeline:
    if like == without_cuts(scene, like):
        return plan
    rows = before_summary(plan)
    apportions = any(isinstance(node, n.Call) and node.function == "apportioned" for node in n.walk(plan))
    is_total = any(
        isinstance(node, n.Call) and node.function == "sum"
        for step in plan.steps[len(rows.steps) :]
        for node in n.walk(step)
    ) or any(isinstance(step, n.Share) for step in plan.steps)
    return (
        cut_to_ground(scene, rows, with_view=not apportions).then(*plan.steps[len(rows.steps) :]) if is_total else plan
    )


def picks_end(plan: n.Pipeline) -> int:
    """Where a further condition goes: after the others, and before any ranking or report."""
    return max((at + 1 for at, step in enumerate(before_summary(plan).steps) if isinstance(step, _PICKS)), default=0)


def rows_end(plan: n.Pipeline) -> int:
    """Where the report starts."""
    rows = before_summary(plan).steps
    return next((at for at, step in enumerate(rows) if isinstance(step, n.Select | n.Show)), len(rows))


def inserted(plan: n.Pipeline, at: int, steps: Sequence[n.Step]) -> n.Pipeline:
    new = [step for step in steps if step not in plan.steps[:at]]
    return n.Pipeline(plan.source, (*plan.steps[:at], *new, *plan.steps[at:]))


def swapped(plan: n.Pipeline, old: n.Step, new: Sequence[n.Step]) -> n.Pipeline:
    """With the step replaced wherever it is: a share has its conditions twice."""

    def change(node: n.Node) -> n.Node | None:
        if not isinstance(node, n.Pipeline) or old not in node.steps:
            return None
        steps = (each for step in node.steps for each in (new if step == old else [rewritten(step, change)]))
        return replace(node, steps=tuple(dict.fromkeys(steps)))

    return rewritten(plan, change)


def all_tables(plan: n.Pipeline) -> list[n.Pipeline]:
    """The plan and each table in it, once."""
    return list(dict.fromkeys(node for node in n.walk(plan) if isinstance(node, n.Pipeline)))


def is_side_by_side(plan: n.Pipeline) -> bool:
    return plan.source.origin.name == "view" and any(isinstance(step, n.Select) for step in plan.steps)
