"""The commands that set up a language model, and what it is told."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from mapchat.errors import MapChatError
from mapchat.providers.endpoint import SERVICES
from mapchat.ui import prompts
from mapchat.ui.chat.memory_dialog import InstructionsDialog, MemoryDialog
from mapchat.workspace.commands import SetInstructions
from mapchat.workspace.workspace import Workspace


class ModelActions(QObject):
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace

    def edit_settings(self) -> None:
        from mapchat.ui.chat.settings_dialog import SettingsDialog  # brings in the providers

        SettingsDialog(self._window, self._workspace).run()

    def last_model(self) -> tuple[str, str] | None:
        """The provider that was last set up, and what to call it, if the user is free to switch to it."""
        settings = self._workspace.settings
        provider = next((name for name in reversed(settings.services) if name in SERVICES), None)
        if provider is None or "provider" in settings.locked:
            return None
        return (
            provider,
            f"{settings.services[provider].get('model') or SERVICES[provider].model} ({SERVICES[provider].title})",
        )

    def switch_to(self, provider: str, then: Callable[[], object] = lambda: None) -> None:
        self._workspace.change_settings({"provider": provider}, then, self._refuse)

    def _refuse(self, error: MapChatError) -> None:
        prompts.tell(self._window, str(error))

    def show_memory(self) -> None:
        MemoryDialog(self._window, self._workspace.chat).run()

    def edit_instructions(self, *, unseen: bool = False) -> bool:
        project = self._workspace.project
        dialog = InstructionsDialog(self._window, project.preferences.instructions, unseen=unseen)
        if not dialog.run():
            return False
        text = dialog.text.toPlainText()
        self._workspace.chat.approve(text)
        self._workspace.do(SetInstructions(text))
        return True

    def review_instructions(self) -> bool:
        """Show instructions from elsewhere before their first use. False if the user would rather not ask."""
        return not self._workspace.has_unseen_instructions or self.edit_instructions(unseen=True)
