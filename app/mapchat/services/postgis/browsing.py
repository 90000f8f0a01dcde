"""Parts of a server's table for the eye: the shapes in a view, their density, and a page of rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mapchat.errors import QueryError
from mapchat.formats.field_types import column_like
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Column
from mapchat.geo.field_values import FieldFormat
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Shapes
from mapchat.geo.text import fold
from mapchat.geo.view import View
from mapchat.services.postgis.layer import MOST_ROWS, ServerLayer, shapes_of
from mapchat.services.postgis.statements import Parameters
from mapchat.services.postgis.values import NotOnServerError

WEIGHT = "weight"


def few_keys(data: ServerLayer, view: View, most: int) -> Ints | None:
    """The rows whose bounds touch the view, or None if they are more than `most`."""
    assert data.geometry
    parameters = Parameters()
    sql = f"select {data.key} from {data.table.sql} where {_near(data, view, parameters)} limit {most + 1:d}"
    (keys,) = data.database.columns(sql, parameters, [pa.int64()])
    return np.sort(keys) if len(keys) <= most else None


def to_draw(data: ServerLayer, keys: Ints, fields: Sequence[str], tolerance: float) -> Layer:
    """Those rows with those fields. Their shapes lack the bends that are smaller than the `tolerance`, in degrees."""
    assert data.geometry
    stored, shape = [data.table.fields[name] for name in fields], data.geometry.degrees
    shape = shape if data.geometry.single_points else f"st_simplify({shape}, {tolerance:.3e}, true)"
    selected = [f"st_asbinary({shape})", *(each.selected for each in stored)]
    wkb, *cells = data.select(selected, [pa.large_binary(), *(each.arrow_type for each in stored)], keys)
    columns = {name: column_like(data.columns[name], found) for name, found in zip(fields, cells, strict=True)}
    layer = Layer(shapes_of(wkb), columns, data.crs)
    vars(layer)["label_column"] = columns.get(data.label_column.name) if data.label_column else None
    vars(layer.shapes)["kind"] = data.shapes.kind
    return layer


def density(data: ServerLayer, view: View, cell_degrees: float, weight: Column | None) -> Layer:
    """A point for each cell of a grid that has rows in the view. WEIGHT is their number, or their total `weight`."""
    geometry, parameters = data.geometry, Parameters()
    assert geometry
    shape = geometry.degrees if geometry.srid is None else geometry.native
    height = cell_degrees * math.cos(math.radians(min(abs(view.center[1]), 80)))
    is_projected = geometry.srid is not None and geometry.units_per_degree > 10
    across, up = (
        parameters.number(each)
        for each in ((height * geometry.units_per_degree,) * 2 if is_projected else (cell_degrees, height))
    )
    x, y = (
        f"st_{axis}({shape})" if geometry.single_points else f"(st_{axis}min({shape}) + st_{axis}max({shape})) / 2"
        for axis in "xy"
    )
    try:
        total = f"sum(greatest({data.values(parameters).number(weight)}, 0))" if weight else "count(*)::float8"
    except NotOnServerError:
        raise QueryError("Its server cannot weigh a heat map by that field. Choose another.") from None
    placed = f" and not {geometry.unplaced}" * geometry.has_empty
    cells = (
        f"select floor({x} / {across}) as x, floor({y} / {up}) as y, {total} as total "
        f"from {data.table.sql} where {_near(data, view, parameters)}{placed} group by 1, 2"
    )
    spot = (
        f"st_transform(st_setsrid(st_point((x + 0.5) * {across}, (y + 0.5) * {up}), {geometry.srid or 4326:d}), 4326)"
    )
    found = data.database.columns(
        f"select st_x({spot}), st_y({spot}), total from ({cells}) as cells where x is not null",
        parameters,
        [pa.float64()] * 3,
    )
    longitudes, latitudes = (each.to_numpy(zero_copy_only=False) for each in found[:2])
    weights = replace(Column.of(WEIGHT, found[2]), format=FieldFormat(type="number", no_data=()))
    return Layer(Shapes.of_points((longitudes + 180) % 360 - 180, latitudes), {WEIGHT: weights})


def _near(data: ServerLayer, view: View, parameters: Parameters) -> str:
    assert data.geometry
    near = data.geometry.near(view.boxes, parameters)
    return data.in_view(view, parameters) if near == "true" and not data.geometry.has_wrapping else near


def page_keys(
    data: ServerLayer,
    among: View | Ints | None,
    search: str,
    sort: Column | None,
    *,
    descending: bool,
    page: slice | None,
) -> tuple[Ints, int]:
    """The keys on one page of the rows that are in a view or among some keys and have the text, and their number.

    With no `page` it gives them all, or raises TooManyRowsError.
    """
    parameters = Parameters()
    values, conditions = data.values(parameters), [data.limited_to(among, parameters)]
    if wanted := fold(search).replace("\0", ""):
        is_figure = not wanted.strip("0123456789.-: ")
        columns = [each for each in data.columns.values() if each.type in ("text", "boolean") or is_figure]
        cells = (values.folded(f"{values.stored(column)}::text") for column in columns)
        text = parameters.value(wanted, "text")
        conditions.append(f"({' or '.join(f'strpos({cell}, {text}) > 0' for cell in cells) or 'false'})")
    condition, order = " and ".join(conditions), "1"
    total = len(data) if condition == "true" else data.count_where(condition, parameters)
    if sort is not None:
        try:
            value = values.number(sort) if sort.holds_figures else f'{values.key(sort)} collate "C"'
        except NotOnServerError:
            value = values.stored(sort)
        order = f"{value} {'desc' if descending else 'asc'} nulls last, 1"
    if page is None and total > MOST_ROWS:
        raise data.too_many(total)
    limits = f"limit {page.stop - page.start:d} offset {page.start:d}" if page else ""
    sql = f"select {data.key} from {data.table.sql} where {condition} order by {order} {limits}"
    return np.asarray(data.database.columns(sql, parameters, [pa.int64()])[0]), total
