"""Words for a result whose rows are figures or groups."""

import heapq
from dataclasses import replace

from mapchat.assistant.phrasing import statistics
from mapchat.assistant.phrasing.findings import percent_text
from mapchat.assistant.phrasing.lists import add_distance
from mapchat.assistant.phrasing.rankings import superlative
from mapchat.assistant.phrasing.text import NAMED_IN_TEXT, Wording, before_cell
from mapchat.engine.columns import ResultColumn
from mapchat.geo.text import and_list, counted
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import before_summary, distance_target
from mapchat.plan.wording.clauses import AMOUNTS
from mapchat.plan.wording.names import Term, plural_of
from mapchat.project.features import MAX_LISTED

_MOST_FIGURES = 8
_MOST_PERIODS = 24  # that are all named, so that a year does not stop at October
_FEW = 2
_COUNT = n.Call("count")


def add_table(words: Wording) -> None:
    plan = words.result.plan
    if plan.source.origin.name == "view" and statistics.add_rate_of_totals(words):
        return
    match [step for step in plan.steps[len(before_summary(plan).steps) :] if not isinstance(step, n.Show)]:
        case [n.Aggregate((n.Item(n.Call("separation")),))]:
            add_distance(words, None)
        case [n.Aggregate((n.Item(value),))] if words.count and (to := distance_target(value, words.rows)):
            add_distance(words, to)
        case [n.Aggregate((n.Item(n.Call("min", (n.Call("distance", (n.Pipeline() as end,)),), None)),))] if (
            words.count == 1
        ):
            add_distance(words, end)
        case [n.Dissolve(), *_] if statistics.add_ground(words):
            pass
        case [n.Aggregate((n.Item(value),))]:
            statistics.add_statistic(words, value)
        case [n.Aggregate(), *later] if all(isinstance(step, n.Derive | n.Select) for step in later):
            statistics.add_figures(words)
        case [n.Share() as step]:
            statistics.add_share(words, step)
        case [n.Distinct(key)]:
            size, name = words.result.frame.size, words.term(key.value).quantity
            values = f"{size:,} different {kinds}" if size > 1 and (kinds := plural_of(name)) else ""
            values = values or f"{counted(size, 'different value')} of {name}"
            _add_rows(words, f"{values} among {words.the_features()}")
        case [n.Group() | n.GroupInside() as step, *later] if not any(
            isinstance(each, n.Summary | n.Union) for each in later
        ):
            _add_groups(words, step, later)
        case _:
            _add_rows(words, words.reader.rows(plan))


def _add_groups(words: Wording, step: n.Group | n.GroupInside, later: list[n.Step]) -> None:
    result, by = words.result, _grouped_by(words, step)
    terms = [words.term(item.value) if item.value != _COUNT else None for item in step.figures]
    match terms, later:
        case [term], [] if len(result.groups) > _FEW and (lead := _leading_group(words, term, by)):
            _add_rows(words, lead, f". By {_in_short(words, step, by)}: ")
        case [term], [n.Sort((n.SortKey(n.Name() as key, highest),)), n.Take(int() as count, 0, _, ())] if (
            key.name not in step.schema.keys and result.frame.size
        ):
            most = _most(words, term, highest)
            if count == result.frame.size == 1:
                _add_rows(words, f"The {by} with {most}", " is ")
            else:
                _add_rows(words, f"By {by}, the {result.frame.size:,} with {most}")
        case [term], [
            n.Filter(n.Call(">" | ">=" | "<" | "<=" as test, (n.Name(name), n.Literal() | n.Quantity() as limit)))
        ] if name == step.figures[0].name and words.things:
            amount, rows = words.reader.value(limit), words.things.words()
            amount = f"{int(amount):,}" if amount.isdigit() and len(amount) > 4 else amount
            reach = (
                f"{AMOUNTS[test]} {amount} {rows}"
                if term is None
                else f"{rows} whose {term.quantity} is {AMOUNTS[test].replace('fewer', 'less')} {amount}"
            )
            _add_rows(words, f"Each {by} with {reach}")
        case [_, _, *_], [] if lead := _totals_of_sides(words, step):
            _add_rows(words, lead, f". By {by}: ")
        case _:
            figures = and_list([term.words if term else "number" for term in terms])
            joint = "in" if all(term and term.counts for term in terms) else "of"
            lead = words.features() if terms in ([], [None]) else f"{figures} {joint} {words.the_features()}"
            clauses = (words.reader.clause(later, at) for at in range(len(later)))
            _add_rows(words, ", ".join([lead, f"by {by}", *filter(None, clauses)]))
    if isinstance(step, n.GroupInside) and (ungrouped := result.caveats.ungrouped):
        noun = (words.things.noun.one if ungrouped == 1 else words.things.noun.many) if words.things else "of them"
        words.out.sentence(f"{ungrouped:,} {noun} {'lies' if ungrouped == 1 else 'lie'} in no {by}.")


