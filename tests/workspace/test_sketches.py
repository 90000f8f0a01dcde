import pytest
import shapely
from pyproj import Geod

from mapchat.errors import InputError
from mapchat.project.snapshot import Snapshot
from mapchat.workspace.search import MOST_MATCHES, features_named
from mapchat.workspace.sketches import area_of, drawn_polygon, length_of, measure_text
from support.data import map_layer

WGS84 = Geod(ellps="WGS84")


@pytest.mark.parametrize(
    "points",
    [
        [(10, 50), (10.001, 50), (10.001, 50.001)],
        [(-100, 20), (-60, 25), (-70, 60), (-110, 55)],
        [(179, -17), (181, -17), (181, -15), (179, -15)],
        [(-120, 80), (0, 80), (120, 80)],
    ],
    ids=["a yard", "a continent", "across the antimeridian", "round the pole"],
)
def test_measures_are_geodesic(points):
    x, y = zip(*points, strict=True)
    assert length_of(points) == pytest.approx(WGS84.line_length(x, y))
    assert area_of(points) == pytest.approx(abs(WGS84.polygon_area_perimeter(x, y)[0]), rel=1e-4)


def test_an_outline_that_crosses_itself_counts_both_lobes():
    bow_tie = [(0, 0), (0.02, 0.02), (0.02, 0), (0, 0.02)]
    assert area_of(bow_tie) == pytest.approx(area_of([(0, 0), (0.02, 0), (0.02, 0.02), (0, 0.02)]) / 2, rel=1e-4)
    assert (drawn_polygon(bow_tie).is_valid, drawn_polygon(bow_tie).area) == (True, pytest.approx(0.0002))


@pytest.mark.parametrize("west", [170, -190, 530])
def test_a_drawn_box_is_cut_at_the_antimeridian(west):
    polygon = drawn_polygon([(west, 0), (west + 20, 0), (west + 20, 10), (west, 10)])
    assert (polygon.is_valid, polygon.area, polygon.bounds[::2]) == (True, pytest.approx(200), (-180, 180))


@pytest.mark.parametrize("points", [[], [(0, 0), (1, 1)], [(0, 0), (1, 0), (2, 0)], [(3, 3)] * 4])
def test_a_shape_that_encloses_nothing_is_refused(points):
    with pytest.raises(InputError, match="three corners"):
        drawn_polygon(points)


@pytest.mark.parametrize(
    ("value", "base", "texts"),
    [
        (100, "m", ("100 m", "328 ft")),
        (2500, "m", ("2.5 km", "1.55 mi")),
        (100, "m2", ("100 m²", "1,076 sq ft")),
        (50_000, "m2", ("5 ha", "12.36 acres")),
        (5e6, "m2", ("5 km²", "1.93 sq mi")),
    ],
)
def test_a_measure_takes_the_unit_that_suits_it(value, base, texts):
    assert (measure_text(value, base, "metric"), measure_text(value, base, "imperial")) == texts


def test_suggestions_put_the_closest_names_first_whatever_their_layer():
    def named(layer, *names):
        return map_layer(layer, [shapely.Point(0, 0)] * len(names), name=list(names))

    snapshot = Snapshot(
        (
            named("stops", "Soak Road", "Old Oak", "Elm", "N/A", *(f"Cloak Lane {number}" for number in range(30))),
            named("parks", "Oakley", "Óak", "Oakley"),
            named("hidden", "Oak").changed(visible=False),
        )
    )
    found = [(each.name, each.layer_name, len(each.features)) for each in features_named(snapshot, " OAK")]
    assert found[:4] == [
        ("Óak", "parks", 1),
        ("Oakley", "parks", 2),
        ("Old Oak", "stops", 1),
        ("Soak Road", "stops", 1),
    ]
    assert len(found) == MOST_MATCHES
    assert [each.name for each in features_named(snapshot, "oak old")] == ["Old Oak"]
    assert features_named(snapshot, "n/a") == features_named(snapshot, " ") == []
