"""The box that goes to a coordinate or a name, and suggests names as they are typed."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import QModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QColor, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCompleter, QHeaderView, QLineEdit, QStyledItemDelegate, QTreeView

from mapchat.errors import InputError
from mapchat.geo.text import shortened
from mapchat.geo.view import View
from mapchat.ui import theme
from mapchat.ui.workers import Worker
from mapchat.workspace.commands import Highlight, SetPin, SetView
from mapchat.workspace.events import LayersChanged, ProjectSwitched
from mapchat.workspace.search import MOST_MATCHES, Match, features_named, position_in
from mapchat.workspace.workspace import Workspace

_LIST_WIDTH = 400
_LAYER_CHARACTERS = 24


class GoToBox(QLineEdit):
    failed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = Worker(self, "search")
        self._matches: list[Match] = []
        self._rows = QStandardItemModel(0, 2, self)
        self.suggestions = QTreeView(rootIsDecorated=False, headerHidden=True, allColumnsShowFocus=True)
        self.suggestions.setAccessibleName("Suggestions")
        # It only shows the list and takes its keys: the search is ours, so that it can run on a worker.
        self._completer = QCompleter(self._rows, self, maxVisibleItems=MOST_MATCHES)
        self._completer.setPopup(self.suggestions)
        self._completer.setWidget(self)
        self.suggestions.setItemDelegate(QStyledItemDelegate(self.suggestions))  # the completer's ignores style sheets
        self.suggestions.setStyleSheet("QTreeView::item { padding: 3px 4px; }")
        header = self.suggestions.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._completer.activated[QModelIndex].connect(self._pick)  # type: ignore[index]
        self.setAccessibleName("Go to")
        self.setPlaceholderText("Go to a name, or latitude, longitude")
        self.setClearButtonEnabled(True)
        self.setFixedWidth(290)
        self.textEdited.connect(self._suggest)
        self.returnPressed.connect(self._go)
        workspace.events.watch(self._forget, ProjectSwitched, LayersChanged)

    def take_focus(self) -> None:
        self.setFocus()
        self.selectAll()

    def _forget(self) -> None:
        self._worker.cancel()
        self._list([])

    def _suggest(self, text: str) -> None:
        self.suggestions.setCurrentIndex(QModelIndex())  # Enter now means what was typed
        with suppress(InputError):
            if not position_in(text):
                self._worker.replace(partial(features_named, self._workspace.snapshot, text), self._list_if_typing)
                return
        self._forget()

    def _list_if_typing(self, matches: list[Match]) -> None:
        self._list(matches if self.window().focusWidget() is self else [])

    def _list(self, matches: list[Match]) -> None:
        self._matches = matches
        self._rows.setRowCount(0)
        for match in matches:
            count = f" ({len(match.features):,})" * (len(match.features) > 1)
            layer = QStandardItem(shortened(match.layer_name, _LAYER_CHARACTERS))
            layer.setForeground(QColor(theme.muted()))
            layer.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            self._rows.appendRow([QStandardItem(match.name + count), layer])
        if not matches:
            self.suggestions.hide()
            return
        self._completer.complete(QRect(0, 0, _LIST_WIDTH, self.height()))

    def _go(self) -> None:
        if self.suggestions.isVisible() and self.suggestions.currentIndex().isValid():
            return  # the list takes this key next
        self._forget()
        text = self.text().strip()
        try:
            position = position_in(text)
        except InputError as error:
            self.failed.emit(str(error))
            return
        if position:
            self._workspace.do(SetPin(position))
            self._workspace.do(SetView(View(*position, *position).padded(least=0.008)))
        elif text:
            self._worker.submit(partial(features_named, self._workspace.snapshot, text), self._offer)

    def _offer(self, matches: list[Match]) -> None:
        likely = [match for match in matches if match.is_exact] or matches
        if not matches:
            self.failed.emit(f"No visible feature has “{self.text().strip()}” in its name.")
        elif len(likely) == 1:
            self._show(likely[0])
        else:
            self._list(matches)
            self.suggestions.setCurrentIndex(self.suggestions.model().index(0, 0))

    def _pick(self, index: QModelIndex) -> None:
        if index.isValid():
            self._show(self._matches[index.row()])

    def _show(self, match: Match) -> None:
        self._worker.cancel()
        self.setText(match.name)
        self._workspace.zoom_to(match.features)
        self._workspace.do(Highlight(match.features))
