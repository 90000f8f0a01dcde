"""Joins a noun phrase's tests with "and" and "or"."""

from dataclasses import dataclass

from mapchat.planner.items import Item
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import not_understood
from mapchat.query.model import Condition, Spatial

Test = Condition | tuple[Spatial, Phrase]


@dataclass
class Predicate:
    """Alternatives of which one must hold or, once negated, tests that must all hold."""

    tests: list[Test]
    either: bool
    item: Item
    joint: str  # "or", "and", "comma" or "", before it


def combine(predicates: list[Predicate], phrase: Phrase) -> None:
    """ "Or" joins neighbours; so do "and" and a comma between things that no feature could be at once."""
    chains: list[list[Predicate]] = []
    for at, predicate in enumerate(predicates):
        listed = predicate.joint == "comma" and any(later.joint == "or" for later in predicates[at + 1 : at + 4])
        if chains and (
            predicate.joint == "or"
            or (
                (predicate.either or _is_place(predicate))
                and _exclusive(chains[-1][-1], predicate, phrase, listed=listed)
            )
        ):
            chains[-1].append(predicate)
        else:
            chains.append([predicate])
    for chain in chains:
        if len(chain) > 1 and any(len(p.tests) > 1 and not p.either for p in chain):
            raise not_understood("That mix of “or” and “not” can be read in two ways. Ask it as two questions.")
        tests = [test for predicate in chain for test in predicate.tests]
        group = phrase.next_group() if len(tests) > 1 and (len(chain) > 1 or chain[0].either) else None
        for test in tests:
            if isinstance(test, Condition):
                phrase.where.append(test.model_copy(update={"group": group}))
            else:
                phrase.spatial.append((test[0].model_copy(update={"group": group}), test[1]))


def _is_place(predicate: Predicate) -> bool:
    return all(
        not isinstance(test, Condition) and test[0].relation == "inside" and not test[0].negate and test[1].name
        for test in predicate.tests
    )


def _exclusive(last: Predicate, this: Predicate, phrase: Phrase, *, listed: bool) -> bool:
    one, other = last.tests[0], this.tests[0]
    if this.joint not in ("and", "comma"):
        return False
    if not isinstance(one, Condition) or not isinstance(other, Condition):
        return _is_place(last) and _is_place(this) and one[1].layer is other[1].layer  # type: ignore[index]
    if (
        one.negate
        or other.negate
        or one.op != "eq"
        or other.op != "eq"
        or "value" not in last.item
        or "value" not in this.item
    ):
        return False
    if one.field != other.field:
        return last.item.plural and this.item.plural
    lists = phrase.layer is not None and phrase.layer.columns[one.field].has_lists
    return listed or not (lists and "explicit" in this.item)
