"""Serves a map to another assistant, over the Model Context Protocol."""
