"""What must not reach a language model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mapchat.project.map_layer import ALL_FIELDS, MapLayer
from mapchat.project.snapshot import Snapshot


@dataclass(frozen=True)
class Privacy:
    fields: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by layer id; ALL_FIELDS for a whole layer

    @classmethod
    def of(cls, snapshot: Snapshot, removed: Iterable[str] = ()) -> "Privacy":
        """A mark covers every layer that was made from the same source. `removed` layers had marks when they went."""
        marks: dict[object, set[str]] = {}
        for layer in snapshot.layers:
            marks.setdefault(layer.origin, set()).update(layer.entry.private_fields, [ALL_FIELDS] * layer.entry.private)
        gone = {layer: frozenset([ALL_FIELDS]) for layer in removed if not snapshot.find(layer)}
        return cls(
            gone | {layer.id: frozenset(marks[layer.origin]) for layer in snapshot.layers if marks[layer.origin]}
        )

    def hides_layer(self, layer_id: str) -> bool:
        return ALL_FIELDS in self.fields.get(layer_id, ())

    def covers(self, uses: Mapping[str, Sequence[str]]) -> bool:
        """Whether something that used these fields, by layer id, has to be withheld."""
        return any(
            self.hides_layer(layer) or ALL_FIELDS in used or not self.fields[layer].isdisjoint(used)
            for layer, used in uses.items()
            if layer in self.fields
        )

    def public(self, snapshot: Snapshot) -> Snapshot:
        """The map without its private layers and fields. All that a model is given is built from this."""
        kept = [layer for layer in snapshot.layers if not self.hides_layer(layer.id)]
        layers = tuple(_without(layer, self.fields[layer.id]) if layer.id in self.fields else layer for layer in kept)
        return replace(snapshot, layers=layers, selection=snapshot.selection.only(*(layer.id for layer in layers)))


def _without(layer: MapLayer, fields: frozenset[str]) -> MapLayer:
    columns = {name: column for name, column in layer.columns.items() if name not in fields}
    return replace(layer, data=replace(layer.data, columns=columns))
