"""Words for a result whose rows are figures or groups."""

from mapchat.assistant.phrasing.lists import add_distance
from mapchat.assistant.phrasing.text import NAMED_IN_TEXT, Wording
from mapchat.engine.columns import ResultColumn
from mapchat.geo.text import and_list, counted
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import before_summary, distance_target

_MOST_FIGURES = 8


def add_table(words: Wording) -> None:
    plan = words.result.plan
    match [step for step in plan.steps[len(before_summary(plan).steps) :] if not isinstance(step, n.Show)]:
        case [n.Aggregate((n.Item(n.Call("separation")),))]:
            add_distance(words, None)
        case [n.Aggregate((n.Item(value),))] if words.count and (to := distance_target(value, words.rows)):
            add_distance(words, to)
        case [n.Aggregate((n.Item(value),))]:
            _add_statistic(words, value)
        case [n.Aggregate(), *later] if all(isinstance(step, n.Derive | n.Select) for step in later):
            _add_figures(words)
        case [n.Share() as step]:
            _add_share(words, step)
        case [n.Distinct(key)]:
            values = counted(words.result.frame.size, "distinct value")
            _add_rows(words, f"{values} of {words.reader.value(key.value)} among {words.features()}")
        case [n.Group() | n.GroupInside() as step, *later] if not any(
            isinstance(each, n.Summary | n.Union) for each in later
        ):
            _add_groups(words, step, later)
        case _:
            reading = words.reader.rows(plan)
            _add_rows(words, reading[0].upper() + reading[1:])


def add_sides(words: Wording, sides: list[n.Pipeline]) -> None:
    """Figures that each have a plan of their own."""
    for side, column in zip(sides, words.result.columns[-len(sides) :], strict=True):
        title = words.reader.value(side)
        words.out.sentence(f"{title[0].upper()}{title[1:]} is {words.cells(column)[0]}.".replace("is no v", "has no v"))


def _add_statistic(words: Wording, value: n.Expression) -> None:
    (column,), total = words.result.columns, is_call(value, "sum")
    is_whole = (
        total
        and not total.where
        and any(total.type.dimension)
        and words.subject.name
        and not words.result.caveats.clipped
    )
    title = words.reader.value(total.arguments[0] if total and is_whole else value, words.rows.schema)
    if words.result.value is None:
        words.out.sentence(f"There is no {title} for {words.features()}.")
    else:
        words.out.sentence(f"The {title} is {words.cells(column)[0]}, for {words.features()}.")


def _add_figures(words: Wording) -> None:
    def figure(column: ResultColumn) -> str:
        meaning = words.reader.value(column.value, words.rows.schema) if column.value else column.title
        name = meaning if meaning == column.title else f"{column.title} ({meaning})"
        return f"{name} is {words.cells(column)[0]}".replace(" is no value", " has no value")

    words.out.sentence(f"For {words.features()}: {'; '.join(map(figure, words.result.columns))}.")


def _add_share(words: Wording, step: n.Share) -> None:
    whole, (part, total, _) = words.reader.target(step.whole), words.result.columns
    if words.result.value is None:
        words.out.sentence(f"There is nothing to take a share of: no {whole}.")
        return
    figures = " of ".join(words.amount(column.cells()[0], column.type.unit) for column in (part, total))
    measure = f" {words.reader.value(step.by, words.rows.schema)}" if step.by else ""
    share = words.figure(words.result.value, "%")
    words.out.sentence(f"{share} ({figures}{measure}): {words.features()}, out of {whole.removeprefix('the ')}.")


def _add_groups(words: Wording, step: n.Group | n.GroupInside, later: list[n.Step]) -> None:
    reader, is_count = words.reader, [item.value for item in step.figures] == [n.Call("count")]
    figures = "" if is_count else f"{reader.items(step.figures, words.rows.schema)} of "
    clauses = [reader.grouping(step), *(reader.clause(later, at) for at in range(len(later)))]
    _add_rows(words, ", ".join([f"{figures}{words.features()}", *filter(None, clauses)]))
    if isinstance(step, n.GroupInside) and (ungrouped := words.result.caveats.ungrouped):
        words.out.sentence(f"{ungrouped:,} lie in none of those polygons.")


def _add_rows(words: Wording, lead: str) -> None:
    """The first rows, each as its keys with its figures in brackets. Groups that hold nothing are left to the card."""
    result, out = words.result, words.out
    keys = [column for column in result.columns if column.role == "key"]
    figures = [column for column in result.columns if column.role == "asked"][:_MOST_FIGURES]
    if result.groups and len(figures) == 1:
        first, total = result.groups[:NAMED_IN_TEXT], len(result.groups)
        rows = [f"{_key(words, keys[0], key)} ({words.cell(figures[0], value)})" for key, value in first]
    else:
        titled = len(figures) > 1
        cells = [[f"{column.title} {cell}" if titled else cell for cell in words.cells(column)] for column in figures]
        names = [[_key(words, column, key) for key in column.cells()[:NAMED_IN_TEXT]] for column in keys]
        total = result.frame.size if keys or figures else 0
        rows = [
            _row([column[at] for column in names], [column[at] for column in cells], total)
            for at in range(min(total, NAMED_IN_TEXT))
        ]
    out.sentence(lead)
    with out.listed(len(rows), total):
        out.add(f": {', '.join(rows) or (counted(result.frame.size, 'shape') if result.frame.size else 'no groups')}")


def _row(names: list[str], cells: list[str], total: int) -> str:
    if not names:
        return and_list(cells) if total == 1 else f"({'; '.join(cells)})"
    return " / ".join(names) + (f" ({'; '.join(cells)})" if cells else "")


def _key(words: Wording, column: ResultColumn, key: object) -> str:
    """As "district 3 (4)", since "3 (4)" could be read either way round."""
    if isinstance(key, bool):
        return "yes" if key else "no"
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
    return f"{layers[0].title(names.name) if names else column.title} {key}"
