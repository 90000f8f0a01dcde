"""Questions that change one part of the previous one: "and now?", "what about schools?", "make that 2 km"."""

from mapchat.conversation.turn import Turn
from mapchat.planner.following.carrying import asked_again
from mapchat.planner.following.ellipsis import adds_to_the_last, counts_elsewhere, is_elliptical
from mapchat.planner.following.further import at_position, broken_down, further
from mapchat.planner.following.narrowing import is_asked_again
from mapchat.planner.following.substitution import substituted
from mapchat.planner.following.widening import rescope, without_condition
from mapchat.planner.items import GLUE, RANK_TAGS, Item, first, is_noun
from mapchat.planner.phrase import Draft
from mapchat.planner.plans import not_understood, unclear
from mapchat.planner.scene import Scene

_ASKS = (
    "count",
    "how_much",
    "stat",
    "share",
    "distinct",
    "group",
    "breakdown",
    "common",
    "how_far",
    "details",
    "how",
    "sort",
    "top",
    "direction",
    "alphabetical",
)


def follow_up(items: list[Item], scene: Scene) -> Draft | None:
    """None if the question stands on its own."""
    previous = scene.previous
    if previous and first(items[:1], "or"):
        items = [items[0].retagged(instead=True), *items[1:]]  # read as a change, and then added to the old
    content = [item for item in items if _has_content(item)]
    if _adds_nothing(content, items):
        return _again(content, items, scene) if _asks_again(content, items, scene) else None
    if previous is None:
        if first(items, "instead") and not any(map(is_noun, content)):
            raise unclear("There is no earlier question to change. Ask it in full.")
        return None
    return _changed(content, items, previous, scene)


def reruns_a_plan(items: list[Item], scene: Scene) -> bool:
    """Whether it asks again for a plan that has no query. Raises Decline if it asks for a change to one."""
    content = [item for item in items if _has_content(item)]
    if scene.previous_plan is None:
        return False
    if not content and not first(items, "all", "unit_only") and _asks_again(content, items, scene):
        return True
    if (_adds_nothing(content, items) or _is_marked(items) or first(items, "only")) and not _is_complete(
        content, items
    ):
        raise not_understood("The last answer came from a plan, which I can run again but not change. Ask in full.")
    return False


def _changed(content: list[Item], items: list[Item], previous: Turn, scene: Scene) -> Draft | None:
    if "both" in scene.words and all(item.any_of("stat", "count") for item in content):
        raise not_understood("I cannot add two earlier answers together. Ask for both in one question.")
    for change in (further, at_position, broken_down, without_condition):
        if changed := change(content, previous, scene):
            return changed
    if counts_elsewhere(items):
        return _counted(substituted(asked_again(previous, scene), content[1:], items[1:], scene))
    marked, narrows = _is_marked(items), _narrows_a_figure(content, items, scene)
    if not (marked or narrows or is_elliptical(content, items, scene)) or _is_complete(content, items):
        return None
    draft = substituted(asked_again(previous, scene, keep_view=narrows and not marked), content, items, scene)
    return _added_to(asked_again(previous, scene), draft) if adds_to_the_last(content, scene) else draft


def _added_to(old: Draft, new: Draft) -> Draft:
    if new.report not in ("list", "count") or new.subject.order or new.subject.definite:
        raise not_understood("I can add to a list or a count, but not to that answer. Ask for both in one question.")
    new.subject = old.subject.copy(plus=[*old.subject.plus, new.subject.copy(plus=[]), *new.subject.plus])
    return new


def _has_content(item: Item) -> bool:
    if not item.any_of(*GLUE):
        return True
    in_the_data = item.any_of("layer", "value", "rel", "name", "field") and ("thing" not in item or "layer" in item)
    return in_the_data and not item.any_of("instead", "view")


def _is_marked(items: list[Item]) -> bool:
    """By "what about", "instead", or an opening "and" or "now"."""
    return bool(first(items, "instead") or first(items[:1], "and", "now"))


def _adds_nothing(content: list[Item], items: list[Item]) -> bool:
    """ "and here?", "how many now?" """
    only_counts = all("count" in item and "pronoun" not in item for item in content)
    return not content or (only_counts and bool(first(items, "now", "instead", "view")))


def _asks_again(content: list[Item], items: list[Item], scene: Scene) -> bool:
    if not items or (len(items) == 1 and "view" in items[0]) or first(items, "now", "unit_only", "all"):
        return True
    return (_is_marked(items) and not first(items, "ones")) or bool(content and scene.previous)


def _again(content: list[Item], items: list[Item], scene: Scene) -> Draft:
    previous, in_other_unit = scene.previous, bool(first(items, "unit_only"))
    if previous is None:
        raise unclear(
            "There is no earlier question to run again. "
            "Ask about a layer, such as “How many are in view?” with its name."
        )
    draft = asked_again(previous, scene, keep_view=in_other_unit)
    if in_other_unit and not _has_a_unit(previous):
        raise not_understood("The earlier answer has no length or area to give in another unit.")
    rescope(draft, items, scene)
    return _counted(draft) if content else draft


def _has_a_unit(turn: Turn) -> bool:
    table = turn.answer.table
    return bool(turn.answer.unit or (table and any(column.unit for column in table.columns)))


def _counted(draft: Draft) -> Draft:
    return Draft(draft.subject, {"report": "count"}) if draft.report == "list" else draft


def _narrows_a_figure(content: list[Item], items: list[Item], scene: Scene) -> bool:
    """ "only the private ones", after a count, a total or a ranking."""
    query = scene.previous_query
    return bool(first(items, "only") and not first(content, "layer") and query and is_asked_again(query, items))


def _is_complete(content: list[Item], items: list[Item]) -> bool:
    """Whether it is a question of its own, though it opens like a follow-up."""
    asks = first(content, *_ASKS, *RANK_TAGS, "pronoun", "ordinal", "selected")
    if first(items, "same_area") or (asks and not _changes_only_the_report(content, items)):
        return True
    return bool(first(items, "wh") and first(content, "layer")) and not first(items, "instead")


def _changes_only_the_report(content: list[Item], items: list[Item]) -> bool:
    if first(content, "pronoun", "ordinal"):
        return (
            len(content) <= 2
            and bool(first(items, "instead"))
            and (bool(first(content, "ordinal")) or bool(first(items, "rel", "from", "to")))
        )
    if first(content, "selected"):
        return bool(first(items, "instead")) or bool(first(items, "rel", "in"))
    ranks = [item for item in content if item.any_of(*RANK_TAGS)]
    if ranks and len(content) <= 2 and not any(map(is_noun, content)):
        return True
    return all(item.any_of("stat", "group", "top", "number") for item in content)
