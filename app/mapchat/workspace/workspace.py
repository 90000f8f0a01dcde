"""The open project and its conversation. Commands change them, and events say what changed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from mapchat.errors import MapChatError, StorageError
from mapchat.formats.cache.folder import CacheFolder
from mapchat.formats.cache.writer import WRITER
from mapchat.geo.text import and_list
from mapchat.geo.view import View
from mapchat.memory.sessions import Clock, utc_now
from mapchat.memory.stores import Stores
from mapchat.project.features import FeatureSet
from mapchat.project.file import save_project
from mapchat.project.project import Project
from mapchat.project.snapshot import Snapshot
from mapchat.providers.endpoint import endpoint_of, store_key
from mapchat.settings import Settings, save_settings
from mapchat.workspace.chat import Chat
from mapchat.workspace.commands import Command, SetView
from mapchat.workspace.events import Events, Notice, ProjectSwitched, SettingsChanged, changes_between
from mapchat.workspace.history import Direction, History
from mapchat.workspace.jobs import Deliver, JobQueue, OnError
from mapchat.workspace.last_open import LastOpen
from mapchat.workspace.results import Results

T = TypeVar("T")


class Workspace:
    """Used from one thread, on which its events arrive too. Reading a project or a layer is left to the caller.

    Each call returns with its work done, unless `work_in_background` has been called.
    """

    def __init__(self, settings: Settings, clock: Clock = utc_now, project: Project | None = None) -> None:
        self.events = Events()
        self.stores = Stores(settings, clock)
        self.store = self.stores.sessions
        self.project = self.stores.open_project = project or Project()
        self._apply_units()
        self.history = History(self.project)
        self.chat = Chat(self.project, self.stores, self.events, self.do)
        self.last_open = LastOpen(settings.folders.data, self.store.notify)
        # For files that have no lock, so that writing them never waits behind a session's.
        self._writing = JobQueue("state", self._tell_of)
        self._results = Results(lambda: self.snapshot, self.do, self.events)
        self._locating = JobQueue("locating", self._tell_of)
        self._queues = (self._writing, self._locating, self.chat.storing, self.chat.answering, self._results.running)

    def work_in_background(self, deliver: Deliver) -> None:
        """From now on store and answer on threads of its own. `deliver` brings their outcomes back to this one."""
        for queue in self._queues:
            queue.deliver = deliver

    @property
    def busy(self) -> bool:
        return any(queue.busy for queue in self._queues)

    @property
    def settings(self) -> Settings:
        return self.store.settings

    @property
    def snapshot(self) -> Snapshot:
        return self.project.snapshot

    @property
    def has_unseen_instructions(self) -> bool:
        """Whether the project has instructions for the model that the user has yet to approve."""
        instructions = self.project.preferences.instructions
        return self.settings.provider != "builtin" and not self.stores.approvals.covers(instructions)

    def do(self, command: Command[T], action: object = None) -> T:
        """The one way to change the open project. Publishes an event for each part that changed.

        Commands in a row that are given the same object as their `action` are undone as one.
        """
        with self._changing(), self.history.recording(command, action):
            return command.apply(self.project)

    def zoom_to(self, features: FeatureSet, on_nowhere: Callable[[], object] = lambda: None) -> None:
        """`on_nowhere` is called if none has a position. A server is asked where they are in the background."""

        def go(extent: View | None) -> None:
            if extent:
                self.do(SetView(extent.padded(share=0.15, least=0.004)))
            else:
                on_nowhere()

        find = partial(self.snapshot.extent_of, features)
        self._locating.cancel()
        if any((layer := self.snapshot.find(each)) and layer.data.on_server for each in features.layers):
            self._locating.submit(find, go)
        else:
            go(find())

    def undo(self) -> None:
        """Take back the last change, if there is one. A Notice names whatever is then no longer private."""
        self._travel("undo")

    def redo(self) -> None:
        self._travel("redo")

    def _travel(self, direction: Direction) -> None:
        if self.history.name(direction) is None:
            return
        exposed = self.history.exposed_by(direction)
        self._results.running.cancel()
        with self._changing():
            self.history.travel(direction)
        self.run_results()
        if exposed:
            self.events.publish(Notice(f"No longer private, and so open to a language model: {and_list(exposed)}."))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        before = copy(self.project)
        try:
            yield
        finally:
            if self.snapshot.layers != before.snapshot.layers and self.project.privacy != before.privacy:
                self.chat.forget_private()
            self.events.publish(*changes_between(before, self.project))
            self._warn_of_lost_marks(before.snapshot)
            if self.snapshot.layers != before.snapshot.layers:
                self.run_results()

    def run_results(self) -> None:
        """Work out the layers whose plans have not run on their sources as they are now."""
        self._results.refresh()

    def start_with(self, project: Project) -> None:
        """Show the first project, and take up its conversation unless another window has it."""
        self._show(project, ending=False)

    def switch_to(self, project: Project) -> None:
        """New Project, Close Project and Open: the conversation ends with the project."""
        self._show(project, ending=True)
        self._writing.submit(self.last_open.note_open(project))

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """The file, which has no lock, is written when this returns. Under a new path the conversation moves too."""
        before = copy(self.project)
        save_project(self.project, path, overwrite=overwrite)
        self.history.note_saved()
        if self.project.key != before.key:
            self.chat.follow_new_path()
        self.last_open.note_recent(self.project)
        self._writing.submit(self.last_open.note_open(self.project))
        self.events.publish(*changes_between(before, self.project))

    def change_settings(
        self, changes: Mapping[str, Any], on_done: Callable[[], object], on_error: OnError, *, key: str = ""
    ) -> None:
        """Store the changes, and a `key` for the provider that they name, then put them in force."""

        def done(settings: Settings) -> None:
            self.store.settings = settings
            self._apply_units()
            self.events.publish(SettingsChanged())
            self.chat.refresh()
            on_done()

        self._writing.submit(partial(_stored_settings, self.settings, changes, key), done, on_error)

    def report_notices(self) -> None:
        """Publish what the stores have to say, after they were used directly."""
        self.events.publish(*map(Notice, self.store.take_notices()))

    def remember(self, layout: dict[str, str]) -> bool:
        """Before quitting: write down what is open, and return whether that worked. It waits for no lock."""
        try:
            self._writing.wait_for(self.last_open.note_open(self.project, layout))
        except StorageError as error:
            self._tell_of(error)
            return False
        return True

    def close(self) -> None:
        """Blocks until everything is written, so a window hides first."""
        self.events.clear()
        self._results.running.cancel()
        self._results.running.close()
        self._locating.cancel()
        self._locating.close()
        self._writing.close()
        self.chat.close()

    def _show(self, project: Project, *, ending: bool) -> None:
        self.project, self.history = project, History(project)
        self._apply_units()
        self.last_open.note_recent(project)
        self.events.publish(ProjectSwitched(), *changes_between(None, project))
        self.chat.follow(project, ending=ending)
        self._warn_of_lost_marks(Snapshot())
        self._locating.cancel()
        self._results.running.cancel()
        self.run_results()

    def _apply_units(self) -> None:
        self.project.snapshot = replace(self.snapshot, units=self.settings.units)

    def _warn_of_lost_marks(self, before: Snapshot) -> None:
        fresh = (
            layer
            for layer in self.snapshot.layers
            if layer.entry.private_fields and all(layer.data is not old.data for old in before.layers)
        )
        self.events.publish(*(Notice(warning) for layer in fresh if (warning := layer.privacy_warning)))

    def _tell_of(self, error: MapChatError) -> None:
        self.events.publish(Notice(str(error)))


def _stored_settings(settings: Settings, changes: Mapping[str, Any], key: str) -> Settings:
    changed = settings.model_copy(update=changes)
    if changed.provider != "builtin" and ("base_url" in changes or key):
        endpoint = endpoint_of(changed)  # refuses an address that cannot work
        if key:
            store_key(endpoint, key)
    stored = save_settings(settings, changes)
    if stored.layer_cache_gb < settings.layer_cache_gb:
        WRITER.finish(0)  # what waits was let in under the old bound
        CacheFolder.of(stored).trim()
    return stored
