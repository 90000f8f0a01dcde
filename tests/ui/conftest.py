import gc
import threading
import traceback

import pytest
from filelock import BaseFileLock
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication

from mapchat.memory.sessions import SessionStore
from mapchat.settings import load_settings
from mapchat.ui.shell.window import MainWindow
from mapchat.workspace.workspace import Workspace
from support.data import WHOLE_TOWN
from support.garbage import collect_and_freeze
from support.window import Driver


@pytest.fixture(autouse=True)
def locks_on_the_gui_thread(monkeypatch):
    """Fails any test in which the GUI thread takes a file lock, or the store's lock that is held while awaiting one."""
    taken = []

    def watched(method):
        def take(*arguments, **options):
            if threading.current_thread() is threading.main_thread():
                taken.append("".join(traceback.format_stack(limit=12)))
            return method(*arguments, **options)

        return take

    for owner, name in ((BaseFileLock, "acquire"), (SessionStore, "_locked"), (SessionStore, "save_held")):
        monkeypatch.setattr(owner, name, watched(getattr(owner, name)))
    yield taken
    assert not taken, taken[0]


@pytest.fixture
def dialog_watch(qapp):
    """Closes a modal dialog that nobody answers and fails the test, which would otherwise wait for ever."""
    last, abandoned = None, []

    def look():
        nonlocal last
        dialog = QApplication.activeModalWidget()
        if dialog is not None and dialog is last:
            abandoned.append(dialog.windowTitle())
            dialog.reject()
        last = dialog

    timer = QTimer(interval=30_000)
    timer.timeout.connect(look)
    timer.start()
    yield timer, abandoned
    timer.stop()
    assert abandoned == []


@pytest.fixture
def start(qtbot, clock, data_dir, dialog_watch):
    """Starts a window. The test fails if it leaves a widget or a thread behind, or logs an unexpected error."""
    windows = []

    def start(*sources):
        windows.append(MainWindow(Workspace(load_settings(forgiving=True), clock)))
        windows[-1].show()
        windows[-1].start(sources)
        driver = Driver(qtbot, windows[-1])
        driver.settle()
        return driver

    collect_and_freeze()
    gc.disable()  # as in the application: a collection on a worker could destroy a widget there
    yield start
    for window in windows:
        window.workspace.project.modified = False
        window.close()
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.enable()
    gc.collect()
    assert [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()] == []
    assert [thread.name for thread in threading.enumerate() if thread.name.startswith("mapchat")] == []
    assert [log.read_text() for log in data_dir.glob("logs/*")] == []


@pytest.fixture
def app(start, town_files):
    driver = start(*town_files)
    driver.look_at(WHOLE_TOWN)
    driver.dock.transcript.clear_passing()  # what was said of reading the town
    return driver


@pytest.fixture
def picks(monkeypatch):
    """The paths that the next file choosers return."""
    paths = []
    monkeypatch.setattr("mapchat.ui.prompts.QFileDialog.getSaveFileName", lambda *_: (str(paths.pop(0)), ""))
    monkeypatch.setattr("mapchat.ui.prompts.QFileDialog.getOpenFileNames", lambda *_: ([str(paths.pop(0))], ""))
    return paths


@pytest.fixture
def saved(app, picks, tmp_path):
    picks.append(tmp_path / "town.mapchat")
    app.command("Save")
    return app
