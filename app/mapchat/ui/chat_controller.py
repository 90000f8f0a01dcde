"""Ties the chat dock to the workspace. The dock shows the store, and has no history of its own."""

import json
from functools import partial

from PySide6.QtCore import QObject, QTimer

from mapchat.chat import conversation, overview
from mapchat.chat.conversation import Question
from mapchat.chat.reply import Reply
from mapchat.chat.workspace import Workspace
from mapchat.conversation.answer import Choice
from mapchat.conversation.request import Request
from mapchat.errors import MapChatError
from mapchat.project.features import FeatureSet
from mapchat.ui.chat_dock import ChatDock
from mapchat.ui.map_controller import MapController
from mapchat.ui.workers import Worker

_PRUNE_EVERY_MS = (250, 15_000)  # a tenth of the TTL, within these bounds
_WELCOME = (
    "Ask about what is on the map. "
    "Answers cover the current view and the selection, and you can follow up with “those”."
)
_NO_LAYERS = "Drop a data file on the window, or choose File › Add Layer. Then ask about it here."


class ChatController(QObject):
    def __init__(self, dock: ChatDock, workspace: Workspace, map_controller: MapController) -> None:
        super().__init__(dock)
        self.dock, self._workspace, self._map = dock, workspace, map_controller
        self.worker = Worker(self, "chat")
        self.suggester = Worker(self, "suggest")
        self._asking: Question | None = None
        self._session_id = ""
        self._suggested_for: object = None
        self._pruner = QTimer(self)
        self._pruner.timeout.connect(self._prune)
        dock.box.submitted.connect(self._ask_typed)
        dock.send.clicked.connect(self._ask_or_stop)
        dock.transcript.asked.connect(self.ask)
        dock.new_conversation.clicked.connect(self._new_conversation)
        dock.clear_memory.clicked.connect(self._clear_memory)
        dock.debug_toggle.setChecked(workspace.settings.debug_context)
        dock.debug.setPlaceholderText("The next question's Request will show here.")
        self.worker.progressed.connect(self._show_progress)
        self.apply_settings()

    def apply_settings(self) -> None:
        shortest, longest = _PRUNE_EVERY_MS
        self._pruner.start(int(min(max(self._workspace.settings.session_ttl_hours * 360_000, shortest), longest)))
        self.dock.destination.setText("Built-in answers. Nothing leaves this computer.")

    def refresh(self) -> None:
        """Show what the store holds now."""
        workspace, transcript = self._workspace, self.dock.transcript
        turns = workspace.turns()
        if workspace.session_id != self._session_id:
            self._session_id, self._suggested_for = workspace.session_id, None
            self._stop_asking()
            self.dock.debug.clear()
            self._map.highlight(FeatureSet())
        transcript.show_turns(turns, workspace.project.snapshot)
        self.dock.box.set_earlier([turn.question for turn in turns])
        for notice in workspace.take_notices():
            transcript.add_notice(notice)
        self.refresh_suggestions()

    def refresh_suggestions(self) -> None:
        snapshot = self._workspace.project.snapshot
        subject = [(layer.id, layer.name, layer.data.fingerprint) for layer in snapshot.visible_layers]
        if self.dock.transcript.cards or self._asking or subject == self._suggested_for:
            return
        self._suggested_for = subject
        self.dock.transcript.show_welcome(_WELCOME if snapshot.layers else _NO_LAYERS)
        self.suggester.cancel()
        if subject:
            self.suggester.submit(partial(overview.suggestions, snapshot), self._suggest)

    def _suggest(self, suggestions: list[Choice]) -> None:
        if not self.dock.transcript.cards:
            self.dock.transcript.show_welcome(_WELCOME, suggestions)

    def ask(self, text: str) -> None:
        if self._asking:
            return
        try:
            question = self._workspace.question(text)
        except MapChatError as error:
            self.dock.transcript.clear_passing()
            self.dock.transcript.add_notice(str(error), failure=True)
            return
        self.refresh()
        self._asking = question
        if self.dock.box.toPlainText().strip() == question.text:
            self.dock.box.clear()
        self.dock.transcript.show_pending(question.text)
        self.dock.send.setText("Stop")
        self.worker.submit(partial(conversation.ask, question, self._workspace.store), self._answered, self._failed)

    def _ask_typed(self) -> None:
        if text := self.dock.box.toPlainText().strip():
            self.ask(text)

    def _ask_or_stop(self) -> None:
        if self._asking:
            self._give_back("Stopped.", failure=False)
        else:
            self._ask_typed()

    def _stop_asking(self) -> None:
        self._asking = None
        self.worker.cancel()
        self.dock.transcript.clear_passing()
        self.dock.send.setText("Ask")

    def _show_progress(self, done: float) -> None:
        if (pending := self.dock.transcript.pending) and done:
            pending.setText(f"Working… {done:.0%}")

    def _answered(self, reply: Reply) -> None:
        asked = self._asking
        self._stop_asking()
        self.refresh()
        if reply.turn is None or asked is None:
            return
        if reply.request:
            self.dock.debug.setPlainText(_debug_text(reply.request))
        same = [
            layer.id
            for layer in asked.snapshot.layers
            if (now := self._map.project.snapshot.find(layer.id)) and now.data is layer.data
        ]
        features = reply.result.features.only(*same) if reply.result else FeatureSet()
        if reply.result:
            self._map.highlight(
                FeatureSet() if any(action.type == "select" for action in reply.answer.actions) else features
            )
        self._carry_out(reply, features)

    def _carry_out(self, reply: Reply, features: FeatureSet) -> None:
        project = self._workspace.project
        for action in reply.answer.actions:
            if action.bounds:
                self._map.canvas.show_view(action.bounds)
            elif action.type in ("select", "clear_selection"):
                project.select(features)
            elif layer := project.snapshot.find(action.layer or ""):
                project.change_layer(layer.id, visible=action.type == "show")

    def _failed(self, error: MapChatError) -> None:
        self._give_back(str(error), failure=True)

    def _give_back(self, reason: str, *, failure: bool) -> None:
        """The question returns to the box, and no turn is stored."""
        question = self._asking.text if self._asking else ""
        self._stop_asking()
        self.refresh()
        if not self.dock.box.toPlainText():
            self.dock.box.set_text(question)
        self.dock.transcript.add_notice(reason, failure=failure)

    def _new_conversation(self) -> None:
        self._workspace.new_conversation()

    def _clear_memory(self) -> None:
        self._workspace.clear_memory()

    def _prune(self) -> None:
        if not self._asking:
            self._workspace.prune()

    def close(self) -> None:
        self._pruner.stop()


def _debug_text(request: Request) -> str:
    context = request.map_context
    lines = [f"Bounds: {','.join(f'{edge:.5f}' for edge in context.bounds)}"]
    lines += [
        f"{layer.name}: {layer.in_extent_count:,} of {layer.total_count:,} in view{' (hidden)' * (not layer.visible)}"
        for layer in context.layers
    ]
    return "\n".join([*lines, "", json.dumps(request.model_dump(mode="json"), ensure_ascii=False, indent=1)])
