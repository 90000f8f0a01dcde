"""The cache of large files, in the window."""

import humanize
import pytest

from mapchat.formats.cache import lookup
from mapchat.formats.cache.folder import CacheFolder
from mapchat.formats.cache.writer import WRITER
from mapchat.project.opening import open_sources
from mapchat.settings import load_settings


@pytest.fixture
def folder(town_files, monkeypatch):
    monkeypatch.setattr(lookup, "LEAST_SOURCE_BYTES", 0)
    open_sources(town_files)
    WRITER.finish()
    yield CacheFolder.of(load_settings())
    WRITER.finish(0)


def test_settings_show_the_size_and_clear_it_under_open_layers(folder, app, qtbot):
    size = humanize.naturalsize(folder.size())

    def clear(dialog):
        qtbot.waitUntil(lambda: dialog.cache.held.text() == f"{size} of copied data")
        dialog.cache.clear_button.click()
        qtbot.waitUntil(lambda: dialog.cache.held.text() == "Empty")
        dialog.reject()

    app.when_dialog(clear)
    app.command("Settings")
    assert (folder.size(), app.ask("hospitals").status) == (0, "answered")


def test_a_lower_bound_takes_effect_at_once(folder, app):
    app.when_dialog(lambda dialog: dialog.limits["layer_cache_gb"].setValue(0) or dialog.accept())
    app.command("Settings")
    assert (folder.size(), load_settings().layer_cache_gb) == (0, 0)
