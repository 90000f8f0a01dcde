"""Says in plain words what a checked plan does."""

from mapchat.plan.reading.pipelines import Reader, column_title

__all__ = ["Reader", "column_title"]
