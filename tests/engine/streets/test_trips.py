import gc
import threading
import weakref

import numpy as np
import pytest
import shapely
from shapely import LineString, MultiLineString, Point, box

from mapchat.engine.spatial import Side, TooManyPairsError
from mapchat.engine.streets import cache, network_of
from mapchat.errors import CancelledError
from mapchat.geo.measures import areas, lengths
from mapchat.geo.shapes import Shapes
from mapchat.progress import Progress, checkpoint, tracking
from mapchat.project.streets import StreetSettings, settings_of
from support.data import map_layer
from support.streets import grid, in_degrees, places, streets

BLOCK = [[(0, 0), (400, 0)], [(400, 0), (400, 200), (0, 200), (0, 0)]]


def trip(layer, start, end, travel="walking", cost="length", **options):
    costs = network_of(layer, travel).nearest(places(start), places(end), cost=cost, **options)[2]
    return pytest.approx(costs[0], abs=0.05) if len(costs) else None


def length_of(geometries):
    return lengths(Shapes.of(geometries), np.arange(len(geometries))).tolist()


def test_a_trip_joins_the_middle_of_a_segment_and_counts_both_hops():
    assert trip(streets(*BLOCK), (100, -10), (150, 20)) == 10 + 50 + 20
    assert trip(streets(*BLOCK), (100, -10), (150, 20), cost="time") == 80 / 5 * 3.6


def test_a_car_goes_round_the_block_to_a_place_behind_it_on_a_one_way_street():
    layer = streets(*BLOCK, oneway=["yes", "no"])
    assert trip(layer, (100, 0), (150, 0), "driving") == 50
    assert trip(layer, (150, 0), (100, 0), "driving") == 1150
    assert trip(layer, (150, 0), (100, 0), "driving", inbound=True) == 50
    assert trip(layer, (150, 0), (100, 0), "walking") == trip(layer, (150, 0), (100, 0), "along").expected


def test_a_place_on_a_junction_may_leave_by_any_of_its_streets():
    assert trip(streets(*BLOCK, oneway=["yes", "no"]), (0, 0), (0, 100), "driving") == 100


def test_the_quickest_route_is_not_the_shortest():
    layer = streets(*BLOCK, maxspeed=["10", "60 mph"])
    assert trip(layer, (0, 0), (400, 0), "driving", "time") == 800 / 96.56064 * 3.6
    network, ends = network_of(layer, "driving"), (places((0, 0)), places((400, 0)))
    assert [round(length_of(network.routes(*ends, cost=cost))[0]) for cost in ("time", "length")] == [800, 400]


def test_each_way_of_travelling_keeps_to_its_own_lines():
    for kind, walk, drive in (("footway", 400, 800), ("motorway", 800, 400)):
        layer = streets(*BLOCK, highway=[kind, "residential"])
        assert [trip(layer, (0, 0), (400, 0), way) for way in ("walking", "driving", "along")] == [walk, drive, 400]
    layer = streets(*BLOCK, highway=["service"] * 2, access=["private", None], foot=["yes", None])
    assert [trip(layer, (0, 0), (400, 0), way) for way in ("walking", "driving")] == [400, 800]


def test_a_roundabout_is_one_way():
    assert trip(streets(*BLOCK, junction=["roundabout", None]), (400, 0), (0, 0), "driving") == 800


def test_neither_a_fragment_nor_a_one_way_dead_end_traps_a_place():
    assert trip(streets(*BLOCK, [(100, 30), (110, 30)]), (100, 29), (200, 0)) == 129
    layer = streets(*BLOCK, [(400, 0), (500, 0)], oneway=[None, None, "yes"])
    assert trip(layer, (450, 0), (300, 0), "driving") == 150


def test_far_places_and_other_pieces_are_unreachable():
    layer = streets(*BLOCK, [(2000, 0), (2600, 0)])
    network, subjects = network_of(layer, "walking"), places((10, 0), (2100, 0), (0, -600), None)
    assert network.off_network(subjects).tolist() == [False, False, True, True]
    assert network.nearest(subjects, places((50, 0), (60, 0), (2200, 900)), 3, cost="length")[0].tolist() == [0, 0]
    assert network.count_within(subjects, places((50, 0)), np.inf, cost="length").tolist() == [1, 0, 0, 0]
    routes = network.routes(subjects, places(*[(50, 0)] * 4), cost="length")
    assert shapely.is_missing(routes).tolist() == [False, True, True, True]
    assert trip(layer.changed(streets=StreetSettings(longest_hop_m=700)), (0, -600), (50, 0)) == 650


