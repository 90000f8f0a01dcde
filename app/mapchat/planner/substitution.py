"""Puts a follow-up's few words in the place of one part of the previous query."""

from typing import Any

from mapchat.geo.shapes import Kind
from mapchat.planner.binder import Bound, bind, bind_target, check_all_used, rank_bound
from mapchat.planner.carrying import carry_fields, is_place_test, regrouped, same_field
from mapchat.planner.fields import FIGURE_TAGS, field_of
from mapchat.planner.items import GLUE, Comparison, Item, Link, first, is_noun, is_year, means_more, places_in
from mapchat.planner.lexicon import lexicon
from mapchat.planner.names import named
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import not_understood, unclear
from mapchat.planner.reports import report_on
from mapchat.planner.scene import Scene
from mapchat.planner.words import words_of
from mapchat.query.model import AREA, DISTANCE, LENGTH
from mapchat.query.units import UNITS

RANKS = ("superlative", "most", "best", "nearest", "compass")


def substituted(draft: Draft, content: list[Item], items: list[Item], scene: Scene) -> Draft:
    subject, lead = draft.subject, content[0]
    if (
        len(content) == 1
        and (
            lead.any_of("amount", "number", "date")
            or ("rel" in lead and lead["rel"].metres is not None)
            or ("test" in lead and lead["test"].about is None and not isinstance(lead["test"].value, str))
        )
        and _with_figure(draft, lead)
    ):
        return draft
    if all(
        item.any_of("stat", "group", "top", "number", *RANKS, *FIGURE_TAGS)
        and not item.any_of("layer", "value", "name")
        for item in content
    ) and not _is_filter(content, items, subject):
        return _with_report(draft, content, scene)
    if first(content, "ordinal"):
        return Draft(bind_target(content, scene), draft.options, draft.to, draft.per)
    nouns = [item for item in content if is_noun(item)]
    prepositional = bool(first(items[: items.index(lead) + 1], "rel", "in"))
    if (
        nouns
        and all(
            item.any_of("name", "point", "pin", "selected", "pronoun") and "layer" not in item for item in nouns[:1]
        )
        and not first(content, "rel")
        and not (first(content, "layer") and "name" in nouns[0])
    ) and (changed := _with_name(draft, content, scene, as_place=prepositional)):
        return changed
    if subject.layer is None:
        raise unclear("The earlier answer spans several layers. Ask the question in full.")
    new_noun = (
        not prepositional
        and bool(nouns)
        and not first(items[: items.index(nouns[0])], "rel", "in", "have", "without")
        and bool(first(nouns, "layer") or not (nouns[0].links("value", subject.layer) or "name" in nouns[0]))
    )
    noun = [] if new_noun else [Item(subject.layer.name, -1, -1, (), {"layer": [Link(subject.layer, 1)]})]
    bound = bind(
        [
            *noun,
            *(item for item in items if not item.any_of("instead", "pronoun") or (item in content and prepositional)),
        ],
        scene,
    )
    fresh = bound.phrase
    if fresh.layer is None:
        raise not_understood("I cannot tell which part of the earlier question that is to replace. Ask it in full.")
    if first(bound.rest, *FIGURE_TAGS) and not all(item.any_of(*GLUE) for item in bound.rest):
        return report_on(bound, scene)
    check_all_used(bound.rest)
    if draft.report == "locate" and new_noun:
        fresh.scope = subject.scope
    share_of = draft.to if draft.report == "share" else None
    draft.subject = _merged(
        subject, fresh, draft, scene, replaces_noun=bool(new_noun), narrows=bool(first(items, "only"))
    )
    if share_of and (new_noun or (fresh.spatial and share_of.spatial)):
        draft.to = _merged(
            share_of,
            fresh if new_noun else fresh.copy(where=[]),
            draft,
            scene,
            replaces_noun=bool(new_noun),
            narrows=False,
        )
    return draft


def _is_filter(content: list[Item], items: list[Item], subject: Phrase) -> bool:
    links = content[0].links("field", subject.layer)
    return bool(first(items, "have", "only")) or bool(links and links[0].column.yes_no and not subject.single)


