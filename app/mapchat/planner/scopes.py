"""Applies what a question says of where to look: "anywhere", "in view", "the same area"."""

from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import Spatial
from mapchat.planner.following.carrying import in_same_area
from mapchat.planner.items import Item, first
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.scene import Scene


def apply_scope(draft: Draft, items: list[Item], scene: Scene) -> None:
    for phrase in draft.scoped:
        if first(items, "same_area"):
            in_same_area(phrase, scene)
        elif first(items, "loose_there") and phrase.scope == "view" and not phrase.spatial and not scene.says_view:
            _put_there(phrase, scene)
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


def _put_there(phrase: Phrase, scene: Scene) -> None:
    """ "any schools there?": in the polygon just shown, or else in the place just asked about."""
    shown = next(scene.referents(several=False), None)
    if shown and shown.kind == Kind.POLYGON and shown.size == 1 and shown.layer is not phrase.layer:
        shown.name = shown.name or scene.first_shown(shown.ref)
        phrase.spatial.append((Spatial(relation="inside", to=0), shown))
    elif scene.previous_query and scene.previous_query.subject.spatial:
        in_same_area(phrase, scene)


def _tests_the_view(items: list[Item]) -> bool:
    """ "which of those are in view", and not "those on the map"."""
    at = next(at for at, item in enumerate(items) if "view" in item)
    return bool(first(items[max(at - 2, 0) : at], "is", "only", "ones")) or items[at].words[0] in ("can", "do")
