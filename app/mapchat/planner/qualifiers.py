"""Reads the words that narrow a noun phrase as predicates: values, comparisons, places and relations."""

from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from mapchat.geo.text import fold
from mapchat.planner import attributes
from mapchat.planner.fields import FIGURE_TAGS, computed_field, has_field
from mapchat.planner.items import GLUE, Item, Relation, first, places_in
from mapchat.planner.names import named
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import missing, unclear
from mapchat.planner.predicates import Predicate, Test
from mapchat.planner.references import nothing_earlier
from mapchat.planner.relations import fitted_relation, split_count
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer
from mapchat.query.engine import run_query
from mapchat.query.fields import COMPUTED_TITLES
from mapchat.query.model import Condition, Spatial

_ASKS_FOR_A_FIELD = ("wh", "stat", "most", "best", "superlative", "distinct", "common", "pronoun", "how_much")
_GRAMMAR = (*GLUE, "kind", "superlative", "best", "top", "stat", "sort", "distinct", "period")
_SURE_MATCH = 0.9


class Qualifiers:
    """`bind_target` binds a phrase within the phrase, such as what a distance is measured from."""

    def __init__(
        self, scene: Scene, role: str, bind_target: Callable[[list[Item], Scene, str], Phrase], *, noun_is_value: bool
    ) -> None:
        self._scene, self._role, self._bind_target, self._noun_is_value = scene, role, bind_target, noun_is_value

    def read(self, phrase: Phrase, items: list[Item]) -> tuple[list[Predicate], list[Item]]:
        predicates: list[Predicate] = []
        rest: list[Item] = []
        waiting: list[Item] = []  # "not" and "or", until the predicate that they belong to
        negated = False
        for at, item in enumerate(items):
            if item.any_of("not", "without", "or") and not item.any_of("value", "rel"):
                waiting.append(item)
                continue
            before = items[at - 1] if at else None
            joint = "or" if first(waiting, "or") else "and" if before and "and" in before else item.pause
            nots = sum(other.any_of("not", "without") for other in waiting)
            # "not A or B" and "excluding A and B" exclude both.
            carried = (
                negated
                and not nots
                and (joint in ("or", "comma") or (joint == "and" and self._same_sort(item, predicates[-1].item)))
            )
            negate = bool(nots % 2) or carried
            found = self._tests(
                item,
                items[:at],
                items[at + 1 :],
                phrase,
                negate,
                following=predicates[-1] if predicates and joint else None,
            )
            if found is None:
                rest.append(item)
                if not item.any_of(*GLUE) or "rel" in item:
                    rest, waiting = rest + waiting, []
                continue
            predicates.append(Predicate(found[0], found[1], item, "and" if carried else joint))
            waiting, negated = [], negate
        return predicates, rest + waiting

    @staticmethod
    def _same_sort(item: Item, other: Item) -> bool:
        return any(tag in item and tag in other for tag in ("value", "name"))

    def _tests(
        self,
        item: Item,
        before: list[Item],
        after: list[Item],
        phrase: Phrase,
        negate: bool,
        following: Predicate | None,
    ) -> tuple[list[Test], bool] | None:
        """The item's tests and whether they are alternatives; None if it is no predicate."""
        scene, layer = self._scene, phrase.layer
        if "rel" in item:
            return None if item["rel"].kind in ("nearest", "related") else self._relation(item, phrase, negate)
        if not item.any_of("test", "value", "name", "field") or "group" in item:
            return None
        if layer is None:
            if item.any_of(*GLUE, "measure"):
                return None
            raise unclear(f"Those features are in several layers. Which layer is “{item.text}” about?")
        if "test" in item:
            figures = [
                other
                for other in before + after
                if "field" in other and has_field(other, layer) and "test" not in other
            ]
            condition = attributes.comparison_condition(
                item,
                layer,
                scene,
                figures[0] if len(figures) == 1 else None,
                lambda other, field: self._value_of(other, field, phrase),
            )
            return [condition.model_copy(update={"negate": condition.negate != negate})], False
        if _names_a_feature(item, layer):
            nearest = first(before + after, "nearest") and not any(
                other["rel"].kind == "nearest" for other in before + after if "rel" in other
            )
            return None if nearest and not places_in(item) else self._place(item, phrase, negate)
        if _reads_as_value(item, before, layer):
            link = attributes.value_link(item, layer, scene, as_noun=self._noun_is_value)
            return [
                test.model_copy(update={"negate": negate}) for test in attributes.value_conditions(link)
            ], not negate
        if (
            "value" in item
            and not item.any_of("field", *GLUE, *FIGURE_TAGS)
            and item.tags.keys() <= {"value", "explicit", "quoted"}
        ):
            attributes.value_link(item, layer, scene)  # says what is missing
        if "field" in item and self._is_flag(item, before, after, phrase, negate, following):
            return [*attributes.flag_conditions(item, layer, scene, negate=negate)], True
        return None

    def _is_flag(
        self,
        item: Item,
        before: list[Item],
        after: list[Item],
        phrase: Phrase,
        negate: bool,
        following: Predicate | None,
    ) -> bool:
        layer = phrase.layer
        assert layer
        if (
            computed_field(item, layer)
            or item.any_of("superlative", "how", "kind", "thing")
            or (phrase.single and self._role == "subject" and not phrase.order)
        ):
            return False
        last = _last_but_for_not(before)
        links = item.links("field", layer)
        if links and layer.columns[links[0].field].yes_no:
            return not (last and last.any_of("distinct", "common")) and not first(after[:1], "breakdown")
        if "soft" in item and not negate and not (last and "have" in last):
            return False
        chained = following is not None and "field" in following.item and "value" not in following.item
        had = (
            last is not None
            and last.any_of("have", "without")
            and not (after and "is" in after[0] and first(after[1:2], "most", "best", "superlative"))
        )
        return (had and not item.pause) or chained

    def _value_of(self, other: Item, field: str, subject: Phrase) -> str | float:
        """What "more than X" or "above average" stands for."""
        scene = self._scene
        if "stat" in other:
            draft = Draft(
                Phrase(subject.layer, subject.scope, subject.ref),
                {"report": "statistic", "statistic": other["stat"], "field": field},
            )
        else:
            phrase = (
                named(other, scene, prefer=lambda link: link.layer is subject.layer)
                if "name" in other
                else self._bind_target([other], scene, "target")
            )
            draft = Draft(
                phrase,
                {"report": "statistic", "statistic": "sum" if field in COMPUTED_TITLES else "max", "field": field},
            )
            if not phrase.single:
                raise unclear(f"“{other.text}” is more than one feature. Which one is to be compared with?")
        value = run_query(draft.query(), scene.snapshot, scene.earlier).value
        if value is None:
            raise missing(f"“{other.text}” has no value to compare with.")
        return value if isinstance(value, str) else float(value)

    def _place(self, item: Item, phrase: Phrase, negate: bool) -> tuple[list[Test], bool]:
        """A polygon of that name, or else an attribute with that value."""
        layer, scene = phrase.layer, self._scene
        places = places_in(item)
        # If another layer has a polygon X, "neighbourhoods in X" cannot mean a neighbourhood of that name.
        if places and not (layer and item.links("value", layer) and all(link.layer is layer for link in places)):
            foreign = [link for link in places if link.layer is not layer] or places
            place = named(item.retagged(name=foreign), scene)
            return [(Spatial(relation="inside", to=0, negate=negate), place)], False
        if layer and item.links("value", layer):
            tests = attributes.value_conditions(attributes.value_link(item, layer, scene))
            return [test.model_copy(update={"negate": negate}) for test in tests], not negate
        if layer and (street := _in_address(item, layer, scene)):
            return [street.model_copy(update={"negate": negate})], False
        choices = [
            scene.reworded(item, f"within {distance} of {item.text}", f"within {distance}")
            for distance in ("50 m", "500 m")
        ]
        raise missing(
            f"No polygon is called “{item.text}”, and no field of {layer.name if layer else 'those features'} has "
            f"that value.",
            choices if "name" in item else [],
        )

    def _relation(self, item: Item, phrase: Phrase, negate: bool) -> tuple[list[Test], bool] | None:
        scene = self._scene
        relation: Relation = item["rel"]
        negate ^= relation.negate
        target_items, at_least, at_most = split_count(relation.target)
        if relation.kind == "near" and relation.metres is None:
            choices = [
                scene.reworded(item, f"within {d} of" if relation.target else f"within {d}", f"within {d}")
                for d in ("250 m", "500 m", "1 km", "1 mile")
            ]
            raise unclear(f"How near is “{item.text}”?", choices)
        if relation.kind == "inside" and target_items and (plain := self._plain_places(target_items, phrase, negate)):
            return plain
        if first(target_items, "each_other"):
            target = Phrase(phrase.layer, "layer", where=[*phrase.where])
        elif target_items:
            target = self._bind_target(target_items, scene, "place" if relation.kind.endswith("inside") else "target")
        elif relation.kind == "near":
            anchor = scene.implied_anchor()
            if anchor is None:
                raise nothing_earlier(item.text)
            target = anchor
        else:
            return None
        kind = fitted_relation(relation.kind, phrase, target, item)
        test = Spatial(
            relation=kind,
            to=0,
            metres=relation.metres if kind == "near" else None,
            negate=negate,
            at_least=at_least or 1,
        )
        tests: list[Test] = [(test, target)] if at_least else []
        if at_most is not None:
            tests.append((test.model_copy(update={"at_least": at_most + 1, "negate": not negate}), target))
        if "beyond" in item:
            tests.append((test.model_copy(update={"metres": item["beyond"], "negate": not negate}), target))
        return tests, negate and len(tests) > 1

    def _plain_places(self, items: list[Item], phrase: Phrase, negate: bool) -> tuple[list[Test], bool] | None:
        """ "in X or Y": bare names and values, each of which may be a polygon or an attribute."""
        words = [
            item
            for item in items
            if not item.any_of("and", "or") and not (item.any_of("thing", "field") and not item.any_of("name", "value"))
        ]
        layer = phrase.layer
        if not words or any(
            ("layer" in item and not places_in(item)) or not ("name" in item or (layer and item.links("value", layer)))
            for item in words
        ):
            return None
        if len(words) > 1 and not first(items, "and", "or") and not all(item.pause for item in words[1:]):
            return None
        if any(
            "name" in item and "value" in item and not places_in(item) and not item.links("value", layer)
            for item in words
        ):
            return None
        return [test for item in words for test in self._place(item, phrase, negate)[0]], not negate


