"""English, as rules: categories in, a category and a meaning out. Each module adds its rules to one grammar."""

from mapchat.language.grammar import conditions, formulas, measures, nouns, quantities, rankings, relations, sets, times
from mapchat.language.grammar.rules import GRAMMAR

__all__ = [
    "GRAMMAR",
    "conditions",
    "formulas",
    "measures",
    "nouns",
    "quantities",
    "rankings",
    "relations",
    "sets",
    "times",
]
