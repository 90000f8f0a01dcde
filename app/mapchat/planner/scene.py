"""What a question is read against: the map, the earlier turns and the question's own text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mapchat.conversation.answer import Choice
from mapchat.conversation.turn import Turn, earlier_result
from mapchat.plan.v1 import Query
from mapchat.planner.items import Item
from mapchat.planner.linking.linker import Linker
from mapchat.planner.linking.vocabulary import Vocabulary
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import missing
from mapchat.planner.words import Words, words_of
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot


@dataclass
class Scene:
    question: str
    snapshot: Snapshot
    turns: Sequence[Turn]
    linker: Linker
    notes: list[str] = field(default_factory=list)
    says_view: bool = False  # whether the question itself speaks of the view

    @cached_property
    def words(self) -> Words:
        return words_of(self.question)

    @property
    def layer_names(self) -> str:
        return ", ".join(layer.name for layer in self.snapshot.layers) or "none"

    def vocabulary(self, layer: MapLayer) -> Vocabulary:
        return self.linker.vocabularies[layer.id]

    def typed(self, item: Item) -> str:
        return self.question[item.start : item.end]

    def earlier(self, number: int) -> FeatureSet:
        return earlier_result(self.turns, self.snapshot, number)

    def implied_anchor(self, unless: Phrase | None = None) -> Phrase | None:
        """What to measure from when the question does not say: the pin, the selection, or the one thing last shown."""
        shown, selected = next(self.referents(several=False), None), len(self.snapshot.selection)
        last = self.draft_of(self.previous).subject if self.previous else Phrase()
        options = [
            Phrase(scope="pin") if self.snapshot.pin else None,
            Phrase(scope="selection", size=selected) if selected else None,
            last.order_to,
            shown if shown and shown.size == 1 else None,
            *last.targets("near")[:1],
        ]
        itself = (unless.scope, unless.ref) if unless and unless.scope != "layer" else None
        return next((o for o in options if o and o.definite and (o.scope, o.ref) != itself), None)

    def reworded(self, item: Item, text: str, label: str | None = None) -> Choice:
        """The question with one item replaced, to offer as a button."""
        question = " ".join(f"{self.question[: item.start]}{text}{self.question[item.end :]}".split())
        return Choice(label=label or text, question=question)

    def extended(self, text: str, label: str) -> Choice:
        """The question with some words added, to offer as a button."""
        return Choice(label=label, question=f"{self.question.rstrip('?. ')} {text}")

    @property
    def answered(self) -> list[Turn]:
        """The turns that showed features, the latest first. A declined question changes nothing."""
        return [turn for turn in reversed(self.turns) if turn.answer.status == "answered" and turn.result is not None]

    @property
    def previous(self) -> Turn | None:
        """The last question that was computed, and not a map command, if it was a query."""
        return self._last_computed if self._last_computed and self._last_computed.answer.query else None

    @property
    def previous_plan(self) -> str | None:
        """The same question's plan, if a model or a script wrote that and there is no query to change."""
        return self._last_computed.answer.plan if self._last_computed and not self.previous else None

    @property
    def _last_computed(self) -> Turn | None:
        return next((turn for turn in self.answered if turn.answer.plan and not turn.answer.actions), None)

    @property
    def previous_query(self) -> Query | None:
        return self.previous.answer.query if self.previous else None

    def draft_of(self, turn: Turn) -> Draft:
        """Refuses a query that names rows, if its file has changed since."""
        assert turn.answer.query
        for step in turn.answer.query.steps:
            layer = self.snapshot.find(step.layer) if step.layer else None
            if step.layer and (
                layer is None or (step.rows and turn.fingerprints.get(layer.id) != layer.data.fingerprint)
            ):
                raise missing("A layer of the earlier question has been changed or removed. Ask it again in full.")
        return Draft.of(turn.answer.query, self.snapshot)

    def referents(self, *, several: bool) -> Iterator[Phrase]:
        """What a pronoun could stand for, the likeliest first."""
        answered = self.answered
        for at, turn in enumerate(answered):
            query, count = turn.answer.query, sum(part.count for part in turn.result or ())
            if query and query.report == "locate":  # "which POLYGON is it in?" is still about "it"
                asked_about = self.draft_of(turn).subject.spatial[0][1] if query.subject.spatial else None
                if asked_about and asked_about.scope not in ("view", "point", "pin"):
                    yield asked_about.copy(size=None if several else 1)
            looked_up = query and query.subject.scope == "turn" and query.subject.limit and not query.subject.order
            if not (several and count == 1 and looked_up and at + 1 < len(answered)):
                yield self._shown_by(turn, count)

    def _shown_by(self, turn: Turn, count: int) -> Phrase:
        query = turn.answer.query
        layers = [part.layer for part in turn.result or ()] or [query.subject.layer or "" if query else ""]
        layer = self.snapshot.find(layers[0]) if len(layers) == 1 and layers[0] else None
        return Phrase(layer, "turn", ref=turn.number, name=query.subject.name if query and layer else None, size=count)

    def first_shown(self, number: int | None) -> str | None:
        parts = (part for turn in self.turns if turn.number == number for part in turn.result or ())
        return next((label for part in parts for label in part.labels), None)

    def layers_in(self, phrase: Phrase) -> list[MapLayer]:
        if phrase.layer:
            return [phrase.layer]
        ids = self.snapshot.selection.layers if phrase.scope == "selection" else []
        ids += [part.layer for turn in self.turns if turn.number == phrase.ref for part in turn.result or ()]
        return [layer for layer in map(self.snapshot.find, ids) if layer]

    def layers_of(self, noun: Item) -> set[MapLayer]:
        """Every layer that a noun could be about."""
        if noun.any_of("pronoun", "ordinal", "ones") and "layer" not in noun:
            return {layer for phrase in [*self.referents(several=True)][:1] for layer in self.layers_in(phrase)}
        if "selected" in noun:
            return set(self.layers_in(Phrase(scope="selection")))
        tag = next((tag for tag in ("layer", "name", "value") if tag in noun), "layer")
        return {link.layer for link in noun.links(tag)}
