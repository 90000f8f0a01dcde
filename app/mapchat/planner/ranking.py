"""Superlatives, nearest, top N, sorting and "the second one"."""

from mapchat.geo.shapes import Kind
from mapchat.planner.fields import field_of, has_field, no_such_field
from mapchat.planner.items import Item, first
from mapchat.planner.names import named
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import not_understood, unclear
from mapchat.planner.references import ordinal_skip
from mapchat.planner.scene import Scene
from mapchat.query.model import DISTANCE, LATITUDE, LONGITUDE, RELATED, Order

_LEADS = ("ranked", "nearest", "compass", "superlative", "most", "best")


def apply_ranking(phrase: Phrase, rest: list[Item], scene: Scene, *, as_target: bool) -> None:
    """Sets the phrase's order and limit, and takes the items that said so out of `rest`."""
    if _ranks_groups(phrase, rest):
        return

    def take(*tags: str) -> Item | None:
        if item := first(rest, *tags):
            rest.remove(item)
        return item

    lead = first(rest, *_LEADS)
    if lead and "best" in lead and _groups_by_category(phrase, rest) and not first(rest, "top", "number"):
        return  # "maximum beds by type" is a statistic
    group = first(rest, "group")
    if (
        group
        and not lead
        and not first(rest, "top")
        and _groups_by_category(phrase, rest)
        and (
            group.words[0] != "by"
            or not first(rest, "sort", "alphabetical")
            or first(rest, "count", "stat", "breakdown")
        )
    ):
        return  # "per city, highest first" orders the groups
    sort = next(
        (
            item
            for item in rest
            if "sort" in item and not ("kind" in item and first(rest[rest.index(item) + 1 :][:1], "of"))
        ),
        None,
    )
    if not (lead or sort or first(rest, "top", "direction", "alphabetical")):
        _pick(phrase, take("ordinal"), rest)
        return
    if lead and "nearest" in lead and as_target and phrase.order_to is None:
        rest.remove(lead)  # "more than 1 km from the nearest school" is from any school
        return
    top, direction, alphabetical = take("top"), take("direction"), take("alphabetical")
    order = _order(
        phrase,
        lead,
        rest,
        scene,
        by_name=bool(alphabetical),
        near_first=bool(direction and direction["direction"] == "near"),
        sorting=bool(sort or direction),
    )
    if top and not (lead and "ranked" not in lead):
        order = order.model_copy(update={"descending": top["top"] == "desc"})
    number, ordinal = take("number"), take("ordinal")
    rest[:] = [item for item in rest if item not in (lead, sort) and "sort" not in item]
    whole_list = (sort or direction or alphabetical or (lead and lead.tags.get("by_count"))) and not top
    if number and not (number["number"] >= 1 and number["number"].is_integer()):
        raise not_understood(f"“{number.text}” is not a number of features.")
    phrase.limit = int(number["number"]) if number else None if whole_list else 1
    if top and not number and any(item.plural for item in rest if "layer" in item):
        raise unclear("How many?", [scene.reworded(top, f"{top.text} {count}") for count in (3, 5, 10)])
    if ordinal and int(ordinal["ordinal"]) > 1:
        phrase.skip, phrase.limit = int(ordinal["ordinal"]) - 1, 1
    wanted = {"desc": True, "asc": False, "near": False}[direction["direction"]] if direction else order.descending
    if wanted != order.descending and phrase.limit and (lead or top):
        raise not_understood(
            f"“{direction.text if direction else ''}” goes against the ranking. Ask for the ranking, then sort those."
        )
    phrase.order = order.model_copy(update={"descending": wanted})
    # A nearest feature may be off screen. The farthest, or the nearest to any of many, is a ranking of the view.
    if (
        order.by == DISTANCE
        and not wanted
        and phrase.limit
        and phrase.scope == "view"
        and phrase.order_to
        and phrase.order_to.definite
    ):
        for each in (phrase, *phrase.plus) if not first(rest, "view") else ():
            each.scope = "layer"


