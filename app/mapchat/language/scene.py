"""What a question is read against: the map, and what was said before."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, cached_property, partial
from itertools import islice, takewhile
from typing import Any, TypeVar

from mapchat.conversation.turn import Turn, earlier_result
from mapchat.errors import QueryError
from mapchat.geo.column import Column
from mapchat.geo.view import View
from mapchat.language.field_units import unconverted
from mapchat.language.linking.vocabulary import Vocabulary
from mapchat.language.meaning import Things, union_of
from mapchat.language.search import charge, given, pick
from mapchat.language.stored import editable
from mapchat.language.trees import VIEW, all_tables, call, fields_in, joined, relation_in, tables_in
from mapchat.language.words import singulars, words_of
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import Subject, before_summary, is_view
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

T = TypeVar("T")
_THOSE = re.compile(r"(?i)\b(?:those|these)\b")  # which are always all the features that were shown
_REFERENTS = 8


@dataclass(frozen=True)
class Earlier:
    """An answered question, or an earlier sentence of this one."""

    plan: n.Pipeline | None
    things: Things  # what "those" are
    view: View
    turn: Turn | None = None
    is_complete: bool = True  # false if its sentence went on to say more of it


class _Vocabularies(dict[MapLayer, Vocabulary]):
    """An earlier plan may read a layer that this question's words are not linked to."""

    def __missing__(self, layer: MapLayer) -> Vocabulary:
        return Vocabulary(layer)


