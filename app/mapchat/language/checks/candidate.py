"""A reading that is being checked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from mapchat.language.chart import Edge
from mapchat.language.clause import Clause
from mapchat.language.linking.lattice import Lattice
from mapchat.language.linking.tokens import Token
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.scoring import Features
from mapchat.language.trees import all_tables
from mapchat.plan import nodes as n
from mapchat.project.map_layer import MapLayer


@dataclass(frozen=True)
class Candidate:
    scene: Scene
    lattice: Lattice
    run: list[Edge]  # the clause's parts
    features: Features  # of those parts, and of the words between them
    clause: Clause
    plan: n.Pipeline
    is_edit: bool

    @cached_property
    def parts(self) -> list[n.Node]:
        return [*n.walk(self.plan)]

    @cached_property
    def fields(self) -> set[str]:
        """Those that the plan reads, of any layer."""
        return {part.name.rpartition(".")[2] for part in self.parts if isinstance(part, n.Name)}

    @cached_property
    def layer(self) -> MapLayer | None:
        return self.scene.layer_of(self.plan)

    @cached_property
    def only_lists(self) -> bool:
        """Whether the plan gives features, and tells nothing of them."""
        return not any(map(is_a_report, self.plan.steps))

    @property
    def last_plan(self) -> n.Pipeline | None:
        return self.scene.previous.plan if self.scene.previous else None

    @property
    def first_word(self) -> str:
        return " ".join(self.lattice.tokens[0].words)

    def skipped(self, *categories: str) -> list[Token]:
        """The first token of each span of those categories that was passed over."""
        names = [f"skip.{each}" for each in categories]
        return [each.about for each in self.features if each.name.removesuffix(".within") in names]

    def has_step(self, *kinds: type[n.Step]) -> bool:
        return any(isinstance(step, kinds) for step in self.plan.steps)


def is_a_report(step: n.Step) -> bool:
    return isinstance(step, n.Select | n.Derive | n.Summary | n.Distinct)


def is_of_an_answer(table: n.Pipeline) -> bool:
    return any(scope.name == "answer" for scope in table.source.scopes)


def traced_in(scene: Scene, plan: n.Pipeline) -> Callable[[Link], bool]:
    """Tells whether a layer, a field, a value or a feature leaves a trace in the plan."""
    parts = [part for part in n.walk(plan) if not isinstance(part, n.Origin)]
    layers = {scene.layer_of(table) for table in all_tables(plan)}
    texts = {getattr(part, name, None) for part in parts for name in ("name", "title")}
    texts |= {part.value for part in parts if isinstance(part, n.Literal)}
    texts |= {text.rpartition(".")[2] for text in texts if isinstance(text, str)}
    texts.discard(None)

    def is_used(link: Link) -> bool:
        if plan.steps and not link.field and link.namesake:
            return link.namesake in texts
        if link.values:
            return not texts.isdisjoint((*link.values, link.label or None))
        is_shown = link.layer in layers and (not link.field or link.column is link.layer.data.label_column)
        return is_shown or (link.field or None) in texts

    return is_used
