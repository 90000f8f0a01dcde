"""Gets a reply from a provider: waits out a busy server, and does without what the server does not support."""

import random
from asyncio import sleep
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from mapchat.errors import ProviderError
from mapchat.providers.endpoint import Endpoint
from mapchat.providers.failures import explained
from mapchat.providers.protocol import (
    Completion,
    Feature,
    Json,
    Limits,
    OnText,
    Prompt,
    Provider,
    TransientError,
    UnsupportedError,
    endless_reply,
)

T = TypeVar("T")
BACK_OFF_S = (1, 2, 4)  # before each retry of a request, if the server names no time
MOST_WAITING_S = 60  # over all the requests for one question
_LONGEST_TEXT = 200_000  # characters of a reply, with any reasoning that is written in it


class Sender:
    """For one question. Each request's body is added to `sent`, and `on_wait` gets the seconds before each retry.

    The SDKs' own retries are off: they would retry a used-up quota, and Ollama's SDK has none.
    """

    def __init__(
        self,
        provider: Provider,
        endpoint: Endpoint,
        sent: list[Json],
        on_wait: Callable[[float], None] = lambda seconds: None,
    ) -> None:
        self._provider, self._endpoint, self._sent, self._on_wait = provider, endpoint, sent, on_wait
        self._without: frozenset[Feature] = frozenset()
        self._waited = 0.0

    async def limits(self) -> Limits:
        return await self._retried(self._provider.limits)

    async def send(self, prompt: Prompt, on_text: OnText = lambda text: None) -> Completion:
        """`on_text` gets the reply so far, which starts again after a retry."""
        while True:
            request = self._request(prompt)
            try:
                return await self._retried(partial(self._send_once, request, on_text))
            except UnsupportedError as error:
                used = [feature for feature in error.features if self._request(prompt, feature) != request]
                if not used:
                    raise
                self._without |= {used[0]}

    def _request(self, prompt: Prompt, *without: Feature) -> Json:
        return self._provider.request(replace(prompt, without=self._without.union(prompt.without, without)))

    async def _send_once(self, request: Json, on_text: OnText) -> Completion:
        so_far = ""

        def add_text(text: str) -> None:
            nonlocal so_far
            if len(so_far := so_far + text) > _LONGEST_TEXT:
                raise endless_reply()
            if text:
                on_text(so_far)

        self._sent.append(request)
        return await self._provider.send(request, add_text)

    async def _retried(self, call: Callable[[], Awaitable[T]]) -> T:
        back_offs = list(BACK_OFF_S)
        while True:
            try:
                with explained(self._endpoint):
                    return await call()
            except TransientError as error:
                if not back_offs:
                    raise
                back_off = back_offs.pop(0) * random.uniform(0.75, 1)  # so that clients do not return together
                wait = back_off if error.wait is None else error.wait
                if self._waited + wait > MOST_WAITING_S:
                    asked = f" It asks for a wait of {wait:,.0f} seconds." * (error.wait is not None)
                    raise ProviderError(f"{error}{asked}") from None
            self._waited += wait
            self._on_wait(wait)
            await sleep(wait)