def _with_figure(draft: Draft, item: Item) -> bool:
    """Put a new distance, threshold or count in the place of the one that the question had."""
    subject = draft.subject
    metres = item["rel"].metres if "rel" in item else item.tags.get("metres")
    test = item.tags.get("test")
    unit = test.unit if test else item.tags.get("unit_of")
    number: Any = test.value if test else item.tags.get("amount", item.tags.get("number", item.tags.get("date")))
    near = [at for at, (spatial, _) in enumerate(subject.spatial) if spatial.relation == "near"]
    numeric = [at for at, old in enumerate(subject.where) if isinstance(old.value, float) and old.op != "missing"]
    if test and test.temporal:
        numeric = [at for at in numeric if 1000 <= float(subject.where[at].value or 0) <= 2200]
    if (len(near) == 1 and (metres is not None or not (numeric or subject.limit or test))) or (
        len(near) == 1 and test and unit in UNITS and UNITS[unit].base == "m"
    ):
        old, target = subject.spatial[near[0]]
        metres = metres if metres is not None else number * UNITS[unit or draft.options.get("unit") or "m"].size
        negate = item["rel"].negate if "rel" in item else test.op in ("gt", "ge") if test else old.negate
        subject.spatial[near[0]] = (old.model_copy(update={"metres": metres, "negate": negate}), target)
        return True
    if len(numeric) == 1 and "rel" not in item and (subject.where[numeric[0]].field in (AREA, LENGTH)) == bool(unit):
        old_test, scale = subject.where[numeric[0]], UNITS[unit].size if unit else 1
        op = test.op if test else old_test.op
        upper = test.upper * scale if test and test.upper is not None else None
        if op == "between" and upper is None:
            return False
        subject.where[numeric[0]] = old_test.model_copy(update={"op": op, "value": number * scale, "upper": upper})
        return True
    if subject.limit and "number" in item and number >= 1 and not numeric:
        subject.limit = int(number)
        return True
    if test:
        return False
    if is_year(item):
        item.tags = {"test": Comparison("eq", number, temporal=True)}
        return False
    raise not_understood(f"I cannot tell which part of the earlier question “{item.text}” is to replace.")


def _with_report(draft: Draft, content: list[Item], scene: Scene) -> Draft:
    """ "and the median?", "what about the smallest?", "and by type?", "and the phone number?" """
    subject, options = draft.subject, draft.options
    rank, stat, figure = (
        first(content, *RANKS),
        first(content, "stat"),
        first([i for i in content if not i.any_of(*RANKS)], *FIGURE_TAGS),
    )
    if (
        len(content) == 1
        and options.get("field")
        and options["report"] in ("statistic", "groups")
        and (stat or (rank and "best" in rank))
    ):
        options["statistic"] = stat["stat"] if stat else "max" if rank and rank["best"] == "desc" else "min"
        return draft
    if len(content) == 1 and stat and subject.order and subject.order.to is None and subject.limit == 1:
        return Draft(
            subject.copy(order=None, limit=None),
            {"report": "statistic", "statistic": stat["stat"], "field": subject.order.by},
        )
    if (
        rank
        and subject.order
        and not figure
        and (
            rank.any_of("most", "best")
            or rank.tags.get("concept") == "size"
            or ("nearest" in rank) == (subject.order.by == DISTANCE) is True
        )
    ):
        descending = means_more(rank)
        subject.order = subject.order.model_copy(update={"descending": descending})
        if number := first(content, "number"):
            subject.limit = int(number["number"])
        if (
            subject.order.to is not None
            and subject.order_to
            and subject.order.by != DISTANCE
            and subject.order_to.scope in ("view", "layer")
        ):
            subject.order_to.scope = "view" if descending else "layer"
        return draft
    if rank and options.get("top") and len(content) == 1 and rank.any_of("most", "best"):
        options["ascending"] = rank.tags.get("most", rank.tags.get("best")) == "asc"
        return draft
    if (
        subject.limit
        and not rank
        and (number := first(content, "number"))
        and all(item.any_of("top", "number") for item in content)
    ):
        subject.limit = int(number["number"])
        return draft
    if (
        figure
        and len(content) == 1
        and subject.layer
        and options["report"] in ("statistic", "groups")
        and options.get("field")
    ):
        options["field"] = field_of(figure, subject.layer, scene, wanted="figure")
        return draft
    if (
        figure
        and len(content) == 1
        and subject.layer
        and subject.order
        and subject.order.to is None
        and subject.limit != 1
    ):
        subject.order = subject.order.model_copy(update={"by": field_of(figure, subject.layer, scene, wanted="figure")})
        return draft
    if subject.layer is None:
        raise unclear("The earlier answer spans several layers. Ask the question in full.")
    group = first(content, "group")
    if group and subject.order and subject.order.to is None and len(content) == 1 and "layer" not in group["group"]:
        subject.order = subject.order.model_copy(
            update={"by": field_of(group["group"], subject.layer, scene, wanted="figure")}
        )
        return draft
    bound = Bound(subject.copy(order=None, limit=None, order_to=None) if rank else subject, [*content])
    rank_bound(bound, scene)
    changed = report_on(bound, scene)
    if group and len(content) == 1 and options.get("field") and options.get("statistic", "count") != "count":
        changed.options |= {"field": options["field"], "statistic": options["statistic"]}
    return changed


