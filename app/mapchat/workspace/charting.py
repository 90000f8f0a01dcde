"""The features behind a bar of an answer's chart."""

from collections.abc import Sequence

from mapchat.conversation.turn import Turn
from mapchat.errors import QueryError
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot
from mapchat.workspace.exporting import result_of


def bar_features(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot, series: int, label: int) -> FeatureSet:
    """The features of one bar. It runs the plan, so use a worker. Raises QueryError if the chart has changed."""
    from mapchat.assistant.charting import chart_for

    draft, shown = chart_for(result_of(turn, turns, snapshot)), turn.chart
    if not (
        draft
        and shown
        and draft.data.labels == shown.labels
        and [each.name for each in draft.data.series] == [each.name for each in shown.series]
    ):
        raise QueryError("The data has changed since that chart was drawn. Ask the question again.")
    return draft.features(series, label)
