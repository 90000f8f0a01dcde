"""Relates the rows of two frames, by position or by key. No feature relates to itself."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from mapchat.engine import queries, spatial
from mapchat.engine.caveats import Unmatched
from mapchat.engine.context import Context
from mapchat.engine.frame import Features, Frame
from mapchat.engine.spatial import Side
from mapchat.engine.vectors import Served, Stored, Vector, decoded
from mapchat.geo.arrays import NO_ROWS, Ints, Mask, mask_of, offsets_of, places_among, ranges
from mapchat.geo.shapes import Kind
from mapchat.plan import nodes as n
from mapchat.plan.faults import fault
from mapchat.plan.limits import MAX_PAIRS
from mapchat.plan.units import UNITS
from mapchat.progress import checkpoint

_PREDICATES: dict[str, spatial.Predicate] = {
    "inside": "overlaps",
    "containing": "overlaps",
    "crossing": "overlaps",
    "wholly inside": "covers",
    "wholly containing": "covered_by",
    "bordering": "borders",
}


def metres(quantity: n.Quantity) -> float:
    """Or seconds, for a trip's duration."""
    return float(quantity.amount * UNITS[quantity.unit].size)


def relation_of(related: n.Related) -> spatial.Relation:
    return metres(related.distance) if related.distance else _PREDICATES[related.kind]


def sides(frame: Frame, other: Frame, *, always_ids: bool = False) -> tuple[Side, Side]:
    """Their shapes, with ids if a feature could be on both sides. With `always_ids`, the other's features have them."""
    own, theirs = (each.features.layers if each.features else () for each in (frame, other))
    if always_ids and other.features and not frame.features:
        return frame.side, replace(other.side, ids=other.features.identities(theirs))
    if not (frame.features and other.features) or not (always_ids or {a.id for a in own} & {b.id for b in theirs}):
        return frame.side, other.side
    layers = Features.stacked([Features(own, NO_ROWS), Features(theirs, NO_ROWS)]).layers
    return replace(frame.side, ids=frame.features.identities(layers)), replace(
        other.side, ids=other.features.identities(layers)
    )


def can_relate(subjects: Side, targets: Side) -> Mask:
    """False for a row with no position, and for the one feature that the targets are: it is not far from itself."""
    able = np.asarray(subjects.kinds != Kind.NONE)
    if subjects.ids is not None and targets.ids is not None and len(targets) and (targets.ids == targets.ids[0]).all():
        able &= subjects.ids != targets.ids[0]
    return able


def pairs(
    frame: Frame, other: Frame, relation: spatial.Relation, node: n.Node, most: int = MAX_PAIRS
) -> tuple[Ints, Ints]:
    """Positions in each frame of the related rows."""
    try:
        return spatial.related_pairs(*sides(frame, other), relation, most=most)
    except spatial.TooManyPairsError as error:
        raise too_many_pairs(node, most) from error


def too_many_pairs(node: n.Node, most: int) -> Exception:
    return fault(
        node,
        f"This would pair more than {most:,} rows. "
        "Filter either table first, or use count(…) or any(…), which list no pairs.",
    )


def border_repeats(polygons: Frame, points: Frame, context: Context) -> tuple[Ints, Ints]:
    """The pairs to drop, so that a point on a border counts for only the first of the layer's polygons there."""
    side, layer = polygons.side, polygons.layer
    if (
        not (polygons.size and points.size)
        or polygons.schema.shape != Kind.POLYGON
        or not len(points.side.shapes.points.x)
    ):
        return NO_ROWS, NO_ROWS
    if layer is None:
        owners, members = spatial.border_repeats(side, points.side)
    else:
        # Against the whole layer, so that a polygon's figure does not depend on which others are in view.
        assert polygons.features
        extent = side.shapes.extent_of(side.rows)
        near = layer.data.rows_near(extent) if extent else NO_ROWS
        owners, members = spatial.border_repeats(Side(*layer.data.shapes_at(near)), points.side)
        owners, found = matches(places_among(near, polygons.features.numbers), owners)
        members = members[found]
    context.caveats.on_borders = max(context.caveats.on_borders, len(np.unique(members)))
    return owners, members


def matches(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """The positions on each side of every pair with the same group number, in order. -1 matches nothing."""
    sizes = np.bincount(right + 1, minlength=int(left.max(initial=0)) + 2)
    counts, by_group = np.where(left < 0, 0, sizes[left + 1]), np.argsort(right, kind="stable")
    checkpoint()
    return np.repeat(np.arange(len(left)), counts), by_group[ranges(offsets_of(sizes)[left + 1], counts)]


def without(found: tuple[Ints, Ints], dropped: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    if not len(dropped[0]):
        return found
    width = int(max(found[1].max(initial=0), dropped[1].max())) + 1
    kept = ~np.isin(found[0] * width + found[1], dropped[0] * width + dropped[1])
    return found[0][kept], found[1][kept]


def key_groups(
    frame: Frame, other: Frame, related: n.Related, context: Context, sizes: Ints | None = None
) -> tuple[Ints, Ints]:
    """A number for each row of both frames that is the same where the keys match; -1 for a row with no match.

    `sizes` says how many rows of its table each of the other frame's stands for.
    """
    own = [frame.columns.get(key.left.name, Vector.nulls(frame.size)) for key in related.keys]
    theirs = [other.columns.get(key.right.name, Vector.nulls(other.size)) for key in related.keys]
    rows: Ints = np.arange(frame.size)
    # A row is not unmatched because its feature is off screen, so the keys of the whole layer are matched.
    if frame.features and all(isinstance(each.store, Stored) and each.rows is frame.features.numbers for each in own):
        rows, own = (
            frame.features.numbers,
            [Vector(each.store, np.arange(len(frame.features.layers[0].data))) for each in own],
        )
    elif frame.features and all(isinstance(each.store, Served) and each.rows is frame.features.numbers for each in own):
        from mapchat.engine.postgis.joins import matched_keys

        whole = np.concatenate([frame.features.numbers, matched_keys(frame.features.layers[0], own, theirs)])
        own = [Vector(each.store, whole) for each in own]
    count = len(own[0])
    keys = [pa.concat_arrays([decoded(side.read("join")) for side in pair]) for pair in zip(own, theirs, strict=True)]
    groups = queries.group_numbers(count + other.size, keys)
    left, right = groups[:count], np.where(groups[count:] < count, groups[count:], -1)
    left = np.where(mask_of(right, count + 1)[left], left, -1)[rows]
    unmatched = np.sum(right < 0) if sizes is None else sizes[right < 0].sum()
    note_unmatched(frame.schema.name, related, int(np.sum(left < 0)), int(unmatched), context)
    return left, right


def note_unmatched(name: str, related: n.Related, own: int, theirs: int, context: Context) -> None:
    """How many rows of the table with that name, and of the related one, have no match. The first note stands."""
    keys = " and ".join(" = ".join(dict.fromkeys([key.left.name, key.right.name])) for key in related.keys)
    note = Unmatched(name, related.table.schema.name, keys, own, theirs)
    if all(known[:3] != note[:3] for known in context.caveats.joins):
        context.caveats.joins.append(note)
