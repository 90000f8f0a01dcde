"""The one scorer. A reading has named features, which give its cost and its strain by weights in resources/english."""

import json
import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapchat.bundled import RESOURCES

_FOLDER = RESOURCES / "english"
_GLUE = ("article", "filler", "comma", "stop", "is", "do", "wh", "there", "and", "relative", "soft", "purpose")
_ORDINARY = ("link.span", "part.any", "part.mark", "part.condition", "fresh.background", "fresh.sentence")


class Feature(NamedTuple):
    name: str
    amount: float = 1
    about: Any = None  # the link that it rests on, or a sentence to tell the user


Features = tuple[Feature, ...]


def features(*parts: Features | str) -> Features:
    """A name stands for that feature, once; an empty one for nothing."""
    return tuple(each for part in parts if part for each in ((Feature(part),) if isinstance(part, str) else part))


def note(text: str) -> Features:
    """A feature that costs nothing, and has something for the answer to say."""
    return (Feature("note", 0, text),)


@cache
def weights() -> dict[str, float]:
    """What each feature costs in the search."""
    found = {"note": 0.0}
    for group, table in tomllib.loads((_FOLDER / "weights.toml").read_text(encoding="utf-8")).items():
        for name, weight in table.items():
            pair = weight if isinstance(weight, list) else [weight]
            found |= dict(zip((f"{group}.{name}", f"{group}.{name}.within"), pair, strict=False))
    return found


def cost_of(found: Features) -> float:
    table = weights()
    return sum([table.get(name, 0) * amount for name, amount, _ in found]) if found else 0


class Network(NamedTuple):
    """Each feature has a row of weights: its own part of the strain, and then its input to each hidden unit."""

    rows: dict[str, int]
    weights: NDArray[np.float64]
    units: NDArray[np.float64]  # the part of the strain of each hidden unit

    def strain(self, found: Iterable[tuple[str, float]]) -> float:
        known = [(self.rows[name], amount) for name, amount in found if name in self.rows]
        sums = np.array([amount for _, amount in known]) @ self.weights[[row for row, _ in known]]
        return float(sums[0] + np.maximum(sums[1:], 0) @ self.units)


@cache
def network() -> Network:
    """As tests/questions/fit.py wrote it, in hundredths. A feature that it has not met counts as its cost."""
    stored = json.loads((_FOLDER / "strain.json").read_text(encoding="utf-8"))
    units = stored["units"]
    rows = {name: [100 * cost, *[0] * len(units)] for name, cost in weights().items()} | stored["features"]
    return Network({name: at for at, name in enumerate(rows)}, np.array([*rows.values()]) / 100, np.array(units) / 100)


def liberty(name: str) -> float:
    """What a feature costs, unless any question may have it. A long question takes no more liberties for that."""
    is_ordinary = name in _ORDINARY or (name.startswith("skip.") and name.split(".")[1] in _GLUE)
    return 0 if is_ordinary else weights().get(name, 0)
