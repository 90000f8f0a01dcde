"""Starts Qt and the window."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from mapchat.bundled import RESOURCES
from mapchat.crash_log import record
from mapchat.errors import InputError, MapChatError
from mapchat.geo.view import View
from mapchat.project.opening import project_among
from mapchat.settings import load_settings
from mapchat.ui import prompts
from mapchat.ui.shell.window import MainWindow
from mapchat.workspace.workspace import Workspace

_COLLECT_EVERY_MS = 500
_LASTING_OBJECTS = 100_000  # so many at once are modules or word lists, which stay; looking through them would stall
_GIL_TURN_S = 0.0001  # at Python's 5 ms, each call from Qt into Python could wait that long for a worker


def run(sources: Sequence[Path], *, view: View | None, crs: str | None) -> int:
    settings = load_settings()
    project_among(sources)
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError(
            "There is no display for the window. Run it on a desktop, or use a command such as `mapchat ask`."
        )
    application = create_application()
    window = MainWindow(Workspace(settings))
    sys.excepthook = report_error
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    window.show()
    application.processEvents()
    window.start(sources, view, crs)
    return application.exec()


def create_application() -> QApplication:
    application = QApplication(["mapchat"])
    application.setApplicationName("MapChat")
    application.setDesktopFileName("mapchat")
    application.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    sys.setswitchinterval(_GIL_TURN_S)
    # Left to itself the collector runs on any thread, and could destroy a Qt object on a worker.
    gc.disable()
    collector = QTimer(application, interval=_COLLECT_EVERY_MS)
    collector.timeout.connect(_collect)
    collector.start()
    return application


def _collect() -> None:
    counts, thresholds = gc.get_count(), gc.get_threshold()
    if counts[0] > _LASTING_OBJECTS:
        gc.freeze()
    elif counts[0] > thresholds[0]:
        gc.collect(2 if counts[2] > thresholds[2] else 1 if counts[1] > thresholds[1] else 0)


def report_error(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """An error in a slot: the window goes on."""
    prompts.tell(
        QApplication.activeWindow() or next(iter(QApplication.topLevelWidgets()), None),
        str(error) if isinstance(error, MapChatError) else record(error),
    )
