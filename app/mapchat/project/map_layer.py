"""A layer as a project holds it."""

import hashlib
import re
import secrets
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field

from mapchat.errors import SourceError
from mapchat.formats.reading import read_layer
from mapchat.formats.source import Source
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Column
from mapchat.geo.field_values import SET_IN_FIELDS
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.text import and_list, fold, one_line
from mapchat.project.features import pack_rows, unpack_rows
from mapchat.project.former_styles import refitted
from mapchat.project.recipe import Recipe, thawed
from mapchat.project.streets import StreetSettings
from mapchat.project.style import Style
from mapchat.storage import Value

NOT_YET_RUN = "It is being worked out."
ALL_FIELDS = "*"
POSITION = "$position"  # stands for the shapes, among the fields that something used


Uses = Mapping[str, Sequence[str]]  # the fields that something read, by layer id
Inputs = tuple[Layer | StreetSettings | None, ...]


class Subset(Value):
    """Some rows of a source, as they were when the file had this fingerprint."""

    rows: str
    fingerprint: str
    uses: dict[str, list[str]] = Field(default_factory=dict)  # what picked the rows, if an answer did

    def rows_in(self, data: Layer) -> Ints | None:
        """None if the file has changed. Raises ValueError if the list is damaged."""
        return data.rows_from(self.fingerprint, unpack_rows(self.rows))

    def of(self, data: Layer, rows: Ints) -> Layer:
        """A layer of those rows of the data, with a fingerprint of its own."""
        digest = hashlib.blake2b((self.fingerprint + self.rows).encode(), digest_size=8).hexdigest()
        return replace(data.take(rows), fingerprint=digest)


class LayerEntry(Value):
    """What the project file says of a layer."""

    id: str
    name: str
    source: Source
    subset: Subset | None = None
    recipe: Recipe | None = None  # for a layer that has no file, and so a source with no path
    visible: bool = True
    style: Style = Style()
    aliases: dict[str, str] = Field(default_factory=dict)
    private: bool = False
    private_fields: tuple[str, ...] = ()
    fields_seen: str = ""  # a digest of the fields that it had when its marks were last set
    has_former_style: bool = False  # from a version 1 project, and not yet fitted to the data
    credit: str = ""
    streets: StreetSettings | None = None  # None leaves everything to be recognised

    @classmethod
    def of_recipe(cls, name: str, recipe: Recipe) -> Self:
        source = Source(path=Path(), layer=secrets.token_hex(4))
        return cls(id=layer_id(name, source), name=name, source=source, recipe=recipe)

    def moved_to(self, path: Path) -> Self:
        if self.recipe:
            return self
        return self.model_copy(update={"source": self.source.model_copy(update={"path": path})})


