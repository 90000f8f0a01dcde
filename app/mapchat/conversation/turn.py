"""One question and its answer, as stored: all that is needed to redraw its card and to follow it up."""

from collections.abc import Sequence
from itertools import count
from typing import Annotated, Self

import numpy as np
from pydantic import AwareDatetime, Field, model_validator

from mapchat.conversation.answer import Answer
from mapchat.conversation.chart import ChartData
from mapchat.conversation.request import Message
from mapchat.errors import MissingDataError, QueryError
from mapchat.geo.arrays import NO_ROWS, Ints, places_among
from mapchat.project.features import MAX_LISTED, FeatureSet, pack_rows, too_many_to_keep, unpack_rows
from mapchat.project.file import ValidView
from mapchat.project.snapshot import Snapshot
from mapchat.storage import Value


class StoredRows(Value):
    """One layer's part of a result: the first rows in order, and a bitmap if there are more."""

    layer: str
    layer_name: str
    fingerprint: str
    count: int
    first: list[Annotated[int, Field(ge=0)]]
    labels: list[str]
    bitmap: str | None = None

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        if len(self.first) != len(self.labels):
            raise ValueError("rows and labels differ in number")
        return self

    def applies_to(self, snapshot: Snapshot) -> bool:
        layer = snapshot.find(self.layer)
        return bool(
            layer and layer.data.fingerprint == self.fingerprint and max(self.first, default=0) < layer.data.span
        )

    def rows_in(self, snapshot: Snapshot) -> tuple[Ints, Ints]:
        """The first rows, and the others. Raises QueryError if they are no longer known."""
        layer = snapshot.find(self.layer)
        first = layer.data.rows_from(self.fingerprint, np.array(self.first, np.int64)) if layer else None
        if layer is None or first is None:
            raise MissingDataError(
                f"The layer {self.layer_name} has been changed or removed since that answer, so its features "
                "are no longer known. Ask for them again."
            )
        if self.bitmap is None:
            if self.count > len(self.first) and layer.data.on_server:
                raise too_many_to_keep(self.count)
            return first, NO_ROWS
        try:
            stored = layer.data.rows_from(self.fingerprint, unpack_rows(self.bitmap))
        except ValueError as error:
            raise QueryError("That earlier result is damaged. Ask for its features again.") from error
        assert stored is not None
        places = places_among(stored, first)
        return first, np.delete(stored, places[places >= 0])


class Link(Value):
    """A name in an answer's text that stands for a feature."""

    start: int
    end: int
    layer: str
    row: int = Field(ge=0)


class Turn(Value):
    number: int = 0  # given by the store; rises through a session, so pruning does not change what it refers to
    asked_at: AwareDatetime
    question: str
    view: ValidView
    answer: Answer  # without `features`, which `result` holds more compactly
    result: list[StoredRows] | None = None
    layer_order: list[int] | None = None  # each listed feature's place in `result`, if layers alternate
    table_features: list[int] | None = None  # each table row's place among the listed features, if rows are features
    chart: ChartData | None = None
    units: list[str] = Field(default_factory=list)  # that the asker used
    topics: list[str] = Field(default_factory=list)  # the features and the fields that the plan names
    links: list[Link] = Field(default_factory=list)
    listing: tuple[int, int] | None = None  # the part of the text that a table or a chart repeats
    uses: dict[str, list[str]] = Field(default_factory=dict)  # fields by layer id; "*" is all of them
    fingerprints: dict[str, str] = Field(default_factory=dict)  # of the layers in `uses`
    provider: str = "builtin"  # or "provider/model", whose text is Markdown
    doubts: list[tuple[int, int]] = Field(default_factory=list)  # where the answer's `unverified` stand in its text
    private: bool = False  # whether it used something that was private when it was asked
    defined: dict[str, str | None] = Field(default_factory=dict)  # terms of the glossary; None for one that it forgot
    is_revision: bool = False  # of an earlier answer's plan, so that `question` only describes the edit
    about_memory: bool = False  # such a turn is left out of notes, which would otherwise quote themselves

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        sizes = [len(part.first) for part in self.result or ()]
        if self.layer_order and sorted(self.layer_order) != np.repeat(np.arange(len(sizes)), sizes).tolist():
            raise ValueError("the order of the layers does not fit the features")
        rows = self.answer.table.rows if self.answer.table else []
        if self.table_features and (
            len(self.table_features) != len(rows) or not {*self.table_features} <= {*range(sum(sizes))}
        ):
            raise ValueError("the table's rows do not fit the features")
        return self

    @property
    def listed(self) -> list[tuple[StoredRows, int]]:
        """The first features in the order shown, each as its layer's part and its place there."""
        parts = self.result or []
        order = self.layer_order or [number for number, part in enumerate(parts) for _ in part.first]
        places = [count() for _ in parts]
        return [(parts[number], next(places[number])) for number in order]

    def features(self, snapshot: Snapshot) -> FeatureSet:
        """Raises QueryError if a row could by now be another feature."""
        rows, in_order = {}, bool(self.layer_order)
        for part in self.result or ():
            first, others = part.rows_in(snapshot)
            rows[part.layer] = np.concatenate([first, others])
            in_order = in_order and len(first) == len(part.first)
        return FeatureSet(rows, np.array(self.layer_order) if in_order else None)

    def changes(self, now: FeatureSet, snapshot: Snapshot) -> tuple[FeatureSet, FeatureSet]:
        """The features that have entered since, and those that have left."""
        before = self.features(snapshot)
        return now.in_full() - before, before - now


def store_features(features: FeatureSet, snapshot: Snapshot) -> list[StoredRows]:
    listed = features.sliced(0, MAX_LISTED)
    stored = []
    for layer_id, rows in features.items():
        layer, first = snapshot.layer(layer_id), listed.rows(layer_id)
        stored.append(
            StoredRows(
                layer=layer_id,
                layer_name=layer.name,
                fingerprint=layer.data.fingerprint,
                count=len(rows) + features.unlisted,
                first=first.tolist(),
                labels=layer.labels(first),
                bitmap=pack_rows(rows) if len(rows) > len(first) else None,
            )
        )
    return stored


def earlier_result(turns: Sequence[Turn], snapshot: Snapshot, number: int) -> FeatureSet:
    turn = next((turn for turn in turns if turn.number == number and turn.result is not None), None)
    if turn is None:
        raise QueryError(f"Answer {number} is no longer remembered, or showed no features. Ask for them again.")
    return turn.features(snapshot)


def history_of(turns: Sequence[Turn]) -> list[Message]:
    return [
        message
        for turn in turns
        for message in (
            Message(role="user", content=turn.question),
            Message(role="assistant", content=turn.answer.text),
        )
    ]
