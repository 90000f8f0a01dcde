"""Buttons that turn the pages of a table that stays on its server."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QToolButton, QWidget

from mapchat.workspace.table_rows import PAGE_ROWS, Page


class Pager(QWidget):
    turned = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.start = 0  # the position of the page's first row
        self.back, self.onward = QToolButton(), QToolButton()
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        buttons = ((self.back, Qt.ArrowType.LeftArrow, "Previous"), (self.onward, Qt.ArrowType.RightArrow, "Next"))
        for button, arrow, name in buttons:
            button.setArrowType(arrow)
            button.setAccessibleName(f"{name} page")
            button.setToolTip(f"{name} {PAGE_ROWS:,} rows")
            row.addWidget(button)
        self.back.clicked.connect(self._go_back)
        self.onward.clicked.connect(self._go_on)

    def show_page(self, page: Page | None) -> None:
        self.setVisible(page is not None and page.total > PAGE_ROWS)
        self.back.setEnabled(page is not None and page.start > 0)
        self.onward.setEnabled(page is not None and page.start + PAGE_ROWS < page.total)

    def _go_back(self) -> None:
        self.start = max(self.start - PAGE_ROWS, 0)
        self.turned.emit()

    def _go_on(self) -> None:
        self.start += PAGE_ROWS
        self.onward.setEnabled(False)  # until it is known that there is another
        self.turned.emit()
