"""Says in plain words how a question was read."""

from itertools import groupby

from mapchat.geo.shapes import Kind
from mapchat.plan.nouns import plural_noun, singular_noun
from mapchat.plan.units import base_unit, figure_text, number_text
from mapchat.plan.v1 import (
    AREA,
    COMPUTED_TITLES,
    DISTANCE,
    LATITUDE,
    LENGTH,
    LONGITUDE,
    RELATED,
    Condition,
    Query,
    Spatial,
    Step,
    alternatives,
)
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot
from mapchat.query.fields import is_date

_MOST_NOUNS = 3  # beyond this, all the layers together are just "features"
STATISTIC_WORDS = {
    "count": "number",
    "sum": "total",
    "mean": "mean",
    "median": "median",
    "min": "lowest",
    "max": "highest",
}
_OPS = {  # plain, negated
    "eq": ("is", "is not"),
    "gt": ("is over", "is not over"),
    "ge": ("is at least", "is under"),
    "lt": ("is under", "is not under"),
    "le": ("is at most", "is over"),
    "between": ("is between", "is not between"),
    "contains": ("contains", "does not contain"),
    "starts_with": ("starts with", "does not start with"),
    "ends_with": ("ends with", "does not end with"),
    "missing": ("has no value", "has a value"),
}
_DATE_OPS = {"is over": "is after", "is under": "is before", "is at least": "is from", "is at most": "is up to"}
_RELATIONS = {
    "inside": ("in", "outside"),
    "wholly_inside": ("wholly in", "not wholly in"),
    "contains": ("containing", "containing none of"),
    "crosses": ("crossing", "not crossing"),
    "borders": ("bordering", "not bordering"),
}
_RANKS = {  # ascending, descending
    AREA: ("smallest by area", "largest by area"),
    LENGTH: ("shortest", "longest"),
    LATITUDE: ("southernmost", "northernmost"),
    LONGITUDE: ("westernmost", "easternmost"),
}


