"""Converts between a plan as it is written and the one form that the parser edits.

In that form there are no lets, a table is always a Pipeline, and a spatial test is always `any(T relation)`.
"""

from dataclasses import replace
from functools import lru_cache

from mapchat.language.trees import call, rewritten
from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS, is_call, related_of
from mapchat.plan.parsing import parse
from mapchat.plan.printing import plan_text

_SHORT_FORMS = {function.relation: name for name, function in FUNCTIONS.items() if function.relation}


@lru_cache(maxsize=200)
def editable(text: str) -> n.Pipeline:
    plan = parse(text)
    lets: dict[str, n.Pipeline] = {}

    def plain(node: n.Node) -> n.Node | None:
        match node:
            case n.Pipeline(source, steps) if source.origin.name in lets and not source.scopes:
                return lets[source.origin.name].then(*(rewritten(step, plain) for step in steps))
            case n.Item(n.Name("count"), name):
                return n.Item(call("count"), name)
            case n.Call(function, (first, *rest)) if function in FUNCTIONS and FUNCTIONS[function].role == "spatial":
                table = rewritten(_as_table(first), plain)
                relation, distance = FUNCTIONS[function].relation, next(iter(rest), None)
                if relation and isinstance(table, n.Pipeline) and isinstance(distance, n.Quantity | None):
                    return call("any", n.Related(table, relation, distance))
                return call(function, table, *rest)
        return None

    for let in plan.lets:
        lets[let.name] = rewritten(let.table, plain)
    return rewritten(plan.main, plain)


def _as_table(argument: n.Expression) -> n.Expression:
    if place := is_call(argument, "point", "box"):
        numbers = (each.value for each in place.arguments if isinstance(each, n.Literal))
        return n.table(place.function, *(number for number in numbers if isinstance(number, int | float)))
    return n.table(argument.name) if isinstance(argument, n.Name) else argument


def written(pipeline: n.Pipeline) -> n.Plan:
    """With the short forms that people write."""

    def argument(table: n.Expression) -> n.Expression:
        is_whole = isinstance(table, n.Pipeline) and not (
            table.steps or table.source.scopes or table.source.origin.numbers
        )
        return (
            n.Name(table.source.origin.name) if is_whole and isinstance(table, n.Pipeline) else rewritten(table, short)
        )

    def short(node: n.Node) -> n.Node | None:
        test = is_call(node, "any")
        if (
            test
            and (related := related_of(test))
            and related.kind in _SHORT_FORMS
            and not (test.where or related.clipped)
        ):
            return call(_SHORT_FORMS[related.kind], argument(related.table), *filter(None, [related.distance]))
        if (
            isinstance(node, n.Call)
            and node.arguments
            and node.function in FUNCTIONS
            and FUNCTIONS[node.function].role == "spatial"
        ):
            return replace(node, arguments=(argument(node.arguments[0]), *node.arguments[1:]))
        return n.Item(n.Name("count"), node.name) if isinstance(node, n.Item) and node.value == call("count") else None

    return n.Plan(rewritten(pipeline, short))


def one_line(pipeline: n.Pipeline) -> str:
    return " | ".join(plan_text(written(pipeline)).splitlines())
