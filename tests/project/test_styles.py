from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest

from mapchat.errors import InputError
from mapchat.geo.column import Column
from mapchat.project.breaks import upper_bounds
from mapchat.project.style import (
    RAMPS,
    SIZE_STEPS,
    Style,
    categorised,
    graduated,
    heat,
    proportional,
    restyled,
    single,
)


def column(*values, unit=None):
    return Column.of("x", pa.array(values)).renamed("x", unit)


def labels(style):
    return [entry.label for entry in style.classes]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (range(1, 10), {"count": 3}, ["1 – 3", "4 – 6", "7 – 9"]),
        ([0] * 20 + [1, 2, 3, 4], {"count": 3}, ["0", "1 – 2", "3 – 4"]),
        ([1, 2] + [9] * 20, {"count": 3}, ["1 – 2", "3 – 9"]),
        ([0.5, 1, 8.5], {"count": 2, "breaks": "equal"}, ["0.5 – 4.5", "4.5 – 8.5"]),
        ([1, 2, 3, 50, 51, 200], {"count": 3, "breaks": "natural"}, ["1 – 3", "4 – 51", "52 – 200"]),
        ([1, 15, 70], {"breaks": "manual", "uppers": (20, 10)}, ["Up to 10", "11 – 20", "Over 20"]),
        ([1950, 1960, 1990, 2020], {"count": 2}, ["1950 – 1960", "1961 – 2020"]),
        ([1.0001, 1.0002, 1.0003], {"count": 2}, ["1.0001 – 1.0002", "1.0002 – 1.0003"]),
        ([-4.5, -1, 2, 9], {"count": 3, "breaks": "equal"}, ["−4.5 to 0", "0 to 4.5", "4.5 to 9"]),
        ([7, 7], {}, ["7"]),
    ],
)
def test_classes_and_their_labels(values, options, expected):
    assert labels(graduated(Style(), column(*values), **options)) == expected


def test_labels_have_the_unit():
    assert labels(graduated(Style(), column(1.5, 3, unit="per km2"), 1)) == ["1.5 – 3 per km²"]
    assert labels(proportional(Style(), column(1, 80, unit="%"))) == ["80%", "20%", "5%"]


def test_natural_breaks_are_the_best_of_all_cuts():
    def deviation(numbers, uppers):
        classes = np.searchsorted(uppers, numbers)
        return sum(numbers[classes == n].var() * (classes == n).sum() for n in set(classes))

    for numbers in np.random.default_rng(1).lognormal(size=(10, 12)):
        best = min(deviation(numbers, cut) for cut in combinations(np.sort(numbers)[:-1], 3))
        assert deviation(numbers, upper_bounds(numbers, 4, "natural")) == pytest.approx(best)


def test_natural_breaks_find_the_outlier_among_many():
    numbers = np.append(np.random.default_rng(1).uniform(0, 1, 50_000), [900, 901])
    assert upper_bounds(numbers, 2, "natural") == [numbers[:-2].max(), 901]


@pytest.mark.parametrize("breaks", ["quantiles", "equal", "natural"])
def test_both_signs_diverge_at_zero(breaks):
    values = column(-3, -1, 1, 2, 5, 8, 13, 40)
    style = graduated(Style(), values, 5, breaks)
    colors = [bytes.fromhex(style.classes[n - 1].color[1:]) for n in style.classify(values)]
    assert [red > blue for red, _, blue in colors] == [True] * 2 + [False] * 6


@pytest.mark.parametrize("ramp", RAMPS)
def test_a_ramp_runs_either_way(ramp):
    forward, back = (graduated(Style(), column(1, 2, 3), 3, ramp=ramp, reverse=way) for way in (False, True))
    assert forward.classes[0].color.upper() == back.classes[-1].color.upper() == RAMPS[ramp][0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: graduated(Style(), column("a")), "no numbers to grade by"),
        (lambda: graduated(Style(), column(1), ramp="plaid"), "The ramps are: viridis"),
        (lambda: graduated(Style(), column(1), 500), "up to 12 classes"),
        (lambda: graduated(Style(), column(1), breaks="manual"), "such as 10, 20, 50"),
        (lambda: proportional(Style(), column("a")), "no numbers to size by"),
        (lambda: heat(Style(), column(0, -2)), "no numbers above zero"),
    ],
)
def test_what_cannot_be_styled_says_why(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_areas_are_in_proportion():
    values = column(100, 25, 0, None, -25)
    assert proportional(Style(), values).classify(values).tolist() == [SIZE_STEPS, 30, 1, 0, SIZE_STEPS + 30]


def test_new_data_gets_new_classes_in_the_same_manner():
    saved = graduated(Style(), column(1, 1, 1), 2, "equal", ramp="reds", reverse=True).model_dump_json()
    fresh = restyled(Style.model_validate_json(saved), column(0, 10, 100))
    assert (labels(fresh), fresh.classes[0].color.upper()) == (["0 – 50", "51 – 100"], RAMPS["reds"][-1])
    manual = graduated(Style(), column(1, 8), breaks="manual", uppers=[5, 10])
    assert labels(restyled(manual, column(7, 70))) == ["Up to 5", "6 – 10", "Over 10"]
    assert restyled(manual, column("none")) == manual


def test_a_category_keeps_its_colour_in_new_data():
    old = categorised(Style(), column("a", "a", "b"))
    new = restyled(old, column("c", "c", "b"))
    assert [(entry.label, entry.color) for entry in new.classes] == [
        ("b", old.classes[1].color),
        ("c", old.classes[0].color),
    ]


def test_a_layer_gets_its_own_colour_back():
    own = Style(color="#123456", fill_opacity=0.18)
    classed = categorised(graduated(own, column(1, 2)), column("a"))
    assert (single(classed).color, single(classed).fill_opacity) == ("#123456", 0.18)
    assert proportional(classed, column(1, 2)).color == "#123456"
