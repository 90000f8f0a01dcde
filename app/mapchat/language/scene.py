"""What a question is read against: the map, and what was said before."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from typing import Any, TypeVar

from mapchat.conversation.turn import Turn, earlier_result
from mapchat.errors import QueryError
from mapchat.geo.view import View
from mapchat.language.linking.vocabulary import Vocabulary
from mapchat.language.meaning import Things
from mapchat.language.scoring import Feature, Option, features
from mapchat.language.stored import editable
from mapchat.language.trees import tables_in
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import Subject, before_summary
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

T = TypeVar("T")
_REFERENTS = 8


@dataclass(frozen=True)
class Earlier:
    """An answered question, or an earlier sentence of this one."""

    plan: n.Pipeline | None
    things: Things  # what "those" are
    view: View
    turn: Turn | None = None
    is_complete: bool = True  # false if its sentence went on to say more of it


@dataclass(eq=False)
class Scene:
    question: str
    snapshot: Snapshot
    turns: Sequence[Turn] = ()
    glossary: Mapping[str, str] = field(default_factory=dict)
    today: date = field(default_factory=date.today)
    said: tuple[Earlier, ...] = ()  # by this question's earlier sentences, the latest first
    memo: dict[Hashable, Any] = field(default_factory=dict)

    def remembered(self, key: Hashable, work: Callable[[], T]) -> T:
        if key not in self.memo:
            self.memo[key] = work()
        found: T = self.memo[key]
        return found

    @cached_property
    def vocabularies(self) -> dict[MapLayer, Vocabulary]:
        return {layer: Vocabulary(layer) for layer in self.snapshot.layers if not layer.problem}

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.snapshot, partial(earlier_result, self.turns, self.snapshot), self.today)

    def after(self, earlier: Earlier) -> "Scene":
        return replace(self, said=(earlier, *self.said), memo={})

    def source(self, layer: MapLayer, *scopes: n.Origin) -> n.Source:
        is_clear = self.snapshot.find(layer.name) is layer and layer.name not in n.BUILT_IN_TABLES
        return n.Source(n.Origin(layer.name if is_clear else layer.id), scopes)

    def layer_of(self, table: n.Pipeline) -> MapLayer | None:
        origin = table.source.origin
        return None if origin.name in n.BUILT_IN_TABLES else self.snapshot.find(origin.name)

    @cached_property
    def earlier(self) -> list[Earlier]:
        """The latest first. A declined question changes nothing."""
        answered = [
            turn for turn in reversed(self.turns) if turn.answer.status == "answered" and turn.result is not None
        ]
        return [*self.said, *(self._of_turn(turn) for turn in answered[:_REFERENTS])]

    @cached_property
    def previous(self) -> Earlier | None:
        """The last question that had a plan, and was no map command."""
        return next((each for each in self.earlier if each.plan and not (each.turn and each.turn.answer.actions)), None)

    @property
    def declined(self) -> Turn | None:
        """The last turn, if it got no answer."""
        return self.turns[-1] if self.turns and not self.said and self.turns[-1].answer.status != "answered" else None

    def _of_turn(self, turn: Turn) -> Earlier:
        try:
            plan = editable(turn.answer.plan) if turn.answer.plan else None
        except QueryError:
            plan = None
        scope, parts = n.Origin("answer", (turn.number,)), turn.result or ()
        found = [(self.snapshot.find(part.layer), part.count) for part in parts] or [
            (self.layer_of(plan) if plan else None, 0)
        ]
        sets = [Things(layer, (scope,), size=count) for layer, count in found if layer]
        name = Subject.of(plan).name if plan and len(sets) == 1 else None
        if len(sets) != len(found):  # a layer has gone, which running the plan will say
            return Earlier(None, Things(None, (scope,), size=sum(count for _, count in found)), turn.view, turn)
        size = sum(count for _, count in found)
        return Earlier(plan, replace(sets[0], others=tuple(sets[1:]), size=size, name=name or ""), turn.view, turn)

    @property
    def selection(self) -> Things | None:
        scope = (n.Origin("selection"),)
        sets = [
            Things(self.snapshot.layer(layer), scope, size=len(rows)) for layer, rows in self.snapshot.selection.items()
        ]
        return replace(sets[0], others=tuple(sets[1:]), size=len(self.snapshot.selection)) if sets else None

    def referents(
        self, *, several: bool, layer: MapLayer | None = None, size: float | None = None
    ) -> list[Option[Things]]:
        """What a pronoun could stand for. With a layer, only the last features of that layer and number."""
        found: list[Option[Things]] = []
        passed = several and not layer and len(self.earlier) > 1 and _picks_by_place(self.earlier[0])
        for age, earlier in enumerate(self.earlier[passed:]):
            options = [*self._located(earlier), earlier.things, *self._asked_about(earlier)]
            if layer:
                options = [
                    part for each in options for part in each.parts if part.layer is layer and size in (None, part.size)
                ]
            for rank, things in enumerate(options):
                misfit = not (things.is_single or several or layer)
                own = features(
                    (Feature("refer.older", (not layer) * age + rank),),
                    "refer.number" * (misfit and things.size != 0),
                    "refer.empty" * (things.size == 0 and not several),
                )
                found.append(Option(things, own))
            if (layer and options) or (not layer and (age or several)):
                break
        if not several and not layer and (selection := self.selection) and selection.size == 1:
            is_rivalled = bool(found) and not found[0].value.is_single and found[0].value.size != 0
            found.append(Option(selection, features("refer.number" if is_rivalled else "refer.selection")))
        return found

    def _located(self, earlier: Earlier) -> list[Things]:
        """The one feature whose polygon it looked up, which stays the subject."""
        plan = earlier.plan
        first = plan.steps[0] if plan and plan.steps and not plan.source.scopes else None
        related = related_of(is_call(first.condition, "any")) if isinstance(first, n.Filter) else None
        is_lookup = related and related.kind == "inside" and earlier.things.is_single
        return (
            [things for table in tables_in(plan.steps[0]) if (things := self.things_of(table)).name]
            if plan and is_lookup
            else []
        )

    def _asked_about(self, earlier: Earlier) -> list[Things]:
        """The polygons that it counted in."""
        steps = earlier.plan.steps if earlier.plan else ()
        groups = [step.polygons for step in steps if isinstance(step, n.GroupInside)]
        return [Things(layer, steps=table.steps) for table in groups if (layer := self.layer_of(table))]

    def the(self, layer: MapLayer) -> Things | None:
        """The one feature of the layer that the previous question named or found."""
        previous = self.previous
        if previous and previous.things.layer is layer and previous.things.is_single:
            return previous.things
        tables = (
            [node for node in n.walk(previous.plan) if isinstance(node, n.Pipeline)]
            if previous and previous.plan
            else []
        )
        named = {things for table in tables if self.layer_of(table) is layer and (things := self.things_of(table)).name}
        return named.pop() if len(named) == 1 else None

    def things_of(self, table: n.Pipeline) -> Things:
        """The features that a plan picks."""
        rows, layer = before_summary(table), self.layer_of(table)
        steps = tuple(step for step in rows.steps if not isinstance(step, n.Select | n.Show))
        is_one = any(isinstance(step, n.Take) and step.count == 1 and not step.per for step in steps)
        scopes = table.source.scopes if layer else (table.source.origin,)
        return Things(
            layer, scopes, steps, name=Subject.of(table).name or "", size=1 if is_one else None, is_whole=not scopes
        )

    def measured_to(self) -> list[n.Pipeline]:
        """What the previous question measured distances to."""
        plan = self.previous.plan if self.previous else None
        nodes = n.walk(plan, into_tables=False) if plan else ()
        distances = [
            node
            for node in nodes
            if isinstance(node, n.Nearest)
            or (isinstance(node, n.Call) and node.function == "distance")
            or (isinstance(node, n.Related) and node.distance)
        ]
        return [table for node in reversed(distances) for table in tables_in(node)]

    def anchors(self) -> list[Option[Things]]:
        """What to measure from if the question does not say: the pin, the selection, or what was last spoken of."""
        shown = [each.things for each in self.earlier[:1] if each.things.is_single]
        options = [
            *(each.things for each in self.said if each.things.is_single),
            *([Things(None, (n.Origin("pin"),))] if self.snapshot.pin else []),
            *filter(None, [self.selection]),
            *(
                things
                for table in self.measured_to()[:1]
                if (things := self.things_of(table)).is_single or things.is_referent
            ),
            *shown,
        ]
        return [Option(things, (Feature("refer.implied", 1 + rank),)) for rank, things in enumerate(options)]


def _picks_by_place(earlier: Earlier) -> bool:
    """Whether it was "the second one", after which "those" are still the list."""
    steps, scopes = (earlier.plan.steps, earlier.plan.source.scopes) if earlier.plan else ((), ())
    return bool(steps and isinstance(steps[0], n.Take) and scopes and scopes[0].name == "answer")
