"""Questions that ask what share of something has some property."""

from mapchat.geo.shapes import Kind
from mapchat.planner.binder import bind, check_all_used
from mapchat.planner.fields import FIGURE_TAGS, field_of
from mapchat.planner.items import Item, first, is_noun, places_in
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import unclear
from mapchat.planner.scene import Scene
from mapchat.query.model import AREA


def share_draft(items: list[Item], scene: Scene) -> Draft:
    """ "What share of [the whole] are [the part]": the words before the verb give the whole."""
    items = [item for item in items if "share" not in item]
    start = next((at for at, item in enumerate(items) if is_noun(item) or "field" in item), 0)
    whole_is_place = (
        bool(items)
        and bool(places_in(items[start]))
        and any(is_noun(item) and not places_in(item) for item in items[start + 1 :])
        and not first(items[start + 1 : start + 2], "layer", "value")
    )
    bound = bind([item for item in items if not (whole_is_place and "measure" in item)], scene)
    part, rest = (
        bound.phrase,
        [item for item in bound.rest if not item.any_of("count", "how_much") and item.tags.get("stat") != "sum"],
    )
    figure = next(
        (
            item
            for item in rest
            if (item.any_of(*FIGURE_TAGS) and not item.any_of("soft", "thing"))
            or ("group" in item and item["group"].any_of("measure"))
        ),
        None,
    )
    check_all_used([item for item in rest if item is not figure])
    if whole_is_place and part.kind == Kind.POLYGON and len(part.spatial) == 1:
        part.scope = "layer"
        return Draft(part, {"report": "share", "field": AREA}, to=part.spatial[0][1])
    options = {"report": "share"}
    if figure and part.layer:
        options["field"] = field_of(figure.tags.get("group", figure), part.layer, scene, wanted="figure")
    later = range(start + 1, len(items))
    verbs = [at for at in later if "is" in items[at] or items[at].tags.get("have") == "verb" or items[at].after_verb]
    others = [at for at in later if items[at].any_of("have", "without", "not", "test", "rel", "in", "relative")]
    for split in [*reversed(verbs), *others[:1]]:
        head = [item for item in items[:split] if not item.any_of("not", "relative") or item is not items[split - 1]]
        whole = bind(head, scene).phrase if any(map(is_noun, head)) else Phrase(part.layer, part.scope, part.ref)
        if (
            whole.layer is part.layer
            and (len(whole.where), len(whole.spatial)) < (len(part.where), len(part.spatial))
            and not (split in verbs and split - 1 in verbs)
        ):
            return Draft(part, options, to=whole)
    if part.where and not verbs:
        return Draft(part, options, to=part.copy(where=[]))
    if part.scope == "view" and verbs and first(items[verbs[-1] :], "view"):
        return Draft(part, options, to=part.copy(scope="layer"))
    raise unclear("A share of what? Ask like this: “What percent of the schools are elementary?”")