def _ranks_groups(phrase: Phrase, rest: list[Item]) -> bool:
    """ "the most common type", "which owner has the most beds": the report ranks those."""
    lead = first(rest, "most", "best", "superlative")
    if first(rest, "common"):
        return True
    top = first(rest, "top", "sort")
    if top and not lead and phrase.layer:  # "top 3 owners by beds"
        after = [item for item in rest[rest.index(top) + 1 :] if "number" not in item][:1]
        return any(item.plural and not _is_figure(item, phrase) and has_field(item, phrase.layer) for item in after)
    if not lead or phrase.layer is None or (phrase.definite and phrase.single):
        return False
    before = rest[: rest.index(lead)]
    keys = [item for item in before if item.any_of("field", "kind", "period") and "thing" not in item]
    if (
        not keys
        or not first(before, "wh", "top", "number")
        or (not first(before[before.index(keys[0]) :], "have", "soft") and not lead.after_verb and "most" not in lead)
    ):
        return False
    return not first(before[before.index(keys[0]) : before.index(keys[0]) + 2], "of", "for") or (
        "kind" in keys[0] and "most" in lead and not first(rest[rest.index(lead) :], "field")
    )


def _is_figure(item: Item, phrase: Phrase) -> bool:
    layer = phrase.layer
    if layer is None or not has_field(item, layer):
        return False
    columns = [link.column for link in item.links("field", layer)]
    return item.any_of("measure", "unit") or any(column.holds_figures or column.empty for column in columns)


def _groups_by_category(phrase: Phrase, rest: list[Item]) -> bool:
    group = first(rest, "group")
    return group is not None and (not _is_figure(group["group"], phrase) or bool(first(rest, "field", "measure")))


def _pick(phrase: Phrase, ordinal: Item | None, rest: list[Item]) -> None:
    if ordinal is None:
        return
    number = next((item for item in rest if "number" in item and "ones" not in item), None)
    count = int(number["number"]) if number else 1
    if number:
        rest.remove(number)
    position = ordinal_skip(ordinal, phrase)
    if count < 1 or (count > 1 and int(ordinal["ordinal"]) > 1):
        raise not_understood(f"I cannot tell which features “{ordinal.text}” means here.")
    phrase.skip, phrase.limit = max(position - count + 1, 0), count
    phrase.name = None


def _order(
    phrase: Phrase, lead: Item | None, rest: list[Item], scene: Scene, *, by_name: bool, near_first: bool, sorting: bool
) -> Order:
    if phrase.order and phrase.order.by == RELATED:
        return phrase.order
    group = first(rest, "group")
    key = group["group"] if group else None
    if (lead and "nearest" in lead) or near_first or (key and "how_far" in key):
        rest[:] = [item for item in rest if not (item is group and key and "how_far" in key)]
        phrase.order_to = phrase.order_to or _anchor(phrase, rest, scene)
        return Order(by=DISTANCE, to=0, descending=bool(lead and lead.tags.get("nearest") == "desc"))
    if lead and "compass" in lead:
        return Order(
            by=LATITUDE if lead["compass"] in ("north", "south") else LONGITUDE,
            descending=lead["compass"] in ("north", "east"),
        )
    layer = phrase.layer
    if layer is None:
        raise unclear("Those features are in several layers. Which layer is to be ranked?")
    if by_name and not key:
        if layer.data.label_column is None:
            raise no_such_field(layer, "name")
        return Order(by=layer.data.label_column.name)
    more = lead is None or (
        lead["superlative"].more if "superlative" in lead else lead.tags.get("most", lead.tags.get("best")) == "desc"
    )
    if group and key:
        if lead and not _is_figure(key, phrase) and (key.any_of("layer", "kind") or key.links("field", layer)):
            raise not_understood(f"I cannot rank within each group (“{group.text}”). Ask about one group at a time.")
        rest[:] = [
            item
            for item in rest
            if item is not group and not (item.tags.get("stat") == "sum" and item.start > group.start)
        ]
        field = field_of(key, layer, scene, wanted="figure")
        column = layer.columns.get(field)
        textual = column is not None and not column.holds_figures
        return Order(by=field, descending=more and not (textual and sorting))
    key = _key_beside(lead, rest, phrase)
    if (
        key
        and not has_field(key, layer)
        and phrase.kind == Kind.POLYGON
        and key.links("field")
        and len({link.layer for link in key.links("field")}) == 1
    ):
        other = key.links("field")[0].layer  # "the county with the most beds"
        phrase.order_to = Phrase(other, "view" if more else "layer")
        return Order(
            by=RELATED, to=0, descending=more, statistic="sum", field=field_of(key, other, scene, wanted="figure")
        )
    if key is None and not (lead and "superlative" in lead):
        said = scene.question.lower()
        direction = Item(
            "", len(said), len(said), (), {"concept": "time" if "newest" in said or "oldest" in said else "size"}
        )
        if lead or not (sorting and any(word in said for word in ("est first", "est to"))):
            figures = [
                c.name for c in layer.columns.values() if c.numbers is not None and not c.is_identifier and not c.empty
            ]
            raise unclear("Ranked by what?", [scene.reworded(direction, f" by {name}", name) for name in figures])
        key = direction
    key = key or lead
    assert key
    field = field_of(key, layer, scene, wanted="time" if lead and lead.tags.get("concept") == "time" else "figure")
    column = layer.columns.get(field)
    if column is not None and not column.empty and not column.holds_figures:
        raise not_understood(f"{field} in {layer.name} holds text, so it has no highest or lowest.")
    return Order(by=field, descending=more)


