"""The main window: it builds the parts and connects them."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QPointF, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from mapchat import __version__
from mapchat.errors import InputError
from mapchat.geo.view import View
from mapchat.project.map_layer import MapLayer
from mapchat.project.opening import project_among
from mapchat.project.project import Project
from mapchat.ui import prompts, theme
from mapchat.ui.chat.card_actions import CardActions
from mapchat.ui.chat.chat_controller import ChatController
from mapchat.ui.chat.chat_dock import ChatDock
from mapchat.ui.chat.model_actions import ModelActions
from mapchat.ui.chat.plan_actions import PlanActions
from mapchat.ui.exporting import Exporter
from mapchat.ui.layers.importing import Importer
from mapchat.ui.layers.layer_actions import LayerActions
from mapchat.ui.layers.layer_panel import LayerPanel
from mapchat.ui.layers.refreshing import Refresher
from mapchat.ui.map.basemap import Basemap
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.map.extract_fetcher import ExtractFetcher
from mapchat.ui.map.go_to import GoToBox
from mapchat.ui.map.hover import HoverLabel
from mapchat.ui.map.identify import IdentifyDock
from mapchat.ui.map.map_controller import MapController, coordinates_text
from mapchat.ui.map.navigation import ViewHistory
from mapchat.ui.map.tool_box import ToolBox
from mapchat.ui.shell.actions import Actions
from mapchat.ui.shell.notices import ProjectNotices
from mapchat.ui.shell.project_files import ProjectFiles
from mapchat.ui.shell.source_watch import SourceWatch
from mapchat.ui.shell.status_bar import StatusBar
from mapchat.ui.shell.street_builder import StreetBuilder
from mapchat.ui.shell.undoing import Undoing
from mapchat.ui.table.table_dock import TableDock
from mapchat.ui.titles import window_title
from mapchat.ui.workers import Courier, Worker
from mapchat.workspace.commands import SetView
from mapchat.workspace.events import Answered, ProjectSwitched, SaveStateChanged, SelectionChanged, SettingsChanged
from mapchat.workspace.workspace import Workspace

_ABOUT = (
    f"MapChat {__version__}\n\nAnswers questions about what is on the map, exactly or not at all.\n\n"
    "Sample map © OpenStreetMap contributors (ODbL). Backdrop: Natural Earth.\n\n"
    "Built with Qt and GEOS, under the GNU LGPL, and with GDAL, PROJ, DuckDB and WordNet. "
    "The desktop bundle has all their licences in THIRD_PARTY_NOTICES.txt."
)


class MainWindow(QMainWindow):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        workspace.work_in_background(Courier(self).deliver)
        self.setAcceptDrops(True)
        self.setStyleSheet(theme.style_sheet())
        self.file_worker = Worker(self, "files")
        self.status = StatusBar(self, self.file_worker)
        self.setStatusBar(self.status)
        self.canvas = MapCanvas(self)
        self.setCentralWidget(self.canvas)
        self.map = MapController(self.canvas, workspace)
        self.extracts = ExtractFetcher(self.canvas)
        self.panel = LayerPanel(self)
        self.models = ModelActions(self, workspace)
        self.chat = ChatController(ChatDock(self), workspace, self.canvas, self.models)
        self.files = ProjectFiles(self, workspace, self.file_worker)
        self.importer = Importer(self, workspace, self.file_worker)
        self.exporter = Exporter(self, workspace, self.canvas, self.file_worker)
        self.refresher = Refresher(self, workspace, self.file_worker)
        self.layer_actions = LayerActions(self.panel, workspace, self.exporter, self.refresher, self.file_worker)
        self.table = TableDock(self, workspace)
        self.identify = IdentifyDock(self, workspace)
        self.hover = HoverLabel(self.canvas)
        self.history = ViewHistory(self.canvas, workspace)
        self.go_to = GoToBox(workspace)
        self.basemap = Basemap(self.canvas, workspace)
        self.tools = ToolBox(self.canvas, workspace)
        self.undoing = Undoing(self, workspace, self.basemap)
        self.manual: QWidget | None = None
        self.watch = SourceWatch(self, workspace)
        self.street_builder = StreetBuilder(self, workspace, lambda: self.busy or not self.canvas.is_current)
        self.notices = ProjectNotices(self.chat.dock.transcript, workspace, self.layer_actions, self.basemap)
        self.plans = PlanActions(self, workspace)
        self.card_actions = CardActions(self, workspace, self.plans, self.exporter, self.file_worker)
        self.commands = Actions(self)
        self._started = False  # whether a project has been shown, and so is worth remembering
        self.commands.load_icons()
        self._arrange()
        self._connect()
        self.setWindowTitle("MapChat")

    def _arrange(self) -> None:
        layers = QDockWidget("Layers", self, objectName="layersDock")  # type: ignore[call-overload]
        layers.setWidget(self.panel)
        self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, layers)
        self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.chat.dock)
        self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, self.identify)
        self.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self.table)
        self.identify.hide()
        self.table.hide()
        self.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
        self.commands.menus["View"].addActions([dock.toggleViewAction() for dock in self.findChildren(QDockWidget)])
        self.resize(QSize(1480, 900).boundedTo(self.screen().availableSize() * 0.94))
        self.resizeDocks([layers, self.chat.dock], [230, 400], Qt.Orientation.Horizontal)
        layout = self.workspace.last_open.state.layout
        self.restoreGeometry(QByteArray.fromBase64(layout.get("geometry", "").encode()))
        self.restoreState(QByteArray.fromBase64(layout.get("docks", "").encode()))
        self.chat.dock.box.setFocus()

    def _connect(self) -> None:
        self.workspace.events.watch(self._note_started, ProjectSwitched)
        self.workspace.events.watch(self._show_title, SaveStateChanged)
        self.workspace.events.watch(self._count_selection, SelectionChanged)
        self.workspace.events.watch(self._show_units, SettingsChanged)
        self.canvas.pointer_moved.connect(self._show_coordinates)
        self.chat.dock.transcript.card_added.connect(self.card_actions.attach)
        self.card_actions.refused.connect(self.chat.dock.transcript.add_notice)
        self.importer.added.connect(self._report_added)
        self.importer.skipped.connect(self.chat.dock.transcript.add_notice)
        self.map.picked.connect(self.identify.open_on)
        self.card_actions.pointed_at.connect(self.map.flash)
        self.table.pointed_at.connect(self.map.flash)
        self.files.opened.connect(self.notices.on_opened)
        self.files.opened.connect(self.refresher.fetch_missing)
        self.files.opened.connect(self._restore_table)
        self.refresher.noticed.connect(self.chat.dock.transcript.add_notice)
        self.refresher.offered.connect(self.chat.dock.transcript.add_offer)
        self.extracts.noticed.connect(self.chat.dock.transcript.add_notice)
        self.extracts.offered.connect(self.chat.dock.transcript.add_offer)
        self.extracts.waiting.connect(self.status.server.setText)
        self.workspace.events.watch(self.extracts.retry, Answered)
        self.refresher.done.connect(self.status.say)
        self.watch.outdated.connect(self.notices.on_outdated)
        self.basemap.refused.connect(self.chat.dock.transcript.add_notice)
        self.basemap.changed.connect(self.commands.refresh)
        self.tools.changed.connect(self.commands.refresh)
        self.tools.drawing.drawn.connect(self._invite_question)
        self.tools.drawing.refused.connect(self.status.say)
        self.undoing.done.connect(self.status.say)
        for slot in (self.table.show_layer, self.map.select_from, self.commands.refresh):
            self.layer_actions.current_changed.connect(slot)
        self.panel.table_opened.connect(self.show_table)
        self.table.export_wanted.connect(self.exporter.export_features)
        for signal in (self.files.started, self.importer.started, self.refresher.started):
            signal.connect(self.status.task.setText)
        for signal in (self.files.saved, self.exporter.exported, self.card_actions.done, self.go_to.failed):
            signal.connect(self.status.say)
        for worker in self.workers:
            worker.failed.connect(self._show_failure)

    @property
    def workers(self) -> list[Worker]:
        return list(self.findChildren(Worker))

    @property
    def busy(self) -> bool:
        return self.workspace.busy or any(worker.busy for worker in self.workers)

    def start(self, sources: Sequence[Path | str] = (), view: View | None = None, crs: str | None = None) -> None:
        """Open what the command line gave or, with nothing, what was open last."""
        project_file = project_among(sources)
        if problem := self.workspace.settings.problem:
            prompts.tell(self, problem, "Cannot Use the Settings")
        if sources and not project_file:
            self.workspace.start_with(Project())
            self.importer.add_files(sources, crs, view, interactive=False)
        else:
            if view:
                self.files.opened.connect(
                    lambda: self.workspace.do(SetView(view)), Qt.ConnectionType.SingleShotConnection
                )
            self.files.resume(project_file)

    def _note_started(self) -> None:
        self._started = True

    def _count_selection(self) -> None:
        selected = len(self.workspace.snapshot.selection)
        self.status.selection.setText(f"{selected:,} selected" if selected else "")

    def _show_units(self) -> None:
        self.canvas.change(snapshot=self.workspace.snapshot)

    def _invite_question(self) -> None:
        self.status.say("Now ask about “this area”.")
        self.focus_chat()

    def _show_title(self) -> None:
        project = self.workspace.project
        self.setWindowTitle(f"{window_title(project.title)}[*] – MapChat")
        self.setWindowModified(project.modified)

    def _report_added(self, layers: list[MapLayer]) -> None:
        self.panel.set_current(layers[-1].id)
        if all(layer.data.is_table for layer in layers):  # nothing new shows on the map
            self.table.show()
        self.status.say(f"Added {', '.join(layer.name for layer in layers)}.")
        self.notices.on_added(layers)

    def _show_coordinates(self, point: QPointF) -> None:
        self.status.coordinates.setText(coordinates_text(self.canvas.viewport.position(point.x(), point.y())))

    def _show_failure(self, message: str) -> None:
        prompts.tell(self, message)

    def focus_chat(self) -> None:
        self.chat.dock.show()
        self.chat.dock.box.setFocus()

    def show_table(self) -> None:
        self.table.show()
        self.table.grid.setFocus()

    def show_manual(self) -> None:
        from mapchat.ui.shell.manual_window import ManualWindow  # brings in a Markdown parser

        self.manual = self.manual or ManualWindow(self)
        self.manual.showNormal()
        self.manual.raise_()
        self.manual.activateWindow()

    def about(self) -> None:
        prompts.tell(self, _ABOUT, "About MapChat", warning=False)

    def open_paths(self, paths: Sequence[Path]) -> None:
        try:
            project_file = project_among(paths)
        except InputError as error:
            prompts.tell(self, str(error))
            return
        if project_file:
            self.files.open(project_file)
        else:
            self.importer.add_files(paths)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        QTimer.singleShot(0, self, lambda: self.open_paths(paths))  # a dialog here would hold up the other program

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ThemeChange and self._started:
            QTimer.singleShot(0, self, self.follow_theme)
        super().changeEvent(event)

    def follow_theme(self) -> None:
        self.setStyleSheet(theme.style_sheet())
        self.commands.load_icons()
        self.panel.show_layers(self.workspace.snapshot.layers, force=True)
        self.chat.dock.transcript.show_turns((), self.workspace.snapshot)
        self.chat.refresh()

    def closeEvent(self, event: QCloseEvent) -> None:
        """Quitting keeps the conversation. An untitled project is saved in the data dir, so it needs no question."""
        titled = self.workspace.project.path is not None
        if titled and not self.files.settle():
            event.ignore()
            return
        if self._started and not self.workspace.remember(self._layout()) and not titled and not self.files.settle():
            event.ignore()
            return
        self.hide()
        if self.manual:
            self.manual.close()
        self.chat.close()
        self.basemap.show()
        for worker in self.workers:
            worker.cancel()
        for worker in self.workers:
            worker.close()
        self.workspace.close()

    def _layout(self) -> dict[str, str]:
        saved = {"geometry": self.saveGeometry(), "docks": self.saveState()}
        layout = {name: bytes(data.toBase64().data()).decode() for name, data in saved.items()}
        return layout | {"table": self.table.state()}

    def _restore_table(self) -> None:
        if layer := self.table.restore(self.workspace.last_open.state.layout.get("table", "")):
            self.panel.set_current(layer)
