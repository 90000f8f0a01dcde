"""The rows of both tables that a plan's joins on keys leave without a match."""

from dataclasses import dataclass

import numpy as np

from mapchat.assistant.listing import Listing
from mapchat.engine import relations
from mapchat.engine.context import Context
from mapchat.engine.frame import Frame
from mapchat.engine.steps import run
from mapchat.geo.arrays import Ints
from mapchat.grounding.summaries import ranked_columns
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.project.features import MAX_LISTED

_MOST_COLUMNS = 6


@dataclass(frozen=True)
class UnmatchedRows:
    table: str
    other: str
    count: int
    total: int
    listing: Listing  # of the first MAX_LISTED


def unmatched_rows(plan: n.Pipeline, catalogue: Catalogue) -> list[UnmatchedRows]:
    """Two for each join of a checked plan, even where all match: the plan's own side, and then the other."""
    context, found, seen = Context(catalogue, run), [], []
    for position, step in enumerate(plan.steps):
        nodes = () if isinstance(step, n.Summary) and position else n.walk(step, into_tables=False)
        for related in (node for node in nodes if isinstance(node, n.Related) and node.keys and node not in seen):
            seen.append(related)
            own, other = run(plan.upto(position), context).in_full(), context.table(related.table)
            if all(key.left.name in own.columns for key in related.keys):
                left, right = relations.key_groups(own, other, related, context)
                found.append(_side(own, other, np.flatnonzero(left < 0), [key.left.name for key in related.keys]))
                found.append(_side(other, own, np.flatnonzero(right < 0), [key.right.name for key in related.keys]))
    return found


def _side(frame: Frame, other: Frame, positions: Ints, keys: list[str]) -> UnmatchedRows:
    """The keys come first, since they are what has to be mended."""
    first, listing, fields = frame.take(positions[:MAX_LISTED]), Listing([], []), frame.schema.fields
    layers = frame.schema.layers
    others = [column.name for column in ranked_columns(layers[0])] if len(layers) == 1 else [*fields]
    for name in [name for name in dict.fromkeys([*keys, *others]) if name in first.columns][:_MOST_COLUMNS]:
        listing.add(fields[name].title, first.columns[name].cells(), fields[name].type.unit)
    if first.features and len(layers) == 1:
        listing.add("Row", first.features.numbers.tolist())
    return UnmatchedRows(frame.schema.name, other.schema.name, len(positions), frame.size, listing)
