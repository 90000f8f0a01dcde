"""Splits a noun phrase that names several things into one reading for each."""

import itertools

from mapchat.planner.items import Item, first
from mapchat.planner.nesting import is_noun
from mapchat.planner.scene import Scene


def conjuncts(items: list[Item], scene: Scene) -> list[list[Item]]:
    """One reading for each of "hospitals and fire stations", or of "X and Y"; else just the items."""
    nouns = [
        at
        for at, item in enumerate(items)
        if is_noun(item) and not item.any_of("pronoun", "selected", "ordinal", "explicit")
    ]
    for tag in ("layer", "name", "value"):
        chain = [at for at in nouns if tag in items[at] and (tag == "layer" or "layer" not in items[at])]
        joined = [
            (a, b)
            for a, b in itertools.pairwise(chain)
            if (first(items[a + 1 : a + 2], "and", "or") or items[a + 1].pause == "comma")
            and all(item.any_of("and", "or", "value") for item in items[a + 1 : b])
        ]
        if not joined or (tag == "name" and any(is_noun(item) and not item.any_of("name", "field") for item in items)):
            continue
        members = sorted({at for pair in joined for at in pair})
        layers = [
            {link.layer for link in items[at].links(tag)[:1]} if tag == "layer" else scene.layers_of(items[at])
            for at in members
        ]
        if tag != "name" and set.intersection(*layers):
            continue
        if (
            tag == "layer"
            and first(items[: members[0]], "pronoun", "name", "have")
            and all("field" in items[at] for at in members)
        ):
            continue
        starts = [members[0], *(a + 1 for a in members[:-1])]
        if tag == "layer":
            while starts[0] and "value" in items[starts[0] - 1] and not items[starts[0] - 1].any_of("name", "layer"):
                starts[0] -= 1
        return [
            [
                *items[: starts[0]],
                *(item for item in items[start : at + 1] if not item.any_of("and", "or")),
                *items[members[-1] + 1 :],
            ]
            for start, at in zip(starts, members, strict=True)
        ]
    return [items]
