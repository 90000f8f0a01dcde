"""The columns that a result shows: those that the plan asks for, and those that say why each feature is there."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from mapchat.engine import relations, served, trips
from mapchat.engine.context import Context
from mapchat.engine.evaluation import Evaluator, inputs_of
from mapchat.engine.frame import Frame
from mapchat.engine.shortcuts import Proximity, proximity
from mapchat.engine.vectors import Vector
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Cell
from mapchat.geo.text import unused_name
from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS, is_call, related_of, spans_rows
from mapchat.plan.reading import column_title
from mapchat.plan.schema import TEXT, Field, Type
from mapchat.plan.travel import distance_to
from mapchat.plan.wording.titles import Titles, titled

# "figure" is what the features were ranked by, or their distance from the one thing that they are near.
Role = Literal["label", "layer", "key", "asked", "figure", "condition"]


@dataclass(frozen=True, eq=False)
class ResultColumn:
    title: str
    type: Type
    role: Role
    values: Vector
    value: n.Expression | None = None  # what it was computed as
    field: Field | None = None
    words: str | None = None  # its title inside a sentence, unless the layer or the plan named it

    @classmethod
    def of(cls, value: n.Expression, role: Role, values: Vector, titles: Titles) -> "ResultColumn":
        """For a value that the plan does not show."""
        words, field = titles.of(value), value.field if isinstance(value, n.Name) else None
        return cls(titled(words, column_title(value)), value.type, role, values, value, field, words)

    @property
    def term(self) -> str:
        return self.words or self.title

    def cells(self) -> list[Cell]:
        if self.role == "key" and self.field and self.field.is_stored_as_text and self.type.base == "number":
            return list(self.values.read("text").to_pylist())  # codes, which are grouped as text
        return self.values.cells()

    def take(self, positions: Ints) -> "ResultColumn":
        return replace(self, values=self.values.take(positions))

    @property
    def is_distance(self) -> bool:
        return is_call(self.value, "distance") is not None


def definitions(table: n.Pipeline) -> dict[str, n.Expression]:
    """What each computed column stands for, by its name."""
    found: dict[str, n.Expression] = {}
    for step in table.steps:
        if isinstance(step, n.Nearest):
            found[f"{step.alias}.distance"] = distance_to(step.table, step.by)
        for item in (item for item in n.children(step) if isinstance(item, n.Item)):
            value = item.value
            found[str(item.name)] = found.get(value.name, value) if isinstance(value, n.Name) else value
    return found


def shown_columns(table: n.Pipeline, frame: Frame) -> list[ResultColumn]:
    """Those that the plan made or selected."""
    defined, schema, words = definitions(table), table.schema, Titles(table).words
    return [
        ResultColumn(
            titled(words.get(name), field.title),
            field.type,
            "key" if name in schema.keys else "asked",
            frame.columns[name],
            defined.get(name),
            field,
            words.get(name),
        )
        for name, field in schema.fields.items()
        if field.shown
    ]


def feature_columns(table: n.Pipeline, frame: Frame, context: Context) -> list[ResultColumn]:
    """For rows that are features: what each is called, what was asked, and the values that it was picked by."""
    layers = frame.features.layers if frame.features else ()
    names = {layer.title(label.name) for layer in layers if (label := layer.data.label_column)}
    columns = [ResultColumn(names.pop() if len(names) == 1 else "name", TEXT, "label", frame.labels())]
    if frame.features and len(layers) > 1:
        layer_names = Vector.of_texts([layer.name for layer in layers])
        columns.append(ResultColumn("layer", TEXT, "layer", layer_names.take(frame.features.split()[0])))
    columns += shown_columns(table, frame)
    for column in _reasons(table, frame, context):
        if not any(_is_same(column, other) for other in columns):
            columns.append(column)
    return with_distinct_titles([column for column in columns if not is_label(column, frame)])


def _is_same(column: ResultColumn, other: ResultColumn) -> bool:
    if column.field and other.field and column.field.name == other.field.name:
        return True
    return column.value is not None and column.value == other.value


def is_label(column: ResultColumn, frame: Frame) -> bool:
    """Whether it only repeats what the features are called."""
    names = [layer.data.label_column for layer in frame.features.layers] if frame.features else []
    stored = column.field.stored if column.field and "." not in column.field.name else ()
    return column.value == n.Call("label") or (bool(stored) and all(any(a is b for b in names) for a in stored))


def with_distinct_titles(columns: list[ResultColumn]) -> list[ResultColumn]:
    distinct: list[ResultColumn] = []
    for column in columns:
        distinct.append(replace(column, title=unused_name(column.title, (each.title for each in distinct))))
    return distinct


def _conditions(table: n.Pipeline) -> list[n.Expression]:
    return [part for step in table.steps if isinstance(step, n.Filter) for part in n.conjuncts(step.condition)]


def nearness(table: n.Pipeline) -> list[Proximity]:
    """Its conditions that a feature be within, or beyond, a distance of something."""
    found = []
    for condition in _conditions(table):
        negation = is_call(condition, "not")
        call = is_call(negation.arguments[0] if negation else condition, "any")
        related = related_of(call)
        if call and related and related.distance and not call.where:
            distance = distance_to(related.table, related.distance.by)
            found.append(Proximity(related.table, relations.metres(related.distance), bool(negation), distance))
        elif test := proximity(condition):
            found.append(test)
    return found


def distances(test: Proximity, frame: Frame, context: Context) -> Vector:
    """Of rows that passed the test, so that the search need go no further than its limit."""
    if not frame.size:
        return Vector.nulls(0)
    limit = math.inf if test.beyond else test.metres * 1.001 + 1
    subjects, targets = relations.sides(frame, served.nearest(test.table, frame, context, test.distance.by))
    return Vector.of(trips.distances(subjects, targets, test.distance.by, context, limit), test.distance.type)


def _reasons(table: n.Pipeline, frame: Frame, context: Context) -> Iterator[ResultColumn]:
    titles = Titles(table)
    for at, (key, values) in enumerate(frame.ranking):
        yield ResultColumn.of(key.value, "condition" if at else "figure", values, titles)
    tests = [] if frame.reshaped else nearness(table)
    selects = any(isinstance(step, n.Select) and step.items for step in table.steps)
    is_figure = len(tests) == 1 and not frame.ranking
    for test in tests if is_figure or not selects else ():
        yield ResultColumn.of(
            test.distance, "figure" if is_figure else "condition", distances(test, frame, context), titles
        )
    for value in () if selects else (value for condition in _conditions(table) for value in _compared(condition)):
        if isinstance(value, n.Name) and value.name in frame.columns:
            yield ResultColumn.of(value, "condition", frame.columns[value.name], titles)
        elif id(value) in frame.known or not (frame.reshaped or isinstance(value, n.Name)):
            yield ResultColumn.of(value, "condition", Evaluator(frame, context).vector(value), titles)


def _compared(condition: n.Expression) -> list[n.Expression]:
    """The values that a condition tests, unless it leaves them the same for every row."""
    if is_call(condition, "=", "is null"):
        return []
    return [
        value
        for value in inputs_of(condition)
        if isinstance(value, n.Name)
        or (isinstance(value, n.Call) and value.type.base == "number" and not spans_rows(value))
        if not isinstance(value, n.Call) or FUNCTIONS[value.function].role != "scalar"
    ]
