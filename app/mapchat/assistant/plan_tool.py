"""The plan's text as a model's tool. It runs on the map without its private parts."""

import json

import numpy as np

from mapchat.assistant.computing import Computed, compute
from mapchat.assistant.phrasing import phrased
from mapchat.assistant.question import Question
from mapchat.assistant.tabling import table_features, table_of
from mapchat.conversation.answer import TableColumn
from mapchat.engine.result import Result
from mapchat.errors import QueryError
from mapchat.grounding.summaries import compact, ranked_columns
from mapchat.plan import nodes as n
from mapchat.project.snapshot import Snapshot
from mapchat.providers.protocol import Json, Tool, ToolCall

NAME = "run_plan"
LISTED = 20
TOOL = Tool(
    NAME,
    "Runs a plan on the map, and returns its exact result. The system message describes the plan language.",
    {
        "type": "object",
        "properties": {"plan": {"type": "string", "description": "The plan's text"}},
        "required": ["plan"],
    },
)
_FIELDS_SHOWN = 4
_MOST_COLUMNS = 12
_LONGEST_ERROR = 600
WITHHELD = " Private layers, fields, positions and earlier answers are withheld, and no plan of yours can read them."


def plan_of_call(call: ToolCall) -> str:
    """Raises QueryError with what the model needs to correct itself."""
    if call.name != NAME:
        raise QueryError(f"There is no tool {call.name[:50]!r}. The only tool is {NAME}.")
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError) as error:
        raise QueryError("The arguments are not valid JSON.") from error
    plan = arguments.get("plan") if isinstance(arguments, dict) else None
    if not isinstance(plan, str):
        raise QueryError('The arguments are one string, as in {"plan": "from hospitals in view | aggregate count"}.')
    return plan.encode(errors="replace").decode()


def compute_publicly(plan: n.Plan, question: Question, public: Snapshot) -> Computed:
    """Runs the plan on a catalogue that holds nothing private, so that not even an error can tell of it."""
    try:
        computed = compute(plan, public, question.public_turns)
    except QueryError as error:
        withholds = question.privacy.fields or len(question.public_turns) < len(question.turns)
        raise QueryError(str(error)[:_LONGEST_ERROR] + WITHHELD * bool(withholds)) from error
    for source in (node for node in n.walk(computed.result.plan) if isinstance(node, n.Source) and node.viewed):
        if hidden := [layer.name for layer in source.schema.layers if layer.id in question.privacy.positions]:
            raise QueryError(f"What of {hidden[0]} is in view cannot be said.{WITHHELD}")
    return computed


def for_model(result: Result, public: Snapshot, listed: int = LISTED) -> Json:
    """The result in brief, with at most `listed` features and twice as many groups."""
    told = {
        "text": phrased(result, public).text[: 300 + 60 * listed],
        "count": result.count,
        "value": compact(result.value),
        "unit": result.unit,
        "outsideView": result.outside_view,
        **(_features(result, public, listed) if result.lists_features else _rows(result, 2 * listed)),
    }
    return {key: value for key, value in told.items() if value not in (None, [])}


def _rows(result: Result, listed: int) -> Json:
    table = table_of(result)
    if table is None:
        return {}
    return {
        "columns": [column.heading for column in table.columns[:_MOST_COLUMNS]],
        "rows": [[compact(cell) for cell in row[:_MOST_COLUMNS]] for row in table.rows[:listed]],
        "rowCount": table.row_count,
    }


def _features(result: Result, public: Snapshot, listed: int) -> Json:
    """The first features as JSON, with the result's columns and, if those are few, the most telling fields."""
    places, features = (table_features(result) or [])[:listed], []
    found, columns = (
        [*result.features.sliced(0, listed)],
        [column for column in result.columns if column.role != "layer"],
    )
    cells = [column.take(np.arange(len(places))).cells() for column in columns[:_MOST_COLUMNS]]
    for at, place in enumerate(places):
        layer, row = public.layer(found[place][0]), found[place][1]
        properties = {
            TableColumn(name=column.title, unit=column.type.unit).heading: own[at]
            for column, own in zip(columns, cells, strict=False)
        }
        for column in ranked_columns(layer)[:_FIELDS_SHOWN]:
            held, place_of = layer.data.column_at(column.name, np.array([row]))
            if len(properties) < _FIELDS_SHOWN and held.present[place_of[0]]:
                properties.setdefault(layer.title(column.name), held.cells(place_of)[0])
        known = {name: compact(cell) for name, cell in properties.items() if cell is not None}
        features.append({"layer": layer.name, "row": row, "properties": known})
    return {"features": features}
