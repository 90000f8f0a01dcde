"""The frame that every dialog shares."""

from collections.abc import Callable
from typing import ParamSpec

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from mapchat.errors import MapChatError
from mapchat.ui import prompts, theme
from mapchat.ui.titles import window_title
from mapchat.ui.workers import Worker

P = ParamSpec("P")
_Button = QDialogButtonBox.StandardButton


class Dialog(QDialog):
    """Content goes in `body`. If `apply` raises a MapChatError, the dialog shows it and stays open."""

    def __init__(self, parent: QWidget, title: str, accept: str | None = "OK") -> None:
        super().__init__(parent)
        self.setWindowTitle(window_title(title))
        self._owner, self._closed = parent, False
        self.body = QVBoxLayout()
        self.problem = theme.plain_label(name="failure")
        self.problem.hide()
        self.buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel if accept else _Button.Close)
        if accept:
            self.buttons.button(_Button.Ok).setText(accept)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self._column = QVBoxLayout(self)
        self._column.addLayout(self.body, 1)
        self._column.addWidget(self.problem)

    def apply(self) -> None:
        """Called when the user accepts."""

    def show_problem(self, text: str) -> None:
        self.problem.setText(text)
        self.problem.setVisible(bool(text))

    def while_open(self, callback: Callable[P, object]) -> Callable[P, object]:
        """For work that can outlast the dialog: the callback is dropped once the dialog has closed."""
        return lambda *arguments, **options: self._closed or callback(*arguments, **options)

    def report(self, error: MapChatError) -> None:
        """Show a failure here or, if the dialog has closed meanwhile, in a message box."""
        if self._closed:
            prompts.tell(self._owner, str(error))
        else:
            self.show_problem(str(error))

    def accept(self) -> None:
        try:
            self.apply()
        except MapChatError as error:
            self.show_problem(str(error))
        else:
            super().accept()

    def done(self, result: int) -> None:
        self._closed = True
        for worker in self.findChildren(Worker):
            worker.close()
        super().done(result)

    def run(self) -> bool:
        """Whether it was accepted. Its widgets can be read until control returns to the event loop."""
        self._column.addWidget(self.buttons)  # last, so that the first field has the focus and Tab ends here
        accepted = self.exec() == QDialog.DialogCode.Accepted
        self.deleteLater()
        return accepted
