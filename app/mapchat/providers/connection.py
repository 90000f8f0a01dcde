"""Opens a provider, and runs its coroutines so that Stop takes effect at once."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mapchat.progress import Progress, checkpoint, tracking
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


def run_stoppably(work: Callable[[], Awaitable[T]], check: Callable[[], None] = lambda: None) -> T:
    """Run `work` on an event loop of this thread's own, until it ends, is stopped, or `check` raises."""

    async def watched() -> T:
        checkpoint()
        task = asyncio.ensure_future(work())
        try:
            while not task.done():
                checkpoint()
                check()
                await asyncio.wait([task], timeout=_CANCEL_POLL_S)
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    if not _has_running_loop():
        return asyncio.run(watched())
    # A notebook has a loop running on this thread already, and loops do not nest.
    progress = Progress()

    def apart() -> T:
        with tracking(progress):
            return asyncio.run(watched())

    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(apart).result()
        finally:
            progress.cancel()


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def using(endpoint: Endpoint, work: Callable[[Provider], Awaitable[T]], check: Callable[[], None] = lambda: None) -> T:
    """Run `work` with the endpoint's provider, as `run_stoppably` does."""

    async def opened() -> T:
        with explained(endpoint):
            provider = _open(endpoint)
        try:
            checkpoint()
            return await work(provider)
        finally:
            await provider.close()

    return run_stoppably(opened, check)


def list_models(endpoint: Endpoint) -> list[str]:
    async def work(provider: Provider) -> list[str]:
        with explained(endpoint):
            return await provider.models()

    return using(endpoint, work)
