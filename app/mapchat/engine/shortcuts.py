"""Recognises conditions that can be settled with less work than their words ask for."""

import math
from typing import NamedTuple

from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.units import UNITS


class Proximity(NamedTuple):
    """Whether a row is within a distance of a table, or `beyond` it. No distance needs to be measured for that."""

    table: n.Pipeline
    metres: float
    beyond: bool
    distance: n.Call  # which says how it is measured. For a timed trip, `metres` are seconds


def proximity(node: n.Expression) -> Proximity | None:
    """For `distance(T) > 1 mi` and the like."""
    comparison = is_call(node, "<", "<=", ">", ">=")
    if comparison is None:
        return None
    distance, limit = is_call(comparison.arguments[0], "distance"), comparison.arguments[1]
    if distance is None or not isinstance(limit, n.Quantity) or limit.amount <= 0:
        return None
    table, metres = distance.arguments[0], float(limit.amount * UNITS[limit.unit].size)
    assert isinstance(table, n.Pipeline)
    reach = metres if comparison.function in ("<=", ">") else math.nextafter(metres, 0)
    return Proximity(table, reach, comparison.function.startswith(">"), distance)
