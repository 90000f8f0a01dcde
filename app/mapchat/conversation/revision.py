"""An earlier answer's plan, edited to be asked again."""

from dataclasses import dataclass

from mapchat.conversation.turn import Turn


@dataclass(frozen=True)
class Revision:
    of: Turn
    plan: str
    question: str  # what the conversation shows for it
