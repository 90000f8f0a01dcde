"""OpenAI itself, through the Responses API."""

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


class OpenAIResponses(OpenAIClient):
    def request(self, prompt: Prompt) -> Json:
        items = prompt.with_system_message()
        for exchange in prompt.exchanges:
            items += exchange.completion.replay
            items += [
                {"type": "function_call_output", "call_id": call.id, "output": result}
                for call, result in zip(exchange.completion.calls, exchange.results, strict=True)
            ]
        # With `store` off nothing is kept at OpenAI, so reasoning has to come back encrypted, to be replayed.
        body: Json = {
            "model": self._endpoint.model,
            "input": items,
            "stream": prompt.may_use("stream"),
            "store": False,
            "max_output_tokens": prompt.max_output,
        }
        if prompt.may_use("effort"):
            body["reasoning"] = {"effort": "low"}
        if tool := prompt.tool:
            if prompt.may_use("encrypted_reasoning"):
                body["include"] = ["reasoning.encrypted_content"]
            body["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.schema,
                    "strict": False,
                }
            ]
            body["tool_choice"] = "auto" if prompt.may_call else "none"
        return body

    async def send(self, request: Json, on_text: OnText) -> Completion:
        reply: Any = await self._client.responses.create(**request)
        if not request["stream"]:
            return _completion(reply)
        heard = False
        async with reply:
            async for event in reply:
                heard = True
                if event.type == "response.output_text.delta":
                    on_text(event.delta)
                elif event.type in ("response.completed", "response.incomplete", "response.failed"):
                    return _completion(event.response)
                elif event.type == "error":
                    raise ErrorInReply({"code": event.code, "message": event.message})
        raise cut_stream() if heard else empty_stream()


def _completion(response: Any) -> Completion:
    if response.error:
        raise ErrorInReply(response.to_dict(warnings=False)["error"])
    for part in (part for item in response.output if item.type == "message" for part in item.content):
        if part.type == "refusal":
            raise refusal(part.refusal or "")
    if response.incomplete_details and response.incomplete_details.reason == "content_filter":
        raise filtered()
    cut_short = response.status == "incomplete"
    return Completion(
        text=response.output_text,
        calls=[
            ToolCall(item.call_id, item.name, item.arguments)
            for item in response.output
            if item.type == "function_call" and not cut_short
        ],
        usage=response.usage and (response.usage.input_tokens, response.usage.output_tokens),
        cut_short=cut_short,
        replay=[item.to_dict(exclude_none=True, warnings=False) for item in response.output],
    )
