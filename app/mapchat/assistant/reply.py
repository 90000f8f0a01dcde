"""An answer on its way to the store, the dock or a command's output."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mapchat.assistant.phrasing import Phraser, place_cut_by_view
from mapchat.conversation.answer import Action, Answer, Choice, Feature
from mapchat.conversation.request import Request
from mapchat.conversation.turn import Link, Turn, store_features
from mapchat.errors import QueryError
from mapchat.memory.sessions import utc_now
from mapchat.plan.v1 import DISTANCE, Query
from mapchat.planner.plans import Plan
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import ALL_FIELDS
from mapchat.project.snapshot import Snapshot
from mapchat.query.describe import Describer
from mapchat.query.result import MAX_LISTED, Result
from mapchat.query.uses import fields_used

_CHANGES_STORED = 20  # of `entered` and of `left`; the text has their exact numbers


@dataclass
class Reply:
    answer: Answer  # without features, which `full_answer` adds
    result: Result | None = None
    links: list[Link] = field(default_factory=list)
    listing: tuple[int, int] | None = None
    entered: FeatureSet | None = None
    left: FeatureSet | None = None
    uses: dict[str, list[str]] = field(default_factory=dict)
    provider: str = "builtin"
    doubts: list[tuple[int, int]] = field(default_factory=list)
    about_memory: bool = False
    request: Request | None = None
    sent: list[dict[str, Any]] = field(default_factory=list)  # each request to a model, exactly
    turn: Turn | None = None  # once stored; None if a reset dropped it

    @classmethod
    def about_everything(cls, text: str, snapshot: Snapshot, **answer: Any) -> "Reply":
        """Text that may quote any field of any layer."""
        uses = {layer.id: [ALL_FIELDS] for layer in snapshot.layers}
        return cls(Answer(**{"status": "answered", "text": text} | answer), uses=uses)

    def as_turn(self, question: str, snapshot: Snapshot) -> Turn:
        changes: dict[str, object] = {
            name: _listed(features.sliced(0, _CHANGES_STORED), snapshot, properties=False)
            for name, features in (("entered", self.entered), ("left", self.left))
            if features is not None
        }
        changes |= {"groups": self.answer.groups[:MAX_LISTED], "empty_groups": self.answer.empty_groups[:MAX_LISTED]}
        figures = (self.result and self.result.figures) or ()
        return Turn(
            asked_at=utc_now(),
            question=question,
            view=snapshot.view,
            answer=self.answer.model_copy(update=changes),
            result=store_features(self.result.features, snapshot) if self.result else None,
            figures=[float(f"{figure:.10g}") if np.isfinite(figure) else None for figure in figures] or None,
            figure_field=self.result.figure_field if self.result else None,
            links=self.links,
            listing=self.listing,
            uses=self.uses,
            fingerprints={layer: snapshot.layer(layer).data.fingerprint for layer in self.uses if snapshot.find(layer)},
            provider=self.provider,
            doubts=self.doubts,
            about_memory=self.about_memory,
        )

    def debug_text(self) -> str:
        """The bounds and the counts in view, then exactly what was sent or, with no model, the Request."""
        if self.request is None:
            return ""
        context = self.request.map_context
        lines = [f"Bounds: {','.join(f'{edge:.5f}' for edge in context.bounds)}"]
        for layer in context.layers:
            hidden = "" if layer.visible else " (hidden)"
            lines.append(f"{layer.name}: {layer.in_extent_count:,} of {layer.total_count:,} in view{hidden}")
        titled = [(f"Sent to {self.provider}, request {number}:", body) for number, body in enumerate(self.sent, 1)]
        for title, body in titled or [("Nothing was sent. The Request:", self.request.model_dump(mode="json"))]:
            lines += ["", title, json.dumps(body, ensure_ascii=False, indent=1)]
        return "\n".join(lines)

    def full_answer(self, snapshot: Snapshot) -> Answer:
        if self.result is None:
            return self.answer
        distances = self.result.figures if self.result.figure_field == DISTANCE else None
        changes = {"features": _listed(self.result.features, snapshot, distances=distances)}
        if self.entered is not None and self.left is not None:
            changes |= {"entered": _listed(self.entered, snapshot), "left": _listed(self.left, snapshot)}
        return self.answer.model_copy(update=changes)


def _listed(
    features: FeatureSet, snapshot: Snapshot, *, properties: bool = True, distances: list[float] | None = None
) -> list[Feature]:
    listed: list[Feature] = []
    for layer_id, rows in features.sliced(0, MAX_LISTED).items():
        layer = snapshot.layer(layer_id)
        cells = layer.data.properties(rows) if properties else [{} for _ in rows]
        for row, label, found in zip(rows.tolist(), layer.labels(rows), cells, strict=True):
            metres = distances[len(listed)] if distances else np.inf
            distance = round(metres, 2) if np.isfinite(metres) else None
            listed.append(
                Feature.model_construct(layer=layer.name, row=row, label=label, properties=found, distance_m=distance)
            )
    return listed


def computed_reply(query: Query, result: Result, snapshot: Snapshot, turns: Sequence[Turn], plan: Plan) -> Reply:
    command = "" if plan.intent == "query" else plan.intent
    text = Phraser(query, result, snapshot).answer(command, yes_or_no=plan.yes_or_no)
    before = None if command else _same_question_elsewhere(query, snapshot, turns)
    entered, left = (None, None) if before is None else (result.features - before, before - result.features)
    if entered is not None and left is not None:
        text.sentence(f"Since the view moved, {len(entered):,} entered and {len(left):,} left.")
    for note in plan.notes:
        text.sentence(note)
    answer = Answer(
        status="answered",
        text=text.text,
        count=len(result.features),
        value=result.value,
        unit=result.unit,
        groups=result.groups,
        empty_groups=result.empty_groups,
        outside_view=result.outside_view,
        actions=_actions(command, result, snapshot),
        query=query,
        reading=Describer(query, snapshot).reading(),
        choices=[] if command else _next_steps(query, result),
    )
    return Reply(answer, result, text.links, text.listing, entered, left, fields_used(query, result.features, snapshot))


def _next_steps(query: Query, result: Result) -> list[Choice]:
    """The way to the matches that are out of sight."""
    if place := place_cut_by_view(query, result):
        return [Choice(label=f"Zoom to {place}", question=f"Zoom to {place}")]
    if result.outside_view and not len(result.features):
        return [Choice(label="Look outside the view too", question="And anywhere?")]
    return []


def _actions(command: str, result: Result, snapshot: Snapshot) -> list[Action]:
    if command == "select" and len(result.features):
        return [Action(type="select")]
    extent = snapshot.extent_of(result.features) if command == "zoom" else None
    return [Action(type="zoom", bounds=extent.padded())] if extent else []


def _same_question_elsewhere(query: Query, snapshot: Snapshot, turns: Sequence[Turn]) -> FeatureSet | None:
    """What the same steps gave when they were last run, if the view has moved since."""
    last = next(
        (turn for turn in reversed(turns) if turn.answer.query and turn.answer.query.steps == query.steps), None
    )
    if last and last.view != snapshot.view and query.subject.scope == "view" and not query.subject.coordinates:
        with suppress(QueryError):
            return last.features(snapshot)
    return None
