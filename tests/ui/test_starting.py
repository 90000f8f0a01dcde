"""What happens around the window: failures before it exists, files from the system, and garbage."""

import gc
import os
import subprocess
import sys
import weakref

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QWindow
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from shapely import Point

from mapchat import alert
from mapchat.cli import main
from mapchat.ui.shell import collector
from mapchat.ui.shell.opened_files import OpenedFiles
from support.data import write_geojson


def test_the_window_starts_on_damaged_settings_and_says_so(start, data_dir, town_files):
    data_dir.mkdir(exist_ok=True)
    (data_dir / "settings.json").write_text('{"format": "mapchat-se')
    app = start(*town_files)
    assert "settings.json is damaged" in app.dismiss_message()
    assert app.ask("how many hospitals anywhere").count == 4


@pytest.fixture
def no_console(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    monkeypatch.setattr(alert, "has_display", lambda: True)


@pytest.mark.parametrize(
    ("arguments", "turns", "code", "said"),
    [([], "many", 1, "MAP_CHAT_MAX_TURNS cannot be"), (["--bbox", "1,2"], "", 2, "is not four numbers")],
)
def test_with_no_console_a_failure_to_start_is_shown(qapp, no_console, monkeypatch, arguments, turns, code, said):
    monkeypatch.setenv("MAP_CHAT_MAX_TURNS", turns)
    shown, timer = [], QTimer(interval=1)

    def read():
        if box := QApplication.activeModalWidget():
            shown.append(box.text())
            box.accept()

    timer.timeout.connect(read)
    timer.start()
    with pytest.raises(SystemExit) as ended:
        main(arguments)
    timer.stop()
    assert (ended.value.code, [said in text for text in shown]) == (code, [True])


def test_when_qt_cannot_be_loaded_the_system_shows_it(no_console, monkeypatch):
    shown = []
    monkeypatch.setattr(alert, "show", shown.append)
    for module in ("application", "qt_application"):
        monkeypatch.setitem(sys.modules, f"mapchat.ui.shell.{module}", None)
    with pytest.raises(SystemExit):
        main([])
    assert ["ModuleNotFoundError" in text for text in shown] == [True]


@pytest.mark.parametrize(("program", "is_read"), [("mapchat", True), ("/opt/mapchat/mapchat-window", False)])
def test_a_pipe_is_a_console_only_for_the_command_and_a_log_never_is(monkeypatch, tmp_path, program, is_read):
    monkeypatch.setattr(sys, "argv", [program])
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "w") as pipe, (tmp_path / "log").open("w") as log:
        for stream, expected in ((pipe, is_read), (log, False)):
            monkeypatch.setattr(sys, "stderr", stream)
            assert alert.has_console() == expected


def test_files_from_the_system_are_opened_together(app, tmp_path):
    opened, added = OpenedFiles(app.window), []
    app.window.importer.added.connect(added.append)
    for name in ("wells", "pumps"):
        opened.add(write_geojson(tmp_path / f"{name}.geojson", [Point(10, 50)]))
    app.qtbot.waitUntil(lambda: bool(added), timeout=30_000)
    assert [layer.name for layer in added[0]] == ["wells", "pumps"]


class Cycle:
    def __init__(self):
        self.itself = self


def test_frozen_garbage_is_freed_in_the_next_pause_and_not_while_the_user_types(qapp, monkeypatch):
    monkeypatch.setattr(collector, "_BUSY_S", float("inf"))
    sweeper, window = collector.Collector(qapp), QWindow()
    sweeper.watch(window)
    gc.disable()
    try:
        garbage, _burst = weakref.ref(Cycle()), [[] for _ in range(2 * collector.BURST_OBJECTS)]
        for _ in range(2 * collector.QUIET_TICKS):
            sweeper.tick()
            QTest.keyClick(window, Qt.Key.Key_A)
        assert garbage() is not None
        for _ in range(collector.QUIET_TICKS):
            sweeper.tick()
        assert garbage() is None
    finally:
        gc.unfreeze()
        gc.enable()
        sweeper.deleteLater()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_a_new_process_imports_all_of_the_window_and_not_the_engine():
    """The order of imports matters once Qt is loaded, and no test in this process has the real one."""
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in displays}
    command = [sys.executable, "-X", "importtime", "-m", "mapchat"]
    lines = subprocess.run(command, env=environment, capture_output=True, text=True).stderr.splitlines()
    imported = {line.split()[-1] for line in lines if line.startswith("import time:")}
    said = [line for line in lines if not line.startswith("import time:")]
    assert "mapchat.ui.shell.window" in imported
    assert imported & {"mapchat.engine", "mapchat.language", "duckdb", "pandas", "scipy"} == set()
    assert said[0].startswith("mapchat: There is no display")
