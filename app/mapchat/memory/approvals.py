"""Which project instructions and servers the user has approved. A project file from elsewhere could say anything."""

import hashlib
from contextlib import suppress
from pathlib import Path

from mapchat.errors import DamagedFileError, StorageError
from mapchat.storage import Document, read_document, scratch_folder, write_document

_KEPT = 500


class ApprovalsFile(Document):
    FORMAT = "approvals"

    digests: tuple[str, ...] = ()


class Approvals:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "approvals.json"
        self._given: set[str] = set()  # good for this run even if the disk refuses them

    def covers(self, instructions: str) -> bool:
        with suppress(StorageError):
            self._given.update(self._stored())
        return not instructions.strip() or _digest(instructions) in self._given

    def accept(self, instructions: str) -> None:
        """Approves the instructions for this run, without touching the disk."""
        self._given.add(_digest(instructions))

    def give(self, instructions: str) -> None:
        """Approves the instructions for this run and later ones."""
        self.accept(instructions)
        if scratch_folder():
            return
        with suppress(StorageError):
            write_document(self._path, ApprovalsFile(digests=(*self._stored(), _digest(instructions))[-_KEPT:]))

    def _stored(self) -> tuple[str, ...]:
        try:
            return (read_document(self._path, ApprovalsFile) or ApprovalsFile()).digests
        except DamagedFileError:
            return ()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
