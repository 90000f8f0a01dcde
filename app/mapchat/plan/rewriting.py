"""Copies of a plan with some parts replaced."""

import dataclasses
from collections.abc import Callable
from operator import is_not
from typing import Any, TypeVar

from mapchat.plan import nodes as n

N = TypeVar("N", bound=n.Node)


def rewritten(node: N, change: Callable[[n.Node], n.Node | None]) -> N:
    """A copy with each part replaced for which `change` returns something. A replacement is not looked into."""
    return new if (new := change(node)) is not None else with_parts(node, change)  # type: ignore[return-value]


def with_parts(node: N, change: Callable[[n.Node], n.Node | None]) -> N:
    """As `rewritten`, for its parts alone."""
    changes: dict[str, Any] = {}
    kind: type = type(node)
    for name in n.part_names(kind):
        value = getattr(node, name)
        if isinstance(value, n.Node):
            if (new := rewritten(value, change)) is not value:
                changes[name] = new
        elif isinstance(value, tuple) and value and isinstance(value[0], n.Node):
            parts = tuple([rewritten(each, change) for each in value])
            if any(map(is_not, parts, value)):
                changes[name] = parts
    return dataclasses.replace(node, **changes) if changes else node
