"""Checks a model's figures and feature references against the data that it was given."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mapchat.chat.query_tool import Computed
from mapchat.conversation.request import MapContext
from mapchat.conversation.turn import Link, Turn
from mapchat.planner.lexicon import lexicon
from mapchat.planner.vocabulary import Vocabulary
from mapchat.planner.words import Words, singular, singulars, words_of
from mapchat.project.snapshot import Snapshot
from mapchat.query.model import RELATED
from mapchat.query.result import MAX_LISTED
from mapchat.query.units import UNITS, Unit, base_unit

_REFERENCE = re.compile(r"\[\[([^\[\]#]{1,100})#(\d{1,12})\]\]")
_DIGITS = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
_SPELLED = (
    "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|"
    "nineteen|twenty"
)
_FIGURE = re.compile(rf"(?<![\w.])(?:{_DIGITS}|(?:{_SPELLED})\b)", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^\s*\d+[.)](?=\s)", re.MULTILINE)
_LOOKS_BACK = re.compile(r"\b(earlier|before|previous(ly)?|was|were|from|last time)\b", re.IGNORECASE)
_HEDGE = re.compile(r"(about|around|roughly|approximately|nearly|almost|some|over|~|≈)\W*$", re.IGNORECASE)
_NOUN_WORDS = 4
_ENDS_NOUN = frozenset(
    {"in", "on", "at", "to", "from", "with", "and", "or", "is", "are", "across", "for", "per", "that", "within"}
)


@dataclass
class Evidence:
    """What a figure or a reference may rest on."""

    numbers: set[float] = field(default_factory=set)
    measures: dict[str, set[float]] = field(default_factory=lambda: defaultdict(set))  # by base unit
    counts: dict[str, set[float]] = field(default_factory=lambda: defaultdict(set))  # by layer id
    earlier_counts: dict[str, set[float]] = field(default_factory=lambda: defaultdict(set))
    tallies: dict[str, set[tuple[str, float]]] = field(default_factory=lambda: defaultdict(set))  # counts by value
    features: set[tuple[str, int]] = field(default_factory=set)

    def add_data(self, value: object) -> None:
        """Every number in some JSON, those within its strings too. Row numbers are no figures."""
        if isinstance(value, dict):
            measured = ("value", "groups") if "unit" in value else ()  # `add_result` takes these with their unit
            self.add_data(
                [
                    *value,
                    *(
                        part
                        for key, part in value.items()
                        if key not in ("row", "turn", *measured) and not key.startswith("$")
                    ),
                ]
            )
        elif isinstance(value, list | tuple):
            for part in value:
                self.add_data(part)
        elif isinstance(value, str):
            for match in re.finditer(_DIGITS, value):
                number = float(match[0].replace(",", ""))
                if unit := _unit_among(list(_following(match))):
                    self.measures[unit[0].base].add(number * unit[0].size)
                else:
                    self.numbers.add(number)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            self.numbers.add(abs(value))

    def add_context(self, context: MapContext, snapshot: Snapshot) -> None:
        self.add_data(context.model_dump(mode="json"))
        for entry in context.layers:
            self.tallies[snapshot.layer(entry.name).id] |= {
                top for about in entry.fields for top in about.get("top", {}).items()
            }
            totals = (
                entry.total_count,
                entry.in_extent_count,
                entry.total_count - entry.in_extent_count,
                entry.selected_count,
            )
            self.counts[snapshot.layer(entry.name).id] |= set(totals)
        listed = (*context.features_in_extent, *context.selected_features)
        self.features |= {(snapshot.layer(feature.layer).id, feature.row) for feature in listed}

    def add_result(self, computed: Computed) -> None:
        query, result = computed.query, computed.result
        tallies = {(str(group.key), group.value or 0) for group in result.groups if query.statistic == "count"}
        shares = [result.part, result.whole] if query.field is None else []
        for layer in {*result.features.layers, query.subject.layer or ""}:
            self.tallies[layer] |= tallies
            count, outside = len(result.features.rows(layer)), result.outside_view or 0
            self.counts[layer] |= {
                n for n in (count, outside, count + outside, *shares, *result.unusable.values()) if n is not None
            }
        if query.per is not None:
            self.counts[query.steps[query.per].layer or ""] |= {len(result.groups), len(result.empty_groups)}
        if (order := query.subject.order) and order.by == RELATED:
            self.counts[query.steps[order.to or 0].layer or ""] |= set(result.figures or ())
        values = [result.value, *(group.value for group in result.groups)]
        self.measures[result.unit or ""] |= {value for value in values if isinstance(value, int | float)}
        self.measures[base_unit(result.figure_field) or ""] |= set(result.figures or ())
        self.measures["m"] |= {test.metres for step in query.steps for test in step.spatial if test.metres is not None}
        self.features |= set(result.features.sliced(0, MAX_LISTED))

    def add_turns(self, turns: Sequence[Turn], snapshot: Snapshot) -> None:
        """What the user said, and what was computed; never a model's own earlier prose."""
        for turn in turns:
            self.add_data(
                [turn.question, turn.answer.value, turn.answer.count, turn.answer.text * (turn.provider == "builtin")]
            )
            for part in (part for part in turn.result or () if part.applies_to(snapshot)):
                (self.counts if turn.view == snapshot.view else self.earlier_counts)[part.layer].add(part.count)
                self.features |= {(part.layer, row) for row in part.first}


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
    for match in _FIGURE.finditer(checked.text):
        if not any(start <= match.start() < end for start, end in taken) and (
            end := _doubted_until(match, evidence, vocabularies)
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


def _following(match: re.Match[str]) -> Iterator[tuple[Words, int]]:
    """The next one, two, three... words, each time with where they end."""
    words: Words = ()
    clause = re.match(r"[^.,;:()\n|]*", match.string[match.end() : match.end() + 80])
    for word in list(re.finditer(r"[^\W_]+|%", clause[0] if clause else ""))[: _NOUN_WORDS + 2]:
        words += words_of(word[0])
        yield words, match.end() + word.end()


def _unit_among(following: list[tuple[Words, int]]) -> tuple[Unit, int] | None:
    tagged = ((lexicon().phrases.get(words, {}), end) for words, end in reversed(following))
    return next(((UNITS[tags["unit"]], end) for tags, end in tagged if "unit" in tags), None)


def _doubted_until(match: re.Match[str], evidence: Evidence, vocabularies: list[Vocabulary]) -> int | None:
    """Where the unsupported figure ends, with its noun or unit; None if the data supports it."""
    spelled = not match[0][0].isdigit()
    number = lexicon().phrases[match[0].lower(),]["number"] if spelled else float(match[0].replace(",", ""))
    decimals = len(match[0].partition(".")[2])
    hedged = bool(_HEDGE.search(match.string[: match.start()][-20:]))
    zeros = (
        0 if spelled or decimals else len(match[0].replace(",", "")) - len(match[0].replace(",", "").rstrip("0") or "0")
    )
    step = 10.0 ** (zeros if hedged else -decimals)
    following = list(_following(match))
    if scale := following and lexicon().phrases.get(following[0][0], {}).get("scale"):
        number, step, hedged = number * scale, step * scale, True
        following = [(words[1:], end) for words, end in following[1:]]

    def among(values: set[float], size: float = 1) -> bool:
        return any(abs(value / size - number) <= step * 0.5001 for value in values)

    if unit := _unit_among(following):
        step = max(step, 10.0 ** (zeros or -decimals))
        return None if among(evidence.measures[unit[0].base], unit[0].size) or among(evidence.numbers) else unit[1]
    if following and following[0][0] in (("%",), ("percent",)):
        ratios = {
            100 * part / whole
            for counts in evidence.counts.values()
            for part in counts
            for whole in counts
            if 0 < part <= whole
        }
        return None if among(evidence.measures["%"] | ratios | evidence.numbers) else following[0][1]
    layers, end = _counted_layers(following, number, vocabularies)
    if layers:
        sentence = re.split(r"[.!?]\s|\n", match.string[: match.start()])[-1]
        pools = [evidence.counts, *([evidence.earlier_counts] if _LOOKS_BACK.search(sentence) else [])]
        # A count of one kind supports a figure only in a sentence that names that kind.
        said = set(singulars(words_of(sentence + re.split(r"[.!?]\s|\n", match.string[match.end() :])[0])))
        kinds = {
            count
            for layer in layers
            for key, count in evidence.tallies[layer]
            if said.intersection(singulars(words_of(key)))
        }
        return None if among(kinds) or any(among(pool[layer]) for pool in pools for layer in layers) else end
    known = evidence.numbers.union(*evidence.counts.values(), evidence.measures[""])
    return None if spelled or among(known) else match.end()


def _counted_layers(
    following: list[tuple[Words, int]], number: float, vocabularies: list[Vocabulary]
) -> tuple[list[str], int]:
    """The layers that "7 general hospitals" counts; none for "7 hospital beds" or "7 beds in hospitals"."""
    found_for_one: tuple[list[str], int] = ([], 0)  # a singular noun does not show where it ends
    for words, end in following:
        words = tuple(word for word in words if word not in ("of", "the", "these", "those"))
        if not words:
            continue
        if words[-1] in _ENDS_NOUN or words[-1].isdigit():
            break
        if singular(words[-1]) != words[-1] or number == 1:
            links = next(
                (
                    found
                    for start in range(len(words))
                    if (found := [link for v in vocabularies for link in v.as_layer(words[start:])])
                ),
                [],
            )
            links = links or [link for v in vocabularies for link in v.as_value(words[-1:]) if link.score > 0.8]
            if number != 1:
                return [link.layer.id for link in links], end
            found_for_one = ([link.layer.id for link in links], end) if links else found_for_one
    return found_for_one
