"""A bottom-up chart parser over a lattice, with a beam. It knows no English: rules and words come from its caller."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import Any, NamedTuple

from mapchat.language.scoring import Features, cost_of
from mapchat.language.search import explore
from mapchat.progress import checkpoint

BEAM = 6  # edges of one category over one span
BEAM_WIDTH = 5.0  # in cost, above the best of them
MOST_STEPS = 8_000  # rule applications in one chart, and steps in the search for its covers
LONG, MOST_STEPS_IF_LONG = 50, 2_500  # tokens, and applications: in a long question each takes far longer


class Edge(NamedTuple):
    """One meaning of the tokens from `start` up to `stop`. `features` include those of its parts."""

    start: int
    stop: int
    category: str
    value: Hashable
    features: Features = ()
    cost: float = 0


class Skip(NamedTuple):
    """Tokens that can be passed over, with the features of doing so between phrases and within one."""

    start: int
    stop: int
    between: Features
    within: Features | None  # None if it cannot be done there


@dataclass(frozen=True)
class Rule:
    """`action` takes the context and the parts' values. It may make choices, and returns None to refuse."""

    category: str
    parts: tuple[str, ...]
    present: tuple[bool, ...]  # of each of the action's arguments, since some parts are optional
    action: Callable[..., Any]
    features: Features
    cost: float


class Grammar:
    def __init__(self) -> None:
        # By a rule's last part, and then by the one before that, which is "" if there is none.
        self.by_ending: dict[str, dict[str, list[Rule]]] = defaultdict(lambda: defaultdict(list))

    def add(self, category: str, pattern: str, action: Callable[..., Any], features: Features = ()) -> None:
        """A pattern is categories in a row. `a|b` is either, and `a?` may be absent, which gives the action None."""
        options = [[*part.rstrip("?").split("|"), *[""] * part.endswith("?")] for part in pattern.split()]
        for parts in product(*options):
            rule = Rule(
                category, tuple(filter(None, parts)), tuple(map(bool, parts)), action, features, cost_of(features)
            )
            self.by_ending[rule.parts[-1]]["".join(rule.parts[-2:-1])].append(rule)


class TooAmbiguousError(Exception):
    """The question has more readings than can be tried in good time."""


Gap = tuple[int, Features, float]  # a position that can be reached by skipping, and what that costs


