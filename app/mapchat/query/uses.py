"""Which layers and fields a query reads, so that its answer can be withheld once one of them is private."""

from collections import defaultdict

from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import ALL_FIELDS
from mapchat.project.snapshot import Snapshot
from mapchat.query.fields import find_column
from mapchat.query.model import Query


def fields_used(query: Query, found: FeatureSet, snapshot: Snapshot, *, labels: bool = True) -> dict[str, list[str]]:
    """Field names by layer id. It errs wide: a field counts for every layer of the query that has it."""
    names = {query.field, query.group_by, *query.more_fields}
    for step in query.steps:
        names |= {test.field for test in step.where} | ({step.order.by, step.order.field} if step.order else set())
    references = [*(step.layer for step in query.steps if step.layer), *found.layers]
    if any(step.scope == "selection" and not step.layer for step in query.steps):
        references += snapshot.selection.layers
    if any(step.scope == "turn" and not step.layer for step in query.steps):  # whose layers are not known here
        references += [
            layer.id for layer in snapshot.layers if any(name and find_column(layer, name) for name in names)
        ]
    used: dict[str, set[str]] = defaultdict(set)
    for layer in filter(None, map(snapshot.find, references)):
        columns = [layer.data.label_column if labels else None, *(find_column(layer, name) for name in names if name)]
        used[layer.id] |= {column.name for column in columns if column is not None}
        if query.report == "details":
            used[layer.id].add(ALL_FIELDS)
    return {layer: sorted(fields) for layer, fields in used.items()}
