"""A PostGIS database's tables and views, and how each type of column is read."""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
from psycopg.sql import Identifier

from mapchat.errors import SourceError
from mapchat.services.postgres import Session

INTEGERS = ("int2", "int4", "int8")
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
    **dict.fromkeys(INTEGERS, ("{0}", pa.int64())),
    "float4": ("{0}::text::float8", pa.float64()),  # through text, so that 0.1 stays 0.1
    "float8": ("{0}", pa.float64()),
    **dict.fromkeys(("numeric", "money"), ("{0}::numeric::float8", pa.float64())),
    **dict.fromkeys(("timestamp", "timestamptz"), (_FINITE + "timestamp end", pa.timestamp("us"))),
    "date": (_FINITE + "date end", pa.date32()),
    "bool": ("{0}", pa.bool_()),
    "bytea": ("('(' || octet_length({0}) || ' bytes)')", pa.string()),
}
_TEXT = ("{0}::text", pa.string())


def quoted(*names: str) -> str:
    """A name from the catalogue, as an identifier."""
    return Identifier(*names).as_string()


class TableColumn(NamedTuple):
    name: str
    type: str
    is_array: bool
    type_schema: str  # PostGIS's functions are where its types are
    declared: str  # such as "numeric(10,0)"
    key_position: int | None  # in the primary key

    @property
    def sql(self) -> str:
        """As a column of the table that a statement calls `t`."""
        return quoted("t", self.name)

    @property
    def selected(self) -> str:
        """SQL for its value, as one of `arrow_type`."""
        return self._reading[0].format(self.sql)

    @property
    def arrow_type(self) -> pa.DataType:
        return self._reading[1]

    @property
    def _reading(self) -> tuple[str, pa.DataType]:
        if self.is_array:
            return "array_to_string({0}, ';')", pa.string()
        if self.type == "numeric" and self.declared.endswith(",0)"):  # often an id, of which a float would lose digits
            digits = int(self.declared.removeprefix("numeric(").partition(",")[0])
            return ("nullif({0}, 'NaN')::int8", pa.int64()) if digits <= _LONGEST_INTEGER else _TEXT
        return _TYPES.get(self.type, _TEXT)


@dataclass(frozen=True)
class Table:
    """With one of its geometry columns, if it has any."""

    schema: str
    name: str
    is_view: bool
    columns: tuple[TableColumn, ...]
    shape: TableColumn | None
    suffix: str = ""  # ".COLUMN", for any geometry column but the first

    @property
    def full_name(self) -> str:
        return f"{self.schema}.{self.name}{self.suffix}"

    @property
    def layer_name(self) -> str:
        return self.name + self.suffix.replace(".", " ", 1)

    @property
    def kind(self) -> str:
        what = "View" if self.is_view else "Table"
        return f"{what}: {self.shape.declared.rpartition('.')[2]}" if self.shape else f"{what} with no geometry"

    @property
    def sql(self) -> str:
        """For a FROM clause."""
        return f"{quoted(self.schema, self.name)} as t"

    @property
    def fields(self) -> dict[str, TableColumn]:
        return {each.name: each for each in self.columns if each.type not in (*_SPATIAL, "raster")}

    @property
    def primary_key(self) -> list[TableColumn]:
        return sorted((each for each in self.columns if each.key_position), key=lambda each: each.key_position or 0)


def list_tables(session: Session) -> list[Table]:
    tables = []
    for (schema, name, is_view), rows in groupby(session.execute(_CATALOGUE), lambda row: row[:3]):
        columns = tuple(TableColumn(*row[3:]) for row in rows)
        shapes = [column for column in columns if column.type in _SPATIAL]
        tables.append(Table(schema, name, is_view, columns, shapes[0] if shapes else None))
        tables += [Table(schema, name, is_view, columns, shape, f".{shape.name}") for shape in shapes[1:]]
    return tables


def table_at(session: Session, address: str) -> Table:
    """The one that the address names after its #."""
    database, _, wanted = address.partition("#")
    tables, wanted = list_tables(session), unquote(wanted)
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
    return found[0]
