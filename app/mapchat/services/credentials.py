"""Each server's credentials: in memory for this run, and in the system keyring if the user asks for that."""

import json
from contextlib import suppress
from dataclasses import asdict
from urllib.parse import quote, quote_plus

from mapchat.crash_log import keep_secret
from mapchat.errors import ProviderError, StorageError
from mapchat.key_store import read_key, write_key
from mapchat.services.addresses import Credentials, server_of, split_secrets

_held: dict[str, Credentials] = {}
_by_tag: dict[tuple[str, str], Credentials] = {}


def hold_secrets(text: str, token: str = "") -> str:
    """The address without its secrets. Those, or else the `token`, are used for its server until MapChat ends."""
    address, credentials = split_secrets(text)
    if token:
        user = credentials.user or held(server_of(address)).user
        credentials = Credentials(user=user, password=token) if user else Credentials(token=token)
    if credentials:
        _hold(server_of(address), credentials)
    return address


def held(server: str) -> Credentials:
    return _held.get(server, Credentials())


def recall(server: str) -> bool:
    """Look in the keyring, and return whether that helped. Only for a server that asks, since it may prompt."""
    with suppress(ProviderError, ValueError, TypeError):
        if not held(server) and (stored := read_key(server)):
            _hold(server, Credentials(**json.loads(stored)))
            return True
    return False


def hold_again(server: str, tag: str) -> bool:
    """Go back to the parameters with that tag, and return whether they are known."""
    if (server, tag) not in _by_tag:
        recall(server)
    if found := _by_tag.get((server, tag)):
        _held[server] = found
    return bool(found)


def remember(server: str) -> None:
    """Put what is held for the server in the keyring."""
    try:
        if held(server):
            write_key(server, json.dumps(asdict(held(server))))
    except ProviderError as error:
        raise StorageError(
            f"The system keyring is missing or locked, so MapChat can sign in to {server} only until you quit."
        ) from error


def _hold(server: str, credentials: Credentials) -> None:
    for secret in credentials.secrets:
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            keep_secret(spelling)
    _held[server] = _by_tag[server, credentials.tag] = credentials
