"""Reads the words that narrow a noun phrase as predicates: values, comparisons, places and relations."""

from typing import NamedTuple

from mapchat.engine.running import run_plan
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.upgrade import upgraded
from mapchat.plan.v1 import COMPUTED_TITLES
from mapchat.planner.binding import attributes
from mapchat.planner.binding.fields import computed_field, has_field
from mapchat.planner.binding.names import named
from mapchat.planner.binding.places import place_tests
from mapchat.planner.binding.predicates import Predicate, Tests, negated
from mapchat.planner.binding.relations import BindTarget, relation_tests
from mapchat.planner.items import GLUE, Item, first, has_relation, places_in
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import missing, several_layers, unclear
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer

_ASKS_FOR_A_FIELD = ("wh", "stat", "most", "best", "superlative", "distinct", "common", "pronoun", "how_much")
_GRAMMAR = (*GLUE, "kind", "superlative", "best", "top", "stat", "sort", "distinct", "period")
_SURE_MATCH = 0.9


class _Word(NamedTuple):
    """An item where it stands."""

    item: Item
    before: list[Item]
    after: list[Item]
    negate: bool
    joined_to: Predicate | None  # by "and", "or" or a comma

    @property
    def follows(self) -> list[Item]:
        """The item before it, if any, passing over "not"."""
        return [item for item in self.before if "not" not in item][-1:]


class Qualifiers:
    """Phrases nest, so the binder hands down `bind_target` for those within this one."""

    def __init__(
        self, phrase: Phrase, scene: Scene, role: str, bind_target: BindTarget, *, noun_is_value: bool
    ) -> None:
        self._phrase, self._scene, self._role = phrase, scene, role
        self._bind_target, self._noun_is_value = bind_target, noun_is_value

    def read(self, items: list[Item]) -> tuple[list[Predicate], list[Item]]:
        predicates: list[Predicate] = []
        rest: list[Item] = []
        waiting: list[Item] = []  # "not" and "or", until the predicate that they belong to
        was_negated = False
        for at, item in enumerate(items):
            if item.any_of("not", "without", "or") and not item.any_of("value", "rel"):
                waiting.append(item)
                continue
            joint = "or" if first(waiting, "or") else "and" if first(items[:at][-1:], "and") else item.pause
            nots = sum(other.any_of("not", "without") for other in waiting)
            carried = was_negated and not nots and _carries_negation(joint, item, predicates[-1].item)
            negate = bool(nots % 2) or carried
            joined_to = predicates[-1] if predicates and joint else None
            if found := self._tests(_Word(item, items[:at], items[at + 1 :], negate, joined_to)):
                predicates.append(Predicate(*found, item, "and" if carried else joint))
                waiting, was_negated = [], negate
            elif item.any_of(*GLUE) and "rel" not in item:
                rest.append(item)
            else:
                rest, waiting = [*rest, item, *waiting], []
        return predicates, rest + waiting

    def _tests(self, word: _Word) -> Tests | None:
        """None if the item is no predicate."""
        item, layer = word.item, self._phrase.layer
        if "rel" in item:
            return relation_tests(item, self._phrase, self._scene, self._bind_target, negate=word.negate)
        if not item.any_of("test", "value", "name", "field") or "group" in item:
            return None
        if layer is None:
            if item.any_of(*GLUE, "measure"):
                return None
            raise several_layers(f"“{item.text}” about")
        if "test" in item:
            return self._comparison(word, layer)
        if _names_a_feature(item, layer):
            others = word.before + word.after
            is_anchor = first(others, "nearest") and not has_relation(others, "nearest") and not places_in(item)
            return None if is_anchor else place_tests(item, layer, self._scene, negate=word.negate)
        if _reads_as_value(word, layer):
            link = attributes.value_link(item, layer, self._scene, as_noun=self._noun_is_value)
            return negated(attributes.value_conditions(link), word.negate)
        if "field" in item and self._is_flag(word, layer):
            return Tests([*attributes.flag_conditions(item, layer, self._scene, negate=word.negate)], either=True)
        if "value" in item and item.tags.keys() <= {"value", "explicit", "quoted"}:
            raise attributes.no_such_value(item, layer)
        return None

    def _comparison(self, word: _Word, layer: MapLayer) -> Tests:
        others = word.before + word.after
        figures = [other for other in others if "field" in other and has_field(other, layer) and "test" not in other]
        fallback = figures[0] if len(figures) == 1 else None
        condition = attributes.comparison_condition(word.item, layer, self._scene, fallback, self._value_of)
        return Tests([condition.model_copy(update={"negate": condition.negate != word.negate})])

    def _is_flag(self, word: _Word, layer: MapLayer) -> bool:
        """Whether a field is named as something to have, and not as something to report."""
        item, phrase = word.item, self._phrase
        is_lookup = phrase.single and self._role == "subject" and not phrase.order
        if is_lookup or computed_field(item, layer) or item.any_of("superlative", "how", "kind", "thing"):
            return False
        if any(link.column.yes_no for link in item.links("field", layer)[:1]):
            return not first(word.follows, "distinct", "common") and not first(word.after[:1], "breakdown")
        if "soft" in item and not word.negate and not first(word.follows, "have"):
            return False
        return _is_had(word)

    def _value_of(self, other: Item, field: str) -> str | float:
        """What "more than X" or "above average" stands for."""
        scene, subject = self._scene, self._phrase
        if "stat" in other:
            phrase, statistic = Phrase(subject.layer, subject.scope, subject.ref), other["stat"]
            scene.notes.append(f"The {other.text} was taken before any place or condition was applied.")
        else:
            phrase, statistic = self._one_feature(other), "sum" if field in COMPUTED_TITLES else "max"
        draft = Draft(phrase, {"report": "statistic", "statistic": statistic, "field": field})
        value = run_plan(upgraded(draft.query()), Catalogue(scene.snapshot, scene.earlier)).value
        if value is None:
            raise missing(f"“{other.text}” has no value to compare with.")
        return value if isinstance(value, str) else float(value)

    def _one_feature(self, item: Item) -> Phrase:
        if "name" in item:
            phrase = named(item, self._scene, prefer=lambda link: link.layer is self._phrase.layer)
        else:
            phrase = self._bind_target([item], self._scene, "target")
        if not phrase.single:
            raise unclear(f"“{item.text}” is more than one feature. Which one is to be compared with?")
        return phrase


