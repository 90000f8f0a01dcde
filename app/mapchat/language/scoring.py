"""The one scorer. A reading has named features, and costs their sum by the weights in resources/english."""

import json
import tomllib
from functools import cache
from typing import Any, NamedTuple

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
def weights(of: str = "cost") -> dict[str, float]:
    """Of each feature in a reading's "cost", which guides the search, or its "strain", which is learned."""
    if of == "strain":
        return weights() | dict(json.loads((_FOLDER / "strain.json").read_text(encoding="utf-8")))
    found = {"note": 0.0}
    for group, table in tomllib.loads((_FOLDER / "weights.toml").read_text(encoding="utf-8")).items():
        for name, weight in table.items():
            pair = weight if isinstance(weight, list) else [weight]
            found |= dict(zip((f"{group}.{name}", f"{group}.{name}.within"), pair, strict=False))
    return found


def cost_of(found: Features, of: str = "cost") -> float:
    table = weights(of)
    return sum([table.get(name, 0) * amount for name, amount, _ in found]) if found else 0


def liberty(name: str) -> float:
    """What a feature costs, unless any question may have it. A long question takes no more liberties for that."""
    is_ordinary = name in _ORDINARY or (name.startswith("skip.") and name.split(".")[1] in _GLUE)
    return 0 if is_ordinary else weights().get(name, 0)
