"""A computed column is titled as a legend would be."""

from dataclasses import replace

import pytest

from mapchat.assistant.builtin import answer_plan
from mapchat.engine.export import result_layer
from support.data import WEST_TOWN

TITLES = {
    "from districts | derive rate = count(fire_stations inside) / POP2020 * 10000": [
        "Fire stations per 10,000 residents in 2020"
    ],
    "from districts | derive rate = count(hospitals inside) / (area / 1 mi2)": ["Hospitals per square mile"],
    "from districts | derive rate = POP2020 / area": ["Density of residents in 2020 (per m2)"],
    "from districts | derive cover = count(hospitals inside) / POP2020": ["cover"],
    "from hospitals | filter TYPE = 'General' | group inside districts": ["General hospitals"],
    "from hospitals | group TYPE (n = count, sum(BEDS), mean(BEDS)) | derive percent = share(n)": [
        "Hospitals",
        "Total beds",
        "Average number of beds",
        "Share of hospitals (%)",
    ],
    "from hospitals | group TYPE (count(where year(OPENED) = 1975), count(where year(OPENED) = 2001))": [
        "1975",
        "2001",
    ],
    "from hospitals | group TYPE (count(where BEDS > 100), count)": ["Hospitals with more than 100 beds", "Hospitals"],
    "from hospitals | group TYPE (percent(count(where BEDS > 100), count))": [
        "Share of hospitals that have more than 100 beds (%)"
    ],
    "from hospitals | group TYPE (in_1975 = count(where OPENED = '1975'), in_2001 = count(where OPENED = '2001'), "
    "change = in_2001 - in_1975)": ["1975", "2001", "Change, 1975 to 2001"],
    "from hospitals | nearest fire_stations as nearest_fire_station": ["Nearest fire station", "Distance (m)"],
    "from hospitals | locate districts as home": ["Home"],
    "from hospitals | sort distance(fire_stations) | take 2": ["Distance to nearest fire station (m)"],
}


@pytest.mark.parametrize("plan", TITLES)
def test_title(town, plan):
    assert [column.heading for column in answer_plan(plan, town, ()).answer.table.columns[1:]] == TITLES[plan]


def test_a_layer_has_the_same_titles_wherever_the_view_is(town):
    plan = "from districts | derive rate = count((from hospitals in view) inside) / (area / 1 km2)"
    for snapshot in (town, replace(town, view=WEST_TOWN)):
        assert result_layer(answer_plan(plan, snapshot, ()).computed.result, for_map=True).figure == "Hospitals per km²"


def test_a_layer_is_shaded_by_the_figure_that_was_worked_out(town):
    plan = "from hospitals | derive double = beds * 2 | select name, double, beds"
    assert result_layer(answer_plan(plan, town, ()).computed.result, for_map=True).figure == "double"
