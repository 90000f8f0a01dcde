"""Turns a spatial relation into tests, fitted to the shapes at its two ends and to any count that goes with it."""

from collections.abc import Callable
from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import Spatial
from mapchat.planner.binding.conjuncts import each_required
from mapchat.planner.binding.places import listed_places
from mapchat.planner.binding.predicates import Test, Tests
from mapchat.planner.binding.references import nothing_earlier
from mapchat.planner.items import Item, Relation, first, is_noun
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import Decline, not_understood, unclear
from mapchat.planner.scene import Scene

BindTarget = Callable[[list[Item], Scene, str], Phrase]


def relation_tests(item: Item, phrase: Phrase, scene: Scene, bind_target: BindTarget, *, negate: bool) -> Tests | None:
    """None if the relation ranks, or has no other end."""
    relation: Relation = item["rel"]
    if relation.kind in ("nearest", "related"):
        return None
    not_both = negate and "both" in scene.words
    negate ^= relation.negate
    nouns, least, most = _split_count(relation.target)
    if relation.kind == "near" and relation.metres is None:
        raise _how_near(item, scene)
    if relation.kind == "inside" and (places := listed_places(nouns, phrase.layer, scene, negate=negate)):
        return places
    # Nothing is in two places at once, but it can be near two things, or hold them.
    ends = [nouns] if relation.kind.endswith("inside") else each_required(nouns)
    if len(ends) > 1 and ((least, most) != (1, None) or "beyond" in item):
        raise not_understood(
            f"Is “{item.text}” meant for each of those, or for all together? Give each its own condition."
        )
    tests: list[Test] = []
    for end in ends:
        target = _target(item, end, phrase, scene, bind_target)
        if target is None:
            return None
        kind = _fitted(relation.kind, phrase, target, item)
        test = Spatial(relation=kind, to=0, metres=relation.metres if kind == "near" else None, negate=negate)
        tests += [(each, target) for each in _within_bounds(test, least, most, item.tags.get("beyond"))]
    return Tests(tests, either=not_both if len(ends) > 1 else negate and len(tests) > 1)


def _within_bounds(test: Spatial, least: int, most: int | None, beyond: float | None) -> list[Spatial]:
    """An upper count, or the inner edge of a band, is the opposite of another test."""
    test = test.model_copy(update={"at_least": least or 1})
    tests = [test] if least else []
    if most is not None:
        tests.append(test.model_copy(update={"at_least": most + 1, "negate": not test.negate}))
    if beyond is not None:
        tests.append(test.model_copy(update={"metres": beyond, "negate": not test.negate}))
    return tests


def _how_near(item: Item, scene: Scene) -> Decline:
    link = " of" if item["rel"].target else ""
    choices = [scene.reworded(item, f"within {d}{link}", f"within {d}") for d in ("250 m", "500 m", "1 km", "1 mile")]
    return unclear(f"How near is “{item.text}”?", choices)


def _target(item: Item, nouns: list[Item], phrase: Phrase, scene: Scene, bind_target: BindTarget) -> Phrase | None:
    kind = item["rel"].kind
    if first(nouns, "each_other"):
        return Phrase(phrase.layer, "layer", where=[*phrase.where])
    if nouns:
        is_place = kind.endswith("inside") or (kind == "borders" and phrase.kind == Kind.POLYGON)
        return _named_before(nouns, scene) or bind_target(nouns, scene, "place" if is_place else "target")
    if kind != "near":
        return None
    if anchor := scene.implied_anchor():
        return anchor
    raise nothing_earlier(item.text)


def _named_before(nouns: list[Item], scene: Scene) -> Phrase | None:
    """ "The city" is the one that the previous question named, if it named one."""
    noun = nouns[0]
    if len(nouns) > 1 or "layer" not in noun or noun.plural or noun.article != "the" or scene.previous is None:
        return None
    subject = scene.draft_of(scene.previous).subject
    earlier = (subject, subject.order_to, *(target for _, target in subject.spatial))
    return next((p for p in earlier if p and p.rows and p.layer and noun.links("layer", p.layer)), None)


def _split_count(items: list[Item]) -> tuple[list[Item], int, int | None]:
    """Splits "at least 3 hospitals" into its noun, the least and the most."""
    if (
        len(items) > 1
        and "number" in items[0]
        and not first(items, "superlative", "nearest", "selected", "most", "top")
    ):
        return items[1:], int(items[0]["number"]), int(items[0]["number"])
    if not items or not _counts_features(items[0]):
        return items, 1, None
    lead, test = items[0], items[0]["test"]
    number = int(test.value)
    least, most = {
        "gt": (number + 1, None),
        "ge": (number, None),
        "lt": (0, number - 1),
        "le": (0, number),
        "eq": (number, number),
        "between": (number, int(test.upper or 0)),
    }[test.op]
    if most is not None and most < 0:
        raise not_understood(f"Nothing can have “{lead.text}”.")
    return [*([replace(lead["counted"], pause="")] if "counted" in lead else []), *items[1:]], least, most


def _counts_features(item: Item) -> bool:
    test = item.tags.get("test")
    if test is None or test.unit or test.temporal or not isinstance(test.value, float):
        return False
    return is_noun(item["counted"]) if "counted" in item else not test.about


def _fitted(kind: str, subject: Phrase, target: Phrase, item: Item) -> str:
    """The relation that the words mean between these kinds of shape."""
    kinds = (subject.kind, target.kind)
    if kind == "touches":
        return "borders" if kinds == (Kind.POLYGON, Kind.POLYGON) and subject.layer is target.layer else "crosses"
    holder = {"inside": target, "wholly_inside": target, "contains": subject}.get(kind)
    if holder and (holder.kind in (Kind.POINT, Kind.LINE) or holder.scope in ("point", "pin")):
        raise not_understood(
            f"“{item.text}” needs a polygon, and "
            f"{holder.name or (holder.layer.name if holder.layer else 'a point')} is not one. "
            f"Try a distance, such as “within 200 m of”."
        )
    if kind in ("borders", "crosses") and Kind.POINT in kinds and (kind == "borders" or Kind.POLYGON not in kinds):
        raise not_understood(f"“{item.text}” does not apply to points. Try a distance, such as “within 200 m of”.")
    return kind
