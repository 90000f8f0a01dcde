"""Help for someone who types a plan: what could come next, and which line a fault is on."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mapchat.plan.functions import FUNCTIONS
from mapchat.plan.grammar import BARE_NAME, KEYWORDS, USAGE
from mapchat.plan.printing import name_text
from mapchat.plan.units import UNITS
from mapchat.progress import checkpoint
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

_MOST_VALUES = 2000
_MOST_OFFERED = 200
_NAME = rf'{BARE_NAME}|"(?:[^"]|"")*"'
_CLOSED = re.compile(r"""'(?:[^']|'')*'(?!')|"(?:[^"]|"")*"(?!")|#[^\n]*\n|(['"#])""")
_BEFORE_TABLE = r"from|union|join|each|nearest(\s+\d+)?|locate|intersect|clip|erase|share\s+of|group\s+inside"
Values = Mapping[tuple[str, str], list[str]]  # by layer id and field


class Completion(NamedTuple):
    text: str  # that takes the place of what was typed
    about: str


def split_fault(message: str) -> tuple[int | None, str]:
    """The line that an error names, from 1, and the rest of its message."""
    found = re.match(r"Line (\d+): ", message)
    return (int(found[1]), message[found.end() :]) if found else (None, message)


def text_values(snapshot: Snapshot) -> Values:
    """The values of each text field that has few enough to offer. It reads them all, so call it on a worker."""
    found = {}
    for layer in snapshot.layers:
        for column in layer.columns.values():
            checkpoint()
            if column.type == "text" and len(column.texts) <= _MOST_VALUES:
                texts = column.texts.filter(column.usable_texts).to_pylist()
                found[layer.id, column.name] = sorted({text.strip() for text in texts}, key=str.casefold)
    return found


@dataclass(frozen=True)
class Vocabulary:
    snapshot: Snapshot
    values: Values = field(default_factory=dict)

    def completions(self, before: str) -> tuple[int, list[Completion]]:
        """For the text before the cursor: how many of its last characters would be replaced, and by what."""
        opening = next((found for found in _CLOSED.finditer(before) if found[1]), None)
        word = re.search(r"[\w.]*\Z", before[-200:])
        start = opening.start() if opening else len(before) - len(word[0] if word else "")
        head, typed = before[:start], before[start:]
        if typed.startswith("#") or typed[:1].isdigit():
            return 0, []
        options = self._texts(head) if typed.startswith("'") else self._words(head)
        wanted = typed.lstrip("'\"").casefold()
        bare = {option: option.text.lstrip("'\"").casefold() for option in options}
        first = [option for option, text in bare.items() if text.startswith(wanted)]
        others = [option for option, text in bare.items() if len(wanted) > 2 and wanted in text[1:]]
        return len(typed), list(dict.fromkeys([*first, *others]))[:_MOST_OFFERED]

    def _layers_in(self, text: str) -> list[MapLayer]:
        """The one named last comes first."""
        names = [_unquoted(name).casefold() for name in reversed(re.findall(_NAME, text))]
        layers = {layer.name.casefold(): layer for layer in self.snapshot.layers}
        return [layers[name] for name in dict.fromkeys(names) if name in layers]

    def _texts(self, head: str) -> Iterable[Completion]:
        compared = re.search(rf"({_NAME})\s*(?:!?=|contains|in\s*\((?:\s*'[^']*'\s*,)*)\s*\Z", head[-400:])
        for layer in self._layers_in(head):
            if re.search(r"\bnamed\s*\Z", head[-40:]):
                names = [label.name] if (label := layer.data.label_column) else []
            else:
                names = [
                    name for name in layer.columns if compared and name.casefold() == _unquoted(compared[1]).casefold()
                ]
            if names:
                values = self.values.get((layer.id, names[0]), [])
                return [Completion("'" + value.replace("'", "''") + "'", "") for value in values]
        return []

    def _words(self, head: str) -> Iterable[Completion]:
        end = head[-80:].lower()
        tables = [Completion(name_text(layer.name), "layer") for layer in self.snapshot.layers]
        tables += [Completion(name, "table") for name in re.findall(rf"\blet\s+({_NAME})", head)]
        if not head.strip():
            return [Completion(f"{step} ", USAGE[step]) for step in ("from", "let")]
        if re.search(r"[|\n]\s*\Z", end) and not re.search(r"(,|\(|\band|\bor)\s*\Z", end):
            return [Completion(f"{step} ", usage) for step, usage in USAGE.items()]
        if re.search(rf"\b({_BEFORE_TABLE})\s+\Z", end):
            return tables
        if re.search(rf"\bfrom\s+({_NAME})\s+in\s+\Z", end):
            return [Completion("view", "what the map shows"), Completion("selection", "the selected features")]
        units = [Completion(name, unit.symbol) for name, unit in UNITS.items()]
        keywords = [Completion(f"{word} ", "") for word in KEYWORDS if word not in USAGE]
        if re.search(r"\bshow\s+\Z", end):
            return units
        if re.search(r"\b[\d.]+\s+\Z", end):
            return [*units, *keywords]
        return [*self._fields(head), *_functions(), *tables, *keywords, Completion("from ", USAGE["from"])]

    def _fields(self, head: str) -> Iterable[Completion]:
        made = re.findall(rf"(?:derive|select|[,(])\s*({_NAME})\s*=(?!=)", head)
        yield from (Completion(name, "column") for name in made)
        outer = head
        while (shorter := re.sub(r"\([^()]*\)", " ", outer)) != outer:  # a table in closed brackets is done with
            outer = shorter
        for layer in self._layers_in(f"{head} {outer}"):
            yield from (Completion(name_text(name), f"field of {layer.name}") for name in layer.columns)
        for table, alias in re.findall(
            rf"(?:{_BEFORE_TABLE.replace('(', '(?:')})\s+({_NAME})[^|\n]*\bas\s+(\w+)", head
        ):
            for layer in self._layers_in(table):
                yield from (
                    Completion(name_text(f"{alias}.{name}"), f"field of {layer.name}") for name in layer.columns
                )


def _functions() -> Iterable[Completion]:
    for name, function in FUNCTIONS.items():
        if function.role != "operator":
            about = " – ".join(filter(None, [function.signature * bool(function.parameters), function.about]))
            yield Completion(f"{name}(" if function.parameters or name == "any" else name, about or "function")


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
