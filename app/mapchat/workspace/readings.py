"""What a card shows of its answer's plan, and edits of that plan. All of it is for a worker."""

from collections.abc import Sequence
from dataclasses import dataclass

from mapchat.assistant.revising import ListedCondition, catalogue_of, listed_conditions
from mapchat.assistant.unmatched import UnmatchedRows, unmatched_rows
from mapchat.conversation.conditions import whole_plan
from mapchat.conversation.turn import Turn
from mapchat.plan import nodes as n
from mapchat.plan.checking import check
from mapchat.plan.limits import LARGE_TABLE
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot


@dataclass(frozen=True)
class Reading:
    plan: n.Plan
    start: str  # the rows that the first condition meets
    conditions: list[ListedCondition]
    unmatched: list[UnmatchedRows]


def reading_of(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot, *, is_new: bool) -> Reading:
    """Nothing is counted if the figures could differ from those behind the answer. Raises QueryError."""
    plan = whole_plan(turn, turns)
    catalogue = catalogue_of(turn, turns, snapshot.all_shown())
    places = (node.name for node in n.walk(plan) if isinstance(node, n.Origin | n.Name))
    is_same = (is_new or not {"selection", "pin"}.intersection(places)) and all(
        (layer := snapshot.find(layer_id))
        and layer.data.fingerprint == fingerprint
        and _can_count(layer, plan, is_new=is_new)
        for layer_id, fingerprint in turn.fingerprints.items()
    )
    start, conditions = listed_conditions(plan, catalogue, counted=is_same)
    return Reading(plan, start, conditions, unmatched_rows(check(plan, catalogue), catalogue) if is_same else [])


def _can_count(layer: MapLayer, plan: n.Plan, *, is_new: bool) -> bool:
    """A table on a server may have changed since an earlier answer, and a large one is not read through for a card."""
    return not layer.data.on_server or (is_new and (len(layer.data) <= LARGE_TABLE or bool(plan.main.source.scopes)))
