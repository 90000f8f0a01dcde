"""Spatial joins and new shapes, on whole arrays, geodesic, and in batches that can be stopped."""

from mapchat.engine.spatial.bins import binned
from mapchat.engine.spatial.buffers import buffered
from mapchat.engine.spatial.centroids import centres
from mapchat.engine.spatial.joins import TooManyPairsError, any_related, count_related, related_pairs
from mapchat.engine.spatial.neighbours import distances, nearest
from mapchat.engine.spatial.overlay import clipped, erased, intersections
from mapchat.engine.spatial.placing import border_repeats, containing, in_direction
from mapchat.engine.spatial.sides import Predicate, Relation, Side
from mapchat.engine.spatial.unions import dissolved

__all__ = [
    "Predicate",
    "Relation",
    "Side",
    "TooManyPairsError",
    "any_related",
    "binned",
    "border_repeats",
    "buffered",
    "centres",
    "clipped",
    "containing",
    "count_related",
    "dissolved",
    "distances",
    "erased",
    "in_direction",
    "intersections",
    "nearest",
    "related_pairs",
]
