"""What phrases mean. A measure or a condition is unbound: it is not yet known which layer it is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from mapchat.geo.shapes import Kind
from mapchat.language.lexicon import Adjective, PlainUnit
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.linking.vocabulary import Link
from mapchat.language.search import given
from mapchat.plan import nodes as n
from mapchat.project.map_layer import MapLayer

Links = tuple[Link, ...]  # the likeliest first


@dataclass(frozen=True)
class Number:
    amount: float
    unit: str = ""  # a key of `units.UNITS`
    plain_unit: PlainUnit | None = None

    @property
    def is_bare(self) -> bool:
        return not (self.unit or self.plain_unit)

    @property
    def is_whole(self) -> bool:
        return self.is_bare and self.amount == int(self.amount) and self.amount >= 0

    @property
    def could_be_a_year(self) -> bool:
        return self.is_whole and 1000 <= self.amount <= 2200 and not getattr(self.amount, "is_amount", False)

    @property
    def is_likely_a_year(self) -> bool:
        return self.could_be_a_year and 1900 < self.amount < 2100 and self.amount % 50 != 0


@dataclass(frozen=True)
class Moment:
    """A time, or a part of one that comes round again, as a plan writes it."""

    value: n.Expression
    period: str = ""  # the function of a date that it is compared with
    day: tuple[int, int] | None = None  # the month and day of one that lacks its year


@dataclass(frozen=True)
class Stat:
    function: str
    rank: float | None = None  # of a percentile


@dataclass(frozen=True)
class Limit:
    """A comparison that lacks its left side. A bare number has no operator."""

    operator: str
    operands: tuple["Operand", ...]
    times: float = 1
    is_unexplained: bool = False  # a time after a verb that no field has


@dataclass(frozen=True)
class Things:
    """A set of features of one layer, or a place with no layer."""

    layer: MapLayer | None
    scopes: tuple[n.Origin, ...] = ()  # the selection, an answer or a box; with no layer, the origin itself
    steps: tuple[n.Step, ...] = ()
    rank: "Rank | None" = None  # applies after all the steps
    others: tuple["Things", ...] = ()  # of other layers
    joint: str = ""  # "each" or "versus", if `others` are not just alternatives
    name: str = ""
    all_named: n.Step | None = None  # picks all the features of that name, if there are several and they lie apart
    size: int | None = None  # if it is known, or was said
    reach: "Relation | None" = None  # to a subject that is named elsewhere: "parks within 1 km"
    is_whole: bool = False  # said to lie beyond the view too
    is_open: bool = False  # it ends in another noun, which could take a further condition
    is_placed: bool = False  # a place was put on it with no "that"
    is_described: bool = False  # a condition follows its noun
    amount: Link | None = None  # the field that its noun measures, as "budget" does AMOUNT
    is_implied: bool = False  # its layer was not named

    def __hash__(self) -> int:
        """By the parts that mostly tell sets apart, which is quicker than by them all."""
        return hash((self.layer, self.scopes, len(self.steps), self.steps[-1:], self.rank))

    @property
    def own(self) -> MapLayer:
        """Its layer, for a reading that needs one."""
        return given(self.layer)

    @property
    def kind(self) -> Kind:
        return shape_of(self.layer)

    @property
    def parts(self) -> tuple["Things", ...]:
        return (replace(self, others=(), joint=""), *self.others) if self.others else (self,)

    @property
    def is_referent(self) -> bool:
        return any(scope.name in ("answer", "selection") for scope in self.scopes)

    @property
    def is_single(self) -> bool:
        if self.rank and not self.others:
            return not self.rank.sorts and (self.rank.count or self.size or 1) == 1
        return not self.others and (bool(self.name) or self.size == 1 or self.layer is None)

    @property
    def is_bare(self) -> bool:
        """Whether it is just a layer's noun."""
        return self.layer is not None and not (self.scopes or self.steps or self.rank or self.others or self.reach)

    @property
    def is_nearest(self) -> bool:
        """Whether it is the nearest to something that is named elsewhere."""
        return self.rank is not None and self.rank.measure == Distance() and not self.rank.descending


def shape_of(layer: MapLayer | None) -> Kind:
    return Kind.POINT if layer is None else Kind.NONE if layer.data.is_table else layer.shapes.kind


def amount_of(things: Things) -> "Figure":
    """How much there is of them."""
    return Figure(SUM, Field((things.amount,)), things) if things.amount else Figure(COUNT, None, things)


def union_of(parts: "Sequence[Things]", **changes: Any) -> Things:
    return replace(parts[0], others=tuple(parts[1:]), **changes)


# Measures: a value for each feature


@dataclass(frozen=True)
class Field:
    links: Links
    is_counted: bool = False  # after "how many"


@dataclass(frozen=True)
class Shape:
    function: str
    unit: str = ""


@dataclass(frozen=True)
class Quality:
    adjective: Adjective


@dataclass(frozen=True)
class Period:
    function: str
    of: "Measure | None" = None


