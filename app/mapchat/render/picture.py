"""Everything that a frame shows."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from PySide6.QtGui import QImage

from mapchat.geo.shapes import Kind
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.render import backdrop
from mapchat.render.illustration import NO_ILLUSTRATION, Illustration
from mapchat.render.tiles import Tile
from mapchat.render.viewport import Viewport

_MOST_MARKED_POINTS, _MOST_MARKED_SHAPES = 400, 120
_CROWD = 500
_receded_layers: WeakKeyDictionary[MapLayer, MapLayer] = WeakKeyDictionary()  # so that a frame's cache still knows it


def _receded(layer: MapLayer) -> MapLayer:
    """A crowd of plain points as specks, which leave the choropleth or heat map that was made of them readable."""
    style = layer.entry.style
    if layer.shapes.kind != Kind.POINT or style.kind != "single" or len(layer.data) <= _CROWD:
        return layer
    if layer not in _receded_layers:
        specks = {"size": min(style.size, 2.0), "outline": None, "opacity": style.opacity / 2, "label_field": None}
        _receded_layers[layer] = layer.changed(style=style.model_copy(update=specks))
    return _receded_layers[layer]


@dataclass(frozen=True, eq=False)
class Picture:
    snapshot: Snapshot
    viewport: Viewport
    highlight: FeatureSet = field(default_factory=FeatureSet)
    flash: FeatureSet = field(default_factory=FeatureSet)
    tiles: tuple[tuple[Tile, QImage], ...] = ()  # coarser ones first
    tile_credit: str = ""
    backdrop: bool = True
    labels: bool = True
    illustration: Illustration = NO_ILLUSTRATION  # of the answer that `highlight` is the features of

    @property
    def drawn_layers(self) -> list[MapLayer]:
        """The top one first. An answer's choropleth is among them. `served.with_extracts` makes a server's drawable."""
        layers = [layer for layer in self.snapshot.visible_layers if not layer.data.is_table]
        summed_up = {each for layer in layers if layer.fills_the_map for each in self.snapshot.lineage_of(layer)}
        summed_up.difference_update(self.highlight.layers)
        layers = [_receded(layer) if layer.id in summed_up else layer for layer in layers]
        if choropleth := self.illustration.choropleth:
            over = [layer for layer in layers if layer.id in self.illustration.over_choropleth]
            return [*over, choropleth, *(layer for layer in layers if layer not in over)]
        return layers

    @property
    def marked(self) -> FeatureSet:
        """The highlighted features that are drawn as such."""
        if self.illustration.replaces_highlight:
            return FeatureSet()
        return self.highlight.only(*(layer.id for layer in self.drawn_layers))

    @property
    def fades_the_rest(self) -> bool:
        """Whether those are too many to mark, so that they keep their own look and all else is faded."""
        marked = self.marked
        points = marked.only(*(layer.id for layer in self.drawn_layers if layer.shapes.kind == Kind.POINT))
        return len(marked) > _MOST_MARKED_POINTS or len(marked) - len(points) > _MOST_MARKED_SHAPES

    @property
    def credits(self) -> list[str]:
        shown = self.backdrop and backdrop.strength(self.viewport)
        return [
            *(layer.entry.credit for layer in self.drawn_layers),
            self.tile_credit,
            backdrop.CREDIT if shown else "",
        ]
