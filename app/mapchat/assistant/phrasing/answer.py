"""The whole of an answer's text: its opening, its report and its remarks."""

from dataclasses import replace

from mapchat.assistant.phrasing import lists, statistics, tables
from mapchat.assistant.phrasing.remarks import outside_view_remark, remarks
from mapchat.assistant.phrasing.sources import sources_remark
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
        if command == "zoom" and words.subject.is_named_feature:
            out.add(".")
        else:
            lists.add_names(words)
        if command == "zoom":
            return out
    else:
        is_figure_for_each = result.lists_features and not (lists.is_plain_list(words) or words.subject.conditions)
        if yes_or_no and count and not is_figure_for_each:  # the words for none begin with their own "No"
            out.add("Yes.")
        _add_report(words, place)
    if result.outside_view and not (place and not count):
        out.sentence(outside_view_remark(words))
    for remark in remarks(words):
        out.sentence(remark)
    if sources := sources_remark(result, out.text):
        out.sentence(sources)
    return out


def _add_report(words: Wording, place: str | None) -> None:
    result = words.result
    is_empty = result.count == 0 and not any(isinstance(step, n.Share) for step in summaries(result.plan))
    if place and _add_both_figures(words, place):
        return
    if sides := side_plans(result.plan):
        statistics.add_sides(words, sides)
    elif result.lists_features or (is_empty and len(result.columns) <= 1 + len(result.plan.schema.keys)):
        lists.add_list(words)
    else:
        tables.add_table(words)


def _add_both_figures(words: Wording, place: str) -> bool:
    """Leads with what is in view, and with what the whole place has. Returns whether that is all there is to say."""
    result, things = words.result, words.things
    if things and things.place:
        rest, column = replace(things.placeless, scope="").words(), main_figure(result.everywhere)
        if column and column.value and len(result.columns) == 1:
            term = words.term(column.value)
            heading = f"{term.words} {'in' if term.counts else 'of'} {rest}"
            words.out.sentence(f"{heading}: {_both_figures(words, things.place)}")
            return True
        if lists.is_plain_list(words):
            words.out.sentence(f"{rest}: {_both_figures(words, things.place).removesuffix('.')}")
            lists.add_names(words, ". In view: ")
            return True
    words.out.sentence(_both_figures(words, (things and things.place) or place))
    return False


def _both_figures(words: Wording, place: str) -> str:
    result = words.result
    here, there = main_figure(result.columns), main_figure(result.everywhere)
    if here and there:
        return f"{words.first(here)} in view, {words.first(there)} in all of {place}."
    counts = f"{words.count:,} in view, {words.count + (result.outside_view or 0):,} in all of {place}"
    figures = [f"{column.term} {words.cells(column)[0]}" for column in result.everywhere]
    return f"{counts} ({'; '.join(figures)})." if figures else f"{counts}."
