"""Splits a map command into its kind, the phrases that name data, and its options."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from mapchat.language.lexicon import lexicon, read_words
from mapchat.project.style import RAMPS

_SLOTS = {
    "SUBJECT": r"(?P<subject>.+?)",
    "QUESTION": r"(?P<question>.+?)",
    "DISTANCE": r"(?P<distance>(?:(?:an?|half|quarter|of|one|two|three|five|ten|[\d.,/]+)[ -]?)+[a-z]+?)",
    "BY": r"(?P<by>.+?)",
}
_STYLED = ("colour", "bins", "heat")
_LONGEST = 300  # characters


@dataclass(frozen=True)
class Frame:
    kind: str
    subject: str = ""
    by: str = ""
    question: str = ""
    distance: str = ""
    shape: str = ""
    name: str = ""
    color: str = ""
    options: dict[str, Any] = field(default_factory=dict)  # the arguments of `style.graduated`


@cache
def _resource() -> dict[str, Any]:
    return read_words("map_commands")


@cache
def _ramps() -> dict[str, str]:
    """By the ways of saying each."""
    said = {
        way: name
        for name in RAMPS
        for way in (name, name.removesuffix("s"), name.replace("-", " to "), name.replace("-", " "))
    }
    return said | {"gray": "greys", "grays": "greys", "diverging": "red-blue"}


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    resource = _resource()
    lists = {"ramps": _ramps(), "colours": resource["colours"], "breaks": resource["breaks"].values()}
    words = resource["words"] | {
        name: f"(?:{'|'.join(sorted(each, key=len, reverse=True))})" for name, each in lists.items()
    }
    while (expanded := re.sub(r"(?<!\?P)<(\w+)>", lambda name: words[name[1]], pattern)) != pattern:
        pattern = expanded
    return re.compile(re.sub("|".join(_SLOTS), lambda slot: _SLOTS[slot[0]], pattern), re.IGNORECASE)


def is_pronoun(phrase: str) -> bool:
    return bool(_compiled("<it>").fullmatch(phrase))


def is_earlier_figure(phrase: str) -> bool:
    """As "that rate" is."""
    return bool(_compiled("<figure>|<it>").fullmatch(phrase))


def is_amendment(sentence: str) -> bool:
    """As "only 2024" and "what about thefts?" are."""
    return bool(_compiled("<amending>").match(sentence.strip()))


def without_marks(subject: str) -> str:
    """ "The hospital dots" are the hospitals, and "the dots" are whatever was last spoken of."""
    return _compiled(r"(?:^|(?<= ))(?:the )?<marks>(?: (?:of|for) |$)").sub("", subject).strip()


def frames_of(sentence: str) -> Iterator[Frame]:
    """Each way in which it is a map command, the likeliest first."""
    text = " ".join(sentence.replace("’", "'").split()).rstrip(".!? ")
    if len(text) > _LONGEST or not (bare := _compiled("<opening>(.+?)<closing>").fullmatch(text)):
        return
    rest, options = _without_options(bare[1])
    if options and not rest:
        yield Frame("adjust", options=options)
        return
    for words, own in (*[(rest, options)] * bool(options), (bare[1], {})):
        for frame in _resource()["frames"]:
            matches = (_compiled(pattern).fullmatch(words) for pattern in frame["patterns"])
            for match in filter(None, matches) if not own or frame["kind"] in _STYLED else ():
                slots = {name: said.strip(" ,'\"“”") for name, said in match.groupdict().items() if said}
                found = Frame(frame["kind"], **slots, options=own)
                yield replace(found, color=_resource()["colours"].get(found.color.lower(), ""))


def _without_options(text: str) -> tuple[str, dict[str, Any]]:
    patterns, options, text = dict(_resource()["options"]), dict[str, Any](), f" {text}"
    joining = patterns.pop("joining")
    while found := [match for each in patterns.values() if (match := _compiled(f"{joining}{each}$").search(text))]:
        match = min(found, key=lambda each: each.start())
        options |= {name: _option(name, said.lower()) for name, said in match.groupdict().items() if said}
        text = text[: match.start()]
    return text.strip(), options | ({"breaks": "manual"} if "uppers" in options else {})


def _option(name: str, said: str) -> object:
    match name:
        case "count":
            return int(said if said.isdigit() else lexicon().tags(said)["number"])
        case "breaks":
            return next(kind for kind, pattern in _resource()["breaks"].items() if re.fullmatch(pattern, said))
        case "uppers":
            return tuple(sorted(float(each) for each in re.findall(r"-?\d+(?:\.\d+)?|-?\.\d+", said)))
        case "ramp":
            return _ramps()[said]
    return True
