"""Decides which unit an answer's text uses."""

from mapchat.plan.v1 import COMPUTED_TITLES, Query, base_unit
from mapchat.planner.binding.fields import unit_in_name
from mapchat.planner.items import Item, first
from mapchat.planner.lexicon import lexicon
from mapchat.planner.phrase import Draft
from mapchat.planner.plans import not_understood

# Whoever asks in these goes on thinking in them. Metric figures pick their own unit by their size.
_KEPT_UNITS = ("mi", "mi2", "acre")


def apply_unit(draft: Draft, items: list[Item], previous: Query | None) -> None:
    """The one that is asked for, or else one that the question uses, or else the previous question's."""
    if asked := first(items, "unit_only"):
        if not _has_measures(draft) and not _in_stored_unit(draft, asked["unit_asked"]):
            raise not_understood(f"“{asked.text}” asks for a length, an area or a distance, but of what?")
        draft.options["unit"] = asked["unit_asked"]
        return
    units = [item[tag] for item in items for tag in ("unit_asked", "unit", "unit_of") if tag in item]
    units += [item["test"].unit for item in items if "test" in item and item["test"].unit]
    if units:
        draft.options["unit"] = units[0]
    elif previous and previous.unit in _KEPT_UNITS:
        draft.options["unit"] = previous.unit


def _has_measures(draft: Draft) -> bool:
    subject = draft.subject
    fields = [draft.options.get("field"), subject.order and subject.order.by, subject.order and subject.order.field]
    stored = draft.options.get("field") and draft.options["field"] not in COMPUTED_TITLES
    return not stored and bool(draft.to or subject.spatial or any(base_unit(str(field)) for field in fields))


def _in_stored_unit(draft: Draft, unit: str) -> bool:
    """Whether the field asked for says that it is in this unit, as DEPTH_FT does."""
    field = draft.options.get("field") or (draft.subject.order.by if draft.subject.order else "")
    return any(lexicon().phrases.get((word,), {}).get("unit") == unit for word in unit_in_name(field))
