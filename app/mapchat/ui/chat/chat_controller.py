"""Ties the chat dock to the workspace. The dock shows the store, and has no history of its own."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from mapchat.assistant.question import Question
from mapchat.conversation.answer import Choice
from mapchat.errors import MapChatError
from mapchat.memory.sessions import SessionStore
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot
from mapchat.providers.endpoint import destination
from mapchat.ui.chat.chat_dock import ChatDock
from mapchat.ui.chat.markdown import markdown_html
from mapchat.ui.chat.model_actions import ModelActions
from mapchat.ui.map.map_controller import MapController
from mapchat.ui.workers import Worker
from mapchat.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply

_PRUNE_EVERY_MS = (250, 15_000)  # a tenth of the TTL, within these bounds
_STREAM_EVERY_MS = 50
_WELCOME = (
    "Ask about what is on the map. "
    "Answers cover the current view and the selection, and you can follow up with “those”."
)
_NO_LAYERS = "Drop a data file on the window, or choose File › Add Layer. Then ask about it here."


class ChatController(QObject):
    def __init__(
        self, dock: ChatDock, workspace: Workspace, map_controller: MapController, models: ModelActions
    ) -> None:
        super().__init__(dock)
        self.dock, self._workspace, self._map = dock, workspace, map_controller
        self._models = models
        self._streamed: list[str] = []  # the latest text from the worker, which a timer shows
        self._stream_timer = QTimer(self, interval=_STREAM_EVERY_MS)
        self._stream_timer.timeout.connect(self._show_streamed)
        models.settings_changed.connect(self.apply_settings)
        models.settings_changed.connect(self.refresh)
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
        map_controller.canvas.frame_shown.connect(self.refresh_suggestions)
        self.worker.progressed.connect(self._show_progress)
        self.apply_settings()

    def apply_settings(self) -> None:
        shortest, longest = _PRUNE_EVERY_MS
        self._pruner.start(int(min(max(self._workspace.settings.session_ttl_hours * 360_000, shortest), longest)))
        self.dock.destination.setText(destination(self._workspace.settings))

    def refresh(self) -> None:
        """Show what the store holds now."""
        workspace, transcript = self._workspace, self.dock.transcript
        turns = workspace.turns()
        if workspace.session_id != self._session_id:
            self._session_id, self._suggested_for = workspace.session_id, None
            self._stop_asking()
            self.dock.show_debug(str)
            self._map.highlight(FeatureSet())
        transcript.show_turns(turns, workspace.project.snapshot)
        self.dock.box.set_earlier([turn.question for turn in turns])
        for notice in workspace.take_notices():
            transcript.add_notice(notice)
        self.refresh_suggestions()

    def refresh_suggestions(self) -> None:
        snapshot = self._workspace.project.snapshot
        subject = [(layer.id, layer.name, layer.data.fingerprint) for layer in snapshot.visible_layers]
        drawn = self._map.canvas.frame is not None or not subject  # the first frame goes first
        if self.dock.transcript.cards or self._asking or subject == self._suggested_for or not drawn:
            return
        self._suggested_for = subject
        self.dock.transcript.show_welcome(_WELCOME if snapshot.layers else _NO_LAYERS)
        self.suggester.cancel()
        if subject:
            self.suggester.submit(partial(_suggestions, snapshot), self._suggest)

    def _suggest(self, suggestions: list[Choice]) -> None:
        if not self.dock.transcript.cards:
            self.dock.transcript.show_welcome(_WELCOME, suggestions)

    def ask(self, text: str) -> None:
        if self._asking or not self._models.review_instructions():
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
        self._streamed = []
        self._stream_timer.start()
        work = partial(_answer, question, self._workspace.store, self._streamed.append)
        self.worker.submit(work, self._answered, self._failed)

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
        self._stream_timer.stop()
        self.worker.cancel()
        self.dock.transcript.clear_passing()
        self.dock.send.setText("Ask")

    def _show_streamed(self) -> None:
        if self._streamed and (pending := self.dock.transcript.pending):
            del self._streamed[:-1]
            pending.setText(markdown_html(self._streamed.pop(0)))

    def _show_progress(self, done: float) -> None:
        if (pending := self.dock.transcript.pending) and done:
            pending.setText(f"Working… {done:.0%}")

    def _answered(self, reply: "Reply") -> None:
        asked = self._asking
        self._stop_asking()
        self.refresh()
        if reply.turn is None or asked is None:
            return
        self.dock.show_debug(reply.debug_text)
        self._offer_next_step(reply, asked.text)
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

    def _offer_next_step(self, reply: "Reply", question: str) -> None:
        transcript = self.dock.transcript
        if reply.provider != "builtin":
            transcript.add_offer("Retry", partial(self.ask, question))
        elif reply.answer.status in ("not_understood", "missing_data"):
            if last := self._models.last_model():
                transcript.add_offer(f"Switch to {last[1]} and ask", partial(self._ask_model, last[0], question))
            else:
                transcript.add_offer("Set up a language model…", self._models.edit_settings)

    def _ask_model(self, provider: str, question: str) -> None:
        if self._models.switch_to(provider):
            self.ask(question)

    def _carry_out(self, reply: "Reply", features: FeatureSet) -> None:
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
        self.dock.transcript.add_offer("Retry", partial(self.ask, question))
        if failure and self._workspace.settings.provider != "builtin":
            self.dock.transcript.add_offer("Settings…", self._models.edit_settings)

    def _new_conversation(self) -> None:
        self._workspace.new_conversation()

    def _clear_memory(self) -> None:
        self._workspace.clear_memory()

    def _prune(self) -> None:
        if not self._asking:
            self._workspace.prune()

    def close(self) -> None:
        self._pruner.stop()


# The planner is imported on a worker when it is first needed, so that the window does not wait for it.
def _answer(question: Question, store: SessionStore, on_text: Callable[[str], None]) -> "Reply":
    from mapchat.assistant.conversation import ask

    return ask(question, store, on_text)


def _suggestions(snapshot: Snapshot) -> list[Choice]:
    from mapchat.assistant.overview import suggestions

    return suggestions(snapshot)
