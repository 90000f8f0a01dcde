"""The chat dock's widgets."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QDockWidget,
    QHBoxLayout,
    QPlainTextEdit,
    QPushButton,
    QSplitter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from mapchat.ui import theme
from mapchat.ui.chat.question_box import QuestionBox
from mapchat.ui.chat.transcript import Transcript


class ChatDock(QDockWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__("Chat", parent)
        self.setObjectName("chatDock")
        body = QWidget(objectName="chatBody")  # type: ignore[call-arg]
        body.setMinimumWidth(320)
        self.setWidget(body)
        self.new_conversation = _tool("New Conversation", "End this conversation and start another")
        self.clear_memory = _tool("Clear Memory", "Delete all that is remembered about this project")
        self.debug_toggle = _tool("Debug", "Show exactly what each question carries")
        self.debug_toggle.setCheckable(True)
        self.transcript = Transcript(body)
        self.debug = QPlainTextEdit(readOnly=True, accessibleName="Request", visible=False)  # type: ignore[call-overload]
        self.debug.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self._debug_text: Callable[[], str] = str
        self.debug_toggle.toggled.connect(self._refresh_debug)
        self.box = QuestionBox(body)
        self.send = QPushButton("Ask")
        self.send.setFixedSize(56, self.box.height())
        self.destination = theme.plain_label(name="muted")

        buttons = QHBoxLayout()
        buttons.setContentsMargins(6, 4, 6, 0)
        buttons.addWidget(self.new_conversation)
        buttons.addWidget(self.clear_memory)
        buttons.addStretch()
        buttons.addWidget(self.debug_toggle)
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.addWidget(self.transcript)
        splitter.addWidget(self.debug)
        splitter.setSizes([300, 200])
        entry = QHBoxLayout()
        entry.addWidget(self.box)
        entry.addWidget(self.send)
        footer = QVBoxLayout()
        footer.setContentsMargins(10, 2, 10, 6)
        footer.addLayout(entry)
        footer.addWidget(self.destination)
        column = QVBoxLayout(body)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(buttons)
        column.addWidget(splitter, 1)
        column.addLayout(footer)

    def show_debug(self, text: Callable[[], str]) -> None:
        """The text is long, so it is made only while the debug view is open."""
        self._debug_text = text
        self._refresh_debug()

    def _refresh_debug(self) -> None:
        shown = self.debug_toggle.isChecked()
        self.debug.setVisible(shown)
        self.debug.setPlainText(self._debug_text() if shown else "")


def _tool(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setAutoRaise(True)
    return button