def _last_but_for_not(items: list[Item]) -> Item | None:
    return next((item for item in reversed(items) if "not" not in item), None)


def _names_a_feature(item: Item, layer: MapLayer) -> bool:
    if "name" not in item:
        return False
    if places_in(item):
        return not item.any_of("field", "value", *GLUE) or not has_field(item, layer)
    return not item.links("value", layer) and not item.any_of("field", "value", *GLUE)


def _reads_as_value(item: Item, before: list[Item], layer: MapLayer) -> bool:
    """A word may be a value, a field and plain English at once."""
    last = _last_but_for_not(before)
    asked_for = last is not None and last.any_of(*_ASKS_FOR_A_FIELD) and not item.after_verb
    field_score = max((link.score for link in item.links("field", layer)), default=0)
    value_score = max((link.score for link in item.links("value", layer)), default=0)
    if not value_score or value_score < field_score or (value_score == field_score and asked_for):
        return False
    if item.any_of("thing", "unit", "measure", "ordinal"):
        return False
    return not item.any_of(*_GRAMMAR) or (value_score >= _SURE_MATCH and not asked_for)


def _in_address(item: Item, layer: MapLayer, scene: Scene) -> Condition | None:
    for link in scene.vocabulary(layer).as_field(("address",)):
        column = link.column
        if column.type == "text" and np.any(pc.match_substring(column.folded, fold(item.text))):
            return Condition(field=link.field, op="contains", value=item.text)
    return None
