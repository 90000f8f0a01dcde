"""The Query as a model's tool. It runs on the map without its private parts."""

import json
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from pydantic import ValidationError

from mapchat.assistant.phrasing import Phraser
from mapchat.assistant.question import Question
from mapchat.conversation.turn import earlier_result
from mapchat.errors import QueryError
from mapchat.grounding.summaries import compact, ranked_columns
from mapchat.plan.v1 import Query
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot
from mapchat.providers.protocol import Json, Tool, ToolCall
from mapchat.query.engine import run_query
from mapchat.query.result import Result
from mapchat.query.uses import fields_used
from mapchat.storage import first_problem

NAME = "query_map"
LISTED = 20
_FIELDS_SHOWN = 4


@cache
def query_tool() -> Tool:
    schema = Query.model_json_schema()
    description = (
        "Computes exact lists, counts, statistics and distances. Example, hospitals in view inside Springfield: "
        '{"steps":[{"layer":"cities","scope":"layer","where":[{"field":"NAME","value":"Springfield"}]},'
        '{"layer":"hospitals","spatial":[{"relation":"inside","to":0}]}],"report":"count"}'
    )
    return Tool(NAME, description, _plain(schema, schema["$defs"]))


def _plain(node: Json, definitions: Json) -> Json:
    """With no references, unions or bounds, which one service or another refuses or silently strips."""
    if "$ref" in node:
        return _plain(definitions[node["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in node:  # a number may be given as text, so the first option serves for all
        return _plain(node["anyOf"][0], definitions) | {key: node[key] for key in ("description",) if key in node}
    plain: Json = {key: node[key] for key in ("type", "enum", "required") if key in node}
    if "properties" in node:
        return plain | {"properties": {name: _plain(part, definitions) for name, part in node["properties"].items()}}
    plain |= {key: node[key] for key in ("description",) if key in node}
    return plain | ({"items": _plain(node["items"], definitions)} if "items" in node else {})


def reads_private_data(query: Query, question: Question) -> bool:
    withheld = {turn.number for turn in question.turns} - {turn.number for turn in question.public_turns}
    named = any(step.name for step in query.steps)
    uses = fields_used(query, FeatureSet(), question.snapshot, labels=named or query.report in ("locate", "groups"))
    return question.privacy.covers(uses) or any(step.scope == "turn" and step.ref in withheld for step in query.steps)


@dataclass(frozen=True)
class Computed:
    query: Query
    result: Result

    def for_model(self, public: Snapshot, listed: int = LISTED) -> Json:
        result = self.result
        told = {
            "text": Phraser(self.query, result, public).answer().text[: 300 + 60 * listed],
            "count": len(result.features),
            "value": compact(result.value),
            "unit": result.unit,
            "outsideView": result.outside_view,
            "groups": [[compact(group.key), group.value] for group in result.groups[: 2 * listed]],
            "groupCount": len(result.groups) or None,
            "features": self._features(public, listed),
        }
        return {key: value for key, value in told.items() if value not in (None, [])}

    def _features(self, public: Snapshot, listed: int) -> list[Json]:
        features: list[Json] = []
        for layer_id, rows in self.result.features.sliced(0, listed).items():
            layer = public.layer(layer_id)
            asked = fields_used(self.query, FeatureSet(), public).get(layer_id, [])
            columns = dict.fromkeys(
                [*(layer.columns[name] for name in asked if name in layer.columns), *ranked_columns(layer)]
            )
            cells = {column: column.cells(rows) for column in list(columns)[: max(_FIELDS_SHOWN, len(asked))]}
            for at, row in enumerate(rows.tolist()):
                properties = {column.name: compact(found[at]) for column, found in cells.items() if column.present[row]}
                if self.result.figures and (self.result.figure_field or "").startswith("$"):
                    properties[str(self.result.figure_field)] = compact(min(self.result.figures[len(features)], 1e300))
                features.append({"layer": layer.name, "row": row, "properties": properties})
        return features


def run_call(call: ToolCall, question: Question, public: Snapshot) -> Computed:
    """Raises QueryError with what the model needs to correct itself."""
    if call.name != NAME:
        raise QueryError(f"There is no tool {call.name[:50]!r}. The only tool is {NAME}.")
    try:
        query = Query.model_validate(_tidied(json.loads(call.arguments)))
    except ValidationError as error:
        raise QueryError(f"Invalid query: {first_problem(error)}.") from error
    except (ValueError, RecursionError) as error:
        raise QueryError("The arguments are not valid JSON.") from error
    if reads_private_data(query, question):
        raise QueryError(
            "Refused: that query reads a layer, a field or an earlier result that the user marked private."
        )
    steps = [
        step.model_copy(update={"layer": public.layer(step.layer).id, "name": None}) if step.layer else step
        for step in query.steps
    ]
    query = query.model_copy(update={"steps": tuple(steps)})
    return Computed(query, run_query(query, public, partial(earlier_result, question.public_turns, public)))


def _tidied(value: Any) -> Any:
    """Models write null for "not given", and small ones wrap a list in a string."""
    if isinstance(value, dict):
        unwrapped = {
            key: json.loads(part) if key == "steps" and isinstance(part, str) else part for key, part in value.items()
        }
        return {key: _tidied(part) for key, part in unwrapped.items() if part not in (None, "", [])}
    return [_tidied(part) for part in value] if isinstance(value, list) else value
