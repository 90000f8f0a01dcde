"""The figure that a query reports on, for each feature."""

import numpy as np
import shapely

from mapchat.errors import QueryError
from mapchat.geo.arrays import Floats, Geometries
from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import AREA, DISTANCE, LENGTH, Query, Step, alternatives
from mapchat.query.fields import is_date, numbers_of
from mapchat.query.result import MAX_LISTED, Result
from mapchat.query.spatial import Part, Ruler
from mapchat.query.statistics import clipped_sizes
from mapchat.query.steps import StepRunner


class Measurer:
    """A total of lengths or areas is clipped to the view and the places, and the result is marked as clipped."""

    def __init__(self, query: Query, runner: StepRunner, result: Result) -> None:
        self._query, self._runner, self._result = query, runner, result

    def numbers(self, part: Part, step: Step, within: Geometries | None = None) -> Floats:
        """The reported field for each row; `within` gives each row a further region."""
        query, field = self._query, self._query.field
        if field is None or (query.statistic == "count" and query.report == "groups"):
            return np.ones(len(part.rows))
        if field == DISTANCE:
            metres = Ruler(part.layer, self._runner.outcomes[query.to or 0].parts).distances(part.rows)
            return np.where(np.isfinite(metres), metres, np.nan)
        if query.statistic == "sum" and is_date(part.layer, field):
            raise QueryError(f"{field} holds dates, which cannot be added up.")
        if field in (AREA, LENGTH) and (query.statistic == "sum" or query.report == "share"):
            region = self._region(step)
            if within is not None and region is not None:
                unique = {id(shape): shape for shape in within}
                cut = {key: shapely.intersection(shape, region) for key, shape in unique.items()}
                within = np.array([cut[id(shape)] for shape in within], object)
            if within is not None or region is not None:
                self._result.clipped = True
                return clipped_sizes(part, field, np.full(len(part.rows), region, object) if within is None else within)
        return numbers_of(part.layer, field, part.rows)

    def _region(self, step: Step) -> shapely.Geometry | None:
        regions = []
        if step.scope == "step" and (inherited := self._region(self._query.steps[step.ref or 0])):
            regions.append(inherited)
        if step.scope == "view" and step.limit is None:
            regions.append(shapely.union_all([shapely.box(*box) for box in self._runner.view_of(step).boxes]))
        if step.limit is None:
            regions += self._places(step)
        return shapely.intersection_all(regions) if regions else None

    def _places(self, step: Step) -> list[shapely.Geometry]:
        """The shapes that the step's features have to be in."""
        places = [
            [part for test in tests for part in self._runner.outcomes[test.to].parts]
            for tests in alternatives(step.spatial)
            if all(test.relation == "inside" and not test.negate for test in tests)
        ]
        return [shapely.union_all([s for p in parts for s in p.layer.shapes.geometries(p.rows)]) for parts in places]

    def count_mostly_outside(self, part: Part, step: Step) -> int:
        """Only for a list of polygons that is short enough to be shown."""
        listed = self._query.report in ("list", "count") and 0 < len(part.rows) <= MAX_LISTED
        places = self._places(step) if listed and part.layer.shapes.kind == Kind.POLYGON else []
        if not places:
            return 0
        inside = clipped_sizes(part, AREA, np.full(len(part.rows), shapely.intersection_all(places), object))
        return int(np.sum(inside < numbers_of(part.layer, AREA, part.rows) / 2))
