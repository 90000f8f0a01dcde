"""Real processes that are killed, race each other, run out of disk, or close in the middle of work."""

import json
import random
import subprocess
import sys
import time
from datetime import timedelta

import geopandas
import numpy as np
import pytest
import shapely

from mapchat.crash_log import record
from mapchat.project.file import open_project
from support.fake_service import Say

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX limits and users")


def python(script, *arguments):
    command = [
        sys.executable,
        "-c",
        f"import mapchat.settings; mapchat.settings.CHECKOUT = None\n{script}",
        *map(str, arguments),
    ]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, encoding="utf-8"
    )


def batch(files, before=""):
    return python(f"{before}\nfrom mapchat.cli import main; main()", "batch", *files)


def line(question):
    return json.dumps({"question": question, "session": "talk"}) + "\n"


WRITE_FOR_EVER = """
import itertools, sys
from pathlib import Path
from mapchat.assistant.builtin import answer_builtin
from mapchat.memory.sessions import SessionStore
from mapchat.project.file import save_project
from mapchat.project.opening import open_sources

store, project = SessionStore(mapchat.settings.load_settings()), open_sources([Path(sys.argv[1])])
turn = answer_builtin("districts", project.snapshot, (), "").as_turn("districts", project.snapshot)
while True:
    number = store.append(store.begin("talk"), turn).number
    project.set_preferences(instructions=str(number))
    save_project(project, Path(sys.argv[2]))
    print(number, flush=True)
"""


def test_what_was_acknowledged_survives_a_kill(town_files, tmp_path, store):
    delays = random.Random(1)
    for _ in range(3):
        with python(WRITE_FOR_EVER, town_files[0], tmp_path / "town.mapchat") as writer:
            first = writer.stdout.readline()
            time.sleep(delays.uniform(0.01, 0.1))
            writer.kill()
            acknowledged = int((first + writer.stdout.read()).split()[-1])
        assert store.load("talk").turns[-1].number - acknowledged in (0, 1)
        assert int(open_project(tmp_path / "town.mapchat").preferences.instructions) - acknowledged in (0, 1)
        assert store.take_notices() == []


def test_two_processes_on_one_session_lose_no_turn(town_files, store, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_MAX_TURNS", "100")
    store.settings = store.settings.model_copy(update={"max_turns": 100})
    writers = {question: batch(town_files) for question in ("hospitals", "roads")}
    for question, writer in writers.items():
        writer.stdin.write(line(question))
        writer.stdin.flush()
    for writer in writers.values():
        writer.stdout.readline()  # both are up before the race
    for question, writer in writers.items():
        writer.stdin.write(line(question) * 19)
        writer.stdin.flush()
    assert [writer.communicate(timeout=120)[1] for writer in writers.values()] == ["", ""]
    turns = store.load("talk").turns
    assert ([turn.number for turn in turns], sum(turn.question == "roads" for turn in turns)) == (
        list(range(1, 41)),
        20,
    )


FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))"
# Root may write anywhere unless it gives up the capability to (prctl's PR_CAPBSET_DROP of CAP_DAC_OVERRIDE).
READ_ONLY = """
import ctypes, os, sys
if os.geteuid() == 0 and "AS_A_USER" not in os.environ:
    ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)
    os.execve(sys.executable, sys.orig_argv, os.environ | {"AS_A_USER": "1"})
"""


@posix_only
@pytest.mark.parametrize("obstacle", [FULL_DISK, READ_ONLY], ids=["full disk", "read-only"])
def test_the_chat_goes_on_and_says_what_it_could_not_save(town_files, store, obstacle, run):
    run("batch", *town_files, stdin=line("hospitals in Northgate").encode())
    before = store.path("talk").read_bytes()
    store.folder.chmod(0o500 if obstacle == READ_ONLY else 0o700)
    out, err = batch(town_files, obstacle).communicate(
        line("which of those have a helipad") + line("total beds of those"), timeout=120
    )
    store.folder.chmod(0o700)
    assert [json.loads(answer)["value"] for answer in out.splitlines()] == [None, 400]
    assert ("could not be saved" in err, store.path("talk").read_bytes()) == (True, before)
    assert not list(store.folder.glob(".*draft*"))


def test_a_clock_that_jumps(talk, store, clock):
    talk.ask("hospitals")
    clock.now -= timedelta(days=400)
    assert talk.ask("how many of those").count == 4
    clock.now += timedelta(hours=73)
    assert talk.ask("how many of those").status == "needs_clarification"
    assert "idle for longer than" in store.take_notices()[0]


CLOSE_WHEN_BUSY = """
import sys
from PySide6.QtCore import QTimer
from mapchat.cli import main
from mapchat.ui.shell.window import MainWindow

start, moment = MainWindow.start, sys.argv.pop(1)

def watched(window, *arguments):
    def look():
        loaded, pending = window.workspace.project.snapshot.layers, window.chat.dock.transcript.pending
        if moment == "stream" and loaded and not pending:
            window.chat.ask("Where would you worry?")
        busy = {
            "load": window.status.bar.value() > 0,
            "frame": loaded and window.canvas.worker.busy,
            "stream": pending and "Half" in pending.text(),
        }
        if busy[moment]:
            print("closing in mid-" + moment)
            timer.stop()
            window.close()

    timer = QTimer(window, interval=1)
    timer.timeout.connect(look)
    timer.start()
    start(window, *arguments)

MainWindow.start = watched
main()
"""


@pytest.mark.parametrize("moment", ["load", "frame", "stream"])
def test_closing_the_window_in_the_middle_of_work(moment, tmp_path, service, use, data_dir):
    use("ollama")
    service.script.append(Say("Half of a reply", ending="stall"))
    points = shapely.points(np.random.default_rng(1).normal(0, 1, (60_000, 2)))
    geopandas.GeoDataFrame(geometry=points, crs=4326).to_file(tmp_path / "many.gpkg", SPATIAL_INDEX="NO")
    window = python(CLOSE_WHEN_BUSY, moment, tmp_path / "many.gpkg")
    out, err = window.communicate(timeout=120)
    assert (window.returncode, out, "Traceback" in err) == (0, f"closing in mid-{moment}\n", False)
    assert not list(data_dir.glob("logs/*"))


def test_the_log_rotates_and_holds_no_key(data_dir, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_API_KEY", "plain-looking-secret")
    monkeypatch.setattr("mapchat.crash_log.MAX_LOG_BYTES", 300)
    told = [record(ValueError("sent plain-looking-secret as Bearer abcdefgh12345 " * 4)) for _ in range(9)]
    logs = [path.read_text() for path in (data_dir / "logs").iterdir()]
    assert (len(logs), "mapchat.log" in told[0], "ValueError" in logs[0]) == (3, True, True)
    assert not any(secret in text for text in logs + told for secret in ("plain-looking-secret", "abcdefgh12345"))
