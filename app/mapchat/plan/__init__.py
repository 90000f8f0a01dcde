"""The plan language: its steps, types, text form and reading."""
