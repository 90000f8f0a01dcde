"""Streets and places that are laid out in metres, and NetworkX's view of them."""

import math

import networkx as nx
import numpy as np
import shapely
from pyproj import Transformer

from mapchat.engine.spatial import Side
from mapchat.geo.shapes import Shapes
from support.data import map_layer

_PLANE = Transformer.from_crs("+proj=aeqd +lon_0=10 +lat_0=50 +ellps=WGS84", "EPSG:4326", always_xy=True)


def in_degrees(geometries):
    return shapely.transform(geometries, lambda xy: np.column_stack(_PLANE.transform(*xy.T.tolist())))


def streets(*lines, name="streets", **columns):
    return map_layer(name, in_degrees([shapely.LineString(line) for line in lines]), **columns)


def places(*items, ids=None):
    """From pairs of coordinates, geometries, or None."""
    shapes = Shapes.of(in_degrees([shapely.Point(item) if isinstance(item, tuple) else item for item in items]))
    return Side(shapes, np.arange(len(items)), ids)


def grid(size, step=100):
    """Lines that share a vertex wherever they cross."""
    marks = [step * at for at in range(size)]
    return [[(x, y) for x in marks] for y in marks] + [[(x, y) for y in marks] for x in marks]


def reference_costs(lines, rates, points, hop_rate):
    """The cost from each point to each, the slow way. All is in metres on the plane.

    `rates` has the cost of a metre of each line, forward and backward, or None where that way is closed.
    """
    graph = nx.DiGraph()
    for line, (forward, backward) in zip(lines, rates, strict=True):
        for tail, head in nx.utils.pairwise(map(tuple, line)):
            for arc, rate in (((tail, head), forward), ((head, tail), backward)):
                if rate is not None and rate < graph.edges.get(arc, {"rate": np.inf})["rate"]:
                    graph.add_edge(*arc, rate=rate)
    core = graph.subgraph(max(nx.strongly_connected_components(graph), key=len))
    edges = sorted({tuple(sorted(arc)) for arc in core.edges})
    segments, feet, stops = shapely.linestrings(edges), [], {}
    for point in shapely.points(points):
        at = shapely.distance(point, segments).argmin()
        foot = segments[at].interpolate(segments[at].project(point))
        node = next((end for end in edges[at] if foot.distance(shapely.Point(end)) < 1e-6), foot.coords[0])
        feet.append((node, point.distance(foot) * hop_rate))
        stops.setdefault(edges[at], set()).add(node)
    cut = nx.DiGraph()
    for tail, head, rate in graph.edges(data="rate"):
        chain = {tail, head, *stops.get(tuple(sorted((tail, head))), ())}
        for one, other in nx.utils.pairwise(sorted(chain, key=lambda node: math.dist(tail, node))):
            cut.add_edge(one, other, weight=math.dist(one, other) * rate)
    reached = [nx.single_source_dijkstra_path_length(cut, node) for node, _ in feet]
    return np.array(
        [[out + costs[end] + back for end, back in feet] for costs, (_, out) in zip(reached, feet, strict=True)]
    )
