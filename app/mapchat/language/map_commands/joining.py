"""Plans for "join the budget to the districts", and for "what did not match?" after any join."""

from collections.abc import Iterator

from mapchat.errors import QueryError
from mapchat.language.binding.values import value_of
from mapchat.language.declines import Decline
from mapchat.language.scene import Scene
from mapchat.language.stored import written
from mapchat.language.trees import call
from mapchat.plan import nodes as n
from mapchat.plan.checking import check
from mapchat.plan.functions import is_call
from mapchat.project.map_layer import MapLayer

_MOST_TOTALS = 3


def joined(scene: Scene, first: MapLayer, second: MapLayer, keys: tuple[str, str] | None) -> n.Pipeline:
    """A row for each feature, with how many rows match it and the totals of their amounts.

    `keys` are the two layers' fields; with none, the checker finds the pair that matches.
    """
    if first.data.is_table and not second.data.is_table:
        features, table, keys = second, first, keys and (keys[1], keys[0])
    else:
        features, table = first, second
    match = (n.KeyMatch(n.Name(keys[0]), n.Name(keys[1])),) if keys else ()
    rows = n.Related(n.Pipeline(scene.source(table)), "matching", keys=match)
    amounts = [each.name for each in table.figures if value_of(scene, n.Name(each.name), table).adds_up]
    totals = (call("sum", rows, n.Name(name)) for name in amounts[:_MOST_TOTALS])
    plan = n.Pipeline(scene.source(features), (n.Derive(tuple(map(n.Item, (call("count", rows), *totals)))),))
    return plan if keys else _with_found_keys(scene, plan, features, table)


def _with_found_keys(scene: Scene, plan: n.Pipeline, features: MapLayer, table: MapLayer) -> n.Pipeline:
    found = next(_joins(check(written(plan), scene.catalogue)))
    return joined(scene, features, table, (found[1], found[3]))


def _joins(checked: n.Pipeline) -> Iterator[tuple[str, str, str, str]]:
    """Each as the id of one layer and its key, then the other's."""
    for node in n.walk(checked):
        if isinstance(node, n.Related) and len(node.keys) == 1:
            sides = [sorted(name.field.lineage) for name in (node.keys[0].left, node.keys[0].right)]
            if all(len(side) == 1 for side in sides):
                yield *sides[0][0], *sides[1][0]


def unmatched(scene: Scene, layer: MapLayer | None) -> n.Pipeline:
    """The rows of that side of the last join that have no match. With no side named, the table's, by their keys."""
    for earlier in scene.earlier:
        try:
            joins = [*_joins(check(written(earlier.plan), scene.catalogue))] if earlier.plan else []
        except QueryError:
            continue
        for left, left_key, right, right_key in joins:
            sides = [(scene.snapshot.layer(right), right_key), (scene.snapshot.layer(left), left_key)]
            sides.sort(key=lambda side: side[0] is not layer if layer else not side[0].data.is_table)
            (own, own_key), (other, other_key) = sides
            if layer in (None, own):
                rows = n.Related(
                    n.Pipeline(scene.source(other)), "matching", keys=(n.KeyMatch(n.Name(own_key), n.Name(other_key)),)
                )
                plan = n.Pipeline(scene.source(own), (n.Filter(call("not", call("any", rows))),))
                return (
                    plan
                    if not own.data.is_table
                    else plan.then(n.Group((n.Item(n.Name(own_key)),), (n.Item(call("count")),)))
                )
    raise Decline(
        "needs_clarification", "Nothing has been joined yet. Say, for example: join the budget to the districts."
    )


def lists_unmatched(plan: n.Pipeline) -> bool:
    tests = (is_call(step.condition, "not") for step in plan.steps if isinstance(step, n.Filter))
    parts = (part for test in tests if test for part in n.walk(test, into_tables=False))
    return any(isinstance(part, n.Related) and part.kind == "matching" for part in parts)
