"""Takes one item out of a condition that lists several: values of a field, named places, or whole conditions."""

from dataclasses import replace

from mapchat.language import meaning as m
from mapchat.language.trees import equated, joined, negated, one_of, positive, relation_in, replaced
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call


def items_in(*mentions: object) -> frozenset[object]:
    """The values and the names that some words of a follow-up stand for."""
    found: set[object] = set()
    for part in (each for mention in mentions for each in m.walk(mention)):
        if isinstance(part, m.Equals):
            found |= {value for link in part.links for value in link.values}
        elif isinstance(part, m.Things):
            found |= {each for step in part.steps for each in items_of(step)}
    return frozenset(found)


def items_of(node: n.Node) -> set[object]:
    parts = [*n.walk(node)]
    values = {each.value for each in parts if isinstance(each, n.Literal) and isinstance(each.value, str)}
    return {*values, *(each.name for each in parts if isinstance(each, n.Named))}


def without(test: n.Expression, items: frozenset[object]) -> n.Expression | None:
    """The condition with the rest of its list. None if it lists none of the items, or nothing else."""
    if positive(test) != test:
        return (rest := without(positive(test), items)) and negated(rest)
    if sides := equated(test):
        values = [each for each in sides[1] if getattr(each, "value", None) not in items]
        return one_of(sides[0], values) if 0 < len(values) < len(sides[1]) else None
    if choices := is_call(test, "or"):
        parts = [each for each in choices.arguments if items.isdisjoint(items_of(each))]
        return joined("or", parts) if 0 < len(parts) < len(choices.arguments) else None
    related = relation_in(test)
    table = related and _table_without(related.table, items)
    return replaced(test, related.table, table) if related and table else None


def _table_without(table: n.Pipeline, items: frozenset[object]) -> n.Pipeline | None:
    if unions := [step.table for step in table.steps if isinstance(step, n.Union)]:
        own = replace(table, steps=tuple(step for step in table.steps if not isinstance(step, n.Union)))
        parts = [each for each in (own, *unions) if items.isdisjoint(items_of(each))]
        return parts[0].then(*map(n.Union, parts[1:])) if 0 < len(parts) <= len(unions) else None
    for step in table.steps:
        if isinstance(step, n.Filter) and (rest := without(step.condition, items)):
            return replaced(table, step, n.Filter(rest))
    return None
