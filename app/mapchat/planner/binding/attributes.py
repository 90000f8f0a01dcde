"""Turns values, flags and comparisons into a layer's Conditions."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mapchat.geo.shapes import Kind
from mapchat.plan.units import UNITS
from mapchat.plan.v1 import AREA, COMPUTED_TITLES, LENGTH, Condition
from mapchat.planner.binding.fields import (
    field_of,
    figure_fields,
    is_kind_field,
    name_field,
    time_field,
    unit_in_name,
)
from mapchat.planner.items import Comparison, Item, Link, best
from mapchat.planner.lexicon import lexicon
from mapchat.planner.linking.schema_words import is_years
from mapchat.planner.plans import Decline, missing, not_understood, unclear
from mapchat.planner.scene import Scene
from mapchat.planner.words import words_of
from mapchat.project.fields import field_list
from mapchat.project.map_layer import MapLayer

_KIND_BONUS = 0.2
_DOMINANT = 3  # times as many rows as the runner-up
_ABOUT_GAPS = frozenset(words_of("recorded listed given known data value entered missing information info file"))


def rows_with(link: Link) -> int:
    column = link.column
    texts = set(link.values)
    return int(
        sum(count for text, count in zip(column.texts[:5000].to_pylist(), column.counts, strict=False) if text in texts)
    )


def strongest(links: list[Link], *, as_noun: bool) -> list[Link]:
    """Those that tie, the one with the most rows first. As a noun, "cafe" is sooner an amenity than a cuisine."""
    weighed = [
        replace(link, score=link.score + _KIND_BONUS)
        if as_noun and link.score > 0.7 and is_kind_field(link.field)
        else link
        for link in links
    ]
    return sorted(best(weighed), key=rows_with, reverse=True)


def no_such_value(item: Item, layer: MapLayer) -> Decline:
    return missing(f"No field of {layer.name} has the value “{item.text}”. Its fields are: {field_list(layer)}.")


def value_link(item: Item, layer: MapLayer, scene: Scene, *, as_noun: bool = False) -> Link:
    links = item.links("value", layer)
    if not links:
        raise no_such_value(item, layer)
    tied = strongest(links, as_noun=as_noun)
    tied = [link for link in tied if link.column.is_category] or tied
    tied = [link for link in tied if not link.column.has_lists or not link.values[1:]] or tied
    if len(tied) > 1 and rows_with(tied[0]) < _DOMINANT * rows_with(tied[1]) and not _same_rows(*tied[:2]):
        names = [layer.title(link.field) for link in tied]
        choices = [
            scene.reworded(item, f'with {name} = "{link.values[0]}"', name)
            for name, link in zip(names, tied, strict=True)
        ]
        raise unclear(
            f"“{item.text}” is a value of both {' and '.join(names[:4])} in {layer.name}. Which one?", choices
        )
    link = tied[0]
    if as_noun and item.article == "the" and not item.plural and len(value_conditions(link)) > 1:
        choices = [scene.reworded(item, f'"{value}"', value) for value in link.values]
        raise unclear(f"“{item.text}” is part of several values of {layer.title(link.field)}. Which one?", choices)
    return link


def _same_rows(link: Link, other: Link) -> bool:
    first, second = (one.column.per_row(np.isin(one.column.texts.to_pylist(), one.values)) for one in (link, other))
    return bool(np.array_equal(first, second))


def value_conditions(link: Link) -> list[Condition]:
    """Alternatives, of which one must hold."""
    distinct = {value.casefold().strip(): value.strip() for value in link.values}
    return [Condition(field=link.field, value=value) for value in distinct.values()]


def flag_conditions(item: Item, layer: MapLayer, scene: Scene, *, negate: bool) -> list[Condition]:
    """ "with a FIELD", "without a FIELD", "no FIELD": a yes, a value or more than none. Alternatives."""
    column, said = layer.columns[field_of(item, layer, scene)], scene.words
    filled = [Condition(field=column.name, op="missing", negate=not negate)]
    if column.yes_no and not (negate and "missing" in said):
        yes, no = column.yes_no
        return [Condition(field=column.name, value=value) for value in (no if negate else yes or ["yes"])] or filled
    if _ABOUT_GAPS.intersection(said):
        return filled
    if column.numbers is not None and not item.article.startswith("a") and (column.numbers == 0).any():
        return [Condition(field=column.name, op="eq" if negate else "gt", value=0)]
    if column.is_category and (none := [text for text in column.folded.to_pylist() if text in ("none", "no")]):
        return [Condition(field=column.name, value=none[0], negate=not negate)]
    return filled


def comparison_condition(
    item: Item, layer: MapLayer, scene: Scene, fallback: Item | None, value_of: Callable[[Item, str], str | float]
) -> Condition:
    """`fallback` is a field named elsewhere in the question; `value_of` reads another feature's value."""
    test: Comparison = item["test"]
    field = _compared_field(item, layer, scene, fallback)
    if test.other:
        return Condition(field=field, op=test.op, value=value_of(test.other, field), negate=test.negate)
    scale = _scale(item, field, layer, scene)
    value, upper = (v * scale if isinstance(v, float) and scale != 1 else v for v in (test.value, test.upper))
    column = layer.columns.get(field)
    if column is not None and test.op != "missing" and isinstance(value, float):
        if column.dates is not None and not 1000 <= value <= 2999:
            raise not_understood(f"{field} holds dates, and “{item.text}” gives none. Give a year or a date.")
        if is_years(column) and value < 1000 and value != 0:
            raise not_understood(f"{field} holds years, and “{item.text}” gives none. Give a year.")
    if column is not None and column.dates is None and test.temporal and isinstance(value, str):
        raise missing(f"{field} in {layer.name} holds no dates to compare with {value}.")
    return Condition(field=field, op=test.op, value=value, upper=upper, negate=test.negate)


