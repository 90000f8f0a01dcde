import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from mapchat.bundled import RESOURCES
from mapchat.errors import DamagedFileError, NewerFormatError
from mapchat.project.features import FeatureSet
from mapchat.project.file import ChangedOnDiskError, open_project, open_sample, save_project
from mapchat.project.opening import open_sources
from mapchat.project.style import categorised
from support.data import WEST_TOWN


@pytest.fixture
def saved(town_files):
    project = open_sources(town_files)
    hospitals = project.snapshot.layer("hospitals")
    project.change_layer(
        hospitals.id, style=categorised(hospitals.entry.style, hospitals.columns["TYPE"]), aliases={"BEDS": "capacity"}
    )
    project.add_layer(hospitals.subset(np.array([2, 0]), "general"))
    project.set_view(WEST_TOWN, 800)
    project.select(FeatureSet.one(hospitals.id, 3))
    save_project(project, town_files[0].parent / "town.mapchat")
    return project


def test_a_project_moves_with_its_data(saved, tmp_path):
    moved = open_project(shutil.move(saved.path.parent, tmp_path / "moved") / "town.mapchat")
    before, after = saved.snapshot, moved.snapshot
    assert [(layer.name, layer.entry.style, layer.entry.aliases) for layer in after.layers] == [
        (layer.name, layer.entry.style, layer.entry.aliases) for layer in before.layers
    ]
    assert (moved.id, after.view, list(after.selection)) == (saved.id, WEST_TOWN, list(before.selection))
    assert after.layer("general").labels(np.arange(2)) == ["Northgate General", "Riverside Hospital"]
    assert moved.key != saved.key


def test_panning_and_selecting_are_not_changes(saved):
    saved.set_view(WEST_TOWN.padded(), 800)
    saved.select(FeatureSet())
    assert not saved.modified
    saved.remove_layer(saved.snapshot.layers[0].id)
    assert saved.modified


def test_a_missing_source_keeps_its_entry(saved):
    (saved.path.parent / "roads.geojson").unlink()
    project = open_project(saved.path)
    assert "roads.geojson" in project.snapshot.layer("roads").problem
    save_project(project, saved.path)
    assert "roads.geojson" in saved.path.read_text()


def test_saved_rows_are_not_applied_to_a_changed_source(saved):
    source = saved.path.parent / "hospitals.geojson"
    source.write_text(source.read_text().replace("Riverside", "Lakeside"))
    snapshot = open_project(saved.path).snapshot
    assert "has changed" in snapshot.layer("general").problem
    assert len(snapshot.selection) == 0


def test_two_windows_do_not_overwrite_each_other_unasked(saved):
    other = open_project(saved.path)
    other.remove_layer(other.snapshot.layers[0].id)
    save_project(other, other.path)
    with pytest.raises(ChangedOnDiskError):
        save_project(saved, saved.path)
    assert len(open_project(saved.path).snapshot.layers) == 4


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"version": 3}, NewerFormatError),
        ({"view": [0, 5, 1, 4]}, DamagedFileError),
        ({"format": "x"}, DamagedFileError),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_by_name(saved, change, error):
    saved.path.write_text(json.dumps(json.loads(saved.path.read_text()) | change))
    with pytest.raises(error, match=r"town\.mapchat"):
        open_project(saved.path)


def test_the_sample_is_small_credited_and_saved_without_its_place_on_disk(tmp_path):
    sample = open_sample()
    assert {layer.name: layer.problem for layer in sample.snapshot.layers} == dict.fromkeys(
        ["places", "buildings", "roads", "parks"]
    )
    assert all("OpenStreetMap" in layer.entry.credit for layer in sample.snapshot.layers)
    assert sum(file.stat().st_size for file in RESOURCES.rglob("*")) < 4_000_000
    save_project(sample, tmp_path / "copy.mapchat")
    assert "resources" not in sample.path.read_text()
    assert len(open_project(sample.path).snapshot.layer("parks").data) > 0


def test_polygons_over_polygons_get_a_thinner_fill(town_files):
    project = open_sources(town_files)
    districts = project.snapshot.layer("districts")
    above = project.add_layer(districts.subset(np.array([0]), "north")).entry.style
    assert above.fill_opacity < districts.entry.style.fill_opacity / 2
    assert above.color != districts.entry.style.color


def test_files_are_offered_a_place_beside_the_data_but_never_in_the_sample(town_files):
    assert (open_sources(town_files).folder, open_sample().folder) == (town_files[0].parent, Path.home())
