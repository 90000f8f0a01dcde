"""A table that stays on a real PostGIS server. The limits are lowered, so that a small one acts as a huge one."""

import json
import threading
import time
from dataclasses import replace
from importlib import import_module

import numpy as np
import psycopg
import pytest
from shapely import Point, box

from mapchat.assistant.question import Question
from mapchat.engine.export import export_result
from mapchat.errors import CancelledError, MissingCrsError, SourceError, TooManyRowsError, UnreachableError
from mapchat.geo.view import View
from mapchat.progress import Progress, tracking
from mapchat.project.features import FeatureSet, pack_rows, unpack_rows
from mapchat.project.file import open_project, save_project
from mapchat.project.opening import open_sources
from mapchat.project.privacy import Privacy
from mapchat.services.postgis.statements import Database
from mapchat.workspace.search import features_named
from mapchat.workspace.servers import by_copy, refreshed
from mapchat.workspace.table_rows import TableQuery
from support.data import map_layer
from support.plans import rows_of, run
from support.postgis import Relay, is_blocked, new_database
from support.talk import Talk

FIRST = 5_000_000_000
# 60 by 50 points, a thousandth of a degree apart, with keys that are neither small nor in a row.
EVENTS = f"""
    create table events as select {FIRST} + 7 * n as id, 'Event ' || n as name,
        case when n = 2990 then 'Glühwein' when n % 100 = 1 then 'N/A' when n % 3 = 0 then 'Theft'
            else 'noise' end as kind,
        case when n = 2995 then -999 else n % 10 end as cost, 'D' || n % 4 as ward,
        st_transform(st_point(10 + n % 60 / 1000.0, 50 + n / 60 / 1000.0, 4326), 25832)::geometry(Point, 25832) as geom
    from generate_series(0, 2999) as n;
    alter table events add primary key (id);
    create index on events using gist (geom);
    analyze events;
"""
CORNER = View(9.9995, 49.9995, 10.0095, 50.0095)  # 10 by 10


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setenv("MAP_CHAT_MAX_LOCAL_FEATURES", "0")
    monkeypatch.setattr("mapchat.services.postgis.survey.SAMPLE_ROWS", 600)


@pytest.fixture(scope="module")
def database():
    with new_database() as found:
        found.run(EVENTS)
        yield found


@pytest.fixture
def events(database):
    return replace(open_sources([f"{database.address}#events"]).snapshot, view=CORNER)


@pytest.fixture
def talk(events, store):
    return Talk(events, store)


@pytest.fixture
def fetches_little(monkeypatch):
    """No step may bring more rows here than an answer lists."""
    for user in ("engine.postgis.pipeline", "engine.postgis.related", "services.postgis.browsing"):
        import_module(f"mapchat.{user}")  # now, or it would keep the lowered limit
    monkeypatch.setattr("mapchat.services.postgis.layer.MOST_ROWS", 1000)


@pytest.fixture
def statements(monkeypatch):
    """The text and the values of each that is sent."""
    sent, run_it = [], Database._run

    def noting(self, sql, parameters):
        sent.append(parameters.bound(sql) if parameters else (sql, []))
        return run_it(self, sql, parameters)

    monkeypatch.setattr(Database, "_run", noting)
    return sent


def with_layers(snapshot, *layers):
    return replace(snapshot, layers=(*snapshot.layers, *layers))


def test_nothing_is_kept_on_disk_and_a_row_is_its_key(database, run, data_dir):
    address = f"{database.address}#events"
    [about] = json.loads(run("info", address, "--json").out)["layers"]
    assert (about["count"], about["crs"], about["onServer"]) == (3000, "EPSG:25832", True)
    assert about["bounds"] == pytest.approx([10, 50, 10.059, 50.049])
    answer = json.loads(
        run("ask", "which events are selected?", address, "--select", f"events:{FIRST + 14}", "--json").out
    )
    assert [(each["row"], each["label"]) for each in answer["features"]] == [(FIRST + 14, "Event 2")]
    assert "none has that key" in run("ask", "how many?", address, "--select", "events:3").err
    assert [file for file in data_dir.glob("copies/**/*") if file.is_file()] == []


