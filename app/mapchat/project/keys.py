"""Join keys: how values compare, and which fields of two layers are likely to be a key between them."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.geo.arrays import Ints
from mapchat.geo.column import Column, as_mask
from mapchat.geo.layer import Layer
from mapchat.geo.text import fold_all, name_words, singular
from mapchat.progress import checkpoint

NEARLY_ALL = 0.8  # of a side's rows have a match
_NEARLY_UNIQUE = 0.9  # distinct keys for each row
_CLEARLY_MORE = 0.05
_SAMPLED_SHARE = 0.65  # leaves room for a sample's error
_SAMPLE_ROWS = 256
_MOST_FIELDS = 48  # of each layer are tried
_MOST_PAIRS = 24  # are matched in full
_FEW_VALUES = 20_000  # a field with more is read whole only if its sample resembles the other side's
_NEIGHBOURS = np.array([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5])
_SURPRISE = 9  # minus the log of the chance that numbers match by accident
_WHOLE = re.compile(r"-?[0-9]{1,17}")

_KEY_WORDS = frozenset({"id", "key", "code", "cd", "no", "nr", "num", "numbe", "number", "ref"})
_CODED_THINGS = re.compile(r"zip|post|plz|fips|geoid|tract|ward|district|zone|precinct|beat|.*fp$")
_ROW_NUMBER_WORDS = frozenset({"objectid", "object", "oid", "fid", "ogc", "gid", "row", "index", "column", "unnamed"})
_MEASURE_WORDS = frozenset(
    {"amount", "total", "sum", "count", "population", "pop", "price", "cost", "value", "length", "height"}
    | {"capacity", "rank", "score", "rate", "percent", "pct", "age", "year", "yr", "month", "day", "hour"}
)

_Owner = TypeVar("_Owner")
_Result = TypeVar("_Result")


class KeyPair(NamedTuple):
    left: str  # field names
    right: str
    left_share: float  # of each side's rows with a usable key, the share that has a match
    right_share: float


def _cached(function: Callable[[_Owner], _Result]) -> Callable[[_Owner], _Result]:
    """Keeps each result for as long as its argument lives."""
    results: WeakKeyDictionary[_Owner, _Result] = WeakKeyDictionary()

    @wraps(function)
    def cached(owner: _Owner) -> _Result:
        if owner not in results:
            results[owner] = function(owner)
        return results[owner]

    return cached


def key_texts(texts: pa.Array) -> pa.Array:
    """Text as join keys compare: folded, with no outer spaces, leading zeros or ".0". Blanks become null."""
    keys = fold_all(texts.cast(pa.string()))
    if pc.any(pc.starts_with(keys, "0")).as_py():
        keys = pc.replace_substring_regex(keys, r"^0+(\d)", r"\1")
    if pc.any(pc.ends_with(keys, "0")).as_py() and pc.any(pc.match_substring(keys, ".0")).as_py():
        keys = pc.replace_substring_regex(keys, r"^(-?\d+)\.0+$", r"\1")
    return pc.if_else(pc.equal(keys, ""), None, keys)


@_cached
def column_keys(column: Column) -> pa.Array:
    """The key for each of `column.texts`; null for a value that is not usable."""
    if column.type == "integer":
        keys = column.texts
    elif column.type == "number":
        keys = _float_keys(column.texts)
    else:
        keys = key_texts(column.texts)
    return keys if column.usable_texts.all() else pc.if_else(column.usable_texts, keys, None)


def _float_keys(texts: pa.Array) -> pa.Array:
    """Arrow writes large and small floats with an exponent, and zero with a sign."""
    odd = pc.or_(pc.match_substring(texts, "e"), pc.equal(texts, "-0"))
    numbers = map(float, texts.filter(odd).to_pylist())
    plain = [str(int(number)) if number.is_integer() else np.format_float_positional(number) for number in numbers]
    return pc.replace_with_mask(texts, odd, pa.array(plain, texts.type))


def likely_keys(left: Layer, right: Layer) -> list[KeyPair]:
    """The pairs of fields that could join two layers, best first.

    A key tells nearly all rows of one side apart, and matches nearly all rows of one side. Pairs that match
    the same rows to each other count as one.
    """
    found = _pairs_found(left)
    if right not in found:
        pairs = _find_pairs(_candidates(left), _candidates(right))
        found[right] = [pair for pair in pairs if not are_row_numbers(left, pair.left, right, pair.right)]
    return list(found[right])


def are_row_numbers(left: Layer, left_field: str, right: Layer, right_field: str) -> bool:
    """Whether the fields only number the features of two layers of different sizes, so that they match by accident."""

    def numbers_rows(column: Column) -> bool:
        low, high = column.value_range or (0, 0)
        return low in (0, 1) and high - low + 1 == len(column) == column.distinct

    are_maps = not (left.is_table or right.is_table) and len(left) != len(right)
    return are_maps and numbers_rows(left.columns[left_field]) and numbers_rows(right.columns[right_field])


def sure_key(left: Layer, right: Layer) -> KeyPair | None:
    """The pair to join on without asking: the only likely one."""
    pairs = likely_keys(left, right)
    return pairs[0] if len(pairs) == 1 else None


@_cached
def _pairs_found(_left: Layer) -> WeakKeyDictionary[Layer, list[KeyPair]]:
    return WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class _Field:
    """A field, with the keys of a sample of its rows."""

    column: Column
    sample: list[str]

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(singular(word) for word in name_words(self.column.name) if not word.isdigit())

    @cached_property
    def named_as_key(self) -> bool:
        return bool(self.words & _KEY_WORDS) or any(map(_CODED_THINGS.match, self.words))

    @cached_property
    def integers(self) -> list[int]:
        return [int(key) for key in self.sample if _WHOLE.fullmatch(key)]

    @cached_property
    def all_integers(self) -> Ints:
        """The whole field's keys that are whole numbers, in order."""
        keys = column_keys(self.column).drop_null()
        whole = keys.filter(pc.match_substring_regex(keys, f"^{_WHOLE.pattern}$"))
        return np.sort(np.asarray(whole.cast(pa.int64())))

    @cached_property
    def forms(self) -> frozenset[str]:
        """What the keys look like: "ab-12" is "a-9", and any words are "a"."""
        return frozenset(re.sub(r"\d+", "9", re.sub(r"[^\W\d]+( [^\W\d]+)*", "a", key)) for key in self.sample)

    @cached_property
    def variety(self) -> float:
        return len(set(self.sample)) / len(self.sample)

    @cached_property
    def keyed_rows(self) -> int:
        return int(self.column.counts[as_mask(column_keys(self.column).is_valid())].sum())

    @cached_property
    def is_unique(self) -> bool:
        keys = column_keys(self.column)
        distinct = len(keys) - keys.null_count if len(keys) > _FEW_VALUES else pc.count_distinct(keys).as_py()
        return bool(distinct >= _NEARLY_UNIQUE * self.keyed_rows)


