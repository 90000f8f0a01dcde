"""The graph of one search: the links, cut at the ports that it starts from."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from mapchat.engine.streets.links import Cost, Links
from mapchat.engine.streets.ports import Ports
from mapchat.geo.arrays import Floats, Ints, offsets_of
from mapchat.progress import checkpoint


class Way(NamedTuple):
    """What a search adds up, and whether it runs against the traffic, from the end of a trip to its start."""

    links: Links
    cost: Cost
    hop_rate: float  # the cost of a metre off the streets
    backward: bool

    def reversed(self) -> "Way":
        return self._replace(backward=not self.backward)

    @property
    def rates(self) -> Floats:
        """The cost of a metre of each link to this search, from its tail and from its head."""
        rates = self.links.paces if self.cost == "time" else np.where(np.isfinite(self.links.paces), 1, np.inf)
        return rates[::-1] if self.backward else rates

    @property
    def dearest(self) -> float:
        """No trip along the streets costs more."""
        return float(np.sum((self.links.ends[1] - self.links.ends[0]) * self.rates, where=np.isfinite(self.rates)))


class Exits(NamedTuple):
    """How ports are reached. Each array has two rows: from the node before each port, and from the one after it."""

    nodes: Ints
    costs: Floats  # with the hop
    measures: Floats  # of those nodes

    def at(self, positions: Ints) -> "Exits":
        return Exits(self.nodes[:, positions], self.costs[:, positions], self.measures[:, positions])


class Graph:
    """A piece runs from one cut to the next. Since every source is a cut, no trip begins inside a piece."""

    def __init__(self, way: Way, sources: Ports) -> None:
        checkpoint()
        links, self.way = way.links, way
        self.cuts = np.union1d(links.ends, sources.measure)
        self.cut_nodes = np.full(len(self.cuts), -1, np.int32)
        self.cut_nodes[np.searchsorted(self.cuts, links.ends)] = links.nodes
        inner = np.flatnonzero(self.cut_nodes < 0)
        self.cut_nodes[inner] = links.junction_count + np.arange(len(inner))
        self.size = links.junction_count + len(inner)
        link = links.link_at(self.cuts)
        self.pieces = np.flatnonzero(link[:-1] == link[1:])  # the cut at which each starts
        self.piece_links = link[self.pieces]
        self.rates = way.rates[:, self.piece_links]
        # Of the arcs between two nodes only the cheapest is kept.
        starts, stops = np.hstack([self.pieces, self.pieces + 1]), np.hstack([self.pieces + 1, self.pieces])
        weights = np.abs(self.cuts[stops] - self.cuts[starts]) * self.rates.ravel()
        keys = self._keys(self.cut_nodes[starts], self.cut_nodes[stops])
        kept = _cheapest(keys, weights)
        kept = kept[np.isfinite(weights[kept])]
        self._arc_keys, self._arc_cuts, self._weights = keys[kept], np.array([starts, stops])[:, kept], weights[kept]
        self._heads = self.cut_nodes[stops[kept]]
        self._degrees = np.bincount(self.cut_nodes[starts[kept]], minlength=self.size)

    def _keys(self, tails: Ints, heads: Ints) -> Ints:
        return tails.astype(np.int64) * self.size + heads

    def node_at(self, measures: Floats) -> Ints:
        return self.cut_nodes[np.searchsorted(self.cuts, measures)]

    def entries(self, sources: Ports, groups: Ints) -> Ints:
        """The ports by which each group best enters at each node, by group. A tie goes to the earlier port."""
        return _cheapest(self._keys(groups, self.node_at(sources.measure)), sources.hop)

    def with_sources(self, sources: Ports) -> csr_array:
        """With a node for each owner after the streets' nodes. It has no way in, so no trip cuts through a park."""
        owners = sources.owners()
        entries = sources.at(self.entries(sources, sources.owner))
        degrees = np.bincount(np.searchsorted(owners, entries.owner), minlength=len(owners))
        weights = np.concatenate([self._weights, entries.hop * self.way.hop_rate])
        heads = np.concatenate([self._heads, self.node_at(entries.measure)])
        offsets = offsets_of(np.concatenate([self._degrees, degrees])).astype(np.int32)
        return csr_array((weights, heads, offsets), shape=(self.size + len(owners),) * 2)

    def exits(self, ports: Ports) -> Exits:
        piece = np.searchsorted(self.cuts[self.pieces], ports.measure, side="right") - 1
        cuts = self.pieces[piece] + np.array([[0], [1]])
        metres = np.abs(self.cuts[cuts] - ports.measure)
        costs = metres * np.where(metres > 0, self.rates[:, piece], 0) + ports.hop * self.way.hop_rate
        return Exits(self.cut_nodes[cuts], costs, self.cuts[cuts])

    def arcs(self, nodes: Ints) -> Floats:
        """The measures at the start and the end of each step of a path, in two rows."""
        arcs = np.searchsorted(self._arc_keys, self._keys(nodes[:-1], nodes[1:]))
        return np.asarray(self.cuts[self._arc_cuts[:, arcs]])


def _cheapest(keys: Ints, costs: Floats) -> Ints:
    """The position of the first cheapest item with each key, by key."""
    order = np.argsort(keys, kind="stable")
    is_first = np.diff(keys[order], prepend=-1) != 0
    least = np.minimum.reduceat(costs[order], np.flatnonzero(is_first))
    order = order[costs[order] == least[np.cumsum(is_first) - 1]]
    return np.asarray(order[np.diff(keys[order], prepend=-1) != 0])


def spread(matrix: csr_array, starts: Ints, limit: float) -> tuple[Floats, Ints, Ints]:
    """For each node, the cost from the nearest of the starts, the node before it, and that start."""
    checkpoint()
    costs, before, start = dijkstra(matrix, indices=starts, limit=limit, min_only=True, return_predecessors=True)
    return costs, before, start
