"""Makes plans of a clause that stands on its own."""

from mapchat.language.planning.questions import fresh

__all__ = ["fresh"]
