import queue
from dataclasses import replace

import pytest

from mapchat.project.file import save_project
from mapchat.project.opening import open_sources
from mapchat.settings import load_settings
from mapchat.workspace.events import Event
from mapchat.workspace.workspace import Workspace
from support.data import WHOLE_TOWN


@pytest.fixture
def workspace(town_files, tmp_path, clock):
    """On the town, saved as a project."""
    project = open_sources(town_files)
    project.snapshot = replace(project.snapshot, view=WHOLE_TOWN)
    save_project(project, tmp_path / "town.mapchat")
    workspace = Workspace(load_settings(), clock)
    workspace.start_with(project)
    yield workspace
    workspace.close()


@pytest.fixture
def events(workspace):
    published = []
    workspace.events.subscribe(Event, published.append)
    return published


class Mail:
    """Outcomes from the workspace's threads, which wait until the test has them delivered."""

    def __init__(self, workspace):
        self._workspace, self._calls = workspace, queue.SimpleQueue()
        workspace.work_in_background(self._calls.put)

    def deliver_one(self):
        self._calls.get(timeout=60)()

    def deliver_all(self):
        while self._workspace.busy:
            self.deliver_one()

    def ask(self, text):
        self._workspace.chat.ask(text)
        self.deliver_all()


@pytest.fixture
def mail(workspace):
    return Mail(workspace)
