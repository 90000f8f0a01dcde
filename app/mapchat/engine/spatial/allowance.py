"""Refuses new shapes before they exhaust memory."""

from mapchat.errors import QueryError

MOST_VERTICES = 100_000_000


class Allowance:
    """Counts the vertices of one kernel's result, from any thread."""

    def __init__(self) -> None:
        self._spent: list[int] = []

    def spend(self, vertices: int) -> None:
        self._spent.append(int(vertices))
        if sum(self._spent) > MOST_VERTICES:
            raise QueryError(f"The new shapes would have more than {MOST_VERTICES:,} vertices. Filter the rows first.")
