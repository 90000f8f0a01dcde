"""Checks a model's figures and feature references against the data that it was given."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mapchat.assistant.evidence import Evidence
from mapchat.assistant.figures import FIGURE, Figure, unit_among
from mapchat.conversation.turn import Link
from mapchat.geo.text import singular
from mapchat.language.linking.vocabulary import Vocabulary
from mapchat.language.words import Words, singulars, words_of
from mapchat.project.snapshot import Snapshot

_REFERENCE = re.compile(r"\[\[([^\[\]#]{1,100})#(\d{1,12})\]\]")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)](?=\s)", re.MULTILINE)
_LOOKS_BACK = re.compile(r"\b(earlier|before|previous(ly)?|was|were|from|last time)\b", re.IGNORECASE)
_ENDS_NOUN = frozenset(
    {"in", "on", "at", "to", "from", "with", "and", "or", "is", "are", "across", "for", "per", "that", "within"}
)


@dataclass
class Checked:
    text: str = ""
    links: list[Link] = field(default_factory=list)
    doubts: list[tuple[int, int]] = field(default_factory=list)

    @property
    def unverified(self) -> list[str]:
        return list(dict.fromkeys(self.text[start:end] for start, end in sorted(self.doubts)))


def check(prose: str, evidence: Evidence, snapshot: Snapshot) -> Checked:
    """References become names with links. What nothing supports is marked, and left as it was written."""
    checked = _with_references(prose, evidence, snapshot)
    _link_names(checked, evidence, snapshot)
    taken = [
        *checked.doubts,
        *((link.start, link.end) for link in checked.links),
        *(m.span() for m in _LIST_NUMBER.finditer(checked.text)),
    ]
    vocabularies = [Vocabulary(layer) for layer in snapshot.layers]
    for match in FIGURE.finditer(checked.text):
        if not any(start <= match.start() < end for start, end in taken) and (
            end := _doubted_until(Figure.of(match), evidence, vocabularies)
        ):
            checked.doubts.append((match.start(), end))
            taken.append(checked.doubts[-1])
    return checked


def _with_references(prose: str, evidence: Evidence, snapshot: Snapshot) -> Checked:
    checked, at = Checked(), 0
    for match in _REFERENCE.finditer(prose):
        checked.text += prose[at : match.start()]
        layer, row, start, at = snapshot.find(match[1].strip()), int(match[2]), len(checked.text), match.end()
        if layer and (layer.id, row) in evidence.features:
            checked.text += layer.labels(np.array([row]))[0]
            checked.links.append(Link(start=start, end=len(checked.text), layer=layer.id, row=row))
        else:
            checked.text += f"{match[1]} row {row}"
            checked.doubts.append((start, len(checked.text)))
    checked.text += prose[at:]
    return checked


def _link_names(checked: Checked, evidence: Evidence, snapshot: Snapshot) -> None:
    """Small models write names and not references. A name that only one known feature has is linked too."""
    owners: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for layer in snapshot.layers:
        rows = np.array(sorted(row for layer_id, row in evidence.features if layer_id == layer.id), np.int64)
        for row, label in zip(rows.tolist(), layer.labels(rows), strict=True):
            owners[label.lower()].append((layer.id, row))
    lowered = checked.text.lower()
    for label in sorted(
        (label for label in owners if len(label) > 3 and len(owners[label]) == 1 and label in lowered),
        key=len,
        reverse=True,
    ):
        for match in re.finditer(rf"(?<!\w){re.escape(label)}(?!\w)", checked.text, re.IGNORECASE):
            spans = [*checked.doubts, *((link.start, link.end) for link in checked.links)]
            if not any(start < match.end() and match.start() < end for start, end in spans):
                checked.links.append(
                    Link(start=match.start(), end=match.end(), layer=owners[label][0][0], row=owners[label][0][1])
                )
    checked.links.sort(key=lambda link: link.start)


def _doubted_until(figure: Figure, evidence: Evidence, vocabularies: list[Vocabulary]) -> int | None:
    """Where the unsupported figure ends, with its noun or unit; None if the data supports it."""
    if measure := unit_among(figure.following):
        unit, end = measure
        supported = figure.is_among(evidence.measures[unit.base], unit.size) or figure.is_among(evidence.numbers)
    elif figure.following and figure.following[0][0] in (("%",), ("percent",)):
        end = figure.following[0][1]
        supported = figure.is_among(evidence.measures["%"] | evidence.shares | evidence.numbers)
    elif counted := _counted_layers(figure, vocabularies):
        layers, end = counted
        supported = figure.is_among(_counts_of(layers, figure, evidence))
    else:
        end = figure.match.end()
        known = evidence.numbers.union(*evidence.counts.values(), evidence.measures[""])
        supported = figure.is_spelled or figure.is_among(known)
    return None if supported else end


def _counts_of(layers: list[str], figure: Figure, evidence: Evidence) -> Iterator[float]:
    """A count of one kind, or from an earlier view, supports a figure only in a sentence that says so."""
    before, after = figure.sentence
    said = set(singulars(words_of(before + after)))
    for layer in layers:
        yield from evidence.counts[layer]
        yield from (count for key, count in evidence.tallies[layer] if said.intersection(singulars(words_of(key))))
        if _LOOKS_BACK.search(before):
            yield from evidence.earlier_counts[layer]


def _counted_layers(figure: Figure, vocabularies: list[Vocabulary]) -> tuple[list[str], int] | None:
    """The layers that "7 general hospitals" counts, and where that ends. None for "7 hospital beds"."""
    found = None
    for following, end in figure.following:
        words = tuple(word for word in following if word not in ("of", "the", "these", "those"))
        if not words:
            continue
        if words[-1] in _ENDS_NOUN or words[-1].isdigit():
            break
        if figure.number == 1:  # a singular noun does not show where it ends
            found = (layers, end) if (layers := _layers_named(words, vocabularies)) else found
        elif singular(words[-1]) != words[-1]:
            return (layers, end) if (layers := _layers_named(words, vocabularies)) else None
    return found


def _layers_named(words: Words, vocabularies: list[Vocabulary]) -> list[str]:
    for start in range(len(words)):
        if layers := [v.layer.id for v in vocabularies if v.as_layer(words[start:])]:
            return layers
    return [v.layer.id for v in vocabularies if any(link.score > 0.8 for link in v.as_value(words[-1:]))]