class Describer:
    def __init__(self, query: Query, snapshot: Snapshot) -> None:
        self._query, self._snapshot = query, snapshot

    def layer(self, step: Step) -> MapLayer | None:
        if step.layer is None and step.scope == "step":
            return self.layer(self._query.steps[step.ref or 0])
        return self._snapshot.find(step.layer) if step.layer else None

    def title(self, field: str | None, step: Step | None = None) -> str:
        layer = self.layer(step or self._query.subject)
        if field == LENGTH and layer and layer.shapes.kind == Kind.POLYGON:
            return "perimeter"
        return COMPUTED_TITLES.get(field or "") or (layer.title(field or "") if layer else field or "")

    def reading(self) -> str:
        query, subject = self._query, self.step(self._query.subject)
        figure = (
            "number" if query.statistic == "count" else f"{STATISTIC_WORDS[query.statistic]} {self.title(query.field)}"
        )
        to = self.target(query.to) if query.to is not None else ""
        titles = " and ".join(self.title(name) for name in (query.field, *query.more_fields))
        match query.report:
            case "count":
                text = f"count {subject}"
            case "statistic":
                text = f"{figure} of {subject}" + (f" to {to}" if query.field == DISTANCE else "")
            case "share":
                text = f"{subject}, as a share of {self.title(query.field) + ' of ' if query.field else ''}{to}"
            case "groups":
                text = f"{figure} of {subject}, {self.grouping()}"
            case "distinct" | "field":
                text = f"{'values of ' * (query.report == 'distinct')}{titles} of {subject}"
            case "distance" if query.subject.order and query.subject.order.to == query.to:
                text = f"distance to {subject}"
            case "distance":
                text = f"distance from {subject} to {to}" if to else f"distance between {subject}"
            case _:
                text = f"{'attributes of' if query.report == 'details' else 'list'} {subject}"
        return text[0].upper() + text[1:]

    def grouping(self) -> str:
        query = self._query
        rank = f", the {'lowest' if query.ascending else 'highest'}" if query.top else ""
        rank += f" {query.top}" if query.top and query.top > 1 else ""
        if query.per is None:
            return f"by {query.period + ' of ' if query.period else ''}{self.title(query.group_by)}{rank}"
        layer = self.layer(query.steps[query.per])
        return f"per {singular_noun(layer) if layer else f'polygon of {self.target(query.per)}'}{rank}"

    def target(self, position: int) -> str:
        return self.step(self._query.steps[position], as_target=True)

    def step(self, step: Step, count: int | None = None, *, as_target: bool = False) -> str:
        """The features of a step; with `count`, as "3 hospitals in view ..."."""
        others = [self._query.steps[other] for other in step.plus]
        if others and all(
            (other.scope, self.tests(other), other.name) == (step.scope, self.tests(step), None) for other in others
        ):
            text = self._scope(step, count, as_target, noun=self._nouns([step, *others], count, as_target))
            text = f"{text} {self.tests(step)}".strip()
        else:
            own = f"{self._scope(step, None if others else count, as_target)} {self.tests(step)}".strip()
            text = (" or " if as_target else " and ").join(
                [own, *(self.step(other, as_target=as_target) for other in others)]
            )
            text = f"{count:,} among {text}" if others and count is not None else text
        if step.limit and not step.order and count is None:
            last = f" to {step.skip + step.limit}" if step.limit > 1 else ""
            return f"number {step.skip + 1}{last} of {text}"
        return f"{text}, {self.order(step)}" if step.order else text

    def _nouns(self, steps: list[Step], count: int | None, as_target: bool) -> str:
        if len(steps) > _MOST_NOUNS and {self.layer(step) for step in steps} == set(self._snapshot.visible_layers):
            return "feature" if count == 1 else "features"
        *others, last = map(self.noun, steps)
        listed = f"{', '.join(others)} {'or' if count == 0 or as_target else 'and'} {last}"
        return f"of the {listed}" if count == 1 else listed

    def noun(self, step: Step, count: int | None = None) -> str:
        layer = self.layer(step)
        if layer is None:
            return "feature" if count == 1 else "features"
        return singular_noun(layer) if count == 1 else plural_noun(layer)

    def _scope(self, step: Step, count: int | None, as_target: bool, noun: str = "") -> str:
        if step.scope == "pin":
            return "the pin"
        if step.scope == "point" and step.coordinates:
            return f"latitude {step.coordinates[1]:.10g}, longitude {step.coordinates[0]:.10g}"
        if step.scope == "step":
            base = self.step(self._query.steps[step.ref or 0])
            return f"{'those' if count is None else f'{count:,}' if count else 'none'} of ({base})"
        if step.name and count is None and (layer := self.layer(step)):
            return f"{step.name} ({layer.name}) {_viewed(step)}".strip()
        named = f"called {step.name}" if step.name and step.rows else ""
        noun = " ".join(filter(None, [noun or self.noun(step, count), named, _viewed(step)]))
        return _with_source(step, noun, count, as_target=as_target)

    def tests(self, step: Step) -> str:
        spatial = [" or ".join(self._spatial(test) for test in tests) for tests in alternatives(step.spatial)]
        where = [self._conditions(tests, step) for tests in alternatives(step.where)]
        if len(where) > 1:  # "A and B or C" could be read either way
            mixed = [len({test.field for test in tests}) > 1 for tests in alternatives(step.where)]
            where = [f"({text})" if bracket else text for text, bracket in zip(where, mixed, strict=True)]
        shared = {test.group for test in step.spatial} & {test.group for test in step.where} - {None}
        # The conditions come first, where they cannot be taken for those of a relation's other end.
        parts = ["where " + " and ".join(where) if where else "", " and ".join(spatial)]
        return (", or " if shared else ", and ").join(filter(None, parts))

    def _conditions(self, tests: list[Condition], step: Step) -> str:
        phrases = []
        for (field, op, negate), same in groupby(tests, lambda test: (test.field, test.op, test.negate)):
            verb = _OPS[op][negate]
            layer = self.layer(step)
            if layer and is_date(layer, field):
                verb = _DATE_OPS.get(verb, verb)
            values = [self._operand(test) for test in same]
            values[5:] = [f"{len(values) - 5} more"] * (len(values) > 5)
            phrases.append(f"{self.title(field, step)} {verb} {' or '.join(values)}".strip())
        return " or ".join(phrases)

    def _operand(self, test: Condition) -> str:
        def text(value: str | float) -> str:
            if isinstance(value, str):
                return f"“{value}”"
            if unit := base_unit(test.field):
                return figure_text(value, unit, self._query.unit)
            return number_text(value, grouped=False) if value == round(value) and value < 100_000 else f"{value:,.10g}"

        return " and ".join(text(value) for value in (test.value, test.upper) if value is not None)

    def _spatial(self, test: Spatial) -> str:
        target = self.target(test.to)
        if test.at_least > 1:
            target = f"{'fewer than' if test.negate else 'at least'} {test.at_least} of {target}"
        negated = test.negate and test.at_least == 1
        if test.relation == "near":
            distance = figure_text(test.metres, "m", self._query.unit)
            return f"more than {distance} from {target}" if negated else f"within {distance} of {target}"
        other = self._query.steps[test.to]
        is_a_kind = other.scope == "layer" and not (other.name or other.limit)
        if (test.relation, test.negate, test.at_least) == ("contains", False, 1) and is_a_kind:
            return f"containing any of {target}"
        if test.relation in _RELATIONS:
            return f"{_RELATIONS[test.relation][negated]} {target}"
        return f"{'not ' * negated}{test.relation.replace('_', ' ')} {target}"

    def order(self, step: Step) -> str:
        order = step.order
        assert order is not None
        if order.by == DISTANCE:
            rank = f"{'farthest from' if order.descending else 'nearest to'} {self.target(order.to or 0)}"
        elif order.by == RELATED:
            other = self._query.steps[order.to or 0]
            figure = f"{STATISTIC_WORDS[order.statistic]} {self.title(order.field, other)}".strip()
            reach = f" within {figure_text(order.metres, 'm', self._query.unit)}" if order.metres is not None else ""
            rank = f"{'highest' if order.descending else 'lowest'} by {figure} of {self.target(order.to or 0)}{reach}"
        else:
            title = self.title(order.by, step)
            rank = _RANKS.get(order.by, (f"lowest by {title}", f"highest by {title}"))[order.descending]
        if step.limit is None:
            return f"{rank} first"
        if step.skip:
            return f"number {step.skip + 1} {rank}"
        return f"the {rank}" if step.limit == 1 else f"the {step.limit} {rank}"


def _viewed(step: Step) -> str:
    if step.scope == "view" and step.coordinates:
        return "in the earlier view"
    return "in view" if step.scope == "view" or step.in_view else ""


def _with_source(step: Step, noun: str, count: int | None, *, as_target: bool) -> str:
    """The noun with its count, and where its features come from if that is not the view."""
    lead = "" if count is None else f"{count:,} " if count else "no "
    if step.scope == "turn":
        return f"{lead}{noun} from the earlier answer" if lead else f"the {noun} shown earlier"
    if step.scope == "selection":
        return f"{lead or 'the '}selected {noun}"
    if step.scope == "layer" and as_target:
        return f"the {noun}"
    located = step.scope == "view" or step.name or step.spatial or (step.order and step.order.by == DISTANCE)
    return f"{lead}{noun}" if located else f"{lead}{noun} in the whole layer"
