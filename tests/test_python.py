"""`mapchat.open` and what it returns, as docs/python.md promises them."""

import asyncio
import doctest
import json
import subprocess
import sys
import tempfile
from html.parser import HTMLParser

import geopandas
import numpy as np
import pandas as pd
import pytest
from shapely import Point, points

import mapchat
from mapchat.formats.cache.writer import WRITER
from mapchat.project.file import save_project
from mapchat.project.opening import open_sources
from support.data import GENERAL, HOSPICE, ROOT, WEST_TOWN
from support.fake_service import Say

pytestmark = pytest.mark.usefixtures("qapp")  # or drawing would make an application that later widgets cannot use


@pytest.fixture
def town(town_files):
    return mapchat.open(*town_files)


@pytest.fixture
def wells():
    count = 2500
    shapes = points(np.linspace(10, 10.2, count), np.full(count, 50.05))
    return geopandas.GeoDataFrame({"depth": np.arange(count)}, geometry=shapes, crs=4326)


def test_the_examples_in_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, flags = str(ROOT / "docs" / "python.md"), doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testfile(page, module_relative=False, optionflags=flags, encoding="utf-8")
    assert (outcome.failed, outcome.attempted >= 10) == (0, True)
    assert (tmp_path / "cafes.png").read_bytes().startswith(b"\x89PNG")


