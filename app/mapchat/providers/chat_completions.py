"""Any server that speaks OpenAI's Chat Completions."""

from dataclasses import replace
from typing import Any

from mapchat.providers.openai_base import OpenAIClient
from mapchat.providers.protocol import (
    Completion,
    Json,
    NoStreamingError,
    OnText,
    Prompt,
    ToolCall,
    cut_stream,
    refusal,
)


class ChatCompletions(OpenAIClient):
    def request(self, prompt: Prompt, *, stream: bool) -> Json:
        messages = prompt.with_system_message()
        for exchange in prompt.exchanges:
            calls = exchange.completion.calls
            made = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.replayable}}
                for call in calls
            ]
            messages.append({"role": "assistant", "content": exchange.completion.text, "tool_calls": made})
            messages += [
                {"role": "tool", "tool_call_id": call.id, "content": result}
                for call, result in zip(calls, exchange.results, strict=True)
            ]
        body: Json = {
            "model": self._endpoint.model,
            "messages": messages,
            "stream": stream,
            "max_tokens": prompt.max_output,
        }
        if stream:
            body["stream_options"] = {"include_usage": True}
        if prompt.tool:
            body |= {"tools": [prompt.tool.as_function()]} | ({} if prompt.may_call else {"tool_choice": "none"})
        return body

    async def send(self, request: Json, on_text: OnText) -> Completion:
        reply: Any = await self._client.chat.completions.create(**request)
        pieces = _Pieces()
        if request["stream"]:
            async with reply:
                async for chunk in reply:
                    on_text(pieces.add(chunk, "delta"))
        else:
            pieces.add(reply, "message")
        return pieces.completion()


class _Pieces:
    """A reply comes in chunks, and a tool call in fragments that share an index."""

    def __init__(self) -> None:
        self._found = Completion()
        self._calls: dict[int, ToolCall] = {}
        self._stop: str | None = None
        self._heard = False

    def add(self, chunk: Any, part: str) -> str:
        """Return the new text."""
        self._heard = True
        if chunk.usage:
            self._found.usage = (chunk.usage.prompt_tokens or 0, chunk.usage.completion_tokens or 0)
        if not chunk.choices:
            return ""
        self._stop = chunk.choices[0].finish_reason or self._stop
        message = getattr(chunk.choices[0], part)
        for position, piece in enumerate((message and message.tool_calls) or ()):
            index = position if getattr(piece, "index", None) is None else piece.index
            call = self._calls.get(index) or ToolCall(piece.id or f"call_{index}", "", "")
            if function := piece.function:
                call = replace(
                    call, name=call.name or function.name or "", arguments=call.arguments + (function.arguments or "")
                )
            self._calls[index] = call
        text = str((message and message.content) or "")
        self._found.text += text
        return text

    def completion(self) -> Completion:
        if self._stop is None:
            raise cut_stream() if self._heard else NoStreamingError()
        if self._stop == "content_filter":
            raise refusal()
        self._found.cut_short = self._stop == "length"
        self._found.calls = [] if self._found.cut_short else list(self._calls.values())
        return self._found
