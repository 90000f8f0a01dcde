"""Every function and operator of the plan language, declared once.

The checker reads the signatures and the type rules, the compiler the SQL, the reading the words, and the reference the
signatures and `about`. In SQL, `a`, `b` and `c` stand for the arguments; dates are seconds since 1970. The SQL is
DuckDB's, and POSTGRES_SQL has what differs on a server.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from mapchat.plan import nodes
from mapchat.plan.schema import (
    AREA,
    BOOLEAN,
    DATE,
    DURATION,
    LENGTH,
    NULL,
    NUMBER,
    PERCENT,
    TEXT,
    Type,
    common_type,
)

Role = Literal["operator", "scalar", "statistic", "window", "feature", "spatial"]
# "figure" is a number or a date; "text" takes any value as it is written; "key" is text without case or accents.
Parameter = Literal["number", "plain", "length", "figure", "date", "text", "key", "boolean", "any", "table"]
TypeRule = Callable[[Sequence[Type]], Type | None]  # None if the types do not go together

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
DIRECTIONS = ("north_of", "south_of", "east_of", "west_of")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Function:
    name: str
    role: Role
    parameters: dict[str, Parameter]
    result: Type | TypeRule
    sql: str = ""  # empty where the engine has code of its own
    words: str = ""  # with {0}, {1}… for the arguments
    about: str = ""
    defaults: tuple[nodes.Expression | None, ...] = ()  # of the last parameters; None may simply be left out
    repeats: bool = False  # whether the last parameter can be given many times
    of_nothing: float | None = None  # a statistic's value over no rows
    relation: nodes.RelationKind | None = None  # makes `f(T)` short for `any(T relation)`
    ordinal: str = ""  # for a period: SQL that numbers its values, one apart, in time order

    @property
    def signature(self) -> str:
        names = [*self.parameters, *["…"] * self.repeats]
        return f"{self.name}({', '.join(names)})" if names else self.name

    def type_of(self, arguments: Sequence[Type]) -> Type | None:
        return self.result if isinstance(self.result, Type) else self.result(arguments)


def _first(types: Sequence[Type]) -> Type:
    return types[0]


def _amount(types: Sequence[Type]) -> Type:
    """A total or a mean of years is no year."""
    return replace(types[0], period="")


def _spread(types: Sequence[Type]) -> Type:
    return DURATION if types[0].base == "date" else _amount(types)


def _sum(types: Sequence[Type]) -> Type | None:
    if {(each.base, each.dimension) for each in types} == {("date", (0, 0)), ("number", (0, 1))}:
        return DATE
    found = common_type(types)
    return None if found is None or found.base == "date" else replace(found, period="")


def _difference(types: Sequence[Type]) -> Type | None:
    if types[1].base == "date":
        return DURATION if types[0].base in ("date", "null") else None
    return _sum(types)


def _product(types: Sequence[Type]) -> Type:
    return Type("number", types[0].metres + types[1].metres, types[0].seconds + types[1].seconds)


def _quotient(types: Sequence[Type]) -> Type:
    above, below = types
    is_rate = below.symbol and below.symbol != "%" and not below.symbol.startswith("per ") and not above.unit
    symbol = f"per {below.symbol}" if is_rate else ""
    return Type("number", above.metres - below.metres, above.seconds - below.seconds, symbol)


def _root(types: Sequence[Type]) -> Type | None:
    return LENGTH if types[0].dimension == AREA.dimension else None if any(types[0].dimension) else NUMBER


def _ratio(types: Sequence[Type]) -> Type | None:
    return PERCENT if common_type(types) else None


def _branches(types: Sequence[Type]) -> Type | None:
    return common_type(types[1:])


def _operator(name: str, takes: Parameter, result: Type | TypeRule, sql: str = "", words: str = "") -> Function:
    return Function(name, "operator", {"a": takes, "b": takes}, result, sql, words or f"{{0}} {name} {{1}}")


def _period(name: str, result: Type, sql: str, ordinal: str, about: str, words: str = "") -> Function:
    sql = sql.replace("MOMENT", "make_timestamp(try_cast(floor(a) * 1000000 as bigint))")
    words = f"{words or name} of {{0}}"
    return Function(name, "scalar", {"d": "date"}, replace(result, period=name), sql, words, about, ordinal=ordinal)


def _statistic(name: str, takes: Parameter, result: Type | TypeRule, sql: str, words: str) -> Function:
    return Function(name, "statistic", {"x": takes}, result, sql, f"{words} {{0}}")


def _relation(name: str, relation: nodes.RelationKind, about: str = "") -> Function:
    return Function(name, "spatial", {"T": "table"}, BOOLEAN, about=about, relation=relation)


_A_NUMBER = "nullif({}, cast('NaN' as double))"
_NUMBER_IN_TEXT = r"try_cast(regexp_replace(trim(a, ' $€£%'), ',([0-9]{3})', '\1', 'g') as double)"
_OPERATORS = (
    _operator("+", "figure", _sum, "a + b"),
    _operator("-", "figure", _difference, "a - b", "{0} − {1}"),
    _operator("*", "number", _product, "a * b", "{0} × {1}"),
    _operator("/", "number", _quotient, "a / nullif(b, 0)"),
    Function("negative", "operator", {"a": "number"}, _amount, "-a", "−{0}"),
    Function("not", "operator", {"a": "boolean"}, BOOLEAN, "not a", "not {0}"),
    replace(_operator("and", "boolean", BOOLEAN, "a and b"), repeats=True),
    replace(_operator("or", "boolean", BOOLEAN, "a or b"), repeats=True),
    _operator("=", "any", BOOLEAN, "a = b", "{0} is {1}"),
    _operator("!=", "any", BOOLEAN, "a <> b", "{0} is not {1}"),
    _operator(">", "figure", BOOLEAN, "a > b", "{0} is over {1}"),
    _operator(">=", "figure", BOOLEAN, "a >= b", "{0} is at least {1}"),
    _operator("<", "figure", BOOLEAN, "a < b", "{0} is under {1}"),
    _operator("<=", "figure", BOOLEAN, "a <= b", "{0} is at most {1}"),
    Function("between", "operator", dict.fromkeys("abc", "figure"), BOOLEAN, words="{0} is between {1} and {2}"),
    replace(_operator("in", "any", BOOLEAN, words="{0} is {1}"), repeats=True),
    Function("is null", "operator", {"a": "any"}, BOOLEAN, words="{0} has no value"),
    _operator("contains", "key", BOOLEAN, "contains(a, b)"),
    _operator("starts with", "key", BOOLEAN, "starts_with(a, b)"),
    _operator("ends with", "key", BOOLEAN, "ends_with(a, b)"),
)
_SCALARS = (
    Function(
        "if",
        "scalar",
        {"condition": "boolean", "then": "any", "else": "any"},
        _branches,
        "case a when true then b when false then c end",
        "({1} if {0}, else {2})",
        defaults=(nodes.Literal(None, type=NULL),),
    ),
    Function(
        "coalesce", "scalar", {"a": "any", "b": "any"}, common_type, "coalesce(a, b)", "{0}, or else {1}", repeats=True
    ),
    Function(
        "percent",
        "scalar",
        {"part": "number", "whole": "number"},
        _ratio,
        "100 * a / nullif(b, 0)",
        "{0} as a percentage of {1}",
    ),
    Function(
        "percent_change",
        "scalar",
        {"earlier": "number", "later": "number"},
        _ratio,
        "100 * (b - a) / nullif(abs(a), 0)",
        "percentage change from {0} to {1}",
    ),
    Function(
        "round",
        "scalar",
        {"x": "number", "digits": "plain"},
        _first,
        "round(a, try_cast(b as int))",
        "{0}, rounded to {1} places",
        defaults=(nodes.Literal(0, type=NUMBER),),
    ),
    Function("floor", "scalar", {"x": "number"}, _first, "floor(a)", "{0}, rounded down"),
    Function("ceil", "scalar", {"x": "number"}, _first, "ceil(a)", "{0}, rounded up"),
    Function("abs", "scalar", {"x": "number"}, _first, "abs(a)", "size of {0}"),
    Function("sqrt", "scalar", {"x": "number"}, _root, _A_NUMBER.format("pow(a, 0.5)"), "square root of {0}"),
    Function("ln", "scalar", {"x": "plain"}, NUMBER, "ln(nullif(greatest(a, 0), 0))", "logarithm of {0}"),
    Function(
        "power", "scalar", {"x": "plain", "y": "plain"}, NUMBER, _A_NUMBER.format("pow(a, b)"), "{0} to the power {1}"
    ),
    Function("mod", "scalar", {"x": "plain", "y": "plain"}, NUMBER, "a % nullif(b, 0)", "{0} modulo {1}"),
    Function("least", "scalar", dict.fromkeys("ab", "figure"), common_type, "least(a, b)", "lesser of {0} and {1}"),
    Function(
        "greatest", "scalar", dict.fromkeys("ab", "figure"), common_type, "greatest(a, b)", "greater of {0} and {1}"
    ),
    Function("concat", "scalar", dict.fromkeys("ab", "text"), TEXT, "a || b", "{0} followed by {1}", repeats=True),
    Function("upper", "scalar", {"t": "text"}, TEXT, "upper(a)", "{0} in capitals"),
    Function("lower", "scalar", {"t": "text"}, TEXT, "lower(a)", "{0} in lower case"),
    Function(
        "left",
        "scalar",
        {"t": "text", "n": "plain"},
        TEXT,
        "left(a, try_cast(b as int))",
        "first {1} characters of {0}",
    ),
    Function(
        "right",
        "scalar",
        {"t": "text", "n": "plain"},
        TEXT,
        "right(a, try_cast(b as int))",
        "last {1} characters of {0}",
    ),
    Function(
        "split_part",
        "scalar",
        {"t": "text", "separator": "text", "n": "plain"},
        TEXT,
        "nullif(trim(split_part(a, b, try_cast(c as int))), '')",
        "part {2} of {0}, split at {1}",
    ),
    Function("characters", "scalar", {"t": "text"}, NUMBER, "length(a)", "characters in {0}"),
    Function("text", "scalar", {"x": "text"}, TEXT, "a", "{0}"),
    Function("number", "scalar", {"t": "text"}, NUMBER, _A_NUMBER.format(_NUMBER_IN_TEXT), "{0}"),
    Function("date", "scalar", {"t": "date"}, DATE, "a", "{0}"),
    Function("today", "scalar", {}, DATE, words="today"),
    _period("year", NUMBER, "year(MOMENT)", "a", "2024"),
    _period(
        "quarter",
        TEXT,
        "strftime(MOMENT, '%Y') || '-Q' || quarter(MOMENT)",
        "cast(left(a, 4) as int) * 4 + cast(right(a, 1) as int)",
        "'2024-Q1'",
    ),
    _period(
        "month",
        TEXT,
        "strftime(MOMENT, '%Y-%m')",
        "cast(left(a, 4) as int) * 12 + cast(right(a, 2) as int)",
        "'2024-03'",
    ),
    _period("day", DATE, "floor(a / 86400) * 86400", "a / 86400", "'2024-03-09'"),
    _period(
        "month_name", TEXT, "monthname(MOMENT)", f"array_position({list(MONTHS)}, a)", "'March'", "month of the year"
    ),
    _period("weekday", TEXT, "dayname(MOMENT)", f"array_position({list(WEEKDAYS)}, a)", "'Monday'"),
    _period("hour", NUMBER, "hour(MOMENT)", "a", "0 to 23"),
)
_STATISTICS = (
    Function("count", "statistic", {"x": "any"}, NUMBER, "count(a)", "number of {0}", defaults=(None,), of_nothing=0),
    replace(_statistic("count_distinct", "any", NUMBER, "count(distinct a)", "number of distinct"), of_nothing=0),
    replace(_statistic("sum", "number", _amount, "fsum(a)", "total"), of_nothing=0),
    _statistic("mean", "figure", _amount, "favg(a)", "mean"),
    _statistic("median", "figure", _amount, "median(a)", "median"),
    Function(
        "percentile",
        "statistic",
        {"x": "figure", "0 to 100": "plain"},
        _amount,
        "quantile_cont(a, b / 100)",
        "percentile {1} of {0}",
    ),
    _statistic("stddev", "figure", _spread, "stddev_samp(a)", "standard deviation of"),
    _statistic("min", "figure", _first, "min(a)", "lowest"),
    _statistic("max", "figure", _first, "max(a)", "highest"),
    Function("any", "statistic", {}, BOOLEAN, words="any {0}", about="of related rows only"),
    Function("separation", "statistic", {}, LENGTH, words="distance between", about="the distance between two rows"),
)
# The engine adds the partitions. `position` is a row's place in the table.
_WINDOWS = (
    Function(
        "share",
        "window",
        {"x": "number"},
        PERCENT,
        "100 * a / nullif(fsum(a) over (), 0)",
        "share of {0}",
        "% of the column's total",
    ),
    Function(
        "rank",
        "window",
        {"x": "figure"},
        NUMBER,
        "case when a is not null then rank() over (order by a desc nulls last) end",
        "rank by {0}",
        "1 is the highest",
    ),
    Function(
        "previous",
        "window",
        {"x": "any"},
        _first,
        "lag(a) over (order by position)",
        "previous {0}",
        "of the period before in a table grouped by time, else of the row before",
    ),
    Function(
        "running_sum", "window", {"x": "number"}, _amount, "fsum(a) over (order by position)", "running total of {0}"
    ),
)
# `previous` in a table of periods, which `b` numbers. A period with no row gives null, and not an earlier one's value.
PREVIOUS_PERIOD_SQL = "first_value(a) over (order by b range between 1 preceding and 1 preceding)"
_FEATURES = (
    Function("area", "feature", {}, AREA, words="area"),
    Function("length", "feature", {}, LENGTH, words="length", about="or perimeter"),
    Function("latitude", "feature", {}, NUMBER, words="latitude"),
    Function("longitude", "feature", {}, NUMBER, words="longitude"),
    *(Function(side, "feature", {}, NUMBER, words=f"{side}ern edge") for side in ("north", "south", "east", "west")),
    Function("label", "feature", {}, TEXT, words="name", about="its name"),
    Function("row", "feature", {}, NUMBER, words="row"),
    Function(
        "apportioned",
        "feature",
        {"x": "number"},
        _amount,
        words="{0} apportioned by area",
        about="x times the share of the feature's shape that clipping left",
    ),
)
_SPATIAL = (
    _relation("inside", "containing", "any overlap counts"),
    _relation("wholly_inside", "wholly containing"),
    _relation("crosses", "crossing"),
    _relation("borders", "bordering"),
    Function("within", "spatial", {"T": "table", "distance": "length"}, BOOLEAN, relation="within"),
    *(
        Function(f"{side}_of", "spatial", {"T": "table"}, BOOLEAN, words=f"{side} of {{0}}")
        for side in ("north", "south", "east", "west")
    ),
    Function("distance", "spatial", {"T": "table"}, LENGTH, words="distance to {0}", about="to the nearest of T"),
    Function(
        "coverage",
        "spatial",
        {"T": "table"},
        PERCENT,
        words="share covered by {0}",
        about="% of the row's area or length that lies in T",
    ),
)

FUNCTIONS = {each.name: each for each in (*_OPERATORS, *_SCALARS, *_STATISTICS, *_WINDOWS, *_FEATURES, *_SPATIAL)}
_MOMENT = "(timestamp '1970-01-01' + floor(a) * interval '1 second')"
# None is for a function that PostgreSQL would not work out exactly as DuckDB does, and that is never sent there.
POSTGRES_SQL: dict[str, str | None] = {
    **dict.fromkeys(("upper", "lower", "split_part", "number", "power", "mod", "round")),
    "contains": "strpos(a, b) > 0",
    "ends with": "right(a, length(b)) = b",
    "sqrt": "case when a >= 0 then sqrt(a) end",
    "left": "left(a, cast(b as int))",
    "right": "right(a, cast(b as int))",
    "year": f"date_part('year', {_MOMENT})",
    "hour": "floor((a - floor(a / 86400) * 86400) / 3600)",
    "quarter": f"""to_char({_MOMENT}, 'YYYY-"Q"Q')""",
    "month": f"to_char({_MOMENT}, 'YYYY-MM')",
    "month_name": f"(array{list(MONTHS)})[cast(extract(month from {_MOMENT}) as int)]",
    "weekday": f"(array{list(WEEKDAYS)})[(cast(floor(a / 86400) as int) % 7 + 10) % 7 + 1]",
    "sum": "sum(a)",
    "mean": "avg(a)",
    "median": "percentile_cont(0.5) within group (order by a)",
    "percentile": "percentile_cont(b / 100) within group (order by a)",
}
# What people who know SQL or a spreadsheet write.
ALIASES = {
    "avg": "mean",
    "average": "mean",
    "total": "sum",
    "std": "stddev",
    "stdev": "stddev",
    "lag": "previous",
    "perimeter": "length",
    "pow": "power",
    "ceiling": "ceil",
}
COMPARISONS = ("=", "!=", ">", ">=", "<", "<=", "between", "in")


def is_call(node: object, *functions: str) -> "nodes.Call | None":
    """The node, if it is a call of one of the functions."""
    return node if isinstance(node, nodes.Call) and node.function in functions else None


def related_of(node: object) -> nodes.Related | None:
    """The related rows that a statistic is taken over, if it is such a statistic."""
    first = node.arguments[0] if isinstance(node, nodes.Call) and node.arguments else None
    return first if isinstance(first, nodes.Related) else None


def spans_rows(node: object) -> bool:
    """Whether it is a statistic or a window over the table's own rows, and so depends on which rows there are."""
    return (
        isinstance(node, nodes.Call)
        and FUNCTIONS[node.function].role in ("statistic", "window")
        and related_of(node) is None
    )
