"""The rows that a join left without a match, a tab for each table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QHBoxLayout, QTabWidget, QVBoxLayout, QWidget

from mapchat.geo.text import shortened
from mapchat.ui import theme
from mapchat.ui.chat.condition_list import link_button
from mapchat.ui.chat.result_table import ResultTable
from mapchat.ui.dialog import Dialog

if TYPE_CHECKING:
    from mapchat.assistant.unmatched import UnmatchedRows


def unmatched_text(side: "UnmatchedRows") -> str:
    if not side.count:
        return f"Every row of {side.table} has a match in {side.other}."
    verb = "has" if side.count == 1 else "have"
    return f"{side.count:,} of the {side.total:,} rows of {side.table} {verb} no match in {side.other}."


def add_unmatched_tabs(tabs: QTabWidget, sides: Sequence["UnmatchedRows"]) -> None:
    for side in sides:
        page = QWidget()
        column, head = QVBoxLayout(page), QHBoxLayout()
        first = f" The first {len(side.listing):,} are listed." * (side.count > len(side.listing))
        head.addWidget(theme.plain_label(unmatched_text(side) + first), 1)
        column.addLayout(head)
        if side.count:
            table, copy = ResultTable(side.listing, page, fills=True), link_button("Copy")
            copy.clicked.connect(table.copy)
            head.addWidget(copy)
            column.addWidget(table, 1)
        else:
            column.addStretch()
        tabs.addTab(page, theme.without_mnemonic(f"Unmatched in {shortened(side.table, 24)} ({side.count:,})"))


class UnmatchedDialog(Dialog):
    def __init__(self, parent: QWidget, sides: Sequence["UnmatchedRows"]) -> None:
        super().__init__(parent, "Unmatched Rows", accept=None)
        self.tabs = QTabWidget(self)
        add_unmatched_tabs(self.tabs, sides)
        self.tabs.setCurrentIndex(next((at for at, side in enumerate(sides) if side.count), 0))
        self.body.addWidget(self.tabs)
        self.resize(680, 420)
