"""Picks the reading to answer, asks about close rivals, or declines."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mapchat.conversation.turn import Turn
from mapchat.engine.running import run_plan
from mapchat.errors import MissingDataError, QueryError
from mapchat.language import declines, doubts, glossary
from mapchat.language.after_declines import refers_back
from mapchat.language.candidates import Reading, chance_of
from mapchat.language.chart import TooAmbiguousError
from mapchat.language.declines import Decline
from mapchat.language.field_units import converted, unconverted
from mapchat.language.linking.lattice import Lattice
from mapchat.language.map_commands.reading import MapCommand, map_command
from mapchat.language.scene import Scene
from mapchat.language.scoring import weights
from mapchat.language.search import explore
from mapchat.language.sentences import readings
from mapchat.language.stored import editable, one_line, written
from mapchat.language.travelling import with_trips
from mapchat.plan import nodes as n
from mapchat.plan.checking import check
from mapchat.plan.grammar import is_written_as_plan
from mapchat.plan.parsing import parse
from mapchat.plan.subject import wanted_units
from mapchat.plan.units import UNITS
from mapchat.project.features import row_bytes
from mapchat.project.snapshot import Snapshot

MAX_WORDS = 120
_KEPT_UNITS = ("mi", "mi2", "acre")  # whoever asks in these goes on thinking in them
_THIS_AREA = re.compile(
    r"(?i)\b(?:(?:this|that|my) (?:area|shape|box|polygon|zone)"
    r"|the (?:area|shape|box|polygon) (?:that )?i(?: have|.ve)? (?:just )?dr[ea]wn?)\b"
)
_RIVALS_TRIED = 3
_RIVALS_SHOWN = 5


@dataclass(frozen=True)
class Understood:
    """A plan, a map command, or another intent."""

    intent: str = "query"
    plan: n.Plan | None = None
    layers: tuple[str, ...] = ()
    yes_or_no: bool = False
    notes: tuple[str, ...] = ()  # assumptions to tell the user of
    rivals: tuple[tuple[float, str], ...] = ()  # the likeliest readings, each with its strain
    defined: Mapping[str, str | None] = field(default_factory=dict)  # terms; None for one to forget
    command: MapCommand | None = None


def understand(
    question: str, snapshot: Snapshot, turns: Sequence[Turn] = (), terms: Mapping[str, str] | None = None
) -> Understood:
    """Raises Decline unless one reading has a use for every word, and clearly beats the others."""
    if len(question.split()) > MAX_WORDS:
        raise declines.too_long(MAX_WORDS)
    try:
        scene = Scene(question, snapshot, turns, terms or {})
        whole = doubts.replied(scene)
        if whole and is_written_as_plan(whole):
            return Understood(plan=parse(whole))
        scene = replace(scene, question=_about_the_drawn_area(whole or question, snapshot), memo={})
        if command := map_command(scene, lambda part: _understood(replace(part, is_phrase=True)).plan):
            return (
                Understood(plan=written(command.plan))
                if command.kind == "query" and command.plan
                else Understood("map", command=command)
            )
        return _understood(scene)
    except TooAmbiguousError:
        raise declines.too_long(MAX_WORDS) from None


def _about_the_drawn_area(question: str, snapshot: Snapshot) -> str:
    """While a shape that was drawn is on screen, "this area" is that and not the view."""
    area = snapshot.drawn_area
    is_shown = area and area.data.count_in(snapshot.view)
    return _THIS_AREA.sub(lambda _: f"the {area.name}", question) if area and is_shown else question


def _understood(scene: Scene) -> Understood:
    if term := glossary.forgotten_in(scene.question, scene.glossary):
        return Understood("define", defined={term: None})
    if glossary.asks_about_a_term(scene.question, scene.glossary):
        return Understood("glossary")
    if definition := glossary.definition_in(scene.question):
        term, meaning, rest = definition
        others = {other: text for other, text in scene.glossary.items() if other != term}
        if not glossary.meanings_of(scene, meaning, others):
            decline = declines.unread(
                replace(scene, question=meaning, memo={}), glossary.lattice_of(scene, meaning, others)
            )
            raise Decline(decline.status, f"“{term}” is not defined yet. {decline.text.partition(' The nearest')[0]}")
        found = (
            _understood(replace(scene, question=rest, glossary=others | {term: meaning}, memo={}))
            if rest
            else Understood("define")
        )
        return replace(found, defined={term: meaning, **found.defined})
    lattice = glossary.lattice_of(scene, scene.question, scene.glossary)
    if refusal := declines.unable(lattice, shortest=2) or declines.undated(lattice):
        raise refusal
    return _decided(scene, lattice, with_trips(scene, lattice, readings(scene, lattice)))


def _decided(scene: Scene, lattice: Lattice, found: list[Reading]) -> Understood:
    sound = _sound(scene, found)
    if not sound:
        raise declines.unread(scene, lattice)
    best, *rivals = sound
    shown = tuple((each.strain, one_line(each.plan) if each.plan else each.intent) for each in found[:_RIVALS_SHOWN])
    decline = doubts.doubt_about(scene, lattice, best, found)
    if decline is None and best.plan:
        best, decline = _weighed(scene, lattice, best, rivals)
    if decline:
        raise replace(decline, rivals=shown)
    notes = [each.about for each in best.features if each.name == "note"]
    if scene.unanswered and (best.is_edit or refers_back(best)):
        notes.append("What I could not answer just now is not applied.")
    plan = written(_with_unit(scene, best)) if best.plan else None
    return Understood(best.intent, plan, best.layers, best.asks_whether, tuple(dict.fromkeys(notes)), shown)


def _weighed(scene: Scene, lattice: Lattice, best: Reading, rivals: list[Reading]) -> tuple[Reading, Decline | None]:
    """The reading to answer, and what to ask if its chance is too low. Rivals are run only if that could matter."""
    usual, strict = (weights()[f"limit.{each}"] for each in ("sure", "very_sure"))
    usual = weights()["limit.sure_of_a_phrase"] if scene.is_phrase else usual
    every = [best, *rivals]
    if chance_of([best], every) >= strict:
        return best, None
    if chance_of(every, every) < usual:
        return best, doubts.unsure(scene, lattice, best)
    is_empty, best, different = _compared(scene, best, rivals)
    chance, close = chance_of(every, every) - chance_of(different, every), [it for it in different if it.odds > 1]
    if chance >= (strict if is_empty or (close and best.has("refer.number")) else usual):
        return best, None
    return best, doubts.which_reading(scene, [best, *close]) if close else doubts.unsure(scene, lattice, best)


def _sound(scene: Scene, found: list[Reading]) -> list[Reading]:
    """The best reading whose types fit, and its close rivals. Raises if a far better one lacks data."""
    sound, failure = list[Reading](), None
    for reading in found:
        if sound and (reading.strain > sound[0].strain + weights()["limit.margin"] or len(sound) > _RIVALS_TRIED):
            break
        try:
            if reading.plan:
                check(written(reading.plan), scene.catalogue)
            sound.append(reading)
        except MissingDataError as error:
            is_misfit = reading.is_edit and error.line  # of the old plan, which was not typed
            failure = failure or (None if is_misfit else (reading.strain, error))
        except QueryError:
            continue
    if failure and (not sound or sound[0].strain > failure[0] + 1):
        raise failure[1]
    return sound


def _with_unit(scene: Scene, reading: Reading) -> n.Pipeline:
    plan = reading.plan
    assert plan
    shown = [step.unit for step in plan.steps if isinstance(step, n.Show)]
    plan = replace(plan, steps=tuple(step for step in plan.steps if not isinstance(step, n.Show)))
    turn = scene.previous and scene.previous.turn
    kept = [unit for unit in turn.units[:1] if unit in _KEPT_UNITS and not wanted_units(plan)] if turn else []
    before = unconverted(editable(turn.answer.plan))[1] if turn and turn.answer.plan and reading.is_edit else ""
    for found in explore(converted, plan, reading.unit or before) if reading.unit or before else ():
        plan, shown = found.value, [before] * (found.value != plan) + shown
    unit = reading.unit or next(iter(shown + kept), "")
    return plan.then(n.Show(unit)) if unit in UNITS and unit not in wanted_units(plan)[:1] else plan


def _is_same(one: object, other: object) -> bool:
    """But for the last digits of a figure, in which a server's measure differs from ours."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    return (
        math.isclose(one, other, rel_tol=1e-5) if isinstance(one, float) and isinstance(other, float) else one == other
    )


