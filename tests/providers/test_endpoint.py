import keyring
import pytest

from mapchat.errors import InputError, ProviderError
from mapchat.providers.endpoint import endpoint_of, store_key, with_key
from mapchat.settings import load_settings, save_settings


def key_for(**changes):
    settings = save_settings(load_settings(), changes)
    return with_key(endpoint_of(settings), settings).key


def test_a_services_key_goes_to_its_own_address_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openai-secret")
    assert key_for(provider="openai") == "openai-secret"
    assert key_for(provider="openai", base_url="http://127.0.0.1:1/v1") == ""
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        key_for(provider="anthropic")


def test_the_general_key_does_not_follow_the_dialog(monkeypatch):
    monkeypatch.setenv("MAP_CHAT_API_KEY", "general-secret")
    assert key_for(provider="compatible", base_url="http://127.0.0.1:1/v1") == ""
    monkeypatch.setenv("MAP_CHAT_PROVIDER", "compatible")
    assert key_for() == ""
    monkeypatch.setenv("MAP_CHAT_BASE_URL", "http://127.0.0.1:2/v1")
    assert key_for() == "general-secret"


def test_a_stored_key_belongs_to_one_address_and_is_in_no_file(monkeypatch, data_dir):
    ring = {}
    monkeypatch.setattr(keyring, "set_password", lambda _, account, key: ring.update({account: key}))
    monkeypatch.setattr(keyring, "get_password", lambda _, account: ring.get(account))
    store_key(
        endpoint_of(save_settings(load_settings(), {"provider": "compatible", "base_url": "http://127.0.0.1:1/v1"})),
        "stored-secret",
    )
    assert (key_for(), key_for(base_url="http://127.0.0.1:2/v1")) == ("stored-secret", "")
    assert "stored-secret" not in (data_dir / "settings.json").read_text()


def test_with_no_keyring_the_remedy_is_named():
    with pytest.raises(ProviderError, match="MAP_CHAT_API_KEY"):
        store_key(endpoint_of(save_settings(load_settings(), {"provider": "ollama"})), "secret")


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("127.0.0.2", "http://127.0.0.2:11434"),
        ("127.0.0.2:9", "http://127.0.0.2:9"),
        ("https://127.0.0.2/", "https://127.0.0.2"),
    ],
)
def test_ollama_host(monkeypatch, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert endpoint_of(save_settings(load_settings(), {"provider": "ollama"})).address == address


@pytest.mark.parametrize("address", ["", "ftp://127.0.0.1", "http://user:secret@127.0.0.1/v1", "http://[::1"])
def test_a_wrong_address(address):
    with pytest.raises(InputError, match="needs an address"):
        endpoint_of(load_settings().model_copy(update={"provider": "compatible", "base_url": address}))
