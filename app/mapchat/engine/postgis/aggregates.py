"""Statements that count a server's rows and take their statistics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from mapchat.engine import spatial
from mapchat.engine.frame import Frame
from mapchat.engine.postgis import regions
from mapchat.engine.postgis.expressions import Expressions, applied, node_of, sql_of
from mapchat.engine.postgis.selection import Selection
from mapchat.engine.vectors import Vector
from mapchat.geo.arrays import NO_ROWS, Ints
from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS
from mapchat.project.features import MAX_LISTED, FeatureSet
from mapchat.services.postgis.layer import MOST_KEYS
from mapchat.services.postgis.statements import Row, packed_keys, unpacked_keys
from mapchat.services.postgis.values import NotOnServerError


@dataclass(frozen=True)
class Statistics:
    """SQL for some statistics of a group, and for the rows that each leaves out for want of a value."""

    calls: Sequence[n.Call]
    figures: list[str]
    lacking: list[tuple[str, str]]  # a value's title, and a test for the rows that lack it

    @classmethod
    def of(cls, calls: Sequence[n.Call], expressions: Expressions) -> "Statistics":
        """As `Evaluator.statistic`."""
        figures, lacking = [], list[tuple[str, str]]()
        for call in calls:
            function, arguments = (
                FUNCTIONS[call.function],
                [each for each in call.arguments if not isinstance(each, n.Related)],
            )
            where = expressions.sql(call.where, "boolean") if call.where else None
            limit = f" filter (where {where})" * bool(where)
            lacking += expressions.causes(call.where).items() if call.where else ()
            if call.function == "separation":
                raise NotOnServerError
            if not arguments:
                figures.append(f"count(*){limit}")
                continue
            is_count = call.function.startswith("count")
            values = [expressions.sql(each, expressions.key_face(each) if is_count else "number") for each in arguments]
            figure = sql_of(applied(function, [*map(node_of, values)]))[1:-1] + limit
            if call.function == "sum":
                figure = f"case when count(*){limit} = 0 then 0 else {figure} end"
            figures.append(figure)
            if call.function != "count":
                causes = expressions.causes(arguments[0]).items()
                lacking += [(title, f"{cause} and {where}" if where else cause) for title, cause in causes]
        return cls(calls, figures, list(dict.fromkeys(lacking)))

    def vectors(self, rows: Sequence[Row], start: int) -> list[Vector]:
        """From the columns that begin at `start`."""
        columns = (pa.array([row[at] for row in rows], pa.float64()) for at in range(start, start + len(self.calls)))
        return [Vector.of(values, call.type) for values, call in zip(columns, self.calls, strict=True)]


@dataclass(frozen=True)
class Groups:
    """In the order of their first rows."""

    members: Frame  # the rows that were picked, in any group or none
    first: Ints  # each group's first key
    sizes: Ints
    statistics: list[Vector]


def grouped(selection: Selection, keys: Sequence[n.Expression] = (), calls: Sequence[n.Call] = ()) -> Groups:
    """One pass gives the groups, their members and the caveats. With no keys there is one group, even of no rows."""
    data, expressions, caveats = selection.data, selection.expressions, selection.context.caveats
    statistics = Statistics.of(calls, expressions)
    by = [selection.undecided, *(expressions.sql(key, expressions.key_face(key)) for key in keys)]
    # A key that is one field lacks its value just where its group has none, which takes no counting.
    of_keys = [(at, title, cause) for at, key in enumerate(keys, 1) for title, cause in expressions.causes(key).items()]
    tests = [*selection.tallies.values(), *(cause for _, cause in statistics.lacking)]
    tests += ["true" if isinstance(keys[at - 1], n.Name) else cause for at, _, cause in of_keys]
    is_kept = len(data) <= MOST_KEYS or selection.estimate() <= MOST_KEYS
    members = (
        f"case when sum(count(*)) over () <= {MOST_KEYS:d} then {packed_keys(data.key)} end" if is_kept else "null"
    )
    columns = [
        *(f"{each} is null" if at else each for at, each in enumerate(by)),
        f"min({data.key})",
        "count(*)",
        members,
        *statistics.figures,
        *(f"count(*) filter (where {test})" for test in tests),
    ]
    grouping = [each for each in by if each != "(false)"]
    rows = selection.groups(
        f"select {', '.join(columns)} from {data.table.sql} where {selection.rows} "
        f"{'group by ' * bool(grouping)}{', '.join(grouping)}"
    )
    first, size, packed, figure = range(len(by), len(by) + 4)
    undecided, picked = ([row for row in rows if row[0] == wanted] for wanted in (True, False))
    groups = sorted((row for row in picked if not any(row[1:first]) and row[size]), key=lambda row: row[first])
    tallies = iter(range(figure + len(calls), len(columns)))
    for title, at in zip(selection.tallies, tallies, strict=False):
        caveats.leave_out(title, sum(row[at] for row in undecided))
    lacking = [
        (title, sum(row[at] for row in groups)) for (title, _), at in zip(statistics.lacking, tallies, strict=False)
    ]
    lacking[:0] = [
        (title, sum(row[at] for row in picked if row[key]))
        for (key, title, _), at in zip(of_keys, tallies, strict=False)
    ]
    for title, count in lacking:
        caveats.keep_most(title, count)
    if undecided:
        caveats.undecided |= FeatureSet({selection.layer.id: unpacked_keys(*(row[packed] for row in undecided))})
    frame = _members(selection, sum(row[size] for row in picked), unpacked_keys(*(row[packed] for row in picked)))
    if not keys and not groups:
        nothing = [pa.array([FUNCTIONS[call.function].of_nothing], pa.float64()) for call in calls]
        return Groups(frame, NO_ROWS, np.zeros(1, np.int64), [*map(Vector.of, nothing, (call.type for call in calls))])
    firsts, sizes = (np.array([row[at] for row in groups], np.int64) for at in (first, size))
    return Groups(frame, firsts, sizes, statistics.vectors(groups, figure))


def _members(selection: Selection, count: int, keys: Ints) -> Frame:
    """`keys` are those that came with the count, if any did. Of too many, only the first are kept."""
    data = selection.data
    if len(keys) < count <= MOST_KEYS:
        sql = f"select {packed_keys(data.key)} from {data.table.sql} where {selection.kept}"
        keys = unpacked_keys(*data.database.rows(sql, selection.parameters)[0])
    elif len(keys) < count:
        sql = f"select {data.key} from {data.table.sql} where {selection.kept} order by 1 limit {MAX_LISTED:d}"
        keys = np.array([key for (key,) in data.database.rows(sql, selection.parameters)], np.int64)
    return replace(selection.frame(keys), unlisted=count - len(keys) if count > MOST_KEYS else 0)


@dataclass(frozen=True)
class Paired:
    """For the subjects that have any related row."""

    subjects: Ints  # their positions
    sizes: Ints
    statistics: list[Vector]
    related: int | None  # how many rows are related to any, if that was asked


def paired(
    selection: Selection,
    subjects: spatial.Side,
    relation: spatial.Relation,
    calls: Sequence[n.Call],
    settle: Callable[[Frame], tuple[Ints, Ints]],
    *,
    own: Ints = NO_ROWS,
    counts_related: bool = False,
) -> Paired:
    """Statistics of the rows that each subject is related to.

    `settle` gives the positions of each related subject and row, for rows that the server is unsure of, and for the
    `own` rows, which may be a subject themselves.
    """
    data, parameters, placed = selection.data, selection.parameters, subjects.placed()
    if data.geometry is None or selection.expressions.clipped:
        raise NotOnServerError
    statistics = Statistics.of(calls, selection.expressions)
    source, tests = regions.to_each(data.geometry, subjects.at(placed), relation, parameters)
    sure = f"({tests.sure} and not {data.is_among(own, parameters)})" if len(own) else tests.sure
    keys = packed_keys(data.key)

    def run(holds: str) -> list[Row]:
        columns = ["count(*)", keys if counts_related else "null", *statistics.figures]
        columns += [f"{keys} filter (where {cause})" for _, cause in statistics.lacking]
        is_open = holds != tests.maybe
        flags = f"{holds}, case when not {holds} then {keys} end" if is_open else "true, null"
        each = (
            f"select {flags}, {', '.join(columns)} from {data.table.sql} "
            f"where {selection.kept} and {tests.near} and {tests.maybe} {'group by 1' * is_open}"
        )
        return data.database.rows(f"select u.at, each.* from {source} cross join lateral ({each}) as each", parameters)

    rows = run(sure)
    if len(unsure := np.unique(unpacked_keys(*(row[2] for row in rows)))):
        owners, members = settle(Frame.of_layer(selection.layer, unsure, selection.schema))
        if len(owners):
            pairs = zip(np.searchsorted(placed, owners).tolist(), unsure[members].tolist(), strict=True)
            accepted = parameters.texts([f"{at} {key}" for at, key in pairs])
            rows = run(f"({sure} or (u.at || ' ' || {data.key}) = any({accepted}))")
    rows = [row for row in rows if row[1] and row[3]]
    for at, (title, _) in enumerate(statistics.lacking, 5 + len(calls)):
        selection.context.caveats.keep_most(title, len(np.unique(unpacked_keys(*(row[at] for row in rows)))))
    related = len(np.unique(unpacked_keys(*(row[4] for row in rows)))) if counts_related else None
    positions, sizes = (np.array([row[column] for row in rows], np.int64) for column in (0, 3))
    return Paired(placed[positions], sizes, statistics.vectors(rows, 5), related)
