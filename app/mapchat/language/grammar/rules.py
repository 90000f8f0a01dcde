"""How a rule is declared."""

import inspect
from collections.abc import Callable
from types import UnionType
from typing import Any, TypeVar, get_args

from mapchat.language.chart import Grammar
from mapchat.language.scoring import features

GRAMMAR = Grammar()
Action = TypeVar("Action", bound=Callable[..., Any])


def rule(declaration: str, *costs: str) -> Callable[[Action], Action]:
    """As in `@rule("Limit <- cmp Number")`. Words of the lexicon are in lower case, and phrases have a capital.

    The action gets the value of each part, except those that are marked with a leading "-", and first the scene if
    its first parameter has that name. The rule applies only where the values have the classes that it asks for.
    """
    category, _, pattern = declaration.partition(" <- ")
    kept = [not part.startswith("-") for part in pattern.split()]

    def declare(action: Action) -> Action:
        parameters = [] if isinstance(action, type) else [*inspect.signature(action).parameters.values()]
        takes_scene = bool(parameters) and parameters[0].name == "scene"
        classes = [
            (at, each.annotation) for at, each in enumerate(parameters[takes_scene:]) if _is_class(each.annotation)
        ]

        def apply(scene: object, *values: object) -> Any:
            given = [value for value, keep in zip(values, kept, strict=True) if keep]
            if all(isinstance(given[at], wanted) for at, wanted in classes if at < len(given)):
                return action(scene, *given) if takes_scene else action(*given)
            return None

        GRAMMAR.add(category, pattern.replace("-", ""), apply, features(*costs, declaration))
        return action

    return declare


def simple(declaration: str, action: Callable[..., Any] = lambda value: value, *costs: str) -> None:
    """A rule whose action is short. With none, the phrase means what its one unmarked part does."""
    rule(declaration, *costs)(action)


def _is_class(annotation: object) -> bool:
    options = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    return all(type(each) is type and each not in (float, inspect.Parameter.empty) for each in options)
