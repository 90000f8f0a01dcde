"""Checks a plan against the map before it runs: its names, its types and its units."""

from mapchat.plan.checking.steps import check

__all__ = ["check"]
