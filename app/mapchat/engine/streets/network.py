"""A layer's streets for one way of travelling, and the questions that can be asked of them."""

import math
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import shapely

from mapchat.engine import spatial
from mapchat.engine.spatial import Side, TooManyPairsError
from mapchat.engine.spatial.allowance import Allowance
from mapchat.engine.spatial.batches import paced, stoppable
from mapchat.engine.spatial.ranking import Found
from mapchat.engine.streets import joining, searches
from mapchat.engine.streets.graph import Graph, Way, spread
from mapchat.engine.streets.links import Cost, Links
from mapchat.engine.streets.ports import Ports, Snapper
from mapchat.engine.streets.reach import WIDEST_MARGIN_M, area_around, points_beyond, streets_reached
from mapchat.engine.streets.routes import routes
from mapchat.engine.streets.rules import Rules
from mapchat.engine.streets.segments import Segments
from mapchat.geo.arrays import Floats, Geometries, Ints, Mask, mask_of
from mapchat.geo.parallel import in_parallel
from mapchat.geo.shapes import Kind, Paths
from mapchat.project.streets import StreetSettings

_MOST_TOUCHING = 50_000_000


class Network:
    """Immutable, so any thread may use it.

    A trip runs from the subject to the target, or the other way if it is `inbound`. Its `cost` is metres or seconds,
    with the hop at each end. A line or a polygon is no distance from what it touches. With ids, a feature is never
    paired with itself.
    """

    def __init__(self, lines: Paths, rules: Rules, settings: StreetSettings) -> None:
        self.settings, self._rules = settings, rules
        usable = np.flatnonzero(np.isfinite(rules.paces).any(axis=0))
        tails, owners = lines.edges(usable)
        ends, rows = np.array([tails, tails + 1]), usable[owners]
        segments = Segments(lines.x[ends], lines.y[ends], rules.paces[:, rows], rows).distinct()
        if len(segments) and settings.split_at_crossings:
            segments = joining.split_at_crossings(segments, rules.grade_separated).distinct()
        self._segments = joining.with_gaps_closed(segments).distinct() if len(segments) else segments
        self._links = Links.of(self._segments)
        self._snapper = Snapper(self._segments, self._links, settings.longest_hop_m)

    @property
    def is_empty(self) -> bool:
        """Whether no line is open to this way of travelling."""
        return not len(self._segments)

    @cached_property
    def looks_unsplit(self) -> bool:
        """Whether the lines plainly cross without meeting, so that `split_at_crossings` should be offered."""
        if self.settings.split_at_crossings:
            return False
        separated = self._rules.grade_separated
        return in_parallel(lambda segments: joining.looks_unsplit(segments, separated), [self._segments], slow=True)[0]

    def assumptions(self, cost: Cost) -> str:
        """For the answer's text."""
        split = "Lines were split where they cross." * self.settings.split_at_crossings
        return " ".join(filter(None, [self._rules.speed_words * (cost == "time"), self._rules.access_words, split]))

    @stoppable
    def off_network(self, side: Side) -> Mask:
        """The rows that have no position, or are farther than `settings.longest_hop_m` from any usable street."""
        return ~mask_of(self._snapper.ports(side).owner, len(side))

    @stoppable
    def nearest(
        self,
        subjects: Side,
        targets: Side,
        count: int = 1,
        *,
        cost: Cost,
        limit: float = math.inf,
        inbound: bool = False,
    ) -> tuple[Ints, Ints, Floats]:
        """As `spatial.nearest`. A subject that reaches no target has no pair."""
        if count < 1 or not limit >= 0:
            return Found.joined([])
        here, there = self._snapper.ports(subjects), self._snapper.ports(targets)
        found = searches.several_closest(
            self._way(cost, inbound), here, there, count, limit, (subjects.ids, targets.ids)
        )
        if _can_touch(subjects, targets):
            left, right = here.owners(), there.owners()
            touching = Found(*spatial.nearest(subjects.at(left), targets.at(right), count, limit=0))
            found = Found.joined([touching.among(left, right), found]).best(count, targets.ids)
        return found.at(np.argsort(found.subject, kind="stable"))

    @stoppable
    def pairs_within(
        self, subjects: Side, targets: Side, limit: float, *, cost: Cost, inbound: bool = False, most: int
    ) -> tuple[Ints, Ints]:
        """The positions of each subject and target within the limit. Raises TooManyPairsError past `most`."""
        batches, total = [], 0
        for batch in self._within(subjects, targets, limit, self._way(cost, inbound)):
            batches.append(batch)
            if (total := total + len(batch.subject)) > most:
                raise TooManyPairsError(most)
        found = Found.joined(batches)
        order = np.lexsort((found.target, found.subject))
        return found.subject[order], found.target[order]

    @stoppable
    def count_within(self, subjects: Side, targets: Side, limit: float, *, cost: Cost, inbound: bool = False) -> Ints:
        """How many of the targets' rows are within the limit of each subject."""
        counts = np.zeros(len(subjects), np.int64)
        for batch in self._within(subjects, targets, limit, self._way(cost, inbound)):
            np.add.at(counts, batch.subject, 1)
        return counts

    @stoppable
    def routes(self, subjects: Side, targets: Side, *, cost: Cost, inbound: bool = False) -> Geometries:
        """The line of the trip between each subject and the target at its position, drawn the way that it runs.

        None if there is no trip, or it has no length.
        """
        sides, pairs, way = [], [], self._way(cost, inbound)
        for side in (subjects, targets):
            rows, positions = np.unique(side.rows, return_inverse=True)
            sides.append(Side(side.shapes, rows))
            pairs.append(positions)
        if len(sides[0]) > len(sides[1]):
            sides, pairs, way = sides[::-1], pairs[::-1], way.reversed()
        lines, allowance = np.full(len(subjects), None, object), Allowance()
        for position, line in routes(
            way, self._snapper.ports(sides[0]), self._snapper.ports(sides[1]), np.array(pairs)
        ):
            allowance.spend(shapely.get_num_coordinates(line))
            lines[position] = line or None
        if _can_touch(subjects, targets):
            lines[paced(shapely.intersects, subjects.geometries(), targets.geometries())] = None
        return lines

    def reach(
        self, origins: Side, limit: float, *, cost: Cost, inbound: bool = False, together: bool = False
    ) -> tuple[Geometries, Geometries]:
        """For each origin, the streets reached and a polygon around them; None for one that reaches no street.

        If `together`, each array has one item, for all the origins. `inbound` trips end at the origins.
        """
        streets, areas = np.full((2, 1 if together else len(origins)), None, object)
        ports, way = self._snapper.ports(origins), self._way(cost, inbound)
        ports = ports.at(ports.hop * way.hop_rate < limit)
        if not len(owners := ports.owners()):
            return streets, areas
        ports = Ports.joined([ports, *self._ports_inside(origins, owners)])
        graph, allowance = Graph(way, ports), Allowance()
        matrix, limit = graph.with_sources(ports), min(limit, way.dearest + ports.hop.max() * way.hop_rate)
        reach_m = limit / float(np.median(way.rates.min(axis=0)))

        def draw(group: Ints) -> None:
            at = 0 if together else owners[group[0]]
            costs = spread(matrix, graph.size + group, limit)[0]
            streets[at] = streets_reached(graph, costs, limit)
            if streets[at] is not None:
                allowance.spend(shapely.get_num_coordinates(streets[at]))
                around = [streets[at], *origins.at(owners[group]).geometries(), *self._hops(ports.of(owners[group]))]
                # No trip ends on a stray fragment, so one that was not reached says nothing of the ground around it.
                links = self._links.sizeable & self._links.near(streets[at].bounds, WIDEST_MARGIN_M)
                beyond = partial(points_beyond, graph, costs, limit, links)
                areas[at] = area_around(np.array(around, object), reach_m, beyond)

        in_parallel(draw, np.split(np.arange(len(owners)), 1 if together else len(owners)), slow=True)
        return streets, areas

    def _way(self, cost: Cost, inbound: bool) -> Way:
        return Way(self._links, cost, self._rules.hop_pace if cost == "time" else 1, inbound)

    def _within(self, subjects: Side, targets: Side, limit: float, way: Way) -> Iterator[Found]:
        if not limit >= 0:
            return
        here, there, touching = self._snapper.ports(subjects), self._snapper.ports(targets), Found.joined([])
        if _can_touch(subjects, targets):
            left, right = here.owners(), there.owners()
            pairs = spatial.related_pairs(subjects.at(left), targets.at(right), "intersects", most=_MOST_TOUCHING)
            touching = Found(*pairs, np.zeros(len(pairs[0]))).among(left, right)
            yield touching
        known = np.append(np.sort(touching.subject * len(targets) + touching.target), -1)
        for batch in searches.within(way, here, there, limit):
            keys = batch.subject * len(targets) + batch.target
            is_new = known[np.searchsorted(known[:-1], keys)] != keys
            yield batch.at(is_new & searches.others(batch, subjects.ids, targets.ids))

    def _ports_inside(self, origins: Side, owners: Ints) -> Iterator[Ports]:
        """A polygon's trips may start at any vertex of the streets inside it."""
        links = self._links
        for owner in owners[origins.kinds[owners] == Kind.POLYGON]:
            polygon = origins.shapes.geometries(origins.rows[[owner]])[0]
            west, south, east, north = polygon.bounds
            near = np.flatnonzero((links.x >= west) & (links.x <= east) & (links.y >= south) & (links.y <= north))
            inside = near[shapely.intersects_xy(polygon, links.x[near], links.y[near])]
            yield Ports(
                np.full(len(inside), owner),
                links.measures[inside],
                np.zeros(len(inside)),
                links.x[inside],
                links.y[inside],
            )

    def _hops(self, ports: Ports) -> Geometries:
        """The shortest hop of each owner, as a line."""
        order = np.lexsort((ports.hop, ports.owner))
        ports = ports.at(order[ports.firsts()])
        ports = ports.at(ports.hop > 0)
        feet = self._links.points(ports.measure)
        feet[:, 0] += 360 * np.round((ports.x - feet[:, 0]) / 360)
        return np.asarray(shapely.linestrings(np.stack([np.column_stack([ports.x, ports.y]), feet], axis=1)))


def _can_touch(*sides: Side) -> bool:
    return any((side.kinds > Kind.POINT).any() for side in sides)
