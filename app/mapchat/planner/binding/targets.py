"""Finds where the noun phrase ends that a spatial relation points to."""

from mapchat.geo.shapes import Kind
from mapchat.planner.items import NOUN_TAGS, Item, Relation, first, is_noun, layers_in
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer

MODIFIERS = (
    "not",
    "test",
    "superlative",
    "nearest",
    "compass",
    "number",
    "field",
    "top",
    "ones",
    "each_other",
    "most",
    "best",
)


_LEAD_INS = ("relative", "is", "have", "without", "not", "of", "on")


def subject_layers(nested: list[Item], scene: Scene) -> set[MapLayer]:
    nouns = [item for item in nested if (is_noun(item) and "thing" not in item) or "layer" in item]
    head = first(nouns, "layer") or first(nouns, *NOUN_TAGS)
    return scene.layers_of(head) if head else set()


def target_end(items: list[Item], start: int, relation: Relation, subject: set[MapLayer], scene: Scene) -> int:
    """Where the noun phrase that starts at `start` ends; `start` itself if there is none."""
    at = _head_position(items, start, relation)
    if at is None:
        return start
    at = _noun_group_end(items, at)
    nouns = [item.tags.get("counted", item) for item in items[start:at] if _heads(item)]
    layers = subject_layers(nouns, scene)
    if (
        relation.kind == "related"
        and at < len(items)
        and any(items[at].links("field", layer) or items[at].any_of("measure") for layer in layers)
    ):
        at += 1
    is_attribute = relation.kind == "inside" and not first(nouns, "layer", "pronoun", "selected", "ordinal")
    if first(nouns, "name", "point", "pin", "centre") or (is_attribute and layers & subject):
        return at
    while (stop := _modifier_end(items, at, relation, layers, subject, scene)) > at:
        at = stop
    return at


def _head_position(items: list[Item], start: int, relation: Relation) -> int | None:
    """Past the words that may stand before a noun."""
    skipped = (*MODIFIERS, "stat", "unit", "measure", "of", "count") if relation.kind == "related" else MODIFIERS
    for at in range(start, len(items)):
        if _heads(items[at]):
            return None if items[at].pause == "stop" else at
        if items[at].pause or not items[at].any_of(*skipped):
            break
    return None


def _heads(item: Item) -> bool:
    return is_noun(item) or ("counted" in item and is_noun(item["counted"]))


def _noun_group_end(items: list[Item], at: int) -> int:
    at += 1
    while at < len(items):
        last, item, after = items[at - 1], items[at], next(iter(items[at + 1 :]), None)
        if item.pause == "stop" or (item.pause and not _goes_on_listing(last, item, after)):
            break
        if _extends_noun(last, item) or (item.pause and "layer" in item):
            if "pronoun" in item:
                break
            at += 1
        elif after and _joins(last, item, after):
            at += 2
        else:
            break
    return at


def _goes_on_listing(last: Item, item: Item, after: Item | None) -> bool:
    """Whether the comma before the item is one of a list."""
    same_sort = any(tag in last and tag in item for tag in ("name", "explicit"))
    return same_sort or (after is not None and after.any_of("and", "or") and is_noun(item))


def _extends_noun(last: Item, item: Item) -> bool:
    if not (is_noun(item) or "ones" in item) or item.after_verb:
        return False
    if "selected" in item:
        return True
    closed = last.any_of("name", "point", "pin", "layer") and not item.pause
    return not item.article and (not closed or (item.any_of("layer", "thing") and "pronoun" not in item))


def _joins(last: Item, joint: Item, after: Item) -> bool:
    """ "schools or libraries", "the second of those" """
    alike = is_noun(after) and any(tag in last and tag in after for tag in ("name", "layer", "value"))
    alike |= bool(after.article) and "layer" in last and after.any_of("layer", "value")  # "a park and a high school"
    if joint.any_of("and", "or") and alike and "pronoun" not in after:
        return True
    return "of" in joint and after.any_of("pronoun", "selected") and last.any_of("ordinal", "ones", "superlative")


def _modifier_end(
    items: list[Item], start: int, relation: Relation, layers: set[MapLayer], subject: set[MapLayer], scene: Scene
) -> int:
    """Past one more modifier of a target: "a LAYER with a FIELD", "a LAYER in X"."""
    at = start
    while at < len(items) and items[at].any_of(*_LEAD_INS) and not items[at].pause:
        at += 1
    if at == len(items) or items[at].pause:
        return start
    item, direct = items[at], at == start
    if "selected" in item:
        return at + 1
    if direct and "in" in item and relation.kind in ("near", "nearest"):
        stop = target_end(items, at + 1, Relation("inside"), layers, scene)
        return stop if stop > at + 1 else start
    if direct and "nearest" in item and first(items[at + 1 : at + 2], "to", "from"):
        return target_end(items, at + 2, Relation("nearest"), layers, scene)
    return _attribute_end(items, start, at, layers, subject)


def _attribute_end(items: list[Item], start: int, at: int, layers: set[MapLayer], subject: set[MapLayer]) -> int:
    """Past the attribute at `at` if it is the target's; `start` if it is the subject's, or none."""
    item, direct = items[at], at == start
    if item.any_of("rel", "group") or not item.any_of("test", "value", "field", "most", "best"):
        return start
    if direct and not item.any_of("test", "explicit") and not item.after_verb:
        return start
    about = item["test"].about if "test" in item else item
    if item.any_of("most", "best"):
        at = min(at + 1, len(items) - 1)
        about = items[at]
    # "have" or "are" with no "that" before it is the question's own verb, and so about the subject.
    own_verb = (
        item.after_verb if direct else items[start].tags.get("have") == "verb" or items[start].any_of("is", "not")
    )
    return at + 1 if _suits(item, about, layers) and not (own_verb and _suits(item, about, subject)) else start


def _suits(item: Item, about: Item | None, layers: set[MapLayer]) -> bool:
    if about is None or (about.any_of("measure", "concept") and "field" not in about):
        return any(layer.shapes.kind != Kind.POINT for layer in layers) or ("test" in item and not item["test"].unit)
    return bool(layers & layers_in(about.links("field") + about.links("value")))
