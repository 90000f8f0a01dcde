"""An answer's table as its turn stores it for the card and the report, which is the order that a reader wants."""

import math

from mapchat.assistant.charting.drafts import heading
from mapchat.conversation.answer import Table
from mapchat.conversation.chart import ChartData
from mapchat.engine.columns import ResultColumn
from mapchat.engine.result import Result
from mapchat.geo.column import Cell
from mapchat.plan import nodes as n

_COLUMNS_STORED = 12  # of a table of features, whose layer has the rest
_READ_AT_A_GLANCE = 7
_NAME, _ANSWER, _USED, _BROUGHT_ALONG = range(4)


def card_table(
    table: Table, places: list[int] | None, result: Result, chart: ChartData | None
) -> tuple[Table | None, list[int] | None]:
    """The table, and each row's place among the features. Both are None if the features' own fields will do."""
    if result.lists_features and _adds_nothing(result):
        return None, None
    columns = _column_order(result) if result.lists_features else range(len(table.columns))
    rows = _row_order(table, result, chart)
    ordered = {
        "columns": [table.columns[at] for at in columns],
        "rows": [[table.rows[row][at] for at in columns] for row in rows],
    }
    return table.model_copy(update=ordered), places and [places[row] for row in rows]


def _adds_nothing(result: Result) -> bool:
    computed = (
        column for column in result.columns if column.role != "condition" or not (column.field and column.field.stored)
    )
    is_served = any(layer.data.on_server for layer in result.plan.source.schema.layers)  # which a card does not ask
    return all(column.role in ("label", "layer") for column in (result.columns if is_served else computed))


def _column_order(result: Result) -> list[int]:
    """The names, what was worked out, and what that used. A wide table loses what only came with a join."""
    is_wide = len(result.columns) > _READ_AT_A_GLANCE
    steps = [step for step in result.plan.steps if not isinstance(step, n.Join)]
    used = {node.field.name for step in steps for node in n.walk(step, into_tables=False) if isinstance(node, n.Name)}

    def rank(column: ResultColumn) -> int:
        if column.role in ("label", "layer"):
            return _NAME
        if not (column.field and column.field.stored):
            return _ANSWER
        if column.value is not None:
            return _USED if is_wide else _ANSWER
        return _USED if column.field.name in used or "." not in column.field.name else _BROUGHT_ALONG

    ranks = [rank(column) for column in result.columns]
    last = _USED if is_wide and _ANSWER in ranks else _BROUGHT_ALONG
    return sorted((at for at, own in enumerate(ranks) if own <= last), key=ranks.__getitem__)[:_COLUMNS_STORED]


def _row_order(table: Table, result: Result, chart: ChartData | None) -> list[int]:
    """Rows that the plan left in no order follow their chart: down a ranking, or along an axis."""
    rows = list(range(len(table.rows)))
    if chart is None or table.row_count > len(rows) or any(isinstance(step, n.Sort) for step in result.plan.steps):
        return rows
    if chart.kind == "columns" and len(result.plan.schema.keys) == 1:
        places = {label.casefold(): at for at, label in enumerate(chart.labels)}

        def place(key: Cell) -> float:
            return key if isinstance(key, int | float) else places.get(str(key).casefold(), math.inf)

        return sorted(rows, key=lambda row: place(table.rows[row][0]))
    charted = (at for at, column in enumerate(result.columns) if heading(column.title) == chart.title)
    if chart.kind == "bars" and result.lists_features and not result.frame.repeats and (at := next(charted, None)):
        rows.sort(key=lambda row: -cell if isinstance(cell := table.rows[row][at], int | float) else math.inf)
    return rows
