"""Files that the system hands to the running application."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from mapchat.ui.shell.window import MainWindow

_GATHER_MS = 100


class OpenedFiles(QObject):
    """Gathers the files that the system sends, and opens them together once no dialog is up or file being read."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._paths: list[Path] = []
        self._timer = QTimer(self, interval=_GATHER_MS)
        self._timer.timeout.connect(self._open)

    def add(self, path: Path) -> None:
        self._paths.append(path)
        self._timer.start()

    def _open(self) -> None:
        if not QApplication.activeModalWidget() and not self._window.file_worker.busy:
            self._timer.stop()
            paths, self._paths = self._paths, []
            self._window.open_paths(paths)
