"""Titles that quote a layer or a file. Qt reads "[*]" in any title, and "&" in one that it draws itself."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QWidget

from mapchat.ui.theme import without_mnemonic


def window_title(text: str) -> str:
    return text.replace("[*]", "[*][*]")


class TitledDock(QDockWidget):
    """A dock whose title can change, while its entry in the View menu keeps the `name`."""

    def __init__(self, name: str, parent: QWidget) -> None:
        super().__init__(name, parent)
        self._name = self._title = name
        self.topLevelChanged.connect(self._show_title)

    def set_title(self, title: str = "") -> None:
        self._title = title or self._name
        self._show_title()

    def _show_title(self) -> None:
        system_draws_it = self.isFloating() and not self.windowFlags() & Qt.WindowType.FramelessWindowHint
        self.setWindowTitle(window_title(self._title if system_draws_it else without_mnemonic(self._title)))
        self.toggleViewAction().setText(self._name)
