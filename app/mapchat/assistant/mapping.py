"""Carries out a map command: works out the layer and its style, and says what was done."""

import re
from typing import Any

from mapchat.assistant.reply import Reply
from mapchat.assistant.result_layers import layer_of_plan
from mapchat.conversation.answer import ON_THE_MAP, Action, Answer
from mapchat.engine.running import run_plan
from mapchat.errors import InputError, MissingDataError
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import and_list, counted, shortened
from mapchat.language.map_commands.reading import MapCommand
from mapchat.language.trees import conditions_of, equated
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.subject import before_summary
from mapchat.plan.travel import trip_words
from mapchat.plan.units import UNITS, number_text
from mapchat.project import style as styles
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import ALL_FIELDS, MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.project.style import Style

_OWN_ENDING = re.compile(r" (heat map|map|hexagons|squares|[\d.,]+ \w+ buffer)( \d+)?$")
_MOST_KINDS_NAMED = 3
_LONGEST_NOUN = 50
_BREAK_NAMES = {"quantiles": "quantile", "equal": "equal-interval", "natural": "natural-break", "manual": "manual"}


def carried_out(command: MapCommand, snapshot: Snapshot, question: str) -> Reply:
    """The reply's `layers` has the new or restyled layer. Raises QueryError."""
    layer = _layer_for(command, snapshot, question)
    is_new = snapshot.find(layer.id) is None
    try:
        style, said = _styled(command, layer)
    except InputError as error:
        raise MissingDataError(str(error)) from error
    sentences = [_on_new_layer(layer)] * is_new + [said] * bool(said)
    actions = [Action(type="add_layer", layer=layer.name)] * (
        is_new or command.kind in ("layer", "heat", "buffer", "bins", "dissolve")
    )
    actions += [Action(type="style", layer=layer.name)] * bool(said)
    covered = _covered_by(layer.changed(style=style), snapshot)
    actions += [Action(type="hide", layer=name) for name in covered]
    sentences += [f"{and_list(covered)} {'is' if len(covered) == 1 else 'are'} now hidden."] * bool(covered)
    if command.is_question:  # its answer has said what the figure is
        sentences = [f"{ON_THE_MAP} the layer “{layer.name}”.", *sentences[-1:] * bool(covered)]
    text = " ".join(sentences) or f"That is on the map already, as {layer.name}."
    uses = {each: [ALL_FIELDS] for each in snapshot.lineage_of(layer)}
    reading = layer.entry.recipe.reading if command.plan and layer.entry.recipe else None
    answer = Answer(status="answered", text=text, actions=actions, reading=reading)
    return Reply(answer, _counted(command, snapshot), uses=uses, layers=[layer.changed(style=style)])


def _covered_by(layer: MapLayer, snapshot: Snapshot) -> list[str]:
    """The other results that fill the map with colour, if this does too: one on top of another cannot be read."""
    others = (each for each in snapshot.visible_layers if each.entry.recipe and each.id != layer.id)
    return [each.name for each in others if each.fills_the_map and layer.fills_the_map]


def _counted(command: MapCommand, snapshot: Snapshot) -> FeatureSet | None:
    """The features behind a heat map or bins, which "those" then are."""
    if command.plan is None or command.kind not in ("heat", "bins"):
        return None
    return run_plan(n.Plan(before_summary(command.plan)), Catalogue(snapshot)).features.in_full()


def _layer_for(command: MapCommand, snapshot: Snapshot, question: str) -> MapLayer:
    if command.plan is None:
        assert command.layer
        return command.layer
    made = layer_of_plan(n.Plan(command.plan), command.frame.name or _name(command), snapshot, question)
    if not len(made.data):
        raise MissingDataError("No feature matches, so no layer was made.")
    recipes = ((layer, layer.entry.recipe) for layer in snapshot.layers if layer.is_live and not command.frame.name)
    alike = (
        layer
        for layer, recipe in recipes
        if recipe and made.entry.recipe and recipe.plan == made.entry.recipe.plan and not layer.problem
        if (layer.entry.style.kind == "heat") == (command.kind == "heat")
    )
    return next(alike, made)


def _name(command: MapCommand) -> str:
    """Never a phrase that could be a question, since a question that has it is taken to be about this layer."""
    assert command.plan
    noun, last = command.layer.name if command.layer else command.plan.source.origin.name, command.plan.steps[-1:]
    noun = _OWN_ENDING.sub("", noun) if command.layer and command.layer.entry.recipe else noun
    tests = (equated(test) for test in conditions_of(command.plan.steps))
    kinds = [str(value.value) for sides in tests if sides for value in sides[1] if isinstance(value, n.Literal)]
    if command.kind in ("heat", "bins", "buffer") and 0 < len(kinds) <= _MOST_KINDS_NAMED:
        noun = shortened(" ".join(kinds if kinds[0][:1].isalpha() else [noun, *kinds]), _LONGEST_NOUN)
    match command.kind, last:
        case "buffer", (n.Buffer(n.Quantity(amount, unit) as limit),):
            if limit.by:
                return f"{noun} {trip_words(limit).partition(' ')[2]} zones"
            return f"{noun} {number_text(amount)} {UNITS[unit].symbol} buffer"
        case "bins", (n.Bins(shape),):
            return f"{noun} {shape}s"
    return f"{noun} { {'heat': 'heat map', 'dissolve': 'dissolved', 'layer': 'result'}.get(command.kind, 'map') }"


