"""Reads the figures in prose, each with how exact it claims to be and the words that follow it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from mapchat.language.lexicon import lexicon
from mapchat.language.words import Words, words_of
from mapchat.plan.units import UNITS, Unit

DIGITS = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
_SPELLED = (
    "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|"
    "nineteen|twenty"
)
FIGURE = re.compile(rf"(?<![\w.])(?:{DIGITS}|(?:{_SPELLED})\b)", re.IGNORECASE)
_HEDGE = re.compile(r"(about|around|roughly|approximately|nearly|almost|some|over|~|≈)\W*$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_WORDS_READ = 6

Following = list[tuple[Words, int]]  # the next one, two, three... words, each time with where they end


@dataclass(frozen=True)
class Figure:
    match: re.Match[str]
    number: float
    step: float  # what it may have been rounded to
    following: Following

    @classmethod
    def of(cls, match: re.Match[str]) -> Self:
        """Final zeros count as rounding in "about 1,200" and in "1,200 m", but not in "1,200 schools"."""
        text, following = match[0].replace(",", "").lower(), words_after(match)
        number = float(text) if text[0].isdigit() else lexicon().tags(text)["number"]
        scale = lexicon().tags(*following[0][0]).get("scale") if following else None
        if scale:
            following = [(words[1:], end) for words, end in following[1:]]
        rounded = _HEDGE.search(match.string[: match.start()][-20:]) or unit_among(following)
        zeros = len(text) - len(text.rstrip("0") or "0") if rounded else 0
        step = 10.0 ** (-len(text.partition(".")[2]) if "." in text else zeros)
        return cls(match, number * (scale or 1), step * (scale or 1), following)

    @property
    def is_spelled(self) -> bool:
        return not self.match[0][0].isdigit()

    @property
    def sentence(self) -> tuple[str, str]:
        """What stands before it and after it."""
        text = self.match.string
        return _SENTENCE_END.split(text[: self.match.start()])[-1], _SENTENCE_END.split(text[self.match.end() :])[0]

    def is_among(self, values: Iterable[float], unit_size: float = 1) -> bool:
        return any(abs(value / unit_size - self.number) <= self.step * 0.5001 for value in values)


def words_after(match: re.Match[str]) -> Following:
    clause = re.split(r"[.,;:()\n|]", match.string[match.end() : match.end() + 80])[0]
    found = list(re.finditer(r"[^\W_]+|%", clause))[:_WORDS_READ]
    return [(words_of(clause[: word.end()]), match.end() + word.end()) for word in found]


def unit_among(following: Following) -> tuple[Unit, int] | None:
    tagged = ((lexicon().tags(*words), end) for words, end in reversed(following))
    return next(((UNITS[tags["unit"]], end) for tags, end in tagged if "unit" in tags), None)
