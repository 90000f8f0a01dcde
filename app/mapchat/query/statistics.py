"""Statistics over groups, and lengths and areas clipped to regions."""

import numpy as np
import shapely

from mapchat.geo import measures
from mapchat.geo.arrays import Floats, Geometries, Ints, offsets_of
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.plan.v1 import AREA, Statistic
from mapchat.progress import in_batches
from mapchat.query.fields import numbers_of
from mapchat.query.spatial import Part


def by_group(statistic: Statistic, numbers: Floats, groups: Ints, group_count: int) -> Floats:
    """NaN for a group with no usable number, except that its count is 0."""
    if statistic == "count":
        return np.bincount(groups, minlength=group_count).astype(float)
    usable = ~np.isnan(numbers)
    numbers, groups = numbers[usable], groups[usable]
    sizes = np.bincount(groups, minlength=group_count)
    filled = sizes > 0
    found = np.full(group_count, np.nan)
    if statistic in ("sum", "mean"):
        sums = np.bincount(groups, numbers, group_count)[filled]
        found[filled] = sums / sizes[filled] if statistic == "mean" else sums
    elif statistic == "median":
        ordered, starts = numbers[np.lexsort((numbers, groups))], offsets_of(sizes)[:-1][filled]
        found[filled] = (ordered[starts + (sizes[filled] - 1) // 2] + ordered[starts + sizes[filled] // 2]) / 2
    else:
        (np.fmin if statistic == "min" else np.fmax).at(found, groups, numbers)
    return found


def clipped_sizes(part: Part, field: str, regions: Geometries) -> Floats:
    """The length or area of each row that lies within its region."""
    sizes = numbers_of(part.layer, field, part.rows)
    shapely.prepare(regions)
    for batch in in_batches(len(part.rows), BATCH_ROWS):
        shapes = part.layer.shapes.geometries(part.rows[batch])
        cut = np.flatnonzero(~shapely.contains_properly(regions[batch], shapes) & ~np.isnan(sizes[batch]))
        pieces = measures.clipped(shapes[cut], regions[batch][cut])
        sizes[batch.start + cut] = (measures.areas if field == AREA else measures.lengths)(pieces, np.arange(len(cut)))
    return sizes
