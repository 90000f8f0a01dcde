"""A text box for a plan, with colours, completion and a mark on the line of a fault."""

import re
from collections.abc import Callable

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import (
    QColor,
    QFontDatabase,
    QKeyEvent,
    QStandardItem,
    QStandardItemModel,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QCompleter, QPlainTextEdit, QTextEdit, QTreeView, QWidget

from mapchat.conversation.plan_help import Completion, Vocabulary
from mapchat.plan.grammar import KEYWORDS
from mapchat.ui import theme

_TOKENS = re.compile(
    rf"""(?P<text>'[^']*'?)|"[^"]*"?|(?P<comment>\#.*)|(?P<number>\b\d[\d.]*)|(?P<keyword>\b(?:{"|".join(KEYWORDS)})\b(?![.(]))"""
)
_WIDEST_LIST_PX = 560


def _units(text: str) -> int:
    """Qt counts UTF-16 units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class _Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        value = QColor("#7EE2A8" if theme.is_dark() else "#116329")
        colours = {"keyword": theme.accent(), "text": value, "number": value, "comment": QColor(theme.muted())}
        for token in _TOKENS.finditer(text):
            if token.lastgroup:
                self.setFormat(_units(text[: token.start()]), _units(token[0]), colours[token.lastgroup])


class PlanEdit(QPlainTextEdit):
    """Completions come up as one types, or with Ctrl+Space. Tab or Enter takes one."""

    def __init__(self, parent: QWidget, vocabulary: Vocabulary, lead: Callable[[], str] | None = None) -> None:
        """With `lead`, it holds one line, which goes on from the text that `lead` gives."""
        super().__init__(parent)
        self.vocabulary, self._lead = vocabulary, lead
        self.fault_line: int | None = None
        self.offered: list[Completion] = []
        self._typed = 0
        self.setAccessibleName("Plan")
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(self.font().pointSizeF())
        self.setFont(font)
        self.setTabChangesFocus(True)
        self._highlighter = _Highlighter(self.document())
        self._model = QStandardItemModel(self)
        self._completer = QCompleter(self._model, self)
        self.list = QTreeView(headerHidden=True, rootIsDecorated=False, uniformRowHeights=True)
        self._completer.setPopup(self.list)
        self._completer.setWidget(self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.activated[QModelIndex].connect(self._complete)  # type: ignore[index]
        if lead:
            self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
            self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setFixedHeight(self.fontMetrics().lineSpacing() + 12)

    def mark_fault(self, line: int | None) -> None:
        self.fault_line, marks = line, []
        if line:
            mark, look = QTextEdit.ExtraSelection(), QTextCharFormat()
            look.setBackground(QColor(209, 36, 47, 45))
            look.setProperty(QTextFormat.Property.FullWidthSelection, True)
            block = self.document().findBlockByNumber(min(line, self.blockCount()) - 1)
            cursor = QTextCursor(block)
            mark.cursor, mark.format = QTextCursor(cursor), look
            under, wave = QTextEdit.ExtraSelection(), QTextCharFormat()
            wave.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            wave.setUnderlineColor(QColor("#D1242F"))
            cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
            under.cursor, under.format = cursor, wave
            marks = [mark, under]
        self.setExtraSelections(marks)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return not self.list.isVisible() and super().focusNextPrevChild(forwards)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, has_control = event.key(), bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        is_enter = key in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if self.list.isVisible() and (is_enter or key == Qt.Key.Key_Tab):
            self.list.hide()
            self._complete(self.list.currentIndex())
        elif key == Qt.Key.Key_Escape or (is_enter and (self._lead or has_control)):
            event.ignore()
        elif key == Qt.Key.Key_Space and (has_control or event.modifiers() & Qt.KeyboardModifier.MetaModifier):
            self._offer(asked=True)
        else:
            super().keyPressEvent(event)
            if (event.text().isprintable() and event.text()) or (key == Qt.Key.Key_Backspace and self.list.isVisible()):
                self._offer(asked=False)
            elif key != Qt.Key.Key_Shift:
                self.list.hide()

    def _before_cursor(self) -> str:
        cursor = self.textCursor()
        cursor.movePosition(QTextCursor.MoveOperation.Start, QTextCursor.MoveMode.KeepAnchor)
        return (self._lead() if self._lead else "") + cursor.selection().toPlainText()

    def _offer(self, *, asked: bool) -> None:
        """Unasked, it offers nothing once a word is whole, so that Enter starts a line."""
        before = self._before_cursor()
        count, self.offered = self.vocabulary.completions(before)
        typed = before[len(before) - count :]
        self._typed = _units(typed)
        is_whole = any(each.text.rstrip(" (").casefold() == typed.casefold() for each in self.offered)
        if not self.offered or (not asked and (is_whole or not typed)):
            self.list.hide()
            return
        self._model.clear()
        for each in self.offered:
            about = QStandardItem(each.about)
            about.setForeground(QColor(theme.muted()))
            self._model.appendRow([QStandardItem(each.text), about])
        widths = [
            max(map(self.list.fontMetrics().horizontalAdvance, texts)) + 16 for texts in zip(*self.offered, strict=True)
        ]
        box = self.cursorRect()
        box.setWidth(min(sum(widths) + self.list.verticalScrollBar().sizeHint().width(), _WIDEST_LIST_PX))
        self._completer.complete(box)
        self.list.setColumnWidth(0, widths[0])
        self.list.setCurrentIndex(self._completer.completionModel().index(0, 0))

    def _complete(self, index: QModelIndex) -> None:
        cursor = self.textCursor()
        cursor.setPosition(max(cursor.position() - self._typed, 0), QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(self.offered[max(index.row(), 0)].text)
        self.setTextCursor(cursor)
