"""The open project's conversation: asking, stopping and starting afresh, without waiting for the disk."""

import threading
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from mapchat.assistant.question import Question, checked_question
from mapchat.assistant.watcher import Watcher
from mapchat.conversation.revision import Revision
from mapchat.conversation.turn import Turn
from mapchat.errors import InputError, MapChatError, ProviderError
from mapchat.geo.view import is_resized
from mapchat.memory.notes import Note
from mapchat.memory.stores import Stores
from mapchat.project.project import Project
from mapchat.providers.destination import Destination, confirmed_destination, destination
from mapchat.settings import Settings
from mapchat.workspace.answer_commands import ApplyAnswer
from mapchat.workspace.answering import reply_to
from mapchat.workspace.commands import Command, Highlight, SetView
from mapchat.workspace.events import (
    Answered,
    AnswerPreviewed,
    AnswerProgressed,
    ConversationChanged,
    ConversationReset,
    DestinationChanged,
    Events,
    Notice,
    QuestionAsked,
    QuestionFailed,
    RetryAwaited,
)
from mapchat.workspace.held_session import HeldSession, StoredTurns
from mapchat.workspace.jobs import Call, JobQueue, OnError

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply

T = TypeVar("T")
_CLEARED_MEANWHILE = "The conversation was cleared from elsewhere before this was answered."


@dataclass(eq=False)
class _Asking:
    """One asking of a question. The same text asked again is another."""

    text: str
    on_text: Callable[[str], None]
    told: Destination  # where the user had been told that it would go
    enough: threading.Event = field(default_factory=threading.Event)
    has_highlight: bool = False  # from its preview


