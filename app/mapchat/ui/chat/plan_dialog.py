"""The plan editor. It tries the plan as one types, and shows its first rows or its fault."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence, QShortcut, QTextCursor
from PySide6.QtWidgets import QDialogButtonBox, QFormLayout, QTabWidget, QVBoxLayout, QWidget

from mapchat.conversation.plan_help import Values, Vocabulary, split_fault, text_values
from mapchat.conversation.turn import Turn
from mapchat.errors import MapChatError
from mapchat.project.snapshot import Snapshot
from mapchat.ui import theme
from mapchat.ui.chat.plan_edit import PlanEdit
from mapchat.ui.chat.result_table import ResultTable
from mapchat.ui.chat.unmatched_view import add_unmatched_tabs
from mapchat.ui.dialog import Dialog
from mapchat.ui.workers import Worker
from mapchat.workspace.plan_drafts import Trial, tried

T = TypeVar("T")
_PAUSE_MS = 300
_LINES = 7


class PlanDialog(Dialog, Generic[T]):
    """Accepting it runs `make` on a worker. It closes once that has given the `outcome`, and stays open on a fault."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        accept: str,
        snapshot: Snapshot,
        turns: Sequence[Turn],
        make: Callable[[str], T],
    ) -> None:
        super().__init__(parent, title, accept)
        self.snapshot, self._turns, self.make = snapshot, turns, make
        self.outcome: T | None = None
        self.form = QFormLayout()
        self.editor = PlanEdit(self, Vocabulary(snapshot))
        self.editor.setMinimumHeight(self.editor.fontMetrics().lineSpacing() * _LINES)
        self.fault = theme.plain_label(name="failure")
        self.fault.hide()
        self.tabs = QTabWidget(self)
        self.body.addLayout(self.form)
        self.body.addWidget(self.editor, 2)
        self.body.addWidget(theme.plain_label("A step on each line. Ctrl+Space lists what can come next.", "muted"))
        self.body.addWidget(self.fault)
        self.body.addWidget(self.tabs, 4)
        self._ok = self.buttons.button(QDialogButtonBox.StandardButton.Ok)
        self._runner, self.reader = Worker(self, "trial"), Worker(self, "fields")
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._try)
        self.editor.textChanged.connect(self._changed)
        self._text = ""
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.accept)
        QTimer.singleShot(0, self, self._read_values)  # after whatever a form has to read
        self._show_rows("")
        self.resize(760, 640)

    def set_plan(self, text: str) -> None:
        self.editor.setPlainText(text)
        self.editor.moveCursor(QTextCursor.MoveOperation.End)

    def _read_values(self) -> None:
        if self.isVisible():
            self.reader.submit(partial(text_values, self.snapshot), self._take_values)

    def _take_values(self, values: Values) -> None:
        for editor in self.findChildren(PlanEdit):
            editor.vocabulary = Vocabulary(self.snapshot, values)

    def _changed(self) -> None:
        if (text := self.editor.toPlainText()) != self._text:  # colouring it counts as a change too
            self._pause.start(_PAUSE_MS if self._text else 0)
            self._text = text
            self._runner.cancel()
            self._ok.setEnabled(True)

    def _try(self) -> None:
        if self._text.strip():
            self._runner.submit(partial(tried, self._text, self.snapshot, self._turns), self._show, self._show_fault)
        else:
            self._clear_fault()
            self._show_rows("")

    def _clear_fault(self) -> None:
        self.editor.mark_fault(None)
        self.fault.hide()

    def _show(self, trial: Trial) -> None:
        chosen = self.tabs.currentIndex()
        self._clear_fault()
        self._show_rows(trial.summary, trial)
        add_unmatched_tabs(self.tabs, trial.unmatched)
        self.tabs.setCurrentIndex(chosen)

    def _show_rows(self, summary: str, trial: Trial | None = None) -> None:
        for old in [self.tabs.widget(at) for at in range(self.tabs.count())]:
            if old:
                old.deleteLater()
        self.tabs.clear()
        page = QWidget()
        column = QVBoxLayout(page)
        self.summary = theme.plain_label(summary or "The result will show here.", "" if summary else "muted")
        column.addWidget(self.summary)
        self.table = ResultTable(trial.listing, page, fills=True) if trial and trial.listing.columns else None
        column.addWidget(self.table or QWidget(), 1)
        self.tabs.addTab(page, "Result")
        self.tabs.setEnabled(True)

    def _show_fault(self, error: MapChatError) -> None:
        self._ok.setEnabled(True)
        self.editor.mark_fault(split_fault(str(error))[0])
        self.editor.setAccessibleDescription(str(error))
        self.fault.setText(str(error))
        self.fault.show()
        self.tabs.setEnabled(False)  # its rows are those of an earlier text

    def accept(self) -> None:
        self._pause.stop()
        self._runner.cancel()
        self._ok.setEnabled(False)
        self._runner.submit(partial(self.make, self.editor.toPlainText()), self._finish, self._show_fault)

    def _finish(self, outcome: T) -> None:
        self.outcome = outcome
        super().accept()

    def done(self, result: int) -> None:
        self._pause.stop()
        super().done(result)