def _on_new_layer(layer: MapLayer) -> str:
    things = {Kind.POINT: "point", Kind.LINE: "line", Kind.POLYGON: "shape"}.get(layer.shapes.kind, "row")
    return f"Added the layer “{layer.name}”, with {counted(len(layer.data), things)}."


def _styled(command: MapCommand, layer: MapLayer) -> tuple[Style, str]:
    """The style, and a sentence on it unless it was not asked for."""
    style = layer.entry.style
    column = layer.columns.get(command.column or layer.data.figure or "")
    match command.kind:
        case "paint":
            return styles.single(style).model_copy(
                update={"color": command.frame.color}
            ), f"{layer.name} has one colour now."
        case "unlabel":
            return style.model_copy(update={"label_field": None}), f"{layer.name} has no labels now."
        case "label" if column:
            return style.model_copy(
                update={"label_field": column.name}
            ), f"{layer.name} is labelled by {layer.title(column.name)}."
        case "heat":
            return _heat(layer, layer.columns.get(command.column or ""), command)
        case "adjust" if style.kind == "heat":
            return _heat(layer, layer.columns.get(style.field or ""), command)
        case "adjust" if style.field in layer.columns:
            return _graded(layer, layer.columns[style.field], command, _options_of(style))
        case "size" if column:
            return styles.proportional(style, column), f"Sized by {_title(layer, column)}.{_on_blanks(layer, column)}"
        case "colour" | "bins" if column and (command.options.keys() - {"ramp"} or not _is_kinds(column)):
            return _graded(layer, column, command, {})
        case "colour" | "dissolve" if column and (command.column or command.kind == "colour"):
            style = styles.categorised(style, column)
            rest = column.distinct - sum(len(each.values) for each in style.classes)
            rarer = "rarer values" if layer.data.is_sampled else counted(rest, "rarer value")
            others = f" The {rarer} share grey." * (rest > 0)
            return style, f"Coloured by {layer.title(column.name)}, in {counted(len(style.classes), 'colour')}.{others}"
        case "colour" | "size" | "label" | "adjust":
            raise MissingDataError("That has no figure for each feature, so there is nothing to draw it by.")
    return style, ""


def _title(layer: MapLayer, column: Column) -> str:
    """The column's title as it is written in the middle of a sentence."""
    title = layer.title(column.name)
    return title[:1].lower() + title[1:] if column.is_computed and title[1:2].islower() else title


def _is_kinds(column: Column) -> bool:
    is_code = column.values.is_code or column.is_identifier or bool(column.yes_no)
    return column.numbers is None or (is_code and not column.is_computed)


def _options_of(style: Style) -> dict[str, Any]:
    uppers = tuple(each.upper for each in style.classes[:-1] if each.upper is not None)
    return {
        "count": style.count or len(style.classes),
        "breaks": style.breaks,
        "ramp": style.ramp,
        "reverse": style.reverse,
        "uppers": uppers,
    }


def _graded(layer: MapLayer, column: Column, command: MapCommand, before: dict[str, Any]) -> tuple[Style, str]:
    options = before | command.options
    if "count" in command.options and options.get("breaks") == "manual":
        options["breaks"] = "quantiles"
    if command.options.get("reverse"):
        options["reverse"] = not before.get("reverse")
    if not 2 <= command.options.get("count", 2) <= styles.MOST_CLASSES:
        raise InputError(f"A map can show 2 to {styles.MOST_CLASSES} classes.")
    style = styles.graduated(layer.entry.style, column, **options)
    classes = f"{len(style.classes)} {_BREAK_NAMES[style.breaks]} {'class' if len(style.classes) == 1 else 'classes'}"
    return style, f"Coloured by {_title(layer, column)}, in {classes}.{_on_blanks(layer, column)}"


def _heat(layer: MapLayer, weight: Column | None, command: MapCommand) -> tuple[Style, str]:
    style = styles.heat(layer.entry.style, weight)
    changes = {name: value for name, value in command.options.items() if name in ("ramp", "reverse")}
    weighted = f", weighted by {layer.title(weight.name)}" if weight else ""
    return style.model_copy(update=changes), f"It is drawn as a heat map{weighted}."


def _on_blanks(layer: MapLayer, column: Column) -> str:
    if layer.data.is_sampled:
        return f" The scale was set from a sample of {len(column):,} rows."
    blank = int((~column.present).sum())
    return f" {blank:,} {'has' if blank == 1 else 'have'} no value." * bool(blank)
