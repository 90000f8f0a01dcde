"""Errors in a plan. Each gives its line, its cause and, where there is one, a suggestion."""

from collections.abc import Iterable
from difflib import get_close_matches

from mapchat.errors import MissingDataError, QueryError
from mapchat.geo.text import shortened
from mapchat.plan.nodes import Node

_LONGEST_QUOTE = 80


class HiddenLayerError(MissingDataError):
    def __init__(self, layer_name: str) -> None:
        super().__init__(f"The layer {layer_name} is hidden, and answers cover visible layers only.")
        self.layer_name = layer_name


def fault(node: Node, message: str) -> QueryError:
    """The plan cannot run as it is written."""
    return QueryError(_placed(node, message))


def absence(node: Node, message: str) -> MissingDataError:
    """The plan needs something that the map lacks."""
    return MissingDataError(_placed(node, message))


def _placed(node: Node, message: str) -> str:
    return f"Line {node.line}: {message}" if node.line else message


def quoted(text: str) -> str:
    return f"“{shortened(text, _LONGEST_QUOTE)}”"


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """A sentence that offers the closest option, with a space before it; or nothing."""
    by_lower = {option.lower(): option for option in options}
    close = get_close_matches(word[:_LONGEST_QUOTE].lower(), by_lower, 1)
    return f" Did you mean {by_lower[close[0]]}?" if close else ""
