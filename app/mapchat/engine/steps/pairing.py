"""Steps that put another table's columns beside each row: join, nearest, locate and intersect."""

from dataclasses import replace

import numpy as np

from mapchat.engine import relations, served, spatial, trips
from mapchat.engine.context import Context
from mapchat.engine.frame import Frame
from mapchat.engine.vectors import Vector, taken
from mapchat.geo.arrays import Ints, mask_of, offsets_of
from mapchat.plan import nodes as n
from mapchat.plan.faults import fault
from mapchat.plan.limits import MAX_ROWS
from mapchat.plan.printing import name_text
from mapchat.plan.travel import distance_to
from mapchat.progress import checkpoint


def _beside(
    frame: Frame, other: Frame, step: n.Join | n.Nearest | n.Locate | n.Intersect, left: Ints, right: Ints
) -> Frame:
    """A row for each pair. A `right` of -1 gives nulls."""
    checkpoint()
    columns = {f"{step.alias}.{name}": vector for name, vector in other.take(right).columns.items()}
    if step.alias in step.schema.fields:
        columns[str(step.alias)] = other.labels().take(right)
    repeats = frame.repeats or bool(np.any(np.diff(left) == 0))
    frame = frame.take(left)
    return replace(frame, columns=frame.columns | columns, repeats=repeats)


def _with_unmatched(size: int, left: Ints) -> tuple[Ints, Ints]:
    """Every row, once for each of its pairs or once with none, and the position of that pair or -1."""
    alone = np.flatnonzero(~mask_of(left, size))
    rows = np.concatenate([left, alone])
    order = np.argsort(rows, kind="stable")
    return rows[order], np.where(order < len(left), order, -1)


def join(frame: Frame, step: n.Join, context: Context) -> Frame:
    other = served.related(step.related, frame, context)
    if step.related.kind == "matching":
        own, theirs = relations.key_groups(frame, other, step.related, context)
        counts = np.where(own < 0, 0, np.bincount(theirs[theirs >= 0], minlength=int(own.max(initial=0)) + 1)[own])
        _check_growth(frame, other, step, counts)
        left, right = relations.matches(own, theirs)
    else:
        left, right = trips.pairs(frame, other, step.related, context, max(MAX_ROWS, frame.size))
        _check_growth(frame, other, step, np.bincount(left, minlength=frame.size))
        order = np.lexsort((right, left))
        left, right = left[order], right[order]
    left, pairs = _with_unmatched(frame.size, left)
    return _beside(frame, other, step, left, taken(right, pairs))


def _check_growth(frame: Frame, other: Frame, step: n.Join, counts: Ints) -> None:
    """`counts` are the matches of each row. It raises before any pair is made."""
    if not step.each and counts.max(initial=0) > 1:
        table, relation = name_text(other.schema.name), step.related.kind if not step.related.distance else "within …"
        raise fault(
            step,
            f"A row of {frame.schema.name} matches {counts.max():,} rows of {other.schema.name}, "
            "and a join would repeat it. "
            f"Total them, as in: derive total = sum({table} {relation}, FIELD). "
            "For a row for each match, write: join each",
        )
    if counts.sum() > max(MAX_ROWS, frame.size, other.size):
        raise relations.too_many_pairs(step, MAX_ROWS)


def nearest(frame: Frame, step: n.Nearest, context: Context) -> Frame:
    other = served.nearest(step.table, frame, context, step.by, step.count)
    if frame.size * min(step.count, other.size) > max(MAX_ROWS, frame.size):
        raise relations.too_many_pairs(step, MAX_ROWS)
    subjects, targets = relations.sides(frame, other, always_ids=step.count > 1)
    left, right, metres = trips.nearest(subjects, targets, step, context)
    ranks = np.arange(len(left)) - offsets_of(np.bincount(left, minlength=frame.size))[left] + 1
    left, pairs = _with_unmatched(frame.size, left)
    frame = _beside(frame, other, step, left, taken(right, pairs))
    measures = {"distance": Vector.of(metres, distance_to(step.table, step.by).type), "rank": Vector.of(ranks)}
    return replace(
        frame, columns=frame.columns | {f"{step.alias}.{name}": each.take(pairs) for name, each in measures.items()}
    )


def locate(frame: Frame, step: n.Locate, context: Context) -> Frame:
    other = served.near(step.table, frame, context)
    return _beside(frame, other, step, np.arange(frame.size), spatial.containing(*relations.sides(frame, other)))


def intersect(frame: Frame, step: n.Intersect, context: Context) -> Frame:
    other = served.near(step.table, frame, context)
    left, right = relations.pairs(frame, other, "overlaps", step, max(MAX_ROWS, frame.size))
    order = np.lexsort((right, left))
    frame = _beside(frame, other, step, left[order], right[order])
    frame = frame.cut_to(spatial.intersections(frame.side, other.side.at(right[order])))
    return frame.where(frame.placed)
