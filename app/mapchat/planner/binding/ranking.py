"""Superlatives, nearest, top N, sorting and "the second one"."""

from mapchat.plan.v1 import DISTANCE
from mapchat.planner.binding.fields import has_field
from mapchat.planner.binding.rank_keys import RankKey, is_figure
from mapchat.planner.binding.references import ordinal_skip
from mapchat.planner.items import RANK_TAGS, Item, first, take
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import not_understood, unclear
from mapchat.planner.scene import Scene


def apply_ranking(phrase: Phrase, rest: list[Item], scene: Scene, *, as_target: bool) -> None:
    """Sets the phrase's order and limit, and takes the items that said so out of `rest`."""
    lead = first(rest, "ranked", *RANK_TAGS)
    if _ranks_groups(phrase, rest) or _is_about_groups(phrase, lead, rest):
        return
    if not (lead or _asks_to_sort(rest) or first(rest, "top", "direction", "alphabetical")):
        _pick(phrase, take(rest, "ordinal"), rest)
    elif lead and "nearest" in lead and as_target and phrase.order_to is None:
        rest.remove(lead)  # "more than 1 km from the nearest school" is from any school
    else:
        _rank(phrase, lead, rest, scene)
        if _looks_off_screen(phrase) and not first(rest, "view"):
            for each in (phrase, *phrase.plus):
                each.scope = "layer"


def _asks_to_sort(rest: list[Item]) -> bool:
    """ "Sort of" asks for a kind."""
    return any(
        "sort" in item and not ("kind" in item and first(rest[at + 1 : at + 2], "of")) for at, item in enumerate(rest)
    )


def _rank(phrase: Phrase, lead: Item | None, rest: list[Item], scene: Scene) -> None:
    sorting = _asks_to_sort(rest) or bool(first(rest, "direction"))
    top, direction, alphabetical = take(rest, "top"), take(rest, "direction"), take(rest, "alphabetical")
    near_first = direction is not None and direction["direction"] == "near"
    order = RankKey(phrase, lead, rest, scene).order(by_name=bool(alphabetical), near_first=near_first, sorting=sorting)
    descending = top["top"] == "desc" if top and (lead is None or "ranked" in lead) else order.descending
    whole_list = bool(sorting or alphabetical or (lead and lead.tags.get("by_count"))) and not top
    _limit(phrase, top, rest, scene, whole_list=whole_list)
    rest[:] = [item for item in rest if item is not lead and "sort" not in item]
    if direction and (direction["direction"] == "desc") != descending:
        if phrase.limit and (lead or top):
            raise not_understood(f"“{direction.text}” goes against the ranking. Ask for the ranking, then sort those.")
        descending = not descending
    phrase.order = order.model_copy(update={"descending": descending})


def _limit(phrase: Phrase, top: Item | None, rest: list[Item], scene: Scene, *, whole_list: bool) -> None:
    number, ordinal = take(rest, "number"), take(rest, "ordinal")
    if number and not (number["number"] >= 1 and number["number"].is_integer()):
        raise not_understood(f"“{number.text}” is not a number of features.")
    if top and not number and any(item.plural for item in rest if "layer" in item):
        raise unclear("How many?", [scene.reworded(top, f"{top.text} {count}") for count in (3, 5, 10)])
    if ordinal and int(ordinal["ordinal"]) > 1:
        phrase.skip, phrase.limit = int(ordinal["ordinal"]) - 1, 1
    elif number:
        phrase.limit = int(number["number"])
    else:
        phrase.limit = None if whole_list else 1


def _looks_off_screen(phrase: Phrase) -> bool:
    """A nearest feature may be off screen. The farthest, or the nearest to any of many, is a ranking of the view."""
    nearest = phrase.order and phrase.order.by == DISTANCE and not phrase.order.descending and phrase.limit
    return bool(nearest and phrase.scope == "view" and phrase.order_to and phrase.order_to.definite)


def _ranks_groups(phrase: Phrase, rest: list[Item]) -> bool:
    """ "the most common type", "top 3 owners by beds": the report ranks those."""
    lead, top = first(rest, "most", "best", "superlative"), first(rest, "top", "sort")
    if first(rest, "common"):
        return True
    if phrase.layer is None:
        return False
    if top and not lead:
        after = [item for item in rest[rest.index(top) + 1 :] if "number" not in item][:1]
        return any(item.plural and not is_figure(item, phrase) and has_field(item, phrase.layer) for item in after)
    return lead is not None and not (phrase.definite and phrase.single) and _asks_which_value(lead, rest)


def _asks_which_value(lead: Item, rest: list[Item]) -> bool:
    """ "which owner has the most beds", and not "the owner of the one with the most beds"."""
    before, after = rest[: rest.index(lead)], rest[rest.index(lead) :]
    key = next((item for item in before if item.any_of("field", "kind", "period") and "thing" not in item), None)
    if key is None or not first(before, "wh", "top", "number"):
        return False
    from_key = before[before.index(key) :]
    if not (first(from_key, "have", "soft") or lead.after_verb or "most" in lead):
        return False
    return not first(from_key[:2], "of", "for") or ("kind" in key and "most" in lead and not first(after, "field"))


def _is_about_groups(phrase: Phrase, lead: Item | None, rest: list[Item]) -> bool:
    """ "maximum beds by type" is a statistic, and "per city, highest first" orders the groups."""
    group = first(rest, "group")
    if (
        group is None
        or first(rest, "top")
        or (is_figure(group["group"], phrase) and not first(rest, "field", "measure"))
    ):
        return False
    if lead:
        return "best" in lead and not first(rest, "number")
    sorted_by = group.words[0] == "by" and first(rest, "sort", "alphabetical")
    return not sorted_by or bool(first(rest, "count", "stat", "breakdown"))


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
