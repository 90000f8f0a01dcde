"""Words for what is measured: "beds", "parks within 1 mile", "fire stations per 10,000 residents"."""

import re
from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.geo.text import singular
from mapchat.plan import nodes as n
from mapchat.plan.functions import related_of
from mapchat.plan.rewriting import rewritten
from mapchat.plan.schema import Schema
from mapchat.plan.travel import distance_to, nearness_words, toward, trip_noun, turned
from mapchat.plan.units import number_text
from mapchat.plan.wording.names import Term, is_settled
from mapchat.plan.wording.voice import Voice, points_at_some

STATISTICS = {"sum": "total", "mean": "average", "median": "median", "min": "lowest", "max": "highest"}
_PERIODS = {
    "month_name": "month of the year",
    **{each: each for each in ("year", "quarter", "month", "day", "weekday", "hour")},
}
_REACH = {
    "inside": "",
    "matching": "",
    "crossing": " crossing it",
    "bordering": " bordering it",
    "containing": " containing it",
}
_MOST_NODES = 200  # a column can be defined by others many times over


def defined_in(table: n.Pipeline) -> dict[str, n.Expression]:
    """What each column that it derives stands for, in terms of stored fields."""
    found: dict[str, n.Expression] = {}
    for step in table.steps:
        if isinstance(step, n.Nearest) and step.count == 1 and not step.limit:
            found[f"{step.alias}.distance"] = distance_to(step.table, step.by)
        for item in step.items if isinstance(step, n.Derive | n.Select) else ():
            define(found, item)
    return found


def define(defined: dict[str, n.Expression], item: n.Item) -> None:
    value = expanded(item.value, defined)
    defined[str(item.name)] = value if len([*n.walk(value, into_tables=False)]) < _MOST_NODES else item.value


def expanded(value: n.Expression, defined: dict[str, n.Expression]) -> n.Expression:
    def change(node: n.Node) -> n.Node | None:
        if isinstance(node, n.Pipeline) or related_of(node):  # their names are another table's
            return node
        return defined.get(node.field.name) if isinstance(node, n.Name) else None

    return rewritten(value, change) if defined else value


def measure(voice: Voice, value: n.Expression, rows: Schema) -> Term:
    match value:
        case n.Name():
            term = voice.term(value.field.title)
            if term.is_people and not all(map(is_settled, rows.layers)):
                return Term(term.quantity)
            return Term(term.words) if term.counts and value.type.base != "number" else term
        case n.Call("apportioned", (inner,)):  # a remark says that it is an estimate
            return measure(voice, inner, rows)
        case n.Call("distance", (n.Pipeline() as table,)):
            things = None if points_at_some(table) else voice.things(table)
            target = f"the nearest {things.words(is_one=True)}" if things else voice.target(table)
            return Term(f"{trip_noun(value.by)} {toward(value.by)} {target}")
        case n.Call(function, (n.Name(),)) if function in _PERIODS:
            return Term(_PERIODS[function])  # the field is named with the sources
        case n.Call(per=()) if (
            found := _related(voice, value) or _ratio(voice, value, rows) or _own(voice, value, rows)
        ):
            return found
    return Term(voice.value(value, rows))


def _own(voice: Voice, call: n.Call, rows: Schema) -> Term | None:
    """A statistic of the table's own rows."""
    if call.where and not related_of(call) and (clause := voice.clause_of(call.where, rows)).verb != "where":
        own = _own(voice, replace(call, where=None), rows)
        if own is None and (call.function, call.arguments) != ("count", ()):
            return None
        which = f"that {clause.said(is_one=False)}"
        return Term(f"{own.quantity} of those {which}" if own else f"number {which}")
    if call.where or related_of(call) or not call.arguments:
        return None
    inner = measure(voice, call.arguments[0], rows)
    match call.function, call.arguments[1:]:
        case "sum", () if inner.counts:
            return inner
        case function, () if function in STATISTICS:
            word = {"min": "earliest", "max": "latest"}.get(function) if call.type.base == "date" else None
            word = word or STATISTICS[function]
            return Term(f"{word} {inner.quantity.removeprefix('total ' * (function == 'sum'))}")
        case "percentile", (n.Literal(int() | float() as rank),) if rank == round(rank):
            return Term(f"{ordinal(int(rank))} percentile of {inner.quantity.removeprefix('number of ')}")
        case "count", ():
            return Term(f"number with a value for {inner.words}")
        case "count_distinct", ():
            return Term(f"different values of {voice.value(call.arguments[0])}", counts=True)
    return None


