"""Marks a session as in use by one window, so that a second window on the project starts its own."""

from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from mapchat.storage import make_private_folder


class SessionHold:
    """The system drops the lock when its process dies, so a crash never strands a session."""

    def __init__(self) -> None:
        self._lock: BaseFileLock | None = None

    def take(self, session_file: Path) -> bool:
        """Let go of the last session and hold this one; False if another window has it."""
        self.release()
        lock = FileLock(session_file.with_name(f".{session_file.stem}.hold"), timeout=0, mode=0o600, thread_local=False)
        try:
            make_private_folder(session_file.parent)
            lock.acquire()
        except Timeout:
            return False
        except OSError:  # where nothing can be written, nothing can be overwritten either
            return True
        self._lock = lock
        return True

    def release(self) -> None:
        if self._lock:
            self._lock.release()
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
            self._lock = None
