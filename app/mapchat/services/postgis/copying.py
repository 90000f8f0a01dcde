"""Offers a database's tables, and fetches one whole as GeoParquet if it is small enough."""

import json
from functools import partial
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from mapchat.errors import SourceError
from mapchat.progress import checkpoint
from mapchat.services.offers import Fetched, Found, Offer, Order, file_name
from mapchat.services.postgis.catalogue import Table, TableColumn, list_tables, quoted, table_at
from mapchat.services.postgres import Session
from mapchat.settings import variable_of

_BATCH_ROWS = 10_000


def find(session: Session, address: str) -> Found:
    database, _, wanted = address.partition("#")
    if wanted:
        return partial(_fetch, session, table_at(session, address))
    return [
        Offer(table.full_name, f"{database}#{quote(table.full_name)}", table.kind, is_extra=not table.shape)
        for table in list_tables(session)
    ]


def _fetch(session: Session, table: Table, order: Order) -> Fetched:
    file = order.folder / file_name(f"{table.layer_name}.parquet")
    [(total,)] = session.execute(f"select count(*) from (select from {table.sql} limit $1) as few", [order.limit + 1])
    if total > order.limit:
        return Fetched(file, table.layer_name, on_server=True)
    selected = {name: (column.selected, column.arrow_type) for name, column in table.fields.items()}
    metadata = {}
    if table.shape:
        wkb, about = _geometry(session, table, table.shape)
        selected[table.shape.name] = wkb, pa.large_binary()
        metadata["geo"] = json.dumps({"primary_column": table.shape.name, "columns": {table.shape.name: about}})
    schema = pa.schema([(name, kind) for name, (_, kind) in selected.items()], metadata)
    query = f"select {', '.join(value for value, _ in selected.values())} from {table.sql}"
    if table.primary_key:
        query += f" order by {', '.join(column.sql for column in table.primary_key)}"
    done = 0
    with session.cursor("rows") as cursor, file.open("wb") as content, pq.ParquetWriter(content, schema) as writer:
        cursor.execute(query)
        while rows := cursor.fetchmany(_BATCH_ROWS):
            writer.write_batch(pa.record_batch([list(cells) for cells in zip(*rows, strict=True)], schema=schema))
            done += len(rows)
            if done > order.limit:  # a view may give other rows each time that it is read
                raise SourceError(f"{table.full_name} gave more rows than {variable_of('max_local_features')} allows.")
            checkpoint(done / max(total, done))
    return Fetched(file, table.layer_name)


def _geometry(session: Session, table: Table, column: TableColumn) -> tuple[str, dict[str, Any]]:
    """What selects the shapes as WKB, and their description in GeoParquet's terms."""
    postgis = quoted(column.type_schema)
    shape = f"{column.sql}::{postgis}.geometry"
    used = session.execute(
        "select used.srid, auth_name, auth_srid, srtext "
        f"from (select distinct {postgis}.st_srid({shape}) as srid from {table.sql}) as used "
        f"left join {postgis}.spatial_ref_sys using (srid) where used.srid is not null"
    ).fetchall()
    shape = f"{postgis}.st_force2d({postgis}.st_curvetoline({shape}))"
    crs = "EPSG:4326"
    if len(used) > 1:
        shape = f"{postgis}.st_transform({shape}, 4326)"
    elif used:
        _, authority, code, text = used[0]
        crs = f"{authority}:{code}" if authority in ("EPSG", "ESRI") else text
    about = {"encoding": "WKB", "crs": crs, "edges": "spherical" if column.type == "geography" else "planar"}
    return f"{postgis}.st_asbinary({shape})", about
