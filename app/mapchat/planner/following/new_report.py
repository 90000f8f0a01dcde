"""A follow-up that keeps the subject: "and the median?", "what about the smallest?", "and by type?"."""

from mapchat.plan.v1 import DISTANCE, RELATED, Order
from mapchat.planner.binding.binder import Bound, rank_bound
from mapchat.planner.binding.fields import FIGURE_TAGS, field_of
from mapchat.planner.items import (
    RANK_TAGS,
    Item,
    first,
    means_more,
    statistic_of,
)
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import Decline, unclear
from mapchat.planner.reporting.reports import report_on
from mapchat.planner.scene import Scene


def with_report(draft: Draft, content: list[Item], scene: Scene) -> Draft:
    subject, rank = draft.subject, first(content, *RANK_TAGS)
    word = content[0] if len(content) == 1 else None
    changed = (
        (word and _with_statistic(draft, word))
        or _with_ranking(draft, content)
        or (word and _with_field(draft, word, scene))
    )
    if changed:
        return changed
    if subject.layer is None:
        raise spans_layers()
    bound = Bound(subject.copy(order=None, limit=None, order_to=None) if rank else subject, [*content])
    rank_bound(bound, scene)
    changed = report_on(bound, scene)
    if word and "group" in word and draft.options.get("field") and draft.options["statistic"] != "count":
        changed.options |= {key: draft.options[key] for key in ("field", "statistic")}
    return changed


def spans_layers() -> Decline:
    return unclear("The earlier answer spans several layers. Ask the question in full.")


def _gives_a_statistic(draft: Draft) -> bool:
    return draft.report in ("statistic", "groups") and bool(draft.options.get("field"))


def _with_statistic(draft: Draft, word: Item) -> Draft | None:
    subject = draft.subject
    if _gives_a_statistic(draft) and word.any_of("stat", "best"):
        draft.options["statistic"] = statistic_of(word)
        return draft
    if "stat" in word and subject.order and subject.order.to is None and subject.limit == 1:
        options = {"report": "statistic", "statistic": word["stat"], "field": subject.order.by}
        return Draft(subject.copy(order=None, limit=None), options)
    return None


def _with_ranking(draft: Draft, content: list[Item]) -> Draft | None:
    """The other end of the same ranking, or more of it."""
    subject, rank, number = draft.subject, first(content, *RANK_TAGS), first(content, "number")
    if rank is None:
        if not (subject.limit and number and all(item.any_of("top", "number") for item in content)):
            return None
    elif subject.order and _is_same_ranking(subject.order, rank, content):
        _turn(subject, subject.order, descending=means_more(rank))
    elif draft.options.get("top") and len(content) == 1 and rank.any_of("most", "best"):
        draft.options["ascending"] = not means_more(rank)
        return draft
    else:
        return None
    subject.limit = int(number["number"]) if number else subject.limit
    return draft


def _is_same_ranking(order: Order, rank: Item, content: list[Item]) -> bool:
    if any(item.any_of(*FIGURE_TAGS) and not item.any_of(*RANK_TAGS) for item in content):
        return False
    if rank.tags.get("concept") == "size":  # "and the largest?", after the tallest, would change nothing
        return means_more(rank) != order.descending or len(content) > 1 or order.by == RELATED
    return rank.any_of("most", "best") or ("nearest" in rank and order.by == DISTANCE)


def _turn(subject: Phrase, order: Order, *, descending: bool) -> None:
    subject.order = order.model_copy(update={"descending": descending})
    # As with "has none", panning must not make a polygon look emptier than it is.
    if order.by == RELATED and subject.order_to and subject.order_to.scope in ("view", "layer"):
        subject.order_to.scope = "view" if descending else "layer"


def _with_field(draft: Draft, word: Item, scene: Scene) -> Draft | None:
    """The same statistic or the same ranking, of another field."""
    subject, layer = draft.subject, draft.subject.layer
    is_figure = word.any_of(*FIGURE_TAGS) and not word.any_of(*RANK_TAGS)
    if layer and is_figure and _gives_a_statistic(draft):
        draft.options["field"] = field_of(word, layer, scene, wanted="figure")
        return draft
    by_key = "group" in word and "layer" not in word["group"]
    order = subject.order
    if (
        layer
        and order
        and ((by_key and order.by != DISTANCE) or (is_figure and order.to is None and subject.limit != 1))
    ):
        by = field_of(word.tags.get("group", word), layer, scene, wanted="figure")
        subject.order, subject.order_to = Order(by=by, descending=order.descending), None
        return draft
    return None
