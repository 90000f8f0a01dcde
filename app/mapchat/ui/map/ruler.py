"""Measures a length or an area on the ellipsoid, as the points are clicked."""

from mapchat.ui.map.canvas import MapCanvas
from mapchat.ui.map.sketch_overlay import Sketch
from mapchat.ui.map.sketch_tool import SketchTool
from mapchat.workspace.sketches import Position, area_of, geodesic_path, length_of, measure_text
from mapchat.workspace.workspace import Workspace


class Ruler(SketchTool):
    def __init__(self, canvas: MapCanvas, workspace: Workspace, *, closes: bool) -> None:
        super().__init__(canvas, workspace)
        self.closes = closes

    def _sketch(self, points: list[Position]) -> Sketch:
        if not points:
            return Sketch(hint=f"Click {'the corners of an area' if self.closes else 'along a line'}. Esc leaves.")
        units, is_area = self._workspace.snapshot.units, self.closes and len(points) > 2
        route = [*points, points[0]] if is_area else points
        figure = measure_text(length_of(route), "m", units)
        if is_area:
            figure = f"{measure_text(area_of(points), 'm2', units)}\nperimeter {figure}"
        path = [(x, y) for x, y in geodesic_path(route).tolist()]
        hint = (
            "Click to measure again." if self._is_finished else "Double-click to finish. Backspace takes a point back."
        )
        return Sketch(tuple(self._points), path, is_area, figure, points[-1], f"{hint} Esc clears.")