@pytest.mark.parametrize(
    "layer", [streets(*BLOCK, highway=["footway"] * 2), map_layer("none", [None]), map_layer("no", [])]
)
def test_a_layer_with_no_usable_line_reaches_nothing(layer):
    network, side = network_of(layer, "driving"), places((0, 0), box(0, 0, 9, 9))
    assert network.is_empty and not network.looks_unsplit and network.assumptions("time")
    assert network.off_network(side).all()
    assert not len(network.nearest(side, side, cost="time")[0])
    assert not network.count_within(side, side, 99, cost="time").any()
    assert shapely.is_missing([network.routes(side, side, cost="time"), *network.reach(side, 99, cost="time")]).all()


def test_sides_may_be_empty():
    network, nobody, one = network_of(streets(*BLOCK), "walking"), places((0, 0)).at(slice(0)), places(box(0, 0, 9, 9))
    for sides in ((nobody, one), (one, nobody)):
        assert not len(network.nearest(*sides, cost="time")[0])
        assert not len(network.pairs_within(*sides, 99, cost="time", most=9)[0])
    assert not len(network.routes(nobody, nobody, cost="time"))
    assert network.reach(nobody, 99, cost="time", together=True)[1].tolist() == [None]


@pytest.mark.parametrize(("gap", "metres"), [(0.3, 700), (2, None)])
def test_an_end_joins_an_end_or_a_line_within_the_tolerance(gap, metres):
    assert trip(streets([(0, 0), (400, 0)], [(400 + gap, 0), (900, 0)]), (0, 0), (700, 0)) == metres
    assert trip(streets([(0, 0), (900, 0)], [(400, gap), (400, 500)]), (0, 0), (400, 300)) == metres


def test_lines_that_only_cross_are_noticed_and_can_be_split():
    across, up = (
        [[(-50, at), (450, at)] for at in range(0, 500, 100)],
        [[(at, -50), (at, 450)] for at in range(0, 500, 100)],
    )
    layer = streets(*across, *up, bridge=["yes", *[None] * 9])
    assert network_of(layer, "walking").looks_unsplit
    assert trip(layer, (50, 100), (300, 350)) is None
    split = layer.changed(streets=settings_of(layer).model_copy(update={"split_at_crossings": True}))
    assert not network_of(split, "walking").looks_unsplit
    assert trip(split, (50, 100), (300, 350)) == 500
    assert trip(split, (50, 0), (100, 30)) is None  # the bridge still meets nothing
    assert not network_of(streets(*grid(6), [(-50, 150), (550, 150)]), "walking").looks_unsplit


def test_a_park_is_reached_at_its_edge_and_is_no_short_cut():
    layer, park = streets(*BLOCK), box(100, 5, 300, 195)
    assert trip(layer, (0, 0), park) == trip(layer, park, (0, 0)).expected == pytest.approx(105, abs=0.05)
    assert trip(layer, (200, 100), park) == 0
    assert trip(layer, (0, 0), LineString([(200, -50), (200, 50)])) == 200
    network = network_of(layer, "walking")
    assert network.count_within(places((200, 10), (0, 0), (0, 100)), places(park), 150, cost="length").tolist() == [
        1,
        1,
        0,
    ]
    assert length_of(network.routes(places((0, 0), (200, 10)), places(park, park), cost="length")) == pytest.approx(
        [105, 0], abs=0.05
    )
    assert trip(layer, (0, 0), box(-3000, -3000, 3000, 3000)) == 0


def test_a_tie_goes_to_the_earlier_target_and_one_id_counts_once():
    network, targets = (
        network_of(streets(*BLOCK), "walking"),
        places((90, 9), (50, 9), (50, 9), ids=np.array([7, 8, 8])),
    )
    assert network.nearest(places((0, 0)), targets, cost="length")[1].tolist() == [1]
    assert network.nearest(places((0, 0)), targets, 3, cost="length")[1].tolist() == [1, 0]


def test_too_many_pairs():
    side = places((0, 0), (10, 0), (20, 0))
    with pytest.raises(TooManyPairsError):
        network_of(streets(*BLOCK), "walking").pairs_within(side, side, 99, cost="length", most=8)


