"""The window, on tables that stay on a real PostGIS server."""

import pytest
from PySide6.QtWidgets import QAbstractButton

from mapchat.geo.view import View
from support.data import WEST_TOWN, WHOLE_TOWN
from support.postgis import Relay, is_blocked, upload

QUESTIONS = (
    "fire stations in Northgate",
    "which of those has the most engines?",
    "fire stations per 1,000 people by district",
)
TREES = """
    create table trees as select n as id, 'Tree ' || n as name, n % 40 as height,
        st_point(10.1 + n % 50 / 1000.0, 50.02 + n / 50 / 1000.0, 4326)::geometry(Point, 4326) as geom
    from generate_series(1, 2500) as n;
    alter table trees add primary key (id);
"""


@pytest.fixture
def relay(postgis, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_MAX_LOCAL_FEATURES", "0")
    monkeypatch.setattr("mapchat.render.served.MOST_POINTS", 1000)
    found = Relay(postgis.address)
    yield found
    found.close()


def press(app, text):
    app.click([button for button in app.dock.findChildren(QAbstractButton) if button.text() == text][-1])


def shown(app):
    app.qtbot.waitUntil(lambda: app.canvas.is_current and not app.window.busy, timeout=30_000)
    return app.canvas.frame[0]


def test_a_conversation_and_its_picture_are_those_of_the_files(start, town, town_files, postgis, relay):
    addresses = [
        upload(postgis, "town", layer.name, layer.data).replace(postgis.address, relay.address) for layer in town.layers
    ]
    found = []
    for sources in (addresses, town_files):
        app = start(*sources)
        app.look_at(WHOLE_TOWN)
        answers = [app.ask(QUESTIONS[0])]
        picture = shown(app).copy()
        app.look_at(WEST_TOWN)
        answers += map(app.ask, QUESTIONS[1:])
        found.append(([(each.status, each.text, each.table) for each in answers], picture))
    assert found[0] == found[1]
    assert [status for status, *_ in found[0][0]] == ["answered"] * 3


def test_density_features_identify_and_pages(start, postgis, relay):
    postgis.run(TREES)
    app = start(f"{relay.address}#trees")
    app.look_at(WHOLE_TOWN)
    empty, crowded = (shown(app).pixelColor(app.pixel(x, 50.04)) for x in (10.02, 10.12))
    (extract,) = app.canvas.extracts.values()
    assert (empty != crowded, extract.density.columns["weight"].numbers.sum(), len(extract.keys)) == (True, 2500, 0)
    assert app.canvas.legend[0][0].text == "trees: density (zoom in for features)"
    app.look_at(View(10.1005, 50.0195, 10.1055, 50.0225))
    shown(app)
    assert app.canvas.extracts[app.window.panel.current_id].density is None
    app.click(app.canvas, app.pixel(10.103, 50.021))
    identify, table = app.window.identify, app.window.table
    assert [identify.fields.item(row, 1).text() for row in range(3)] == ["53", "Tree 53", "13"]
    app.window.show_table()
    app.qtbot.waitUntil(lambda: table.count.text() == "1–1,000 of 2,500")
    app.click(table.pager.onward)
    assert (table.count.text(), table.rows.text(0, 1)) == ("1,001–2,000 of 2,500", "Tree 1001")
    table.grid.doubleClicked.emit(table.rows.index(0, 0))
    app.settle()
    assert app.workspace.snapshot.view.center == pytest.approx((10.101, 50.04), abs=1e-4)
    table.grid.all_wanted.emit()
    app.settle()
    assert len(app.workspace.snapshot.selection) == 2500


def test_the_server_is_killed_in_mid_question(start, town_files, postgis, relay):
    postgis.run(TREES)
    app = start(f"{relay.address}#trees", *town_files)
    app.look_at(WHOLE_TOWN)
    assert app.ask("how many trees have a height over 37?").count == 124
    shown(app)
    with postgis.connection.transaction():
        postgis.run("lock table trees")
        app.type_question("how many of those have a height of 39?")
        app.qtbot.waitUntil(lambda: is_blocked(postgis), timeout=30_000)
        relay.kill()
        app.settle()
    assert any("was lost. Check the server, and try again." in notice for notice in app.notices())
    assert app.dock.box.toPlainText() == "how many of those have a height of 39?"
    assert app.questions() == ["how many trees have a height over 37?"]
    relay.is_up = True
    press(app, "Retry")
    assert app.cards[-1].turn.answer.count == 62
    relay.kill()
    app.look_at(View(10, 50, 10.11, 50.1))
    app.look_at(View(10.01, 50.015, 10.11, 50.025))
    shown(app)
    assert any(notice.startswith("trees is not drawn. Cannot reach") for notice in app.notices())
    assert app.ask("how many hospitals are there overall?").count == 4
    relay.is_up = True
    press(app, "Retry drawing")
    shown(app)
    assert len(app.canvas.extracts) == 1
