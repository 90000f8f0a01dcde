"""Splits a noun phrase that names several things into one reading for each."""

import itertools

from mapchat.planner.items import Item, first, is_noun
from mapchat.planner.scene import Scene


def conjuncts(items: list[Item], scene: Scene) -> list[list[Item]]:
    """One reading for each of "hospitals and fire stations", or of "X and Y"; else just the items."""
    for tag in ("layer", "name", "value"):
        members = _listed(items, tag)
        if members and _are_separate(items, members, tag, scene):
            return _readings(items, members, tag)
    return [items]


def each_required(items: list[Item]) -> list[list[Item]]:
    """The other ends of a relation, if "and" makes each a condition of its own; else just the items."""
    if first(items, "and") and not first(items, "or"):
        for tag in ("layer", "name", "value"):
            members = _listed(items, tag)
            if members and not first(items[: members[0]], "in", "rel", "have", "without"):
                return _readings(items, members, tag)
    return [items]


def _listed(items: list[Item], tag: str) -> list[int]:
    """Where the nouns with this tag stand that "and", "or" or commas join."""
    nouns = [
        at
        for at, item in enumerate(items)
        if is_noun(item)
        and not item.any_of("pronoun", "selected", "ordinal", "explicit")
        and tag in item
        and (tag == "layer" or "layer" not in item)
    ]
    joined = [
        (a, b)
        for a, b in itertools.pairwise(nouns)
        if (items[a + 1].any_of("and", "or") or items[a + 1].pause == "comma")
        and all(item.any_of("and", "or", "value") for item in items[a + 1 : b])
    ]
    return sorted({at for pair in joined for at in pair})


def _are_separate(items: list[Item], members: list[int], tag: str, scene: Scene) -> bool:
    """Not if they are places for another noun, values of one layer, or fields that are asked for."""
    nouns = [items[at] for at in members]
    if tag == "name":
        return not any(is_noun(item) and not item.any_of("name", "field") for item in items)
    if tag == "value":
        return not set.intersection(*map(scene.layers_of, nouns))
    are_fields = first(items[: members[0]], "pronoun", "name", "have") and all("field" in noun for noun in nouns)
    return not are_fields and len({noun.links("layer")[0].layer for noun in nouns}) > 1


def _readings(items: list[Item], members: list[int], tag: str) -> list[list[Item]]:
    """What stands before the list and after it goes with every member; an adjective only with its own noun."""
    start = members[0]
    while tag == "layer" and start and "value" in items[start - 1] and not items[start - 1].any_of("name", "layer"):
        start -= 1
    before, after = items[:start], items[members[-1] + 1 :]
    return [
        [*before, *(item for item in items[a:b] if not item.any_of("and", "or")), *after]
        for a, b in itertools.pairwise([start, *(at + 1 for at in members)])
    ]
