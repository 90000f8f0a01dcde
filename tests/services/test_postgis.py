"""Most of these need a real server, whose address is in MAPCHAT_TEST_POSTGIS. Each makes a database of its own."""

import threading
import time

import numpy as np
import pytest

from mapchat.errors import CancelledError, MissingCrsError, ServerError, SourceError, UnreachableError
from mapchat.progress import Progress, tracking
from mapchat.project.file import open_project, save_project
from mapchat.project.opening import open_sources
from mapchat.services.addresses import server_of, split_secrets
from mapchat.services.fetching import browse
from mapchat.workspace.servers import by_copy, refreshed

PASSWORD = "hunter2-hunter2"
WELLS = """
    create table wells (id int primary key, name text, geom geometry(Point, 3857));
    insert into wells select n, 'W' || n, st_transform(st_point(10 + n / 10.0, 50, 4326), 3857)
    from generate_series(5, 1, -1) as n;
"""
SLOW = "create view slow as select pg_sleep(30)::text as nap, geom from wells"
NAPPING = "from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"


def opened(address, **options):
    [layer] = open_sources([address], **options).snapshot.layers
    return layer


def rows(layer):
    return layer.data.properties(np.arange(len(layer.data)))


@pytest.fixture
def wells(postgis):
    postgis.run(WELLS)
    return postgis


def when_napping(database, act):
    def watch():
        deadline = time.monotonic() + 20
        while not database.run(f"select 1 {NAPPING}").fetchall() and time.monotonic() < deadline:
            time.sleep(0.01)
        act()

    watcher = threading.Thread(target=watch)
    watcher.start()
    return watcher


def test_a_password_leaves_the_address_and_the_user_stays():
    address, credentials = split_secrets("postgres://a%40b:p%2Fw@DB.example:5432/gis?sslmode=require#x.y z")
    assert (address, credentials.secrets) == ("postgresql://a%40b@db.example/gis?sslmode=require#x.y z", ["p/w"])
    assert server_of(address) == "postgresql://a%40b@db.example"


def test_a_server_that_is_down_or_an_option_that_is_not_allowed(gis, run):
    gis.stop()
    address = f"postgresql://me:{PASSWORD}@{gis.url.removeprefix('http://')}/gis"
    down, other = run("info", address), run("info", f"{address}?passfile=x")
    assert (down.status, "Cannot reach" in down.err, PASSWORD in down.err) == (1, True, False)
    assert "no option but sslmode" in other.err


def test_a_table_comes_in_the_order_of_its_key_and_works_offline(wells, tmp_path):
    project = open_sources([wells.address.replace("@", f":{PASSWORD}@") + "#public.wells"])
    save_project(project, tmp_path / "wells.mapchat")
    wells.run("delete from wells where id = 2")
    [layer] = open_project(tmp_path / "wells.mapchat").snapshot.layers
    assert (layer.name, layer.data.crs, [row["id"] for row in rows(layer)]) == ("wells", "EPSG:3857", [1, 2, 3, 4, 5])
    assert layer.shapes.extent == pytest.approx((10.1, 50, 10.5, 50))
    assert len(refreshed(*by_copy([layer])[0])[0].data) == 4
    assert [file for file in tmp_path.rglob("*") if file.is_file() and PASSWORD.encode() in file.read_bytes()] == []


def test_types(postgis):
    postgis.run("""
        create domain depth as numeric(6, 2);
        create table kinds as select 0.1::float4 as small, 1.25::depth as depth, 123456789012345678::numeric(18) as big,
            12345678901234567890::numeric(20) as huge, true as open, date '2024-03-09' as day,
            timestamptz '2024-03-09 14:05' as seen, 'infinity'::timestamp as ends, array['a', 'b'] as tags,
            'x'::char(3) as code, 'abc'::bytea as photo, 'CIRCULARSTRING Z(0 0 1, 1 1 1, 2 0 1)'::geometry as geom
    """)
    layer = opened(f"{postgis.address}#kinds")
    [row] = rows(layer)
    assert (row.pop("seen").replace("T", " ")[:16], layer.data.geometry_type) == ("2024-03-09 14:05", "LineString")
    assert row == {
        "small": 0.1,
        "depth": 1.25,
        "big": 123456789012345678,
        "huge": "12345678901234567890",
        "open": True,
        "day": "2024-03-09",
        "ends": None,
        "tags": "a;b",
        "code": "x",
        "photo": "(3 bytes)",
    }


def test_any_name_is_only_a_name(wells):
    wells.run("""
        create schema "my.data";
        create table "my.data"."a""; drop table wells; -- 100%" as select name as "%s {0} ""x", geom as "G%" from wells
    """)
    layers = open_sources([wells.address]).snapshot.layers
    assert [(layer.name, len(layer.data)) for layer in layers] == [('a"; drop table wells; -- 100%', 5), ("wells", 5)]
    assert list(layers[0].columns) == ['%s {0} "x']
    with pytest.raises(SourceError, match=r"has no table or view .* It has: .*public\.wells"):
        opened(f"{wells.address}#wells; drop table wells")


def test_views_plain_tables_and_further_geometry_columns(wells):
    wells.run("""
        create view zones as select id, geom, st_buffer(st_transform(geom, 4326)::geography, 50) as ring from wells;
        create table visits as select 1 as well;
        create table nothing (geom geometry);
        create table mixed as select geom from wells union all select st_point(11, 51, 4326);
        create table bare as select st_setsrid(geom, 0) as geom from wells where id = 1
    """)
    listed = {offer.name.removeprefix("public."): offer for offer in browse(wells.address)}
    assert list(listed) == ["bare", "mixed", "nothing", "visits", "wells", "zones", "zones.ring"]
    assert opened(listed["visits"].address).data.is_table
    with pytest.raises(MissingCrsError):
        opened(listed["bare"].address)
    layers = {layer.name: layer for layer in open_sources([wells.address], crs="EPSG:3857").snapshot.layers}
    assert ("visits" in layers, len(layers["nothing"].data), layers["zones ring"].data.geometry_type) == (
        0,
        0,
        "Polygon",
    )
    assert layers["mixed"].shapes.extent == pytest.approx((10.1, 50, 11, 51))


def test_a_view_cannot_write(wells):
    wells.run("create sequence visits; create view counting as select nextval('visits'), geom from wells")
    with pytest.raises(SourceError, match="read-only transaction"):
        opened(f"{wells.address}#counting")


def test_a_slow_query_times_out(wells, monkeypatch):
    wells.run(SLOW)
    monkeypatch.setattr("mapchat.services.postgres.STATEMENT_TIMEOUT_S", 0.5)
    with pytest.raises(ServerError, match="statement timeout"):
        opened(f"{wells.address}#slow")


def test_stop_cancels_on_the_server(wells):
    wells.run(SLOW)
    progress = Progress()
    watcher = when_napping(wells, progress.cancel)
    with tracking(progress), pytest.raises(CancelledError):
        opened(f"{wells.address}#slow")
    watcher.join()
    assert wells.run(f"select 1 {NAPPING}").fetchall() == []


def test_a_lost_connection_keeps_nothing(wells, data_dir):
    wells.run(SLOW)
    watcher = when_napping(wells, lambda: wells.run(f"select pg_terminate_backend(pid) {NAPPING}"))
    with pytest.raises(UnreachableError, match="was lost"):
        opened(f"{wells.address}#slow")
    watcher.join()
    assert list((data_dir / "copies").iterdir()) == []
