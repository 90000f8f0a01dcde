"""Items: spans of a question, each with every meaning that it could have."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import singular
from mapchat.planner.words import Words
from mapchat.project.map_layer import MapLayer

DATA_TAGS = ("layer", "field", "value", "name")
DEFINITE_TAGS = ("name", "pronoun", "selected", "point", "pin", "centre", "ordinal")
NOUN_TAGS = ("layer", "value", "thing", *DEFINITE_TAGS)
RANK_TAGS = ("superlative", "most", "best", "nearest", "compass")
# Tags of the words that may be left over without changing what a question means
GLUE = (
    "is",
    "have",
    "of",
    "for",
    "on",
    "to",
    "from",
    "wh",
    "relative",
    "and",
    "in",
    "soft",
    "thing",
    "ones",
    "only",
    "view",
    "all",
    "same_area",
    "now",
    "layer_word",
    "unit_only",
    "loose_there",
    "measure_verb",
    "instead",
    "during",
)


@dataclass(frozen=True)
class Link:
    """What a span could be in the data: a layer, a field, some values of a field, or named rows."""

    layer: MapLayer
    score: float  # 1 for the very words; less for a synonym or a part
    field: str = ""
    values: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    label: str = ""

    @property
    def sure(self) -> bool:
        """Whether the very words matched, and not a synonym, an abbreviation or a part."""
        return self.score > 0.9

    @property
    def column(self) -> Column:
        return self.layer.columns[self.field]


@dataclass(eq=False)
class Item:
    text: str
    start: int
    end: int
    words: Words
    tags: dict[str, Any] = field(default_factory=dict)
    pause: str = ""
    article: str = ""  # the one that stood before it
    after_verb: bool = False  # whether a verb that adds nothing was dropped before it

    @classmethod
    def implied(cls, word: str, **tags: Any) -> "Item":
        """A word that the question leaves unsaid."""
        return cls(word, -1, -1, (word,), tags)

    @classmethod
    def naming(cls, layer: MapLayer) -> "Item":
        return cls(layer.name, -1, -1, (), {"layer": [Link(layer, 1)]})

    def __contains__(self, tag: str) -> bool:
        return tag in self.tags

    def __getitem__(self, tag: str) -> Any:
        return self.tags[tag]

    def any_of(self, *tags: str) -> bool:
        return any(tag in self.tags for tag in tags)

    def links(self, tag: str, layer: MapLayer | None = None) -> list[Link]:
        """The best first."""
        found: list[Link] = [link for link in self.tags.get(tag, ()) if layer is None or link.layer is layer]
        return sorted(found, key=lambda link: -link.score)

    def retagged(self, **tags: Any) -> "Item":
        return Item(self.text, self.start, self.end, self.words, tags, self.pause, self.article, self.after_verb)

    @property
    def plural(self) -> bool:
        return bool(self.words) and singular(self.words[-1]) != self.words[-1]


def merged(items: Sequence[Item | None], **tags: Any) -> Item:
    present = sorted(filter(None, items), key=lambda item: item.start)
    first, words = present[0], tuple(word for item in present for word in item.words)
    text = " ".join(item.text for item in present)
    return Item(
        text, first.start, max(item.end for item in present), words, tags, first.pause, first.article, first.after_verb
    )


def first(items: Iterable[Item], *tags: str) -> Item | None:
    return next((item for item in items if item.any_of(*tags)), None)


def take(items: list[Item], *tags: str) -> Item | None:
    """Like `first`, and removes it from the list."""
    if item := first(items, *tags):
        items.remove(item)
    return item


def is_noun(item: Item) -> bool:
    return item.any_of(*NOUN_TAGS, "each_other") and "rel" not in item and "group" not in item


def places_in(item: Item) -> list[Link]:
    """The polygons that the item names."""
    links = [link for link in item.links("name") if link.layer.shapes.kind == Kind.POLYGON]
    own = {link.layer for link in links if "numbered" in item}  # "district 7" is also a value of its own layer
    exact_value = any(link.sure and link.layer not in own for link in item.links("value"))
    return [link for link in links if link.sure or not exact_value]


def has_relation(items: Iterable[Item], kind: str) -> bool:
    return any(item["rel"].kind == kind for item in items if "rel" in item)


def layers_in(links: Iterable[Link]) -> set[MapLayer]:
    return {link.layer for link in links}


def shared_fields(item: Item, other: Item) -> list[Link]:
    """The item's links to the fields that the other could mean too."""
    columns = {link.column for link in other.links("field")}
    return [link for link in item.links("field") if link.column in columns]


def is_year(item: Item) -> bool:
    return item.text.isdigit() and 1500 <= item.tags.get("number", 0) <= 2100


def means_more(item: Item) -> bool:
    """Whether a ranking word wants the greatest first."""
    if "superlative" in item:
        return bool(item["superlative"].more)
    return str(next(item[tag] for tag in ("common", "most", "best", "top", "nearest") if tag in item)) == "desc"


def statistic_of(item: Item) -> str:
    """Of "mean" or "total", or of "highest" or "lowest"."""
    return str(item.tags.get("stat") or ("max" if item["best"] == "desc" else "min"))


def best(links: Sequence[Link], margin: float = 0.011) -> list[Link]:
    """Those that tie for the highest score."""
    top = max((link.score for link in links), default=0)
    return [link for link in links if link.score >= top - margin]


@dataclass(frozen=True)
class Comparison:
    """An attribute test whose field is not yet tied to a layer."""

    op: str
    value: Any = None
    upper: Any = None
    about: Item | None = None  # names the field
    unit: str | None = None  # of `value`, if it is a length or an area
    rivals: frozenset[str] = frozenset()  # units that the field's name must not give
    temporal: bool = False  # its wording or its value speaks of time
    negate: bool = False
    other: Item | None = None  # a feature to compare with, in place of `value`

    @property
    def is_about_text(self) -> bool:
        worded = isinstance(self.value, str) and not self.temporal
        return worded or self.op in ("contains", "starts_with", "ends_with", "missing")


@dataclass
class Relation:
    """A spatial relation and the items that say to what."""

    kind: str  # a Query relation, or "touches", "nearest", "related" or "per"
    metres: float | None = None
    negate: bool = False
    descending: bool = False
    target: list[Item] = field(default_factory=list)
