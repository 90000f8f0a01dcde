"""Statements for a table that stays on its server: their parameters, and the connections that run them."""

import re
import selectors
import struct
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import psycopg
import pyarrow as pa
import shapely
from psycopg.adapt import Buffer, Dumper
from psycopg.pq import Format

from mapchat.errors import UnreachableError
from mapchat.geo.arrays import NO_ROWS, Ints
from mapchat.progress import checkpoint
from mapchat.services import postgres

Row = tuple[Any, ...]
_SLOT = re.compile("\0([0-9]+)\0")  # no name can hold a NUL
_BATCH_ROWS = 10_000
_MOST_IDLE = 2
_INT8 = psycopg.postgres.types["int8"]


class _Keys(bytes):
    """An int8[] in the server's binary form. psycopg would write a list one number at a time."""


class _KeysDumper(Dumper):
    format, oid = Format.BINARY, _INT8.array_oid

    def dump(self, obj: _Keys) -> Buffer:
        return obj


class Parameters:
    """Holds values, and gives SQL that stands for each. A statement is sent with those that it uses."""

    def __init__(self) -> None:
        self._values: list[object] = []

    def value(self, value: object, sql_type: str) -> str:
        self._values.append(value)
        return f"\0{len(self._values) - 1}\0::{sql_type}"

    def number(self, number: float) -> str:
        return self.value(float(number), "float8")

    def numbers(self, numbers: Sequence[float]) -> str:
        return self.value([float(number) for number in numbers], "float8[]")

    def texts(self, texts: Sequence[str]) -> str:
        return self.value([text for text in texts if "\0" not in text], "text[]")  # which no cell can hold

    def keys(self, keys: Ints) -> str:
        cells = np.empty(len(keys), [("size", ">i4"), ("key", ">i8")])
        cells["size"], cells["key"] = 8, keys
        return self.value(_Keys(struct.pack("!5i", 1, 0, _INT8.oid, len(keys), 1) + cells.tobytes()), "int8[]")

    def shape(self, shape: shapely.Geometry) -> str:
        """In degrees."""
        return self.value(shapely.to_wkb(shapely.set_srid(shape, 4326), include_srid=True), "bytea::geometry")

    def shapes(self, shapes: Any) -> str:
        found = shapely.to_wkb(shapely.set_srid(shapes, 4326), include_srid=True)
        return self.value(list(found), "bytea[]::geometry[]")

    def bound(self, sql: str) -> tuple[str, list[object]]:
        """The statement with numbered placeholders, and their values."""
        used: dict[int, int] = {}
        numbered = _SLOT.sub(lambda slot: f"${used.setdefault(int(slot[1]), len(used) + 1)}", sql)
        return numbered, [self._values[slot] for slot in used]


def packed_keys(key: str) -> str:
    """An aggregate of many keys as one value, which `unpacked_keys` reads."""
    return f"string_agg(int8send({key}), null)"


def unpacked_keys(*packed: bytes | None) -> Ints:
    """In order."""
    keys = np.concatenate([NO_ROWS, *(np.frombuffer(each, ">i8") for each in packed if each)], dtype=np.int64)
    keys.sort()
    return keys


class Database:
    """Any thread may use it. It connects when it has to, so it outlives a lost connection."""

    def __init__(self, address: str, postgis_schema: str | None) -> None:
        self.address, self._schema = address, postgis_schema
        self._idle: list[postgres.Session] = []
        self._lock = threading.Lock()
        self.is_out_of_reach = False  # as the last statement found
        weakref.finalize(self, _close, self._idle)

    def rows(self, sql: str, parameters: Parameters | None = None) -> list[Row]:
        """Raises SourceError, or its StatementError if the statement fails on some value."""
        with self._run(sql, parameters) as cursor:
            return cursor.fetchall()

    def columns(self, sql: str, parameters: Parameters | None, types: Sequence[pa.DataType]) -> list[pa.Array]:
        """As `rows`, for many."""
        batches: list[list[pa.Array]] = [[pa.nulls(0, kind)] for kind in types]
        with self._run(sql, parameters) as cursor:
            while rows := cursor.fetchmany(_BATCH_ROWS):
                checkpoint()
                for found, cells, kind in zip(batches, zip(*rows, strict=True), types, strict=True):
                    found.append(pa.array(cells, kind))
        return [pa.concat_arrays(found) for found in batches]

    def estimate(self, sql: str, parameters: Parameters) -> float:
        """How many rows the server's planner expects of it."""
        return float(self.rows(f"explain (format json) {sql}", parameters)[0][0][0]["Plan"]["Plan Rows"])

    def _run(self, sql: str, parameters: Parameters | None) -> psycopg.Cursor[Row]:
        """In a transaction of its own. The cursor holds all of the rows."""
        text, values = (parameters or Parameters()).bound(sql)
        connection = None
        try:
            connection = self._connection()
            connection.adapters.register_dumper(_Keys, _KeysDumper)
            with postgres.transaction(connection, self.address, self._schema):
                cursor = connection.execute(text, values, binary=True)
        except BaseException as error:
            self.is_out_of_reach = isinstance(error, UnreachableError)
            _close([connection] if connection else [])  # a cancel that is still on its way must hit nothing else
            raise
        self.is_out_of_reach = False
        self._give_back(connection)
        return cursor

    def _connection(self) -> postgres.Session:
        while True:
            with self._lock:
                idle = self._idle.pop() if self._idle else None
            if idle is None or _is_sound(idle):
                return idle or postgres.connect(self.address)
            idle.close()

    def _give_back(self, connection: postgres.Session) -> None:
        with self._lock:
            is_kept = len(self._idle) < _MOST_IDLE
            self._idle.extend([connection] * is_kept)
        if not is_kept:
            connection.close()


def database_at(address: str, postgis_schema: str | None) -> Database:
    """For a table's address. The tables of one database share its connections."""
    place = address.partition("#")[0], postgis_schema
    return _databases.setdefault(place, Database(*place))


_databases: weakref.WeakValueDictionary[tuple[str, str | None], Database] = weakref.WeakValueDictionary()


def _is_sound(idle: postgres.Session) -> bool:
    """A server says nothing on an idle connection, unless it is closing it."""
    with selectors.DefaultSelector() as selector:
        selector.register(idle.fileno(), selectors.EVENT_READ)
        return not selector.select(0)


def _close(connections: list[postgres.Session]) -> None:
    for connection in connections:
        connection.close()
