"""Cuts a question into tokens."""

import re
from dataclasses import dataclass, field
from typing import Any

from mapchat.planner.words import Words, words_of

_DEGREES = r"[-−+]?\d{1,3}\.\d+"
_TOKEN = re.compile(
    rf"""
    (?P<quoted>"[^"]+"|“[^”]+”|(?<!\w)['‘][^'’]+['’](?!\w))
  | (?P<point>(?:lat\w*[ :=]*)?(?P<lat>{_DEGREES})°?\s*(?P<ns>[NS]\b)?\s*[,\s]\s*
        (?:lo?ng?\w*[ :=]*)?(?P<lon>{_DEGREES})°?(?:\s*(?P<ew>[EW])\b)?)
  | (?P<date>\d{{4}}-\d\d(?:-\d\d)?(?![\d-])|\d\d?/\d\d?/\d{{4}})
  | (?P<contraction>\b(?:is|are|was|were|do|does|did|has|have|had|ca|wo)n['’]?t\b)
  | (?P<fraction>\b[1-9]/[2-9]\b)
  | (?P<word>\d+(?:st|nd|rd|th)\b|[^\W\d_]\w*(?:[\u0300-\u036f]\w*)*[²]?)
  | (?P<number>(?:(?<![\w.])[-−])?[$€£]?(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?)
  | (?P<range>(?<=\d)\s?[-–]\s?(?=\d))
  | (?P<symbol>[<>!=]=|<>|[<>=#%+&≥≤])
  | (?P<stop>[?!;:\n]|\.(?=\s|$)|\s[-–—]+\s|—)
  | (?P<comma>[,()])
  | (?P<other>[^\s\-–_.'’‘"“”/*`°$€£…])
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SYMBOLS = {"≥": ">=", "≤": "<="}


@dataclass
class Token:
    text: str
    start: int
    end: int
    words: Words
    tags: dict[str, Any] = field(default_factory=dict)  # what the token is by its form alone
    pause: str = ""  # before it: "stop", "comma" or nothing


def tokenize(question: str) -> list[Token]:
    tokens: list[Token] = []
    pause = ""
    for match in _TOKEN.finditer(question):
        kind, text = str(match.lastgroup), match[0]
        if kind in ("stop", "comma"):
            abbreviated = text == "." and tokens and len(tokens[-1].text) <= 3 and tokens[-1].text.istitle()
            pause = pause if abbreviated or pause == "stop" else kind
            continue
        for words, tags in _meanings(kind, match):
            tokens.append(Token(text, match.start(), match.end(), words, tags, pause))
            pause = ""
    return tokens


def _meanings(kind: str, match: re.Match[str]) -> list[tuple[Words, dict[str, Any]]]:
    text = match[0]
    words = words_of(_SYMBOLS.get(text, text))
    match kind:
        case "quoted":
            return [(words, {"quoted": text[1:-1]})]
        case "point":
            return [(words, {"point": _position(match)})]
        case "date":
            return [(words, {"date": _iso_date(text)})]
        case "contraction":
            verb = re.sub(r"n['’]?t$", "", text.lower())
            return [(({"ca": "can", "wo": "will"}.get(verb, verb),), {}), (("not",), {})]
        case "fraction":
            return [(words, {"number": int(text[0]) / int(text[2])})]
        case "number":
            return [(words, {"number": float(re.sub(r"[$€£,]", "", text.replace("−", "-")))})]
        case "range":
            return [((), {"to": True, "dash": True})]
        case "other":  # an emoji is a courtesy; any other sign may mean something
            return [] if ord(text) > 0x2600 else [((text,), {})]
        case _:
            return [(words or (text,), {})]


def _position(match: re.Match[str]) -> tuple[float, float]:
    """Latitude comes first, unless only the other order is possible."""
    first, second = (float(match[name].replace("−", "-")) for name in ("lat", "lon"))
    first = -abs(first) if (match["ns"] or "").upper() == "S" else first
    second = -abs(second) if (match["ew"] or "").upper() == "W" else second
    return (first, second) if abs(first) > 90 else (second, first)


def _iso_date(text: str) -> str | None:
    """None for a date such as 01/02/2024, whose day and month cannot be told apart."""
    if "/" not in text:
        return text
    first, second, year = map(int, text.split("/"))
    if first != second and max(first, second) <= 12:
        return None
    return f"{year}-{min(first, second):02}-{max(first, second):02}"
