"""Asks one question: grounds it, answers it and stores the turn. Safe to call from any thread."""

from dataclasses import dataclass

from mapchat.chat.builtin import answer_builtin
from mapchat.chat.reply import Reply
from mapchat.conversation.request import Request
from mapchat.conversation.turn import Turn, history_of
from mapchat.errors import InputError
from mapchat.grounding.context import build_context
from mapchat.memory.sessions import Session, SessionStore
from mapchat.progress import checkpoint
from mapchat.project.snapshot import Snapshot
from mapchat.settings import Settings

MAX_QUESTION_CHARACTERS = 4000


@dataclass(frozen=True)
class Question:
    """Everything that an answer depends on, fixed at the moment of asking."""

    text: str
    snapshot: Snapshot
    session: Session | None = None  # without one there is no history, and nothing is stored

    @property
    def turns(self) -> tuple[Turn, ...]:
        return self.session.turns if self.session else ()


def checked_question(text: str) -> str:
    text = text.encode(errors="replace").decode().strip()
    if not text:
        raise InputError("The question is empty. Type a question, such as “What am I looking at?”")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(
            f"The question has {len(text):,} characters, and the limit is {MAX_QUESTION_CHARACTERS:,}. Shorten it."
        )
    return text


def build_request(question: Question, settings: Settings) -> Request:
    context = build_context(
        question.snapshot,
        question.text,
        max_features=settings.max_features_in_extent,
        max_tokens=settings.max_context_tokens,
    )
    session_id = question.session.id if question.session else None
    return Request(
        session_id=session_id, history=history_of(question.turns), question=question.text, map_context=context
    )


def ask(question: Question, store: SessionStore) -> Reply:
    """Raises MapChatError for a failure, in which case nothing is stored."""
    reply = answer_builtin(
        question.text, question.snapshot, question.turns, "Nothing is remembered from earlier conversations."
    )
    reply.request = build_request(question, store.settings)
    checkpoint()
    if question.session:
        reply.turn = store.append(question.session, reply.as_turn(question.text, question.snapshot))
    return reply
