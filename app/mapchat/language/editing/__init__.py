"""Reads a fragment as a change to the previous question. A step that its words do not speak of is never touched."""
