"""Answers about the map as a whole: what is in view, what is selected, and what can be asked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from mapchat.conversation.answer import Choice
from mapchat.conversation.turn import Turn
from mapchat.errors import MapChatError
from mapchat.geo.arrays import Ints
from mapchat.geo.shapes import Kind
from mapchat.geo.text import counted
from mapchat.grounding.summaries import field_summary, ranked_columns
from mapchat.language.deciding import understand
from mapchat.language.declines import Decline
from mapchat.plan.nouns import plural_noun, singular_noun
from mapchat.plan.units import number_text
from mapchat.project.fields import field_list
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

_NAMES_SHOWN = 4
_SUGGESTIONS = 5
_LAYERS_SUGGESTED = 4


def view_summary(snapshot: Snapshot) -> str:
    found = [
        (layer, layer.shapes.in_view(snapshot.view)) for layer in snapshot.visible_layers if not layer.data.is_table
    ]
    x, y = snapshot.view.center
    lines = [f"The view is centred on latitude {y:.4f}, longitude {x:.4f}."]
    lines += [
        f"• {_layer_summary(layer, rows, f'{len(rows):,} of {len(layer.data):,}')}"
        for layer, rows in found
        if len(rows)
    ]
    if empty := [layer.name for layer, rows in found if not len(rows)]:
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
        f"• {_layer_summary(snapshot.layer(layer), rows, f'{len(rows):,}')}"
        for layer, rows in snapshot.selection.items()
    ]
    return "\n".join([f"{counted(len(snapshot.selection), 'feature')} selected.", *lines])


def _layer_summary(layer: MapLayer, rows: Ints, count: str) -> str:
    if len(rows) <= _NAMES_SHOWN and layer.data.label_column:
        return f"{layer.name}: {count} ({', '.join(layer.labels(rows))})."
    facts = []
    for column in ranked_columns(layer)[:8]:
        summary = field_summary(layer, column, rows)
        if summary.get("distinct", 0) > 1 and max(summary["top"].values()) > 1:
            top = ", ".join(f"{value} {number:,}" for value, number in list(summary["top"].items())[:3])
            facts.append(f"{layer.title(column.name)}: {top}")
        elif "mean" in summary and summary["min"] != summary["max"] and "zip" not in column.name.lower():
            facts.append(
                f"{layer.title(column.name)} from {number_text(summary['min'], grouped=False)} to "
                f"{number_text(summary['max'], grouped=False)}"
            )
    return f"{layer.name}: {count}" + (f" ({'; '.join(facts[:2])})." if facts else ".")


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
    """Questions about the loaded data. Each is tried on the parser before it is offered."""
    mapped = [layer for layer in snapshot.visible_layers if not layer.data.is_table]
    layers = sorted(mapped, key=lambda layer: layer.shapes.kind)[:_LAYERS_SUGGESTED]
    ideas = [_ideas(layer, snapshot) for layer in layers]
    found = ["What am I looking at?"] if layers else []
    for _ in range(_SUGGESTIONS):
        for question in filter(None, (next(each, None) for each in ideas)):
            with suppress(Decline, MapChatError):
                if len(found) < _SUGGESTIONS and understand(question, snapshot):
                    found.append(question)
    return [Choice(label=question, question=question) for question in found]


def _ideas(layer: MapLayer, snapshot: Snapshot) -> Iterator[str]:
    nouns, noun = plural_noun(layer).removesuffix(" features"), singular_noun(layer).removesuffix(" feature")
    columns = [
        c for c in ranked_columns(layer)[:6] if c is not layer.data.label_column and not c.is_identifier and not c.empty
    ]
    category = next((c for c in columns if c.is_category and c.distinct > 1), None)
    figure = next((c for c in columns if c.numbers is not None and "zip" not in c.name.lower()), None)
    points = next((other for other in snapshot.visible_layers if other.shapes.kind == Kind.POINT), None)
    if layer.shapes.kind == Kind.LINE:
        yield f"How many km of {nouns} are in view?"
    elif layer.shapes.kind == Kind.POLYGON:
        yield f"Which is the largest {noun}?"
    elif category:
        yield f"Count the {nouns} by {layer.title(category.name)}"
    yield f"How many {nouns} are in view?"
    if figure:
        yield f"Top 5 {nouns} by {layer.title(figure.name)}"
    if points and layer.shapes.kind == Kind.POLYGON:
        yield f"Which {nouns} have no {plural_noun(points).removesuffix(' features')}?"
