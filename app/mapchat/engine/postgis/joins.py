"""Matches a server's rows by key to a table that is held here, whose keys are sent."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from mapchat.engine import relations
from mapchat.engine.evaluation import Evaluator
from mapchat.engine.frame import Frame
from mapchat.engine.postgis.expressions import Expressions
from mapchat.engine.vectors import Served, Vector, decoded
from mapchat.geo.arrays import Ints
from mapchat.plan import nodes as n
from mapchat.plan.functions import related_of
from mapchat.project.map_layer import MapLayer
from mapchat.services.postgis.layer import ServerLayer
from mapchat.services.postgis.statements import Parameters, packed_keys, unpacked_keys
from mapchat.services.postgis.values import NotOnServerError

_MOST_KEYS = 200_000  # that are sent
_BETWEEN_KEYS = "\x1f"


def key_sql(parts: Sequence[str]) -> str:
    """Several keys as one text, which is null if any of them is."""
    return f"({f' || chr({ord(_BETWEEN_KEYS)}) || '.join(parts)})"


def key_texts(vectors: Sequence[Vector]) -> pa.Array:
    """The same, for values that are held here."""
    between = pa.scalar(_BETWEEN_KEYS, pa.large_string())
    return pc.binary_join_element_wise(*(decoded(each.read("join")) for each in vectors), between)


def is_among(key: str, keys: pa.Array, parameters: Parameters) -> str:
    if len(distinct := pc.unique(keys.drop_null())) > _MOST_KEYS:
        raise NotOnServerError
    return f"({key} = any({parameters.texts(distinct.to_pylist())}))"


def among(expressions: Expressions, call: n.Call) -> str:
    """For `x in (a plan)`."""
    value, table = call.arguments
    assert isinstance(table, n.Pipeline)
    options = expressions.context.table(table).columns[[*table.schema.fields][-1]]
    key = expressions.sql(value, "join")
    return f"(case when {key} is not null then {is_among(key, key_texts([options]), expressions.parameters)} end)"


def has_match(expressions: Expressions, call: n.Call, name: str, rows: str) -> str:
    """For `any(T matching)`. `rows` picks those of the table with that `name` that have come this far."""
    related = related_of(call)
    assert related
    other, key, keys = _matched(expressions, related, name, rows)
    if call.where:
        keys = keys.filter(Evaluator(other, expressions.context).vector(call.where).holds())
    return f"coalesce({is_among(key, keys, expressions.parameters)}, false)"


def joined(expressions: Expressions, step: n.Join, name: str, rows: str) -> Expressions:
    """With the other table's columns, if no row can have two matches there."""
    other = expressions.context.table(step.related.table)
    keys = key_texts([other.columns[key.right.name] for key in step.related.keys])
    if pc.count_distinct(keys).as_py() < len(keys) - keys.null_count:
        raise NotOnServerError
    other, key, keys = _matched(expressions, step.related, name, rows)
    vectors = {f"{step.alias}.{field}": vector for field, vector in other.columns.items()}
    if step.alias in step.schema.fields:
        vectors[str(step.alias)] = other.labels()
    columns = {field: partial(expressions.lookup, key, keys, vector) for field, vector in vectors.items()}
    return replace(expressions, columns=expressions.columns | columns)


def _matched(expressions: Expressions, related: n.Related, name: str, rows: str) -> tuple[Frame, str, pa.Array]:
    """The other table, SQL for a row's key, and that table's keys. It notes how many on each side have no match."""
    data, parameters, context = expressions.data, expressions.parameters, expressions.context
    other = context.table(related.table)
    if any(key.right.name not in other.columns for key in related.keys):
        raise NotOnServerError
    key = key_sql([expressions.sql(each.left, "join") for each in related.keys])
    keys = key_texts([other.columns[each.right.name] for each in related.keys])
    matches = is_among(key, keys, parameters)
    is_stored = not any(each.left.name in expressions.columns for each in related.keys)
    # A row of the other table is not unmatched because its feature is off screen.
    used = f"select distinct {key} from {data.table.sql} where {matches} and {'true' if is_stored else rows}"
    lacking = f"select count(*) from {data.table.sql} where {rows} and {matches} is not true"
    reached = f"select from {data.table.sql} where {rows}"
    [(found, own, any_row)] = data.database.rows(f"select array({used}), ({lacking}), exists ({reached})", parameters)
    theirs = len(keys) - pc.sum(pc.is_in(keys, pa.array(found, keys.type)), min_count=0).as_py()
    if any_row:
        relations.note_unmatched(name, related, own, theirs, context)
    return other, key, keys


def matched_keys(layer: MapLayer, own: Sequence[Vector], theirs: Sequence[Vector]) -> Ints:
    """A row of the whole layer for each of their keys that it has. `own` are its fields that hold the key."""
    data, parameters = layer.data, Parameters()
    assert isinstance(data, ServerLayer)
    columns = [data.columns[each.store.name] for each in own if isinstance(each.store, Served)]
    try:
        key = key_sql([data.values(parameters).join_key(column) for column in columns])
        test = is_among(key, key_texts(theirs), parameters)
    except NotOnServerError:
        return data.all_rows()
    firsts = f"select min({data.key}) as key from {data.table.sql} where {test} group by {key}"
    return unpacked_keys(*data.database.rows(f"select {packed_keys('key')} from ({firsts}) as firsts", parameters)[0])
