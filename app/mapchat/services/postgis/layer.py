"""A layer whose rows stay on a PostGIS server. A row's number is its key."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Generic, Never, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from mapchat.errors import TooManyRowsError
from mapchat.formats.builder import repair
from mapchat.formats.field_types import column_like
from mapchat.geo.arrays import NO_ROWS, Ints, places_among
from mapchat.geo.column import Column
from mapchat.geo.layer import KEY_LIMIT, Layer
from mapchat.geo.shapes import BATCH_ROWS, Kind, Shapes
from mapchat.geo.text import fold
from mapchat.geo.view import View
from mapchat.progress import in_batches
from mapchat.services.postgis.catalogue import Table, TableColumn
from mapchat.services.postgis.geometry import Geometry
from mapchat.services.postgis.statements import Database, Parameters, packed_keys, unpacked_keys
from mapchat.services.postgis.values import NotOnServerError, Values
from mapchat.services.postgres import StatementError

MOST_KEYS = 2_000_000  # of features that an answer can keep, to show them or to follow them up
MOST_ROWS = 500_000  # whose values or shapes are fetched for one step
MOST_SHAPE_BYTES = 100 * 1024**2
_FEW_ROWS = 5000  # of which every field is fetched at once
_LOOKUP_KEPT_S = 60
_KEPT = 4  # fetches of each field

T = TypeVar("T")


class StandIn(Shapes):
    """Has a layer's kinds of shape and its extent, and none of its rows."""

    @classmethod
    def of_kinds(cls, kinds: Iterable[Kind], extent: View | None) -> "StandIn":
        found = np.array(sorted(kinds), np.int8)
        stand_in = replace(cls.none(len(found)), kinds=found)
        vars(stand_in)["extent"] = extent
        return stand_in

    def _has_no_rows(self, *_arguments: object, **_options: object) -> Never:
        raise NotImplementedError("The shapes are on a server. Ask the layer for some of them.")

    take = geometries = extent_of = centers = bounds_touch = bounds_inside = intersecting = in_view = _has_no_rows


class _Fetched(Generic[T]):
    """The latest few fetches of one thing, each with its keys in order."""

    def __init__(self) -> None:
        self._latest: deque[tuple[Ints, T]] = deque(maxlen=_KEPT)

    def find(self, keys: Ints) -> tuple[T, Ints] | None:
        for held, value in list(self._latest):
            if (places := places_among(held, keys)).min(initial=0) >= 0:
                return value, places
        return None

    def keep(self, keys: Ints, value: T) -> None:
        if len(keys) > _FEW_ROWS:  # one large fetch at a time
            self._latest = deque((each for each in self._latest if len(each[0]) <= _FEW_ROWS), _KEPT)
        self._latest.appendleft((keys, value))