def test_the_import_is_empty_and_asking_loads_no_qt(town_files):
    script = f"""
import sys, mapchat
print(sorted(name for name in sys.modules if name.startswith(("mapchat.", "numpy", "pydantic"))))
town = mapchat.open(*{list(map(str, town_files))})
town.ask("map hospitals per district"), town.run("from roads").to_geodataframe(), town.ask("roads")._repr_html_()
print([name for name in sys.modules if name.startswith(("PySide6", "shiboken6"))])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["['mapchat.errors']", "[]"]


def test_an_answer_is_the_commands_json_with_a_typed_attribute_for_each_key(town, town_files, run):
    answer = town.ask("hospitals with over 100 beds", bbox=np.array(WEST_TOWN))
    box = ",".join(map(str, WEST_TOWN))
    assert dict(answer) == run("ask", "hospitals with over 100 beds", *town_files, "--bbox", box, "--json").json()
    assert (answer.count, answer.outside_view, str(answer)) == (1, 1, answer["text"])
    assert {name for name in vars(answer) if not name.startswith("_")} == set(mapchat.Answer.__annotations__)
    assert town.layers == run("info", *town_files, "--json").json()["layers"]


def test_each_conversation_follows_up_its_own_answers(town):
    town.ask("hospitals", bbox=WEST_TOWN)
    town.run("from fire_stations", session="other")
    assert [each["label"] for each in town.ask("which of those have a helipad?").features] == [GENERAL]
    assert town.ask("how many of those?", session="other").count == 5
    assert town.ask("how many of those?", session="new").status != "answered"
    assert town.run("from selection", select={"hospitals": np.array([3])}).features[0]["label"] == HOSPICE
    assert town.ask("roads", hide=("roads",)).status == "missing_data"


def test_a_map_command_lasts_and_leaves_the_projects_file_alone(town_files, tmp_path):
    save_project(open_sources(town_files), path := tmp_path / "town.mapchat")
    saved, town = path.read_bytes(), mapchat.open(path)
    made = town.ask("buffer the hospitals by 500 m").actions[0]["layer"]
    assert (town.run(f'from "{made}"').count, len(town.layers)) == (4, 5)
    town.ask("large means over 100 beds")
    assert town.ask("large hospitals", session="other").count == 2
    town.ask("zoom to Eastfield")
    assert (town.ask("how many fire stations?").count, path.read_bytes()) == (1, saved)


@pytest.mark.parametrize("store", [False, True])
def test_nothing_is_stored_unless_that_is_asked_for(store, town_files, gis, data_dir, tmp_path, monkeypatch):
    monkeypatch.setattr("mapchat.formats.cache.lookup.LEAST_SOURCE_BYTES", 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "town"))
    town = mapchat.open(gis.layer, *town_files, store=store)
    assert (town.ask("broken hydrants", session="a").count, town.ask("hospitals").count) == (5, 4)
    WRITER.finish()
    assert {path.name for path in data_dir.glob("*")} == {
        *["approvals.json", "copies", "layers", "sessions"] * store,
    }
    assert sorted((tmp_path / "town").iterdir()) == sorted(town_files)
    again = mapchat.open(gis.layer, *town_files, store=store)
    assert again.ask("how many of those?", session="a").count == (5 if store else None)
    assert again.ask("how many of those?").count is None


def test_a_stored_copy_stands_in_and_is_not_replaced(gis, data_dir):
    mapchat.open(gis.layer, store=True)
    stored = {path: path.read_bytes() for path in data_dir.rglob("*.*")}
    del gis.rows[3:]
    assert mapchat.open(gis.layer).layers[0]["count"] == 3
    gis.stop()
    with pytest.warns(UserWarning, match="is the copy fetched on"):
        assert mapchat.open(gis.layer).layers[0]["count"] == 23
    assert {path: path.read_bytes() for path in data_dir.rglob("*.*")} == stored


def test_frames_have_every_row_and_lead_back_to_the_source(wells, town_files):
    answer = mapchat.open(town_files[2], wells=wells.to_crs(25832)).run(
        "from wells | filter depth >= 500 | derive away = distance(hospitals) | sort -depth"
    )
    found = answer.to_geodataframe()
    assert (len(answer.features), len(found), found.crs.to_epsg()) == (1000, 2000, 4326)
    assert list(answer.to_dataframe().columns) == ["name", "depth", "away (m)"]
    own = wells.iloc[found.index]
    assert (own.depth.tolist(), own.geom_equals_exact(found, 1e-7).all()) == (found.depth.tolist(), True)


def test_groups_figures_and_several_layers_are_frames_too(town):
    assert town.ask("hospitals by type").to_dataframe().iloc[0].tolist() == ["General", 2]
    assert town.ask("total beds of hospitals").to_dataframe().to_numpy().tolist() == [[590]]
    picked = town.ask("what is selected?", select={"roads": [2], "hospitals": [0]}).to_geodataframe()
    assert dict(zip(picked.layer, picked.geom_type, strict=True)) == {"roads": "LineString", "hospitals": "Point"}
    assert town.ask("hospitals with over 9000 beds").to_geodataframe().shape == (0, 8)


def test_a_frame_is_copied_whatever_its_columns_hold():
    frame = geopandas.GeoDataFrame(
        {
            "beds": [10, 20],
            "key": pd.array([2**60 + 1, None], "Int64"),
            "mixed": [1, "many"],
            "month": pd.period_range("2024-01", periods=2, freq="M"),
            "kind": pd.Categorical(["a", None]),
            "seen": pd.to_datetime(["2024-03-01 23:00", None]).tz_localize("US/Central"),
            7: pd.arrays.SparseArray([0, 4]),
        },
        geometry=[Point(10, 50), None],
    ).set_axis(pd.Index(["Ash", "Beech"], name="name"))
    homes = mapchat.open(frame)
    frame.loc["Ash", "beds"] = 99
    first = homes.run("from frame").to_dataframe().loc[0].tolist()
    assert first == ["Ash", 10, 2**60 + 1, "1", "2024-01", "a", pd.Timestamp("2024-03-01 23:00"), 0]
    assert "no coordinate system" in homes.layers[0]["warnings"][0]


def test_a_plain_frame_is_placed_or_joined(town_files):
    budget = pd.DataFrame({"district": ["northgate", "Eastfield"], "amount": [5, 7]})
    sites = pd.DataFrame({"latitude": [50.08], "longitude": [10.02]})
    town = mapchat.open(town_files[0], budget=budget, sites=sites)
    plan = "from districts | filter any(sites inside) | aggregate sum(sum(budget on NAME = district, amount))"
    assert ([layer["geometryType"] for layer in town.layers], town.run(plan).value) == (["Polygon", None, "Point"], 5)


def test_a_notebook_shows_the_datas_text_as_text():
    hostile = '<img src="x" onerror="alert(1)"> & $5'
    shops = mapchat.open(
        **{"<b>shops": geopandas.GeoDataFrame({"<i>name": [hostile] * 30}, geometry=[Point(1, 2)] * 30)}
    )
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(shops.run('from "<b>shops" | select "<i>name"')._repr_html_() + shops._repr_html_())
    assert tags == {"div", "p", "table", "thead", "tbody", "tr", "th", "td"}
    assert (texts.count(hostile), "The first 20 of 30 rows; to_dataframe() has them all." in texts) == (20, True)
    assert shops.render(size=(40, 30))._repr_png_()[16:24] == (40).to_bytes(4) + (30).to_bytes(4)


def test_a_model_answers_inside_a_notebooks_event_loop(use, service, town_files):
    use("compatible")
    service.script.append(Say("Mostly the roads."))

    async def cell():
        return mapchat.open(*town_files).ask("What would you worry about here?")

    answer = asyncio.run(cell())
    assert (answer.text, json.dumps(dict(answer)).count("inputTokens")) == ("Mostly the roads.", 1)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda town: mapchat.open("nowhere.gpkg"), "There is no file"),
        (lambda town: mapchat.open(["a.gpkg"]), "type list"),
        (lambda town: mapchat.open(crz="EPSG:2276"), "type str"),
        (lambda town: mapchat.open(crs="EPSG:0"), "EPSG:0"),
        (lambda town: mapchat.open("a.mapchat", pd.DataFrame()), "not both"),
        (lambda town: mapchat.open(geopandas.GeoSeries([Point(5e5, 5e6)])), "no coordinate system"),
        (lambda town: town.ask(" "), "empty"),
        (lambda town: town.ask(7), "question"),
        (lambda town: town.ask("roads", bbox="10,50,11,51"), "not four numbers"),
        (lambda town: town.ask("roads", bbox=(10, 51, 11, 50)), "south edge"),
        (lambda town: town.ask("roads", hide="roads"), "hide"),
        (lambda town: town.ask("roads", select={"roads": [9]}), "row 9"),
        (lambda town: town.run("from roads | sort"), "line 1|Line 1"),
        (lambda town: town.ask("how many zebras?").to_dataframe(), "zebras"),
        (lambda town: town.ask("roads by surface").to_geodataframe(), "no shapes"),
        (lambda town: town.render(size=(0, 10)), "size"),
        (lambda town: town.render("map.pdf"), r"\.png"),
        (lambda town: town.render("no/such/folder/map.png", size=(9, 9)), "Cannot write"),
        (lambda town: town.render(town.ask("roads")), "by keyword"),
    ],
)
def test_a_failure_raises_and_names_its_cause(town, call, said):
    with pytest.raises(mapchat.MapChatError, match=said):
        call(town)
