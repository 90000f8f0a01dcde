"""Runs one statement in DuckDB, over Arrow columns."""

import threading
from contextlib import suppress
from functools import cache

import duckdb
import numpy as np
import pyarrow as pa
from sqlglot import exp

from mapchat.errors import QueryError
from mapchat.progress import interruptible

POSITION = "position"  # the column that numbers the rows
_CHUNK_ROWS = 122_880  # DuckDB gives each thread whole chunks
# It can reach no file, no address and no Python variable, and loads no extension.
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "memory_limit": "2GB",
    "lock_configuration": True,
}
_connecting = threading.Lock()


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=_SETTINGS)


class Statement:
    """The inputs of one statement. Columns get names of ours and values become parameters, so no text is pasted in."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._columns: dict[str, pa.Array] = {}
        self._parameters: list[object] = []

    def column(self, values: pa.Array) -> exp.Expr:
        self._columns[name := f"c{len(self._columns)}"] = values
        return exp.column(name)

    def parameter(self, value: object, sql_type: str) -> exp.Expr:
        self._parameters.append(value)
        return exp.cast(exp.Placeholder(this=str(len(self._parameters))), sql_type, dialect="duckdb")

    def run(self, select: exp.Select) -> list[pa.Array]:
        """The columns that it selects from the inputs, which are the table `t`."""
        select = select.from_("t", copy=False)
        if not self._columns or any(column.name == POSITION for column in select.find_all(exp.Column)):
            self._columns[POSITION] = pa.array(np.arange(self._size))
        table = pa.table(self._columns)
        with _connecting:
            cursor = _connection().cursor()
        with cursor, interruptible(lambda: _interrupt(cursor)):
            try:
                cursor.register("t", pa.Table.from_batches(table.to_batches(_CHUNK_ROWS), table.schema))
                found = cursor.sql(select.sql("duckdb", copy=False), params=self._parameters or None).to_arrow_table()
            except duckdb.OutOfMemoryException as error:
                raise QueryError("A step needs more than 2 GB of memory. Filter the rows first.") from error
            except duckdb.DataError as error:
                raise QueryError(f"A value is out of range: {str(error).splitlines()[0][:200]}") from error
        return [column.combine_chunks() for column in found.columns]


def _interrupt(cursor: duckdb.DuckDBPyConnection) -> None:
    with suppress(duckdb.ConnectionException):  # it ended meanwhile
        cursor.interrupt()
