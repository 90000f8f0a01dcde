"""Checks each step of a pipeline, and works out the schema of its output."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial, singledispatch
from typing import TypeVar

from rapidfuzz import process

from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold, unused_name
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.checking.expressions import Scope, positive
from mapchat.plan.checking.operands import shown
from mapchat.plan.checking.sources import checked_source, checked_travel
from mapchat.plan.faults import absence, fault, quoted
from mapchat.plan.limits import MAX_NEAREST, check_size
from mapchat.plan.lineage import label_lineage, lineage
from mapchat.plan.nouns import singular_noun
from mapchat.plan.printing import expression_text
from mapchat.plan.reading import column_title
from mapchat.plan.schema import DATE, DAY, DURATION, LENGTH, NUMBER, PERCENT, TEXT, Field, Schema
from mapchat.plan.travel import trip_noun

_COUNT = (n.Item(n.Call("count"), "count"),)
_MOST_NAMES_SEARCHED = 200_000
Paired = TypeVar("Paired", n.Join, n.Nearest, n.Locate, n.Intersect)


def check(plan: n.Plan, catalogue: Catalogue) -> n.Pipeline:
    """The main pipeline, with its types and schemas, and with each `let` put where it is used.

    Raises QueryError, or its MissingDataError, with the line, the cause and a suggestion.
    """
    check_size(plan)
    checker = _Checker(catalogue)
    for let in plan.lets:
        if let.name in n.BUILT_IN_TABLES or let.name in checker.lets:
            raise fault(let, f"The name {let.name} is taken. Choose another.")
        checker.lets[let.name] = checker.pipeline(let.table)
    return checker.pipeline(plan.main)


class _Checker:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.lets: dict[str, n.Pipeline] = {}

    def pipeline(self, pipeline: n.Pipeline) -> n.Pipeline:
        source, steps = pipeline.source, pipeline.steps
        if source.origin.name in self.lets and not source.origin.numbers:
            checked, steps = self.lets[source.origin.name], (*map(_as_filter, source.scopes), *steps)
        else:
            checked = n.Pipeline(checked_source(source, self._catalogue, [*self.lets]))
        for step in steps:
            checked = checked.then(
                _checked(step, Scope(checked.schema, self.pipeline, partial(checked_travel, catalogue=self._catalogue)))
            )
        return replace(checked, line=pipeline.line, alias=source.origin.name if source.origin.name in self.lets else "")


def _as_filter(scope: n.Origin) -> n.Filter:
    if scope.name not in ("view", "box"):
        raise fault(scope, f"Put {quoted('in ' + scope.name)} on the layer, within the let.")
    return n.Filter(n.Call("inside", (n.table(scope.name, *scope.numbers, line=scope.line),)), line=scope.line)


@singledispatch
def _checked(step: n.Step, scope: Scope) -> n.Step:
    """The step, with its expressions and tables checked against its input, and with its schema."""
    return replace(step, schema=scope.schema)


@_checked.register
def _filter(step: n.Filter, scope: Scope) -> n.Step:
    return replace(step, condition=scope.check(step.condition, "boolean", "filter"), schema=scope.schema)


@_checked.register
def _named(step: n.Named, scope: Scope) -> n.Step:
    schema = scope.schema
    columns = [column for layer in schema.layers if (column := layer.data.label_column)]
    if not columns and not schema.is_void:
        raise absence(step, f"{schema.name} has no field of names. Use filter FIELD = 'text'.")
    labelled = [(layer.data, column) for layer in schema.layers if (column := layer.data.label_column)]
    if columns and not any(data.has_value(column, step.name) for data, column in labelled):
        names, folded = (
            [name for column in columns for name in getattr(column, face)[:_MOST_NAMES_SEARCHED].to_pylist()]
            for face in ("texts", "folded")
        )
        close = [quoted(names[at]) for _, _, at in process.extract(fold(step.name), folded, limit=3, score_cutoff=70)]
        offer = f" The closest: {', '.join(close)}." if close else ""
        raise absence(step, f"No {columns[0].name} in {schema.name} is {quoted(step.name)}.{offer}")
    return replace(step, schema=schema)


@_checked.register
def _rows(step: n.Rows, scope: Scope) -> n.Step:
    layers = scope.schema.layers
    if step.rows is not None and len(layers) != 1:
        raise fault(step, "rows picks features of one layer. Use take, or filter.")
    if step.rows and not 0 <= min(step.rows) <= max(step.rows) < layers[0].data.span:
        raise fault(step, f"{layers[0].name} has rows 0 to {layers[0].data.span - 1} only.")
    return replace(step, schema=scope.schema)


def _with_items(
    items: Iterable[n.Item], scope: Scope, *, in_turn: bool = True
) -> tuple[tuple[n.Item, ...], list[Field]]:
    """Checks and names each item. If `in_turn`, later ones can use the columns that earlier ones make."""
    checked, fields = list[n.Item](), list[Field]()
    for item in items:
        value = scope.check(item.value)
        if isinstance(value, n.Name):
            field = replace(value.field, shown=True)
        else:
            name = value.function if isinstance(value, n.Call) and not (value.arguments or value.where) else None
            origin = lineage(value, scope.members or scope.schema)
            field = Field(name or expression_text(item.value), column_title(value), origin, (), value.type, True)
        if item.name is not None:
            field = replace(field, name=item.name, title=item.name)
        if any(field.name == other.name for other in fields):
            raise fault(item, f"Two columns are called {field.name}. Name one, as in: other = …")
        checked.append(replace(item, value=value, name=field.name))
        fields.append(field)
        scope = replace(scope, schema=scope.schema.with_fields([field])) if in_turn else scope
    return tuple(checked), fields


@_checked.register
def _derive(step: n.Derive, scope: Scope) -> n.Step:
    items, fields = _with_items(step.items, scope)
    return replace(step, items=items, schema=scope.schema.with_fields(fields))


@_checked.register
def _select(step: n.Select, scope: Scope) -> n.Step:
    items, fields = _with_items(step.items, scope)
    fields = fields or [replace(each, shown=True) for each in scope.schema.fields.values()]
    keys = tuple(key for key in scope.schema.keys if any(key == each.name for each in fields))
    return replace(step, items=items, schema=replace(scope.schema, fields={}, keys=keys).with_fields(fields))


@_checked.register
def _sort(step: n.Sort, scope: Scope) -> n.Step:
    keys = tuple(replace(key, value=scope.check(key.value)) for key in step.keys)
    return replace(step, keys=keys, schema=replace(scope.schema, is_sorted=True))


@_checked.register
def _take(step: n.Take, scope: Scope) -> n.Step:
    if step.ties and not scope.schema.is_sorted:
        raise fault(step, "Ties need a ranking. Put a sort before it, as in: sort -BEDS")
    return replace(step, per=tuple(map(scope.check, step.per)), schema=scope.schema)


@_checked.register
def _union(step: n.Union, scope: Scope) -> n.Step:
    table = scope.check_table(step.table)
    for field in (each for each in table.schema.fields.values() if not each.stored):
        other = scope.schema.fields.get(field.name)
        if other and other.type.base == field.type.base == "number" and other.type.dimension != field.type.dimension:
            raise fault(
                step,
                f"{field.name} is {other.type.description} in one table and {field.type.description} in the other. "
                "Give both the same unit, or different names.",
            )
    return replace(step, table=table, schema=scope.schema.stacked(table.schema))


def _keys(keys: tuple[n.Item, ...], scope: Scope) -> tuple[tuple[n.Item, ...], list[Field]]:
    """A date groups by its day."""
    checked, fields = _with_items(keys, scope, in_turn=False)
    items = [*checked]
    for position, (item, field) in enumerate(zip(items, fields, strict=True)):
        if isinstance(item.value, n.Literal | n.Quantity):
            raise fault(
                item, f"{shown(item.value)} is the same for every row. To group by a comparison, put it in brackets."
            )
        if field.type == DATE:
            items[position] = replace(item, value=n.Call("day", (item.value,), type=DAY))
            fields[position] = replace(field, stored=(), computed=DAY)
    return tuple(items), fields


def _summarised(
    figures: tuple[n.Item, ...], keys: list[Field], scope: Scope, shape: Kind | None = None
) -> tuple[tuple[n.Item, ...], Schema]:
    groups = Schema(name="the grouped table", keys=tuple(key.name for key in keys)).with_fields(keys)
    items, fields = _with_items(figures, replace(scope, schema=groups, members=scope.schema))
    if clash := next((item for item in items if item.name in groups.fields), None):
        raise fault(
            clash, f"{clash.name} is a key of the group already. Leave it out, or give the figure another name."
        )
    return items, replace(groups.with_fields(fields), shape=shape)


@_checked.register
def _aggregate(step: n.Aggregate, scope: Scope) -> n.Step:
    figures, schema = _summarised(step.figures, [], scope)
    return replace(step, figures=figures, schema=schema)


@_checked.register
def _group(step: n.Group, scope: Scope) -> n.Step:
    keys, fields = _keys(step.keys, scope)
    figures, schema = _summarised(step.figures or _COUNT, fields, scope)
    return replace(step, keys=keys, figures=figures, schema=schema)


@_checked.register
def _distinct(step: n.Distinct, scope: Scope) -> n.Step:
    (key,), fields = _keys((step.key,), scope)
    figures, schema = _summarised((n.Item(n.Call("count"), unused_name("count", [fields[0].name])),), fields, scope)
    return replace(step, key=key, figures=figures, schema=schema)


@_checked.register
def _group_inside(step: n.GroupInside, scope: Scope) -> n.Step:
    scope.need_shapes(step)
    polygons = scope.check_table(step.polygons)
    scope.on(polygons.schema).need_shapes(step, Kind.POLYGON if step.clipped else None, "region")
    layers = polygons.schema.layers
    name = singular_noun(layers[0]).removesuffix(" feature") if len(layers) == 1 else "polygon"
    key = Field("label", name, label_lineage(polygons.schema), computed=TEXT, shown=True)
    figures, schema = _summarised(step.figures or _COUNT, [key], scope, polygons.schema.shape)
    return replace(step, polygons=polygons, figures=figures, schema=schema)


@_checked.register
def _share(step: n.Share, scope: Scope) -> n.Step:
    whole = scope.check_table(step.whole)
    by, by_of_whole = (step.by and each.check(step.by, "number", "share") for each in (scope, scope.on(whole.schema)))
    amount, origin = by.type if by else NUMBER, lineage(by, scope.schema) if by else frozenset()
    types = {"part": amount, "whole": amount, "share": PERCENT}
    fields = [Field(name, name, origin, computed=kind, shown=True) for name, kind in types.items()]
    return replace(step, whole=whole, by=by, by_of_whole=by_of_whole, schema=Schema().with_fields(fields))


@_checked.register
def _dissolve(step: n.Dissolve, scope: Scope) -> n.Step:
    scope.need_shapes(step)
    keys, fields = _keys(step.keys, scope)
    figures, schema = _summarised(step.figures, fields, scope, scope.schema.shape)
    return replace(step, keys=keys, figures=figures, schema=replace(schema, name=f"{scope.schema.name}, dissolved,"))


@_checked.register
def _bins(step: n.Bins, scope: Scope) -> n.Step:
    scope.need_shapes(step)
    if step.width.by or not positive(step.width).amount:
        raise fault(step, "A cell needs a width, such as 500 m.")
    cell = Field("cell", "cell", computed=NUMBER, shown=True)
    figures, schema = _summarised(step.figures or _COUNT, [cell], scope, Kind.POLYGON)
    return replace(step, width=positive(step.width), figures=figures, schema=schema)


def _paired(
    step: Paired, table: n.Pipeline, scope: Scope, *measures: Field, keys: Iterable[str] | None = None
) -> Paired:
    """The step with its alias, and the other table's columns as `alias.FIELD`.

    A join on `keys` shows the columns other than those. Any other pairing shows the other row's label, as `alias`.
    """
    schema: Schema = scope.schema
    other: Schema = table.schema
    alias = step.alias or table.alias or (other.layers[0].name if len(other.layers) == 1 else "other")
    if any(name.startswith(f"{alias}.") or name == alias for name in schema.fields):
        if step.alias:
            raise fault(step, f"There is a column {alias} already. Choose another name after as.")
        alias = unused_name(alias, (name.partition(".")[0] for name in schema.fields)).replace(" ", "_")
    has_label = keys is None and bool(other.layers or other.keys or other.is_void)
    fields = [Field(alias, alias, label_lineage(other), computed=TEXT, shown=True)] * has_label
    for each in (*other.fields.values(), *measures):
        is_shown = each.shown if keys is None else each.name not in keys
        title = each.title if keys is not None or each in measures else f"{alias} {each.title}"
        title = f"{alias} {each.title}" if any(title == own.title for own in schema.fields.values()) else title
        fields.append(replace(each, name=f"{alias}.{each.name}", title=title, shown=is_shown))
    return replace(step, alias=alias, schema=schema.with_fields(fields))


def _placed_table(step: n.Step, table: n.Pipeline, scope: Scope, least: Kind | None = None) -> n.Pipeline:
    scope.need_shapes(step)
    checked = scope.check_table(table)
    scope.on(checked.schema).need_shapes(step, least, "region")
    return checked


@_checked.register
def _join(step: n.Join, scope: Scope) -> n.Step:
    related = scope.related(step.related)
    if related.clipped:
        raise fault(step, "A join keeps whole shapes. To cut them, write: intersect TABLE")
    keys = [key.right.name for key in related.keys] if related.keys else None
    return _paired(replace(step, related=related), related.table, scope, keys=keys)


@_checked.register
def _nearest(step: n.Nearest, scope: Scope) -> n.Step:
    if step.count > MAX_NEAREST:
        raise fault(step, f"nearest finds at most {MAX_NEAREST:,} for each row. Use count(TABLE within 1 km) for more.")
    table = _placed_table(step, step.table, scope)
    by = step.by or (step.limit.by if step.limit else None)
    limit = step.limit and scope.limit(replace(step.limit, by=by))
    if step.by and step.limit and step.limit.by not in (None, replace(step.by, timed=False)):
        raise fault(step, "nearest measures in one way. Give that once, before within.")
    if by and by.timed and limit and limit.type != DURATION:
        raise fault(step, "The nearest by time takes a limit in time, such as 10 min.")
    step = replace(step, table=table, limit=limit, by=limit.by if limit else by and scope.check_travel(by))
    origin, kind = lineage(step, scope.schema), DURATION if step.by and step.by.timed else LENGTH
    measures = [Field("distance", trip_noun(step.by), origin, computed=kind, shown=True)]
    measures += [Field("rank", "rank", origin, computed=NUMBER, shown=step.count > 1)]
    return _paired(step, table, scope, *measures)


@_checked.register
def _locate(step: n.Locate, scope: Scope) -> n.Step:
    table = _placed_table(step, step.table, scope, Kind.POLYGON)
    return _paired(replace(step, table=table), table, scope)


@_checked.register
def _intersect(step: n.Intersect, scope: Scope) -> n.Step:
    table = _placed_table(step, step.table, scope)
    paired = _paired(replace(step, table=table), table, scope)
    shape = min(kind for kind in (scope.schema.shape, table.schema.shape) if kind is not None)
    return replace(
        paired, schema=replace(paired.schema, shape=shape, overlays=(*scope.schema.overlays, str(paired.alias)))
    )


@_checked.register(n.Clip)
@_checked.register(n.Erase)
def _cut(step: n.Clip | n.Erase, scope: Scope) -> n.Step:
    return replace(step, region=_placed_table(step, step.region, scope, Kind.POLYGON), schema=scope.schema)


@_checked.register
def _buffer(step: n.Buffer, scope: Scope) -> n.Step:
    scope.need_shapes(step)
    trip = step.distance if isinstance(step.distance, n.Quantity) and step.distance.by else None
    distance = scope.limit(trip) if trip else scope.check(step.distance, "length", "buffer")
    return replace(step, distance=distance, schema=replace(scope.schema, shape=Kind.POLYGON))


@_checked.register
def _reach(step: n.Reach, scope: Scope) -> n.Step:
    scope.need_shapes(step)
    if step.limit.by is None:
        raise fault(step, "reach needs a way of travelling, as in: reach 5 min walking on LAYER")
    return replace(step, limit=scope.limit(step.limit), schema=replace(scope.schema, shape=Kind.LINE))


@_checked.register
def _centre(step: n.Centre, scope: Scope) -> n.Step:
    scope.need_shapes(step)
    return replace(step, schema=replace(scope.schema, shape=Kind.POINT))
