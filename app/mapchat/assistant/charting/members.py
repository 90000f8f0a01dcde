"""The features that went into some rows of a summary."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from mapchat.engine import relations
from mapchat.engine.caveats import Caveats
from mapchat.engine.columns import ResultColumn
from mapchat.engine.context import Context
from mapchat.engine.evaluation import Evaluator
from mapchat.engine.frame import Frame
from mapchat.engine.result import Result
from mapchat.engine.vectors import Face, decoded
from mapchat.errors import QueryError
from mapchat.geo.arrays import Ints, mask_of
from mapchat.geo.column import as_mask
from mapchat.plan import nodes as n
from mapchat.plan.functions import spans_rows
from mapchat.plan.subject import before_summary, summaries
from mapchat.project.features import FeatureSet


def members_of(result: Result, rows: Ints, figure: ResultColumn) -> FeatureSet:
    """The features that `figure` was taken over in the table's `rows`, which may differ in one key only."""
    context, summary = replace(result.context, caveats=Caveats()), summaries(result.plan)[0]
    result.features.in_full()
    members, groups = context.run(before_summary(result.plan), context), result.frame.take(rows)
    if members.features is None or not len(rows):
        return FeatureSet()
    evaluator, kept = Evaluator(members, context), np.ones(members.size, bool)
    keys = (summary.key,) if isinstance(summary, n.Distinct) else getattr(summary, "keys", ())
    by_name = {str(key.name): key.value for key in keys}
    for name in result.plan.schema.keys:
        if isinstance(summary, n.GroupInside) and groups.geometry:
            kept &= mask_of(_inside(members, groups, summary, context), members.size)
        elif name in by_name and len(summaries(result.plan)) == 1:
            (own,) = evaluator.keys([by_name[name]])
            face: Face = "number" if own.type == "double" else "boolean" if own.type == "bool" else "key"
            kept &= as_mask(pc.is_in(decoded(own), decoded(groups.columns[name].read(face))))
        else:
            raise QueryError("These bars are made from other groups, so their features are not known.")
    call = figure.value
    if isinstance(call, n.Call) and call.where and spans_rows(call) and len(summaries(result.plan)) == 1:
        kept &= evaluator.vector(call.where).holds()
    found_features = members.where(kept).once_each().features
    return found_features.as_set() if found_features else FeatureSet()


def _inside(members: Frame, groups: Frame, step: n.GroupInside, context: Context) -> Ints:
    """A point on a border belongs to one polygon only, as it was counted."""
    polygons = context.table(step.polygons)
    if not (polygons.features or polygons.schema.keys):
        return relations.pairs(groups, members, "overlaps", step)[1]
    names = (decoded(each.labels().read("key")) for each in (polygons, groups))
    polygons = polygons.where(as_mask(pc.is_in(*names)))
    pairs = relations.pairs(polygons, members, "overlaps", step)
    return relations.without(pairs, relations.border_repeats(polygons, members, context))[1]
