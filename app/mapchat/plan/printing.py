"""Writes a plan as text, which `parsing.parse` reads back to the same plan."""

import re
from collections.abc import Iterable
from dataclasses import replace

from mapchat.plan import nodes as n
from mapchat.plan.grammar import BARE_NAME, KEYWORDS

_EITHER, _BOTH, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _ATOM = range(8)
_ARITHMETIC = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}
_INFIX = ("=", "!=", ">", ">=", "<", "<=", "contains", "starts with", "ends with")
_BARE = re.compile(rf"{BARE_NAME}(\.{BARE_NAME})*")


def plan_text(plan: n.Plan) -> str:
    """One line for each `let`, and one for each step of the main pipeline."""
    lets = [f"let {name_text(let.name)} = ({_pipeline(let.table)})" for let in plan.lets]
    return "\n".join([*lets, *map(step_text, (plan.main.source, *plan.main.steps))])


def name_text(name: str) -> str:
    is_bare = _BARE.fullmatch(name) and name.lower() not in KEYWORDS and name.isascii()
    return name if is_bare else '"' + name.replace('"', '""') + '"'


def expression_text(node: n.Expression, least: int = _EITHER) -> str:
    """The expression as text, in brackets if it binds less tightly than `least`."""
    text, binding = _expression(node)
    return text if binding >= least else f"({text})"


def step_text(step: n.Step) -> str:
    parts = _row_step(step) or _summary_step(step) or _table_step(step)
    return " ".join(part for part in parts if part)


def _row_step(step: n.Step) -> list[str]:
    match step:
        case n.Source(origin, scopes):
            return ["from", " in ".join(map(_origin, (origin, *scopes)))]
        case n.Filter(condition):
            return ["filter", expression_text(condition)]
        case n.Named(name):
            return ["named", _literal(name)]
        case n.Rows(rows, title):
            numbers = "all" if rows is None else ", ".join(map(str, rows))
            return ["rows", numbers, "" if title is None else f"as {_literal(title)}"]
        case n.Derive(items):
            return ["derive", _items(items)]
        case n.Select(items):
            return ["select", _items(items) or "all"]
        case n.Sort(keys):
            return ["sort", ", ".join(map(_sort_key, keys))]
        case n.Take(count, skip, ties, per):
            return ["take", str(count or "all"), f"after {skip}" * bool(skip), "with ties" * ties, _per(per)]
        case n.Buffer(distance):
            return ["buffer", expression_text(distance)]
        case n.Reach(limit):
            return ["reach", expression_text(limit)]
        case n.Centre():
            return ["centre"]
        case n.Show(unit):
            return ["show", unit]
    return []


def _summary_step(step: n.Step) -> list[str]:
    match step:
        case n.Aggregate(figures):
            return ["aggregate", _figures(figures)]
        case n.Group(keys, figures):
            return ["group", _keys(keys), _figures(figures)]
        case n.GroupInside(polygons, figures, clipped):
            return ["group inside", _table(polygons), "clipped" * clipped, _figures(figures)]
        case n.Distinct(key):
            return ["distinct", _items([key])]
        case n.Share(whole, by):
            return ["share of", _table(whole), f"by {expression_text(by)}" if by else ""]
        case n.Dissolve(keys, figures):
            return ["dissolve", f"by {_items(keys)}" * bool(keys), _figures(figures)]
        case n.Bins(shape, width, figures):
            return ["bins", shape, expression_text(width), _figures(figures)]
    return []


def _table_step(step: n.Step) -> list[str]:
    alias = getattr(step, "alias", None)
    called = "" if alias is None else f"as {name_text(alias)}"
    match step:
        case n.Union(table) | n.Clip(table) | n.Erase(table) | n.Locate(table) | n.Intersect(table):
            return [type(step).__name__.lower(), _table(table), called]
        case n.Join(related, _, each):
            return ["join", "each" * each, _table(related.table), _relation(related), called]
        case n.Nearest(table, count, limit):
            reach = f"within {expression_text(limit)}" if limit else ""
            return ["nearest", str(count) * (count > 1), _table(table), _travel(step.by), reach, called]
    raise TypeError(step)


def _pipeline(pipeline: n.Pipeline) -> str:
    return " | ".join(map(step_text, (pipeline.source, *pipeline.steps)))


def _table(pipeline: n.Pipeline) -> str:
    origin = pipeline.source.origin
    is_bare = not (pipeline.steps or pipeline.source.scopes or origin.numbers)
    return name_text(origin.name) if is_bare else f"({_pipeline(pipeline)})"


