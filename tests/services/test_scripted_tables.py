"""A table that stays on a real PostGIS server, from Python and over MCP."""

import pytest

import mapchat
from mapchat.mcp.tools import TOOLS
from mapchat.project.file import save_project
from mapchat.project.opening import open_sources
from mapchat.workspace.public_map import PublicMap

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.fixture
def wells(postgis):
    postgis.run(
        "create table wells as select 500 + 3 * n as id, 'Secret ' || n as owner, n as depth, "
        "st_point(10 + n / 1e4, 50 + n % 7 / 1e3, 4326)::geometry(Point, 4326) as geom "
        "from generate_series(0, 1499) as n; alter table wells add primary key (id); analyze wells"
    )
    return f"{postgis.address}#wells"


def test_frames_have_its_rows_by_key_and_an_earlier_copy_is_left_alone(wells, data_dir, monkeypatch):
    mapchat.open(wells, store=True)
    stored = sorted(data_dir.rglob("*"))
    monkeypatch.setenv("MAP_CHAT_MAX_LOCAL_FEATURES", "0")
    served = mapchat.open(wells)
    assert (served.layers[0]["onServer"], sorted(data_dir.rglob("*"))) == (True, stored)
    deep = served.run("from wells | filter depth >= 200 | sort -depth").to_geodataframe()
    assert (len(deep), deep.index[0], deep.depth.iloc[0], round(deep.geometry.iloc[0].x, 4)) == (
        1300,
        4997,
        1499,
        10.1499,
    )
    picked = served.ask("what is selected?", select={"wells": [503]}).to_geodataframe()
    assert (picked.owner.to_dict(), round(picked.geometry.iloc[0].x, 4)) == ({503: "Secret 1"}, 10.0001)


def test_an_assistant_gets_none_of_its_private_field(wells, tmp_path, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_MAX_LOCAL_FEATURES", "0")
    mapchat.open(wells, store=True)  # which approves its server
    project = open_sources([wells])
    project.mark_private(project.snapshot.layers[0].id, frozenset({"owner"}))
    save_project(project, tmp_path / "wells.mapchat")
    served = PublicMap([tmp_path / "wells.mapchat"])
    calls = [
        ("describe_map", {}),
        ("ask", {"question": "the 3 deepest wells", "session": "a"}),
        ("ask", {"question": "wells by owner"}),
        ("run_plan", {"plan": "from wells | take 2 | select all"}),
        ("render_map", {"session": "a", "width": 300, "height": 200}),
    ]
    results = [TOOLS[name].call(served, arguments) for name, arguments in calls]
    assert [each.is_error for each in results] == [False] * 5
    assert [results[at].structured_content["count"] for at in (1, 2, 3)] == [3, None, 2]
    assert not any("Secret" in each.model_dump_json() for each in results)
