"""What a measure or a condition comes to, once it is known which layer it is about."""

from dataclasses import dataclass
from typing import Literal

from mapchat.geo.column import Column
from mapchat.language import meaning as m
from mapchat.language.linking.schema_words import is_listed, is_years
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scoring import Feature, Features, features
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call

Sort = Literal["number", "year", "date", "text", "flag", "m", "m2", "%"]


@dataclass(frozen=True)
class Value:
    expression: n.Expression
    kind: Sort
    column: Column | None = None  # if it is a field as it is stored
    steps: tuple[n.Step, ...] = ()  # that have to come first, such as a join
    title: str = ""  # for a figure whose expression is too long to stand as its name
    is_inverse: bool = False  # as an age is of "newest"

    @property
    def is_figure(self) -> bool:
        return self.kind not in ("text", "flag")

    @property
    def adds_up(self) -> bool:
        if self.column is not None:
            return self.kind == "number" and not (self.column.is_identifier or is_listed(self.column.name, "intensive"))
        return self.kind in ("number", "m", "m2") and not is_call(
            self.expression, "/", "*", "distance", "mean", "median"
        )


@dataclass(frozen=True)
class Test:
    expression: n.Expression
    steps: tuple[n.Step, ...] = ()  # that have to come first
    each: tuple[n.Expression, ...] = ()  # alternatives that were joined by "and", as in "general and psychiatric"
    is_compared: bool = False


def of_column(column: Column) -> Value:
    kind: Sort = "flag" if column.type == "boolean" else "text"
    if column.dates is not None:
        kind = "date"
    elif column.numbers is not None:
        kind = "year" if is_years(column) else "number"
    return Value(n.Name(column.name), kind, column)


def chosen(links: m.Links, link: Link) -> Features:
    """The features of taking this link of a span's."""
    return features(
        (Feature("link.doubt", links[0].score - link.score, link),),
        (Feature("link.unsure", 1, link),) * link.is_unsure,
        "link.hidden" * (not link.layer.visible),
    )
