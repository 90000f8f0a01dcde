"""The analyst's own terms: defining them, and putting their meanings into a question's lattice."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from mapchat.language.chart import Chart, Edge
from mapchat.language.grammar import GRAMMAR
from mapchat.language.linking.lattice import Lattice, repeated_in, words_in
from mapchat.language.linking.linker import linked
from mapchat.language.linking.tokens import tokenize
from mapchat.language.linking.trip_words import add_trips
from mapchat.language.scene import Scene
from mapchat.language.scoring import note
from mapchat.language.words import singulars, words_of

_TERM = r"""["“‘']?(?P<term>[^\W\d_][\w-]*(?: [\w-]+){0,3}?)["”’']?"""
_DEFINITIONS = [
    re.compile(
        rf"(?:{opening}{_TERM} {middle}) (?P<meaning>.+?)(?:[.;](?:\s+(?P<rest>.*))?)?", re.IGNORECASE | re.DOTALL
    )
    for opening, middle in (
        ("(?:please )?(?:define|treat) (?:an? )?", "(?:as|to mean)"),
        ("let ", "mean"),
        ("(?:by|when i say) ", "?,? i mean"),
        ("(?:(?:here|from now on|for us),? )?(?:an? )?(?!what|which|that|no|it\\b)", "means"),
    )
]
_FORGETTING = re.compile(
    rf"(?:forget|delete|remove|undefine) (?:the )?(?:term |word |definition of )?{_TERM}\.?", re.IGNORECASE
)
_ASKING = re.compile(rf"what (?:does|did|do) (?:i say )?{_TERM} means?\??", re.IGNORECASE)
# What a definition can be read as, and what the term then is.
_ROLES = {
    "Cond": ("Cond", "Trait"),
    "Set": ("Noun",),
    "Measure": ("Measure",),
    "Rank": ("Rank",),
    "Span": ("Span",),
    "field": ("field",),
    "value": ("value",),
}
_MOST_MEANINGS = 12


class Definition(NamedTuple):
    term: str
    meaning: str
    rest: str  # a question that follows it


def definition_in(question: str) -> Definition | None:
    found = next(filter(None, (pattern.fullmatch(question.strip()) for pattern in _DEFINITIONS)), None)
    return Definition(found["term"].casefold(), found["meaning"], found["rest"] or "") if found else None


def forgotten_in(question: str, glossary: Mapping[str, str]) -> str | None:
    found = _FORGETTING.fullmatch(question.strip())
    return found["term"].casefold() if found and found["term"].casefold() in glossary else None


def asks_about_a_term(question: str, glossary: Mapping[str, str]) -> bool:
    found = _ASKING.fullmatch(question.strip())
    return found is not None and found["term"].casefold() in glossary


def lattice_of(scene: Scene, text: str, terms: Mapping[str, str]) -> Lattice:
    """A term has only the meaning that it was given. A definition may use other terms, but not itself."""
    lattice = linked(
        tokenize(text), [*scene.vocabularies.values()], frozenset(word for term in terms for word in words_of(term))
    )
    add_trips(lattice, is_travelling=bool(scene.travelled))
    for term, meaning in terms.items():
        words = singulars(words_of(term))
        for start in range(len(lattice.tokens) - len(words) + 1):
            stop = start + len(words)
            if singulars(words_in(lattice.tokens[start:stop])) == words:
                lattice.clear(start, stop)
                for edge in meanings_of(
                    scene, meaning, {other: text for other, text in terms.items() if other != term}
                ):
                    for category in _ROLES[edge.category]:
                        lattice.add(
                            start, stop, category, edge.value, edge.features + note(f"“{term}” means {meaning}.")
                        )
    return lattice


def meanings_of(scene: Scene, text: str, terms: Mapping[str, str]) -> list[Edge]:
    """Each way to read all of the text as one phrase."""

    def find() -> list[Edge]:
        lattice = lattice_of(scene, text, terms)
        chart = Chart(GRAMMAR, scene, len(lattice.tokens), lattice.edges, lattice.skips)
        covers = islice(chart.covers(dict.fromkeys(_ROLES, ())), 20 * _MOST_MEANINGS)
        whole = (each for each in covers if len(each[0]) == 1 and not repeated_in(each[1]))
        return [run[0]._replace(features=own) for run, own, _ in whole][:_MOST_MEANINGS]

    return scene.remembered(("definition", text), find)
