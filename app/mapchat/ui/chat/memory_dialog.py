"""The Memory view, and the project's instructions for a model."""

from PySide6.QtWidgets import QDialogButtonBox, QListWidget, QPlainTextEdit, QWidget

from mapchat.errors import InputError
from mapchat.memory.notes import Note
from mapchat.project.project import MAX_INSTRUCTIONS_CHARACTERS
from mapchat.ui import theme
from mapchat.ui.dialog import Dialog
from mapchat.workspace.chat import Chat


class MemoryDialog(Dialog):
    def __init__(self, parent: QWidget, chat: Chat) -> None:
        super().__init__(parent, "Memory", accept=None)
        self._chat = chat
        self._notes: list[Note] = []
        self.list = QListWidget()
        self.list.setAccessibleName("Notes")
        self.list.setWordWrap(True)
        self.list.setSpacing(4)
        self.delete = self.buttons.addButton("&Delete Note", QDialogButtonBox.ButtonRole.ActionRole)
        self.delete.clicked.connect(self._delete)
        about = (
            "When a conversation in a saved project ends, a note is kept. "
            "The last 3 stay for 90 days, and start the next conversation."
        )
        self.body.addWidget(theme.plain_label(about, "muted"))
        self.body.addWidget(self.list)
        self.resize(620, 440)
        self._read_notes()

    def _read_notes(self) -> None:
        self.list.clear()
        self.list.addItem("Reading the notes…")
        self.delete.setEnabled(False)
        self._chat.read_notes(self.while_open(self._show_notes))

    def _show_notes(self, notes: list[Note]) -> None:
        self._notes = notes
        self.list.clear()
        self.list.addItems([note.as_text() for note in notes] or ["There are no notes on this project."])
        self.list.setCurrentRow(0 if notes else -1)
        self.delete.setEnabled(bool(notes))

    def _delete(self) -> None:
        self._chat.delete_note(self._notes[self.list.currentRow()], self.report)
        self._read_notes()


class InstructionsDialog(Dialog):
    def __init__(self, parent: QWidget, instructions: str, *, unseen: bool = False) -> None:
        super().__init__(parent, "Project Instructions", "Use These" if unseen else "OK")
        self.text = QPlainTextEdit(instructions)
        self.text.setAccessibleName("Instructions")
        self.text.setTabChangesFocus(True)
        self.text.setPlaceholderText("For example: You help a fire chief. Give distances in miles.")
        about = "Saved with the project, and sent to a language model with every question."
        unseen_about = (
            "This project came with instructions for the language model. "
            "Read them before they are used; you can change or delete them."
        )
        self.body.addWidget(theme.plain_label(unseen_about if unseen else about))
        self.body.addWidget(self.text)
        self.resize(560, 320)

    def apply(self) -> None:
        if len(self.text.toPlainText()) > MAX_INSTRUCTIONS_CHARACTERS:
            raise InputError(f"Instructions can have at most {MAX_INSTRUCTIONS_CHARACTERS:,} characters. Shorten them.")
