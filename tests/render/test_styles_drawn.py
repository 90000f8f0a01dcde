from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import LineString, Point, box

from mapchat.geo.shapes import Kind
from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.project.project import Project
from mapchat.project.snapshot import Snapshot
from mapchat.project.style import RAMPS, Style, default_style, graduated, heat, proportional
from mapchat.render import renderer
from mapchat.render.decorations import scale_bar_length
from mapchat.render.illustration import Illustration, Mark
from mapchat.render.legend import Gradient, NestedSizes, legend_entries, legend_of
from mapchat.render.qt_arrays import pixels_of
from mapchat.render.renderer import Picture, Renderer
from mapchat.render.viewport import Viewport
from support.data import map_layer

pytestmark = pytest.mark.usefixtures("qapp")
VIEW = View(-1, -1, 1, 1)
WHITE = 0xFFFFFFFF


def styled(layer, make, field="v", **changes):
    style = default_style(layer.shapes.kind, [])
    return layer.changed(style=make(style, layer.columns.get(field)).model_copy(update=changes))


def picture_of(*layers, ratio=1, **options):
    return Picture(Snapshot(layers, VIEW), Viewport.fitting(VIEW, 400, 400, ratio), backdrop=False, **options)


def pixels(*layers, **options):
    image = Renderer().frame(picture_of(*layers, **options))
    return pixels_of(image).copy()


@pytest.mark.parametrize("ratio", [1, 3])
@pytest.mark.parametrize("shape", [lambda x: Point(x, 0), lambda x: box(x - 0.4, -0.9, x + 0.4, 0.9)])
def test_a_circles_area_follows_its_number(shape, ratio):
    layer = styled(map_layer("a", [shape(-0.5), shape(0.5)], v=[400, 100]), proportional, largest_size=60)
    ink = (pixels(layer, ratio=ratio) >> 16 & 0xFF)[150 * ratio : 250 * ratio] < 150
    large, small = (ink[:, (middle - 50) * ratio : (middle + 50) * ratio].sum() / ratio**2 for middle in (100, 300))
    assert (large, small) == pytest.approx((np.pi * 30**2, np.pi * 15**2), rel=0.1)
    (key,) = legend_entries(layer)
    assert isinstance(key, NestedSizes)
    assert [(text, symbol.size) for text, symbol in key.samples[:2]] == [("400", 60), ("100", 30)]


def test_the_largest_of_a_crowd_keeps_its_size_and_none_is_left_out():
    crowd = [*shapely.points(np.random.default_rng(1).uniform(-0.2, 0.2, (5000, 2))), Point(0.8, 0.8), Point(-0.6, 0)]
    ink = pixels(styled(map_layer("a", crowd, v=[1] * 5001 + [900]), proportional)) != WHITE
    assert (ink[200, 50:110].sum(), ink[38:42, 358:362].any()) == (pytest.approx(36, abs=2), True)


def test_a_lines_width_follows_its_number():
    lines = [LineString([(-1, y), (1, y)]) for y in (0.5, -0.5)]
    ink = (pixels(styled(map_layer("a", lines, v=[30, 10]), proportional))[:, 200] >> 16 & 0xFF) < 128
    assert (ink[:200].sum(), ink[200:].sum()) == pytest.approx((12, 4), abs=1)


@pytest.mark.parametrize("ratio", [1, 2])
@pytest.mark.parametrize(("field", "hotter"), [(None, 100), ("v", 300)])
def test_heat_is_where_the_features_or_their_weights_are(field, hotter, ratio):
    layer = map_layer("a", [Point(-0.5, 0)] * 4 + [Point(0.5, 0), None], v=[1, None, 1, -50, 20, 7])
    layer = styled(layer, heat, field)
    green = (pixels(layer, ratio=ratio) >> 8 & 0xFF)[200 * ratio, ::ratio]
    assert green[hotter] < 60 < green[400 - hotter] < green[200] == 255
    assert [type(entry) for entry in legend_entries(layer)] == [Gradient]


def test_heat_with_nothing_in_view_draws_nothing():
    assert (pixels(styled(map_layer("a", [Point(50, 50)]), heat)) == WHITE).all()


def test_a_large_result_keeps_its_colour_and_fades_the_rest():
    layer = map_layer("a", [Point(-0.5, 0)] * 500 + [Point(0.5, 0)]).changed(style=Style(size=10))
    plain, marked = pixels(layer), pixels(layer, highlight=FeatureSet({"a": np.arange(500)}))
    assert marked[200, 100] == plain[200, 100] == plain[200, 300] < marked[200, 300] < WHITE


