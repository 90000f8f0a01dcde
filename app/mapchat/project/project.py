"""The open project. It has no Qt in it, and is changed from one thread only: by a workspace's commands."""

import hashlib
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from mapchat.bundled import RESOURCES
from mapchat.errors import InputError
from mapchat.formats.source import Source
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Kind
from mapchat.geo.text import one_line, unused_name
from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import LayerEntry, MapLayer, Uses, layer_id
from mapchat.project.privacy import Privacy, marks_of
from mapchat.project.snapshot import Snapshot
from mapchat.project.style import Style, default_style
from mapchat.storage import Value

MAX_INSTRUCTIONS_CHARACTERS = 4000


class Preferences(Value):
    """What a project holds besides its layers and its view."""

    instructions: str = Field("", max_length=MAX_INSTRUCTIONS_CHARACTERS)  # for a language model
    removed_private: tuple[str, ...] = ()  # layers that had private marks, which earlier turns may still quote
    kept_marks: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # theirs, by source, should they come back
    basemap: str = ""  # an XYZ address, or "" for the offline backdrop
    basemap_credit: str = ""
    glossary: dict[str, str] = Field(default_factory=dict)  # what the analyst's own terms mean


def project_key(project_id: str, path: Path | None) -> str:
    """What memory is filed under: the id and the path, so that a copied file shares none."""
    return hashlib.blake2b(f"{project_id}\0{path}".encode(errors="replace"), digest_size=12).hexdigest()


def _source_key(source: Source) -> str:
    """The same for a file that was moved, or saved again in another format."""
    return source.path.name.partition(".")[0].casefold() + f"/{source.layer}" * (
        source.layer not in (None, source.path.stem)
    )


