import plistlib
from pathlib import Path

import pytest

from mapchat.errors import InputError
from mapchat.project.project import Project
from mapchat.settings import load_settings, system_units
from mapchat.workspace.scripting import open_workspace


@pytest.fixture(autouse=True)
def no_locale(monkeypatch):
    for name in ("LC_ALL", "LC_MEASUREMENT", "LANG"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("variables", "units"),
    [
        ({"LANG": "en_US.UTF-8"}, "imperial"),
        ({"LANG": "es_US"}, "imperial"),
        ({"LANG": "en_GB.UTF-8"}, "metric"),
        ({"LANG": "C.UTF-8"}, "metric"),
        ({"LANG": "en_US.UTF-8", "LC_MEASUREMENT": "fi_FI.UTF-8"}, "metric"),
        ({"LC_ALL": "en_US.UTF-8", "LC_MEASUREMENT": "fi_FI.UTF-8"}, "imperial"),
        ({"LANG": "en_US.UTF-8", "MAP_CHAT_UNITS": "metric"}, "metric"),
    ],
)
def test_the_default_follows_the_locale(monkeypatch, variables, units):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert load_settings().units == units


@pytest.mark.parametrize(
    ("stored", "units"),
    [
        (plistlib.dumps({"AppleLocale": "en_US"}), "imperial"),
        (plistlib.dumps({"AppleLocale": "en_US", "AppleMeasurementUnits": "Centimeters"}), "metric"),
        (b"damaged", "metric"),
    ],
)
def test_macos_keeps_its_region_in_a_file(monkeypatch, tmp_path, stored, units):
    (tmp_path / "Library" / "Preferences").mkdir(parents=True)
    (tmp_path / "Library" / "Preferences" / ".GlobalPreferences.plist").write_bytes(stored)
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    assert system_units() == units


def test_unknown_units_are_refused_with_the_known_ones(monkeypatch):
    monkeypatch.setenv("MAP_CHAT_UNITS", "furlongs")
    with pytest.raises(InputError, match=r"MAP_CHAT_UNITS.*'metric' or 'imperial'"):
        load_settings()


def test_the_map_has_the_units_of_the_settings_in_every_project(monkeypatch, town_files):
    monkeypatch.setenv("LANG", "en_US.UTF-8")
    workspace = open_workspace(town_files)
    seen = [workspace.snapshot.units]
    workspace.switch_to(Project())
    seen.append(workspace.snapshot.units)
    workspace.change_settings({"units": "metric"}, lambda: seen.append(workspace.snapshot.units), pytest.fail)
    workspace.close()
    assert (seen, load_settings().units) == (["imperial", "imperial", "metric"], "metric")
