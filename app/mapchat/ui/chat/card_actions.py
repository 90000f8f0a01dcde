"""What a card's links, rows and buttons do."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QWidget

from mapchat.errors import MapChatError
from mapchat.formats.export import spreadsheet_safe
from mapchat.geo.column import Cell
from mapchat.geo.text import counted
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.render.charts import Place
from mapchat.ui.chat.card_readings import CardReadings
from mapchat.ui.chat.cards import TurnCard
from mapchat.ui.chat.plan_actions import PlanActions
from mapchat.ui.chat.result_table import tabbed
from mapchat.ui.chat.unmatched_view import UnmatchedDialog
from mapchat.ui.exporting import Exporter
from mapchat.ui.workers import Worker
from mapchat.workspace.answer_commands import (
    AddAnswerLayers,
    ApplyAnswer,
    ReturnToAnswer,
    SelectAnswer,
    answer_layers,
    linked_feature,
)
from mapchat.workspace.charting import bar_features
from mapchat.workspace.workspace import Workspace


class CardActions(QObject):
    refused = Signal(str)
    done = Signal(str)
    pointed_at = Signal(object)  # a FeatureSet

    def __init__(
        self, parent: QWidget, workspace: Workspace, plans: PlanActions, exporter: Exporter, worker: Worker
    ) -> None:
        super().__init__(parent)
        self._workspace, self._exporter, self._worker = workspace, exporter, worker
        self._finder = Worker(self, "bars")
        self._window, self._plans = parent, plans
        self._readings = CardReadings(self, workspace)
        self._readings.refused.connect(self.refused)

    def attach(self, card: TurnCard) -> None:
        self._readings.attach(card)
        card.requested.connect(self._requested)
        card.feature_hovered.connect(self._flash)
        card.feature_chosen.connect(self._zoom)
        card.bar_chosen.connect(self._highlight_bar)

    def _highlight_bar(self, card: TurnCard, place: Place | None) -> None:
        """Highlights a bar's features or, with no bar, the whole answer's again."""
        turn, snapshot, chart = card.turn, self._workspace.snapshot, card.chart and card.chart.chart

        def find() -> FeatureSet:
            return bar_features(turn, turns, snapshot, *place) if place else turn.features(snapshot)

        def show(features: FeatureSet) -> None:
            self._workspace.do(ApplyAnswer(snapshot, features, ()))
            if place and chart:
                self.done.emit(f"{chart.name(place)}: highlighted {counted(len(features), 'feature')}.")

        turns = self._workspace.chat.turns
        self._finder.cancel()
        self._finder.submit(find, show, self._refuse)

    def _feature(self, card: TurnCard, feature: tuple[str, int] | None) -> FeatureSet:
        return linked_feature(card.turn, self._workspace.snapshot, *feature) if feature else FeatureSet()

    def _flash(self, card: TurnCard, feature: tuple[str, int] | None) -> None:
        self.pointed_at.emit(self._feature(card, feature))

    def _zoom(self, card: TurnCard, feature: tuple[str, int]) -> None:
        found = self._feature(card, feature)
        if not len(found):
            self.refused.emit("That feature's layer has been changed or removed since the answer.")
        else:
            self._workspace.zoom_to(found, partial(self.refused.emit, "That feature has no position."))
        self.pointed_at.emit(found)

    def _requested(self, name: str, card: TurnCard) -> None:
        actions: dict[str, Callable[[TurnCard], None]] = {
            "view": self._return_to_view,
            "Select": self._select,
            "Add as Layer": self._add_as_layer,
            "Export": self._export,
            "Copy": self._copy,
            "Edit Plan": self._edit_plan,
            "unmatched": self._show_unmatched,
        }
        try:
            if name in actions:
                actions[name](card)
        except MapChatError as error:
            self._refuse(error)

    def _refuse(self, error: MapChatError) -> None:
        self.refused.emit(str(error))

    def _return_to_view(self, card: TurnCard) -> None:
        self._workspace.do(ReturnToAnswer(card.turn))

    def _select(self, card: TurnCard) -> None:
        self._workspace.do(SelectAnswer(card.turn))

    def _add_as_layer(self, card: TurnCard) -> None:
        self._worker.submit(
            partial(answer_layers, card.turn, self._workspace.chat.turns, self._workspace.snapshot),
            self._add,
            self._refuse,
        )

    def _add(self, layers: list[MapLayer]) -> None:
        if added := self._workspace.do(AddAnswerLayers(layers)):
            self.done.emit(f"Added {', '.join(layer.name for layer in added)}.")

    def _edit_plan(self, card: TurnCard) -> None:
        self._plans.edit_answer_plan(card.turn, card.plan_text)

    def _show_unmatched(self, card: TurnCard) -> None:
        UnmatchedDialog(self._window, card.unmatched).run()

    def _export(self, card: TurnCard) -> None:
        self._exporter.export_answer(card.turn)

    def _copy(self, card: TurnCard) -> None:
        """The sentence, then the table with tabs between its cells, as a spreadsheet takes it."""
        text = f"{spreadsheet_safe(card.turn.answer.text)}\n\n{tabbed(_table_of(card))}"
        QApplication.clipboard().setText(text.strip())
        self.done.emit("Copied the answer.")


def _table_of(card: TurnCard) -> list[list[Cell]]:
    table = card.turn.answer.table
    if table and card.turn.table_features is None:
        return [[column.heading for column in table.columns], *table.rows]
    return card.table.texts if card.table else []