def _related(voice: Voice, call: n.Call) -> Term | None:
    """A statistic of the rows of another table."""
    related = related_of(call)
    if related is None or not (related.distance or related.kind in _REACH):
        return None
    table = related.table.then(n.Filter(call.where, schema=related.table.schema)) if call.where else related.table
    if (things := voice.things(table)) is None:
        return None
    reach = f" within {voice.value(related.distance)}" if related.distance else _REACH[related.kind]
    rows = (things.name or things.words()) + ("," + reach if reach and things.findings else reach)
    if call.function == "count" and len(call.arguments) == 1:
        return Term(rows, counts=True)
    own = _own(voice, n.Call(call.function, call.arguments[1:], type=call.type), table.schema)
    if own is None:
        return None
    if own.is_people and counts_everyone(table) and not table.steps and not things.scope:
        return Term(own.words + reach, counts=True)
    if voice.is_brief and related.keys and not table.steps:
        return own
    rows = rows.replace(things.noun.many, things.noun.many.removesuffix(" rows"), 1)
    if own.counts and things.noun.many.endswith(own.words):  # each row counts what the table is named after
        return Term(rows, counts=True)
    if f" {own.words}".endswith(f" {rows}"):  # the table is named after the field
        return own
    return Term(f"{own.words} {'in' if own.counts or related.keys else 'of'} {rows}", own.counts)


def counts_everyone(table: n.Pipeline) -> bool:
    """Whether its population is that of the ground. A layer of cities leaves out the people between them."""
    return any(word in table.source.schema.name.lower() for word in ("census", "block", "tract", "population"))


def _ratio(voice: Voice, call: n.Call, rows: Schema) -> Term | None:
    def words(value: n.Expression) -> str:
        return measure(voice, value, rows).quantity.removeprefix("number of ")

    extent = "length" if rows.shape == Kind.LINE else "area"
    match call:
        case n.Call("*", (n.Call("/", (above, below)), n.Literal(int() | float() as scale))):
            return _rate(measure(voice, above, rows), measure(voice, below, rows), scale)
        case n.Call("*", (value, n.Quantity(1))):  # which only gives it a unit
            return measure(voice, value, rows)
        case n.Call("/", (above, n.Call("/", (n.Call("area" | "length"), n.Quantity(1) as unit)))):
            top = measure(voice, above, rows)
            return Term(f"{top.words} per {voice.value(unit).removeprefix('1 ')}", top.counts)
        case n.Call(
            "/",
            (above, n.Call("/", (n.Call("sum", (n.Related(table), n.Call("area" | "length"))), n.Quantity(1) as unit))),
        ) if things := voice.things(table):
            top = measure(voice, above, rows)
            return Term(f"{top.words} per {voice.value(unit).removeprefix('1 ')} of {things.words()}", top.counts)
        case n.Call("/", (above, below)):
            return _rate(measure(voice, above, rows), measure(voice, below, rows), 1)
        case n.Call("coverage", (n.Pipeline() as cover,)):
            return Term(f"share of the {extent} {covered(voice, cover)}")
        case n.Call(
            "*",
            (n.Call("length" | "area"), n.Call("/", (n.Call("coverage", (n.Pipeline() as cover,)), n.Literal(100)))),
        ):
            return Term(f"{words(call.arguments[0])} {covered(voice, cover)}")
        case n.Call(
            "percent", (n.Call("-", (n.Literal(100), n.Call("coverage", (n.Pipeline() as cover,)))), n.Literal(100))
        ):
            return Term(f"share of the {extent} {covered(voice, cover, negated=True)}")
        case n.Call("percent", (n.Call("count", (), n.Call() as test), n.Call("count", (), known))) if known in (
            None,
            *_either_way(test),
        ):
            clause = voice.clause_of(test, rows)
            return None if clause.verb == "where" else Term(f"share that {clause.said(is_one=False)}")
        case n.Call("percent", (n.Call("count") as part, n.Call("count") as whole)) if found := _share_of_related(
            voice, part, whole
        ):
            return found
        case n.Call("percent", (n.Name() | n.Call(arguments=(n.Related(), *_)) as part, n.Name() | n.Call() as whole)):
            if measure(voice, part, rows).counts and measure(voice, whole, rows).counts:
                return Term(f"share of {words(part)} among all {words(whole)}")
            return Term(f"ratio of {words(part)} to {words(whole)}")
        case n.Call("-", (later, earlier)) | n.Call("percent_change", (earlier, later)):
            return _change(measure(voice, earlier, rows), measure(voice, later, rows), call.function != "-")
    return None


