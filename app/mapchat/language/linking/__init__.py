"""Ties spans of a question to the loaded data and to the word lists."""
