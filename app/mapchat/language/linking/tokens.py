"""Cuts a question into tokens."""

import re
from dataclasses import dataclass, field
from typing import Any

from mapchat.language.words import Words, words_of

_DEGREES = r"[-−+]?\d{1,3}\.\d+"
_TOKEN = re.compile(
    rf"""
    (?P<quoted>"[^"]+"|“[^”]+”|(?<!\w)['‘][^'’]+['’](?!\w))
  | (?P<point>(?:lat\w*[ :=]*)?(?P<lat>{_DEGREES})°?\s*(?P<ns>[NS]\b)?\s*[,\s]\s*
        (?:lo?ng?\w*[ :=]*)?(?P<lon>{_DEGREES})°?(?:\s*(?P<ew>[EW])\b)?)
  | (?P<date>\d{{4}}-\d\d(?:-\d\d)?(?![\d-])|\d\d?/\d\d?/\d{{4}})
  | (?P<contraction>\b(?:is|are|was|were|do|does|did|has|have|had|ca|wo)n['’]?t\b|\bcannot\b)
  | (?P<latin>\bi\.e\b\.?)
  | (?P<quarter>\b\d{{4}}[- ]?q[1-4]\b|\bq[1-4](?:[- ](?:of\ )?\d{{4}})?\b)
  | (?P<clock>\b\d\d?:00\b)
  | (?P<slash>\bkm/h\b|\bl/(?:s|min)\b|(?<![\w/])m/s\b|\bw/o?(?!\w)|\bw/)
  | (?P<arrow>->|→)
  | (?P<fiscal>\bfy(?=\ ?\d{{4}}\b))
  | (?P<decade>\b\d{{3}}0['’]?s\b|(?<=the\ )[3-9]0['’]?s\b)
  | (?P<money>[$€£]\d+(?:\.\d+)?\ ?[kmb]\b)
  | (?P<ages>\b(?:over|under)-(?:\d\d?|five)s?\b|\b(?:over|under)\ \d\d?s\b)
  | (?P<fraction>\b[1-9]/[2-9]\b)
  | (?P<word>\d+(?:st|nd|rd|th)\b|[^\W\d_]\w*(?:[\u0300-\u036f]\w*)*[²]?)
  | (?P<number>(?:(?<![\w.])[-−])?[$€£]?(?:\d{{1,3}}(?:,\d{{3}}|[\ \u202f]000)+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?)
  | (?P<range>(?<=\d)\s?[-–]\s?(?=\d))
  | (?P<symbol>[<>!=]=|<>|[<>=#%+&≥≤/])
  | (?P<stop>[?!;\n]|:(?!\w)|\.(?=\s|$)|\s[-–—]+\s|—)
  | (?P<comma>[,():])
  | (?P<other>[^\s\-–_.'’‘"“”/*`°$€£…])
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SYMBOLS = {
    "≥": ">=",
    "≤": "<=",
    "->": "to",
    "→": "to",
    "km/h": "kmh",
    "m/s": "mps",
    "l/s": "lps",
    "l/min": "lpm",
    "w/": "with",
    "w/o": "without",
}


class Digits(float):
    """A number that remembers how it was typed, since 01 and a 20-digit id are more than their values."""

    text: str
    is_amount: bool  # it has a currency sign or a separator, as no year does
    is_money: bool

    def __new__(cls, typed: str) -> "Digits":
        text = re.sub(r"[$€£,\s]", "", typed)
        number = super().__new__(cls, text)
        number.text, number.is_amount, number.is_money = text, text != typed, bool(re.search("[$€£]", typed))
        return number


def scaled(amount: float, times: float) -> float:
    """Money stays money."""
    return Digits(f"${amount * times:.15g}") if getattr(amount, "is_money", False) else amount * times


def as_typed(amount: float) -> str:
    return amount.text if isinstance(amount, Digits) else f"{amount:.15g}"


@dataclass(eq=False)
class Token:
    text: str
    start: int
    end: int
    words: Words
    tags: dict[str, Any] = field(default_factory=dict)  # what the token is by its form alone


def tokenize(question: str) -> list[Token]:
    tokens: list[Token] = []
    for match in _TOKEN.finditer(question):
        is_abbreviation = match[0] == "." and tokens and len(tokens[-1].text) <= 3 and tokens[-1].text.istitle()
        if not is_abbreviation:
            meanings = _meanings(str(match.lastgroup), match)
            tokens += [Token(match[0], match.start(), match.end(), words, tags) for words, tags in meanings]
    return tokens


def _meanings(kind: str, match: re.Match[str]) -> list[tuple[Words, dict[str, Any]]]:
    text = match[0]
    words = words_of(_SYMBOLS.get(text.lower(), text))
    match kind:
        case "quoted":
            return [(words, {"quoted": text[1:-1]})]
        case "point":
            return [(words, {"point": _position(match)})]
        case "date":
            return [(words, {"date": _iso_date(text)})]
        case "contraction":
            verb = re.sub(r"n['’o]?t$", "", text.lower())
            return [(({"ca": "can", "wo": "will"}.get(verb, verb),), {}), (("not",), {})]
        case "quarter":
            year, quarter = re.search(r"\d{4}", text), re.search(r"[qQ](\d)", text)
            return [(words, {"quarter": (year and year[0], quarter and quarter[1])})]
        case "clock":
            return [(words, {"hour": text.partition(":")[0]})]
        case "stop" | "comma":
            return [((), {str(kind): text.strip()})]
        case "ages":
            return [(words_of(text.lower().removesuffix("s").replace("five", "5")), {"ages": text})]
        case "fraction":
            return [(words, {"number": int(text[0]) / int(text[2])})]
        case "number":
            return [(words, {"number": Digits(text.replace("−", "-"))})]
        case "decade":
            return [(words, {"decade": int(words[0]) if len(words[0]) == 4 else 1900 + int(words[0])})]
        case "money":
            return [(words, {"number": scaled(Digits(text[:-1]), 1000 ** ("kmb".index(text[-1].lower()) + 1))})]
        case "fiscal":
            return []
        case "range":
            return [((), {"to": "to"})]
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