def _carries_negation(joint: str, item: Item, last: Item) -> bool:
    """ "not A or B" and "excluding A and B" exclude both."""
    same_sort = any(tag in item and tag in last for tag in ("value", "name"))
    return joint in ("or", "comma") or (joint == "and" and same_sort)


def _is_had(word: _Word) -> bool:
    """ "with a FIELD", and "with a FIELD and a FIELD"; but not "where FIELD is highest"."""
    if word.joined_to and "field" in word.joined_to.item and "value" not in word.joined_to.item:
        return True
    is_ranked = first(word.after[:1], "is") and first(word.after[1:2], "most", "best", "superlative")
    return bool(first(word.follows, "have", "without")) and not is_ranked and not word.item.pause


def _names_a_feature(item: Item, layer: MapLayer) -> bool:
    if "name" not in item:
        return False
    if places_in(item):
        return not item.any_of("field", "value", *GLUE) or not has_field(item, layer)
    return not item.links("value", layer) and not item.any_of("field", "value", *GLUE)


def _reads_as_value(word: _Word, layer: MapLayer) -> bool:
    """A word may be a value, a field and plain English at once."""
    item = word.item
    asked_for = bool(first(word.follows, *_ASKS_FOR_A_FIELD)) and not item.after_verb
    field_score = max((link.score for link in item.links("field", layer)), default=0)
    value_score = max((link.score for link in item.links("value", layer)), default=0)
    if not value_score or value_score < field_score or (value_score == field_score and asked_for):
        return False
    if item.any_of("thing", "unit", "measure", "ordinal"):
        return False
    return not item.any_of(*_GRAMMAR) or (value_score >= _SURE_MATCH and not asked_for)
