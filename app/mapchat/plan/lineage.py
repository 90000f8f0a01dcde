"""Which layers and fields a part of a checked plan reads. Privacy follows this."""

from collections.abc import Iterator

from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS
from mapchat.plan.schema import Lineage, Schema
from mapchat.project.map_layer import ALL_FIELDS, POSITION

_SPATIAL_STEPS = (
    n.GroupInside,
    n.Dissolve,
    n.Bins,
    n.Nearest,
    n.Locate,
    n.Intersect,
    n.Buffer,
    n.Reach,
    n.Clip,
    n.Erase,
    n.Centre,
)


def lineage(node: n.Node, rows: Schema | None = None) -> Lineage:
    """`rows` is the table that an expression is evaluated on. A layer that is only counted has the field ""."""
    parts = list(n.walk(node))
    schemas = [*filter(None, [rows]), *(part.schema for part in parts if isinstance(part, n.Source))]
    layers = {layer.id for schema in schemas for layer in schema.layers}
    found = {(layer, "") for layer in layers} | {use for part in parts for use in _fields_read(part)}
    if any(map(_reads_shapes, parts)):
        found |= {(layer, POSITION) for layer in layers}
    return frozenset(found)


def label_lineage(schema: Schema) -> Lineage:
    """The source fields that the rows' names come from."""
    if not schema.layers:
        return schema.fields[schema.keys[0]].lineage if schema.keys else frozenset()
    return frozenset((layer.id, column.name) for layer in schema.layers if (column := layer.data.label_column))


def fields_by_layer(uses: Lineage) -> dict[str, list[str]]:
    return {
        layer: sorted(name for other, name in uses if other == layer and name) for layer in {use[0] for use in uses}
    }


def _fields_read(node: n.Node) -> Iterator[tuple[str, str]]:
    match node:
        case n.Name():
            yield from node.field.lineage
        case n.Named() | n.Rows(title=str()):
            yield from label_lineage(node.schema)
        case n.Select(items=()):
            yield from ((layer.id, ALL_FIELDS) for layer in node.schema.layers)
        case n.Share(by_of_whole=n.Expression() as by):
            yield from lineage(by)
    if isinstance(node, n.Step):  # a label is no Name, but the column that holds one has its lineage
        yield from (use for each in node.schema.fields.values() if each.shown for use in each.lineage)
    if isinstance(node, n.Call | n.Travel):
        yield from node.reads


def _reads_shapes(node: n.Node) -> bool:
    if isinstance(node, n.Call):
        measures = FUNCTIONS[node.function].role in ("feature", "spatial") or node.function == "separation"
        return measures and node.function not in ("label", "row")
    if isinstance(node, n.Related):
        return node.kind != "matching"
    if isinstance(node, n.Source):
        return node.viewed is not None and node.schema.shape is not None
    return isinstance(node, _SPATIAL_STEPS)
