"""The way into the assistant. It is imported on first use, so that the window shows without waiting for it."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from mapchat.assistant.question import Question
from mapchat.assistant.watcher import Watcher
from mapchat.memory.sessions import SessionStore

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply


def reply_to(
    question: Question,
    store: SessionStore,
    on_text: Callable[[str], None] = lambda text: None,
    watcher: Watcher | None = None,
) -> "Reply":
    """Answer the question and store its turn. `on_text` gets a model's reply so far."""
    from mapchat.assistant.conversation import ask

    return ask(question, store, on_text, watcher)


def warm_up() -> None:
    """Does now what the first answer would otherwise wait for. It takes about half a second."""
    import_module("mapchat.assistant.conversation")
    import_module("mapchat.engine.running").warm_up()