def test_no_label_covers_a_result(monkeypatch):
    labellers, make = [], renderer.Labeller
    monkeypatch.setattr(renderer, "Labeller", lambda surface: labellers.append(make(surface)) or labellers[-1])
    spots = np.random.default_rng(2).uniform(-0.5, 0.5, (25, 2))
    layer = map_layer("a", shapely.points(spots), name=[f"Station {n}" for n in range(25)])
    picture = picture_of(layer, highlight=FeatureSet({"a": np.arange(25)}))
    Renderer().frame(picture)
    boxes = [box.adjusted(-7, -7, 7, 7) for box in labellers[0].placed]
    assert len(boxes) > 8
    assert not any(box.contains(*picture.viewport.pixel(*spot)) for box in boxes for spot in spots)


def test_new_layers_differ_in_colour_and_named_places_are_labelled():
    project, spots = Project(), [Point(0, 0), Point(1, 1)]
    fields = ["NAME", "site_name", "address", "remarks", *["name"] * 12]
    styles = [project.add_layer(map_layer("a", spots, **{field: ["Ash", "Elm"]})).entry.style for field in fields]
    assert len({style.color for style in styles}) == 16
    assert [style.label_field for style in styles[:4]] == ["NAME", "site_name", None, None]
    crowd = map_layer("a", spots * 2000, name=[f"n{n}" for n in range(4000)])
    assert default_style(Kind.POINT, [], data=crowd.data).label_field is None


def test_the_windows_legend_leaves_out_plain_layers():
    wells = map_layer("wells", [Point(0, 0)] * 3, v=[1, 2, None])
    picture = picture_of(styled(wells, graduated), map_layer("plain", [Point(0.5, 0)]))
    texts = [[[entry.text for entry in group] for group in legend_of(picture, plain_layers=on)] for on in (False, True)]
    assert texts == [[["wells: v", "1", "2", "No value"]], [["wells: v", "1", "2", "No value"], ["plain"]]]
    assert legend_entries(picture.drawn_layers[0])[0].symbol.color.upper() == RAMPS["viridis"][0]


@pytest.mark.parametrize(
    ("zoom", "units", "expected"),
    [(1, "metric", (50_000, "50 km")), (1, "imperial", (32186.88, "20 mi")), (100, "imperial", (609.6, "2,000 ft"))],
)
def test_the_scale_bar_is_round_in_the_users_units(zoom, units, expected):
    viewport = Viewport.fitting(VIEW, 400, 400)
    metres, text = scale_bar_length(replace(viewport, scale=viewport.scale * zoom), units)
    assert (round(metres, 2), text) == expected


def test_a_small_polygon_shows_its_own_class_inside_a_large_one():
    large, small, aside = box(-0.9, -0.9, 0.9, 0.9), box(-0.2, -0.2, 0.2, 0.2), box(5, 5, 6, 6)
    nested, alone = (
        pixels(styled(map_layer("zones", [small, around], v=[1, 9]), graduated, fill_opacity=0.7))
        for around in (large, aside)
    )
    assert nested[200, 200] == alone[200, 200] != nested[60, 60]


def test_a_legend_leaves_out_layers_that_are_covered_or_out_of_sight():
    shapes = [box(-0.9, -0.9, 0, 0), box(0, 0, 0.9, 0.9)]
    base, away = map_layer("base", shapes), map_layer("away", [Point(50, 50)])

    def texts(shaded):
        top = styled(map_layer("top", shaded, v=[1, 9]), graduated, fill_opacity=0.7)
        return {entry.text for group in legend_of(picture_of(away, top, base)) for entry in group}

    assert not texts(shapes) & {"base", "away"}
    assert "base" in texts([shapes[0], box(0, -0.9, 0.9, 0)])


def test_a_highlighted_polygon_is_named_inside_itself_or_not_at_all():
    def is_named(shape):
        layer = map_layer("zones", [shape], name=["Mecklenburg"])
        marked = {"highlight": FeatureSet({"zones": np.array([0])})}
        return (pixels(layer, **marked) != pixels(layer, labels=False, **marked)).any()

    assert is_named(box(-0.4, -0.2, 0.4, 0.2))
    assert not is_named(box(-0.05, -0.05, 0.05, 0.05)) and not is_named(box(-0.05, -0.8, 0.05, 0.8))


def test_an_anchor_lets_the_class_of_its_point_show():
    layer = styled(map_layer("pumps", [Point(0, 0), Point(0.5, 0.5)], v=[1, 9]), graduated)
    anchors = Illustration((Mark("anchor", "pumps", layer.shapes, color="#00FF00"),))
    assert pixels(layer, illustration=anchors)[200, 200] == pixels(layer)[200, 200]
