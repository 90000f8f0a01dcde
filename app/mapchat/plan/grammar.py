"""The grammar of a plan's text, for lark's LALR parser."""

import re

from mapchat.plan.units import UNIT_WORDS

# How each step is written, for error messages.
USAGE = {
    "let": "let NAME = (from LAYER | …)",
    "from": "from LAYER, or from LAYER in view",
    "filter": "filter BEDS > 100 and TYPE = 'General'",
    "named": "named 'Main Library'",
    "rows": "rows 3, 17",
    "derive": "derive NAME = VALUE, NAME = VALUE",
    "select": "select FIELD, NAME = VALUE",
    "sort": "sort FIELD, -FIELD",
    "take": "take 5, take 1 with ties, or take 2 per FIELD",
    "union": "union TABLE",
    "aggregate": "aggregate (n = count, beds = sum(BEDS))",
    "group": "group FIELD (n = count, beds = sum(BEDS)), or group inside TABLE (n = count)",
    "distinct": "distinct FIELD",
    "share": "share of TABLE, or share of TABLE by FIELD",
    "join": "join TABLE on FIELD = FIELD as NAME",
    "nearest": "nearest TABLE as NAME, or nearest 3 TABLE within 2 km as NAME",
    "locate": "locate TABLE as NAME",
    "intersect": "intersect TABLE as NAME",
    "buffer": "buffer 500 m",
    "reach": "reach 5 min walking on LAYER",
    "clip": "clip TABLE",
    "erase": "erase TABLE",
    "centre": "centre",
    "dissolve": "dissolve, or dissolve by FIELD (n = count)",
    "bins": "bins hexagon 1 km (n = count), or bins square 500 m",
    "show": "show mi",
}
# A name that is one of these is printed in quotes. Most are still read bare, wherever no keyword could stand.
KEYWORDS = (
    *USAGE,
    *("in", "on", "as", "by", "of", "per", "with", "ties", "after", "all", "each", "where", "asc", "desc"),
    *("and", "or", "not", "is", "between", "contains", "starts", "ends", "true", "false", "null"),
    *("inside", "wholly", "containing", "crossing", "bordering", "within", "matching", "clipped"),
    *("hexagon", "square", "center", "walking", "driving", "along"),
)
BARE_NAME = r"[^\W\d]\w*"
_NAME_PART = rf'(?:{BARE_NAME}|"(?:[^"]|"")*"|`[^`]*`)'

_RULES = r"""
plan: let* pipeline
let: _LET NAME "=" (pipeline | "(" pipeline ")")
pipeline: source (_PIPE? step)*
source: _FROM origin (_IN origin)*
origin: NAME [NUMBER] | FUNCTION signed ("," signed)* ")"
signed: [MINUS] NUMBER
?table: NAME -> whole | FUNCTION signed ("," signed)* ")" -> whole | "(" pipeline ")"

?step: _FILTER expression -> filter
     | _NAMED TEXT -> named
     | _ROWS (numbers | ALL) [_AS TEXT] -> rows
     | _DERIVE items -> derive
     | _SELECT (items | ALL) -> select
     | _SORT sort_key ("," sort_key)* -> sort
     | _TAKE (NUMBER | ALL) [_AFTER NUMBER] [_WITH TIES] [per] -> take
     | _UNION table -> union
     | _AGGREGATE (items | _OPENING items ")") -> aggregate
     | _GROUP _BY? items [figures] -> group
     | _GROUP INSIDE table [CLIPPED] [figures] -> group_inside
     | _DISTINCT item -> distinct
     | _SHARE _OF table [_BY expression] -> share
     | _JOIN [EACH] table [relation] [alias] -> join
     | _NEAREST [NUMBER] table [travel] [WITHIN quantity] [alias] -> nearest
     | _LOCATE table [alias] -> locate
     | _INTERSECT table [alias] -> intersect
     | _BUFFER expression -> buffer
     | _REACH quantity -> reach
     | _CLIP table -> clip
     | _ERASE table -> erase
     | (_CENTRE | _CENTER) -> centre
     | _DISSOLVE [_BY items] [figures] -> dissolve
     | _BINS (HEXAGON | SQUARE) quantity [figures] -> bins
     | _SHOW UNIT -> show
numbers: NUMBER ("," NUMBER)*
?figures: "(" items ")"
items: item ("," item)*
item: NAME "=" expression -> named_item | expression
sort_key: [DESCENDING] expression [ASC | DESC]
per: _PER expression ("," expression)*
?alias: _AS NAME

relation: WHOLLY? (INSIDE | CONTAINING) | CROSSING | BORDERING
        | WITHIN quantity -> within
        | CLIPPED (INSIDE? | WITHIN quantity) -> clipped
        | _MATCHING -> matching | _MATCHING? _ON key_match (_AND key_match)* -> matching
key_match: NAME ["=" NAME]

?expression: both (_OR both)* -> either
?both: negation (_AND negation)* -> both
?negation: NOT negation -> negation | comparison
?comparison: sum
    | sum COMPARISON sum -> compare
    | sum "=" sum -> equal
    | sum [NOT] _BETWEEN sum _AND sum -> between
    | sum [NOT] _IN "(" (expression ("," expression)* | pipeline) ")" -> among
    | sum _IS [NOT] NULL -> is_null
    | sum [NOT] (CONTAINS | (STARTS | ENDS) _WITH) sum -> text_test
?sum: product | sum (PLUS | MINUS) product -> arithmetic
?product: unary | product (TIMES | OVER) unary -> arithmetic
?unary: atom | MINUS unary -> negative
?atom: NUMBER -> number | quantity | TEXT -> text | (TRUE | FALSE | NULL) -> constant | NAME -> name
     | "(" expression ")" | "(" pipeline ")"
     | FUNCTION [arguments] [travel] [condition] [per] ")" -> call
quantity: NUMBER UNIT [travel]
travel: TRAVEL NAME
arguments: argument ("," argument)*
?argument: expression | pipeline | related
related: (NAME | "(" pipeline ")") relation
condition: _WHERE expression ("," expression)*

PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
DESCENDING.2: "-"
_OPENING.2: "("
_PIPE: "|"
TRAVEL.3: /(walking|driving)(\s+time)?(\s+inbound)?\s+on\b|along\b(?=\s+[\w"`])/i
COMPARISON: /==|!=|<>|<=|>=|<|>/
NUMBER: /(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?/
TEXT: /'([^']|'')*'/
%ignore /\s+/
%ignore /#[^\n]*/
"""


def is_written_as_plan(text: str) -> bool:
    """Whether typed text starts as a plan does and goes on to a second step, which no question would."""
    second_step = rf"\||\n\s*({'|'.join(USAGE)})\b"
    return bool(re.match(r"(from|let)\s", text, re.IGNORECASE) and re.search(second_step, text))


def grammar() -> str:
    """A line break means no more than a space: each step starts with its own word."""
    units = "|".join(sorted(UNIT_WORDS, key=len, reverse=True))
    words = {terminal: terminal.strip("_").lower() for terminal in re.findall(r"\b_?[A-Z]+\b", _RULES)}
    keywords = [rf"{terminal}.3: /{word}\b(?!\.)/i" for terminal, word in words.items() if word in KEYWORDS]
    names = [
        rf"NAME: /{_NAME_PART}(\.{_NAME_PART})*/",
        rf"FUNCTION.2: /{BARE_NAME}\(/",  # with no space, which tells `year(d)` from `group kind (n = count)`
        rf"UNIT.2: /({units})\b/i",
    ]
    return "\n".join([_RULES, *keywords, *names])
