"""Statistics over groups, lengths and areas clipped to regions, and the keys to group by."""

import numpy as np
import pyarrow.compute as pc
import shapely

from mapchat.errors import QueryError
from mapchat.geo import measures
from mapchat.geo.arrays import Floats, Geometries, Ints, offsets_of
from mapchat.geo.column import Cell
from mapchat.geo.shapes import BATCH_ROWS
from mapchat.progress import in_batches
from mapchat.query.fields import column_of, numbers_of
from mapchat.query.model import AREA, Statistic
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
        found[filled] = np.bincount(groups, numbers, group_count)[filled] / (
            sizes[filled] if statistic == "mean" else 1
        )
    elif statistic == "median":
        ordered, starts = numbers[np.lexsort((numbers, groups))], offsets_of(sizes)[:-1][filled]
        found[filled] = (ordered[starts + (sizes[filled] - 1) // 2] + ordered[starts + sizes[filled] // 2]) / 2
    else:
        (np.fmin if statistic == "min" else np.fmax).at(found, groups, numbers)
    return found


def plain_number(number: float) -> int | float | None:
    """As JSON should show it: whole numbers without decimals, and without the noise of summing floats."""
    if not np.isfinite(number):
        return None
    return int(number) if float(number).is_integer() and abs(number) < 2**53 else float(f"{number:.12g}")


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


def group_keys(part: Part, field: str, period: str | None = None) -> tuple[list[Cell], Ints]:
    """The distinct values, and each row's position among them, or -1. Case and accents make no difference."""
    column = column_of(part.layer, field)
    if period and column.dates is None:
        raise QueryError(f"{column.name} in {part.layer.name} holds no dates, so it has no {period}s.")
    groups = np.full(len(part.rows), -1)
    if column.dates is not None:
        dates = column.dates[part.rows].astype({"year": "M8[Y]", "month": "M8[M]"}.get(period or "", "M8[D]"))
        days, groups[~np.isnat(dates)] = np.unique(dates[~np.isnat(dates)], return_inverse=True)
        return [int(str(day)) if period == "year" else str(day) for day in days], groups
    present = np.flatnonzero(column.present[part.rows])
    same = np.asarray(pc.dictionary_encode(column.folded).indices)[column.codes[part.rows[present]]]
    first = np.full(len(column.texts), -1)
    first[same[::-1]] = present[::-1]
    groups[present] = (np.cumsum(first >= 0) - 1)[same]
    keys = column.cells(part.rows[first[first >= 0]])
    return [key.strip() if isinstance(key, str) else key for key in keys], groups
