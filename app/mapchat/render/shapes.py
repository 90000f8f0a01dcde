"""Draws a layer's shapes, each by the fastest way that still shows it."""

import numpy as np
from PySide6.QtGui import QBrush

from mapchat.geo.arrays import Ints, Mask, mask_of, offsets_of
from mapchat.geo.shapes import Paths, Shapes
from mapchat.progress import checkpoint
from mapchat.render.crowds import draw_crowd, is_crowd
from mapchat.render.markers import draw_markers
from mapchat.render.nesting import depths
from mapchat.render.outlines import Trace, draw_trace
from mapchat.render.surface import Surface, Symbol

_MARGIN_PX = 12
# Tuned on tests/bench: up to what size in pixels a shape is set as dots, by how many shapes are in view.
_DOT_SIZES = ((3000, 1.0), (40_000, 4.0), (np.inf, 7.0))
_MOST_CUT_OUT = 500  # among more polygons, a small one is drawn on a large one and not in a hole in it


def draw_shapes(
    surface: Surface, shapes: Shapes, symbols: list[Symbol], classes: Ints | None = None, only: Ints | None = None
) -> None:
    """`classes` gives each row's symbol; `only` limits the rows."""
    for left, box in surface.viewport.worlds(max(_MARGIN_PX, symbols[-1].size / 2)):
        checkpoint()
        if only is not None and len(only) < 1000:
            rows = only[shapes.bounds_touch(box, only)]
        else:
            shown = shapes.bounds_touch(box)
            shown = shown if only is None else shown & mask_of(only, len(shapes))
            if is_crowd(shapes, shown, symbols):
                draw_crowd(surface, shapes, shown, left, symbols, classes)
                continue
            rows = np.flatnonzero(shown)
        if not len(rows):
            continue
        for paths in (shapes.rings, shapes.lines):
            if len(paths.x):
                with_paths = rows[paths.row_starts[rows + 1] > paths.row_starts[rows]]
                _draw_paths(surface, shapes, paths, with_paths, left, symbols, classes)
        if len(shapes.points.x):
            _draw_points(surface, shapes, rows, left, symbols, classes)


def _draw_points(
    surface: Surface, shapes: Shapes, rows: Ints, left: float, symbols: list[Symbol], classes: Ints | None
) -> None:
    points = shapes.points
    if shapes.single_points:
        vertices = rows if len(points.x) == len(shapes) else points.row_starts[rows]
    else:
        vertices, _, owners = points.runs(rows)
        rows = rows[owners]
    x, y = surface.project(points.x[vertices], points.mercator_y[vertices], left)
    draw_markers(surface, x, y, symbols, None if classes is None else classes[rows])


def _draw_paths(
    surface: Surface, shapes: Shapes, paths: Paths, rows: Ints, left: float, symbols: list[Symbol], classes: Ints | None
) -> None:
    filled = paths is shapes.rings
    sizes = shapes.mercator_sizes[rows] * surface.scale
    limit = next(size for most, size in _DOT_SIZES if len(rows) <= most)
    small = sizes <= limit
    # Pale fills would vanish as dots, so those take the outline's colour.
    colors = [symbol.outline if filled and symbol.fill_opacity < 0.4 else symbol.color for symbol in symbols]
    large = rows[~small]
    levels = depths(shapes, large) if filled and classes is not None else np.zeros(len(large), np.int64)
    # A translucent fill would mix with the one under it, and pass for another class.
    mixes = 0.4 <= symbols[-1].fill_opacity < 1 and len(large) <= _MOST_CUT_OUT and levels.any()
    ground = QBrush(surface.image.copy()) if mixes else None
    _draw_classes(surface, paths, large, levels, left, symbols, classes, ground, filled=filled)
    if small.any():
        _scatter(surface, paths, rows[small], float(sizes[small].mean()), left, colors, classes, filled=filled)


def _draw_classes(
    surface: Surface,
    paths: Paths,
    rows: Ints,
    levels: Ints,
    left: float,
    symbols: list[Symbol],
    classes: Ints | None,
    ground: QBrush | None,
    *,
    filled: bool,
) -> None:
    """Level by level, and within each the thinnest symbol first. Above the first, fills are laid on `ground`."""
    groups = levels * len(symbols) + (0 if classes is None else classes[rows])
    traces = [
        (*divmod(group, len(symbols)), _trace(surface, paths, rows[groups == group], left))
        for group in np.flatnonzero(np.bincount(groups)).tolist()
    ]
    crowd = sum(len(trace.x) for _, _, trace in traces)
    for level, kind, trace in sorted(traces, key=lambda entry: (entry[0], symbols[entry[1]].size)):
        draw_trace(surface, trace, symbols[kind], filled=filled, crowd=crowd, ground=ground if level else None)
        if symbols[kind].is_sized:  # only the thinnest lines lose their width to a crowd
            crowd -= len(trace.x)


def _scatter(
    surface: Surface,
    paths: Paths,
    rows: Ints,
    size: float,
    left: float,
    colors: list[str],
    classes: Ints | None,
    *,
    filled: bool,
) -> None:
    """Set a few evenly spaced vertices of each shape; together they cover its few pixels."""
    first = paths.run_starts[paths.row_starts[rows]]
    span = paths.run_starts[paths.row_starts[rows + 1]] - first - 1
    samples = 1 if size < 0.6 else int(np.ceil(size * (2.5 if filled else 1.2))) + 1
    for share in np.linspace(0, 1, samples, endpoint=not filled):
        checkpoint()
        vertices = first + (span * share).astype(np.int32)
        x, y = surface.project(paths.x[vertices], paths.mercator_y[vertices], left)
        surface.scatter(x, y, colors, None if classes is None else classes[rows], 2 if len(rows) < 300 else 1)


def _trace(surface: Surface, paths: Paths, rows: Ints, left: float) -> Trace:
    vertices, sizes, owners = paths.runs(rows)
    x, y = surface.project(paths.x[vertices], paths.mercator_y[vertices], left)
    run_starts = offsets_of(sizes)[:-1]
    new_feature: Mask = np.append(True, owners[1:] != owners[:-1])
    trace = Trace(x, y, mask_of(run_starts, len(x)), mask_of(run_starts[new_feature], len(x)))
    return trace.simplified(surface.image.width(), surface.image.height())
