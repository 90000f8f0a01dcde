"""Where a question is typed."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget


class QuestionBox(QPlainTextEdit):
    """Enter asks, Shift+Enter starts a line, and the up and down arrows go through earlier questions."""

    submitted = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("questionBox")
        self.setAccessibleName("Question")
        self.setPlaceholderText("Ask about the map…")
        self.setTabChangesFocus(True)
        self.setAcceptDrops(False)
        self.setFixedHeight(self.fontMetrics().lineSpacing() * 2 + 20)
        self._earlier: list[str] = []
        self._position = 0
        self._draft = ""

    def set_earlier(self, questions: list[str]) -> None:
        if questions != self._earlier:
            self._earlier, self._position = questions, len(questions)

    def set_text(self, text: str) -> None:
        self.setPlainText(text)
        self.moveCursor(QTextCursor.MoveOperation.End)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.submitted.emit()
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self._at_edge(up=key == Qt.Key.Key_Up):
            self._recall(-1 if key == Qt.Key.Key_Up else 1)
        else:
            super().keyPressEvent(event)

    def _at_edge(self, *, up: bool) -> bool:
        recalled = self._earlier[self._position : self._position + 1] == [self.toPlainText()]
        return recalled or not self.textCursor().movePosition(
            QTextCursor.MoveOperation.Up if up else QTextCursor.MoveOperation.Down
        )

    def _recall(self, step: int) -> None:
        if self._position == len(self._earlier):
            self._draft = self.toPlainText()
        self._position = min(max(self._position + step, 0), len(self._earlier))
        self.set_text([*self._earlier, self._draft][self._position])
