"""The parts of a checked pipeline that its reading, its result and its answer all speak of."""

from dataclasses import dataclass
from itertools import takewhile

from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of


@dataclass(frozen=True)
class Subject:
    """The start of a pipeline, which reads as one noun phrase: a source with its name, conditions and unions."""

    source: n.Source
    name: str | None
    conditions: list[n.Expression]
    unions: list[n.Pipeline]
    rest: tuple[n.Step, ...]

    @classmethod
    def of(cls, table: n.Pipeline) -> "Subject":
        picks = list(takewhile(lambda step: isinstance(step, n.Filter) or _title(step), table.steps))
        unions = [step.table for step in takewhile(_is_union, table.steps[len(picks) :]) if isinstance(step, n.Union)]
        name = next(filter(None, map(_title, picks)), None)
        conditions = [step.condition for step in picks if isinstance(step, n.Filter)]
        return cls(table.source, name, conditions, unions, table.steps[len(picks) + len(unions) :])

    @property
    def scopes(self) -> list[str]:
        return [place.name for place in (self.source.origin, *self.source.scopes) if place.name in n.BUILT_IN_TABLES]

    @property
    def is_named_feature(self) -> bool:
        return self.name is not None and not (self.conditions or self.unions or self.source.viewed)

    @property
    def places(self) -> list[list[n.Pipeline]]:
        """What the features have to be in: at least one table of each list."""
        found = []
        for part in (part for condition in self.conditions for part in n.conjuncts(condition)):
            either = is_call(part, "or")
            options = [_place(option) for option in (either.arguments if either else (part,))]
            if all(options):
                found.append([*filter(None, options)])
        return found

    @property
    def place_names(self) -> list[str]:
        return [name for options in self.places for table in options if (name := Subject.of(table).name)]

    def implies(self, clip: n.Clip) -> bool:
        """Whether the step only cuts the features at the edge of the view, or of a place that they are in."""
        region = clip.region
        if is_view(region):
            return self.source.viewed is not None
        return any(region == first.then(*map(n.Union, others)) for first, *others in self.places)


def _title(step: n.Step) -> str | None:
    return step.name if isinstance(step, n.Named) else step.title if isinstance(step, n.Rows) else None


def _is_union(step: n.Step) -> bool:
    return isinstance(step, n.Union)


def _place(condition: n.Expression) -> n.Pipeline | None:
    related = related_of(is_call(condition, "any"))
    return related.table if related and related.kind == "containing" and not is_view(related.table) else None


def is_view(table: n.Pipeline) -> bool:
    return table.source.origin.name in ("view", "box") and not table.steps


def side_plans(table: n.Pipeline) -> list[n.Pipeline]:
    """The plans whose figures it sets side by side, if that is all it does, but for giving their difference."""
    match [step for step in table.steps if not isinstance(step, n.Show)]:
        case [n.Select(items)] | [n.Select(items), n.Derive((n.Item(_, "difference"), *_))] if (
            table.source.origin.name == "view"
        ):
            sides = [item.value for item in items if isinstance(item.value, n.Pipeline)]
            return sides * (len(sides) == len(items))
    return []


def before_summary(table: n.Pipeline) -> n.Pipeline:
    """The steps that still yield features."""
    return table.upto(len([*takewhile(lambda step: not isinstance(step, n.Summary), table.steps)]))


def summaries(table: n.Pipeline) -> list[n.Summary]:
    return [step for step in table.steps if isinstance(step, n.Summary)]


def is_count(table: n.Pipeline) -> bool:
    """Whether it only counts features, so that its answer lists them too."""
    rows = before_summary(table)
    match [step for step in table.steps[len(rows.steps) :] if not isinstance(step, n.Show)]:
        case [n.Aggregate((n.Item(n.Call("count", (), None)),))]:
            return has_features(rows)
    return False


def has_features(table: n.Pipeline) -> bool:
    return bool(table.schema.layers or table.schema.is_void)


def last_take(table: n.Pipeline) -> n.Take | None:
    """The step that picks the top rows of a ranking, if no later one changes which rows there are."""
    steps = [step for step in table.steps if not isinstance(step, n.Derive | n.Select | n.Show | n.Locate | n.Nearest)]
    take = steps[-1] if steps else None
    return take if isinstance(take, n.Take) and take.schema.is_sorted and take.count and not take.per else None


def distance_target(value: n.Expression, before: n.Pipeline) -> n.Pipeline | None:
    """What the value is the distance to, if it is that: of each row, or of the nearest part of one named feature."""
    least = is_call(value, "min")
    is_one = Subject.of(before).name or any(isinstance(step, n.Take) and step.count == 1 for step in before.steps)
    call = is_call(least.arguments[0] if least and is_one and not least.where else value, "distance")
    return call.arguments[0] if call and isinstance(call.arguments[0], n.Pipeline) else None


def wanted_units(table: n.Pipeline) -> list[str]:
    """The units for the answer's words: those that it asks to show, and then those that it is written in."""
    shown = [step.unit for step in table.steps if isinstance(step, n.Show)]
    written = [node.unit for node in n.walk(table) if isinstance(node, n.Quantity)]
    return list(dict.fromkeys([*shown, *written]))


def uses_an_answer(plan: n.Node) -> bool:
    """Whether any table in it starts from, or is limited to, the features of an earlier answer."""
    return any(isinstance(node, n.Origin) and node.name == "answer" for node in n.walk(plan))
