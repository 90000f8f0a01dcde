"""Layers that are the results of plans: making one, and running it again."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mapchat.engine.export import result_layer
from mapchat.engine.result import Result
from mapchat.engine.running import run_plan
from mapchat.errors import MissingDataError, QueryError
from mapchat.geo.column import plain_array
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Kind
from mapchat.geo.text import unused_name
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.parsing import parse
from mapchat.plan.printing import plan_text
from mapchat.plan.reading import Reader
from mapchat.plan.subject import before_summary, summaries
from mapchat.project.map_layer import LayerEntry, MapLayer
from mapchat.project.recipe import MOST_MEMBERS, Outcome, Recipe
from mapchat.project.snapshot import Snapshot
from mapchat.project.style import Style, default_style, graduated

_FEW = 100
_BOLD_COLORS = ("#B2182B", "#332288", "#E69F00", "#225555")  # whose tints do not turn grey over another layer's


def layer_of_plan(plan: n.Plan, name: str, snapshot: Snapshot, question: str = "") -> MapLayer:
    """Runs a plan that stands alone, and returns its result as a layer. Raises QueryError if it cannot run."""
    plan = replace(plan, main=mappable(plan.main))
    result = run_plan(plan, Catalogue(snapshot.all_shown()))
    sources = {layer.id: layer for layer in _layers_read(result.plan)}
    numbered = (
        layer
        for table in n.walk(result.plan)
        if isinstance(table, n.Pipeline) and any(isinstance(step, n.Rows) and step.rows for step in table.steps)
        for layer in table.source.schema.layers
    )
    recipe = Recipe(
        plan=plan_text(plan),
        question=question,
        reading=Reader().reading(result.plan),
        sources={layer.name: layer.id for layer in sources.values()},
        fingerprints={layer.id: layer.data.fingerprint for layer in numbered},
    )
    entry = LayerEntry.of_recipe(unused_name(name, (layer.name for layer in snapshot.layers)), recipe)
    layer = _with_result(entry, result, snapshot)
    return layer.changed(style=_first_style(layer, snapshot))


def _first_style(layer: MapLayer, snapshot: Snapshot) -> Style:
    """A figure for each polygon is a choropleth from the start. Other results stand out from their sources."""
    in_use = [each.entry.style.color for each in snapshot.layers]
    style = default_style(
        layer.shapes.kind,
        in_use,
        data=layer.data if layer.shapes.kind == Kind.POINT and len(layer.data) <= _FEW else None,
    )
    figure = layer.columns.get(layer.data.figure or "")
    is_graded = figure and layer.shapes.kind == Kind.POLYGON and figure.distinct > 2
    if figure and is_graded:
        return graduated(style, figure)
    bold = {"color": min(_BOLD_COLORS, key=in_use.count), "size": 2.0, "fill_opacity": 0.35}
    if layer.shapes.kind != Kind.POLYGON:
        is_few = len(layer.data) <= _FEW
        bold |= {"size": style.size * (1.5 if is_few else 1), "fill_opacity": 1.0}
    return style.model_copy(update=bold)


def mappable(table: n.Pipeline) -> n.Pipeline:
    """One figure has no shape, so its layer is what it was taken over. A figure per polygon covers all of each."""
    first = next(iter(summaries(table)), None)
    if isinstance(first, n.Aggregate | n.Share):
        return before_summary(table)
    if isinstance(first, n.GroupInside) and (box := table.source.viewed) and not first.polygons.source.viewed:
        polygons = first.polygons
        whole = replace(
            first, polygons=replace(polygons, source=replace(polygons.source, scopes=(*polygons.source.scopes, box)))
        )
        steps = (
            whole if step is first else step for step in table.steps if step != n.Clip(n.table(box.name, *box.numbers))
        )
        return n.Pipeline(
            replace(table.source, scopes=tuple(each for each in table.source.scopes if each != box)), tuple(steps)
        )
    return table


def _layers_read(plan: n.Pipeline) -> Iterator[MapLayer]:
    return (layer for node in n.walk(plan) if isinstance(node, n.Source) for layer in node.schema.layers)


def run_again(layer: MapLayer, snapshot: Snapshot) -> MapLayer:
    """The result layer, run on today's sources. If that fails it has a `problem` and no rows, and keeps its plan."""
    recipe = layer.entry.recipe
    assert recipe
    try:
        result = run_plan(parse(recipe.plan), Catalogue(_as_the_plan_knows_it(layer, recipe, snapshot)))
        ids = {name: source.id for name, source in snapshot.sources_of(layer).items() if source}
        entry = layer.entry.model_copy(update={"recipe": recipe.model_copy(update={"sources": ids})})
        return _with_result(entry, result, snapshot)
    except QueryError as error:
        problem = f"{layer.name} cannot be worked out, and keeps its plan. {error}"
        return MapLayer(layer.entry, problem=problem, inputs=snapshot.inputs_of(layer))


def _as_the_plan_knows_it(layer: MapLayer, recipe: Recipe, snapshot: Snapshot) -> Snapshot:
    """A Snapshot of the result layer's sources alone, visible and under the names that its plan uses."""
    layers = []
    for name, source in snapshot.sources_of(layer).items():
        if source is None:
            raise MissingDataError(f"It needs the layer {name}. Add that again.")
        numbered_in = recipe.fingerprints.get(recipe.sources[name], source.data.fingerprint)
        if numbered_in != source.data.fingerprint and not source.problem:
            raise MissingDataError(f"It picks rows of {source.name} by number, and that has changed since.")
        layers.append(source.changed(name=name, visible=True))
    return Snapshot(tuple(layers), units=snapshot.units)


def _with_result(entry: LayerEntry, result: Result, snapshot: Snapshot) -> MapLayer:
    data = result_layer(result, for_map=True)
    layer = MapLayer(entry, replace(data, fingerprint=_digest(data)))
    layer.data.prepare()
    is_named = len(data) <= MOST_MEMBERS and data.label_column is not None
    members = tuple(layer.labels(np.arange(len(data)))) if is_named else None
    outcome = Outcome(count=len(data), members=members, digest=layer.data.fingerprint)
    layer = layer.changed(recipe=entry.recipe and entry.recipe.model_copy(update={"outcome": outcome}))
    return replace(layer, inputs=snapshot.inputs_of(layer))


def _digest(data: Layer) -> str:
    """A digest of the rows in order, so that a run that changes nothing keeps "those" and the selection."""
    arrays = [plain_array(column.array) for column in data.columns.values()]
    bounds = np.round([data.shapes.west, data.shapes.south, data.shapes.east, data.shapes.north], 7)
    digest = hashlib.blake2b(np.nan_to_num(bounds).tobytes(), digest_size=8)
    for array in arrays:
        if pa.types.is_floating(array.type):  # sums of floats differ in their last digits from run to run
            array = array.cast(pa.float32(), safe=False)
        digest.update("\0".join(array.cast(pa.string()).fill_null("").to_pylist()).encode(errors="replace"))
    return digest.hexdigest()
