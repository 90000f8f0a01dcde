"""Runs a Query's steps, each of which yields a set of features."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely

from mapchat.errors import InputError, MissingDataError, QueryError
from mapchat.formats.source import Source
from mapchat.geo.arrays import NO_ROWS, Floats, Ints, Mask, mask_of, smallest
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.view import View
from mapchat.plan.v1 import (
    DISTANCE,
    Condition,
    Order,
    Query,
    Spatial,
    Step,
    alternatives,
)
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import LayerEntry, MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.query.conditions import judge
from mapchat.query.ordering import rank_figures
from mapchat.query.spatial import Part, passes

EarlierResults = Callable[[int], FeatureSet]  # by turn number; raises QueryError if it no longer applies
POINT_LAYER = "$point"


class HiddenLayerError(MissingDataError):
    def __init__(self, layer: MapLayer) -> None:
        super().__init__(f"The layer {layer.name} is hidden, and answers cover visible layers only.")
        self.layer_name = layer.name


@dataclass
class Outcome:
    parts: list[Part]
    undecided: list[Part] = field(default_factory=list)  # would match but for a missing value
    figures: Floats | None = None  # what they were ordered by
    unusable: Counter[str] = field(default_factory=Counter)

    @property
    def features(self) -> FeatureSet:
        return FeatureSet({part.layer.id: part.rows for part in self.parts if part.layer.id != POINT_LAYER})


class StepRunner:
    def __init__(self, query: Query, snapshot: Snapshot, earlier: EarlierResults) -> None:
        self._snapshot, self._earlier = snapshot, earlier
        self.outcomes: list[Outcome] = []
        for step in query.steps:
            self.outcomes.append(self._run(step))

    def view_of(self, step: Step) -> View:
        try:
            return View.checked(step.coordinates) if step.coordinates else self._snapshot.view
        except InputError as error:
            raise QueryError(str(error)) from error

    def count_outside(self, step: Step) -> int:
        """How many more features would match, were it not for the view."""
        layer = self._layer(str(step.layer))
        outside = layer.shapes.kinds != Kind.NONE
        outside[layer.shapes.in_view(self.view_of(step))] = False
        if step.rows is not None:
            outside &= mask_of(np.array(step.rows, np.int64), len(outside))
        if not step.where and not step.spatial:
            return int(outside.sum())
        return len(self._filtered(Part(layer, np.flatnonzero(outside)), step, Outcome([])).rows)

    def _run(self, step: Step) -> Outcome:
        outcome = Outcome([])
        outcome.parts = [self._filtered(part, step, outcome) for part in self._scope(step)]
        if step.plus:
            features = outcome.features
            for other in step.plus:
                features |= self.outcomes[other].features
                outcome.unusable += self.outcomes[other].unusable
            outcome.parts = self._parts(features) or outcome.parts
        if step.order:
            self._sort(step, step.order, outcome)
        elif step.limit or step.skip:
            outcome.parts = self._parts(outcome.features.sliced(step.skip, step.skip + (step.limit or 2**62)))
        return outcome

    def _layer(self, reference: str) -> MapLayer:
        layer = self._snapshot.layer(reference)
        if layer.problem:
            raise MissingDataError(f"The layer {layer.name} has no data. {layer.problem}")
        if not layer.visible:
            raise HiddenLayerError(layer)
        return layer

    def _parts(self, features: FeatureSet) -> list[Part]:
        return [Part(self._layer(layer), rows) for layer, rows in features.items()]

    def _scope(self, step: Step) -> list[Part]:
        if step.scope in ("point", "pin"):
            return [_point(step.coordinates or self._snapshot.pin)]
        if step.scope == "step":
            features = self.outcomes[step.ref or 0].features
        else:
            features = self._earlier(step.ref or 0) if step.scope == "turn" else self._snapshot.selection
        if step.in_view:
            shown = {part.layer.id: part.layer.shapes.in_view(self._snapshot.view) for part in self._parts(features)}
            features = FeatureSet({layer: rows[np.isin(rows, shown[layer])] for layer, rows in features.items()})
        if step.layer is None:
            return self._parts(features)
        layer = self._layer(step.layer)
        named = None if step.rows is None else np.array(step.rows, np.int64)
        if named is not None and len(named) and not (named.min() >= 0 and named.max() < len(layer.data)):
            raise QueryError(f"{layer.name} has rows 0 to {len(layer.data) - 1} only.")
        if step.scope == "layer":
            return [Part(layer, np.arange(len(layer.data)) if named is None else np.unique(named))]
        rows = layer.shapes.in_view(self.view_of(step)) if step.scope == "view" else features.rows(layer.id)
        return [Part(layer, rows if named is None else rows[np.isin(rows, named)])]

    def _filtered(self, part: Part, step: Step, outcome: Outcome) -> Part:
        """Three-valued: a row is kept while it could still match, and set aside at the end if undecided."""
        every_test: list[Condition | Spatial] = [*step.where, *step.spatial]
        lacking: dict[str, Mask] = {}
        for tests in alternatives(every_test):
            holds = np.zeros(len(part.rows), bool)
            unknown: dict[str, Mask] = {}
            for test in tests:
                if isinstance(test, Spatial):
                    holds |= passes(part, test, self.outcomes[test.to].parts)
                    continue
                verdict = judge(part.layer, part.rows, test)
                holds |= verdict.holds
                if verdict.unknown.any():
                    unknown[test.field] = verdict.unknown
            for name, mask in unknown.items():
                lacking[name] = lacking.get(name, False) | (mask & ~holds)
            kept = np.logical_or.reduce([holds, *unknown.values()])
            part, lacking = part.at(kept), {name: mask[kept] for name, mask in lacking.items()}
        if not lacking:
            return part
        undecided = np.logical_or.reduce(list(lacking.values()))
        outcome.undecided.append(part.at(undecided))
        outcome.unusable += Counter({name: int(mask.sum()) for name, mask in lacking.items()})
        return part.at(~undecided)

    def _sort(self, step: Step, order: Order, outcome: Outcome) -> None:
        wanted = step.skip + step.limit if step.limit else None
        targets, view = [] if order.to is None else self.outcomes[order.to].parts, self._snapshot.view
        by_part = [rank_figures(part, order, targets, view, wanted) for part in outcome.parts]
        figures = np.concatenate([np.empty(0), *by_part])
        usable = np.flatnonzero(np.isfinite(figures))
        if order.by != DISTANCE:
            outcome.unusable += Counter({order.field or order.by: len(figures) - len(usable)})
        keys = -figures[usable] if order.descending else figures[usable]
        chosen = smallest(keys, wanted or len(keys))[step.skip :]
        if step.limit == 1 and len(chosen):
            chosen = np.flatnonzero(np.isclose(keys, keys[chosen[0]], rtol=1e-12, atol=1e-9))
        chosen = usable[chosen]
        owners = np.repeat(np.arange(len(outcome.parts)), [len(part.rows) for part in outcome.parts])[chosen]
        rows = np.concatenate([NO_ROWS, *(part.rows for part in outcome.parts)])[chosen]
        # A set keeps each layer's rows together, so with several layers the one with the winner leads.
        leaders = owners[np.sort(np.unique(owners, return_index=True)[1])]
        outcome.parts = [Part(outcome.parts[n].layer, rows[owners == n]) for n in leaders] or [
            part.at(NO_ROWS) for part in outcome.parts
        ]
        outcome.figures = np.concatenate([np.empty(0), *(figures[chosen][owners == n] for n in leaders)])


def _point(position: tuple[float, ...] | None) -> Part:
    if position is None:
        raise QueryError("There is no pin on the map. Right-click the map to drop one.")
    if abs(position[0]) > 180 or abs(position[1]) > 90:
        raise QueryError(f"Latitude {position[1]:g}, longitude {position[0]:g} is not a place on Earth.")
    entry = LayerEntry(id=POINT_LAYER, name="The point", source=Source(path=Path()))
    rows: Ints = np.array([0])
    return Part(MapLayer(entry, Layer(Shapes.of([shapely.Point(position)]))), rows)
