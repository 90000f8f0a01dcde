"""Anthropic, through the Messages API."""

import json
from typing import Any

import anthropic

from mapchat.providers.endpoint import Endpoint
from mapchat.providers.protocol import (
    Completion,
    ContextOverflowError,
    Json,
    Limits,
    OnText,
    Prompt,
    ToolCall,
    cut_stream,
    empty_stream,
    refusal,
)
from mapchat.providers.transport import client_options, listed_limits

_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class AnthropicMessages:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = anthropic.AsyncAnthropic(
            api_key="set by the transport",
            base_url=endpoint.address,
            timeout=endpoint.timeout,
            max_retries=0,
            http_client=anthropic.DefaultAsyncHttpxClient(**client_options(endpoint, "x-api-key")),
        )

    def request(self, prompt: Prompt) -> Json:
        messages: list[Json] = [message.model_dump() for message in prompt.messages]
        for exchange in prompt.exchanges:
            results = zip(exchange.completion.calls, exchange.results, strict=True)
            messages.append({"role": "assistant", "content": exchange.completion.replay})
            messages.append(
                {
                    "role": "user",
                    "content": [
                        {"type": "tool_result", "tool_use_id": call.id, "content": result} for call, result in results
                    ],
                }
            )
        body: Json = {
            "model": self._endpoint.model,
            "system": prompt.system,
            "messages": messages,
            "stream": prompt.may_use("stream"),
            "max_tokens": prompt.max_output,
        }
        if prompt.may_use("effort"):
            body["output_config"] = {"effort": "low"}
        if tool := prompt.tool:
            body["tools"] = [{"name": tool.name, "description": tool.description, "input_schema": tool.schema}]
            body |= {} if prompt.may_call else {"tool_choice": {"type": "none"}}
        return body

    async def send(self, request: Json, on_text: OnText) -> Completion:
        reply: Any = await self._client.messages.create(**request)
        if not request["stream"]:
            blocks = [block.to_dict(exclude_none=True) for block in reply.content]
            return _completion(blocks, reply.stop_reason, (reply.usage.input_tokens, reply.usage.output_tokens))
        # The SDK's own accumulator raises on a tool call that is not JSON, which the model should get to correct.
        found: dict[int, Json] = {}
        stop, tokens, heard = None, [0, 0], False
        async with reply:
            async for event in reply:
                heard = True
                if event.type == "message_start":
                    tokens[0] = event.message.usage.input_tokens
                elif event.type == "content_block_start":
                    found[event.index] = event.content_block.to_dict(exclude_none=True)
                elif event.type == "content_block_delta" and (name := _DELTA_FIELDS.get(event.delta.type)):
                    found[event.index][name] = found[event.index].get(name, "") + getattr(event.delta, name)
                    on_text(event.delta.text if name == "text" else "")
                elif event.type == "message_delta":
                    stop, tokens = (
                        event.delta.stop_reason,
                        [event.usage.input_tokens or tokens[0], event.usage.output_tokens],
                    )
        if stop is None:
            raise cut_stream() if heard else empty_stream()
        return _completion(list(found.values()), stop, (tokens[0], tokens[1]))

    async def _listing(self) -> list[Json]:
        return [model.to_dict(warnings=False) for model in (await self._client.models.list(limit=1000)).data]

    async def models(self) -> list[str]:
        return [str(model["id"]) for model in await self._listing()]

    async def limits(self) -> Limits:
        return await listed_limits(self._endpoint, self._listing, anthropic.APIStatusError)

    async def close(self) -> None:
        await self._client.close()


def _completion(blocks: list[Json], stop: Any, usage: tuple[int, int]) -> Completion:
    if stop == "refusal":
        raise refusal()
    if stop == "model_context_window_exceeded":
        raise ContextOverflowError
    calls = []
    for block in blocks:
        if block["type"] == "tool_use" and stop == "tool_use":
            calls.append(
                ToolCall(block["id"], block["name"], block.pop("partial_json", "") or json.dumps(block["input"]))
            )
            block["input"] = json.loads(calls[-1].replayable)
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    replay = [block for block in blocks if block["type"] != "text" or block["text"].strip()]  # empty text is refused
    return Completion(text, calls, usage, stop == "max_tokens", replay)
