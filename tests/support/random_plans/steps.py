"""The reference: what each step of a plan gives, worked out slowly from the plan as it is written."""

from dataclasses import replace
from functools import cache

import geopandas as gpd

from mapchat.plan import nodes as n
from support.random_plans import ground
from support.random_plans.expressions import BUFFER_ERROR, Expressions, amount, cut_up, identities
from support.random_plans.tables import Table, partitions
from support.random_plans.values import Moment, Period, RefusedError, TooCloseError, applied, comparable, folded, period

_COUNT = (n.Item(n.Call("count"), "count"),)
_CENTRE_ERROR_M = 1.0


class Reference:
    """With `outside`, the main pipeline's `in view` stands for the features that are not."""

    def __init__(self, plan, world, *, outside=False):
        self._lets, self._world, self._outside = {let.name: let.table for let in plan.lets}, world, outside
        self._other = cache(Reference(plan, world).run if outside else self.run)
        self._expressions = Expressions(world, self._other)
        self._column, self._ground = self._expressions.column, world.ground

    def written_out(self, pipeline):
        let = self._lets.get(pipeline.source.origin.name)
        return self.written_out(let).then(*pipeline.steps) if let else pipeline

    def run(self, pipeline):
        pipeline = self.written_out(pipeline)
        table = self._source(pipeline.source)
        for step in pipeline.steps:
            if isinstance(step, n.GroupInside):
                table = self._group_inside(table, step, pipeline.source)
            else:
                table = getattr(self, f"_{type(step).__name__.lower()}")(table, step)
        return table

    def _source(self, source):
        name = source.origin.name
        if name in ("view", "pin"):
            return Table.of(1, {"@shape": [getattr(self._world, name)]})
        if name == "selection":
            return self.run(n.table("sites")).at(self._world.snapshot.selection.rows("sites"))
        table = Table(self._world.tables[name], is_plain=True)
        features = [(name, row) for row in range(len(table))]
        table = table.with_columns({"@feature": features, "@label": table["name"], "@uncut": table["@shape"]})
        if not source.scopes or not any(table["@shape"]):
            return table
        shapes = gpd.GeoSeries(table["@shape"])
        return table.where(shapes.disjoint(self._world.view) if self._outside else shapes.intersects(self._world.view))

    def _show(self, table, _step):
        return table

    def _filter(self, table, step):
        return table.where(self._column(step.condition, table))

    def _named(self, table, step):
        return table.where(folded(label) == folded(step.name) for label in table["@label"])

    def _derive(self, table, step):
        return self._with_items(table, step.items)

    def _with_items(self, table, items, groups=None):
        for item in items:
            values = self._column(item.value, table, groups)
            table = table.with_columns({_name(item): values}, is_plain=table.is_plain and item.name is None)
        return table

    def _select(self, table, step):
        table, names = self._with_items(table, step.items), [_name(item) for item in step.items]
        rows = table.rows[[*names, *(name for name in table.rows if name.startswith("@"))]]
        return replace(table, rows=rows, keys=tuple(key for key in table.keys if key in names))

    def _sort(self, table, step):
        columns = {f"@rank{at}": self._column(key.value, table) for at, key in enumerate(step.keys)}
        table = table.with_columns(columns, ranking=step.keys)
        return table.sorted_by(columns.values(), [key.descending for key in step.keys])

    def _take(self, table, step):
        if table.ranking:
            table = table.where(value is not None for value in table["@rank0"])
            if _is_most_of_related(table.ranking[0]) and not any(table["@rank0"]):
                return table.at([])  # nothing has the most of what none has
        ranks = [*zip(*(comparable(table[f"@rank{at}"]) for at in range(len(table.ranking))), strict=True)]
        kept = []
        for part in partitions(len(table), [self._column(key, table) for key in step.per]):
            chosen = part[step.skip :][: step.count]
            kept += [at for at in part if ranks[at] in [ranks[each] for each in chosen]] if step.ties else chosen
        return table.at(sorted(kept))

    def _union(self, table, step):
        other = self.run(step.table)
        rows, is_plain = table.stacked(other), table.is_plain and other.is_plain
        return Table(
            rows.drop_duplicates("@feature").reset_index(drop=True) if is_plain else rows,
            table.keys if table.keys == other.keys else (),
            is_plain=is_plain,
            reshaped=table.reshaped or other.reshaped,
            slack=max(table.slack, other.slack),
        )

    def _aggregate(self, table, step):
        return self._with_items(Table.of(1, {}), step.figures, (table, [range(len(table))]))

    def _group(self, table, step):
        return self._grouped(table, step.keys, step.figures or _COUNT)

    def _distinct(self, table, step):
        return self._grouped(table, (step.key,), _COUNT)

    def _dissolve(self, table, step):
        return self._grouped(table, step.keys, step.figures, with_shapes=True)

    def _grouped(self, table, keys, figures, *, with_shapes=False):
        values = {
            _name(key): [
                period("day", each) if isinstance(each, Moment) else each for each in self._column(key.value, table)
            ]
            for key in keys
        }
        parts = partitions(len(table), [*values.values()])
        columns = {name: [column[part[0]] for part in parts] for name, column in values.items()}
        if with_shapes:
            columns["@shape"] = [ground.union(table.at(part)["@shape"]) for part in parts]
        return self._figures(
            Table.of(len(parts), columns, keys=tuple(values), slack=table.slack), figures, table, parts
        )

    def _figures(self, groups, figures, members, parts):
        """Periods and several keys go in the order of the keys. Otherwise the largest first figure leads."""
        groups = self._with_items(groups, figures[:1], (members, parts)).with_columns({"@part": range(len(parts))})
        keys = [groups[key] for key in groups.keys]
        by_keys = len(keys) > 1 or any(isinstance(value, Period) for key in keys for value in key)
        leading = [] if by_keys else [groups[_name(item)] for item in figures[:1]]
        if keys:
            groups = groups.sorted_by([*leading, *keys], [*[True] * len(leading), *[False] * len(keys)])
        return self._with_items(groups, figures[1:], (members, [parts[at] for at in groups["@part"]]))

    def _group_inside(self, table, step, source):
        polygons = self._other(step.polygons)
        matches = self._expressions.matches(polygons, table, n.Related(step.polygons, "inside"))
        matches = self._expressions.counted_once(polygons, table, matches)
        if step.clipped:
            table, matches = cut_up(table, matches, polygons["@shape"], table.slack + polygons.slack)
        labels, shapes, found = self._expressions.labels(polygons), polygons["@shape"], []
        for part in partitions(len(polygons), [labels]):  # polygons with one name are one place
            members = sorted({at for owner in part for at in matches[owner]})
            shape = ground.union(shapes[owner] for owner in part)
            in_scope = (
                shape and shape.intersects(self._world.view) if source.scopes else source.origin.name != "selection"
            )
            if members or in_scope:
                found.append((labels[part[0]], shape, members))
        columns = {"label": [each[0] for each in found], "@shape": [each[1] for each in found]}
        groups = Table.of(len(found), columns, keys=("label",), slack=polygons.slack)
        return self._figures(groups, step.figures or _COUNT, table, [each[2] for each in found])

    def _bins(self, table, step):
        points = [self._ground.centre(shape) for shape in table["@shape"]]
        placed = [at for at, point in enumerate(points) if point]
        cells = [*self._ground.cells([points[at] for at in placed], step.shape, amount(step.width))] if placed else []
        outlines = dict(sorted(cells, key=lambda cell: cell[0]))
        parts = [[at for at, cell in zip(placed, cells, strict=True) if cell[0] == place] for place in outlines]
        columns = {"cell": [number + 1.0 for number in range(len(parts))], "@shape": [*outlines.values()]}
        return self._figures(
            Table.of(len(parts), columns, keys=("cell",), slack=0.5), step.figures or _COUNT, table, parts
        )

    def _beside(self, table, other, step, matches, *, labelled=True):
        """A row for each match, or one with nulls for a row that has none."""
        pairs = [(own, at) for own, found in enumerate(matches) for at in found or [-1]]
        theirs = other.at(at for _, at in pairs)
        columns = {f"{step.alias}.{name}": theirs[name] for name in other.fields}
        if labelled and ("@label" in other.rows or other.keys):
            columns[step.alias] = self._expressions.labels(theirs)
        return table.at(own for own, _ in pairs).with_columns(columns, is_plain=False)

    def _join(self, table, step):
        other = self._other(step.related.table)
        matches = self._expressions.matches(table, other, step.related)
        if not step.each and any(len(found) > 1 for found in matches):
            raise RefusedError("a join would repeat it")
        return self._beside(table, other, step, matches, labelled=not step.related.keys)

    def _nearest(self, table, step):
        other = self._other(step.table)
        slack, whose, nearest = table.slack + other.slack, identities(other), []
        for shape, others in self._expressions.candidates(table, other):
            metres = {at: self._ground.distance(shape, each, slack) for at, each in others}
            once_each = {}
            for at in sorted(metres, key=metres.get):
                once_each.setdefault(whose[at] or at, at)
            chosen = [*once_each.values()][: step.count]
            if chosen:
                comparable([each for each in metres.values() if each <= metres[chosen[-1]] + 1 + 2 * slack])
            reach = amount(step.limit) if step.limit else 1e9
            nearest.append({at: metres[at] for at in chosen if applied("<=", metres[at], reach)})
        distances = [metres for found in nearest for metres in [*found.values()] or [None]]
        ranks = [rank for found in nearest for rank in [at + 1.0 for at in range(len(found))] or [None]]
        table = self._beside(table, other, step, nearest)
        return table.with_columns({f"{step.alias}.distance": distances, f"{step.alias}.rank": ranks})

    def _locate(self, table, step):
        """The polygon that holds most of each row and, of those that hold all of it, the smallest."""
        other = self._other(step.table)
        slack, polygons, chosen = table.slack + other.slack, other["@shape"], []
        held = self._expressions.matches(other, table, n.Related(step.table, "inside"))
        held = self._expressions.counted_once(other, table, held, whole_layer=False)
        for row, shape in enumerate(table["@shape"]):
            owners = [at for at, found in enumerate(held) if row in found]
            whole = [at for at in owners if ground.related("wholly inside", polygons[at], shape, slack)]
            if len(owners) > 1 and not whole and not ground.dimension(shape):
                raise TooCloseError
            if whole or len(owners) < 2:
                sizes = {at: self._ground.size(polygons[at], 2, slack) for at in whole or owners}
            else:
                parts = {at: ground.cut(shape, polygons[at], slack) for at in owners}
                sizes = {at: self._ground.size(part, ground.dimension(shape), slack) for at, part in parts.items()}
            comparable([*sizes.values()])
            chosen.append([(min if whole else max)(sizes, key=sizes.get)] if sizes else [])
        return self._beside(table, other, step, chosen)

    def _intersect(self, table, step):
        other = self._other(step.table)
        matches = self._expressions.matches(table, other, n.Related(step.table, "inside"))
        regions = other.at(at for found in matches for at in found or [-1])["@shape"]
        return self._cut(self._beside(table, other, step, matches), regions, other.slack)

    def _clip(self, table, step):
        if self._outside and step.region == n.table("view"):
            return table
        other = self._other(step.region)
        regions = [ground.region(other["@shape"])] * len(table)
        return self._cut(table, regions, other.slack, inside=isinstance(step, n.Clip))

    _erase = _clip

    def _cut(self, table, regions, slack, *, inside=True):
        slack += table.slack
        shapes = [ground.cut(*pair, slack, inside=inside) for pair in zip(table["@shape"], regions, strict=True)]
        return table.with_columns({"@shape": shapes}, is_plain=False, reshaped=True, slack=slack).where(shapes)

    def _buffer(self, table, step):
        metres = self._column(step.distance, table)
        shapes = [self._ground.buffer(*pair) for pair in zip(table["@shape"], metres, strict=True)]
        return _reshaped(table, shapes, table.slack + BUFFER_ERROR * max(filter(None, metres), default=0))

    def _centre(self, table, _step):
        shapes = [self._ground.centre(shape) for shape in table["@shape"]]
        is_same = all(new is old for new, old in zip(shapes, table["@shape"], strict=True))
        return _reshaped(table, shapes, table.slack if is_same else 10 * table.slack + _CENTRE_ERROR_M)


def _reshaped(table, shapes, slack):
    return table.with_columns({"@shape": shapes, "@uncut": shapes}, is_plain=False, reshaped=True, slack=slack)


def _name(item):
    return item.name or item.value.name


def _is_most_of_related(key):
    match key:
        case n.SortKey(n.Call("count" | "count_distinct" | "sum", (n.Related(), *_)), True):
            return True
    return False
