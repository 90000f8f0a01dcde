"""Holds the lock on the sessions, as another process might."""

from concurrent.futures import ThreadPoolExecutor

from filelock import FileLock


class SessionsLock:
    def __init__(self, data_dir):
        self._folder = data_dir / "sessions"
        self._lock = FileLock(self._folder / ".lock", thread_local=False)

    def take(self):
        self._folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(1) as pool:  # the window's tests allow no lock on the GUI thread
            pool.submit(self._lock.acquire, 30).result()

    def release(self):
        self._lock.release()
