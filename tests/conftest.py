import io
import json
import os
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from mapchat.cli import main
from mapchat.memory.sessions import SessionStore, utc_now
from mapchat.project.opening import open_sources
from mapchat.settings import load_settings
from support.data import WHOLE_TOWN, write_town
from support.fake_gis import FakeGis
from support.fake_service import KEY, PROVIDERS, FakeService
from support.garbage import collect_and_freeze
from support.locks import SessionsLock
from support.postgis import new_database
from support.talk import Clock, Talk

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["MAP_CHAT_LAYER_CACHE_GB"] = "0"  # for the fixtures that outlive a test's own user directory
# Units are metric whatever the machine's locale, here and in the commands that tests start.
os.environ["LC_MEASUREMENT"] = "C"
if whole_locale := os.environ.pop("LC_ALL", ""):
    os.environ["LC_CTYPE"] = whole_locale
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="module")
def short_collections():
    collect_and_freeze()


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    """Every test has a user directory of its own, and none of the developer's settings or keys."""
    for name in list(os.environ):
        if name.startswith(("MAP_CHAT_", "OPENAI_", "ANTHROPIC_", "OLLAMA_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("MAP_CHAT_DATA_DIR", str(tmp_path / "user"))
    monkeypatch.setenv("MAP_CHAT_PROVIDER", "")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setattr("mapchat.settings.CHECKOUT", None)
    return tmp_path / "user"


@pytest.fixture
def town_files(tmp_path):
    (tmp_path / "town").mkdir()
    return write_town(tmp_path / "town")


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A Snapshot of the whole town."""
    return replace(open_sources(write_town(tmp_path_factory.mktemp("town"))).snapshot, view=WHOLE_TOWN)


@pytest.fixture
def clock():
    return Clock(utc_now())


@pytest.fixture
def store(clock):
    return SessionStore(load_settings(), clock)


@pytest.fixture
def talk(town, store):
    return Talk(town, store)


@pytest.fixture
def service(monkeypatch):
    fake = FakeService()
    monkeypatch.setattr("mapchat.providers.sending.sleep", fake.skip_wait)
    yield fake
    fake.close()
    assert fake.violations == []


@pytest.fixture
def use(service, store, monkeypatch):
    """Points the settings at the fake service."""

    def use(provider, **settings):
        chosen = {
            "provider": provider,
            "base_url": service.address + PROVIDERS[provider],
            "model": "tiny",
            "api_key": KEY,
        }
        for name, value in (chosen | settings).items():
            monkeypatch.setenv(f"MAP_CHAT_{name.upper()}", str(value))
        store.settings = load_settings()

    return use


@pytest.fixture
def sessions_lock(data_dir):
    lock = SessionsLock(data_dir)
    yield lock
    lock.release()


@pytest.fixture
def tiny_batches(monkeypatch):
    """Call it to have small layers worked on as those of millions of rows are: in batches, on several threads."""

    def turn_on():
        for name, value in (("_CACHED_ROWS", 97), ("_MANY_ROWS", 0), ("_THREADS", 3)):
            monkeypatch.setattr(f"mapchat.geo.parallel.{name}", value)

    return turn_on


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command in this process."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture
def gis(monkeypatch):
    """Retries do not wait, and no token outlasts the test."""
    monkeypatch.setattr("mapchat.services.web.WAITS_S", (0, 0, 0))
    monkeypatch.setattr("mapchat.services.credentials._held", {})
    monkeypatch.setattr("mapchat.services.credentials._by_tag", {})
    fake = FakeGis()
    yield fake
    fake.stop()


@pytest.fixture
def postgis(monkeypatch):
    monkeypatch.setattr("mapchat.services.credentials._held", {})
    with new_database() as database:
        yield database
