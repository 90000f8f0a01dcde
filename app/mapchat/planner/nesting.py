"""Gives each spatial relation the items that say to what, so that the rest describe the subject."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.planner.fields import FIGURE_TAGS, computed_field
from mapchat.planner.items import DEFINITE_TAGS, NOUN_TAGS, Item, Relation, first, merged
from mapchat.planner.names import places_in
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer

_MODIFIERS = (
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
_INVERSES = {
    "inside": "contains", "wholly_inside": "contains", "contains": "inside",
    "north_of": "south_of", "south_of": "north_of", "east_of": "west_of", "west_of": "east_of",
}  # fmt: skip


def is_noun(item: Item) -> bool:
    return item.any_of(*NOUN_TAGS, "each_other") and "rel" not in item and "group" not in item


def nest(items: list[Item], scene: Scene) -> list[Item]:
    items = _unfronted(items)
    nested: list[Item] = []
    at = 0
    while at < len(items):
        item = items[at]
        relation = _opened_by(items, at, nested, scene)
        stop = _target_end(items, at + 1, relation, _subject_layers(nested, scene), scene) if relation else at + 1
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


def _subject_layers(nested: list[Item], scene: Scene) -> set[MapLayer]:
    nouns = [item for item in nested if (is_noun(item) and "thing" not in item) or "layer" in item]
    head = first(nouns, "layer") or first(nouns, *NOUN_TAGS)
    return scene.layers_of(head) if head else set()


def _opened_by(items: list[Item], at: int, nested: list[Item], scene: Scene) -> Relation | None:
    item, following = items[at], items[at + 1 :]
    if "rel" in item:
        is_data = item.any_of("value", "layer") and not (
            following and is_noun(following[0]) and first(nested, *NOUN_TAGS)
        )
        return None if is_data else replace(item["rel"])
    if "in" in item:
        return None if _introduces_subject(nested, following, scene) else Relation("inside")
    nearest = first(nested, "nearest")
    aimed = any(other["rel"].kind == "nearest" for other in nested if "rel" in other)
    if nearest and not aimed and item.any_of("to", "from"):
        return Relation("nearest")
    if (
        "nearest" in item
        and following
        and following[0].any_of(*DEFINITE_TAGS) | bool(following and following[0].article)
    ):
        return Relation("nearest") if any(map(is_noun, nested)) else None
    layers = _subject_layers(nested, scene)
    if (
        not layers
        and (item.any_of("have", "without") or "most" in item)
        and not any(map(is_noun, nested))
        and not first(nested, "field")
    ):
        layers = scene.layers_of(item.retagged(pronoun="many")) if first(nested, "wh", "count", "ones") else set()
    if not layers:
        return None
    if item.any_of("have", "without"):
        # "Does X have hospitals?" asks for the hospitals; "which cities have hospitals?" for the cities.
        owner = next((other for other in nested if is_noun(other)), None)
        one_place = owner and (places_in(owner) or owner.tags.get("pronoun") == "one") and "have" in item
        return None if one_place and not first(following, "rel") else _containing(item, following, layers)
    counts = "group" in item and "count" in item["group"]
    if item.any_of("most", "best") or counts:
        noun = _foreign_noun(following, layers, ("stat", "unit", "measure", "of", "field", "count", "test"))
        return (
            Relation("related", descending=item.tags.get("most", item.tags.get("best", "desc")) == "desc")
            if noun
            else None
        )
    return None


def _introduces_subject(nested: list[Item], following: list[Item], scene: Scene) -> bool:
    """In "the students in private schools", what follows "in" is the subject and not a place."""
    stop = next((at for at, item in enumerate(following) if not item.any_of(*NOUN_TAGS, *_MODIFIERS)), len(following))
    nouns = [item for item in following[:stop] if is_noun(item)]
    layers, stated = _subject_layers(nouns, scene), _subject_layers([i for i in nested if "field" not in i], scene)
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
            ranked = any(link.score > 0.9 for link in about.links("layer") if link.layer in layers)
            if foreign and not ranked and all(link.score < min(strongest, 0.9) for link in own):
                return item
            if "field" not in about or own:
                return None
        if not item.any_of(*skipped):
            return None
    return None


def _containing(item: Item, following: list[Item], layers: set[MapLayer]) -> Relation | None:
    if _foreign_noun(following, layers, ("test", "number", "field", "selected", "pronoun")) is None:
        return None
    return Relation("contains", negate="without" in item)


def _target_end(items: list[Item], start: int, relation: Relation, subject: set[MapLayer], scene: Scene) -> int:
    """Where the noun phrase that starts at `start` ends; `start` itself if there is none."""
    at = start
    skipped = (*_MODIFIERS, "stat", "unit", "measure", "of", "count") if relation.kind == "related" else _MODIFIERS
    while at < len(items) and not _heads(items[at]) and items[at].any_of(*skipped) and not items[at].pause:
        at += 1
    if at == len(items) or not _heads(items[at]) or items[at].pause == "stop":
        return start
    at = _noun_group_end(items, at)
    nouns = [item.tags.get("counted", item) for item in items[start:at] if _heads(item)]
    layers = _subject_layers(nouns, scene)
    if (
        relation.kind == "related"
        and at < len(items)
        and any(items[at].links("field", layer) or items[at].any_of("measure") for layer in layers)
    ):
        at += 1
    if first(nouns, "name", "point", "pin", "centre"):
        return at
    while (stop := _modifier_end(items, at, relation, layers, subject, scene)) > at:
        at = stop
    return at


def _heads(item: Item) -> bool:
    return is_noun(item) or ("counted" in item and is_noun(item["counted"]))


def _noun_group_end(items: list[Item], at: int) -> int:
    at += 1
    while at < len(items) and items[at].pause != "stop":
        item, last = items[at], items[at - 1]
        after = items[at + 1] if at + 1 < len(items) else None
        same_sort = any(tag in last and tag in item for tag in ("name", "explicit"))
        if item.pause and not (same_sort or (after and after.any_of("and", "or") and is_noun(item))):
            break
        closed = last.any_of("name", "point", "pin", "layer") and not item.any_of("selected") and not item.pause
        if (
            (is_noun(item) or "ones" in item)
            and not item.after_verb
            and not (item.article and "selected" not in item)
            and not (closed and not (item.any_of("layer", "thing") and not item.any_of("pronoun")))
        ):
            if "pronoun" in item:
                break
            at += 1
        elif (
            item.any_of("and", "or")
            and after
            and is_noun(after)
            and "pronoun" not in after
            and any(tag in last and tag in after for tag in ("name", "layer", "value"))
        ) or (
            "of" in item
            and after
            and after.any_of("pronoun", "selected")
            and last.any_of("ordinal", "ones", "superlative")
        ):
            at += 2
        else:
            break
    return at


def _modifier_end(
    items: list[Item], at: int, relation: Relation, layers: set[MapLayer], subject: set[MapLayer], scene: Scene
) -> int:
    """Past one more modifier of a target: "a hospital with a helipad", "a fire station in X"."""
    start = at
    while (
        at < len(items)
        and items[at].any_of("relative", "is", "have", "without", "not", "of", "on")
        and not items[at].pause
    ):
        at += 1
    if at == len(items) or items[at].pause:
        return start
    item, direct = items[at], at == start
    if "selected" in item:
        return at + 1
    if direct and "in" in item and relation.kind in ("near", "nearest"):
        stop = _target_end(items, at + 1, Relation("inside"), layers, scene)
        return stop if stop > at + 1 else start
    if direct and "nearest" in item and first(items[at + 1 : at + 2], "to", "from"):
        return _target_end(items, at + 2, Relation("nearest"), layers, scene)
    about = item["test"].about if "test" in item else item
    if (
        "rel" in item
        or "group" in item
        or not item.any_of("test", "value", "field", "most", "best")
        or (direct and "test" not in item and "explicit" not in item and not item.after_verb)
    ):
        return start
    if item.any_of("most", "best"):
        about, at = items[min(at + 1, len(items) - 1)], at + 1

    def fits(candidates: set[MapLayer]) -> bool:
        if about is None or (about.any_of("measure", "concept") and "field" not in about):
            return any(layer.shapes.kind != Kind.POINT for layer in candidates) or bool(
                item.tags.get("test") and not item["test"].unit
            )
        return any(link.layer in candidates for tag in ("field", "value") for link in about.links(tag))

    # "have" or "are" with no "that" before it is the question's own verb, and so about the subject.
    own_verb = (
        not direct and (items[start].tags.get("have") == "verb" or "is" in items[start] or "not" in items[start])
    ) or (direct and item.after_verb and fits(subject))
    return min(at + 1, len(items)) if fits(layers) and not (own_verb and fits(subject)) else start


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
    if following is not None and not refers_back and (is_noun(following) or following.any_of(*_MODIFIERS)):
        return stop
    trailing: Relation = items[at].tags.get("rel") or Relation("inside")
    if relation.kind == "contains":
        relation.kind = _INVERSES.get(trailing.kind, trailing.kind)
        relation.negate ^= trailing.negate
    relation.metres = trailing.metres
    return at + 1 + refers_back


def _dangling(nested: list[Item], item: Item, relation: Relation) -> list[Item] | None:
    """ "which county is it in": the relation's other end is the last noun before it, and it runs backwards."""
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
