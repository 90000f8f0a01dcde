"""Which layers and fields a query reads, so that its answer can be withheld once one of them is private."""

from mapchat.plan.v1 import Query
from mapchat.project.features import FeatureSet
from mapchat.project.fields import find_column
from mapchat.project.map_layer import ALL_FIELDS
from mapchat.project.snapshot import Snapshot


def fields_used(query: Query, found: FeatureSet, snapshot: Snapshot, *, labels: bool = True) -> dict[str, list[str]]:
    """Field names by layer id. It errs wide: a field counts for every layer of the query that has it."""
    names, used = _field_names(query), {}
    for layer in filter(None, map(snapshot.find, [*_layers_read(query, names, snapshot), *found.layers])):
        columns = [layer.data.label_column if labels else None, *(find_column(layer, name) for name in names)]
        fields = {column.name for column in columns if column is not None}
        used[layer.id] = sorted(fields | {ALL_FIELDS} if query.report == "details" else fields)
    return used


def _field_names(query: Query) -> set[str]:
    names = {query.field, query.group_by, *query.more_fields}
    for step in query.steps:
        names |= {test.field for test in step.where} | ({step.order.by, step.order.field} if step.order else set())
    return {name for name in names if name}


def _layers_read(query: Query, names: set[str], snapshot: Snapshot) -> list[str]:
    layers = [step.layer for step in query.steps if step.layer]
    unnamed = {step.scope for step in query.steps if not step.layer}
    if "selection" in unnamed:
        layers += snapshot.selection.layers
    if "turn" in unnamed:  # whose layers are not known here
        layers += [layer.id for layer in snapshot.layers if any(find_column(layer, name) for name in names)]
    return layers
