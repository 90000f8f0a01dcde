"""A follow-up that only narrows the last answer: "just the middle schools", "excluding the private ones"."""

from dataclasses import replace

from mapchat.planner.items import Item, first, layers_in
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer

AGGREGATES = ("count", "statistic", "groups", "distinct", "share")
_STANDS_ALONE = ("wh", "count", "how_much", "stat", "share", "pronoun", "selected", "all", "view", "instead")


def as_narrowing(items: list[Item], scene: Scene) -> list[Item]:
    """Reworded as "those schools, only middle" or, after a figure, "only middle". Any other question is left alone."""
    query = scene.previous_query
    if query is None or not _opens_as_one(items):
        return items
    steps = (query.subject, *(query.steps[other] for other in query.subject.plus))
    shown = {scene.snapshot.find(step.layer or "") for step in steps}
    nouns = _nouns(items)
    if not nouns or not all(shown & _layers_of(noun) for noun in nouns):
        return items
    named = [noun for noun in nouns if shown & layers_in(noun.links("layer")) and not _is_excluded(noun, items)]
    others = [item for item in items if item not in named and "only" not in item]
    if not others and len(shown) == 1:
        return items  # "just the schools", after some of them, asks for them all
    if query.report in AGGREGATES and len(shown) == 1:
        return [_word("only", only=True), *others]
    those = [_word("those", pronoun="many"), *(replace(noun, article="", pause="") for noun in named)]
    return [*those, _word("that", relative=True), *others]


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


def _word(text: str, **tags: object) -> Item:
    return Item(text, -1, -1, (text,), tags)
