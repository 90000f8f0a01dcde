"""Draws layers that stay on a server, through stand-ins that hold what is in view."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mapchat.geo.arrays import NO_ROWS, Ints, places_among
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Kind
from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.project.style import Style
from mapchat.render.picture import Picture
from mapchat.render.viewport import Viewport

MOST_POINTS, MOST_SHAPES = 50_000, 20_000  # in a view, to be drawn one by one
_MARGIN = 0.15  # of the view's size, so that a small pan needs nothing new
_ZOOM_SPAN = 1.5
_CELL_PX, _BLUR_PX = 4, 14
_DENSITY_RAMP, _DENSITY_OPACITY = "purples", 0.75


class Wanted(NamedTuple):
    """What a layer is fetched for, other than a view."""

    data: Layer
    fields: tuple[str, ...]
    weight: str | None  # of a heat map

    @classmethod
    def of(cls, layer: MapLayer) -> "Wanted":
        style, names = layer.entry.style, layer.data.label_column
        fields = (name for name in (style.field, style.label_field, names and names.name) if name in layer.columns)
        return cls(layer.data, tuple(dict.fromkeys(map(str, fields))), style.field if style.kind == "heat" else None)


@dataclass(frozen=True, eq=False)
class Extract:
    """A layer's features in an area. If they are too many it has their `density`, and only the marked features."""

    wanted: Wanted
    area: View
    scale: float
    keys: Ints  # of the `features`, in order
    features: Layer
    density: Layer | None
    _layers: WeakKeyDictionary[MapLayer, tuple[MapLayer, ...]] = field(default_factory=WeakKeyDictionary, init=False)

    def covers(self, layer: MapLayer, viewport: Viewport) -> bool:
        is_close = 1 / _ZOOM_SPAN < viewport.scale / self.scale < _ZOOM_SPAN
        is_exact = self.density is None and self.features.shapes.single_points
        return self.wanted == Wanted.of(layer) and self.area.holds(viewport.view) and (is_close or is_exact)

    def serves(self, layer: MapLayer, picture: Picture) -> bool:
        """Whether fetching again would show no more."""
        has_marks = self.density is None or np.array_equal(self.keys, _marked(layer, picture))
        return self.covers(layer, picture.viewport) and has_marks

    def places_of(self, keys: Ints) -> Ints:
        """Their positions among the features. Over a density, a set is shown whole or not at all."""
        places = places_among(self.keys, keys)
        return NO_ROWS if self.density is not None and places.min(initial=0) < 0 else places[places >= 0]

    def layers(self, layer: MapLayer) -> tuple[MapLayer, ...]:
        """What is drawn in the layer's place. They are the same objects each time, so that a frame's cache holds."""
        if layer not in self._layers:
            style, found = layer.entry.style, [MapLayer(layer.entry, self.features)]
            if self.density is not None:
                if style.kind != "heat":
                    style = Style(
                        kind="heat", ramp=_DENSITY_RAMP, radius=_BLUR_PX, opacity=style.opacity * _DENSITY_OPACITY
                    )
                (weight,) = self.density.columns
                about = "density" if layer.entry.style.kind == "heat" else "density (zoom in for features)"
                about = layer.title(self.wanted.weight) if self.wanted.weight else about
                changes = {"id": f"{layer.id} density", "aliases": {weight: about}}
                entry = layer.entry.model_copy(
                    update=changes | {"style": style.model_copy(update={"field": weight, "label_field": None})}
                )
                marked = found[0].changed(style=Style(color=layer.entry.style.color), name=layer.name)
                found = [*[marked] * bool(len(self.keys)), MapLayer(entry, self.density)]
            self._layers[layer] = tuple(found)
        return self._layers[layer]


def served_layers(picture: Picture) -> list[MapLayer]:
    """Those that have to be fetched to be drawn."""
    return [layer for layer in picture.snapshot.visible_layers if layer.data.on_server and not layer.data.is_table]


def fetch(layer: MapLayer, picture: Picture, before: Extract | None = None) -> Extract:
    """Contacts the layer's server. The density of an extract from `before` is kept if it will do."""
    from mapchat.services.postgis import browsing
    from mapchat.services.postgis.layer import ServerLayer

    data, wanted, viewport = layer.data, Wanted.of(layer), picture.viewport
    assert isinstance(data, ServerLayer)
    if before and before.density is not None and before.covers(layer, viewport):
        area, scale, keys, density = before.area, before.scale, None, before.density
    else:
        area, scale, density = viewport.view.padded(_MARGIN), viewport.scale, None
        keys = browsing.few_keys(data, area, _most_drawn(layer))
    if keys is None:
        if density is None:
            density = browsing.density(data, area, _CELL_PX / scale, layer.columns.get(wanted.weight or ""))
        keys = _marked(layer, picture)
    features = browsing.to_draw(data, keys, wanted.fields, 0.2 / (viewport.scale * viewport.ratio))
    for each in filter(None, (features, density)):
        each.prepare()
    return Extract(wanted, area, scale, keys, features, density)


def with_extracts(picture: Picture, extracts: Mapping[str, Extract] | None = None) -> Picture:
    """With stand-ins for the layers on servers, which are fetched unless given. A layer that has none is left out."""
    served = served_layers(picture)
    if not served:
        return picture
    extracts = {layer.id: fetch(layer, picture) for layer in served} if extracts is None else extracts
    held = {
        layer.id: extracts[layer.id]
        for layer in served
        if layer.id in extracts and extracts[layer.id].wanted.data is layer.data
    }
    layers = tuple(
        each
        for layer in picture.snapshot.layers
        for each in (held[layer.id].layers(layer) if layer.id in held else () if layer in served else (layer,))
    )

    def renumbered(features: FeatureSet) -> FeatureSet:
        if not held.keys() & features.layers:
            return features
        return FeatureSet(
            {layer: held[layer].places_of(rows) if layer in held else rows for layer, rows in features.items()}
        )

    snapshot = replace(picture.snapshot, layers=layers, selection=renumbered(picture.snapshot.selection))
    return replace(picture, snapshot=snapshot, highlight=renumbered(picture.highlight), flash=renumbered(picture.flash))


def _most_drawn(layer: MapLayer) -> int:
    return MOST_POINTS if layer.shapes.kind == Kind.POINT else MOST_SHAPES


def _marked(layer: MapLayer, picture: Picture) -> Ints:
    """The keys that are selected or pointed out. A set that is too large to draw is left out whole."""
    sets = (each.rows(layer.id) for each in (picture.snapshot.selection, picture.highlight, picture.flash))
    return np.unique(np.concatenate([NO_ROWS, *(keys for keys in sets if len(keys) <= _most_drawn(layer))]))
