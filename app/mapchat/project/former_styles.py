"""Fits a style from a version 1 project to a file that is read differently now."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from mapchat.errors import InputError
from mapchat.geo.column import Column
from mapchat.geo.layer import Layer
from mapchat.geo.numbers import parse_numbers
from mapchat.geo.shapes import Kind
from mapchat.project.style import MOST_CLASSES, Style, StyleClass, categorised, default_style, graduated

_WIDEST_OUTLINE = 4
_RESCALED = 10  # times the former greatest value, as 12% is to 0.12


def refitted(style: Style, data: Layer) -> Style:
    """Classes keep their colours and follow their values. Where those cannot be traced, they are drawn up again."""
    if data.position_fields and data.shapes.kind > Kind.POINT and style.outline and style.size > _WIDEST_OUTLINE:
        usual = default_style(data.shapes.kind, [])  # they were points, until the outlines in a cell could be read
        style = style.model_copy(update={name: getattr(usual, name) for name in ("outline", "size", "fill_opacity")})
    column = data.columns.get(style.field or "")
    if column is None or column.empty or not style.classes:
        return style
    with suppress(InputError):
        if style.kind == "categorised":
            return _with_present_values(style, column)
        if style.kind == "graduated":
            return _with_present_breaks(style, column)
    return style


def _with_present_values(style: Style, column: Column) -> Style:
    texts = column.texts.to_pylist()
    spellings: dict[object, list[str]] = {}
    for text, key in zip(texts, _keys(texts), strict=True):
        spellings.setdefault(key, []).append(text)
    known = set(texts)

    def followed(entry: StyleClass) -> StyleClass:
        old = [column.domain.get(value, value) for value in entry.values]
        new = [
            text
            for value, key in zip(old, _keys(old), strict=True)
            for text in ([value] if value in known else spellings.get(key) or spellings.get(("%", key), [value]))
        ]
        label = new[0] if new and entry.label == entry.values[0] else entry.label
        return entry.model_copy(update={"values": tuple(new), "label": label})

    return style.model_copy(update={"classes": tuple(map(followed, style.classes))})


def _keys(texts: list[str]) -> list[object]:
    """Equal for 101.1 and 0101.10. A sheet's 12% was read as 0.12."""
    numbers = parse_numbers(pa.array(texts, pa.string())).tolist()
    return [
        text if np.isnan(number) else ("%", round(number / 100, 12)) if text.endswith("%") else round(number, 12)
        for text, number in zip(texts, numbers, strict=True)
    ]


def _with_present_breaks(style: Style, column: Column) -> Style:
    numbers, with_codes = column.numbers, column.values.numbers_with_codes
    if column.value_range is None or numbers is None or with_codes is None:
        return categorised(style, column) if column.domain else style
    low, high = column.value_range
    *breaks, top = (entry.upper or 0 for entry in style.classes)
    # The last break was the greatest value. Breaks among no-data codes lie below all that are left.
    is_rescaled = abs(high) > _RESCALED * abs(top)
    if not is_rescaled and all(each >= low for each in breaks):
        return style
    were_values = np.isin(breaks, with_codes).all()
    scaled = np.isin(np.round(np.multiply(breaks, high / (top or 1)), 9), np.round(numbers, 9)).all()
    count = min(len(style.classes), MOST_CLASSES)
    fresh = graduated(style, column, count, "quantiles" if were_values or scaled else "equal", ramp="viridis")
    if len(fresh.classes) != len(style.classes):
        return fresh
    kept = (
        old.model_copy(update={"label": new.label, "upper": new.upper})
        for old, new in zip(style.classes, fresh.classes, strict=True)
    )
    return style.model_copy(update={"classes": tuple(kept), "breaks": fresh.breaks})