@_cached
def _candidates(layer: Layer) -> list[_Field]:
    """The fields that could be keys, the most promising first."""
    size = min(map(len, layer.columns.values()), default=0)  # of a server's table, only a sample is held
    rows = np.sort(np.random.default_rng(0).choice(size, min(size, _SAMPLE_ROWS), replace=False))
    fields = []
    for column in layer.columns.values():
        checkpoint()
        if column.type in ("boolean", "date") or column.name in layer.position_fields:
            continue
        is_small = len(column) == len(rows)
        sample = column if is_small else replace(Column.of(column.name, column.array.take(rows)), format=column.format)
        keys = column_keys(sample).take(pa.array(sample.codes, mask=~sample.present)).drop_null()
        field = _Field(column, keys.to_pylist())
        if len(set(field.sample)) > 1 and not sample.yes_no and sample.dates is None and not _measures(field, sample):
            fields.append(field)
    fields.sort(key=lambda field: (bool(field.integers) and not field.named_as_key, -round(field.variety, 1)))
    return fields[:_MOST_FIELDS]


def _measures(field: _Field, sample: Column) -> bool:
    """Whether the field holds amounts or years, and not codes."""
    if sample.value_range is None or (field.named_as_key and not field.words & _MEASURE_WORDS):
        return False
    low, high = sample.value_range
    fractions = bool(np.nansum(np.asarray(sample.numbers) % 1))
    return fractions or low < 0 or (low >= 1800 and high <= 2100) or bool(field.words & _MEASURE_WORDS)


def _sampled_matches(probes: list[_Field], targets: list[_Field]) -> Iterator[tuple[_Field, _Field]]:
    """Each probe and target for which most of the probe's sample is among the target's keys, and not by accident."""
    for target in targets:
        checkpoint()
        large = len(target.column) > _FEW_VALUES and target.variety > 0.5
        alike = [probe for probe in probes if not large or _resembles(probe, target)]
        if not alike:
            continue
        keys = column_keys(target.column)
        wanted = pa.array({key for probe in alike for key in probe.sample}, keys.type)
        present = set(keys.filter(pc.is_in(keys, wanted)).to_pylist())
        for probe in alike:
            matches = sum(key in present for key in probe.sample)
            if matches >= _SAMPLED_SHARE * len(probe.sample) and not _is_accident(probe, target, present):
                yield probe, target


def _resembles(probe: _Field, target: _Field) -> bool:
    if len(probe.integers) == len(probe.sample) and _counts_rows(target):
        return _names_agree(probe, target)
    return bool(probe.forms & target.forms)


def _counts_rows(field: _Field) -> bool:
    """Whether the field's numbers run from about 1 to about the number of rows, so that any small number is there."""
    return len(field.integers) == len(field.sample) and max(field.integers) <= 1.1 * len(field.column)


def _names_agree(one: _Field, other: _Field) -> bool:
    """Whether the names share a word that says what is numbered: "ward" does, and "id" does not."""
    return bool((one.words & other.words) - _KEY_WORDS - _ROW_NUMBER_WORDS - {"of", "the"})


