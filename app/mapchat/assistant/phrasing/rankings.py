"""The lead of a ranking: "The 3 largest parks in view", "The fire station nearest to Main Library"."""

import re

from mapchat.assistant.phrasing.text import Wording
from mapchat.geo.shapes import Kind
from mapchat.geo.text import and_list
from mapchat.plan import nodes as n
from mapchat.plan.reading.pipelines import RANKS
from mapchat.plan.travel import manner
from mapchat.plan.wording.measures import defined_in, expanded, measure, ordinal
from mapchat.plan.wording.names import Term, holds_years

_ADJECTIVES = RANKS | {"area": ("smallest", "largest")}


def ranking(words: Wording) -> str | None:
    """A phrase that the names can follow. None if the rows are no ranking."""
    steps = [step for step in words.rows.steps if not isinstance(step, n.Derive | n.Locate)]
    match steps:
        case [*_, n.Sort(keys) as sort, n.Take(int() as wanted) as take]:
            before = words.rows.upto(next(at for at, step in enumerate(words.rows.steps) if step is sort))
        case [*_, n.Sort((key,)), n.Take(None, 0, _, ())]:
            return _sorted(words, key)
        case _:
            return None
    things, size = words.reader.subject(before), words.result.frame.size
    ties = f" ({size:,} tie)" if wanted == 1 < size and not take.per else ""
    if things is None or len(keys) > 1 or (take.skip and wanted > 1):
        among = (things.words() if things else words.reader.rows(before)).removeprefix("the ")
        return f"Of the {among}, {words.reader.ranking(sort, take)}{ties}"
    count = wanted if take.per else size if wanted > 1 else 1
    is_one = count == 1 and not ties
    adjective, tail = _order(words, keys[0], f"{ordinal(take.skip + 1)} " * bool(take.skip))
    each = f"for each {and_list([words.term(value).quantity for value in take.per])}" if take.per else ""
    number = f"{count:,}" if count > 1 else ""
    if things.findings or "earlier" in things.scope or (things.scope and things.clauses):
        one = "" if adjective or number or tail.startswith(("nearest", "farthest")) else "one" if is_one else "ones"
        parts = [f"Of the {things.words()}, the", number, adjective, one, tail, each]
    else:
        parts = ["The", number, adjective, things.words(is_one=is_one), tail, each]
    return " ".join(filter(None, parts)) + ties


def _sorted(words: Wording, key: n.SortKey) -> str | None:
    """The count and order of a sorted list, such as "12 parks, largest first"; None if it has no such words."""
    at = max(at for at, step in enumerate(words.rows.steps) if isinstance(step, n.Sort))
    things = words.reader.subject(words.rows.upto(at), needs_view=words.result.outside_view != 0)
    if things is None or words.count < 2 or words.rows.steps[at + 2 :] or key.value.type.base == "text":
        return None
    adjective, tail = _order(words, key, "")
    return f"{things.counted(words.count)}, {adjective or tail.removeprefix('with the ')} first"


def winner(words: Wording, table: n.Pipeline) -> str | None:
    """Such as "ward with the most parks", for a side plan that gives the name of a ranking's winner."""
    match table.steps:
        case (*before, n.Sort((key,)), n.Take(1, skip, _, ()), n.Select((n.Item(n.Call("label")),))):
            rows = table.upto(len(before))
            if things := words.reader.subject(rows):
                adjective, tail = _order(words, key, f"{ordinal(skip + 1)} " * bool(skip), rows)
                return " ".join(filter(None, [adjective, things.words(is_one=True), tail]))
    return None


def _order(words: Wording, key: n.SortKey, place: str, rows: n.Pipeline | None = None) -> tuple[str, str]:
    """The words before the noun, and those after it. `place` is "2nd " or the like, and `rows` are a side plan's."""
    value, schema = (
        (expanded(key.value, defined_in(rows)), rows.schema) if rows else (words.meaning(key.value), words.rows.schema)
    )
    match value:
        case n.Call("distance", (n.Pipeline() as table,)):
            end = "farthest from" if key.descending else "nearest to"
            return "", f"{place}{end} {words.reader.any_of(table)}{manner(value.by)}"
        case n.Call(name) if name in _ADJECTIVES and (name, schema.shape) != ("length", Kind.POLYGON):
            return place + _ADJECTIVES[name][key.descending], ""
    term = measure(words.reader, value, schema)
    if value.type.base == "text":
        return "", f"{place}{'last' if key.descending else 'first'} by {term.words}"
    if value.type.base == "date" or (isinstance(value, n.Name) and any(map(holds_years, value.field.stored))):
        end = place + ("latest" if key.descending else "earliest")
        return "", f"{term.words} {end}" if re.fullmatch(r"[a-z]+ed", term.words) else f"with the {end} {term.words}"
    return "", f"with {superlative(term, key.descending, place)}"


def superlative(term: Term, highest: bool, place: str = "") -> str:
    """The term's highest or lowest in words, such as "the most beds" or "the lowest average cost"."""
    pair = ("fewest", "most") if term.counts else ("lowest", "highest")
    pair = ("least", "greatest") if term.words.startswith(("highest", "lowest")) else pair
    return f"the {place}{pair[highest]} {term.words}"
