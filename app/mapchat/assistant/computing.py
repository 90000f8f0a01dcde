"""Runs a plan on the map as it was when the question was asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from mapchat.conversation.turn import Turn, earlier_result
from mapchat.engine.result import Result
from mapchat.engine.running import run_plan
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.lineage import fields_by_layer, lineage
from mapchat.project.map_layer import merged_uses
from mapchat.project.snapshot import Snapshot


@dataclass(frozen=True)
class Computed:
    plan: n.Plan  # as it was written
    result: Result

    @property
    def cited(self) -> set[int]:
        """The numbers of the earlier answers that it reads."""
        return {
            int(node.numbers[0]) for node in n.walk(self.plan) if isinstance(node, n.Origin) and node.name == "answer"
        }

    def uses(self, *, labels: bool = True) -> dict[str, list[str]]:
        """The fields that it read, by layer id. With `labels`, also those by which its answer names features."""
        plan = self.result.plan
        layers = {layer for node in n.walk(plan) if isinstance(node, n.Source) for layer in node.schema.layers}
        names = {(layer.id, column.name) for layer in layers if labels and (column := layer.data.label_column)}
        uses = fields_by_layer(lineage(plan) | names)
        if any(isinstance(node, n.Origin) and node.name == "selection" for node in n.walk(self.plan)):
            return merged_uses(uses, self.result.context.catalogue.snapshot.selection_uses)
        return uses


def compute(plan: n.Plan, snapshot: Snapshot, turns: Sequence[Turn]) -> Computed:
    """Raises QueryError, or its MissingDataError, rather than answer something else."""
    return Computed(plan, run_plan(plan, Catalogue(snapshot, partial(earlier_result, turns, snapshot))))
