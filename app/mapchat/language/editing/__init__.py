"""Reads a fragment as a change to the previous plan. A step that its words do not speak of is never touched."""

from mapchat.language.editing.edits import edited

__all__ = ["edited"]
