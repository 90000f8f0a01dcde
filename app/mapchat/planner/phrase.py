"""A Query as a tree, which is easier to build and to change than a list of numbered steps."""

from dataclasses import dataclass, field, replace
from typing import Any

from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import Condition, Order, Query, Scope, Spatial, Step
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot


@dataclass(eq=False)
class Phrase:
    """A Step whose references are other phrases. The `to` numbers within it are placeholders."""

    layer: MapLayer | None = None
    scope: Scope = "view"
    ref: int | None = None  # a turn
    base: "Phrase | None" = None
    coordinates: tuple[float, ...] | None = None
    rows: tuple[int, ...] | None = None
    name: str | None = None
    in_view: bool = False
    where: list[Condition] = field(default_factory=list)
    spatial: list[tuple[Spatial, "Phrase"]] = field(default_factory=list)
    plus: list["Phrase"] = field(default_factory=list)
    order: Order | None = None
    order_to: "Phrase | None" = None
    skip: int = 0
    limit: int | None = None
    size: int | None = None  # how many features it stands for, where that is known already

    @property
    def single(self) -> bool:
        """Whether it stands for one thing. A named line may still have many segments."""
        named = self.name is not None and self.scope == "layer" and (self.size == 1 or self.kind == Kind.LINE)
        return not self.plus and (named or self.limit == 1 or self.size == 1 or self.scope in ("point", "pin"))

    @property
    def definite(self) -> bool:
        """Whether it points at particular features, and does not describe a kind."""
        return self.name is not None or self.scope not in ("view", "layer") or self.limit is not None

    @property
    def kind(self) -> Kind:
        return self.layer.shapes.kind if self.layer else Kind.NONE

    def targets(self, relation: str) -> list["Phrase"]:
        return [target for test, target in self.spatial if test.relation == relation]

    def copy(self, **changes: Any) -> "Phrase":
        lists: dict[str, Any] = {"where": [*self.where], "spatial": [*self.spatial], "plus": [*self.plus]}
        return replace(self, **(lists | changes))

    def next_group(self) -> int:
        groups = [test.group for test in self.where] + [test.group for test, _ in self.spatial]
        return 1 + max((group for group in groups if group is not None), default=0)


@dataclass
class Draft:
    subject: Phrase
    options: dict[str, Any] = field(default_factory=dict)  # the Query's own fields, but for `to` and `per`
    to: Phrase | None = None
    per: Phrase | None = None

    @property
    def report(self) -> str:
        return str(self.options.get("report", "list"))

    @property
    def whole(self) -> Phrase | None:
        """What a share is a share of."""
        return self.to if self.report == "share" else None

    @property
    def scoped(self) -> list[Phrase]:
        """The phrases that a word such as "anywhere" speaks of."""
        return [self.subject, *self.subject.plus, *filter(None, [self.whole])]

    def query(self) -> Query:
        steps: list[Step] = []
        numbers: dict[Phrase, int] = {}

        def number(phrase: Phrase) -> int:
            if phrase not in numbers:
                order = phrase.order
                if order and phrase.order_to:
                    order = order.model_copy(update={"to": number(phrase.order_to)})
                step = Step(
                    layer=phrase.layer.id if phrase.layer else None,
                    scope=phrase.scope,
                    ref=number(phrase.base) if phrase.base else phrase.ref,
                    coordinates=phrase.coordinates,
                    rows=phrase.rows,
                    name=phrase.name,
                    in_view=phrase.in_view,
                    where=tuple(phrase.where),
                    spatial=tuple(test.model_copy(update={"to": number(to)}) for test, to in phrase.spatial),
                    plus=tuple(map(number, phrase.plus)),
                    order=order,
                    skip=phrase.skip,
                    limit=phrase.limit,
                )
                if step not in steps or phrase is self.subject:  # each of several layers names the same target
                    steps.append(step)
                numbers[phrase] = steps.index(step)
            return numbers[phrase]

        to, per = (number(phrase) if phrase else None for phrase in (self.to, self.per))
        number(self.subject)
        return Query(steps=tuple(steps), to=to, per=per, **self.options)

    @classmethod
    def of(cls, query: Query, snapshot: Snapshot) -> "Draft":
        phrases: list[Phrase] = []
        for step in query.steps:
            phrases.append(
                Phrase(
                    layer=snapshot.layer(step.layer) if step.layer else None,
                    scope=step.scope,
                    ref=step.ref if step.scope == "turn" else None,
                    base=phrases[step.ref or 0] if step.scope == "step" else None,
                    coordinates=step.coordinates,
                    rows=step.rows,
                    name=step.name,
                    in_view=step.in_view,
                    where=[*step.where],
                    spatial=[(test, phrases[test.to]) for test in step.spatial],
                    plus=[phrases[other] for other in step.plus],
                    order=step.order,
                    order_to=phrases[step.order.to] if step.order and step.order.to is not None else None,
                    skip=step.skip,
                    limit=step.limit,
                    size=len(step.rows) if step.rows else None,
                )
            )
        to, per = (None if number is None else phrases[number] for number in (query.to, query.per))
        options = {name: value for name, value in query if name not in ("steps", "to", "per")}
        return cls(phrases[-1], options, to, per)
