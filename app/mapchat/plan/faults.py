"""Errors in a plan. Each gives its line, its cause and, where there is one, a suggestion."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TypeVar

from mapchat.errors import MissingDataError, QueryError
from mapchat.geo.text import shortened
from mapchat.plan.nodes import Node

_LONGEST_QUOTE = 80
Error = TypeVar("Error", bound=QueryError)


class HiddenLayerError(MissingDataError):
    def __init__(self, layer_name: str) -> None:
        super().__init__(f"The layer {layer_name} is hidden, and answers cover visible layers only.")
        self.layer_name = layer_name


def fault(node: Node, message: str) -> QueryError:
    """The plan cannot run as it is written."""
    return _placed(QueryError, node, message)


def absence(node: Node, message: str) -> MissingDataError:
    """The plan needs something that the map lacks."""
    return _placed(MissingDataError, node, message)


def _placed(kind: type[Error], node: Node, message: str) -> Error:
    error = kind(f"Line {node.line}: {message}" if node.line else message)
    error.line = node.line
    return error


def quoted(text: str) -> str:
    return f"“{shortened(text, _LONGEST_QUOTE)}”"


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """A sentence that offers the closest option, with a space before it; or nothing."""
    by_lower = {option.lower(): option for option in options}
    close = get_close_matches(word[:_LONGEST_QUOTE].lower(), by_lower, 1)
    return f" Did you mean {by_lower[close[0]]}?" if close else ""
