"""Plans that are being written: the text for a calculated field, a join or a layer, and a trial run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from mapchat.assistant.listing import Listing, is_code_title
from mapchat.conversation.turn import Turn
from mapchat.geo.text import counted, unused_name
from mapchat.plan import nodes as n
from mapchat.plan.parsing import parse
from mapchat.plan.printing import name_text, plan_text
from mapchat.plan.rewriting import rewritten
from mapchat.plan.wording.names import holds_years
from mapchat.project.keys import column_keys, likely_keys
from mapchat.project.map_layer import MapLayer
from mapchat.project.snapshot import Snapshot

if TYPE_CHECKING:
    from mapchat.assistant.unmatched import UnmatchedRows


@dataclass(frozen=True)
class Trial:
    summary: str
    listing: Listing
    unmatched: "list[UnmatchedRows]"


class JoinGuess(NamedTuple):
    own_key: str | None  # None if no pair of fields looks like a key
    other_key: str | None
    repeats: bool  # whether a key is in several of the other table's rows, which then have to be totalled
    figures: list[str]  # the other table's fields that can be
    other_numbers: list[str]  # its years and codes, whose total would mean nothing


def tried(text: str, snapshot: Snapshot, turns: Sequence[Turn]) -> Trial:
    """Runs a draft plan for its preview, so call it on a worker. Raises QueryError."""
    from mapchat.assistant.computing import compute
    from mapchat.assistant.unmatched import unmatched_rows
    from mapchat.plan.reading import Reader

    result, listing = compute(parse(text), snapshot, turns).result, Listing([], [])
    listing.wanted_units = result.units
    for column in result.columns:
        listing.add(column.title, column.cells(), column.type.unit)
    summary = f"{counted(result.frame.size, 'row')}. Read as: {Reader().reading(result.plan)}."
    return Trial(summary, listing, unmatched_rows(result.plan, result.context.catalogue))


def field_plan(layer: MapLayer, name: str, formula: str) -> str:
    return f"from {name_text(layer.name)}\nderive {name_text(name)} = {formula}"


def join_plan(layer: MapLayer, other: MapLayer, keys: tuple[str, str], statistic: str = "", field: str = "") -> str:
    """The text of a plan that adds the one matching row's columns, or a `statistic` of all matching rows."""
    matching = f"{name_text(other.name)} on {' = '.join(map(name_text, keys))}"
    if not statistic:
        return f"from {name_text(layer.name)}\njoin {matching}"
    name = f"{'total' if statistic == 'sum' else statistic}_{field or other.name}"
    arguments = f"{matching}, {name_text(field)}" if field else matching
    return field_plan(layer, unused_name(name, layer.columns), f"{statistic}({arguments})")


def guess_join(layer: MapLayer, other: MapLayer, other_key: str | None = None) -> JoinGuess:
    """Guesses the keys and figures of a join, keeping any `other_key`. It reads the fields, so use a worker."""
    pairs = [pair for pair in likely_keys(layer.data, other.data) if other_key in (None, pair.right)]
    own_key, other_key = (pairs[0].left, pairs[0].right) if pairs else (None, other_key)
    repeats = False
    if key := other.columns.get(other_key or ""):
        repeats = len(column_keys(key).drop_null().unique()) < key.present.sum()
    numbers = [column for column in other.figures if column.name != other_key and not column.is_identifier]
    codes = [each.name for each in numbers if holds_years(each) or each.values.is_code or is_code_title(each.name)]
    return JoinGuess(
        own_key, other_key, bool(repeats), [each.name for each in numbers if each.name not in codes], codes
    )


def present_plan(layer: MapLayer, snapshot: Snapshot) -> str:
    """A result layer's plan, with the names that its sources have now."""
    text = layer.entry.recipe.plan if layer.entry.recipe else ""
    names = {old: now.name for old, now in snapshot.sources_of(layer).items() if now and now.name != old}

    def renamed(node: n.Node) -> n.Node | None:
        return (
            replace(node, name=names[node.name]) if isinstance(node, n.Origin | n.Name) and node.name in names else None
        )

    return plan_text(rewritten(parse(text), renamed)) if names else text
