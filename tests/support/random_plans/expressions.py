"""The reference's value of an expression for each row, one row at a time."""

from datetime import datetime, time

from mapchat.plan import nodes as n
from support.random_plans import ground
from support.random_plans.tables import partitions
from support.random_plans.values import (
    Period,
    RefusedError,
    Rough,
    applied,
    carried,
    comparable,
    join_key,
    period,
    seconds,
    statistic,
)
from support.random_plans.worlds import TODAY

STATISTICS = ("count", "count_distinct", "sum", "mean", "median", "percentile", "stddev", "min", "max", "any")
WINDOWS = ("share", "rank", "previous", "running_sum")
_SIZES = {"m": 1, "km": 1000, "ft": 0.3048, "mi": 1609.344, "ha": 1e4, "km2": 1e6, "acre": 4046.8564224}
_SIZES |= {"min": 60, "h": 3600, "day": 86_400, "week": 604_800}
_SHORT_FOR = {"inside": "containing", "wholly_inside": "wholly containing", "crosses": "crossing"}
_SHORT_FOR |= {"borders": "bordering", "within": "within"}


def amount(quantity):
    return float(quantity.amount * _SIZES[quantity.unit])


def identities(table):
    """What each row is a part of. Segments that share a name are one feature."""
    return [
        feature and (label if feature[0] == "roads" else feature)
        for feature, label in zip(table["@feature"], table["@label"], strict=True)
    ]


