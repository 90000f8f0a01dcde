"""Words for a result whose rows are features."""

import numpy as np

from mapchat.assistant.phrasing.text import NAMED_IN_TEXT, Wording
from mapchat.engine.columns import ResultColumn, shown_columns
from mapchat.geo.text import and_list
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.reading import column_title
from mapchat.plan.subject import distance_target, last_take
from mapchat.project.map_layer import MapLayer

_MOST_FACTS = 15
_MOST_DETAILS = 6
_POSITIONS = ("latitude", "longitude", "north", "south", "east", "west")


def add_list(words: Wording) -> None:
    plan = words.result.plan
    select = next((step for step in reversed(plan.steps) if isinstance(step, n.Select)), None)
    values = [item.value for item in select.items if item.value != n.Call("label")] if select else []
    if select and words.count and not select.items and (words.count == 1 or words.subject.name):
        _add_details(words)
    elif (
        select and words.count and len(select.items) == 1 and values and (to := distance_target(values[0], words.rows))
    ):
        _add_distances(words, to)
    elif select and words.count and values and len(values) == len(select.items) and words.result.lists_features:
        _add_fields(words)
    else:
        _add_features(words)


def _rows(words: Wording, count: int) -> list[tuple[MapLayer, int]]:
    """The features of the table's first rows."""
    features = words.result.frame.features
    if features is None:
        return []
    owners, rows = (part.tolist() for part in features.first(count).split())
    return [(words.snapshot.layer(features.layers[owner].id), row) for owner, row in zip(owners, rows, strict=True)]


def _add_features(words: Wording) -> None:
    out, subject, count, steps = words.out, words.subject, words.count, words.rows.steps
    take = last_take(words.rows)
    if count and take and take is steps[-1] and len(steps) > 1 and isinstance(sort := steps[-2], n.Sort):
        among = words.reader.rows(words.rows.upto(len(steps) - 2)).removeprefix("the ")
        ties = f" ({count:,} tie)" if take.count == 1 < count else ""
        out.sentence(f"Of the {among}, {words.reader.ranking(sort, take)}{ties}")
    elif words.result.frame.size == count == 1 and subject.name and not subject.conditions:
        (_add_own_figures if _details(words) else _add_position)(words)
        return
    elif not count and (wanted := _lacked(words)):  # "no … containing none of" is hard to read
        among = words.reader.rows(words.rows.upto(0)).removeprefix("the ")
        out.sentence(f"None of the {among} lacks {words.reader.target(wanted).removeprefix('the ')}")
    else:
        out.sentence(words.features())
    add_names(words)


def _lacked(words: Wording) -> n.Pipeline | None:
    """What the features must contain none of, if that is the only condition."""
    match words.rows.steps:
        case (n.Filter(n.Call("not", (n.Call("any", _, None) as call,))),):
            related = related_of(call)
            return related.table if related and related.kind == "inside" else None
    return None


def _add_position(words: Wording) -> None:
    ((layer, row),) = _rows(words, 1)
    (x,), (y,) = layer.shapes.centers(np.array([row]))
    words.out.sentence("")
    words.out.feature(layer, row)
    place = f"is at latitude {y:.5f}, longitude {x:.5f}" if np.isfinite(x) else "has no position"
    words.out.add(f" ({layer.name}) {place}.")


def _add_own_figures(words: Wording) -> None:
    """Of one named feature, whose name need not come twice."""
    ((layer, row),) = _rows(words, 1)
    name, rest = str(words.subject.name), words.features()
    words.out.sentence("")
    if rest.startswith(name):
        words.out.feature(layer, row)
    words.out.add(f"{rest.removeprefix(name)}: {'; '.join(_detail_cells(words)[0])}.")


