"""Any server that speaks OpenAI's Chat Completions."""

import json
from dataclasses import dataclass, field
from typing import Any

from mapchat.providers.openai_base import OpenAIClient
from mapchat.providers.protocol import (
    Completion,
    ErrorInReply,
    Json,
    OnText,
    Prompt,
    ToolCall,
    cut_stream,
    empty_stream,
    filtered,
    refusal,
)


class ChatCompletions(OpenAIClient):
    def request(self, prompt: Prompt) -> Json:
        messages = prompt.with_system_message()
        for exchange in prompt.exchanges:
            messages += exchange.completion.replay
            messages += [
                {"role": "tool", "tool_call_id": call.id, "content": result}
                for call, result in zip(exchange.completion.calls, exchange.results, strict=True)
            ]
        # Ollama ignores the newer name of the limit, and OpenAI's reasoning models refuse the older.
        limit = "max_tokens" if prompt.may_use("max_tokens") else "max_completion_tokens"
        body: Json = {
            "model": self._endpoint.model,
            "messages": messages,
            "stream": prompt.may_use("stream"),
            limit: prompt.max_output,
        }
        if body["stream"] and prompt.may_use("stream_options"):
            body["stream_options"] = {"include_usage": True}
        # Not from the start: many servers refuse an effort, and on others it turns reasoning on.
        if prompt.hurry and prompt.may_use("effort"):
            body["reasoning_effort"] = "low"
        if prompt.tool:
            body |= {"tools": [prompt.tool.as_function()]} | ({} if prompt.may_call else {"tool_choice": "none"})
        return body

    async def send(self, request: Json, on_text: OnText) -> Completion:
        reply: Any = await self._client.chat.completions.create(**request)
        pieces = _Pieces()
        if request["stream"]:
            async with reply:
                async for chunk in reply:
                    on_text(pieces.add(chunk.to_dict(warnings=False), "delta"))
        else:
            pieces.add(reply.to_dict(warnings=False), "message")
        return pieces.completion()


@dataclass
class _Call:
    index: int | None
    id: str
    name: str = ""
    arguments: str = ""
    extra: Json = field(default_factory=dict)  # Gemini's thought signature, without which it refuses the next round


class _Pieces:
    """A reply comes in chunks, and a tool call in fragments."""

    def __init__(self) -> None:
        self._found = Completion()
        self._calls: list[_Call] = []
        self._reasoning: Json = {}  # DeepSeek and OpenRouter want theirs back within a tool loop
        self._refusal = ""
        self._stop: str | None = None
        self._heard = False

    def add(self, chunk: Json, part: str) -> str:
        """Return the new text."""
        self._heard = True
        choice = (chunk.get("choices") or [{}])[0]
        if error := chunk.get("error") or choice.get("error"):
            raise ErrorInReply(error)
        if usage := chunk.get("usage"):
            self._found.usage = (usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0)
        self._stop = choice.get("finish_reason") or self._stop
        message = choice.get(part) or {}
        for fragment in message.get("tool_calls") or ():
            self._add_fragment(fragment)
        for key in ("reasoning_content", "reasoning_details"):
            if more := message.get(key):
                self._reasoning[key] = self._reasoning[key] + more if key in self._reasoning else more
        self._refusal += message.get("refusal") or ""
        text = self._text_of(message.get("content") or "")
        self._found.text += text
        return text

    def _text_of(self, content: str | list[Any]) -> str:
        """Content may be a list of parts, among which Mistral puts its reasoning."""
        if isinstance(content, str):
            return content
        parts = [{"text": part} if isinstance(part, str) else part for part in content]
        self._refusal += "".join(part.get("refusal") or "" for part in parts)
        return "".join(part.get("text") or "" for part in parts if part.get("type", "text") in ("text", "output_text"))

    def _add_fragment(self, fragment: Json) -> None:
        """Some servers give parallel calls no index or all the same one, and some no id of their own either."""
        index, call_id, function = fragment.get("index"), fragment.get("id") or "", fragment.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        alike = [call for call in reversed(self._calls) if index in (None, call.index)]
        call = next((call for call in alike if call_id in ("", call.id)), None)
        if call is None and not name and alike:  # each fragment of a call has an id of its own
            call = alike[0]
        if call is None or (name and arguments and _is_json(call.arguments)):
            self._calls.append(call := _Call(index, call_id))
        call.name, call.arguments = call.name or name, call.arguments + arguments
        if extra := fragment.get("extra_content"):
            call.extra = {"extra_content": extra}

    def completion(self) -> Completion:
        if self._stop is None:
            raise cut_stream() if self._heard else empty_stream()
        if self._refusal:
            raise refusal(self._refusal)
        if self._stop.startswith("content_filter"):  # Gemini adds the reason
            raise filtered()
        if self._stop == "error":
            raise cut_stream()
        found, made = self._found, []
        found.cut_short = self._stop in ("length", "model_length")
        for number, each in enumerate([] if found.cut_short else self._calls):
            is_own = each.id and each.id not in (call.id for call in found.calls)
            found.calls.append(call := ToolCall(each.id if is_own else f"call{number:05}", each.name, each.arguments))
            function = {"name": call.name, "arguments": call.replayable}
            made.append({"id": call.id, "type": "function", "function": function} | each.extra)
        found.replay = [{"role": "assistant", "content": found.text, "tool_calls": made} | self._reasoning]
        return found


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
