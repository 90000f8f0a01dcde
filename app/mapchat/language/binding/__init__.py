"""Turns a measure, a condition or a ranking into a piece of plan, once it is known which layer it is about."""
