"""A layer's stored and computed fields, as the engine reads them."""

import numpy as np
import pyarrow.compute as pc

from mapchat.errors import MissingDataError, QueryError
from mapchat.geo import measures
from mapchat.geo.arrays import Floats, Ints
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import AREA, COMPUTED_TITLES, LATITUDE, LENGTH, LONGITUDE
from mapchat.project.fields import field_list, find_column
from mapchat.project.map_layer import MapLayer


def column_of(layer: MapLayer, name: str, *, allow_empty: bool = False) -> Column:
    column = find_column(layer, name)
    if column is None:
        raise MissingDataError(f"{layer.name} has no field {name}. Its fields are: {field_list(layer)}.")
    if column.empty and not allow_empty:
        raise MissingDataError(f"{layer.name} has a field {column.name}, but it holds no usable value.")
    return column


def numbers_of(layer: MapLayer, name: str, rows: Ints) -> Floats:
    """NaN where a row has no usable value. Dates count in seconds."""
    shapes = layer.shapes
    if name in (LATITUDE, LONGITUDE):
        return shapes.centers(rows)[name == LATITUDE]
    if name in (AREA, LENGTH):
        least = Kind.POLYGON if name == AREA else Kind.LINE
        if len(shapes) and shapes.kinds.max() < least:
            made_of = "lines" if shapes.kind == Kind.LINE else "points"
            raise MissingDataError(f"{layer.name} is made of {made_of}, which have no {COMPUTED_TITLES[name]}.")
        sizes = (measures.areas if name == AREA else measures.lengths)(shapes, rows)
        return np.where(shapes.kinds[rows] >= least, sizes, np.nan)
    column = column_of(layer, name)
    if column.dates is not None:
        dates = column.dates[rows]
        return np.where(np.isnat(dates), np.nan, dates.astype(np.int64))
    if column.numbers is None:
        raise QueryError(f"{column.name} in {layer.name} holds text, not numbers or dates that can be compared.")
    return column.numbers[rows]


def sort_keys(layer: MapLayer, name: str, rows: Ints) -> Floats:
    """Like `numbers_of`, but text is ranked alphabetically."""
    column = find_column(layer, name)
    if column is None or column.empty or column.holds_figures:
        return numbers_of(layer, name, rows)
    ranks = np.append(np.asarray(pc.rank(column.folded, tiebreaker="dense")), 0)[column.codes[rows]]
    return np.where(column.present[rows], ranks, np.nan)


def is_date(layer: MapLayer, name: str) -> bool:
    column = find_column(layer, name)
    return column is not None and column.dates is not None
