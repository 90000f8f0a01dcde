"""Atomic, locked, versioned JSON files."""

import json
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from mapchat.errors import DamagedFileError, NewerFormatError, StorageError

LOCK_TIMEOUT_S = 10
MAX_DOCUMENT_BYTES = 256 * 1024**2
# Windows refuses a file for a moment while a virus scanner, an indexer or another reader has it open.
_SHARING_ERRORS = (5, 32, 33)  # access denied, sharing violation, lock violation
_SHARING_WAITS_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)
_scratch: ContextVar[Path | None] = ContextVar("scratch", default=None)


class Value(BaseModel):
    """An immutable value whose JSON keys are in camelCase."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, serialize_by_alias=True, frozen=True, defer_build=True
    )


class Document(Value):
    """The content of one of our files. On disk it starts with its `format` and `version`."""

    FORMAT: ClassVar[str]
    VERSION: ClassVar[int] = 1

    @classmethod
    def upgraded(cls, content: dict[str, Any], version: int) -> dict[str, Any]:
        """The content of a file of an earlier version, as this version has it."""
        return content


D = TypeVar("D", bound=Document)
T = TypeVar("T")


def patiently(operation: Callable[[], T]) -> T:
    """Do something to a file, and again for a second or two while Windows says that another program has it."""
    for wait in _SHARING_WAITS_S:
        try:
            return operation()
        except PermissionError as error:
            # Python's open() gives no Windows code for a sharing violation.
            if getattr(error, "winerror", None) not in _SHARING_ERRORS and os.name != "nt":
                raise
        time.sleep(wait)
    return operation()


def first_problem(error: ValidationError) -> str:
    """One line on what pydantic refused."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def read_document(path: Path, kind: type[D]) -> D | None:
    """Return the file's content, or None if there is no such file."""
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise DamagedFileError(f"{path.name} is far too large to be a MapChat {kind.FORMAT} file.")
        content = json.loads(patiently(path.read_bytes))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise DamagedFileError(f"{path.name} is damaged: it is not valid JSON.") from error
    if not isinstance(content, dict) or content.pop("format", None) != f"mapchat-{kind.FORMAT}":
        raise DamagedFileError(f"{path.name} is not a MapChat {kind.FORMAT} file.")
    version = content.pop("version", None)
    if not isinstance(version, int) or version < 1:
        raise DamagedFileError(f"{path.name} is damaged: it has no format version.")
    if version > kind.VERSION:
        raise NewerFormatError(
            f"{path.name} has {kind.FORMAT} format version {version}, and this MapChat reads up to "
            f"version {kind.VERSION}. The file was left untouched; update MapChat to open it."
        )
    try:
        return kind.model_validate(kind.upgraded(content, version) if version < kind.VERSION else content)
    except ValidationError as error:
        raise DamagedFileError(f"{path.name} is damaged: {first_problem(error)}.") from error
    except (AttributeError, LookupError, TypeError) as error:  # an upgrade met a part of the wrong kind
        raise DamagedFileError(f"{path.name} is damaged: it is not as version {version} wrote it.") from error


def write_document(path: Path, document: Document, *, shared: bool = False) -> None:
    """Replace the file in one step. Unless it is `shared`, only its owner can read it."""
    indent = 1 if shared else None
    head = f'{{"format": "mapchat-{document.FORMAT}", "version": {document.VERSION},'
    content = head + document.model_dump_json(indent=indent).removeprefix("{") + "\n"
    with replacing(path, private=not shared) as draft:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if shared else 0o600)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block ends well."""
    draft = path.with_name(f".{path.stem}.{secrets.token_hex(4)}.draft{path.suffix}")
    try:
        if private:
            make_private_folder(path.parent)
        yield draft
        if not private and path.exists():
            shutil.copymode(path, draft)
        patiently(lambda: draft.replace(path))
    except OSError as error:
        is_held = getattr(error, "winerror", None) in _SHARING_ERRORS
        remedy = " If another program has it open, close it there and try again." if is_held else ""
        raise StorageError(f"Cannot write {path}: {error.strerror or error}.{remedy}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def set_aside(path: Path) -> Path:
    """Rename a damaged file, so that writing a new one loses nothing. Returns its new path; raises OSError."""
    aside = path.with_suffix(f".{secrets.token_hex(3)}.damaged")
    patiently(lambda: path.replace(aside))
    return aside


@contextmanager
def storing_nothing() -> Iterator[None]:
    """Within it, this thread adds nothing to the user's folders: no cache, copy, approval or log."""
    folder = Path(tempfile.gettempdir(), f"mapchat-{secrets.token_hex(8)}")
    token = _scratch.set(folder)
    try:
        yield
    finally:
        _scratch.reset(token)
        shutil.rmtree(folder, ignore_errors=True)


def scratch_folder() -> Path | None:
    """Within `storing_nothing`, the place for what has to be a file until the block ends. It is not made yet."""
    return _scratch.get()


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextmanager
def locked(folder: Path, timeout: float = LOCK_TIMEOUT_S) -> Iterator[None]:
    """Keep other threads and processes from changing the folder's documents meanwhile."""
    lock = FileLock(folder / ".lock", timeout=timeout, mode=0o600)
    try:
        make_private_folder(folder)
        lock.acquire()
    except Timeout as error:
        raise StorageError(f"Another MapChat process keeps {folder} locked. Close it and retry.") from error
    except OSError as error:
        raise StorageError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()