def _details(words: Wording) -> list[ResultColumn]:
    """The columns that go beside each name."""
    result = words.result
    if not result.lists_features or any(step == n.Select(()) for step in result.plan.steps):
        return []
    figures = [
        column for column in result.columns if column.role == "figure" and not is_call(column.value, *_POSITIONS)
    ]
    asked = [column for column in result.columns if column.role == "asked"]
    if any(isinstance(step, n.Join) for step in result.plan.steps):  # the table has all that came with a join
        asked = [column for column in asked if column.value] or asked
    return [*(column for column in result.columns if column.role == "layer"), *figures, *asked][:_MOST_DETAILS]


def _detail_cells(words: Wording) -> list[list[str]]:
    """For each of the first rows. Figures that could be taken for one another get their titles."""
    columns = _details(words)
    figures = [column for column in columns if column.role != "layer"]
    titled = len(figures) > 1 and any(column.role == "asked" and not _is_plain(column) for column in figures)
    cells = [
        [f"{column.title} {cell}" if titled and column.role != "layer" else cell for cell in words.cells(column)]
        for column in columns
    ]
    return [list(row) for row in zip(*cells, strict=True)]


def add_names(words: Wording) -> None:
    """Ends the sentence with the first features, and what was asked of each."""
    out, rows, cells = words.out, _rows(words, NAMED_IN_TEXT), _detail_cells(words)
    with out.listed(len(rows), words.result.frame.size if rows else 0):
        for position, (layer, row) in enumerate(rows):
            out.add(", " if position else ": ")
            out.feature(layer, row)
            out.add(f" ({'; '.join(cells[position])})" if cells else "")


def _is_plain(column: ResultColumn) -> bool:
    """Whether it is the feature's own field or measure, which the sentence has named already."""
    return (
        column.value is not None
        and not any(n.children(column.value))
        and "." not in (column.field.name if column.field else "")
    )


def _title(words: Wording, column: ResultColumn) -> str:
    """The name that the plan gave it, or else words for what it is."""
    is_named = column.value is not None and column.title != column_title(column.value)
    return column.title if column.value is None or is_named else words.reader.value(column.value, words.rows.schema)


def _add_fields(words: Wording) -> None:
    result, out = words.result, words.out
    columns = shown_columns(result.plan, result.frame)
    titles = and_list([_title(words, column) for column in columns])
    if result.value is None or len(columns) > 1 or not (words.count == 1 or words.subject.name):
        out.sentence(f"The {titles} of {words.features()}")
        add_names(words)
        return
    ((layer, row),) = _rows(words, 1)
    out.sentence(f"The {titles} of ")
    out.feature(layer, row)
    out.add(f" ({layer.name}) is {words.cell(columns[0], result.value)}.")


def _add_details(words: Wording) -> None:
    ((layer, row),) = _rows(words, 1)
    columns = [column for column in words.result.columns if column.role == "asked"]
    columns.sort(key=lambda column: any(each.is_identifier for each in (column.field.stored if column.field else ())))
    cells = ((column, column.take(np.zeros(1, np.int64)).cells()[0]) for column in columns)
    facts = [f"{column.title} {words.cell(column, cell)}" for column, cell in cells if cell is not None]
    parts = f", the first of {words.count} parts" * (words.count > 1)
    words.out.sentence("")
    words.out.feature(layer, row)
    words.out.add(f" ({layer.name}{parts}): {'; '.join(facts[:_MOST_FACTS]) or 'no other attributes'}.")


def _add_distances(words: Wording, to: n.Pipeline) -> None:
    if words.count == 1 and words.result.value is not None:
        add_distance(words, to)
    else:
        words.out.sentence(f"Distances from {words.features()} to {words.reader.target(to)}")
        add_names(words)


def add_distance(words: Wording, to: n.Pipeline | None) -> None:
    """From the first feature to a table or, with none, to the second feature."""
    out, ends = words.out, [(words.snapshot.layer(layer), row) for layer, row in words.result.features.sliced(0, 2)]
    out.sentence("")
    out.feature(*ends[0])
    out.add(f" ({ends[0][0].name}) is {words.figure(words.result.value, 'm')} from ")
    if to is None:
        out.feature(*ends[1])
    else:
        out.add(words.reader.target(to))
    out.add(", in a straight line.")
