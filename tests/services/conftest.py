import os
import secrets
from types import SimpleNamespace

import pytest


@pytest.fixture
def postgis(monkeypatch):
    """A new database on the server of MAPCHAT_TEST_POSTGIS: its `address`, and a way to `run` SQL in it."""
    if not (server := os.environ.get("MAPCHAT_TEST_POSTGIS")):
        pytest.skip("NOT TESTED against PostGIS: MAPCHAT_TEST_POSTGIS is not set")
    import psycopg

    monkeypatch.setattr("mapchat.services.credentials._held", {})
    name = f"mapchat_test_{secrets.token_hex(4)}"
    address = f"{server.rpartition('/')[0]}/{name}"
    with psycopg.connect(server, autocommit=True) as administrator:
        administrator.execute(f"create database {name}")
        try:
            with psycopg.connect(address, autocommit=True) as connection:
                connection.execute("create extension postgis")
                yield SimpleNamespace(address=address, run=connection.execute)
        finally:
            administrator.execute(f"drop database {name} with (force)")
