"""What the two providers that use the OpenAI SDK share."""

from contextlib import suppress

import openai

from mapchat.providers.endpoint import Endpoint
from mapchat.providers.protocol import Limits
from mapchat.providers.transport import client_options, limits_from_listing


class OpenAIClient:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = openai.AsyncOpenAI(
            api_key="set by the transport",
            base_url=endpoint.address,
            timeout=endpoint.timeout,
            max_retries=0,
            http_client=openai.DefaultAsyncHttpxClient(**client_options(endpoint)),
        )

    async def models(self) -> list[str]:
        return sorted(model.id for model in (await self._client.models.list()).data)

    async def limits(self) -> Limits:
        listing = []
        with suppress(openai.APIStatusError, AttributeError, TypeError):  # not every server lists its models
            listing = (
                []
                if self._endpoint.is_the_service
                else [m.to_dict(warnings=False) for m in (await self._client.models.list()).data]
            )
        return limits_from_listing(self._endpoint, listing)

    async def close(self) -> None:
        await self._client.close()
