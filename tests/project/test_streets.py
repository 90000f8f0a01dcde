import pytest

from mapchat.project.file import open_project, open_sample, save_project
from mapchat.project.street_words import Direction, directions
from mapchat.project.streets import StreetSettings, fields_used, settings_of, street_likeness
from support.data import map_layer
from support.streets import streets


def layer(name="lines", **columns):
    count = len(next(iter(columns.values()), [0]))
    return streets(*[[(0, at), (9, at)] for at in range(count)], name=name, **columns)


@pytest.mark.parametrize(
    ("field", "values", "meanings"),
    [
        ("oneway", ["yes", "-1", "no", None], "FORWARD BACKWARD BOTH UNSAID"),
        ("ONE_WAY", ["Y", "N", "N", " "], "FORWARD BOTH BOTH UNSAID"),
        ("OneWay", [1, 0, -1], "FORWARD BOTH BACKWARD"),
        ("oneway", [True, False], "FORWARD BOTH"),
        ("ONEWAY", ["FT", "TF", "B", "N"], "FORWARD BACKWARD BOTH CLOSED"),
        ("ONEWAY", ["FT", "N", "N"], "FORWARD BOTH BOTH"),
        ("TRAFDIR", ["FT", "TF", "TW", "NV"], "FORWARD BACKWARD BOTH CLOSED"),
        ("TrafDir", ["W", "A", "T", "P"], "FORWARD BACKWARD BOTH CLOSED"),
        ("DIR_TRAVEL", ["F", "T", "B"], "FORWARD BACKWARD BOTH"),
    ],
)
def test_one_way_codes(field, values, meanings):
    lines = layer(**{field: values})
    assert settings_of(lines).oneway_field == field
    assert " ".join(Direction(way).name for way in directions(lines.columns[field])) == meanings


def test_a_compass_prefix_is_not_a_one_way_field():
    assert settings_of(layer(DIRECTION=["N", "S", "E", "W"])).oneway_field is None
    assert settings_of(layer(DIRECTION=["N", "N", "S", None])).oneway_field is None


@pytest.mark.parametrize(
    ("field", "values", "unit"),
    [
        ("maxspeed", ["25", "35 mph"], "km/h"),
        ("SPEED_LIMIT", [25, 35, 40], "mph"),
        ("POSTED_SPEED", [30, 50, 100], "km/h"),
        ("SPEED_MPH", [30, 40], "mph"),
    ],
)
def test_speed_units(field, values, unit):
    settings = settings_of(layer(**{field: values}))
    assert (settings.speed_field, settings.speed_unit) == (field, unit)


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("highway", ["motorway", "residential", "footway"]),
        ("MTFCC", ["S1100", "S1400", "S1710"]),
        ("TYPE", ["Urban Interstate", "Local Street", "Trail"]),
        ("FUNC_CLASS", ["1", "7", "Trail"]),
    ],
)
def test_road_classes(field, values):
    settings, (fast, slow, path) = settings_of(layer(**{field: values})), map(str.lower, values)
    assert settings.class_field == field
    assert (settings.class_speeds[fast], settings.class_speeds[slow]) == (100, 30)
    assert (settings.closed_to_walkers, settings.closed_to_cars) == ((fast,), (path,))


def test_street_suffixes_are_not_classes():
    assert settings_of(layer(TYPE=["St", "Ave", "Trail", "Rd"])).class_field is None


def test_stored_settings_are_fitted_to_the_data():
    stored = StreetSettings(oneway_field="gone", class_field="highway", class_speeds={"motorway": 70, "gone": 5})
    settings = settings_of(layer(highway=["motorway", "steps"]).changed(streets=stored))
    assert settings.oneway_field is None
    assert settings.class_speeds == {"motorway": 70, "steps": 20}
    assert (settings.closed_to_walkers, settings.closed_to_cars) == ((), ("steps",))


def test_fields_used():
    lines = layer(name_=["a"], highway=["primary"], oneway=["yes"], maxspeed=[50], foot=["no"], bridge=["yes"])
    assert fields_used(lines, "walking") == ("highway", "foot")
    assert fields_used(lines, "driving") == ("oneway", "maxspeed", "highway")
    assert fields_used(lines, "along") == ()


@pytest.mark.parametrize(
    ("lines", "likeness"),
    [
        (layer("StreetCenterlines"), "plainly"),
        (layer("tl_2020", MTFCC=["S1400", "S1200"]), "plainly"),
        (layer("edges", oneway=["yes"], lanes=[2]), "plainly"),
        (layer("trails"), "maybe"),
        (layer("railroads", maxspeed=[80]), "never"),
        (layer("river_centerlines"), "never"),
        (layer("mains", DIAMETER=[8]), "never"),
        (map_layer("street_lights", [None]), "never"),
    ],
)
def test_likeness(lines, likeness):
    assert street_likeness(lines) == likeness


def test_settings_are_saved_with_the_project(tmp_path):
    project = open_sample()
    roads = project.snapshot.layer("roads")
    settings = settings_of(roads).model_copy(update={"walking_speed": 4, "closed_to_walkers": ("steps",)})
    project.snapshot = project.snapshot.with_layer(roads.changed(streets=settings))
    save_project(project, tmp_path / "town.mapchat")
    assert settings_of(open_project(tmp_path / "town.mapchat").snapshot.layer("roads")) == settings
