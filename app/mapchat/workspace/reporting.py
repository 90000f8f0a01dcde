"""Puts a report together from the map and some turns. Importing this loads Qt."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from mapchat.assistant.listing import Listing
from mapchat.assistant.question import Question
from mapchat.conversation.answer import ON_THE_MAP
from mapchat.conversation.standalone import standalone_plan
from mapchat.conversation.turn import Turn
from mapchat.errors import MapChatError
from mapchat.geo.text import counted, one_line, shortened
from mapchat.geo.view import View, mercator_y
from mapchat.memory.analyses import stands_alone
from mapchat.plan import nodes as n
from mapchat.plan.parsing import parse
from mapchat.plan.printing import plan_text
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.render.charts import chart_of
from mapchat.render.headless import ensure_application
from mapchat.render.legend import legend_title
from mapchat.render.pages import Table
from mapchat.render.renderer import Picture
from mapchat.render.report import Finding, Paper, Report, write_report
from mapchat.render.viewport import Viewport
from mapchat.workspace.rendering import picture_after, restacked

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply

_NOMINAL_SIDE = 1000
_MOST_ROWS = 60
_MOST_COLUMNS = 7
_LONGEST_CELL = 200
_LONGEST_TITLE = 120
_MEASURES = (
    "Distances, lengths and areas are geodesic, on WGS 84. “In view” means the map's extent when the question was "
    "asked. The map is drawn in Web Mercator, and its scale holds at its centre."
)


def usual_paper(snapshot: Snapshot) -> Paper:
    return "Letter" if snapshot.units == "imperial" else "A4"


def is_finding(turn: Turn) -> bool:
    """Whether it could go in a report: an answer, and no map command or help."""
    answer = turn.answer
    return answer.status == "answered" and not answer.is_command and bool(answer.plan or turn.provider != "builtin")


def likely_findings(turns: Sequence[Turn], snapshot: Snapshot) -> list[Turn]:
    """The last answer, and those that are on the map as layers."""
    findings = [turn for turn in turns if is_finding(turn)]
    recipes = [layer.entry.recipe for layer in snapshot.visible_layers if layer.entry.recipe]
    by_plan = {_layer_plan(turn, turns, snapshot): turn for turn in findings} if recipes else {}
    mapped = [by_plan[recipe.plan] for recipe in recipes if recipe.plan in by_plan]
    return [turn for turn in findings if turn is findings[-1] or turn in mapped]


def likely_title(findings: Sequence[Turn], snapshot: Snapshot) -> str:
    """What the colours of the map stand for, or else the first question."""
    titles = (legend_title(layer) for layer in snapshot.visible_layers if layer.fills_the_map and layer.entry.recipe)
    questions = (turn.question for turn in findings if stands_alone(turn))
    return as_heading(next(chain(titles, questions), "Map"))


def _layer_plan(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot) -> str | None:
    """The plan that a layer of its answer has. None if it has no plan, or needs an answer that is not among `turns`."""
    from mapchat.assistant.result_layers import mappable  # the window starts without the engine

    try:
        own = parse(standalone_plan(turn, turns, snapshot))
    except MapChatError:
        return None
    return plan_text(replace(own, main=mappable(own.main)))


def as_heading(question: str) -> str:
    text = shortened(one_line(question), _LONGEST_TITLE)
    return text[:1].upper() + text[1:]


def likely_heading(turn: Turn) -> str:
    """A follow-up's words mean nothing to a reader, so it gets its answer's first sentence, or a shorter title."""
    if stands_alone(turn) or turn.provider != "builtin":
        return as_heading(turn.question)
    opening = re.split(r"[:.]\s|\.$", turn.answer.text, maxsplit=1)[0]
    if len(opening) <= _LONGEST_TITLE:
        return as_heading(opening)
    return turn.chart.title if turn.chart and turn.chart.title else opening


def export_report(
    picture: Picture, answers: Sequence[tuple[str, Turn]], path: Path, *, title: str, paper: Paper
) -> None:
    """Each of the `answers` has its heading."""
    ensure_application()
    snapshot, turns = picture.snapshot, [turn for _, turn in answers]
    used = {each for layer in picture.drawn_layers for each in snapshot.lineage_of(layer)}
    used |= {each for turn in turns if turn.answer.plan and turn.provider == "builtin" for each in turn.uses}
    layers = [layer for layer in snapshot.layers if layer.id in used]
    report = Report(
        title=title,
        date=_day(date.today()),
        picture=picture if picture.drawn_layers else None,
        findings=[
            _finding(
                turn, f"{number}. " * (len(turns) > 1), "" if [heading] * len(turns) == [title] else heading, snapshot
            )
            for number, (heading, turn) in enumerate(answers, 1)
        ],
        method=[*_method(turns, layers, snapshot), _MEASURES],
        sources=list(
            dict.fromkeys(_source(layer) for layer in layers if not layer.entry.recipe and not layer.entry.subset)
        ),
        paper=paper,
    )
    write_report(report, path)


def report_reply(reply: "Reply", question: Question, path: Path) -> None:
    """For a script: the map as the window would show it after that answer.

    A map command has no finding of its own, so the answer before it is reported.
    """
    picture = picture_after(question, reply)
    snapshot = restacked(picture.snapshot)
    turn = reply.turn or reply.as_turn(question.text, question.snapshot)
    turns = likely_findings([*question.turns, turn] if not is_finding(turn) else [turn], snapshot)
    height = round(_NOMINAL_SIDE * min(_shape_of(snapshot.view), 2))
    viewport = Viewport.fitting(snapshot.view, _NOMINAL_SIDE, max(height, 1))
    picture = replace(picture, snapshot=snapshot, viewport=viewport)
    title = likely_title([] if question.is_plan else turns, snapshot)
    export_report(
        picture, [(likely_heading(turn), turn) for turn in turns], path, title=title, paper=usual_paper(snapshot)
    )


def _shape_of(view: View) -> float:
    bottom, top = mercator_y([view.south, view.north]).tolist()
    return float((top - bottom) / max(view.width, 1e-9))


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _finding(turn: Turn, number: str, heading: str, snapshot: Snapshot) -> Finding:
    answer, chart, table, note = turn.answer, chart_of(turn), None, ""
    has_rows = len(answer.table.rows) > 1 if answer.table else sum(part.count for part in turn.result or ()) > 1
    if has_rows and (answer.table or not isinstance(answer.value, int | float) or answer.value == answer.count):
        listing = Listing.of(turn, snapshot)
        width = len(listing.headers) - listing.extras * (len(listing.headers) - listing.extras > 1)
        columns, rows = range(min(width, _MOST_COLUMNS)), _row_order(turn, listing)[:_MOST_ROWS]
        cells = [[shortened(listing.text(row, at), _LONGEST_CELL) for at in columns] for row in rows]
        figures = [all(isinstance(cell, int | float | None) for cell in listing.columns[at]) for at in columns]
        table = Table(listing.headers[: len(columns)], cells, figures)
        total = answer.table.row_count if answer.table else answer.count or len(listing)
        cuts = [f"the first {len(rows)} of {total:,} rows"] * (total > len(rows))
        cuts += [f"the first {len(columns)} of {width} columns"] * (width > len(columns))
        note = f"The table has {' and '.join(cuts)}." * bool(cuts)
    text = answer.text
    if turn.listing and (table or chart):
        text = text[: turn.listing[0]] + text[turn.listing[1] :]
    if answer.actions:
        text = text.rpartition(f" {ON_THE_MAP} ")[0] or text
    if turn.provider != "builtin":
        doubts = f" Not supported by the data: {'; '.join(answer.unverified)}." * bool(answer.unverified)
        text, note = re.sub(r"\*\*|__|`|(?m:^#+ )", "", text), f"Worded by {turn.provider}.{doubts} {note}".strip()
    if heading and (repeated := re.match(rf"{re.escape(heading)}[.:](\s+|$)", text, re.IGNORECASE)):
        text = text[repeated.end() :]
    return Finding(number + heading, text, chart, table, note)


def _row_order(turn: Turn, listing: Listing) -> list[int]:
    """Features that the plan left in no order go by their last figure, the highest first, if they have one or two."""
    rows, table = list(range(len(listing))), turn.answer.table
    if table and listing.features and table.row_count == len(rows) and len(table.columns) <= 3:
        cells, is_ranked = listing.columns[len(table.columns) - 1], turn.chart and turn.chart.kind == "bars"
        if not (is_ranked or _is_ordered(turn.answer.plan)):
            rows.sort(key=lambda row: -cell if isinstance(cell := cells[row], int | float) else math.inf)
    return rows


def _is_ordered(plan: str | None) -> bool:
    return plan is None or any(isinstance(step, n.Sort | n.Nearest) for step in parse(plan).main.steps)


def _method(turns: Sequence[Turn], layers: Sequence[MapLayer], snapshot: Snapshot) -> Iterator[str]:
    for number, turn in enumerate(turns, 1):
        if turn.answer.reading:
            is_stale = any(
                (now := snapshot.find(each)) is None or now.data.fingerprint != then
                for each, then in turn.fingerprints.items()
            )
            asked = f" It was answered on {_day(turn.asked_at.astimezone().date())}, and its data has changed since."
            yield f"{f'{number}. ' * (len(turns) > 1)}{turn.answer.reading}.{asked * is_stale}"
    plans = [_layer_plan(turn, turns, snapshot) for turn in turns]
    for layer in layers:
        if recipe := layer.entry.recipe:
            state = " (frozen)" * bool(recipe.frozen and recipe.plan)
            shown = [number for number, plan in enumerate(plans, 1) if plan == recipe.plan]
            answer = f"shows answer {shown[0]}" if shown and len(turns) > 1 else "shows this answer"
            yield f"Layer “{layer.name}”{state}{f' {answer}' if shown else f': {recipe.reading or layer.provenance}'}."


def _source(layer: MapLayer) -> str:
    """The layer's line among a report's sources. It names the file but not its folder."""
    source, stamp = layer.entry.source, layer.data.stamp
    changed = max((each[1] for each in stamp), default=0) if isinstance(stamp, tuple) else 0
    parts = [source.path.name, counted(len(layer.data), "row" if layer.data.is_table else "feature")]
    parts += [f"last changed {_day(datetime.fromtimestamp(changed / 1e9).date())}"] * bool(changed)
    if remote := source.remote:
        parts = [
            remote.address,
            parts[1],
            "read on its server" if remote.on_server else remote.age,
            *[f"only for {remote.area_text}"] * bool(remote.area),
        ]
    warnings = () if layer.data.is_table else layer.data.warnings  # a table's say how it could be put on the map
    return " ".join([f"{layer.name}: {', '.join(parts)}.", *warnings, layer.entry.credit]).strip()
