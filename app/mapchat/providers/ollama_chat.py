"""Ollama, through its own API."""

import json
from collections.abc import AsyncIterator
from typing import Any

import ollama

from mapchat.providers.endpoint import Endpoint
from mapchat.providers.protocol import Completion, Json, Limits, OnText, Prompt, ToolCall, cut_stream
from mapchat.providers.transport import OLLAMA_DEFAULT_WINDOW, client_options

_LARGEST_WINDOW = 16_384  # a model's full window can take more memory than the machine has


class OllamaChat:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = ollama.AsyncClient(endpoint.address, **client_options(endpoint))
        self._thinks = False  # known once `limits` has asked

    def request(self, prompt: Prompt) -> Json:
        messages = prompt.with_system_message()
        for exchange in prompt.exchanges:
            results = zip(exchange.completion.calls, exchange.results, strict=True)
            messages += [
                *exchange.completion.replay,
                *({"role": "tool", "content": result, "tool_name": call.name} for call, result in results),
            ]
        tools = [prompt.tool.as_function()] if prompt.tool and prompt.may_call else []
        # Without num_ctx, Ollama drops the start of a long prompt and says nothing.
        options = {"num_ctx": prompt.window, "num_predict": prompt.max_output}
        body: Json = {
            "model": self._endpoint.model,
            "messages": messages,
            "stream": prompt.may_use("stream"),
            "tools": tools,
            "options": options,
        }
        if self._thinks and (prompt.hurry or prompt.may_use("effort")):
            body["think"] = False if prompt.hurry else "low"
        return body

    async def send(self, request: Json, on_text: OnText) -> Completion:
        reply: Any = await self._client.chat(**request)
        found, done = Completion(), False
        made: list[Json] = []
        async for part in reply if request["stream"] else _alone(reply):
            found.text += part.message.content or ""
            on_text(part.message.content or "")
            made += [call.model_dump() for call in part.message.tool_calls or ()]
            if part.done:
                done, found.cut_short = True, part.done_reason == "length"
                found.usage = (part.prompt_eval_count, part.eval_count or 0) if part.prompt_eval_count else None
        if not done:
            raise cut_stream()
        found.calls = [
            ToolCall(str(n), call["function"]["name"], json.dumps(call["function"]["arguments"]))
            for n, call in enumerate(made)
        ]
        found.replay = [{"role": "assistant", "tool_calls": made} | ({"content": found.text} if found.text else {})]
        return found

    async def models(self) -> list[str]:
        return [model.model for model in (await self._client.list()).models if model.model]

    async def limits(self) -> Limits:
        about = await self._client.show(self._endpoint.model)
        self._thinks = "thinking" in (about.capabilities or ())
        windows = [size for key, size in (about.modelinfo or {}).items() if key.endswith(".context_length")]
        return Limits(
            min(windows[0], _LARGEST_WINDOW) if windows else OLLAMA_DEFAULT_WINDOW,
            "tools" in (about.capabilities or ()),
        )

    async def close(self) -> None:
        await self._client.close()  # type: ignore[no-untyped-call]


async def _alone(reply: Any) -> AsyncIterator[Any]:
    yield reply
