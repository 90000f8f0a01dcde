"""How a layer is drawn."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from mapchat.errors import InputError
from mapchat.geo.arrays import Floats, Ints
from mapchat.geo.column import Column
from mapchat.geo.layer import Layer
from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words
from mapchat.project.breaks import Breaks as Breaks
from mapchat.project.breaks import number_label, range_labels, upper_bounds, upper_bounds_about_zero
from mapchat.project.ramps import DIVERGING, ramp_colors
from mapchat.project.ramps import RAMPS as RAMPS
from mapchat.storage import Value

Color = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
Size = Annotated[float, Field(gt=0, le=40)]
StyleKind = Literal["single", "categorised", "graduated", "proportional", "heat"]

# From Okabe and Ito's and Paul Tol's sets for colour-blind readers, without the pinks: magenta marks an answer.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#56B4E9", "#332288", "#999933", "#333333", "#9970AB", "#661100")
# For whole layers: neighbours in it differ most, and it goes on longer.
LAYER_COLORS = (
    *(PALETTE[at] for at in (0, 1, 2, 8, 7, 3, 4, 9, 6, 5)),
    *("#B2182B", "#225555", "#A6761D", "#66C2A5", "#6B7A99", "#4D9221"),
)
OTHER_COLOR = "#A9ADB3"
HEAT_RAMP = "yellow-red"
MOST_CLASSES = 12
SIZE_STEPS = 60  # in which proportional symbols are drawn
_DEFAULT_SIZES = {Kind.POINT: 9.0, Kind.LINE: 1.6}
_TINT = 0.18
_MOST_LABELLED = {Kind.POINT: 3000, Kind.POLYGON: 5000}
_MOST_FIELDS_SEARCHED = 200  # for a name, on the thread that adds the layer
_NAME_WORD = re.compile(r"name|^(title|label|nm|nom|nombre|naam|nome|nimi|namn|navn|nazwa)$")
_CLASS_FILLS = {"categorised": 0.45, "graduated": 0.7}


class StyleClass(Value):
    label: str
    color: Color
    values: tuple[str, ...] = ()  # categorised: the values that it covers
    upper: float | None = None  # graduated: the largest number that it covers; proportional: the number that it shows
    size: Size | None = None


class Style(Value):
    kind: StyleKind = "single"
    color: Color = PALETTE[0]  # with classes of colour, for the features that are in none
    outline: Color | None = None
    size: Size = 1.0  # a marker's diameter or a line's width, in pixels
    opacity: Annotated[float, Field(ge=0, le=1)] = 1.0
    fill_opacity: Annotated[float, Field(ge=0, le=1)] = 1.0
    field: str | None = None
    classes: Annotated[tuple[StyleClass, ...], Field(max_length=100)] = ()  # proportional: the legend's, largest first
    label_field: str | None = None
    breaks: Breaks = "quantiles"
    uppers: tuple[float, ...] = ()  # the manual breaks
    count: Annotated[int, Field(ge=1, le=100)] | None = None  # the classes asked for; ties can leave fewer
    ramp: str = ""
    reverse: bool = False
    largest_size: Annotated[float, Field(ge=8, le=100)] = 36.0  # proportional: the widest circle, in pixels
    radius: Annotated[float, Field(ge=4, le=100)] = 32.0  # heat: how far a feature's warmth spreads, in pixels
    own_color: Color | None = None  # what `color` was before it had classes

    def classify(self, column: Column) -> Ints:
        """For each row, 0 if it is in no class, else its class's position plus 1.

        A proportional style has SIZE_STEPS classes, by rising area, and as many again for negative numbers.
        """
        if self.kind == "categorised":
            places = {value: n for n, entry in enumerate(self.classes, 1) for value in entry.values}
            return np.array([*(places.get(text, 0) for text in column.texts.to_pylist()), 0], np.uint8)[column.codes]
        if (numbers := column.numbers) is None:
            return np.zeros(len(column), np.uint8)
        if self.kind == "proportional":
            steps = self.size_steps(numbers) + SIZE_STEPS * (numbers < 0)
        else:
            uppers = [np.inf if entry.upper is None else entry.upper for entry in self.classes[:-1]]
            steps = np.searchsorted(uppers, numbers) + 1
        return np.where(np.isnan(numbers), 0, steps).astype(np.uint8)

    def size_steps(self, numbers: Floats) -> Floats:
        """Each number's diameter, from 1 to SIZE_STEPS, so that a circle's area is in proportion to it."""
        shares = np.abs(numbers) / (abs(self.classes[0].upper or 0) or 1)
        return np.asarray(np.round(np.sqrt(shares) * SIZE_STEPS).clip(1, SIZE_STEPS))


def default_style(
    kind: Kind, colors_in_use: list[str], *, over_polygons: bool = False, data: Layer | None = None
) -> Style:
    """In the colour that is least used, and labelled if `data` has named places.

    Tints on top of each other turn to mud, so polygons over polygons are little more than outlines.
    """
    tint = 0.04 if over_polygons else _TINT
    color = min(LAYER_COLORS, key=[each.upper() for each in colors_in_use].count)
    return Style(
        color=color,
        outline="#FFFFFF" if kind == Kind.POINT else None,
        size=_DEFAULT_SIZES.get(kind, 1.0),
        fill_opacity=tint if kind == Kind.POLYGON else 1,
        label_field=_names_field(data) if data else None,
    )


def _unit_shown(column: Column) -> str | None:
    """A rate's heading has its unit already."""
    return None if " per " in (column.alias or column.name) and (column.unit or "").startswith("per ") else column.unit


