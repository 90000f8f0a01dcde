"""What is stored of conversations, for a script to list, export or clear."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mapchat.conversation.turn import history_of
from mapchat.errors import InputError
from mapchat.memory.sessions import Session, named_session_id
from mapchat.memory.stores import Stores
from mapchat.project.file import project_key_of
from mapchat.settings import load_settings
from mapchat.storage import replacing

_EXPORTED = {"asked_at", "question", "view", "answer"}


class Remembered:
    """The sessions of one name, one project file's sessions and notes or, given neither, all that is stored."""

    def __init__(self, project: Path | None, session: str | None, on_notice: Callable[[str], object]) -> None:
        self._stores = stores = Stores(load_settings())
        key = project_key_of(project) if project else None
        if session is not None:
            stores.sessions.load(named_session_id(session, key))  # refuses a file from a later release by name
        self.sessions = [
            each for each in stores.prune() if session in (None, each.name) and key in (None, each.project)
        ]
        self._projects = [] if session is not None else [key] if key else stores.notes.projects()
        self.notes = [(each, note) for each in self._projects for note in stores.notes.notes(each)]
        for notice in stores.sessions.take_notices():
            on_notice(notice)

    def content(self, *, history: bool = False, turns: bool = False) -> dict[str, Any]:
        """The sessions and notes as JSON data. `history` adds messages, and `turns` each view, query and answer."""
        notes = [
            {"id": note.id, "project": project, "endedAt": note.ended_at.isoformat(), "summary": note.summary_text}
            | {"facts": [fact.text for fact in note.facts], "topics": [topic.text for topic in note.topics]}
            for project, note in self.notes
        ]
        return {"sessions": [_described(each, history=history, turns=turns) for each in self.sessions], "notes": notes}

    def export(self, path: Path) -> None:
        """Write all of it to a file that only its owner can read."""
        content = self.content(history=True, turns=True)
        with replacing(path) as draft:
            draft.touch(0o600)
            draft.write_text(json.dumps(content, ensure_ascii=False, indent=2), encoding="utf-8")

    def clear(self) -> None:
        """Delete all of it, and any damaged sessions."""
        store = self._stores.sessions
        for session in self.sessions:
            store.delete(session.id)
        store.delete_damaged()
        for key in self._projects:
            self._stores.notes.clear(key)
        if problems := store.take_notices():
            raise InputError(" ".join(problems))


def _described(session: Session, *, history: bool, turns: bool) -> dict[str, Any]:
    described: dict[str, Any] = {
        "sessionId": session.name,
        "project": session.project,
        "updatedAt": session.updated_at.isoformat(),
        "turnCount": len(session.turns),
    }
    if history:
        described["history"] = [message.model_dump() for message in history_of(session.turns)]
    if turns:
        described["turns"] = [turn.model_dump(mode="json", include=_EXPORTED) for turn in session.turns]
    return described
