"""Sessions that are held in memory alone, and end with the process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mapchat.memory.sessions import Session, SessionStore
from mapchat.settings import Settings

MOST_SESSIONS = 100


class TransientSessions(SessionStore):
    """With a stored session's limits on turns and idle time. Beyond MOST_SESSIONS, the least recently used goes."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._held: dict[Path, Session] = {}

    def sessions(self) -> list[Session]:
        with self._guard:
            return [*reversed(self._held.values())]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._guard:
            yield

    def _read(self, path: Path) -> Session | None:
        return self._held.get(path)

    def _save(self, session: Session) -> None:
        self._remove(session.id)
        self._held[self.path(session.id)] = session
        if len(self._held) > MOST_SESSIONS:
            del self._held[next(iter(self._held))]

    def _remove(self, session_id: str) -> None:
        self._held.pop(self.path(session_id), None)