def test_trips_cross_the_antimeridian():
    layer = map_layer("streets", [MultiLineString([[(179.99, 0), (180, 0)], [(-180, 0), (-179.99, 0)]])])
    network, ends = network_of(layer, "walking"), Side.whole(Shapes.of([Point(179.999, 0), Point(-179.998, 0)]))
    assert network.nearest(ends.at([0]), ends.at([1]), cost="length")[2] == pytest.approx([333.96], abs=0.01)
    assert network.routes(ends.at([0]), ends.at([1]), cost="length")[0].length == pytest.approx(0.003)
    (reached,), (area,) = network.reach(ends.at([0]), 300, cost="length")
    assert length_of([reached]) == pytest.approx([600])
    assert area.is_valid and area.covers(reached) and area.area < 1e-5


def test_reach_cuts_the_streets_at_the_limit():
    network = network_of(streets(*grid(11)), "walking")
    origins = places((500, 500), (500, 550), (-90, 0), (9000, 0))
    reached, around = network.reach(origins, 50, cost="length")
    assert length_of(reached) == pytest.approx([200, 100, 0, 0], abs=0.01)
    assert shapely.is_missing(around).tolist() == [False, False, True, True]
    assert length_of(network.reach(origins, 50, cost="length", together=True)[0]) == pytest.approx([250], abs=0.01)
    (reached,), (area,) = network.reach(origins.at([0]), 450 * 0.72, cost="time")
    assert length_of([reached]) == pytest.approx([2 * (900 + 2 * (700 + 500 + 300 + 100))], abs=0.1)
    assert area.is_valid and area.geom_type == "Polygon" and not area.interiors and area.covers(reached)
    assert 1 < areas(Shapes.of([area]), np.arange(1))[0] / (2 * 450**2) < 1.25


def test_reach_follows_one_way_streets_and_starts_inside_a_polygon():
    network = network_of(streets(*BLOCK, oneway=["yes", "yes"]), "driving")
    for inbound, end in ((False, (200, 0)), (True, (0, 0))):
        (reached,), _ = network.reach(places((100, 0)), 100, cost="length", inbound=inbound)
        assert reached.hausdorff_distance(in_degrees(LineString([(100, 0), end]))) < 1e-7
    (reached,), _ = network_of(streets(*grid(11)), "walking").reach(places(box(-5, -5, 1005, 1005)), 60, cost="length")
    assert length_of([reached]) == pytest.approx([22_000], abs=0.1)


def test_the_assumptions_say_what_was_used():
    layer = streets(
        *BLOCK,
        [(0, 0), (0, -99)],
        oneway=["yes", None, None],
        maxspeed=[50, None, None],
        highway=["primary", "residential", "steps"],
    )
    assert network_of(layer, "driving").assumptions("time") == (
        "Speeds are those in maxspeed (km/h), and an assumed 30 km/h by highway for the 1 line with none, with no "
        "traffic or turn delay. The drive keeps off steps, and obeys 1 one-way line (by oneway)."
    )
    assert "5 km/h" in network_of(layer, "walking").assumptions("time")
    assert "every street as two-way" in network_of(streets(*BLOCK), "driving").assumptions("length")


def test_a_network_is_built_once_and_goes_with_its_layer():
    layer = streets(*BLOCK)
    network = weakref.ref(network_of(layer, "walking"))
    assert network_of(layer.changed(name="renamed"), "walking") is network()
    assert network_of(layer.changed(streets=StreetSettings(walking_speed=4)), "walking") is not network()
    del layer
    gc.collect()
    assert network() is None


def test_a_second_caller_waits_and_takes_over_a_stopped_build(monkeypatch):
    layer, first, began, builds = streets(*BLOCK), Progress(), threading.Event(), []

    class Slow(cache.Network):
        def __init__(self, *arguments):
            builds.append(first.cancelled)
            while len(builds) == 1:
                began.set()
                checkpoint()
            super().__init__(*arguments)

    def build():
        with tracking(first), pytest.raises(CancelledError):
            network_of(layer, "walking")

    monkeypatch.setattr(cache, "Network", Slow)
    thread = threading.Thread(target=build)
    thread.start()
    began.wait()
    threading.Timer(0.05, first.cancel).start()
    assert trip(layer, (0, 0), (50, 0)) == 50
    thread.join()
    assert builds == [False, True]


def test_a_service_area_leaves_out_unreached_streets_between_reached_ones():
    network = network_of(streets(*grid(11, 30)), "walking")
    corners = places((0, 0), (300, 0), (0, 300), (300, 300))
    (reached,), (area,) = network.reach(corners, 230, cost="length", together=True)
    assert area.is_valid and area.covers(reached)
    inside = shapely.covers(area, [in_degrees(Point(x, 150)) for x in (60, 75, 90, 150)])
    assert inside.tolist() == [True, True, False, False]
