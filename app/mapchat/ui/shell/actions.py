"""The menus and the toolbar, declared as data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from mapchat.ui import theme
from mapchat.workspace.events import LayersChanged, SaveStateChanged, SelectionChanged

if TYPE_CHECKING:
    from mapchat.ui.shell.window import MainWindow

Key = QKeySequence.StandardKey


@dataclass(frozen=True)
class Spec:
    text: str
    run: Callable[[], object]
    keys: Key | str | None = None
    icon: str = ""  # an action with one is on the toolbar too
    needs: str = ""  # "layer", "shapes" (a layer that is not a table), "selection" or "selected shapes"
    checkable: bool = False
    panel_key: bool = False  # whether its key works only in the layer panel


def _menus(window: "MainWindow") -> dict[str, list[Spec | None]]:
    """None is a separator."""
    files, layers, view, canvas, chat = window.files, window.layer_actions, window.map, window.canvas, window.chat.dock
    return {
        "&File": [
            Spec("&New Project", files.new, Key.New),
            Spec("&Open Project…", files.choose_and_open, Key.Open, "open"),
            Spec("Open Sa&mple Map", files.open_sample),
            Spec("&Save", files.save, Key.Save, "save"),
            Spec("Save &As…", files.save_as, "Ctrl+Shift+S"),
            Spec("&Close Project", files.new, "Ctrl+W"),
            None,
            Spec("Add &Layer…", window.importer.choose_files, "Ctrl+L", "add-layer"),
            Spec("&Export Selection…", window.exporter.export_selection, "Ctrl+E", needs="selection"),
            Spec("Export Map as &Image…", window.exporter.export_map),
            None,
            Spec("&Quit", window.close, "Ctrl+Q"),
        ],
        "&View": [
            Spec("&Back", window.history.back, Key.Back, "back"),
            Spec("&Forward", window.history.forward, Key.Forward, "forward"),
            Spec("&Go To…", window.go_to.setFocus, "Ctrl+G"),
            None,
            Spec("Zoom &In", partial(canvas.zoom_by, 2), Key.ZoomIn, "zoom-in"),
            Spec("Zoom &Out", partial(canvas.zoom_by, 0.5), Key.ZoomOut, "zoom-out"),
            Spec("Zoom to &All", view.zoom_to_all, "Ctrl+0", "zoom-all"),
            Spec("Zoom to &Selection", view.zoom_to_selection, "Ctrl+J", needs="selected shapes"),
            None,
            Spec(
                "Select by &Dragging",
                lambda: canvas.set_select_mode(not canvas.drags_select),
                "Ctrl+D",
                "select",
                checkable=True,
            ),
            Spec("&Clear Selection", view.clear_marks, "Ctrl+Shift+A", "deselect"),
            None,
            Spec("Online Base&map", window.basemap.toggle, "Ctrl+B", "basemap", checkable=True),
            Spec("&XYZ Basemap…", window.basemap.choose),
            None,
        ],
        "&Layer": [
            Spec("&Zoom to Layer", layers.zoom_to, needs="shapes"),
            Spec("Attribute &Table", window.show_table, "Ctrl+T", "table", needs="layer"),
            Spec("&Style and Labels…", layers.edit_style, "Ctrl+Shift+L", "style", needs="shapes"),
            Spec("&Fields and Privacy…", layers.edit_fields, needs="layer"),
            Spec("Re&name", window.panel.rename_current, "F2", needs="layer"),
            Spec("&Export Layer…", layers.export, needs="layer"),
            Spec("Re&load", layers.reload, "F5", needs="layer"),
            Spec("L&ocate File…", layers.locate, needs="layer"),
            None,
            Spec("Move &Up", layers.move_up, "Ctrl+Up", needs="layer", panel_key=True),
            Spec("Move &Down", layers.move_down, "Ctrl+Down", needs="layer", panel_key=True),
            Spec("&Remove", layers.remove, Key.Delete, needs="layer", panel_key=True),
        ],
        "&Chat": [
            Spec("&Ask a Question", window.focus_chat, "Ctrl+K"),
            Spec("&New Conversation", chat.new_conversation.click, "Ctrl+Shift+N"),
            Spec("&Clear Memory", chat.clear_memory.click),
            None,
            Spec("&Memory…", window.models.show_memory),
            Spec("Project &Instructions…", window.models.edit_instructions),
            Spec("&Settings…", window.models.edit_settings, "Ctrl+,", "settings"),
        ],
        "&Help": [Spec("&About MapChat", window.about)],
    }


def _name(text: str) -> str:
    return text.replace("&", "").removesuffix("…")


class Actions:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self._specs: dict[QAction, Spec] = {}
        self.menus: dict[str, QMenu] = {}
        toolbar = window.addToolBar("Toolbar")
        toolbar.setObjectName("toolbar")
        toolbar.setMovable(False)
        for title, specs in _menus(window).items():
            menu = self.menus[_name(title)] = window.menuBar().addMenu(title)
            if any(spec and spec.icon for spec in specs) and toolbar.actions():
                toolbar.addSeparator()
            for spec in specs:
                action = self._add(menu, spec) if spec else menu.addSeparator()
                if spec and spec.icon:
                    toolbar.addAction(action)
        toolbar.addSeparator()
        toolbar.addWidget(window.go_to)
        self.recent = QMenu("Open &Recent", window)
        self.recent.aboutToShow.connect(self._list_recent)
        self.menus["File"].insertMenu(self["Open Sample Map"], self.recent)
        window.panel.addActions(self.menus["Layer"].actions())
        window.workspace.events.watch(self.refresh, LayersChanged, SelectionChanged, SaveStateChanged)

    def __getitem__(self, name: str) -> QAction:
        return next(action for action, spec in self._specs.items() if _name(spec.text) == name)

    def _add(self, menu: QMenu, spec: Spec) -> QAction:
        action = menu.addAction(spec.text)
        action.setCheckable(spec.checkable)
        if spec.keys is not None:
            action.setShortcuts(
                [QKeySequence(spec.keys)] if isinstance(spec.keys, str) else QKeySequence.keyBindings(spec.keys)
            )
            action.setToolTip(
                f"{_name(spec.text)} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})"
            )
        if spec.panel_key:
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(lambda: spec.run())
        self._specs[action] = spec
        return action

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self._window.workspace.last_open.state.recent:
            self.recent.addAction(theme.without_mnemonic(str(path)), partial(self._window.files.open, path))

    def load_icons(self) -> None:
        for action, spec in self._specs.items():
            if spec.icon:
                action.setIcon(theme.icon(spec.icon))
                action.setIconVisibleInMenu(False)

    def refresh(self) -> None:
        snapshot = self._window.workspace.snapshot
        available = {"": True, "layer": bool(snapshot.layers), "selection": bool(len(snapshot.selection))}
        current = self._window.layer_actions.layer
        available["shapes"] = current is not None and not current.data.is_table
        available["selected shapes"] = any(not snapshot.layer(each).data.is_table for each in snapshot.selection.layers)
        for action, spec in self._specs.items():
            action.setEnabled(available[spec.needs])
        self.recent.setEnabled(bool(self._window.workspace.last_open.state.recent))
        self["Online Basemap"].setChecked(bool(self._window.basemap.template))
