"""Brings a turn that was stored in version 1 of the session format up to date."""

from typing import Any

from mapchat.plan import v1
from mapchat.plan.printing import plan_text
from mapchat.plan.upgrade import upgraded

Json = dict[str, Any]


def upgraded_turn(turn: Json) -> Json:
    """A version 1 turn with a plan and a table added. Raises ValueError if its query is not valid."""
    answer = turn["answer"]
    if not answer.get("query"):
        return turn
    query = v1.Query.model_validate(answer["query"])
    table, features = _groups_table(answer), None
    if table is None and (table := _figures_table(turn, query)):
        features = list(range(len(table["rows"])))
    return turn | {
        "answer": answer | {"plan": plan_text(upgraded(query)), "table": table},
        "tableFeatures": features,
        "units": [query.unit] if query.unit else [],
        "topics": _topics(query),
    }


def _groups_table(answer: Json) -> Json | None:
    rows = [[group["key"], group["value"]] for group in answer.get("groups", ())]
    rows += [[key, None] for key in answer.get("emptyGroups", ())]
    columns = [{"name": "group", "unit": None}, {"name": "value", "unit": answer.get("unit")}]
    return {"columns": columns, "rows": rows, "rowCount": len(rows)} if rows else None


def _figures_table(turn: Json, query: v1.Query) -> Json | None:
    field, figures = turn.get("figureField"), turn.get("figures") or ()
    labels = [label for part in turn.get("result") or () for label in part["labels"]]
    if field not in (v1.AREA, v1.LENGTH, v1.DISTANCE, v1.RELATED) or len(figures) != len(labels):
        return None
    if field == v1.RELATED and query.subject.order:
        field = query.subject.order.field
    figure = {"name": v1.COMPUTED_TITLES.get(field or "", field or "count"), "unit": v1.base_unit(field)}
    rows = [list(row) for row in zip(labels, figures, strict=True)]
    return {
        "columns": [{"name": "name", "unit": None}, figure],
        "rows": rows,
        "rowCount": turn["answer"].get("count") or 0,
    }


def _topics(query: v1.Query) -> list[str]:
    ranked = query.subject.order.by if query.subject.order else None
    fields = [query.field, *query.more_fields, query.group_by, *(test.field for test in query.subject.where), ranked]
    return [*(step.name for step in query.steps if step.name), *(name for name in fields if name and name[0] != "$")]
