"""Shortest paths between the ports of two sides. A `Way` here is that of a search from the subjects."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from mapchat.engine.spatial.distance import earth_centred
from mapchat.engine.spatial.ranking import NOTHING, Found
from mapchat.engine.streets.graph import Graph, Way, spread
from mapchat.engine.streets.ports import Ports
from mapchat.geo.arrays import Ints, Mask, mask_of
from mapchat.progress import checkpoint, in_batches

_NEIGHBOURS = 256  # sources that are searched from in one small part of the graph
_CELLS_AT_ONCE = 150_000  # SciPy holds the GIL while it searches
_PAIRS_AT_ONCE = 1_000_000
_SHORTEST_RADIUS_M = 50
_WIDENING = 2


def closest(way: Way, subjects: Ports, targets: Ports, limit: float) -> Found:
    """Each subject's nearest target, by one search from all the targets at once."""
    if not len(subjects.owner) or not len(targets.owner):
        return NOTHING
    graph = Graph(way.reversed(), targets)
    targets = targets.at(np.sort(graph.entries(targets, np.zeros_like(targets.owner))))
    owners = targets.owners()
    costs, _, starts = spread(graph.with_sources(targets), graph.size + np.arange(len(owners)), limit)
    exits = graph.exits(subjects)
    totals = costs[exits.nodes] + exits.costs
    end, port = np.nonzero(np.isfinite(totals) & (totals <= limit))
    found = Found(subjects.owner[port], owners[starts[exits.nodes[end, port]] - graph.size], totals[end, port])
    return found.best(1, None)


def several_closest(
    way: Way, subjects: Ports, targets: Ports, count: int, limit: float, ids: tuple[Ints | None, Ints | None]
) -> Found:
    """Each subject's `count` nearest other features. The search widens for those that `closest` does not settle."""
    first = closest(way, subjects, targets, limit)
    settled = others(first, *ids) & (count == 1)
    found, waiting = [first.at(settled)], first.subject[~settled]
    if not len(waiting):
        return first
    radius = max(float(np.median(first.metres[~settled])) * math.sqrt(count), _SHORTEST_RADIUS_M * way.hop_rate)
    farthest = min(limit, way.dearest + (subjects.hop.max() + targets.hop.max()) * way.hop_rate)
    features = targets.owners() if ids[1] is None else np.unique(ids[1][targets.owners()])
    wanted = np.minimum(
        count, len(features) - (0 if ids[0] is None or ids[1] is None else np.isin(ids[0][waiting], features))
    )
    while len(waiting):
        near, kept = [NOTHING], 0
        for batch in within(way, subjects.of(waiting), targets, min(radius, limit)):
            near.append(batch.at(others(batch, *ids)))
            if sum(len(each.subject) for each in near) > 2 * kept + _PAIRS_AT_ONCE:
                near = [Found.joined(near).best(count, ids[1])]
                kept = len(near[0].subject)
        best = Found.joined(near).best(count, ids[1])
        done = (np.bincount(best.subject, minlength=waiting[-1] + 1)[waiting] >= wanted) | (radius >= farthest)
        found.append(best.at(np.isin(best.subject, waiting[done])))
        waiting, wanted, radius = waiting[~done], np.broadcast_to(wanted, done.shape)[~done], radius * _WIDENING
    return Found.joined(found)


def others(found: Found, subject_ids: Ints | None, target_ids: Ints | None) -> Mask:
    """Which pairs are of two different features."""
    if subject_ids is None or target_ids is None:
        return np.ones(len(found.subject), bool)
    return np.asarray(subject_ids[found.subject] != target_ids[found.target])


def within(way: Way, subjects: Ports, targets: Ports, limit: float) -> Iterator[Found]:
    """Every pair within the limit, once, in batches. The searches start from the side with fewer features."""
    if not len(subjects.owner) or not len(targets.owner):
        return
    if len(subjects.firsts()) <= len(targets.firsts()):
        yield from _from_each(way, subjects, targets, limit)
    else:
        for found in _from_each(way.reversed(), targets, subjects, limit):
            yield Found(found.target, found.subject, found.metres)


def _from_each(way: Way, sources: Ports, ends: Ports, limit: float) -> Iterator[Found]:
    """A search costs as much as its graph is large, so neighbouring sources share just the part that they reach."""
    graph, owners, firsts = Graph(way, sources), sources.owners(), sources.firsts()
    matrix, exits = graph.with_sources(sources), graph.exits(ends)
    order = cKDTree(earth_centred(sources.x[firsts], sources.y[firsts]).T, balanced_tree=False).indices
    for part in in_batches(len(order), _NEIGHBOURS):
        group = order[part]
        costs = dijkstra(matrix, indices=graph.size + group, limit=limit, min_only=True)
        least = (costs[exits.nodes] + exits.costs).min(axis=0)
        if not len(ports := np.flatnonzero(np.isfinite(least) & (least <= limit))):
            continue
        near, reached = exits.at(ports), ends.at(ports)
        nodes = np.flatnonzero(np.isfinite(costs) | mask_of(near.nodes.ravel(), len(costs)))
        local, columns, starts = matrix[nodes][:, nodes], np.searchsorted(nodes, near.nodes), reached.firsts()
        size = max(_CELLS_AT_ONCE // max(len(nodes), len(ports)), 1)
        for some in np.split(group, range(size, len(group), size)):
            checkpoint()
            table = dijkstra(local, indices=np.searchsorted(nodes, graph.size + some), limit=limit)
            totals = np.minimum(table[:, columns[0]] + near.costs[0], table[:, columns[1]] + near.costs[1])
            if len(starts) < len(ports):
                totals = np.minimum.reduceat(totals, starts, axis=1)
            source, end = np.nonzero(np.isfinite(totals) & (totals <= limit))
            yield Found(owners[some[source]], reached.owner[starts[end]], totals[source, end])
