"""Starts Qt, and shows why the window could not follow. It imports little, since an import may be what failed."""

import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QtMsgType, Signal, qInstallMessageHandler
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from mapchat import alert
from mapchat.bundled import RESOURCES
from mapchat.ui import prompts

_NO_PLATFORM = "Check that the desktop is running. On Linux, packaging/bootstrap.py installs what Qt needs."


class Application(QApplication):
    file_opened = Signal(Path)  # by macOS, for a double-click in Finder or a drop on the Dock

    def __init__(self) -> None:
        # At launch macOS also sends each argument as a file to open. Qt drops those that it was given.
        words = [word for word in sys.argv if not word.startswith("-")] if sys.platform == "darwin" else []
        said: list[str] = []
        qInstallMessageHandler(lambda kind, _, text: _pass_on(kind, text, said))
        super().__init__(["mapchat", *words])
        qInstallMessageHandler(None)
        self.setApplicationName("MapChat")
        self.setDesktopFileName("mapchat")
        self.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.url().isLocalFile():
            self.file_opened.emit(Path(event.url().toLocalFile()))
            return True
        return super().event(event)


def _pass_on(kind: QtMsgType, text: str, said: list[str]) -> None:
    """Qt aborts when it cannot reach the display. The cause is in what it said before."""
    said.append(text)
    if sys.stderr:
        print(text, file=sys.stderr, flush=True)
    if kind == QtMsgType.QtFatalMsg and not alert.has_console():
        alert.show("\n\n".join([*said, _NO_PLATFORM]))


def show_failure(message: str) -> None:
    """Returns once the user has closed the box."""
    _application = QApplication.instance() or Application()
    prompts.tell_and_wait(message, alert.TITLE)