def test_filters_groups_joins_and_measures_run_on_the_server(events, fetches_little):
    zones = map_layer(
        "zones", [box(9.9, 49.9, 10.0295, 50.1), box(10.0295, 49.9, 10.2, 50.0195)], name=["West", "East"]
    )
    wards = map_layer("wards", [None] * 2, ward=["d0", "D1"], side=["north", "south"])
    snapshot = with_layers(events, zones, wards, map_layer("depots", [Point(10.0201, 50.0301)], name=["Depot"]))
    expected = {
        "from events | filter kind = 'THEFT' | aggregate (n = count, total = sum(cost))": [[990, 4490]],
        "from events | group kind (n = count)": [["noise", 1979], ["Theft", 990], ["Glühwein", 1]],
        "from events | group inside zones (n = count)": [["West", 1500], ["East", 600]],
        "from zones | select n = count(events inside where cost > 7)": [["West", 300], ["East", 120]],
        "from wards | select n = count(events on ward)": [["d0", 750], ["D1", 750]],
        "from events | join wards on ward | group wards.side (n = count)": [["north", 750], ["south", 750]],
        "from events | filter distance(depots) > 80 m | aggregate (n = count, top = max(cost))": [[2997, 9]],
        "from depots | nearest events as e | select e.name": [["Depot", "Event 1820"]],
        "from events | sort distance(depots) | take 1 | select cost": [["Event 1820", 0, pytest.approx(13.2, abs=0.1)]],
        "from events | filter cost < 9 | sort -cost, name | take 1 | select ward": [["Event 1008", "D0", 8]],
    }
    assert {plan: rows_of(run(plan, snapshot)) for plan in expected} == expected


def test_what_cannot_be_sent_runs_here_or_is_refused_with_the_reason(talk, fetches_little):
    assert talk.run("from events in view | filter upper(kind) = 'THEFT'").count == 40
    assert talk.run("from events | filter cost = 3 and upper(kind) = 'THEFT'").count == 100
    refusal = talk.run("from events | filter upper(kind) = 'THEFT'")
    assert refusal.status == "missing_data"
    assert "events stays on its server, and this needs 3,000 of its rows here" in refusal.text


def test_the_index_is_used_in_the_tables_own_system(events, database, statements):
    run("from events in view | aggregate (n = count)", events)
    text, values = statements[0]
    with database.connection.transaction():
        database.run("set local enable_seqscan = off")
        plan = psycopg.RawCursor(database.connection).execute(f"explain {text}", values).fetchall()
    assert "events_geom_idx" in str(plan)


def test_rare_values_codes_and_names_outside_the_sample_are_known(talk, statements):
    assert talk.ask("how many events are there?").count == 100
    assert not any("Event" in str(values) or "event" in str(values) for _, values in statements)  # no search for names
    assert talk.names("glühwein events anywhere") == ["Event 2990"]
    assert talk.ask("what is the lowest cost overall?").value == 0
    assert talk.ask("what is the cost of Event 2877?").value == 7
    assert talk.names("which event is nearest to it?") == ["Event 2876", "Event 2878"]
    assert [match.name for match in features_named(talk.snapshot, "event 2877")] == ["Event 2877"]


def test_follow_ups_keep_keys_and_a_change_on_the_server_is_seen(talk, database):
    assert talk.ask("how many theft events?").count == 40
    assert talk.ask("which of those have a cost of 9?", View(11, 51, 12, 52)).count == 10
    database.run(f"update events set kind = ' théft', cost = 99 where id = {FIRST + 7 * 2}")
    try:
        answer = talk.ask("which theft event has the highest cost?", CORNER)
    finally:
        database.run(f"update events set kind = 'noise', cost = 2 where id = {FIRST + 7 * 2}")
    assert [(each.label, each.properties["cost"]) for each in answer.features] == [("Event 2", 99)]


