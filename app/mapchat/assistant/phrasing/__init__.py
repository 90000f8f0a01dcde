"""Puts a Result into words that are complete without the card."""

from mapchat.assistant.phrasing.answer import phrased, place_cut_by_view
from mapchat.assistant.phrasing.text import Text

__all__ = ["Text", "phrased", "place_cut_by_view"]
