"""The conditions of an answer's plan, and the plan with one of them changed or removed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from mapchat.conversation.standalone import standalone
from mapchat.conversation.turn import Turn
from mapchat.errors import QueryError
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.parsing import parse
from mapchat.plan.rewriting import rewritten
from mapchat.plan.subject import is_view, uses_an_answer


@dataclass(frozen=True)
class Condition:
    """One test of a filter, or another step that narrows or sizes the result."""

    step: n.Step  # for a filter, with this test alone
    position: int  # among the main pipeline's steps
    part: int = 0  # among the filter's tests


def whole_plan(turn: Turn, turns: Sequence[Turn]) -> n.Plan:
    """The turn's plan, with the earlier answers that it starts from written out as steps where they can be."""
    plan = parse(turn.answer.plan or "")
    if uses_an_answer(plan):
        with suppress(QueryError):
            box = standalone(n.Plan(n.table("view")), turn.view, (), None).main.source.origin
            written_out = standalone(plan, turn.view, turns, None)
            return rewritten(written_out, lambda node: n.Origin("view") if node == box else None)
    return plan


def conditions_of(plan: n.Plan) -> list[Condition]:
    """The plan's conditions in order, but not the view, nor a cut at the edge of a place that one of them names."""
    found: list[Condition] = []
    for position, step in enumerate(plan.main.steps):
        if isinstance(step, n.Filter):
            tests = enumerate(n.conjuncts(step.condition))
            found += [Condition(n.Filter(test), position, part) for part, test in tests if not _is_the_view(test)]
        elif isinstance(step, n.Clip):
            if not is_view(step.region) and all(_place(each.step) != step.region for each in found):
                found.append(Condition(step, position))
        elif isinstance(step, n.Named | n.Erase | n.Buffer | n.Reach) or (isinstance(step, n.Take) and step.count):
            found.append(Condition(step, position))
    return found


def _is_the_view(test: n.Expression) -> bool:
    place = _place(n.Filter(test))
    return place is not None and is_view(place)


def _place(step: n.Step | None) -> n.Pipeline | None:
    """What a filter keeps the features inside of."""
    call = is_call(step.condition, "inside") if isinstance(step, n.Filter) else None
    table = call.arguments[0] if call and call.arguments else None
    return n.table(table.name) if isinstance(table, n.Name) else table if isinstance(table, n.Pipeline) else None


def with_condition(plan: n.Plan, old: Condition, new: n.Step | None) -> n.Plan:
    """With `new` in the place of a condition, or without it.

    What only repeats the condition follows it: the same test in a union or in the whole of a share, and a cut at the
    edge of its place.
    """
    steps: list[n.Step | None] = []
    place = _place(old.step)
    for position, step in enumerate(plan.main.steps):
        if position == old.position:
            steps.append(_with_test(step, old.part, new) if isinstance(step, n.Filter) else new)
        elif isinstance(step, n.Union) and position > old.position:
            steps.append(replace(step, table=_following(step.table, old, new)))
        elif isinstance(step, n.Share) and position > old.position:
            steps.append(replace(step, whole=_following(step.whole, old, new)))
        elif isinstance(step, n.Clip) and step.region == place:
            steps.append(n.Clip(moved) if (moved := _place(new)) else None)
        else:
            steps.append(step)
    return replace(plan, main=replace(plan.main, steps=tuple(filter(None, steps))))


def _following(table: n.Pipeline, old: Condition, new: n.Step | None) -> n.Pipeline:
    twin = next((each for each in conditions_of(n.Plan(table)) if each.step == old.step), None)
    return with_condition(n.Plan(table), twin, new).main if twin else table


def _with_test(step: n.Filter, part: int, new: n.Step | None) -> n.Filter | None:
    tests = n.conjuncts(step.condition)
    tests[part : part + 1] = n.conjuncts(new.condition) if isinstance(new, n.Filter) else []
    return n.Filter(tests[0] if len(tests) == 1 else n.Call("and", tuple(tests))) if tests else None


def as_far_as(plan: n.Plan, count: int) -> n.Plan:
    """The steps that give the rows which its first `count` conditions leave. With 0, the rows that the first meets."""
    conditions, steps = conditions_of(plan), plan.main.steps
    end = conditions[count - 1].position + 1 if count else conditions[0].position
    for position in range(end, len(steps)):  # a union that has the same conditions is counted with them
        if not isinstance(steps[position], n.Filter | n.Named | n.Union):
            break
        end = position + 1 if isinstance(steps[position], n.Union) else end
    plan = replace(plan, main=plan.main.upto(end))
    for later in reversed([each for each in conditions[count:] if each.position < end]):
        plan = with_condition(plan, later, None)
    return plan
