"""What an answer does to the map, and what can be done with its features later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mapchat.conversation.answer import Action
from mapchat.conversation.turn import Turn
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import MapLayer, Uses
from mapchat.project.project import Project
from mapchat.project.snapshot import Snapshot
from mapchat.workspace.commands import Command
from mapchat.workspace.results import answer_layer


@dataclass(frozen=True)
class ApplyAnswer(Command[None]):
    """Highlights an answer's features and carries out its map actions. Layers reloaded since are passed over."""

    asked_on: Snapshot
    features: FeatureSet | None  # None if the answer had no result: the last highlight then stays
    actions: Sequence[Action]
    defined: Mapping[str, str | None] = field(default_factory=dict)  # changes to the glossary
    uses: Uses = field(default_factory=dict)
    layers: Sequence[MapLayer] = ()  # to add, or to take the style or the street settings of

    def apply(self, project: Project) -> None:
        unchanged = [
            layer.id
            for layer in self.asked_on.layers
            if (now := project.snapshot.find(layer.id)) and now.data is layer.data
        ]
        features = FeatureSet() if self.features is None or self.features.unlisted else self.features.only(*unchanged)
        if self.features is not None:
            project.highlight = FeatureSet() if any(action.type == "select" for action in self.actions) else features
        terms = {**project.preferences.glossary, **self.defined}
        project.set_preferences(glossary={term: meaning for term, meaning in terms.items() if meaning})
        for made in self.layers:
            if project.snapshot.find(made.id) and any(action.type == "split" for action in self.actions):
                project.change_layer(made.id, streets=made.entry.streets)
            elif project.snapshot.find(made.id):
                project.change_layer(made.id, style=made.entry.style, visible=True)
            elif not self.asked_on.find(made.id):
                project.add_layer(made, styled=True)
            project.highlight = FeatureSet()
        for action in self.actions:
            if action.bounds:
                project.set_view(action.bounds)
            elif action.type in ("select", "clear_selection"):
                project.select(features, self.uses)
            elif action.type in ("show", "hide") and (layer := project.snapshot.find(action.layer or "")):
                project.change_layer(layer.id, visible=action.type == "show")


@dataclass(frozen=True)
class ReturnToAnswer(Command[None]):
    """Goes back to the view that the question was asked in, even if its features are no longer known."""

    turn: Turn

    def apply(self, project: Project) -> None:
        project.set_view(self.turn.view)
        project.highlight = self.turn.features(project.snapshot)


@dataclass(frozen=True)
class SelectAnswer(Command[None]):
    turn: Turn

    def apply(self, project: Project) -> None:
        project.select(self.turn.features(project.snapshot), self.turn.uses)
        project.highlight = FeatureSet()


@dataclass(frozen=True)
class AddAnswerLayers(Command[list[MapLayer]]):
    layers: Sequence[MapLayer]  # from `answer_layers`

    def apply(self, project: Project) -> list[MapLayer]:
        project.highlight = FeatureSet()
        return [project.add_layer(layer, styled=bool(layer.entry.recipe)) for layer in self.layers]


def answer_layers(turn: Turn, turns: Sequence[Turn], snapshot: Snapshot) -> list[MapLayer]:
    """The answer as a layer that keeps its plan or, if it has none, as fixed rows. Run it on a worker."""
    if turn.answer.plan:
        return [answer_layer(turn, turns, snapshot)]
    parts = ((snapshot.layer(layer), rows) for layer, rows in turn.features(snapshot).items())
    return [layer.subset(rows, f"{layer.name} from answer {turn.number}", turn.uses) for layer, rows in parts]


def linked_feature(turn: Turn, snapshot: Snapshot, layer_id: str, row: int) -> FeatureSet:
    """The feature that the answer names, or none if the row could be another feature by now."""
    layer = snapshot.find(layer_id)
    rows = layer.data.rows_from(turn.fingerprints.get(layer.id, "?"), np.array([row])) if layer else None
    return FeatureSet({layer.id: rows} if layer and rows is not None else {})
