"""Keeps the canvas's illustration that of the answer whose features are highlighted."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from mapchat.conversation.turn import Turn
from mapchat.errors import MapChatError
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot
from mapchat.render.illustration import NO_ILLUSTRATION, Illustration
from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.workers import Worker
from mapchat.workspace.events import Answered, HighlightChanged, LayersChanged
from mapchat.workspace.exporting import result_of
from mapchat.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply
    from mapchat.engine.result import Result


class Illustrator(QObject):
    def __init__(self, canvas: MapCanvas, workspace: Workspace) -> None:
        super().__init__(canvas)
        self._canvas, self._workspace = canvas, workspace
        self._worker = Worker(self, "illustration")
        self._reply: Reply | None = None  # whose highlight is about to come
        self._drawn_on = Snapshot()
        workspace.events.subscribe(Answered, self._expect)
        workspace.events.watch(self._follow_highlight, HighlightChanged)
        workspace.events.watch(self._follow_layers, LayersChanged)

    def show_turn(self, turn: Turn) -> None:
        """Run a stored answer's plan again, and illustrate it until the highlight changes."""
        if turn.answer.plan:
            self._work_out(partial(_of_turn, turn, self._workspace.chat.turns, self._workspace.snapshot))

    def _expect(self, event: Answered) -> None:
        self._reply = event.reply

    def _follow_highlight(self) -> None:
        reply, self._reply, workspace = self._reply, None, self._workspace
        highlight = workspace.project.highlight
        self._drop()
        if reply and reply.computed and reply.turn and not reply.layers and _found(reply.turn, highlight):
            self._work_out(partial(_of_result, reply.computed.result))
        elif len(highlight) and not workspace.chat.answering.busy:
            # "Back to this view" restores a turn's view and its features. Two plans can share both.
            turns = (turn for turn in workspace.chat.turns if turn.view == workspace.snapshot.view)
            by_plan = {turn.answer.plan: turn for turn in turns if _found(turn, highlight)}
            if len(by_plan) == 1:
                self.show_turn(*by_plan.values())

    def _follow_layers(self) -> None:
        """Drops the illustration if its data has changed, or if its choropleth would hide a new layer."""
        before, now = self._drawn_on.layers, self._workspace.snapshot
        is_stale = any((new := now.find(old.id)) is None or new.data is not old.data for old in before)
        if is_stale or (len(now.layers) > len(before) and self._canvas.picture.illustration.choropleth):
            self._drop()

    def _work_out(self, work: Callable[[], Illustration]) -> None:
        self._drawn_on = self._workspace.snapshot
        self._worker.cancel()
        self._worker.submit(work, self._show, self._do_without)

    def _show(self, illustration: Illustration) -> None:
        if illustration or self._canvas.picture.illustration:
            self._canvas.change(illustration=illustration)

    def _do_without(self, _error: MapChatError) -> None:
        """The plan no longer runs. The highlight still shows the answer."""
        self._drop()

    def _drop(self) -> None:
        self._drawn_on = Snapshot()
        self._worker.cancel()
        self._show(NO_ILLUSTRATION)


def _found(turn: Turn, features: FeatureSet) -> bool:
    """Whether they are the turn's, judging by their number and by the first of them."""
    parts = turn.result or []
    return len(features) == sum(part.count for part in parts) and all(
        {*features.rows(part.layer)[: len(part.first)].tolist()} == {*part.first} for part in parts
    )


def _of_result(result: "Result") -> Illustration:
    from mapchat.render.illustrating import illustration_of  # it loads the engine

    return illustration_of(result)


def _of_turn(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot) -> Illustration:
    return _of_result(result_of(turn, turns, snapshot))
