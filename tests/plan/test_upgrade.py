import pytest
from pydantic import ValidationError
from shapely import Point, box

from mapchat.errors import QueryError
from mapchat.geo.view import View
from mapchat.plan.v1 import Condition, Order, Query, Spatial, Step
from mapchat.project.snapshot import Snapshot
from support.data import map_layer
from support.plans import run_query


def found(snapshot, *steps):
    return [row for _, row in run_query(Query(steps=steps), snapshot).features]


def test_a_shared_border_is_bordering_and_not_inside(town):
    northgate = Step(layer="districts", scope="layer", rows=(0,))
    assert found(town, northgate, Step(layer="districts", spatial=[Spatial(relation="inside", to=0)])) == []
    assert found(town, northgate, Step(layer="districts", spatial=[Spatial(relation="borders", to=0)])) == [1, 2]


def test_a_feature_is_not_near_itself_nor_a_road_near_its_other_segments(town):
    for layer, expected in (("fire_stations", [4]), ("roads", [2])):
        anchor = Step(layer=layer, scope="layer", rows=(0,))
        assert found(town, anchor, Step(layer=layer, order=Order(by="$distance", to=0), limit=1)) == expected


def test_a_superlative_keeps_ties_and_top_n_does_not():
    snapshot = Snapshot((map_layer("a", [Point(0, 0)] * 4, size=[3, 9, 9, 9]),))
    assert found(snapshot, Step(layer="a", order=Order(by="size", descending=True), limit=1)) == [1, 2, 3]
    assert found(snapshot, Step(layer="a", order=Order(by="size", descending=True), limit=2)) == [1, 2]


def test_east_is_judged_across_the_antimeridian():
    snapshot = Snapshot((map_layer("a", [Point(178, 0), Point(-178, 0), box(175, 0, 176, 1)]),), View(170, -5, -170, 5))
    assert found(snapshot, Step(layer="a", order=Order(by="$longitude", descending=True), limit=1)) == [1]
    assert found(
        snapshot,
        Step(scope="point", coordinates=(177, 0)),
        Step(layer="a", spatial=[Spatial(relation="east_of", to=0)]),
    ) == [0, 1]


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (Condition(field="OPENED", op="gt", value=2001), [1]),
        (Condition(field="OPENED", op="le", value="2001-01"), [0, 2]),
        (Condition(field="OPENED", value="2012"), [1]),
        (Condition(field="SERVICES", value="ONCOLOGY"), [0, 3]),
        (Condition(field="NAME", op="contains", value="helene"), [1]),
        (Condition(field="HELIPAD", value="y", negate=True), [1]),
        (Condition(field="BEDS", op="missing"), [3]),
    ],
)
def test_conditions(town, test, expected):
    assert found(town, Step(layer="hospitals", where=[test])) == expected


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Step(layer="parks"), "no layer “parks”.*hospitals"),
        (Step(layer="hospitals", where=[Condition(field="staff", value=1)]), "no field staff.*BEDS"),
        (Step(layer="hospitals", where=[Condition(field="TYPE", op="gt", value=1)]), "holds text"),
        (Step(layer="hospitals", order=Order(by="$area")), "points"),
        (Step(layer="hospitals", rows=(9,)), "rows 0 to 3"),
        (Step(scope="pin"), "no pin"),
    ],
)
def test_a_query_that_cannot_run_says_why(town, step, cause):
    with pytest.raises(QueryError, match=cause):
        found(town, step)


def test_a_step_cannot_refer_forward():
    with pytest.raises(ValidationError, match="earlier steps"):
        Query(steps=[Step(layer="a", spatial=[Spatial(relation="inside", to=0)])])
