"""A follow-up that gives another distance, threshold or count: "make that 2 km"."""

from typing import Any

import numpy as np

from mapchat.geo.shapes import Kind
from mapchat.plan.units import UNITS
from mapchat.plan.v1 import AREA, LENGTH, Condition
from mapchat.planner.items import Comparison, Item, is_year
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import missing, not_understood


def is_bare_figure(item: Item) -> bool:
    if "test" in item and item["test"].about is None and not isinstance(item["test"].value, str):
        return True
    return item.any_of("amount", "number", "date") or ("rel" in item and item["rel"].metres is not None)


def with_figure(draft: Draft, item: Item) -> bool:
    """Put the figure in the place of the one that the question had. False if it is a condition to add."""
    subject, test = draft.subject, item.tags.get("test")
    unit = test.unit if test else item.tags.get("unit_of")
    number: Any = test.value if test else item.tags.get("amount", item.tags.get("number", item.tags.get("date")))
    thresholds = _thresholds(subject, years_only=bool(test and test.temporal))
    if len(subject.targets("near")) == 1 and _is_a_distance(item, or_nothing_else=not (thresholds or subject.limit)):
        _set_distance(draft, item, number, unit)
        return True
    if len(thresholds) == 1 and "rel" not in item and (thresholds[0].field in (AREA, LENGTH)) == bool(unit):
        return _set_threshold(subject, thresholds[0], test, number, UNITS[unit].size if unit else 1)
    if subject.limit and "number" in item and number >= 1 and not thresholds:
        subject.limit = int(number)
        return True
    if "number" in item and _renumber_place(subject, number):
        return True
    if not (test or is_year(item)):
        raise not_understood(f"I cannot tell which part of the earlier question “{item.text}” is to replace.")
    if not test:
        item.tags = {"test": Comparison("eq", number, temporal=True)}
    return False


def _thresholds(subject: Phrase, *, years_only: bool) -> list[Condition]:
    return [
        test
        for test in subject.where
        if isinstance(test.value, float) and test.op != "missing" and (not years_only or 1000 <= test.value <= 2200)
    ]


def _is_a_distance(item: Item, *, or_nothing_else: bool) -> bool:
    if "test" in item:
        return item["test"].unit in UNITS and UNITS[item["test"].unit].base == "m"
    return item.any_of("rel", "metres") or (or_nothing_else and "date" not in item)


def _set_distance(draft: Draft, item: Item, number: float, unit: str | None) -> None:
    if "rel" in item:
        changes = {"metres": item["rel"].metres, "negate": item["rel"].negate}
    else:
        changes = {"metres": number * UNITS[unit or draft.options.get("unit") or "m"].size}
        changes |= {"negate": item["test"].op in ("gt", "ge")} if "test" in item else {}
    draft.subject.spatial = [
        (test.model_copy(update=changes) if test.relation == "near" else test, to) for test, to in draft.subject.spatial
    ]


def _set_threshold(subject: Phrase, old: Condition, test: Comparison | None, number: float, scale: float) -> bool:
    op = test.op if test else old.op
    upper = test.upper * scale if test and test.upper is not None else None
    if op == "between" and upper is None:
        return False
    subject.where[subject.where.index(old)] = old.model_copy(update={"op": op, "value": number * scale, "upper": upper})
    return True


def _renumber_place(subject: Phrase, number: float) -> bool:
    """ "what about 5?", after a question about district 3."""
    places = [place for _, place in subject.spatial if place.rows and place.kind == Kind.POLYGON]
    layer = places[0].layer if len(places) == 1 else None
    label = layer.data.label_column if layer else None
    if layer is None or label is None or label.numbers is None:
        return False
    rows = np.flatnonzero(label.numbers == number)
    if not len(rows):
        raise missing(f"{layer.name} has no {layer.title(label.name)} {number:g}.")
    places[0].rows, places[0].name, places[0].size = tuple(rows.tolist()), layer.labels(rows[:1])[0], len(rows)
    return True
