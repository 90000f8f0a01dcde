"""The short questions that are asked back when a reading is not sure, and the replies to them."""

from dataclasses import replace
from typing import Any

import numpy as np

from mapchat.conversation.answer import Choice
from mapchat.geo.column import Column
from mapchat.language.after_declines import GOES_ON, goes_on_from_a_decline
from mapchat.language.candidates import Reading
from mapchat.language.chart import Chart
from mapchat.language.declines import NOTHING_SELECTED, Decline, offer, unable
from mapchat.language.glossary import lattice_of
from mapchat.language.grammar import GRAMMAR
from mapchat.language.linking.lattice import Lattice
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.trees import fields_in
from mapchat.plan import nodes as n

_DISTANCES = ("250 m", "500 m", "1 km", "1 mile")
_TRIPS = ("5 minutes", "10 minutes", "15 minutes", "1 km")
_MANNERS = {"walking": " on foot", "driving": " by car"}
_MOST_CHOICES = 6
HOW_NEAR = "How near is “near”? Pick a distance, or type one."


def doubt_about(scene: Scene, lattice: Lattice, best: Reading, found: list[Reading]) -> Decline | None:
    """`found` has all the readings, from which choices are taken."""
    sources = [node for node in n.walk(best.plan) if isinstance(node, n.Source)] if best.plan else []
    if not scene.selection and any(n.Origin("selection") in (source.origin, *source.scopes) for source in sources):
        return Decline("needs_clarification", NOTHING_SELECTED)
    if best.is_strained:
        return unsure(scene, lattice, best)
    for doubt in best.doubts:
        match doubt.name:
            case "doubt.near":
                choices = [
                    Choice(label=f"Within {each}", question=_with_distance(scene.question, lattice, each))
                    for each in (_TRIPS if any(each.mode in _MANNERS for each in lattice.trips) else _DISTANCES)
                ]
                return Decline("needs_clarification", HOW_NEAR, choices)
            case "doubt.direction":
                return _which_end(scene, found)
            case "link.unsure":
                return _which_word(scene, doubt.about)
            case "bind.guess":
                return _which_field(scene, doubt.about[0], found)
            case "name.several":
                return _which_feature(scene, doubt.about)
            case "refer.empty":
                return Decline("needs_clarification", "The last answer found nothing. Which feature do you mean?")
            case "doubt.unfit":
                return _unfit(scene, best, *doubt.about)
    if goes_on_from_a_decline(scene, lattice, best):
        choices = [*filter(None, [offer(scene, best)])] if scene.earlier else []
        return Decline("not_understood", f"{GOES_ON}{', or pick this instead' * bool(choices)}.", choices)
    return None


def unsure(scene: Scene, lattice: Lattice, best: Reading) -> Decline:
    text = "I am not sure that I have read that as you meant it. Is this it?"
    return unable(lattice) or Decline("needs_clarification", text, [*filter(None, [offer(scene, best)])])


def which_reading(scene: Scene, rivals: list[Reading]) -> Decline:
    choices = [*filter(None, (offer(scene, each) for each in rivals))]
    return Decline("needs_clarification", "That can be read in more than one way. Which do you mean?", choices)


def replied(scene: Scene) -> str | None:
    """The whole question, if this one only picks a choice or gives the distance that was asked for."""
    turn, typed = next(iter(scene.unanswered), None), scene.question.strip(" .?!").casefold()
    if turn is None:
        return None
    choices = turn.answer.choices
    picked = [each for each in choices if each.label.casefold() == typed] or choices[
        : len(choices) == 1 and typed in ("yes", "y", "ok", "yes please")
    ]
    if picked or turn.answer.text != HOW_NEAR:
        return picked[0].question if picked else None
    words = lattice_of(scene, scene.question, {})
    run, _, _ = next(
        Chart(GRAMMAR, scene, len(words.tokens), words.edges, words.skips).covers({"Span": ()}), ([], (), 0)
    )
    if len(run) != 1:
        return None
    distance = scene.question[words.tokens[run[0].start].start : words.tokens[run[0].stop - 1].end]
    return _with_distance(turn.question, lattice_of(scene, turn.question, {}), distance.removeprefix("within "))


