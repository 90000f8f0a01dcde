"""What an Answer makes of a plan's table, and what its words add."""

from dataclasses import replace

import pytest
from shapely import Point

from support.data import CLINIC, GENERAL, RIVERSIDE, WEST_TOWN, map_layer, table_layer

NORTHGATE = "(from districts | named 'Northgate')"


def headings(answer):
    return [column.heading for column in answer.table.columns]


@pytest.mark.parametrize(
    ("plan", "value", "unit"),
    [
        ("from hospitals | aggregate count", 4, None),
        ("from hospitals | aggregate (low = min(BEDS), high = max(BEDS))", None, None),
        ("from hospitals | aggregate (low = min(BEDS), high = max(BEDS), part = percent(low, high))", 10, "%"),
        ("from hospitals | aggregate max(OPENED)", "2012-09-15", None),
        ("from hospitals | sort -BEDS | take 1", 400, None),
        ("from hospitals | sort -BEDS | take 1 | select NAME, BEDS", GENERAL, None),
        (f"from hospitals | named '{RIVERSIDE}' | select NAME, BEDS", 150, None),
        ("from hospitals | filter TYPE = 'general' | select HELIPAD", "Y", None),
        ("from hospitals | select BEDS", None, None),
        ("from districts | sort -count(fire_stations inside) | take 1", "Northgate", None),
        (
            "from districts | named 'Northgate' | derive d = POP2020 / (area / 1 km2)",
            pytest.approx(301.4, abs=0.1),
            "per km2",
        ),
        ("from hospitals | group TYPE (beds = sum(BEDS)) | sort -beds | take 1", "General", None),
        ("from view | select n = number('$1,200.5')", 1200.5, None),
        ("from hospitals | distinct TYPE", 3, None),
    ],
)
def test_the_value(talk, plan, value, unit):
    answer = talk.run(plan)
    assert (answer.value, answer.unit) == (value, unit)


def test_a_list_shows_why_each_feature_is_in_it(talk):
    answer = talk.run(
        "from hospitals | filter TYPE != 'Hospice' and BEDS > 10 and distance(fire_stations) < 2.4 km "
        "and count(roads within 9 km) > 0"
    )
    assert headings(answer) == ["NAME", "Distance to nearest fire station (m)", "TYPE", "BEDS", "Roads within 9 km"]
    assert [row[0] for row in answer.table.rows] == [feature.label for feature in answer.features] == [GENERAL, CLINIC]
    assert [feature.distance_m for feature in answer.features] == pytest.approx(
        [row[1] for row in answer.table.rows], abs=0.01
    )


def test_a_feature_in_several_rows_is_listed_once(talk):
    answer = talk.run("from hospitals | filter TYPE = 'General' | nearest 2 fire_stations as s")
    assert (answer.count, answer.table.row_count, talk.reply.turn.table_features) == (2, 4, [0, 0, 1, 1])
    assert [feature.distance_m for feature in answer.features] == pytest.approx(
        [answer.table.rows[at][2] for at in (0, 2)], abs=0.01
    )


def test_a_table_is_cut_at_a_thousand_rows_and_says_how_many_there_are(talk):
    talk.snapshot = replace(talk.snapshot, layers=(table_layer("calls", ref=list(range(1500))),))
    for plan in ("from calls in view | derive twice = ref * 2", "from calls | group ref"):
        table = talk.run(plan).table
        assert (len(table.rows), table.row_count) == (1000, 1500)


def test_groups_leave_out_the_empty_polygons_and_the_table_keeps_them(talk):
    answer = talk.run("from hospitals in view | group inside districts (n = count)")
    assert ([group.key for group in answer.groups], answer.empty_groups) == (["Millbrook", "Northgate"], ["Eastfield"])
    assert answer.table.rows[-1] == ["Eastfield", 0]
    fewest = talk.run("from hospitals in view | group inside districts (n = count) | sort n | take 1")
    assert (fewest.value, fewest.groups[0].value) == ("Eastfield", 0)


def test_where_the_view_cuts_a_place_both_figures_are_given(talk):
    total = talk.run(f"from hospitals in view | filter inside{NORTHGATE} | aggregate sum(BEDS)", view=WEST_TOWN)
    assert total.text.startswith("Beds in hospitals: 400 in view, 440 in all of Northgate.")
    assert (total.outside_view, total.choices[0].question) == (1, "Zoom to Northgate")
    each = talk.run("from fire_stations in view | group inside districts (n = count)")
    assert (headings(each), each.table.rows) == (
        ["District", "Fire stations", "Whole polygon"],
        [["Northgate", 2, 3], ["Millbrook", 1, 1]],
    )


def test_nothing_is_counted_outside_the_view_if_what_matches_depends_on_the_view(talk):
    for step in ("filter BEDS >= mean(BEDS)", "sort -BEDS | take 1"):
        assert talk.run(f"from hospitals in view | {step}", view=WEST_TOWN).outside_view is None


@pytest.mark.parametrize(
    ("plan", "says"),
    [
        (
            "from hospitals | filter TYPE = 'Generel'",
            "No TYPE in the whole layer is “Generel”. The closest is “General”.",
        ),
        ("from districts | derive r = POP2020 / count(hospitals inside)", "1 has no usable r."),
        ("from districts | derive r = sum(roads inside, length)", "Whole shapes are measured"),
        ("from hospitals | buffer 9 km | aggregate sum(area)", "counted more than once"),
        ("from districts | clip (from hospitals | buffer 1 km) | aggregate sum(apportioned(POP2020))", "an estimate"),
        ("from districts | derive n = count(posts inside)", "1 point on a border between polygons is counted once."),
        (
            "from districts | derive total = sum(grants on NAME = place, amount)",
            "Joined on NAME = place: 2 rows of districts and 1 row of grants have no match.",
        ),
    ],
)
def test_remarks(talk, plan, says):
    more = (
        map_layer("posts", [Point(10.05, 50.05)]),
        table_layer("grants", place=["northgate ", "Elsewhere"], amount=[5, 7]),
    )
    talk.snapshot = replace(talk.snapshot, layers=(*talk.snapshot.layers, *more))
    assert says in talk.run(plan).text


def test_a_feature_is_not_counted_as_undecided_for_being_the_one_measured_to(talk):
    answer = talk.run("from hospitals | filter BEDS > 0 and within((from hospitals | named 'Mill Hospice'), 50 km)")
    assert (answer.count, "left out" in answer.text) == (3, False)


def test_those_keeps_an_order_in_which_layers_alternate(talk):
    shown = talk.run("from hospitals | union fire_stations | sort -latitude | take 4")
    assert [feature.layer for feature in shown.features] == ["hospitals", "hospitals", "fire_stations", "fire_stations"]
    shown = talk.run("from hospitals | union fire_stations | sort longitude | take 4")
    assert [feature.layer for feature in shown.features] == ["hospitals", "fire_stations"] * 2
    assert talk.run("from answer 2").features == shown.features
    assert talk.names("the second one") == [shown.features[1].label]
