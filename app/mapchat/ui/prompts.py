"""Message boxes and file choosers. Their text is always plain, since it quotes files and data."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from mapchat.ui.theme import without_mnemonic
from mapchat.ui.titles import window_title


def _box(parent: QWidget | None, icon: QMessageBox.Icon, title: str, text: str) -> QMessageBox:
    box = QMessageBox(icon, title, "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box


def tell(parent: QWidget | None, text: str, title: str = "MapChat", *, warning: bool = True) -> None:
    """Returns at once."""
    box = _box(parent, QMessageBox.Icon.Warning if warning else QMessageBox.Icon.Information, title, text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def tell_and_wait(text: str, title: str) -> None:
    """Shows a failure that leaves no window, and returns once the box is closed."""
    _box(None, QMessageBox.Icon.Critical, title, text).exec()


def choose(parent: QWidget, title: str, text: str, *options: str) -> str | None:
    """The option that was picked, or None for Cancel. The first is the default."""
    box = _box(parent, QMessageBox.Icon.Question, title, text)
    buttons = {option: box.addButton(without_mnemonic(option), QMessageBox.ButtonRole.AcceptRole) for option in options}
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(buttons[options[0]])
    box.exec()
    picked = next((option for option, button in buttons.items() if button is box.clickedButton()), None)
    box.deleteLater()
    return picked


def files_to_open(parent: QWidget, title: str, kinds: str) -> list[Path]:
    return [Path(name) for name in QFileDialog.getOpenFileNames(parent, window_title(title), "", kinds)[0]]


def file_to_save(parent: QWidget, title: str, suggested: Path, kinds: dict[str, str]) -> Path | None:
    """`kinds` has a name for each suffix. The chosen kind's suffix is added if the name has none of them."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    name, chosen = QFileDialog.getSaveFileName(parent, title, str(suggested), ";;".join(filters))
    if not name or Path(name).suffix.lower() in kinds:
        return Path(name) if name else None
    path = Path(name + filters.get(chosen, next(iter(kinds))))
    return None if path.exists() and not choose(parent, title, f"{path.name} exists. Replace it?", "Replace") else path
