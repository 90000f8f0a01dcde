"""Follow-ups that lift a limit of the previous question, or put the view's back."""

from mapchat.conversation.turn import Turn
from mapchat.planner.following.carrying import asked_again, is_place_test
from mapchat.planner.items import Item, first
from mapchat.planner.lexicon import lexicon
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.scene import Scene


def rescope(draft: Draft, items: list[Item], scene: Scene) -> None:
    """ "And citywide?" leaves the place, and "just in view" undoes "overall"."""
    everywhere = first(items, "all")
    for phrase in draft.scoped:
        if everywhere and (region := _region_in(everywhere)):
            _leave_places(phrase, region, scene)
        elif not everywhere and first(items, "view") and phrase.scope == "layer" and not phrase.definite:
            phrase.scope = "view"


def _region_in(item: Item) -> str | None:
    words = (word.removesuffix("wide") for word in item.words)
    return next((word for word in words if lexicon().has("regions", word)), None)


def _leave_places(phrase: Phrase, region: str, scene: Scene) -> None:
    """But "the whole county", after a county, is all of that one."""

    def is_left(place: Phrase) -> bool:
        return bool(place.name and place.layer and not scene.vocabulary(place.layer).as_layer((region,)))

    phrase.spatial = [(test, to) for test, to in phrase.spatial if not (test.relation == "inside" and is_left(to))]
    if layer := phrase.layer:
        kept = {link.field for link in scene.vocabulary(layer).as_field((region,))}
        phrase.where = [test for test in phrase.where if test.field in kept or not is_place_test(test, layer, scene)]


def without_condition(content: list[Item], previous: Turn, scene: Scene) -> Draft | None:
    """ "for all years", "any type" """
    if len(content) != 1 or content[0].article not in ("all", "any", "every") or "layer" in content[0]:
        return None
    draft = asked_again(previous, scene)
    subject = draft.subject
    fields = {link.field for link in content[0].links("field", subject.layer)}
    kept = [test for test in subject.where if test.field not in fields]
    if len(kept) == len(subject.where):
        return None
    subject.where = kept
    if whole := draft.whole:
        whole.where = [test for test in whole.where if test.field not in fields]
    return draft