@dataclass(frozen=True)
class Distance:
    to: Things | None = None
    is_destination: bool = False  # it came after "to"
    unit: str = field(default="", compare=False)  # to show it in


@dataclass(frozen=True)
class Figure:
    """A statistic of some features, or of whatever the question is about."""

    stat: Stat
    measure: "Measure | None" = None
    things: Things | None = None


@dataclass(frozen=True)
class Of:
    measure: "Measure | None"  # None for its name
    things: Things


@dataclass(frozen=True)
class Formula:
    """`left` may be None where an earlier question supplies it."""

    operator: str  # "/", "-", "percent", "change", "percent_change", "weighted" or "running_sum"
    left: "Measure | None"
    right: "Measure | None"
    times: float = 1


@dataclass(frozen=True)
class Change:
    """From one period to another, or from one field to another that differs only in its year."""

    measure: "Measure | None" = None
    ends: tuple["Number | Moment", ...] = ()
    in_percent: bool = False
    is_fall: bool = False


@dataclass(frozen=True)
class Share:
    """The part of an amount that meets the condition. With no amount, the part of each feature's own shape."""

    measure: "Measure | None"
    condition: "Condition | None" = None


Measure: TypeAlias = Field | Shape | Quality | Period | Distance | Figure | Of | Formula | Change | Share
Operand: TypeAlias = Number | Moment | Stat | Things | Measure
COUNT, SUM = Stat("count"), Stat("sum")
TIME = Quality(Adjective(("time",), more=True))


@dataclass(frozen=True)
class Rank:
    measure: Measure | None
    descending: bool | None = True  # None if nothing says which way
    count: int | None = None
    skip: int = 0
    sorts: bool = False  # it only puts the features in order
    is_ranking: bool = False  # an order that starts with the highest, if nothing says which way
    is_own: bool = False  # "its nearest"
    then: tuple[tuple[Measure, bool], ...] = ()  # what settles a tie, and whether that starts with the highest
    is_vague: bool = False  # its measure comes from an adjective, and gives way to one that is named
    quality: str = ""  # the noun of its adjective, which may run against its measure, as "time" does against an age


def measured_by(rank: Rank, measure: Measure) -> Rank:
    """A vague ranking, once its measure is named."""
    return replace(rank, measure=measure, is_vague=False)


# Conditions


@dataclass(frozen=True)
class Equals:
    links: Links
    is_place: bool = False  # after "in"


@dataclass(frozen=True)
class Has:
    """A field said alone: a yes, a count above none, or any value."""

    links: Links


@dataclass(frozen=True)
class Blank:
    measure: Measure | None  # None for the name


@dataclass(frozen=True)
class Compare:
    measure: Measure | None
    limit: Limit


@dataclass(frozen=True)
class Matches:
    operator: str
    measure: Measure | None
    text: str


@dataclass(frozen=True)
class Relation:
    """`kind` is from the subject's side: "in", "has", "crosses", "near", "is", or "any" for whichever fits.

    "keyed" and "has many" are by a key alone, to one row and to several.
    """

    kind: str
    things: Things | None = None
    distance: Limit | None = None
    role: Links = ()  # the field that joins the layers, if it was named
    end: str = ""  # "origin" or "destination", where two keys join the layers
    is_finite: bool = False  # it starts with a verb, so it is more likely about the sentence's subject


@dataclass(frozen=True)
class Via:
    """A condition on the features that a key field refers to."""

    role: Links
    condition: "Condition"


@dataclass(frozen=True)
class Not:
    condition: "Condition"


@dataclass(frozen=True)
class Joined:
    operator: str  # "and", "or", "both", or "versus" for the sides of a comparison
    conditions: tuple["Condition", ...]


Condition: TypeAlias = Equals | Has | Blank | Compare | Matches | Relation | Via | Not | Joined


def walk(meaning: object) -> Iterator[object]:
    """It and its parts, down to the sets that it names."""
    yield meaning
    parts = [getattr(meaning, name, None) for name in ("measure", "left", "right", "of", "condition", "things")]
    for part in filter(
        None, (*parts, *getattr(meaning, "conditions", ()), *getattr(getattr(meaning, "limit", None), "operands", ()))
    ):
        yield from walk(part)


def links_in(meaning: object) -> list[Link]:
    return [link for part in walk(meaning) for link in getattr(part, "links", ())]


def layers_of(meaning: object) -> list[MapLayer]:
    """Those that have the fields or the values that it names, the likeliest first."""
    return list(dict.fromkeys(link.layer for link in links_in(meaning)))


def things_in(meaning: object) -> list[Things]:
    return [part for part in walk(meaning) if isinstance(part, Things)]


def is_count(measure: object) -> bool:
    return isinstance(measure, Figure) and measure.stat == COUNT


def is_numeric(measure: object) -> bool:
    if isinstance(measure, Of):
        return is_numeric(measure.measure)
    links = [link for link in measure.links if not is_listed(link.field, "ids")] if isinstance(measure, Field) else None
    return links is None or any(link.column.numbers is not None for link in links)
