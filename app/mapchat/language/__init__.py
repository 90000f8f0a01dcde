"""Reads an English question as a plan: link, parse, check, score and decide."""
