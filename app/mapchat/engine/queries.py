"""The statements that the engine runs on columns: expressions, groups, windows and rankings."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from mapchat.engine.database import POSITION, Statement
from mapchat.engine.frame import Ranking
from mapchat.engine.sql import Compiler, filled, ordinal
from mapchat.engine.vectors import Face, Vector, face_of
from mapchat.errors import QueryError
from mapchat.geo.arrays import Ints
from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS, PREVIOUS_PERIOD_SQL
from mapchat.plan.limits import MAX_TEXT_BYTES
from mapchat.plan.schema import Type


class Statistic(NamedTuple):
    """A call of a statistic or a window function, with its argument and its condition evaluated."""

    call: n.Call
    values: pa.Array | None
    where: pa.Array | None


def evaluate(
    node: n.Expression, size: int, vector: Callable[[n.Expression], Vector], is_apart: Callable[[n.Expression], bool]
) -> Vector:
    """The value for each row. `vector` evaluates the nodes that are `is_apart`."""
    statement, text_bytes = Statement(size), 0
    read: dict[tuple[object, Face], tuple[exp.Expr, int]] = {}  # once, however often the expression uses it

    def column(part: n.Expression, face: Face) -> exp.Expr:
        nonlocal text_bytes
        if (key := (part.name if isinstance(part, n.Name) else id(part), face)) not in read:
            values = vector(part).read(face)
            read[key] = statement.column(values), values.nbytes * (face == "text")
        if (text_bytes := text_bytes + read[key][1]) > MAX_TEXT_BYTES:
            raise _too_much_text()
        return read[key][0].copy()

    def parameter(value: object, sql_type: str) -> exp.Expr:
        nonlocal text_bytes
        if (
            isinstance(value, str)
            and node.type.base == "text"
            and (text_bytes := text_bytes + len(value) * size) > MAX_TEXT_BYTES
        ):
            raise _too_much_text()
        return statement.parameter(value, sql_type)

    compiler = Compiler(column, parameter, is_apart)
    tree = compiler.call(node) if isinstance(node, n.Call) else compiler.compile(node, face_of(node.type))
    return Vector.of(statement.run(exp.select(tree, copy=False))[0], node.type)


def _too_much_text() -> QueryError:
    return QueryError(f"A step would make more than {MAX_TEXT_BYTES // 1024**2} MB of text. Filter the rows first.")


def _aggregated(statement: Statement, statistic: Statistic, over: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
    call, values, where = statistic
    function, condition = FUNCTIONS[call.function], None if where is None else statement.column(where)

    def limited(tree: exp.Expr) -> exp.Expr:
        return over(tree if condition is None else exp.Filter(this=tree, expression=exp.Where(this=condition.copy())))

    if values is None:
        return limited(filled("count(*)"))
    last = call.arguments[-1] if call.function == "percentile" else None
    rank = [exp.Literal.number(float(last.value or 0))] if isinstance(last, n.Literal) else []
    tree = limited(filled(function.sql, statement.column(values), *rank))
    if function.of_nothing is None or call.function.startswith("count"):
        return tree
    return filled(f"case when a = 0 then {function.of_nothing} else b end", limited(filled("count(*)")), tree)


def aggregate(size: int, keys: Sequence[pa.Array], statistics: Sequence[Statistic]) -> tuple[Ints, Ints, list[Vector]]:
    """Each group's first row, its size and its statistics, in the order of those rows.

    A row with a null key is in no group. With no keys there is one group, even of no rows.
    """
    statement = Statement(size)
    columns = [statement.column(key) for key in keys]
    figures = [_aggregated(statement, statistic, lambda tree: tree) for statistic in statistics]
    select = exp.select(filled(f"coalesce(min({POSITION}), -1)"), filled("count(*)"), *figures, copy=False)
    if columns:
        select = (
            select.where(*(filled("a is not null", key.copy()) for key in columns)).group_by(*columns).order_by("1")
        )
    first, sizes, *found = statement.run(select)
    vectors = [Vector.of(values, statistic.call.type) for values, statistic in zip(found, statistics, strict=True)]
    return np.asarray(first), np.asarray(sizes), vectors


def group_numbers(size: int, keys: Sequence[pa.Array]) -> Ints:
    """For each row, the first row with the same keys; -1 if one of its keys is null."""
    statement = Statement(size)
    columns = [statement.column(key) for key in keys]
    return np.asarray(_over_partitions(statement, filled(f"min({POSITION}) over ()"), columns).fill_null(-1))


def window(size: int, statistic: Statistic, keys: Sequence[pa.Array], period: tuple[Vector, Type] | None) -> Vector:
    """A statistic or a window function for each row, over the rows with its keys. `period` is each row's own."""
    statement, call = Statement(size), statistic.call
    if FUNCTIONS[call.function].role == "statistic":
        tree = _aggregated(statement, statistic, lambda inner: exp.Window(this=inner, over="OVER"))
    elif period:
        periods = ordinal(statement.column(period[0].read(face_of(period[1]))), period[1])
        tree = filled(PREVIOUS_PERIOD_SQL, statement.column(statistic.values), periods)
    else:
        tree = filled(FUNCTIONS[call.function].sql, statement.column(statistic.values))
    return Vector.of(_over_partitions(statement, tree, [statement.column(key) for key in keys]), call.type)


def _over_partitions(statement: Statement, tree: exp.Expr, keys: list[exp.Expr]) -> pa.Array:
    for found in tree.find_all(exp.Window):
        found.set("partition_by", [key.copy() for key in keys])
    for key in keys:
        tree = filled("case when a is not null then b end", key.copy(), tree)
    return statement.run(exp.select(tree, copy=False).order_by(POSITION))[0]


def sort_values(ranking: Ranking) -> pa.Array:
    """What a sort compares: text without case or accents, but a period's own name."""
    kind = ranking.key.value.type
    return ranking.values.read("key" if kind.base == "text" and not kind.period else face_of(kind))


def _ordering(statement: Statement, rankings: Sequence[Ranking]) -> list[exp.Ordered]:
    def key(ranking: Ranking) -> exp.Ordered:
        kind, column = ranking.key.value.type, statement.column(sort_values(ranking))
        value = ordinal(column, kind) if kind.period and kind.base == "text" else column
        return exp.Ordered(this=value, desc=ranking.key.descending, nulls_first=False)

    return [key(ranking) for ranking in rankings]


def order(size: int, rankings: Sequence[Ranking], count: int | None = None) -> Ints:
    """The positions of the first `count` rows in ranked order. Nulls come last, and equal rows keep their order."""
    statement = Statement(size)
    select = exp.select(POSITION).order_by(*_ordering(statement, rankings), POSITION)
    return np.asarray(statement.run(select if count is None or count >= size else select.limit(count))[0])


def places(
    size: int, rankings: Sequence[Ranking], keys: Sequence[pa.Array], ties: Literal["first", "last"] | None = None
) -> Ints:
    """Each row's place, from 1, among the rows with its keys; 0 if one of them is null.

    Rows that tie can share the first or the last of their places.
    """
    statement = Statement(size)
    tree = filled({"first": "rank() over ()", "last": "count(*) over ()", None: "row_number() over ()"}[ties])
    by = [*_ordering(statement, rankings), *[exp.Ordered(this=exp.column(POSITION), nulls_first=False)] * (not ties)]
    tree.set("order", exp.Order(expressions=by))
    return np.asarray(_over_partitions(statement, tree, [statement.column(key) for key in keys]).fill_null(0))
