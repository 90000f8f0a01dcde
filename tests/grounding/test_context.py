import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import shapely

from mapchat.conversation.tokens import estimate_tokens
from mapchat.geo.view import View
from mapchat.grounding.context import build_context
from mapchat.project.features import FeatureSet
from mapchat.project.opening import posed
from mapchat.project.snapshot import Snapshot
from support.data import WEST_TOWN, map_layer, table_layer
from support.talk import Talk


@pytest.fixture(scope="module")
def crowded():
    """Two layers of points that lie ever farther from the centre."""
    points = shapely.points(np.linspace(0, 0.9, 3000), 0)
    fields = {"OBJECTID": list(range(3000)), **{f"f{n}": ["x" * 500] * 3000 for n in range(20)}}
    first = map_layer("first", points, **fields, name=[f"Site {n}" for n in range(3000)])
    return Snapshot((first, map_layer("second", points[:50])), View(-1, -1, 1, 1))


def listed(context):
    return [(feature.layer, feature.row) for feature in context.features_in_extent]


def test_counts_summaries_and_rows(town):
    context = build_context(
        posed(town, WEST_TOWN, {"hospitals": [1]}, ["roads"]), "", max_features=200, max_tokens=6000
    )
    layers = {layer.name: layer for layer in context.layers}
    hospitals = layers["hospitals"]
    assert (hospitals.total_count, hospitals.in_extent_count, hospitals.listed_count, hospitals.selected_count) == (
        4,
        2,
        2,
        1,
    )
    assert (layers["roads"].visible, layers["roads"].in_extent_count, layers["roads"].listed_count) == (False, 2, 0)
    assert {"name": "BEDS", "type": "integer", "missing": 1, "min": 400, "max": 400, "mean": 400} in hospitals.fields
    assert context.selected_features[0].properties["NAME"] == "Sainte Hélène Clinic"
    assert not context.truncated


def test_the_selection_then_the_named_then_the_nearest_shared_between_layers(crowded):
    snapshot = replace(crowded, selection=FeatureSet.one("first", 2500))
    context = build_context(snapshot, "where is site 1700?", max_features=6, max_tokens=100_000)
    assert listed(context) == [
        ("first", 2500),
        ("first", 1700),
        ("first", 0),
        ("second", 0),
        ("first", 1),
        ("second", 1),
    ]
    assert context.truncated
    assert "3044 features in view are not listed" in context.omitted


@pytest.mark.parametrize("budget", [400, 1500, 6000])
def test_the_budget_holds_and_counts_stay_exact(crowded, budget):
    context = build_context(crowded, "", max_features=200, max_tokens=budget)
    assert estimate_tokens(json.dumps(context.model_dump(mode="json"), ensure_ascii=False)) <= budget
    assert [layer.in_extent_count for layer in context.layers] == [3000, 50]
    assert sum(layer.listed_count for layer in context.layers) == len(context.features_in_extent)
    assert context == build_context(crowded, "", max_features=200, max_tokens=budget)


def test_names_outrank_identifiers_and_long_values_are_shortened(crowded):
    context = build_context(crowded, "", max_features=1, max_tokens=100_000)
    properties = context.features_in_extent[0].properties
    assert (next(iter(properties)), len(properties), "OBJECTID" in properties) == ("name", 12, False)
    assert properties["f0"] == "x" * 119 + "…"
    assert any("shortened" in loss for loss in context.omitted)


def test_a_table_is_summarised_whole_and_its_likely_key_is_named(town):
    grants = table_layer("grants", place=["Northgate", "Millbrook", "Eastfield"], amount=[5, 7, 9])
    context = build_context(replace(town, layers=(*town.layers, grants)), "", max_features=200, max_tokens=6000)
    assert context.keys == [{"layer": "districts", "field": "NAME", "table": "grants", "tableField": "place"}]
    assert {"name": "amount", "type": "integer", "min": 5, "max": 9, "mean": 7} in context.layers[-1].fields


def test_a_rare_value_is_listed_if_the_question_names_it():
    kinds = [*"abcdefg"] * 20 + ["cycleway"]
    snapshot = Snapshot((map_layer("ways", shapely.points(np.zeros((141, 2))), kind=kinds),))
    for question, count in (("how long are the cycleways?", 1), ("how long are they?", None)):
        context = build_context(snapshot, question, max_features=0, max_tokens=6000)
        assert context.layers[0].fields[0]["top"].get("cycleway") == count


def test_figures_and_changes_are_exact_in_batches(tiny_batches, store):
    rng = np.random.default_rng(2)
    x, size, kind = rng.uniform(0, 1, 3000), rng.integers(1, 500, 3000), rng.choice(["oak", "elm"], 3000)
    trees = map_layer("trees", shapely.points(x, 0.5), size=pa.array(size, mask=size < 9), kind=kind)
    before, now = View(0, 0, 0.7, 1), View(0.2, 0, 0.8, 1)
    seen = (x >= 0.2) & (x <= 0.8)
    sizes = size[seen & (size >= 9)]
    tiny_batches()
    context = build_context(Snapshot((trees,), now), "", max_features=0, max_tokens=6000)
    fields = {field["name"]: field for field in context.layers[0].fields}
    figures = [fields["size"][name] for name in ("min", "max", "mean", "missing")]
    assert figures == [sizes.min(), sizes.max(), round(sizes.mean(), 4), seen.sum() - len(sizes)]
    assert fields["kind"]["top"] == {name: (kind[seen] == name).sum() for name in ("oak", "elm")}
    talk = Talk(Snapshot((trees,), before), store)
    answer = [talk.ask("how many trees are in view?", view) for view in (before, now)][-1]
    assert (answer.count, answer.outside_view) == (seen.sum(), (~seen).sum())
    assert [feature.row for feature in answer.entered] == np.flatnonzero(seen & (x > 0.7)).tolist()
    assert [feature.row for feature in answer.left] == np.flatnonzero(x < 0.2).tolist()