class Project:
    def __init__(self, snapshot: Snapshot | None = None, preferences: Preferences | None = None) -> None:
        self.id = uuid.uuid4().hex
        self.path: Path | None = None
        self.snapshot = snapshot or Snapshot()
        self.preferences = preferences or Preferences()
        self.modified = False
        self.file_stamp: str | None = None  # of the file as last read or written
        self.highlight = FeatureSet()  # what an answer or a search points out; never saved

    @property
    def title(self) -> str:
        return self.path.stem if self.path else "Untitled"

    @property
    def folder(self) -> Path:
        """Where to offer to save: beside the project, or else beside its data."""
        files = [
            self.path,
            *(layer.entry.source.path for layer in self.snapshot.layers if not layer.entry.source.remote),
        ]
        return next(
            (file.parent for file in files if file and file.name and not file.is_relative_to(RESOURCES)), Path.home()
        )

    @property
    def key(self) -> str:
        return project_key(self.id, self.path)

    @property
    def saved_key(self) -> str | None:
        return self.key if self.path else None

    @property
    def privacy(self) -> Privacy:
        return Privacy.of(self.snapshot, self.preferences.removed_private)

    def add_sources(self, read: Iterable[tuple[str, Source, Layer]], *, stacked: bool = True) -> list[MapLayer]:
        """Add layers that have just been read."""
        return [
            self.add_layer(
                MapLayer(LayerEntry(id=layer_id(name, source), name=name, source=source), data).with_marks(
                    self._marks_for(source)
                ),
                stacked=stacked,
            )
            for name, source, data in read
        ]

    def _marks_for(self, source: Source) -> frozenset[str]:
        """The marks of privacy on every layer, here or removed, that came from a file of that name."""
        alike = (layer for layer in self.snapshot.layers if _source_key(layer.entry.source) == _source_key(source))
        return frozenset(self.preferences.kept_marks.get(_source_key(source), ())).union(
            *(layer.marks for layer in alike)
        )

    def add_layer(self, layer: MapLayer, *, stacked: bool = True, styled: bool = False) -> MapLayer:
        """Unless `styled`, it gets a style. If `stacked`, the order is points, lines, polygons, tables; else last."""
        layers = list(self.snapshot.layers)
        colors = [other.entry.style.color for other in layers if not other.data.is_table]
        if layer.entry.subset:  # it lies on the layer that it was taken from, so it must not get that one's colour
            colors += [layer.entry.style.color] * len(layers)
        over_polygons = any(other.shapes.kind == Kind.POLYGON for other in layers)
        layer = layer.changed(
            id=unused_name(layer.id, (other.id for other in layers)),
            name=unused_name(layer.name, (other.name for other in layers)),
            style=layer.entry.style
            if styled
            else default_style(layer.shapes.kind, colors, over_polygons=over_polygons, data=layer.data),
        )
        kind = max(layer.shapes.kind, Kind.POINT)
        below = (n for n, other in enumerate(layers) if other.shapes.kind >= kind or other.data.is_table)
        layers.insert(next(below, len(layers)) if stacked and not layer.data.is_table else len(layers), layer)
        self._edit(replace(self.snapshot, layers=tuple(layers)))
        return layer

    def remove_layer(self, layer_id: str) -> None:
        """Removes the layer. Its marks of privacy stay, for its turns, layers of its source, and its return."""
        gone = self.snapshot.layer(layer_id)
        marks = marks_of(self.snapshot, gone)
        layers = tuple(
            layer.with_marks(marks) if layer.origin == gone.origin else layer
            for layer in self.snapshot.layers
            if layer is not gone
        )
        if layer_id in self.privacy.fields:
            self.set_preferences(removed_private=(*self.preferences.removed_private, layer_id))
        if marks and not gone.entry.recipe:
            self.set_preferences(
                kept_marks=self.preferences.kept_marks | {_source_key(gone.entry.source): tuple(sorted(marks))}
            )
        selection = self.snapshot.selection.only(*(layer.id for layer in layers))
        self.highlight = self.highlight.only(*(layer.id for layer in layers))
        self._edit(replace(self.snapshot, layers=layers, selection=selection))

    def mark_private(self, layer_id: str, marks: frozenset[str]) -> None:
        """Field names, or ALL_FIELDS; for every layer that was made from the same source, as its fields are now."""
        marked = self.snapshot.layer(layer_id)
        layers = tuple(
            layer.with_marks(marks).changed(fields_seen=layer.field_digest if marks else "")
            if layer.origin == marked.origin
            else layer
            for layer in self.snapshot.layers
        )
        key = _source_key(marked.entry.source)
        self.set_preferences(kept_marks={each: own for each, own in self.preferences.kept_marks.items() if each != key})
        self._edit(replace(self.snapshot, layers=layers))

    def reorder(self, layer_ids: Sequence[str]) -> None:
        """Tables stay last. An order that comes to the same is not an unsaved change."""
        layers = sorted(self.snapshot.layers, key=lambda layer: (layer.data.is_table, layer_ids.index(layer.id)))
        if tuple(layers) != self.snapshot.layers:
            self._edit(replace(self.snapshot, layers=tuple(layers)))

    def change_layer(self, layer_id: str, **changes: object) -> None:
        self._edit(self.snapshot.with_layer(self.snapshot.layer(layer_id).changed(**changes)))

    def preview_style(self, layer_id: str, style: Style) -> None:
        self.snapshot = self.snapshot.with_layer(self.snapshot.layer(layer_id).changed(style=style))

    def rename_layer(self, layer_id: str, name: str) -> None:
        name = one_line(name)
        if not name or any(other.name == name and other.id != layer_id for other in self.snapshot.layers):
            raise InputError("A layer needs a name that no other layer has.")
        self.change_layer(layer_id, name=name)

    def replace_data(self, fresh: MapLayer) -> None:
        """Take a layer's source as it is now. Its selection and highlight go if the rows may have changed."""
        snapshot, old = self.snapshot, self.snapshot.find(fresh.id)
        if old is None:
            return
        if fresh.data.fingerprint != old.data.fingerprint:
            others = [layer.id for layer in snapshot.layers if layer is not old]
            self.highlight = self.highlight.only(*others)
            snapshot = replace(snapshot, selection=snapshot.selection.only(*others))
        is_moved = fresh.entry.source.model_dump() != old.entry.source.model_dump()  # as saved: a copy's age is not
        self.modified |= is_moved or fresh.entry.recipe != old.entry.recipe
        read = ("source", "subset", "recipe", *("style", "has_former_style") * old.entry.has_former_style)
        entry = old.entry.model_copy(update={name: getattr(fresh.entry, name) for name in read})
        self.snapshot = snapshot.with_layer(replace(fresh, entry=entry))

    def set_preferences(self, **changes: object) -> None:
        before, self.preferences = self.preferences, self.preferences.model_copy(update=changes)
        self.modified |= self.preferences != before

    def set_view(self, view: View, pixels_wide: int | None = None) -> None:
        self.snapshot = replace(self.snapshot, view=view, pixels_wide=pixels_wide or self.snapshot.pixels_wide)

    def select(self, features: FeatureSet, uses: Uses | None = None) -> None:
        """`uses` are the fields by which an answer picked them. Changing its selection by hand keeps those."""
        before, features = self.snapshot, features.only(*(layer.id for layer in self.snapshot.layers))
        if uses is None:
            uses = (
                before.selection_uses
                if before.selection_uses and len(features - before.selection) < len(features)
                else {}
            )
        self.snapshot = replace(before, selection=features, selection_uses=uses, awaited={})

    def set_pin(self, position: tuple[float, float] | None) -> None:
        self.snapshot = replace(self.snapshot, pin=position)

    def _edit(self, snapshot: Snapshot) -> None:
        """An unsaved change, which panning and selecting are not."""
        self.snapshot, self.modified = snapshot, True