def _key_beside(lead: Item | None, rest: list[Item], phrase: Phrase) -> Item | None:
    """The field in "most beds", "largest total population" or "where enrollment is highest"."""
    at = rest.index(lead) if lead else -1
    after = [item for item in rest[at + 1 :] if not item.any_of("of", "count") or "field" in item][:2]
    if lead and after and "stat" in after[0] and "field" not in after[0] and after[0]["stat"] == "sum":
        rest.remove(after.pop(0))
    options = [item for item in after[:1] if item.any_of("field", "measure", "unit") and "thing" not in item]
    if lead and "superlative" in lead:
        timely = lead["concept"] == "time"
        options = [
            item
            for item in (rest if timely else options)
            if item is not lead and _is_figure(item, phrase) and (timely or item.start - lead.end < 12)
        ]
        options = [
            item
            for item in options
            if not timely
            or (
                any(
                    c.dates is not None or c.numbers is not None
                    for c in (link.column for link in item.links("field", phrase.layer))
                )
                and (item.start > lead.start or item.after_verb or "soft" in item)
            )
        ]
        options = (
            options
            if lead["concept"] in ("size", "time", "length")
            else [
                item
                for item in options
                if item.links("field", phrase.layer)[:1] == lead.links("field", phrase.layer)[:1]
                or not lead.links("field", phrase.layer)
            ]
        )
    elif not options:
        options = [item for item in reversed(rest[: at if lead else None]) if _is_figure(item, phrase)]
    if options:
        rest.remove(options[0])
        rest[:] = [item for item in rest if not ("count" in item and lead and item.start > lead.start)]
    return options[0] if options else None


def _anchor(phrase: Phrase, rest: list[Item], scene: Scene) -> Phrase:
    """What "nearest" is measured from when no "to" says so."""
    if name := first(rest, "name"):
        rest.remove(name)
        return named(name, scene)
    near = [target for test, target in phrase.spatial if test.relation == "near"]
    if anchor := (near[0] if near else scene.implied_anchor(unless=phrase)):
        return anchor
    lead = first(rest, "nearest") or Item("", len(scene.question), len(scene.question), ())
    choice = scene.reworded(
        Item("", len(scene.question.rstrip("?. ")), len(scene.question), ()),
        " to the centre of the view",
        "the centre of the view",
    )
    raise unclear(
        f"{lead.text.capitalize() or 'Nearest'} to what? Name a feature, select one, or right-click the map to "
        f"drop a pin.",
        [choice],
    )
