"""Turns a Snapshot into the MapContext that a question carries."""
