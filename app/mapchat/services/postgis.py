"""A PostGIS database's tables and views, each fetched whole as GeoParquet."""

import json
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq
from psycopg.sql import SQL, Composable, Identifier

from mapchat.errors import SourceError
from mapchat.progress import checkpoint
from mapchat.services.offers import Fetched, Found, Offer, Order, file_name
from mapchat.services.postgres import Session
from mapchat.settings import variable_of

_BATCH_ROWS = 10_000
_SPATIAL = ("geometry", "geography")
_LONGEST_INTEGER = 18  # digits that always fit 64 bits
# The columns that the user may read, with a domain's base type, of all tables but the system's and extensions' own.
_CATALOGUE = """
    select n.nspname, c.relname, c.relkind in ('v', 'm'), a.attname, t.typname, t.typcategory = 'A', tn.nspname,
           format_type(t.oid, greatest(a.atttypmod, own.typtypmod)), array_position(k.conkey, a.attnum)
    from pg_catalog.pg_class c
    join pg_catalog.pg_namespace n on n.oid = c.relnamespace
    join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
    join pg_catalog.pg_type own on own.oid = a.atttypid
    join pg_catalog.pg_type t on t.oid = coalesce(nullif(own.typbasetype, 0), own.oid)
    join pg_catalog.pg_namespace tn on tn.oid = t.typnamespace
    left join pg_catalog.pg_constraint k on k.conrelid = c.oid and k.contype = 'p'
    where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
      and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
      and has_schema_privilege(n.oid, 'usage') and has_column_privilege(c.oid, a.attnum, 'select')
      and not exists (select from pg_catalog.pg_depend d
                      where d.classid = 'pg_class'::regclass and d.objid = c.oid and d.deptype = 'e')
    order by n.nspname, c.relname, a.attnum
"""
_FINITE = "case when {0} between '0001-01-01' and '9999-12-31' then {0}::"  # Python has no other dates
# How each type is selected and stored. Any other is read as text.
_TYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), ("{0}", pa.int64())),
    **dict.fromkeys(("float4", "float8"), ("{0}", pa.float64())),
    **dict.fromkeys(("numeric", "money"), ("{0}::numeric::float8", pa.float64())),
    **dict.fromkeys(("timestamp", "timestamptz"), (_FINITE + "timestamp end", pa.timestamp("us"))),
    "date": (_FINITE + "date end", pa.date32()),
    "bool": ("{0}", pa.bool_()),
    "bytea": ("'(' || octet_length({0}) || ' bytes)'", pa.string()),
}
_TEXT = ("{0}::text", pa.string())


class _Column(NamedTuple):
    name: str
    type: str
    is_array: bool
    type_schema: str  # PostGIS's functions are where its types are
    declared: str  # such as "numeric(10,0)"
    key_position: int | None  # in the primary key


@dataclass(frozen=True)
class _Table:
    """With one of its geometry columns, if it has any."""

    schema: str
    name: str
    is_view: bool
    columns: tuple[_Column, ...]
    shape: _Column | None
    suffix: str = ""  # ".COLUMN", for any geometry column but the first

    @property
    def full_name(self) -> str:
        return f"{self.schema}.{self.name}{self.suffix}"

    @property
    def kind(self) -> str:
        what = "View" if self.is_view else "Table"
        return f"{what}: {self.shape.declared.rpartition('.')[2]}" if self.shape else f"{what} with no geometry"


def find(session: Session, address: str) -> Found:
    database, _, wanted = address.partition("#")
    tables, wanted = _tables(session), unquote(wanted)
    if not wanted:
        return [
            Offer(table.full_name, f"{database}#{quote(table.full_name)}", table.kind, is_extra=not table.shape)
            for table in tables
        ]
    # Names are compared and not taken apart, since they may hold dots.
    plain = wanted.replace('"', "").casefold()
    found = [table for table in tables if wanted == table.full_name] or [
        table for table in tables if plain in (table.full_name.casefold(), (table.name + table.suffix).casefold())
    ]
    if len(found) > 1:
        raise SourceError(f"{wanted} could be {found[0].full_name} or {found[1].full_name}. Give one of them after #.")
    if not found:
        some = ", ".join(table.full_name for table in tables[:10]) + ", …" * (len(tables) > 10)
        raise SourceError(f"{database} has no table or view {wanted} that you may read. It has: {some or 'none'}.")
    return partial(_fetch, session, found[0])