@dataclass(frozen=True, eq=False)
class MapLayer:
    entry: LayerEntry
    data: Layer = field(default_factory=lambda: Layer(Shapes.of([])))
    problem: str | None = None  # why the source could not be read; `data` is then empty
    inputs: Inputs | None = None  # what its plan last ran on

    @classmethod
    def read(cls, entry: LayerEntry, whole: Layer | None = None) -> Self:
        """`whole` is the source's data, if that is at hand already."""
        if entry.recipe:
            frozen = entry.recipe.frozen
            return cls(entry, thawed(frozen)) if frozen else cls(entry, problem=NOT_YET_RUN)
        if (remote := entry.source.remote) and not remote.fetched:
            raise SourceError(f"There is no copy of {remote.address} on this computer yet.")
        data = read_source(entry.source) if whole is None else whole
        if entry.has_former_style:
            entry = entry.model_copy(update={"style": refitted(entry.style, data), "has_former_style": False})
        if entry.subset is None:
            return cls(entry, data)
        try:
            rows = entry.subset.rows_in(data)
        except ValueError as error:
            raise SourceError(f"The list of rows in {entry.name} is damaged. Make the layer again.") from error
        if rows is None:
            raise SourceError(
                f"{entry.source.path.name} has changed since {entry.name} was made from it, so the saved rows "
                "could be other features. Restore the file, or make the layer again."
            )
        if len(rows) < len(unpack_rows(entry.subset.rows)) or entry.subset.fingerprint != data.fingerprint:
            subset = entry.subset.model_copy(update={"rows": pack_rows(rows), "fingerprint": data.fingerprint})
            return cls(entry.model_copy(update={"subset": subset}), subset.of(data, rows))
        return cls(entry, entry.subset.of(data, rows))

    @classmethod
    def read_or_keep(cls, entry: LayerEntry) -> Self:
        """A layer whose file cannot be read keeps its entry, so that saving the project does not lose it."""
        try:
            return cls.read(entry)
        except SourceError as error:
            return cls(entry, problem=str(error))

    def subset(self, rows: Ints, name: str, uses: Uses | None = None) -> "MapLayer":
        """A new layer of some of this one's rows, which were picked by `uses`."""
        rows = np.sort(rows)
        of = self.entry.subset
        packed = pack_rows(unpack_rows(of.rows)[rows] if of else rows)
        subset = Subset(
            rows=packed, fingerprint=(of or self.data).fingerprint, uses=merged_uses(uses or {}, of.uses if of else {})
        )
        changes = {"id": layer_id(name, self.entry.source), "name": name, "subset": subset, "visible": True}
        return MapLayer(self.entry.model_copy(update=changes), subset.of(self.data, rows))

    @property
    def fills_the_map(self) -> bool:
        """Whether it is drawn as a choropleth or a heat map."""
        kind = self.entry.style.kind
        return kind == "heat" or (kind == "graduated" and self.shapes.kind == Kind.POLYGON)

    @property
    def is_live(self) -> bool:
        """Whether it is the result of a plan, which runs again when its sources change."""
        return bool(self.entry.recipe and not self.entry.recipe.frozen)

    @property
    def provenance(self) -> str:
        """Where its rows come from, for a person."""
        recipe, remote = self.entry.recipe, self.entry.source.remote
        if remote:
            return f"{remote.address}, {'which stays on its server' if remote.on_server else remote.age}"
        if recipe is None:
            return str(self.entry.source.path)
        return (
            f"{'Frozen result' if recipe.frozen else 'Result'} of: {recipe.question or recipe.plan}"
            if recipe.plan
            else "Drawn by hand"
        )

    @property
    def lacks_copy(self) -> bool:
        """Whether it is from a server, and has to be fetched before it has any data."""
        return bool(
            (remote := self.entry.source.remote) and (not remote.fetched or (self.problem and not self.entry.subset))
        )

    @property
    def coverage(self) -> str:
        """How it falls short of what its server has now, if that is known: by its area, or by being an earlier copy."""
        remote = self.entry.source.remote
        if remote is None or self.problem:
            return ""
        area = f"The layer {self.name} covers only {remote.area_text}; the rest was not fetched from its server."
        earlier = f"The layer {self.name} is the copy {remote.age}, since its server is out of reach."
        return " ".join([area] * bool(remote.area) + [earlier] * bool(remote.failure))

    @property
    def figures(self) -> list[Column]:
        """Its numeric fields."""
        return [column for column in self.columns.values() if column.numbers is not None]

    def changed(self, **changes: object) -> Self:
        return replace(self, entry=self.entry.model_copy(update=changes))

    @property
    def marks(self) -> frozenset[str]:
        return frozenset([*self.entry.private_fields, *[ALL_FIELDS] * self.entry.private])

    @property
    def field_digest(self) -> str:
        names = "\0".join(sorted(map(mark_key, self.columns)))
        return hashlib.blake2b(names.encode(errors="replace"), digest_size=8).hexdigest()

    def lost_marks(self, marks: Iterable[str]) -> list[str]:
        """The marked fields that the file no longer has, unless the analyst has looked at its fields since."""
        if self.problem or not (marks := set(marks) - {ALL_FIELDS}) or self.entry.fields_seen == self.field_digest:
            return []
        present = set(map(mark_key, (*self.columns, *self.data.position_fields)))
        return sorted(mark for mark in marks if mark_key(mark) not in present)

    def with_marks(self, marks: frozenset[str] | None) -> Self:
        """With these fields private; ALL_FIELDS makes the whole layer so."""
        if marks is None:
            return self
        return self.changed(private=ALL_FIELDS in marks, private_fields=tuple(sorted(marks - {ALL_FIELDS})))

    @property
    def origin(self) -> object:
        """The same for layers that were made from one source."""
        return self.entry.source.path, self.entry.source.layer

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def visible(self) -> bool:
        return self.entry.visible

    @property
    def shapes(self) -> Shapes:
        return self.data.shapes

    @property
    def columns(self) -> dict[str, Column]:
        return self.data.columns

    @property
    def remarks(self) -> list[str]:
        """Why it has no data, or what was guessed or repaired."""
        return [*filter(None, [self.problem, self.privacy_warning, self.coverage]), *self.data.warnings]

    @property
    def privacy_warning(self) -> str | None:
        lost = and_list(self.lost_marks(self.marks))
        if not lost:
            return None
        return (
            f"{self.name} no longer has {lost}, which you marked private. Nothing of the layer is sent to a model "
            f"until you have checked {SET_IN_FIELDS}."
        )

    @cached_property
    def aliases(self) -> dict[str, str]:
        """The file's own, unless one is another field's name too; then the analyst's."""
        given = {name: column.alias for name, column in self.columns.items() if column.alias}
        uses = Counter(text.casefold() for text in (*self.columns, *given.values(), *self.entry.aliases.values()))
        return {name: alias for name, alias in given.items() if uses[alias.casefold()] == 1} | self.entry.aliases

    def title(self, field_name: str) -> str:
        return self.aliases.get(field_name, field_name)

    def labels(self, rows: Ints) -> list[str]:
        """What to call each feature."""
        if self.data.label_column is None:
            return [f"{self.name} row {row}" for row in rows]
        column, places = self.data.column_at(self.data.label_column.name, rows)
        prefix = f"{self.title(column.name)} " if column.numbers is not None else ""
        return [
            one_line(f"{prefix}{cell}")[:200] if present else f"{self.name} row {row}"
            for row, cell, present in zip(rows, column.cells(places), column.present[places], strict=True)
        ]

    @cached_property
    def classes(self) -> Ints | None:
        """Each row's class under the style, or None if all are drawn alike."""
        style = self.entry.style
        column = self.columns.get(style.field or "")
        return style.classify(column) if column is not None and style.kind != "single" and style.classes else None


