"""What opens the plan editor: an answer's plan, a result layer's, a calculated field and a join."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from mapchat.conversation.revision import Revision
from mapchat.conversation.turn import Turn
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.ui import prompts
from mapchat.ui.chat.plan_dialog import PlanDialog
from mapchat.ui.chat.plan_forms import CalculateFieldDialog, JoinDialog
from mapchat.workspace.answer_commands import AddAnswerLayers
from mapchat.workspace.plan_drafts import present_plan
from mapchat.workspace.results import ReplaceResult, with_plan
from mapchat.workspace.workspace import Workspace


class PlanActions:
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        self._window, self._workspace = window, workspace

    def calculate_field(self, layer_id: str) -> None:
        """Adds a layer that has the field."""
        if layer := self._with_data(layer_id):
            self._add(CalculateFieldDialog(self._window, layer, self._snapshot, self._workspace.chat.turns))

    def join(self, layer_id: str) -> None:
        """Adds a layer that has another table's columns, or a figure of its matching rows."""
        if not (layer := self._with_data(layer_id)):
            return
        if sum(not each.problem for each in self._snapshot.layers) < 2:
            prompts.tell(
                self._window, f"There is nothing to join to {layer.name}. Add the other table as a layer first."
            )
        else:
            self._add(JoinDialog(self._window, layer, self._snapshot, self._workspace.chat.turns))

    def edit_layer_plan(self, layer_id: str) -> None:
        snapshot = self._snapshot
        layer = snapshot.layer(layer_id)
        if not layer.is_live:
            prompts.tell(self._window, f"{layer.name} has no plan to edit. Its rows are a file's, or are frozen.")
            return
        make = partial(_with_plan, layer, snapshot)
        dialog = PlanDialog(self._window, f"Plan of {layer.name}", "Apply", snapshot, (), make)
        dialog.set_plan(present_plan(layer, snapshot))
        if dialog.run() and dialog.outcome:
            self._workspace.do(ReplaceResult(dialog.outcome))

    def edit_answer_plan(self, turn: Turn, text: str) -> None:
        """Asks again, in the view that the turn was asked in. Raises InputError while another question is answered."""
        turns, snapshot = self._workspace.chat.turns, replace(self._workspace.snapshot, view=turn.view)
        make = partial(_revision, turn, turns, snapshot)
        dialog = PlanDialog(self._window, "Edit Plan", "Ask", snapshot, turns, make)
        dialog.set_plan(text)
        if dialog.run() and dialog.outcome:
            self._workspace.chat.revise(dialog.outcome)

    @property
    def _snapshot(self) -> Snapshot:
        return self._workspace.snapshot.all_shown()

    def _with_data(self, layer_id: str) -> MapLayer | None:
        layer = self._snapshot.layer(layer_id)
        if layer.problem:
            prompts.tell(self._window, f"The layer {layer.name} has no data. {layer.problem}")
        return None if layer.problem else layer

    def _add(self, dialog: PlanDialog[MapLayer]) -> None:
        if dialog.run() and dialog.outcome:
            self._workspace.do(AddAnswerLayers([dialog.outcome]))


def _with_plan(layer: MapLayer, snapshot: Snapshot, text: str) -> MapLayer:
    return with_plan(layer, text, snapshot)


def _revision(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot, text: str) -> Revision:
    from mapchat.assistant.revising import catalogue_of, with_changed_plan

    return with_changed_plan(turn, text, catalogue_of(turn, turns, snapshot))
