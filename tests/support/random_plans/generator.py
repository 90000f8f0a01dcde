"""Writes random plans that are well typed for any of the worlds."""

from dataclasses import dataclass, field, replace
from itertools import count
from random import Random

from support.random_plans.values import PERIODS
from support.random_plans.worlds import KINDS, SHAPES

_FIELDS = {"name": "text", "kind": "text", "size": "number", "score": "number", "staff": "number"}
_FIELDS |= {"seen": "date", "open": "boolean", "tags": "list", "code": "code"}
_AMOUNTS = ("number", "length", "area", "duration")
_LITERALS = {
    "number": ["0", "1", "2", "3", "5", "2.5", "-1", "10"],
    "length": ["150 m", "400 m", "0.7 km", "1 km", "1 mi", "2500 ft"],
    "area": ["20 ha", "1 km2", "300 acres", "4 km2"],
    "duration": ["90 min", "12 h", "30 days", "5 weeks"],
    "text": [f"""'{kind.replace("'", "''")}'""" for kind in KINDS],
    "list": ["'pizza'", "'the'", "'BAR'"],
    "boolean": ["true", "false"],
    "date": ["'2023'", "'2024'", "'2023-12'", "'2024-01'", "'2023-12-31'", "'2024-01-01'", "'2024-02-29'"],
    "year": ["2023", "2024"],
    "quarter": ["'2023-Q4'", "'2024-q1'"],
    "month": ["'2023-10'", "'2023-12'", "'2024-02'"],
    "day": ["'2023-11'", "'2023-12-31'", "'2024-01-01'"],
    "month_name": ["'February'", "'october'", "'December'"],
    "weekday": ["'Monday'", "'thursday'", "'Sunday'"],
    "hour": ["0", "12", "20"],
}
# {n} is a number and {x} a value of the type that is wanted; the others are in _PLACEHOLDERS.
_ANY_TYPE = ["if({b}, {x}, {x})", "if({b}, {x})", "coalesce({x}, {x})"]
_ARITHMETIC = ["({x} + {x})", "({x} - {x})", "({x} * {n})", "({x} / {n})", "(-{x})", "abs({x})"]
_EXTREMES = ["least({x}, {x})", "greatest({x}, {x})"]
_FORMULAS = {
    "number": [
        *(*_ANY_TYPE, *_ARITHMETIC, *_ARITHMETIC, *_EXTREMES, "percent({n}, {n})", "percent_change({n}, {n})"),
        *("round({n})", "round({n}, 1)", "floor({n})", "ceil({n})", "sqrt({n})", "ln({n})", "power({n}, 2)"),
        *("mod({n}, 3)", "characters({t})", "number(right({t}, 1))", "(year({d}) - 2020)", "({l} / 1 km)"),
        *("({a} / 1 ha)", "({s} / 1 day)", "percent({l}, {l})"),
    ],
    "length": [*_ANY_TYPE, *_ARITHMETIC, *_EXTREMES, "({n} * 100 m)", "sqrt({a})"],
    "area": [*_ANY_TYPE, *_ARITHMETIC, "({l} * {l})"],
    "duration": [*_ARITHMETIC, *["({d} - {d})"] * 6],
    "date": [*_ANY_TYPE, *_EXTREMES, "({d} + 12 h)", "({d} - 30 days)"],
    "text": [
        *(*_ANY_TYPE, "upper({t})", "lower({t})", "left({t}, 3)", "right({t}, 2)", "concat({t}, '-', {t})"),
        *("split_part({t}, ' ', 2)", "text(characters({t}))", "concat({t}, {b})", "text(month({d}))"),
    ],
    "boolean": [
        *("({b} and {b})", "({b} or {b})", "({b} or {b} or {b})", "(not {b})", "if({b}, {b}, {b})"),
        *("({t} contains 'E')", "({t} starts with 'cafe')", "({t} not ends with 'é')"),
        *("({d} > today - 90 days)", "({d} <= today - 10 weeks)", "({d} >= day({d}))"),
    ],
    **{name: [f"{name}({{d}})"] for name in PERIODS},
}
_PLACEHOLDERS = {"n": "number", "l": "length", "a": "area", "s": "duration", "d": "date", "t": "text", "b": "boolean"}
_ROW_STEPS = {"filter": 7, "derive": 7, "select": 1, "sort": 2, "top": 3, "take": 0.5, "union": 1.5, "named": 0.2}
_SUMMARIES = {"aggregate": 1.2, "group": 4, "distinct": 0.6}
_SHAPE_STEPS = {"nearest": 1.5, "locate": 1.2, "intersect": 1, "buffer": 1, "clip": 1.2, "erase": 0.8, "centre": 0.6}
_SHAPE_STEPS |= {"dissolve": 0.8, "bins": 0.6, "group_inside": 1.5, "spatial_join": 0.6}


