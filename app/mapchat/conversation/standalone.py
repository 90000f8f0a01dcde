"""Rewrites a plan so that it needs no conversation, selection or pin, and can run again another day."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from mapchat.conversation.turn import Turn
from mapchat.errors import QueryError
from mapchat.geo.view import View
from mapchat.plan import nodes as n
from mapchat.plan.parsing import parse
from mapchat.plan.printing import plan_text
from mapchat.plan.rewriting import rewritten, with_parts
from mapchat.plan.subject import before_summary
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot

_DECIMALS = 6
_MOST_ROWS = 5000


def standalone_plan(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot | None = None) -> str:
    """The turn's plan with its view as a box, and each earlier answer as the steps that gave it.

    With the `snapshot`, the pin becomes a point, and the selection and forgotten answers become rows.
    Raises QueryError if the plan needs something that is no longer known.
    """
    if not turn.answer.plan:
        raise QueryError("That answer has no plan to keep.")
    return plan_text(standalone(parse(turn.answer.plan), turn.view, turns, snapshot, turn))


def standalone(
    plan: n.Plan, view: View, turns: Sequence[Turn], snapshot: Snapshot | None, turn: Turn | None = None
) -> n.Plan:
    """`turn` is the plan's own, if it has run: its features then stand for a selection that has changed since."""
    box = tuple(round(edge, _DECIMALS) for edge in view)
    lets = {let.name for let in plan.lets}

    def fixed(node: n.Node) -> n.Node | None:
        match node:
            case n.Origin("view"):
                return n.Origin("box", box)
            case n.Origin("pin"):
                return n.Origin("point", _pin(snapshot))
            case n.Name("view" | "pin" | "selection" as name) if name not in lets:
                return rewritten(n.table(name), fixed)
            case n.Call("answer", (n.Literal(int() | float() as number),)):
                return rewritten(n.table("answer", number), fixed)
            case n.Pipeline(source, steps) if any(each.name in ("answer", "selection") for each in _places(source)):
                start = _start(source, turns, snapshot, turn if node is plan.main else None)
                views = [rewritten(each, fixed) for each in source.scopes if each.name in ("view", "box")]
                within = (n.Filter(n.Call("inside", (n.table(each.name, *each.numbers),))) for each in views)
                return _without_repeats(start, steps).then(*within, *(rewritten(step, fixed) for step in steps))
        return None

    return with_parts(plan, fixed)


def _without_repeats(start: n.Pipeline, later: Sequence[n.Step]) -> n.Pipeline:
    """Without its last steps, where all that they add is a column which the `later` ones make again."""
    aliases, steps = {step.alias for step in later if isinstance(step, n.Nearest | n.Locate)} - {None}, start.steps
    while steps and _only_adds(steps[-1]) in aliases:
        steps = steps[:-1]
    return replace(start, steps=steps)


def _only_adds(step: n.Step) -> str | None:
    """The name of its column, if it keeps each row once."""
    match step:
        case n.Locate(alias=alias) | n.Nearest(count=1, limit=None, alias=alias):
            return alias
    return None


def _places(source: n.Source) -> tuple[n.Origin, ...]:
    return (source.origin, *source.scopes)


def _pin(snapshot: Snapshot | None) -> tuple[float, ...]:
    if snapshot is None or snapshot.pin is None:
        raise QueryError("That answer was measured from the pin, which is no longer on the map. Ask it again.")
    return tuple(round(each, _DECIMALS) for each in snapshot.pin)


def _start(source: n.Source, turns: Sequence[Turn], snapshot: Snapshot | None, own: Turn | None) -> n.Pipeline:
    place = next(each for each in _places(source) if each.name in ("answer", "selection"))
    earlier = next((turn for turn in turns if place.name == "answer" and turn.number == place.numbers[0]), None)
    if earlier and (steps := _steps_of(earlier, turns, snapshot)):
        return steps
    if snapshot is None:
        raise QueryError("That answer was about features that were picked by hand.")
    known = earlier or (own if own and own.result else None)
    features = known.features(snapshot) if known else snapshot.selection if place.name == "selection" else FeatureSet()
    layer = snapshot.find(source.origin.name) if place is not source.origin else None
    return _rows(features.only(layer.id) if layer else features, snapshot)


def _steps_of(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot | None) -> n.Pipeline | None:
    """The steps that picked the turn's features; None if they also changed them."""
    if not turn.answer.plan or len(turn.result or ()) > 1 or (plan := parse(turn.answer.plan)).lets:
        return None
    rows = before_summary(standalone(plan, turn.view, turns, snapshot, turn).main)
    cuts = (n.Clip, n.Erase, n.Buffer, n.Reach, n.Centre, n.Intersect)
    if any(isinstance(step, cuts) or (isinstance(step, n.Join) and step.each) for step in rows.steps):
        return None
    is_narrowed = any(
        isinstance(step, n.Take | n.Filter) for step in plan.main.steps[len(before_summary(plan.main).steps) :]
    )
    picks = [at for at, step in enumerate(rows.steps, 1) if not isinstance(step, n.Select | n.Show | n.Derive)]
    steps = [
        n.Derive(step.items) if isinstance(step, n.Select) else step for step in rows.steps[: max(picks, default=0)]
    ]
    return None if is_narrowed else replace(rows, steps=tuple(step for step in steps if not isinstance(step, n.Show)))


def _rows(features: FeatureSet, snapshot: Snapshot) -> n.Pipeline:
    if not 0 < len(features) <= _MOST_ROWS:
        raise QueryError(
            f"That answer starts from features that are no longer known, or from more than {_MOST_ROWS:,} that were "
            "picked by hand. Ask it again in one question."
        )
    tables = [
        n.table(snapshot.layer(layer).name).then(n.Rows(tuple(rows.tolist()))) for layer, rows in features.items()
    ]
    return reduce(lambda first, other: first.then(n.Union(other)), tables)
