"""A recall note: what is kept of a conversation once it has ended. No model is needed to write one."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime

from pydantic import AwareDatetime, Field

from mapchat.conversation.turn import Turn
from mapchat.geo.text import counted, one_line
from mapchat.project.privacy import Privacy
from mapchat.storage import Document, Value

MAX_FACTS = 5
MAX_TOPICS = 10
_FACT_CHARACTERS = 130
_SUMMARY_CHARACTERS = 220
_TOPIC_CHARACTERS = 30
_EMAIL = re.compile(r"[^\s@“”\"(),;]+@[\w-]+(?:\.[\w-]+)+")
# Seven or more digits in groups, unless they make a date, a decimal or a figure with thousands separators.
_PHONE = re.compile(r"(?<![\w.,])(?!\d{4}-\d\d-\d\d\b)(?!-?\d+\.\d+(?![.\d-]))\+?\(?\d(?:[ ./()-]{0,3}\d){6,14}(?!\d)")


class Remark(Value):
    text: str
    uses: dict[str, list[str]] = Field(default_factory=dict)  # fields by layer id, in case one becomes private


class Note(Document):
    FORMAT = "recall"

    id: str = Field(pattern=r"^[\w-]+$")
    ended_at: AwareDatetime
    summary: list[Remark]  # its sentences
    facts: list[Remark]
    topics: list[Remark]

    def public(self, privacy: Privacy) -> "Note":
        def kept(remarks: list[Remark]) -> list[Remark]:
            return [remark for remark in remarks if not privacy.covers(remark.uses)]

        return self.model_copy(
            update={"summary": kept(self.summary), "facts": kept(self.facts), "topics": kept(self.topics)}
        )

    def as_text(self) -> str:
        lines = [
            f"{self.ended_at.astimezone():%Y-%m-%d %H:%M}. {self.summary_text}",
            *(f"• {fact.text}" for fact in self.facts),
        ]
        return "\n".join(
            [*lines, f"Topics: {', '.join(topic.text for topic in self.topics)}"] if self.topics else lines
        )

    @property
    def summary_text(self) -> str:
        return " ".join(remark.text for remark in self.summary)


def without_contacts(text: str) -> str:
    return _PHONE.sub("[phone]", _EMAIL.sub("[e-mail]", text))


def distinct(remarks: Iterable[Remark], most: int) -> list[Remark]:
    found: dict[str, Remark] = {}
    for remark in remarks:
        found.setdefault(remark.text.casefold(), remark)
    return list(found.values())[:most]


def note_on(turns: Sequence[Turn], ended_at: datetime, note_id: str, privacy: Privacy) -> Note | None:
    """None if nothing was said that is worth keeping and may be kept."""
    usable = [
        t
        for t in reversed(turns)
        if t.answer.status == "answered" and not (t.private or t.about_memory or privacy.covers(t.uses))
    ]
    if not usable:
        return None
    summary = [
        Remark(text=f"{counted(len(turns), 'question')} in all."),
        _remark(f"The last was: {usable[0].question}", usable[0], _SUMMARY_CHARACTERS),
    ]
    facts = (
        _remark(_gist(turn), turn, _FACT_CHARACTERS)
        for turn in usable
        if not turn.answer.actions and not turn.answer.unverified
    )
    topics = (_remark(topic, turn, _TOPIC_CHARACTERS) for turn in usable for topic in _topics(turn))
    return Note(
        id=note_id,
        ended_at=ended_at,
        summary=summary,
        facts=distinct(facts, MAX_FACTS),
        topics=distinct(topics, MAX_TOPICS),
    )


def _remark(text: str, turn: Turn, most: int) -> Remark:
    text = without_contacts(one_line(text))
    return Remark(text=text if len(text) <= most else text[: most - 1].rsplit(" ", 1)[0] + "…", uses=turn.uses)


def _gist(turn: Turn) -> str:
    """A computed answer says what it counts; a model's needs its question beside it."""
    return turn.answer.text if turn.provider == "builtin" else f"{turn.question} – {turn.answer.text}"


def _topics(turn: Turn) -> list[str]:
    return [*(part.layer_name for part in turn.result or ()), *turn.topics]