def _origin(origin: n.Origin) -> str:
    if len(origin.numbers) == 1 and not _literal(origin.numbers[0]).startswith("-"):
        return f"{name_text(origin.name)} {_literal(origin.numbers[0])}"
    return f"{origin.name}({', '.join(map(_literal, origin.numbers))})" if origin.numbers else name_text(origin.name)


def _relation(related: n.Related) -> str:
    if related.keys:
        sides = [dict.fromkeys([name_text(key.left.name), name_text(key.right.name)]) for key in related.keys]
        return "on " + " and ".join(" = ".join(names) for names in sides)
    distance = f" {expression_text(related.distance)}" if related.distance else ""
    return f"{'clipped ' * related.clipped}{related.kind}{distance}"


def _travel(by: n.Travel | None) -> str:
    if by is None:
        return ""
    way = f"{by.mode}{' time' * by.timed}{' inbound' * by.inbound} on" if by.mode != "along" else "along"
    return f"{way} {name_text(by.streets.origin.name)}"


def _items(items: Iterable[n.Item]) -> str:
    def text(item: n.Item) -> str:
        if item.name is not None:
            return f"{name_text(item.name)} = {expression_text(item.value)}"
        return expression_text(item.value, _SUM)  # bare, `a = b` would name a column

    return ", ".join(map(text, items))


def _keys(keys: Iterable[n.Item]) -> str:
    text = _items(keys)
    return re.sub(r"^inside\(", "by inside(", text)  # or it would read as `group inside TABLE`


def _figures(figures: tuple[n.Item, ...]) -> str:
    return f"({_items(figures)})" if figures else ""


def _per(keys: tuple[n.Expression, ...]) -> str:
    return f"per {', '.join(map(expression_text, keys))}" if keys else ""


def _sort_key(key: n.SortKey) -> str:
    text = expression_text(key.value, _ATOM if key.descending else _EITHER)
    return f"-{text}" if key.descending else f"({text})" if text.startswith("-") else text


def _literal(value: str | float | bool | None) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return repr(value).removesuffix(".0")


def _expression(node: n.Expression) -> tuple[str, int]:
    match node:
        case n.Literal(value):
            text = _literal(value)
        case n.Quantity(amount, unit):
            text = f"{_literal(amount)} {unit} {_travel(node.by and replace(node.by, timed=False))}".rstrip()
        case n.Name(name):
            text = name_text(name)
        case n.Pipeline():
            text = f"({_pipeline(node)})"
        case n.Related():
            table = _table(node.table)
            text = f"{table} {_relation(node)}"
        case n.Call():
            return _operation(node) or (_call(node), _ATOM)
        case _:
            raise TypeError(node)
    return text, _SIGN if text.startswith("-") else _ATOM


def _operation(call: n.Call, negation: str = "") -> tuple[str, int] | None:
    function, arguments = call.function, call.arguments
    if function in _ARITHMETIC:
        binding = _ARITHMETIC[function]
        return (
            f"{expression_text(arguments[0], binding)} {function} {expression_text(arguments[1], binding + 1)}",
            binding,
        )
    if function in ("and", "or"):
        binding = _BOTH if function == "and" else _EITHER
        return f" {function} ".join(expression_text(part, binding + 1) for part in arguments), binding
    if function == "negative":
        return f"-{expression_text(arguments[0], _ATOM)}", _SIGN
    if function == "not":
        inner = arguments[0]
        if isinstance(inner, n.Call) and inner.function in ("between", "in", "is null"):
            return _operation(inner, "not ")
        return f"not {expression_text(inner, _NOT)}", _NOT
    if function not in (*_INFIX, "between", "in", "is null"):
        return None
    first, *rest = (expression_text(part, _SUM) for part in arguments)
    if function == "in":
        options = arguments[1:]
        is_table = len(options) == 1 and isinstance(options[0], n.Pipeline)
        return f"{first} {negation}in {rest[0] if is_table else '(' + ', '.join(rest) + ')'}", _COMPARISON
    tail = f"is {negation}null" if function == "is null" else f"{negation}{function} {' and '.join(rest)}"
    return f"{first} {tail}", _COMPARISON


def _call(call: n.Call) -> str:
    alone = call.arguments[0] if len(call.arguments) == 1 and not (call.where or call.per or call.by) else None
    if isinstance(alone, n.Pipeline):
        return f"{call.function}({_pipeline(alone)})"
    where = f"where {expression_text(call.where)}" if call.where else ""
    parts = [", ".join(map(expression_text, call.arguments)), _travel(call.by), where, _per(call.per)]
    return f"{call.function}({' '.join(filter(None, parts))})"
