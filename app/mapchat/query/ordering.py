"""The figures that features are ranked by."""

import numpy as np

from mapchat.geo.arrays import NO_ROWS, Floats
from mapchat.geo.view import View
from mapchat.plan.v1 import (
    AREA,
    DISTANCE,
    LATITUDE,
    LENGTH,
    LONGITUDE,
    RELATED,
    Order,
)
from mapchat.query.fields import numbers_of, sort_keys
from mapchat.query.spatial import Part, Ruler, pairs
from mapchat.query.statistics import by_group, clipped_sizes


def rank_figures(part: Part, order: Order, targets: list[Part], view: View, wanted: int | None) -> Floats:
    """Not finite for a feature that has none. Only the `wanted` nearest are sure to have their distance."""
    if order.by == DISTANCE:
        ruler = Ruler(part.layer, targets)
        return ruler.nearest(part.rows, wanted) if wanted and not order.descending else ruler.distances(part.rows)
    if order.by == RELATED:
        return _related(part, order, targets)
    if order.by in (LATITUDE, LONGITUDE):
        return _extremes(part, order, view)
    return sort_keys(part.layer, order.by, part.rows)


def _related(part: Part, order: Order, targets: list[Part]) -> Floats:
    groups, numbers = [NO_ROWS], [np.empty(0)]
    for target in targets:
        owners, members = pairs(part, target, "contains", order.metres)
        groups.append(owners)
        if order.field in (AREA, LENGTH) and order.statistic == "sum" and order.metres is None:
            regions = part.layer.shapes.geometries(part.rows)[owners]
            numbers.append(clipped_sizes(target.at(members), order.field, regions))
        elif order.field:
            numbers.append(numbers_of(target.layer, order.field, target.rows[members]))
    figures = by_group(order.statistic, np.concatenate(numbers), np.concatenate(groups), len(part.rows))
    # Among none at all there is no "most".
    return np.where(figures == 0, np.nan, figures) if order.descending and not np.nansum(figures) else figures


def _extremes(part: Part, order: Order, view: View) -> Floats:
    """How far each shape reaches in a compass direction. East and west are judged from the view's middle."""
    shapes, rows = part.layer.shapes, part.rows
    if order.by == LATITUDE:
        return (shapes.north if order.descending else shapes.south)[rows]
    edges = (shapes.east if order.descending else shapes.west)[rows]
    if view.west <= view.east:
        return edges
    for position in np.flatnonzero(shapes.east[rows] - shapes.west[rows] > 180):
        if extent := shapes.extent_of(rows[position : position + 1]):
            edges[position] = extent.east if order.descending else extent.west
    return (edges - view.center[0] + 180) % 360 + view.center[0] - 180
