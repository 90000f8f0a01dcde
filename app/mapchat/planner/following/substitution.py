"""Puts a follow-up's few words in the place of one part of the previous query."""

from mapchat.planner.binding.binder import bind, bind_target, check_all_used
from mapchat.planner.binding.fields import FIGURE_TAGS
from mapchat.planner.binding.names import named
from mapchat.planner.following.carrying import carry_fields
from mapchat.planner.following.merging import Merger
from mapchat.planner.following.new_figure import is_bare_figure, with_figure
from mapchat.planner.following.new_report import spans_layers, with_report
from mapchat.planner.items import (
    GLUE,
    RANK_TAGS,
    Item,
    first,
    is_noun,
    places_in,
)
from mapchat.planner.linking.schema_words import holds_times
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import not_understood
from mapchat.planner.reporting.reports import report_on
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer


def substituted(draft: Draft, content: list[Item], items: list[Item], scene: Scene) -> Draft:
    """`content` is those of the `items` that mean something."""
    if len(content) == 1 and is_bare_figure(content[0]) and with_figure(draft, content[0]):
        return draft
    if _names_a_report(content) and not _is_filter(content, items, draft.subject):
        return with_report(draft, content, scene)
    if first(content, "ordinal"):
        return Draft(bind_target(content, scene), draft.options, draft.to, draft.per)
    lead = next((item for item in content if "not" not in item), content[0])
    prepositional = bool(first(items[: items.index(lead) + 1], "rel", "in"))
    renamed = _names_a_feature(content) and _with_name(draft, content, scene, as_place=prepositional)
    changed = renamed or (not prepositional and _with_target(draft, content, items, scene))
    return changed or _with_subject(draft, content, items, scene, prepositional=prepositional)


def _names_a_report(content: list[Item]) -> bool:
    return not first(content, "layer", "value", "name") and all(
        item.any_of("stat", "group", "top", "number", *RANK_TAGS, *FIGURE_TAGS) for item in content
    )


def _is_filter(content: list[Item], items: list[Item], subject: Phrase) -> bool:
    links = content[0].links("field", subject.layer)
    return bool(first(items, "have", "only") or (links and links[0].column.yes_no and not subject.single))


def _names_a_feature(content: list[Item]) -> bool:
    noun = next(filter(is_noun, content), None)
    if noun is None or "layer" in noun or first(content, "rel", "not"):
        return False
    return not first(content, "layer") if "name" in noun else noun.any_of("point", "pin", "selected", "pronoun")


def _with_name(draft: Draft, content: list[Item], scene: Scene, *, as_place: bool) -> Draft | None:
    """Another feature takes the place of the one that the question named. None if it is a place to add."""
    subject, item = draft.subject, content[0]
    if places_in(item) and (as_place or subject.targets("inside")) and not subject.name:
        return None
    old = _named_before(draft, item, scene, as_place=as_place)
    if old is None:
        return None
    if len(content) == 1 and "name" in item:
        new = named(item, scene, prefer=lambda link: link.layer is old.layer)
    else:
        new = bind_target(content, scene)
    if old is subject:
        draft.subject = new.copy(spatial=subject.spatial)
        carry_fields(draft, old.layer, new.layer, scene)
        return draft
    subject.spatial = [(test, new if target is old else target) for test, target in subject.spatial]
    subject.order_to = new if subject.order_to is old else subject.order_to
    draft.to = new if draft.to is old else draft.to
    return draft


def _named_before(draft: Draft, item: Item, scene: Scene, *, as_place: bool) -> Phrase | None:
    """The part of the query that a new feature replaces: its subject, or else what that was measured against."""
    subject = draft.subject
    others = [to for test, to in subject.spatial if test.relation != "inside" or "name" not in item]
    others += filter(None, (subject.order_to, draft.to) if draft.report != "share" else ())
    options = [subject] if subject.name and not as_place else []
    options += [other for other in others if other.definite]
    if draft.report == "distance" and subject.name and {"from", "to"} & set(scene.words):
        options = options[1:] or options
    return next(iter(options), None)


def _with_subject(draft: Draft, content: list[Item], items: list[Item], scene: Scene, *, prepositional: bool) -> Draft:
    """Another noun, place or condition."""
    subject = draft.subject
    if subject.layer is None:
        raise spans_layers()
    new_noun = not prepositional and _brings_a_noun(content, items, subject.layer)
    old_noun = [] if new_noun else [Item.naming(subject.layer)]
    said = [item for item in items if not item.any_of("instead", "pronoun") or (prepositional and item in content)]
    if not (prepositional or new_noun) and places_in(content[0]):  # though a feature has its name
        said.insert(said.index(content[0]), Item.implied("in", **{"in": True}))
    bound = bind(old_noun + said, scene)
    if bound.phrase.layer is None or bound.phrase.rows:
        raise not_understood("I cannot tell which part of the earlier question that is to replace. Ask it in full.")
    if first(bound.rest, *FIGURE_TAGS) and not all(item.any_of(*GLUE) for item in bound.rest):
        return report_on(bound, scene)
    check_all_used(bound.rest)
    fresh = bound.phrase
    if whole := draft.whole:
        for_both = fresh if new_noun else _for_the_whole(fresh, subject, whole, is_setting=prepositional)
        draft.to = Merger(draft, scene, new_noun).merged(whole, for_both)
    draft.subject = Merger(draft, scene, new_noun, narrows=bool(first(items, "only"))).merged(subject, fresh)
    return draft


def _for_the_whole(fresh: Phrase, part: Phrase, whole: Phrase, *, is_setting: bool) -> Phrase:
    """After a share, a new test changes the whole too, unless it replaces what sets the part apart."""
    fields = {test.field for test in part.where} - {test.field for test in whole.where}
    relations = {test.relation for test, _ in part.spatial} - {test.relation for test, _ in whole.spatial}
    shared = fresh.copy(
        where=[test for test in fresh.where if test.field not in fields],
        spatial=[(test, to) for test, to in fresh.spatial if test.relation not in relations],
    )
    known = {test.field for test in whole.where}
    for test in shared.where:
        column = fresh.layer.columns.get(test.field) if fresh.layer else None
        if not (is_setting or test.field in known or (column is not None and holds_times(column))):
            raise not_understood("Is that the new share, or what it is a share of? Ask the question in full.")
    return shared


def _with_target(draft: Draft, content: list[Item], items: list[Item], scene: Scene) -> Draft | None:
    """After "A within 100 m of a B", "what about a C?" is still about A."""
    subject = draft.subject
    kinds = [to for test, to in subject.spatial if test.relation == "near" and not to.definite]
    if len(kinds) != 1 or not all(item.any_of("layer", "value") and "name" not in item for item in content):
        return None
    layers = scene.layers_of(content[-1])
    marked = content[0].article in ("a", "an") or first(items[: items.index(content[0])], "from", "to", "of")
    if not (marked or (kinds[0].layer in layers and subject.layer not in layers)):
        return None
    new = bind_target(content, scene)
    subject.spatial = [(test, new if to is kinds[0] else to) for test, to in subject.spatial]
    return draft


def _brings_a_noun(content: list[Item], items: list[Item], layer: MapLayer) -> bool:
    """And not just an adjective or a place for the old one."""
    nouns = [item for item in content if is_noun(item)]
    if not nouns or first(items[: items.index(nouns[0])], "rel", "in", "have", "without"):
        return False
    return bool(first(nouns, "layer")) or not (nouns[0].links("value", layer) or "name" in nouns[0])
