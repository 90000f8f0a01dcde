"""The sentences after an answer that say what it left out, or what its figures do not mean."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from rapidfuzz import fuzz, process

from mapchat.assistant.phrasing.text import Wording
from mapchat.assistant.phrasing.trips import on_service_areas, on_trips
from mapchat.engine.caveats import Unmatched
from mapchat.engine.result import Result
from mapchat.geo.column import Column
from mapchat.geo.layer import Layer
from mapchat.geo.measures import lengths
from mapchat.geo.shapes import Kind
from mapchat.geo.text import counted, fold
from mapchat.plan import nodes as n
from mapchat.plan.faults import quoted
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.limits import LARGE_TABLE
from mapchat.plan.reading import column_title
from mapchat.plan.schema import TEXT
from mapchat.plan.subject import Subject, is_count
from mapchat.plan.units import figure_text
from mapchat.plan.wording.names import layer_noun
from mapchat.plan.wording.titles import Titles
from mapchat.plan.wording.voice import points_at_some
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

_FEATURES_CHECKED = 10
_VALUES_NAMED = 3
_MOST_VALUES_COMPARED = 20_000
_MOST_NAMES_FETCHED = 20_000
_SIZES = (n.Call("area"), n.Call("length"))


def remarks(words: Wording) -> Iterator[str]:
    result, snapshot = words.result, words.snapshot
    count, subject = words.count, Subject.of(result.plan)
    is_ground = any(isinstance(step, n.Buffer | n.Reach) for step in result.plan.steps) and not result.lists_features
    if subject.source.viewed is None and not is_ground and (away := _count_off_screen(result.features, snapshot)):
        is_one = count == 1 or (subject.name and away == count)
        who = "It" if is_one else f"{away:,} of them" if away < count else "Both" if count == 2 else f"All {count:,}"
        yield f"{who} {_are(1 if is_one else away)} off screen."
    yield from _on_measures(result, subject)
    yield from on_trips(result.caveats)
    yield from on_service_areas(result.plan, snapshot)
    if partly := result.mostly_outside:
        who = "It" if count == 1 else f"{partly:,} of them"
        yield f"{who} {_are(partly)} mostly outside that place; any overlap counts."
    if not subject.name and any(column.value == n.Call("length") for column in result.columns if result.lists_features):
        yield from islice(_segment_lengths(result, snapshot), 1)
    elif not subject.name and is_count(result.plan) and len(result.features.layers) == 1:
        yield from _segment_counts(result.features, snapshot)
    yield from islice(_absent_values(result.plan), _VALUES_NAMED)
    yield from dict.fromkeys(_on_fields(result.plan))
    yield from dict.fromkeys(_on_join(join, result.plan) for join in result.caveats.joins)
    if result.outside_uncounted:
        yield "What is outside the view was not counted."
    if result.caveats.uncounted:
        yield "Any with no usable value or position are left out."
    if result.features.unlisted:
        yield "They are too many to mark on the map, or to follow up as “those”."
    for title, lacking in result.caveats.unusable.items():
        yield _on_unusable(words, title, lacking)
    for lacking in dict.fromkeys(result.blanks.values()):
        titles = " or ".join(title for title, count in result.blanks.items() if count == lacking)
        who = counted(lacking, "group") if result.plan.schema.keys else f"{lacking:,}"
        figure = "such figure" if " per " in titles else f"usable {titles}"
        yield f"{who} {'has' if lacking == 1 else 'have'} no {figure}."


def outside_view_remark(words: Wording) -> str:
    """After a total or a grouping it says more of what, since "9 more" would pass for people, miles or groups."""
    outside, more = words.result.outside_view or 0, " more" if words.count else ""
    if words.things and words.count and not words.result.lists_features:
        more += f" {words.things.noun.one if outside == 1 else words.things.noun.many}"
    return f"{outside:,}{more} {_are(outside)} outside the view."


def _on_unusable(words: Wording, title: str, count: int) -> str:
    """The sentence on rows left out for a blank field. It gives their noun, unless the answer has the same."""
    plan, noun = words.result.plan, ""
    named = [node for node in n.walk(plan) if isinstance(node, n.Name) and node.field.title == title]
    owners = {key for node in named if node.field.stored and "." not in node.name for key, _ in node.field.lineage}
    if len(owners) == 1 and words.things and words.rows.schema.layers:
        layer = words.rows.schema.layers[0]
        own = layer_noun(layer)
        if owners == {layer.id} and own != words.things.noun:
            noun = f" {own.one if count == 1 else own.many}"
    keys = (key.value for step in plan.steps if isinstance(step, n.Sort) for key in step.keys)
    if key := next((key for key in keys if column_title(key) == title), None):
        title = Titles(plan).of(key) or title
    return f"{count:,}{noun} with no usable {title} {_are(count)} left out."


def _are(count: int) -> str:
    return "is" if count == 1 else "are"


def _on_measures(result: Result, subject: Subject) -> Iterator[str]:
    plan, caveats = result.plan, result.caveats
    clips = [step for step in plan.steps if isinstance(step, n.Clip) and subject.implies(step)]
    if caveats.clipped and (clips or any(isinstance(step, n.GroupInside) and step.clipped for step in plan.steps)):
        is_in_place = subject.places or any(isinstance(step, n.GroupInside) for step in plan.steps)
        yield f"Only the parts inside the view{' or the place' * bool(is_in_place)} are measured."
    totals = [call for node in n.walk(plan) if (call := is_call(node, "sum")) and call.arguments[-1] in _SIZES]
    if any((related := related_of(call)) and not related.clipped and not related.keys for call in totals):
        yield "Whole shapes are measured, with any parts that reach outside."
    reshaping = [type(step) for step in plan.steps if isinstance(step, n.Buffer | n.Dissolve)]
    if reshaping[-1:] == [n.Buffer] and len(result.features) > 1 and any(not related_of(call) for call in totals):
        yield "Where the buffers overlap, that ground is counted more than once."
    if caveats.estimated:
        yield "This is an estimate: it takes each polygon's figure to be spread evenly over its area."
    if points := caveats.on_borders:
        yield f"{counted(points, 'point')} on a border between polygons {_are(points)} counted once."


def _absent_values(plan: n.Pipeline) -> Iterator[str]:
    """A text that no row of the whole layer has is more likely a misspelling than an answer of none."""
    for call in filter(None, (is_call(node, "=", "!=", "in") for node in n.walk(plan))):
        name, *options = call.arguments
        columns = (
            name.field.stored if isinstance(name, n.Name) and name.type == TEXT and not name.field.has_lists else ()
        )
        for text in (
            each.value for each in options if columns and isinstance(each, n.Literal) and isinstance(each.value, str)
        ):
            if not any(data.has_value(column, text) for data, column in _holders(columns, plan)):
                values = [value for column in columns for value in column.texts[:_MOST_VALUES_COMPARED].to_pylist()]
                close = process.extractOne(text, values, scorer=fuzz.ratio, processor=fold, score_cutoff=75)
                offer = f" The closest is {quoted(close[0])}." if close else ""
                yield f"No {column_title(name)} in the whole layer is {quoted(text)}.{offer}"


def _holders(columns: Sequence[Column], plan: n.Pipeline) -> Iterator[tuple[Layer, Column]]:
    """Each column with the data that it is of."""
    layers = {layer.data for node in n.walk(plan) if isinstance(node, n.Source) for layer in node.schema.layers}
    return ((data, column) for data in layers for column in columns if data.columns.get(column.name) is column)


def _on_fields(plan: n.Pipeline) -> Iterator[str]:
    """What was in doubt when their cells were read."""
    for node in n.walk(plan):
        if isinstance(node, n.Name):
            yield from (caveat for column in node.field.stored for caveat in column.caveats)
        for key in node.keys if isinstance(node, n.Sort) else ():
            for column in key.value.field.stored if isinstance(key.value, n.Name) else ():
                if column.values.sorts_wrongly:
                    yield f"{column.name} could not be read as dates, so this is its order as text, and not in time."


def _on_join(join: Unmatched, plan: n.Pipeline) -> str:
    """Where a key only picks the rows of particular features, the other rows are not unmatched, just not asked for."""
    calls = {
        node: related.table
        for node in n.walk(plan)
        if (related := related_of(node)) and related.keys and related.table.schema.name == join.right
    }
    if calls and all(is_call(call, "any") and points_at_some(table) for call, table in calls.items()):
        return f"Joined on {join.keys}."
    sides = [f"{counted(join.left_rows, 'row')} of {join.left}", f"{counted(join.right_rows, 'row')} of {join.right}"]
    is_narrowed = any(isinstance(step, n.Filter) for table in calls.values() for step in table.steps)
    outcome = f"{' and '.join(sides)} have no match{' under these conditions' * is_narrowed}"
    return f"Joined on {join.keys}: {outcome if join.left_rows or join.right_rows else 'every row has a match'}."


def _line_names(layer: MapLayer) -> Column | None:
    return layer.data.label_column if layer.shapes.kind == Kind.LINE else None


def _segment_lengths(result: Result, snapshot: Snapshot) -> Iterator[str]:
    """A segment's length beside its name would pass for the length of the whole road."""
    for layer_id, row in result.features.sliced(0, _FEATURES_CHECKED):
        layer, own = snapshot.layer(layer_id), np.array([row])
        data, names = layer.data, _line_names(layer)
        if names is None or (code := data.name_codes(own)[0]) < 0:
            continue
        if data.on_server and len(data) > LARGE_TABLE:
            yield "Each segment is measured alone."
            return
        segments = data.rows_with(names, [str(Column.cells(*data.column_at(names.name, own))[0])])
        if len(segments := segments[data.name_codes(segments) == code]) > 1:
            total = figure_text(float(np.nansum(lengths(*data.shapes_at(segments)))), "m", result.units)
            yield f"Each segment is measured alone: {layer.labels(own)[0]} has {len(segments):,}, which total {total}."


def _segment_counts(features: FeatureSet, snapshot: Snapshot) -> Iterator[str]:
    for layer_id, rows in features.items():
        layer = snapshot.layer(layer_id)
        if _line_names(layer) is None:
            continue
        if layer.data.on_server and features.total > _MOST_NAMES_FETCHED:
            yield "They are segments, several of which may share a name."
            continue
        codes = layer.data.name_codes(rows)
        if (distinct := int(np.count_nonzero(np.bincount(codes + 1)[1:]))) < np.count_nonzero(codes >= 0):
            yield f"They are segments, with {counted(distinct, 'name')} among them."


def _count_off_screen(features: FeatureSet, snapshot: Snapshot) -> int:
    """0 if they are not all known."""
    parts = [] if features.unlisted else [(snapshot.layer(layer).data, rows) for layer, rows in features.items()]
    return sum(data.count_placed(rows) - data.count_in(snapshot.view, rows) for data, rows in parts)
