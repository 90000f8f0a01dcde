"""Some features in words: a noun, where they are, and what is true of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from mapchat.geo.text import and_list
from mapchat.plan import nodes as n
from mapchat.plan.wording.names import Noun, with_article

Verb = Literal["be", "were", "have", "cross", "border", "contain", "where"]
_FORMS = {"be": ("is", "are"), "were": ("was", "were"), "have": ("has", "have")}


@dataclass(frozen=True)
class Clause:
    """One condition, as "have" and "no hospital". One that starts with "where" can only follow a noun."""

    verb: Verb
    rest: str
    sets_scene: bool = False  # a place or a time, which says which features are meant and is no finding
    is_spatial: bool = False  # it speaks of another table
    is_about_one: bool = False  # it is measured from particular features

    def said(self, *, is_one: bool) -> str:
        one, many = _FORMS.get(self.verb, (f"{self.verb}s".replace("sss", "sses"), self.verb))
        return f"{one if is_one else many} {self.rest}"


@dataclass(frozen=True)
class Things:
    noun: Noun
    scope: str = ""  # as "in view"
    clauses: tuple[Clause, ...] = ()
    name: str = ""  # if they are one named feature, and nothing else is said of it
    place: str = ""  # the one place that they are in, which is among the clauses too
    names: tuple[str, ...] = ()  # if they are picked by a few names, and nothing else is said of them
    scene: n.Pipeline | None = None  # the features that the findings are a part of
    is_cut: bool = False  # whether the clauses are true of parts of the shapes, which are all that is measured

    @property
    def findings(self) -> list[Clause]:
        return [clause for clause in self.clauses if not clause.sets_scene]

    @property
    def can_be_said(self) -> bool:
        """Whether there are findings, and they make a sentence."""
        return bool(self.findings) and all(clause.verb != "where" for clause in self.findings)

    @property
    def setting(self) -> "Things":
        """The same things with only the clauses that set the scene."""
        return replace(self, clauses=tuple(clause for clause in self.clauses if clause.sets_scene))

    @property
    def placeless(self) -> "Things":
        kept = tuple(clause for clause in self.clauses if clause.rest != f"in {self.place}")
        return replace(self, clauses=kept, place="")

    def words(self, *, is_one: bool = False) -> str:
        """The noun with its clauses, such as "hospitals in view with more than 100 beds"."""
        scene = [clause.rest for clause in self.clauses if clause.sets_scene]
        noun = self.noun.one if is_one else self.noun.many
        return " ".join(filter(None, [noun, self.scope, *scene, _following(self.findings, is_one)]))

    def counted(self, count: int) -> str:
        return f"{count:,} {self.words(is_one=count == 1)}" if count else f"no {self.words()}"

    def the(self, count: int | None = None) -> str:
        if self.name:
            return self.name
        if count == len(self.names):
            return and_list(self.names)
        return f"the {self.counted(count)}" if count and count > 1 else f"the {self.words(is_one=count == 1)}"

    @property
    def any_one(self) -> str:
        return self.name or with_article(self.words(is_one=True))

    def predicate(self, *, is_one: bool = False) -> str:
        """The findings as a predicate, such as "are within 1 km of a school and have no library"."""
        return and_list([clause.said(is_one=is_one) for clause in _merged(self.findings)])


def _merged(clauses: Sequence[Clause]) -> list[Clause]:
    """One for each verb. Those on fields come first, where they cannot be taken for words on a relation's other end."""
    ordered = sorted(clauses, key=lambda clause: (clause.verb == "where", clause.is_spatial))
    verbs = dict.fromkeys(clause.verb for clause in ordered)
    # "Either A or B and C" could be read two ways.
    rests = [
        f"({each.rest})" if each.rest.startswith("either ") and len(ordered) > 1 else each.rest for each in ordered
    ]
    pairs = list(zip(ordered, rests, strict=True))
    return [Clause(verb, and_list([rest for clause, rest in pairs if clause.verb == verb])) for verb in verbs]


def _following(clauses: Sequence[Clause], is_one: bool) -> str:
    def words(clause: Clause) -> str:
        if clause.verb in ("be", "were"):
            return clause.rest
        if clause.verb in ("have", "where"):
            return f"{'with' if clause.verb == 'have' else 'where'} {clause.rest}"
        return f"that {clause.said(is_one=is_one)}"

    return ", and ".join(map(words, _merged(clauses)))
