"""A set of features as a pipeline."""

from dataclasses import replace

from mapchat.language.binding import measures
from mapchat.language.meaning import Distance, Rank, Things
from mapchat.language.scene import Scene
from mapchat.language.scoring import Option, cheapest, combined
from mapchat.language.trees import VIEW, call
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import Subject


def tables(scene: Scene, things: Things, *, viewed: bool = False) -> list[Option[n.Pipeline]]:
    """`viewed` is for a question's subject, which the view limits unless it is one particular feature.

    A ranking covers the view even where it is only measured to, except a ranking by nearness.
    """
    return scene.remembered(("table", things, viewed), lambda: _tables(scene, things, viewed))


def _tables(scene: Scene, things: Things, viewed: bool) -> list[Option[n.Pipeline]]:
    if things.layer is None:
        return [Option(n.Pipeline(n.Source(things.scopes[0]), things.steps))]
    rank = things.rank and replace(things.rank, count=things.rank.count or things.size)
    is_nearest = rank and isinstance(rank.measure, Distance) and not (rank.descending or rank.sorts)
    parts = [
        _picked(scene, replace(part, is_whole=things.is_whole), bool(viewed or rank) and not is_nearest)
        for part in things.parts
    ]
    if things.others and all(
        part.is_referent and not part.steps and part.scopes == things.scopes for part in things.parts
    ):
        parts = [n.Pipeline(n.Source(things.scopes[0], things.scopes[1:]))]  # which keeps the order shown
    table = parts[0].then(*map(n.Union, parts[1:]))
    return (
        [each.giving(table.then(*each.value)) for each in ranking(scene, things, rank, table)]
        if rank
        else [Option(table)]
    )


def _picked(scene: Scene, things: Things, viewed: bool) -> n.Pipeline:
    assert things.layer
    is_free = things.scopes or things.is_whole or things.name or things.layer.data.is_table or is_looked_up(things)
    return n.Pipeline(scene.source(things.layer, *things.scopes, *[VIEW] * (viewed and not is_free)), things.steps)


def is_looked_up(things: Things) -> bool:
    """Whether it is the polygon that one particular feature lies in."""
    conditions = [step.condition for step in things.steps if isinstance(step, n.Filter)]
    related = related_of(is_call(conditions[0], "any")) if len(conditions) == 1 else None
    if related is None or related.kind != "inside":
        return False
    inner = Subject.of(related.table)
    return bool(
        inner.name
        or {"answer", "selection", "pin", "point"} & {*inner.scopes}
        or any(isinstance(step, n.Take) for step in inner.rest)
    )


def ranking(scene: Scene, things: Things, rank: Rank, table: n.Pipeline) -> list[Option[tuple[n.Step, ...]]]:
    """The steps that rank the table's rows."""
    if rank.measure is None or things.layer is None:
        return []
    found = []
    keys = measures.rank_keys(scene, rank.measure, things)
    groups = measures.bound(scene, rank.per, things.layer) if rank.per else []
    for (key, *per), own in combined([keys, *[groups] * bool(rank.per)]):
        is_text = key.kind in ("text", "flag")
        if is_text and not (rank.sorts or rank.descending is None):
            continue
        descending = (
            (not is_text and key.kind != "date" and (rank.is_ranking or not rank.sorts))
            if rank.descending is None
            else rank.descending != key.is_inverse
        )
        steps = [step for each in (key, *per) for step in each.steps if step not in table.steps]
        expression = key.expression
        if key.title:  # a computed figure is shown under a name
            steps, expression = [*steps, n.Derive((n.Item(expression, key.title),))], n.Name(key.title)
        steps.append(n.Sort((n.SortKey(expression, descending),)))
        count = rank.count or (None if rank.sorts else 1)
        steps.append(n.Take(count, rank.skip, count == 1, tuple(each.expression for each in per)))
        found.append(Option(tuple(steps), own))
    return cheapest(found)


def is_among(table: n.Pipeline) -> n.Expression:
    """Whether a row is one of the features of a table of its own layer."""
    match table.steps:
        case (n.Named(name),):
            return call("=", call("label"), n.Literal(name))
        case (n.Filter(condition),) if not table.source.scopes:
            return condition
    return call("in", call("row"), table.then(n.Select((n.Item(call("row")),))))
