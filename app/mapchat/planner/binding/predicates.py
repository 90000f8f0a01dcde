"""Joins a noun phrase's tests with "and" and "or"."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from mapchat.plan.v1 import Condition, Spatial
from mapchat.planner.items import Item
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import not_understood
from mapchat.project.map_layer import MapLayer

Test = Condition | tuple[Spatial, Phrase]


class Tests(NamedTuple):
    tests: list[Test]
    either: bool = False  # whether one of them is enough


def negated(alternatives: list[Condition], negate: bool) -> Tests:
    """Once negated, alternatives must all hold."""
    return Tests([test.model_copy(update={"negate": negate}) for test in alternatives], either=not negate)


@dataclass
class Predicate:
    """An item's `Tests`, and how the question joins them to the ones before."""

    tests: list[Test]
    either: bool
    item: Item
    joint: str  # "or", "and", "comma" or "", before it


def combine(predicates: list[Predicate], phrase: Phrase) -> None:
    first, *others = _sides(predicates)
    phrase.plus = [_narrowed(phrase.copy(), side) for side in others]
    _narrowed(phrase, first)


def _sides(predicates: list[Predicate]) -> list[list[Predicate]]:
    """In "red ones from 2009 or blue ones from 2010", "or" parts two whole sets of conditions."""
    keys = [_key(predicate) for predicate in predicates]
    cuts = [at for at in range(1, len(keys)) if predicates[at].joint == "or" and keys[at] != keys[at - 1]]
    spans = list(pairwise([0, *cuts, len(keys)]))
    tested = [set(keys[start:stop]) for start, stop in spans]
    if sum(map(len, tested)) == len(set(keys)):
        return [predicates]
    if any(side != tested[0] for side in tested):
        raise not_understood("That mix of “and” and “or” can be read in two ways. Ask it as two questions.")
    return [predicates[start:stop] for start, stop in spans]


def _key(predicate: Predicate) -> str:
    test = predicate.tests[0]
    return test.field if isinstance(test, Condition) else test[0].relation


def _narrowed(phrase: Phrase, predicates: list[Predicate]) -> Phrase:
    for chain in _chains(predicates, phrase):
        if len(chain) > 1 and any(len(p.tests) > 1 and not p.either for p in chain):
            raise not_understood("That mix of “or” and “not” can be read in two ways. Ask it as two questions.")
        tests = [test for predicate in chain for test in predicate.tests]
        group = phrase.next_group() if len(tests) > 1 and (len(chain) > 1 or chain[0].either) else None
        for test in tests:
            if isinstance(test, Condition):
                phrase.where.append(test.model_copy(update={"group": group}))
            else:
                phrase.spatial.append((test[0].model_copy(update={"group": group}), test[1]))
    return phrase


def _chains(predicates: list[Predicate], phrase: Phrase) -> list[list[Predicate]]:
    """ "Or" joins neighbours; so do "and" and a comma between things that no feature could be at once."""
    chains: list[list[Predicate]] = []
    for at, predicate in enumerate(predicates):
        listed = predicate.joint == "comma" and any(later.joint == "or" for later in predicates[at + 1 : at + 4])
        if chains and (predicate.joint == "or" or _exclusive(chains[-1][-1], predicate, phrase, listed=listed)):
            chains[-1].append(predicate)
        else:
            chains.append([predicate])
    return chains


def _place_layer(predicate: Predicate) -> MapLayer | None:
    """The layer of the named places, if being in one is all that it asks."""
    places = [test for test in predicate.tests if not isinstance(test, Condition)]
    named = all(test.relation == "inside" and not test.negate and place.name for test, place in places)
    return places[0][1].layer if named and len(places) == len(predicate.tests) else None


def _value_field(predicate: Predicate) -> str | None:
    """The field, if the predicate is a bare value of one."""
    test = predicate.tests[0]
    if isinstance(test, Condition) and test.op == "eq" and not test.negate and "value" in predicate.item:
        return test.field
    return None


def _exclusive(last: Predicate, this: Predicate, phrase: Phrase, *, listed: bool) -> bool:
    if this.joint not in ("and", "comma"):
        return False
    if layer := _place_layer(this):
        return layer is _place_layer(last)
    field, other = _value_field(last), _value_field(this)
    if field is None or other is None or not this.either:
        return False
    if field != other:
        return last.item.plural and this.item.plural
    lists = phrase.layer is not None and phrase.layer.columns[field].has_lists
    return listed or not (lists and "explicit" in this.item)
