"""Opens a table that stays on its server: finds its key, its size, where its shapes are, and what its fields mean."""

import hashlib
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyproj

from mapchat.errors import MissingCrsError, SourceError
from mapchat.formats.crs import parse_crs
from mapchat.formats.field_types import typed_layer
from mapchat.formats.raw import RawField, RawLayer
from mapchat.formats.source import Source
from mapchat.geo import no_data
from mapchat.geo.column import MAX_CATEGORIES, Column
from mapchat.geo.layer import KEY_LIMIT
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.text import counted
from mapchat.geo.view import View
from mapchat.services import postgres
from mapchat.services.postgis.catalogue import Table, TableColumn, table_at
from mapchat.services.postgis.geometry import WGS84, Geometry
from mapchat.services.postgis.layer import ServerLayer, StandIn
from mapchat.services.postgis.statements import Database, Parameters, database_at
from mapchat.settings import variable_of

SAMPLE_ROWS = 20_000
_RARE_ROWS = 500  # that one search for rare values adds to the sample
_SEARCHES = 6
_MOST_PROJECTED = 200_000  # rows, for an extent from every shape and not from the corners of their box
_NEAR_ORIGIN_DEGREES = 5
_KEY_NAME = re.compile(r"(ogc_?|object_?|[fgo])?id", re.IGNORECASE)
_DECLARED = re.compile(r".*geo(?:metry|graphy)\((Multi)?(Point|LineString|Polygon)(Z?M?)(?:,(\d+))?\)")
_KINDS = {"Point": Kind.POINT, "LineString": Kind.LINE, "Polygon": Kind.POLYGON}
_UNICODE = (
    "select current_setting('server_encoding') = 'UTF8' and current_setting('server_version_num')::int >= 130000 "
    "and exists (select from pg_catalog.pg_collation where collname = 'und-x-icu')"
)


def open_table(source: Source) -> ServerLayer:
    """Reads the table through once, or a few times if its rarest values have to be looked for."""
    assert source.remote
    address = source.remote.address
    with postgres.session(address) as session:
        table = table_at(session, address)
        [(has_unicode,)] = session.execute(_UNICODE)
    database = database_at(address, table.shape.type_schema if table.shape else None)
    key = _key_of(database, table)
    count, geometry, crs, warnings = _size_and_geometry(database, table, source)
    sample, is_whole = _sample(database, table, count)
    raw = RawLayer(Shapes.none(len(sample)), [RawField(name, sample[name]) for name in table.fields], crs)
    typed = typed_layer(raw, source)
    columns = {name: _settled(typed.columns[name], is_whole=is_whole) for name in table.fields if name in typed.columns}
    return ServerLayer(
        StandIn.of_kinds(geometry.kinds if geometry else frozenset(), geometry.extent if geometry else None),
        columns,
        crs,
        (*warnings, *typed.warnings),
        hashlib.blake2b(f"{table.full_name}\0{key.name}".encode(), digest_size=8).hexdigest(),
        is_table=geometry is None,
        database=database,
        table=table,
        key_column=key,
        geometry=geometry,
        count=count,
        has_unicode=has_unicode,
        sampled_keys=np.asarray(sample[key.name]) if is_whole else None,
    )


def _key_of(database: Database, table: Table) -> TableColumn:
    """The primary key if it is one integer. Else, as in a view, an integer column that tells all the rows apart."""
    integers = [each for each in table.fields.values() if pa.types.is_integer(each.arrow_type)]
    primary = [each for each in integers if [each] == table.primary_key]
    for column in primary or [each for each in integers if _KEY_NAME.fullmatch(each.name)] or integers[:1]:
        is_unique = "true" if primary else f"count(distinct {column.sql}) = count(*)"
        fits = f"min({column.sql}) >= 0 and max({column.sql}) < {KEY_LIMIT:d}"
        if database.rows(f"select {is_unique} and coalesce({fits}, true) from {table.sql}")[0][0]:
            return column
    raise SourceError(
        f"{table.full_name} has more rows than {variable_of('max_local_features')} allows, so it has to stay on its "
        "server. For that it needs a primary key or an id column of distinct whole numbers, none of them negative. "
        "Add one, or raise the setting."
    )


