"""The parts of a plan: expressions, and the steps of a pipeline.

Nodes are frozen, and compare by what their text says. The checker returns copies in which each expression has its
`type`, each name its `field` and each step the `schema` of its output.
"""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal as OneOf

from mapchat.plan.schema import NULL, Field, Lineage, Schema, Type

RelationKind = OneOf[
    "inside", "wholly inside", "containing", "wholly containing", "crossing", "bordering", "within", "matching"
]
# Tables that are no layer. A layer with one of these names is reached by its id.
BUILT_IN_TABLES = ("view", "selection", "pin", "answer", "point", "box")
_NO_FIELD, _NO_SCHEMA = Field("", ""), Schema()


@dataclass(frozen=True)
class Node:
    line: int = dataclasses.field(
        default=0, compare=False, repr=False, kw_only=True
    )  # in the plan's text, from 1; 0 for a plan that was not read from text


@dataclass(frozen=True)
class Expression(Node):
    type: Type = dataclasses.field(default=NULL, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Literal(Expression):
    value: str | float | bool | None


@dataclass(frozen=True)
class Travel(Node):
    """Measuring along a layer of streets, and not in a straight line. A trip starts at the row unless it is inbound."""

    mode: OneOf["walking", "driving", "along"]
    streets: "Source"
    timed: bool = False  # in seconds and not metres; the checker sets it for a limit that is a duration
    inbound: bool = False
    reads: Lineage = dataclasses.field(default=frozenset(), compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Quantity(Expression):
    amount: float
    unit: str  # a key of `units.UNITS`
    by: Travel | None = dataclasses.field(default=None, kw_only=True)  # for the limit of a trip


@dataclass(frozen=True)
class Name(Expression):
    """A column, a function with no arguments or, where a table is wanted, a table."""

    name: str
    field: Field = dataclasses.field(default=_NO_FIELD, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Call(Expression):
    """A function or an operator. `where` picks the rows of a statistic, and `per` splits the table for it."""

    function: str
    arguments: tuple[Expression, ...] = ()
    where: Expression | None = None
    per: tuple[Expression, ...] = ()
    by: Travel | None = dataclasses.field(default=None, kw_only=True)  # for `distance` and `separation`
    reads: Lineage = dataclasses.field(
        default=frozenset(), compare=False, repr=False, kw_only=True
    )  # the fields that it reads without naming them, as `label` does


@dataclass(frozen=True)
class Step(Node):
    schema: Schema = dataclasses.field(default=_NO_SCHEMA, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Origin(Node):
    """A layer, a `let`, or one of BUILT_IN_TABLES with its numbers."""

    name: str
    numbers: tuple[float, ...] = ()


@dataclass(frozen=True)
class Source(Step):
    origin: Origin
    scopes: tuple[Origin, ...] = ()  # "in view", "in selection", "in answer 3", "in box(…)"

    @property
    def viewed(self) -> Origin | None:
        """The scope that limits it to the view, or to a box that was one."""
        return next((scope for scope in self.scopes if scope.name in ("view", "box")), None)


@dataclass(frozen=True)
class Pipeline(Expression):
    """A table or, as an expression, the one value that it holds."""

    source: Source
    steps: tuple[Step, ...] = ()
    alias: str = dataclasses.field(default="", compare=False, repr=False, kw_only=True)  # the `let` that it starts from

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Kept, since the parser looks each of its many tables up several times."""
        return hash((self.source, self.steps))

    @property
    def schema(self) -> Schema:
        return (self.source, *self.steps)[-1].schema

    def then(self, *steps: Step) -> "Pipeline":
        return Pipeline(self.source, (*self.steps, *steps), line=self.line)

    def upto(self, count: int) -> "Pipeline":
        """The pipeline with only its first `count` steps."""
        return Pipeline(self.source, self.steps[:count], line=self.line)


@dataclass(frozen=True)
class KeyMatch(Node):
    left: Name
    right: Name


@dataclass(frozen=True)
class Related(Expression):
    """For each row, the rows of another table that stand in a relation to it, as in `schools within 1 mi`."""

    table: Pipeline
    kind: RelationKind
    distance: Quantity | None = None
    keys: tuple[KeyMatch, ...] = ()  # for "matching"; the checker finds one if none is given
    clipped: bool = False  # only the part of each shape that is inside, or within the distance


@dataclass(frozen=True)
class Item(Node):
    """A column to make. The checker names one that has no name."""

    value: Expression
    name: str | None = None


@dataclass(frozen=True)
class SortKey(Node):
    value: Expression
    descending: bool = False


@dataclass(frozen=True)
class Filter(Step):
    condition: Expression


@dataclass(frozen=True)
class Named(Step):
    name: str


@dataclass(frozen=True)
class Rows(Step):
    """Features by their row numbers, or all of them, with what to call them."""

    rows: tuple[int, ...] | None
    title: str | None = None


@dataclass(frozen=True)
class Derive(Step):
    items: tuple[Item, ...]


@dataclass(frozen=True)
class Select(Step):
    items: tuple[Item, ...]  # none stands for every column


@dataclass(frozen=True)
class Sort(Step):
    keys: tuple[SortKey, ...]


@dataclass(frozen=True)
class Take(Step):
    count: int | None  # None takes all
    skip: int = 0
    ties: bool = False
    per: tuple[Expression, ...] = ()


@dataclass(frozen=True)
class Union(Step):
    table: Pipeline


@dataclass(frozen=True)
class Summary(Step):
    """A step that turns many rows into fewer, which are no longer features."""


@dataclass(frozen=True)
class Aggregate(Summary):
    figures: tuple[Item, ...]


@dataclass(frozen=True)
class Group(Summary):
    keys: tuple[Item, ...]
    figures: tuple[Item, ...] = ()


@dataclass(frozen=True)
class GroupInside(Summary):
    polygons: Pipeline
    figures: tuple[Item, ...] = ()
    clipped: bool = False


@dataclass(frozen=True)
class Distinct(Summary):
    key: Item
    figures: tuple[Item, ...] = dataclasses.field(
        default=(), compare=False, repr=False, kw_only=True
    )  # the count of each value


@dataclass(frozen=True)
class Share(Summary):
    whole: Pipeline
    by: Expression | None = None
    by_of_whole: Expression | None = dataclasses.field(
        default=None, compare=False, repr=False, kw_only=True
    )  # `by`, checked against the whole's columns


@dataclass(frozen=True)
class Dissolve(Summary):
    keys: tuple[Item, ...] = ()
    figures: tuple[Item, ...] = ()


@dataclass(frozen=True)
class Bins(Summary):
    shape: OneOf["hexagon", "square"]
    width: Quantity
    figures: tuple[Item, ...] = ()


@dataclass(frozen=True)
class Join(Step):
    related: Related
    alias: str | None = None
    each: bool = False  # whether a row may repeat, once for each of its matches


@dataclass(frozen=True)
class Nearest(Step):
    table: Pipeline
    count: int = 1
    limit: Quantity | None = None
    alias: str | None = None
    by: Travel | None = dataclasses.field(default=None, kw_only=True)


@dataclass(frozen=True)
class Locate(Step):
    table: Pipeline
    alias: str | None = None


@dataclass(frozen=True)
class Intersect(Step):
    table: Pipeline
    alias: str | None = None


@dataclass(frozen=True)
class Buffer(Step):
    distance: Expression


@dataclass(frozen=True)
class Reach(Step):
    """Gives each row the streets that a trip from it reaches."""

    limit: Quantity


@dataclass(frozen=True)
class Clip(Step):
    region: Pipeline


@dataclass(frozen=True)
class Erase(Step):
    region: Pipeline


@dataclass(frozen=True)
class Centre(Step):
    pass


@dataclass(frozen=True)
class Show(Step):
    """The unit for the answer's words. Its values stay in metres and seconds."""

    unit: str


@dataclass(frozen=True)
class Let(Node):
    name: str
    table: Pipeline


@dataclass(frozen=True)
class Plan(Node):
    main: Pipeline
    lets: tuple[Let, ...] = ()


def table(name: str, *numbers: float, line: int = 0) -> Pipeline:
    """The whole of a layer, a `let` or a built-in table."""
    return Pipeline(Source(Origin(name, numbers, line=line), line=line), line=line)


@cache
def part_names(kind: type) -> list[str]:
    return [part.name for part in dataclasses.fields(kind) if part.compare]


def children(node: Node) -> list[Node]:
    """Kept on the node, which is frozen, since the parser walks each of its many plans several times."""
    found: list[Node] | None = node.__dict__.get("_children")
    if found is None:
        kind: type = type(node)
        found = []
        for value in map(node.__getattribute__, part_names(kind)):
            if isinstance(value, Node):
                found.append(value)
            elif isinstance(value, tuple) and value:
                found += [child for child in value if isinstance(child, Node)]
        node.__dict__["_children"] = found
    return found


def walk(node: Node, *, into_tables: bool = True, into_related: bool = True) -> Iterator[Node]:
    """The node and all that it holds, parents first. It can stop at other tables, and at statistics of related rows."""
    pending = [node]
    while pending:
        yield (found := pending.pop())
        if not into_tables and found is not node and isinstance(found, Pipeline):
            continue
        if into_related or not (
            isinstance(found, Call) and found.arguments and isinstance(found.arguments[0], Related)
        ):
            pending += reversed(children(found))


def conjuncts(condition: Expression) -> list[Expression]:
    """The conditions that must all hold."""
    if isinstance(condition, Call) and condition.function == "and":
        return [part for argument in condition.arguments for part in conjuncts(argument)]
    return [condition]
