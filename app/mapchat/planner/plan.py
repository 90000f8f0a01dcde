"""Reads one question."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import ValidationError

from mapchat.conversation.turn import Turn
from mapchat.errors import MapChatError
from mapchat.planner.following.followups import follow_up, reruns_a_plan
from mapchat.planner.following.narrowing import as_narrowing
from mapchat.planner.following.replies import completed_question
from mapchat.planner.intents import intent_of
from mapchat.planner.items import Item, first
from mapchat.planner.linking.linker import Linker
from mapchat.planner.plans import Decline, Plan, not_understood
from mapchat.planner.reporting.reports import draft_for
from mapchat.planner.rules import appositions, comparisons, grammar, groupings, numbering, quantities, values
from mapchat.planner.rules.clauses import without_preamble
from mapchat.planner.rules.courtesies import without_courtesies
from mapchat.planner.scene import Scene
from mapchat.planner.scopes import apply_scope
from mapchat.planner.units import apply_unit
from mapchat.planner.unknown_words import unknown_words
from mapchat.project.snapshot import Snapshot

MAX_WORDS = 120


def plan_question(question: str, snapshot: Snapshot, turns: Sequence[Turn] = ()) -> Plan:
    """Raises Decline unless every content word has found its use."""
    if len(question.split()) > MAX_WORDS:
        raise not_understood(
            f"That is more than the {MAX_WORDS} words that I can read at once. Ask one short question."
        )
    scene = Scene(question, snapshot, turns, Linker(snapshot))
    return _plan(replace(scene, question=completed_question(scene) or question))


def _plan(scene: Scene, *, offer: bool = True) -> Plan:
    items = without_preamble(scene.linker.link(scene.question))
    scene.notes += scene.linker.corrections
    for rules in (quantities.rules, numbering.rules, values.rules, appositions.rules):
        items = rules.apply(items, scene.linker)
    items = without_courtesies(items)
    if decline := unknown_words(items, scene, lambda question: offer and _can_answer(question, scene)):
        raise decline
    for rules in (grammar.rules, comparisons.rules, groupings.rules):
        items = rules.apply(items, None)
    scene.says_view = bool(first(items, "view"))
    try:
        plan = intent_of(items, scene) or _query_plan(items, scene)
    except ValidationError as error:
        raise not_understood("That question has more parts than one query can hold. Ask it in steps.") from error
    return replace(plan, notes=tuple(dict.fromkeys(scene.notes)))


def _query_plan(items: list[Item], scene: Scene) -> Plan:
    items = as_narrowing(items, scene)
    if reruns_a_plan(items, scene):
        return Plan(text=scene.previous_plan or "")
    draft = follow_up(items, scene) or draft_for(items, scene)
    apply_scope(draft, items, scene)
    apply_unit(draft, items, scene.previous_query)
    asks_whether = scene.words[:1] in (("is",), ("are",), ("does",), ("do",), ("has",))
    return Plan(query=draft.query(), yes_or_no=asks_whether and not first(items, "wh", "or") and draft.report == "list")


def _can_answer(question: str, scene: Scene) -> bool:
    try:
        _plan(Scene(question, scene.snapshot, (), scene.linker), offer=False)
    except (Decline, MapChatError):
        return False
    return True
