"""The stored session that a workspace holds, and what each step of its lifecycle does on disk."""

import uuid
from contextlib import suppress
from typing import NamedTuple

from mapchat.conversation.turn import Turn
from mapchat.errors import StorageError
from mapchat.memory.holds import SessionHold
from mapchat.memory.sessions import Session
from mapchat.memory.stores import Stores
from mapchat.project.project import Project


class StoredTurns(NamedTuple):
    turns: tuple[Turn, ...]
    lapsed: bool = False  # whether the session had expired or was cleared from elsewhere, so that a new one began


class HeldSession:
    """Any method may wait for a file lock. For one thread at a time, which is never a GUI's."""

    def __init__(self, stores: Stores) -> None:
        self._stores, self._store = stores, stores.sessions
        self._hold = SessionHold()
        self.id = uuid.uuid4().hex
        self._begun = False

    def read(self) -> StoredTurns:
        if not self._begun:
            return StoredTurns(())
        try:
            if session := self._store.load(self.id):
                return StoredTurns(session.turns)
        except StorageError as error:
            self._store.notify(str(error))
        if self._store.has_expired(self.id):
            self._store.notify(self._store.expiry_notice)
        self._begin_anew()
        return StoredTurns((), lapsed=True)

    def prune(self) -> StoredTurns:
        """Delete every session that has expired, this one included."""
        self._stores.prune()
        return self.read()

    def resume(self, project: Project) -> StoredTurns:
        """Take up the project's latest conversation that no other window has."""
        self._begin_anew()
        for session in self._stores.prune():
            if session.project == project.key and not session.named and self._take(session.id):
                self.id, self._begun = session.id, True
                return StoredTurns(session.turns)
        return StoredTurns(())

    def begin(self, project: Project) -> Session:
        """The session for a question, which is made if need be."""
        if not self._begun:
            self._take(self.id)
        session = self._store.begin(self.id, project.key, project_saved=project.path is not None)
        self._begun = True
        return session

    def move(self, project: Project) -> None:
        if self._begun:
            self._store.move(self.id, project.key)

    def end(self) -> None:
        """Delete the session, and keep a note on it."""
        if ended := self._delete():
            self._stores.keep_note(ended)

    def clear(self, project: Project) -> None:
        """Leave nothing on the project, but for a conversation that another window is holding."""
        self._delete()
        self._store.delete_damaged()
        for session in self._store.sessions():
            if session.project == project.key and (session.named or self._take(session.id)):
                self._store.delete(session.id)
                self._hold.release()
        self._stores.notes.clear(project.key)

    def close(self) -> None:
        self._store.save_held(self.id)
        self._hold.release()

    def _take(self, session_id: str) -> bool:
        return self._hold.take(self._store.path(session_id))

    def _delete(self) -> Session | None:
        ended = None
        if self._begun:
            with suppress(StorageError):  # a file from a later release is left as it is
                ended = self._store.delete(self.id)
        self._begin_anew()
        return ended

    def _begin_anew(self) -> None:
        self._hold.release()
        self.id, self._begun = uuid.uuid4().hex, False
