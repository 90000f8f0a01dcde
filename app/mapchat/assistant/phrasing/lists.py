"""Words for a result whose rows are features."""

import re
from dataclasses import replace

import numpy as np

from mapchat.assistant.phrasing.findings import finding
from mapchat.assistant.phrasing.rankings import ranking
from mapchat.assistant.phrasing.text import NAMED_IN_TEXT, Wording, before_cell
from mapchat.engine.columns import ResultColumn, is_label, shown_columns
from mapchat.geo.arrays import Ints
from mapchat.geo.shapes import Kind, Shapes
from mapchat.geo.text import and_list
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import before_summary, distance_target, last_take
from mapchat.plan.travel import distance_to, manner, toward
from mapchat.plan.units import spelled_out
from mapchat.plan.wording.names import Term
from mapchat.project.map_layer import MapLayer

_FEW = 3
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
    return _features_at(words, np.arange(min(count, words.result.frame.size)))


def _features_at(words: Wording, positions: Ints) -> list[tuple[MapLayer, int]]:
    features = words.result.frame.take(positions).features
    if features is None:
        return []
    owners, rows = (part.tolist() for part in features.split())
    return [(words.snapshot.layer(features.layers[owner].id), row) for owner, row in zip(owners, rows, strict=True)]


def is_plain_list(words: Wording) -> bool:
    """Whether it is a count or a list, with nothing asked of each feature."""
    return words.result.lists_features and not any(column.role == "asked" for column in _details(words))


def _add_features(words: Wording) -> None:
    subject, count = words.subject, words.count
    if count and _add_ranking(words):
        return
    if words.result.frame.size == count == 1 and subject.name and not subject.conditions:
        (_add_own_figures if _details(words) else _add_position)(words)
    elif count and words.things and not is_plain_list(words):
        _add_figure_for_each(words)
    elif not _add_container(words):
        words.out.sentence(finding(words))
        add_names(words)


def _add_container(words: Wording) -> bool:
    """Writes "Greenhill School is in Addison" if one polygon holds a named point. Returns whether it did."""
    match words.rows.steps:
        case (n.Filter(n.Call("any", (n.Related(table, "inside"),), None)),) if words.count == 1:
            things = words.reader.things(table)
            if things and things.name and table.schema.shape == Kind.POINT:
                words.out.sentence(f"{things.name} is in ")
                words.out.feature(*_rows(words, 1)[0])
                words.out.add(".")
                return True
    return False


def _add_ranking(words: Wording) -> bool:
    if (lead := ranking(words)) is None:
        return False
    words.out.sentence(lead)
    add_names(words, " is " if words.result.frame.size == 1 else ": ")
    return True


def _add_figure_for_each(words: Wording) -> None:
    result, asked = words.result, [column for column in _details(words) if column.role == "asked"]
    is_named = words.things and words.things.names
    each = f"each of {words.the_features()}" if words.count > 1 and not is_named else words.the_features()
    pairings = [step for step in result.plan.steps if isinstance(step, n.Nearest | n.Locate | n.Join)]
    match pairings:
        case [n.Nearest(table, count, limit, by=by)] if things := words.reader.things(table):
            nearest = f"{count} nearest {things.words()}" if count > 1 else f"nearest {things.words(is_one=True)}"
            reach = f"within {words.reader.value(limit)} of {each}" if limit else f"to {each}{manner(by)}"
            words.out.sentence(f"The {nearest} {reach}")
        case [n.Locate(table)] if things := words.reader.things(table):
            words.out.sentence(f"The {things.words(is_one=True)} that {each} lies in")
        case [n.Join()] if words.things and words.things.findings and not any(column.value for column in asked):
            words.out.sentence(finding(words))  # the columns only came with the join
        case [] | [n.Join()] if words.things and len(asked) == 1 and (span := _span(words, asked[0])):
            features, title = words.the_features(), _title(words, asked[0])
            figure = "that figure" if title in features else f"the {title}"
            words.out.sentence(f"Across {features}, {figure} ranges {span}")
            add_names(words, f". By {words.things.noun.short}: ")
            return
        case [] | [n.Join()]:
            titles = [_title(words, column) for column in asked]
            changes = [title for title in titles if title.startswith("change in ") and len(titles) == 4]
            words.out.sentence(f"The {and_list(changes or titles)} for {each}")  # a change names its two ends
        case _:
            words.out.sentence(words.reader.rows(words.rows, words.count))
    add_names(words)


