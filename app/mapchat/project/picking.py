"""Which features a click or a box on the map means."""

import numpy as np
import shapely

from mapchat.geo.shapes import Kind
from mapchat.geo.view import View
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot

_MOST_COMPARED = 200


def feature_at(snapshot: Snapshot, spot: View) -> FeatureSet:
    """The feature of the topmost layer that touches the small box: the nearest to its middle, then the smallest."""
    for layer in snapshot.visible_layers:
        rows = layer.shapes.intersecting(spot)[:_MOST_COMPARED]
        if len(rows):
            shapes = layer.shapes.geometries(rows)
            order = np.lexsort((shapely.area(shapes), shapely.distance(shapes, shapely.Point(spot.center))))
            return FeatureSet({layer.id: rows[order[:1]]})
    return FeatureSet()


def features_in(snapshot: Snapshot, box: View, layer_id: str | None) -> FeatureSet:
    """The features in the box: the chosen layer's if any, else the topmost layer's that has some, polygons last."""
    layers = sorted(
        snapshot.visible_layers, key=lambda layer: (layer.id != layer_id, layer.shapes.kind == Kind.POLYGON)
    )
    found = (FeatureSet({layer.id: layer.shapes.intersecting(box)}) for layer in layers)
    return next(filter(len, found), FeatureSet())
