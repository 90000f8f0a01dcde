"""The commands that set up a language model, and what it is told."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from mapchat.errors import MapChatError
from mapchat.providers.endpoint import SERVICES
from mapchat.settings import Settings, save_settings
from mapchat.ui import prompts
from mapchat.ui.chat.memory_dialog import InstructionsDialog, MemoryDialog
from mapchat.workspace.workspace import Workspace


class ModelActions(QObject):
    settings_changed = Signal()

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace

    def edit_settings(self) -> None:
        from mapchat.ui.chat.settings_dialog import SettingsDialog  # brings in the providers

        dialog = SettingsDialog(self._window, self._workspace.settings)
        if dialog.run():
            self._use(dialog.settings)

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

    def switch_to(self, provider: str) -> bool:
        try:
            self._use(save_settings(self._workspace.settings, {"provider": provider}))
        except MapChatError as error:
            prompts.tell(self._window, str(error))
            return False
        return True

    def _use(self, settings: Settings) -> None:
        self._workspace.store.settings = settings
        self.settings_changed.emit()

    def show_memory(self) -> None:
        MemoryDialog(self._window, self._workspace.stores.notes, self._workspace.project).run()

    def edit_instructions(self, *, unseen: bool = False) -> bool:
        project = self._workspace.project
        dialog = InstructionsDialog(self._window, project.preferences.instructions, unseen=unseen)
        if not dialog.run():
            return False
        text = dialog.text.toPlainText()
        self._workspace.stores.approvals.give(text)
        if text != project.preferences.instructions:
            project.set_preferences(instructions=text)
        return True

    def review_instructions(self) -> bool:
        """Show instructions from elsewhere before their first use. False if the user would rather not ask."""
        workspace = self._workspace
        seen = workspace.settings.provider == "builtin" or workspace.stores.approvals.covers(
            workspace.project.preferences.instructions
        )
        return seen or self.edit_instructions(unseen=True)
