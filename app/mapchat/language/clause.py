"""A sentence as the parts that the chart found in it, in any order."""

from dataclasses import dataclass, field
from typing import Any

from mapchat.language import meaning as m
from mapchat.language.chart import Edge
from mapchat.language.scoring import Features, features

_SLOTS = {
    "Set": "sets",
    "Cond": "conditions",
    "Rank": "ranks",
    "Order": "orders",
    "By": "keys",
    "Stat": "stats",
    "Grouping": "groupings",
    "Per": "rates",
    "Share": "shares",
    "Contrast": "contrasts",
    "Old": "replaced",
    "Key": "join_keys",
    **dict.fromkeys(("Measure", "Figure", "Of"), "measures"),
    **dict.fromkeys(("Number", "Limit", "Span", "nth"), "amounts"),
}
_MARKS = ("count", "distinct", "clause_word", "there", "share")
# What a clause may be made of, and the features of each piece.
PARTS: dict[str, Features] = {
    **dict.fromkeys((*_SLOTS, *_MARKS, "Groupings", "Unit", "command", "common"), features("part.any")),
    "Cond": features("part.any", "part.condition"),
    "mark": features("part.mark"),
}
CONTINUING = frozenset({"instead", "also", "only", "drop", "any", "now", "that", "rest", "clause_word"})


@dataclass
class Clause:
    opening: frozenset[str] = frozenset()  # the categories of its first word
    said: frozenset[str] = frozenset()  # of all its words
    order: list[str] = field(default_factory=list)  # the categories of its parts
    sets: list[m.Things] = field(default_factory=list)
    conditions: list[m.Condition] = field(default_factory=list)
    ranks: list[m.Rank] = field(default_factory=list)
    orders: list[m.Rank] = field(default_factory=list)
    keys: list[m.Measure] = field(default_factory=list)  # "by X", for a ranking
    measures: list[m.Measure] = field(default_factory=list)
    stats: list[m.Stat] = field(default_factory=list)
    groupings: list[m.Measure | m.Things] = field(default_factory=list)
    rates: list[m.Formula] = field(default_factory=list)
    shares: list[m.Measure] = field(default_factory=list)  # the whole that a share is of
    contrasts: list[tuple[m.Measure, m.Stat | None, m.Things]] = field(default_factory=list)
    amounts: list[Any] = field(default_factory=list)  # numbers and limits with nothing beside them
    replaced: list[Any] = field(default_factory=list)  # "instead of X"
    join_keys: list[tuple[m.Links, ...]] = field(default_factory=list)
    marks: set[str] = field(default_factory=set)
    unit: str = ""
    command: str = ""
    is_echo: bool = False  # just a noun and a question mark

    @classmethod
    def of(cls, run: list[Edge], opening: frozenset[str], said: frozenset[str]) -> "Clause":
        clause = cls(opening, said, [edge.category for edge in run])
        for edge in run:
            value: Any = edge.value
            match edge.category:
                case "Groupings":
                    clause.groupings += value
                case "Unit":
                    clause.unit = value
                case "command":
                    clause.command = value
                case "mark":
                    clause.marks.add(value)
                case "common":
                    clause.marks.add("common")
                    clause.ranks.append(m.Rank(m.Figure(m.COUNT), value == "desc"))
                case category if category in _MARKS:
                    clause.marks.add(category)
                case category:
                    getattr(clause, _SLOTS[category]).append(value)
        return clause

    @property
    def is_opened(self) -> bool:
        """Whether it starts as a whole question or order does."""
        if "also" in self.marks and {*self.order} == {"Set", "mark"} and "wh" not in self.opening:
            return False  # "do the parks too"
        return bool(self.opening & {"wh", "soft", "count", "is", "do", "when", "how_far", "command"})

    @property
    def reports(self) -> bool:
        """Whether it says what to tell of some features."""
        return bool(
            self.measures
            or self.stats
            or self.groupings
            or self.shares
            or self.marks & {"count", "details", "how_much"}
        )

    @property
    def is_empty(self) -> bool:
        return all(category in ("mark", "Unit", "there", "command") for category in self.order)
