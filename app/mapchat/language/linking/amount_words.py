"""Reads numbers of several words, and tells a new amount from a step up or down from the last one."""

from mapchat.language.chart import Edge
from mapchat.language.linking.lattice import Lattice, positions
from mapchat.language.scoring import note


def add_amounts(lattice: Lattice, words: list[str]) -> None:
    _join_numbers(lattice, words)
    named = positions(lattice.sure(0.95, "name", "value"))
    for number in [it for it in lattice.edges if it.category == "number" and it.start not in named]:
        _mark_as_rough(lattice, words, number)
        _add_step(lattice, words, number)
    for edge in [each for each in lattice.edges if each.category == "next"]:
        after = {each.category for each in lattice.edges if each.start == edge.stop}
        is_last = edge.stop == lattice.end_of_words and words[edge.start - 1] == "the"
        if words[edge.start] == "next" and (is_last or after & {"number", "ones", "superlative", "nearest"}):
            lattice.edges = [it for it in lattice.edges if not (it[:2] == edge[:2] and it.category == "mark")]


def _join_numbers(lattice: Lattice, words: list[str]) -> None:
    """As "two hundred and forty-five" is one."""
    spelled = {
        edge.start: edge
        for edge in lattice.edges
        if edge.category in ("number", "scale") and edge.stop == edge.start + 1 and words[edge.start].isalpha()
    }
    start = 0
    while start < len(words):
        stop, amount = _number_from(spelled, words, start)
        if stop > start + 1 and sum(spelled[at].category == "number" for at in spelled if start <= at < stop) > 1:
            kept = [it for it in lattice.sure(0.95, "name", "value") if start <= it.start < stop]
            lattice.clear(start, stop)
            lattice.edges += kept
            lattice.add(start, stop, "number", amount)
        start = max(stop, start + 1)


def _number_from(spelled: dict[int, Edge], words: list[str], start: int) -> tuple[int, float]:
    """Where the longest number that starts there stops, and its value."""
    at, total, group, room = start, 0.0, 0.0, 100.0  # `room` is what the next word has to be less than
    while True:
        step = at + (at > start and words[at : at + 1] == ["and"] and spelled[at - 1].category == "scale")
        edge = spelled.get(step)
        value = edge.value if edge and isinstance(edge.value, float) else 0
        if edge and edge.category == "scale" and group and step == at:
            total, group = (total, group * value) if value == 100 else (total + group * value, 0)
            room = 100
        elif edge and edge.category == "number" and 1 <= value < room:
            group, room = group + value, 10 if value >= 20 else 0
        else:
            return at, total + group
        at = step + 1


def _mark_as_rough(lattice: Lattice, words: list[str], number: Edge) -> None:
    at = number.start - 1
    if at > 0 and "roughly" in lattice.categories(at) and words[at - 1] not in ("what", "how", "forget"):
        said = note(f"“{words[at]} {' '.join(words[number.start : number.stop])}” was taken to be exact.")
        lattice.edges[lattice.edges.index(number)] = number._replace(features=number.features + said)


def _add_step(lattice: Lattice, words: list[str], number: Edge) -> None:
    """ "Raise it by 2" and "another 200 m" do not set a limit of 2, or of 200 m."""
    at, orders = number.start - 1, [each for each in lattice.edges if each.stop < number.start]
    has_unit = bool(lattice.categories(number.stop) & {"unit", "plain_unit", "period"})
    if at > 0 and words[at] == "by" and any(it.value == "instead" and it.start < 2 for it in orders):
        lattice.clear(at, at + 1)
        for way in (each.value for each in orders if each.category == "adjusts"):
            lattice.add(at, at + 1, "step", way)
    elif at >= 0 and "extra" in lattice.categories(at) and has_unit and number.stop + 1 >= lattice.end_of_words:
        lattice.clear(at, at + 1)
        lattice.add(at, at + 1, "step", "+")
