"""Rewrites a list of items by patterns over their tags.

In "about=field is? cmp|between", each element matches one item that has any of the tags; "*" matches any
item, "?" makes an element optional, and the name before "=" (or else the first tag) is its key in the match.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mapchat.planner.items import Item, merged


@dataclass
class Match:
    found: dict[str, Item]
    items: list[Item]
    before: Item | None
    after: Item | None

    def __getitem__(self, key: str) -> Item:
        return self.found[key]

    def get(self, key: str) -> Item | None:
        return self.found.get(key)

    def becomes(self, **tags: Any) -> list[Item]:
        return [merged(self.items, **tags)]

    def follows(self, *tags: str) -> bool:
        return self.before is not None and self.before.any_of(*tags)

    def precedes(self, *tags: str) -> bool:
        return self.after is not None and self.after.any_of(*tags)


Rewritten = list[Item] | None
Rewrite = Callable[[Match, Any], Rewritten]
_Element = tuple[str, list[str], bool]


class Rules:
    """Applied in the order of their definition, each once from left to right."""

    def __init__(self) -> None:
        self._rules: list[tuple[list[_Element], Rewrite]] = []

    def on(self, *patterns: str) -> Callable[[Rewrite], Rewrite]:
        """The function returns what replaces the matched items, or None to leave them."""

        def register(rewrite: Rewrite) -> Rewrite:
            self._rules += [([_element(text) for text in pattern.split()], rewrite) for pattern in patterns]
            return rewrite

        return register

    def apply(self, items: list[Item], context: object) -> list[Item]:
        for pattern, rewrite in self._rules:
            at = 0
            while at < len(items):
                for found, stop in _matches(pattern, items, at):
                    match = Match(
                        found, items[at:stop], items[at - 1] if at else None, items[stop] if stop < len(items) else None
                    )
                    if stop > at and (replacement := rewrite(match, context)) is not None:
                        items = [*items[:at], *replacement, *items[stop:]]
                        at += len(replacement) - 1
                        break
                at += 1
        return items


def _element(text: str) -> _Element:
    key, _, tags = text.removesuffix("?").rpartition("=")
    return key or tags.split("|")[0], tags.split("|"), text.endswith("?")


def _matches(
    pattern: list[_Element], items: list[Item], at: int, *, inner: bool = False
) -> Iterator[tuple[dict[str, Item], int]]:
    if not pattern:
        yield {}, at
        return
    (key, tags, optional), *rest = pattern
    if at < len(items) and (tags == ["*"] or items[at].any_of(*tags)) and not (inner and items[at].pause == "stop"):
        for found, stop in _matches(rest, items, at + 1, inner=True):
            yield {key: items[at], **found}, stop
    if optional:
        yield from _matches(rest, items, at, inner=inner)
