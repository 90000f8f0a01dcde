"""Where questions go, and with which key. A key goes only to the endpoint that it was given for."""

import ipaddress
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import urlsplit

from mapchat.crash_log import keep_secret
from mapchat.errors import InputError, ProviderError
from mapchat.key_store import read_key, write_key
from mapchat.settings import PREFIX, Settings

_OLLAMA_PORT = 11434


class Service(NamedTuple):
    title: str
    address: str = ""
    model: str = ""
    key_variable: str = ""


SERVICES = {
    "builtin": Service("Built-in"),
    "openai": Service("OpenAI", "https://api.openai.com/v1", "gpt-6-luna", "OPENAI_API_KEY"),
    "anthropic": Service("Anthropic", "https://api.anthropic.com", "claude-haiku-5-5", "ANTHROPIC_API_KEY"),
    "ollama": Service("Ollama", f"http://127.0.0.1:{_OLLAMA_PORT}"),
    "compatible": Service("OpenAI-compatible server"),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    address: str
    model: str
    timeout: float
    key: str = field(default="", repr=False)
    key_problem: str = ""  # why a stored key, if there is one, could not be read

    @property
    def title(self) -> str:
        return SERVICES[self.provider].title

    @property
    def label(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def host(self) -> str:
        return urlsplit(self.address).netloc

    @property
    def is_the_service(self) -> bool:
        return self.address == SERVICES[self.provider].address

    @property
    def is_local(self) -> bool:
        name = urlsplit(self.address).hostname or ""
        try:
            return name == "localhost" or ipaddress.ip_address(name).is_loopback
        except ValueError:
            return False


def endpoint_of(settings: Settings) -> Endpoint:
    """The endpoint that the settings name, without its key. `with_key` adds that, since a keyring can be slow."""
    service = SERVICES[settings.provider]
    address = (settings.base_url or _ollama_host(settings) or service.address).rstrip("/")
    if not _is_plain_address(address):
        raise InputError(
            f"The {service.title} needs an address such as http://127.0.0.1:8080/v1, with no password or key in it. "
            f"Set it in Settings, or as {PREFIX}BASE_URL."
        )
    return Endpoint(settings.provider, address, settings.model or service.model, settings.timeout_seconds)


def _ollama_host(settings: Settings) -> str:
    """OLLAMA_HOST may leave out the scheme and the port."""
    host = settings.variable("OLLAMA_HOST") if settings.provider == "ollama" else ""
    if not host or "://" in host:
        return host
    return f"http://{host}" if host.rpartition(":")[2].isdigit() else f"http://{host}:{_OLLAMA_PORT}"


def _is_plain_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and not parts.username and not parts.query


def key_in_environment(endpoint: Endpoint, settings: Settings) -> str:
    """MAP_CHAT_API_KEY belongs to the endpoint that the environment names, and does not follow the dialog elsewhere."""
    named_there = "provider" in settings.locked and ("base_url" in settings.locked or not settings.base_url)
    own = settings.variable(SERVICES[endpoint.provider].key_variable) if endpoint.is_the_service else ""
    return (settings.variable(f"{PREFIX}API_KEY") if named_there else "") or own


def with_key(endpoint: Endpoint, settings: Settings, typed: str = "") -> Endpoint:
    """Raises InputError if the key is missing or cannot be right, and ProviderError if it is out of reach."""
    variable = SERVICES[endpoint.provider].key_variable if endpoint.is_the_service else ""
    try:
        key = typed or key_in_environment(endpoint, settings) or read_key(_account(endpoint))
    except ProviderError as error:
        if variable:
            raise
        return replace(endpoint, key_problem=str(error))  # the server may well need no key
    if not key and variable:
        raise InputError(f"{endpoint.title} needs an API key. Enter it in Settings, or set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError("The API key has characters that no key has. Copy it again.")
    keep_secret(key)
    return replace(endpoint, key=key)


def _account(endpoint: Endpoint) -> str:
    return f"{endpoint.provider} {endpoint.address}"


def store_key(endpoint: Endpoint, key: str) -> None:
    """Keeps the key in the system keyring, never in a file of ours. An empty key deletes the stored one."""
    keep_secret(key)
    write_key(_account(endpoint), key)
