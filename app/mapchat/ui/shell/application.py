"""Starts the window."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from mapchat.crash_log import record
from mapchat.errors import InputError, MapChatError
from mapchat.formats.cache.writer import WRITER
from mapchat.geo.view import View
from mapchat.project.opening import project_among
from mapchat.settings import load_settings
from mapchat.ui import prompts
from mapchat.ui.shell.collector import Collector
from mapchat.ui.shell.opened_files import OpenedFiles
from mapchat.ui.shell.qt_application import Application
from mapchat.ui.shell.window import MainWindow
from mapchat.workspace.workspace import Workspace

_LAST_WRITES_S = 2
_GIL_TURN_S = 0.0001  # at Python's 5 ms, each call from Qt into Python could wait that long for a worker


def run(sources: Sequence[Path | str], *, view: View | None, crs: str | None) -> int:
    settings = load_settings(forgiving=True)
    project_among(sources)
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError(
            "There is no display for the window. Run it on a desktop, or use a command such as `mapchat ask`."
        )
    application = create_application()
    window = MainWindow(Workspace(settings))
    application.file_opened.connect(OpenedFiles(window).add)
    sys.excepthook = report_error
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    window.show()
    application.processEvents()
    window.start(sources, view, crs)
    status = application.exec()
    WRITER.finish(_LAST_WRITES_S)
    return status


def create_application() -> Application:
    application = Application()
    sys.setswitchinterval(_GIL_TURN_S)
    Collector(application).start()
    return application


def report_error(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """An error in a slot: the window goes on."""
    prompts.tell(
        QApplication.activeWindow() or next(iter(QApplication.topLevelWidgets()), None),
        str(error) if isinstance(error, MapChatError) else record(error),
    )