def _names_field(data: Layer) -> str | None:
    """Keys, addresses and remarks name a feature in a list, but would only clutter a map."""
    is_small = len(data) <= _MOST_LABELLED.get(data.shapes.kind, 0) and len(data.columns) <= _MOST_FIELDS_SEARCHED
    if not is_small or (column := data.label_column) is None:
        return None
    if column.is_identifier or any(word.startswith("addr") for word in name_words(column.name)):
        return None
    if data.shapes.kind == Kind.POLYGON:  # districts often go by a number, or by a field called for their kind
        return column.name
    words = name_words(f"{column.name} {column.alias}")
    return column.name if not column.holds_figures and any(map(_NAME_WORD.search, words)) else None


def categorised(style: Style, column: Column) -> Style:
    """A colour for each of the commonest values. With many that are all different, colours repeat instead."""
    order = [int(code) for code in np.argsort(-column.counts, kind="stable") if column.usable_texts[code]][:2000]
    texts = column.texts.take(order).to_pylist() if order else []
    if not texts:
        raise InputError(f"{column.name} has no values to colour by.")
    if len(texts) > len(PALETTE) and column.counts[order[0]] == 1:
        groups = [sorted(texts)[n :: len(PALETTE)] for n in range(len(PALETTE))]
    else:
        groups = [[text] for text in texts[: len(PALETTE)]]
    classes = [
        StyleClass(
            label=group[0] + (f" and {len(group) - 1} more" if group[1:] else ""), color=color, values=tuple(group)
        )
        for group, color in zip(groups, PALETTE, strict=False)
    ]
    return _with_classes(style, "categorised", column, classes)


def graduated(
    style: Style,
    column: Column,
    count: int = 5,
    breaks: Breaks = "quantiles",
    *,
    ramp: str = "",
    reverse: bool = False,
    uppers: Sequence[float] = (),
) -> Style:
    """A colour for each range of numbers. Raises InputError.

    With no `ramp`, numbers of both signs get a diverging one, and any diverging ramp turns at zero for those.
    Manual breaks take `uppers` in the place of `count`, and add a class for any numbers above the last.
    """
    numbers = _finite_numbers(column, "grade")
    has_both_signs = bool(numbers.min() < 0 < numbers.max())
    # Only polygons have a see-through fill. The pale end that suits them would lose a marker or a line.
    ramp = ramp or ("red-blue" if has_both_signs else "yellow-blue" if style.fill_opacity < 1 else "viridis")
    about_zero = has_both_signs and ramp in DIVERGING
    manual = sorted(set(map(float, uppers))) if breaks == "manual" else []
    if breaks == "manual":
        if not 0 < len(manual) < MOST_CLASSES or not all(map(math.isfinite, manual)):
            raise InputError(f"Manual breaks need from 1 to {MOST_CLASSES - 1} numbers, such as 10, 20, 50.")
        bounds = manual + [math.inf] * bool(numbers.max() > manual[-1])
    elif not 1 <= count <= MOST_CLASSES:
        raise InputError(f"A map can show up to {MOST_CLASSES} classes, and not {count}.")
    else:
        bounds = (upper_bounds_about_zero if about_zero and count > 1 else upper_bounds)(numbers, count, breaks)
    shares = _shares_about_zero(bounds) if about_zero else np.linspace(0, 1, len(bounds))
    labels = range_labels(numbers, bounds, _unit_shown(column), open_ended=breaks == "manual")
    classes = [
        StyleClass(label=label, color=color, upper=float(numbers.max()) if math.isinf(upper) else upper)
        for label, color, upper in zip(labels, ramp_colors(ramp, shares, reverse=reverse), bounds, strict=True)
    ]
    asked = {"breaks": breaks, "uppers": tuple(manual), "count": len(bounds) if manual else count}
    return _with_classes(style, "graduated", column, classes).model_copy(
        update=asked | {"ramp": ramp, "reverse": reverse}
    )


