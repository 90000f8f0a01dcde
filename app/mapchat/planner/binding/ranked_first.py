"""In "which of the N largest LAYER have no ...?" the ranking comes before the condition."""

from mapchat.planner.binding.binder import Bound, bind, check_all_used
from mapchat.planner.items import RANK_TAGS, Item, first, is_noun
from mapchat.planner.plans import not_understood
from mapchat.planner.scene import Scene


def bind_subject(items: list[Item], scene: Scene) -> Bound:
    span = _ranked_set(items)
    if span is None:
        return bind(items, scene)
    base = bind(items[span], scene)
    check_all_used(base.rest)
    layer = base.phrase.layer
    if layer is not None:
        bound = bind([*items[: span.start - 1], Item.naming(layer), *items[span.stop :]], scene)
        if bound.phrase.layer is layer and bound.phrase.scope in ("view", "layer") and not bound.phrase.name:
            bound.phrase.scope, bound.phrase.base = "step", base.phrase
            return bound
    raise not_understood("Ask for the ranking first, and then about those.")


def _ranked_set(items: list[Item]) -> slice | None:
    """The items between "which of" and the question's own verb, if they rank."""
    start = next((at + 1 for at, item in enumerate(items[:2]) if "of" in item), None)
    if start is None or (start == 2 and not items[0].any_of("wh", "count")):
        return None
    for stop in range(start + 1, len(items)):
        item, ranked = items[stop], items[start:stop]
        is_verb = item.any_of("is", "wh") or item.tags.get("have") == "verb" or item.after_verb
        if is_verb or (item.pause and "count" in item):
            is_set = first(ranked, "top", *RANK_TAGS) and any(map(is_noun, ranked)) and "relative" not in ranked[-1]
            return slice(start, stop) if is_set else None
    return None
