"""Ties the chat dock to the workspace. The dock shows the store, and has no history of its own."""

from functools import partial

from PySide6.QtCore import QObject, QTimer

from mapchat.conversation.answer import Choice
from mapchat.errors import MapChatError
from mapchat.project.snapshot import Snapshot
from mapchat.providers.destination import confirmed_destination, destination
from mapchat.ui.chat.chat_dock import ChatDock
from mapchat.ui.chat.clearing import clear_memory
from mapchat.ui.chat.markdown import markdown_html
from mapchat.ui.chat.model_actions import ModelActions
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.workers import Worker
from mapchat.workspace.answering import warm_up
from mapchat.workspace.events import (
    Answered,
    AnswerPreviewed,
    AnswerProgressed,
    ConversationChanged,
    ConversationReset,
    DestinationChanged,
    LayersChanged,
    Notice,
    QuestionAsked,
    QuestionFailed,
    RetryAwaited,
    SettingsChanged,
)
from mapchat.workspace.workspace import Workspace

_PRUNE_EVERY_MS = (250, 15_000)  # a tenth of the TTL, within these bounds
_STREAM_EVERY_MS = 50
_WELCOME = (
    "Ask about what is on the map. "
    "Answers cover the current view and the selection, and you can follow up with “those”."
)
_NO_LAYERS = "Drop a data file on the window, or choose File › Add Layer. Then ask about it here."


