"""Decides what to say of the features that a question is about."""
