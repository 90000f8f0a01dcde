"""What must not reach a language model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mapchat.formats.table_positions import names_a_position
from mapchat.geo.shapes import Shapes
from mapchat.project.map_layer import ALL_FIELDS, POSITION, MapLayer
from mapchat.project.snapshot import Snapshot


@dataclass(frozen=True)
class Privacy:
    fields: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by layer id; ALL_FIELDS for a whole layer
    positions: frozenset[str] = frozenset()  # the layers with a private field that says where a feature is

    @classmethod
    def of(cls, snapshot: Snapshot, removed: Iterable[str] = ()) -> "Privacy":
        """A mark covers every layer that was made from the same source. `removed` layers had marks when they went."""
        marks: dict[object, set[str]] = {}
        for layer in snapshot.layers:
            marks.setdefault(layer.origin, set()).update(layer.entry.private_fields, [ALL_FIELDS] * layer.entry.private)
        gone = {layer: frozenset([ALL_FIELDS]) for layer in removed if not snapshot.find(layer)}
        marked = {layer.id: frozenset(marks[layer.origin]) for layer in snapshot.layers if marks[layer.origin]}
        placed = (layer.id for layer in snapshot.layers if _gives_position(layer, marked.get(layer.id, ())))
        return cls(gone | marked, frozenset(placed))

    def hides_layer(self, layer_id: str) -> bool:
        return ALL_FIELDS in self.fields.get(layer_id, ())

    def covers(self, uses: Mapping[str, Sequence[str]]) -> bool:
        """Whether something that used these fields, by layer id, has to be withheld."""
        return any(
            self.hides_layer(layer)
            or ALL_FIELDS in used
            or not self.fields[layer].isdisjoint(used)
            or (POSITION in used and layer in self.positions)
            for layer, used in uses.items()
            if layer in self.fields
        )

    def public(self, snapshot: Snapshot) -> Snapshot:
        """The map without its private layers and fields. All that a model is given is built from this."""
        kept = [layer for layer in snapshot.layers if not self.hides_layer(layer.id)]
        layers = tuple(self._public_layer(layer) if layer.id in self.fields else layer for layer in kept)
        return replace(snapshot, layers=layers, selection=snapshot.selection.only(*(layer.id for layer in layers)))

    def _public_layer(self, layer: MapLayer) -> MapLayer:
        """One whose position is private becomes a table."""
        columns = {name: column for name, column in layer.columns.items() if name not in self.fields[layer.id]}
        data = replace(layer.data, columns=columns)
        if layer.id in self.positions:
            data = replace(data, shapes=Shapes.none(len(data)), crs=None, is_table=True, position_fields=())
        return replace(layer, data=data)


def _gives_position(layer: MapLayer, fields: Iterable[str]) -> bool:
    return not layer.data.is_table and any(
        name in layer.data.position_fields or names_a_position(name) for name in fields
    )
