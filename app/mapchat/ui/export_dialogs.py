"""What goes into a report, and the title and size of an image."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QWidget,
)

from mapchat.conversation.turn import Turn
from mapchat.errors import InputError
from mapchat.geo.text import shortened
from mapchat.render.report import Paper
from mapchat.ui import theme
from mapchat.ui.dialog import Dialog

_LONGEST_TITLE = 200
_IMAGE_SIDES = (300, 8000)


def _title_box(title: str) -> QLineEdit:
    box = QLineEdit(title)
    box.setMaxLength(_LONGEST_TITLE)
    box.selectAll()
    return box


class ReportDialog(Dialog):
    def __init__(
        self, parent: QWidget, title: str, paper: Paper, answers: Sequence[tuple[str, Turn]], ticked: Sequence[Turn]
    ) -> None:
        super().__init__(parent, "Export Report", "Export…")
        self.title, self.paper_box, self.answers = _title_box(title), QComboBox(), QListWidget()
        self.paper_box.addItems(["A4", "Letter"])
        self.paper_box.setCurrentText(paper)
        self.answers.setAccessibleName("Answers")
        self.answers.setWordWrap(True)
        self._items = [(turn, QListWidgetItem(heading, self.answers)) for heading, turn in answers]
        for turn, item in self._items:
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setCheckState(Qt.CheckState.Checked if turn in ticked else Qt.CheckState.Unchecked)
            item.setToolTip(theme.tooltip(shortened(f"{turn.question}\n{turn.answer.text}", 400)))
        form = QFormLayout()
        form.addRow("&Title", self.title)
        form.addRow("&Paper", self.paper_box)
        if answers:
            form.addRow("&Answers", self.answers)
            form.addRow("", theme.plain_label("Double-click a heading to reword it.", "muted"))
        self.body.addLayout(form)
        self.body.addWidget(
            theme.plain_label(
                "The map is printed as it is on screen, with a note of the method and the sources.", "muted"
            )
        )
        self.resize(560, 360 if answers else 0)

    @property
    def paper(self) -> Paper:
        return "Letter" if self.paper_box.currentText() == "Letter" else "A4"

    @property
    def chosen(self) -> list[tuple[str, Turn]]:
        """The ticked answers, each as its heading and its turn."""
        return [(item.text().strip(), turn) for turn, item in self._items if item.checkState() == Qt.CheckState.Checked]

    def apply(self) -> None:
        if not self.title.text().strip():
            raise InputError("Give the report a title.")


class ImageDialog(Dialog):
    def __init__(self, parent: QWidget, title: str, size: tuple[int, int]) -> None:
        super().__init__(parent, "Export Map as Image", "Export…")
        self.title, self.sides = _title_box(title), (QSpinBox(), QSpinBox())
        self.title.setPlaceholderText("None")
        row = QHBoxLayout()
        for box, name, pixels in zip(self.sides, ("Width", "Height"), size, strict=True):
            box.setRange(*_IMAGE_SIDES)
            box.setValue(pixels)
            box.setSuffix(" px")
            box.setAccessibleName(name)
        row.addWidget(self.sides[0], 1)
        row.addWidget(theme.plain_label("×"))
        row.addWidget(self.sides[1], 1)
        form = QFormLayout()
        form.addRow("&Title", self.title)
        form.addRow("Size", row)
        self.body.addLayout(form)
        self.resize(440, 0)

    @property
    def pixels(self) -> tuple[int, int]:
        return self.sides[0].value(), self.sides[1].value()