def _is_accident(probe: _Field, target: _Field, present: set[str]) -> bool:
    """Whether the probe's keys are numbers that match little better than the numbers next to them would."""
    matched = present.intersection(probe.sample)
    if len(matched) < 2:
        return True
    numbers = np.array(probe.integers, np.int64)
    if len(numbers) < NEARLY_ALL * len(probe.sample) or _names_agree(probe, target):
        return False
    known = target.all_integers
    if len(known) < 2:
        return True
    step = int(np.gcd.reduce(known[:_SAMPLE_ROWS])) or 1  # the neighbours of round amounts are other round amounts
    low, high = int(known[0]), int(known[-1])
    if low >= 1000 * step and low > high - low:  # a block of codes far from zero, such as one city's postcodes
        return False
    nearby = (np.unique(numbers)[:, None] + step * _NEIGHBOURS).ravel()
    hits = np.sum(known.take(np.searchsorted(known, nearby), mode="clip") == nearby)
    chance, share = (hits + 1) / (len(nearby) + 2), len(matched) / len(set(probe.sample))
    # The Chernoff bound on so many matches, if each had only that chance.
    divergence = sum(p * math.log(p / q) for p, q in ((share, chance), (1 - share, 1 - chance)) if p)
    return bool(share <= chance or divergence * len(set(probe.sample)) < _SURPRISE)


@dataclass(frozen=True, eq=False)
class _Match:
    """Two fields matched in full. Values with the same key share a group; -1 stands for no match."""

    fields: tuple[_Field, _Field]
    groups: tuple[Ints, Ints]  # for each of a column's texts

    @classmethod
    def of(cls, left: _Field, right: _Field) -> "_Match":
        keys = column_keys(left.column), column_keys(right.column)
        few, many = sorted(keys, key=len)
        shared = pc.unique(many.filter(pc.is_in(many, few.drop_null())))
        of_left, of_right = (np.asarray(pc.index_in(side, shared).fill_null(-1)) for side in keys)
        return cls((left, right), (of_left, of_right))

    @cached_property
    def shares(self) -> list[float]:
        return [
            float(field.column.counts[groups >= 0].sum() / field.keyed_rows)
            for field, groups in zip(self.fields, self.groups, strict=True)
        ]

    @cached_property
    def row_groups(self) -> Ints:
        """The group of each row: the left side's, then the right side's."""
        sides = zip(self.fields, self.groups, strict=True)
        return np.concatenate([np.append(groups, -1)[field.column.codes] for field, groups in sides])

    @property
    def is_key(self) -> bool:
        covers = any(
            share >= NEARLY_ALL and 2 * field.keyed_rows >= len(field.column)
            for field, share in zip(self.fields, self.shares, strict=True)
        )
        return covers and any(field.is_unique for field in self.fields)

    @property
    def merit(self) -> tuple[float, bool, int]:
        named = sum(field.named_as_key or not field.integers for field in self.fields)
        return round(sum(self.shares), 6), _names_agree(*self.fields), named

    def yields_to(self, better: "_Match") -> bool:
        """Whether these are numbers that match in part, beside two other fields that match both sides more fully."""
        are_others = all(own is not other for own, other in zip(self.fields, better.fields, strict=True))
        is_worse = all(own + _CLEARLY_MORE < other for own, other in zip(self.shares, better.shares, strict=True))
        return are_others and is_worse and all(field.integers for field in self.fields)

    def repeats(self, better: "_Match") -> bool:
        """Whether this matches the rows just as the better pair does, but for a few that it misses."""
        matched = self.row_groups >= 0
        own, theirs = self.row_groups[matched], better.row_groups[matched]
        renamed = np.full(own.max() + 1, -1)
        renamed[own] = theirs
        as_many = all(mine >= NEARLY_ALL * other for mine, other in zip(self.shares, better.shares, strict=True))
        return bool(as_many and theirs.min() >= 0 and (renamed[own] == theirs).all())


def _find_pairs(left: list[_Field], right: list[_Field]) -> list[KeyPair]:
    sampled = [*_sampled_matches(left, right), *((one, other) for other, one in _sampled_matches(right, left))]
    varied = [pair for pair in dict.fromkeys(sampled) if max(field.variety for field in pair) >= _SAMPLED_SHARE]
    varied.sort(key=lambda pair: (not _names_agree(*pair), left.index(pair[0]) + right.index(pair[1])))
    matches = []
    for pair in varied[:_MOST_PAIRS]:
        checkpoint()
        matches.append(_Match.of(*pair))
    kept: list[_Match] = []
    for match in sorted((match for match in matches if match.is_key), key=lambda match: match.merit, reverse=True):
        checkpoint()
        if not any(match.repeats(better) or match.yields_to(better) for better in kept):
            kept.append(match)
    return [KeyPair(match.fields[0].column.name, match.fields[1].column.name, *match.shares) for match in kept]
