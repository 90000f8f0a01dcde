"""The four tools: what an assistant is told of each, and the call to the map that it stands for."""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from mcp import types
from pydantic import BaseModel, Field, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from mapchat.conversation.answer import Answer
from mapchat.errors import InputError
from mapchat.plan.reference import reference
from mapchat.storage import first_problem, storing_nothing
from mapchat.workspace.capping import as_json, capped
from mapchat.workspace.public_map import PublicMap
from mapchat.workspace.scripting import Inquiry, Pose, failure

A = TypeVar("A", bound=BaseModel)
_LEAST_SIDE, _MOST_SIDE = 200, 2000
_READS_ONLY = types.ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=False)


class _Description(Pose):
    question: str = Field("", description="Features and fields that it names are listed first.")
    plan_reference: bool = Field(False, alias="planReference", description="Also give the plan language's reference.")


class _Plan(Inquiry):
    plan: str = Field(description="The plan's text.")


class _Drawing(Pose):
    session: str | None = Field(None, description="Draw this conversation's last answer, in the view that it had.")
    width: int = Field(1024, ge=_LEAST_SIDE, le=_MOST_SIDE, description="In pixels.")
    height: int = Field(768, ge=_LEAST_SIDE, le=_MOST_SIDE, description="In pixels.")
    title: str = Field("", max_length=200)


class _PlainSchema(GenerateJsonSchema):
    """With no `anyOf`, null or title, which some assistants refuse and none needs."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return {key: value for key, value in super().default_schema(schema).items() if value is not None}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[PublicMap, A], types.CallToolResult]
    gives_answer: bool = False
    unlisted: tuple[str, ...] = ()  # arguments that it inherits and has no use for

    def listed(self) -> types.Tool:
        schema = self.arguments.model_json_schema(schema_generator=_PlainSchema)
        del schema["title"]
        schema.pop("description", None)
        schema["properties"] = {name: each for name, each in schema["properties"].items() if name not in self.unlisted}
        return types.Tool(
            name=self.name,
            description=self.description,
            input_schema=schema,
            output_schema=Answer.model_json_schema(mode="serialization") if self.gives_answer else None,
            annotations=_READS_ONLY,
        )

    def call(self, served: PublicMap, given: dict[str, Any]) -> types.CallToolResult:
        """A failure is a result too, so that the model can correct itself."""
        with storing_nothing():
            try:
                return self.run(served, self._validated(given))
            except Exception as error:
                answer = failure(error)
        return _answered(answer) if self.gives_answer else _failed(capped(answer)["text"])

    def _validated(self, given: dict[str, Any]) -> A:
        try:
            return self.arguments.model_validate(given)
        except ValidationError as error:
            raise InputError(f"A wrong argument of {self.name}, {first_problem(error)}.") from error


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)


def _failed(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[_text(text)], is_error=True)


def _answered(answer: Answer) -> types.CallToolResult:
    """The text repeats the structured result, for the assistants that read only one of the two."""
    content = capped(answer)
    return types.CallToolResult(
        content=[_text(as_json(content))], structured_content=content, is_error=answer.status == "error"
    )


def _describe(served: PublicMap, given: _Description) -> types.CallToolResult:
    content = served.describe(given, given.question) | ({"planReference": reference()} if given.plan_reference else {})
    return types.CallToolResult(content=[_text(text := as_json(content))], structured_content=json.loads(text))


def _ask(served: PublicMap, inquiry: Inquiry) -> types.CallToolResult:
    return _answered(served.answer(inquiry))


def _render(served: PublicMap, given: _Drawing) -> types.CallToolResult:
    png = served.draw(given, given.session, (given.width, given.height), given.title)
    image = types.ImageContent(type="image", data=base64.b64encode(png).decode(), mime_type="image/png")
    return types.CallToolResult(content=[image])


_TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        "describe_map",
        "Describes the map: its bounds, each layer with exact counts and a summary of its fields, likely join keys, "
        "and some of the features in view. Call it first. Never count or add up its features, which are a sample.",
        _Description,
        _describe,
    ),
    Tool(
        "ask",
        "Answers a plain English question from the data, exactly: lists, counts, statistics, rankings, rates, nearest "
        "features, distances, walks and drives. It covers the view unless it says 'anywhere'. A rule-based parser "
        "reads it, so check that `reading` has all that you meant. If not, or if `status` is not 'answered', use "
        "run_plan; `plan` is a start. Give a `session` to follow up with 'those' or 'what about', or to draw it.",
        Inquiry,
        _ask,
        gives_answer=True,
    ),
    Tool(
        "run_plan",
        "Runs a plan on the map and gives its exact result, as ask does. A plan is a pipeline, such as: from hospitals "
        "in view | filter BEDS > 100 and not within(fire_stations, 1 km) | sort -BEDS | take 5. It is not SQL. Read "
        "the resource mapchat://plan-reference first, or call describe_map with planReference.",
        _Plan,
        _ask,
        gives_answer=True,
        unlisted=("question",),
    ),
    Tool(
        "render_map",
        "Draws the map as a PNG image, with its legend and scale bar. With a `session` it shows that conversation's "
        "last answer: its features, its choropleth, or the style that was asked for. It writes no file.",
        _Drawing,
        _render,
    ),
)
TOOLS = {tool.name: tool for tool in _TOOLS}