class Chart:
    def __init__(
        self,
        grammar: Grammar,
        context: object,
        size: int,
        words: Iterable[Edge],
        skips: Sequence[Skip],
        wall: range = range(0),
    ) -> None:
        """No phrase that starts within `wall` goes on past its end."""
        self._wall = wall
        self._grammar, self._context, self._size, self._steps = grammar, context, size, 0
        self._cells: dict[tuple[int, int], dict[tuple[str, Hashable], Edge]] = defaultdict(dict)
        self._ending: list[dict[str, list[Edge]]] = [defaultdict(list) for _ in range(size + 1)]
        # For each position, the edges that can come just before it, with the words that are skipped on the way.
        self._before: list[dict[str, list[tuple[Edge, Features, float]]]] = [defaultdict(list) for _ in range(size + 1)]
        self._within = _gaps(size, [(start, stop, own) for start, stop, _, own in skips if own is not None])
        self._between = _gaps(size, [(skip.start, skip.stop, skip.between) for skip in skips])
        for edge in words:
            self._offer(edge)
        for stop in range(1, size + 1):
            checkpoint()
            for start in reversed(range(stop)):
                if (start, stop) in self._cells:
                    self._finish(start, stop)
            for at, skipped, cost in self._within[stop]:
                for edge in (each for edges in self._ending[at].values() for each in edges):
                    self._before[stop][edge.category].append((edge, edge.features + skipped, edge.cost + cost))

    @property
    def edges(self) -> list[Edge]:
        return [edge for ending in self._ending for edges in ending.values() for edge in edges]

    def _offer(self, edge: Edge) -> bool:
        cell = self._cells[edge.start, edge.stop]
        known = cell.get((edge.category, edge.value))
        if is_better := known is None or edge.cost < known.cost:
            cell[edge.category, edge.value] = edge
        return is_better

    def _finish(self, start: int, stop: int) -> None:
        """Applies rules of one part within the span, prunes it, and then builds the longer spans that end with it."""
        pending = _pruned(self._cells[start, stop].values())
        while pending:
            edge = pending.pop()
            for rule in self._grammar.by_ending.get(edge.category, {}).get("", ()):
                pending += self._applied(rule, [edge], edge.features, edge.cost)
        kept = _pruned(self._cells.pop((start, stop)).values())
        for edge in kept:
            self._ending[stop][edge.category].append(edge)
        before = self._before[start]
        for edge in kept:
            for previous, rules in self._grammar.by_ending.get(edge.category, {}).items():
                for rule in rules if previous in before else ():
                    self._extend(rule, [edge], edge.features, edge.cost)

    def _extend(self, rule: Rule, found: list[Edge], features: Features, cost: float) -> None:
        """Looks to the left for the rule's part before those that are `found`."""
        if len(found) == len(rule.parts):
            self._applied(rule, found, features, cost)
            return
        wanted = rule.parts[-len(found) - 1]
        earlier = rule.parts[-len(found) - 2] if len(rule.parts) > len(found) + 1 else None
        for edge, own, own_cost in self._before[found[0].start].get(wanted, ()):
            if earlier is None or earlier in self._before[edge.start]:
                self._extend(rule, [edge, *found], own + features, own_cost + cost)

    def _applied(self, rule: Rule, parts: list[Edge], features: Features, cost: float) -> list[Edge]:
        if parts[0].start in self._wall and parts[-1].stop > self._wall.stop and len(parts) > 1:
            return []
        self._steps += 1
        if self._steps > (MOST_STEPS_IF_LONG if self._size > LONG else MOST_STEPS):
            raise TooAmbiguousError
        values = iter(parts)
        arguments = [next(values).value if present else None for present in rule.present]
        features, cost = features + rule.features, cost + rule.cost
        made = [
            Edge(parts[0].start, parts[-1].stop, rule.category, each.value, features + each.features, cost + each.cost)
            for each in explore(rule.action, self._context, *arguments, most=BEAM)
        ]
        return [edge for edge in made if self._offer(edge)]

    def covers(self, parts: dict[str, Features]) -> Iterator[tuple[list[Edge], Features, float]]:
        """Each run of edges that covers all the tokens but those skipped, the cheapest first.

        `parts` has the categories that may be in a run, each with the features of having one there.
        """
        steps: list[list[tuple[int, Edge | None, Features, float]]] = [[] for _ in range(self._size + 1)]
        least = [float("inf")] * (self._size + 1)  # of covering the tokens before each position, up to an edge's end
        least[0] = 0
        for stop in range(1, self._size + 1):
            for edge in (edge for category in parts for edge in self._ending[stop].get(category, ())):
                for before, skipped, skip_cost in self._between[edge.start]:
                    if least[before] < float("inf"):
                        cost = edge.cost + skip_cost + cost_of(parts[edge.category])
                        steps[stop].append((before, edge, skipped + edge.features + parts[edge.category], cost))
                        least[stop] = min(least[stop], least[before] + cost)
        order = count()
        queue: list[tuple[float, int, int, list[Edge], Features, float]] = [
            (least[stop] + cost, next(order), stop, [], skipped, cost)
            for stop, skipped, cost in self._between[self._size]
            if least[stop] < float("inf")
        ]
        heapq.heapify(queue)
        for _ in range(MOST_STEPS):
            if not queue:
                return
            _, _, stop, run, features, cost = heapq.heappop(queue)
            if stop == 0:
                yield run, features, cost
            for before, part, own, own_cost in steps[stop]:
                longer = [part, *run] if part else run
                entry = (least[before] + own_cost + cost, -next(order), before, longer, own + features, own_cost + cost)
                heapq.heappush(queue, entry)


def _pruned(edges: Iterable[Edge]) -> list[Edge]:
    by_category: dict[str, list[Edge]] = defaultdict(list)
    for edge in sorted(edges, key=lambda edge: edge.cost):
        kept = by_category[edge.category]
        if not kept or (len(kept) < BEAM and edge.cost <= kept[0].cost + BEAM_WIDTH):
            kept.append(edge)
    return [edge for kept in by_category.values() for edge in kept]


def _gaps(size: int, skips: list[tuple[int, int, Features]]) -> list[list[Gap]]:
    """For each position, the positions at or before it from which it can be reached by skipping."""
    gaps: list[list[Gap]] = []
    for position in range(size + 1):
        best: dict[int, Gap] = {position: (position, (), 0)}
        for start, _, features in (skip for skip in skips if skip[1] == position):
            for before, earlier, cost in gaps[start]:
                if before not in best or cost + cost_of(features) < best[before][2]:
                    best[before] = (before, earlier + features, cost + cost_of(features))
        gaps.append([*best.values()])
    return gaps
