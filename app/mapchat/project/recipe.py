"""How a layer is computed from other layers, and its rows once they are frozen."""

import base64
import hashlib
import json
from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from pydantic import Field

from mapchat.errors import InputError, SourceError
from mapchat.geo.column import Column, plain_array
from mapchat.geo.field_values import FieldFormat
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Shapes
from mapchat.geo.text import and_list
from mapchat.storage import Value

MAX_FROZEN_BYTES = 50 * 1024**2
MOST_MEMBERS = 1000
_NAMED = 4


class Outcome(Value):
    """What a run gave, in enough detail to say how the next one differs."""

    count: int = 0
    members: tuple[str, ...] | None = None  # the rows' names, if they are few
    digest: str = ""

    def change_to(self, now: "Outcome") -> str | None:
        """The change in words, such as "2 dropped out (Ash and Beech)"; None if nothing changed."""
        if now.digest == self.digest:
            return None
        if self.members is None or now.members is None:
            moved = f"it has {now.count:,} rows, and had {self.count:,}" * (now.count != self.count)
        else:
            before, after = Counter(self.members), Counter(now.members)
            moves = ((before - after, "dropped out"), (after - before, "came in"))
            moved = " and ".join(f"{names.total():,} {verb} ({_some(names)})" for names, verb in moves if names)
        return moved or "its rows are the same, with new values"


def _some(names: Counter[str]) -> str:
    more = len(names) - _NAMED
    return and_list([*sorted(names)[:_NAMED], *[f"{more:,} more"] * (more > 0)])


class Recipe(Value):
    plan: str = ""  # needs no conversation; empty for a shape that was drawn
    question: str = ""  # that it came from
    reading: str = ""  # the plan in words
    sources: dict[str, str] = Field(default_factory=dict)  # layer ids, by the names that the plan has for them
    fingerprints: dict[str, str] = Field(default_factory=dict)  # by layer id, where the plan has row numbers
    outcome: Outcome | None = None
    frozen: str | None = None  # the rows, as Parquet in base 64


def frozen_text(data: Layer) -> str:
    """Raises InputError if the rows are too many to keep in a project file."""
    about = [
        [name, column.alias, column.unit, column.is_computed, column.values.settled_format.model_dump()]
        for name, column in data.columns.items()
    ]
    arrays = [data.shapes.wkb, *(plain_array(column.array) for column in data.columns.values())]
    table = pa.table(
        arrays, [str(at) for at in range(len(arrays))], metadata={"mapchat": json.dumps([data.is_table, about])}
    )
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    if (content := sink.getvalue()).size > MAX_FROZEN_BYTES:
        raise InputError("The layer is too large to freeze inside the project. Export it, and add that file.")
    return base64.b64encode(content).decode()


def thawed(text: str) -> Layer:
    try:
        table = pq.read_table(pa.BufferReader(base64.b64decode(text)))
        is_table, about = json.loads(table.schema.metadata[b"mapchat"])
        shapes = Shapes.of_many(shapely.from_wkb(table.column(0).to_numpy()))
        columns = {
            name: replace(
                Column.of(name, cells),
                alias=alias,
                unit=unit,
                is_computed=is_computed,
                format=FieldFormat.model_validate(wanted),
            )
            for (name, alias, unit, is_computed, wanted), cells in zip(about, table.columns[1:], strict=True)
        }
    except (pa.ArrowException, shapely.errors.ShapelyError, OSError, LookupError, TypeError, ValueError) as error:
        raise SourceError("Its frozen rows are damaged. Make the layer again.") from error
    return Layer(
        shapes,
        columns,
        None if is_table else "EPSG:4326",
        is_table=is_table,
        fingerprint=hashlib.blake2b(text.encode(), digest_size=8).hexdigest(),
    )
