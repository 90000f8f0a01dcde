"""Fits a spatial relation to the shapes at its two ends, and to any count that goes with it."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.planner.items import Item, first, is_noun
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import not_understood


def split_count(items: list[Item]) -> tuple[list[Item], int, int | None]:
    """Splits "at least 3 hospitals" into its noun, the least and the most."""
    lead = items[0] if items else None
    test = lead.tags.get("test") if lead else None
    if (
        lead
        and "number" in lead
        and len(items) > 1
        and not first(items, "superlative", "nearest", "selected", "most", "top")
    ):
        return items[1:], int(lead["number"]), int(lead["number"])
    if (
        not lead
        or not test
        or test.unit
        or test.temporal
        or not isinstance(test.value, float)
        or (test.about and "counted" not in lead)
        or ("counted" in lead and not is_noun(lead["counted"]))
    ):
        return items, 1, None
    number = int(test.value)
    least, most = {
        "gt": (number + 1, None),
        "ge": (number, None),
        "lt": (0, number - 1),
        "le": (0, number),
        "eq": (number, number),
        "between": (number, int(test.upper or 0)),
    }[test.op]
    if most is not None and most < 0:
        raise not_understood(f"Nothing can have “{lead.text}”.")
    return [*([replace(lead["counted"], pause="")] if "counted" in lead else []), *items[1:]], least, most


def fitted_relation(kind: str, subject: Phrase, target: Phrase, item: Item) -> str:
    """The relation that the words mean between these kinds of shape."""
    kinds = (subject.kind, target.kind)
    if kind == "touches":
        return "borders" if kinds == (Kind.POLYGON, Kind.POLYGON) and subject.layer is target.layer else "crosses"
    holder = {"inside": target, "wholly_inside": target, "contains": subject}.get(kind)
    if holder and (holder.kind in (Kind.POINT, Kind.LINE) or holder.scope in ("point", "pin")):
        raise not_understood(
            f"“{item.text}” needs a polygon, and "
            f"{holder.name or (holder.layer.name if holder.layer else 'a point')} is not one. "
            f"Try a distance, such as “within 200 m of”."
        )
    if kind in ("borders", "crosses") and Kind.POINT in kinds and (kind == "borders" or Kind.POLYGON not in kinds):
        raise not_understood(f"“{item.text}” does not apply to points. Try a distance, such as “within 200 m of”.")
    return kind
