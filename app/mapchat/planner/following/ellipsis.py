"""Tells when a few words are no question by themselves, and lean on the previous one."""

from mapchat.plan.v1 import Query
from mapchat.planner.items import RANK_TAGS, Item, first, is_noun
from mapchat.planner.scene import Scene

_STANDS_ALONE = ("wh", "is", "view", "count", "how_much", "ones", "only")


def is_elliptical(content: list[Item], items: list[Item], scene: Scene) -> bool:
    previous = scene.previous_query
    if previous is None or first(items, *_STANDS_ALONE):
        return False
    return (
        _is_a_bare_noun(content, items, scene)
        or (_is_a_bare_condition(items) and not previous.subject.name)
        or _is_a_bare_report(content, previous)
    )


def counts_elsewhere(items: list[Item]) -> bool:
    """ "how many in X?", where "how many are in X?" would ask about the last answer."""
    return len(items) > 2 and "count" in items[0] and "in" in items[1] and _is_a_bare_condition(items[1:])


def adds_to_the_last(content: list[Item], scene: Scene) -> bool:
    """ "LAYER too", "in X as well", "or VALUE"; but "with a FIELD too" narrows."""
    words = scene.words
    says_so = words[-1:] == ("too",) or words[-2:] == ("as", "well")
    return words[:1] == ("or",) or (says_so and all(item.any_of("layer", "value", "name") for item in content))


def _is_a_bare_noun(content: list[Item], items: list[Item], scene: Scene) -> bool:
    """ "Schools?" """
    short = len(content) <= 2 and all(item.any_of("layer", "value", "name", "rel", "metres") for item in content)
    asked = scene.question.rstrip().endswith("?") or adds_to_the_last(content, scene)
    return short and asked and not first(items, "have") and content[0].article != "any"


def _is_a_bare_condition(items: list[Item]) -> bool:
    """ "in X", "not within 1 km of Y", "with a FIELD", "under 50 FIELD"; but not "in X, list the LAYER"."""
    opening, *rest = [item for item in items if "not" not in item] or items
    if any(item.pause or item.after_verb for item in rest):
        return False
    if "test" in opening or ("not" in items[0] and "field" in opening):
        return not any(map(is_noun, rest))
    if opening.any_of("have", "without"):
        return not first(rest, "name", "pronoun", "selected")
    return _is_a_bare_place(opening, rest)


def _is_a_bare_place(opening: Item, rest: list[Item]) -> bool:
    if opening.any_of("from", "to"):
        return bool(rest) and all(item.any_of("layer", "value") and "name" not in item for item in rest)
    is_preposition = "in" in opening or ("rel" in opening and not opening.any_of("layer", "value"))
    is_one_end = all(is_noun(item) or item.any_of("and", "or") for item in rest)
    return is_preposition and is_one_end and not (first(rest, "name") and first(rest, "layer"))


def _is_a_bare_report(content: list[Item], previous: Query) -> bool:
    """ "the shortest" after a ranking, "total" or another field after an average, or just another number."""
    if len(content) == 1 and content[0].any_of("number", "amount"):
        return True
    if len(content) == 1 and content[0].any_of("stat", "field") and not content[0].any_of("layer", "value", *RANK_TAGS):
        return previous.statistic != "count"
    is_ranking = previous.top or (previous.subject.order and previous.subject.limit)
    if len(content) == 1 and "group" in content[0]:
        return bool(is_ranking) and _is_a_figure(content[0]["group"])
    return bool(is_ranking) and all(item.any_of(*RANK_TAGS, "top", "number") for item in content)


def _is_a_figure(key: Item) -> bool:
    return "measure" in key or ("layer" not in key and any(link.column.holds_figures for link in key.links("field")))
