"""Runs a checked pipeline, a step at a time."""

from mapchat.engine.steps.pipeline import run, trace

__all__ = ["run", "trace"]
