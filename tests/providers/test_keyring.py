import threading

import keyring
import pytest
from keyring.errors import InitError, KeyringLocked

from mapchat.errors import CancelledError, ProviderError
from mapchat.progress import Progress, tracking
from mapchat.providers.endpoint import endpoint_of, store_key, with_key
from mapchat.settings import load_settings
from support.fake_service import Say

OPEN_QUESTION = "Where would you worry about care?"


@pytest.fixture
def hosted():
    settings = load_settings().model_copy(update={"provider": "openai"})
    return endpoint_of(settings), settings


@pytest.fixture
def on_call(monkeypatch):
    """Puts a function in the place of every call to the keyring."""

    def on_call(act):
        for name in ("get_password", "set_password", "delete_password"):
            monkeypatch.setattr(keyring, name, lambda *_: act())

    return on_call


def raising(error):
    def act():
        raise error

    return act


@pytest.mark.parametrize(
    ("error", "says"),
    [
        (KeyringLocked("Failed to unlock the collection!"), "keyring is locked"),
        (InitError("Failed to create the collection"), "keyring failed: Failed to create"),
        (OSError("The bus is gone"), "keyring failed: The bus is gone"),
    ],
)
def test_a_keyring_that_does_not_tell_is_not_taken_for_an_empty_or_absent_one(hosted, on_call, error, says):
    on_call(raising(error))
    for act in (lambda: with_key(*hosted), lambda: store_key(hosted[0], "secret"), lambda: store_key(hosted[0], "")):
        with pytest.raises(ProviderError, match=says):
            act()


def test_a_locked_keyring_matters_only_if_the_server_wants_a_key(talk, service, use, on_call):
    use("compatible", api_key="")
    on_call(raising(KeyringLocked()))
    service.script += [Say("In the west."), Say("no key", status=401)]
    assert talk.ask(OPEN_QUESTION).text == "In the west."
    with pytest.raises(ProviderError, match=r"wants an API key\. The system keyring is locked"):
        talk.ask(OPEN_QUESTION)


def test_an_open_unlock_prompt_holds_up_neither_stop_nor_a_script(hosted, on_call, monkeypatch):
    progress, unlocked = Progress(), threading.Event()
    on_call(lambda: progress.cancel() or unlocked.wait(30))
    try:
        with tracking(progress), pytest.raises(CancelledError):
            with_key(*hosted)
        monkeypatch.setattr("mapchat.key_store._LONGEST_WAIT_S", 0)
        with pytest.raises(ProviderError, match="does not answer"):
            with_key(*hosted)
    finally:
        unlocked.set()
