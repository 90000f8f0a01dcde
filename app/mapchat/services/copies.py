"""The copies on disk. Nothing here uses the network, so a project opens without it."""

import filecmp
import hashlib
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import AwareDatetime

from mapchat.errors import StorageError
from mapchat.formats.source import Remote, Source
from mapchat.services.offers import Fetched, file_name
from mapchat.settings import user_folders
from mapchat.storage import Document, make_private_folder, patiently, read_document, scratch_folder, write_document

_DRAFT = "draft-"
_ABANDONED_S = 24 * 3600


class CopyFile(Document):
    """Lies beside a copy's folder."""

    FORMAT = "copy"

    file: str
    name: str  # as in `Fetched`
    fetched: AwareDatetime


def record_of(remote: Remote) -> CopyFile | None:
    """None unless there is a copy."""
    with suppress(StorageError):
        record = read_document(_folder(remote).with_suffix(".json"), CopyFile)
        return record if record and path_of(remote, record.file).is_file() else None
    return None


def path_of(remote: Remote, name: str) -> Path:
    return _folder(remote) / file_name(name)


def located(source: Source) -> Source:
    """With the path and the age of this machine's copy, if it is from a server. With no copy it has no age."""
    if source.remote is None:
        return source
    record = record_of(source.remote)
    remote = source.remote.model_copy(update={"fetched": record and record.fetched, "failure": "", "on_server": False})
    path = path_of(remote, record.file if record else source.path.name)
    return source.model_copy(update={"path": path, "remote": remote})


def kept_on_server(source: Source) -> Source:
    """For a table that was just found to be too large to copy."""
    assert source.remote
    remote = source.remote.model_copy(update={"fetched": datetime.now(UTC), "failure": "", "on_server": True})
    return source.model_copy(update={"remote": remote})


@contextmanager
def draft_folder() -> Iterator[Path]:
    """On the same disk as the copies. Those that a crash left behind are deleted."""
    try:
        make_private_folder(_root())
        for old in _root().glob(f"{_DRAFT}*"):
            with suppress(OSError):
                if time.time() - old.stat().st_mtime > _ABANDONED_S:
                    shutil.rmtree(old)
        with TemporaryDirectory(prefix=_DRAFT, dir=_root(), ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise StorageError(f"Cannot keep a copy in {_root()}: {error.strerror or error}.") from error


def keep(remote: Remote, fetched: Fetched, check: Callable[[Path], object]) -> None:
    """Make it the copy. An older one gives way only if `check` raises nothing for the new file.

    One with the same content stays as it is, and so do its fingerprint and the earlier answers that rest on that.
    """
    if scratch := scratch_folder():
        make_private_folder(scratch / _folder(remote).name)
    old, target = record_of(remote), path_of(remote, fetched.file.name)
    if not (target.is_file() and filecmp.cmp(fetched.file, target, shallow=False)):
        if old:
            check(fetched.file)
        make_private_folder(target.parent)
        fetched.file.chmod(0o600)
        patiently(lambda: fetched.file.replace(target))
    record = CopyFile(file=target.name, name=fetched.name, fetched=datetime.now(UTC))
    write_document(target.parent.with_suffix(".json"), record)
    if old and old.file.casefold() != target.name.casefold():
        path_of(remote, old.file).unlink(missing_ok=True)


def discard(remote: Remote) -> None:
    """Delete its copy, if it has one. Where nothing is stored, nothing is deleted either."""
    if scratch_folder():
        return
    _folder(remote).with_suffix(".json").unlink(missing_ok=True)
    shutil.rmtree(_folder(remote), ignore_errors=True)


def _root() -> Path:
    """Where new copies go."""
    return scratch_folder() or _lasting_root()


def _lasting_root() -> Path:
    """Not in the cache dir: offline, a copy cannot be made again."""
    return user_folders().data / "copies"


def _folder(remote: Remote) -> Path:
    name = hashlib.blake2b(remote.identity.encode(errors="replace"), digest_size=12).hexdigest()
    return _root() / name if (_root() / name).exists() else _lasting_root() / name
