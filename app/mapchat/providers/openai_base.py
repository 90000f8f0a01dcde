"""What the two providers that use the OpenAI SDK share."""

import openai

from mapchat.providers.endpoint import Endpoint
from mapchat.providers.protocol import Json, Limits
from mapchat.providers.transport import client_options, listed_limits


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
        return await listed_limits(self._endpoint, self._listing, openai.APIStatusError)

    async def _listing(self) -> list[Json]:
        return [model.to_dict(warnings=False) for model in (await self._client.models.list()).data]

    async def close(self) -> None:
        await self._client.close()
