"""Where questions end up, in words. An Ollama server on this computer may pass them on to a model elsewhere."""

import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from mapchat.errors import InputError
from mapchat.providers.endpoint import Endpoint, endpoint_of
from mapchat.settings import Settings

_CLOUD_NAME = re.compile(r"[:-]cloud\s*$", re.IGNORECASE)
_LONGEST_WAIT_S = 5


@dataclass(frozen=True)
class Destination:
    text: str
    elsewhere: str = ""  # where the model runs, if the server passes questions on
    is_open: bool = False  # whether the server has yet to say


def destination(settings: Settings) -> Destination:
    """Where questions go, by the settings alone. Only the server can confirm "on this computer"."""
    if settings.provider == "builtin":
        return Destination("Built-in answers. Nothing leaves this computer.")
    try:
        endpoint = endpoint_of(settings)
    except InputError as error:
        return Destination(str(error))
    may_be_ollama = endpoint.provider == "ollama" or endpoint.is_local  # it speaks all four protocols
    if may_be_ollama and _CLOUD_NAME.search(endpoint.model):
        return _passed_on(endpoint, "in Ollama's cloud")
    if may_be_ollama and endpoint.model:
        return Destination(_line(endpoint, f"at {endpoint.host}, which has not said where the model runs"), "", True)
    return Destination(_line(endpoint, f"at {endpoint.host}"))


def confirmed_destination(settings: Settings) -> Destination:
    """Asks the server where that is needed, so run it on a worker. Only the model's name is sent."""
    assumed = destination(settings)
    if not assumed.is_open:
        return assumed
    from mapchat.providers.connection import run_stoppably

    endpoint = endpoint_of(settings)
    remote = run_stoppably(lambda: _remote_host(endpoint))
    if remote is None:
        return assumed
    if remote:
        is_cloud = re.fullmatch(r"(.*\.)?ollama\.com(:\d+)?", remote)
        return _passed_on(endpoint, "in Ollama's cloud" if is_cloud else f"at {remote}")
    where = f"on this computer ({endpoint.host})" if endpoint.is_local else f"at {endpoint.host}"
    return Destination(_line(endpoint, where))


def _line(endpoint: Endpoint, where: str) -> str:
    return f"Questions go as typed, with the map context, to {endpoint.model or 'a model'} ({endpoint.title}) {where}."


def _passed_on(endpoint: Endpoint, elsewhere: str) -> Destination:
    return Destination(_line(endpoint, f"{elsewhere}, by way of {endpoint.host}"), elsewhere)


async def _remote_host(endpoint: Endpoint) -> str | None:
    """The host that runs the model, if it is another; None if the server does not say.

    Ollama's SDK drops `remote_host`, and its OpenAI-compatible API does not have it.
    """
    import httpx2

    from mapchat.providers.transport import client_options

    root = endpoint.address.removesuffix("/v1")
    try:
        async with httpx2.AsyncClient(**client_options(replace(endpoint, timeout=_LONGEST_WAIT_S))) as client:
            shown = await client.post(f"{root}/api/show", json={"model": endpoint.model})
            about = _object_in(shown)
            if remote := str(about.get("remote_host") or ""):
                return (urlsplit(remote).netloc or remote)[:100]
            if shown.is_success and about.keys() & {"details", "model_info", "capabilities"}:
                return ""
            if endpoint.provider == "ollama" or re.match(r"model .* not found", str(about.get("error"))):
                return None
            listed = await client.get(f"{root}/v1/models")
    except (httpx2.HTTPError, httpx2.InvalidURL, InputError, OSError, ValueError):
        return None
    # Another kind of server, unless Ollama's mark is on its models.
    models = _object_in(listed).get("data")
    if not isinstance(models, list) or not models or shown.is_server_error:
        return None
    return None if any(isinstance(each, dict) and each.get("owned_by") == "library" for each in models) else ""


def _object_in(response: Any) -> dict[str, Any]:
    try:
        content = response.json()
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}
