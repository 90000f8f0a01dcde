"""The decorator that declares a rule."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from mapchat.language.chart import Grammar
from mapchat.language.scoring import features

GRAMMAR = Grammar()
Action = TypeVar("Action", bound=Callable[..., Any])


def rule(declaration: str, *costs: str) -> Callable[[Action], Action]:
    """As in `@rule("Limit <- cmp Number")`. Words of the lexicon are in lower case, and phrases have a capital.

    The action gets the value of each part, except those that are marked with a leading "-", and first the scene if
    its first parameter has that name.
    """
    category, _, pattern = declaration.partition(" <- ")
    kept = [not part.startswith("-") for part in pattern.split()]

    def declare(action: Action) -> Action:
        takes_scene = next(iter(inspect.signature(action).parameters), "") == "scene"

        def apply(scene: object, *values: object) -> Any:
            given = [value for value, keep in zip(values, kept, strict=True) if keep]
            return action(scene, *given) if takes_scene else action(*given)

        GRAMMAR.add(category, pattern.replace("-", ""), apply, features(*costs))
        return action

    return declare
