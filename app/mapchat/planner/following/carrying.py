"""Carries parts of the previous query over to a new one: its view, its place and its fields."""

from typing import cast

from mapchat.conversation.turn import Turn
from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import COMPUTED_TITLES, Condition, Spatial, Test, alternatives
from mapchat.planner.items import best
from mapchat.planner.lexicon import lexicon
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import missing, unclear
from mapchat.planner.scene import Scene
from mapchat.planner.words import words_of
from mapchat.project.fields import field_list
from mapchat.project.map_layer import MapLayer


def asked_again(turn: Turn, scene: Scene, *, keep_view: bool = False) -> Draft:
    """The previous query, for the current view. A narrowing of an earlier answer narrows that question anew."""
    draft = scene.draft_of(turn)
    for phrase in filter(None, (draft.subject, draft.whole)):
        if not keep_view and not (phrase.limit and not phrase.order):
            _unfold(phrase, scene)
        for each in (phrase, *phrase.plus):
            if each.scope == "view" and turn.view != scene.snapshot.view:
                each.coordinates = (each.coordinates or tuple(turn.view)) if keep_view else None
    return draft


def _unfold(phrase: Phrase, scene: Scene) -> None:
    while phrase.scope == "turn":
        turn = next((turn for turn in scene.turns if turn.number == phrase.ref and turn.answer.query), None)
        origin = scene.draft_of(turn).subject if turn else None
        if origin is None or origin.limit or origin.plus or origin.rows or origin.scope not in ("view", "turn"):
            return
        shift = origin.next_group()
        phrase.where = origin.where + [regrouped(test, shift) for test in phrase.where]
        phrase.spatial = origin.spatial + [(regrouped(test, shift), to) for test, to in phrase.spatial]
        phrase.layer, phrase.scope, phrase.ref, phrase.size = origin.layer, origin.scope, origin.ref, None


def regrouped(test: Test, shift: int) -> Test:
    return test if test.group is None else cast("Test", test.model_copy(update={"group": test.group + shift}))


def carry_fields(draft: Draft, old: MapLayer | None, new: MapLayer | None, scene: Scene) -> None:
    for key in ("field", "group_by"):
        if old and new and (field := draft.options.get(key)):
            draft.options[key] = same_field(field, old, new, scene)


def same_field(field: str, old: MapLayer, new: MapLayer, scene: Scene) -> str:
    if old is new or field in COMPUTED_TITLES or field in new.columns:
        return field
    links = best(scene.vocabulary(new).as_field(words_of(field.replace("_", " "))))
    if len(links) != 1 or links[0].score < 0.8:
        raise missing(
            f"The earlier question used {field}, which {new.name} does not have. Its fields are: {field_list(new)}."
        )
    return links[0].field


def is_place_test(test: Condition, layer: MapLayer, scene: Scene) -> bool:
    """Whether the condition stands in for a polygon, as CITY = "X" does."""
    vocabulary = scene.vocabulary(layer)
    return test.op == "eq" and any(
        link.field == test.field for concept in lexicon().lists["place_fields"] for link in vocabulary.as_field(concept)
    )


def in_same_area(phrase: Phrase, scene: Scene) -> None:
    """Give the phrase the previous question's view and place."""
    turn = scene.previous
    if turn is None:
        raise unclear("Which area? There is no earlier question that “the same area” could refer to.")
    old = scene.draft_of(turn).subject
    view, origin = old.coordinates or tuple(turn.view), old.copy()
    _unfold(origin, scene)
    if phrase.scope == "view":
        phrase.scope, phrase.coordinates = (
            ("layer", None)
            if origin.scope == "layer" and not origin.definite
            else ("view", None if view == tuple(scene.snapshot.view) else view)
        )
    shift = phrase.next_group()
    phrase.spatial += [
        (regrouped(test, shift), to)
        for test, to in origin.spatial
        if test.relation in ("inside", "wholly_inside", "near") and to.definite
    ]
    if origin.name and origin.kind == Kind.POLYGON:
        phrase.spatial.append((Spatial(relation="inside", to=0), origin))
    if origin.layer and phrase.layer:
        phrase.where += [regrouped(test, shift) for test in _place_tests(origin, origin.layer, phrase.layer, scene)]


def _place_tests(origin: Phrase, old: MapLayer, new: MapLayer, scene: Scene) -> list[Condition]:
    return [
        test.model_copy(update={"field": same_field(test.field, old, new, scene)})
        for tests in alternatives(origin.where)
        if all(is_place_test(test, old, scene) for test in tests)
        for test in tests
    ]