def _change(earlier: Term, later: Term, is_share: bool) -> Term | None:
    """The term for the change in one figure between two years; None if the terms are not such a pair."""
    before, after = (
        re.fullmatch(r"(.+?)(?: with [a-z ]*year| in) (\d{4})", term.quantity) for term in (earlier, later)
    )
    if before and after and before[1] == after[1]:
        return Term(f"{'percentage ' * is_share}change in the {before[1]} from {before[2]} to {after[2]}")
    return None


def _share_of_related(voice: Voice, part: n.Call, whole: n.Call) -> Term | None:
    """The term for a share of related rows, such as "share of wells within 1 km that are open"; else None."""
    related, test = related_of(whole), part.where
    if not (related and isinstance(test, n.Call) and part.arguments == whole.arguments):
        return None
    rows, clause = _related(voice, replace(whole, where=None)), voice.clause_of(test, related.table.schema)
    is_plain = whole.where in (None, *_either_way(test)) and clause.verb != "where" and len(whole.arguments) == 1
    return Term(f"share of {rows.words} that {clause.said(is_one=False)}") if rows and is_plain else None


def _either_way(test: n.Call) -> list[n.Call]:
    """Conditions that are true of each row for which the test has an answer."""
    opposites = [n.Call("not", (test,)), *[n.Call("!=", test.arguments)] * (test.function == "=")]
    return [n.Call("or", (test, opposite)) for opposite in opposites]


def _rate(above: Term, below: Term, scale: float) -> Term | None:
    """The term "A per B"; None unless both are simple words, since "per" has no brackets."""
    if not (below.counts or scale != 1) or any(
        mark in above.words + below.words for mark in (" per ", "/", "+", "−", "×")
    ):
        return None
    head, joint, tail = below.words.partition(" in ")
    above = above._replace(words=above.words.removesuffix(joint + tail))  # both are of the same rows
    if scale != 1:
        return Term(f"{above.words} per {number_text(scale)} {below.words.removeprefix('total ')}", above.counts)
    *others, last = head.split()
    is_noun = singular(last) != last and not {"within", "with"} & {*others}
    return (
        Term(f"{above.words} per {' '.join([*others, singular(last)])}{joint}{tail}", above.counts) if is_noun else None
    )


def buffered(region: n.Pipeline) -> tuple[n.Pipeline, n.Quantity] | None:
    """What it is the ground around, and how far that reaches."""
    match region.steps:
        case (*_, n.Buffer(n.Quantity() as reach), n.Dissolve((), _)) if reach.amount > 0:
            return region.upto(len(region.steps) - 2), turned(reach)
        case (*_, n.Buffer(n.Quantity() as reach)) if reach.amount > 0:
            return region.upto(len(region.steps) - 1), turned(reach)
    return None


def covered(voice: Voice, region: n.Pipeline, *, negated: bool = False) -> str:
    """Words for lying in the region or not, such as "within 1 km of a school" or "outside Frisco"."""
    if around := buffered(region):
        return near(voice, *around, negated=negated)
    return f"{'outside' if negated else 'in'} {voice.any_of(region)}"


def near(voice: Voice, table: n.Pipeline, reach: n.Quantity, *, negated: bool) -> str:
    return nearness_words(voice.value(reach), voice.any_of(table), reach.by, negated=negated)


def ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
