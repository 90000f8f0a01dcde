"""The trips in a plan, and words for them."""

from dataclasses import replace

from mapchat.plan import nodes as n
from mapchat.plan.schema import DURATION, LENGTH
from mapchat.plan.units import UNITS, number_text
from mapchat.project.map_layer import MapLayer

_SPELLED = {"s": "second", "min": "minute", "h": "hour", "mi": "mile", "ft": "foot", "yd": "yard"}


def distance_to(table: n.Pipeline, by: n.Travel | None) -> n.Call:
    """A call of `distance` to the table, typed as the checker would type it."""
    return n.Call("distance", (table,), by=by, type=DURATION if by and by.timed else LENGTH)


def travel_in(node: n.Node) -> n.Travel | None:
    """The first way of travelling that it has, outside other tables."""
    return next((part for part in n.walk(node, into_tables=False) if isinstance(part, n.Travel)), None)


def turned(limit: n.Quantity) -> n.Quantity:
    """The same trips, as seen from their other end: a buffer of T holds what is within that limit of T."""
    by = limit.by
    return replace(limit, by=replace(by, inbound=not by.inbound)) if by and by.mode == "driving" else limit


def streets_of(by: n.Travel) -> MapLayer:
    """The street layer of a trip in a checked plan."""
    return by.streets.schema.layers[0]


def trip_noun(by: n.Travel | None) -> str:
    """What a trip measures, such as "walking distance" or "driving time"."""
    if by is None or by.mode == "along":
        return "distance" + " along the streets" * bool(by)
    return f"{by.mode} {'time' if by.timed else 'distance'}"


def manner(by: n.Travel | None) -> str:
    """The way of travelling, such as " on foot", with its space; nothing for a straight line."""
    return {"walking": " on foot", "driving": " by car", "along": " along the streets"}[by.mode] if by else ""


def toward(by: n.Travel | None) -> str:
    """The word before what is measured to. Only a drive can differ from the way back."""
    return "from" if by and by.inbound and by.mode == "driving" else "to"


def trip_words(limit: n.Quantity) -> str:
    """A trip's limit in words, such as "a 5-minute walk"."""
    assert limit.by
    amount, unit = number_text(limit.amount), limit.unit
    if limit.by.mode == "along":
        return f"{amount} {UNITS[unit].symbol}{manner(limit.by)}"
    size = f"{amount}-{_SPELLED[unit]}" if unit in _SPELLED else f"{amount} {UNITS[unit].symbol}"
    article = "an" if amount.startswith("8") or amount.partition(".")[0] in ("11", "18") else "a"
    return f"{article} {size} {'walk' if limit.by.mode == 'walking' else 'drive'}"


def nearness_words(distance: str, target: str, by: n.Travel | None, *, negated: bool) -> str:
    """Words such as "within 1 km of a school". A drive that ends at the target is one "to" it."""
    ends_there = by is not None and by.mode == "driving" and not by.inbound
    joint = "to" if ends_there else "from" if negated else "of"
    ending = manner(by) if by and by.mode == "along" else ""
    return f"{'more than' if negated else 'within'} {distance.removesuffix(ending)} {joint} {target}{ending}"
