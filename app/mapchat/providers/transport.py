"""How every SDK's HTTP client is set up."""

import ssl
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2

from mapchat.errors import InputError
from mapchat.providers.endpoint import Endpoint
from mapchat.providers.protocol import Json, Limits

# The SDKs add keys and other headers from the environment, whatever the address. Only these may pass.
_ALLOWED_HEADERS = frozenset(
    {
        "accept",
        "accept-encoding",
        "anthropic-version",
        "connection",
        "content-length",
        "content-type",
        "host",
        "user-agent",
    }
)
_SDK_HEADER_PREFIX = "x-stainless-"  # the SDKs read some of their own back
_ASSUMED_WINDOW = 32_000
_HOSTED_WINDOW = 128_000
OLLAMA_DEFAULT_WINDOW = 4096


def client_options(endpoint: Endpoint, key_header: str = "authorization") -> dict[str, Any]:
    async def set_headers(request: Any) -> None:
        for name in [name for name in request.headers if name.lower() not in _ALLOWED_HEADERS]:
            if not name.lower().startswith(_SDK_HEADER_PREFIX):
                del request.headers[name]
        if endpoint.key:
            request.headers[key_header] = f"Bearer {endpoint.key}" if key_header == "authorization" else endpoint.key

    return {
        "event_hooks": {"request": [set_headers]},
        "follow_redirects": False,  # one would carry the question, and maybe the key, elsewhere
        "timeout": endpoint.timeout,
        "trust_env": not endpoint.is_local,  # a proxy would take a local question off the machine
        "verify": _trusted_authorities(endpoint),
    }


def _trusted_authorities(endpoint: Endpoint) -> ssl.SSLContext:
    """The same for every SDK: the system's, or those of SSL_CERT_FILE."""
    if endpoint.address.startswith("http://"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # none is needed, and they are slow to load
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise InputError(
            f"The trusted certificates cannot be read: {error.strerror}. Check that SSL_CERT_FILE names a PEM file."
        ) from error


async def listed_limits(
    endpoint: Endpoint, listing: Callable[[], Awaitable[list[Json]]], refusal: type[Exception]
) -> Limits:
    """The model's window, as far as a server's list of models tells it."""
    if endpoint.is_the_service:
        return Limits(_HOSTED_WINDOW)
    try:
        models = await listing()
    except (refusal, AttributeError, TypeError):  # not every server lists its models
        models = []
    for model in models:
        if str(model.get("id")).removesuffix(":latest") == endpoint.model.removesuffix(":latest"):
            stated = [
                model.get(key) for key in ("max_model_len", "context_length", "context_window", "max_input_tokens")
            ]
            if window := next((size for size in stated if isinstance(size, int) and size > 0), None):
                return Limits(window)
            if model.get("owned_by") == "library":  # Ollama, which cuts a longer prompt and says nothing
                return Limits(OLLAMA_DEFAULT_WINDOW)
    return Limits(_ASSUMED_WINDOW)
