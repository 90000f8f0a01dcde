"""Applies what a question says of where to look: "anywhere", "in view", "the same area"."""

from mapchat.planner.following.carrying import in_same_area
from mapchat.planner.items import Item, first
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.scene import Scene


def apply_scope(draft: Draft, items: list[Item], scene: Scene) -> None:
    whole = [draft.to] if draft.report == "share" and draft.to else []
    for phrase in (draft.subject, *draft.subject.plus, *whole):
        if first(items, "same_area") or _is_there(phrase, items, scene):
            in_same_area(phrase, scene)
        if first(items, "all"):
            everywhere(phrase)
        elif scene.says_view and phrase.name and phrase.scope == "layer" and draft.report == "statistic":
            phrase.scope = "view"  # "how much of river X is in view"
        elif scene.says_view and phrase.scope in ("turn", "selection") and _tests_the_view(items):
            phrase.in_view = True


def everywhere(phrase: Phrase) -> None:
    for each in (phrase, phrase.base, phrase.order_to, *(to for _, to in phrase.spatial)):
        if each and each.scope == "view":
            each.scope, each.coordinates = "layer", None


def _is_there(phrase: Phrase, items: list[Item], scene: Scene) -> bool:
    """ "any schools there?", after a question about a place."""
    had_a_place = scene.previous_query and scene.previous_query.subject.spatial
    has_none = phrase.scope == "view" and not phrase.spatial and not scene.says_view
    return bool(first(items, "loose_there") and had_a_place and has_none)


def _tests_the_view(items: list[Item]) -> bool:
    """ "which of those are in view", and not "those on the map"."""
    at = next(at for at, item in enumerate(items) if "view" in item)
    return bool(first(items[max(at - 2, 0) : at], "is", "only", "ones")) or items[at].words[0] in ("can", "do")
