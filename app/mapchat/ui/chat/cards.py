"""One stored turn in the dock: the question, a sentence, and a card."""

import textwrap
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from mapchat.assistant.listing import Listing
from mapchat.conversation.answer import Choice, Feature
from mapchat.conversation.turn import Turn
from mapchat.geo.text import and_list, counted
from mapchat.plan.printing import plan_text
from mapchat.plan.units import figure_text
from mapchat.project.features import MAX_LISTED
from mapchat.project.snapshot import Snapshot
from mapchat.render.charts import Chart, chart_of
from mapchat.ui import theme
from mapchat.ui.chat.chart_view import ChartView
from mapchat.ui.chat.condition_list import ConditionList, link_button
from mapchat.ui.chat.result_table import ROWS_SHOWN, ResultTable
from mapchat.ui.chat.rich_text import anchor, answer_html

if TYPE_CHECKING:
    from mapchat.assistant.unmatched import UnmatchedRows
    from mapchat.workspace.readings import Reading

_NAMES_IN_SENTENCE = 3  # a longer list is left to the table
_NARROWEST_BUTTON = 36
_CHANGES_NAMED = 6
_CHIP_LINE, _CHIP_LINES = 48, 4  # a button does not wrap its own text
_ROWS_UNDER_CHART = 5
_MAP_COMMANDS = ("style", "add_layer", "print")


def _shrinkable(widget: QWidget) -> None:
    """A long unbroken word must not widen the dock."""
    policy = widget.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    widget.setSizePolicy(policy)


def question_bubble(text: str) -> QLabel:
    bubble = theme.plain_label(text, "question")
    bubble.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    _shrinkable(bubble)
    return bubble


