"""Clear Memory: it says what it cleared, and asks first only when notes would go too."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from mapchat.geo.text import counted
from mapchat.memory.notes import Note
from mapchat.ui import prompts
from mapchat.workspace.workspace import Workspace


def clear_memory(parent: QWidget, workspace: Workspace, say: Callable[[str], object]) -> None:
    """`say` is told what was cleared, once the dock is empty. Nothing is said if the user cancels."""
    chat, key = workspace.chat, workspace.project.key

    def clear(notes: Sequence[Note] = ()) -> None:
        if workspace.project.key != key:  # another was opened while the notes were read
            return
        if notes and not prompts.choose(
            parent,
            "Clear Memory",
            f"Delete {_remembered(len(chat.turns), len(notes))}? This cannot be undone.\n\n"
            "New Conversation starts afresh and keeps the notes.",
            "Clear Memory",
        ):
            return
        cleared = _remembered(len(chat.turns), len(notes))
        chat.clear_memory()
        say(f"Cleared {cleared}." if cleared else "Memory is clear: this project has no conversation and no notes.")

    if workspace.project.path is None or workspace.stores.notes.had_none(key):
        clear()
    else:
        chat.read_notes(clear)


def _remembered(questions: int, notes: int) -> str:
    earlier = "the note on an earlier conversation" if notes == 1 else f"the {notes} notes on earlier conversations"
    parts = [f"this conversation ({counted(questions, 'question')})"] * bool(questions) + [earlier] * bool(notes)
    return " and ".join(parts)
