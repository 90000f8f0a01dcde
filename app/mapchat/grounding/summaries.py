"""Which of a layer's fields matter most, and what they hold across the features in view."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo.arrays import NO_ROWS, Floats, Ints
from mapchat.geo.column import Cell, Column, as_mask
from mapchat.geo.parallel import over_rows
from mapchat.geo.text import matching, name_words, shortened
from mapchat.geo.values import date_text, plain_number
from mapchat.geo.view import View
from mapchat.project.map_layer import MapLayer

MAX_VALUE_CHARACTERS = 120
_MOST_VALUES_SEARCHED = 2000
_TOP_VALUES = 5
_SAMPLED_ROWS, _MOST_CODES = 300, 12
_USEFUL = [
    re.compile(pattern)
    for pattern in (
        r"^(full |street |site )?(address|addr)( 1)?$|^(addr )?street$",
        r"\b(type|category|kind|class|cuisine)$",
        r"^(pop(ulation)?|beds|capacity|enroll?ment|amount|price|cost|status|opened|date)\b",
        r"^(city|town|district|borough|neighbou?rhood|county)$",
    )
]
_KIND = 2  # the rank of the second of those
_BOOKKEEPING = re.compile(
    r"\b(lat|latitude|lon|lng|long|longitude|x|y|shape|geom|source|src|data|val|load\w*|creat\w*|edit\w*|updat\w*"
    r"|modif\w*|\w*code|(tract|blkgrp|block)ce|fips\w*|zip\w*|post\w*|\w*phone|fax|url|website|naics|id|key|no|num|numbe|index)\b"
    r"|^(st )?(area|perimeter|length|leng|len)$"  # in the units of some coordinate system
)


def ranked_columns(layer: MapLayer, asked: frozenset[str] = frozenset()) -> list[Column]:
    """The name first, then fields among the `asked` words, categories and figures; identifiers last."""

    def rank(column: Column) -> int:
        if column is layer.data.label_column:
            return 0
        if asked.intersection(name_words(layer.title(column.name))) or len(_mentioned(column, asked)):
            return 1
        if column.empty:
            return 7
        words = name_words(column.name)
        if column.is_identifier or {"lat", "lon", "latitude", "longitude", "shape", "source"}.intersection(words):
            return 6
        if _is_constant(column):
            return 5
        return 2 if column.is_category else 3

    return sorted(layer.columns.values(), key=rank)


def useful_columns(layer: MapLayer) -> Iterator[Column]:
    """The fields that tell a reader about a feature, best first: what a plan worked out, its address, its kind.

    Codes, positions and notes on how the data was made are left out.
    """

    def rank(column: Column) -> int:
        title = " ".join(name_words(layer.title(column.name)))
        if column.is_computed:
            return 0
        if _BOOKKEEPING.search(title) or column.name.endswith("_"):  # as ArcInfo's record numbers do
            return len(_USEFUL) + 2
        return next((at for at, words in enumerate(_USEFUL, 1) if words.search(title)), len(_USEFUL) + 1)

    for place, column in sorted(((rank(each), each) for each in layer.columns.values()), key=itemgetter(0)):
        if place > len(_USEFUL) + 1 or column is layer.data.label_column or column.empty or column.is_identifier:
            continue
        is_coded_kind = place == _KIND and column.numbers is not None
        if not is_coded_kind and (place <= len(_USEFUL) or _is_readable(column)):
            yield column


def _is_readable(column: Column) -> bool:
    """Whether the field holds words, dates, or numbers that vary too much to be codes."""
    if column.dates is not None:
        return True
    if column.numbers is not None:
        sample = column.numbers[:_SAMPLED_ROWS]
        return not column.values.is_code and len(np.unique(sample)) > min(_MOST_CODES, len(sample) // 2)
    return column.type == "boolean" or bool(matching(column.texts[:_SAMPLED_ROWS], r"\pL{3}").mean() > 0.5)


def _mentioned(column: Column, asked: frozenset[str]) -> Ints:
    """The codes of a category's values that are among the asked words."""
    words = [word for word in asked if len(word) > 3]
    if not words or column.type != "text" or len(column.texts) > _MOST_VALUES_SEARCHED or not column.is_category:
        return NO_ROWS
    return np.flatnonzero(as_mask(pc.is_in(column.folded, pa.array(words, column.folded.type))))


def _is_constant(column: Column) -> bool:
    if column.type == "text":
        return column.distinct == 1 and len(column) > 1
    return column.value_range is not None and column.value_range[0] == column.value_range[1] and len(column) > 1


