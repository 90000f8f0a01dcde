"""Random trees of plan nodes. They are well formed, but take no notice of types."""

from dataclasses import dataclass
from random import Random

from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS
from mapchat.plan.grammar import KEYWORDS
from mapchat.plan.units import UNIT_WORDS, UNITS
from support.random_plans.worlds import SHAPES

_ODD = ["", " ", "a b", "a.b", "a..b", ".", "in.x", "x.in", "1st", "1e5", 'say "x"', "it's", "`", "a`b`", "é", "名前"]
_ODD += ["a\nb", "#x", "|", "(", "x(y)", "-", "\\", "_", "%", "FROM", "Not", "\u0131n", "a\0b", "$1", "; drop table t"]
_NUMBERS = [0, 1, 2, 3, -1, -2.5, 0.5, 100, 2024, 1e-7, 0.1 + 0.2, 1e15, 1e22, -1e300, 5e-324, 2**53 + 1, 10**19]
_RELATIONS = ("inside", "wholly inside", "containing", "wholly containing", "crossing", "bordering")


@dataclass(frozen=True)
class Words:
    fields: list[str]
    tables: list[str]
    texts: list[str]
    depth: int


AWKWARD = Words(*[[*_ODD, *KEYWORDS, *UNIT_WORDS, "x", "y", "count", "view"]] * 3, depth=3)
OF_A_WORLD = Words(
    [*["kind", "size", "score", "staff", "seen", "open", "tags", "code", "name"] * 2, "count", "label", "area"],
    [*SHAPES, *SHAPES, *SHAPES, "view", "selection"],
    ["cafe", "2024", "2024-01", "2024-Q1", "Monday", "3", "007", "", "yes", "Site 1", "it's", "a\0b", "9999-12-31"],
    depth=1,
)


class Trees:
    def __init__(self, seed, words):
        self._rng, self._words = Random(seed), words
        self._pick = self._rng.choice

    def plan(self):
        lets = self._some(lambda: n.Let(self._pick(self._words.tables), self._table(1)), 0, self._words.depth - 1)
        steps = self._some(lambda: self.step(self._words.depth), 1, self._words.depth + 1)
        return n.Plan(n.Pipeline(self._source(), steps), lets)

    def _some(self, make, least=1, most=2):
        return tuple(make() for _ in range(self._rng.randint(least, most)))

    def _maybe(self, make=lambda: True, otherwise=None):
        return make() if self._rng.random() < 0.3 else otherwise

    def _flag(self):
        return self._maybe(otherwise=False)

    def _field(self):
        return self._pick(self._words.fields)

    def _origin(self):
        if self._rng.random() < 0.9:
            return n.Origin(self._pick(self._words.tables))
        name, count = self._pick([("point", 2), ("point", 2), ("box", 4), ("answer", 1)])
        return n.Origin(name, self._some(lambda: self._pick(_NUMBERS), count, count))

    def _source(self):
        scope = self._origin() if self._words is AWKWARD else n.Origin("view")
        return n.Source(self._origin(), self._maybe(lambda: (scope,), ()))

    def _table(self, depth):
        if self._rng.random() < 0.6:
            return n.Pipeline(n.Source(self._origin()))
        return n.Pipeline(self._source(), self._some(lambda: self.step(depth - 1), 0, 2 * (depth > 0)))

    def _quantity(self):
        if self._rng.random() < 0.5:
            return n.Quantity(self._pick([0, 1, 2.5]), "km")
        return n.Quantity(abs(self._pick([each for each in _NUMBERS if abs(each) < 1e30])), self._pick([*UNITS]))

    def _related(self, depth):
        def key():
            return n.KeyMatch(n.Name(self._field()), n.Name(self._field()))

        table = self._table(depth)
        return self._pick(
            [
                n.Related(table, self._pick(_RELATIONS)),
                n.Related(table, "inside", clipped=True),
                n.Related(table, "within", self._quantity(), clipped=self._flag()),
                n.Related(table, "matching", keys=self._some(key, 0)),
            ]
        )

    def expression(self, depth):
        choice = self._rng.random()
        if depth > 0 and choice < 0.65:
            return self._call(depth - 1) if choice > 0.04 else self._table(depth - 1)
        if self._rng.random() < 0.65:
            return n.Name(self._field())
        constants = [self._pick(_NUMBERS), self._pick(_NUMBERS), self._pick(self._words.texts), self._maybe(self._flag)]
        size = self._quantity()
        return self._pick([*map(n.Literal, constants), n.Quantity(size.amount * self._pick([1, -1]), size.unit)])

    def _call(self, depth):
        role = self._pick(["operator", "operator", "operator", "statistic", "scalar", None])
        function = self._pick([each for each in FUNCTIONS.values() if role in (None, each.role)])
        kinds = [*function.parameters.values()]
        kinds += kinds[-1:] * (function.repeats and self._flag())
        arguments = [self._table(depth) if kind == "table" else self.expression(depth) for kind in kinds]
        if function.name == "negative" and isinstance(arguments[0], n.Literal | n.Quantity):
            return arguments[0]  # a sign belongs to its number
        if function.role not in ("statistic", "window"):
            return n.Call(function.name, tuple(arguments))
        first = self._maybe(lambda: [self._related(depth)], [])
        where = self._maybe(lambda: self.expression(depth))
        return n.Call(function.name, (*first, *arguments), where, self._per(depth))

    def _per(self, depth):
        return self._maybe(lambda: self._some(lambda: self.expression(depth)), ())

    def step(self, depth):
        def value():
            return self.expression(depth)

        def item():
            return n.Item(value(), self._maybe(self._field))

        def items(least=1):
            return self._some(item, least)

        def figures(least=0):
            if self._words is AWKWARD:
                return items(least)
            names = ["count", "count", "count_distinct", "sum", "mean", "median", "stddev", "max"]
            return self._some(lambda: n.Item(n.Call(self._pick(names), (value(),))), least)

        def table():
            return self._table(depth)

        def alias():
            return self._maybe(self._field)

        def number():
            return self._pick([1, 1, 2, 3, 2**53])

        makers = [
            *[lambda: n.Filter(value()), lambda: n.Derive(items())] * 4,
            lambda: n.Named(self._pick(self._words.texts)),
            lambda: n.Rows(self._maybe(lambda: self._some(number)), self._maybe(lambda: self._pick(self._words.texts))),
            lambda: n.Select(items(0)),
            lambda: n.Sort(self._some(lambda: n.SortKey(value(), self._flag()))),
            lambda: n.Take(self._pick([None, number(), 1]), self._maybe(number, 0), self._flag(), self._per(depth)),
            lambda: self._pick([n.Union, n.Union, n.Clip, n.Erase])(table()),
            lambda: n.Aggregate(figures(1)),
            lambda: n.Group(items(), figures()),
            lambda: n.GroupInside(table(), figures(), self._flag()),
            lambda: n.Distinct(item()),
            lambda: n.Share(table(), self._maybe(value)),
            lambda: n.Dissolve(items(0), figures()),
            lambda: n.Bins(self._pick(["hexagon", "square"]), self._quantity(), figures()),
            lambda: n.Join(self._related(depth), alias(), self._rng.random() < 0.6),
            lambda: n.Nearest(table(), number(), self._maybe(self._quantity), alias()),
            lambda: self._pick([n.Locate, n.Intersect])(table(), alias()),
            lambda: n.Buffer(self._maybe(value) or n.Quantity(self._pick([-100, 0, 500]), "m")),
            lambda: self._pick([n.Centre(), n.Show(self._pick([*UNITS]))]),
        ]
        return self._pick(makers)()
