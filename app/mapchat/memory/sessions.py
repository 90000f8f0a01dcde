"""The session store: one JSON file for each session, pruned by turns and by idle time."""

import hashlib
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, Field

from mapchat.conversation.turn import Turn
from mapchat.errors import DamagedFileError, NewerFormatError, StorageError
from mapchat.progress import checkpoint
from mapchat.settings import Settings
from mapchat.storage import LOCK_TIMEOUT_S, Document, locked, patiently, read_document, set_aside, write_document

Clock = Callable[[], datetime]
_ABANDONED_DRAFT_S = 600
_RETRY_LOCK_S = 0.25  # once a lock has outlasted the full wait, each later step would otherwise wait that long again


def utc_now() -> datetime:
    return datetime.now(UTC)


class Session(Document):
    FORMAT = "session"
    VERSION = 2

    id: str
    project: str | None = Field(None, pattern=r"^[0-9a-f]+$")  # the key of the project that it is about
    project_saved: bool = False
    epoch: str = Field(default_factory=lambda: secrets.token_hex(8))  # tells a session from a later one of its name
    updated_at: AwareDatetime
    turns: tuple[Turn, ...] = ()
    named: bool = False  # by a command's --session; a window never takes such a session up

    @classmethod
    def upgraded(cls, content: dict[str, Any], version: int) -> dict[str, Any]:
        from mapchat.conversation.upgrade import upgraded_turn  # the window starts without the plan language

        return content | {"turns": [upgraded_turn(turn) for turn in content.get("turns", ())]}

    @property
    def name(self) -> str:
        return self.id.removesuffix(f"@{self.project}") if self.named else self.id


def named_session_id(name: str, project: str | None) -> str:
    """One name used with two projects makes two sessions, so that nothing crosses between them."""
    return f"{name}@{project}" if project else name


