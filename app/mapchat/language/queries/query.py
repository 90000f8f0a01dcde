"""A plan as the few parts that a question can speak of."""

from dataclasses import dataclass
from typing import Literal

from mapchat.language.trees import is_figure
from mapchat.plan import nodes as n


@dataclass(frozen=True)
class Order(n.Node):
    """Of the groups if its key is a figure, and otherwise of the rows, before any figure is taken of them."""

    key: n.Expression
    descending: bool
    count: int | None = None
    skip: int = 0
    per: tuple[n.Expression, ...] = ()
    then: tuple[n.SortKey, ...] = ()  # to settle ties


@dataclass(frozen=True)
class Query(n.Node):
    rows: n.Pipeline  # a source, and the steps that pick its features
    columns: tuple[n.Expression, ...] = ()  # values of each row, or else figures of all of them or of each group
    keys: tuple[n.Expression, ...] = ()
    having: tuple[n.Expression, ...] = ()  # conditions on the groups
    order: Order | None = None
    # "beside" keeps the other fields too. "inside" gives what each polygon holds as groups, which cover the view.
    form: Literal["", "details", "distinct", "beside", "inside", "number of groups"] = ""
    bins: n.Bins | None = None  # cells to group by
    tail: tuple[n.Step, ...] = ()  # of a plan that has no such form; they are kept as they are

    @property
    def has_figures(self) -> bool:
        return bool(self.keys or self.bins) or any(map(is_figure, self.columns))
