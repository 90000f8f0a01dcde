"""The conversation as it is stored, then whatever is passing: a question on its way, a notice, a failure."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from mapchat.conversation.answer import Choice
from mapchat.conversation.turn import Turn
from mapchat.project.snapshot import Snapshot
from mapchat.ui import theme
from mapchat.ui.chat.cards import TurnCard, chip, question_bubble, rich_label


class Transcript(QScrollArea):
    asked = Signal(str)
    card_added = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("transcript")
        self.setAccessibleName("Conversation")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        body = QWidget(objectName="transcriptBody")  # type: ignore[call-arg]
        self.setWidget(body)
        column = QVBoxLayout(body)
        column.setContentsMargins(10, 6, 10, 6)
        self._welcome, self._turns, self._passing = QVBoxLayout(), QVBoxLayout(), QVBoxLayout()
        self._turns.setSpacing(12)
        for part in (self._welcome, self._turns, self._passing):
            column.addLayout(part)
        column.addStretch()
        self.cards: list[TurnCard] = []
        self.pending: QLabel | None = None
        self.preview: TurnCard | None = None
        self._following = True
        self.verticalScrollBar().rangeChanged.connect(self._follow)
        self.verticalScrollBar().actionTriggered.connect(self._note_scrolling)

    def show_turns(self, turns: Sequence[Turn], snapshot: Snapshot) -> None:
        def key(turn: Turn) -> object:
            return turn.number, turn.asked_at

        wanted = set(map(key, turns))
        for card in [card for card in self.cards if key(card.turn) not in wanted]:
            self.cards.remove(card)
            self._turns.removeWidget(card)  # or it holds its position until Qt deletes it
            _discard(card)
        shown = {key(card.turn) for card in self.cards}
        for position, turn in enumerate(turns):
            if key(turn) not in shown:
                card = TurnCard(turn, snapshot)
                card.asked.connect(self.asked)
                self.cards.insert(position, card)
                self._turns.insertWidget(position, card)
                self.card_added.emit(card)
        if turns:
            _clear(self._welcome)

    def show_welcome(self, text: str, suggestions: Sequence[Choice] = ()) -> None:
        _clear(self._welcome)
        self._welcome.addWidget(theme.plain_label(text, "muted"))
        for choice in suggestions:
            button = chip(choice)
            button.clicked.connect(partial(self.asked.emit, choice.question))
            self._welcome.addWidget(button, alignment=Qt.AlignmentFlag.AlignLeft)

    def clear_passing(self) -> None:
        self.pending = self.preview = None
        _clear(self._passing)

    def show_pending(self, question: str) -> None:
        self.clear_passing()
        row = QWidget()
        layout = QHBoxLayout(row)
        layout.setContentsMargins(36, 6, 0, 0)
        layout.addWidget(question_bubble(question))
        self.add_passing(row)
        self._add_pending("Working…")

    def show_preview(self, turn: Turn, snapshot: Snapshot, keep: Callable[[], object]) -> None:
        """Shows the parser's answer in the place of the pending question, while the model is asked."""
        self.clear_passing()
        self.preview = TurnCard(turn, snapshot, is_preview=True)
        self.add_passing(self.preview)
        self.card_added.emit(self.preview)
        self.add_offer("Keep this answer", keep)
        self._add_pending("Asking the model…")

    def _add_pending(self, text: str) -> None:
        self.pending = rich_label(text, "muted")
        self.add_passing(self.pending)

    def add_notice(self, text: str, *, failure: bool = False) -> None:
        self.add_passing(rich_label(theme.escaped(text), "failure" if failure else "notice"))

    def add_offer(self, label: str, accept: Callable[[], object]) -> None:
        button = chip(Choice(label=label, question=""))
        button.clicked.connect(lambda: accept())
        self.add_passing(button)

    def add_passing(self, widget: QWidget) -> None:
        self._passing.addWidget(
            widget, alignment=Qt.AlignmentFlag.AlignLeft if widget.objectName() == "chip" else Qt.AlignmentFlag(0)
        )
        self._following = True

    def _follow(self, _low: int, high: int) -> None:
        if self._following:
            self.verticalScrollBar().setValue(high)

    def _note_scrolling(self) -> None:
        bar = self.verticalScrollBar()
        self._following = bar.sliderPosition() >= bar.maximum()


def _discard(widget: QWidget) -> None:
    widget.hide()
    widget.deleteLater()


def _clear(layout: QVBoxLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            _discard(widget)
