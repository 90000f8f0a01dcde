"""A follow-up that only narrows the last answer: "just the VALUE LAYER", "excluding the VALUE ones"."""

from dataclasses import replace

from mapchat.plan.v1 import Query
from mapchat.planner.items import RANK_TAGS, Item, first, layers_in
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer

_STANDS_ALONE = ("wh", "count", "how_much", "stat", "share", "pronoun", "selected", "all", "view", "instead")


def is_asked_again(query: Query, items: list[Item]) -> bool:
    """Narrowing a figure or a ranking works it out anew. Narrowing a list, or "the ... ones", picks from it."""
    is_ranking = query.subject.order and query.subject.limit and not first(items, "ones", "top", *RANK_TAGS)
    return bool(is_ranking) or query.report in ("count", "statistic", "groups", "distinct", "share")


def as_narrowing(items: list[Item], scene: Scene) -> list[Item]:
    """Reworded as "those schools, only middle" or, after a figure, "only middle". Any other question is left alone."""
    query = scene.previous_query
    if query and query.report in ("list", "count") and _piles_on(items, scene):
        return [Item.implied("those", pronoun="many"), *items[1:]]
    if query and query.subject.limit == 1 and len(items) > 2 and items[0].words == ("one",) and "have" in items[1]:
        return items[1:]  # "one with a FIELD", after the nearest
    return _narrowed(items, query, scene) if query and _opens_as_one(items) else items


def _piles_on(items: list[Item], scene: Scene) -> bool:
    """ "and no school either" """
    adds = scene.words[-1:] in (("either",), ("too",), ("well",))
    return adds and bool(first(items[:1], "and") and first(items[1:2], "have", "without", "not", "test"))


def _narrowed(items: list[Item], query: Query, scene: Scene) -> list[Item]:
    steps = (query.subject, *(query.steps[other] for other in query.subject.plus))
    shown = {scene.snapshot.find(step.layer or "") for step in steps}
    nouns = _nouns(items)
    if not nouns or not all(shown & _layers_of(noun) for noun in nouns):
        return items
    named = [noun for noun in nouns if shown & layers_in(noun.links("layer")) and not _is_excluded(noun, items)]
    others = [item for item in items if item not in named and "only" not in item]
    if not others and len(shown) == 1:
        return items  # "just the schools", after some of them, asks for them all
    if is_asked_again(query, items) and len(shown) == 1:
        return [Item.implied("only", only=True), *others]
    those = [Item.implied("those", pronoun="many"), *(replace(noun, article="", pause="") for noun in named)]
    return [*those, Item.implied("that", relative=True), *others]


def _opens_as_one(items: list[Item]) -> bool:
    marked = first(items[:1], "only", "not", "without") or first(items[-1:], "only")
    return bool(marked) and not first(items, *_STANDS_ALONE)


def _nouns(items: list[Item]) -> list[Item]:
    """Those before any relation, whose own nouns are about something else."""
    stop = next((at for at, item in enumerate(items) if item.any_of("rel", "in", "have")), len(items))
    return [item for item in items[:stop] if item.any_of("layer", "value") and "name" not in item]


def _layers_of(noun: Item) -> set[MapLayer]:
    return layers_in(noun.links("layer") + noun.links("value"))


def _is_excluded(noun: Item, items: list[Item]) -> bool:
    """In "excluding the parks" the noun is what goes, and not what stays."""
    return first(items[: items.index(noun)][-1:], "not", "without") is not None
