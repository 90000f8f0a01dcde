"""Small plans at the edges of what each operation means."""

from datetime import date, datetime

import pytest
from shapely import Point

from mapchat.project.snapshot import Snapshot
from support.data import map_layer
from support.plans import rows_of, run

CALLS = map_layer(
    "calls",
    [Point(10, 50 + row / 100) for row in range(5)],
    name=[*"abcde"],
    kind=["x", "y", "y", "y", "x"],
    size=[5, 5, 3, 1, 1],
    staff=["1,200", "1", "200", "7", "1;9"],
    cell=[2**60 + row // 2 for row in range(5)],
    parcel=[str(10**21 + row) for row in range(5)],
    seen=[
        datetime(2024, 1, 1, 23),  # a Monday
        datetime(2024, 1, 3, 2),
        datetime(2024, 1, 6, 12),
        datetime(2024, 3, 10, 8),
        datetime(2024, 12, 3, 15),
    ],
)


def table(steps):
    return rows_of(run(f"from calls | {steps}", Snapshot((CALLS,)), today=date(2024, 3, 10)))


@pytest.mark.parametrize(
    ("steps", "names"),
    [
        ("filter staff = 1", "be"),
        ("filter staff in (200, 9)", "ce"),
        ("filter staff != 200", "abde"),
        (f"filter cell = {2**60 + 1}", "cd"),
        (f"filter parcel in ('{10**21 + 1}', {10**21 + 4})", "be"),
        ("filter if(size > 9, null) between '2024' and 5", ""),
        ("union (from selection | filter opened > '2024') | take 1", "a"),
        ("filter hour(seen) between 22 and 4", "ab"),
        ("filter weekday(seen) between 'Saturday' and 'Monday'", "acd"),
        ("filter month_name(seen) not between 'December' and 'January'", "d"),
        ("filter seen between '2024-01-05' and '2024'", "cde"),
        ("filter seen between '2024-03' and '2024-01'", "abcd"),
        ("filter month(seen) between '2024-03' and '2024-01'", "abcd"),
        ("filter size between 4 and 2", "c"),
        ("derive t = today | filter seen = t", "d"),
        ("derive t = today - 64 days | filter seen <= t", "abc"),
        ("filter size < 1e308 * size * 10 - 1e308 * size * 10", ""),
        ("filter year(seen + 4000000 days) > 2024 or seen + 1e300 days > '2024'", ""),
        ("filter if(size > 3, seen, '2020-05-01') < '2021'", "cde"),
        ("sort -size | take 2 after 1 with ties", "abc"),
        ("sort -size | take 1 after 1 with ties per 1 = 1", "ab"),
        ("sort -size | take 1 after 3 with ties per 1 = 1", "de"),
        ("filter size = 3 | union (from calls | filter size > 1)", "cab"),
        ("filter size = 3 | select v = size | union (from calls | filter size > 1 | select v = staff)", "cabc"),
    ],
)
def test_rows_that_are_picked(steps, names):
    assert "".join(row[0] for row in table(steps)) == names


@pytest.mark.parametrize(
    ("steps", "rows"),
    [
        ("aggregate (n = count('a'), m = count_distinct('a'))", [[5, 1]]),
        ("group cell", [[2**60, 2], [2**60 + 1, 2], [2**60 + 2, 1]]),
        ("take 1 | select size, d = seen + 1e300 days, t = text(seen - 1e12 days)", [["a", 5, None, None]]),
        ("group kind (n = count, so_far = running_sum(n), p = previous(n))", [["y", 3, 3, None], ["x", 2, 5, 3]]),
        ("group y = month(seen) | derive y = 'x', p = previous(count) | take 1 after 1", [["x", 1, 3]]),
    ],
)
def test_tables_that_are_made(steps, rows):
    assert table(steps) == rows


def test_segments_with_one_name_are_one_neighbour_of_a_row_that_is_no_feature(town):
    found = rows_of(run("from point(10.11, 50.04) | nearest 2 roads as road", town))
    assert [row[0] for row in found] == ["Long Road", "Cross Way"]
    assert run("from point(10.11, 50.09) | derive x = north_of(from roads | named 'Long Road')", town).value is True
