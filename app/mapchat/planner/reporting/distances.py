"""Questions that ask how far one thing is from another."""

from mapchat.plan.v1 import DISTANCE, Order
from mapchat.planner.binding.binder import bind, bind_target, check_all_used
from mapchat.planner.items import DEFINITE_TAGS, Item, first, is_noun, statistic_of
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import unclear
from mapchat.planner.scene import Scene


def asks_distance(items: list[Item]) -> bool:
    if any(
        "how_far" in item
        and "rel" not in item
        and not ("field" in item and len(item.words) == 1 and not first(items, "from", "to", "between"))
        for item in items
    ):
        return True
    ends = [at for at, item in enumerate(items) if item.any_of(*DEFINITE_TAGS, "nearest")]
    unit = first(items, "unit", "unit_only")
    linked = (len(ends) >= 2 and first(items[ends[0] + 1 : ends[-1]], "from", "to")) or (
        ends and first(items[: ends[0]], "between")
    )
    measures_a_layer = bool(ends) and any(
        item.any_of("layer", "value") and "name" not in item for item in items[: ends[0]]
    )
    return bool(unit and linked and not measures_a_layer)


def distance_draft(items: list[Item], scene: Scene) -> Draft:
    stat = first(items, "stat", "best")
    origin, goal = _two_ends(_ends_only([item for item in items if item is not stat]))
    if not goal:
        return _one_end(origin, scene)
    to_the_nearest = first(goal, "nearest") and not first(goal[1:], "to", "from")
    if first(origin, "nearest") and not to_the_nearest:
        return _to_nearest(bind_target(origin, scene), bind_target(goal, scene))
    bound = bind(origin, scene, "target" if first(origin, "name") and not to_the_nearest else "subject")
    check_all_used(bound.rest)
    start, end = bound.phrase, bind_target(goal, scene)
    if start.single and not (stat if to_the_nearest else end.definite):
        return _to_nearest(end, start)
    if start.scope in ("point", "pin") and end.layer:
        return Draft(end, {"report": "distance"}, to=start)
    if stat:
        return Draft(start, {"report": "statistic", "statistic": statistic_of(stat), "field": DISTANCE}, to=end)
    return Draft(start, {"report": "distance"}, to=end)


def _ends_only(items: list[Item]) -> list[Item]:
    """Without the words that ask, or the empty "it" of "how far is it from A to B"."""
    asking = ("how_far", "count", "unit", "unit_only", "between", "by", "measure_verb")
    items = [item.tags.get("group", item) for item in items if not item.any_of(*asking)]
    both_ends = sum(item.any_of("from", "to") for item in items) > 1
    return [
        item
        for at, item in enumerate(items)
        if not (both_ends and item.words == ("it",) and first(items[at + 1 : at + 2], "from", "to"))
    ]


def _to_nearest(kind: Phrase, anchor: Phrase) -> Draft:
    kind.order, kind.order_to, kind.limit = Order(by=DISTANCE, to=0), anchor, 1
    return Draft(kind, {"report": "distance"}, to=anchor)


def _two_ends(items: list[Item]) -> tuple[list[Item], list[Item]]:
    start = next((at for at, item in enumerate(items) if is_noun(item)), len(items))
    for at in range(start + 1, len(items)):
        item = items[at]
        if item.any_of("from", "to", "and") and any(map(is_noun, items[at + 1 :])):
            return _trimmed(items[:at]), _trimmed(items[at + 1 :])
        if item.any_of("name", "point", "pin") and items[at - 1].any_of("name", "point", "pin"):
            return _trimmed(items[:at]), items[at:]
    return _trimmed(items), []


def _trimmed(items: list[Item]) -> list[Item]:
    start = next(
        (at for at, item in enumerate(items) if not item.any_of("from", "to", "is", "wh", "of", "and")), len(items)
    )
    return items[start:]


def _one_end(items: list[Item], scene: Scene) -> Draft:
    """ "between the two selected points", or "how far is it?" after a nearest."""
    items = [item for item in items if item.tags.get("number") != 2 and "each_other" not in item]
    if first(items, "nearest"):
        bound = bind(items, scene)
        check_all_used(bound.rest)
        return Draft(bound.phrase, {"report": "distance"}, to=bound.phrase.order_to)
    phrase = bind_target(items, scene) if any(map(is_noun, items)) else next(scene.referents(several=True), None)
    between = any(word in scene.question.lower() for word in ("between", "apart", "each other"))
    if phrase and phrase.size == 2 and (between or phrase.scope == "selection"):
        return Draft(phrase, {"report": "distance"})
    anchor = (_last_measured_to(scene) if phrase and phrase.scope == "turn" else None) or scene.implied_anchor(
        unless=phrase
    )
    if phrase is None or anchor is None or between:
        raise unclear("How far from what? Name both ends, as in “How far is A from B?”")
    return Draft(phrase, {"report": "distance"}, to=anchor)


def _last_measured_to(scene: Scene) -> Phrase | None:
    if scene.previous is None:
        return None
    draft = scene.draft_of(scene.previous)
    return draft.to or draft.subject.order_to or next(iter(draft.subject.targets("near")), None)
