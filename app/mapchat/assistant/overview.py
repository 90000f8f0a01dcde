"""Answers about the map as a whole: what is in view, what is selected, and what can be asked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat, zip_longest

from mapchat.conversation.answer import Choice
from mapchat.conversation.turn import Turn
from mapchat.errors import MapChatError
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import counted, name_words, singular
from mapchat.geo.view import View
from mapchat.grounding.summaries import ranked_columns, summariser
from mapchat.language.deciding import understand
from mapchat.language.declines import Decline
from mapchat.plan import nodes as n
from mapchat.plan.units import number_text
from mapchat.plan.wording.names import (
    Noun,
    field_term,
    holds_years,
    is_plain,
    is_settled,
    layer_noun,
    place_word,
    word_set,
)
from mapchat.project.fields import field_list
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

_NAMES_SHOWN = 4
_SUGGESTIONS = 5
_LAYERS_SUGGESTED = 8
_FIELDS_TRIED = 30
_LEAST_FILLED = 0.5
_MOST_GROUPS = 40
_MOST_POLYGONS = 500  # for a question with a row for each
_BOOKKEEPING = word_set(
    "accuracy address by changed code created data date edit edited editor fax geometry index key label lat latitude "
    "layer lon long longitude max method min modified no number phone precision rank ref scale shape source "
    "telephone updated user validation version web website zip zoom"
)


def view_summary(snapshot: Snapshot) -> str:
    view = snapshot.view
    found = [(layer, layer.data.count_in(view)) for layer in snapshot.visible_layers if not layer.data.is_table]
    lines = [f"The view is centred on latitude {view.center[1]:.4f}, longitude {view.center[0]:.4f}."]
    lines += [
        f"• {layer.name}: {count:,} of {len(layer.data):,}{_contents(layer, view, count)}."
        for layer, count in found
        if count
    ]
    if empty := [layer.name for layer, count in found if not count]:
        lines.append(f"Nothing in view from {', '.join(empty)}.")
    if tables := [layer.name for layer in snapshot.visible_layers if layer.data.is_table]:
        lines.append(f"Tables with no positions: {', '.join(tables)}.")
    if hidden := [layer.name for layer in snapshot.layers if not layer.visible]:
        lines.append(f"Hidden: {', '.join(hidden)}.")
    if len(snapshot.selection):
        lines.append(f"{counted(len(snapshot.selection), 'feature')} selected.")
    return "\n".join(lines if snapshot.layers else [*lines, "No layers are open."])


def selection_summary(snapshot: Snapshot) -> str:
    lines = [
        f"• {snapshot.layer(layer).name}: {len(rows):,}{_contents(snapshot.layer(layer), rows, len(rows))}."
        for layer, rows in snapshot.selection.items()
    ]
    return "\n".join([f"{counted(len(snapshot.selection), 'feature')} selected.", *lines])


def _contents(layer: MapLayer, among: View | Ints, count: int) -> str:
    """The names of a few features, or a fact or two about many, in brackets."""
    if count <= _NAMES_SHOWN and layer.data.label_column:
        return f" ({', '.join(layer.labels(layer.data.rows_in(among) if isinstance(among, View) else among))})"
    facts, columns = [], ranked_columns(layer)[:8]
    for column, summary in zip(columns, map(summariser(layer, among, columns), columns), strict=True):
        if summary.get("distinct", 0) > 1 and max(summary["top"].values()) > 1:
            top = ", ".join(f"{value} {number:,}" for value, number in list(summary["top"].items())[:3])
            facts.append(f"{layer.title(column.name)}: {top}")
        elif "mean" in summary and summary["min"] != summary["max"] and "zip" not in column.name.lower():
            facts.append(
                f"{layer.title(column.name)} from {number_text(summary['min'], grouped=False)} to "
                f"{number_text(summary['max'], grouped=False)}"
            )
    return f" ({'; '.join(facts[:2])})" if facts else ""


def layers_summary(snapshot: Snapshot) -> str:
    lines = [
        f"• {layer.name}: {counted(len(layer.data), 'feature')}{' (hidden)' * (not layer.visible)}"
        for layer in snapshot.layers
    ]
    return "\n".join([f"{counted(len(lines), 'layer')} open.", *lines])


def fields_summary(snapshot: Snapshot, layer_ids: Sequence[str]) -> str:
    layers = [snapshot.layer(layer) for layer in layer_ids] or snapshot.layers
    return (
        "\n".join(f"The fields of {layer.name} are: {field_list(layer)}." for layer in layers) or "No layers are open."
    )


def history_summary(turns: Sequence[Turn]) -> str:
    if not turns:
        return "Nothing has been asked in this conversation yet."
    return "\n".join(["The latest questions, the last one last:", *(f"• {turn.question[:200]}" for turn in turns[-5:])])


def suggestions(snapshot: Snapshot) -> list[Choice]:
    """Questions about the loaded data. Each is offered only if the parser reads it as being about its own layer."""
    mapped = [layer for layer in snapshot.visible_layers if not layer.data.is_table]
    in_view = [layer for layer in mapped if layer.data.may_show_in(snapshot.view)]
    layers = sorted(in_view or mapped, key=lambda layer: layer.shapes.kind)[:_LAYERS_SUGGESTED]
    ideas = [zip(_ideas(layer, layers), repeat(layer), strict=False) for layer in layers]
    found = ["What am I looking at?"] if layers else []
    in_turn = (pair for round_ in zip_longest(*ideas) for pair in round_ if pair)
    counts = ((f"How many {_noun(layer).many} are in view?", layer) for layer in layers)
    sound = (question for question, layer in chain(in_turn, counts) if _is_about(question, layer, snapshot))
    found += islice(sound, _SUGGESTIONS - 1)
    return [Choice(label=question, question=question) for question in found]


def _is_about(question: str, layer: MapLayer, snapshot: Snapshot) -> bool:
    with suppress(Decline, MapChatError):
        plan = understand(question, snapshot).plan
        if plan and not any(isinstance(step, n.Union) for step in plan.main.steps):
            return plan.main.source.origin.name in (layer.name, layer.id)
    return False


def _ideas(layer: MapLayer, others: list[MapLayer]) -> Iterator[str]:
    noun, kind = _noun(layer), layer.shapes.kind
    columns = _telling_columns(layer)
    terms = {column: field_term(layer.title(column.name)) for column in columns}
    categories = [column for column in columns if column.is_category]
    figures = sorted((column for column in columns if not column.is_category), key=lambda each: not terms[each].counts)
    points = next((other for other in others if other.shapes.kind == Kind.POINT and other is not layer), None)
    if kind == Kind.LINE:
        yield f"What is the total length of the {noun.many}?"
    elif kind == Kind.POLYGON and points and len(layer.data) <= _MOST_POLYGONS and _is_a_division(layer):
        yield f"Which {noun.many} have no {_noun(points).many}?"
    for column in categories[:1]:
        yield f"Count the {noun.many} by {terms[column].words}"
    for column in figures[:1]:
        yield f"Which 5 {noun.many} have the {'most' if terms[column].counts else 'highest'} {terms[column].words}?"
    if kind == Kind.POLYGON:
        yield f"Which is the largest {noun.one}?"


def _is_a_division(layer: MapLayer) -> bool:
    """Whether its polygons are districts or the like, of which it makes sense to ask what they lack."""
    return any(place_word(singular(word)) or word in ("areas", "zones", "tracts") for word in name_words(layer.name))


def _noun(layer: MapLayer) -> Noun:
    """A title is said bare, since the parser takes what is in quotes for a value."""
    noun = layer_noun(layer)
    if noun.many.endswith(f"“{layer.name}”"):
        return Noun(layer.name, layer.name)
    return Noun(noun.one.removesuffix(" feature"), noun.many.removesuffix(" features"))


def _telling_columns(layer: MapLayer) -> list[Column]:
    """Categories and amounts that say something of the features, and not of their records. Kinds come first."""
    found = []
    for column in ranked_columns(layer)[:_FIELDS_TRIED]:
        title = layer.title(column.name)
        is_junk = column.is_identifier or _BOOKKEEPING & {*name_words(title)} or not is_plain(title)
        if is_junk or column is layer.data.label_column or column.present.mean() < _LEAST_FILLED:
            continue
        if column.is_category:
            is_telling = 1 < column.distinct <= _MOST_GROUPS and column.counts.max() < 0.9 * column.present.sum()
        else:
            low, high = column.value_range or (0, 0)
            is_code = column.values.is_code or holds_years(column) or place_word(title)
            is_telling = low < high and not is_code and (is_settled(layer) or not field_term(title).is_people)
        found += [column] * bool(is_telling)
    return sorted(found, key=lambda column: not {"type", "kind", "category"} & {*name_words(column.name)})
