"""The best route between two features, as a line to draw."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from mapchat.engine.spatial.distance import between_points
from mapchat.engine.streets.graph import Graph, Way, spread
from mapchat.engine.streets.ports import Ports
from mapchat.geo.arrays import Floats, Ints

_DETOUR = 2  # a first search goes this many times as far as the straight line, which nearly always finds the route


def routes(way: Way, sources: Ports, ends: Ports, pairs: Ints) -> Iterator[tuple[int, shapely.Geometry]]:
    """The position and the line of each pair that has a route. `pairs` has the sources' owners, then the ends'."""
    usable = np.flatnonzero(np.isin(pairs[0], sources.owner) & np.isin(pairs[1], ends.owner))
    if not len(usable):
        return
    graph, owners = Graph(way, sources), sources.owners()
    matrix, exits = graph.with_sources(sources), graph.exits(ends)
    usable = usable[np.argsort(pairs[0, usable], kind="stable")]
    for group in np.split(usable, np.flatnonzero(np.diff(pairs[0, usable])) + 1):
        owner = pairs[0, group[:1]]
        entries, start = sources.of(owner), graph.size + np.searchsorted(owners, owner)
        firsts, stops = (np.searchsorted(ends.owner, pairs[1, group] + step) for step in (0, 1))
        straight = between_points(entries.x[:1], entries.y[:1], ends.x[firsts], ends.y[firsts])
        limit = _DETOUR * float((straight + ends.hop[firsts]).max() + entries.hop[0]) * way.hop_rate
        costs, before, _ = spread(matrix, start, limit)
        for position, first, stop in zip(group, firsts, stops, strict=True):
            near = exits.at(np.arange(first, stop))
            if (costs[near.nodes] + near.costs).min() > limit:
                limit = math.inf
                costs, before, _ = spread(matrix, start, limit)
            totals = costs[near.nodes] + near.costs
            end, port = divmod(int(totals.argmin()), stop - first)
            if np.isfinite(totals[end, port]):
                nodes = _path_to(near.nodes[end, port], before)
                entry = np.where(graph.node_at(entries.measure) == nodes[0], entries.hop, np.inf).argmin()
                last = first + port
                steps = np.column_stack([graph.arcs(nodes), [near.measures[end, port], ends.measure[last]]])
                streets, _ = way.links.paths(*steps)
                xy = np.vstack([[entries.x[entry], entries.y[entry]], streets, [ends.x[last], ends.y[last]]])
                yield position, _line(xy[::-1] if way.backward else xy)


def _path_to(node: int, before: Ints) -> Ints:
    """The nodes in order, without the source's own."""
    nodes = []
    while before[node] >= 0:
        nodes.append(node)
        node = before[node]
    return np.array(nodes[::-1])


def _line(xy: Floats) -> shapely.Geometry:
    """Cut at the antimeridian, with no vertex twice in a row."""
    xy = xy[np.append(True, np.diff(xy, axis=0).any(axis=1))]
    parts = np.split(xy, np.flatnonzero(np.abs(np.diff(xy[:, 0])) > 180) + 1)
    for at in range(1, len(parts)):
        (x1, y1), (x2, y2) = parts[at - 1][-1], parts[at][0]
        edge = math.copysign(180, x1)
        y = y1 + (y2 - y1) * (edge - x1) / (x2 + 2 * edge - x1 or 1)
        parts[at - 1], parts[at] = np.vstack([parts[at - 1], [edge, y]]), np.vstack([[-edge, y], parts[at]])
    lines = [shapely.LineString(part) for part in parts if np.ptp(part, axis=0).any()]
    return lines[0] if len(lines) == 1 else shapely.MultiLineString(lines)