def rich_label(html: str, name: str = "") -> QLabel:
    label = theme.plain_label(name=name)
    label.setTextFormat(Qt.TextFormat.RichText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
    label.setText(html)
    _shrinkable(label)
    return label


def chip(choice: Choice) -> QPushButton:
    lines = textwrap.fill(choice.label, _CHIP_LINE, max_lines=_CHIP_LINES, placeholder="…")
    button = QPushButton(theme.without_mnemonic(lines))
    button.setObjectName("chip")
    button.setToolTip(theme.tooltip(choice.question))
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.setMinimumWidth(40)
    return button


def _says_it_all(chart: Chart, turn: Turn) -> bool:
    """Whether a table would only repeat the chart."""
    table, data = turn.answer.table, chart.data
    if table is None:
        return True
    return data.kind == "bars" and not data.note and len(table.columns) <= 2 and turn.table_features is None


class TurnCard(QWidget):
    asked = Signal(str)
    requested = Signal(str, object)  # a button's name, "view" or "unmatched", and this card
    feature_hovered = Signal(object, object)  # this card, and (layer, row) or None
    feature_chosen = Signal(object, object)
    first_seen = Signal(object)
    condition_edited = Signal(object, object, object)  # this card, a Condition, and the step for its place or None
    bar_chosen = Signal(object, object)  # this card, and a Place or None

    def __init__(self, turn: Turn, snapshot: Snapshot, *, is_preview: bool = False) -> None:
        """A preview has nothing to press, since its turn is not stored."""
        super().__init__()
        self.turn = turn
        self.table: ResultTable | None = None
        self.chart: ChartView | None = None
        self.conditions: ConditionList | None = None
        self.unmatched: list[UnmatchedRows] = []
        self.plan_text = turn.answer.plan or ""
        self._was_seen = False
        self.buttons: dict[str, QToolButton] = {}
        self._linked = [(link.layer, link.row) for link in turn.links]
        answer = turn.answer
        frame = QFrame(objectName="answer")  # type: ignore[call-arg]
        outer = QVBoxLayout(self)
        outer.setContentsMargins(0, 0, 0, 0)
        bubble = QHBoxLayout()
        bubble.addSpacing(36)
        bubble.addWidget(question_bubble(turn.question))
        outer.addLayout(bubble)
        outer.addWidget(frame)
        self._body = QVBoxLayout(frame)
        self._body.setContentsMargins(10, 8, 10, 6)
        listed = sum(len(part.first) for part in turn.result or ())
        by_model = turn.provider != "builtin"
        rows = len(answer.table.rows) if answer.table else listed
        is_ground = not answer.table and "dissolve" in (answer.plan or "").splitlines()  # its features are merged
        is_command = answer.is_command and any(action.type in _MAP_COMMANDS for action in answer.actions)
        chart = None if is_command else chart_of(turn)
        charted = chart is not None
        tabled = rows > (not by_model) and not (is_command or is_ground) and not (chart and _says_it_all(chart, turn))
        self.has_editable_plan = bool(answer.plan) and not (answer.is_command or is_preview)
        self.text = self._add_text(
            answer_html(turn, brief=(charted or tabled) and (len(answer.groups) or rows) > _NAMES_IN_SENTENCE)
        )
        if by_model and answer.plan:
            value = "" if answer.value is None else f", {figure_text(answer.value, answer.unit, turn.units)}"
            self._add_text(
                f"<b>Computed:</b> "
                f"{counted(answer.count or 0, 'feature')}{theme.escaped(value) * (answer.value != answer.count)}"
            )
        if chart:
            self._add_chart(chart, names_empty=not tabled)
        if tabled:
            self._add_table(snapshot)
        self._add_changes("Entered", answer.entered)
        self._add_changes("Left", answer.left)
        self._details = QVBoxLayout()  # filled in once the conditions have been counted
        self._body.addLayout(self._details)
        if answer.reading:
            earlier = anchor("view", "Back to this view")
            self.reading = self._add_text(
                f"<small>Read as: {theme.escaped(answer.reading)}. {earlier}</small>", "muted"
            )
        if usage := answer.usage:
            outside = f"{answer.outside_view:,} more outside the view. " if answer.outside_view else ""
            self._add_note(
                f"{outside}{turn.provider}, "
                f"{'about ' * usage.estimated}{usage.input_tokens + usage.output_tokens:,} tokens"
            )
        if answer.model_error:
            self._add_text(f"<small>{theme.escaped(answer.fallback_note)}</small>", "notice")
        if is_preview:
            self._add_note("This is the built-in answer. The model's will replace it.")
        else:
            offered = {
                "Select": listed,
                "Add as Layer": listed or (rows and answer.plan),
                "Export": listed or rows,
                "Copy": True,
                "Edit Plan": self.has_editable_plan,
            }
            self._add_offers(tuple(name for name, applies in offered.items() if applies))

    def show_reading(self, reading: "Reading") -> None:
        self.plan_text, self.unmatched = plan_text(reading.plan), reading.unmatched
        if reading.conditions:
            self.conditions = ConditionList(reading, self)
            self.conditions.edited.connect(self._edit_condition)
            self._details.addWidget(self.conditions)
        if sides := [f"{side.count:,} in {side.table}" for side in reading.unmatched if side.count]:
            link = anchor("unmatched", "Show them")
            self.unmatched_note = rich_label(f"Rows with no match: {theme.escaped(and_list(sides))}. {link}", "notice")
            self.unmatched_note.linkActivated.connect(self._follow)
            self._details.addWidget(self.unmatched_note)

    def _edit_condition(self, old: object, new: object) -> None:
        self.condition_edited.emit(self, old, new)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._was_seen:
            self._was_seen = True
            self.first_seen.emit(self)

    def _add_offers(self, actions: tuple[str, ...]) -> None:
        answer = self.turn.answer
        for choice in answer.choices:
            button = chip(choice)
            button.clicked.connect(partial(self.asked.emit, choice.question))
            self._body.addWidget(button, alignment=Qt.AlignmentFlag.AlignLeft)
        if answer.status == "answered" and not answer.is_command:
            self._add_buttons(actions)

    def _add_text(self, html: str, name: str = "") -> QLabel:
        label = rich_label(html, name)
        label.linkActivated.connect(self._follow)
        label.linkHovered.connect(self._hover_link)
        self._body.addWidget(label)
        return label

    def _add_note(self, text: str) -> None:
        self._add_text(f"<small>{theme.escaped(text)}</small>", "muted")

    def _add_chart(self, chart: Chart, *, names_empty: bool) -> None:
        answer = self.turn.answer
        self.chart = ChartView(chart, self)
        self.chart.chosen.connect(self._choose_bar)
        self._body.addWidget(self.chart)
        if names_empty and (empty := answer.empty_groups):
            self._add_note(
                f"None in: {', '.join(map(str, empty[:20]))}"
                + (f" and {len(empty) - 20} more." if len(empty) > 20 else ".")
            )

    def _add_table(self, snapshot: Snapshot) -> None:
        self.table = ResultTable(
            Listing.of(self.turn, snapshot), self, shown=_ROWS_UNDER_CHART if self.chart else ROWS_SHOWN
        )
        self.table.feature_hovered.connect(self._hover)
        self.table.feature_chosen.connect(self._choose)
        self._body.addWidget(self.table)
        answer = self.turn.answer
        if self.table.rows.listing.features and (answer.count or 0) > MAX_LISTED:
            self._add_note(f"The first {MAX_LISTED:,} are listed. Select, Add as Layer and Export take them all.")
        elif answer.table and answer.table.row_count > MAX_LISTED:
            self._add_note(f"The first {MAX_LISTED:,} of {answer.table.row_count:,} rows.")

    def _add_changes(self, title: str, features: list[Feature] | None) -> None:
        if not features:
            return
        ids = {part.layer_name: part.layer for part in self.turn.result or ()}
        names = []
        for feature in features[:_CHANGES_NAMED]:
            names.append(anchor(f"feature:{len(self._linked)}", feature.label))
            self._linked.append((ids.get(feature.layer, feature.layer), feature.row))
        self._add_text(f"<small>{title}: {', '.join(names)}{', …' * (len(features) > _CHANGES_NAMED)}</small>", "muted")

    def _add_buttons(self, names: tuple[str, ...]) -> None:
        row = QHBoxLayout()
        row.setSpacing(0)
        for name in names:
            button = self.buttons[name] = link_button(name)
            button.setMinimumWidth(_NARROWEST_BUTTON)  # else a narrow dock would cut the whole card off
            button.clicked.connect(self._press)
            row.addWidget(button)
        row.addStretch()
        self._body.addLayout(row)

    def _press(self) -> None:
        self.requested.emit(next(name for name, button in self.buttons.items() if button is self.sender()), self)

    def _feature_of(self, link: str) -> tuple[str, int] | None:
        return self._linked[int(link.removeprefix("feature:"))] if link.startswith("feature:") else None

    def _follow(self, link: str) -> None:
        if feature := self._feature_of(link):
            self._choose(feature)
        else:
            self.requested.emit(link, self)

    def _hover_link(self, link: str) -> None:
        self._hover(self._feature_of(link))

    def _hover(self, feature: object) -> None:
        self.feature_hovered.emit(self, feature)

    def _choose_bar(self, place: object) -> None:
        self.bar_chosen.emit(self, place)

    def _choose(self, feature: object) -> None:
        self.feature_chosen.emit(self, feature)