@dataclass(eq=False)
class Scene:
    question: str
    snapshot: Snapshot
    turns: Sequence[Turn] = ()
    glossary: Mapping[str, str] = field(default_factory=dict)
    today: date = field(default_factory=date.today)
    said: tuple[Earlier, ...] = ()  # by this question's earlier sentences, the latest first
    is_phrase: bool = False  # it is part of a map command
    memo: dict[Hashable, Any] = field(default_factory=dict)

    def remembered(self, key: Hashable, work: Callable[[], T]) -> T:
        if key not in self.memo:
            self.memo[key] = work()
        found: T = self.memo[key]
        return found

    @cached_property
    def mentioned(self) -> set[Column]:
        """The fields that its words may name. The chart fills it in."""
        return set()

    @cached_property
    def vocabularies(self) -> dict[MapLayer, Vocabulary]:
        """A result repeats its sources' words, so it is in play only once it is named, selected or asked about."""
        said, last = f" {' '.join(singulars(words_of(self.question)))} ", self.turns[-1:]
        shown = {*self.snapshot.selection.layers, *(part.layer for turn in last for part in turn.result or ())}

        def is_in_play(layer: MapLayer) -> bool:
            is_named = f" {' '.join(singulars(words_of(layer.name.partition(' (')[0])))} " in said
            is_alone = not any(each and each.visible for each in self.snapshot.sources_of(layer).values())
            return (
                not layer.entry.recipe or is_named or layer.id in shown or (is_alone and bool(layer.entry.recipe.plan))
            )

        return _Vocabularies(
            {layer: Vocabulary(layer) for layer in self.snapshot.layers if not layer.problem and is_in_play(layer)}
        )

    @cached_property
    def drawn(self) -> list[MapLayer]:
        """The layers in play that are on the map."""
        return [layer for layer in self.vocabularies if layer.visible and not layer.data.is_table]

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.snapshot, partial(earlier_result, self.turns, self.snapshot), self.today)

    def after(self, earlier: Earlier) -> "Scene":
        return replace(self, said=(earlier, *self.said), memo={})

    def source(self, layer: MapLayer, *scopes: n.Origin) -> n.Source:
        is_clear = self._find(layer.name) is layer and layer.name not in n.BUILT_IN_TABLES
        return n.Source(n.Origin(layer.name if is_clear else layer.id), scopes)

    def view_of(self, earlier: Earlier) -> n.Origin:
        """The view that it was asked in: a box, if the map has moved since."""
        return n.Origin("box", tuple(earlier.view)) if earlier.view != self.snapshot.view else VIEW

    def layer_of(self, table: n.Pipeline) -> MapLayer | None:
        origin = table.source.origin
        return None if origin.name in n.BUILT_IN_TABLES else self._find(origin.name)

    @cached_property
    def _find(self) -> Callable[[str], MapLayer | None]:
        return cache(self.snapshot.find)

    @cached_property
    def earlier(self) -> list[Earlier]:
        """The latest first. A declined question changes nothing."""
        answered = [
            turn
            for turn in reversed(self.turns)
            if turn.answer.status == "answered" and (turn.result is not None or turn.answer.plan)
        ]
        return [*self.said, *(self._of_turn(turn) for turn in answered[:_REFERENTS])]

    @cached_property
    def previous(self) -> Earlier | None:
        """The last question that had a plan, and was no map command."""
        return next(
            (each for each in self.earlier if each.plan and not (each.turn and each.turn.answer.is_command)), None
        )

    @cached_property
    def unanswered(self) -> list[Turn]:
        """The turns since the last answer, the latest first."""
        since = takewhile(lambda turn: turn.answer.status != "answered", reversed(self.turns))
        return [] if self.said else [*islice(since, _REFERENTS)]

    def _of_turn(self, turn: Turn) -> Earlier:
        try:
            plan = unconverted(editable(turn.answer.plan))[0] if turn.answer.plan else None
        except QueryError:
            plan = None
        made = (self.snapshot.find(action.layer or "") for action in turn.answer.actions if action.type == "add_layer")
        if (area := next(made, None)) and plan and any(isinstance(step, n.Buffer) for step in plan.steps):
            return Earlier(plan, Things(area, size=len(area.data), is_whole=True), turn.view, turn)
        scope = (n.Origin("answer", (turn.number,)),)
        found = [(self.snapshot.find(part.layer), part.count) for part in turn.result or ()]
        found = found or [(self.layer_of(plan) if plan else None, 0)]
        size = sum(count for _, count in found)
        if turn.result and not all(layer for layer, _ in found):  # a layer has gone, which running the plan will say
            return Earlier(None, Things(None, scope, size=size), turn.view, turn)
        name = Subject.of(plan).name if plan and len(found) == 1 else None
        things = union_of([Things(layer, scope, size=count) for layer, count in found], size=size, name=name or "")
        if plan and not _THOSE.search(self.question) and (winning := _in_the_winning_group(plan, turn)):
            things = replace(things, steps=(winning,), size=None)
        if plan and name and _cuts_ground(plan):
            things = replace(things, scopes=(), steps=before_summary(plan).steps, is_whole=True)
        return Earlier(plan, things, turn.view, turn)

    @cached_property
    def selection(self) -> Things | None:
        scope, selection = (n.Origin("selection"),), self.snapshot.selection
        sets = [Things(self.snapshot.layer(layer), scope, size=len(rows)) for layer, rows in selection.items()]
        return union_of(sets, size=len(selection)) if sets else None

    def referent(self, *, several: bool, layer: MapLayer | None = None, size: float | None = None) -> Things:
        """Chooses what a pronoun stands for. With a layer, the last features of that layer and number."""
        found: list[tuple[Things, int]] = []
        passed = several and not layer and len(self.earlier) > 1 and _picks_by_place(self.earlier[0])
        for age, earlier in enumerate(self.earlier[passed:]):
            sets = self._spoken_of(earlier)
            if several and not layer and sets[0] is not earlier.things:  # a lookup keeps its subject
                sets = sets[:1]
            if layer:
                sets = [
                    part for each in sets for part in each.parts if part.layer is layer and size in (None, part.size)
                ]
            found += [(things, (not layer) * age + rank) for rank, things in enumerate(sets)]
            if sets if layer else age or several:
                break
        is_empty = found and found[0][0].size == 0
        if not (several or layer) and self.selection and self.selection.size == 1 and (is_empty or pick((False, True))):
            is_rivalled = found and not (found[0][0].is_single or is_empty)
            charge("refer.number" if is_rivalled else "refer.selection")
            return self.selection
        things, distance = pick(found)
        charge("refer.older", distance)
        charge("refer.number", not (things.is_single or several or layer) and things.size != 0)
        charge("refer.empty", things.size == 0 and not several)
        return things

    def _spoken_of(self, earlier: Earlier) -> list[Things]:
        """The one feature whose polygon it looked up, then what it showed, then the polygons that it counted in."""
        steps = earlier.plan.steps if earlier.plan else ()
        first = steps[0].condition if steps and isinstance(steps[0], n.Filter) else None
        lookup = relation_in(first, "inside") if first and earlier.things.is_single else None
        located = [self.things_of(lookup.table)] if lookup and earlier.plan and not earlier.plan.source.scopes else []
        groups = [step.polygons for step in steps if isinstance(step, n.GroupInside)]
        counted = [Things(self.layer_of(table), steps=table.steps) for table in groups]
        return [*(each for each in located if each.name), earlier.things, *counted]

    def the(self, layer: MapLayer) -> Things | None:
        """The one feature of the layer that the previous question named or found."""
        previous = self.previous
        for each in (*self.said, *filter(None, [previous])):
            if each.things.layer is layer and each.things.is_single:
                return each.things
        tables = all_tables(previous.plan) if previous and previous.plan else []
        named = {things for table in tables if self.layer_of(table) is layer and (things := self.things_of(table)).name}
        return named.pop() if len(named) == 1 else None

    def things_of(self, table: n.Pipeline) -> Things:
        """The features that a plan picks."""
        rows, layer = before_summary(table), self.layer_of(table)
        steps = tuple(step for step in rows.steps if not isinstance(step, n.Select | n.Show))
        is_one = any(isinstance(step, n.Take) and step.count == 1 and not step.per for step in steps)
        scopes = table.source.scopes if layer else (table.source.origin,)
        name = Subject.of(table).name or ""
        return Things(layer, scopes, steps, name=name, size=1 if is_one else None, is_whole=not scopes)

    @cached_property
    def measured_to(self) -> list[n.Pipeline]:
        """What the previous question measured distances to."""
        plan = self.previous.plan if self.previous else None
        parts = [*n.walk(plan, into_tables=False)] if plan else []
        return [table for part in reversed(parts) if measures_distance(part) for table in tables_in(part)]

    @cached_property
    def travelled(self) -> list[n.Travel]:
        """The ways of travelling in the previous question's plan."""
        plan = self.previous.plan if self.previous else None
        return [part for part in n.walk(plan) if isinstance(part, n.Travel)] if plan else []

    @cached_property
    def anchors(self) -> list[Things]:
        """What to measure from if the question does not say: the pin, the selection, or what was last spoken of."""
        measured = [self.things_of(table) for table in self.measured_to[:1]]
        return [
            *(each.things for each in self.said if each.things.is_single),
            *([Things(None, (n.Origin("pin"),))] if self.snapshot.pin else []),
            *filter(None, [self.selection]),
            *(things for things in measured if things.is_single or things.is_referent),
            *(each.things for each in self.earlier[:1] if each.things.is_single),
        ]

    def anchor(self) -> Things:
        things = pick(self.anchors)
        charge("refer.implied", 1 + self.anchors.index(things))
        return things

    def own(self, table: n.Pipeline) -> MapLayer:
        """Its layer, for a reading that needs one."""
        return given(self.layer_of(table))