def _tables(session: Session) -> list[_Table]:
    tables = []
    for (schema, name, is_view), rows in groupby(session.execute(_CATALOGUE), lambda row: row[:3]):
        columns = tuple(_Column(*row[3:]) for row in rows)
        shapes = [column for column in columns if column.type in _SPATIAL]
        tables.append(_Table(schema, name, is_view, columns, shapes[0] if shapes else None))
        tables += [_Table(schema, name, is_view, columns, shape, f".{shape.name}") for shape in shapes[1:]]
    return tables


def _fetch(session: Session, table: _Table, order: Order) -> Fetched:
    relation = Identifier(table.schema, table.name)
    [(total,)] = session.execute(SQL("select count(*) from {}").format(relation))
    if total > order.limit:
        raise SourceError(
            f"{table.full_name} has {total:,} rows, and {variable_of('max_local_features')} allows {order.limit:,}. "
            "Raise the setting, or make a view of the rows that you need."
        )
    selected = {each.name: _selected(each) for each in table.columns if each.type not in (*_SPATIAL, "raster")}
    metadata = {}
    if table.shape:
        wkb, about = _geometry(session, relation, table.shape)
        selected[table.shape.name] = wkb, pa.large_binary()
        metadata["geo"] = json.dumps({"primary_column": table.shape.name, "columns": {table.shape.name: about}})
    schema = pa.schema([(name, kind) for name, (_, kind) in selected.items()], metadata)
    query = SQL("select {} from {} as t").format(SQL(", ").join(value for value, _ in selected.values()), relation)
    if keys := sorted((each.key_position, each.name) for each in table.columns if each.key_position):
        query += SQL(" order by {}").format(SQL(", ").join(Identifier("t", name) for _, name in keys))
    name = table.name + table.suffix.replace(".", " ", 1)
    file, done = order.folder / file_name(f"{name}.parquet"), 0
    with session.cursor("rows") as cursor, file.open("wb") as content, pq.ParquetWriter(content, schema) as writer:
        cursor.execute(query)
        while rows := cursor.fetchmany(_BATCH_ROWS):
            writer.write_batch(pa.record_batch([list(cells) for cells in zip(*rows, strict=True)], schema=schema))
            done += len(rows)
            if done > order.limit:  # a view may give other rows each time that it is read
                raise SourceError(f"{table.full_name} gave more rows than {variable_of('max_local_features')} allows.")
            checkpoint(done / max(total, done))
    return Fetched(file, name)


def _selected(column: _Column) -> tuple[Composable, pa.DataType]:
    template, kind = ("array_to_string({0}, ';')", pa.string()) if column.is_array else _TYPES.get(column.type, _TEXT)
    if column.type == "numeric" and column.declared.endswith(",0)"):  # often an id, of which a float would lose digits
        digits = int(column.declared.removeprefix("numeric(").partition(",")[0])
        template, kind = ("nullif({0}, 'NaN')::int8", pa.int64()) if digits <= _LONGEST_INTEGER else _TEXT
    return SQL(template).format(Identifier(column.name)), kind


def _geometry(session: Session, relation: Identifier, column: _Column) -> tuple[Composable, dict[str, Any]]:
    """What selects the shapes as WKB, and their description in GeoParquet's terms."""
    postgis = Identifier(column.type_schema)
    shape = SQL("{}::{}.geometry").format(Identifier(column.name), postgis)
    systems = SQL(
        "select used.srid, auth_name, auth_srid, srtext "
        "from (select distinct {0}.st_srid({1}) as srid from {2}) as used "
        "left join {0}.spatial_ref_sys using (srid) where used.srid is not null"
    )
    used = session.execute(systems.format(postgis, shape, relation)).fetchall()
    shape = SQL("{0}.st_force2d({0}.st_curvetoline({1}))").format(postgis, shape)
    crs = "EPSG:4326"
    if len(used) > 1:
        shape = SQL("{}.st_transform({}, 4326)").format(postgis, shape)
    elif used:
        _, authority, code, text = used[0]
        crs = f"{authority}:{code}" if authority in ("EPSG", "ESRI") else text
    about = {"encoding": "WKB", "crs": crs, "edges": "spherical" if column.type == "geography" else "planar"}
    return SQL("{}.st_asbinary({})").format(postgis, shape), about
