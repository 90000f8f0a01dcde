"""Says of each distance in a reading how it is measured: on foot, by car, along some lines, or straight."""

from dataclasses import dataclass, replace
from functools import cached_property

from mapchat.conversation.answer import Choice
from mapchat.geo.shapes import Kind
from mapchat.geo.text import and_list
from mapchat.language.candidates import Reading
from mapchat.language.declines import Decline
from mapchat.language.linking.lattice import Lattice, TripWords, links_of, positions
from mapchat.language.linking.trip_words import resource
from mapchat.language.scene import Scene
from mapchat.language.trees import VIEW, replaced
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.rewriting import rewritten, with_parts
from mapchat.plan.subject import Subject
from mapchat.plan.travel import turned
from mapchat.plan.units import UNITS
from mapchat.project.map_layer import MapLayer
from mapchat.project.streets import street_likeness

_MOST_CHOICES = 6
_POINTERS = ("there", "pin", "selected", "point")
_COMPARISONS = ("<", "<=", ">", ">=", "between")


@dataclass(frozen=True)
class _Measure:
    """One distance in a plan."""

    table: n.Pipeline | None  # that it is measured to; None between two rows
    limit: n.Quantity | None  # without its way of travelling
    by: n.Travel | None  # as for a trip from the row


def with_trips(scene: Scene, lattice: Lattice, readings: list[Reading]) -> list[Reading]:
    """Raises Decline if the likeliest cannot be measured as it asks. A trip is never taken for a straight line."""
    if again := _asked_again(scene, lattice):
        return [_Planner(scene, lattice, again, is_only_mode=True).reading()]
    found: list[Reading] = []
    for reading in readings:
        try:
            found.append(_Planner(scene, lattice, reading).reading() if reading.plan else reading)
        except Decline:
            if reading is readings[0]:
                raise
    return found


def _asked_again(scene: Scene, lattice: Lattice) -> Reading | None:
    """For "and by car?" and "how long would that take?": the last question, measured in another way."""
    previous = scene.previous
    if not (lattice.trips and previous and previous.plan):
        return None
    marks = (each for each in lattice.edges if each.category in ("mark", "pronoun", "show"))
    covered = lattice.idle | positions([*lattice.trips, *(it for it in marks if it.value not in ("rest", "drop"))])
    if len(covered) < len(lattice.tokens):
        return None
    last = [step for step in previous.plan.steps if not isinstance(step, n.Show)][-1:]
    is_reported = any(
        _measures_in(step) for step in last if isinstance(step, n.Select | n.Derive | n.Summary | n.Nearest)
    )
    is_swap = any(edge.value == "instead" for edge in lattice.edges)
    if not (is_reported or is_swap) and any(each.kind not in ("trip", "back") for each in lattice.trips):
        return None
    return Reading(replaced(previous.plan, VIEW, scene.view_of(previous)), is_edit=True)


def _measure_of(node: n.Node) -> _Measure | None:
    match node:
        case n.Related(table, _, n.Quantity() as limit):
            return _Measure(table, replace(limit, by=None), limit.by)
        case n.Nearest(table, _, limit):
            return _Measure(table, limit and replace(limit, by=None), node.by or (limit.by if limit else None))
        case n.Call("distance", (n.Pipeline() as table,)):
            return _Measure(table, None, node.by)
        case n.Call("separation"):
            return _Measure(None, None, node.by)
    return None


def _buffer_of(table: n.Pipeline, at: int) -> _Measure | None:
    step = table.steps[at]
    if isinstance(step, n.Buffer) and isinstance(step.distance, n.Quantity):
        return _Measure(table.upto(at), replace(step.distance, by=None), turned(step.distance).by)
    return None


def _measures_in(node: n.Node) -> list[_Measure]:
    parts = [*n.walk(node)]
    buffers = (_buffer_of(part, at) for part in parts if isinstance(part, n.Pipeline) for at in range(len(part.steps)))
    return [*filter(None, (*map(_measure_of, parts), *buffers))]


def _is_timed(limit: n.Quantity | None) -> bool:
    return limit is not None and UNITS[limit.unit].base == "s"


