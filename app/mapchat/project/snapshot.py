"""The map at one moment. Workers are handed one of these, so the window can go on changing."""

from dataclasses import dataclass, field, replace
from itertools import chain

from mapchat.errors import MissingDataError
from mapchat.geo.view import WORLD, View
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer, Uses

NOMINAL_WIDTH = 1600  # of a view that is in no window


@dataclass(frozen=True, eq=False)
class Snapshot:
    layers: tuple[MapLayer, ...] = field(default=(), repr=False)  # the top one first
    view: View = WORLD
    selection: FeatureSet = field(default_factory=FeatureSet)
    pin: tuple[float, float] | None = None  # longitude, latitude
    pixels_wide: int = NOMINAL_WIDTH
    selection_uses: Uses = field(default_factory=dict)  # what picked the selection, if an answer did

    @property
    def visible_layers(self) -> list[MapLayer]:
        return [layer for layer in self.layers if layer.visible and not layer.problem]

    def find(self, id_or_name: str) -> MapLayer | None:
        """By its id, else by its name, else by its name in any case."""
        found = chain(
            (layer for layer in self.layers if layer.id == id_or_name),
            (layer for layer in self.layers if layer.name == id_or_name),
            (layer for layer in self.layers if layer.name.casefold() == id_or_name.casefold()),
        )
        return next(found, None)

    def layer(self, id_or_name: str) -> MapLayer:
        found = self.find(id_or_name)
        if found is None:
            names = ", ".join(layer.name for layer in self.layers) or "none"
            raise MissingDataError(f"There is no layer {id_or_name!r} on the map. Its layers are: {names}.")
        return found

    def with_layer(self, changed: MapLayer) -> "Snapshot":
        return replace(self, layers=tuple(changed if layer.id == changed.id else layer for layer in self.layers))

    def extent(self) -> View | None:
        """Of all the visible data."""
        return View.around(layer.shapes.extent for layer in self.visible_layers)

    def extent_of(self, features: FeatureSet) -> View | None:
        found = ((self.find(layer), rows) for layer, rows in features.items())
        return View.around(layer.shapes.extent_of(rows) for layer, rows in found if layer)
