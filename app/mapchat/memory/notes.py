"""A recall note: what is kept of a conversation once it has ended. No model is needed to write one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import TypeVar

from pydantic import AwareDatetime, Field

from mapchat.conversation.turn import Turn
from mapchat.geo.text import counted, one_line
from mapchat.memory.analyses import Analysis, analysis_of
from mapchat.memory.contacts import without_contacts
from mapchat.project.privacy import Privacy
from mapchat.storage import Document, Value

MAX_FACTS = 5
MAX_TOPICS = 10
MAX_ANALYSES = 5
_FACT_CHARACTERS = 200
_SUMMARY_CHARACTERS = 320
_TOPIC_CHARACTERS = 40
_SENTENCE_END = re.compile(r"(?<=[\w)”%²]{4}[.!?]) (?=[A-Z\d])|\n")  # a short word may be "St." or "Mt."


class Remark(Value):
    text: str
    uses: dict[str, list[str]] = Field(default_factory=dict)  # fields by layer id, in case one becomes private


Said = TypeVar("Said", Remark, Analysis)


class Note(Document):
    FORMAT = "recall"
    VERSION = 2  # version 1 has no analyses

    id: str = Field(pattern=r"^[\w-]+$")
    ended_at: AwareDatetime
    summary: list[Remark]  # its sentences
    facts: list[Remark]
    topics: list[Remark]
    analyses: list[Analysis] = Field(default_factory=list)  # the latest first

    def public(self, privacy: Privacy) -> "Note":
        def kept(parts: Sequence[Said]) -> list[Said]:
            return [part for part in parts if not privacy.covers(part.uses)]

        hides_places = privacy.positions or any(map(privacy.hides_layer, privacy.fields))
        analyses = [each.without_its_box() if hides_places else each for each in kept(self.analyses)]
        remarks = {"summary": kept(self.summary), "facts": kept(self.facts), "topics": kept(self.topics)}
        return self.model_copy(update={**remarks, "analyses": analyses})

    def as_text(self) -> str:
        lines = [f"{self.ended_at.astimezone():%Y-%m-%d %H:%M}. {self.summary_text}"]
        lines += bulleted("Analyses:", [each.text for each in self.analyses])
        lines += bulleted("Findings:", [fact.text for fact in self.facts])
        lines += [f"Topics: {', '.join(topic.text for topic in self.topics)}"] if self.topics else []
        return "\n".join(lines)

    @property
    def summary_text(self) -> str:
        return " ".join(remark.text for remark in self.summary)


def bulleted(heading: str, lines: Sequence[str]) -> list[str]:
    return [heading, *(f"• {line}" for line in lines)] if lines else []


def distinct(parts: Iterable[Said], most: int) -> list[Said]:
    """The first of each text. It reads no further than it must."""
    found: dict[str, Said] = {}
    for part in parts:
        found.setdefault(part.text.casefold(), part)
        if len(found) == most:
            break
    return list(found.values())


def _finished(analyses: Iterable[Analysis]) -> Iterator[Analysis]:
    """Given the latest first, without those that the next only added a condition to."""
    later = ""
    for analysis in analyses:
        added = later.removeprefix(f"{analysis.plan}\n")
        if added == later or not all(step.startswith("filter ") for step in added.splitlines()):
            yield analysis
        later = analysis.plan


def note_on(turns: Sequence[Turn], ended_at: datetime, note_id: str, privacy: Privacy) -> Note | None:
    """None if nothing was said that is worth keeping and may be kept."""
    usable = [
        t
        for t in reversed(turns)
        if t.answer.status == "answered" and not (t.private or t.about_memory or privacy.covers(t.uses))
    ]
    if not usable:
        return None
    analyses = distinct(_finished(filter(None, (analysis_of(turn, turns) for turn in usable))), MAX_ANALYSES)
    last = analyses[0] if analyses else Remark(text=usable[0].question, uses=usable[0].uses)
    summary = [
        Remark(text=f"{counted(len(turns), 'question')} in all."),
        *_fitting([f"The last{' analysis' * bool(analyses)} was: {last.text}"], last.uses, _SUMMARY_CHARACTERS),
    ]
    facts = (
        fact
        for turn in usable
        if not turn.answer.is_command and not turn.answer.unverified
        for fact in _fitting(_gists(turn), turn.uses, _FACT_CHARACTERS)
    )
    topics = (
        topic for turn in usable for name in _topics(turn) for topic in _fitting([name], turn.uses, _TOPIC_CHARACTERS)
    )
    note = Note(
        id=note_id,
        ended_at=ended_at,
        summary=summary,
        facts=distinct(facts, MAX_FACTS),
        topics=distinct(topics, MAX_TOPICS),
        analyses=analyses,
    )
    return note.public(privacy)


def _fitting(texts: Iterable[str], uses: dict[str, list[str]], most: int) -> list[Remark]:
    """The first that is short enough, if any is. None is ever cut."""
    cleaned = (without_contacts(one_line(text)) for text in texts)
    return [Remark(text=text, uses=uses) for text in cleaned if len(text) <= most][:1]


def _gists(turn: Turn) -> list[str]:
    """The answer in whole sentences, the fullest first. A model's needs its question beside it."""
    text, lead = turn.answer.text, "" if turn.provider == "builtin" else f"{turn.question} – "
    brief = text[: turn.listing[0]] + text[turn.listing[1] :] if turn.listing else text
    openings = [brief[: end.start()] for end in _SENTENCE_END.finditer(brief[: _FACT_CHARACTERS + 2])]
    gists = [text, brief, *reversed(openings)]
    return [lead + gist for gist in gists if gist == text or re.search(r"\d", gist)]  # a heading alone says nothing


def _topics(turn: Turn) -> list[str]:
    return [*(part.layer_name for part in turn.result or ()), *turn.topics]
