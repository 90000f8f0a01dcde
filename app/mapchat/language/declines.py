"""What is said of a question that has no reading, with the nearest question that has one."""

import re
from dataclasses import dataclass, field, replace

from mapchat import wordnet
from mapchat.conversation.answer import Choice, Status
from mapchat.errors import QueryError
from mapchat.geo.field_values import SET_IN_FIELDS
from mapchat.language import meaning as m
from mapchat.language.candidates import Reading, chance_of
from mapchat.language.chart import Edge, Skip
from mapchat.language.glossary import lattice_of
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.lattice import Lattice, links_of, positions, words_in
from mapchat.language.linking.schema_words import holds_times
from mapchat.language.scene import Scene
from mapchat.language.scoring import features, weights
from mapchat.language.sentences import readings, two_questions
from mapchat.language.stored import one_line, written
from mapchat.plan.checking import check
from mapchat.plan.reading import Reader
from mapchat.project.fields import field_list
from mapchat.project.map_layer import MapLayer

NOTHING_SELECTED = "Nothing is selected. Select some features, and ask again."
_OF_TIME = {"date", "day", "days", "month", "quarter", "period", "recent", "decade"}
_JOINT = re.compile(r"(?i)^(?:and|also)\b,? |,? (?:and|plus|&)$|,$")
_LAYERS_NAMED = 12
_MOST_READ_BACK = 12  # words; a longer reading takes too long to try
_MOST_PASSED_OVER = 4  # words, in looking for a question to offer


@dataclass
class Decline(Exception):
    status: Status
    text: str
    choices: list[Choice] = field(default_factory=list)
    rivals: tuple[tuple[float, str], ...] = ()  # the likeliest readings, each with its strain


def too_long(most: int) -> Decline:
    return Decline(
        "not_understood", f"That is more than I can read at once. Ask it in up to {most} words, or a part at a time."
    )


def offer(scene: Scene, reading: Reading) -> Choice | None:
    """The reading in words. Its question is those words if they read back the same, and otherwise its plan."""
    if reading.plan is None:
        return None
    try:
        checked = check(written(reading.plan), scene.catalogue)
    except QueryError:
        return None
    words = Reader(scene.today, frozenset(layer.id for layer in scene.snapshot.visible_layers)).reading(checked)
    again = replace(scene, question=words, memo={})
    found = readings(again, lattice_of(again, words, {})) if len(words.split()) <= _MOST_READ_BACK else []
    is_same = (
        found
        and found[0].plan == reading.plan
        and not (found[0].is_strained or found[0].doubts)
        and chance_of(found[:1], found) > weights()["limit.very_sure"]
    )
    return Choice(label=words, question=words if is_same else one_line(reading.plan))


def unread(scene: Scene, lattice: Lattice) -> Decline:
    if (
        decline := unable(lattice)
        or _has_two_answers(scene, lattice)
        or _lacks_referent(scene, lattice)
        or _lacks_order(scene, lattice)
        or _lacks_field(scene, lattice)
    ):
        return decline
    unknown = lattice.unknown()
    runs = [[at] for at in unknown if at - 1 not in unknown]
    for run in runs:
        while run[-1] + 1 in unknown:
            run.append(run[-1] + 1)
    missing = [
        f"“{scene.question[lattice.tokens[run[0]].start : lattice.tokens[run[-1]].end][:60]}”" for run in runs[:3]
    ]
    choices = _nearest(scene, lattice, unknown)
    closing = " The nearest question that I can answer is below." * bool(choices)
    if not missing:
        text = "I know each of those words, but could not fit them all into one question about this map."
        return Decline(
            "not_understood",
            f"{text} {_what_there_is(scene, lattice)}{closing or ' Try it in smaller steps.'}",
            choices,
        )
    text = f"I could not match {' or '.join(missing)} to a layer, a field or a value. {_what_there_is(scene, lattice)}"
    is_word = len(unknown) == 1 and lattice.tokens[unknown[0]].text.islower()
    teaching = f" If it is a term of yours, tell me: {missing[0]} means …" * is_word
    is_thing = any(
        not entry.parts or entry.parts[0] != "r"
        for at in unknown
        for entry in map(wordnet.entry, lattice.tokens[at].words)
    )
    return Decline("missing_data" if is_thing else "not_understood", text + closing + teaching, choices)


def unable(lattice: Lattice, shortest: int = 1) -> Decline | None:
    """For words that ask for what MapChat cannot do, unless the data has a sure use for them."""
    used = positions(lattice.sure(0.81))
    used |= {edge.stop for edge in lattice.edges if edge.category == "which"}  # "what colour" asks for a field
    for start in range(len(lattice.tokens)):
        for size in (each for each in (3, 2, 1) if used.isdisjoint(range(start, start + each))):
            if len(words := words_in(lattice.tokens[start : start + size])) >= shortest and (
                text := lexicon().unable.get(words)
            ):
                return Decline("not_understood", text)
    return None


def undated(lattice: Lattice) -> Decline | None:
    """For a field that is compared with a year or a date, and may hold dates that were not read as such."""
    for edge in lattice.sure(0.95, "field"):
        after = [each for each in lattice.edges if each.start in (edge.stop, edge.stop + 1, edge.stop + 2)]
        is_compared = any(each.category == "cmp" for each in after) and any(map(_is_a_time, after))
        columns = [link.column for link in links_of(edge) if link.score >= 0.95]
        if is_compared and columns and all(column.values.could_be_dates for column in columns):
            reason = f"{columns[0].name} is not read as dates. If it holds dates, set its type in {SET_IN_FIELDS}."
            return Decline("needs_clarification", columns[0].values.unread_dates or reason)
    return None


