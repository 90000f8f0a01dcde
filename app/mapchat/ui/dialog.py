"""The frame that every dialog shares."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from mapchat.errors import MapChatError
from mapchat.ui import theme
from mapchat.ui.workers import Worker

_Button = QDialogButtonBox.StandardButton


class Dialog(QDialog):
    """Content goes in `body`. If `apply` raises a MapChatError, the dialog shows it and stays open."""

    def __init__(self, parent: QWidget, title: str, accept: str | None = "OK") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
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

    def accept(self) -> None:
        try:
            self.apply()
        except MapChatError as error:
            self.show_problem(str(error))
        else:
            super().accept()

    def done(self, result: int) -> None:
        for worker in self.findChildren(Worker):
            worker.close()
        super().done(result)

    def run(self) -> bool:
        """Whether it was accepted. Its widgets can be read until control returns to the event loop."""
        self._column.addWidget(self.buttons)  # last, so that the first field has the focus and Tab ends here
        accepted = self.exec() == QDialog.DialogCode.Accepted
        self.deleteLater()
        return accepted