def _size_and_geometry(
    database: Database, table: Table, source: Source
) -> tuple[int, Geometry | None, str | None, list[str]]:
    """The number of rows, the geometry column, the name of its coordinate system, and warnings."""
    if table.shape is None:
        return database.rows(f"select count(*) from {table.sql}")[0][0], None, None, []
    declared = _DECLARED.fullmatch(table.shape.declared)
    geometry = Geometry(table.shape, None, is_plain=bool(declared and not declared[3]))
    shape, placed = geometry.native, f"not {geometry.unplaced}"
    facts = [
        "count(*)",
        f"count({shape})",
        f"count(*) filter (where {placed})",
        f"count(*) filter (where {geometry.at_origin})",
    ]
    facts.append(f"st_extent({shape}) filter (where not {geometry.at_origin})::text")
    if not (declared and declared[4]):
        facts += [f"{each}(st_srid({shape})) filter (where {placed})" for each in ("min", "max")]
    if not declared:
        facts.append(f"bit_or(1 << st_dimension({shape})) filter (where {placed})")
        facts.append(f"bool_and(geometrytype({shape}) = 'POINT') filter (where {placed})")
    [(count, given, placed_count, at_origin, box, *others)] = database.rows(
        f"select {', '.join(facts)} from {table.sql}"
    )
    srids = {int(declared[4])} if declared and declared[4] else {*others[:2]} - {None}
    kinds = {_KINDS[declared[2]]} if declared else {kind for kind in _KINDS.values() if (others[2] or 0) >> kind & 1}
    corners = _corners(box)
    srid, crs, warnings = _system(database, table, srids or {WGS84}, corners, source.crs)
    geometry = replace(
        geometry,
        srid=srid,
        is_declared=srids != {0},
        single_points=bool(declared[2] == "Point" and not declared[1] if declared else others[3]),
        origin_is_unknown=bool(at_origin and corners),
    )
    geometry = _with_extent(database, table, geometry, corners, count)
    if geometry.origin_is_unknown and geometry.is_in_degrees and corners:
        west, south, east, north = corners
        geometry = replace(geometry, origin_is_unknown=max(west, south, -east, -north) > _NEAR_ORIGIN_DEGREES)
    if unplaced := count - placed_count + at_origin * geometry.origin_is_unknown:
        warnings.append(f"{counted(unplaced, 'feature')} kept in the table without a position.")
        kinds.add(Kind.NONE)
    return count, replace(geometry, kinds=frozenset(kinds), has_empty=unplaced > count - given), crs, warnings


def _corners(box: str | None) -> list[float]:
    """W, S, E and N, from the text of a box2d."""
    return [float(number) for number in re.split("[ ,]", box[4:-1])] if box else []


def _system(
    database: Database, table: Table, srids: set[int], corners: list[float], fallback: str | None
) -> tuple[int | None, str, list[str]]:
    """The SRID of the coordinates, or None if the rows differ; its name; and a warning if it was guessed."""
    if len(srids) > 1:
        return None, "EPSG:4326", []
    parameters, (srid,) = Parameters(), srids
    if not srid and not fallback:
        if max(map(abs, corners[::2]), default=0) > 360 or max(map(abs, corners[1::2]), default=0) > 90:
            raise MissingCrsError(
                f"{table.full_name} declares no coordinate system, and its coordinates are not degrees. "
                "Name the system with --crs, for example --crs EPSG:2276."
            )
        return (
            WGS84,
            "EPSG:4326",
            ["The table declares no coordinate system. Its numbers fit degrees, so WGS 84 is assumed."],
        )
    if srid:
        test = f"srid = {parameters.value(srid, 'int')}"
    else:
        authority, code = parse_crs(fallback or "").to_authority() or ("", "")
        test = (
            f"auth_name = {parameters.value(authority, 'text')} and auth_srid::text = {parameters.value(code, 'text')}"
        )
    found = database.rows(f"select srid, auth_name, auth_srid, srtext from spatial_ref_sys where {test}", parameters)
    if not found:
        raise SourceError(f"The server does not know the coordinate system {srid or fallback} of {table.full_name}.")
    srid, authority, code, text = found[0]
    try:
        return srid, f"{authority}:{code}" if authority in ("EPSG", "ESRI") else pyproj.CRS(text).name, []
    except pyproj.exceptions.CRSError:
        return srid, f"SRID {srid}", []


