"""Binds a noun phrase's items to one layer: its conditions, its places and its other relations."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold
from mapchat.planner import attributes
from mapchat.planner.conjuncts import conjuncts
from mapchat.planner.fields import FIGURE_TAGS, computed_field, field_of, has_field
from mapchat.planner.heads import HeadFinder
from mapchat.planner.items import Item, Relation, first
from mapchat.planner.names import named, places_in
from mapchat.planner.nesting import is_noun, nest
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import missing, not_understood, unclear
from mapchat.planner.predicates import Predicate, Test, combine
from mapchat.planner.ranking import apply_ranking
from mapchat.planner.references import nothing_earlier
from mapchat.planner.relations import fitted_relation, split_count
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer
from mapchat.query.engine import run_query
from mapchat.query.fields import COMPUTED_TITLES
from mapchat.query.model import RELATED, Condition, Order, Spatial

GLUE = (
    "is",
    "have",
    "of",
    "for",
    "on",
    "to",
    "from",
    "wh",
    "relative",
    "and",
    "in",
    "soft",
    "thing",
    "ones",
    "only",
    "view",
    "all",
    "same_area",
    "now",
    "layer_word",
    "unit_only",
    "loose_there",
    "measure_verb",
    "instead",
    "during",
)


@dataclass
class Bound:
    phrase: Phrase
    rest: list[Item]  # what is left for the report to use


def bind(items: list[Item], scene: Scene, role: str = "subject") -> Bound:
    items = nest(items, scene)
    variants = conjuncts(items, scene)
    bound = [_Binder(variant, scene, role).bind(rank=len(variants) == 1) for variant in variants]
    if len(bound) > 1:
        bound[0].phrase.plus += [other.phrase for other in bound[1:]]
        bound[0].phrase.size = None
        rank_bound(bound[0], scene, role)
    return bound[0]


def rank_bound(bound: Bound, scene: Scene, role: str = "subject") -> None:
    _Binder([], scene, role).rank(bound)


def bind_target(items: list[Item], scene: Scene, role: str = "target") -> Phrase:
    """What something is measured against is looked for in the whole layer, unless it is itself a ranking."""
    bound = bind(items, scene, role)
    check_all_used(bound.rest)
    for phrase in (bound.phrase, *bound.phrase.plus):
        if phrase.scope == "view" and not (phrase.limit and not phrase.order_to):
            phrase.scope = "layer"
    return bound.phrase


def check_all_used(rest: list[Item]) -> None:
    unused = [item for item in rest if not item.any_of(*GLUE, "pronoun") or ("rel" in item and "to" not in item)]
    if unused:
        words = ", ".join(f"“{item.text}”" for item in unused[:4])
        raise not_understood(
            f"I could not work {words} into the question, and will not answer as if it had not been said."
        )


class _Binder:
    def __init__(self, items: list[Item], scene: Scene, role: str) -> None:
        self._items, self._scene, self._role = items, scene, role
        self._noun_is_value = False

    def bind(self, *, rank: bool) -> Bound:
        borders = next(
            (item for item in self._items if "rel" in item and item["rel"].kind in ("borders", "touches")), None
        )
        if borders and borders["rel"].target and not any(is_noun(item) or "ones" in item for item in self._items):
            layer = bind_target(borders["rel"].target, self._scene).layer  # "what borders Kenya": others of its layer
            return self._bound(Phrase(layer), self._items, rank=rank)
        head = HeadFinder(self._items, self._scene, role=self._role).find()
        self._noun_is_value = head.noun_is_value
        items = [item for item in self._items if item not in head.used]
        for place in head.places:
            inward = place.kind == Kind.POLYGON and not (
                head.phrase.kind == Kind.POLYGON and not any(item.plural for item in head.used if "layer" in item)
            )
            if not inward and head.phrase.kind != Kind.POLYGON:
                raise not_understood(
                    f"I cannot tell how {head.phrase.layer.name if head.phrase.layer else 'those'} and "
                    f"{place.name or 'those features'} are meant to go together. Try “within 100 m of”."
                )
            head.phrase.spatial.append((Spatial(relation="inside" if inward else "contains", to=0), place))
        others, head.phrase.plus = head.phrase.plus, []
        bound = self._bound(head.phrase, items, rank=rank and not others)
        if others:
            bound.phrase.plus = [self._bound(other, items, rank=False).phrase for other in others]
            if rank:
                self.rank(bound)
        return bound

    def _bound(self, phrase: Phrase, items: list[Item], *, rank: bool) -> Bound:
        predicates, rest = self._predicates(phrase, items)
        combine(predicates, phrase)
        if predicates:
            phrase.size = None if phrase.size != 1 else 1
        bound = Bound(phrase, rest)
        if rank:
            self.rank(bound)
        return bound

    def rank(self, bound: Bound) -> None:
        for item in [item for item in bound.rest if "rel" in item and item["rel"].target]:
            relation: Relation = item["rel"]
            if relation.kind == "nearest":
                bound.phrase.order_to = bind_target(relation.target, self._scene)
                bound.rest.remove(item)
            elif relation.kind == "related":
                self._related(bound.phrase, relation)
                bound.rest[bound.rest.index(item)] = item.retagged(
                    ranked="desc" if relation.descending else "asc", by_count="group" in item or item.words[0] == "by"
                )
        apply_ranking(bound.phrase, bound.rest, self._scene, as_target=self._role != "subject")

    def _related(self, phrase: Phrase, relation: Relation) -> None:
        target = bind(relation.target, self._scene, "target")
        figure, stat = first(target.rest, *FIGURE_TAGS), first(target.rest, "stat")
        check_all_used(
            [item for item in target.rest if item not in (figure, stat) and "count" not in item and "unit" not in item]
        )
        if phrase.kind != Kind.POLYGON and relation.metres is None:
            raise not_understood("Only polygons can hold other features. Add a distance, such as “within 1 km”.")
        field = (
            field_of(figure, target.phrase.layer, self._scene, wanted="figure")
            if figure and target.phrase.layer
            else None
        )
        # As with "has none", panning must not make a polygon look emptier than it is.
        if target.phrase.scope == "view" and (not relation.descending or relation.metres is not None):
            target.phrase.scope = "layer"
        statistic = stat["stat"] if stat and field else "sum" if field else "count"
        phrase.order = Order(
            by=RELATED, to=0, descending=relation.descending, statistic=statistic, field=field, metres=relation.metres
        )
        phrase.order_to = target.phrase

    def _predicates(self, phrase: Phrase, items: list[Item]) -> tuple[list[Predicate], list[Item]]:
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
        if (
            "name" in item
            and not (item.links("value", layer) and not places_in(item))
            and (not item.any_of("field", "value", *GLUE) or (places_in(item) and not has_field(item, layer)))
        ):
            nearest = first(before + after, "nearest") and not any(
                other["rel"].kind == "nearest" for other in before + after if "rel" in other
            )
            return None if nearest and not places_in(item) else self._place(item, phrase, negate)
        last = next((other for other in reversed(before) if "not" not in other), None)
        asked = (
            last is not None
            and last.any_of("wh", "stat", "most", "best", "superlative", "distinct", "common", "pronoun", "how_much")
            and not item.after_verb
        )
        field_score = max((link.score for link in item.links("field", layer)), default=0)
        value_score = max((link.score for link in item.links("value", layer)), default=0)
        if (
            value_score
            and (value_score > field_score or (value_score == field_score and not asked))
            and not (
                item.any_of(
                    *GLUE,
                    "kind",
                    "unit",
                    "measure",
                    "ordinal",
                    "superlative",
                    "best",
                    "top",
                    "stat",
                    "sort",
                    "distinct",
                    "period",
                )
                and (value_score < 0.9 or asked or item.any_of("thing", "unit", "measure", "ordinal"))
            )
        ):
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
        last = next((other for other in reversed(before) if "not" not in other), None)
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
        """What "more than Kenya" or "above average" stands for."""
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
                else bind_target([other], scene)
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
        # The boroughs layer holds Queens, but "neighbourhoods in Queens" cannot mean a neighbourhood of that name.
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
            target = bind_target(target_items, scene, "place" if relation.kind.endswith("inside") else "target")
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
        """ "in Frisco or Plano": bare names and values, each of which may be a polygon or an attribute."""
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


def _in_address(item: Item, layer: MapLayer, scene: Scene) -> Condition | None:
    for link in scene.linker.vocabularies[layer.id].as_field(("address",)):
        column = layer.columns[link.field]
        if column.type == "text" and np.any(pc.match_substring(column.folded, fold(item.text))):
            return Condition(field=link.field, op="contains", value=item.text)
    return None
