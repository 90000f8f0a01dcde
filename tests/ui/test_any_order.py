"""Whatever the analyst does, in whatever order: dock and store agree, and nothing crosses between projects."""

import shutil

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from mapchat.project.file import save_project
from mapchat.project.opening import open_sources
from mapchat.ui.shell import application
from support.window import off_thread

QUESTIONS = ["hospitals", "how many of those", "and now?", "roads in the same area", "the selection", "gibberish"]


def test_any_order(start, town_files, tmp_path, data_dir, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_MAX_TURNS", "3")
    paths = [tmp_path / f"{name}.mapchat" for name in "ab"]
    for path in paths:
        save_project(open_sources(town_files), path)

    class Analyst(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            shutil.rmtree(data_dir, ignore_errors=True)
            self.app, self.asked, self.noted = start(paths[0]), [], set()

        def _ended(self):
            """Changes are discarded, so that no dialog asks about them."""
            if any(card.turn.answer.status == "answered" for card in self.app.cards) and self.app.project.path:
                self.noted.add(self.app.project.key)
            self.app.project.modified, self.asked = False, []

        @rule(questions=st.lists(st.sampled_from(QUESTIONS), min_size=1, max_size=2))
        def ask(self, questions):
            for question in questions:
                self.app.ask(question)
                self.asked.append(question)

        @rule(pixels=st.integers(-300, 300))
        def pan(self, pixels):
            self.app.canvas.set_viewport(self.app.canvas.viewport.panned(pixels, 0))

        @rule()
        def select(self):
            self.app.click(self.app.canvas)

        @precondition(lambda self: self.app.project.snapshot.layers)
        @rule()
        def remove_layer(self):
            self.app.command("Remove")

        @rule()
        def clear(self):
            self.noted.discard(self.app.project.key)
            self.asked = []
            self.app.command("Clear Memory")

        @rule(command=st.sampled_from(["New Project", "Close Project", "New Conversation"]))
        def end(self, command):
            self._ended()
            self.app.command(command)

        @rule(path=st.sampled_from(paths))
        def open(self, path):
            self._ended()
            self.app.window.files.open(path)
            self.app.settle()

        @rule()
        def restart(self):
            self.teardown()
            self.app = start()

        @invariant()
        def dock_and_store_agree(self):
            workspace = self.app.workspace
            assert self.app.questions() == self.asked[-3:]
            assert [session.project for session in off_thread(workspace.store.sessions)] == [
                self.app.project.key
            ] * bool(self.asked)
            assert set(workspace.stores.notes.projects()) == self.noted

        def teardown(self):
            self.app.project.modified = False
            self.app.window.close()

    run_state_machine_as_test(Analyst, settings=settings(max_examples=12, stateful_step_count=12))


def test_an_unexpected_error_shows_a_dialog_and_is_logged(app, data_dir, monkeypatch):
    monkeypatch.setattr("PySide6.QtWidgets.QApplication.activeWindow", lambda: app.window)
    application.report_error(KeyError, KeyError("surprise"), None)
    assert "unexpected error" in app.dismiss_message()
    assert "surprise" in (data_dir / "logs" / "mapchat.log").read_text()
    shutil.rmtree(data_dir / "logs")
