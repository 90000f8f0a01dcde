"""Binds a noun phrase's items to one layer: its head, then its qualifiers, then its ranking."""

from dataclasses import dataclass

from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import RELATED, Order, Spatial
from mapchat.planner.binding.conjuncts import conjuncts
from mapchat.planner.binding.fields import FIGURE_TAGS, field_of
from mapchat.planner.binding.heads import Head, HeadFinder
from mapchat.planner.binding.nesting import nest
from mapchat.planner.binding.predicates import combine
from mapchat.planner.binding.qualifiers import Qualifiers
from mapchat.planner.binding.ranking import apply_ranking
from mapchat.planner.items import GLUE, Item, Relation, first, is_noun
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import not_understood
from mapchat.planner.scene import Scene
from mapchat.planner.words import singulars


@dataclass
class Bound:
    phrase: Phrase
    rest: list[Item]  # what is left for the report to use


def bind(items: list[Item], scene: Scene, role: str = "subject") -> Bound:
    _check_rivals(items)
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
        if phrase.scope == "turn" and phrase.size == 1 and not (phrase.where or phrase.spatial):
            phrase.name = phrase.name or scene.first_shown(phrase.ref)  # so that the answer says what "it" was
    return bound.phrase


def check_all_used(rest: list[Item]) -> None:
    unused = [item for item in rest if not item.any_of(*GLUE, "pronoun") or ("rel" in item and "to" not in item)]
    if unused:
        words = ", ".join(f"“{item.text}”" for item in unused[:4])
        raise not_understood(
            f"I could not work {words} into the question, and will not answer as if it had not been said."
        )


def _check_rivals(items: list[Item]) -> None:
    """ "more parks than any other district" is a ranking, and "more parks than schools" is not."""
    for at, item in enumerate(items):
        rival = item.tags.get("rival")
        if rival is None or "thing" in rival:
            continue
        subjects = [singulars(other.words)[-1:] for other in items[:at] if is_noun(other)]
        if singulars(rival.words)[-1:] not in subjects:
            raise not_understood(
                f"I cannot compare one count or field with another (“{item.text} … than {rival.text}”). "
                "Ask for each in turn."
            )


class _Binder:
    def __init__(self, items: list[Item], scene: Scene, role: str) -> None:
        self._items, self._scene, self._role = items, scene, role

    def bind(self, *, rank: bool) -> Bound:
        head = self._neighbours() or HeadFinder(self._items, self._scene, role=self._role).find()
        head.phrase.spatial += [(Spatial(relation=_relation_to(place, head), to=0), place) for place in head.places]
        items = [item for item in self._items if item not in head.used]
        others, head.phrase.plus = head.phrase.plus, []
        bound = self._qualified(head.phrase, items, head)
        for other in others:
            self._qualified(other, items, head)
        bound.phrase.plus += others
        if rank:
            self.rank(bound)
        return bound

    def _neighbours(self) -> Head | None:
        """ "what borders X" names no subject, and means others of X's layer."""
        relations = (item["rel"] for item in self._items if "rel" in item)
        borders = next((relation for relation in relations if relation.kind in ("borders", "touches")), None)
        if borders and borders.target and not any(is_noun(item) or "ones" in item for item in self._items):
            return Head(Phrase(bind_target(borders.target, self._scene).layer))
        return None

    def _qualified(self, phrase: Phrase, items: list[Item], head: Head) -> Bound:
        qualifiers = Qualifiers(phrase, self._scene, self._role, bind_target, noun_is_value=head.noun_is_value)
        predicates, rest = qualifiers.read(items)
        combine(predicates, phrase)
        if predicates and phrase.size != 1:
            phrase.size = None
        return Bound(phrase, rest)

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


def _relation_to(place: Phrase, head: Head) -> str:
    """ "X's schools" are inside X, and "X's county" contains it."""
    subject = head.phrase
    one_polygon = subject.kind == Kind.POLYGON and not any(item.plural for item in head.used if "layer" in item)
    if place.kind == Kind.POLYGON and not one_polygon:
        return "inside"
    if subject.kind == Kind.POLYGON:
        return "contains"
    raise not_understood(
        f"I cannot tell how {subject.layer.name if subject.layer else 'those'} and "
        f"{place.name or 'those features'} are meant to go together. Try “within 100 m of”."
    )
