"""Merges what a follow-up says of the subject into what the previous question said of it."""

from dataclasses import dataclass, replace

from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import RELATED, Condition, alternatives
from mapchat.planner.binding.fields import is_kind_field
from mapchat.planner.following.carrying import carry_fields, is_place_test, regrouped, same_field
from mapchat.planner.linking.schema_words import holds_times
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer


@dataclass(frozen=True)
class Merger:
    """The `draft`'s own fields follow the subject if that moves to another layer."""

    draft: Draft
    scene: Scene
    replaces_noun: bool
    narrows: bool = False

    def merged(self, old: Phrase, fresh: Phrase) -> Phrase:
        """The old subject, with whatever the fresh one also speaks of replaced."""
        old_layer, layer = old.layer, fresh.layer
        assert old_layer and layer
        if self.replaces_noun and ((old.definite and not old.order) or old.scope == "turn"):
            old = _as_a_kind(old)
        merged = self._with_tests(old, fresh, old_layer, layer)
        merged.plus = self._others(old, fresh)
        if fresh.order:
            merged.order, merged.order_to = fresh.order, fresh.order_to
            merged.skip, merged.limit = fresh.skip, fresh.limit
        if layer is old_layer:
            return merged
        if layer.shapes.kind != Kind.POLYGON and (retargeted := _with_other_target(old, fresh, merged)):
            return retargeted
        if merged.order and merged.order.to is None and not fresh.order:
            by = same_field(merged.order.by, old_layer, layer, self.scene)
            merged.order = merged.order.model_copy(update={"by": by})
        carry_fields(self.draft, old_layer, layer, self.scene)
        return merged

    def _others(self, old: Phrase, fresh: Phrase) -> list[Phrase]:
        if old.plus and not self.replaces_noun:
            return [self.merged(other, fresh.copy(layer=other.layer)) for other in old.plus]
        return [replace(self, replaces_noun=True, narrows=False).merged(old, other) for other in fresh.plus]

    def _with_tests(self, old: Phrase, fresh: Phrase, old_layer: MapLayer, layer: MapLayer) -> Phrase:
        relations = {test.relation for test, _ in fresh.spatial}
        if any(is_place_test(test, layer, self.scene) for test in fresh.where):
            relations.add("inside")
        where = [
            test.model_copy(update={"field": same_field(test.field, old_layer, layer, self.scene)})
            for tests in alternatives(old.where)  # these stay or go together
            if not any(self._is_replaced(test, old_layer, fresh, new_place="inside" in relations) for test in tests)
            for test in tests
        ]
        spatial = [(test, to) for test, to in old.spatial if test.relation not in relations]
        merged = old.copy(layer=layer, where=where, spatial=spatial)
        shift = merged.next_group()
        merged.where += [regrouped(test, shift) for test in fresh.where]
        merged.spatial += [(regrouped(test, shift), to) for test, to in fresh.spatial]
        return merged

    def _is_replaced(self, test: Condition, old_layer: MapLayer, fresh: Phrase, *, new_place: bool) -> bool:
        fields, same_layer = {other.field for other in fresh.where}, fresh.layer is old_layer
        excludes = self.narrows and any(other.negate for other in fresh.where)
        if same_layer and test.field in fields and (test.op == "eq" or not self.narrows) and not excludes:
            return True
        if is_place_test(test, old_layer, self.scene):
            return new_place
        if _is_a_time(test, old_layer) and any(_is_a_time(other, fresh.layer) for other in fresh.where):
            return not self.narrows  # a year takes the place of a month, though another field holds it
        return self._was_an_adjective(test, fields, same_layer=same_layer)

    def _was_an_adjective(self, test: Condition, fields: set[str], *, same_layer: bool) -> bool:
        """ "Elementary" belongs to "schools", and goes with it; "over 100 beds" must be kept or refused."""
        if test.op != "eq" or not isinstance(test.value, str) or test.negate:
            return False
        other_kind = is_kind_field(test.field) and any(map(is_kind_field, fields)) and not self.narrows
        return not same_layer or other_kind or (self.replaces_noun and not fields)


def _is_a_time(test: Condition, layer: MapLayer | None) -> bool:
    return (
        layer is not None and test.op == "eq" and test.field in layer.columns and holds_times(layer.columns[test.field])
    )


def _as_a_kind(phrase: Phrase) -> Phrase:
    """Its tests and its ranking, without the particular features that they were applied to."""
    return Phrase(
        phrase.layer,
        where=phrase.where,
        spatial=phrase.spatial,
        order=phrase.order,
        order_to=phrase.order_to,
        limit=phrase.limit if phrase.order else None,
    )


def _with_other_target(old: Phrase, fresh: Phrase, merged: Phrase) -> Phrase | None:
    """After "which districts have no library", "what about schools?" can only replace the libraries."""
    if merged.targets("contains"):
        target = fresh.copy(scope="layer")
        return old.copy(spatial=[(test, target if test.relation == "contains" else to) for test, to in old.spatial])
    if old.order and old.order.by == RELATED and old.order_to:
        fields = {test.field for test in fresh.where}
        kept = [test for test in old.order_to.where if fresh.layer is old.order_to.layer and test.field not in fields]
        where = fresh.where + [regrouped(test, fresh.next_group()) for test in kept]
        return old.copy(order_to=fresh.copy(scope=old.order_to.scope, where=where))
    return None