def _span(words: Wording, column: ResultColumn) -> str | None:
    """The column's range, such as "from 4 (Myers Park) to 14 (Main)". None for a few rows."""
    frame = words.result.frame
    if frame.size <= _FEW or frame.unlisted or column.field is None or column.type.base != "number":
        return None
    whole = replace(column, values=frame.columns[column.field.name])
    numbers = whole.values.numbers()
    if np.isnan(numbers).all() or np.nanmin(numbers) == np.nanmax(numbers):
        return None

    def end(value: float) -> str:
        at = np.flatnonzero(numbers == value)
        layer, row = _features_at(words, at[:1])[0]
        who = layer.labels(np.array([row]))[0] if len(at) == 1 else f"{len(at):,} of them"
        return f"{words.first(whole.take(at[:1]), _title(words, column))} ({who})"

    return f"from {end(np.nanmin(numbers))} to {end(np.nanmax(numbers))}"


def _add_position(words: Wording) -> None:
    ((layer, row),) = _rows(words, 1)
    (x,), (y,) = Shapes.centers(*layer.data.shapes_at(np.array([row])))
    words.out.sentence("")
    words.out.feature(layer, row)
    place = f"is at latitude {y:.5f}, longitude {x:.5f}" if np.isfinite(x) else "has no position"
    words.out.add(f" {place}.")


def _add_own_figures(words: Wording) -> None:
    """Writes the figures of one named feature, without giving its name twice."""
    ((layer, row),) = _rows(words, 1)
    columns = [column for column in _details(words) if column.role != "layer"]
    is_paired = any(isinstance(step, n.Nearest | n.Locate) for step in words.rows.steps)
    if words.things and words.things.name and all(column.value for column in columns) and not is_paired:
        words.out.sentence("For ")
        words.out.feature(layer, row)
        titles = {column: _title(words, column) for column in columns}
        facts = [f"the {title} is {words.first(column, title)}" for column, title in titles.items()]
        words.out.add(f", {and_list(facts)}.")
    elif words.things:
        _add_figure_for_each(words)
    else:
        words.out.sentence(words.features())
        add_names(words)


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
    """The details of each of the first rows, as text. Figures that could be confused get their titles."""
    columns = _details(words)
    figures = [column for column in columns if column.role != "layer"]
    titled = len(figures) > 1 and any(column.role == "asked" and not _is_plain(column) for column in figures)
    titled &= [column.type.base for column in figures] != ["text", "number"] or not figures[1].is_distance
    cells = [
        [
            f"{_heading(words, column)} {cell}" if titled and column.role != "layer" else cell
            for cell in words.cells(column)
        ]
        for column in columns
    ]
    return [list(row) for row in zip(*cells, strict=True)]


def add_names(words: Wording, opening: str = ": ") -> None:
    """Ends the sentence with the first features, and what was asked of each."""
    out, rows, cells = words.out, _rows(words, NAMED_IN_TEXT), _detail_cells(words)
    with out.listed(len(rows), words.result.frame.total if rows else 0):
        for position, (layer, row) in enumerate(rows):
            out.add(", " if position else opening)
            out.feature(layer, row)
            if cells:
                out.add(f" ({'; '.join(map(spelled_out, cells[0]) if len(rows) == 1 else cells[position])})")


def _is_plain(column: ResultColumn) -> bool:
    """Whether it is the feature's own field or measure, which the sentence has named already."""
    return (
        column.value is not None
        and not any(n.children(column.value))
        and "." not in (column.field.name if column.field else "")
    )


def _heading(words: Wording, column: ResultColumn) -> str:
    """What goes before its cell."""
    return before_cell(column.words or words.reader.term(column.title).quantity.removeprefix("number of "))


def _title(words: Wording, column: ResultColumn) -> str:
    """Words for what it is or, if it has none but its formula, the name that the plan gave it."""
    if column.value is None:
        return column.words or words.reader.term(column.title).quantity
    meaning = words.term(column.value).quantity
    is_named = column.words is None and not isinstance(column.value, n.Name)
    return f"{_heading(words, column)} ({meaning})" if is_named and re.search(r"[/×+−]", meaning) else meaning