def _with_distance(question: str, lattice: Lattice, distance: str) -> str:
    near = max(
        (edge for edge in lattice.edges if (edge.category, edge.value) == ("relation", "near")),
        key=lambda edge: (-edge.start, edge.stop),
    )
    start, end = lattice.tokens[near.start].start, lattice.tokens[near.stop - 1].end
    joint = " of" * any(each.words for each in lattice.tokens[near.stop :])
    manner = "".join(_MANNERS.get(each.mode, "") for each in lattice.trips if each.start == near.start)
    return f"{question[:start]}within {distance}{manner}{joint}{question[end:]}"


def _which_word(scene: Scene, link: Link) -> Decline:
    word, meant = scene.question[slice(*link.span)], link.layer.title(link.field) if link.field else link.layer.name
    choice = Choice(label=f"Yes, {meant}", question=f"“{word}” means {meant}. {scene.question}")
    return Decline("needs_clarification", f"Does “{word}” mean {meant}? I will remember your answer.", [choice])


def _which_field(scene: Scene, adjective: Any, found: list[Reading]) -> Decline:
    guesses = (each.about[1] for reading in found for each in reading.features if each.name == "bind.guess")
    fields = list(dict.fromkeys(each.name for each in guesses if isinstance(each, n.Name)))[:_MOST_CHOICES]
    word = adjective.word
    if not word or not (word.endswith("est") or word.startswith(("most ", "least "))):
        choices = [*filter(None, (offer(scene, each) for each in found[:_MOST_CHOICES] if each.has("bind.guess")))]
        return Decline("needs_clarification", "No field plainly measures that. Do you mean one of these?", choices)
    meanings = [f"{most} {name}" for name in fields for most in ("most", "least")[: 1 + (len(fields) < 4)]]
    choices = [Choice(label=f"The {each}", question=f"“{word}” means {each}. {scene.question}") for each in meanings]
    return Decline(
        "needs_clarification", f"Does “{word}” mean the {meanings[0]}? I will remember your answer.", choices
    )


def _which_end(scene: Scene, found: list[Reading]) -> Decline:
    choices = {}
    for reading in reversed(found):
        ends = [each.about for each in reading.features if each.name == "doubt.direction"]
        if ends and (choice := offer(scene, reading)):
            choices[ends[0]] = Choice(label=f"The {ends[0]}", question=choice.question)
    text = "The data does not say whether more of that is better. Do you mean the highest or the lowest?"
    return Decline("needs_clarification", text, [choices[end] for end in sorted(choices)])


def _which_feature(scene: Scene, link: Link) -> Decline:
    layer, rows = link.layer, np.array(link.rows[:_MOST_CHOICES])
    columns = (
        column
        for column in layer.columns.values()
        if is_listed(column.name, "place_fields")
        or is_listed(column.name, "street_types")
        or "addr" in column.name.lower()
    )
    written = (Column.trimmed_cells(*layer.data.column_at(column.name, rows)) for column in columns)
    hints = next((cells for cells in written if len({*cells}) == len(rows)), [None] * len(rows))
    before, after = scene.question[: link.span[0]], scene.question[link.span[1] :]
    choices = [
        Choice(label=f"{link.label} ({hint or f'row {row}'})", question=f"{before}{layer.name} row {row}{after}")
        for row, hint in zip(rows, hints, strict=True)
    ]
    return Decline(
        "needs_clarification",
        f"{len(link.rows):,} features of {layer.name} are called {link.label}. Which one?",
        choices,
    )


def _unfit(scene: Scene, best: Reading, layer: Any, step: Any, can_go: bool) -> Decline:
    lacks = f"{layer.name} has nothing that answers to {' or '.join(sorted(fields_in(step))) or 'that'}"
    if not can_go:
        return Decline("missing_data", f"I cannot ask the same of it: {lacks}.")
    choice = offer(scene, replace(best, features=()))
    return Decline(
        "needs_clarification",
        f"One condition does not carry over: {lacks}. Go on without it?",
        [*filter(None, [choice])],
    )