@dataclass(frozen=True)
class Columns:
    """What the generator knows of a table."""

    types: dict[str, str] = field(default_factory=dict)
    shape: int | None = None  # the dimension
    layer: str | None = None  # whose features the rows are
    is_cut: bool = False
    has_repeats: bool = False  # whether a step may have multiplied the rows

    def of_type(self, *kinds):
        return [name for name, kind in self.types.items() if kind in kinds]

    def with_types(self, types, **changes):
        return replace(self, types=self.types | types, **changes)


def random_plan(seed):
    return _Generator(seed).plan()


class _Generator:
    def __init__(self, seed):
        self._rng, self._numbers, self._lets = Random(seed), count(1), []
        self._pick = self._rng.choice

    def _maybe(self, chance):
        return self._rng.random() < chance

    def _new_name(self):
        return f"v{next(self._numbers)}"

    def plan(self):
        layer = self._pick([*SHAPES, "sites", "sites", "districts"])
        steps, columns = [f"from {layer}{' in view' * self._maybe(0.6)}"], _columns_of(layer)
        if layer == "sites" and self._maybe(0.15):
            steps = ["from selection"]
        for _ in range(self._rng.randint(2, 5)):
            if self._maybe(0.04):
                self._lets.append(f"let {(name := self._new_name())} = ({' | '.join(steps)})")
                steps = [f"from {name}"]
            step, columns = self._step(columns)
            steps.append(step)
            if len(columns.types) < 2 and columns.shape is None:
                break
        return "\n".join([*self._lets, *steps])

    def _step(self, columns):
        weights = _ROW_STEPS | _SUMMARIES | {"join": 2} | (_SHAPE_STEPS if columns.shape is not None else {})
        while True:
            name = self._rng.choices([*weights], [*weights.values()])[0]
            if found := getattr(self, f"_{name}")(columns):
                return found

    # Tables

    def _table(self, *shapes, labelled=False):
        """The text and the columns of a table whose shapes have one of the dimensions."""
        layer = self._pick([name for name, shape in SHAPES.items() if shape in shapes])
        steps, columns = [f"from {layer}"], _columns_of(layer)
        if self._maybe(0.5):
            return layer, columns
        steps[0] += " in view" * self._maybe(0.15)
        if self._maybe(0.7):
            steps.append(f"filter {self._value('boolean', columns, 0)}")
        elif self._maybe(0.5):
            steps.append(self._named(columns)[0])
        if self._maybe(0.25) and columns.shape is not None:
            makers = [self._top, self._union, self._clip, self._erase, self._nearest, self._intersect, self._derive]
            step, columns = self._pick(makers)(columns) or self._filter(columns)
            steps.append(step)
        if 0 in shapes and None not in shapes and self._maybe(0.1):
            steps, columns = [*steps, "centre"], replace(columns, shape=0)
        if shapes == (2,) and self._maybe(0.25):
            steps, columns = ["from stops", self._buffer(columns)[0]], replace(_columns_of("stops"), shape=2)
        if columns.shape == 2 and not labelled and self._maybe(0.25):
            keys = {"kind": "text"} if self._maybe(0.5) else {}
            steps.append(f"dissolve {'by kind ' * bool(keys)}(size = sum(size))")
            columns = Columns(keys | {"size": "number"}, 2)
        text = f"({' | '.join(steps)})"
        if self._maybe(0.3):
            self._lets.append(f"let {(name := self._new_name())} = {text}")
            return name, columns
        return text, columns

    def _related(self, columns):
        """Rows that stand in a relation to each row, as the table and the relation."""
        keys = columns.of_type("code")
        options = ["key"] * 2 * bool(keys)
        if columns.shape is not None:
            options += [["within", "containing"], ["within", "crossing"], ["within", "inside", "inside", "bordering"]][
                columns.shape
            ]
        if not options:
            return None
        kind = self._pick(options)
        if kind == "key":
            table, other = self._table(None, 0, labelled=True)
            return (
                table,
                f"on {self._pick(keys)} = code" + " and kind" * ("kind" in columns.types and self._maybe(0.2)),
                other,
            )
        table, other = self._table(*{"containing": (2,), "bordering": (2,), "crossing": (1, 2)}.get(kind, (0, 1, 2)))
        distance = f" {self._literal('length')}" * (kind == "within")
        return table, f"{'wholly ' * (kind in ('inside', 'containing') and self._maybe(0.2))}{kind}{distance}", other

    # Values

    def _literal(self, kind):
        return self._pick(_LITERALS[kind])

    def _value(self, kind, columns, depth=2):
        """An expression of the type. One of depth 0 reads no other row."""
        makers = [self._leaf] * 2 + [self._comparison] * 6 * (kind == "boolean")
        if depth > 0:
            makers += [self._formula] * 3 + [self._down_a_column, self._of_related, self._to_table]
            makers += [self._of_sub_plan] * self._maybe(0.4)
        while True:
            if found := self._pick(makers)(kind, columns, depth - 1):
                return found

    def _leaf(self, kind, columns, _depth):
        options = columns.of_type(kind)
        if columns.shape is not None:
            options += {"area": ["area"] * (columns.shape == 2), "length": ["length"] * (columns.shape > 0)}.get(
                kind, []
            )
            options += [self._pick(["latitude", "north", "south"])] * (kind == "number" and self._maybe(0.35))
        if columns.layer and self._maybe(0.15):
            options += {"text": ["label"], "number": ["row"]}.get(kind, [])
        if columns.layer and columns.is_cut and kind == "number" and "size" in columns.types:
            options += ["apportioned(size)"] * 3
        if kind in PERIODS and not options:
            return f"{kind}({self._leaf('date', columns, 0)})"
        if options and (kind not in _AMOUNTS or self._maybe(0.9)):
            return self._pick(options)
        return f"date({self._literal(kind)})" if kind == "date" else self._literal(kind)

    def _formula(self, kind, columns, depth):
        first, *rest = self._pick(_FORMULAS.get(kind, [""])).split("{")
        return first + "".join(
            self._value(_PLACEHOLDERS.get(part[0], kind), columns, depth) + part[2:] for part in rest
        )

    def _comparison(self, _kind, columns, depth):
        kinds = [kind for kind in columns.types.values() if kind != "code"] or ["number"]
        kinds += ["length", "area"][: columns.shape or 0] + [self._pick(PERIODS)] * ("date" in kinds)
        kind = self._pick(kinds)
        value = self._value(kind, columns, depth + 1) if kind != "boolean" else self._leaf(kind, columns, 0)
        if value in _LITERALS[kind]:
            return None
        negation, choice = "not " * self._maybe(0.3), self._rng.random()
        if choice < 0.12:
            return f"({value} is {'not ' * self._maybe(0.7)}null)"
        if choice < 0.25 and kind in ("number", "text", "list", "date", *PERIODS):
            return f"({value} {negation}in ({', '.join(self._rng.sample(_LITERALS[kind], 2))}))"
        if kind in ("text", "list", "boolean"):
            other = self._value(kind, columns, depth) if kind == "text" and self._maybe(0.3) else self._literal(kind)
            return f"({value} {self._pick(['=', '!=', '!='])} {other})"
        if choice < 0.4 and kind != "number":
            return f"({value} {negation}between {_LITERALS[kind][0]} and {self._pick(_LITERALS[kind][1:])})"
        if choice < 0.4:
            return f"({value} {negation}between 1 and {self._pick(['5', self._value(kind, columns, 0) + ' + 4'])})"
        sides = [value, self._value(kind, columns, depth + 1) if self._maybe(0.3) else self._literal(kind)]
        operator = self._pick(["<", "<=", ">", ">=", ">", "!=", "="])
        return f"({f' {operator} '.join(sides[:: self._pick([1, 1, 1, -1])])})"

    def _statistic(self, kind, columns, depth, rows="", ending=""):
        """A statistic of the type over rows with those columns, which `rows` names if they are related ones."""
        if kind not in (*_AMOUNTS, "date"):
            return None
        options = ["mean", "median", "percentile", "min", "max"]
        options += ["sum", "sum", "stddev"] * (kind != "date") + ["count", "count", "count", "count_distinct"] * (
            kind == "number"
        )
        function = self._pick(options)
        if function.startswith("count"):
            kind = self._pick([each for each in columns.types.values() if each not in ("code", "list")] or ["number"])
        arguments = [] if function == "count" and self._maybe(0.7) else [self._value(kind, columns, depth)]
        arguments += [self._pick(["0", "25", "90", "100"])] * (function == "percentile")
        where = f" where {self._value('boolean', columns, depth)}" if self._maybe(0.3) else ""
        return f"{function}({', '.join(filter(None, [rows, *arguments]))}{where}{ending})"

    def _keys(self, columns):
        """The text and the type of one or two values to group by."""
        options = [
            (name, columns.types[name]) for name in columns.of_type("text", "boolean", *PERIODS) if name != "name"
        ]
        options += [(name, "number") for name in ("size", "staff") if columns.types.get(name) == "number"]
        if columns.of_type("date"):
            options += [(self._leaf(kind, columns, 0), kind) for kind in self._rng.sample(PERIODS, 2)]
        if self._maybe(0.3) and (condition := self._comparison("boolean", columns, 0)):
            options.append((condition, "boolean"))
        options = [*dict.fromkeys(options)]
        return self._rng.sample(options, min(len(options), self._pick([1, 1, 2])))

    def _per(self, columns, chance):
        keys = self._keys(columns) if self._maybe(chance) else []
        return f" per {', '.join(text for text, _ in keys)}" * bool(keys)

    def _down_a_column(self, kind, columns, depth):
        per = self._per(columns, 0.4)
        options = ["previous", *["running_sum", "", ""] * (kind in _AMOUNTS), *["share", "rank"] * (kind == "number")]
        if kind in ("list", *PERIODS):
            return None
        if function := self._pick(options):
            return f"{function}({self._value(kind, columns, depth)}{per})"
        return self._statistic(kind, columns, depth, ending=per)

    def _of_related(self, kind, columns, _depth):
        if kind in ("length", "area", "number") and columns.shape is not None and self._maybe(0.3):
            table, other = self._table(*{"length": (1,), "area": (2,), "number": (1, 2)}[kind], labelled=True)
            reach = "" if columns.shape == 2 and self._maybe(0.7) else f" within {self._literal('length')}"
            return f"sum({table} clipped{reach}, {'apportioned(size)' if kind == 'number' else kind})"
        if kind not in ("boolean", "date", *_AMOUNTS) or not (related := self._related(columns)):
            return None
        table, relation, other = related
        if kind != "boolean":
            return self._statistic(kind, other, 0, f"{table} {relation}")
        where = f" where {self._value('boolean', other, 0)}" if self._maybe(0.3) else ""
        return f"({'not ' * self._maybe(0.5)}any({table} {relation}{where}))"

    def _to_table(self, kind, columns, _depth):
        if columns.shape is None or kind not in ("boolean", "length", *["number"] * bool(columns.shape)):
            return None
        forms = {
            "length": ["distance({any})"],
            "number": ["coverage({polygons})"],
            "boolean": [
                *("inside({polygons})", "inside({polygons})", "wholly_inside({polygons})", "within({any}, {reach})"),
                *("(distance({any}) > {reach})", "(distance({any}) <= {reach})"),
                *[[], ["crosses({polygons})"], ["borders({polygons})", "crosses({lines})"]][columns.shape] * 3,
            ],
        }
        form = self._pick(forms[kind])
        table = self._table(*((2,) if "polygons" in form else (1,) if "lines" in form else (0, 1, 2)))[0]
        return form.format(
            any="pin" if self._maybe(0.15) else table, lines=table, polygons=table, reach=self._literal("length")
        )

    def _of_sub_plan(self, kind, columns, _depth):
        layer = self._pick([*SHAPES])
        other = _columns_of(layer)
        start = f"from {layer} | filter {self._value('boolean', other, 0)}"
        if kind == "boolean" and (names := [name for name in ("kind", "code", "size") if name in columns.types]):
            return f"({(name := self._pick(names))} {'not ' * self._maybe(0.4)}in ({start} | select {name}))"
        if kind == "text":
            return f"({start} | sort -score | take 1{' with ties' * self._maybe(0.3)} | select kind)"
        figure = self._statistic(kind, other, 0)
        return figure and f"({start} | aggregate (v = {figure}))"

    def _any_type(self, columns):
        kinds = ["number"] * 5 + ["text", "text", "boolean", "boolean"]
        kinds += ["date", "duration", self._pick(PERIODS)] * bool(columns.of_type("date"))
        return self._pick(kinds + ([] if columns.shape is None else ["length", "length", "area"][: columns.shape + 1]))

    # Steps. Each gives its text and the columns after it, or None if it does not suit the table.

    def _filter(self, columns):
        by_place = self._maybe(0.25) and self._to_table("boolean", columns, 0)
        return f"filter {by_place or self._value('boolean', columns)}", columns

    def _named(self, columns):
        return columns.layer and (
            f"named '{columns.layer[:-1]} {1 if columns.layer == 'roads' else self._pick('123')}'",
            columns,
        )

    def _derive(self, columns):
        items = []
        for _ in range(self._rng.randint(1, 2)):
            kind = self._any_type(columns)
            name = (
                "score"
                if kind == "number" and "score" in columns.types and not items and self._maybe(0.15)
                else self._new_name()
            )
            items.append(f"{name} = {self._value(kind, columns)}")
            columns = columns.with_types({name: kind})
        return f"derive {', '.join(items)}", columns

    def _select(self, columns):
        kept = self._rng.sample([*columns.types], min(len(columns.types), 4))
        name, kind = self._new_name(), self._any_type(columns)
        types = {each: columns.types[each] for each in kept} | {name: kind}
        return f"select {', '.join([*kept, f'{name} = {self._value(kind, columns, 1)}'])}", replace(
            columns, types=types
        )

    def _sort(self, columns):
        values = [self._value(self._any_type(columns), columns, 1) for _ in range(self._rng.randint(1, 2))]
        if columns.shape is not None and self._maybe(0.12):
            return f"sort distance({self._table(0, 1, 2)[0]})", columns
        return f"sort {', '.join(self._pick(['{} desc', '{} asc']).format(f'({each})') for each in values)}", columns

    def _take(self, columns, ties=""):
        skip = f" after {self._rng.randint(1, 2)}" * self._maybe(0.25)
        return f"take {self._pick([1, 2, 3, 6])}{skip}{ties}{self._per(columns, 0.35)}", columns

    def _top(self, columns):
        between = self._pick([self._filter, self._derive]) if self._maybe(0.2) else None
        steps = [self._sort(columns)[0]]
        if between:
            step, columns = between(columns)
            steps.append(step)
        return " | ".join([*steps, self._take(columns, " with ties" * self._maybe(0.5))[0]]), columns

    def _union(self, columns):
        if not columns.layer:
            return None
        is_mixed = columns.shape is not None and self._maybe(0.2)
        layer = self._pick(
            [name for name, shape in SHAPES.items() if shape == columns.shape or (is_mixed and shape == 0)]
        )
        other = _columns_of(layer)
        steps = [f"from {layer}{' in view' * self._maybe(0.5)}", f"filter {self._value('boolean', other, 0)}"]
        steps += ["derive score = size"] * self._maybe(0.2)
        return f"union ({' | '.join(steps)})", columns.with_types(other.types)

    def _figures(self, columns, keys, depth=1):
        items, types = [], dict(keys)
        for _ in range(self._rng.randint(1, 3)):
            kind, name = self._any_type(columns), self._new_name()
            earlier = Columns(types).of_type("number")
            if items and earlier and self._maybe(0.25):
                form = self._pick(
                    ["{} / count", "share({})", "rank({})", "percent({}, count)", "running_sum({})", "previous({})"]
                )
                kind, figure = "number", form.format(self._pick(earlier))
            else:
                kind = kind if kind in (*_AMOUNTS, "date") else "number"
                figure = self._statistic(kind, columns, depth * self._maybe(0.3))
            items.append(f"{name} = {figure}")
            types[name] = kind
        return f"({', '.join(items)})", types

    def _aggregate(self, columns):
        if self._maybe(0.15):
            return "aggregate (n = count)", Columns({"n": "number"})
        figures, types = self._figures(columns, {})
        return f"aggregate {figures}", Columns(types)

    def _named_keys(self, columns):
        keys = [("seen", "day")] if "seen" in columns.types and self._maybe(0.08) else self._keys(columns)
        names = [text if text in columns.types else self._new_name() for text, _ in keys]
        items = [text if name == text else f"{name} = {text}" for name, (text, _) in zip(names, keys, strict=True)]
        return items, {name: kind for name, (_, kind) in zip(names, keys, strict=True)}

    def _group(self, columns):
        keys, types = self._named_keys(columns)
        figures, after = self._figures(columns, types)
        text = f"group {', '.join(keys)} {figures}"
        if Columns(types).of_type(*PERIODS) and self._maybe(0.5):
            (last, kind), name = [*after.items()][-1], self._new_name()
            text, after = f"{text} | derive {name} = previous({last})", after | {name: kind}
        return keys and (text, Columns(after))

    def _distinct(self, columns):
        keys, types = self._named_keys(columns)
        return len(keys) == 1 and "count" not in types and (f"distinct {keys[0]}", Columns(types))

    def _dissolve(self, columns):
        keys, types = self._named_keys(columns) if self._maybe(0.7) else ([], {})
        figures, types = self._figures(columns, types)
        return f"dissolve {f'by {chr(44).join(keys)} ' * bool(keys)}{figures}", Columns(types, columns.shape)

    def _bins(self, columns):
        figures, types = self._figures(columns, {"cell": "number"})
        return f"bins {self._pick(['hexagon', 'square'])} {self._pick(['900 m', '2 km'])} {figures}", Columns(types, 2)

    def _group_inside(self, columns):
        clipped = bool(columns.shape) and self._maybe(0.5)
        figures, types = self._figures(replace(columns, is_cut=columns.is_cut or clipped), {"label": "text"}, 0)
        return f"group inside {self._table(2, labelled=True)[0]}{' clipped' * clipped} {figures}", Columns(types, 2)

    def _beside(self, text, columns, other, *, multiplies=False, **measures):
        if multiplies and columns.has_repeats:
            return None
        alias = self._new_name()
        types = {f"{alias}.{name}": kind for name, kind in (other.types | measures).items()}
        return f"{text} as {alias}", columns.with_types(types, has_repeats=columns.has_repeats or multiplies)

    def _join(self, columns):
        if not (keys := columns.of_type("code")):
            return None
        each = self._maybe(0.4)
        table, other = self._table(None, 0) if each or self._maybe(0.1) else ("districts", _columns_of("districts"))
        return self._beside(
            f"join {'each ' * each}{table} on {self._pick(keys)} = code", columns, other, multiplies=each
        )

    def _spatial_join(self, columns):
        table, relation, other = self._related(columns)
        return self._beside(f"join each {table} {relation}", columns, other, multiplies=True)

    def _nearest(self, columns):
        (table, other), number = self._table(0, 0, 1, 2), self._pick([1, 1, 2, 3])
        reach = f" within {self._literal('length')}" * self._maybe(0.3)
        text = f"nearest {number} {table}{reach}"
        return self._beside(text, columns, other, multiplies=number > 1, distance="length", rank="number")

    def _locate(self, columns):
        table, other = self._table(2)
        return self._beside(f"locate {table}", columns, other)

    def _intersect(self, columns):
        table, other = self._table(2)
        return self._beside(f"intersect {table}", replace(columns, is_cut=True), other, multiplies=True)

    def _buffer(self, columns):
        varies = columns.types.get("size") == "number" and columns.layer and self._maybe(0.25)
        return f"buffer {'(size + 1) * 120 m' if varies else self._literal('length')}", replace(columns, shape=2)

    def _clip(self, columns):
        return f"clip {'view' if self._maybe(0.3) else self._table(2)[0]}", replace(columns, is_cut=True)

    def _erase(self, columns):
        table = self._table(2)[0]
        return table != "districts" and (f"erase {table}", replace(columns, is_cut=True))

    def _centre(self, columns):
        return "centre", replace(columns, shape=0)


def _columns_of(layer):
    return Columns(_FIELDS, SHAPES[layer], layer)
