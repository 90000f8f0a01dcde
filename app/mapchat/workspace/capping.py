"""Cuts an Answer down to fit an assistant's window. Figures stay exact, and the text says what was left out."""

import json
from typing import Any

from mapchat.conversation.answer import Answer
from mapchat.geo.text import and_list, shortened

MOST_BYTES = 24_000
# Rows, fields and characters of a value: each is tried in turn, until the reply fits.
_LIMITS = ((100, 1000, 1000), (50, 100, 300), (25, 40, 200), (25, 12, 120), (10, 12, 120), (3, 8, 60), (0, 0, 40))
_LONGEST_PROSE = 4000
_LISTS = ("features", "groups", "emptyGroups", "entered", "left")
_MOST_OFFERS = 10  # of choices and of actions


def as_json(value: object) -> str:
    """Compact, and with nothing that UTF-8 cannot carry."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()


def capped(answer: Answer) -> dict[str, Any]:
    """The Answer's JSON, in at most MOST_BYTES."""
    whole = answer.model_dump(mode="json")
    for limits in _LIMITS:
        text = as_json(_cut(whole, *limits))
        if len(text.encode()) <= MOST_BYTES:
            break
    content: dict[str, Any] = json.loads(text)
    return content


def _cut(whole: dict[str, Any], rows: int, fields: int, characters: int) -> dict[str, Any]:
    """With no rows at all it is the last resort, and then keeps little else."""
    losses: dict[str, bool] = {}

    def first(items: list[Any], most: int, things: str) -> list[Any]:
        if len(items) > most:
            losses[f"the first {most} {things}"] = True
        return items[:most]

    def short(cell: object, most: int = characters) -> object:
        if isinstance(cell, str) and len(cell) > most:
            losses["long texts cut at …"] = True
            return shortened(cell, most)
        return cell

    def entry(item: Any) -> Any:
        if not isinstance(item, dict):
            return short(item)
        cells = item.get("properties", {})
        # Where some fields must go, the blank ones go first.
        names = sorted(cells, key=lambda name: cells[name] is None) if len(cells) > fields else list(cells)
        kept = {short(name): short(cells[name]) for name in first(names, fields, "fields")}
        return {key: kept if key == "properties" else short(value) for key, value in item.items()}

    cut = dict(whole)
    cut |= {key: [*map(entry, first(whole[key], rows, "rows"))] for key in _LISTS if whole[key]}
    if table := whole["table"]:
        cut["table"] = table | {
            "columns": [*map(entry, first(table["columns"], fields, "fields"))],
            "rows": [[*map(short, row[:fields])] for row in first(table["rows"], rows, "rows")],
        }
    prose = _LONGEST_PROSE if rows else _LONGEST_PROSE // 4
    cut |= {key: short(whole[key], prose) for key in ("text", "reading", "value", "unit")}
    cut |= {key: first(whole[key], min(rows, _MOST_OFFERS), key) for key in ("choices", "actions")}
    if len(whole["plan"] or "") > prose:  # a part of a plan would be another plan
        cut["plan"] = cut["query"] = None
        losses["no plan"] = True
    if losses:
        cut["text"] += (
            f"\nThis reply is capped: it has {and_list(list(losses))}. Counts and figures cover every row. "
            "For other rows or fields, run a plan that filters, sorts or selects."
        )
    return cut
