"""Fills in each card's conditions, and asks again when one is edited."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from shiboken6 import isValid

from mapchat.conversation.conditions import Condition
from mapchat.conversation.plan_help import split_fault
from mapchat.conversation.revision import Revision
from mapchat.conversation.turn import Turn
from mapchat.errors import MapChatError
from mapchat.plan import nodes as n
from mapchat.project.snapshot import Snapshot
from mapchat.ui.chat.cards import TurnCard
from mapchat.ui.workers import Worker
from mapchat.workspace.events import ConversationReset
from mapchat.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mapchat.workspace.readings import Reading


class CardReadings(QObject):
    refused = Signal(str)

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._counter, self._editor = Worker(self, "conditions"), Worker(self, "revise")
        workspace.events.watch(self._cancel, ConversationReset)

    def attach(self, card: TurnCard) -> None:
        """A new answer's conditions are counted at once, and an earlier one's when its card comes into sight."""
        if card.has_editable_plan:
            card.condition_edited.connect(self._revise)
            if self._workspace.chat.is_asking:
                self._read(card, is_new=True)
            else:
                card.first_seen.connect(self._read)

    def _cancel(self) -> None:
        self._counter.cancel()
        self._editor.cancel()

    def _read(self, card: TurnCard, *, is_new: bool = False) -> None:
        def show(reading: "Reading") -> None:
            if isValid(card):
                card.show_reading(reading)

        work = partial(_reading, card.turn, self._workspace.chat.turns, self._workspace.snapshot, is_new)
        self._counter.submit(work, show, lambda _: None)  # its layers have gone, and the card keeps its words

    def _revise(self, card: TurnCard, old: Condition, new: n.Step | None) -> None:
        conditions = card.conditions
        assert conditions

        def refuse(error: MapChatError) -> None:
            if isValid(conditions) and conditions.editor:
                conditions.editor.show_problem(split_fault(str(error))[1])
            else:
                self.refused.emit(split_fault(str(error))[1])

        def ask(revision: Revision) -> None:
            try:
                self._workspace.chat.revise(revision)
            except MapChatError as error:
                refuse(error)
            else:
                if isValid(conditions):
                    conditions.close_editor()

        turns, snapshot = self._workspace.chat.turns, self._workspace.snapshot
        self._editor.cancel()
        self._editor.submit(
            partial(_revision, card.turn, conditions.reading.plan, old, new, turns, snapshot), ask, refuse
        )


# The engine is imported on a worker when it is first needed, so that the window does not wait for it.
def _reading(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot, is_new: bool) -> "Reading":
    from mapchat.workspace.readings import reading_of

    return reading_of(turn, turns, snapshot, is_new=is_new)


def _revision(
    turn: Turn, plan: n.Plan, old: Condition, new: n.Step | None, turns: Sequence[Turn], snapshot: Snapshot
) -> Revision:
    from mapchat.assistant.revising import catalogue_of, with_changed_condition

    return with_changed_condition(turn, plan, old, new, catalogue_of(turn, turns, snapshot))
