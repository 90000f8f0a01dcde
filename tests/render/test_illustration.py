from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import Point

from mapchat.errors import QueryError
from mapchat.geo.measures import geod
from mapchat.project.snapshot import Snapshot
from mapchat.render.illustrating import illustration_of
from mapchat.render.legend import legend_of
from mapchat.render.renderer import Picture, Renderer, with_decorations
from mapchat.render.viewport import Viewport
from support.data import GENERAL, WHOLE_TOWN, map_layer
from support.plans import run
from support.random_plans.generator import random_plan
from support.random_plans.worlds import world

pytestmark = pytest.mark.usefixtures("qapp")
NORTHGATE = "from districts | named 'Northgate'"
REACH = "(from fire_stations | buffer 1 km | dissolve)"


def picture_of(plan, snapshot, size=400):
    result, viewport = run(plan, snapshot), Viewport.fitting(snapshot.view, size, size)
    return Picture(snapshot, viewport, result.features, illustration=illustration_of(result))


def shapes_of(mark):
    return mark.shapes.geometries(np.arange(len(mark.shapes)))


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        ("from hospitals | filter BEDS > 100", []),
        ("from roads in view | clip view | aggregate sum(length)", []),
        (f"from hospitals | filter inside({NORTHGATE})", [("place", "Northgate", 1)]),
        (
            f"from fire_stations | filter within((from hospitals | named '{GENERAL}'), 2 mi) | aggregate count",
            [("anchor", GENERAL, 1), ("radius", f"2 mi from {GENERAL}", 1)],
        ),
        (
            "from hospitals | filter distance(fire_stations) > 500 m",
            [("anchor", "fire stations", 5), ("radius", "500 m from fire stations", 1)],
        ),
        ("from hospitals | derive n = count(fire_stations within 1 km)", [("radius", "1 km from hospitals", 4)]),
        (
            "from hospitals | nearest 2 fire_stations as s | filter s.rank = 2",
            [("link", "Line to the nearest fire station", 4), ("anchor", "Station 1 and Station 5", 2)],
        ),
        (
            "from hospitals | sort distance(point(10, 50)) | take 2",
            [("link", "Line to the point", 2), ("anchor", "the point", 1)],
        ),
        ("from hospitals | take 2 | aggregate separation", [("link", "Distance", 1)]),
        ("from hospitals | buffer 1 km", [("shape", "The answer", 4)]),
        ("from hospitals | group inside districts (n = count) | take 1", [("shape", "The answer", 1)]),
        (
            f"from roads | clip ({NORTHGATE}) | aggregate sum(length)",
            [("place", "Northgate", 1), ("shape", "The answer", 1)],
        ),
    ],
)
def test_what_explains_each_kind_of_answer(town, plan, expected):
    illustration = illustration_of(run(plan, town))
    assert [(mark.role, mark.title, len(mark.shapes)) for mark in illustration.marks] == expected
    assert illustration.choropleth is None


def test_a_radius_and_a_line_have_their_true_lengths(town):
    near = illustration_of(run("from hospitals | filter within(point(10.02, 50.08), 1500 m)", town))
    x, y = shapely.get_coordinates(shapes_of(*near.of("radius"))).T
    assert geod().inv(np.full_like(x, 10.02), np.full_like(y, 50.08), x, y)[2] == pytest.approx(1500, rel=0.01)
    result = run("from hospitals | nearest roads as road", town)
    lines = shapes_of(*illustration_of(result).of("link"))
    assert list(map(geod().geometry_length, lines)) == pytest.approx(result.distances, rel=1e-3)


def test_a_line_takes_the_short_way_across_the_antimeridian():
    snapshot = Snapshot((map_layer("ships", [Point(179, 0)]), map_layer("ports", [Point(-179, 0)])))
    (line,) = shapes_of(*illustration_of(run("from ships | nearest ports as port", snapshot)).of("link"))
    assert line.length == pytest.approx(2)


@pytest.mark.parametrize("plan", [f"{NORTHGATE} | erase {REACH}", f"{NORTHGATE} | erase {REACH} | aggregate sum(area)"])
def test_a_cut_shape_is_drawn_in_the_place_of_its_feature(town, plan):
    picture = replace(picture_of(plan, town), labels=False)
    image = Renderer().frame(picture)
    left, cut_away = (image.pixelColor(*map(int, picture.viewport.pixel(x, 50.08))) for x in (10.055, 10.028))
    assert (left.red() > left.green() + 10, cut_away.red() > cut_away.green() + 10) == (True, False)
    assert [mark.labels for mark in picture.illustration.of("place")] == [("Northgate",)]


@pytest.mark.parametrize(
    ("plan", "legend"),
    [
        ("from hospitals in view | group inside districts (n = count)", ["hospitals in view: count", "0", "1 – 2"]),
        ("from districts | derive n = count(fire_stations inside)", ["Fire stations", "1", "2 – 3"]),
    ],
)
def test_a_figure_for_each_polygon_is_a_choropleth(town, plan, legend):
    picture = picture_of(plan, town)
    assert [entry.text for entry in legend_of(picture)[0]] == legend
    assert len(picture.marked) == 0
    image = Renderer().frame(replace(picture, labels=False))
    most, least = (image.pixelColor(*map(int, picture.viewport.pixel(x, 50.06))) for x in (10.07, 10.18))
    assert most.lightness() < 100 < 200 < least.lightness()


def test_a_choropleth_is_in_the_askers_units(town):
    layer = illustration_of(run("from districts | derive size = area | show acre", town)).choropleth
    assert layer.entry.style.classes[-1].label.endswith(" acre")


def test_bins_cover_the_crowd_that_they_count():
    crowd = map_layer("calls", shapely.points(np.random.default_rng(1).uniform((10, 50), (10.2, 50.1), (2000, 2))))
    picture = picture_of("from calls | bins hexagon 2 km (n = count)", Snapshot((crowd,), WHOLE_TOWN))
    assert picture.drawn_layers == [picture.illustration.choropleth, crowd]


def test_any_plan_can_be_illustrated_and_keeps_its_caveats():
    drawn = 0
    for seed in range(30):
        snapshot = world(seed % 3).snapshot
        with suppress(QueryError):
            result = run(random_plan(seed), snapshot)
            before = repr(result.caveats)
            picture = Picture(snapshot, Viewport.fitting(snapshot.view, 200, 200), illustration=illustration_of(result))
            with_decorations(Renderer().frame(picture), picture)
            assert repr(result.caveats) == before
            drawn += bool(picture.illustration)
    assert drawn > 5
