"""Turns what the SDKs raise into plain messages with a remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from mapchat.crash_log import without_keys
from mapchat.errors import MapChatError, ProviderError
from mapchat.providers.endpoint import Endpoint
from mapchat.providers.protocol import ContextOverflowError, NoStreamingError, NoToolsError, cut_stream

_OVERFLOW = re.compile(
    r"context_length_exceeded|prompt is too long|exceeds the available context|maximum context length"
)
_UNSUPPORTED = r"(not|n't|un) ?(support|implement|allow|enabl)"


@contextmanager
def explained(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except MapChatError:
        raise
    except Exception as error:  # three SDKs over two HTTP libraries share no base class
        raise _explanation(error, endpoint) from None


def _explanation(error: Exception, endpoint: Endpoint) -> ProviderError:
    who = f"{endpoint.title} at {endpoint.host}"
    status = getattr(error, "status_code", None)
    said = " ".join(without_keys(_server_message(error)).split())[:300]
    everything = f"{said} {getattr(error, 'code', '')}".lower()
    kinds = " ".join(type(each).__name__ for each in (error, error.__cause__, error.__context__))
    if _OVERFLOW.search(everything):
        return ContextOverflowError()
    if status in (401, 403):
        return ProviderError(f"{who} did not accept the API key. Check the key in Settings or the environment.")
    if status == 404:
        return ProviderError(
            f"{who} has no model “{endpoint.model}”, or that is not its API's address. Pick a model in Settings."
        )
    if status == 429:
        return ProviderError(
            f"{who} says that the rate limit or the quota is used up. Wait and retry, or check your plan."
        )
    if status in (400, 422, 500, 501) and re.search(_UNSUPPORTED, everything):
        if "stream" in everything:
            return NoStreamingError()
        if "tool" in everything or "function" in everything:
            return NoToolsError()
    if isinstance(status, int) and 300 <= status < 400:
        return ProviderError(
            f"{who} redirects to another address, which MapChat does not follow. Put that address in Settings."
        )
    if "Connect" in kinds and not re.search(r"Read|RemoteProtocol", kinds):
        return ProviderError(f"Cannot connect to {who}. Check that the server is running, and its address in Settings.")
    if "Timeout" in kinds:
        return ProviderError(
            f"{who} sent nothing for {endpoint.timeout:g} seconds. Retry, or allow a longer wait in Settings."
        )
    if re.search(r"ReadError|RemoteProtocol", kinds):
        return cut_stream()
    if status is not None or "APIError" in kinds:
        return ProviderError(
            f"{who} reported an error: {said.rstrip('.')}. Retry, or choose another model in Settings."
        )
    return ProviderError(
        f"{who} sent a reply that cannot be read ({said[:120]}). Check that the provider in Settings suits the server."
    )


def _server_message(error: Exception) -> str:
    body = getattr(error, "body", None)
    body = body.get("error", body) if isinstance(body, dict) else None
    return str(body.get("message", body) if isinstance(body, dict) else body or getattr(error, "error", None) or error)
