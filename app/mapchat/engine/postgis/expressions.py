"""A checked expression as SQL for a server. What it cannot work out exactly raises NotOnServerError."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
from sqlglot import exp

from mapchat.engine.context import Context
from mapchat.engine.evaluation import Evaluator, inputs_of, is_apart
from mapchat.engine.frame import Frame
from mapchat.engine.sql import Compiler, filled
from mapchat.engine.vectors import Face, Vector, decoded, face_of
from mapchat.geo.shapes import Kind
from mapchat.geo.values import LIST_SEPARATORS
from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS, POSTGRES_SQL, Function, is_call
from mapchat.plan.reading import column_title
from mapchat.plan.schema import BOOLEAN, Schema
from mapchat.project.map_layer import MapLayer
from mapchat.services.postgis.layer import ServerLayer
from mapchat.services.postgis.statements import Parameters
from mapchat.services.postgis.values import NotOnServerError, Values

ColumnSql = Callable[[Face], str]
_SQL_TYPES = {"double": "float8", "boolean": "boolean", "text": "text"}
_EDGES = {"west": "st_xmin", "east": "st_xmax", "south": "st_ymin", "north": "st_ymax"}
_LONGEST_SQL = 400_000


def node_of(sql: str) -> exp.Expr:
    """SQL of ours, as a leaf of a tree."""
    return exp.paren(exp.Var(this=sql), copy=False)


def sql_of(tree: exp.Expr) -> str:
    if len(sql := tree.sql("postgres", copy=False)) > _LONGEST_SQL:  # derived columns that each use the last twice
        raise NotOnServerError
    return f"({sql})"


def applied(function: Function, arguments: Sequence[exp.Expr]) -> exp.Expr:
    """For a function that takes a fixed number of arguments."""
    if (template := POSTGRES_SQL.get(function.name, function.sql)) is None:
        raise NotOnServerError
    return filled(template, *arguments, dialect="postgres")


class _PostgresCompiler(Compiler):
    def applied(self, function: Function, arguments: list[exp.Expr]) -> exp.Expr:
        return applied(function, arguments) if function.name in POSTGRES_SQL else super().applied(function, arguments)

    def lists_any(self, cell: exp.Expr, items: exp.Expr) -> exp.Expr:
        text, wanted = sql_of(cell), sql_of(items)
        is_list = " or ".join(f"strpos({text}, '{mark}') > 0" for mark in LIST_SEPARATORS.strip("[]"))  # quicker
        return node_of(f"({is_list}) and regexp_split_to_array({text}, ' ?{LIST_SEPARATORS} ?') && {wanted}")


@dataclass(frozen=True, eq=False)
class Expressions:
    """Of the rows of one layer, after some steps. `relation` gives SQL for a call that reads another table."""

    layer: MapLayer
    data: ServerLayer
    context: Context
    parameters: Parameters
    relation: Callable[[n.Call, "Expressions"], str]
    columns: dict[str, ColumnSql] = field(default_factory=dict)  # that steps have made
    clipped: str | None = None  # the shape, if it is no longer the feature's own
    parses_text: bool = True  # as in `Values`
    _known: dict[tuple[int, Face], str] = field(default_factory=dict, init=False)

    @property
    def values(self) -> Values:
        return replace(self.data.values(self.parameters), parses_text=self.parses_text)

    @property
    def unplaced(self) -> str:
        return self.data.geometry.unplaced if self.data.geometry else "true"

    @property
    def shape(self) -> str:
        """In degrees."""
        geometry = self.data.geometry
        if geometry is None or geometry.has_wrapping:
            raise NotOnServerError
        return self.clipped or geometry.degrees

    @property
    def valid_shape(self) -> str:
        if self.clipped or not (self.data.geometry and Kind.POLYGON in self.data.geometry.kinds):
            return self.shape
        repaired = f"st_collectionextract(st_makevalid({self.shape}), 3)"
        return f"(case when st_isvalid({self.shape}, 0) then {self.shape} else {repaired} end)"

    def sql(self, node: n.Expression, face: Face | None = None) -> str:
        face = face or face_of(node.type)
        if isinstance(node, n.Name):
            return self._named(node, face)
        if (id(node), face) not in self._known:
            is_computed = face == face_of(node.type) or (isinstance(node, n.Literal | n.Quantity) and face != "join")
            self._known[id(node), face] = self._computed(node, face) if is_computed else self._turned(node, face)
        return self._known[id(node), face]

    def missing(self, node: n.Expression) -> str:
        if size := is_call(node, "area", "length"):  # which need not be measured for this
            return f"(not {self._has_size(size.function)})"
        return f"(not {self.sql(node, 'present')})" if node.type.base == "text" else f"({self.sql(node)} is null)"

    def causes(self, node: n.Expression) -> dict[str, str]:
        """As `Evaluator.causes`: by the title of each input, SQL for whether that is why a row has no value."""
        found: dict[str, list[str]] = {}
        earlier: list[str] = []
        for part in inputs_of(node):
            lacking = " and ".join([*(f"not {each}" for each in earlier), self.missing(part)])
            among = is_call(part, "in")
            if (
                isinstance(part, n.Call)
                and (part.type == BOOLEAN or FUNCTIONS[part.function].role == "spatial")
                and not among
            ):
                found["position"] = [f"{self.unplaced} and {lacking}"]
            else:
                found.setdefault(column_title(among.arguments[0] if among else part), []).append(lacking)
            earlier.append(self.missing(part))
        if inputs_of(node) == [node]:
            return {title: f"({tests[0]})" for title, tests in found.items()}
        unknown = self.missing(node)
        found["value"] = [" and ".join([unknown, *(f"not {each}" for each in earlier)])] if _can_fail(node) else []
        return {title: f"(({' or '.join(tests)}) and {unknown})" for title, tests in found.items() if tests}

    def key_face(self, node: n.Expression) -> Face:
        """As `Evaluator.keys`."""
        is_code = isinstance(node, n.Name) and (node.field.is_stored_as_text or node.field.has_long_integers)
        return "key" if (is_code and node.type.base == "number") or node.type.base == "text" else face_of(node.type)

    def with_items(self, items: Sequence[n.Item]) -> "Expressions":
        found = self
        for item in items:

            def column(face: Face, value: n.Expression = item.value, before: Expressions = found) -> str:
                return before.sql(value, face)

            found = replace(found, columns=found.columns | {str(item.name): column})
        return found

    def lookup(self, key: str, keys: pa.Array, values: Vector, face: Face) -> str:
        """The value whose key is the row's."""
        pairs = zip(keys.to_pylist(), decoded(values.read(face)).to_pylist(), strict=True)
        table = json.dumps({each: value for each, value in pairs if each is not None and value is not None})
        found = f"({self.parameters.value(table, 'jsonb')} ->> {key})"
        if face == "present":
            return f"coalesce({found}::boolean, false)"
        return f"{found}::{ {'number': 'float8', 'boolean': 'boolean'}.get(face, 'text') }"

    def _named(self, node: n.Name, face: Face) -> str:
        if node.name in self.columns:
            return self.columns[node.name](face)
        if (column := self.data.columns.get(node.name)) is None:
            raise NotOnServerError
        values = self.values
        readers = {"number": values.number, "key": values.key, "text": values.text, "join": values.join_key}
        if face == "boolean" and column.type != "boolean":
            return "null::boolean"
        return readers.get(face, values.stored if face == "boolean" else values.present)(column)

    def _turned(self, node: n.Expression, face: Face) -> str:
        """A computed value in a face other than its own."""
        if face == "present":
            return f"({self.sql(node)} is not null)"
        if node.type.base != "text" or face not in ("key", "join"):
            raise NotOnServerError
        key = f"lower({self.sql(node)})" if node.type.period else self.values.folded(self.sql(node))
        return key if face == "key" else f"nullif({self.values.as_join_key(key)}, '')"

    def _computed(self, node: n.Expression, face: Face) -> str:
        if node.type.base == "null":
            return self._parameter(
                False if face == "present" else None,
                {"number": "double", "key": "text", "present": "boolean"}.get(face, face),
            )
        if isinstance(node, n.Pipeline) or is_call(node, "today"):
            one = Evaluator(Frame(1, Schema()), self.context).vector(node)
            return self._parameter(decoded(one.read(face)).to_pylist()[0], "double" if face == "number" else face)
        if isinstance(node, n.Call) and is_apart(node):
            if FUNCTIONS[node.function].role == "feature":
                return self._of_feature(node)
            return self.relation(node, self)
        compiler = _PostgresCompiler(
            lambda part, wanted: node_of(self.sql(part, wanted)),
            lambda value, sql_type: node_of(self._parameter(value, sql_type)),
            is_apart,
        )
        return sql_of(compiler.call(node) if isinstance(node, n.Call) else compiler.compile(node, face))

    def _parameter(self, value: object, sql_type: str) -> str:
        if isinstance(value, list):
            return self.parameters.texts(value)
        if isinstance(value, str) and "\0" in value:
            raise NotOnServerError
        return self.parameters.value(value, _SQL_TYPES[sql_type])

    def _has_size(self, name: str) -> str:
        """Whether a row has an "area" or a "length". Clipping keeps a shape's dimension."""
        least, geometry = Kind.POLYGON if name == "area" else Kind.LINE, self.data.geometry
        return f"(not {self.unplaced} and st_dimension({geometry.native}) >= {least:d})" if geometry else "false"

    def _of_feature(self, call: n.Call) -> str:
        name, view = call.function, self.context.catalogue.snapshot.view
        if name == "row":
            return f"{self.data.key}::float8"
        if name == "label":
            key, names = self.data.key, self.data.label_column
            numbered = f"{self.parameters.value(f'{self.layer.name} row ', 'text')} || {key}"
            return f"coalesce({self.values.text(names)}, {numbered})" if names else f"({numbered})"
        if name in ("area", "length"):
            ground = f"{self.valid_shape}::geography"
            size = f"st_area({ground})" if name == "area" else f"st_length({ground}) + st_perimeter({ground})"
            return f"(case when {self._has_size(name)} then {size} end)"
        if name in ("latitude", "longitude"):
            low, high = ("south", "north") if name == "latitude" else ("west", "east")
            return f"(({_EDGES[low]}({self.shape}) + {_EDGES[high]}({self.shape})) / 2)"
        if name not in _EDGES or (name in ("east", "west") and view.west > view.east):
            raise NotOnServerError
        return f"{_EDGES[name]}({self.shape})"


def _can_fail(node: n.Expression) -> bool:
    """Whether it can be null though its inputs are not, as after a division by zero."""
    if not isinstance(node, n.Call) or is_apart(node):
        return isinstance(node, n.Literal) and (
            node.value is None or (isinstance(node.value, str) and node.type.base == "number")
        )
    is_safe = node.function in (
        "and",
        "or",
        "not",
        "=",
        "!=",
        ">",
        ">=",
        "<",
        "<=",
        "between",
        "in",
        "is null",
        "contains",
    )
    return not (is_safe or FUNCTIONS[node.function].ordinal) or any(map(_can_fail, node.arguments))
