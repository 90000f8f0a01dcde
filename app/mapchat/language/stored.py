"""Converts between a plan's text and the pipelines that the parser works with.

In those there are no lets, a table is always a Pipeline, and a spatial test is always `any(T relation)`.
"""

from dataclasses import replace
from functools import lru_cache

from mapchat.language.trees import call, negated, unlisted
from mapchat.plan import nodes as n
from mapchat.plan.functions import FUNCTIONS, is_call
from mapchat.plan.parsing import parse
from mapchat.plan.printing import plan_text
from mapchat.plan.rewriting import rewritten, with_parts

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
                return replace(node, arguments=(table, *rest))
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
        is_whole = isinstance(table, n.Pipeline) and table == n.table(table.source.origin.name)
        return (
            n.Name(table.source.origin.name) if isinstance(table, n.Pipeline) and is_whole else rewritten(table, short)
        )

    def short(node: n.Node) -> n.Node | None:
        match node:
            case n.Call("inverse", (value,)):
                return rewritten(value, short)
            case n.Call("change", (earlier, later)):
                return with_parts(call("-", later, earlier), short)
            case n.Call("share_of", values, n.Expression() as part):
                function = "sum" if any(not isinstance(each, n.Related) for each in values) else "count"
                sides = (call(function, *values, where=test) for test in (part, call("or", part, negated(part))))
                return with_parts(call("percent", *sides), short)
            case n.Call("any", (n.Related(table, kind, distance, clipped=False),), None) if kind in _SHORT_FORMS:
                return call(_SHORT_FORMS[kind], argument(table), *filter(None, [distance]))
            case n.Call(function, (first, *rest)) if function in FUNCTIONS and FUNCTIONS[function].role == "spatial":
                return replace(node, arguments=(argument(first), *rest))
        return n.Item(n.Name("count"), node.name) if isinstance(node, n.Item) and node.value == call("count") else None

    return n.Plan(rewritten(unlisted(pipeline), short))


def one_line(pipeline: n.Pipeline) -> str:
    return " | ".join(plan_text(written(pipeline)).splitlines())
