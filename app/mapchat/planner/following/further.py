"""Follow-ups that go further into the last answer: its next, its second, its largest group, its parts."""

from mapchat.conversation.turn import Turn
from mapchat.plan.v1 import DISTANCE
from mapchat.planner.following.carrying import asked_again
from mapchat.planner.following.new_report import with_report
from mapchat.planner.items import Item, first, means_more
from mapchat.planner.phrase import Draft
from mapchat.planner.scene import Scene


def further(content: list[Item], previous: Turn, scene: Scene) -> Draft | None:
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
    is_statistic = word.words[0].startswith(("max", "min")) and draft.options["field"]  # "max instead"
    ranks = word.tags.get("concept", "size") == "size" and "next" not in word and not is_statistic
    if ranks and draft.report in ("groups", "distinct"):
        if draft.report == "distinct":
            draft.options |= {"report": "groups", "group_by": draft.options["field"], "field": None}
        draft.options |= {"top": count, "ascending": not means_more(word)}
        return draft
    return None


def at_position(content: list[Item], previous: Turn, scene: Scene) -> Draft | None:
    """ "the second nearest", after the nearest."""
    if len(content) != 2 or "ordinal" not in content[0] or not content[1].any_of("nearest", "most", "best"):
        return None
    draft, position = asked_again(previous, scene, keep_view=True), int(content[0]["ordinal"])
    order = draft.subject.order
    if not (order and draft.subject.limit and position > 0) or ("nearest" in content[1]) != (order.by == DISTANCE):
        return None
    draft.subject.order = order.model_copy(update={"descending": means_more(content[1])})
    draft.subject.skip, draft.subject.limit = position - 1, 1
    return draft


def broken_down(content: list[Item], previous: Turn, scene: Scene) -> Draft | None:
    """ "break that down by FIELD", after a total, is about the total and not a count."""
    query, group = previous.answer.query, first(content, "group")
    if query is None or group is None or query.statistic == "count" or query.field == DISTANCE:
        return None
    if not all(item is group or item.any_of("breakdown", "pronoun") for item in content):
        return None
    return with_report(asked_again(previous, scene, keep_view=True), [group], scene)
