"""What every provider takes and gives."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from mapchat.conversation.request import Message
from mapchat.errors import ProviderError

Json = dict[str, Any]
OnText = Callable[[str], None]
# The parts of a request that some servers refuse, and that it can do without.
Feature = Literal["tools", "stream", "stream_options", "effort", "encrypted_reasoning", "max_tokens"]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Json

    def as_function(self) -> Json:
        """The tool as Chat Completions and Ollama take it."""
        return {
            "type": "function",
            "function": {"name": self.name, "description": self.description, "parameters": self.schema},
        }


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, or what the model took for it

    @property
    def replayable(self) -> str:
        """Services refuse a history whose arguments are not a JSON object."""
        try:
            return self.arguments if isinstance(json.loads(self.arguments), dict) else "{}"
        except (ValueError, RecursionError):
            return "{}"


@dataclass
class Completion:
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    usage: tuple[int, int] | None = None  # input and output tokens
    cut_short: bool = False  # by the limit on output
    replay: list[Json] = field(default_factory=list)  # the reply as the service wants it back within a tool loop


@dataclass(frozen=True)
class Exchange:
    """One round of a tool loop."""

    completion: Completion
    results: list[str]  # one for each call


@dataclass(frozen=True)
class Prompt:
    system: str
    messages: list[Message]
    tool: Tool | None
    exchanges: list[Exchange]
    window: int  # tokens for input and output together
    max_output: int
    may_call: bool = True
    hurry: bool = False  # the model has used up one reply on reasoning
    without: frozenset[Feature] = frozenset()

    def may_use(self, feature: Feature) -> bool:
        return feature not in self.without

    def with_system_message(self) -> list[Json]:
        """The messages, for the services that take the system text as the first of them."""
        return [{"role": "system", "content": self.system}, *(message.model_dump() for message in self.messages)]


@dataclass(frozen=True)
class Limits:
    window: int
    tools: bool = True


class Provider(Protocol):
    """A model service. Its methods may raise the SDK's own errors; `failures.explained` turns those into ours."""

    def request(self, prompt: Prompt) -> Json:
        """The body that `send` will post, so that the debug view can show exactly that."""

    async def send(self, request: Json, on_text: OnText) -> Completion: ...
    async def models(self) -> list[str]: ...
    async def limits(self) -> Limits: ...
    async def close(self) -> None: ...


class ContextOverflowError(ProviderError):
    def __init__(self) -> None:
        super().__init__(
            "The question and its map context do not fit the model's window. "
            "Choose a larger model, or hide some layers."
        )


class UnsupportedError(ProviderError):
    """The server does not take one of these `features`."""

    def __init__(self, message: str, features: Sequence[Feature]) -> None:
        super().__init__(message)
        self.features = features


class TransientError(ProviderError):
    """The same request may work later: after `wait` seconds, if the server says."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class ErrorInReply(Exception):
    """An error that came with the status 200, for which the SDK raises nothing."""

    def __init__(self, body: object) -> None:
        self.body = body


def empty_stream() -> ProviderError:
    """The error for a reply with no events, as from a server that ignores `stream`."""
    return UnsupportedError("The server sent an empty reply. Check its address in Settings.", ["stream"])


def endless_reply() -> ProviderError:
    return ProviderError("The model's reply does not end. Retry, or choose another model.")


def cut_stream() -> ProviderError:
    """No SDK raises when a stream ends cleanly but early."""
    return ProviderError("The reply was cut off before its end. Check the connection and the server, then retry.")


def refusal(reason: str = "") -> ProviderError:
    said = f": {' '.join(reason.split())[:300].rstrip('.')}" if reason.strip() else ""
    return ProviderError(f"The model refused to answer{said}. Reword the question, or choose another model.")


def filtered() -> ProviderError:
    return ProviderError(
        "The service's content filter stopped the reply. Reword the question, or choose another model."
    )
