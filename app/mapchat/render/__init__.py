"""Draws a Snapshot into a QImage. It needs no widget, and runs on any thread."""
