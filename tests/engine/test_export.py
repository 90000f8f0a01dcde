import csv

import geopandas
import numpy as np
import pytest
import shapely

from mapchat.engine.export import export_result
from mapchat.project.snapshot import Snapshot
from support.data import map_layer
from support.plans import run


def exported_rows(plan, snapshot, folder):
    export_result(run(plan, snapshot), folder / "out.csv")
    with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_every_row_is_written_and_not_just_the_listed_ones(tmp_path):
    snapshot = Snapshot((map_layer("sites", shapely.points(np.zeros((2500, 2))), ref=np.arange(2500)),))
    rows = exported_rows("from sites | derive twice = ref * 2", snapshot, tmp_path)
    assert (len(rows), rows[0][-4:], rows[-1][-4:-2]) == (
        2501,
        ["ref", "twice", "longitude", "latitude"],
        ["2499", "4998"],
    )
    assert len(exported_rows("from sites | group ref", snapshot, tmp_path)) == 2501


def test_groups_and_figures_have_no_position(town, tmp_path):
    assert exported_rows("from hospitals | aggregate sum(BEDS)", town, tmp_path) == [["Total beds"], ["590"]]
    assert exported_rows("from hospitals | group year(OPENED) (first = min(OPENED))", town, tmp_path)[:2] == [
        ["Year", "first"],
        ["1975", "1975-04-01"],
    ]


def test_selected_columns_keep_the_name_and_stay_text_in_a_spreadsheet(town, tmp_path):
    rows = exported_rows("from hospitals | take 1 | select note = concat('=', TYPE)", town, tmp_path)
    assert rows == [["NAME", "note", "longitude", "latitude"], ["Northgate General", "'=General", "10.021", "50.081"]]


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
def test_new_shapes_are_written_as_the_plan_left_them(town, tmp_path, suffix):
    export_result(run("from fire_stations | buffer 100 m | dissolve | derive area", town), tmp_path / f"reach{suffix}")
    found = geopandas.read_file(tmp_path / f"reach{suffix}")
    assert (len(found.geometry[0].geoms), found["Area (m2)"][0]) == (5, pytest.approx(5 * np.pi * 100**2, rel=0.005))


def test_a_result_with_no_rows_or_of_several_layers(town, tmp_path):
    export_result(run("from hospitals | filter BEDS > 999 | derive d = distance(roads)", town), tmp_path / "none.gpkg")
    assert len(geopandas.read_file(tmp_path / "none.gpkg")) == 0
    rows = exported_rows("from hospitals | union fire_stations", town, tmp_path)
    assert (rows[0][:2], rows[-1][:2]) == (["layer", "NAME"], ["fire_stations", "Station 5"])
