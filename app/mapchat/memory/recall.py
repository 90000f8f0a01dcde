"""Keeps each saved project's last notes, and merges them for a new conversation."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import humanize

from mapchat.conversation.tokens import estimate_tokens
from mapchat.errors import StorageError
from mapchat.memory.analyses import Analysis
from mapchat.memory.notes import MAX_ANALYSES, MAX_FACTS, MAX_TOPICS, Note, bulleted, distinct, note_on
from mapchat.memory.sessions import Clock, Session, utc_now
from mapchat.project.privacy import Privacy
from mapchat.storage import patiently, read_document, write_document

NOTES_KEPT = 3
KEPT_FOR = timedelta(days=90)
MAX_RECALL_TOKENS = 350
_EARLIER_TOLD = 2


@dataclass(frozen=True)
class Recall:
    age: str
    summary: str
    facts: list[str]
    topics: list[str]
    analyses: list[Analysis] = field(default_factory=list)  # the latest first

    @property
    def text(self) -> str:
        """Within MAX_RECALL_TOKENS, for which whole lines are left out. It has no plans."""
        earlier = [each.text for each in self.analyses if each.text not in self.summary][:_EARLIER_TOLD]
        facts, topics = list(self.facts), list(self.topics)
        while True:
            lines = [f"Last conversation, {self.age}: {self.summary}"]
            lines += bulleted("Analyses before that:", earlier)
            lines += bulleted("Key facts, true of the view at the time:", facts)
            lines += [f"Topics: {', '.join(topics)}"] if topics else []
            if estimate_tokens(text := "\n".join(lines)) <= MAX_RECALL_TOKENS or len(lines) == 1:
                return text
            max((earlier, facts, topics), key=lambda part: len(part) / (2 if part is topics else 1)).pop()


def analyses_in(notes: Sequence[Note], privacy: Privacy) -> list[Analysis]:
    """The notes' analyses that may be shown, the latest first and without repeats."""
    return distinct((each for note in notes for each in note.public(privacy).analyses), MAX_ANALYSES)


class NoteStore:
    """One file for each note, so that a damaged one costs no other."""

    def __init__(self, data_dir: Path, clock: Clock = utc_now) -> None:
        self.folder, self._clock = data_dir / "recall", clock
        self._without_notes: set[str] = set()

    def had_none(self, project: str) -> bool:
        """Whether it had no notes when they were last read. This reads no file, so the window's thread may ask."""
        return project in self._without_notes

    def projects(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("*") if path.is_dir())

    def _path(self, project: str, note: Note) -> Path:
        return self.folder / project / f"{note.id}.json"

    def add(self, session: Session, privacy: Privacy) -> Note | None:
        """Stores and returns a note on the session. None if there is nothing to note, or its project is not saved."""
        note = note_on(session.turns, session.updated_at, secrets.token_hex(8), privacy)
        if note is None or not (session.project and session.project_saved):
            return None
        write_document(self._path(session.project, note), note)
        self.notes(session.project)
        return note

    def notes(self, project: str) -> list[Note]:
        """The latest first. Deletes those that are too many or too old, and skips any that cannot be read."""
        found = []
        for path in (self.folder / project).glob("[!.]*.json"):
            with suppress(StorageError):
                found += [note] if (note := read_document(path, Note)) and note.id == path.stem else []
        found.sort(key=lambda note: note.ended_at, reverse=True)
        kept = [note for note in found[:NOTES_KEPT] if self._clock() - note.ended_at <= KEPT_FOR]
        for note in found[len(kept) :]:
            with suppress(StorageError):
                self.delete(project, note)
        (self._without_notes.discard if kept else self._without_notes.add)(project)
        return kept

    def delete(self, project: str, note: Note) -> None:
        _unlink(self._path(project, note))

    def clear(self, project: str) -> None:
        """Damaged notes go too."""
        for path in list((self.folder / project).glob("*")):
            _unlink(path)
        with suppress(OSError):
            (self.folder / project).rmdir()

    def forget_private(self, project: str, privacy: Privacy) -> None:
        for note in self.notes(project):
            if (public := note.public(privacy)) != note:
                write_document(self._path(project, note), public)

    def recall(self, project: str, privacy: Privacy) -> Recall | None:
        notes = [note.public(privacy) for note in self.notes(project)]
        if not notes:
            return None
        return Recall(
            age=humanize.naturaltime(max(self._clock() - notes[0].ended_at, timedelta())).replace("now", "just now"),
            summary=notes[0].summary_text,
            facts=[remark.text for remark in distinct((fact for note in notes for fact in note.facts), MAX_FACTS)],
            topics=[remark.text for remark in distinct((topic for note in notes for topic in note.topics), MAX_TOPICS)],
            analyses=analyses_in(notes, privacy),
        )


def _unlink(path: Path) -> None:
    try:
        patiently(lambda: path.unlink(missing_ok=True))
    except OSError as error:
        raise StorageError(f"Cannot delete the note {path}: {error.strerror}.") from error
