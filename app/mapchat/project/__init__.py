"""A project: its layers, styles, view and selection, and its file."""