class Expressions:
    """`run` gives the table of a pipeline."""

    def __init__(self, world, run):
        self._world, self._run, self._ground = world, run, world.ground

    def column(self, node, table, groups=None):
        """Among a group's figures, `groups` holds the table of members and the positions of each group's."""
        match node:
            case n.Literal(value):
                return [float(value) if type(value) is int else value] * len(table)
            case n.Quantity():
                return [carried(float, amount(node))] * len(table)
            case n.Name(name):
                return table[name] if name in table.fields else self.column(n.Call(name), table, groups)
            case n.Pipeline():
                return [self._one_value(node) if len(table) else None] * len(table)
            case n.Call(_, (n.Related() as related, *_)):
                return self._of_related(node, related, table)
            case n.Call(function) if function in STATISTICS and groups:
                return self._statistics(node, *groups)
            case n.Call(function) if function in (*STATISTICS, *WINDOWS):
                return self._down_a_column(node, table, groups)
            case n.Call("in", (value, n.Pipeline() as options)):
                found = self._run(options)
                keys = {join_key(each) for each in found[found.fields[-1]]}
                return [None if each is None else join_key(each) in keys for each in self.column(value, table, groups)]
            case n.Call(function, (other, *distance)) if function in _SHORT_FOR:
                return self.column(n.Call("any", (n.Related(_table(other), _SHORT_FOR[function], *distance),)), table)
            case n.Call("distance" | "coverage" as function, (other,)):
                return getattr(self, f"_{function}")(table, self._run(_table(other)))
            case n.Call("apportioned", (value,)):
                shares = [
                    self._share(*pair, table.slack) for pair in zip(table["@shape"], table["@uncut"], strict=True)
                ]
                return [applied("*", *pair) for pair in zip(self.column(value, table), shares, strict=True)]
            case n.Call(function, ()):
                return self._of_feature(function, table)
        arguments = [self.column(argument, table, groups) for argument in node.arguments]
        return [applied(node.function, *values) for values in zip(*arguments, strict=True)]

    def _one_value(self, pipeline):
        found = self._run(pipeline)
        values = [value for value in found[found.fields[-1]] if value is not None]
        if len(set(comparable(values))) > 1:
            raise RefusedError("one value")
        return next(iter(values), None)

    def _of_feature(self, function, table):
        if function == "today":
            return [period("day", seconds(datetime.combine(TODAY, time())))] * len(table)
        if function == "label":
            return self.labels(table)
        if function == "row":
            return [float(row) for _, row in table["@feature"]]
        if function in ("area", "length"):
            return [self._ground.size(shape, 1 + (function == "area"), table.slack) for shape in table["@shape"]]
        weight = {"south": 0, "latitude": 0.5, "north": 1}[function]
        return [
            shape and Rough((1 - weight) * shape.bounds[1] + weight * shape.bounds[3], 1e-9 + table.slack * 1e-4)
            for shape in table["@shape"]
        ]

    @staticmethod
    def labels(table):
        return table["@label" if "@label" in table.rows else table.keys[0]]

    def _statistics(self, call, members, groups):
        arguments = [each for each in call.arguments if not isinstance(each, n.Related)]
        values = self.column(arguments[0] if arguments else n.Literal(True), members)
        wanted = self.column(call.where or n.Literal(True), members)
        chosen = [[values[at] for at in group if wanted[at]] for group in groups]
        if call.function == "any":
            return [bool(each) for each in chosen]
        return [statistic(call.function, each, *(rank.value for rank in arguments[1:])) for each in chosen]

    def _down_a_column(self, call, table, groups):
        keys, found = [self.column(key, table) for key in call.per], [None] * len(table)
        if call.function in STATISTICS:
            parts = partitions(len(table), keys)
            figures = {
                at: figure
                for part, figure in zip(parts, self._statistics(call, table, parts), strict=True)
                for at in part
            }
            return [figures.get(at) for at in range(len(table))]
        values = self.column(call.arguments[0], table, groups)
        unsplit = [key for key in table.keys if n.Name(key) not in call.per]
        timed = next((key for key in unsplit if any(isinstance(each, Period) for each in table[key])), None)
        if call.function == "previous" and timed:
            keys += [table[key] for key in table.keys if key != timed]
        for part in partitions(len(table), keys):
            own = [values[at] for at in part]
            for place, (at, value) in enumerate(zip(part, own, strict=True)):
                if call.function == "share":
                    found[at] = applied("percent", value, statistic("sum", own))
                elif call.function == "running_sum":
                    found[at] = statistic("sum", own[: place + 1])
                elif call.function == "rank" and value is not None:
                    found[at] = 1.0 + sum(other is not None and other > value for other in comparable(own))
                elif call.function == "previous" and timed:
                    ordinals = [table[timed][each].ordinal for each in part]
                    found[at] = own[ordinals.index(ordinals[place] - 1)] if ordinals[place] - 1 in ordinals else None
                elif call.function == "previous" and place:
                    found[at] = own[place - 1]
        return found

    def candidates(self, table, other):
        """For each row, its shape, and the position and shape of each row of the other table that is not itself."""
        theirs = [*enumerate(zip(other["@shape"], identities(other), strict=True))]
        for shape, own in zip(table["@shape"], identities(table), strict=True):
            yield shape, [(at, each) for at, (each, whose) in theirs if shape and each and (not own or own != whose)]

    def matches(self, table, other, related):
        """For each row, the positions of the rows of the other table that stand in the relation to it."""
        if related.kind == "matching":
            left, right = (
                [*zip(*(map(join_key, side[getattr(key, end).name]) for key in related.keys), strict=True)]
                for side, end in ((table, "left"), (other, "right"))
            )
            return [[at for at, theirs in enumerate(right) if theirs == own and None not in own] for own in left]
        slack = table.slack + other.slack

        def holds(shape, each):
            if related.distance:
                return applied("<=", self._ground.distance(shape, each, slack), amount(related.distance))
            return ground.related(related.kind, shape, each, slack)

        return [[at for at, each in others if holds(shape, each)] for shape, others in self.candidates(table, other)]

    def counted_once(self, polygons, points, matches, *, whole_layer=True):
        """A point on a border counts for the first of the layer's polygons there."""
        layers = {feature and feature[0] for feature in polygons["@feature"]}
        outlines, places = polygons["@shape"], range(len(polygons))
        if whole_layer and len(layers) == 1 and None not in layers and not polygons.reshaped:
            outlines, places = (
                self._world.tables[layers.pop()]["@shape"].tolist(),
                [row for _, row in polygons["@feature"]],
            )
        shapes = points["@shape"]

        def repeats(place, point):
            if ground.dimension(point) or ground.dimension(outlines[place]) < 2 or not outlines[place].touches(point):
                return False
            return any(ground.dimension(each) == 2 and each.touches(point) for each in outlines[:place])

        return [
            [at for at in found if not repeats(place, shapes[at])] for place, found in zip(places, matches, strict=True)
        ]

    def _of_related(self, call, related, table):
        other = self._run(related.table)
        if call.where:
            other = other.where(self.column(call.where, other))
        matches = self.matches(table, other, related)
        if related.kind == "inside" and call.function != "any":
            matches = self.counted_once(table, other, matches)
        if related.clipped:
            reach = amount(related.distance) if related.distance else 0
            regions = [self._ground.buffer(shape, reach) if reach else shape for shape in table["@shape"]]
            other, matches = cut_up(other, matches, regions, table.slack + other.slack + reach * BUFFER_ERROR)
        figures = self._statistics(n.Call(call.function, call.arguments), other, matches)
        if related.kind == "matching":  # an unmatched feature has a count of 0 and a null sum
            return [
                each if found or call.function != "sum" else None for each, found in zip(figures, matches, strict=True)
            ]
        targets = set(identities(other)) if call.function == "any" else None
        rows = zip(figures, table["@shape"], identities(table), strict=True)
        return [figure if shape and not (own and targets == {own}) else None for figure, shape, own in rows]

    def _distance(self, table, other):
        slack = table.slack + other.slack
        return [
            statistic("min", [self._ground.distance(shape, each, slack) for _, each in others])
            for shape, others in self.candidates(table, other)
        ]

    def _coverage(self, table, other):
        slack = table.slack + other.slack
        region = ground.region(other["@shape"])
        shares = [self._share(ground.cut(shape, region, slack), shape, slack) for shape in table["@shape"]]
        return [applied("*", 100.0, share) for share in shares]

    def _share(self, part, whole, slack):
        if whole is None or part is None:
            return whole and 0.0
        kind = ground.dimension(whole)
        if part is whole or not kind:
            return 1.0
        return applied("/", self._ground.size(part, kind, slack), self._ground.size(whole, kind, slack))


BUFFER_ERROR = 1.5e-3  # of the distance


def cut_up(table, matches, regions, slack):
    """A row for each match, cut to its region, and the positions of each region's rows."""
    pairs = [(owner, at) for owner, found in enumerate(matches) for at in found]
    pieces = table.at(at for _, at in pairs)
    shapes = [
        ground.cut(shape, regions[owner], slack) for (owner, _), shape in zip(pairs, pieces["@shape"], strict=True)
    ]
    groups = [[at for at, pair in enumerate(pairs) if pair[0] == owner] for owner in range(len(matches))]
    return pieces.with_columns({"@shape": shapes}, slack=slack), groups


def _table(node):
    return n.table(node.name) if isinstance(node, n.Name) else node