def _add_fields(words: Wording) -> None:
    result, out = words.result, words.out
    shown = shown_columns(before_summary(result.plan), result.frame)
    columns = [column for column in shown if not is_label(column, result.frame)]
    if not columns:  # only their names were asked for
        _add_features(words)
        return
    titles = and_list([_title(words, column) for column in columns])
    is_ranked = last_take(words.rows) is not None or any(
        isinstance(step, n.Take) and step.per for step in words.rows.steps
    )
    per = {
        value.field.name
        for step in words.rows.steps
        if isinstance(step, n.Take)
        for value in step.per
        if isinstance(value, n.Name)
    }
    adds_nothing = len(_details(words)) == 1 or all(column.field and column.field.name in per for column in columns)
    if is_ranked and adds_nothing and _add_ranking(words):
        return
    if is_ranked and (lead := ranking(words)):
        out.sentence(f"{lead}, with {'its' if result.frame.size == 1 else 'their'} {titles}")
        add_names(words)
    elif result.value is None or len(shown) > 1 or not (words.count == 1 or words.subject.name):
        out.sentence(f"The {titles} of {words.the_features()}")
        add_names(words)
    else:
        ((layer, row),) = _rows(words, 1)
        term = words.term(columns[0].value) if columns[0].value else Term(titles)
        is_count = term.counts and isinstance(result.value, int | float) and result.value != 1
        out.sentence("" if is_count else f"The {titles} of ")
        out.feature(layer, row)
        value = words.spoken(columns[0], result.value)
        out.add(f" has {value} {term.words}." if is_count else f" is {value.removesuffix('.')}.")


def _add_details(words: Wording) -> None:
    ((layer, row),) = _rows(words, 1)
    columns = [column for column in words.result.columns if column.role == "asked"]
    columns.sort(key=lambda column: any(each.is_identifier for each in (column.field.stored if column.field else ())))
    cells = ((column, column.take(np.zeros(1, np.int64)).cells()[0]) for column in columns)
    facts = [f"{column.term} {words.cell(column, cell)}" for column, cell in cells if cell is not None]
    parts = f", the first of {words.count} parts" * (words.count > 1)
    words.out.sentence("")
    words.out.feature(layer, row)
    words.out.add(f" ({layer.name}{parts}): {'; '.join(facts[:_MOST_FACTS]) or 'no other attributes'}.")


def _add_distances(words: Wording, to: n.Pipeline) -> None:
    if words.count == 1 and words.result.value is not None:
        add_distance(words, to)
    else:
        by = _travel_asked(words)
        joint = "to" if toward(by) == "from" else "from"
        words.out.sentence(f"The {words.term(distance_to(to, by)).words}, {joint} {words.the_features()}")
        add_names(words)


def add_distance(words: Wording, to: n.Pipeline | None) -> None:
    """Writes the distance from the first feature to the table `to` or, with none, to the second feature."""
    out, ends = words.out, [(words.snapshot.layer(layer), row) for layer, row in words.result.features.sliced(0, 2)]
    by, figure = _travel_asked(words), spelled_out(words.figure(words.result.value, words.result.unit))

    def add_end(position: int) -> None:
        if position and to:
            out.add(words.term(n.Call("distance", (to,))).words.removeprefix("distance to "))
        else:
            out.feature(*ends[position])

    if by and by.mode == "driving":  # which can differ from the way back
        out.sentence("The drive from ")
        add_end(by.inbound)
        out.add(" to ")
        add_end(not by.inbound)
        out.add(f" {'takes' if by.timed else 'is'} {figure}.")
    else:
        out.sentence("")
        add_end(0)
        out.add(f" is {figure} from ")
        add_end(1)
        out.add(f"{manner(by) or ', in a straight line'}.")


def _travel_asked(words: Wording) -> n.Travel | None:
    """How the distance that the plan reports is measured."""
    calls = (is_call(node, "distance", "separation") for node in n.walk(words.result.plan, into_tables=False))
    return next((call.by for call in reversed([*calls]) if call), None)