def _totals_of_sides(words: Wording, step: n.Group | n.GroupInside) -> str | None:
    """Words for each column's total in a table of counts side by side, as of two years; else None."""
    counts = [is_call(item.value, "count") for item in step.figures]
    columns = [column for column in words.result.columns if column.role == "asked"]
    if not (words.things and words.result.frame.size <= MAX_LISTED) or not all(
        each and each.where and not each.arguments for each in counts
    ):
        return None
    totals = (
        f"{column.values.numbers().sum():,.0f} {'in' if column.term[:4].isdigit() else 'for'} {column.term}"
        for column in columns
    )
    steps = [each for each in words.rows.steps if not (isinstance(each, n.Filter) and _only_joins(each, counts))]
    things = words.reader.things(replace(words.rows, steps=tuple(steps)))
    return f"{things.words()}: {and_list([*totals])}" if things else None


def _only_joins(step: n.Filter, counts: list[n.Call | None]) -> bool:
    """Whether the filter keeps just the rows that one side or another counts."""
    sides = [each.where for each in counts if each]
    match step.condition:
        case n.Call("in", (field, *values)):
            return sides == [n.Call("=", (field, value)) for value in values]
        case n.Call("or", options):
            return sides == [*options]
    return False


def _grouped_by(words: Wording, step: n.Group | n.GroupInside) -> str:
    if isinstance(step, n.Group):
        return and_list([words.term(key.value).quantity for key in step.keys])
    things = words.reader.things(step.polygons)
    return things.words(is_one=True) if things else words.reader.grouping(step).removeprefix("per ")


def _in_short(words: Wording, step: n.Group | n.GroupInside, by: str) -> str:
    things = words.reader.things(step.polygons) if isinstance(step, n.GroupInside) else None
    return things.noun.short if things and not things.name else by


def _most(words: Wording, term: Term | None, highest: bool) -> str:
    """Words such as "the most potholes" or "the highest average cost". With no `term`, features are counted."""
    rows = words.things.words() if words.things else words.reader.rows(words.rows).removeprefix("the ")
    rows = f"of the {rows}" if " shown earlier" in rows and term is None else rows
    if term is None:
        return superlative(Term(rows, counts=True), highest)
    if term.words.startswith("share that "):
        return superlative(Term(f"share of {rows}{term.words.removeprefix('share')}"), highest)
    return f"{superlative(term, highest)} {'in' if term.counts else 'of'} {rows}"


def _leading_group(words: Wording, term: Term | None, by: str) -> str | None:
    """None if several groups share the top."""
    result = words.result
    key, figure = result.columns[:2]
    (name, top), (_, second) = heapq.nlargest(2, result.groups, key=lambda group: group[1] or 0)
    if top == second or not top or not words.things:
        return None
    share = f" of {words.count:,}, or {percent_text(top, words.count)}" if term is None else ""
    return f"The {by} with {_most(words, term, True)} is {_key(words, key, name)} ({words.spoken(figure, top)}{share})"


def _add_rows(words: Wording, lead: str, opening: str = ": ") -> None:
    """The first rows, each as its keys with its figures in brackets. Groups that hold nothing are left to the card."""
    result, out = words.result, words.out
    keys = [column for column in result.columns if column.role == "key"]
    figures = [column for column in result.columns if column.role == "asked"][:_MOST_FIGURES]
    if result.groups and len(figures) == 1:
        total = len(result.groups)
        first = result.groups[: total if keys[0].type.period and total <= _MOST_PERIODS else NAMED_IN_TEXT]
        rows = [f"{_key(words, keys[0], key)} ({words.cell(figures[0], value)})" for key, value in first]
    else:
        titled = len(figures) > 1
        cells = [[f"{_short(column)} {cell}" if titled else cell for cell in words.cells(column)] for column in figures]
        names = [[_key(words, column, key) for key in column.cells()[:NAMED_IN_TEXT]] for column in keys]
        total = result.frame.size if keys or figures else 0
        rows = [
            _row([column[at] for column in names], [column[at] for column in cells], total)
            for at in range(min(total, NAMED_IN_TEXT))
        ]
    out.sentence(lead)
    with out.listed(len(rows), total):
        out.add(opening + (", ".join(rows) or (counted(result.frame.size, "shape") if result.frame.size else "none")))


def _short(column: ResultColumn) -> str:
    """What goes before its cell."""
    return "count" if column.value == _COUNT else before_cell(column.term)


def _row(names: list[str], cells: list[str], total: int) -> str:
    if not names:
        return and_list(cells) if total == 1 else f"({'; '.join(cells)})"
    return " / ".join(names) + (f" ({'; '.join(cells)})" if cells else "")


def _key(words: Wording, column: ResultColumn, key: object) -> str:
    """A group's key as text. A number gets its noun, as in "district 3", so that it is not taken for a figure."""
    if isinstance(key, bool):
        return "yes" if key else "no"
    if column.type.period == "hour":
        return f"{key}:00"
    steps = [step for step in words.result.plan.steps if isinstance(step, n.GroupInside | n.Bins)]
    if (
        not steps
        or not isinstance(key, int | float)
        or column.field is None
        or column.field.name not in ("label", "cell")
    ):
        return str(key)
    layers = steps[-1].polygons.schema.layers if isinstance(steps[-1], n.GroupInside) else ()
    names = layers[0].data.label_column if layers else None
    return f"{layers[0].title(names.name) if names else column.term} {key}"
