"""A bad plan gets its line, the cause and a suggestion."""

import pytest

from mapchat.errors import MissingDataError, QueryError
from support.plans import run

# The second line of a plan that starts `from hospitals`, the cause, and the suggestion.
UNREADABLE = [
    ("fliter BEDS > 1", "no step “fliter”", "Did you mean filter?"),
    ("xyzzy", "no step “xyzzy”", "The steps are: let, from, filter"),
    ("where BEDS > 1", "“where” cannot stand here", "Start the condition with filter"),
    ("order by BEDS", "“order” cannot stand here", "sort -FIELD"),
    ("limit 5", "“limit” cannot stand here", "take 5"),
    ("group TYPE (n = count) having n > 1", "“having” cannot stand here", "Add a filter step"),
    ("filter NAME like 'a%'", "“like” cannot stand here", "contains, starts with"),
    ("filter BEDS > 1 && BEDS < 9", "“&” cannot stand here", "with and"),
    ("filter BEDS > 15%", "“%” cannot stand here", "percent(a, b) > 15"),
    ("filter NAME = 'O'Hare'", "cannot stand", "'O''Hare'"),
    ("filter NAME = 'Mill", "A quote is not closed", "'O''Hare'"),
    ("filter (BEDS > 1", "A bracket is not closed", "Add )"),
    ("filter BEDS >", "ends too soon", "filter BEDS > 100"),
    ("filter TOTAL BEDS > 1", "“BEDS” cannot stand after", '"double quotes"'),
    ("derive y = year (OPENED)", "“(” cannot stand after", "with no space"),
    ("buffer 3 furlongs", "“furlongs” cannot stand after", "The units are: m, km"),
    ("take 0", "“0” is not a whole number", "1 or more"),
    ("take 2.5", "“2.5” is not a whole number", "1 or more"),
    ("filter BEDS > 1e999", "“1e999” is too large", "below 1e308"),
    ("buffer 1e308 km", "“1e308” is too large", "below 1e308"),
    ("filter between(BEDS)", "between is written", "between(a, b, c)"),
    ("filter in()", "in is written", "in(a, b, …)"),
]
ILL_TYPED = [
    ("derive x = sume(BEDS)", "no function “sume”", "Did you mean sum?"),
    ("group TYPE(count)", "no function “type”", "Put a space before"),
    ("derive x = round()", "round is written", "round(x, digits)"),
    ("filter BEDS", "filter needs a condition", "BEDS = …"),
    ("filter sum(selection within 1 km, x)", "filter needs a condition", "Compare it with a value"),
    ("aggregate sum(TYPE)", "TYPE holds text", "count(TYPE)"),
    ("filter BEDS > 'many'", "is not a number", "digits"),
    ("filter OPENED > 'May'", "is not a date", "'YYYY-MM-DD'"),
    ("filter OPENED > BEDS", "OPENED is a date and BEDS is a plain number", "year(d) gives a number"),
    ("filter month(OPENED) = 'March'", "never “'March'”", "such as '2024-03'"),
    ("filter month(OPENED) > TYPE", "have no order", "such as '2024-03'"),
    ("filter month(OPENED) > quarter(OPENED)", "have no order", "such as '2024-03'"),
    ("filter BEDS = null", "Nothing equals null", "is null"),
    ("filter distance(roads) < 500", "is a length and “500” is a plain number", "as in 500 m"),
    ("derive x = 1 km + 1 h", "is a length and “1 h” is a duration", "same kind"),
    ("derive x = coalesce(BEDS, 'none')", "is a plain number and “'none'” is text", "text(x)"),
    ("buffer 500", "buffer needs a length", "such as 500 m"),
    ("filter within(roads, -1 km)", "cannot be negative", "500 m"),
    ("filter within(roads, BEDS * 1 m)", "a fixed distance", "compare distance(T)"),
    ("filter inside(1)", "needs a table", "(from cities | named"),
    ("derive d = distance(point('a', 1, 2))", "Write it as", "point(longitude, latitude)"),
    ("derive d = distance(point(50, 100))", "not a place on Earth", "point(longitude, latitude)"),
    ("derive d = distance(pin)", "no pin", "Right-click"),
    ("union (from answer 1.5)", "Write it as", "answer 3"),
    ("union (from roads in Millbrook)", "After in comes view", "filter inside(from cities | named 'Millbrook')"),
    ("derive x = abs(roads within 1 km)", "is a set of rows", "count(…)"),
    ("derive x = sum(roads within 1 km)", "Say of what", "sum(roads within 1 km, FIELD)"),
    ("derive x = abs(BEDS where BEDS > 1)", "not in abs()", "count(where x > 1)"),
    ("filter BEDS > (from districts)", "has to end in one", "aggregate mean(FIELD)"),
    ("aggregate percentile(BEDS, 900)", "from 0 to 100", "percentile(x, 90)"),
    ("group TYPE (b = BEDS)", "BEDS differs within a group", "sum(BEDS)"),
    ("group TYPE (n = count(per HELIPAD))", "per does not go", "Add it to the group's keys"),
    ("group TYPE (TYPE = count)", "TYPE is a key", "another name"),
    ("group BEDS = 40", "the same for every row", "put it in brackets"),
    ("derive a = 1, a = 2", "Two columns are called a", "Name one"),
    ("take 1 with ties", "Ties need a ranking", "sort -BEDS"),
    ("nearest roads as NAME", "a column NAME already", "another name"),
    ("nearest 5000 roads", "at most 1,000", "count(TABLE within 1 km)"),
    ("join roads", "No one pair of fields", "on FIELD = FIELD"),
    ("rows 9", "has rows", "0 to 3"),
    ("derive x = 1 km | union (from roads | derive x = 1)", "a length in one table", "same unit"),
]
FOUND_WHILE_RUNNING = [
    ("filter BEDS > (from districts | select POP2020)", "gave 3 rows", "Add aggregate, or take 1"),
    ("join hospitals on TYPE as other", "matches 2 rows", "join each"),
    ("aggregate separation", "needs two features, and there are 4", "filter"),
    ("filter north_of(districts)", "needs one feature", "named"),
    ("bins hexagon 0.01 m", "cannot be 0.01 m wide", "from 0.1 m"),
]
NOT_ON_THE_MAP = [
    ("filter BEDZ > 1", "hospitals has no field BEDZ", "Did you mean BEDS?"),
    ("filter TYPE = General", "no field General", "'single quotes'"),
    ("nearest fire_statons", "no layer “fire_statons”", "Did you mean fire_stations?"),
    ("named 'Northgate Generl'", "No NAME in hospitals", "The closest: “Northgate General”"),
    ("locate fire_stations", "points, which have no area", "buffer 500 m"),
    ("clip roads", "lines, which have no area", "buffer 500 m"),
    ("group TYPE | buffer 1 km", "has no positions", "Join it to a layer"),
]