def _is_a_time(edge: Edge) -> bool:
    return edge.category in _OF_TIME or (isinstance(edge.value, float) and m.Number(edge.value).is_likely_a_year)


def _has_two_answers(scene: Scene, lattice: Lattice) -> Decline | None:
    """For two questions whose answers do not fit in one table."""
    parts = [part.words.tokens for part in two_questions(scene, lattice) or ()]
    texts = [_JOINT.sub("", scene.question[tokens[0].start : tokens[-1].end]) for tokens in parts]
    text = "Those are two questions, and their answers do not fit on one card. Ask each in turn."
    return (
        Decline("needs_clarification", text, [Choice(label=each, question=each) for each in texts]) if texts else None
    )


def _lacks_referent(scene: Scene, lattice: Lattice) -> Decline | None:
    said = {edge.category for edge in lattice.edges}
    if lattice.unknown():
        return None
    if "selected" in said and not scene.selection:
        return Decline("needs_clarification", NOTHING_SELECTED)
    if not scene.previous and not said & {"layer", "name"} and said & {"pronoun", "ones", "mark", "ordinal"}:
        return Decline("needs_clarification", "There is no earlier answer to go on from. Which features do you mean?")
    nearest = next((edge for edge in lattice.edges if edge.category == "nearest"), None)
    if nearest and "name" not in said and not said & {"to", "from"} and not scene.anchors:
        question = f"{scene.question.rstrip(' ?.')} to the centre of the map"
        text = "Nearest to what? Name a feature, select one, or drop the pin."
        return Decline("needs_clarification", text, [Choice(label="To the centre of the map", question=question)])
    return None


def _lacks_order(scene: Scene, lattice: Lattice) -> Decline | None:
    """For a question about time, where the dates could be read in two ways."""
    layer = _layer_named(lattice) or (scene.previous.things.layer if scene.previous else None)
    layer = layer or next(iter(scene.vocabularies), None)
    is_timed = any(_is_a_time(edge) or edge.category == "superlative" for edge in lattice.edges)
    reasons = (column.values.unread_dates for column in (layer.columns.values() if layer and is_timed else ()))
    reason = None if lattice.unknown() else next(filter(None, reasons), None)
    return Decline("needs_clarification", reason) if reason else None


def _lacks_field(scene: Scene, lattice: Lattice) -> Decline | None:
    """For a comparison or a superlative that ends the question, with no field to be about."""
    end = lattice.end_of_words
    ends = {edge.category for edge in lattice.edges if edge.stop == end}
    said, layer = {edge.category for edge in lattice.edges}, _layer_named(lattice)
    if (
        layer is None
        or lattice.unknown()
        or "field" in said
        or not ("most" in ends or ("number" in ends and "cmp" in said))
    ):
        return None
    is_dated = any(
        edge.category == "number" and edge.stop == end and m.Number(edge.value).could_be_a_year
        for edge in lattice.edges
        if isinstance(edge.value, float)
    )
    if is_dated and not any(map(holds_times, layer.columns.values())):
        return Decline("missing_data", f"{layer.name} has no field of dates or years. {_what_there_is(scene, lattice)}")
    fields = [
        layer.title(column.name)
        for column in layer.columns.values()
        if column.numbers is not None and not column.is_identifier
    ]
    choices = [Choice(label=name, question=f"{scene.question.rstrip(' ?.')} {name}") for name in fields[:_LAYERS_NAMED]]
    return Decline("needs_clarification", f"Of what? {_what_there_is(scene, lattice)}", choices) if choices else None


def _layer_named(lattice: Lattice) -> MapLayer | None:
    return next(
        (edge.value[0].layer for edge in lattice.edges if edge.category == "layer" and isinstance(edge.value, tuple)),
        None,
    )


def _what_there_is(scene: Scene, lattice: Lattice) -> str:
    layer = _layer_named(lattice) or (scene.previous.things.layer if scene.previous and not lattice.unknown() else None)
    if layer:
        return f"The fields of {layer.name} are {field_list(layer)}."
    names = [each.name for each in scene.snapshot.layers]
    more = f" and {len(names) - _LAYERS_NAMED} more" * (len(names) > _LAYERS_NAMED)
    return f"The layers are {', '.join(names[:_LAYERS_NAMED])}{more}." if names else "No layer is open yet."


def _nearest(scene: Scene, lattice: Lattice, unknown: list[int]) -> list[Choice]:
    """What is left when the unknown words are passed over, or else any few words but the nouns."""
    nouns = positions(lattice.sure(0, "layer"))
    passable = unknown or [at for at in range(len(lattice.tokens)) if at not in nouns]
    if len(unknown) > _MOST_PASSED_OVER or len(lattice.tokens) > 8 * _MOST_PASSED_OVER:
        return []
    skips = [Skip(at, at + 1, features("skip.unknown"), features("skip.unknown.within")) for at in passable]
    found = readings(scene, replace(lattice, skips=[*lattice.skips, *skips]))
    return [*filter(None, (offer(scene, each) for each in found[:1] if not each.doubts))]
