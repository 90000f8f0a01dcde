"""Ties a map command's phrases to the map, by asking the question parser about each."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from mapchat.conversation.standalone import standalone
from mapchat.conversation.turn import Turn
from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.candidates import chart_of
from mapchat.language.declines import Decline
from mapchat.language.glossary import lattice_of
from mapchat.language.map_commands.frames import (
    Frame,
    frames_of,
    is_amendment,
    is_earlier_figure,
    is_pronoun,
    without_marks,
)
from mapchat.language.map_commands.joining import joined, unmatched
from mapchat.language.scene import Earlier, Scene
from mapchat.language.stored import editable, written
from mapchat.language.words import words_of
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.printing import plan_text
from mapchat.plan.subject import before_summary, is_count, summaries
from mapchat.plan.travel import turned
from mapchat.plan.units import UNITS
from mapchat.project.features import FeatureSet
from mapchat.project.fields import field_list
from mapchat.project.map_layer import MapLayer

Parser = Callable[[Scene], n.Plan | None]  # raises Decline

_SURE = 0.85
_LONGEST_KEYS = 3  # words; more are likely to be the rest of a question
_RECENT = 3  # turns, whose layers a word is first looked for in
_BINS_ACROSS = 25
_METRES_A_DEGREE = 111_000


@dataclass(frozen=True)
class MapCommand:
    """What to draw, and how. With a `plan` it is a new layer; without, `layer` itself is restyled."""

    kind: str  # of the frame
    layer: MapLayer | None = None
    plan: n.Pipeline | None = None  # which stands alone
    column: str | None = None  # None for the plan's own figure, or for no field
    frame: Frame = field(default_factory=lambda: Frame(""))
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def is_question(self) -> bool:
        """Whether its own words ask for the figure that it maps."""
        figure = self.frame.by or self.frame.question
        is_said = bool(figure) and not is_earlier_figure(figure)
        is_figure = self.kind in ("colour", "size") and self.plan is not None and self.column is None and is_said
        return is_figure or self.kind == "reach"


def map_command(scene: Scene, parse: Parser) -> MapCommand | None:
    """None if the sentence is no map command. Raises Decline if it is one, and cannot be tied to the map."""
    refusal = None
    for frame in frames_of(scene.question):
        try:
            if command := _Reader(scene, parse).command(frame):
                return command
        except Decline as decline:
            refusal = refusal or decline
    if refusal:
        raise refusal
    return _Reader(scene, parse).amended() if is_amendment(scene.question) else None


def _unclear(text: str) -> Decline:
    return Decline("needs_clarification", text)


@dataclass
class _Reader:
    scene: Scene
    parse: Parser

    def command(self, frame: Frame) -> MapCommand | None:
        match frame.kind:
            case "print" | "again":
                return MapCommand(frame.kind)
            case "same":
                last = self._last_command(only_latest=True)
                return last and self.command(replace(last.frame, subject=frame.subject))
            case "join":
                return self._join(frame)
            case "unmatched":
                return MapCommand(
                    "query", plan=unmatched(self.scene, self._layer(frame.subject) if frame.subject else None)
                )
            case "adjust":
                return self._adjusted(frame)
            case "layer":
                return MapCommand("layer", plan=self._answer(frame.question), frame=frame)
            case "colour" | "size" if not frame.by or is_earlier_figure(frame.by):
                return self._of_figure(frame)
            case "colour" | "size" | "label":
                return self._by_measure(frame)
            case "split":
                return MapCommand("split", self._layer(frame.subject))
            case "reach":
                return self._reach(frame)
            case "buffer":
                return self._buffer(frame)
        return self._of_rows(frame, *self._subject(frame.subject, points=frame.kind in ("heat", "bins")))

    def amended(self) -> MapCommand | None:
        """Straight after a heat map or bins, a follow-up changes which features they are of."""
        last = self._last_command(only_latest=True)
        if last is None or last.plan is None or last.kind not in ("heat", "bins"):
            return None
        steps = (step for step in before_summary(last.plan).steps if step != n.Centre())
        rows = editable(plan_text(n.Plan(replace(last.plan, steps=tuple(steps)))))
        scene = self.scene.after(Earlier(rows, self.scene.things_of(rows), self.scene.snapshot.view))
        table = _Reader(scene, self.parse)._asked(scene.question)
        layer = scene.layer_of(table)
        if layer is None or layer.data.is_table or _has_figure(table) or summaries(table):
            return None
        return self._of_rows(last.frame, layer, self._whole(table, scene.question))

    def _of_rows(self, frame: Frame, layer: MapLayer, rows: n.Pipeline) -> MapCommand:
        column = self._field(layer, frame.by, required=True) if frame.by else None
        command = MapCommand(
            frame.kind, layer, rows if rows.steps or rows.source.scopes else None, column, frame, frame.options
        )
        match frame.kind:
            case "heat":
                return replace(command, plan=rows if layer.shapes.kind == Kind.POINT else rows.then(n.Centre()))
            case "bins":
                width = self._distance(frame.distance) if frame.distance else self._bin_width(layer)
                bins = n.Bins(
                    "hexagon" if frame.shape.lower().startswith("hex") else "square", width, (n.Item(n.Name("count")),)
                )
                return replace(command, plan=rows.then(bins))
            case "dissolve":
                keys = (n.Item(n.Name(column)),) if column else ()
                return replace(command, plan=rows.then(n.Dissolve(keys, (n.Item(n.Name("count")),))))
        return command

    def _asked(self, question: str, *, afresh: bool = False) -> n.Pipeline:
        plan = self.parse(replace(self.scene, question=question, turns=() if afresh else self.scene.turns, memo={}))
        if plan is None:
            raise Decline("not_understood", f"I could not tell what “{question[:80]}” is on this map.")
        return editable(plan_text(plan))

    def _anew_or_going_on(self, question: str) -> n.Pipeline:
        """A map is of all the features, unless the words make sense only after the last answer."""
        with suppress(Decline):
            if self._drawn_layer(table := self._asked(question, afresh=True)) or self._kinds_counted(table):
                return table
        with suppress(Decline):
            if self._drawn_layer(table := self._asked(question)):
                return table
        for layer in self._likely_polygons():  # one figure cannot be mapped, so it is meant for each polygon
            used = {layer.id, *(each for turn in self.scene.turns[-_RECENT:] if turn.answer.plan for each in turn.uses)}
            everything = self.scene.snapshot.layers
            for layers in (tuple(each for each in everything if each.id in used), everything):
                with suppress(Decline):
                    if self._drawn_layer(table := self._for_each(question, layer, layers)) is layer:
                        return table
        return self._asked(question)

    def _for_each(self, measure: str, layer: MapLayer, among: tuple[MapLayer, ...]) -> n.Pipeline:
        """With only those layers on the map. The layer is handed over as "them", since its name may be no English."""
        snapshot = replace(self.scene.snapshot, layers=among, selection=FeatureSet())
        scene = replace(self.scene, turns=(), snapshot=snapshot).after(
            Earlier(None, m.Things(layer, is_whole=True), snapshot.view)
        )
        return _Reader(scene, self.parse)._asked(f"what is the {measure.removeprefix('the ')} of each of them")

    def _likely_polygons(self) -> list[MapLayer]:
        """The layer of polygons that was last spoken of, or else the only one."""
        shown = [each for each in self.scene.drawn if each.shapes.kind == Kind.POLYGON]
        spoken_of = (layer for layer in self._likely_layers() if layer in shown)
        return shown if len(shown) == 1 else [*islice(spoken_of, 1)]

    def _kinds_counted(self, table: n.Pipeline) -> str | None:
        """The field, if the plan counts a layer's features by one."""
        match summaries(table), self.scene.layer_of(table):
            case [n.Group((n.Item(n.Name(name)),), (n.Item(n.Call("count", (), None)),))], MapLayer() as layer:
                return name if name in layer.columns and not layer.data.is_table else None
        return None

    def _alone(self, table: n.Pipeline, turn: Turn | None = None) -> n.Pipeline:
        scene = self.scene
        return standalone(
            written(table), turn.view if turn else scene.snapshot.view, scene.turns, scene.snapshot, turn
        ).main

    def _whole(self, table: n.Pipeline, phrase: str) -> n.Pipeline:
        """A style or a new layer covers all the data, unless its words speak of the view."""
        said = {edge.value for edge in lattice_of(self.scene, phrase, {}).edges if edge.category == "mark"}
        scopes = tuple(each for each in table.source.scopes if each.name != "view" or "view" in said)
        steps = tuple(step for step in table.steps if step != n.Clip(n.table("view")) or "view" in said)
        return self._alone(n.Pipeline(replace(table.source, scopes=scopes), steps))

    def _answer(self, question: str) -> n.Pipeline:
        """The plan of a question or, for a pronoun, of the last answer."""
        if question and not is_pronoun(question):
            return self._alone(self._asked(question))
        if (previous := self.scene.previous) is None or previous.plan is None:
            raise _unclear("There is no earlier answer to go on from. Ask for the features or the figure first.")
        return self._alone(previous.plan, previous.turn)

    def _subject(self, phrase: str, *, points: bool = False) -> tuple[MapLayer, n.Pipeline]:
        """The layer, and the rows of it that are meant."""
        if not (layer := self.scene.snapshot.find(phrase.removeprefix("the "))):
            phrase = without_marks(phrase)
        if layer or not phrase:
            layer = layer or next(self._likely_layers(points=points), None)
            if layer is None:
                raise _unclear("Which layer do you mean? Name it in the same sentence.")
            rows = n.Pipeline(self.scene.source(layer))
            if not phrase and points and (previous := self.scene.previous) and previous.things.layer is layer:
                rows = before_summary(self._answer(""))
        elif is_pronoun(phrase):
            last = self._last_command(only_latest=True)
            if last and (made := self._layer_changed_by(self.scene.turns[-1])):
                return made, n.Pipeline(self.scene.source(made))
            rows = before_summary(self._answer(phrase))
        else:
            rows = before_summary(self._whole(self._asked(f"list {phrase}", afresh=not self._refers(phrase)), phrase))
        if (layer := self.scene.layer_of(rows)) is None or layer.data.is_table:
            raise Decline("missing_data", f"{layer.name if layer else 'That'} has no positions, so it cannot be drawn.")
        return layer, rows

    def _layer(self, phrase: str) -> MapLayer:
        phrase = re.sub(r"(?i)^the |\.\w{3,4}$", "", phrase)  # a file's name
        lattice = lattice_of(self.scene, phrase, {})
        whole = [edge for edge in lattice.sure(0.7, "layer") if (edge.start, edge.stop) == (0, len(lattice.tokens))]
        links: Any = min(whole, key=lambda edge: edge.cost).value if whole else ()
        if layer := self.scene.snapshot.find(phrase) or next((link.layer for link in links), None):
            return layer
        raise _unclear(f"“{phrase[:60]}” is not a whole layer. Name one as the layer panel does.")

    def _join(self, frame: Frame) -> MapCommand | None:
        try:
            first, second = self._layer(frame.subject), self._layer(frame.question)
        except Decline:
            return None  # a join may be only the start of a question
        names = re.split(r" ?= ?| and | to ", frame.by, maxsplit=1)
        ways = (
            (self._field(first, a), self._field(second, b)) for a, b in ((names[0], names[-1]), (names[-1], names[0]))
        )
        keys = next(((a, b) for a, b in ways if a and b), None) if frame.by else None
        if frame.by and keys is None:
            if len(frame.by.split()) > _LONGEST_KEYS:
                return None
            raise Decline(
                "missing_data",
                f"I could not find “{frame.by}” in both tables. {first.name} has {field_list(first)}, and "
                f"{second.name} has {field_list(second)}. Name each one's key, as in: on code = district.",
            )
        return MapCommand("query", plan=joined(self.scene, first, second, keys))

    def _refers(self, phrase: str) -> bool:
        return any(is_pronoun(word) for word in phrase.split())

    def _likely_layers(self, *, points: bool = False) -> Iterator[MapLayer]:
        """The one that was last styled or asked about, or else the only one that could be meant."""
        scene = self.scene
        for turn in reversed(scene.turns):
            asked = (scene.snapshot.find(part.layer) for part in turn.result or ())
            for layer in filter(None, (self._layer_changed_by(turn), *asked)):
                if not layer.data.is_table and (layer.shapes.kind == Kind.POINT or not points):
                    yield layer
        drawn = [layer for layer in scene.snapshot.visible_layers if not layer.data.is_table]
        fitting = [layer for layer in drawn if layer.shapes.kind == Kind.POINT or not points]
        yield from fitting if len(fitting) == 1 else ()

    def _layer_changed_by(self, turn: Turn) -> MapLayer | None:
        names = (action.layer for action in turn.answer.actions if action.type in ("style", "add_layer"))
        return self.scene.snapshot.find(next(names, None) or "")

    def _field(self, layer: MapLayer, phrase: str, *, required: bool = False) -> str | None:
        if own_name := next((name for name in layer.columns if name.casefold() == phrase.strip().casefold()), None):
            return own_name
        words = tuple(word for word in words_of(phrase) if word not in ("the", "their", "its", "field", "column"))
        for own in (words, words[2:] if words[:2] == ("number", "of") else ()):
            links = sorted(self.scene.vocabularies[layer].as_field(own) if own else (), key=lambda link: -link.score)
            if links and links[0].score >= _SURE and not links[0].is_unsure:
                return links[0].field
        if words in (("name",), ("names",)) and layer.data.label_column:
            return layer.data.label_column.name
        if required:
            raise Decline(
                "missing_data", f"{layer.name} has no field “{phrase[:60]}”. Its fields are {field_list(layer)}."
            )
        return None

    def _by_measure(self, frame: Frame) -> MapCommand:
        if frame.by and not without_marks(frame.subject) and not self.scene.snapshot.find(frame.subject):
            drawn = [layer for layer in self.scene.snapshot.visible_layers if not layer.data.is_table]
            having = [layer for layer in drawn if self._field(layer, frame.by)]
            likely = next((layer for layer in self._likely_layers() if layer in having), None)
            if not likely and len(having) > 1:
                raise _unclear(
                    f"Which layer do you mean? {' and '.join(each.name for each in having[:6])} have {frame.by}."
                )
            if layer := likely or next(iter(having), None):
                return MapCommand(frame.kind, layer, None, self._field(layer, frame.by), frame, frame.options)
        layer, rows = self._subject(frame.subject)
        if frame.kind == "label" or (frame.by and self._field(layer, frame.by)):
            is_whole = not (rows.steps or rows.source.scopes)
            column = self._field(layer, frame.by or "name", required=True)
            return MapCommand(frame.kind, layer, None if is_whole else rows, column, frame, frame.options)
        noun = without_marks(frame.subject) if rows.steps and not is_pronoun(frame.subject) else layer.name
        refusal = None
        for question in (f"{frame.by} for each of {noun}", f"{noun} with their {frame.by}"):
            try:
                table = self._whole(self._asked(question, afresh=True), f"{frame.subject} {frame.by}")
            except Decline as decline:
                refusal = refusal or decline
                continue
            if self._drawn_layer(table) is layer and _has_figure(table):
                if is_pronoun(frame.subject) and not summaries(table):
                    table = rows.then(*table.steps)
                return self._shown(frame, layer, table)
        if refusal and refusal.status == "needs_clarification" and len(refusal.choices) > 1:
            raise replace(refusal, text=f"{refusal.text} Then say “map that”.")
        raise (
            replace(refusal, choices=[])
            if refusal
            else _unclear(f"I could not work out {frame.by} for each of {layer.name}.")
        )

    def _shown(self, frame: Frame, layer: MapLayer, table: n.Pipeline) -> MapCommand:
        """A plan that only picks one of the layer's own fields needs no new layer."""
        match table.steps:
            case (n.Select((n.Item(n.Name(name)),)),) if name in layer.columns and not table.source.scopes:
                return MapCommand(frame.kind, layer, None, name, frame, frame.options)
        return MapCommand(frame.kind, layer, table, None, frame, frame.options)

    def _drawn_layer(self, table: n.Pipeline) -> MapLayer | None:
        """The layer whose shapes its rows have."""
        match summaries(table):
            case [n.GroupInside(polygons)]:
                return self.scene.layer_of(polygons)
            case [] | [n.Bins() | n.Dissolve()]:
                return self.scene.layer_of(table)
        return None

    def _of_figure(self, frame: Frame) -> MapCommand | None:
        """For "map that", "shade the cities by that rate" and "map" before a whole question."""
        phrase = without_marks(frame.subject)
        wanted = self._subject(phrase)[0] if phrase and not is_pronoun(phrase) else None
        if frame.question and not is_earlier_figure(frame.question):
            table = self._whole(self._anew_or_going_on(frame.question), frame.question)
            if not _has_figure(table) and not summaries(table):
                return None  # "map the hospitals" asks to see them
            tables = [table]
        else:
            earlier = (each for each in self.scene.earlier if each.plan and _has_figure(each.plan))
            tables = [self._alone(_all_rows(each.plan), each.turn) for each in [*earlier][:3] if each.plan]
        for table in tables:
            if (layer := self._drawn_layer(table)) and not layer.data.is_table and wanted in (None, layer):
                return self._shown(frame, layer, table)
            if (name := self._kinds_counted(table)) and wanted in (None, layer := self.scene.layer_of(table)):
                rows = before_summary(table)
                return MapCommand(frame.kind, layer, rows if rows.steps else None, name, frame, frame.options)
        noun = wanted.name if wanted else "polygons or points"
        raise _unclear(
            f"To map a figure I need one for each of the {noun}. Ask for it “for each” of them, then say “map that”."
        )

    def _reach(self, frame: Frame) -> MapCommand | None:
        """None if there is more to the sentence than the ground around something, which is then a question."""
        table = self._asked(f"the area within {frame.distance} of {frame.subject}")
        steps = [step for step in table.steps if step != n.Clip(n.table("view")) and not isinstance(step, n.Show)]
        match steps:
            case [*_, n.Buffer(n.Quantity(by=n.Travel())), n.Dissolve(), n.Aggregate()]:
                whole = self._alone(replace(table, steps=tuple(steps)))
                return MapCommand("reach", self.scene.layer_of(table), whole, frame=frame)
        return None

    def _buffer(self, frame: Frame) -> MapCommand:
        distance = self._distance(frame.distance) if frame.distance else None
        if frame.subject:
            layer, rows = self._subject(frame.subject)
        else:
            reaches = ((self.scene.layer_of(table), table, reach) for table, reach in self._reaches())
            if not (found := next(((own, table, reach) for own, table, reach in reaches if own), None)):
                raise _unclear("Around what? Say, for example: buffer the schools by 500 m.")
            layer, rows, distance = found[0], found[1], distance or found[2]
        if distance is None:
            raise _unclear(f"How far? Say, for example: buffer the {layer.name} by 500 m.")
        return MapCommand("buffer", layer, rows.then(n.Buffer(distance)), frame=frame)

    def _reaches(self) -> Iterator[tuple[n.Pipeline, n.Quantity]]:
        """What the last answer measured from, with how far."""
        for node in n.walk(editable(plan_text(n.Plan(self._answer(""))))):
            match node:
                case n.Related(table, "within", n.Quantity() as distance):
                    yield written(table).main, turned(distance)
                case n.Call(_, (inner, n.Quantity() as distance)) if found := is_call(inner, "distance"):
                    distance = turned(replace(distance, by=found.by))
                    yield from (
                        (written(each).main, distance) for each in found.arguments if isinstance(each, n.Pipeline)
                    )
                case n.Pipeline(_, steps):
                    for at, step in enumerate(steps):
                        if isinstance(step, n.Buffer) and isinstance(step.distance, n.Quantity):
                            yield written(node.upto(at)).main, step.distance

    def _distance(self, phrase: str) -> n.Quantity:
        lattice = lattice_of(self.scene, phrase, {})
        edges = (
            edge for edge in chart_of(self.scene, lattice).edges if (edge.start, edge.stop) == (0, len(lattice.tokens))
        )
        for edge in sorted(edges, key=lambda edge: edge.cost):
            if (
                isinstance(found := edge.value, m.Number)
                and found.unit
                and UNITS[found.unit].base == "m"
                and found.amount > 0
            ):
                return n.Quantity(found.amount, found.unit)
        raise _unclear(f"“{phrase[:40]}” is not a distance that I know. Give one such as 500 m or 2 miles.")

    def _bin_width(self, layer: MapLayer) -> n.Quantity:
        """A round one, of which a few dozen span what is on screen of the layer."""
        views = [self.scene.snapshot.view, *filter(None, [layer.shapes.extent])]
        metres = max(min(view.north - view.south for view in views) * _METRES_A_DEGREE / _BINS_ACROSS, 10)
        units = ("ft", "mi") if self.scene.snapshot.units == "imperial" else ("m", "km")
        unit = units[metres >= UNITS[units[1]].size]
        power = 10 ** math.floor(math.log10(amount := metres / UNITS[unit].size))
        return n.Quantity(max(step * power for step in (1, 2, 5) if step * power <= amount), unit)

    def _last_command(self, *, only_latest: bool = False) -> MapCommand | None:
        """The last style or layer that was asked for, read again as it was then."""
        turns = self.scene.turns
        for at in reversed(range(len(turns) - 1 if only_latest else 0, len(turns)) if turns else ()):
            if any(action.type in ("style", "add_layer") for action in turns[at].answer.actions):
                with suppress(Decline):
                    return map_command(
                        replace(self.scene, question=turns[at].question, turns=turns[:at], memo={}), self.parse
                    )
        return None

    def _adjusted(self, frame: Frame) -> MapCommand | None:
        """A script's commands leave its map as it is, so there the last one is made again with the new options."""
        styled = (
            layer
            for layer in (*self._likely_layers(), *self.scene.snapshot.visible_layers)
            if layer.entry.style.kind in ("graduated", "heat")
        )
        last, layer = self._last_command(), next(styled, None)
        turn = next((turn for turn in reversed(self.scene.turns) if self._layer_changed_by(turn)), None)
        if last and last.kind in ("colour", "bins", "heat") and not (turn and layer is self._layer_changed_by(turn)):
            return replace(last, options=last.options | frame.options)
        if layer is None:
            if set(frame.options) == {"ramp"}:
                return None  # "green" alone may be a value
            raise _unclear("No layer has classes yet. Say, for example: colour the districts by population.")
        if (
            set(frame.options) == {"ramp"}
            and not (self.scene.turns and self.scene.turns[-1].answer.actions)
            and len(self.scene.question.split()) < 3
        ):
            return None
        return MapCommand("adjust", layer, frame=frame, options=frame.options)


def _has_figure(table: n.Pipeline) -> bool:
    is_figure = any(isinstance(step, n.Derive | n.Select | n.Sort | n.Summary | n.Nearest) for step in table.steps)
    return is_figure and not is_count(table)


def _all_rows(table: n.Pipeline) -> n.Pipeline:
    """Without the pick of a winner: "which is highest" leaves the figure what it was."""
    return replace(
        table, steps=tuple(step for step in table.steps if not (isinstance(step, n.Take) and step.count == 1))
    )