def _with_extent(database: Database, table: Table, geometry: Geometry, corners: list[float], count: int) -> Geometry:
    def extent(shape: str, rows: str = table.sql) -> list[float]:
        return _corners(database.rows(f"select st_extent({shape})::text from {rows}", parameters)[0][0])

    parameters, native = Parameters(), corners
    if corners and not geometry.is_in_degrees:
        if count <= _MOST_PROJECTED or geometry.srid is None:
            corners = extent(geometry.degrees)
        else:
            box = f"st_makeenvelope({', '.join(map(parameters.number, corners))}, {geometry.srid:d})"
            step = parameters.number(max(corners[2] - corners[0], corners[3] - corners[1], 1e-6) / 16)
            corners = extent(f"st_transform(st_segmentize({box}, {step}), {WGS84})", "(select) as one")
    if not corners:
        return geometry
    west, south, east, north = corners
    if north > south and native[3] > native[1]:
        geometry = replace(geometry, units_per_degree=(native[3] - native[1]) / (north - south))
    if east - west > 180 or west < -180 or east > 180:
        wrapping = replace(geometry, has_wrapping=True)
        if database.rows(f"select exists (select from {table.sql} where {wrapping.wraps})")[0][0]:
            geometry = wrapping
        left, _, right, _ = extent(f"st_shiftlongitude({geometry.degrees})")
        west, east = (left - 360 * (left > 180), right - 360 * (right > 180)) if right - left < 240 else (west, east)
    return replace(geometry, extent=View(max(west, -180), max(south, -90), min(east, 180), min(north, 90)))


def _sample(database: Database, table: Table, count: int) -> tuple[pa.Table, bool]:
    """Rows that show what the fields mean, and whether they are all the rows."""
    fields = table.fields.values()

    def rows(clauses: str, parameters: Parameters | None = None) -> pa.Table:
        sql = f"select {', '.join(each.selected for each in fields)} from {table.sql} {clauses}"
        return pa.table(database.columns(sql, parameters, [each.arrow_type for each in fields]), list(table.fields))

    if count <= SAMPLE_ROWS:
        order = ", ".join(each.sql for each in table.primary_key)
        return rows(f"order by {order} " * bool(order) + f"limit {2 * SAMPLE_ROWS}"), True
    share = f"tablesample system ({100 * SAMPLE_ROWS / count:.6f}) repeatable (0) " * (not table.is_view)
    try:
        sample = rows(f"{share}limit {SAMPLE_ROWS}")
    except SourceError:  # a foreign table cannot be sampled
        sample = rows(f"limit {SAMPLE_ROWS}")
    for _ in range(_SEARCHES):
        parameters = Parameters()
        tests = [test for each in fields if (test := _unseen(each, sample[each.name], parameters))]
        rare = rows(f"where {' or '.join(tests)} limit {_RARE_ROWS}", parameters) if tests else sample[:0]
        sample = pa.concat_tables([sample, rare])
        if len(rare) < _RARE_ROWS:
            break
    return pa.concat_tables([sample, _extremes(database, table, sample)]), False


def _unseen(column: TableColumn, cells: pa.ChunkedArray, parameters: Parameters) -> str | None:
    """A test for rows that would change what is made of the field: a rare category, or a first negative number."""
    seen = cells.drop_null().unique()
    if not len(seen):
        return f"{column.selected} is not null"
    if pa.types.is_string(cells.type) and len(seen) <= MAX_CATEGORIES:
        return f"{column.selected} <> all({parameters.texts(seen.to_pylist())})"
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        numbers = np.asarray(seen.cast(pa.float64(), safe=False))
        codes = no_data.no_data_codes(numbers)
        if np.isin(numbers[numbers < 0], codes).all():
            return (
                f"({column.sql} < 0::{column.type} and {column.selected}::float8 <> all({parameters.numbers(codes)}))"
            )
    return None


def _extremes(database: Database, table: Table, sample: pa.Table) -> pa.Table:
    """Two made-up rows, with the least and the greatest of each figure in the whole table."""
    types = (pa.types.is_integer, pa.types.is_floating)
    figures = [each for each in table.fields.values() if any(test(each.arrow_type) for test in types)]
    ends = [f"{end}({each.selected})" for each in figures for end in ("min", "max")]
    [found] = database.rows(f"select {', '.join(ends)} from {table.sql}")
    rows = sample[:2]
    for at, each in enumerate(figures if len(rows) == 2 else ()):
        cells = pa.array(found[2 * at : 2 * at + 2], each.arrow_type)
        rows = rows.set_column(rows.column_names.index(each.name), each.name, cells)
    return rows


def _settled(column: Column, *, is_whole: bool) -> Column:
    """With what the sample cannot tell. JSON in a cell is left whole."""
    values = column.values
    column = replace(column, has_parts=False)
    vars(column)["values"] = values
    if not is_whole and column.type == "text" and len(column.texts) > MAX_CATEGORIES:
        vars(column)["has_lists"] = True
    return column
