"""The stores together: a session that expires leaves a note."""

from mapchat.errors import StorageError
from mapchat.memory.approvals import Approvals
from mapchat.memory.recall import NoteStore
from mapchat.memory.sessions import Clock, Session, SessionStore, utc_now
from mapchat.project.privacy import Privacy
from mapchat.project.project import Project
from mapchat.settings import Settings


class Stores:
    def __init__(self, settings: Settings, clock: Clock = utc_now) -> None:
        self.sessions = SessionStore(settings, clock)
        self.notes = NoteStore(settings.folders.data, clock)
        self.approvals = Approvals(settings.folders.data)
        self.open_project: Project | None = None  # whose marks of privacy are known
        self.sessions.on_expiry = self.keep_note

    @property
    def settings(self) -> Settings:
        return self.sessions.settings

    def keep_note(self, ended: Session) -> None:
        project = self.open_project if self.open_project and self.open_project.key == ended.project else None
        try:
            if self.settings.recall and self.notes.add(ended, project.privacy if project else Privacy()) and project:
                self.sessions.notify(
                    f"A note on the conversation in {project.title} was kept, for “What did we do last time?”."
                )
        except StorageError as error:
            self.sessions.notify(f"No note could be kept on the conversation that ended. {error}")

    def prune(self) -> list[Session]:
        """Delete what has expired, and return the sessions that remain."""
        live = self.sessions.sessions() if self.sessions.folder.exists() else []
        for project in self.notes.projects():
            self.notes.notes(project)
        return live
