"""The map at one moment. Workers are handed one of these, so the window can go on changing."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal

from mapchat.errors import MissingDataError
from mapchat.geo.view import WORLD, View
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import Inputs, MapLayer, Subset, Uses

NOMINAL_WIDTH = 1600  # of a view that is in no window


@dataclass(frozen=True, eq=False)
class Snapshot:
    layers: tuple[MapLayer, ...] = field(default=(), repr=False)  # the top one first
    view: View = WORLD
    selection: FeatureSet = field(default_factory=FeatureSet)
    pin: tuple[float, float] | None = None  # longitude, latitude
    pixels_wide: int = NOMINAL_WIDTH
    selection_uses: Uses = field(default_factory=dict)  # what picked the selection, if an answer did
    units: Literal["metric", "imperial"] = "metric"  # for the scale bar, and for a question that names none
    awaited: Mapping[str, Subset] = field(default_factory=dict)  # the saved selection of layers with no data yet, by id

    @property
    def visible_layers(self) -> list[MapLayer]:
        return [layer for layer in self.layers if layer.visible and not layer.problem]

    def find(self, id_or_name: str) -> MapLayer | None:
        """The layer with that id, else with that name, else with that name in any case."""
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

    def all_shown(self) -> "Snapshot":
        """A copy with every layer visible, as a result layer's plan sees the map."""
        return replace(self, layers=tuple(layer.changed(visible=True) for layer in self.layers))

    def sources_of(self, layer: MapLayer) -> dict[str, MapLayer | None]:
        """What its plan reads, by the plan's names. A layer that was added again is known by its name."""
        sources = layer.entry.recipe.sources if layer.entry.recipe else {}
        found = {name: self.find(own) or self.find(name) for name, own in sources.items()}
        return {name: None if each and each.id == layer.id else each for name, each in found.items()}

    def inputs_of(self, layer: MapLayer) -> Inputs:
        """The data and street settings of a result layer's sources. Its plan must run again when one changes."""
        sources = self.sources_of(layer).values()
        return tuple(part for each in sources for part in ((each.data, each.entry.streets) if each else (None,)))

    def lineage_of(self, layer: MapLayer) -> set[str]:
        """Its id, and those of all the layers that it was computed from, whether or not they are still here."""
        found, pending = {layer.id}, [layer]
        while pending:
            own = pending.pop()
            sources = [each for each in self.sources_of(own).values() if each]
            pending += [each for each in sources if each.id not in found]
            found |= {*(each.id for each in sources), *(own.entry.recipe.sources.values() if own.entry.recipe else ())}
        return found

    @property
    def drawn_area(self) -> MapLayer | None:
        """The topmost shape that was drawn by hand."""
        return next((each for each in self.visible_layers if each.entry.recipe and not each.entry.recipe.plan), None)

    def with_layer(self, changed: MapLayer) -> "Snapshot":
        layers = tuple(changed if layer.id == changed.id else layer for layer in self.layers)
        return replace(self, layers=layers).with_awaited_selection()

    def with_awaited_selection(self) -> "Snapshot":
        """With the saved rows selected in each layer that has data now, unless they could be other features."""
        if not self.awaited:
            return self
        selection, awaited = self.selection, {}
        for layer in (layer for layer in self.layers if layer.id in self.awaited):
            with suppress(ValueError):
                if layer.lacks_copy:
                    awaited[layer.id] = self.awaited[layer.id]
                elif (rows := self.awaited[layer.id].rows_in(layer.data)) is not None:
                    selection |= FeatureSet({layer.id: rows})
        return replace(self, selection=selection, awaited=awaited)

    def extent(self) -> View | None:
        """The box around all the visible data; None if there is none."""
        return View.around(layer.shapes.extent for layer in self.visible_layers)

    def extent_of(self, features: FeatureSet) -> View | None:
        found = ((self.find(layer), rows) for layer, rows in features.items())
        return View.around(layer.data.extent_of(rows) for layer, rows in found if layer)