def _with_name(draft: Draft, content: list[Item], scene: Scene, *, as_place: bool) -> Draft | None:
    """Another feature takes the place of the one that the question named. None if it is a place to add."""
    subject, item = draft.subject, content[0]
    slots: list[tuple[Phrase, bool]] = [(subject, True)] if subject.name and not as_place else []
    slots += [
        (target, False)
        for test, target in subject.spatial
        if target.definite and (test.relation != "inside" or (not places_in(item) and "name" not in item))
    ]
    slots += [
        (target, False)
        for target in (subject.order_to, draft.to)
        if target and target.definite and draft.report != "share"
    ]
    has_place = any(test.relation == "inside" for test, _ in subject.spatial)
    if not slots or (places_in(item) and (as_place or has_place) and not subject.name):
        return None
    if draft.report == "distance" and len(slots) > 1 and subject.name:
        said = words_of(scene.question)
        slots = slots[1:] if "from" in said or "to" in said else slots
    old, is_subject = slots[0]
    new = (
        named(item, scene, prefer=lambda link: link.layer is old.layer)
        if len(content) == 1 and "name" in item
        else bind_target(content, scene)
    )
    if is_subject:
        draft.subject = new.copy(spatial=subject.spatial)
        carry_fields(draft, old.layer, new.layer, scene)
        return draft
    subject.spatial = [(test, new if target is old else target) for test, target in subject.spatial]
    subject.order_to = new if subject.order_to is old else subject.order_to
    draft.to = new if draft.to is old else draft.to
    return draft


def _merged(old: Phrase, fresh: Phrase, draft: Draft, scene: Scene, *, replaces_noun: bool, narrows: bool) -> Phrase:
    """The old subject, with whatever the fresh one also speaks of replaced."""
    layer = fresh.layer
    old_layer = old.layer
    assert layer and old_layer
    other_layer = layer is not old_layer
    if replaces_noun and ((old.definite and not old.order) or old.scope == "turn"):
        old = Phrase(
            old.layer,
            where=old.where,
            spatial=old.spatial,
            order=old.order,
            order_to=old.order_to,
            limit=old.limit if old.order else None,
        )
    fresh_fields = {test.field for test in fresh.where}
    kinds = any(lexicon().has("kind_fields", field.lower()) for field in fresh_fields) and not narrows
    fresh_place = any(test.relation == "inside" for test, _ in fresh.spatial) or any(
        is_place_test(test, layer, scene) for test in fresh.where
    )
    kept = []
    for test in old.where:
        place = is_place_test(test, old_layer, scene)
        # "Elementary" belongs to "schools", and goes with it; "over 100 beds" must be kept or refused.
        adjective = test.op == "eq" and isinstance(test.value, str) and not place and not test.negate
        replaced = (test.field in fresh_fields and not other_layer and not (narrows and test.op != "eq")) or (
            place and fresh_place
        )
        if not (
            replaced
            or (
                adjective
                and (
                    other_layer
                    or (replaces_noun and not fresh.where)
                    or (kinds and lexicon().has("kind_fields", test.field.lower()))
                )
            )
        ):
            kept.append(test.model_copy(update={"field": same_field(test.field, old_layer, layer, scene)}))
    relations = {test.relation for test, _ in fresh.spatial} | ({"inside"} if fresh_place else set())
    merged = old.copy(
        layer=layer,
        where=kept,
        spatial=[(test, to) for test, to in old.spatial if test.relation not in relations],
        plus=[] if replaces_noun else old.plus,
    )
    shift = merged.next_group()
    merged.where += [regrouped(test, shift) for test in fresh.where]
    merged.spatial += [(regrouped(test, shift), to) for test, to in fresh.spatial]
    merged.plus += [_merged(old, other, draft, scene, replaces_noun=True, narrows=False) for other in fresh.plus]
    if old.plus and not replaces_noun:
        merged.plus = [
            _merged(other, fresh.copy(layer=other.layer), draft, scene, replaces_noun=False, narrows=narrows)
            for other in old.plus
        ]
    if other_layer:
        if any(test.relation == "contains" for test, _ in merged.spatial) and layer.shapes.kind != Kind.POLYGON:
            return _with_other_target(old, fresh)
        if merged.order and merged.order.to is None:
            merged.order = merged.order.model_copy(update={"by": same_field(merged.order.by, old_layer, layer, scene)})
        elif merged.order and merged.order.by != DISTANCE and layer.shapes.kind != Kind.POLYGON:
            return old.copy(order_to=fresh.copy(scope=old.order_to.scope if old.order_to else "view"))
        carry_fields(draft, old_layer, layer, scene)
    return merged


def _with_other_target(old: Phrase, fresh: Phrase) -> Phrase:
    """After "which districts have no library", "what about schools?" can only replace the libraries."""
    target = fresh.copy(scope="layer")
    return old.copy(spatial=[(test, target if test.relation == "contains" else to) for test, to in old.spatial])
