import re

import pytest

from mapchat.errors import InputError
from mapchat.settings import Options, load_settings, save_settings, variable_of
from support.data import ROOT


def test_environment_beats_dotenv_beats_dialog_beats_default(data_dir, monkeypatch):
    save_settings(load_settings(), {"max_turns": 3, "session_ttl_hours": 4, "max_context_tokens": 500})
    (data_dir / ".env").write_text("MAP_CHAT_MAX_TURNS=7\nMAP_CHAT_SESSION_TTL_HOURS=0.5\n")
    monkeypatch.setenv("MAP_CHAT_MAX_TURNS", "9")
    found = load_settings()
    assert (found.max_turns, found.session_ttl_hours, found.max_context_tokens, found.max_features_in_extent) == (
        9,
        0.5,
        500,
        200,
    )
    assert found.locked == {"max_turns", "session_ttl_hours"}


def test_dotenv_in_the_working_directory_is_ignored(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("MAP_CHAT_PROVIDER=openai\n")
    monkeypatch.chdir(tmp_path)
    assert load_settings().provider == "builtin"


@pytest.mark.parametrize(
    ("name", "value"), [("MAX_TURNS", "many"), ("MAX_TURNS", "0"), ("SESSION_TTL_HOURS", "nan"), ("PROVIDER", "x")]
)
def test_a_wrong_setting_is_named(name, value, monkeypatch):
    monkeypatch.setenv(f"MAP_CHAT_{name}", value)
    with pytest.raises(InputError, match=f"MAP_CHAT_{name} cannot be '{value}'"):
        load_settings()


def test_a_stored_address_is_not_applied_to_another_provider(monkeypatch):
    save_settings(load_settings(), {"provider": "compatible", "base_url": "http://127.0.0.1:1/v1", "model": "m"})
    assert load_settings().base_url == "http://127.0.0.1:1/v1"
    monkeypatch.setenv("MAP_CHAT_PROVIDER", "ollama")
    assert (load_settings().base_url, load_settings().model) == ("", "")


def test_the_example_file_has_every_setting_commented_out():
    text = (ROOT / ".env.example").read_text()
    assert all(not line or line.startswith("#") for line in text.splitlines())
    assert {*map(variable_of, Options.model_fields), "MAP_CHAT_DATA_DIR", "MAP_CHAT_API_KEY"} <= set(
        re.findall(r"# (\w+)=", text)
    )