class ChatController(QObject):
    def __init__(self, dock: ChatDock, workspace: Workspace, canvas: MapCanvas, models: ModelActions) -> None:
        super().__init__(dock)
        self.dock, self._workspace, self._chat = dock, workspace, workspace.chat
        self._canvas, self._models = canvas, models
        self._streamed: list[str] = []  # the latest text from the answering thread, which a timer shows
        self._stream_timer = QTimer(self, interval=_STREAM_EVERY_MS)
        self._stream_timer.timeout.connect(self._show_streamed)
        self._suggester = Worker(self, "suggest")
        self._warmer = Worker(self, "warm-up")
        self._locator = Worker(self, "locate")
        self._is_warm = False
        self._suggested_for: object = None
        self._awaiting_frame = False
        self._pruner = QTimer(self)
        self._pruner.timeout.connect(self._prune)
        dock.box.submitted.connect(self._ask_typed)
        dock.send.clicked.connect(self._ask_or_stop)
        dock.transcript.asked.connect(self.ask)
        dock.new_conversation.clicked.connect(self._new_conversation)
        dock.clear_memory.clicked.connect(self._clear_memory)
        dock.debug_toggle.setChecked(workspace.settings.debug_context)
        dock.debug.setPlaceholderText("The next question's Request will show here.")
        canvas.frame_shown.connect(self._on_frame)
        events = workspace.events
        events.watch(self._apply_settings, SettingsChanged)
        events.watch(self._show_destination, DestinationChanged)
        events.watch(self.refresh, ConversationChanged)
        events.watch(self._start_afresh, ConversationReset)
        events.watch(self.refresh_suggestions, LayersChanged)
        events.subscribe(Notice, lambda notice: dock.transcript.add_notice(notice.text))
        events.subscribe(QuestionAsked, self._show_asked)
        events.subscribe(AnswerProgressed, self._show_progress)
        events.subscribe(AnswerPreviewed, self._show_preview)
        events.subscribe(RetryAwaited, self._show_wait)
        events.subscribe(Answered, self._show_answered)
        events.subscribe(QuestionFailed, self._give_back)
        self._apply_settings()

    def _apply_settings(self) -> None:
        shortest, longest = _PRUNE_EVERY_MS
        self._pruner.start(int(min(max(self._workspace.settings.session_ttl_hours * 360_000, shortest), longest)))
        settings = self._workspace.settings
        self._chat.set_destination(settings, destination(settings))
        if self._chat.destination.is_open:
            self._locator.submit(
                partial(confirmed_destination, settings), partial(self._chat.set_destination, settings)
            )

    def _show_destination(self) -> None:
        self._locator.cancel()  # what it finds would be older
        self.dock.destination.setText(self._chat.destination.text)

    def refresh(self) -> None:
        self.dock.transcript.show_turns(self._chat.turns, self._workspace.snapshot)
        self.dock.box.set_earlier([turn.question for turn in self._chat.turns if not turn.is_revision])

    def _start_afresh(self) -> None:
        if not self._chat.is_asking:  # else the old conversation had lapsed, and this question begins the next
            self._show_idle()
        self.dock.show_debug(str)
        self._suggested_for = None
        self.refresh_suggestions()

    def _on_frame(self) -> None:
        if not self._is_warm and self._workspace.snapshot.layers:  # the first frame of data goes first
            self._is_warm = True
            self._warmer.submit(warm_up, lambda _: None)
        if self._awaiting_frame:
            self.refresh_suggestions()

    def refresh_suggestions(self) -> None:
        snapshot = self._workspace.snapshot
        subject = [(layer.id, layer.name, layer.data.fingerprint) for layer in snapshot.visible_layers]
        self._awaiting_frame = bool(subject) and self._canvas.frame is None  # the first frame goes first
        if self._chat.turns or self._chat.is_asking or subject == self._suggested_for or self._awaiting_frame:
            return
        self._suggested_for = subject
        self.dock.transcript.show_welcome(_WELCOME if snapshot.layers else _NO_LAYERS)
        self._suggester.cancel()
        if subject:
            self._suggester.submit(partial(_suggestions, snapshot), self._suggest)

    def _suggest(self, suggestions: list[Choice]) -> None:
        if not self.dock.transcript.cards:
            self.dock.transcript.show_welcome(_WELCOME, suggestions)

    def ask(self, text: str) -> None:
        if self._chat.is_asking or not self._models.review_instructions():
            return
        self._streamed = []
        try:
            self._chat.ask(text, self._streamed.append)
        except MapChatError as error:
            self.dock.transcript.clear_passing()
            self.dock.transcript.add_notice(str(error), failure=True)

    def _ask_typed(self) -> None:
        if text := self.dock.box.toPlainText().strip():
            self.ask(text)

    def _ask_or_stop(self) -> None:
        if self._chat.is_asking:
            self._chat.stop()
        else:
            self._ask_typed()

    def _show_asked(self, asked: QuestionAsked) -> None:
        if self.dock.box.toPlainText().strip() == asked.text:
            self.dock.box.clear()
        self.dock.transcript.show_pending(asked.text)
        self.dock.send.setText("Stop")
        self._stream_timer.start()

    def _show_idle(self) -> None:
        self._stream_timer.stop()
        self.dock.transcript.clear_passing()
        self.dock.send.setText("Ask")

    def _show_streamed(self) -> None:
        if self._streamed and (pending := self.dock.transcript.pending):
            del self._streamed[:-1]
            pending.setText(markdown_html(self._streamed.pop(0)) or "The model is working…")

    def _show_progress(self, progress: AnswerProgressed) -> None:
        if (pending := self.dock.transcript.pending) and progress.done:
            pending.setText(f"Working… {progress.done:.0%}")

    def _show_preview(self, previewed: AnswerPreviewed) -> None:
        self.dock.transcript.show_preview(previewed.turn, self._workspace.snapshot, self._chat.keep_preview)

    def _show_wait(self, retry: RetryAwaited) -> None:
        self._streamed.clear()
        if pending := self.dock.transcript.pending:
            pending.setText(f"The service is busy. Trying again after {max(retry.seconds, 1):.0f} s…")

    def _show_answered(self, answered: Answered) -> None:
        reply, transcript = answered.reply, self.dock.transcript
        ask_again = partial(self.ask, answered.question.text)
        self._show_idle()
        self.dock.show_debug(reply.debug_text)
        if reply.answer.model_error:
            transcript.add_offer("Retry", ask_again)
            transcript.add_offer("Settings…", self._models.edit_settings)
        elif reply.provider != "builtin":
            transcript.add_offer("Retry", ask_again)
        elif reply.answer.status in ("not_understood", "missing_data") and not answered.question.revision:
            if last := self._models.last_model():
                transcript.add_offer(
                    f"Switch to {last[1]} and ask", partial(self._models.switch_to, last[0], ask_again)
                )
            else:
                transcript.add_offer("Set up a language model…", self._models.edit_settings)

    def _give_back(self, failed: QuestionFailed) -> None:
        """The question returns to the box."""
        self._show_idle()
        self.refresh_suggestions()
        if self._chat.revision:  # it was not typed, and its card is still there to edit
            self.dock.transcript.add_notice(failed.reason, failure=not failed.stopped)
            return
        if not self.dock.box.toPlainText():
            self.dock.box.set_text(failed.text)
        self.dock.transcript.add_notice(failed.reason, failure=not failed.stopped)
        self.dock.transcript.add_offer("Retry", partial(self.ask, failed.text))
        if not failed.stopped and self._workspace.settings.provider != "builtin":
            self.dock.transcript.add_offer("Settings…", self._models.edit_settings)

    def _new_conversation(self) -> None:
        self._chat.new_conversation()

    def _clear_memory(self) -> None:
        clear_memory(self.dock, self._workspace, self.dock.transcript.add_notice)

    def _prune(self) -> None:
        self._chat.prune()

    def close(self) -> None:
        self._pruner.stop()


# The parser is imported on a worker when it is first needed, so that the window does not wait for it.
def _suggestions(snapshot: Snapshot) -> list[Choice]:
    from mapchat.assistant.overview import suggestions

    return suggestions(snapshot)
