"""Clear Memory, and the analyses that a reopened project offers."""

from PySide6.QtWidgets import QLabel


def test_clear_memory_says_what_it_cleared_and_asks_only_about_notes(saved, data_dir):
    def clear():
        saved.command("Clear Memory")
        return saved.questions(), len(list(data_dir.glob("recall/*/*")))

    saved.ask("hospitals")
    assert (clear(), saved.notices()) == (([], 0), ["Cleared this conversation (1 question)."])
    saved.ask("hospitals")
    saved.command("New Conversation")
    saved.ask("roads")
    saved.will_press("Cancel")
    assert clear() == (["roads"], 1)
    saved.will_press("Clear Memory")
    assert clear() == ([], 0)
    assert saved.notices() == ["Cleared this conversation (1 question) and the note on an earlier conversation."]


def test_a_reopened_project_offers_its_analyses_and_a_click_runs_one(saved, start):
    path = saved.project.path
    saved.ask("total beds")
    saved.ask("how many hospitals are in Northgate")
    saved.command("Close Project")
    saved.window.close()
    app = start(path)
    offer = app.dock.findChild(QLabel, "recalled")
    assert "How many hospitals are in Northgate?" in offer.text()
    offer.linkActivated.emit("1")
    app.settle()
    assert app.cards[-1].turn.answer.value == 590