class Chat:
    """Used from the workspace's own thread, which it never blocks before `close`.

    All that touches sessions and notes runs in order on `storing`, and answers are worked out on `answering`.
    """

    def __init__(self, project: Project, stores: Stores, events: Events, do: Callable[[Command[None]], None]) -> None:
        self._project, self._stores, self._events, self._do = project, stores, events, do
        self.storing, self.answering = JobQueue("store", self._tell_of), JobQueue("chat", self._tell_of)
        self.destination = destination(stores.settings)  # as the user has been told it
        self.turns: tuple[Turn, ...] = ()  # as last read from the store
        self.revision: Revision | None = None  # if that is what the latest question was
        self._session = HeldSession(stores)  # for `storing` alone
        self._resets = 0  # what was read before a reset is never shown after it
        self._asking: _Asking | None = None
        self._untold: list[str] = []

    @property
    def session_id(self) -> str:
        """After a reset it changes once the old session is deleted."""
        return self._session.id

    @property
    def is_asking(self) -> bool:
        return self._asking is not None

    def ask(self, text: str, on_text: Callable[[str], None] = lambda text: None) -> None:
        """Ask about the map as it is now. Ends with Answered, QuestionFailed or ConversationReset.

        `on_text` gets a model's reply so far, on the answering thread. Raises InputError if it cannot be asked.
        """
        self._begin(checked_question(text), on_text, None)

    def revise(self, revision: Revision) -> None:
        """As `ask`, for an earlier answer's plan with an edit. A map that was moved goes back to its view."""
        self._begin(revision.question, lambda text: None, revision)
        if (view := self._project.snapshot.view) != revision.of.view and not is_resized(revision.of.view, view):
            self._do(SetView(revision.of.view))

    def _begin(self, text: str, on_text: Callable[[str], None], revision: Revision | None) -> None:
        if self._asking:
            raise InputError("Another question is being answered. Wait for it, or stop it.")
        asking = self._asking = _Asking(text, on_text, self.destination)
        self.revision = revision
        prepare = partial(self._prepare, text, copy(self._project), revision)
        self._events.publish(QuestionAsked(text))
        self._store(prepare, partial(self._answer, asking), partial(self._fail, asking))

    def stop(self) -> None:
        if self._asking:
            self._give_up(self._asking, "Stopped.", stopped=True)

    def keep_preview(self) -> None:
        """Wait for the model no longer, and end the question with the built-in answer."""
        if self._asking:
            self._asking.enough.set()

    def set_destination(self, settings: Settings, found: Destination) -> None:
        """Say where questions go, unless the `settings` that it was worked out from have been replaced."""
        if settings is self._stores.settings:
            self.destination = found
            self._events.publish(DestinationChanged())

    def new_conversation(self) -> None:
        self._reset()
        self._store(self._session.end)

    def clear_memory(self) -> None:
        """Delete the project's conversations and notes."""
        self._reset()
        self._store(partial(self._session.clear, copy(self._project)))

    def refresh(self) -> None:
        self._read(self._session.read)

    def prune(self) -> None:
        """Expire idle sessions, this one included. It is skipped while there is other work, so calls never pile up."""
        if not self._asking and not self.storing.busy:
            self._read(self._session.prune)

    def read_notes(self, on_done: Callable[[list[Note]], object]) -> None:
        self._store(partial(self._stores.notes.notes, self._project.key), on_done)

    def delete_note(self, note: Note, on_error: OnError) -> None:
        self._store(partial(self._stores.notes.delete, self._project.key, note), on_error=on_error)

    def approve(self, instructions: str) -> None:
        """Let these project instructions go to a model, from now on."""
        self._stores.approvals.accept(instructions)
        self._store(partial(self._stores.approvals.give, instructions))

    def follow(self, project: Project, *, ending: bool) -> None:
        """Take up another project's conversation, after `ending` this one or leaving it stored."""
        self._reset()
        if ending:
            self._store(self._session.end)
        self._project = project
        self._read(partial(self._session.resume, copy(project)))

    def follow_new_path(self) -> None:
        """After Save As, the conversation belongs to the new project."""
        self._store(partial(self._session.move, copy(self._project)))

    def forget_private(self) -> None:
        """Remove from the notes on disk whatever used a field that is private now."""
        self._store(partial(self._stores.notes.forget_private, self._project.key, self._project.privacy))

    def close(self) -> None:
        """Drop a question on its way, and block until all that was shown is written."""
        self._asking = None
        self.answering.cancel()
        self.answering.close()
        self.storing.submit(self._session.close)
        self.storing.close()

    def _prepare(self, text: str, project: Project, revision: Revision | None) -> tuple[StoredTurns, Question]:
        stored = self._session.read()
        question = replace(Question.in_project(text, project, self._stores, self._session.begin(project)), on_card=True)
        return stored, question.revising(revision) if revision else question

    def _answer(self, asking: _Asking, prepared: tuple[StoredTurns, Question]) -> None:
        stored, question = prepared
        if asking is self._asking:
            self._show(stored)
            watcher = Watcher(
                partial(self._before_model, asking, question),
                lambda seconds: self._post(asking, partial(self._events.publish, RetryAwaited(seconds))),
                asking.enough,
            )
            self.answering.submit(
                partial(reply_to, question, self._stores.sessions, asking.on_text, watcher),
                lambda reply: self._store(self._session.read, partial(self._finish, asking, question, reply)),
                partial(self._fail, asking),
                lambda done: self._events.publish(AnswerProgressed(done)),
            )

    def _before_model(self, asking: _Asking, question: Question, builtin: "Reply") -> None:
        """Previews the parser's answer and confirms the destination, each time. It runs on the answering thread."""
        if builtin.answer.status == "answered":
            turn = builtin.as_turn(question.text, question.snapshot)
            self._post(asking, partial(self._preview, asking, question, builtin, turn))
        found = confirmed_destination(question.settings)
        self._post(asking, partial(self.set_destination, question.settings, found))
        if found.elsewhere and found.elsewhere != asking.told.elsewhere:
            raise ProviderError(
                f"The model runs {found.elsewhere}, which had not been shown, so nothing was sent. "
                "Retry to send the question there, or choose another model."
            )

    def _post(self, asking: _Asking, call: Call) -> None:
        """From the answering thread: make the call on the workspace's own, unless the question has ended by then."""
        deliver = self.answering.deliver or (lambda now: now())
        deliver(lambda: asking is self._asking and call())

    def _preview(self, asking: _Asking, question: Question, builtin: "Reply", turn: Turn) -> None:
        asking.has_highlight = builtin.features is not None
        self._events.publish(AnswerPreviewed(turn))
        self._do(ApplyAnswer(question.snapshot, builtin.features, ()))

    def _end(self, asking: _Asking) -> None:
        self._asking = None
        if asking.has_highlight:
            self._do(Highlight())

    def _finish(self, asking: _Asking, question: Question, reply: "Reply", stored: StoredTurns) -> None:
        if asking is not self._asking:
            return
        self._show(stored)
        if reply.turn is None or stored.lapsed:
            self._give_up(asking, _CLEARED_MEANWHILE)
            return
        self._end(asking)
        self._events.publish(Answered(question, reply))
        self._do(
            ApplyAnswer(
                question.snapshot, reply.features, reply.answer.actions, reply.defined, reply.uses, reply.layers
            )
        )

    def _fail(self, asking: _Asking, error: MapChatError) -> None:
        if asking is self._asking:
            self._give_up(asking, str(error))

    def _give_up(self, asking: _Asking, reason: str, *, stopped: bool = False) -> None:
        self._end(asking)
        self.answering.cancel()
        self._events.publish(QuestionFailed(asking.text, reason, stopped))
        self.refresh()

    def _reset(self) -> None:
        self._resets += 1
        self._asking = None
        self.answering.cancel()
        self._show(StoredTurns((), lapsed=True))

    def _read(self, read: Callable[[], StoredTurns]) -> None:
        resets = self._resets
        self._store(read, lambda stored: self._show(stored) if resets == self._resets else None)

    def _show(self, stored: StoredTurns) -> None:
        changed, self.turns = stored.turns != self.turns, stored.turns
        if changed:
            self._events.publish(ConversationChanged())
        if stored.lapsed:
            self._events.publish(ConversationReset())
            self._do(Highlight())

    def _store(
        self,
        work: Callable[[], T],
        on_done: Callable[[T], object] = lambda result: None,
        on_error: OnError | None = None,
    ) -> None:
        """Queue work on the stores. A note that it keeps goes by the project as it is now, not as it will be then."""
        project = copy(self._project)

        def run() -> tuple[T, list[str]]:
            self._stores.open_project = project
            return work(), self._stores.sessions.take_notices()

        def done(outcome: tuple[T, list[str]]) -> None:
            on_done(outcome[0])
            self._tell(*outcome[1])

        self.storing.submit(run, done, on_error)

    def _tell_of(self, error: MapChatError) -> None:
        self._tell(str(error))

    def _tell(self, *notices: str) -> None:
        """Publishes the notices. Those that come up during a question follow its answer, each once."""
        self._untold += notices
        if not self._asking:
            untold, self._untold = self._untold, []
            self._events.publish(*map(Notice, dict.fromkeys(untold)))
