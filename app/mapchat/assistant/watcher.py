"""How a caller follows a model's work on a question, and cuts it short."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mapchat.assistant.reply import Reply


@dataclass(frozen=True)
class Watcher:
    """Callbacks that follow one question. They are called on the answering thread."""

    # Gets the parser's reply before anything is sent. If it raises ProviderError, nothing is.
    before_model: "Callable[[Reply], None]" = lambda builtin: None
    on_wait: Callable[[float], None] = lambda seconds: None  # before a retry
    enough: threading.Event = field(default_factory=threading.Event)  # set it to wait for the model no longer
