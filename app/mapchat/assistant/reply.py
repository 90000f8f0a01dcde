"""An answer on its way to the store, the dock or a command's output."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mapchat.assistant.card_table import card_table
from mapchat.assistant.charting import chart_for
from mapchat.assistant.computing import Computed
from mapchat.assistant.phrasing import phrased, place_cut_by_view
from mapchat.assistant.tabling import listed_features, table_features, table_of
from mapchat.conversation.answer import Action, Answer, Choice, Group
from mapchat.conversation.request import Request
from mapchat.conversation.turn import Link, Turn, store_features
from mapchat.engine.headline import GROUPS_AT_ONCE
from mapchat.engine.result import Result
from mapchat.errors import QueryError
from mapchat.language.deciding import Understood
from mapchat.memory.sessions import utc_now
from mapchat.plan import nodes as n
from mapchat.plan.printing import plan_text
from mapchat.plan.reading import Reader
from mapchat.progress import in_batches
from mapchat.project.features import MAX_LISTED, FeatureSet
from mapchat.project.map_layer import ALL_FIELDS, MapLayer
from mapchat.project.snapshot import Snapshot

_CHANGES_STORED = 20  # of `entered` and of `left`; the text has their exact numbers


@dataclass
class Reply:
    answer: Answer  # without features, which `full_answer` adds
    features: FeatureSet | None = None
    computed: Computed | None = None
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
    sent_to: str = ""
    rivals: Sequence[tuple[float, str]] = ()  # the parser's likeliest readings, each with its strain
    defined: dict[str, str | None] = field(default_factory=dict)
    is_local: bool = False  # a model has nothing to add
    layers: Sequence[MapLayer] = ()  # to add to the map, or to take the style of
    turn: Turn | None = None  # once stored; None if a reset dropped it

    @classmethod
    def about_everything(cls, text: str, snapshot: Snapshot, **answer: Any) -> "Reply":
        """Text that may quote any field of any layer."""
        uses = {layer.id: [ALL_FIELDS] for layer in snapshot.layers}
        return cls(Answer(**{"status": "answered", "text": text} | answer), uses=uses)

    def as_turn(self, question: str, snapshot: Snapshot, *, on_card: bool = False) -> Turn:
        """`on_card` keeps the features in the order of the card's table, and not in the Answer's."""
        changes: dict[str, object] = {
            name: listed_features(features.sliced(0, _CHANGES_STORED), snapshot, properties=False)
            for name, features in (("entered", self.entered), ("left", self.left))
            if features is not None
        }
        changes |= {"groups": self.answer.groups[:MAX_LISTED], "empty_groups": self.answer.empty_groups[:MAX_LISTED]}
        result = self.computed.result if self.computed else None
        places = table_features(result) if result else None
        draft = chart_for(result) if result and not self.answer.is_command else None
        chart = draft.data if draft else None
        if result and self.answer.table:
            changes["table"], places = card_table(self.answer.table, places, result, chart)
        features = self.features
        if on_card and features and places and places != sorted(places) == list(range(len(features))):
            owners, rows = features.ordered()
            features, places = FeatureSet.in_order(features.layers, owners[places], rows[places]), sorted(places)
        turns = features.sliced(0, MAX_LISTED).turns if features else None
        return Turn(
            asked_at=utc_now(),
            question=question,
            view=snapshot.view,
            answer=self.answer.model_copy(update=changes),
            result=None if features is None else store_features(features, snapshot),
            layer_order=None if turns is None else turns.tolist(),
            table_features=places,
            chart=chart,
            units=result.units if result else [],
            topics=_topics(result.plan) if result else [],
            links=self.links,
            listing=self.listing,
            uses=self.uses,
            fingerprints={layer: snapshot.layer(layer).data.fingerprint for layer in self.uses if snapshot.find(layer)},
            provider=self.provider,
            doubts=self.doubts,
            about_memory=self.about_memory,
            defined=self.defined,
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
        if self.rivals:
            lines += ["", "Readings, the likeliest first:", *(f"{at:5.2f}  {plan}" for at, plan in self.rivals)]
        titled = [(f"Sent to {self.sent_to}, request {number}:", body) for number, body in enumerate(self.sent, 1)]
        for title, body in titled or [("Nothing was sent. The Request:", self.request.model_dump(mode="json"))]:
            lines += ["", title, json.dumps(body, ensure_ascii=False, indent=1)]
        return "\n".join(lines)

    def full_answer(self, snapshot: Snapshot) -> Answer:
        if self.features is None:
            return self.answer
        distances = self.computed.result.distances if self.computed else []
        changes = {"features": listed_features(self.features, snapshot, distances=distances)}
        if self.entered is not None and self.left is not None:
            changes |= {
                "entered": listed_features(self.entered, snapshot),
                "left": listed_features(self.left, snapshot),
            }
        return self.answer.model_copy(update=changes)


def _topics(plan: n.Pipeline) -> list[str]:
    names = [
        node.name if isinstance(node, n.Named) else node.title
        for node in n.walk(plan)
        if isinstance(node, n.Named | n.Rows)
    ]
    fields = [node.name for node in n.walk(plan, into_tables=False) if isinstance(node, n.Name) and node.field.stored]
    return list(dict.fromkeys([*filter(None, names), *fields]))


def computed_reply(computed: Computed, snapshot: Snapshot, turns: Sequence[Turn], asked: Understood) -> Reply:
    """`asked` says what the parser took the question for: a map command, or a yes or no."""
    result, command = computed.result, asked.intent if asked.intent in ("zoom", "select") else ""
    text = phrased(result, snapshot, command, yes_or_no=asked.yes_or_no)
    entered, left = (None if command else _changes_since(computed, snapshot, turns)) or (None, None)
    if entered is not None and left is not None:
        text.sentence(f"Since the view moved, {len(entered):,} entered and {len(left):,} left.")
    for note in asked.notes:
        text.sentence(note)
    reader = Reader(result.context.catalogue.today, frozenset(layer.id for layer in snapshot.visible_layers))
    written = plan_text(computed.plan)
    answer = Answer(
        status="answered",
        text=text.text,
        count=result.count,
        value=result.value,
        unit=result.unit,
        groups=[
            Group.model_construct(key=key, value=value)
            for batch in in_batches(len(result.groups), GROUPS_AT_ONCE)
            for key, value in result.groups[batch]
        ],
        empty_groups=result.empty_groups,
        table=table_of(result),
        outside_view=result.outside_view,
        actions=_actions(command, result, snapshot),
        plan=written,
        query={"steps": written.splitlines()},
        reading=reader.reading(result.plan),
        choices=[] if command else [*_next_steps(result), *_splits(result)],
    )
    return Reply(answer, result.features, computed, text.links, text.listing, entered, left, computed.uses())


def _next_steps(result: Result) -> list[Choice]:
    """The way to the matches that are out of sight."""
    if place := place_cut_by_view(result):
        return [Choice(label=f"Zoom to {place}", question=f"Zoom to {place}")]
    if result.outside_view and not len(result.features):
        return [Choice(label="Look outside the view too", question="And anywhere?")]
    return []


def _splits(result: Result) -> list[Choice]:
    names = dict.fromkeys(trip.streets for trip in result.caveats.trips.values() if trip.looks_unsplit)
    return [Choice(label=f"Split {name} at crossings", question=f"Split {name} at crossings") for name in names]


def _actions(command: str, result: Result, snapshot: Snapshot) -> list[Action]:
    if command:
        result.features.in_full()
    if command == "select" and len(result.features):
        return [Action(type="select")]
    extent = snapshot.extent_of(result.features) if command == "zoom" else None
    return [Action(type="zoom", bounds=extent.padded())] if extent else []


def _changes_since(
    computed: Computed, snapshot: Snapshot, turns: Sequence[Turn]
) -> tuple[FeatureSet, FeatureSet] | None:
    """What has entered and left since the same steps were last run, if the view has moved since."""
    rows, source = _rows_of(plan_text(computed.plan)), computed.result.plan.source
    last = next((turn for turn in reversed(turns) if _rows_of(turn.answer.plan) == rows), None)
    if (
        last
        and last.view != snapshot.view
        and source.scopes == (n.Origin("view"),)
        and source.origin.name not in n.BUILT_IN_TABLES
    ):
        with suppress(QueryError):
            return last.changes(computed.result.features, snapshot)
    return None


def _rows_of(plan: str | None) -> list[str]:
    """The lines of a plan that pick its features."""
    return [line for line in (plan or "").splitlines() if not line.startswith(("aggregate", "select", "show"))]