class SessionStore:
    """Safe across threads and processes. If the disk refuses a write, the session goes on in memory."""

    def __init__(self, settings: Settings, clock: Clock = utc_now) -> None:
        self.settings, self.clock = settings, clock
        self.folder = settings.folders.data / "sessions"
        self.on_expiry: Callable[[Session], None] = lambda session: None
        self._notices: list[str] = []
        self._unsaved: dict[str, Session | None] = {}  # None: deleted here, though not from the disk
        self._parsed: dict[Path, tuple[tuple[int, int, int], Session]] = {}
        self._expired: set[str] = set()
        self._refusal: StorageError | None = None  # why the lock that is now held is not a real one
        self._guard = threading.RLock()  # held while waiting for the file lock
        self._notices_guard = threading.Lock()

    def path(self, session_id: str) -> Path:
        """A name is never used as a path: it gives a readable stub and a digest."""
        stub = re.sub(r"[^a-z0-9]+", "-", session_id.lower())[:24].strip("-") or "session"
        digest = hashlib.sha256(session_id.encode(errors="backslashreplace")).hexdigest()[:20]
        return self.folder / f"{stub}-{digest}.json"

    @property
    def expiry_notice(self) -> str:
        hours = self.settings.session_ttl_hours
        return f"The earlier conversation was idle for longer than {hours:g} hours, and was forgotten."

    def has_expired(self, session_id: str) -> bool:
        return session_id in self._expired

    def notify(self, notice: str) -> None:
        with self._notices_guard:
            self._notices.append(notice)

    def take_notices(self) -> list[str]:
        """What the user has yet to be told: files set aside, and turns that could not be saved."""
        with self._notices_guard:
            notices, self._notices = list(dict.fromkeys(self._notices)), []
        return notices

    def load(self, session_id: str) -> Session | None:
        with self._locked():
            return self._current(session_id)

    def begin(
        self, session_id: str, project: str | None = None, *, project_saved: bool = False, named: bool = False
    ) -> Session:
        """The session, which is made if need be, so that a reset during the question can be noticed."""
        with self._locked():
            session = self._current(session_id)
            if session is None:
                if session_id in self._expired:
                    self._expired.remove(session_id)
                    self.notify(self.expiry_notice)
                session = Session(
                    id=session_id, project=project, project_saved=project_saved, named=named, updated_at=self.clock()
                )
                self._save(session)
            return session

    def append(self, begun: Session, turn: Turn) -> Turn | None:
        """Store the turn and return it numbered; or drop it and return None, if the session was reset meanwhile."""
        with self._locked():
            session = self._current(begun.id, expire=False)
            if session is None or session.epoch != begun.epoch:
                return None
            checkpoint()  # the question may have been stopped during the wait for the lock
            turn = turn.model_copy(update={"number": session.turns[-1].number + 1 if session.turns else 1})
            turns = (*session.turns, turn)[-self.settings.kept_turns :]
            self._save(session.model_copy(update={"turns": turns, "updated_at": self.clock()}))
            return turn

    def move(self, session_id: str, project: str) -> None:
        with self._locked():
            if session := self._current(session_id):
                self._save(session.model_copy(update={"project": project, "project_saved": True}))

    def delete(self, session_id: str) -> Session | None:
        """Return what was deleted."""
        with self._locked():
            session = self._current(session_id)
            self._remove(session_id)
            return session

    def save_held(self, session_id: str) -> None:
        """Write what could not be saved earlier, without the lock: nobody but a session's holder adds to it."""
        with self._guard, suppress(StorageError):
            if session := self._unsaved.get(session_id):
                write_document(self.path(session_id), session)
                del self._unsaved[session_id]

    def delete_damaged(self) -> None:
        """Whose a damaged file was cannot be told, so all of them go."""
        with self._locked():
            for path in [*self.folder.glob("*.damaged"), *self.folder.glob(".*.draft.json")]:
                with suppress(OSError):
                    path.unlink()

    def sessions(self) -> list[Session]:
        """Every live session, the latest first. Deletes those that have expired."""
        with self._locked():
            ids = dict.fromkeys(self._unsaved)
            for path in self.folder.glob("[!.]*.json"):
                try:
                    ids |= {found.id: None} if (found := self._read(path)) else {}
                except StorageError as error:
                    self.notify(str(error))
            self._sweep()
            live = [session for session_id in ids if (session := self._current(session_id))]
        return sorted(live, key=lambda session: session.updated_at, reverse=True)

    def _sweep(self) -> None:
        """What a killed process left behind, and damaged copies once they are as old as an expired session."""
        for pattern, seconds in ((".*.draft.json", _ABANDONED_DRAFT_S), ("*.damaged", self._ttl.total_seconds())):
            for path in self.folder.glob(pattern):
                with suppress(OSError):
                    if time.time() - path.stat().st_mtime > seconds:
                        path.unlink()

    @property
    def _ttl(self) -> timedelta:
        return timedelta(hours=self.settings.kept_hours)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._guard, ExitStack() as stack:
            try:
                stack.enter_context(locked(self.folder, _RETRY_LOCK_S if self._refusal else LOCK_TIMEOUT_S))
                self._refusal = None
            except StorageError as error:  # reading is still safe, since files are replaced whole
                self._refusal = error
            yield

    def _current(self, session_id: str, *, expire: bool = True) -> Session | None:
        session = self._unsaved[session_id] if session_id in self._unsaved else self._read(self.path(session_id))
        if session is None:
            return None
        now = self.clock()
        if expire and now - session.updated_at > self._ttl:
            self._remove(session_id)
            self._expired.add(session_id)
            self.on_expiry(session)
            return None
        # A time in the future means that the clock was set back; idle time then counts from now.
        if len(session.turns) > self.settings.kept_turns or session.updated_at > now + timedelta(minutes=5):
            changes = {"turns": session.turns[-self.settings.kept_turns :], "updated_at": min(now, session.updated_at)}
            self._save(session := session.model_copy(update=changes))
        return session

    def _read(self, path: Path) -> Session | None:
        stamp = _stamp(path)
        if path in self._parsed and self._parsed[path][0] == stamp:
            return self._parsed[path][1]
        try:
            session = read_document(path, Session)
            if session and self.path(session.id) != path:
                raise DamagedFileError(f"{path.name} is damaged: it holds another session.")
        except NewerFormatError:
            raise
        except DamagedFileError as error:
            outcome = "The conversation starts clean."
            with suppress(OSError):
                outcome = f"It was set aside as {set_aside(path).name}, and the conversation starts clean."
            self.notify(f"{error} {outcome}")
            return None
        if session and stamp:
            self._parsed = {path: (stamp, session)}
        return session

    def _save(self, session: Session) -> None:
        path = self.path(session.id)
        try:
            if self._refusal:
                raise self._refusal
            write_document(path, session)
        except StorageError as error:
            self._unsaved[session.id] = session
            self.notify(f"The conversation could not be saved, and may be lost when MapChat quits. {error}")
            return
        self._unsaved.pop(session.id, None)
        self._parsed = {path: (stamp, session)} if (stamp := _stamp(path)) else {}

    def _remove(self, session_id: str) -> None:
        self._unsaved.pop(session_id, None)
        self._parsed = {}
        path = self.path(session_id)
        try:
            if path.exists():
                patiently(path.unlink)
        except OSError as error:
            self._unsaved[session_id] = None
            self.notify(f"The conversation could not be deleted from {path}: {error.strerror}.")


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
