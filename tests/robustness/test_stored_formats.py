"""Files as each release wrote them. Never change a fixture: add a folder for a new version."""

import shutil
from datetime import UTC, datetime

import pytest

from mapchat.chat.workspace import Workspace
from mapchat.project.file import open_project
from mapchat.settings import load_settings
from support.data import ROOT
from support.talk import Talk


@pytest.mark.parametrize("version", sorted(path.name for path in (ROOT / "tests" / "fixtures").iterdir()))
def test_every_stored_file_opens_whole(version, data_dir):
    shutil.copytree(ROOT / "tests" / "fixtures" / version, data_dir)
    settings = load_settings()
    assert (settings.max_turns, settings.services["ollama"]["model"]) == (7, "tiny")
    workspace = Workspace(settings, lambda: datetime(2026, 1, 2, tzinfo=UTC))
    assert workspace.state.layout == {"table": "{}"}

    project = open_project(data_dir / "town.mapchat")
    hospitals = project.snapshot.layer("hospitals").entry
    assert {layer.name: len(layer.data) for layer in project.snapshot.layers} == {
        "general": 2,
        "hospitals": 4,
        "districts": 3,
    }
    assert (hospitals.style.kind, hospitals.aliases, hospitals.private_fields) == (
        "categorised",
        {"BEDS": "capacity"},
        ("PHONE",),
    )
    assert (len(project.snapshot.selection), project.snapshot.pin) == (1, (10.05, 50.05))
    assert workspace.stores.approvals.covers(project.preferences.instructions)

    (noted,) = workspace.stores.notes.projects()
    assert "Northgate General" in workspace.stores.notes.recall(noted, project.privacy).text
    assert Talk(project.snapshot, workspace.store).names("which of those have a helipad") == ["Northgate General"]
    assert (len(workspace.turns()), workspace.take_notices()) == (0, [])
