"""The menus and the toolbar, declared as data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from mapchat.geo.shapes import Kind
from mapchat.ui import theme
from mapchat.ui.map.sketch_tool import SketchTool
from mapchat.workspace.events import LayersChanged, PreferencesChanged, SaveStateChanged, SelectionChanged

if TYPE_CHECKING:
    from mapchat.ui.shell.window import MainWindow

Key = QKeySequence.StandardKey


@dataclass(frozen=True)
class Spec:
    text: str
    run: Callable[[], object]
    keys: Key | str | None = None
    icon: str = ""  # an action with one is on the toolbar too
    needs: str = ""  # one of the conditions in `Actions._available`
    is_on: Callable[[], bool] | None = None  # for one that has a tick
    panel_key: bool = False  # whether its key works only in the layer panel


def _menus(window: "MainWindow") -> dict[str, list[Spec | None]]:
    """None is a separator."""
    files, layers, view, canvas, chat = window.files, window.layer_actions, window.map, window.canvas, window.chat.dock
    tools = window.tools

    def tool(text: str, own: SketchTool, keys: str, icon: str) -> Spec:
        return Spec(text, partial(tools.toggle, own), keys, icon, is_on=lambda: own.is_on)

    def on_layer(run: Callable[[str], object]) -> Callable[[], object]:
        return lambda: layers.layer and run(layers.layer.id)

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
            Spec("Export Repor&t…", window.exporter.export_report, Key.Print, needs="layer"),
            None,
            Spec("&Quit", window.close, "Ctrl+Q"),
        ],
        "&Edit": [
            Spec("&Undo", window.undoing.undo, Key.Undo, "undo", needs="undo"),
            Spec("&Redo", window.undoing.redo, Key.Redo, "redo", needs="redo"),
        ],
        "&View": [
            Spec("&Back", window.history.back, Key.Back, "back"),
            Spec("&Forward", window.history.forward, Key.Forward, "forward"),
            Spec("&Go To…", window.go_to.take_focus, "Ctrl+G"),
            None,
            Spec("Zoom &In", partial(canvas.zoom_by, 2), Key.ZoomIn, "zoom-in"),
            Spec("Zoom &Out", partial(canvas.zoom_by, 0.5), Key.ZoomOut, "zoom-out"),
            Spec("Zoom to &All", view.zoom_to_all, "Ctrl+0", "zoom-all"),
            Spec("Zoom to &Selection", view.zoom_to_selection, "Ctrl+J", needs="selected shapes"),
            None,
            Spec("Select by &Dragging", tools.toggle_selecting, "Ctrl+D", "select", is_on=lambda: canvas.drags_select),
            Spec("&Clear Selection", view.clear_marks, "Ctrl+Shift+A", "deselect"),
            None,
            Spec(
                "Online Base&map",
                window.basemap.toggle,
                "Ctrl+B",
                "basemap",
                is_on=lambda: bool(window.basemap.template),
            ),
            Spec("&XYZ Basemap…", window.basemap.choose),
            None,
        ],
        "&Layer": [
            Spec("&Add from Server…", window.importer.choose_from_server, "Ctrl+Shift+U"),
            Spec("Refres&h from Server", layers.reload, needs="server"),
            None,
            Spec("Zoo&m to Layer", layers.zoom_to, needs="shapes"),
            Spec("Attribute &Table", window.show_table, "Ctrl+T", "table", needs="layer"),
            Spec("&Style and Labels…", layers.edit_style, "Ctrl+Shift+L", "style", needs="shapes"),
            Spec("&Fields and Privacy…", layers.edit_fields, needs="layer"),
            Spec("Str&eets…", layers.edit_streets, needs="lines"),
            Spec("Re&name", window.panel.rename_current, "F2", needs="layer"),
            Spec("E&xport Layer…", layers.export, needs="layer"),
            Spec("Re&load", layers.reload, "F5", needs="source"),
            Spec("L&ocate File…", layers.locate, needs="file"),
            None,
            Spec("&Calculate Field…", on_layer(window.plans.calculate_field), needs="layer"),
            Spec("&Join a Table…", on_layer(window.plans.join), needs="layer"),
            Spec("Edit &Plan…", on_layer(window.plans.edit_layer_plan), needs="result"),
            Spec("Free&ze", layers.freeze, needs="result"),
            None,
            Spec("Move &Up", layers.move_up, "Ctrl+Up", needs="layer", panel_key=True),
            Spec("Move &Down", layers.move_down, "Ctrl+Down", needs="layer", panel_key=True),
            Spec("&Remove", layers.remove, Key.Delete, needs="layer", panel_key=True),
        ],
        "&Tools": [
            tool("Measure &Length", tools.length, "Ctrl+M", "ruler"),
            tool("Measure &Area", tools.area, "Ctrl+Shift+M", "measure-area"),
            tool("&Draw an Area to Ask About", tools.drawing, "Ctrl+R", "draw-area"),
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
        "&Help": [Spec("&Manual", window.show_manual, "F1"), Spec("&About MapChat", window.about)],
    }


def _name(text: str) -> str:
    return text.replace("&", "").removesuffix("…")


def _set_tip(action: QAction, name: str) -> None:
    action.setToolTip(
        theme.tooltip(f"{name} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})").replace(
            "<qt>", "<qt><nobr>"
        )
    )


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
        window.workspace.events.watch(
            self.refresh, LayersChanged, PreferencesChanged, SelectionChanged, SaveStateChanged
        )

    def __getitem__(self, name: str) -> QAction:
        return next(action for action, spec in self._specs.items() if _name(spec.text) == name)

    def _add(self, menu: QMenu, spec: Spec) -> QAction:
        action = menu.addAction(spec.text)
        action.setCheckable(spec.is_on is not None)
        if spec.keys is not None:
            action.setShortcuts(
                [QKeySequence(spec.keys)] if isinstance(spec.keys, str) else QKeySequence.keyBindings(spec.keys)
            )
            _set_tip(action, _name(spec.text))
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
        workspace, available = self._window.workspace, self._available()
        for action, spec in self._specs.items():
            action.setEnabled(available[spec.needs])
            action.setChecked(bool(spec.is_on and spec.is_on()))
        self.recent.setEnabled(bool(workspace.last_open.state.recent))
        for verb, change in (("Undo", workspace.history.name("undo")), ("Redo", workspace.history.name("redo"))):
            name = f"{verb} {change}" if change else verb
            self[verb].setText(f"&{theme.without_mnemonic(name)}")
            _set_tip(self[verb], name)

    def _available(self) -> dict[str, bool]:
        workspace, current = self._window.workspace, self._window.layer_actions.layer
        snapshot = workspace.snapshot
        return {
            "": True,
            "layer": bool(snapshot.layers),
            "shapes": bool(current and not current.data.is_table),
            "lines": bool(current and current.shapes.kind == Kind.LINE),
            "file": bool(current and not current.entry.recipe and not current.entry.source.remote),
            "server": bool(current and current.entry.source.remote),
            "result": bool(current and current.is_live),
            "source": bool(current and (current.is_live or not current.entry.recipe)),
            "selection": bool(len(snapshot.selection)),
            "selected shapes": any(not snapshot.layer(each).data.is_table for each in snapshot.selection.layers),
            "undo": workspace.history.name("undo") is not None,
            "redo": workspace.history.name("redo") is not None,
        }
