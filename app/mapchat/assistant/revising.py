"""An answer's conditions in words, with what each leaves, and the edits that ask it again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from mapchat.conversation.condition_form import Blank, ConditionForm
from mapchat.conversation.conditions import Condition, as_far_as, conditions_of, with_condition
from mapchat.conversation.revision import Revision
from mapchat.conversation.turn import Turn, earlier_result
from mapchat.engine.context import Context
from mapchat.engine.steps import run
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.checking import check
from mapchat.plan.parsing import parse
from mapchat.plan.printing import plan_text, step_text
from mapchat.plan.reading import Reader
from mapchat.project.snapshot import Snapshot

_MOST_OPTIONS = 2000


@dataclass(frozen=True)
class ListedCondition:
    condition: Condition
    words: str
    leaves: int | None  # rows, with the conditions before it
    options: list[list[str]]  # for each blank of its form, the values that the data has


def catalogue_of(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot) -> Catalogue:
    """The map with the view that the turn was asked in."""
    snapshot = replace(snapshot, view=turn.view)
    return Catalogue(snapshot, partial(earlier_result, turns, snapshot))


def listed_conditions(plan: n.Plan, catalogue: Catalogue, *, counted: bool) -> tuple[str, list[ListedCondition]]:
    """The rows that the first condition meets, in words, and each condition. Raises QueryError."""
    conditions = conditions_of(plan)
    if not conditions:
        return "", []

    def left_by(count: int) -> int | None:
        return run(check(as_far_as(plan, count), catalogue), Context(catalogue, run)).total if counted else None

    start = check(as_far_as(plan, 0), catalogue)
    picks = replace(start, steps=tuple(step for step in start.steps if isinstance(step, n.Union | n.Rows)))
    size = left_by(0)
    is_grouped = any(isinstance(step, n.Summary) for step in start.steps)
    listed = []
    for number, condition in enumerate(conditions, 1):
        checked = _checked(plan, condition, condition.step, catalogue)
        options = [_options(blank, checked) for blank in ConditionForm(condition.step).blanks]
        listed.append(ListedCondition(condition, _words(checked), left_by(number), options))
    return ("groups" if size is None else f"{size:,} groups") if is_grouped else Reader().rows(picks, size), listed


def _checked(plan: n.Plan, at: Condition, step: n.Step, catalogue: Catalogue) -> n.Pipeline:
    """The plan up to a condition, ending with `step` in its place."""
    return check(replace(plan, main=plan.main.upto(at.position).then(step)), catalogue)


def _words(table: n.Pipeline) -> str:
    """The table's last step in words."""
    reader = Reader()
    match step := table.steps[-1]:
        case n.Filter(condition):
            return reader.condition(condition)
        case n.Named(name):
            return f"called {name}"
        case n.Clip(region):
            return f"the part in {reader.target(region)}"
        case n.Erase(region):
            return f"the part outside {reader.target(region)}"
    return reader.clause(table.steps, len(table.steps) - 1) or step_text(step)


def _options(blank: Blank, table: n.Pipeline) -> list[str]:
    step = table.steps[-1]
    if isinstance(blank.node, n.Named):
        named = (node for node in n.walk(step) if node == blank.node and isinstance(node, n.Named))
        columns = [layer.data.label_column for node in named for layer in node.schema.layers]
    else:
        names = (node for node in n.walk(step) if isinstance(node, n.Name) and node.type.base == "text")
        wanted = blank.field.casefold()
        columns = [column for node in names if node.name.casefold() == wanted for column in node.field.stored]
    few = (column for column in columns if column and len(column.texts) <= _MOST_OPTIONS)
    texts = {text.strip() for column in few for text in column.texts.filter(column.usable_texts).to_pylist()}
    return sorted(texts, key=str.casefold)


def with_changed_condition(
    turn: Turn, plan: n.Plan, old: Condition, new: n.Step | None, catalogue: Catalogue
) -> Revision:
    """The revision that puts `new` for `old`, or removes `old`. Raises QueryError if the plan could not run."""
    changed = with_condition(plan, old, new)
    check(changed, catalogue)
    before = _words(_checked(plan, old, old.step, catalogue))
    question = f"Remove: {before}" if new is None else f"Change to: {_words(_checked(plan, old, new, catalogue))}"
    return Revision(turn, plan_text(changed), question)


def with_changed_plan(turn: Turn, text: str, catalogue: Catalogue) -> Revision:
    """Raises QueryError if the plan could not run."""
    return Revision(turn, text, Reader(catalogue.today).reading(check(parse(text), catalogue)))