def test_more_features_than_can_be_kept_are_counted_but_never_passed_off_as_those(talk, monkeypatch):
    monkeypatch.setattr("mapchat.engine.postgis.aggregates.MOST_KEYS", 2000)
    monkeypatch.setattr("mapchat.engine.surroundings.LARGE_TABLE", 2000)
    answer = talk.ask("how many events are there overall?")
    assert (answer.count, answer.value, answer.table.row_count, len(answer.features)) == (3000, 3000, 3000, 1000)
    assert answer.text.startswith("3,000 events: Event 0") and "too many to mark" in answer.text
    for plan in ("from events in answer 1", "from events | derive double = 2 * cost", "from events | share of events"):
        assert "3,000 features are too many" in talk.run(plan).text
    assert "3,000 features are too many" in talk.run("from events in view | union events | aggregate (n = count)").text
    assert "too many" in talk.ask("select all the events anywhere").text
    in_view = talk.ask("how many events are in view?")
    assert (in_view.count, in_view.outside_view, "outside the view was not counted" in in_view.text) == (
        100,
        None,
        True,
    )


def test_a_model_is_grounded_as_on_a_copy(events, database, store, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_MAX_LOCAL_FEATURES", "5000")
    copy = replace(open_sources([f"{database.address}#events"]).snapshot, view=CORNER)
    served, local = (Question("thefts?", each, store.settings).request().map_context for each in (events, copy))
    assert (served.layers, served.layers[0].in_extent_count) == (local.layers, 100)
    assert [each.properties for each in served.features_in_extent] == [
        each.properties for each in local.features_in_extent
    ]


def test_a_private_field_is_not_even_fetched_for_a_model(events, store, statements):
    marked = events.with_layer(events.layers[0].with_marks(frozenset({"cost"})))
    request = Question("what costs most?", marked, store.settings, privacy=Privacy.of(marked)).request()
    assert '"cost"' not in request.map_context.model_dump_json() + str(statements)


def test_the_table_is_paged_searched_and_sorted_on_the_server(events, fetches_little):
    layer = events.layers[0].id
    last = TableQuery(layer).page(events, 2000)
    assert (last.total, last.keys[0], last.data.properties(np.array([999]))[0]["name"]) == (
        3000,
        FIRST + 14_000,
        "Event 2999",
    )
    assert TableQuery(layer, search="GLUH").page(events, 0).keys.tolist() == [FIRST + 7 * 2990]
    dearest = TableQuery(layer, "view", sort_by="cost", descending=True).page(events, 0)
    assert (dearest.total, dearest.keys[:2].tolist()) == (100, [FIRST + 63, FIRST + 7 * 69])


def test_a_project_keeps_the_selection_and_a_subset_and_connects_only_when_asked(database, tmp_path):
    relay = Relay(database.address)
    project = open_sources([f"{relay.address}#events"])
    [layer], keys = project.snapshot.layers, np.array([FIRST + 7, FIRST + 7000])
    project.select(FeatureSet({layer.id: keys}))
    project.add_layer(layer.subset(keys, "two"))
    save_project(project, path := tmp_path / "events.mapchat")
    before, opened = relay.connections, open_project(path)
    assert (relay.connections, [each.lacks_copy for each in opened.snapshot.layers]) == (before, [True, True])
    for each in refreshed(*by_copy(opened.snapshot.layers)[0]):
        opened.replace_data(each)
    relay.close()
    assert opened.snapshot.layer("two").labels(np.arange(2)) == ["Event 1", "Event 1000"]
    assert opened.snapshot.selection.rows(layer.id).tolist() == keys.tolist()


def test_sparse_keys_are_stored_compactly():
    keys = np.array([2**52, 3, FIRST, FIRST + 1])
    assert (unpack_rows(pack_rows(keys)).tolist(), len(pack_rows(keys)) < 80) == (sorted(keys), True)


def test_names_and_values_are_never_sql(postgis, store, statements):
    postgis.run("""
        create table "t; drop $1 %s" as select 1 as id,
            $$x'); drop table t; --$$ as "a"" or $2 %(x)s", st_point(1, 1, 4326) as g
    """)
    talk = Talk(open_sources([postgis.address]).snapshot, store)
    answer = talk.run("from `t; drop $1 %s` | filter `a\" or $2 %(x)s` = 'x''); drop table t; --'")
    assert (answer.count, any("drop table t" in text for text, _ in statements)) == (1, False)


def test_odd_tables(postgis):
    postgis.run("""
        create table bare as select n as gid, st_point(2500000 + n, 7100000) as geom from generate_series(1, 3) as n;
        create view keyless as select 1 as size, geom from bare;
        create table seas (id int primary key, geom geometry(Geometry, 4326));
        insert into seas values (1, 'LINESTRING(179 0, -179 0)'), (2, 'POINT EMPTY'), (3, null), (4, 'POINT(181 1)'),
            (5, 'POLYGON((178 2, 179 3, 179 2, 178 3, 178 2))');
    """)
    with pytest.raises(MissingCrsError):
        open_sources([f"{postgis.address}#bare"])
    with pytest.raises(SourceError, match="needs a primary key or an id column"):
        open_sources([f"{postgis.address}#keyless"], "EPSG:2276")
    assert run("from bare in view", open_sources([f"{postgis.address}#bare"], "EPSG:2276").snapshot).count == 3
    seas = open_sources([f"{postgis.address}#seas"]).snapshot
    for edges, keys in (("-1, -1, 1, 1", []), ("179.5, -1, -178, 2", [1, 4])):
        assert [row for _, row in run(f"from seas in box({edges})", seas).features] == keys
    assert run("from seas | aggregate (all = sum(area))", seas).value == pytest.approx(6.15e9, rel=0.01)


def ask_while_locked(database, talk, act):
    """What the question raised, after `act` was called while the server was in the middle of it."""
    progress, raised = Progress(), []

    def ask():
        with tracking(progress), pytest.raises((CancelledError, UnreachableError)) as caught:
            talk.ask("how many noise events?")
        raised.append(caught.value)

    with database.connection.transaction():
        database.run("lock table events")
        (thread := threading.Thread(target=ask)).start()
        while thread.is_alive() and not is_blocked(database):
            time.sleep(0.01)
        act(progress)
        thread.join(20)
        return raised[0], is_blocked(database)


def test_stop_cancels_on_the_server(database, talk):
    error, still_waits = ask_while_locked(database, talk, Progress.cancel)
    assert (type(error), still_waits) == (CancelledError, False)
    assert talk.ask("how many events?").count == 100


def test_a_lost_server_loses_nothing(database, store):
    relay = Relay(database.address)
    talk = Talk(replace(open_sources([f"{relay.address}#events"]).snapshot, view=CORNER), store)
    talk.ask("how many theft events?")
    error, _ = ask_while_locked(database, talk, lambda _: relay.kill())
    assert "was lost. Check the server, and try again." in str(error)
    relay.is_up = True
    assert talk.ask("how many of those have a cost of 9?").count == 10
    assert len(store.load("talk").turns) == 2
    relay.close()


def test_an_export_has_every_row_or_is_refused(events, tmp_path, fetches_little):
    export_result(run("from events in view", events), path := tmp_path / "corner.csv")
    assert len(path.read_text().splitlines()) == 101
    with pytest.raises(TooManyRowsError):
        export_result(run("from events", events), tmp_path / "all.csv")


def test_a_key_is_looked_for_in_the_sample_and_many_anchors_are_not_all_sent(events, store, statements):
    far = [Point(11 + n / 1000, 51) for n in range(4000)]
    depots = map_layer(
        "depots", [Point(10.002, 50.002), *far], name=[f"Depot {n}" for n in range(4001)], ward=["D1"] * 4001
    )
    talk = Talk(with_layers(events, depots), store)
    assert talk.ask("how many events are within 80 m of a depot?").count == 3
    assert max(len(value) for _, values in statements for value in values if isinstance(value, bytes)) < 100_000


def test_a_second_field_of_names_is_searched_too(postgis, store):
    postgis.run("""
        create table wells as select n as id, 'W' || n as name, 'Old ' || md5(n::text) as former_name, n as depth,
            st_point(n / 1000.0, 1, 4326) as geom from generate_series(1, 900) as n;
        update wells set former_name = 'Saint Winifred' where id = 899;
    """)
    talk = Talk(open_sources([postgis.address]).snapshot, store)
    assert talk.ask("what is the depth of Saint Winifred?", View(0, 0, 0.1, 2)).value == 899
