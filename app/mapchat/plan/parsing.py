"""Reads a plan's text."""

import math
import re
from dataclasses import replace
from functools import cache
from typing import Any

from lark import Lark, Token, UnexpectedInput, UnexpectedToken, v_args
from lark.exceptions import VisitError
from lark.tree import Meta
from lark.visitors import Transformer_NonRecursive

from mapchat.errors import QueryError
from mapchat.plan import nodes as n
from mapchat.plan.faults import did_you_mean, fault, quoted
from mapchat.plan.functions import FUNCTIONS
from mapchat.plan.grammar import USAGE, grammar
from mapchat.plan.limits import MAX_CHARACTERS, check_size
from mapchat.plan.schema import LARGEST_EXACT
from mapchat.plan.units import UNIT_WORDS, UNITS

_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|([^."`]+)')
_MOST_DIGITS = 40  # of a whole number that is kept exactly, as an identifier has to be
_NO_TABLE = n.table("")
_HINTS = {
    "%": "A percentage is a plain number, as in percent(a, b) > 15.",
    "&": "Join conditions with and.",
    "!": "Write not, or !=.",
    "'": "A quote is not closed. Write a quote within text twice, as in 'O''Hare'.",
    '"': "A quote is not closed.",
    "like": "Write contains, starts with or ends with.",
    "having": "Add a filter step after the group.",
    "order": "Write sort FIELD, or sort -FIELD for the highest first.",
    "limit": "Write take 5.",
    "where": "Start the condition with filter.",
}


def parse(text: str) -> n.Plan:
    """Raises QueryError with the line, the cause and a suggestion."""
    if len(text) > MAX_CHARACTERS:
        raise QueryError(f"The plan has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. Shorten it.")
    try:
        plan: n.Plan = _Builder().transform(_parser().parse(text))
    except UnexpectedInput as error:
        raise _explained(error, text) from None
    except VisitError as error:
        raise error.orig_exc from None
    check_size(plan)
    return plan


@cache
def _parser() -> Lark:
    return Lark(grammar(), start="plan", parser="lalr", propagate_positions=True)


def _explained(error: UnexpectedInput, text: str) -> QueryError:
    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    at = len(text.rstrip()) if ended else error.pos_in_stream or 0
    before, found = text[:at], re.match(r"\w+|.?", text[at:], re.DOTALL)
    word = found[0] if found else ""
    place = n.Node(line=before.count("\n") + 1)
    starts = re.findall(rf"(?:^|[|\n(])\s*({'|'.join(USAGE)})\b(?!\()", before, re.IGNORECASE)
    if not starts:
        return fault(place, "A plan starts with from and a layer, as in: from hospitals in view")
    usage = f"That step is written: {USAGE[starts[-1].lower()]}"
    if ended:
        unclosed = before.count("(") > before.count(")")
        return fault(
            place,
            "A bracket is not closed. Add ) where it should end." if unclosed else f"The plan ends too soon. {usage}",
        )
    if word.lower() in _HINTS:
        return fault(place, f"{quoted(word)} cannot stand here. {_HINTS[word.lower()]}")
    if word.isalpha() and word.lower() not in USAGE and re.search(r"[|\n]\s*$", before):
        steps = did_you_mean(word, USAGE) or f" The steps are: {', '.join(USAGE)}."
        return fault(place, f"There is no step {quoted(word)}.{steps}")
    if word.isalnum() and before.endswith("'"):
        usage = "Write a quote within text twice, as in 'O''Hare'."
    elif word == "(" and re.search(r"\w\s+$", before):
        usage = f"A function's bracket follows its name with no space. {usage}"
    elif word.isalpha() and re.search(r"\b[\d.]+\s*$", before) and starts[-1].lower() not in ("take", "rows"):
        usage = f"The units are: {', '.join(dict.fromkeys(UNIT_WORDS.values()))}."
    elif word.isalnum() and re.search(r"\w $", before) and before.split()[-1].lower() not in USAGE:
        usage = f"A name with spaces goes in \"double quotes\", and text in 'single quotes'. {usage}"
    return fault(
        place, f"{quoted(word)} cannot stand after {quoted(before.rstrip()[-30:].split(chr(10))[-1])}. {usage}"
    )


def _name(token: str) -> str:
    return ".".join(quoted.replace('""', '"') or ticked or bare for quoted, ticked, bare in _NAME_PART.findall(token))


def _text(token: Token) -> str:
    return token[1:-1].replace("''", "'")


def _number(token: Token, unit_size: float = 1) -> float:
    if not math.isfinite(float(token) * unit_size):
        raise fault(n.Node(line=token.line or 0), f"The number {quoted(token)} is too large. Keep figures below 1e308.")
    return int(token) if token.isdigit() and len(token) <= _MOST_DIGITS else float(token)


def _count(token: Token, least: int) -> int:
    number = _number(token)
    if number != int(number) or not least <= number <= LARGEST_EXACT:
        raise fault(n.Node(line=token.line or 0), f"{quoted(token)} is not a whole number of {least} or more.")
    return int(number)


def _negated(call: n.Call, negation: Token | None) -> n.Call:
    return n.Call("not", (call,), line=call.line) if negation else call


def _placed(build: Any, _rule: str, parts: list[Any], meta: Meta) -> Any:
    """Builds a rule's node, and gives it the line on which the rule starts."""
    node = build(*parts)
    return replace(node, line=meta.line) if isinstance(node, n.Node) and not node.line else node


@v_args(wrapper=_placed)
class _Builder(Transformer_NonRecursive[Token, n.Plan]):
    """One method for each rule of the grammar."""

    def plan(self, *parts: Any) -> n.Plan:
        return n.Plan(parts[-1], parts[:-1])

    def let(self, name: Token, table: n.Pipeline) -> n.Let:
        return n.Let(_name(name), table)

    def pipeline(self, source: n.Source, *steps: n.Step) -> n.Pipeline:
        return n.Pipeline(source, steps)

    def source(self, origin: n.Origin, *scopes: n.Origin) -> n.Source:
        return n.Source(origin, scopes)

    def origin(self, name: Token, *numbers: Token | float | None) -> n.Origin:
        given = tuple(_number(each) if isinstance(each, Token) else each for each in numbers if each is not None)
        return n.Origin(name[:-1].lower() if name.type == "FUNCTION" else _name(name), given, line=name.line or 0)

    def signed(self, minus: Token | None, number: Token) -> float:
        return -_number(number) if minus else _number(number)

    def whole(self, name: Token, *numbers: float) -> n.Pipeline:
        origin = _name(name) if name.type == "NAME" else name[:-1].lower()
        return n.table(origin, *numbers, line=name.line or 0)

    def filter(self, condition: n.Expression) -> n.Step:
        return n.Filter(condition)

    def named(self, name: Token) -> n.Step:
        return n.Named(_text(name))

    def numbers(self, *rows: Token) -> tuple[int, ...]:
        return tuple(_count(row, 0) for row in rows)

    def rows(self, rows: tuple[int, ...] | Token, title: Token | None) -> n.Step:
        return n.Rows(None if isinstance(rows, Token) else rows, None if title is None else _text(title))

    def derive(self, items: tuple[n.Item, ...]) -> n.Step:
        return n.Derive(items)

    def select(self, items: tuple[n.Item, ...] | Token) -> n.Step:
        return n.Select(() if isinstance(items, Token) else items)

    def sort(self, *keys: n.SortKey) -> n.Step:
        return n.Sort(keys)

    def sort_key(self, minus: Token | None, value: n.Expression, direction: Token | None) -> n.SortKey:
        return n.SortKey(value, bool(minus) != (direction is not None and direction.type == "DESC"))

    def take(self, count: Token, skip: Token | None, ties: Token | None, per: Any) -> n.Step:
        wanted = None if count.type == "ALL" else _count(count, 1)
        return n.Take(wanted, _count(skip, 0) if skip else 0, bool(ties), per or ())

    def union(self, table: n.Pipeline) -> n.Step:
        return n.Union(table)

    def aggregate(self, figures: tuple[n.Item, ...]) -> n.Step:
        return n.Aggregate(figures)

    def group(self, keys: tuple[n.Item, ...], figures: Any) -> n.Step:
        return n.Group(keys, figures or ())

    def group_inside(self, _word: Token, polygons: n.Pipeline, clipped: Token | None, figures: Any) -> n.Step:
        return n.GroupInside(polygons, figures or (), bool(clipped))

    def distinct(self, key: n.Item) -> n.Step:
        return n.Distinct(key)

    def share(self, whole: n.Pipeline, by: n.Expression | None) -> n.Step:
        return n.Share(whole, by)

    def join(self, each: Token | None, table: n.Pipeline, relation: n.Related | None, alias: Token | None) -> n.Step:
        related = replace(relation, table=table) if relation else n.Related(table, "matching", line=table.line)
        return n.Join(related, alias and _name(alias), bool(each))

    def nearest(
        self, count: Token | None, table: n.Pipeline, by: Any, _word: Token | None, limit: Any, alias: Token | None
    ) -> n.Step:
        return n.Nearest(table, _count(count, 1) if count else 1, limit, alias and _name(alias), by=by)

    def locate(self, table: n.Pipeline, alias: Token | None) -> n.Step:
        return n.Locate(table, alias and _name(alias))

    def intersect(self, table: n.Pipeline, alias: Token | None) -> n.Step:
        return n.Intersect(table, alias and _name(alias))

    def buffer(self, distance: n.Expression) -> n.Step:
        return n.Buffer(distance)

    def reach(self, limit: n.Quantity) -> n.Step:
        return n.Reach(limit)

    def clip(self, region: n.Pipeline) -> n.Step:
        return n.Clip(region)

    def erase(self, region: n.Pipeline) -> n.Step:
        return n.Erase(region)

    def centre(self) -> n.Step:
        return n.Centre()

    def dissolve(self, keys: Any, figures: Any) -> n.Step:
        return n.Dissolve(keys or (), figures or ())

    def bins(self, shape: Token, width: n.Quantity, figures: Any) -> n.Step:
        return n.Bins("square" if shape.type == "SQUARE" else "hexagon", width, figures or ())

    def show(self, unit: Token) -> n.Step:
        return n.Show(UNIT_WORDS[unit.lower()])

    def items(self, *parts: n.Node) -> tuple[n.Node, ...]:
        return parts

    per = arguments = condition = items

    def item(self, value: n.Expression) -> n.Item:
        return n.Item(value)

    def named_item(self, name: Token, value: n.Expression) -> n.Item:
        return n.Item(value, _name(name))

    def relation(self, *words: Token) -> n.Related:
        kind: Any = " ".join(words).lower()
        return n.Related(_NO_TABLE, kind)

    def within(self, _word: Token, distance: n.Quantity) -> n.Related:
        return n.Related(_NO_TABLE, "within", distance)

    def clipped(self, *parts: Token | n.Quantity) -> n.Related:
        distance = parts[-1] if isinstance(parts[-1], n.Quantity) else None
        return n.Related(_NO_TABLE, "within" if distance else "inside", distance, clipped=True)

    def matching(self, *keys: n.KeyMatch) -> n.Related:
        return n.Related(_NO_TABLE, "matching", keys=keys)

    def key_match(self, left: Token, right: Token | None) -> n.KeyMatch:
        return n.KeyMatch(*(n.Name(_name(token), line=token.line or 0) for token in (left, right or left)))

    def related(self, table: Token | n.Pipeline, relation: n.Related) -> n.Related:
        return replace(
            relation, table=n.table(_name(table), line=table.line or 0) if isinstance(table, Token) else table
        )

    def either(self, *parts: n.Expression) -> n.Expression:
        return n.Call("or", parts) if len(parts) > 1 else parts[0]

    def both(self, *parts: n.Expression) -> n.Expression:
        return n.Call("and", parts) if len(parts) > 1 else parts[0]

    def negation(self, _word: Token, condition: n.Expression) -> n.Call:
        return n.Call("not", (condition,))

    def arithmetic(self, left: n.Expression, operator: Token, right: n.Expression) -> n.Call:
        return n.Call({"==": "=", "<>": "!="}.get(operator, str(operator)), (left, right))

    compare = arithmetic

    def equal(self, *sides: n.Expression) -> n.Call:
        return n.Call("=", sides)

    def between(self, value: n.Expression, negation: Token | None, *ends: n.Expression) -> n.Call:
        return _negated(n.Call("between", (value, *ends), line=value.line), negation)

    def among(self, value: n.Expression, negation: Token | None, *options: n.Expression) -> n.Call:
        return _negated(n.Call("in", (value, *options), line=value.line), negation)

    def is_null(self, value: n.Expression, negation: Token | None, _word: Token) -> n.Call:
        return _negated(n.Call("is null", (value,), line=value.line), negation)

    def text_test(self, value: n.Expression, negation: Token | None, word: Token, part: n.Expression) -> n.Call:
        function = "contains" if word.type == "CONTAINS" else f"{word.lower()} with"
        return _negated(n.Call(function, (value, part), line=value.line), negation)

    def negative(self, _sign: Token, value: n.Expression) -> n.Expression:
        if isinstance(value, n.Quantity):
            return replace(value, amount=-value.amount)
        if isinstance(value, n.Literal) and type(value.value) in (int, float):
            return n.Literal(-value.value)  # type: ignore[operator]
        return n.Call("negative", (value,))

    def number(self, token: Token) -> n.Literal:
        return n.Literal(_number(token))

    def quantity(self, amount: Token, unit: Token, by: n.Travel | None) -> n.Quantity:
        name = UNIT_WORDS[unit.lower()]
        return n.Quantity(_number(amount, UNITS[name].size), name, by=by and replace(by, timed=False))

    def travel(self, words: Token, streets: Token) -> n.Travel:
        said: Any = words.lower().split()
        return n.Travel(
            said[0], n.table(_name(streets), line=streets.line or 0).source, "time" in said, "inbound" in said
        )

    def text(self, token: Token) -> n.Literal:
        return n.Literal(_text(token))

    def constant(self, token: Token) -> n.Literal:
        return n.Literal({"TRUE": True, "FALSE": False}.get(token.type))

    def name(self, token: Token) -> n.Name:
        return n.Name(_name(token))

    def call(self, function: Token, arguments: Any, by: Any, condition: Any, per: Any) -> n.Expression:
        """Arguments may follow the condition, as in `sum(parks inside where open, visits)`."""
        where, *later = condition or (None,)
        call = n.Call(
            function[:-1].lower(), (*(arguments or ()), *later), where, per or (), by=by, line=function.line or 0
        )
        operator = FUNCTIONS.get(call.function)
        if operator and operator.role == "operator":  # written as a function, as in contains(NAME, 'park')
            extra = len(call.arguments) - len(operator.parameters)
            if where or per or by or extra < 0 or (extra and not operator.repeats):
                raise fault(call, f"{operator.name} is written {operator.signature}.")
            if operator.name == "negative":
                return self.negative(function, call.arguments[0])
        return call
