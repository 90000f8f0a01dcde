"""Chooses the chart that suits a result, and finds the features behind each of its bars."""

from mapchat.assistant.charting.drafts import Draft
from mapchat.assistant.charting.features import chart_of_features, chart_of_figures
from mapchat.assistant.charting.groups import chart_of_groups
from mapchat.engine.result import Result


def chart_for(result: Result) -> Draft | None:
    """None if a chart would add nothing."""
    if result.lists_features:
        return chart_of_features(result)
    return chart_of_groups(result) if result.plan.schema.keys else chart_of_figures(result)
