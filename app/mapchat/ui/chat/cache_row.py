"""The row of the Settings dialog that shows how much the cache of large files holds, and clears it."""

import humanize
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from mapchat.formats.cache.folder import CacheFolder
from mapchat.ui import theme
from mapchat.ui.workers import Worker


class CacheRow(QWidget):
    def __init__(self, parent: QWidget, folder: CacheFolder) -> None:
        super().__init__(parent)
        self._folder, self._worker = folder, Worker(self, "cache")
        self.held, self.clear_button = theme.plain_label(), QPushButton("Clea&r Cache")
        self.clear_button.setAutoDefault(False)
        self.clear_button.setToolTip("Delete the copies. Your own files and the open layers are not touched.")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.held, 1)
        row.addWidget(self.clear_button)
        self.clear_button.clicked.connect(self._clear)
        self._worker.submit(folder.size, self._show_size)

    def _show_size(self, size: int) -> None:
        self.held.setText(f"{humanize.naturalsize(size)} of copied data" if size else "Empty")

    def _clear(self) -> None:
        self._worker.submit(self._folder.clear, self._show_rest)

    def _show_rest(self, size: int) -> None:
        self.held.setText(f"{humanize.naturalsize(size)} is in use or protected, and was kept" if size else "Empty")
