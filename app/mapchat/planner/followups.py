"""Questions that change one part of the previous one: "and now?", "what about schools?", "make that 2 km"."""

from mapchat.conversation.turn import Turn
from mapchat.planner.carrying import asked_again
from mapchat.planner.items import GLUE, Item, first, is_noun, means_more
from mapchat.planner.phrase import Draft
from mapchat.planner.plans import not_understood, unclear
from mapchat.planner.scene import Scene
from mapchat.planner.substitution import RANKS, substituted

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
_AGGREGATES = ("count", "statistic", "groups", "distinct", "share")


def follow_up(items: list[Item], scene: Scene) -> Draft | None:
    """None if the question stands on its own."""
    content = [
        item
        for item in items
        if not item.any_of(*GLUE)
        or (
            item.any_of("layer", "value", "rel", "name", "field")
            and not item.any_of("instead", "view")
            and ("thing" not in item or "layer" in item)
        )
    ]
    marked = bool(first(items, "instead")) or (bool(items) and items[0].any_of("and", "now"))
    previous = scene.previous
    if not content or (
        all(item.any_of("count", "pronoun") for item in content)
        and first(items, "now", "instead", "view")
        and not first(content, "pronoun")
    ):
        if (
            not (
                (marked and not first(items, "ones"))
                or first(items, "now", "unit_only", "all")
                or (content and previous)
            )
            and not (len(items) == 1 and "view" in items[0])
            and items
        ):
            return None
        if previous is None:
            raise unclear(
                "There is no earlier question to run again. "
                "Ask about a layer, such as “How many are in view?” with its name."
            )
        draft = asked_again(previous, scene, keep_view=bool(first(items, "unit_only")))
        if first(items, "unit_only") and previous.answer.unit is None and previous.figure_field is None:
            raise not_understood("The earlier answer has no length or area to give in another unit.")
        return Draft(draft.subject, {"report": "count"}) if content and draft.report == "list" else draft
    if previous is None:
        if first(items, "instead") and not any(map(is_noun, content)):
            raise unclear("There is no earlier question to change. Ask it in full.")
        return None
    if changed := _further(content, previous, scene):
        return changed
    narrows = (
        first(items, "only")
        and not first(content, "layer")
        and previous.answer.query
        and previous.answer.query.report in _AGGREGATES
    )
    fragment = (
        all(item.any_of("layer", "value", "name", "rel", "metres") for item in content)
        and len(content) <= 2
        and scene.question.rstrip().endswith("?")
        and not first(items, "wh", "is", "view", "have")
        and content[0].article != "any"
    )
    if not (marked or narrows or fragment) or first(items, "same_area"):
        return None
    if first(content, *_ASKS, *RANKS, "pronoun", "ordinal", "selected") and not _changes_only_the_report(
        content, items
    ):
        return None
    if not first(items, "instead") and first(items, "wh") and first(content, "layer"):
        return None
    return substituted(asked_again(previous, scene, keep_view=bool(narrows) and not marked), content, items, scene)


def _further(content: list[Item], previous: Turn, scene: Scene) -> Draft | None:
    """ "the next one" after a winner, and "which has the most?" after groups."""
    words = [item for item in content if not item.any_of("pronoun", "number")]
    if len(words) != 1 or not words[0].any_of("next", "most", "best", "common", "superlative", "top"):
        return None
    draft, word, number = asked_again(previous, scene, keep_view=True), words[0], first(content, "number")
    count = int(number["number"]) if number and "ones" not in number else 1
    subject = draft.subject
    if "next" in word and subject.limit:
        subject.skip, subject.limit = subject.skip + subject.limit, count
        return draft
    if draft.report in ("groups", "distinct") and word.tags.get("concept", "size") == "size" and "next" not in word:
        if draft.report == "distinct":
            draft.options |= {"report": "groups", "group_by": draft.options["field"], "field": None}
        draft.options |= {"top": count, "ascending": not means_more(word)}
        return draft
    return None


def _changes_only_the_report(content: list[Item], items: list[Item]) -> bool:
    if first(content, "pronoun", "ordinal"):
        return (
            len(content) <= 2
            and bool(first(items, "instead"))
            and (bool(first(content, "ordinal")) or bool(first(items, "rel", "from", "to")))
        )
    if first(content, "selected"):
        return bool(first(items, "instead")) or bool(first(items, "rel", "in"))
    ranks = [item for item in content if item.any_of(*RANKS)]
    if ranks and len(content) <= 2 and not any(map(is_noun, content)):
        return True
    return all(item.any_of("stat", "group", "top", "number") for item in content)