def measures_distance(node: n.Node) -> bool:
    return isinstance(node, n.Nearest) or bool(is_call(node, "distance") or getattr(node, "kind", "") == "within")


def _in_the_winning_group(plan: n.Pipeline, turn: Turn) -> n.Filter | None:
    """After "which type has the most?", "they" are the features of that type."""
    keys = [key.value for step in plan.steps if isinstance(step, n.Group) for key in step.keys]
    is_won = len(keys) == 1 and isinstance(last := plan.steps[-1], n.Take) and last.count == 1
    groups = turn.answer.groups or []
    if not (is_won and len(groups) == 1 and groups[0].key is not None) or any(
        "." in name for name in fields_in(keys[0])
    ):
        return None
    key = groups[0].key
    test = call("=", keys[0], n.Literal(int(str(key)) if is_call(keys[0], "year", "hour") else key))
    figures = (item.value for step in plan.steps if isinstance(step, n.Group) for item in step.figures[-1:])
    counted = (each.where for each in figures if isinstance(each, n.Call) and each.where and not related_of(each))
    return n.Filter(joined("and", [*counted, test]))


def _cuts_ground(plan: n.Pipeline) -> bool:
    """After "the part of X that is far from Y", "there" is that part and not all of X."""
    cuts = (step for step in before_summary(plan).steps if isinstance(step, n.Clip | n.Erase))
    return any(not is_view(step.region) for step in cuts)


def _picks_by_place(earlier: Earlier) -> bool:
    """Whether it was "the second one", after which "those" are still the list."""
    steps, scopes = (earlier.plan.steps, earlier.plan.source.scopes) if earlier.plan else ((), ())
    return bool(steps and isinstance(steps[0], n.Take) and scopes and scopes[0].name == "answer")