def compact(cell: Cell) -> Cell:
    """Shortened before it is serialised, so the JSON itself is never cut."""
    if isinstance(cell, float):
        return float(f"{cell:.10g}")
    return shortened(cell.strip(), MAX_VALUE_CHARACTERS) if isinstance(cell, str) else cell


def field_summary(layer: MapLayer, column: Column, rows: Ints, asked: frozenset[str] = frozenset()) -> dict[str, Any]:
    """Exact, over all of `rows`. A value among the `asked` words is listed however rare it is."""
    summary: dict[str, Any] = {"name": column.name, "type": column.type}
    if column.name in layer.aliases:
        summary["alias"] = layer.title(column.name)
    if not len(rows):
        return summary
    everything = len(rows) == len(column)
    present = column.present if everything or column.present.all() else column.present[rows]
    if missing := len(present) - np.count_nonzero(present):
        summary["missing"] = int(missing)
        rows, everything = rows[present], False
    if not len(rows) or column.is_identifier:
        return summary
    if column.dates is not None:
        dates = column.dates[rows]
        if len(seconds := dates[~np.isnat(dates)].astype(np.int64)):
            summary |= {"min": date_text(seconds.min()), "max": date_text(seconds.max())}
    elif column.numbers is not None:
        figures = _figures(column.numbers, rows, has_gaps=column.type == "text")
        summary |= {name: compact(plain_number(figure)) for name, figure in figures.items()}
    elif column.is_category and column.distinct < len(column):
        counts = column.counts if everything else _counts(column, rows)
        top = [code for code in np.argsort(-counts, kind="stable")[:_TOP_VALUES] if counts[code]]
        top += [*_mentioned(column, asked)]
        summary["distinct"] = int(np.count_nonzero(counts))
        summary["top"] = {str(compact(column.texts[code].as_py())): int(counts[code]) for code in top}
    return summary


def summariser(
    layer: MapLayer, among: View | Ints | None, columns: list[Column], asked: frozenset[str] = frozenset()
) -> Callable[[Column], dict[str, Any]]:
    """Gives the `field_summary` of any of those columns: over a view, some rows, or all. A server is asked once."""
    data = layer.data
    if not data.on_server:
        rows = data.rows_in(among) if isinstance(among, View) else data.all_rows() if among is None else among
        return lambda column: field_summary(layer, column, rows, asked)
    from mapchat.services.postgis.layer import ServerLayer
    from mapchat.services.postgis.summaries import summarise

    assert isinstance(data, ServerLayer)
    figures = cache(partial(summarise, data, columns, among))

    def summary(column: Column) -> dict[str, Any]:
        found, own = field_summary(layer, column, NO_ROWS), figures().get(column.name)
        found |= {"missing": own.missing} if own and own.missing else {}
        if own is None or column.is_identifier:
            return found
        if own.low is not None and own.high is not None and own.mean is not None:
            if column.dates is not None:
                return found | {"min": date_text(own.low), "max": date_text(own.high)}
            ends = {"min": own.low, "max": own.high, "mean": round(own.mean, 4)}
            return found | {name: compact(plain_number(figure)) for name, figure in ends.items()}
        if own.counts and column.distinct < len(column):
            top = sorted(own.counts, key=lambda text: -own.counts[text])[:_TOP_VALUES]
            top += column.texts.take(_mentioned(column, asked)).to_pylist()
            found |= {"distinct": len(own.counts), "top": {str(compact(text)): own.counts.get(text, 0) for text in top}}
        return found

    return summary


def _figures(numbers: Floats, rows: Ints, *, has_gaps: bool) -> dict[str, float]:
    def of_batch(part: slice) -> tuple[float, float, float, int] | None:
        batch = numbers[part] if len(rows) == len(numbers) else numbers.take(rows[part])
        batch = batch[~np.isnan(batch)] if has_gaps else batch
        return (batch.min(), batch.max(), batch.sum(), len(batch)) if len(batch) else None

    if not (found := list(filter(None, over_rows(of_batch, len(rows))))):
        return {}
    lows, highs, sums, sizes = np.array(found).T
    return {"min": lows.min(), "max": highs.max(), "mean": round(sums.sum() / sizes.sum(), 4)}


def _counts(column: Column, rows: Ints) -> Ints:
    codes, size = column.codes, len(column.texts)
    counts: Ints = np.sum(
        over_rows(lambda part: np.bincount(codes.take(rows[part]), minlength=size), len(rows)), axis=0
    )
    return counts
