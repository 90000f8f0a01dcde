from dataclasses import replace

import numpy as np
import pytest
import shapely
from PySide6.QtGui import QColor
from shapely import LineString, Point, box

from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot
from mapchat.project.style import PALETTE, Style, categorised
from mapchat.render.labels import MOST_LABELS, Labeller
from mapchat.render.layers import draw_features
from mapchat.render.qt_arrays import pixels_of
from mapchat.render.renderer import Picture, Renderer
from mapchat.render.surface import Surface
from mapchat.render.viewport import Viewport
from support.data import map_layer

pytestmark = pytest.mark.usefixtures("qapp")
VIEW = View(-1, -1, 1, 1)


def draw(layer, view=VIEW, ratio=1, **options):
    """A function from a position to the colour drawn there, and which pixels have ink."""
    viewport = Viewport.fitting(view, 400, 400, ratio)
    image = Renderer().frame(Picture(Snapshot((layer,), view), viewport, **{"backdrop": False} | options))
    return lambda x, y: image.pixelColor(*(int(at * ratio) for at in viewport.pixel(x, y))).name().upper(), pixels_of(
        image
    ) != 0xFFFFFFFF


@pytest.mark.parametrize("ratio", [1, 2])
def test_a_hole_is_empty_and_an_overlap_is_filled(ratio):
    color, ink = draw(
        map_layer(
            "a", [box(-0.9, -0.9, 0.5, 0.5).difference(box(-0.6, -0.6, -0.2, -0.2)), box(0, 0, 0.9, 0.9).reverse()]
        ),
        ratio=ratio,
    )
    assert [color(-0.4, -0.4), color(0.25, 0.25), color(-0.8, 0)] == ["#FFFFFF", PALETTE[0], PALETTE[0]]
    assert ink.shape == (400 * ratio, 400 * ratio)


def test_both_sides_of_the_antimeridian_are_drawn():
    color, _ = draw(map_layer("a", [box(179, -1, 180, 1), box(-180, -1, -179, 1)]), View(178, -2, -178, 2))
    assert [color(179.5, 0), color(-179.5, 0), color(178.5, 0)] == [PALETTE[0], PALETTE[0], "#FFFFFF"]


def test_a_shape_that_surrounds_the_view_fills_it():
    color, ink = draw(map_layer("a", [Point(0, 0).buffer(40, 5000)]), View(-0.001, -0.001, 0.001, 0.001))
    assert (color(0, 0), ink.all()) == (PALETTE[0], True)


@pytest.mark.parametrize("count", [50, 5000, 70_000])
@pytest.mark.parametrize("kind", ["point", "line", "polygon"])
def test_no_feature_disappears_however_small_or_many(kind, count):
    rng = np.random.default_rng(1)
    x, y = rng.uniform(-0.95, 0.95, (2, count)) * np.where(np.arange(count) < 50, 1, 0.1)
    size = 10 ** rng.uniform(-7, -2, count)
    shapes = {
        "point": shapely.points(x, y),
        "line": shapely.linestrings(np.stack([np.c_[x, y], np.c_[x + size, y]], 1)),
        "polygon": shapely.box(x, y, x + size, y + size),
    }
    _, ink = draw(map_layer("a", shapes[kind]))
    viewport = Viewport.fitting(VIEW, 400, 400)
    for column, row in (map(int, viewport.pixel(*position)) for position in zip(x[:200], y[:200], strict=True)):
        assert ink[row - 2 : row + 3, column - 2 : column + 3].any()