@dataclass
class _Planner:
    scene: Scene
    lattice: Lattice
    own: Reading
    is_only_mode: bool = False

    def reading(self) -> Reading:
        plan, said = self.own.plan, self.lattice.trips
        assert plan
        if not (
            said
            or self.scene.travelled
            or any(_is_timed(each) for each in n.walk(plan) if isinstance(each, n.Quantity))
        ):
            return self.own
        plan = rewritten(plan, self._changed)
        if any(each.mode not in ("", "straight") for each in said) and not any(each.by for each in _measures_in(plan)):
            raise Decline(
                "not_understood",
                "I could not tell which distance to measure along the streets. Ask, for example, how far it is to walk "
                "from one place to another, or what is within a 5 minute drive of one.",
            )
        return replace(self.own, plan=plan)

    def _changed(self, node: n.Node) -> n.Node | None:
        if isinstance(node, n.Pipeline):
            steps = [rewritten(step, self._changed) for step in node.steps]
            for at, step in enumerate(steps):
                if (measure := _buffer_of(node, at)) and measure.limit:
                    steps[at] = replace(step, distance=turned(self._limit(measure)))  # type: ignore[call-arg]
            return replace(node, steps=tuple(steps))
        if compared := is_call(node, *_COMPARISONS):
            first, *limits = compared.arguments
            if (measure := _measure_of(first)) and isinstance(limit := limits[-1], n.Quantity):
                by = self._way(replace(measure, limit=limit))
                first = replace(with_parts(first, self._changed), by=by and replace(by, timed=_is_timed(limit)))  # type: ignore[call-arg]
                return replace(compared, arguments=(first, *limits))
        if (measure := _measure_of(node)) is None:
            return None
        node = with_parts(node, self._changed)
        if isinstance(node, n.Related):
            return replace(node, distance=self._limit(measure))
        if isinstance(node, n.Nearest) and measure.limit:
            return replace(node, limit=self._limit(measure), by=None)
        return replace(node, by=self._way(measure))  # type: ignore[call-arg]

    def _limit(self, measure: _Measure) -> n.Quantity:
        assert measure.limit
        by = self._way(measure)
        return replace(measure.limit, by=by and replace(by, timed=False))

    @cached_property
    def _now(self) -> list[_Measure]:
        return _measures_in(self.own.plan) if self.own.plan else []

    @cached_property
    def _before(self) -> list[_Measure]:
        """The distances of the question that this one goes on from."""
        previous, plan = self.scene.previous, self.own.plan
        refers = plan is not None and any(getattr(part, "name", "") == "answer" for part in n.walk(plan))
        goes_on = self.own.is_edit or self.own.is_fragment or refers
        return _measures_in(previous.plan) if previous and previous.plan and goes_on else []

    def _words_for(self, measure: _Measure) -> list[TripWords]:
        """Those beside its number or else, if it is new, those that are beside no number."""
        said, limit = self.lattice.trips, measure.limit
        if beside := [each for each in said if limit and each.amount == limit.amount]:
            return [*beside, *(each for each in said if each.streets)]
        free = [each for each in said if each.amount is None]
        if self.is_only_mode:
            is_spoken_of = measure.by or not any(each.by for each in self._before)
            if not measure.by and is_spoken_of and len({each.table for each in self._before}) > 1:
                raise Decline(
                    "needs_clarification", "Which of the distances? Say, for example: within a 5 minute walk of …"
                )
            return free if is_spoken_of else []
        if measure in self._before:
            return [each for each in free if limit is None and each.kind != "trip"]
        limits = [each.limit for each in self._now if each.table == measure.table]
        alike = [each for each in said if limit is None and any(own and own.amount == each.amount for own in limits)]
        return [*free, *alike]

    def _inherited(self, measure: _Measure) -> n.Travel | None:
        """Its own way, or that of the earlier distance that it replaces or that has the same end."""
        if measure.by or measure in self._before:
            return measure.by
        gone = [
            each for each in self._before if each not in self._now and (each.limit is None) == (measure.limit is None)
        ]
        alike = [each for each in self._before if each.table == measure.table]
        found = next(iter([*(each for each in gone if each in alike), *gone, *alike]), None)
        if found is None or found.by is None:
            return None
        asks_how_far = any(edge.category == "how_far" for edge in self.lattice.edges)
        return replace(found.by, timed=(found.by.timed or _is_timed(found.limit)) and not asks_how_far)

    def _way(self, measure: _Measure) -> n.Travel | None:
        said, old = self._words_for(measure), self._inherited(measure)
        modes = {each.mode for each in said} - {""}
        if len(modes - {"along"}) > 1:
            raise Decline(
                "needs_clarification", "Ask about one way of travelling at a time, or put each beside its number."
            )
        is_timed = _is_timed(measure.limit) or (measure.limit is None and any(each.timed for each in said))
        if "straight" in modes and not is_timed:
            return None
        if not (modes or old or is_timed):
            return None
        others = [each.mode for each in self.lattice.trips] + [each.mode for each in self.scene.travelled]
        mode = next(iter(modes - {"along"}), "along" if modes and not is_timed else old.mode if old else "")
        if is_timed and mode not in ("walking", "driving"):
            mode = next((each for each in others if each in ("walking", "driving") and "straight" not in modes), "")
        if not mode:
            raise self._which_mode()
        named = next((each.streets for each in self.lattice.trips if each.streets), None)
        streets = self.scene.source(named) if named else old.streets if old else self._streets()
        is_length = any(each.kind == "how_far" and not each.timed for each in said)
        timed = mode != "along" and (is_timed or bool(old and old.timed and not is_length))
        return n.Travel(mode, streets, timed, mode == "driving" and self._starts_at(measure, old))  # type: ignore[arg-type]

    def _which_mode(self) -> Decline:
        question = self.scene.question.rstrip(" ?.!")
        choices = [Choice(label=way.capitalize(), question=f"{question} {way}") for way in ("on foot", "by car")]
        return Decline("needs_clarification", "A time depends on how one travels. On foot, or by car?", choices)

    def _streets(self) -> n.Source:
        if self.scene.travelled:
            return self.scene.travelled[0].streets
        layers = self.scene.snapshot.layers
        lines = [each for each in layers if each.shapes.kind == Kind.LINE and not (each.problem or each.data.is_table)]
        kinds = {layer: street_likeness(layer) for layer in lines if not layer.entry.recipe or layer.entry.streets}
        likely = [each for each in kinds if kinds[each] == "plainly"] or [
            each for each in kinds if kinds[each] == "maybe"
        ]
        if len(likely) == 1 and (kinds[likely[0]] == "plainly" or len(kinds) == 1):
            return self.scene.source(likely[0])
        raise _which_streets(self.scene.question.rstrip(" ?.!"), likely, [*kinds])

    def _starts_at(self, measure: _Measure, old: n.Travel | None) -> bool:
        """Whether the trip starts at what is measured to. Between two named features, it does."""
        if (table := measure.table) is None:
            return False
        if old and any(each.kind == "back" for each in self.lattice.trips):
            return not old.inbound
        if (said := _is_origin(self.scene, self.lattice, table)) is not None:
            return said
        if old and old.mode == "driving":
            return old.inbound
        is_between_names = self.own.plan and Subject.of(self.own.plan).name and Subject.of(table).name
        return bool(is_between_names) or (_is_particular(table) and measure.limit is not None)


