"""The one scorer. A reading has named features, and costs their sum by the weights in resources/english."""

import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from mapchat.bundled import RESOURCES

T = TypeVar("T", covariant=True)
U = TypeVar("U")
_OPTIONS_KEPT = 3


class Feature(NamedTuple):
    name: str
    amount: float = 1
    about: Any = None  # the link that it rests on, or a sentence to tell the user


Features = tuple[Feature, ...]


class Option(NamedTuple, Generic[T]):
    """One of the things that some words could mean, with the features of choosing it."""

    value: T
    features: Features = ()

    def giving(self, value: U, *more: "Features | str") -> "Option[U]":
        """What was made from this one, with any further features."""
        return Option(value, self.features + features(*more))


def features(*parts: Features | str) -> Features:
    """A name stands for that feature, once; an empty one for nothing."""
    return tuple(each for part in parts if part for each in ((Feature(part),) if isinstance(part, str) else part))


def option(value: U, *parts: Features | str) -> Option[U]:
    return Option(value, features(*parts))


def note(text: str) -> Features:
    """A feature that costs nothing, and has something for the answer to say."""
    return (Feature("note", 0, text),)


@cache
def weights() -> dict[str, float]:
    found = {"note": 0.0}
    for group, table in tomllib.loads((RESOURCES / "english" / "weights.toml").read_text(encoding="utf-8")).items():
        for name, weight in table.items() if isinstance(table, dict) else [("", table)]:
            if isinstance(weight, list):
                found[f"{group}.{name}"], found[f"{group}.{name}.within"] = weight
            else:
                found[f"{group}.{name}".rstrip(".")] = weight
    return found


def cost_of(found: Features) -> float:
    table = weights()
    return sum(table[name] * amount for name, amount, _ in found) if found else 0


def cheapest(options: Iterable[Option[U]], count: int = _OPTIONS_KEPT) -> list[Option[U]]:
    return sorted(options, key=lambda each: cost_of(each.features))[:count]


def combined(slots: Iterable[list[Option[U]]]) -> list[Option[tuple[U, ...]]]:
    """The cheapest ways to pick one option for each slot. Empty if any slot has none."""
    found: list[Option[tuple[U, ...]]] = [Option(())]
    for options in slots:
        found = cheapest(old.giving((*old.value, new.value), new.features) for old in found for new in options)
    return found
