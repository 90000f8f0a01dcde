"""Puts layers into a real PostGIS database, so that one map can be asked about on both back ends."""

import os
import secrets
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import pytest

from mapchat.formats.source import Remote, Source
from mapchat.geo.column import plain_array
from mapchat.project.map_layer import read_source

KEY = "row_key"
_TYPES = {"text": "text", "integer": "int8", "number": "float8", "boolean": "bool", "date": "timestamp"}


@contextmanager
def new_database():
    """One on the server of MAPCHAT_TEST_POSTGIS: its `address`, its `connection`, and a way to `run` SQL in it."""
    if not (server := os.environ.get("MAPCHAT_TEST_POSTGIS")):
        pytest.skip("NOT TESTED against PostGIS: MAPCHAT_TEST_POSTGIS is not set")
    import psycopg

    name = f"mapchat_test_{secrets.token_hex(4)}"
    address = f"{server.rpartition('/')[0]}/{name}"
    with psycopg.connect(server, autocommit=True) as administrator:
        administrator.execute(f"create database {name}")
        try:
            with psycopg.connect(address, autocommit=True) as connection:
                connection.execute("create extension postgis")
                yield SimpleNamespace(address=address, connection=connection, run=connection.execute)
        finally:
            administrator.execute(f"drop database {name} with (force)")


def upload(database, schema, name, data, geometry="geometry(Geometry, 4326)"):
    """Makes a table whose key is each row's number, and gives its address."""
    from psycopg.sql import SQL, Identifier

    table = Identifier(schema, name)
    columns = [(KEY, "int8 primary key"), *((each.name, _TYPES[each.type]) for each in data.columns.values())]
    cells = [range(len(data)), *(plain_array(each.array).to_pylist() for each in data.columns.values())]
    if not data.is_table:
        columns.append(("shape_", "geometry"))
        cells.append([wkb and wkb.hex() for wkb in data.shapes.wkb.to_pylist()])
    declared = SQL(", ").join(SQL("{} {}").format(Identifier(each), SQL(kind)) for each, kind in columns)
    database.run(
        SQL("create schema if not exists {}; create table {} ({})").format(Identifier(schema), table, declared)
    )
    with database.connection.cursor().copy(SQL("copy {} from stdin").format(table)) as copy:
        for row in zip(*cells, strict=True):
            copy.write_row(row)
    if not data.is_table:
        srid = int(geometry.rstrip(")").rpartition(",")[2])
        change = f"alter table {{0}} alter shape_ type {geometry} using st_transform(st_setsrid(shape_, 4326), {srid})"
        database.run(SQL(change + "; create index on {0} using gist (shape_)").format(table))
    return f"{database.address}#{quote(f'{schema}.{name}')}"


def on_server(database, schema, layer, geometry="geometry(Geometry, 4326)"):
    """The same layer, with nothing held locally. Its key is hidden, so that it has the same fields."""
    address = upload(database, schema, layer.name, layer.data, geometry)
    data = read_source(Source(path=Path(layer.name), remote=Remote(address=address, on_server=True)))
    columns = {name: column for name, column in data.columns.items() if name != KEY}
    return replace(layer, data=replace(data, columns=columns))


class Relay:
    """Stands between MapChat and the database, so that a test can take the server away and bring it back."""

    def __init__(self, address):
        self._server = urlsplit(address)
        self._listener, self._sockets, self.is_up = socket.create_server(("127.0.0.1", 0)), [], True
        self.address = address.replace(f":{self._server.port}/", f":{self._listener.getsockname()[1]}/")
        self.connections = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def kill(self):
        self.is_up = False
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def close(self):
        self._sockets.append(self._listener)
        self.kill()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                self.connections += 1
                if not self.is_up:
                    client.close()
                    continue
                server = socket.create_connection((self._server.hostname, self._server.port))
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    @staticmethod
    def _carry(source, target):
        with suppress(OSError):
            while content := source.recv(65536):
                target.sendall(content)
            target.shutdown(socket.SHUT_WR)


def is_blocked(database):
    """Whether a statement waits for a lock that the test holds."""
    own = "select oid from pg_database where datname = current_database()"
    return database.run(f"select count(*) > 0 from pg_locks where not granted and database = ({own})").fetchone()[0]
