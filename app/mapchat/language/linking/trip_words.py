"""Finds what a question says about trips along streets, and makes the rest read like one about straight lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import count
from typing import Any

from mapchat.geo.shapes import Kind
from mapchat.language.chart import Edge
from mapchat.language.lexicon import read_words
from mapchat.language.linking.lattice import DATA, Lattice, TripWords, links_of, sureness
from mapchat.language.scoring import features
from mapchat.plan.units import UNITS
from mapchat.project.streets import street_likeness

_LONGEST = 10  # words
_SURE = 0.81
_MEANINGS = {
    "how_long": ("how_far", "how_far"),
    "nearest": ("nearest", "asc"),
    "quickest": ("nearest", "asc"),
    "farthest": ("nearest", "desc"),
    "near": ("relation", "near"),
}
_DEPENDENT = ("how_long", "quickest", "reached", "reaches", "back")  # which are about trips only beside others that are


@cache
def resource() -> dict[str, Any]:
    return read_words("trips")


@cache
def _phrases() -> list[tuple[str, re.Pattern[str]]]:
    def compiled(pattern: str) -> re.Pattern[str]:
        numbers = count()  # a name can be given to one group only
        pattern = re.sub(r"(?<!\?P)<(\w+)>", lambda name: resource()["words"][name[1]], pattern)
        return re.compile(re.sub(r"\(\?P<(\w+)>", lambda name: f"(?P<{name[1]}_{next(numbers)}>", pattern) + r"(?= |$)")

    return [(kind, compiled(pattern)) for kind, patterns in resource()["phrases"].items() for pattern in patterns]


@cache
def _time_units() -> dict[str, str]:
    return {word: unit for unit, words in resource()["units"].items() for word in words.split(", ")}


def add_trips(lattice: Lattice, *, is_travelling: bool) -> None:
    """`is_travelling` says whether the last answer measured trips."""
    words = [" ".join(token.words) or "," for token in lattice.tokens]
    found = _mentions(lattice, words)
    times = [at for at, word in enumerate(words) if word in _time_units() and _number_before(lattice, at) is not None]
    found += _named_streets(lattice, words, found)
    is_trip = is_travelling or any(
        each.mode not in ("", "straight") or (each.kind == "how_far" and each.timed) for each in found
    )
    is_trip |= bool(times) and any(each.kind in ("reached", "reaches") for each in found)
    for at in times:
        if is_trip or words[at + 1 : at + 2] in (["of"], ["from"], ["away"]):
            lattice.add(at, at + 1, "unit", _time_units()[words[at]], features("rule.loose" * (not is_trip)))
    if not is_trip:
        _add_beside_lines(lattice, words)
    for mention in found if is_trip else ():
        mention = _with_amount(lattice, mention)
        if mention.kind not in _DEPENDENT or mention.mode:
            lattice.clear(mention.start, mention.stop)
        lattice.add(mention.start, mention.stop, *_MEANINGS.get(mention.kind, (mention.kind, mention.kind)))
        lattice.trips.append(mention)


def _preposition_of(noun: Edge, words: list[str]) -> int:
    """Where it would stand: before the noun, and before any "the"."""
    return noun.start - 1 - (words[noun.start - 1 : noun.start] == ["the"])


def _add_beside_lines(lattice: Lattice, words: list[str]) -> None:
    """ "Cafes along the roads" are near them."""
    for edge in lattice.sure(_SURE, "layer"):
        start = _preposition_of(edge, words)
        if start > 0 and words[start] == "along" and links_of(edge)[0].layer.shapes.kind == Kind.LINE:
            lattice.skips = [skip for skip in lattice.skips if skip.start != start]
            lattice.add(start, start + 1, "relation", "near")


def _mentions(lattice: Lattice, words: list[str]) -> list[TripWords]:
    """From left to right, the longest at each place."""
    found, start = list[TripWords](), 0
    while start < len(words):
        text, after_unit = " ".join(words[start : start + _LONGEST]), _amount_before(lattice, start) is not None
        is_unit = words[start] in _time_units() and _number_before(lattice, start) is not None
        matches = ((kind, match) for kind, pattern in _phrases() if not is_unit and (match := pattern.match(text)))
        kind, match = max(matches, key=lambda each: each[1].end(), default=("", None))
        if match:
            said = {name.partition("_")[0] for name, part in match.groupdict().items() if part}
            mode = next(iter(said - {"timed"}), "")
            stop = min(start + len(match[0].split()), len(words))
            mention = TripWords(
                start, stop, "trip" if after_unit and mode and kind == "how_far" else kind, mode, "timed" in said
            )
            if (after_unit and mode) or not _is_data(lattice, mention):
                found.append(mention)
                start = stop
                continue
        start += 1
    return found


def _is_data(lattice: Lattice, mention: TripWords) -> bool:
    """Whether the map has its own use for the words, as for "Mill Drive" or a field called walk_time.

    A longer phrase of the data's needs less to be believed, and one word beside "nearest" or a unit needs more.
    """
    is_measuring = any(edge.category in ("nearest", "how_far", "unit") for edge in lattice.edges)
    size = mention.stop - mention.start
    if any(mention.start < edge.start < mention.stop < edge.stop for edge in lattice.sure(0.95, "field")):
        return True  # "by road class"
    return any(
        sureness(edge) >= (0.6 if edge.stop - edge.start > size == 1 else 0.95 if is_measuring else _SURE)
        for edge in lattice.sure(0)
        if edge.start <= mention.start and edge.stop >= mention.stop
        if edge.category != "layer" or mention.mode != "along"
    ) or any(edge.start < mention.start < edge.stop for edge in lattice.sure(_SURE, "name", "value"))


def _named_streets(lattice: Lattice, words: list[str], others: list[TripWords]) -> Iterator[TripWords]:
    """ "Along the X" is a way of measuring only in a question about distance, and otherwise a place."""
    said = {edge.category for edge in lattice.edges}
    is_trip = any(each.mode not in ("", "straight") for each in others)
    for edge in lattice.sure(_SURE, "layer"):
        lines = [
            link.layer
            for link in links_of(edge)
            if link.layer.shapes.kind == Kind.LINE and not link.layer.data.is_table
        ]
        start = _preposition_of(edge, words)
        if not lines or start < 0 or words[start] not in resource()["lists"]["before_streets"].split(", "):
            continue
        is_measured = "how_far" in said or _amount_before(lattice, start) is not None
        is_plain = _is_last(lattice, edge) and street_likeness(lines[0]) == "plainly"
        if is_trip or (words[start] not in ("on", "by", "over") and (is_measured or is_plain)):
            stop = edge.stop + (words[edge.stop : edge.stop + 1] in (["layer"], ["network"]))
            if not any(each.start < stop and start < each.stop for each in others):
                yield TripWords(start, stop, "trip", "along", streets=lines[0])
                return


def _is_last(lattice: Lattice, edge: Edge) -> bool:
    """Whether it ends a sentence about distance, or one that names nothing else."""
    others = (
        each for each in lattice.edges if each.category in DATA and sureness(each) >= _SURE and each.stop <= edge.start
    )
    is_about_distance = any(each.category in ("nearest", "unit") for each in lattice.edges)
    return edge.stop == lattice.end_of_words and (is_about_distance or not any(others))


def _number_before(lattice: Lattice, at: int) -> float | None:
    numbers = [edge for edge in lattice.edges if edge.stop == at and edge.category == "number"]
    if numbers:
        return float(min(numbers, key=lambda edge: edge.start).value)  # type: ignore[arg-type]
    return 1 if lattice.tokens[at - 1 : at] and lattice.tokens[at - 1].words == ("an",) else None


def _amount_before(lattice: Lattice, at: int) -> float | None:
    """The number of a length or a duration that ends there."""
    units = (each for each in lattice.edges if each.stop == at and each.category == "unit")
    starts = [each.start for each in units if UNITS[str(each.value)].base == "m"]
    starts += [at - 1] * bool(at and " ".join(lattice.tokens[at - 1].words) in _time_units())
    return next((amount for start in starts if (amount := _number_before(lattice, start)) is not None), None)


def _with_amount(lattice: Lattice, mention: TripWords) -> TripWords:
    return replace(mention, amount=_amount_before(lattice, mention.start)) if mention.kind == "trip" else mention
