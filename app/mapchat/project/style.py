"""How a layer is drawn."""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from mapchat.errors import InputError
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.storage import Value

Color = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
Size = Annotated[float, Field(gt=0, le=40)]
Breaks = Literal["quantiles", "equal"]

# From Okabe and Ito's and Paul Tol's sets for colour-blind readers, without the pinks: magenta marks an answer.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#56B4E9", "#332288", "#999933", "#333333", "#9970AB", "#661100")
VIRIDIS = ("#FDE725", "#7AD151", "#22A884", "#2A788E", "#414487", "#440154")
OTHER_COLOR = "#A9ADB3"
_DEFAULT_SIZES = {Kind.POINT: 9.0, Kind.LINE: 1.6}


class StyleClass(Value):
    label: str
    color: Color
    values: tuple[str, ...] = ()  # categorised: the values that it covers
    upper: float | None = None  # graduated: the largest number that it covers
    size: Size | None = None


class Style(Value):
    kind: Literal["single", "categorised", "graduated"] = "single"
    color: Color = PALETTE[0]  # with classes, for the features that are in none
    outline: Color | None = None
    size: Size = 1.0  # a marker's diameter or a line's width, in pixels
    opacity: Annotated[float, Field(ge=0, le=1)] = 1.0
    fill_opacity: Annotated[float, Field(ge=0, le=1)] = 1.0
    field: str | None = None
    classes: Annotated[tuple[StyleClass, ...], Field(max_length=100)] = ()
    label_field: str | None = None

    def classify(self, column: Column) -> Ints:
        """For each row, 0 if it is in no class, else its class's position plus 1."""
        if self.kind == "graduated":
            if column.numbers is None:
                return np.zeros(len(column), np.uint8)
            uppers = [np.inf if entry.upper is None else entry.upper for entry in self.classes[:-1]]
            return np.where(np.isnan(column.numbers), 0, np.searchsorted(uppers, column.numbers) + 1).astype(np.uint8)
        numbers = {value: n for n, entry in enumerate(self.classes, 1) for value in entry.values}
        return np.array([*(numbers.get(text, 0) for text in column.texts.to_pylist()), 0], np.uint8)[column.codes]


def default_style(kind: Kind, colors_in_use: list[str], *, over_polygons: bool = False) -> Style:
    """Tints on top of each other turn to mud, so polygons over polygons are little more than outlines."""
    tint = 0.04 if over_polygons else 0.18
    color = min(PALETTE, key=colors_in_use.count)
    return Style(
        color=color,
        outline="#FFFFFF" if kind == Kind.POINT else None,
        size=_DEFAULT_SIZES.get(kind, 1.0),
        fill_opacity=tint if kind == Kind.POLYGON else 1,
    )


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


def graduated(style: Style, column: Column, count: int = 5, breaks: Breaks = "quantiles") -> Style:
    if column.numbers is None or column.empty:
        raise InputError(f"{column.name} has no numbers to grade by.")
    numbers = column.numbers[~np.isnan(column.numbers)]
    shares = np.linspace(0, 1, count + 1)
    if breaks == "quantiles":
        edges = np.quantile(numbers, shares, method="lower")
    else:
        edges = numbers.min() + shares * np.ptp(numbers)
    edges = np.concatenate([edges[:1], np.unique(edges[1:])])
    classes = [
        StyleClass(label=f"{_rounded(low)} – {_rounded(high)}", color=_ramp(n / max(len(edges) - 2, 1)), upper=high)
        for n, (low, high) in enumerate(pairwise(edges.tolist()))
    ]
    return _with_classes(style, "graduated", column, classes)


def _with_classes(style: Style, kind: str, column: Column, classes: list[StyleClass]) -> Style:
    changes = {"kind": kind, "field": column.name, "classes": tuple(classes), "color": OTHER_COLOR}
    return style.model_copy(
        update=changes | {"fill_opacity": max(style.fill_opacity, 0.45 if kind == "categorised" else 0.7)}
    )


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def _ramp(share: float) -> str:
    stops = np.array([list(bytes.fromhex(color[1:])) for color in VIRIDIS])
    channels = [round(np.interp(share, np.linspace(0, 1, len(stops)), channel)) for channel in stops.T]
    return "#" + bytes(channels).hex()
