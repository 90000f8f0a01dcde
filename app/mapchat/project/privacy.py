"""What must not reach a language model."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from mapchat.formats.table_positions import holds_pairs, holds_shapes, names_a_position
from mapchat.geo.column import Column
from mapchat.geo.layer import Layer
from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import ALL_FIELDS, POSITION, MapLayer, Uses, mark_key
from mapchat.project.snapshot import Snapshot

_EVERYTHING = frozenset([ALL_FIELDS])
_COARSE_STEPS = 10  # to a degree
_CENTRED = 0.01  # of the view's size
_SAMPLE = 50


@dataclass(frozen=True)
class Privacy:
    fields: dict[str, frozenset[str]] = field(default_factory=dict)  # withheld, by layer id; ALL_FIELDS for all
    positions: frozenset[str] = frozenset()  # the layers with a private field that says where a feature is
    allowed: dict[str, frozenset[str]] = field(default_factory=dict)  # the other fields of the layers in `fields`

    @classmethod
    def of(cls, snapshot: Snapshot, removed: Iterable[str] = ()) -> "Privacy":
        """A mark covers every layer that was made from the same source. `removed` layers had marks when they went."""
        fields = {layer: _EVERYTHING for layer in removed if not snapshot.find(layer)}
        positions, allowed = set(), {}
        for layer in snapshot.layers:
            if not (marks := marks_of(snapshot, layer)):
                continue
            withheld = _covered(layer, marks)
            if _gives_position(layer, marks, withheld):
                positions.add(layer.id)
                withheld = _covered(layer, {*marks, *(name for name in layer.columns if _locates(layer, name))})
            fields[layer.id] = _EVERYTHING if ALL_FIELDS in marks or layer.lost_marks(marks) else withheld
            allowed[layer.id] = frozenset(layer.columns) - withheld
        privacy = cls(fields, frozenset(positions), allowed)
        # Which rows a layer has is itself computed from the fields that picked them.
        while picked := [
            layer.id
            for layer in snapshot.layers
            if not privacy.hides_layer(layer.id) and privacy.covers(_made_with(layer, snapshot))
        ]:
            fields.update(dict.fromkeys(picked, _EVERYTHING))
        return privacy

    def hides_layer(self, layer_id: str) -> bool:
        return ALL_FIELDS in self.fields.get(layer_id, ())

    def covers(self, uses: Uses) -> bool:
        """Whether something that used these fields is withheld. A field that is gone may be private by a new name."""
        return any(
            self.hides_layer(layer)
            or not self.allowed[layer].issuperset(set(used) - {POSITION})
            or (POSITION in used and layer in self.positions)
            for layer, used in uses.items()
            if layer in self.fields
        )

    def public(self, snapshot: Snapshot) -> Snapshot:
        """The map without its private layers and fields. All that a model is given is built from this."""
        kept = [layer for layer in snapshot.layers if not self.hides_layer(layer.id)]
        layers = tuple(self._public_layer(layer) if layer.id in self.fields else layer for layer in kept)
        selection = FeatureSet() if self.covers(snapshot.selection_uses) else snapshot.selection
        return replace(snapshot, layers=layers, selection=selection.only(*(layer.id for layer in layers)))

    def stated_view(self, snapshot: Snapshot) -> View | None:
        """A coarser view to name, if this one or the pin is centred where a feature's position is private."""
        view = snapshot.view
        reach = _CENTRED * max(view.width, view.north - view.south)
        boxes = [(x - reach, y - reach, x + reach, y + reach) for x, y in filter(None, (view.center, snapshot.pin))]
        hidden = (layer for layer in snapshot.layers if layer.id in self.positions or self.hides_layer(layer.id))
        if view.width > 1 or not any(_centred_in(layer.data, box) for layer in hidden for box in boxes):
            return None
        west, south = (math.floor(edge * _COARSE_STEPS) / _COARSE_STEPS for edge in (view.west, view.south))
        east, north = (math.ceil(edge * _COARSE_STEPS) / _COARSE_STEPS for edge in (view.east, view.north))
        return View(west, south, east, north)

    def _public_layer(self, layer: MapLayer) -> MapLayer:
        """One whose position is private becomes a table."""
        columns = {name: column for name, column in layer.columns.items() if name in self.allowed[layer.id]}
        data = replace(layer.data, columns=columns, warnings=())
        if layer.id in self.positions:
            data = data.without_positions()
        return replace(layer, data=data)


def marks_of(snapshot: Snapshot, layer: MapLayer) -> frozenset[str]:
    """The marks of privacy that the analyst set on this layer, or on another from the same source."""
    return frozenset(mark for other in snapshot.layers if other.origin == layer.origin for mark in other.marks)


def _made_with(layer: MapLayer, snapshot: Snapshot) -> Uses:
    """A plan's result can hold any field of its sources."""
    if layer.entry.recipe:
        return dict.fromkeys(snapshot.lineage_of(layer) - {layer.id}, (ALL_FIELDS,))
    return layer.entry.subset.uses if layer.entry.subset else {}


def _covered(layer: MapLayer, marks: Iterable[str]) -> frozenset[str]:
    """The marked fields, the parts taken out of them, and the fields that they were taken out of."""
    keys = set(map(mark_key, marks))
    named = [column for column in layer.columns.values() if keys & {mark_key(column.name), mark_key(column.part_of)}]
    return frozenset(name for column in named for name in (column.name, column.part_of) if name)


def _gives_position(layer: MapLayer, marks: Iterable[str], withheld: Iterable[str]) -> bool:
    placed_by = set(map(mark_key, layer.data.position_fields))  # a field of shapes is no longer among the columns
    is_marked = not placed_by.isdisjoint(map(mark_key, marks))
    return not layer.data.is_table and (is_marked or any(_locates(layer, name) for name in withheld))


def _locates(layer: MapLayer, name: str) -> bool:
    return name in layer.data.position_fields or names_a_position(name) or _holds_positions(layer.columns[name])


def _holds_positions(column: Column) -> bool:
    return column.type == "text" and (holds_shapes(column.texts[:_SAMPLE]) or holds_pairs(column.texts[:_SAMPLE]))


def _centred_in(data: Layer, box: tuple[float, float, float, float]) -> bool:
    """Of a layer on a server, which is not asked, any box that it may have a feature in."""
    if data.on_server:
        return data.shapes.extent is not None
    shapes = data.shapes
    x, y = (shapes.west + shapes.east) / 2, (shapes.south + shapes.north) / 2
    return bool(((x >= box[0]) & (y >= box[1]) & (x <= box[2]) & (y <= box[3])).any())
