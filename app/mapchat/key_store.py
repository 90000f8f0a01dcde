"""The system keyring. It may be absent, locked, or waiting for the user to unlock it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from mapchat.crash_log import without_keys
from mapchat.errors import ProviderError
from mapchat.progress import checkpoint
from mapchat.settings import PREFIX

T = TypeVar("T")
_SERVICE = "MapChat"
_LONGEST_WAIT_S = 60
_CANCEL_POLL_S = 0.02
_OR_ELSE = f"{PREFIX}PROVIDER and {PREFIX}API_KEY in the environment or .env"


def read_key(account: str) -> str:
    """Empty if there is no such key, or no keyring. Raises ProviderError if the keyring does not tell."""
    import keyring

    def read() -> str:
        try:
            return keyring.get_password(_SERVICE, account) or ""
        except keyring.errors.NoKeyringError:
            return ""

    return _ask_keyring(read)


def write_key(account: str, key: str) -> None:
    """An empty key deletes the stored one."""
    import keyring

    if key:
        _ask_keyring(lambda: keyring.set_password(_SERVICE, account, key))
    elif read_key(account):
        _ask_keyring(lambda: keyring.delete_password(_SERVICE, account))


def _ask_keyring(call: Callable[[], T]) -> T:
    """Makes the call on a daemon thread, since it blocks for as long as the system's unlock prompt is open."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:  # backends let D-Bus and Windows errors through
            outcome.set_exception(_explanation(error))

    threading.Thread(target=run, name="keyring", daemon=True).start()
    deadline = time.monotonic() + _LONGEST_WAIT_S
    while not wait([outcome], _CANCEL_POLL_S).done:
        checkpoint()
        if time.monotonic() > deadline:
            raise ProviderError(f"The system keyring does not answer. Unlock it and retry, or set {_OR_ELSE}.")
    return outcome.result()


def _explanation(error: Exception) -> ProviderError:
    from keyring.errors import KeyringLocked, NoKeyringError

    if isinstance(error, NoKeyringError):
        return ProviderError(f"This system has no keyring that can hold the key. Set {_OR_ELSE}.")
    if isinstance(error, KeyringLocked):
        return ProviderError(f"The system keyring is locked, or denied access. Unlock it and retry, or set {_OR_ELSE}.")
    said = without_keys(str(error))[:200].rstrip(".") or type(error).__name__
    return ProviderError(f"The system keyring failed: {said}. Check that it is unlocked, or set {_OR_ELSE}.")