@dataclass(frozen=True, eq=False, kw_only=True)
class ServerLayer(Layer):
    """`columns` are of a sample of the rows, and serve only to tell what the fields mean and which words they hold.

    Whatever takes rows contacts the server, unless it fetched them since `forget`. A row that has been deleted has no
    values and no position.
    """

    on_server: ClassVar[bool] = True

    database: Database
    table: Table
    key_column: TableColumn
    geometry: Geometry | None
    count: int  # when it was opened
    has_unicode: bool
    sampled_keys: Ints | None  # of the rows in `columns`, if those are all of them
    _fetched: dict[str | None, _Fetched[Column | Shapes]] = field(default_factory=dict, repr=False)  # None for shapes
    _looked_up: dict[tuple[str, tuple[str, ...]], tuple[float, Ints]] = field(default_factory=dict, repr=False)
    _name_codes: dict[str, int] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return self.count

    @property
    def span(self) -> int:
        return KEY_LIMIT

    @property
    def is_sampled(self) -> bool:
        return self.sampled_keys is None

    @property
    def is_out_of_reach(self) -> bool:
        return self.database.is_out_of_reach

    @property
    def key(self) -> str:
        return self.key_column.selected

    def prepare(self) -> None:
        _ = self.label_column

    def forget(self) -> None:
        self._fetched.clear()

    def values(self, parameters: Parameters) -> Values:
        return Values(self.table, self.has_unicode, parameters)

    def too_many(self, count: int, most: int = MOST_ROWS) -> TooManyRowsError:
        return TooManyRowsError(
            f"{self.table.layer_name} stays on its server, and this needs {count:,} of its rows here, where the limit "
            f"is {most:,}. Zoom in, or add a condition."
        )

    def keys_where(self, condition: str, parameters: Parameters, most: int = MOST_KEYS) -> Ints:
        """In order. Raises TooManyRowsError if there are more than `most`."""
        rows = f"select {self.key} as key from {self.table.sql} where {condition} limit {most + 1:d}"
        keys = unpacked_keys(*self.database.rows(f"select {packed_keys('key')} from ({rows}) as found", parameters)[0])
        if len(keys) > most:
            raise self.too_many(self.count_where(condition, parameters), most)
        return keys

    def keys_for_each(self, source: str, condition: str, parameters: Parameters) -> Ints:
        """In order, the rows that meet the condition with some row of `source`, which is a FROM item."""
        each = f"select {self.key} as key from {self.table.sql} where {condition} offset 0"
        found = f"select distinct key from {source} cross join lateral ({each}) as each"
        keys = f"case when count(*) <= {MOST_ROWS:d} then {packed_keys('key')} end"
        [(packed, count)] = self.database.rows(f"select {keys}, count(*) from ({found}) as found", parameters)
        if count > MOST_ROWS:
            raise self.too_many(count)
        return unpacked_keys(packed)

    def count_where(self, condition: str, parameters: Parameters) -> int:
        return int(self.database.rows(f"select count(*) from {self.table.sql} where {condition}", parameters)[0][0])

    def among(self, keys: Ints, parameters: Parameters) -> str:
        """SQL for a WHERE clause. Many keys are joined, since a list that an index rechecks is read for each row."""
        if len(keys) > _FEW_ROWS:
            return f"({self.key} in (select unnest({parameters.keys(keys)})))"
        return self.is_among(keys, parameters)

    def is_among(self, keys: Ints, parameters: Parameters) -> str:
        """As `among`, for use inside an expression."""
        return f"({self.key} = any({parameters.keys(keys)}))"

    def in_view(self, view: View, parameters: Parameters) -> str:
        """SQL for whether a row's shape intersects the view."""
        if (geometry := self.geometry) is None:
            return "false"
        test = " or ".join(geometry.touches_box(box, parameters) for box in view.boxes)
        if geometry.has_wrapping:
            keys = self.keys_where(geometry.wraps, parameters, MOST_ROWS)
            shapes, places = self.shapes_at(keys)
            seen = self.is_among(keys[np.isin(places, shapes.intersecting(view))], parameters)
            test = f"case when {geometry.wraps} then {seen} else {test} end"
        return f"({geometry.near(view.boxes, parameters)} and ({test}))"

    def limited_to(self, among: View | Ints | None, parameters: Parameters) -> str:
        """SQL for the rows in a view, those with some keys, or all."""
        if isinstance(among, View):
            return self.in_view(among, parameters)
        return "true" if among is None else self.among(among, parameters)

    def rows_at(self, view: View, most: int) -> Ints:
        """From the view's centre outwards, as the table's own coordinates have it."""
        parameters, geometry = Parameters(), self.geometry
        if geometry is None:
            return NO_ROWS
        extent, order = geometry.extent, ""
        if geometry.srid is not None and extent and extent.padded(1).touches(View(*view.center, *view.center)):
            centre = geometry.in_own_system(parameters.shape(shapely.Point(view.center)))
            order = f"order by {geometry.column.sql} <-> {centre}{'::geography' * geometry.is_geography}"
        sql = f"select {self.key} from {self.table.sql} where {self.in_view(view, parameters)} {order} limit {most:d}"
        return np.array([key for (key,) in self.database.rows(sql, parameters)], np.int64)

    def rows_in(self, view: View) -> Ints:
        parameters = Parameters()
        return self.keys_where(self.in_view(view, parameters), parameters)

    def rows_near(self, view: View) -> Ints:
        parameters = Parameters()
        return self.keys_where(self.geometry.near(view.boxes, parameters) if self.geometry else "false", parameters)

    def count_in(self, view: View, rows: Ints | None = None) -> int:
        parameters = Parameters()
        among = "true" if rows is None else self.among(rows, parameters)
        return self.count_where(f"{among} and {self.in_view(view, parameters)}", parameters)

    def count_placed(self, rows: Ints) -> int:
        if len(rows) <= _FEW_ROWS or self.geometry is None:
            return super().count_placed(rows)
        if Kind.NONE not in self.geometry.kinds:
            return len(rows)
        parameters = Parameters()
        return self.count_where(f"{self.among(rows, parameters)} and not {self.geometry.unplaced}", parameters)

    def extent_of(self, rows: Ints) -> View | None:
        geometry = self.geometry
        if len(rows) <= _FEW_ROWS or geometry is None or geometry.has_wrapping:
            return super().extent_of(rows)
        parameters = Parameters()
        # By hemisphere, so that rows on both sides of the antimeridian get a narrow box.
        boxes = self.database.rows(
            "select st_xmin(box), st_ymin(box), st_xmax(box), st_ymax(box) from (select st_extent(shape) as box from "
            f"(select {geometry.degrees} as shape from {self.table.sql} where {self.among(rows, parameters)} offset 0) "
            "as shapes group by st_xmin(shape) < 0) as boxes where box is not null",
            parameters,
        )
        return View.around(View(*box) for box in boxes)

    def all_rows(self) -> Ints:
        return self.keys_where("true", Parameters())

    def has_rows(self, rows: Ints) -> np.ndarray:
        parameters = Parameters()
        return np.isin(rows, self.keys_where(self.among(rows, parameters), parameters))

    def rows_with(self, column: Column, texts: Sequence[str]) -> Ints:
        parameters = Parameters()
        if column.type == "text":
            try:
                test = self.values(parameters).is_one_of(column, texts)
            except NotOnServerError:
                return NO_ROWS
        else:
            test = f"{self.table.fields[column.name].selected}::text = any({parameters.texts(texts)})"
        return self.keys_where(test, parameters)

    def has_value(self, column: Column, text: str) -> bool:
        return super().has_value(column, text) or bool(len(self.look_up(column, (text,))))

    def look_up(self, column: Column, texts: tuple[str, ...]) -> Ints:
        texts = tuple(map(fold, texts))
        when, keys = self._looked_up.get((column.name, texts), (-math.inf, NO_ROWS))
        if time.monotonic() - when > _LOOKUP_KEPT_S:
            keys = self.rows_with(column, texts)
            self._looked_up[column.name, texts] = time.monotonic(), keys
        return keys

    def rows_coded(self, column: Column, codes: Sequence[int]) -> Ints:
        if self.sampled_keys is None:
            return self.look_up(column, tuple(column.texts.take(codes).to_pylist()))
        return np.sort(self.sampled_keys[super().rows_coded(column, codes)])

    def find_texts(self, names: Sequence[str], texts: Sequence[str]) -> Iterator[tuple[Column, str, Ints]]:
        if self.sampled_keys is not None:
            yield from super().find_texts(names, texts)
            return
        for column in (self.columns[name] for name in names if texts):
            parameters = Parameters()
            with suppress(NotOnServerError, StatementError):
                key, written = self.values(parameters).key(column), self.values(parameters).text(column)
                keys = packed_keys(self.key)
                if column is not self.label_column:  # a value that so many share is no name, and one row shows it
                    keys = f"case when count(*) <= {_FEW_ROWS:d} then {keys} else int8send(min({self.key})) end"
                rows = f"{self.table.sql} where {self.values(parameters).is_one_of(column, texts)}"
                sql = f"select {key}, min({written}), {keys} from {rows} group by 1"
                for folded, text, packed in self.database.rows(sql, parameters):
                    if column is self.label_column:
                        self._looked_up[column.name, (folded,)] = time.monotonic(), unpacked_keys(packed)
                    yield column, text, unpacked_keys(packed)

    def known_by_name(self, names: Sequence[str]) -> Ints:
        """Rows with one of the folded names, as far as is known without a search of the table."""
        if (label := self.label_column) is None:
            return NO_ROWS
        if self.sampled_keys is not None:
            return self.sampled_keys[super().rows_with(label, names)]
        return np.concatenate(
            [NO_ROWS, *(self._looked_up.get((label.name, (name,)), (0, NO_ROWS))[1] for name in names)]
        )

    def name_codes(self, rows: Ints) -> Ints:
        if self.label_column is None:
            return np.full(len(rows), -1)
        names, places = self.column_at(self.label_column.name, rows)
        codes = [self._name_codes.setdefault(text, len(self._name_codes)) for text in names.texts.to_pylist()]
        return np.where(names.present[places], np.append(codes, -1).astype(np.int64)[names.codes[places]], -1)

    def take(self, rows: Ints) -> Layer:
        """A layer of its own, held here."""
        shapes, places = self.shapes_at(rows)
        columns = {name: Column.take(*self.column_at(name, rows)) for name in self.columns}
        taken = Layer(shapes.take(places), columns, self.crs, (), self.fingerprint, is_table=self.is_table)
        vars(taken)["label_column"] = self.label_column and columns[self.label_column.name]
        return taken

    @cached_property
    def whole(self) -> Layer:
        """For a street network, which is built once."""
        if self.count > MOST_ROWS:
            raise self.too_many(self.count)
        return self.take(self.all_rows())

    def column_at(self, name: str, rows: Ints) -> tuple[Column, Ints]:
        def fetch(keys: Ints) -> None:
            names = [*self.columns] if len(keys) <= _FEW_ROWS and name in self.columns else [name]
            stored = [self.table.fields[each] for each in names]
            found = self.select([each.selected for each in stored], [each.arrow_type for each in stored], keys)
            for each, cells in zip(names, found, strict=True):
                self._fetched.setdefault(each, _Fetched()).keep(keys, column_like(self.columns[each], cells))

        column, places = self._held(name, rows, fetch)
        assert isinstance(column, Column)
        return column, places

    def shapes_at(self, rows: Ints) -> tuple[Shapes, Ints]:
        if self.geometry is None or self.is_table:
            return Shapes.none(1), np.zeros(len(rows), np.int64)
        geometry = self.geometry

        def fetch(keys: Ints) -> None:
            if not geometry.single_points and len(keys) > _FEW_ROWS:
                self._check_bytes(geometry, keys)
            (wkb,) = self.select([f"st_asbinary({geometry.degrees})"], [pa.large_binary()], keys)
            self._fetched.setdefault(None, _Fetched()).keep(keys, shapes_of(wkb))

        shapes, places = self._held(None, rows, fetch)
        assert isinstance(shapes, Shapes)
        return shapes, places

    def _held(self, name: str | None, rows: Ints, fetch: Callable[[Ints], None]) -> tuple[Column | Shapes, Ints]:
        while (found := self._fetched.setdefault(name, _Fetched()).find(rows)) is None:
            if len(keys := np.unique(rows)) > MOST_ROWS:
                raise self.too_many(len(keys))
            fetch(keys)
        return found

    def select(self, selected: list[str], types: list[pa.DataType], keys: Ints) -> list[pa.Array]:
        """The values of some SQL expressions, aligned with the keys."""
        if not len(keys):
            return [pa.nulls(0, kind) for kind in types]
        parameters = Parameters()
        sql = f"select {self.key}, {', '.join(selected)} from {self.table.sql} where {self.among(keys, parameters)}"
        found, *columns = self.database.columns(sql, parameters, [pa.int64(), *types])
        places = pc.index_in(pa.array(keys, pa.int64()), found)
        return [column.take(places) for column in columns]

    def _check_bytes(self, geometry: Geometry, keys: Ints) -> None:
        parameters = Parameters()
        sql = f"select sum(st_memsize({geometry.native})) from {self.table.sql} where {self.among(keys, parameters)}"
        if (size := self.database.rows(sql, parameters)[0][0] or 0) > MOST_SHAPE_BYTES:
            raise self.too_many(len(keys), int(len(keys) * MOST_SHAPE_BYTES / size))

    def without_positions(self) -> "ServerLayer":
        stand_in = StandIn.of_kinds((), None)
        return replace(self, shapes=stand_in, geometry=None, crs=None, is_table=True, position_fields=())


def shapes_of(wkb: pa.Array) -> Shapes:
    """From shapes in degrees, repaired as a file's are."""
    pieces = []
    for part in in_batches(len(wkb), BATCH_ROWS):
        with np.errstate(invalid="ignore"):
            geometries = shapely.from_wkb(wkb[part].to_numpy(zero_copy_only=False), on_invalid="fix")
            geometries[~(np.abs(shapely.bounds(geometries)) <= (360, 90, 360, 90)).all(axis=1)] = None
        repair(geometries)
        pieces.append(Shapes.of(geometries))
    return Shapes.joined(pieces)
