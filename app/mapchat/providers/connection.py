"""Opens a provider, and runs its coroutines so that Stop takes effect at once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mapchat.progress import checkpoint
from mapchat.providers.endpoint import Endpoint
from mapchat.providers.failures import explained
from mapchat.providers.protocol import Provider

T = TypeVar("T")
_CANCEL_POLL_S = 0.02


def _open(endpoint: Endpoint) -> Provider:
    """Each SDK takes up to two seconds to import, so only the one in use is."""
    match endpoint.provider:
        case "openai":
            from mapchat.providers.openai_responses import OpenAIResponses

            return OpenAIResponses(endpoint)
        case "anthropic":
            from mapchat.providers.anthropic_messages import AnthropicMessages

            return AnthropicMessages(endpoint)
        case "ollama":
            from mapchat.providers.ollama_chat import OllamaChat

            return OllamaChat(endpoint)
        case _:
            from mapchat.providers.chat_completions import ChatCompletions

            return ChatCompletions(endpoint)


def using(endpoint: Endpoint, work: Callable[[Provider], Awaitable[T]]) -> T:
    """Run `work` on an event loop of this thread's own."""

    async def watched() -> T:
        with explained(endpoint):
            provider = _open(endpoint)
        checkpoint()
        task = asyncio.ensure_future(work(provider))
        try:
            while not task.done():
                checkpoint()
                await asyncio.wait([task], timeout=_CANCEL_POLL_S)
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            await provider.close()

    return asyncio.run(watched())


def list_models(endpoint: Endpoint) -> list[str]:
    async def work(provider: Provider) -> list[str]:
        with explained(endpoint):
            return await provider.models()

    return using(endpoint, work)