@pytest.mark.parametrize("count", [2, 80_000])
def test_classes_keep_their_colours_on_the_fast_path(count):
    layer = map_layer("a", [Point(-0.5, 0), Point(0.5, 0)] * (count // 2), kind=["p", "q"] * (count // 2))
    color, _ = draw(layer.changed(style=categorised(Style(size=10), layer.columns["kind"])))
    assert [color(-0.501, 0.001), color(0.499, 0.001)] == list(PALETTE[:2])


def test_a_highlight_changes_its_feature_alone():
    layer = map_layer("a", [LineString([(-0.9, y), (0.9, y)]) for y in (-0.5, 0.5)])
    plain, marked = draw(layer)[0], draw(layer, highlight=FeatureSet.one("a", 1))[0]
    assert (marked(0, 0.5), marked(0, -0.5)) == ("#E6007E", plain(0, -0.5))


def test_labels_are_bounded_and_do_not_overlap():
    layer = map_layer(
        "a", shapely.points(np.random.default_rng(1).uniform(-1, 1, (20_000, 2))), name=[f"n{n}" for n in range(20_000)]
    )
    with Surface(Viewport.fitting(VIEW, 1000, 1000), "white") as surface:
        labeller = Labeller(surface)
        labeller.label(layer.changed(style=Style(label_field="name")))
    boxes = labeller.placed
    assert 50 < len(boxes) <= MOST_LABELS
    assert not any(one.intersects(other) for at, one in enumerate(boxes) for other in boxes[:at])


def test_the_backdrop_shows_land_and_sea():
    color, _ = draw(map_layer("a", []), View(-30, -10, 30, 40), backdrop=True)
    assert (color(2, 27), color(-25, 5)) == ("#F4F2ED", "#CFE1EC")


def test_zooming_keeps_the_point_under_the_cursor():
    viewport = Viewport.fitting(View(170, 50, -170, 60), 800, 500)
    assert viewport.zoomed(3, 100, 400).position(100, 400) == pytest.approx(viewport.position(100, 400))
    assert replace(viewport, scale=1).limited().view == (-180, -90, 180, 90)


def test_a_polygon_among_other_answers_is_only_outlined():
    layers = (map_layer("wells", [Point(0.5, 0.5)]), map_layer("zones", [box(-0.9, -0.9, 0.9, 0.9)]))
    picture = Picture(Snapshot(layers, VIEW), Viewport.fitting(VIEW, 400, 400), labels=False)
    zone = FeatureSet.one("zones", 0)
    plain, alone, mixed = (
        Renderer().frame(replace(picture, highlight=features)).pixelColor(200, 200)
        for features in (FeatureSet(), zone, zone | FeatureSet.one("wells", 0))
    )
    assert plain == mixed != alone


@pytest.mark.parametrize(("ratio", "has_gaps", "reach"), [(1, False, 1.1), (2, True, 1.1), (1, False, 2)])
def test_a_crowd_is_drawn_as_its_dots_would_be(ratio, has_gaps, reach, tiny_batches, monkeypatch):
    rng, count = np.random.default_rng(1), 30_000
    points = shapely.points(rng.uniform(-reach, reach, count), rng.normal(0, 0.05, count))
    points[::7] = None if has_gaps else points[::7]
    layer = map_layer("a", points, kind=rng.choice(["x", "y", "z"], count))
    layer = layer.changed(style=categorised(Style(), layer.columns["kind"]))
    viewport = Viewport.fitting(VIEW, 120, 60, ratio).zoomed(2, 60, 30)

    def pixels(only):
        with Surface(viewport, QColor("white")) as surface:
            draw_features(surface, layer, only)
        return surface.pixels[:, 3:-3].copy()  # dots that are moved in from an edge may overlap in another order

    monkeypatch.setattr("mapchat.render.markers._MOST_LARGE_DOTS", 0)
    subsets = (None, np.flatnonzero(np.arange(count) % 5))
    expected = list(map(pixels, subsets))
    monkeypatch.setattr("mapchat.render.crowds._LEAST_POINTS", 0)
    monkeypatch.setattr("mapchat.render.shapes.draw_markers", None)
    tiny_batches()
    assert np.array_equal(list(map(pixels, subsets)), expected) and len(np.unique(expected)) == 4