def _compared_field(item: Item, layer: MapLayer, scene: Scene, fallback: Item | None) -> str:
    test: Comparison = item["test"]
    about, needs_day = test.about, isinstance(test.value, str)
    if about is None and not test.is_about_text:
        return _unnamed_field(item, layer, scene, fallback)
    if about is None:
        return name_field(layer)
    if test.temporal and not about.links("field", layer) and about.any_of("soft", "comparative"):
        return time_field(about if "comparative" in about else item, layer, scene, needs_day=needs_day)
    return field_of(about, layer, scene, wanted="any" if test.is_about_text else "time" if test.temporal else "figure")


def _unnamed_field(item: Item, layer: MapLayer, scene: Scene, fallback: Item | None) -> str:
    """What a bare figure is compared with: its unit may tell, or the rest of the question, or that it is a year."""
    test: Comparison = item["test"]
    if test.unit:
        measure, kind = (AREA, Kind.POLYGON) if UNITS[test.unit].base == "m2" else (LENGTH, Kind.LINE)
        if layer.shapes.kind == kind:
            return measure
        if len(in_that_unit := best(scene.vocabulary(layer).as_field((test.unit,)))) == 1:
            return in_that_unit[0].field
    if fallback is not None and not test.temporal:
        return field_of(fallback, layer, scene, wanted="figure")
    if test.temporal or (test.op == "between" and test.value in range(1700, 2101)):
        return time_field(item, layer, scene, needs_day=isinstance(test.value, str))
    choices = [scene.reworded(item, f"with {name} {scene.typed(item)}", name) for name in figure_fields(layer)]
    raise unclear(f"“{item.text}” of what? Name the field of {layer.name} to compare.", choices)


def _scale(item: Item, field: str, layer: MapLayer, scene: Scene) -> float:
    """What the typed number is multiplied by to be in the field's unit."""
    test: Comparison = item["test"]
    if field in COMPUTED_TITLES:
        if field in (AREA, LENGTH) and (test.unit is None or (UNITS[test.unit].base == "m2") != (field == AREA)):
            units = (
                ("acres", "hectares", "square metres", "square miles")
                if field == AREA
                else ("m", "km", "feet", "miles")
            )
            text = scene.typed(item)
            raise unclear(
                f"“{item.text}” in which unit?", [scene.reworded(item, f"{text} {unit}", unit) for unit in units]
            )
        return UNITS[test.unit].size if test.unit else 1
    stated = unit_in_name(field)
    if test.rivals & stated:
        raise unclear(f"{field} is in another unit than “{item.text}”. Ask in the field's own unit.")
    if test.unit is None:
        return 1
    own = [UNITS[tags["unit"]] for word in stated if "unit" in (tags := lexicon().phrases.get((word,), {}))]
    if own := [unit for unit in own if unit.base == UNITS[test.unit].base]:
        return UNITS[test.unit].size / own[0].size
    if test.unit == "m" or ({"in", "inch", "mm", "cm"}.isdisjoint(stated) and test.unit in ("ft", "ft2", "acre")):
        scene.notes.append(f"{field} does not state its unit; it was taken to be {UNITS[test.unit].symbol}.")
        return 1
    raise unclear(f"{field} in {layer.name} does not state its unit. Give the number without one.")
