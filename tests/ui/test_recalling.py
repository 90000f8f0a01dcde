"""Clear Memory, and the analyses that a reopened project offers."""

from mapchat.ui.chat.clearing import clear_memory


def test_clear_memory_says_what_it_cleared_and_asks_only_about_notes(saved, data_dir):
    said = []

    def clear():
        clear_memory(saved.window, saved.workspace, said.append)
        saved.settle()
        return saved.questions(), len(list(data_dir.glob("recall/*/*")))

    saved.ask("hospitals")
    assert (clear(), said) == (([], 0), ["Cleared this conversation (1 question)."])
    saved.ask("hospitals")
    saved.command("New Conversation")
    saved.ask("roads")
    saved.will_press("Cancel")
    assert (clear(), len(said)) == ((["roads"], 1), 1)
    saved.will_press("Clear Memory")
    assert clear() == ([], 0)
    assert said[1] == "Cleared this conversation (1 question) and the note on an earlier conversation."
