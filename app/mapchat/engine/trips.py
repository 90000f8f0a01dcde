"""Measures a plan's trips on a street network, and notes what was assumed and what could not be reached."""

import math
from dataclasses import replace

import numpy as np

from mapchat.engine import relations, spatial
from mapchat.engine.caveats import Trip
from mapchat.engine.context import Context
from mapchat.engine.frame import Frame
from mapchat.engine.spatial import Side
from mapchat.geo.arrays import Floats, Geometries, Ints, Mask
from mapchat.geo.shapes import Kind, Shapes
from mapchat.plan import nodes as n
from mapchat.plan.faults import absence
from mapchat.plan.limits import MAX_PAIRS
from mapchat.plan.travel import manner, streets_of
from mapchat.project.map_layer import held_here


def distances(subjects: Side, targets: Side, by: n.Travel | None, context: Context, limit: float = math.inf) -> Floats:
    """To the nearest target, in metres or seconds; infinite if there is none. `limit` only saves work."""
    return Trips(by, context).costs(subjects, targets) if by else spatial.distances(subjects, targets, limit=limit)


def nearest(subjects: Side, targets: Side, step: n.Nearest, context: Context) -> tuple[Ints, Ints, Floats]:
    limit = relations.metres(step.limit) if step.limit else math.inf
    if step.by:
        return Trips(step.by, context).nearest(subjects, targets, step.count, limit)
    return spatial.nearest(subjects, targets, step.count, limit=limit)


def pairs(frame: Frame, other: Frame, related: n.Related, context: Context, most: int = MAX_PAIRS) -> tuple[Ints, Ints]:
    """Positions in each frame of the related rows."""
    if related.distance and related.distance.by:
        limit = relations.metres(related.distance)
        return Trips(related.distance.by, context).pairs(*relations.sides(frame, other), limit, related, most)
    return relations.pairs(frame, other, relations.relation_of(related), related, most)


class Trips:
    def __init__(self, by: n.Travel, context: Context) -> None:
        from mapchat.engine.streets import Cost, network_of  # it loads scipy's graphs, which few questions need

        layer = streets_of(by)
        self._network, self._inbound = network_of(held_here(layer), by.mode), by.inbound
        self._cost: Cost = "time" if by.timed else "length"
        if self._network.is_empty:
            raise absence(by, f"No line of {layer.name} is open to trips{manner(by)}. Layer › Streets says which are.")
        self._noted, self._key = context.caveats.trips, (layer.id, by.mode, by.timed)
        assumed = self._network.assumptions(self._cost)
        self._noted.setdefault(self._key, Trip(layer.name, by.mode, assumed, self._network.looks_unsplit))

    def costs(self, subjects: Side, targets: Side) -> Floats:
        left, _, found = self.nearest(subjects, targets, 1, math.inf)
        costs = np.full(len(subjects), np.inf)
        costs[left] = found
        return costs

    def nearest(self, subjects: Side, targets: Side, count: int, limit: float) -> tuple[Ints, Ints, Floats]:
        """One nearest is looked for at any distance, which tells what is too far from what cannot be reached."""
        reach = math.inf if count == 1 else limit
        left, right, costs = self._network.nearest(
            subjects, targets, count, cost=self._cost, limit=reach, inbound=self._inbound
        )
        lost = relations.can_relate(subjects, targets) & bool(len(targets.placed()))
        lost[left] = False
        self._note(lost if reach == math.inf else lost & self._network.off_network(subjects), targets)
        kept = costs <= limit
        return left[kept], right[kept], costs[kept]

    def count_within(self, subjects: Side, targets: Side, limit: float) -> Ints:
        self._note(self._stranded(subjects), targets)
        return self._network.count_within(subjects, targets, limit, cost=self._cost, inbound=self._inbound)

    def pairs(self, subjects: Side, targets: Side, limit: float, node: n.Node, most: int) -> tuple[Ints, Ints]:
        self._note(self._stranded(subjects), targets)
        try:
            return self._network.pairs_within(
                subjects, targets, limit, cost=self._cost, inbound=self._inbound, most=most
            )
        except spatial.TooManyPairsError as error:
            raise relations.too_many_pairs(node, most) from error

    def reached(self, origins: Side, limit: float, *, together: bool = False) -> tuple[Shapes, Shapes]:
        """The streets that are reached from each origin, and an area around them.

        If `together`, the first row has those of all the origins, and the other rows have no shape.
        """
        self._note(np.zeros(0, bool), origins)
        found = self._network.reach(origins, limit, cost=self._cost, inbound=self._inbound, together=together)
        streets, areas = np.full((2, len(origins)), None, object)
        streets[: len(found[0])], areas[: len(found[1])] = (each[: len(origins)] for each in found)
        return Shapes.of(streets), Shapes.of(areas)

    def routes(self, subjects: Side, targets: Side) -> Geometries:
        return self._network.routes(subjects, targets, cost=self._cost, inbound=self._inbound)

    def _stranded(self, side: Side) -> Mask:
        return np.asarray(self._network.off_network(side) & (side.kinds != Kind.NONE))

    def _note(self, unreachable: Mask, targets: Side) -> None:
        """A plan can measure the same trips twice, to pick rows and to show them."""
        trip = self._noted[self._key]
        self._noted[self._key] = replace(
            trip,
            unreachable=max(trip.unreachable, int(unreachable.sum())),
            stranded=max(trip.stranded, int(self._stranded(targets).sum())),
        )
