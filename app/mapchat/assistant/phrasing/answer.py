"""The whole of an answer's text: its opening, its report and its remarks."""

from mapchat.assistant.phrasing import lists, tables
from mapchat.assistant.phrasing.remarks import outside_view_remark, remarks
from mapchat.assistant.phrasing.text import Text, Wording
from mapchat.engine.headline import main_figure
from mapchat.engine.result import Result
from mapchat.plan import nodes as n
from mapchat.plan.subject import Subject, side_plans, summaries
from mapchat.project.snapshot import Snapshot


def place_cut_by_view(result: Result) -> str | None:
    """The place that the question named, if some of its matches are out of sight."""
    is_cut = result.outside_view or [column.cells() for column in result.everywhere] not in ([], _figures(result))
    return " and ".join(Subject.of(result.plan).place_names) or None if is_cut else None


def _figures(result: Result) -> list[list[object]]:
    return [[*column.cells()] for column in result.columns] if result.everywhere else []


def phrased(result: Result, snapshot: Snapshot, command: str = "", *, yes_or_no: bool = False) -> Text:
    """`command` is "zoom" or "select", if the features are for that."""
    words = Wording(result, snapshot)
    out, count, place = words.out, words.count, place_cut_by_view(result)
    if command and count:
        out.add(f"{'Zoomed to' if command == 'zoom' else 'Selected'} {words.features()}")
        lists.add_names(words)
        if command == "zoom":
            return out
    else:
        if yes_or_no and (count or not result.caveats.unusable):
            out.add("Yes." if count else "Not in view." if result.outside_view else "No.")
        if place:
            out.sentence(_both_figures(words, place))
        is_empty = result.count == 0 and not any(isinstance(step, n.Share) for step in summaries(result.plan))
        if sides := side_plans(result.plan):
            tables.add_sides(words, sides)
        elif result.lists_features or (is_empty and len(result.columns) <= 1 + len(result.plan.schema.keys)):
            lists.add_list(words)
        else:
            tables.add_table(words)
    if result.outside_view and not (place and not count):
        out.sentence(outside_view_remark(result))
    for remark in remarks(result, snapshot):
        out.sentence(remark)
    return out


def _both_figures(words: Wording, place: str) -> str:
    result = words.result
    here, there = main_figure(result.columns), main_figure(result.everywhere)
    if here and there:
        return f"{words.cells(here)[0]} in view, {words.cells(there)[0]} in all of {place}."
    counts = f"{words.count:,} in view, {words.count + (result.outside_view or 0):,} in all of {place}"
    figures = [f"{column.title} {words.cells(column)[0]}" for column in result.everywhere]
    return f"{counts} ({'; '.join(figures)})." if figures else f"{counts}."
