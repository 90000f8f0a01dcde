"""Runs a function once for each way to make its choices, and keeps the cheapest results.

Such a function reads as if there were one way: it calls `pick` or `choose` where there are several, `charge` for each
feature of the way taken, and `require` to give that way up. It is run again from its start for each, so it must have
no other effect.
"""

import heapq
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any, Generic, NamedTuple, TypeVar, cast

from mapchat.language.scoring import Feature, Features, weights

T = TypeVar("T")
Work = TypeVar("Work", bound=Callable[..., Any])
_WIDTH = 5.0  # in cost above the best result, where the search stops
_MOST_RUNS = 200


class Option(NamedTuple, Generic[T]):
    value: T
    features: Features = ()
    cost: float = 0


class Rejected(Exception):
    """The choices made so far lead to no result."""


@dataclass(slots=True)
class _Run:
    trail: tuple[int, ...]  # the option to take at each choice
    pending: list[tuple[float, tuple[int, ...]]]
    ceiling: float
    at: int = 0
    features: Features = ()
    cost: float = 0


_current: ContextVar[_Run] = ContextVar("run")


def explore(
    work: Callable[..., T | None], *arguments: object, most: int = 4, ceiling: float = math.inf
) -> list[Option[T]]:
    """Up to `most` different results, the cheapest first. None is no result. No way over the ceiling is tried."""
    pending: list[tuple[float, tuple[int, ...]]] = [(0, ())]
    found: list[Option[T]] = []
    for _ in range(_MOST_RUNS):
        if not pending or pending[0][0] > min(ceiling, found[0].cost + _WIDTH if found else ceiling):
            break
        if len(found) >= most and pending[0][0] >= found[most - 1].cost:
            break
        token = _current.set(run := _Run(heapq.heappop(pending)[1], pending, ceiling))
        try:
            value = work(*arguments)
        except Rejected:
            continue
        finally:
            _current.reset(token)
        if not (found or pending):  # as for most rules, which make no choice
            return [] if value is None else [Option(value, run.features, run.cost)]
        if value is not None and not any(each.cost <= run.cost and each.value == value for each in found):
            found = sorted([*found, Option(value, run.features, run.cost)], key=lambda each: each.cost)
    return found[:most]


def choose(options: Sequence[Option[T]]) -> T:
    """One of the options, whose features are charged."""
    run, index = _current.get(), 0
    if not options:
        raise Rejected
    if len(options) > 1:
        if run.at == len(run.trail):
            for other in range(1, len(options)):
                heapq.heappush(run.pending, (run.cost + options[other].cost, (*run.trail, other)))
            run.trail += (0,)
        index = run.trail[run.at]
        run.at += 1
    run.features += options[index].features
    run.cost += options[index].cost
    return options[index].value


def pick(values: Iterable[T]) -> T:
    return choose([Option(value) for value in values])


def maybe(is_possible: object = True) -> bool:
    """Both answers are tried, where a yes is possible."""
    return bool(is_possible) and pick((False, True))


def charge(name: str, amount: object = 1, about: object = None) -> None:
    """`amount` is a number of times, or a condition."""
    if amount:
        run, times = _current.get(), amount if isinstance(amount, int | float) else 1
        run.features += (Feature(name, times, about),)
        run.cost += weights()[name] * times


def require_affordable() -> None:
    """Gives up a way that has passed the ceiling already, before more work is spent on it."""
    require(_current.get().cost <= _current.get().ceiling)


def was_charged(*names: str) -> bool:
    return any(each.name in names for each in _current.get().features)


def require(condition: object) -> None:
    if not condition:
        raise Rejected


def given(value: T | None) -> T:
    if value is None:
        raise Rejected
    return value


def expect(value: object, kind: type[T]) -> T:
    return given(value if isinstance(value, kind) else None)


def searched(work: Work) -> Work:
    """Explores a function once for its arguments, and chooses among its results. The first argument keeps them."""

    @wraps(work)
    def chosen(scene: Any, *arguments: Hashable) -> Any:
        found = scene.memo.get(key := (work, *arguments))
        if found is None:
            scene.memo[key] = []  # so that it cannot be defined by itself
            found = scene.memo[key] = explore(work, scene, *arguments, most=5)
        return choose(found)

    return cast(Work, chosen)