def _shares_about_zero(bounds: list[float]) -> Floats:
    """How far along a diverging ramp each class is. One that spans zero is in the middle."""
    below = sum(bound <= 0 for bound in bounds)
    steps = np.arange(len(bounds), dtype=float) - below
    if 0 in bounds:
        steps += 0.5
    return np.asarray(0.5 + steps / (2 * np.abs(steps).max() or 1))


def proportional(style: Style, column: Column) -> Style:
    """Circles whose areas, or lines whose widths, follow the numbers. Raises InputError."""
    numbers = np.abs(_finite_numbers(column, "size"))
    peak, style = float(numbers.max()), single(style)
    samples = [peak, *(_round_below(peak / part) for part in (2.5, 12) if peak)]
    if (numbers == np.floor(numbers)).all():
        samples = [peak, *(math.floor(sample) for sample in samples[1:] if sample >= 1)]
    classes = [
        StyleClass(label=number_label(each, _unit_shown(column)), color=style.color, upper=each) for each in samples
    ]
    return style.model_copy(update={"kind": "proportional", "field": column.name, "classes": tuple(classes)})


def _round_below(number: float) -> float:
    power = 10.0 ** math.floor(math.log10(number))
    return max((step * power for step in (2, 5) if step * power <= number), default=power)


def heat(style: Style, column: Column | None = None) -> Style:
    """The density of the features, each weighted by its number in `column` if there is one. Raises InputError."""
    if column is not None and _finite_numbers(column, "weight a heat map").max() <= 0:
        raise InputError(f"{column.name} has no numbers above zero to weight a heat map by.")
    ramp = {} if style.kind == "heat" else {"ramp": HEAT_RAMP, "reverse": False}
    field = None if column is None else column.name
    return single(style).model_copy(update={"kind": "heat", "field": field, "label_field": None, **ramp})


def single(style: Style) -> Style:
    """One symbol for every feature, in the colour that the layer had before it was given classes."""
    has_colors = style.kind in ("categorised", "graduated")
    color = (style.own_color or PALETTE[0]) if has_colors else style.color
    fill = _TINT if has_colors and style.fill_opacity in _CLASS_FILLS.values() else style.fill_opacity
    plain = {"kind": "single", "field": None, "classes": (), "own_color": None}
    return style.model_copy(update={**plain, "color": color, "fill_opacity": fill})


def restyled(style: Style, column: Column) -> Style:
    """With its classes drawn up again for new values. Manual breaks stay, and so do colours where they can.

    A column that cannot be classed, such as an empty one, leaves the style as it is.
    """
    with suppress(InputError):
        if style.kind == "proportional":
            return proportional(style, column)
        if style.kind == "categorised":
            return style.model_copy(update={"classes": _in_former_colors(categorised(style, column), style)})
        if style.kind == "graduated":
            count, ramp = style.count or len(style.classes), style.ramp or "viridis"
            fresh = graduated(style, column, count, style.breaks, ramp=ramp, reverse=style.reverse, uppers=style.uppers)
            classes = fresh.classes
            if len(classes) == len(style.classes) and ramp not in DIVERGING:
                pairs = zip(classes, style.classes, strict=True)
                classes = tuple(old.model_copy(update={"label": new.label, "upper": new.upper}) for new, old in pairs)
            return style.model_copy(update={"classes": classes})
    return style


def _in_former_colors(fresh: Style, former: Style) -> tuple[StyleClass, ...]:
    """The former classes whose values are still there, and then the new values in colours that are free."""
    present = {value for entry in fresh.classes for value in entry.values}
    kept = [entry for entry in former.classes if present.intersection(entry.values)]
    known = {value for entry in kept for value in entry.values}
    added = (entry for entry in fresh.classes if known.isdisjoint(entry.values))
    free = (color for color in PALETTE if color not in {entry.color.upper() for entry in kept})
    return (*kept, *(entry.model_copy(update={"color": color}) for entry, color in zip(added, free, strict=False)))


def _finite_numbers(column: Column, verb: str) -> Floats:
    numbers = np.empty(0) if column.numbers is None else column.numbers[np.isfinite(column.numbers)]
    if not len(numbers):
        raise InputError(f"{column.name} has no numbers to {verb} by.")
    return numbers


def _with_classes(style: Style, kind: StyleKind, column: Column, classes: list[StyleClass]) -> Style:
    changes = {"kind": kind, "field": column.name, "classes": tuple(classes), "color": OTHER_COLOR}
    fill = max(style.fill_opacity, _CLASS_FILLS[kind])
    return style.model_copy(update=changes | {"own_color": single(style).color, "fill_opacity": fill})
