"""Everything that each span of a question could be. Nothing is chosen here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mapchat.language.chart import Edge, Skip
from mapchat.language.linking.tokens import Token
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scoring import Feature, Features, cost_of, weights
from mapchat.language.words import Words
from mapchat.project.map_layer import MapLayer

# Words of these categories are grammar wherever they stand, whatever the data calls its fields or values.
GRAMMAR_WORDS = frozenset(
    """article possessive filler is do have with of for at to from wh relative and or not without in by pronoun there
    ones each""".split()  # noqa: SIM905
)
# A word of only these categories may still be a verb, or name something in the data.
OPEN = frozenset(
    """generic asks holds related people show use shapes half overlap running cell soft thing kind live month plain_unit
    scale radius present place_word remark loses locale anyone elapsed wise denies same figure_word widening sourcing
    daypart single wrong outcome shuns
    title peak widens ongoing turned roughly adjusts extra edge earns list original keeping in_place""".split()  # noqa: SIM905
)
GUESSES = ("verb", "gap", "word", "code", "quoted", "novel", "remark", "original")  # what any word may be, known or not
DATA = ("layer", "field", "value", "name")


@dataclass(frozen=True)
class TripWords:
    """Words that say how a distance is measured."""

    start: int
    stop: int
    kind: str  # of phrase, in trips.toml
    mode: str  # "walking", "driving", "along", "straight", or nothing if the words do not say
    timed: bool = False
    amount: float | None = None  # of the limit that they follow, as in "5 minute walk"
    streets: MapLayer | None = None


@dataclass
class Lattice:
    tokens: list[Token]
    edges: list[Edge] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)
    trips: list[TripWords] = field(default_factory=list)

    def clear(self, start: int, stop: int) -> None:
        """Leaves those words with no meaning of their own."""
        self.edges = [edge for edge in self.edges if edge.start < start or edge.stop > stop]
        self.skips = [skip for skip in self.skips if skip.start < start or skip.stop > stop]

    def add(self, start: int, stop: int, category: str, value: Any, own: Features = ()) -> None:
        own += tuple(each for token in self.tokens[start:stop] for each in token.tags.get("mended", ()))
        self.edges.append(Edge(start, stop, category, value, own, cost_of(own)))
        name = f"skip.{value if category == 'mark' else category}"
        if f"{name}.within" in weights():
            self.skips.append(
                Skip(start, stop, *((*own, Feature(each, 1, self.tokens[start])) for each in (name, f"{name}.within")))
            )

    def categories(self, start: int, stop: int | None = None) -> set[str]:
        stop = stop or start + 1
        return {edge.category for edge in self.edges if edge.start == start and edge.stop == stop}

    @property
    def idle(self) -> set[int]:
        """The positions of the words that can be passed over, whatever else is said."""
        return positions(skip for skip in self.skips if not repeated_in(skip.between))

    @property
    def end_of_words(self) -> int:
        """The position after the last token that is not punctuation."""
        return max((at + 1 for at, token in enumerate(self.tokens) if token.words), default=0)

    @property
    def opening(self) -> frozenset[str]:
        """The categories of its first word, once courtesies are passed."""
        at, found = 0, set[str]()
        while edges := [edge for edge in self.edges if edge.start == at]:
            courtesy = max((edge.stop for edge in edges if edge.category in ("filler", "comma", "stop")), default=0)
            courtesy = at + 1 if self.tokens[at].words == ("now",) and "show" in self.categories(at + 1) else courtesy
            longest = max(edge.stop for edge in edges)
            if longest > courtesy:
                return frozenset(found | {edge.category for edge in edges if edge.stop == longest})
            found |= {"soft"} if courtesy - at > 1 and self.tokens[at].words[:1] != ("thank",) else set()  # "show me"
            at = courtesy
        return frozenset(found)

    def sure(self, least: float, *categories: str) -> list[Edge]:
        """Its edges of those categories whose best link has at least that score."""
        wanted = frozenset(categories or DATA)
        return [edge for edge in self.edges if edge.category in wanted and sureness(edge) >= least]

    def unknown(self) -> list[int]:
        """The tokens that neither the grammar nor the data knows."""
        known = positions(
            [
                *self.skips,
                *(e for e in self.edges if e.category not in GUESSES),
            ]
        )
        return [at for at in range(len(self.tokens)) if at not in known]

    def between(self, start: int, stop: int) -> "Lattice":
        edges = [
            each._replace(start=each.start - start, stop=each.stop - start)
            for each in self.edges
            if start <= each.start and each.stop <= stop
        ]
        skips = [
            each._replace(start=each.start - start, stop=each.stop - start)
            for each in self.skips
            if start <= each.start and each.stop <= stop
        ]
        return Lattice(self.tokens[start:stop], edges, skips)


def sureness(edge: Edge) -> float:
    """The score of its best link. 1 for a word of the grammar."""
    return links_of(edge)[0].score if edge.category in DATA else 1


def links_of(edge: Edge) -> tuple[Link, ...]:
    return edge.value if edge.category in DATA and isinstance(edge.value, tuple) else ()


def positions(edges: Iterable[Edge | Skip | TripWords]) -> set[int]:
    return {at for edge in edges for at in range(edge.start, edge.stop)}


def words_in(tokens: Sequence[Token]) -> Words:
    return tuple(word for token in tokens for word in token.words)


def repeated_in(features: Features) -> list[tuple[Link, ...]]:
    """The links of each span that was passed over because other words name it too. The plan has to have one."""
    return [each.about for each in features if each.name in ("skip.again", "skip.piece")]
