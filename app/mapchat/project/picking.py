"""Which features a click or a box on the map means."""

from contextlib import suppress

import numpy as np
import shapely

from mapchat.errors import ServerError
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

_MOST_COMPARED = 200


def feature_at(snapshot: Snapshot, spot: View) -> FeatureSet:
    """The feature of the topmost layer that touches the small box: the nearest to its middle, then the smallest."""
    for layer in _within_reach(snapshot):
        with suppress(ServerError):  # the map says so, and the layers below go on working
            if not len(rows := layer.data.rows_at(spot, _MOST_COMPARED)):
                continue
            shapes = Shapes.geometries(*layer.data.shapes_at(rows))
            order = np.lexsort((shapely.area(shapes), shapely.distance(shapes, shapely.Point(spot.center))))
            return FeatureSet({layer.id: rows[order[:1]]})
    return FeatureSet()


def features_in(snapshot: Snapshot, box: View, layer_id: str | None) -> FeatureSet:
    """The features in the box: the chosen layer's if any, else the topmost layer's that has some, polygons last."""
    layers = sorted(
        _within_reach(snapshot), key=lambda layer: (layer.id != layer_id, layer.shapes.kind == Kind.POLYGON)
    )
    found = (FeatureSet({layer.id: layer.data.rows_in(box)}) for layer in layers)
    return next(filter(len, found), FeatureSet())


def _within_reach(snapshot: Snapshot) -> list[MapLayer]:
    return [layer for layer in snapshot.visible_layers if not layer.data.is_out_of_reach]