def read_source(source: Source) -> Layer:
    """Its file or its copy; or what there is to know of a table that stays on its server, which is contacted."""
    if source.remote and source.remote.on_server:
        from mapchat.services.postgis.survey import open_table  # psycopg takes a moment to load

        return open_table(source)
    return read_layer(source)


def mark_key(name: str) -> str:
    """Equal for the spellings that saving a file again can give a field: `Birth Date` and `birth_date`."""
    return re.sub(r"[\s_-]+", "", fold(name)) or name


def merged_uses(*several: Uses) -> dict[str, list[str]]:
    layers = dict.fromkeys(layer for uses in several for layer in uses)
    return {layer: sorted({name for uses in several for name in uses.get(layer, ())}) for layer in layers}


def layer_id(name: str, source: Source) -> str:
    """The same for the same source, so that a session's results still apply when a command reads it again."""
    digest = hashlib.blake2b(f"{source.path}\0{source.layer}".encode(errors="replace"), digest_size=3).hexdigest()
    return f"{re.sub(r'[^a-z0-9]+', '_', name.lower())[:30]}-{digest}"


def held_here(layer: MapLayer) -> MapLayer:
    """With all of its rows at hand, and numbered from 0. Raises TooManyRowsError if a server has too many."""
    return replace(layer, data=layer.data.whole) if layer.data.on_server else layer
