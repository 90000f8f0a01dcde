from pathlib import Path

import pytest

from mapchat.errors import StorageError
from mapchat.storage import replacing


@pytest.fixture
def held(monkeypatch):
    """The Windows error codes with which the next renames fail."""
    codes, replace = [], Path.replace

    def refuse(path, target):
        if not codes:
            return replace(path, target)
        error = PermissionError(13, "The file is being used by another process")
        error.winerror = codes.pop(0)
        raise error

    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr("mapchat.storage._SHARING_WAITS_S", (0, 0, 0))
    return codes


def test_a_file_that_is_held_for_a_moment_is_replaced(held, tmp_path):
    held += [32, 5, 33]
    with replacing(tmp_path / "map.png") as draft:
        draft.write_text("new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("map.png", "new")]


def test_a_file_that_stays_held_is_kept_and_the_remedy_is_named(held, tmp_path):
    held += [32] * 4
    (tmp_path / "shops.csv").write_text("old")
    with pytest.raises(StorageError, match="close it there"), replacing(tmp_path / "shops.csv") as draft:
        draft.write_text("new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("shops.csv", "old")]