def _is_particular(table: n.Pipeline) -> bool:
    return bool(Subject.of(table).name or table.source.scopes or table.source.origin.name in n.BUILT_IN_TABLES)


def _is_origin(scene: Scene, lattice: Lattice, table: n.Pipeline) -> bool | None:
    """By the word before its mention. None if it is not mentioned, or that word does not say."""
    name, layer, lists = Subject.of(table).name, scene.layer_of(table), resource()["lists"]
    values = {part.value for part in n.walk(table) if isinstance(part, n.Literal)}
    for edge in lattice.edges:
        links = [link for link in links_of(edge) if link.layer is layer]
        is_named = any(
            link.label == name if name else edge.category == "layer" or values & {*link.values} for link in links
        )
        if is_named or (_is_particular(table) and edge.category in _POINTERS):
            before = (word for token in reversed(lattice.tokens[: edge.start]) for word in token.words)
            word = next((each for each in before if each not in lists["before_nouns"].split(", ")), "")
            if any(each.kind == "reaches" and 0 <= edge.start - each.stop <= 1 for each in lattice.trips):
                return False
            is_counted = any(each.category == "count" and each.stop == edge.start for each in lattice.edges)
            if word in lists["origins"].split(", ") and not is_counted:
                return True
            if word == "to":  # "the nearest school to X" is for someone at X
                return _is_particular(table) and any(each.category == "nearest" for each in lattice.edges)
    return None


def _which_streets(question: str, likely: list[MapLayer], lines: list[MapLayer]) -> Decline:
    if likely:
        choices = [Choice(label=f"Along {each.name}", question=f"{question} along {each.name}") for each in likely]
        return Decline("needs_clarification", "Which layer has the streets to travel along?", choices[:_MOST_CHOICES])
    names = and_list([each.name for each in lines])
    others = f" I do not take {names} for streets; to use one anyway, add “along {lines[0].name}”." if lines else ""
    return Decline(
        "missing_data",
        f"A walk or a drive is measured along a layer of streets, and this map has none. Add one, such as roads from "
        f"OpenStreetMap, or ask for a straight-line distance.{others}",
    )
