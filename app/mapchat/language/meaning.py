"""What phrases mean. A measure or a condition is unbound: it is not yet known which layer it is about."""

from dataclasses import dataclass, replace
from typing import TypeAlias

from mapchat.geo.shapes import Kind
from mapchat.language.lexicon import Adjective
from mapchat.language.linking.vocabulary import Link
from mapchat.plan import nodes as n
from mapchat.project.map_layer import MapLayer

Links = tuple[Link, ...]  # the likeliest first


@dataclass(frozen=True)
class Number:
    amount: float
    unit: str = ""  # a key of `units.UNITS`
    plain_unit: tuple[str, frozenset[str], str] | None = (
        None  # one that we do not convert, its rivals, and what it measures
    )

    @property
    def is_whole(self) -> bool:
        return not (self.unit or self.plain_unit) and self.amount == int(self.amount) and self.amount >= 0

    @property
    def could_be_a_year(self) -> bool:
        return self.is_whole and 1000 <= self.amount <= 2200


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


@dataclass(frozen=True)
class Things:
    """A set of features of one layer, or a place with no layer."""

    layer: MapLayer | None
    scopes: tuple[n.Origin, ...] = ()  # the selection, an answer or a box; with no layer, the origin itself
    steps: tuple[n.Step, ...] = ()
    rank: "Rank | None" = None  # applies after all the steps
    others: tuple["Things", ...] = ()  # joined to it by "and" or "or"
    each: tuple["Things", ...] = ()  # the sets that a relation has to hold of one by one, as after "both"
    name: str = ""
    all_named: n.Step | None = None  # picks all the features of that name, if there are several and they lie apart
    size: int | None = None  # if it is known, or was said
    is_whole: bool = False  # said to lie beyond the view too
    reach: "Relation | None" = None  # to a subject that is named elsewhere: "parks within 1 km"
    is_open: bool = False  # it ends in another noun, which could take a further condition
    is_placed: bool = False  # a place was put on it with no "that"
    is_described: bool = False  # a condition follows its noun
    is_compared: bool = False  # `each` are the sides of a comparison
    is_implied: bool = False  # its layer was not named

    @property
    def kind(self) -> Kind:
        return self.layer.shapes.kind if self.layer else Kind.POINT

    @property
    def parts(self) -> tuple["Things", ...]:
        return (replace(self, others=()), *self.others) if self.others else (self,)

    @property
    def is_referent(self) -> bool:
        return any(scope.name in ("answer", "selection") for scope in self.scopes)

    @property
    def is_single(self) -> bool:
        if self.others:
            return False
        if self.rank:
            return not self.rank.sorts and (self.rank.count or self.size or 1) == 1 and self.rank.per is None
        return bool(self.name) or self.size == 1 or self.layer is None

    @property
    def is_bare(self) -> bool:
        """Whether it is just a layer's noun."""
        return self.layer is not None and not (self.scopes or self.steps or self.rank or self.others or self.reach)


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


@dataclass(frozen=True)
class Figure:
    """A statistic of some features, or of whatever the question is about."""

    stat: Stat
    measure: "Measure | None" = None
    things: Things | None = None


@dataclass(frozen=True)
class Of:
    measure: "Measure"
    things: Things


@dataclass(frozen=True)
class Formula:
    """`left` may be None where an earlier question supplies it."""

    operator: str  # "/", "-" or "percent"
    left: "Measure | None"
    right: "Measure | None"
    times: float = 1


@dataclass(frozen=True)
class Change:
    """From one field to another that differs only in its year."""

    measure: "Measure | None" = None
    years: tuple[int, ...] = ()
    in_percent: bool = False
    is_fall: bool = False


@dataclass(frozen=True)
class Coverage:
    condition: "Condition"


Measure: TypeAlias = Field | Shape | Quality | Period | Distance | Figure | Of | Formula | Change | Coverage
Operand: TypeAlias = Number | Moment | Stat | Things | Measure
COUNT = Stat("count")


@dataclass(frozen=True)
class Rank:
    measure: Measure | None
    descending: bool | None = True  # None if nothing says which way
    count: int | None = None
    skip: int = 0
    sorts: bool = False  # it only puts the features in order
    per: Measure | None = None
    is_ranking: bool = False  # an order that starts with the highest, if nothing says which way
    is_vague: bool = False  # its measure comes from an adjective, and gives way to one that is named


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
    """`kind` is from the subject's side: "in", "has", "crosses", "near", "is", or "any" for whichever fits."""

    kind: str
    things: Things | None = None
    distance: Limit | None = None
    role: Links = ()  # the field that joins the layers, if it was named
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
    operator: str  # "and", "or", or "versus" for the sides of a comparison
    conditions: tuple["Condition", ...]


Condition: TypeAlias = Equals | Has | Blank | Compare | Matches | Relation | Via | Not | Joined
