import json
import re
from datetime import timedelta

import pytest

from mapchat.crash_log import record
from mapchat.errors import DamagedFileError, InputError, NewerFormatError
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


def stored(**parts):
    return json.dumps({"format": "mapchat-settings", "version": 1} | parts).encode()


@pytest.fixture
def file(data_dir):
    data_dir.mkdir(exist_ok=True)
    return data_dir / "settings.json"


@pytest.mark.parametrize("content", [b"", b"\0" * 64, b"[]", stored()[:-9], stored(options=3)], ids=repr)
def test_a_damaged_file_gives_way_to_the_defaults_and_is_kept(file, content):
    file.write_bytes(content)
    with pytest.raises(DamagedFileError, match="Correct or delete"):
        load_settings()
    settings = load_settings(forgiving=True)
    assert (settings.max_turns, str(file) in settings.problem, file.read_bytes()) == (20, True, content)
    saved = save_settings(settings, {"max_turns": 5})
    assert (saved.max_turns, saved.problem) == (5, "")
    assert [aside.read_bytes() for aside in file.parent.glob("settings.*.damaged")] == [content]


def test_one_wrong_value_costs_only_itself(file):
    file.write_bytes(stored(options={"max_turns": 0, "recall": False}))
    settings = load_settings(forgiving=True)
    assert (settings.max_turns, settings.recall, "max_turns" in settings.problem) == (20, False, True)
    assert save_settings(settings, {"max_turns": 5}).recall is False


def test_a_newer_file_is_never_replaced(file):
    file.write_bytes(stored(version=99))
    settings = load_settings(forgiving=True)
    with pytest.raises(NewerFormatError):
        save_settings(settings, {"max_turns": 5})
    assert ("update MapChat" in settings.problem, file.read_bytes()) == (True, stored(version=99))


def test_the_default_limits_forget_nothing_while_the_users_own_cannot_be_read(file, talk, store, clock):
    store.settings = save_settings(store.settings, {"max_turns": 50, "session_ttl_hours": 1000})
    talk.ask("help")
    session = store.load("talk")
    for _ in range(24):
        store.append(session, session.turns[0])
    file.write_text("{")
    store.settings = load_settings(forgiving=True)
    clock.now += timedelta(hours=100)
    assert len(store.load("talk").turns) == 25


def test_an_error_is_logged_though_the_settings_are_damaged(file):
    file.write_text("{")
    assert "mapchat.log" in record(ValueError("odd"))