@pytest.mark.parametrize(
    ("step", "cause", "suggestion"), [*UNREADABLE, *ILL_TYPED, *FOUND_WHILE_RUNNING, *NOT_ON_THE_MAP]
)
def test_a_bad_step(town, step, cause, suggestion):
    with pytest.raises(QueryError, match=r"^Line 2: ") as caught:
        run(f"from hospitals\n{step}", town)
    assert cause in str(caught.value)
    assert suggestion in str(caught.value)
    assert isinstance(caught.value, MissingDataError) == ((step, cause, suggestion) in NOT_ON_THE_MAP)


@pytest.mark.parametrize(
    ("plan", "start"),
    [
        ("", "Line 1: A plan starts with from"),
        ("SELECT * FROM hospitals", "Line 1: A plan starts with from"),
        ("let view = (from roads)\nfrom view", "Line 1: The name view is taken"),
        ("let a = (from roads)\nlet a = (from roads)\nfrom a", "Line 2: The name a is taken"),
        ("# a remark\n\nlet a = (from roads\n  filter nope > 1)\nfrom a", "Line 4: roads has no field nope"),
        ("from roads\r\nfilter name = 'a\nb'\r\n  and nope\r\nsort name", "Line 4: roads has no field nope"),
        ("from roads\nfilter inside(\n  from districts\n  sort\n)", "Line 5: “)” cannot stand after"),
    ],
)
def test_the_line_is_that_of_the_fault(town, plan, start):
    with pytest.raises(QueryError) as caught:
        run(plan, town)
    assert str(caught.value).startswith(start)
