"""Gives each spatial relation the items that say to what, so that the rest describe the subject."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.planner.binding.fields import FIGURE_TAGS, computed_field
from mapchat.planner.binding.targets import MODIFIERS, subject_layers, target_end
from mapchat.planner.items import (
    DEFINITE_TAGS,
    NOUN_TAGS,
    Item,
    Relation,
    first,
    has_relation,
    is_noun,
    merged,
    places_in,
)
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer

_INVERSES = {
    "inside": "contains", "wholly_inside": "contains", "contains": "inside",
    "north_of": "south_of", "south_of": "north_of", "east_of": "west_of", "west_of": "east_of",
}  # fmt: skip


def nest(items: list[Item], scene: Scene) -> list[Item]:
    items = _unfronted(items)
    nested: list[Item] = []
    at = 0
    while at < len(items):
        item = items[at]
        relation = _opened_by(items, at, nested, scene)
        stop = target_end(items, at + 1, relation, subject_layers(nested, scene), scene) if relation else at + 1
        if relation and stop > at + 1:
            relation.target = items[at + 1 : stop]
            stop = (
                _with_trailing_relation(items, stop, relation)
                if item.any_of("have", "without", "most", "group")
                else stop
            )
            nested += [item] if "nearest" in item else []
            nested.append(item.retagged(**{**({} if "nearest" in item else _without_data(item)), "rel": relation}))
        elif relation and (wrapped := _dangling(nested, item, relation)):
            nested = wrapped
        else:
            nested.append(item)
        at = stop
    return nested


def _without_data(item: Item) -> dict[str, object]:
    return {tag: item[tag] for tag in ("unit_asked", "beyond") if tag in item}


def _unfronted(items: list[Item]) -> list[Item]:
    """ "X lies in which city" and "in which city is X" become "which city is X in"."""
    for at in range(len(items) - 2):
        if items[at].any_of("in", "rel") and "wh" in items[at + 1] and items[at + 2].any_of("layer", "value", "field"):
            asked, others = items[at + 1 : at + 3], items[:at] + items[at + 3 :]
            if first(others, *DEFINITE_TAGS):
                return [*asked, *others, replace(items[at], pause="")]
    return items


def _opened_by(items: list[Item], at: int, nested: list[Item], scene: Scene) -> Relation | None:
    item, following = items[at], items[at + 1 :]
    if "rel" in item:
        between_nouns = following and is_noun(following[0]) and first(nested, *NOUN_TAGS)
        return None if item.any_of("value", "layer") and not between_nouns else replace(item["rel"])
    if "in" in item:
        return None if _introduces_subject(nested, following, scene) else Relation("inside")
    if item.any_of("to", "from") and first(nested, "nearest") and not has_relation(nested, "nearest"):
        return Relation("nearest")
    if "nearest" in item and following and (following[0].any_of(*DEFINITE_TAGS) or following[0].article):
        return Relation("nearest") if any(map(is_noun, nested)) else None
    layers = subject_layers(nested, scene) or _unspoken_subject(item, nested, scene)
    if not layers:
        return None
    if item.any_of("have", "without"):
        return _containing(item, nested, following, layers)
    return _ranked_by_others(item, following, layers)


def _unspoken_subject(verb: Item, nested: list[Item], scene: Scene) -> set[MapLayer]:
    """ "which have no school?" is about the last answer."""
    bare = not any(map(is_noun, nested)) and not first(nested, "field") and first(nested, "wh", "count", "ones")
    return scene.layers_of(verb.retagged(pronoun="many")) if bare and verb.any_of("have", "without", "most") else set()


def _ranked_by_others(item: Item, following: list[Item], layers: set[MapLayer]) -> Relation | None:
    """ "the most schools", "by number of schools" """
    ranks = item.any_of("most", "best") or ("group" in item and "count" in item["group"])
    if ranks and _foreign_noun(following, layers, ("stat", "unit", "measure", "of", "field", "count", "test")):
        return Relation("related", descending=item.tags.get("most", item.tags.get("best", "desc")) == "desc")
    return None


def _introduces_subject(nested: list[Item], following: list[Item], scene: Scene) -> bool:
    """In "the students in private schools", what follows "in" is the subject and not a place."""
    stop = next((at for at, item in enumerate(following) if not item.any_of(*NOUN_TAGS, *MODIFIERS)), len(following))
    nouns = [item for item in following[:stop] if is_noun(item)]
    layers, stated = subject_layers(nouns, scene), subject_layers([i for i in nested if "field" not in i], scene)
    if stated and not (stated & layers and all(layer.shapes.kind != Kind.POLYGON for layer in layers)):
        return False
    figures = [item for item in nested if item.any_of(*FIGURE_TAGS) and not item.any_of("layer", "group")]
    return any(item.links("field", layer) or computed_field(item, layer) for item in figures for layer in layers)


def _foreign_noun(items: list[Item], layers: set[MapLayer], skipped: tuple[str, ...]) -> Item | None:
    """The next noun, if it is a kind of thing in another layer and nothing that the subject itself has."""
    for item in items:
        about = item.tags.get("counted", item)
        if about.any_of("layer", "value"):
            own = [link for tag in ("field", "value") for link in about.links(tag) if link.layer in layers]
            foreign = [link for tag in ("layer", "value") for link in about.links(tag) if link.layer not in layers]
            strongest = max((link.score for link in foreign), default=0)
            ranked = any(link.sure for link in about.links("layer") if link.layer in layers)
            if foreign and not ranked and all(link.score < min(strongest, 0.9) for link in own):
                return item
            if "field" not in about or own:
                return None
        if not item.any_of(*skipped):
            return None
    return None


def _containing(verb: Item, nested: list[Item], following: list[Item], layers: set[MapLayer]) -> Relation | None:
    # "Does X have hospitals?" asks for the hospitals; "which cities have hospitals?" for the cities.
    owner = next(filter(is_noun, nested), None)
    one_place = owner and (places_in(owner) or owner.tags.get("pronoun") == "one")
    if one_place and "have" in verb and not first(following, "rel"):
        return None
    if _foreign_noun(following, layers, ("test", "number", "field", "selected", "pronoun")) is None:
        return None
    return Relation("contains", negate="without" in verb)


def _with_trailing_relation(items: list[Item], stop: int, relation: Relation) -> int:
    """In "with a school within 1 km (of them)" the relation follows its target."""
    at = stop
    while at < len(items) and items[at].any_of("relative", "is"):
        at += 1
    if at == len(items) or not items[at].any_of("rel", "in"):
        return stop
    following = items[at + 1] if at + 1 < len(items) and items[at + 1].pause != "stop" else None
    refers_back = (
        following is not None and "pronoun" in following and not first(items[at + 2 : at + 3], "layer", "value")
    )
    if following is not None and not refers_back and (is_noun(following) or following.any_of(*MODIFIERS)):
        return stop
    trailing: Relation = items[at].tags.get("rel") or Relation("inside")
    if relation.kind == "contains":
        relation.kind = _INVERSES.get(trailing.kind, trailing.kind)
        relation.negate ^= trailing.negate
    relation.metres = trailing.metres
    return at + 1 + refers_back


def _dangling(nested: list[Item], item: Item, relation: Relation) -> list[Item] | None:
    """ "which LAYER is X in": the relation's other end is the last noun before it, and it runs backwards."""
    start, stop = _last_noun_group(nested)
    asked = first(nested[:start], "layer", "value", "thing") or (
        relation.kind == "borders" and first(nested[:start], "wh")
    )
    if (
        start == stop
        or not asked
        or not first(nested[start:stop], *DEFINITE_TAGS, "superlative", "nearest", "compass", "layer")
    ):
        return None
    tail = [other for other in nested[stop:] if "rel" not in other]
    target = nested[start:stop] + [other for other in nested[stop:] if "rel" in other]
    inverse = replace(relation, kind=_INVERSES.get(relation.kind, relation.kind), target=target)
    return [*nested[:start], *tail, merged([item], rel=inverse, **_without_data(item))]


def _last_noun_group(nested: list[Item]) -> tuple[int, int]:
    stop = len(nested)
    while stop and nested[stop - 1].any_of("is", "not", "have"):
        stop -= 1
    if stop and "rel" in nested[stop - 1] and nested[stop - 1]["rel"].kind in ("nearest", "inside"):
        stop -= 1
    start = stop
    while start and (
        is_noun(nested[start - 1]) or nested[start - 1].any_of("ones", "superlative", "nearest", "compass")
    ):
        start -= 1
        if nested[start].article or nested[start].any_of("pronoun", "name") or (start and "wh" in nested[start - 1]):
            break
    return start, stop
