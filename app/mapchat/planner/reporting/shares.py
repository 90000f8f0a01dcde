"""Questions that ask what share of something has some property."""

from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import AREA
from mapchat.planner.binding.binder import bind, check_all_used
from mapchat.planner.binding.fields import FIGURE_TAGS, field_of
from mapchat.planner.items import Item, first, is_noun, places_in
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import unclear
from mapchat.planner.scene import Scene


def asks_share(items: list[Item]) -> bool:
    """Not if the word belongs to a field's name, as in "the highest percent renters"."""
    if not any("share" in item and ("field" not in item or len(item.words) == 1) for item in items):
        return False
    at = next(at for at, item in enumerate(items) if "share" in item)
    return not (first(items[:at], "most", "best", "stat", "superlative") and "field" in items[at])


def share_draft(items: list[Item], scene: Scene) -> Draft:
    """ "What share of [the whole] are [the part]": the words before the verb give the whole."""
    items = [item for item in items if "share" not in item]
    start = next((at for at, item in enumerate(items) if is_noun(item) or "field" in item), 0)
    of_a_place = _is_of_a_place(items[start:])
    bound = bind([item for item in items if not (of_a_place and "measure" in item)], scene)
    part, figure = bound.phrase, _figure_in(bound.rest)
    if of_a_place and part.kind == Kind.POLYGON and len(part.spatial) == 1:
        part.scope = "layer"
        return Draft(part, {"report": "share", "field": AREA}, to=part.spatial[0][1])
    options = {"report": "share"}
    if figure and part.layer:
        options["field"] = field_of(figure.tags.get("group", figure), part.layer, scene, wanted="figure")
    return Draft(part, options, to=_whole(part, items, start, scene))


def _is_of_a_place(items: list[Item]) -> bool:
    """ "X is covered by parks", and not "X schools are private"."""
    if not items or not places_in(items[0]) or first(items[1:2], "layer", "value"):
        return False
    return any(is_noun(item) and not places_in(item) for item in items[1:])


def _figure_in(rest: list[Item]) -> Item | None:
    """What the share is measured in, if not in features. Nothing else may be left."""
    rest = [item for item in rest if not item.any_of("count", "how_much") and item.tags.get("stat") != "sum"]
    figures = (
        item
        for item in rest
        if (item.any_of(*FIGURE_TAGS) and not item.any_of("soft", "thing"))
        or ("group" in item and "measure" in item["group"])
    )
    figure = next(figures, None)
    check_all_used([item for item in rest if item is not figure])
    return figure


def _whole(part: Phrase, items: list[Item], start: int, scene: Scene) -> Phrase:
    later = range(start + 1, len(items))
    verbs = [at for at in later if "is" in items[at] or items[at].tags.get("have") == "verb" or items[at].after_verb]
    others = [at for at in later if items[at].any_of("have", "without", "not", "test", "rel", "in", "relative")]
    for split in [*reversed(verbs), *others[:1]]:
        whole = _wider(part, items[:split], scene)
        if whole and not (split in verbs and split - 1 in verbs):
            return whole
    if part.where and not verbs:
        return part.copy(where=[])
    if part.scope == "view" and verbs and first(items[verbs[-1] :], "view"):
        return part.copy(scope="layer")
    raise unclear("A share of what? Ask like this: “What percent of the schools are elementary?”")


def _wider(part: Phrase, head: list[Item], scene: Scene) -> Phrase | None:
    """What the first words stand for, if that is the part without some of its tests."""
    head = head[:-1] if first(head[-1:], "not", "relative") else head
    whole = bind(head, scene).phrase if any(map(is_noun, head)) else Phrase(part.layer, part.scope, part.ref)
    fewer_tests = (len(whole.where), len(whole.spatial)) < (len(part.where), len(part.spatial))
    return whole if whole.layer is part.layer and fewer_tests else None
