"""Cuts a question into items, each tied to the word lists and to the loaded data."""
