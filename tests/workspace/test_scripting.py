import subprocess
import sys

from mapchat.project.file import save_project
from mapchat.project.opening import open_sources
from mapchat.workspace import scripting
from mapchat.workspace.scripting import Inquiry
from support.data import WEST_TOWN


def test_a_pose_lasts_for_one_question_and_a_map_command_is_only_reported(town_files):
    workspace = scripting.open_for_questions(town_files)
    before = workspace.project.snapshot
    posed = Inquiry(question="hospitals", bbox=list(WEST_TOWN), select={"roads": [0]}, hide=["districts"])
    assert scripting.answer(workspace, posed).count == 2
    assert scripting.answer(workspace, Inquiry(question="hide hospitals")).actions[0].type == "hide"
    assert scripting.answer(workspace, Inquiry(question="hospitals")).count == 4
    assert workspace.project.snapshot is before


def test_an_unexpected_error_is_an_answer(town_files, monkeypatch):
    monkeypatch.setattr("mapchat.assistant.conversation.ask", lambda *_: {}["surprise"])
    answer = scripting.answer(scripting.open_for_questions(town_files), Inquiry(question="hospitals"))
    assert (answer.status, "surprise" in answer.text) == ("error", True)


def test_text_that_is_not_unicode_is_asked_and_named(town_files):
    workspace = scripting.open_for_questions(town_files)
    scripting.answer(workspace, Inquiry(question="hospitals \udcff", session="\udcff"))
    assert len(scripting.request(workspace, Inquiry(question="", session="\udcff")).history) == 2


def test_notices_name_a_missing_file_and_leave_the_windows_state_alone(town_files, tmp_path, data_dir):
    save_project(open_sources(town_files), tmp_path / "town.mapchat")
    town_files[0].unlink()
    data_dir.mkdir()
    (data_dir / "state.json").write_text("{")
    notices = []
    workspace = scripting.open_for_questions([tmp_path / "town.mapchat"], on_notice=notices.append)
    assert scripting.answer(workspace, Inquiry(question="hospitals")).count == 4
    assert [town_files[0].name in notice for notice in notices] == [True]


def test_importing_the_workspace_loads_neither_qt_nor_the_engine():
    heavy = {"PySide6", "pandas", "duckdb", "mapchat.assistant.conversation"}
    script = f"import sys, mapchat.workspace.scripting; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