def _compared(scene: Scene, best: Reading, rivals: list[Reading]) -> tuple[bool, Reading, list[Reading]]:
    """Whether the winner finds nothing, the winner, and the rivals that would give another answer.

    A likely rival that only adds columns takes the winner's place.
    """

    def outcome(reading: Reading) -> tuple[object, object, set[str]]:
        assert reading.plan
        try:
            result = run_plan(written(reading.plan), scene.catalogue)
        except QueryError as error:
            return None, str(error), set()
        rows = {layer: row_bytes(own) for layer, own in result.features.items() if len(own)}
        cells = {str(column.cells()) for column in result.columns if column.role in ("asked", "key")}
        figures = {str(key): value for key, value in result.groups} or (
            result.value if len(cells) < 2 or not result.lists_features else None
        )
        return figures, rows, cells

    figures, rows, cells = outcome(best)
    different = []
    for rival in rivals:
        theirs, same, shown = outcome(rival)
        if same == rows and cells < shown and not rival.doubts and rival.odds > best.odds / 2:
            best, cells = rival if figures is None else best, shown
        elif not (same == rows and shown <= cells) and (figures is None or not _is_same(theirs, figures)):
            different.append(rival)
    return rows == {} and best.plan is not None and scene.layer_of(best.plan) is not None, best, different
